"""What all geometries share: named streams that are read, replaced and edited by row."""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import ClassVar, Self

import numpy as np

from deltaview.errors import InvalidValueError, NotFoundError, suggestion
from deltaview.geometry import checks
from deltaview.geometry.arrays import Array, ArrayLike, as_rows, box_of, copied, read_only, require_finite
from deltaview.geometry.descriptor import Deformer, GeometryDescriptor, Rule
from deltaview.geometry.flags import Flags
from deltaview.geometry.rows import Edited
from deltaview.geometry.source import Source
from deltaview.geometry.stream import Domain, PerElement, Stream
from deltaview.geometry.topology import Topology

SELECTED, HOVERED = 1, 2
"""The bits of `control_state`, as control_color.slang reads them."""
_SAMPLED_ROWS = 64
_NO_RULES: Mapping[str, Rule | str] = MappingProxyType({})


class Geometry(Source):
    """Positions and any other streams. Every method checks all its arguments before it changes anything.

    As a source it stands for its structure: which streams there are, their sizes, and the topology.
    Changes of value go through the streams themselves.
    """

    __slots__ = ("_box", "_state", "_streams", "_topology", "_translucent")

    _finite: ClassVar[bool] = True
    _domain: ClassVar[Domain] = Domain.VERTEX
    _widths: ClassVar[checks.Widths] = checks.WIDTHS

    def __init__(self, positions: Array, topology: Topology, streams: dict[str, ArrayLike]) -> None:
        self._inboxes = ()
        self._state: Flags | None = None
        self._box: Array | None = None
        self._topology = topology
        self._streams = {"position": self._position_stream(positions, checks.origin_of(positions))}
        self._translucent = False
        if streams:
            self._streams |= self._given(streams, topology)
            self._note_alpha()

    @property
    def positions(self) -> Array:
        """(N, 3), read-only. Later edits show in it; an assignment leaves it as it was."""
        return self._streams["position"].view()

    @positions.setter
    def positions(self, value: ArrayLike) -> None:
        positions, old = checks.position_values(value, self._finite), self._streams["position"]
        if len(positions) != len(old.array):
            self._resize(positions)
            return
        self._moving(None, ())
        origin = checks.origin_of(positions, old.origin)
        if origin is old.origin:
            old.assign(positions)
        else:
            self._streams["position"] = self._position_stream(positions, origin)
            self.changed()
        self._moved(None)

    @property
    def topology(self) -> Topology:
        return self._topology

    @property
    def primitive(self) -> str:
        """What it is drawn as: `"faces"`, `"edges"` or `"points"`."""
        return self._topology.primitive

    @property
    def bounds(self) -> Array | None:
        """The (2, 3) least and greatest corner of the positions; `None` if there are none."""
        if self._box is None:
            self._box = box_of(self._streams["position"].array)
        return None if self._box is None else read_only(self._box)

    def __copy__(self) -> Self:
        """One that is edited by itself. Only the topology, which never changes, is shared."""
        return copy.deepcopy(self, {id(self.topology): self.topology})

    def __iter__(self) -> Iterator[str]:
        """The names of the streams that were supplied."""
        return iter(self._streams)

    def __contains__(self, name: object) -> bool:
        return name in self._streams

    def __getitem__(self, name: str) -> Array:
        return self._supplied(name).view()

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        """Add or replace a stream. Unless it is wrapped, it stays in its domain if it has the rows for it."""
        if checks.stream_name(name) == "position":
            self.positions = value
            return
        old = self._streams.get(name)
        values, domain = self._checked(name, value, self._topology, old)
        fits = old and (values.shape, domain) == (old.array.shape, old.layout.domain)
        fits = old and fits and (values.dtype.kind != "f") == old.layout.integer
        if old and fits and checks.data_origin(name, values, old.origin) is old.origin:
            old.assign(values)
        else:
            self._streams[name] = _stream(name, values, domain)
            self.changed()
        self._renewed(name, None)

    def __delitem__(self, name: str) -> None:
        if self._supplied(name) is self._streams["position"]:
            raise InvalidValueError("a geometry cannot do without its positions")
        del self._streams[name]
        self._renewed(name, None)
        self.changed()

    def domain(self, name: str) -> str:
        """What the stream has a row for: `"vertex"`, `"corner"`, `"face"`, `"cell"` or `"instance"`."""
        return self._supplied(name).layout.domain.name.lower()

    def edit(self, ids: ArrayLike, **streams: ArrayLike) -> None:
        """Replace the rows `ids` (indices, a mask or a slice) of each stream with an array or one value.

        Costs what it changes. The streams must exist, and be in one domain.
        """
        given = {
            name: checks.stream_values(name, v.values if isinstance(v, PerElement) else v, self._widths)
            for name, v in streams.items()
        }
        targets = {name: self._supplied(name) for name in given}
        if len({stream.layout.domain for stream in targets.values()}) != 1:
            raise InvalidValueError(f"edit needs one or more streams of one domain, not {list(given)}")
        rows = as_rows(ids, len(next(iter(targets.values())).array))
        for name, stream in targets.items():
            given[name] = _for_rows(name, given[name], stream, rows)
        if "position" in given and self._finite:
            require_finite(given["position"], "positions", rows)
        if not len(rows):
            return
        if len(given) > 1:  # a view of one stream may be the values for another
            given = {name: v if v.flags.writeable else v.copy() for name, v in given.items()}
        if "position" in given:
            self._moving(rows, given)
            self._follow_origin(given["position"])
        for name, values in given.items():
            self._widened(name, values).edit(rows, values)
            self._renewed(name, rows)
        if "position" in given:
            self._moved(rows)

    @property
    def selected(self) -> Array:
        """The control points that `ControlPoints` shows as selected. Assign indices, a mask or a slice."""
        return self._control_state().rows(SELECTED)

    @selected.setter
    def selected(self, ids: ArrayLike) -> None:
        self._control_state().set(SELECTED, ids)

    @property
    def hovered(self) -> int | None:
        """The control point that `ControlPoints` shows as under the cursor."""
        return next(iter(self._control_state().rows(HOVERED).tolist()), None)

    @hovered.setter
    def hovered(self, index: int | None) -> None:
        self._control_state().set(HOVERED, [] if index is None else [index])

    def descriptor(self, deformers: Sequence[Deformer] = (), tessellation: int = 0) -> GeometryDescriptor:
        """Where each stream that is drawn comes from, after `deformers`."""
        descriptor = self._recipe()
        for deformer in deformers:
            descriptor = deformer.apply(descriptor)
        return descriptor

    def refined_faces(self, faces: Array, tessellation: int = 0) -> Array:
        """The faces that are drawn for these of its own."""
        return faces

    def cage_face(self, refined: Array, tessellation: int = 0) -> Array:
        """The faces of its own that these drawn ones come from."""
        return refined

    def _recipe(self) -> GeometryDescriptor:
        streams = self._streams
        if "control_color" in streams:
            streams = streams.copy()
            streams["control_tint"] = streams.pop("control_color")
        origin = streams["position"].origin
        return GeometryDescriptor(
            self._topology, streams, _NO_RULES, self._table, (self,), origin, self._translucent
        )

    def _table(self, name: str) -> Stream | None:
        return self._control_state() if name == "control_state" else self._topology.table(name)

    @property
    def _owner(self) -> "Geometry":
        """The geometry that holds its streams."""
        return self

    def _moving(self, rows: Edited | None, renewed: Collection[str]) -> None:
        """Called before the positions in `rows`, or all, change, together with the streams `renewed`."""
        self._box = None

    def _moved(self, rows: Edited | None) -> None:
        """Called after the positions in `rows`, or all, changed."""

    def _follow_origin(self, edited: Array) -> None:
        """Choose the origin anew if an edit leaves no other position: it is of all rows, or fills gaps."""
        stream = self._streams["position"]
        array = stream.array
        whole = len(edited) == len(array)
        if whole or (not self._finite and _seems_empty(array)):
            origin = checks.origin_of(edited, stream.origin)
            if origin is not stream.origin and (whole or box_of(array) is None):
                self._streams["position"] = self._position_stream(array, origin)
                self.changed()

    def _renewed(self, name: str, rows: Edited | None) -> None:
        """Called after `rows` of a stream, or all of it, were given or removed."""
        if name == "color":
            self._note_alpha(rows)

    def _resize(self, positions: Array) -> None:
        raise InvalidValueError(
            f"positions has {len(positions)} rows, but the {type(self).__name__} has "
            f"{self._topology.vertex_count}; replace() changes counts"
        )

    def _replace(self, positions: Array | None, topology: Topology, streams: dict[str, ArrayLike]) -> None:
        """Change counts and topology in one step. `None` removes a stream; one left out must still fit."""
        new = {}
        if positions is not None:
            new["position"] = self._position_stream(positions, checks.origin_of(positions))
        for name, old in self._streams.items():
            if name not in new and name not in streams:
                count = self._count(topology, old.layout.domain)
                if len(old.array) != count:
                    raise InvalidValueError(
                        f"the stream {name!r} has {len(old.array)} rows, but now needs {count}: "
                        f"give it anew, or drop it with {name}=None"
                    )
                new[name] = old
        new |= self._given(streams, topology)
        if topology.vertex_count != self._topology.vertex_count:
            self._state = None
        self._streams, self._topology, self._box = new, topology, None
        self._note_alpha()
        self.changed()

    def _given(self, streams: dict[str, ArrayLike], topology: Topology) -> dict[str, Stream]:
        return {n: _stream(n, *self._checked(n, v, topology)) for n, v in streams.items() if v is not None}

    def _count(self, topology: Topology, domain: Domain) -> int | None:
        return topology.vertex_count if domain is self._domain else topology.count(domain)

    def _supplied(self, name: str) -> Stream:
        if checks.stream_name(name) not in self._streams:
            raise NotFoundError(
                f"this {type(self).__name__} was given no stream {name!r} "
                f"(add one with geometry[name] = ...); {suggestion(str(name), self._streams)}"
            )
        return self._streams[name]

    def _checked(
        self, name: str, value: ArrayLike, topology: Topology, old: Stream | None = None
    ) -> tuple[Array, Domain]:
        wrapped = isinstance(value, PerElement)
        values = checks.stream_values(name, value.values if wrapped else value, self._widths)
        domain = value.domain if wrapped else self._domain
        if old and not wrapped and values.shape[:1] == old.array.shape[:1]:
            domain = old.layout.domain
        count, per = self._count(topology, domain), domain.name.lower()
        if count is None or name == "position":
            raise InvalidValueError(f"a {type(self).__name__} cannot take {name!r} as a stream per {per}")
        return checks.fitted(name, values, count, per, self._widths), domain

    def _position_stream(self, positions: Array, origin: Array | None) -> Stream:
        array = copied(positions, np.float32 if origin is None else np.float64)
        return Stream("position", array, self._domain, origin)

    def _widened(self, name: str, values: Array) -> Stream:
        """The stream, rebuilt if need be so that `values` lose nothing: fractions, digits or alpha."""
        stream = self._streams[name]
        array, origin = stream.array, stream.origin
        integer = stream.layout.integer and (values.dtype.kind != "f" or _are_whole(values))
        if name not in self._widths and (len(values) == len(array) or _seems_empty(array)):
            origin = checks.data_origin(name, values.astype(np.int32) if integer else values, origin)
        if values.shape[1:] != array.shape[1:]:
            array = _with_alpha(array)
        elif integer == stream.layout.integer and origin is stream.origin:
            return stream
        self._streams[name] = _stored(name, array, integer, stream.layout.domain, origin)
        self.changed()
        return self._streams[name]

    def _note_alpha(self, rows: Edited | None = None) -> None:
        color = self._streams.get("color")
        translucent = bool(color and color.layout.width == 4 and (color.on_device(rows)[:, 3] < 1).any())
        if translucent != self._translucent and (translucent or rows is None):
            self._translucent = translucent
            self.changed()

    def _control_state(self) -> Flags:
        if self._state is None:
            self._state = Flags("control_state", len(self._streams["position"].array), self._domain)
        return self._state


