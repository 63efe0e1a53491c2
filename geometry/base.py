"""What all geometries share: named streams that are read, replaced and edited by row."""

import copy
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry import checks
from deltaview.geometry.arrays import (
    Array,
    ArrayLike,
    as_rows,
    box_of,
    read_only,
    require_finite,
)
from deltaview.geometry.descriptor import Deformer, GeometryDescriptor, Rule
from deltaview.geometry.device_array import DeviceArray
from deltaview.geometry.flags import HOVERED, SELECTED
from deltaview.geometry.followers import Follower, Followers
from deltaview.geometry.journal import Journal
from deltaview.geometry.rows import to_indices
from deltaview.geometry.storage import GeometryStorage
from deltaview.geometry.stream import PerElement, Stream
from deltaview.geometry.topology import Topology

__all__ = ["SELECTED", "Geometry"]

_NO_RULES: Mapping[str, Rule | str] = MappingProxyType({})
_PLAINEST = {"position", "uv", "uv1", "color", "size"}
"""Streams that bring no rules and have no origin."""
_LAYOUT = attrgetter("layout")
_interned = lru_cache(maxsize=256)(lambda *kind: kind)


class Geometry(GeometryStorage):
    """Positions and any other streams. Every method checks all its arguments before it changes anything.

    As a source it stands for its structure: which streams there are, and which topology.
    Changes of value and of length go through the streams themselves.
    """

    __slots__ = ()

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

    def plain_kind(self) -> Hashable:
        """A cheap stand-in for its descriptor's key; `None` unless it has no origin and only `_PLAINEST`."""
        streams = self._by_name
        if self._position.origin is not None or (streams and not streams.keys() <= _PLAINEST):
            return None
        if not streams or len(streams) == 1:
            return self._topology.kind
        return _interned(self._topology.kind, self._translucent, *streams, *map(_LAYOUT, streams.values()))

    def stream(self, name: str) -> Stream:
        """`descriptor().stream(name)` of a geometry without rules, mostly without making the descriptor."""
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
    def _owner(self) -> "Geometry":
        """The geometry that holds its streams."""
        return self
