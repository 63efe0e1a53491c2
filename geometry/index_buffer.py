"""Tables of triangles or segments, and the way back from a vertex to the elements that use it."""

import weakref
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import Rows, distinct, runs
from deltaview.geometry.stream import Stream
from deltaview.threads import THREADS, in_parallel

CLUSTER = 64
"""Consecutive elements that share one bounding box."""
_PLACES_AT_ONCE = 1 << 16


class IndexBuffer(Stream):
    """An (N, arity) table of vertex numbers that never changes."""

    __slots__ = ("_fans", "_last", "_sorted", "vertex_count")

    def __init__(self, vertices: Array, vertex_count: int, label: str = "index") -> None:
        super().__init__(label, vertices)
        self.vertex_count = vertex_count
        self._fans: Stream | None = None
        self._sorted: Array | None = None  # the host's copy of the fans
        self._last: tuple[Rows, Rows] | None = None  # normals and bounds ask about the same edit in turn

    def __getstate__(self) -> Any:
        attributes, slots = super().__getstate__()
        return attributes, {**slots, "_fans": None, "_sorted": None}

    @property
    def fans(self) -> Stream:
        """For each vertex, the places in this table that name it: V + 1 offsets, then the places."""
        if self._fans is None:
            self._fans = VertexAdjacency(self) if self._is_large else Stream("adjacency", self._sorted_here())
        return self._fans

    @property
    def _is_large(self) -> bool:
        return self.array.size >= max(_PLACES_AT_ONCE, self.vertex_count)

    def _sorted_here(self) -> Array:
        if self._sorted is None:
            self._sorted = _fans(self.array.reshape(-1), self.vertex_count)
        return self._sorted

    def touching(self, vertices: Rows) -> Rows:
        """The elements that use any of `vertices`."""
        last = self._last
        if last is None or last[0] is not vertices:
            fans = self._sorted_here()
            places = fans.take(runs(fans.take(vertices), fans.take(vertices + 1)))
            last = self._last = vertices, distinct(places // self.layout.width)
        return last[1]

    def ring(self, vertices: Rows) -> Rows:
        """`vertices`, and those that share an element with any of them."""
        return distinct(np.concatenate([vertices, self.array.take(self.touching(vertices), axis=0).ravel()]))


class VertexAdjacency(Stream):
    """Those of a large table, which the device sorts for itself. `array` has their size, and no memory."""

    __slots__ = ("_elements",)

    def __init__(self, elements: IndexBuffer) -> None:
        size = elements.vertex_count + 1 + elements.array.size
        super().__init__("adjacency", np.broadcast_to(np.int32(0), size))
        self._elements = weakref.ref(elements)

    @property
    def elements(self) -> IndexBuffer:
        elements = self._elements()
        assert elements is not None
        return elements


def build_adjacency(tables: Iterable[IndexBuffer]) -> None:
    """Sort the fans of the small `tables` that lack them, a cache's worth at a time."""
    group: list[IndexBuffer] = []
    places = 0
    for table in dict.fromkeys(tables):
        if table._sorted is None and not table._is_large:
            group.append(table)
            places += table.array.size
        if places >= _PLACES_AT_ONCE:
            _build_together(group)
            group, places = [], 0
    if group:
        _build_together(group)


def _build_together(tables: list[IndexBuffer]) -> None:
    vertex_counts, sizes = [table.vertex_count for table in tables], [table.array.size for table in tables]
    first_vertex, first_place = np.cumsum([0, *vertex_counts]), np.cumsum([0, *sizes])
    vertices = np.concatenate([table.array for table in tables], axis=None)
    vertices += first_vertex[:-1].astype(np.int32).repeat(sizes)
    joint, joint_head = _fans(vertices, first_vertex[-1]), int(first_vertex[-1]) + 1
    joint[joint_head:] -= first_place[:-1].astype(np.int32).repeat(sizes)
    for table, vertex, place in zip(tables, first_vertex.tolist(), first_place.tolist(), strict=False):
        head, start = table.vertex_count + 1, joint_head + place
        parts = joint[vertex : vertex + head] + (head - start), joint[start : start + table.array.size]
        table._sorted = np.concatenate(parts)


def _fans(vertices: Array, count: int) -> Array:
    """Each thread sorts the places of one range of vertices, as integer keys, which NumPy vectorises."""
    threads = min(THREADS, 1 + len(vertices) // (2 * _PLACES_AT_ONCE))
    fans, bits = np.empty(count + 1 + len(vertices), np.int32), len(vertices).bit_length()
    key: Any = np.int32 if int(count) << bits < 2**31 else np.int64

    def build(span: tuple[int, int]) -> None:
        low, high = span
        if threads == 1:
            own, places, start = vertices, np.arange(len(vertices), dtype=key), count + 1
        else:
            below = vertices < low
            places = np.flatnonzero((vertices < high) ^ below)
            own, start = vertices.take(places) - low, count + 1 + int(np.count_nonzero(below))
        fans[low + 1 : high + 1] = start + np.bincount(own, minlength=high - low).cumsum()
        keys = own.astype(key) << bits | places
        keys.sort()
        fans[start : start + len(keys)] = keys & (1 << bits) - 1

    fans[0] = count + 1
    list(in_parallel(build, pairwise(int(count) * part // threads for part in range(threads + 1))))
    return fans
