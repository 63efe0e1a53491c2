"""Suballocating one growing buffer, in 32-bit words. Growth keeps every offset, so references stay good.

Best fit, with neighbouring holes merged. Freed ranges are kept by size until a request finds none of its own.
While objects come and go or a mesh is replaced, most requests do find one, and cost a single look-up.
"""

from bisect import bisect_left, insort
from operator import itemgetter

import numpy as np

from deltaview.core.update.tables import split_by
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array

_RESERVED = 4  # word 0 is the null reference, and what empty arrays point to
_MOST_WORDS = 2**32 - 1
_FEW = 8


class Heap:
    def __init__(self) -> None:
        self.top = _RESERVED
        """The words that the buffer must have."""
        self.live = 0
        self._freed: list[tuple[int, int]] = []
        self._by_size: dict[int, list[int]] = {}
        self._holes: list[tuple[int, int]] = []  # size and start, ascending
        self._size_at: dict[int, int] = {}
        self._start_before: dict[int, int] = {}

    def allocate(self, words: int) -> int:
        if not words:
            return 0
        self.live += words
        if self._by_size:
            if starts := self._by_size.get(words):
                return starts.pop()
            self.merge()
        if self._holes and self._holes[-1][0] >= words:
            size, start = self._holes.pop(bisect_left(self._holes, (words, 0)))
            del self._size_at[start], self._start_before[start + size]
            if size > words:
                self._add(start + words, size - words)
            return start
        start = self.top
        self.top += words
        if self.top > _MOST_WORDS:
            raise LimitError(f"the scene needs {4 * self.top:,} bytes, but {4 * _MOST_WORDS:,} are allowed")
        return start

    def allocate_like(self, start: int, words: int) -> int:
        """For what moves from `start`. It keeps its alignment, on which the padding of a BVH depends."""
        first = self.allocate(words + 3)
        before = (start - first) % 4
        self.free(first, before)
        self.free(first + before + words, 3 - before)
        return first + before

    def allocate_many(self, sizes: Array) -> Array:
        """The first word of each. Each reuses a freed range of its size; the rest lie side by side."""
        if len(sizes) <= _FEW:
            return np.array([self.allocate(size) for size in sizes.tolist()], np.int64)
        starts = np.zeros(len(sizes), np.int64)
        for size, places in split_by(sizes, np.arange(len(sizes))) if self._by_size else ():
            if (waiting := self._by_size.get(size)) and (count := min(len(waiting), len(places))):
                starts[places[:count]] = sorted(waiting[-count:])
                del waiting[-count:]
                self.live += size * count
        rest = np.flatnonzero((starts == 0) & (sizes > 0))
        if len(rest):
            ends = sizes.take(rest).cumsum()
            starts[rest] = self.allocate(int(ends[-1])) + ends - sizes.take(rest)
        return starts

    def free_many(self, starts: Array, sizes: Array) -> None:
        self.live -= int(sizes.sum())
        self._freed += filter(itemgetter(1), zip(starts.tolist(), sizes.tolist(), strict=True))

    def free(self, start: int, words: int) -> None:
        """The range is reused only once it has been passed to `reclaim`."""
        if words:
            self.live -= words
            self._freed.append((start, words))

    def take_freed(self) -> list[tuple[int, int]]:
        freed, self._freed = self._freed, []
        return freed

    def reclaim(self, ranges: list[tuple[int, int]]) -> None:
        by_size = self._by_size
        for start, size in ranges:
            (by_size.get(size) or by_size.setdefault(size, [])).append(start)

    def merge(self) -> None:
        """Make holes of all that has been reclaimed."""
        ranges = sorted([(start, size) for size, starts in self._by_size.items() for start in starts])
        self._by_size = {}
        for start, size in ranges:
            if start + size in self._size_at:
                size += self._remove(start + size)
            if start in self._start_before:
                start = self._start_before[start]
                size += self._remove(start)
            if start + size == self.top:
                self.top = start
            else:
                self._add(start, size)

    def _add(self, start: int, size: int) -> None:
        insort(self._holes, (size, start))
        self._size_at[start], self._start_before[start + size] = size, start

    def _remove(self, start: int) -> int:
        size = self._size_at.pop(start)
        del self._start_before[start + size], self._holes[bisect_left(self._holes, (size, start))]
        return size
