"""Each texture's place in the table that shaders index, on a device that has one."""

from collections.abc import Sequence

from deltaview.core.update.plan import Plan, SampledTexture


class TextureSlots:
    """Slots are numbered from 1, and shared by all materials that sample one image in one way."""

    def __init__(self) -> None:
        self.free: list[int] = []
        """For reuse. Those from `take_freed` go here once no frame that samples them is running."""
        self._slots: dict[SampledTexture, int] = {}
        self._users = [0]  # how many, by slot
        self._held: dict[int, Sequence[SampledTexture]] = {}
        self._freed: list[int] = []

    def hold(self, material: int, textures: Sequence[SampledTexture], plan: Plan) -> list[int]:
        """The slots of these, which are kept in place of what the material held before."""
        slots, users = [], self._users
        for texture in textures:
            if (slot := self._slots.get(texture)) is None:
                slot = self._slots[texture] = self.free.pop() if self.free else len(users)
                if slot == len(users):
                    users.append(0)
                plan.texture_slots[slot] = texture
            users[slot] += 1
            slots.append(slot)
        for texture in self._held.pop(material, ()):
            users[slot := self._slots[texture]] -= 1
            if not users[slot]:
                del self._slots[texture]
                plan.texture_slots[slot] = None
                self._freed.append(slot)
        if textures:
            self._held[material] = textures
        return slots

    def take_freed(self) -> list[int]:
        freed, self._freed = self._freed, []
        return freed
