"""The buffers of geometries, as a table of ranges of the heap, and the node that uploads edits to them.

A supplied stream has one buffer, whatever shares it. An edit costs its rows. One that nothing shown needs
waits, and costs nothing. A stream that grows in place gets room to spare, and is moved on the device.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import AdjacencySorts, Move, Plan
from deltaview.core.update.tables import Table, put
from deltaview.geometry.arrays import Array
from deltaview.geometry.index_buffer import IndexBuffer, VertexAdjacency
from deltaview.geometry.rows import NO_ROWS, Edited
from deltaview.geometry.source import ChangeLog, DirtyRows
from deltaview.geometry.stream import Stream

_DEVICE_SORT_PLACES = 1 << 16
"""With fewer indices than this in all, adjacency is quicker to sort on the host."""
_PLACES_A_CALL = 1 << 10
"""The host's fixed cost for each table, as the number of indices that it sorts in that time."""


class StreamEdits(NamedTuple):
    """Buffers whose uploads have been planned."""

    whole: Array
    partial: list[tuple[int, Edited]]
    resized: list[int]


class Allocations(Table, Node):
    """Its users are the rows of `GpuGeometries`. Row 0 is the buffer that is absent: word 0, and no rows."""

    name = "stream uploads"
    inputs = ("streams",)
    columns = ("word", "rows", "room", "wanted", "dirty", "streams")

    def __init__(self, heap: Heap, log: ChangeLog) -> None:
        super().__init__()
        self.word, self.rows, self.room = (np.zeros(1, np.uint32) for _ in range(3))
        """`room` is the words that the range has."""
        self.wanted = np.zeros(1, np.int32)
        """How many shown objects need it."""
        self.dirty = np.zeros(1, bool)
        """Whether it is derived, and all of it is out of date."""
        self.streams: list[Any] = [None]
        """The `Stream` that it mirrors; `None` if it is derived."""
        self._heap, self._log = heap, log
        self._ids: dict[Stream, int] = {}
        self._waiting = ChangeLog()

    def mirror(self, streams: Sequence[Stream], plan: Plan) -> Array:
        """The buffer of each of these streams, which have one label and layout. New ones are uploaded."""
        known = self._ids
        if new := [stream for stream in dict.fromkeys(streams) if stream not in known]:
            for stream in new if type(new[0]) is VertexAdjacency else ():
                assert isinstance(stream, VertexAdjacency)
                stream.sort()
            arrays = [stream.array if stream.origin is None else stream.on_device() for stream in new]
            ids = self._adopt(new, np.fromiter(map(len, arrays), np.int64, len(arrays)))
            self._upload(new[0].label, arrays, ids, plan)
            if len(new) == len(streams):
                return ids
        return np.fromiter(map(known.__getitem__, streams), np.int32, len(streams))

    def sorted_on_device(self, tables: list[IndexBuffer], plan: Plan) -> Array:
        """New buffers for those of these tables' adjacency that are quicker to sort there than to upload."""
        new, counts = {}, list[int]()
        for table in dict.fromkeys(tables):
            vertices, places = table.vertex_count, table.array.size
            # The sort keeps sums over its vertices in the memory of its places.
            if places > vertices and (adjacency := table.adjacency) not in self._ids:
                new[adjacency] = table
                counts += vertices, places
        if sum(counts[1::2]) + _PLACES_A_CALL * len(new) < _DEVICE_SORT_PLACES:
            return NO_ROWS
        sizes, nobody = np.array(counts).reshape(-1, 2).T, np.zeros(len(new), np.int32)
        elements, fans = self.mirror([*new.values()], plan), self._adopt([*new], 2 * sizes[0] + sizes[1])
        plan.sorts.append(AdjacencySorts(self.word.take(fans), self.word.take(elements), *sizes))
        plan.computed["adjacency"] += int(sizes[0].sum())
        self.add_users(elements, nobody)
        self.release(elements, nobody)  # which frees those that only the sort needs
        return fans

    def create(self, rows: Array, width: int) -> Array:
        ids = self.take(len(rows))
        if len(rows) == 1:
            buffer, count = ids.item(), rows.item()
            self.word[buffer] = self._heap.allocate(count * width)
            self.rows[buffer], self.room[buffer] = count, count * width
            return ids
        words = rows.astype(np.int64) * width
        self.word[ids], self.rows[ids], self.room[ids] = self._heap.allocate_many(words), rows, words
        return ids

    def release(self, ids: Array, users: Array) -> Array:
        """Returns those that nothing uses any more."""
        unused = self.remove_users(ids, users)
        if len(unused):
            self._heap.free_many(self.word.take(unused), self.room.take(unused))
            self.dirty[unused] = False
            streams = list(filter(None, map(self.streams.__getitem__, unused.tolist())))
            for stream in streams:
                self.streams[self._ids.pop(stream)] = None
            self._log.unwatch(streams)
            for stream in streams if self._waiting.entries else ():
                self._waiting.forget(stream)
        return unused

    def resize(self, buffer: int, rows: int, width: int, plan: Plan) -> None:
        """Change the number of rows, keeping those that remain."""
        word, room, words = int(self.word[buffer]), int(self.room[buffer]), rows * width
        if not room // 4 <= words <= room:
            roomy = words + words // 4 + 64 * width
            self.word[buffer], self.room[buffer] = self._heap.allocate_like(word, roomy), roomy
            if not self.dirty[buffer] and (kept := min(rows, int(self.rows[buffer])) * width):
                plan.moves.append(Move(word, int(self.word[buffer]), kept))
            self._heap.free(word, room)
        self.rows[buffer] = rows

    def wake(self) -> None:
        """Log again the waiting edits that something shown now needs."""
        for waiting in list(self._waiting.entries.values()):
            ids = np.fromiter(map(self._ids.__getitem__, waiting), np.int32, len(waiting))
            for stream in map(self.streams.__getitem__, ids[self.wanted.take(ids) > 0].tolist()):
                self._log.include(stream, waiting[stream])
                self._waiting.forget(stream)

    def update(self, changes: Changes, plan: Plan) -> StreamEdits | None:
        whole: defaultdict[str, dict[int, Array]] = defaultdict(dict)  # by label and buffer
        partial, resized = [], []
        wanted, counts = self.wanted.data, self.rows.data
        for stream, dirty in changes["streams"].items():
            buffer, count = self._ids[stream], len(array := stream.array)
            if not wanted[buffer]:
                self._waiting.include(stream, dirty)
                continue
            if count != counts[buffer]:
                self.resize(buffer, count, stream.layout.width, plan)
                resized.append(buffer)
            if dirty is None or (rows := _edited_rows(dirty, count)) is None:
                whole[stream.label][buffer] = array if stream.origin is None else stream.on_device()
            else:
                plan.write(stream.label, int(self.word[buffer]), stream.on_device(rows), rows)
                partial.append((buffer, rows))
        ids = [np.fromiter(arrays, np.int32, len(arrays)) for arrays in whole.values()]
        for (label, arrays), buffers in zip(whole.items(), ids, strict=True):
            self._upload(label, [*arrays.values()], buffers, plan)
        return (
            StreamEdits(np.concatenate(ids) if ids else NO_ROWS, partial, resized) if ids or partial else None
        )

    def close(self) -> None:
        self._log.unwatch(self._ids)

    def _adopt(self, streams: Sequence[Stream], rows: Array) -> Array:
        ids = self.create(rows, streams[0].layout.width)
        self._ids.update(zip(streams, ids.tolist(), strict=True))
        put(self.streams, ids, streams)
        self._log.watch(streams)
        return ids

    def _upload(self, label: str, arrays: list[Array], ids: Array, plan: Plan) -> None:
        if len(arrays) == 1:
            plan.write(label, self.word.item(ids.item()), arrays[0])
        else:
            sizes = np.array([array.size for array in arrays])
            plan.write_each(label, self.word.take(ids).astype(np.int64), sizes, arrays)


def _edited_rows(dirty: DirtyRows, count: int) -> Edited | None:
    """Those that the stream still has. Past half of them it is `None`: one copy of all is cheaper."""
    rows: Edited = dirty.rows()
    if isinstance(rows, range):
        return range(min(rows.start, count), min(rows.stop, count))
    if len(rows) and rows.max() >= count:
        rows = rows[rows < count]
    return rows if 2 * len(rows) <= count else None
