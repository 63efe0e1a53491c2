"""Memory of the host, or of CUDA, that uploads go through. A few pieces are enough for any upload."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

import numpy as np

from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.host_imports import HostImports, Writes
from deltaview.core.gpu.queue import Queue, Ticket
from deltaview.core.gpu.resources import Buffer
from deltaview.core.gpu.sharing import shares_memory
from deltaview.geometry.arrays import Array, copy_into
from deltaview.geometry.device_array import DeviceArray

PIECE = 32 << 20
"""A larger upload goes in pieces of this many bytes. The device copies one while the next is filled."""
_SMALLEST = 1 << 20
_SMALL_ARRAY = 1 << 16
_OVERSIZED = 8
"""A buffer is of no use to an upload that is this many times smaller."""
_LONG_PATIENCE = 64


@dataclass(slots=True, eq=False)
class _Mapped:
    buffer: Buffer
    memory: Array
    needed: int = 0
    """The last submission that needed its size."""


class Staging:
    """Each buffer comes back after the fence of the submission that reads it.

    The first frame is often by far the largest, so a large buffer is destroyed after one submission that did
    not need it. Once that has proved too soon, it takes many.
    """

    def __init__(self, queue: Queue, with_cuda: bool = False) -> None:
        self._queue = queue
        self._for_cuda = None if with_cuda else Staging(queue, with_cuda=True)
        self.imports = HostImports(queue)
        self._free: list[_Mapped] = []
        self._unsent, self._unsent_for = 0, queue.upcoming  # bytes, and their submission
        self._last_piece = Ticket(0)
        self._patience, self._has_trimmed, self._trims_after = 1, False, 0

    def take(self, size: int, arrays: Sequence[Array] = ()) -> tuple[Buffer, Array]:
        """A buffer of at least `size` bytes, and its memory.

        That is CUDA's if any of the `arrays` that are to go into it is in CUDA memory on the same GPU.
        """
        queue, free, for_cuda = self._queue, self._free, self._for_cuda
        if for_cuda and DeviceArray in map(type, arrays):
            gpus = {getattr(array, "gpu", None) for array in arrays}
            if any(gpu and shares_memory(queue.device, gpu) for gpu in gpus):
                return for_cuda.take(size)
        if len(free) > 1:
            free.sort(key=lambda each: each.buffer.size)
        fitting = [each for each in free if each.buffer.size >= size]
        if fitting:
            free.remove(taken := fitting[0])
        else:
            queue.release(free.pop().buffer if free else None)
            roomy = min(size + size // 8, queue.device.largest_buffer)
            buffer = queue.buffer(max(roomy, size, _SMALLEST), on_host=bool(for_cuda), with_cuda=not for_cuda)
            taken = _Mapped(buffer, buffer.mapped())
            if self._has_trimmed and buffer.size > _SMALLEST:
                self._patience = _LONG_PATIENCE
        ticket = queue.upcoming
        if _OVERSIZED * size > taken.buffer.size:
            taken.needed = ticket
        self._unsent, self._unsent_for = size + self._unsent * (self._unsent_for == ticket), ticket
        queue.afterwards(lambda: self._give_back(taken, ticket))
        return taken.buffer, taken.memory

    def take_piece(self, commands: Commands, size: int, arrays: Sequence[Array] = ()) -> tuple[Buffer, Array]:
        """As `take`, but if too much is staged, what `commands` has so far is submitted first."""
        if self._unsent_for == self._queue.upcoming and self._unsent and self._unsent + size > PIECE:
            before, self._last_piece = self._last_piece, self._queue.submit_so_far(commands)
            self._queue.wait(before)
        return self.take(size, arrays)

    def send(self, commands: Commands, target: Buffer, writes: Writes) -> None:
        """Copy to `target`, in pieces. The writes must not overlap. Call `imports.finish` soon after."""
        arrays: list[Array] = []
        regions: list[list[int]] = []
        size = 0
        for offset, run in self.imports.send(commands, target, writes):
            starts, at = list(accumulate([array.nbytes for array in run], initial=0)), 0
            while count := min(starts[-1] - at, PIECE - size):
                if regions and regions[-1][1] + regions[-1][2] == offset + at:
                    regions[-1][2] += count
                else:
                    regions.append([size, offset + at, count])
                arrays += _cut(run, starts, at, at + count)
                size, at = size + count, at + count
                if size == PIECE:
                    self._send_piece(commands, target, arrays, regions, size)
                    arrays, regions, size = [], [], 0
        if size:
            self._send_piece(commands, target, arrays, regions, size)

    def _send_piece(
        self, commands: Commands, target: Buffer, arrays: list[Array], regions: list[list[int]], size: int
    ) -> None:
        buffer, memory = self.take_piece(commands, size, arrays)
        concatenate_into(memory, arrays)
        commands.copy(buffer, target, np.array(regions, np.uint64))

    def _give_back(self, taken: _Mapped, ticket: Ticket) -> None:
        self._free.append(taken)
        if taken.buffer.size > _SMALLEST:
            self._trim(ticket)

    def _trim(self, finished: Ticket) -> None:
        """Runs after every submission for as long as a large buffer is free."""
        for each in [each for each in self._free if each.buffer.size > _SMALLEST]:
            if finished - each.needed >= self._patience:
                self._free.remove(each)
                self._queue.disown(each.buffer).destroy()
                self._has_trimmed = True
            elif self._trims_after < (ticket := self._queue.upcoming):
                self._trims_after = ticket
                self._queue.afterwards(lambda ticket=ticket: self._trim(ticket))  # type: ignore[misc]


def concatenate_into(memory: Array, arrays: Iterable[Array]) -> int:
    """Write the arrays' bytes one after another, and count them."""
    if isinstance(memory, DeviceArray):
        return _concatenate_on_device(memory, arrays)
    at, view = 0, memory.data
    for array in arrays:
        end = at + array.nbytes
        if end - at < _SMALL_ARRAY:
            # As bytes, since an array that lends its buffer keeps 70 bytes about that for good.
            view[at:end] = array.tobytes()
        else:
            copy_into(memory[at:end].view(array.dtype).reshape(array.shape), array)
        at = end
    return at


