"""What all geometries share: named streams that are read, replaced and edited by row."""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np

from deltaview.errors import InvalidValueError, NotFoundError, suggestion
from deltaview.geometry import checks
from deltaview.geometry.arrays import (
    Array,
    ArrayLike,
    as_rows,
    box_of,
    fits_int32,
    read_only,
    require_finite,
)
from deltaview.geometry.bounds import MANY_POINTS, BlockBounds
from deltaview.geometry.colors import has_alpha, with_alpha
from deltaview.geometry.descriptor import Deformer, GeometryDescriptor, Rule
from deltaview.geometry.device_array import DeviceArray
from deltaview.geometry.edge_keys import pair_keys
from deltaview.geometry.flags import HOVERED, SELECTED, Flags
from deltaview.geometry.followers import Follower, Followers
from deltaview.geometry.journal import Journal, Step
from deltaview.geometry.rows import Edited, to_indices
from deltaview.geometry.source import Source
from deltaview.geometry.stream import Domain, PerElement, Stream
from deltaview.geometry.topology import Faces, Topology

__all__ = ["SELECTED", "Geometry"]

_SAMPLED_ROWS = 64
_NO_RULES: Mapping[str, Rule | str] = MappingProxyType({})


class Geometry(Source):
    """Positions and any other streams. Every method checks all its arguments before it changes anything.

    As a source it stands for its structure: which streams there are, and which topology.
    Changes of value and of length go through the streams themselves.
    """

    __slots__ = (
        *("_blocks", "_box", "_by_name", "_followers", "_journals", "_position", "_state", "_topology"),
        "_translucent",
    )

    kind = "geometry"
    _finite: ClassVar[bool] = True
    _domain: ClassVar[Domain] = Domain.VERTEX
    _widths: ClassVar[checks.Widths] = checks.WIDTHS

    def __init__(self, position: Stream, topology: Topology, streams: dict[str, ArrayLike]) -> None:
        self._logs = ()
        self._state: Flags | None = None
        self._box: Array | None = None
        self._blocks: BlockBounds | None = None
        self._followers: Followers | None = None
        self._journals: tuple[Journal, ...] = ()
        self._topology = topology
        self._position = position
        self._by_name: dict[str, Stream] | None = None  # not until it is needed: it outweighs the geometry
        self._translucent = False
        if streams:
            self._by_name = {"position": position, **self._given(streams, topology)}
            self._note_alpha()

    @property
    def positions(self) -> Array:
        """(N, 3), read-only. Later edits show in it; an assignment leaves it as it was."""
        return self._position.view()

    @positions.setter
    def positions(self, value: ArrayLike) -> None:
        positions, old = checks.position_values(value, self._finite), self._position
        if len(positions) != len(old.array):
            self._resize(positions)
            return
        self._moving(None, ())
        origin = checks.origin_of(positions, old.origin)
        if origin is old.origin:
            old.assign(positions)
        else:
            self._put("position", checks.stored("position", positions, False, self._domain, origin))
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
            points = self._position.array
            self._box = (
                self._blocks.box(points) if self._blocks and type(points) is np.ndarray else box_of(points)
            )
        return None if self._box is None else read_only(self._box)

    def copy(self) -> Self:
        """An equal geometry that is edited by itself. The two share a topology that was never edited."""
        owner = self._owner
        shared: dict[int, Any] = {id(owner._followers): None}
        if not owner._topology.is_edited:
            owner._topology.is_shared, shared[id(owner._topology)] = True, owner._topology
        return copy.deepcopy(self, shared)

    def __copy__(self) -> Self:
        return self.copy()

    def __getstate__(self) -> Any:
        attributes, slots = super().__getstate__()
        return attributes, {**slots, "_journals": ()}

    @property
    def revision(self) -> object:
        """Stands for the numbering of its rows. It is another object after any change of topology."""
        return self._owner._topology.revision

    def record_to(self, journal: Journal, on: bool) -> None:
        """Start or stop recording its edits. `with Journal(geometry):` calls this."""
        owner = self._owner
        owner._journals = (*(other for other in owner._journals if other is not journal), *[journal] * on)

    def add_follower(self, follower: Follower) -> None:
        """Make its rows move with the geometry's, for as long as something else holds it."""
        owner = self._owner
        owner._followers = Followers() if owner._followers is None else owner._followers
        owner._followers.add(follower)

    def has_follower(self, follower: Follower) -> bool:
        return follower in (self._owner._followers or ())

    def __iter__(self) -> Iterator[str]:
        """The names of the streams that were supplied."""
        return iter(self._streams)

    def __contains__(self, name: object) -> bool:
        return name in self._streams

    def __getitem__(self, name: str) -> Array:
        stream = self._supplied(name)
        order = self._order_of(stream.layout.domain)
        return stream.view() if order is None else read_only(stream.take(order))

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        """Add or replace a stream. Unless it is wrapped, it stays in its domain if it has the rows for it."""
        if checks.stream_name(name) == "position":
            self.positions = value
            return
        old = self._streams.get(name)
        values, domain = self._checked(name, value, self._topology, old)
        if (order := self._order_of(domain)) is not None:
            values = values[np.argsort(order)]
        fits = old and (values.shape, domain) == (old.array.shape, old.layout.domain)
        fits = old and fits and (values.dtype.kind != "f") == old.layout.integer
        if old and fits and checks.data_origin(name, values, old.origin) is old.origin:
            self._save(name, None)
            old.assign(values)
        else:
            self._put(name, checks.stream_of(name, values, domain))
        self._renewed(name, None)

    def __delitem__(self, name: str) -> None:
        if self._supplied(name) is self._position:
            raise InvalidValueError("a geometry cannot do without its positions")
        self._put(name, None)
        self._renewed(name, None)

    def domain(self, name: str) -> str:
        """What it has a row for: `"vertex"`, `"corner"`, `"face"`, `"edge"`, `"cell"` or `"instance"`."""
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
        first = next(iter(targets.values()))
        rows = as_rows(ids, len(first.array))
        if (order := self._order_of(first.layout.domain)) is not None:
            rows = order.take(to_indices(rows))
        for name, stream in targets.items():
            given[name] = checks.for_rows(name, given[name], stream.array.shape[1:], len(rows))
        if "position" in given and self._finite:
            require_finite(given["position"], "positions", rows)
        if not len(rows):
            return
        if len(given) > 1:  # a view of one stream may be the values for another
            given = {
                name: v if isinstance(v, DeviceArray) or v.flags.writeable else v.copy()
                for name, v in given.items()
            }
        if "position" in given:
            self._moving(rows, given)
            self._follow_origin(given["position"], replacing=True)
        for name, values in given.items():
            stream = self._widened(name, values, replacing=True)
            if name != "position":
                self._save(name, rows)
            stream.edit(rows, values)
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
        descriptor = self._own_descriptor()
        for deformer in deformers:
            descriptor = deformer.apply(descriptor)
        return descriptor

    def bare_kind(self) -> str | None:
        """If it is only positions near zero, a name for all whose descriptors have the same key as its."""
        is_bare = (self._by_name is None or len(self._by_name) == 1) and self._position.origin is None
        return self._topology.kind if is_bare else None

    def stream(self, name: str) -> Stream:
        """As its descriptor's method, if that has no rules, at a small part of the cost of making one."""
        if name == "position":
            return self._position
        return self._streams.get(name) or self.descriptor().stream(name)

    def cage_face(self, refined: Array, tessellation: int = 0) -> Array:
        """The faces of its own that these drawn ones come from."""
        return refined

    def _own_descriptor(self) -> GeometryDescriptor:
        streams = self._by_name or {"position": self._position}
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
    def _streams(self) -> dict[str, Stream]:
        """All that were supplied, the positions first."""
        if self._by_name is None:
            self._by_name = {"position": self._position}
        return self._by_name

    @property
    def _owner(self) -> "Geometry":
        """The geometry that holds its streams."""
        return self

    def _moving(self, rows: Edited | None, renewed: Collection[str]) -> None:
        """Called before the positions in `rows`, or all, change, together with the streams `renewed`."""
        if self._journals:
            self._save("position", rows)
        self._forget_bounds(rows)

    def _forget_bounds(self, rows: Edited | None) -> None:
        if rows is None:
            self._blocks = None
        elif self._blocks:
            self._blocks.mark(rows)
        elif self._box is not None and self._topology.vertex_count > MANY_POINTS:
            self._blocks = BlockBounds()
        self._box = None

    def _moved(self, rows: Edited | None) -> None:
        """Called after the positions in `rows`, or all, changed."""

    def _follow_origin(self, edited: Array, replacing: bool) -> None:
        """Choose the origin anew if an edit leaves no other position: it is of all rows, or fills gaps."""
        stream = self._position
        array = stream.array
        whole = len(array) == (len(edited) if replacing else 0)
        if whole or (not self._finite and _seems_empty(array)):
            origin = checks.origin_of(edited, stream.origin)
            if origin is not stream.origin and (whole or box_of(array) is None):
                self._put("position", checks.stored("position", array, False, self._domain, origin))

    def _renewed(self, name: str, rows: Edited | None) -> None:
        """Called after `rows` of a stream, or all of it, were given or removed."""
        self._edited(name, rows)

    def _edited(self, name: str, rows: Edited | None) -> None:
        """The same, and after they were brought back by undo, which restores whatever followed from them."""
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
            new["position"] = checks.stored(
                "position", positions, False, self._domain, checks.origin_of(positions)
            )
        for name, old in self._streams.items():
            if name not in new and name not in streams:
                count = self._count(topology, old.layout.domain)
                if len(old.array) != count:
                    raise InvalidValueError(
                        f"the stream {name!r} has {len(old.array)} rows, but now needs {count}: "
                        f"give it anew, or drop it with {name}=None"
                    )
                new[name] = self._reordered(old, topology)
        new |= self._given(streams, topology)
        self._install(new, topology)

    def _reordered(self, stream: Stream, topology: Topology) -> Stream:
        """A stream that is kept, with its rows in the order of a topology that has never been edited."""
        order, old = self._order_of(stream.layout.domain), self._topology
        if stream.layout.domain is Domain.EDGE and isinstance(old, Faces) and isinstance(topology, Faces):
            order = old.find_edges(pair_keys(topology.edges.array))
        if order is None or (order < 0).any():
            return stream
        return Stream(stream.label, stream.take(order), stream.layout.domain, stream.origin)

    def _order_of(self, domain: Domain) -> Array | None:
        """The stored row for each as users number them; `None` if they are the same."""
        return self._topology.corner_rows if domain is Domain.CORNER else None

    # Every change of structure goes through `_install` or `_put`, and `_save` precedes one of values.

    def _install(self, streams: dict[str, Stream], topology: Topology) -> None:
        old = self._topology
        self._record(partial(self._install, dict(self._streams), old))
        if topology.vertex_count != old.vertex_count:
            self._state = None
        self._by_name, self._position, self._topology = dict(streams), streams["position"], topology
        self._forget_bounds(None)
        self._note_alpha()
        self.changed()
        for follower in list(self._followers or ()):
            follower.replaced(old, topology)

    def _put(self, name: str, stream: Stream | None) -> None:
        self._record(partial(self._restore_stream, name, self._streams.get(name)))
        if stream is None:
            self._streams.pop(name, None)
        else:
            self._streams[name] = stream
        self._position = self._streams["position"]
        self.changed()

    def _restore_stream(self, name: str, stream: Stream | None) -> None:
        self._put(name, stream)
        if name == "position":
            self._forget_bounds(None)
        self._edited(name, None)

    def _record(self, step: Step, keeps_values: bool = False) -> None:
        for journal in self._journals:
            journal.add(step, keeps_values)

    def _save(self, name: str, rows: Edited | None) -> None:
        """Record the rows of a stream, or all, that are about to change."""
        for journal in self._journals:
            stream = self._streams.get(name) or self._named()[name]
            saved = range(len(stream.array)) if rows is None else rows
            if journal.lacks(stream, is_whole=rows is None):
                journal.add(partial(self._restore, name, rows, stream.take(saved)), keeps_values=True)

    def _restore(self, name: str, rows: Edited | None, values: Array) -> None:
        if not self._holds(name, values):
            return
        self._save(name, rows)
        stream = self._streams.get(name) or self._named()[name]
        if rows is None:
            stream.assign(values)
        else:
            stream.edit(rows, values)
        if name == "position":
            self._forget_bounds(rows)
            self._moved(rows)
        self._edited(name, rows)

    def _holds(self, name: str, values: Array) -> bool:
        """Whether saved rows still fit a stream, which may have been removed or reshaped unrecorded."""
        stream = self._streams.get(name) or self._named().get(name)
        return stream is not None and stream.array.shape[1:] == values.shape[1:]

    def _named(self) -> Mapping[str, Stream]:
        """Its streams, and those that it keeps for itself."""
        return {**self._streams, "control_state": self._state} if self._state else self._streams

    def _start_stream(self, name: str, values: Array, domain: Domain) -> None:
        """Put an empty stream in place, of the type and origin that `values` call for."""
        origin = checks.data_origin(name, values)
        self._put(name, checks.stored(name, values[:0], values.dtype.kind != "f", domain, origin))

    def _given(self, streams: dict[str, ArrayLike], topology: Topology) -> dict[str, Stream]:
        return {
            n: checks.stream_of(n, *self._checked(n, v, topology))
            for n, v in streams.items()
            if v is not None
        }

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

    def _widened(self, name: str, values: Array, replacing: bool) -> Stream:
        """The stream, rebuilt if need be so that `values` lose nothing: fractions, digits or alpha."""
        stream = self._streams[name]
        array, origin = stream.array, stream.origin
        integer = stream.layout.integer and (values.dtype.kind != "f" or fits_int32(values))
        if name not in self._widths and ((replacing and len(values) == len(array)) or _seems_empty(array)):
            origin = checks.data_origin(name, values.astype(np.int32) if integer else values, origin)
        if values.shape[1:] != array.shape[1:]:
            array = with_alpha(array)
        elif integer == stream.layout.integer and origin is stream.origin:
            return stream
        self._put(name, checks.stored(name, array, integer, stream.layout.domain, origin))
        return self._streams[name]

    def _note_alpha(self, rows: Edited | None = None) -> None:
        color = self._streams.get("color")
        translucent = bool(color and color.layout.width == 4 and has_alpha(color.on_device(rows)))
        if translucent != self._translucent and (translucent or rows is None):
            self._translucent = translucent
            self.changed()

    def _control_state(self) -> Flags:
        if self._state is None:
            self._state = Flags("control_state", len(self._position.array), self._domain)
        return self._state


def _seems_empty(array: Array) -> bool:
    """Whether a sample of its rows is all NaN, as in an array that is yet to be filled."""
    return bool(np.isnan(array[:: len(array) // _SAMPLED_ROWS + 1]).all())
