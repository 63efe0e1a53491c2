"""Host memory that the GPU writes results to, recycled from frame to frame."""

import weakref
from collections import deque

from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Buffer
from deltaview.geometry.arrays import Array

_MOST_LOANS = 8
_RECENT_SIZES = 3
"""Frames of this many kinds, such as with AOVs and without, can take turns without allocating."""


class Readback:
    """Buffers for results. A frame's arrays are views of one, which is reused when the last view has gone."""

    def __init__(self, queue: Queue, is_shared: bool = False) -> None:
        self._queue, self.is_shared = queue, is_shared
        """Whether a frame may build on what earlier ones left in its buffer. Nobody may write there."""
        self.mirrored: dict[Buffer, object] = {}
        """For each buffer whose `mirror` is current, the layout of what it holds."""
        self._mirrors: dict[Buffer, Buffer] = {}
        self._loans: dict[Buffer, weakref.ref[Array]] = {}
        self.contents: dict[Buffer, tuple[int, ...]] = {}
        """Notes on what buffers hold. `take` prefers the greatest, and drops its note."""
        self._sizes: deque[int] = deque(maxlen=_RECENT_SIZES)

    def take(self, size: int) -> tuple[Buffer, Array]:
        """A buffer of `size` bytes, which is lent for as long as the array or any view of it lives."""
        free = [buffer for buffer, loan in self._loans.items() if loan() is None]
        fitting = [each for each in free if each.size == size]
        if len(fitting) > 1:
            fitting.sort(key=lambda each: self.contents.get(each, ()), reverse=True)
        self._sizes.append(size)
        for other in free:
            if other.size not in self._sizes:
                del self._loans[other]
                self.contents.pop(other, None)
                self.mirrored.pop(other, None)
                self._queue.release(other, self._mirrors.pop(other, None))
        buffer = fitting[0] if fitting else self._allocate(size)
        self.contents.pop(buffer, None)
        return buffer, self.lend(buffer)

    def lend(self, buffer: Buffer) -> Array:
        """The memory of one of its buffers, which may be lent already."""
        memory = self._loans[buffer]() if buffer in self._loans else None
        if memory is None:
            self._loans[buffer] = weakref.ref(memory := self._lend(buffer))
        return memory

    def mirror(self, buffer: Buffer, size: int) -> Buffer:
        """Device memory for a copy of a buffer's first `size` bytes, against which to tell what changed."""
        old = self._mirrors.get(buffer)
        if old is None or old.size != size:
            self._mirrors[buffer] = self._queue.buffer(size)
            self._queue.release(old)
        return self._mirrors[buffer]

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
