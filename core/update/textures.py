"""The images that the device holds: each once, for as long as anything uses it.

A row of this table is a *slot*: one image, sampled in one way. On a device that indexes textures, it is also
their place in the table that shaders index. An edit costs its region. One that nothing shown needs waits, and
costs nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.plan import Plan, TextureKey
from deltaview.core.update.tables import SHARED, Table
from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.rows import NO_ROWS
from deltaview.geometry.source import ChangeLog
from deltaview.shaders.texture import Sampling, Texels

Wanted = Iterable[tuple[TextureKey, Sampling | None]]
"""Images, each with its sampling if shaders are to find it by its slot."""

_SLOTS_AT_ONCE = 64


class TextureUploads(Table, Node):
    """It reports the readers of the images that it uploads: rows of `Materials`, and names of nodes."""

    name = "textures"
    inputs = ("texels", "label atlas", "materials", "lights", "labels")
    columns = ("keys", "samplings", "premultiplied")

    def __init__(self, log: ChangeLog, is_indexed: bool) -> None:
        super().__init__()
        self.is_indexed = is_indexed
        """Whether the device has a table of textures. If not, they are bound batch by batch."""
        self.is_wanted: Callable[[Hashable], bool] = bool
        """Whether anything shown needs a reader."""
        self.keys: list[Any] = [None]
        self.samplings: list[Any] = [None]
        self.premultiplied = np.zeros(1, bool)
        self._log, self._waiting = log, ChangeLog()
        self._slots: defaultdict[Hashable, dict[Texels, int]] = defaultdict(dict)  # by format and sampling
        self._held = np.zeros((1, 1), np.int32)  # by material and parameter
        self._parameters: dict[str, int] = {}  # their columns there
        self._held_by_nodes: dict[str, list[int]] = {}
        self._freed: list[int] = []

    def hold(self, node: str, keys: Iterable[TextureKey], plan: Plan) -> None:
        """Keep these on the device in place of what `node` held before."""
        old, wanted = self._held_by_nodes.get(node, []), list(keys)
        if wanted != [self.keys[slot] for slot in old]:
            new = self._acquire(((key, None) for key in wanted), np.full(len(wanted), SHARED), plan)
            self._held_by_nodes[node] = new.tolist()
            self._release(np.array(old, np.int32), np.full(len(old), SHARED), plan)

    def hold_for(self, materials: Array, textures: Mapping[str, Wanted], plan: Plan) -> dict[str, Array]:
        """As `hold`, with an image for each material, by parameter. Returns those whose slots changed."""
        parameters = self._parameters
        for name in textures:
            parameters.setdefault(name, len(parameters))
        if (rows := int(materials.max()) + 1) > len(self._held):
            self._held = grown(self._held, rows + rows // 4)
        if (missing := len(parameters) - self._held.shape[1]) > 0:
            self._held = np.pad(self._held, ((0, 0), (0, missing)))
        old = self._held.take(materials, axis=0)
        new = np.zeros_like(old)
        for name, wanted in textures.items():
            new[:, parameters[name]] = self._acquire(wanted, materials, plan)
        self._held[materials] = new
        if old.any():
            self._release(old[old != 0], materials.take(old.nonzero()[0]), plan)
        return {name: materials[old[:, at] != new[:, at]] for name, at in parameters.items()}

    def held(self, materials: Array, parameter: str) -> Array:
        """Each one's slot, or 0."""
        if parameter not in self._parameters:
            return np.zeros(len(materials), np.int32)
        slots: Array = self._held[
            np.where(materials < len(self._held), materials, 0), self._parameters[parameter]
        ]
        return slots

    def slots_of(self, texels: Texels) -> list[int]:
        return [known[texels] for known in self._slots.values() if texels in known]

    def readers_of(self, images: Collection[Texels]) -> set[Hashable]:
        slots = {known[texels] for known in self._slots.values() for texels in images if texels in known}
        nodes = [node for node, held in self._held_by_nodes.items() if not slots.isdisjoint(held)]
        materials = self.users_of(np.array([*slots]), self._held) if slots else NO_ROWS
        return {*nodes, *materials.tolist()}

    def take_freed(self) -> list[int]:
        """Pass them to `reclaim` once no frame that samples them is running."""
        freed, self._freed = self._freed, []
        return freed

    def reclaim(self, slots: list[int]) -> None:
        self._free += slots

    def wake(self) -> None:
        """Log again the waiting edits that something shown now needs."""
        for waiting in list(self._waiting.entries.values()):
            for texels in [texels for texels in waiting if self._is_wanted(texels)]:
                self._log.include(texels, waiting[texels])
                self._waiting.forget(texels)

    def update(self, changes: Changes, plan: Plan) -> set[Hashable] | None:
        for texels, dirty in (*changes.get("texels", {}).items(), *changes.get("label atlas", {}).items()):
            if not self._is_wanted(texels):
                self._waiting.include(texels, dirty)
                continue
            for slot in self.slots_of(texels):
                plan.textures.setdefault(self.keys[slot], None if dirty is None else dirty.parts)
        return self.readers_of([key.texels for key in plan.textures]) if plan.textures else None

    def close(self) -> None:
        self._log.unwatch(texels for known in self._slots.values() for texels in known)
        self.is_wanted = bool

    def _acquire(self, wanted: Wanted, users: Array, plan: Plan) -> Array:
        slots, new = [], []
        for key, sampling in wanted:
            texels, known = key.texels, self._slots[key[1:], sampling]
            if not (slot := known.get(texels)):
                if not self._has_image(key):
                    plan.textures[key] = None
                if not self._free:
                    self._free = self.take(_SLOTS_AT_ONCE)[::-1].tolist()
                slot = known[texels] = self._free.pop()
                self.keys[slot], self.samplings[slot] = key, sampling
                self.premultiplied[slot] = key.premultiplied
                new.append(slot)
            slots.append(slot)
        plan.texture_slots += new
        self._log.watch([self.keys[slot].texels for slot in new])
        self.add_users(rows := np.array(slots, np.int32), users)
        return rows

    def _release(self, slots: Array, users: Array, plan: Plan) -> None:
        unused = self.remove_users(slots, users).tolist()
        del self._free[len(self._free) - len(unused) :]
        self._freed += unused
        for slot in unused:
            key = self.keys[slot]
            del self._slots[key[1:], self.samplings[slot]][key.texels]
            self.keys[slot] = self.samplings[slot] = None
            if not self._has_image(key):
                plan.textures.pop(key, None)
                plan.dropped_textures.append(key)
            if not self.slots_of(key.texels):
                self._log.unwatch((key.texels,))
                self._waiting.forget(key.texels)

    def _has_image(self, key: TextureKey) -> bool:
        slots = self.slots_of(key.texels)
        return bool(slots) and key in map(self.keys.__getitem__, slots)

    def _is_wanted(self, texels: Texels) -> bool:
        return any(map(self.is_wanted, self.readers_of((texels,))))
