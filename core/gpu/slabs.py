"""Memory for small images, many to an allocation: allocating is slow, and a driver may allow only 4,096."""

from typing import Any, NamedTuple

from deltaview.core.gpu.api import NULL, Handle, ffi, lib
from deltaview.core.gpu.device import Device

_LARGEST_SLOT = 1 << 20
_FIRST_BYTES, _MOST_BYTES, _FIRST_SLOTS = 8 << 20, 64 << 20, 256


class Slot(NamedTuple):
    memory: Handle
    offset: int
    kind: tuple[int, int] | None
    """Its size and memory types; `None` if it is an allocation of its own."""


class Slabs:
    """Slots are powers of two, so each is aligned. A slab stays, for the next images, until `destroy`."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._slabs: list[Handle] = []
        self._bytes: dict[tuple[int, int], int] = {}  # of each kind, which a new slab doubles
        self._free: dict[tuple[int, int], list[Slot]] = {}

    def take(self, needs: Any) -> Slot:
        size = 1 << (max(needs.size, needs.alignment) - 1).bit_length()
        if size > _LARGEST_SLOT:
            return Slot(self._device.allocate(needs, on_host=False, addressed=False), 0, None)
        kind = size, needs.memoryTypeBits
        if not self._free.get(kind):
            held = self._bytes.get(kind, 0)
            room = min(held, _MOST_BYTES) or min(_FIRST_BYTES, size * _FIRST_SLOTS)
            whole = ffi.new("VkMemoryRequirements*", (room, size, kind[1]))
            self._slabs.append(memory := self._device.allocate(whole, on_host=False, addressed=False))
            self._bytes[kind] = held + room
            self._free[kind] = [Slot(memory, offset, kind) for offset in range(whole.size - size, -1, -size)]
        return self._free[kind].pop()

    def give_back(self, slot: Slot) -> None:
        if slot.kind is None:
            lib.vkFreeMemory(self._device.handle, slot.memory, NULL)
        else:
            self._free[slot.kind].append(slot)

    def destroy(self) -> None:
        for memory in self._slabs:
            lib.vkFreeMemory(self._device.handle, memory, NULL)
        self._slabs, self._bytes, self._free = [], {}, {}
