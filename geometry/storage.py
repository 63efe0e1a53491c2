"""How a geometry keeps its streams: checking them, putting them in place, and recording that for undo."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from deltaview.errors import InvalidValueError, NotFoundError, suggestion
from deltaview.geometry import checks
from deltaview.geometry.arrays import (
    Array,
    ArrayLike,
    box_of,
    fits_int32,
)
from deltaview.geometry.bounds import MANY_POINTS, BlockBounds
from deltaview.geometry.colors import has_alpha, with_alpha
from deltaview.geometry.edge_keys import pair_keys
from deltaview.geometry.faces import Faces
from deltaview.geometry.flags import Flags
from deltaview.geometry.followers import Followers
from deltaview.geometry.journal import Journal, Step
from deltaview.geometry.rows import Edited
from deltaview.geometry.source import Source
from deltaview.geometry.stream import Domain, PerElement, Stream
from deltaview.geometry.topology import Topology

_SAMPLED_ROWS = 64


class GeometryStorage(Source):
    """The base of `Geometry`. Kinds of geometry override its hooks, such as `_moving` and `_renewed`."""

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

    def __getstate__(self) -> Any:
        attributes, slots = super().__getstate__()
        return attributes, {**slots, "_journals": ()}

    @property
    def _streams(self) -> dict[str, Stream]:
        """All that were supplied, the positions first."""
        if self._by_name is None:
            self._by_name = {"position": self._position}
        return self._by_name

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
        given, count, domain = {}, topology.vertex_count, self._domain
        for name, value in streams.items():
            if checks.is_ready(name, value, count, self._widths):
                given[name] = checks.stored(name, value, False, domain, None)
            elif value is not None:
                given[name] = checks.stream_of(name, *self._checked(name, value, topology))
        return given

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
