"""Memory for small images, many to an allocation: allocating is slow, and a driver may allow only 4,096."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from deltaview.core.gpu.api import NULL, Handle, ffi, lib
from deltaview.core.gpu.device import Device

_LARGEST_SLOT = 1 << 20
_FIRST_BYTES, _MOST_BYTES, _FIRST_SLOTS = 4 << 20, 64 << 20, 256

_Kind = tuple[int, int]
"""The size of a slot, and the memory types that it may be in."""


@dataclass(slots=True, eq=False)
class _Slab:
    memory: Handle
    kind: _Kind
    size: int
    free: list[int]


class Slot(NamedTuple):
    memory: Handle
    offset: int
    slab: _Slab | None
    """`None` if it is an allocation of its own."""


class Slabs:
    """Slots are powers of two, so each is aligned. An empty slab is freed, unless it is its kind's first."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._slabs: dict[_Kind, list[_Slab]] = {}

    def take(self, needs: Any) -> Slot:
        size = 1 << (max(needs.size, needs.alignment) - 1).bit_length()
        if size > _LARGEST_SLOT:
            return Slot(self._device.allocate(needs, on_host=False), 0, None)
        kind = size, needs.memoryTypeBits
        slabs = self._slabs.setdefault(kind, [])
        slab = next((slab for slab in slabs if slab.free), None)
        if slab is None:  # it doubles the kind's memory
            room = min(sum(slab.size for slab in slabs), _MOST_BYTES) or min(
                _FIRST_BYTES, size * _FIRST_SLOTS
            )
            whole = ffi.new("VkMemoryRequirements*", (room, size, kind[1]))
            memory = self._device.allocate(whole, on_host=False)
            slabs.append(slab := _Slab(memory, kind, room, list(range(room - size, -1, -size))))
        return Slot(slab.memory, slab.free.pop(), slab)

    def give_back(self, slot: Slot) -> None:
        if slab := slot.slab:
            slab.free.append(slot.offset)
            if len(slab.free) * slab.kind[0] < slab.size or slab is self._slabs[slab.kind][0]:
                return
            self._slabs[slab.kind].remove(slab)
        lib.vkFreeMemory(self._device.handle, slot.memory, NULL)

    def destroy(self) -> None:
        for slabs in self._slabs.values():
            for slab in slabs:
                lib.vkFreeMemory(self._device.handle, slab.memory, NULL)
        self._slabs = {}
