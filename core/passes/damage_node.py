"""The node of the dependency graph that carries dirtiness to the damage log, and so to the pixels."""

import numpy as np

from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.passes.damage_log import Aspect, DamageLog, aspects_of
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.derivation import GeometryChanges
from deltaview.core.update.plan import Plan
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import to_indices


class Damage(Node):
    name = "damage"
    inputs = ("batches", "object records", "derived streams", "materials", "textures", "lights", "labels")

    def __init__(self, cache: SceneCache, log: DamageLog) -> None:
        self._cache, self._log = cache, log

    def update(self, changes: Changes, plan: Plan) -> int:
        objects, batches, aspects = self._cache.sync.objects, self._cache.batches.by_key, Aspect.COLOR.value
        for key in changes.get("render items", ()):
            aspects |= aspects_of(batches[key], reshaped=True) if key in batches else Aspect.ALL.value
        if "object records" in changes:
            aspects |= self._aspects(to_indices(changes["object records"]), -1)
        derived: GeometryChanges | None = changes.get("derived streams")
        for _, rows, mask in derived.whole if derived else ():
            aspects |= self._aspects(objects.using_geometries(rows), mask)
        for row, nodes in derived.partial.items() if derived else ():
            aspects |= self._aspects(
                objects.using_geometries(np.array([row])), sum(node.bit for node in nodes)
            )
        if "materials" in changes or "textures" in changes:
            for batch in self._cache.batches.ordered:
                aspects |= aspects_of(batch, reshaped=False)
        self._log.everything(aspects)
        return aspects

    def _aspects(self, slots: Array, nodes: int) -> int:
        """Of a change to these nodes of these objects' stream graphs."""
        aspects, batches = 0, self._cache.batches.by_key
        for archetype, _, _ in self._cache.sync.objects.groups(slots):
            for item in archetype.items:
                aspects |= aspects_of(batches[item.batch], reshaped=bool(item.bindings.placing & nodes))
        return aspects
