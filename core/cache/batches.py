"""Batches: tables of render items that share a pipeline and textures, in the order of their objects' ids.

The order settles depth ties the same way whatever the history of edits. Changing, hiding, dropping or
appending an item costs that item. Putting one between others moves those that follow it, which the device
does for itself.
"""

from itertools import islice, pairwise, takewhile

import numpy as np

from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import BatchKey, ItemChanges, Move, Plan, Redraw, Renumbering
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array
from deltaview.geometry.index_buffer import CLUSTER
from deltaview.geometry.rows import NO_ROWS, distinct, places_in, without
from deltaview.shaders.compiler import library_struct
from deltaview.shaders.variants import Variant

MOST_IN_COMPUTE = 8
"""The compute rasteriser takes this many of the largest batches: each costs it a pass over every pixel."""
_MOST_CLUSTERS = 2**31
_MOST_MOVES = 64
_SPARE = np.array([2**32 - 1] + [0] * 255, np.uint32)
"""A row past the last item: no cluster is found in it."""
_COLUMNS = ("_orders", "_counts", "_spans", "_alive", "_shown", "_records")


def _roomy(count: int, least_step: int = 128) -> int:
    """`count` rounded up, by about a sixteenth. There may be thousands of tiny batches, which get no more."""
    step = 1 if count < 32 else max(least_step, 1 << count.bit_length() - 5)
    return -(-count // step) * step


class Batch:
    """A hidden item keeps its row, with a count of 0. So does a dropped one, until most rows are dropped."""

    def __init__(self, key: BatchKey) -> None:
        self.key = key
        self.constants = dict(key.pipeline.constants)
        program = key.pipeline.variant.program
        self.guide, self.volume = program.guide, program.kind == "volume"
        is_cut = key.pipeline.variant.masked or (key.translucent and key.pipeline.primitive == "faces")
        is_own = program.discards or (is_cut and not (program.opaque or program.alpha_is_product))
        self.computes_alpha = is_own and not (self.guide or self.volume)
        self.stride = key.pipeline.words
        self.word = 0
        self.rows = self.clusters = 0
        """What is drawn, with room to spare, so that recorded commands outlast most changes."""
        self.elements = 0
        """Of the items that are shown."""
        self.size_class = self.item_class = 0
        """`elements` and the items shown, rounded up to powers of two: what chooses a rasteriser."""
        self.live = 0
        self._used = self._shown_items = 0
        self._numbered = 0  # each item has a run of clusters, numbered through the batch
        self._first_shown = 0
        self._orders, self._spans = np.empty(0, np.int64), np.empty(0, np.int64)
        self._counts = np.empty(0, np.uint32)  # of each copy's elements, whether or not the item is shown
        self._alive, self._shown = np.empty(0, bool), np.empty(0, bool)
        self._records = np.empty((0, self.stride), np.uint32)
        """Stored by columns, as they are gathered. Those of a batch that came whole have no room to spare."""
        fields = library_struct("Item").fields
        self._count = fields["subsetCount" if self.constants["IS_SUBSET"] else "count"].offset // 4
        self._instances = (
            fields["instances"].offset // 4 if "instancePositionLayout" in self.constants else None
        )

    @property
    def first(self) -> int:
        """The place in draw order of its first item that is shown."""
        return int(self._orders[self._first_shown])

    @property
    def first_slot(self) -> int:
        return int(self._records[self._first_shown, 1])

    @property
    def words(self) -> int:
        return self.stride * len(self._orders)

    def drawn(self) -> Array:
        """(3, N): the word, the object's slot and the number of copies of each item that draws anything."""
        rows = np.flatnonzero(self._elements(slice(self._used)))
        copies = np.ones_like(rows) if self._instances is None else self._records[rows, self._instances]
        return np.stack([self.word + self.stride * rows, self._records[rows, 1], copies])

    def find(self, orders: Array) -> Array:
        """The rows of items that it has."""
        return self._orders[: self._used].searchsorted(orders)

    def clusters_of(self, orders: Array) -> tuple[Array, Array]:
        """Of items that it has: where in the heap their records are, and how many clusters they have."""
        rows = self.find(orders)
        return self.word + self.stride * rows, self._needed(rows)

    def words_of(self, orders: Array) -> list[int]:
        """Where in the heap the records are, of those of these items that it has."""
        if len(orders) == 1:
            row = self._row_of(orders.item())
            return [] if row is None else [self.word + self.stride * row]
        return [self.word + self.stride * row for row in self._present(np.sort(orders)).tolist()]

    def apply(self, changes: ItemChanges, heap: Heap, plan: Plan) -> None:
        is_one_put = len(changes.put) == 1 and len(changes.put[0][0]) == 1
        if is_one_put and not (changes.dropped or changes.toggled) and self._rewrite(*changes.put[0], plan):
            return
        if sum(map(len, changes.dropped)) == self.live and not changes.put:
            self.live = self.elements = self._shown_items = 0
            return
        orders, records, shown = _joined(changes.put, self.stride)
        replaced = self._present(orders)
        before = self._records[replaced]
        recounted = []  # the rows of which only the count changes
        for dropped in changes.dropped:
            rows = self.find(dropped)
            self._alive[rows], self.live = False, self.live - len(rows)
            self._show(rows, False)
            recounted.append(without(rows, replaced))
        for toggled, flags in changes.toggled:
            if len(orders):  # what is put has its flag already
                others = places_in(orders, toggled) < 0
                toggled, flags = toggled[others], flags[others]
            recounted.append(self.find(toggled))
            self._show(recounted[-1], flags)
        counts = np.concatenate(recounted) if recounted else NO_ROWS

        new, rewritten, must_move = (orders, records, shown), NO_ROWS, self._used > 2 * self.live + CLUSTER
        if len(replaced):
            known = places_in(self._orders.take(replaced), orders) >= 0
            new = orders[~known], records[~known], shown[~known]
            self._show(replaced, False)
            self._put(replaced, records[known], shown[known])
            self._records[replaced, 0] = before[:, 0]
            rewritten = replaced[(self._records[replaced] != before).any(axis=1)]
            outgrown = replaced[self._needed(replaced) > self._spans.take(replaced)]
            self._spans[outgrown] = self._needed(outgrown) + self._needed(outgrown) // 4
            must_move = len(outgrown) > 0 or self._used > 2 * self.live + CLUSTER
        if len(new[0]):
            is_last = not self._used or new[0].item(0) > self._orders.item(self._used - 1)
            must_move |= not is_last or _roomy(self._used + len(new[0])) > len(self._orders)
        if must_move:
            counts = self._rebuild(new, rewritten, counts, heap, plan)
        else:
            plan.write("items", self.word, self._records[rewritten], rewritten)
            self._append(*new, plan)
        if len(counts):
            words = self.word + self._count + self.stride * counts
            plan.write_at("items", words, self._records[:, self._count].take(counts)[:, None])

        self.clusters = _roomy(self._numbered, 2048)
        if self._numbered > _MOST_CLUSTERS:
            asked, allowed = self._numbered * CLUSTER, _MOST_CLUSTERS * CLUSTER
            raise LimitError(f"one shader draws {asked:,} elements, but {allowed:,} are allowed")
        self._summarize()

    def free(self, heap: Heap) -> None:
        heap.free(self.word, self.words)

    def _summarize(self) -> None:
        """Update what chooses its rasteriser and its place among the batches, unless it draws nothing."""
        if self.elements:
            self.size_class = 1 << self.elements.bit_length()
            self.item_class = 1 << self._shown_items.bit_length()
            if not self._shown.item(self._first_shown):
                self._first_shown += int(self._shown[self._first_shown : self._used].argmax())

    def _row_of(self, order: int) -> int | None:
        """`_present` for one place."""
        row = int(self._orders[: self._used].searchsorted(order))
        return row if row < self._used and self._orders.item(row) == order else None

    def _rewrite(self, orders: Array, records: Array, shown: Array, plan: Plan) -> bool:
        """Replace one item, if it stays shown and fits its clusters, as after most edits of topology."""
        row = self._row_of(orders.item())
        if row is None or not (shown.item() and self._shown.item(row)):
            return False
        old, new = self._records[row].tolist(), records[0].tolist()
        had, has = (
            each[self._count] * (each[self._instances] if self._instances else 1) for each in (old, new)
        )
        if not 0 < has <= CLUSTER * self._spans.item(row):
            return False
        new[0] = old[0]
        if new != old:
            self._records[row], self._counts[row] = new, new[self._count]
            self.elements += has - had
            self._summarize()
            plan.write("items", self.word, self._records[row : row + 1], range(row, row + 1))
        return True

    def _present(self, orders: Array) -> Array:
        """The rows, dropped ones too, that have any of these ascending places in draw order."""
        if not (len(orders) and self._used) or orders.item(0) > self._orders.item(self._used - 1):
            return NO_ROWS
        rows = places_in(self._orders[: self._used], orders)
        return rows.compress(rows >= 0).astype(np.int32)

    def _elements(self, rows: Array | slice) -> Array:
        """The triangles, segments or points that these items draw now."""
        return self._in_all_copies(rows, self._records[rows, self._count])

    def _needed(self, rows: Array | slice) -> Array:
        """The clusters that these items have when they are shown."""
        return -(-self._in_all_copies(rows, self._counts[rows]) // CLUSTER)

    def _in_all_copies(self, rows: Array | slice, counts: Array) -> Array:
        counts = counts.astype(np.int64)
        return counts if self._instances is None else counts * self._records[rows, self._instances]

    def _show(self, rows: Array, shown: Array | bool) -> None:
        counts, before = self._counts.take(rows), self._shown.take(rows)
        change = np.subtract(shown, before, dtype=np.int64)
        self.elements += int(np.dot(self._in_all_copies(rows, counts), change))
        self._shown_items += int(change.sum())
        self._shown[rows], self._records[:, self._count][rows] = shown, counts * shown
        if shown is not False and len(rows):
            self._first_shown = min(self._first_shown, int(rows.min()))

    def _put(self, rows: Array | slice, records: Array, shown: Array) -> None:
        """Into rows that show nothing. `records` may be the table itself."""
        self.live += len(records) - int(np.count_nonzero(self._alive[rows]))
        self._counts[rows] = records[:, self._count]
        if not shown.all():
            records[:, self._count] *= shown
        if records is not self._records:
            self._records[rows] = records
        self._alive[rows], self._shown[rows] = True, shown
        self.elements += int(self._elements(rows).sum())
        self._shown_items += int(np.count_nonzero(shown))
        self._first_shown = min(self._first_shown, rows.start if isinstance(rows, slice) else int(rows[0]))

    def _append(self, orders: Array, records: Array, shown: Array, plan: Plan) -> None:
        if not len(orders):
            return
        rows = slice(self._used, self._used + len(orders))
        if not self._used:
            self._records = records
        elif len(self._records) < rows.stop:
            exact, self._records = self._records, np.empty((len(self._orders), self.stride), np.uint32, "F")
            self._records[: len(exact)] = exact
        self._alive[rows] = False
        self._put(rows, records, shown)
        self._orders[rows] = orders
        self._spans[rows] = spans = self._needed(rows)
        ends = spans.cumsum()
        ends += self._numbered
        self._records[rows, 0], self._used, self._numbered = ends - spans, rows.stop, int(ends[-1])
        plan.write("items", self.word, self._records[rows], range(rows.start, rows.stop))
        if (drawn := _roomy(self._used)) != self.rows:
            self.rows, spare = drawn, np.tile(_SPARE[: self.stride], (drawn - self._used, 1))
            plan.write("items", self.word, spare, range(self._used, drawn))

    def _rebuild(
        self,
        new: tuple[Array, Array, Array],
        rewritten: Array,
        recounted: Array,
        heap: Heap,
        plan: Plan,
    ) -> Array:
        """Lay the table out anew. Returns the new rows of those `recounted` that are yet to upload."""
        old_word, old_words, used = self.word, self.words, self._used
        kept = np.flatnonzero(self._alive[:used]) if used > 2 * self.live + CLUSTER else np.arange(used)
        old = {name: getattr(self, name) for name in _COLUMNS}
        self._used = len(kept) + len(new[0])
        # A small table stays where it is, and is uploaded again.
        stays = self._used <= _MOST_MOVES and _roomy(self._used) <= len(self._orders) <= 4 * _MOST_MOVES
        spare = min(self._used, len(kept) * 8) // 2 + 4  # a batch that comes whole may never grow
        room = len(self._orders) if stays else _roomy(self._used + spare)
        for name, column in old.items():  # no row is read before it is written
            setattr(self, name, np.empty((room, *column.shape[1:]), column.dtype, "F"))
        if not stays:
            self.word = heap.allocate(self.words)
            heap.free(old_word, old_words)
        self._first_shown = 0
        if not len(kept):
            self._used = self._numbered = self.rows = 0
            self._append(*new, plan)
            return recounted[:0]

        orders = old["_orders"].take(kept)
        targets = np.arange(len(kept)) + new[0].searchsorted(orders)
        begins_run = (np.diff(kept, prepend=-2) != 1) | (np.diff(targets, prepend=-2) != 1)
        for name, column in old.items():
            _move_rows(column, kept, getattr(self, name), targets, begins_run.nonzero()[0])
        added = np.arange(len(new[0])) + orders.searchsorted(new[0])
        if len(added):
            self._alive[added] = False
            self._put(added, *new[1:])
            self._orders[added], self._spans[added] = new[0], self._needed(added)
        spans, self.rows = self._spans[: self._used], _roomy(self._used)
        ends = spans.cumsum()
        self._records[: self._used, 0], self._numbered = ends - spans, int(ends[-1])
        self._records[self._used : self.rows] = _SPARE[: self.stride]

        # Runs of rows that only moved, and whose clusters moved alike, need no upload.
        shifts = self._records[:, 0].take(targets).astype(np.int64) - old["_records"][:, 0].take(kept)
        starts = np.flatnonzero(begins_run | (np.diff(shifts, prepend=0) != 0))
        if stays or len(starts) > _MOST_MOVES:
            plan.write("items", self.word, self._records[: self.rows])
            return recounted[:0]
        for start, count in zip(starts.tolist(), np.diff(starts, append=len(kept)).tolist(), strict=True):
            target = self.word + self.stride * int(targets[start])
            plan.moves.append(Move(old_word + self.stride * int(kept[start]), target, self.stride * count))
            if shifts[start]:
                plan.renumberings.append(Renumbering(target, count, self.stride, int(shifts[start]) % 2**32))
        moved_to = np.full(used, -1)
        moved_to[kept] = targets
        rows = distinct(np.concatenate([added, moved_to.take(rewritten), np.arange(self._used, self.rows)]))
        plan.write("items", self.word, self._records[rows], rows.astype(np.int32))
        recounted = moved_to.take(recounted)
        return recounted[recounted >= 0]


def _move_rows(source: Array, rows: Array, target: Array, places: Array, starts: Array) -> None:
    """`target[places] = source[rows]`, for tables stored by columns. Both count up from each of `starts`."""
    if len(starts) > _MOST_MOVES:
        for old, new in zip(np.atleast_2d(source.T), np.atleast_2d(target.T), strict=True):
            new[places] = old.take(rows)
        return
    for start, stop in pairwise([*starts.tolist(), len(rows)]):
        row, place, count = rows.item(start), places.item(start), stop - start
        target[place : place + count] = source[row : row + count]


def _joined(parts: list[tuple[Array, Array, Array]], stride: int) -> tuple[Array, Array, Array]:
    """Items that several archetypes put, in one ascending order."""
    if len(parts) == 1:
        return parts[0]
    if not parts:
        return np.empty(0, np.int64), np.empty((0, stride), np.uint32), np.empty(0, bool)
    orders, records, shown = (np.concatenate(each) for each in zip(*parts, strict=True))
    by_order = np.argsort(orders)
    return orders[by_order], records[by_order], shown[by_order]


class Batches(Node):
    name = "batches"
    inputs = ("render items",)

    def __init__(self, heap: Heap) -> None:
        self.ordered: list[Batch] = []
        """Those to record, in the order of their first items."""
        self.by_key: dict[BatchKey, Batch] = {}
        self.traces = False
        """Whether the shader of any traces rays."""
        self.computing_alpha: set[Variant] = set()
        """Those whose holes or shadows come from code of their own, and so may follow lights or rays."""
        self._heap = heap
        self._recorded: dict[Batch, tuple[int, ...]] = {}  # what commands know of each in `ordered`

    @property
    def words(self) -> int:
        return sum(batch.words for batch in self.by_key.values())

    def update(self, changes: Changes, plan: Plan) -> Redraw:
        outdated = reordered = False
        for key, items in changes["render items"].items():
            batch = self.by_key.get(key) or self.by_key.setdefault(key, Batch(key))
            first = batch.first if batch in self._recorded else None
            batch.apply(items, self._heap, plan)
            if not batch.live:
                self.by_key.pop(key).free(self._heap)
            if batch.elements:
                outdated |= self._recorded.get(batch) != _recorded(batch)
                reordered |= batch.first != first
            elif batch in self._recorded:
                outdated |= (
                    not batch.live or self._recorded[batch] != _recorded(batch) or not self._can_idle(batch)
                )
        if outdated or reordered:
            ordered = sorted(
                (batch for batch in self.by_key.values() if batch.elements), key=lambda batch: batch.first
            )
            if outdated := outdated or ordered != self.ordered:
                self.ordered, self._recorded = ordered, {batch: _recorded(batch) for batch in ordered}
                self.traces = any(batch.key.pipeline.variant.program.traces for batch in ordered)
                self.computing_alpha = {each.key.pipeline.variant for each in ordered if each.computes_alpha}
        return Redraw(outdated)

    @property
    def traces_alpha(self) -> bool:
        """Whether rays may decide any holes or shadows."""
        return self.traces and any(variant.program.traces for variant in self.computing_alpha)

    def _can_idle(self, hidden: Batch) -> bool:
        """Whether the others are drawn just the same with this batch, which shows nothing, still recorded.

        They are if enough batches before it are like it, and as large. That spares a scene with a batch for
        each texture a new recording whenever one object is hidden or shown.
        """
        key = hidden.key._replace(textures=())
        earlier = takewhile(lambda batch: batch is not hidden, self.ordered)
        alike = (
            batch
            for batch in earlier
            if batch.elements
            and batch.size_class >= hidden.size_class
            and batch.key._replace(textures=()) == key
        )
        return len(list(islice(alike, MOST_IN_COMPUTE))) == MOST_IN_COMPUTE


def _recorded(batch: Batch) -> tuple[int, ...]:
    return batch.word, batch.rows, batch.clusters, batch.size_class, batch.item_class
