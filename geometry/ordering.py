"""Ordering things in space, so that each aligned run of 4, 8, 16... of them is compact.

Such an order is a whole tree: a run is a node. It takes a few NumPy calls for each level.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.faces import Faces
from deltaview.geometry.rows import Rows
from deltaview.geometry.splices import Splice
from deltaview.geometry.stream import Stream

Locate = Callable[[Array | slice], Array]
"""Gives the (N, 3) centres of the things with these numbers."""

FAN = 4
"""The children of a node, as in bvh.slang."""
_FEW = 64
_SAMPLE = 32
_TOLERATED_SPREAD = 3
_FEW_STRAYS, _STRAY_SHARE = 1024, 64
"""An order is made anew once edits have put more than both these few and this share out of place."""


class Order(Stream):
    """The numbers of `count` things, by median splits along the longest side."""

    def __init__(self, count: int, locate: Locate) -> None:
        super().__init__("bvh_order", _split(locate(slice(None))) if count else np.empty(0, np.int32))
        self._spread = self._spread_of(locate)
        self._strays = 0

    @cached_property
    def places(self) -> Stream:
        """Where each thing comes."""
        places = np.empty_like(self.array)
        places[self.array] = np.arange(len(places), dtype=np.int32)
        return Stream("bvh_order", places)

    @property
    def is_worn(self) -> bool:
        return self._strays > max(_FEW_STRAYS, len(self.array) // _STRAY_SHARE)

    def follow(self, topology: Faces, triangles: Rows, vertices: Rows) -> bool:
        """A triangle that is rewritten keeps its place, and new ones come last: correct, if less compact."""
        places, before, count = self.places, len(self.array), len(topology.triangles.array)
        new = np.arange(before, count, dtype=np.int32)
        splice = Splice.reallocating(before, np.sort(places.array[count:]), len(new))
        moved = self.take(splice.sources)
        splice.apply(self, new)
        places.splice(count, np.concatenate([new, moved]), np.concatenate([new, splice.targets]))
        self._strays += len(triangles) + len(moved)
        if self.is_worn:
            topology.indices.discard(self)
        return self.is_worn

    def suits(self, locate: Locate) -> bool:
        """Whether its neighbours are still near each other. Any order is correct, but a poor one is slow."""
        return self._spread_of(locate) <= _TOLERATED_SPREAD * self._spread

    def _spread_of(self, locate: Locate) -> float:
        """The distance between neighbours as a share of that between strangers, in a sample."""
        if len(self.array) <= _FEW:
            return 0.0
        sample = np.linspace(0, len(self.array) - 2, _FEW).astype(np.intp)
        here, beside = locate(self.array[sample]), locate(self.array[sample + 1])
        strangers = np.abs(here - np.roll(here, _FEW // 2, axis=0)).sum(dtype=float)
        return float(np.abs(here - beside).sum(dtype=float) / strangers) if strangers else 0.0


def _split(centres: Array) -> Array:
    count = len(centres)
    rows = np.empty((count, 4), np.float32)  # each with its number, so that one `take` moves both
    rows[:, :3] = centres - centres[0] if centres.dtype == np.float64 else centres
    rows.view(np.int32)[:, 3] = np.arange(count, dtype=np.int32)
    run = 1 << (count - 1).bit_length()
    while run > FAN:
        whole = count - count % run
        if whole:
            rows[:whole] = _halved(rows[:whole].reshape(-1, run, 4), run // 2)
        if count - whole > run // 2:
            rows[whole:] = _halved(rows[None, whole:], run // 2)
        run //= 2
    return rows.view(np.int32)[:, 3].copy()


def _halved(runs: Array, first: int) -> Array:
    """The rows of (R, N, 4) `runs`, with the `first` lowest along each run's longest side at its start."""
    count, length, _ = runs.shape
    step = max(length // _SAMPLE, 1) | 1  # odd, or it would keep step with the rows of a grid
    sample = runs.view("V16")[:, ::step, 0].T.copy().view(np.float32).reshape(-1, count, 4)
    sides = (sample.max(axis=0)[:, :3] - sample.min(axis=0)[:, :3]).argmax(axis=1)
    # One sort of integers, which NumPy vectorises: a coordinate's bits above, and its row below.
    bits = runs.view(np.int32)[np.arange(count), :, sides]
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64)
    keys <<= 32
    keys |= np.arange(count * length).reshape(count, length)
    keys.partition(first, axis=1)
    keys &= 0xFFFFFFFF
    return runs.reshape(-1, 4).take(keys.ravel(), axis=0)
