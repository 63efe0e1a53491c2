"""Each slot's `Object` of frame.slang: its world transform in 32 bits, and its id.

It costs what moved. A hidden object's record waits until it is shown, unless a skin reads it.
"""

import numpy as np

from deltaview.core.scene.scene import Scene
from deltaview.core.update.dependency_graph import Changes, Node, dirty_rows
from deltaview.core.update.heap import Heap
from deltaview.core.update.objects import RenderObjects
from deltaview.core.update.plan import Move, Plan
from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.rows import Edited, as_index, merged, to_indices

RECORD_WORDS = 16
_MANY, _DENSE = 4096, 4
"""Over `_MANY` records are sent as one run if it has at most one unchanged for every `_DENSE` changed."""
_HIGH, _LOW, _ID = slice(3, 12, 4), slice(12, 15), 15  # the translation's two parts, and the id


class ObjectRecords(Node):
    """It reports the slots whose records it uploads."""

    name = "object records"
    inputs = ("transforms", "objects", "visibility", "render objects")

    def __init__(self, scene: Scene, objects: RenderObjects, heap: Heap) -> None:
        self.word = 0
        self._scene, self._objects, self._heap = scene, objects, heap
        self._ids = np.zeros(0, np.uint32)  # as the device has them; 0 for a record that is out of date

    @property
    def words(self) -> int:
        return RECORD_WORDS * len(self._ids)

    def update(self, changes: Changes, plan: Plan) -> Edited | None:
        table = self._scene.table
        if len(self._ids) < len(table):
            self._grow(len(table), plan)
        parts = [dirty.rows() for dirty in changes.get("transforms", {}).values()]
        for root in changes.keys() & {"objects", "visibility"}:
            named = dirty_rows(changes, root)
            parts.append(named[self._ids.take(named) != table.ids.take(named)])
        if placed := changes.get("render objects"):
            parts.append(placed.displaced)
        if not (parts := [part for part in parts if len(part)]):
            return None
        slots: Edited = parts[0] if len(parts) == 1 else merged(parts)
        if not (shown := table.shown[as_index(slots)]).all():
            slots = to_indices(slots)
            self._ids[slots] = 0
            if not len(slots := slots[shown | (self._scene.transforms.pins.take(slots) > 0)]):
                return None
        self._ids[as_index(slots)], sent = table.ids[as_index(slots)], slots
        if not isinstance(slots, range):
            run = range(slots.min(), slots.max() + 1)
            if len(run) <= len(slots) + len(slots) // _DENSE * (len(slots) > _MANY):
                sent = run  # which is cheaper than gathering and scattering
        plan.write("transform", self.word, self._packed(sent), sent)
        return slots

    def _packed(self, slots: Edited) -> Array:
        index, everywhere = as_index(slots), self._scene.transforms.world
        world = everywhere[index] if isinstance(index, slice) else everywhere.take(index, axis=0)
        translation, records = world[:, :3, 3], world.reshape(-1, RECORD_WORDS).astype(np.float32)
        if self._objects.origins is not None:
            records[:, _HIGH] = translation = self._objects.zeros_of(index, world)
        # Transposed, these are three long runs, which NumPy does much faster than many runs of three.
        np.subtract(translation.T, records[:, _HIGH].T, records[:, _LOW].T, casting="same_kind", order="C")
        records.view(np.uint32)[:, _ID] = self._scene.table.ids[index]
        return records

    def _grow(self, slots: int, plan: Plan) -> None:
        word = self._heap.allocate(RECORD_WORDS * slots)
        if self.words:
            plan.moves.append(Move(self.word, word, self.words))
        self._heap.free(self.word, self.words)
        self.word, self._ids = word, grown(self._ids, slots)
        self._objects.fit()