def _stream(name: str, values: Array, domain: Domain) -> Stream:
    return _stored(name, values, values.dtype.kind != "f", domain, checks.data_origin(name, values))


def _stored(name: str, values: Array, integer: bool, domain: Domain, origin: Array | None) -> Stream:
    dtype = np.int32 if integer else np.float32 if origin is None else np.float64
    return Stream(name, copied(values, dtype), domain, origin)


def _seems_empty(array: Array) -> bool:
    """Whether a sample of its rows is all NaN, as in an array that is yet to be filled."""
    return bool(np.isnan(array[:: len(array) // _SAMPLED_ROWS + 1]).all())


def _for_rows(name: str, values: Array, stream: Stream, rows: Edited) -> Array:
    shape = (len(rows), *stream.array.shape[1:])
    if name in checks.COLORS and values.shape[-1:] != shape[1:]:
        if values.shape[-1] == 3:
            values = _with_alpha(values)
        elif (values[..., 3] == 1).all():
            values = values[..., :3]
        shape = (len(rows), values.shape[-1])
    if values.shape == shape:
        return values
    if values.shape not in ((), shape[1:], (1, *shape[1:])):
        raise InvalidValueError(f"{name} has shape {values.shape}, but these ids need {shape}")
    return np.broadcast_to(values, shape)


def _are_whole(values: Array) -> bool:
    return bool(((values == np.floor(values)) & (np.abs(values, dtype=float) < 2**31)).all())


def _with_alpha(colors: Array) -> Array:
    return np.concatenate([colors, np.ones_like(colors[..., :1])], axis=-1)
