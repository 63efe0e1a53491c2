"""Host memory that the GPU copies from and writes to, recycled from frame to frame."""

import weakref
from collections import deque

from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Buffer
from deltaview.geometry.arrays import Array

_SMALLEST = 1 << 20
_MOST_LOANS = 8
_IDLE_USES = 64
_RECENT_SIZES = 3
"""Frames of this many kinds, such as with AOVs and without, can take turns without allocating."""


class Staging:
    """Upload buffers. Each comes back after the fence of the submission that reads it."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._free: list[tuple[Buffer, Array]] = []
        self._oversized = 0

    def take(self, size: int) -> tuple[Buffer, Array]:
        """A buffer of at least `size` bytes, and its memory."""
        self._free.sort(key=lambda entry: entry[0].size)
        entry = self._free.pop() if self._free else None
        # The first frame is often by far the largest; its memory goes once it has long been too much.
        self._oversized = self._oversized + 1 if entry and entry[0].size > 16 * max(size, _SMALLEST) else 0
        if entry is None or entry[0].size < size or self._oversized > _IDLE_USES:
            self._queue.release(entry and entry[0])
            roomy = min(size + size // 8, self._queue.device.largest_buffer)
            buffer = self._queue.buffer(max(roomy, size, _SMALLEST), on_host=True)
            entry = buffer, buffer.mapped()
        self._queue.afterwards(lambda: self._free.append(entry))
        return entry


class Readback:
    """Buffers for results. A frame's arrays are views of one, which is reused when the last view has gone."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._loans: dict[Buffer, weakref.ref[Array]] = {}
        self._sizes: deque[int] = deque(maxlen=_RECENT_SIZES)

    def take(self, size: int) -> tuple[Buffer, Array]:
        """A buffer of `size` bytes, which is lent for as long as the array or any view of it lives."""
        free = [buffer for buffer, loan in self._loans.items() if loan() is None]
        buffer = next((buffer for buffer in free if buffer.size == size), None)
        self._sizes.append(size)
        for other in free:
            if other.size not in self._sizes:
                del self._loans[other]
                self._queue.release(other)
        buffer = buffer or self._allocate(size)
        memory = self._lend(buffer)
        self._loans[buffer] = weakref.ref(memory)
        return buffer, memory

    def _allocate(self, size: int) -> Buffer:
        return self._queue.buffer(size, on_host=True)

    def _lend(self, buffer: Buffer) -> Array:
        return buffer.mapped()

    def kept(self, memory: Array) -> Array:
        """`memory`, or a copy once many are held: memory that the GPU can reach is scarce."""
        crowded = (
            len(self._loans) > _MOST_LOANS
            and sum(loan() is not None for loan in self._loans.values()) > _MOST_LOANS
        )
        return memory.copy() if crowded else memory

    def close(self) -> None:
        """Leave each buffer that is still lent to whoever holds it."""
        for buffer, loan in self._loans.items():
            if (memory := loan()) is not None:
                weakref.finalize(memory, self._queue.disown(buffer).destroy).atexit = False
        self._loans.clear()
