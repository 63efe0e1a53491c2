"""Tables of triangles or segments, and the way back from a vertex to the elements that use it."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import (
    Edited,
    Rows,
    distinct,
    offsets_of,
    places_in,
    runs_ending,
    to_indices,
    union,
    without_repeats,
)
from deltaview.geometry.stream import Domain, Layout, Stream
from deltaview.threads import THREADS, in_parallel

CLUSTER = 64
"""Consecutive elements that share one bounding box."""
_PLACES_AT_ONCE = 1 << 16
_TOLERATED_WASTE = 4096
"""Words of an adjacency table that may lie unused, beyond as many as are used."""
_WORDS = Layout(Domain.TABLE, 1, True)
_BLANK = np.broadcast_to(np.int32(0), 2**31 - 1)  # it takes no memory


class IndexBuffer(Stream):
    """An (N, arity) table of vertex numbers. A *place* is an index into the flattened table."""

    __slots__ = ("_adjacency", "_last", "vertex_count")

    def __init__(
        self, vertices: Array, vertex_count: int, label: str = "index", domain: Domain = Domain.TABLE
    ) -> None:
        Stream.__init__(self, label, vertices, domain)
        self.vertex_count = vertex_count
        self._adjacency: VertexAdjacency | None = None
        self._last: tuple[Rows, Rows] | None = None  # normals and bounds ask about the same edit in turn

    def __getstate__(self) -> Any:
        """An edited adjacency is kept, since the order of its lists cannot be had by sorting."""
        attributes, slots = super().__getstate__()
        is_kept = self._adjacency and self._adjacency.is_edited
        return attributes, {**slots, "_adjacency": self._adjacency if is_kept else None}

    @property
    def adjacency(self) -> "VertexAdjacency":
        if self._adjacency is None:
            self._adjacency = VertexAdjacency(self.array, self.vertex_count)
        return self._adjacency

    def touching(self, vertices: Rows) -> Rows:
        """The elements that use any of `vertices`."""
        last = self._last
        if last is None or last[0] is not vertices:
            last = self._last = vertices, distinct(self.adjacency.lists(vertices)[1] // self.layout.width)
        return last[1]

    def ring(self, vertices: Rows) -> Rows:
        """`vertices`, and those that share an element with any of them."""
        return union(vertices, self.array.take(self.touching(vertices), axis=0))

    def recount(self, vertex_count: int) -> None:
        """Call it before a splice that uses new vertices, and after one that leaves the last ones unused."""
        if self._adjacency is not None and vertex_count != self.vertex_count:
            self._adjacency.reserve(vertex_count)
        self.vertex_count = vertex_count

    def splice(
        self, count: int, rows: Edited, values: Array, group: Callable[[Array], Array] | None = None
    ) -> None:
        """The adjacency follows. In each of its lists, the elements of one `group` are kept together."""
        adjacency, width, before, self._last = self._adjacency, self.layout.width, len(self.array), None
        if adjacency is None:
            super().splice(count, rows, values)
            return
        written = to_indices(rows)
        stale = union(written[written < before], to_indices(range(count, before)))
        vertices = union(self.array.take(stale, axis=0), values)
        counts, places = adjacency.lists(vertices)
        super().splice(count, rows, values)
        places = places[places_in(stale, places // width) < 0]
        places = np.concatenate([places, (written[:, None] * width + np.arange(width)).ravel()])
        owners = self.array.reshape(-1).take(places)
        if group is None:
            keys = owners.astype(np.int64) << 32 | places
            keys.sort()
            owners, places = keys >> 32, keys.astype(np.int32)
        else:
            order = np.lexsort((places, group(places // width), owners))
            owners, places = owners.take(order), places.take(order)
        lengths = owners.searchsorted(vertices, "right") - owners.searchsorted(vertices)
        adjacency.write(vertices, counts, lengths, places)
        if len(adjacency.array) > 2 * (2 * self.vertex_count + self.array.size) + _TOLERATED_WASTE:
            adjacency.compact(max(self.vertex_count, int(vertices.max(initial=0)) + 1))


class VertexAdjacency(Stream):
    """For each vertex, the places of an index buffer that name it. It is `Fans` in streams.slang.

    The first `head` words are a (begin, end) pair for each vertex, and for some spare ones. The lists
    follow. One that outgrows its room moves to the end, and the holes are squeezed out now and then.
    """

    __slots__ = ("_unsorted", "head", "is_edited")

    def __init__(self, elements: Array, vertex_count: int) -> None:
        """Until `sort`, its `array` only has the right size: a device can sort `elements` for itself."""
        self.head, self.is_edited = 2 * vertex_count, False
        self._unsorted: Array | None = elements
        Stream.__init__(self, "adjacency", _BLANK[: self.head + elements.size], layout=_WORDS)

    def sort(self) -> None:
        if self._unsorted is not None:
            self.array, self._unsorted = _sorted(self._unsorted, self.head // 2), None

    def lists(self, vertices: Array) -> tuple[Array, Array]:
        """The lengths of their lists, and the lists one after another."""
        spans = self._spans().take(vertices, axis=0)
        counts = spans[:, 1] - spans[:, 0]
        return counts, self.array.take(runs_ending(spans[:, 1], counts))

    def vertices_at(self, rows: Rows, vertex_count: int) -> Rows:
        """The vertices whose lists were written, given the edited rows of this stream."""
        return without_repeats(rows[: rows.searchsorted(2 * vertex_count)] >> 1)

    def write(self, vertices: Array, room: Array, counts: Array, places: Array) -> None:
        """Give new lists to `vertices`, whose old ones were `room` long."""
        outgrown, heads = counts > room, 2 * vertices
        moved = offsets_of(counts * outgrown) + len(self.array)
        begins = np.where(outgrown, moved[:-1], self.array.take(heads))
        ends = begins + counts
        rows = np.concatenate([heads, heads + 1, runs_ending(ends, counts)], dtype=np.int32)
        self.is_edited = True
        self.splice(int(moved[-1]), rows, np.concatenate([begins, ends, places]))

    def reserve(self, vertex_count: int) -> None:
        """Make the head hold so many vertices. The lists that are in its way move to the end."""
        spans, old = self._spans(), self.head
        self.is_edited = True
        if 2 * vertex_count <= old:
            return
        head = 2 * (vertex_count + 128 + vertex_count // 512)
        vertices = np.flatnonzero(spans[:, 0] < head)
        counts, places = self.lists(vertices)
        self.head = head
        self.splice(max(len(self.array), head), range(old, head), np.zeros(head - old, np.int32))
        self.write(vertices[counts > 0], np.zeros(1, np.int32), counts[counts > 0], places)

    def compact(self, vertex_count: int) -> None:
        counts, places = self.lists(np.arange(vertex_count))
        self.head = 2 * vertex_count
        self.array, self._room = _joined(counts, places), None
        self.changed()

    def _spans(self) -> Array:
        self.sort()
        return self.array[: self.head].reshape(-1, 2)


def _joined(counts: Array, places: Array) -> Array:
    offsets = offsets_of(counts) + 2 * len(counts)
    return np.concatenate([np.stack([offsets[:-1], offsets[1:]], axis=1), places], axis=None)


def _sorted(elements: Array, count: int) -> Array:
    """Each thread sorts the places of one range of vertices, as integer keys, which NumPy vectorises."""
    vertices = elements.reshape(-1)
    threads = min(THREADS, 1 + len(vertices) // (2 * _PLACES_AT_ONCE))
    table, bits = np.empty(2 * count + len(vertices), np.int32), len(vertices).bit_length()
    key: Any = np.int32 if int(count) << bits < 2**31 else np.int64

    def build(span: tuple[int, int]) -> None:
        low, high = span
        if threads == 1:
            own, places, start = vertices, np.arange(len(vertices), dtype=key), 2 * count
        else:
            below = vertices < low
            places = np.flatnonzero((vertices < high) ^ below)
            own, start = vertices.take(places) - low, 2 * count + int(np.count_nonzero(below))
        offsets = offsets_of(np.bincount(own, minlength=high - low)) + start
        table[2 * low : 2 * high : 2], table[2 * low + 1 : 2 * high : 2] = offsets[:-1], offsets[1:]
        keys = own.astype(key) << bits | places
        keys.sort()
        table[start : start + len(keys)] = keys & (1 << bits) - 1

    list(in_parallel(build, pairwise(int(count) * part // threads for part in range(threads + 1))))
    return table