def _concatenate_on_device(memory: DeviceArray, arrays: Iterable[Array]) -> int:
    """One copy serves each run of the host's arrays, and each run that lies side by side on the device."""
    gpu, at = memory.gpu, memory.address
    for is_here, run in groupby(DeviceArray.merged(arrays), lambda array: getattr(array, "gpu", None) is gpu):
        if is_here:
            for array in run:
                packed = array if array.is_contiguous else array.copy()
                gpu.copy(at, packed.address, packed.nbytes)
                at += packed.nbytes
        else:
            parts = list(run)
            joined = np.empty(sum([part.nbytes for part in parts]), np.uint8)
            concatenate_into(joined, parts)
            gpu.upload(at, joined)
            at += joined.nbytes
    gpu.finish()
    return at - memory.address


def _cut(arrays: Sequence[Array], starts: list[int], start: int, stop: int) -> list[Array]:
    """These bytes of the arrays, as if they lay one after another from their `starts`."""
    first, end = bisect_right(starts, start) - 1, bisect_left(starts, stop)
    parts = list(arrays[first:end])
    if stop < starts[end]:
        parts[-1] = _as_bytes(parts[-1])[: stop - starts[end - 1]]
    if start > starts[first]:
        parts[0] = _as_bytes(parts[0])[start - starts[first] :]
    return parts


def _as_bytes(array: Array) -> Array:
    """NumPy's `reshape` would leave one row of a table that is stored by columns strided."""
    return (array.reshape(-1) if isinstance(array, DeviceArray) else array.ravel()).view(np.uint8)
