"""Uploading large arrays from where they lie, with no copy to staging memory.

Importing an array's pages into Vulkan costs more than one copy of them, so it is done only for an array that
is uploaded twice in a row, as a simulation's positions are. The import ends with the array.
"""

import os
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from deltaview.core.gpu.api import NULL, create, ffi, lib, vk
from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.queue import Queue, Ticket
from deltaview.core.gpu.resources import Buffer
from deltaview.errors import DeviceError
from deltaview.geometry.arrays import Array

Writes = Sequence[tuple[int, Sequence[Array]]]
"""Runs of arrays, each with the byte offset where it goes."""

_LEAST_BYTES = 2 << 20
"""Fewer are staged in less time than a submission of their own takes."""
_HOST_ALLOCATION = vk.VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT


def is_worth_importing(run: Sequence[Array]) -> bool:
    return len(run) == 1 and run[0].nbytes >= _LEAST_BYTES and type(run[0]) is np.ndarray


class _ImportedBuffer(Buffer):
    """The pages that hold an array, from the host's address `start` on. It can only be copied from."""

    def __init__(self, device: Device, array: Array) -> None:
        address, page = array.ctypes.data, device.import_alignment
        self.start = address // page * page
        self.size = -((self.start - address - array.nbytes) // page) * page
        device.require("the bytes of one buffer", self.size, device.largest_buffer)
        self._device, self._view, self.memory, self._owner = device.handle, NULL, NULL, device
        external = vk.VkExternalMemoryBufferCreateInfo(handleTypes=_HOST_ALLOCATION)
        info = vk.VkBufferCreateInfo(
            pNext=external, size=self.size, usage=vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
        )
        self.handle = create(device.handle, "Buffer", info)
        try:
            pointer, allowed = ffi.cast("void*", self.start), vk.VkMemoryHostPointerPropertiesEXT()
            ask = device.function("vkGetMemoryHostPointerPropertiesEXT")
            device.check(ask(device.handle, _HOST_ALLOCATION, pointer, ffi.addressof(allowed)), "importing")
            needs = ffi.new("VkMemoryRequirements*")
            lib.vkGetBufferMemoryRequirements(device.handle, self.handle, needs)
            if needs.size > self.size:
                raise DeviceError("the buffer would reach past the array's pages")
            needs.memoryTypeBits &= allowed.memoryTypeBits
            pages = vk.VkImportMemoryHostPointerInfoEXT(handleType=_HOST_ALLOCATION)
            pages.pHostPointer = pointer
            self.memory = device.allocate(needs, on_host=True, extra=pages)
            device.check(lib.vkBindBufferMemory(device.handle, self.handle, self.memory, 0), "importing")
        except BaseException:
            self.destroy()
            raise

    def destroy(self) -> None:
        if not self._owner.inherited:  # a forked process must not call its parent's driver
            super().destroy()


@dataclass(slots=True)
class _Seen:
    """An array that owns its memory, and that the last large upload read."""

    array: weakref.ref[Array]
    buffer: _ImportedBuffer | None = None
    release: Callable[[], object] | None = None
    """Destroys `buffer`, at the latest just before the array's memory is freed."""
    is_refused: bool = False


class HostImports:
    """For each update: `send`, and then `finish` before anything may write to the arrays again.

    Inside `with`, where the caller writes to none, `finish` is put off until the end.
    """

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._seen: dict[int, _Seen] = {}  # by the array's identity
        self._reading: tuple[Ticket, list[Array]] | None = None
        self._forks, self._is_put_off = _forks, False

    def __enter__(self) -> None:
        self._is_put_off = True

    def __exit__(self, *failure: object) -> None:
        self._is_put_off = False
        self.finish()

    def send(self, commands: Commands, target: Buffer, writes: Writes) -> Writes:
        """Start the copies of those of `writes` that need no staging, and return the others.

        While a frame is in flight it takes none, since `finish` would have to wait for that frame too.
        """
        queue = self._queue
        if not (queue.device.import_alignment and queue.finished(Ticket(queue.upcoming - 1))):
            return writes
        if self._forks != _forks:
            self.close()
        before, self._seen = self._seen, {}
        taken, others = [], []
        for offset, arrays in writes:
            if is_worth_importing(arrays) and (buffer := self._imported(array := arrays[0], before)):
                commands.copy(buffer, target, [(array.ctypes.data - buffer.start, offset, array.nbytes)])
                taken.append(array)
            else:
                others.append((offset, arrays))
        _release(before)
        if taken:
            self._reading = queue.upcoming, taken
            commands.mark("upload")
            queue.submit_so_far(commands)
        return others

    def finish(self) -> None:
        if self._reading and not self._is_put_off:
            self._queue.wait(self._reading[0])
            self._reading = None

    def close(self) -> None:
        """Once the device is idle."""
        _release(self._seen)
        self._seen, self._reading, self._forks = {}, None, _forks

    def _imported(self, array: Array, before: dict[int, _Seen]) -> _ImportedBuffer | None:
        """Moves the array's entry from `before` to this upload's."""
        owner = array if array.base is None else array.base
        if not (type(owner) is np.ndarray and owner.flags.owndata and array.flags.c_contiguous):
            return None
        if id(owner) in self._seen:
            return self._seen[id(owner)].buffer
        seen = before.get(id(owner))
        if seen is None or seen.array() is not owner:
            self._seen[id(owner)] = _Seen(weakref.ref(owner))
            return None
        self._seen[id(owner)] = before.pop(id(owner))
        if not (seen.buffer or seen.is_refused):
            seen.is_refused = True
            with suppress(DeviceError):  # a driver may refuse any import
                seen.buffer, seen.is_refused = _ImportedBuffer(self._queue.device, owner), False
                seen.release = release = weakref.finalize(owner, seen.buffer.destroy)
                release.atexit = False
        return seen.buffer


def _release(entries: dict[int, _Seen]) -> None:
    for seen in entries.values():
        if seen.release:
            seen.release()


_forks = 0
"""After a fork, a write may move an array to other pages than the device was given."""


def _count_fork() -> None:
    global _forks
    _forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_parent=_count_fork)
