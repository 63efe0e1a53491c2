"""Batches: tables of render items that share a pipeline and textures, in the order of their objects' ids.

The order settles depth ties the same way whatever the history of edits. Changing, dropping or appending
an item costs that item; only putting one between others moves those that follow it.
"""

import itertools
import struct

import numpy as np

from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import BatchKey, Plan
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.index_buffer import CLUSTER
from deltaview.shaders.compiler import library_struct

_MOST_CLUSTERS = 2**31
_SPARE = np.array([2**32 - 1] + [0] * 255, np.uint32)
"""A row past the last item: no cluster is found in it."""


def _roomy(count: int, least_step: int = 128) -> int:
    """`count` rounded up, by about a sixteenth. There may be thousands of tiny batches, which get no more."""
    step = 1 if count < 32 else max(least_step, 1 << count.bit_length() - 5)
    return -(-count // step) * step


class Batch:
    """A dropped item keeps its row, with no elements, until most rows are like it."""

    def __init__(self, key: BatchKey) -> None:
        self.key = key
        self.constants = dict(key.pipeline.constants)
        self.guide = key.pipeline.variant.program.guide
        self.volume = key.pipeline.variant.program.kind == "volume"
        self.stride = key.pipeline.words
        self.word = 0
        self.rows = self.clusters = 0
        """What is drawn, with room to spare, so that recorded commands outlast most changes."""
        self._used = 0
        self._numbered = 0  # each item has a run of clusters, numbered through the batch
        self.elements = 0
        self.live = 0
        self._first_live = 0
        self._orders = np.empty(0, np.int64)
        self._alive = np.empty(0, bool)
        self._records = np.empty((0, self.stride), np.uint32)
        fields = library_struct("Item").fields
        self._count = fields["subsetCount" if self.constants["IS_SUBSET"] else "count"].offset // 4
        self._instances = (
            fields["instances"].offset // 4 if "instancePositionLayout" in self.constants else None
        )

    @property
    def size_class(self) -> int:
        """Its elements, rounded up to a power of two: what the choice of a rasteriser goes by."""
        return 1 << self.elements.bit_length()

    @property
    def first(self) -> int:
        """The place in draw order of its first item."""
        return int(self._orders[self._first_live])

    @property
    def first_slot(self) -> int:
        return int(self._records[self._first_live, 1])

    def drawn(self) -> Array:
        """(3, N): the word, the object's slot and the number of copies of each item that draws anything."""
        rows = np.flatnonzero(self._element_counts(self._records[: self._used]))
        copies = np.ones_like(rows) if self._instances is None else self._records[rows, self._instances]
        return np.stack([self.word + self.stride * rows, self._records[rows, 1], copies])

    def apply(self, changes: dict[int, tuple[int, ...] | None], heap: Heap, plan: Plan) -> None:
        orders = sorted(changes)
        given = [changes[order] for order in orders]
        packed = b"".join(itertools.starmap(struct.Struct(f"{self.stride}I").pack, filter(None, given)))
        records = np.frombuffer(packed, np.uint32).reshape(-1, self.stride)
        if len(records) == len(given) and not (self._used and orders[0] <= self._orders[self._used - 1]):
            self.live += len(orders)  # all are new, and follow the others
            renumber = self._insert(np.full(len(orders), self._used), np.array(orders), records, heap)
        else:
            alive = np.array([record is not None for record in given])
            renumber = self._merge(np.array(orders), alive, records, heap, plan)
        if renumber < self._used:
            self._renumber(renumber)
        stop = self._used
        if (drawn := _roomy(self._used)) != self.rows or renumber == 0:
            self._records[self._used : drawn] = _SPARE[: self.stride]
            renumber, stop = min(renumber, self._used), drawn
        self.rows, self.clusters = drawn, _roomy(self._numbered, 2048)
        if renumber < stop:
            plan.write("items", self.word, self._records[renumber:stop], range(renumber, stop))

    def free(self, heap: Heap) -> None:
        heap.free(self.word, self._records.size)

    @property
    def words(self) -> int:
        return self._records.size

    def _merge(self, orders: Array, alive: Array, given: Array, heap: Heap, plan: Plan) -> int:
        """Replace, drop and insert items. Returns the first row to renumber, and writes those before it."""
        records = np.zeros((len(orders), self.stride), np.uint32)
        records[alive] = given
        rows = self._orders[: self._used].searchsorted(orders)
        present = rows < self._used
        present[present] = self._orders[rows[present]] == orders[present]
        self.live += len(given) - int(self._alive[rows[present]].sum())
        changed, renumber = self._replace(rows[present], records[present], alive[present])
        added = alive & ~present
        if added.any():
            renumber = min(renumber, self._insert(rows[added], orders[added], records[added], heap))
        if self._used > 2 * self.live + CLUSTER:
            renumber = self._compact()
        self._first_live = min(self._first_live, int(rows[0]), renumber)
        if self.live and not self._alive[self._first_live]:
            self._first_live += int(self._alive[self._first_live : self._used].argmax())
        changed = changed[changed < renumber].astype(np.int32)
        plan.write("items", self.word, self._records[changed], changed)
        return renumber

    def _element_counts(self, records: Array) -> Array:
        counts = records[:, self._count].astype(np.int64)
        return counts if self._instances is None else counts * records[:, self._instances]

    def _replace(self, rows: Array, records: Array, alive: Array) -> tuple[Array, int]:
        """Returns the rows that differ, and the first whose clusters no longer fit its run."""
        if not len(rows):
            return rows, self._used
        old, counts = self._records[rows], self._element_counts(records)
        self.elements += int(counts.sum() - self._element_counts(old).sum())
        records[:, 0] = old[:, 0]
        self._records[rows], self._alive[rows] = records, alive
        ends = np.where(
            rows + 1 < self._used, self._records[np.minimum(rows + 1, self._used - 1), 0], self._numbered
        )
        outgrown = rows[counts > (ends.astype(np.int64) - old[:, 0]) * CLUSTER]
        return rows[(old != records).any(axis=1)], int(outgrown[0]) if len(outgrown) else self._used

    def _insert(self, places: Array, orders: Array, records: Array, heap: Heap) -> int:
        """Returns the first row that moved."""
        first, old = int(places[0]), self._used
        moved = first
        self._used += len(records)
        self.elements += int(self._element_counts(records).sum())
        if _roomy(self._used) > len(self._orders):
            self.free(heap)
            room = _roomy(self._used + self._used // 2 + 4)
            tables = self._orders, self._alive, self._records
            self._orders, self._alive, self._records = (grown(table, room) for table in tables)
            self.word, moved = heap.allocate(self._records.size), 0
        start = self._records[first, 0] if first < old else self._numbered
        for table, new in ((self._orders, orders), (self._alive, True), (self._records, records)):
            table[first : self._used] = (
                np.insert(table[first:old], places - first, new, axis=0) if first < old else new
            )
        self._records[first, 0] = start
        return moved

    def _compact(self) -> int:
        keep = np.flatnonzero(self._alive[: self._used])
        self._used = len(keep)
        for table in (self._orders, self._alive, self._records):
            table[: self._used] = table[keep]
        return 0

    def _renumber(self, first: int) -> None:
        records = self._records[first : self._used]
        spans = -(-self._element_counts(records) // CLUSTER)
        ends = spans.cumsum() + (int(records[0, 0]) if first else 0)
        self._numbered = int(ends[-1])
        if self._numbered > _MOST_CLUSTERS:
            asked, allowed = self._numbered * CLUSTER, _MOST_CLUSTERS * CLUSTER
            raise LimitError(f"one shader draws {asked:,} elements, but {allowed:,} are allowed")
        records[:, 0] = ends - spans


class Batches:
    def __init__(self) -> None:
        self.ordered: list[Batch] = []
        """In the order of their first items."""
        self.version = 0
        """Rises when recorded commands no longer draw them rightly."""
        self._by_key: dict[BatchKey, Batch] = {}

    def apply(self, heap: Heap, plan: Plan) -> None:
        outdated = False
        for key, changes in plan.items.items():
            batch = self._by_key.get(key) or self._by_key.setdefault(key, Batch(key))
            before = batch.word, batch.rows, batch.clusters, batch.size_class
            batch.apply(changes, heap, plan)
            outdated |= before != (batch.word, batch.rows, batch.clusters, batch.size_class)
            if not batch.live:
                self._by_key.pop(key).free(heap)
        ordered = sorted(
            (batch for batch in self._by_key.values() if batch.elements), key=lambda batch: batch.first
        )
        if outdated or ordered != self.ordered:
            self.ordered = ordered
            self.version += 1

    @property
    def words(self) -> int:
        return sum(batch.words for batch in self._by_key.values())
