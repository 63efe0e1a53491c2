"""What an edit would cost: the real planner is run, with no device, on copies of what the edit reaches."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from deltaview.core.cache.batches import Batches
from deltaview.core.introspection.inventory import Inventory, ObjectEntry, title_of
from deltaview.core.introspection.plan_reader import PlanReader
from deltaview.core.introspection.steps import Step
from deltaview.core.scene.scene import Scene
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan
from deltaview.core.update.scene_sync import SceneSync
from deltaview.geometry.arrays import ArrayLike, as_rows
from deltaview.geometry.base import Geometry
from deltaview.geometry.rows import to_indices


def dry_run(
    real: SceneSync, entries: Iterable[ObjectEntry], geometry: Geometry, stream: str, ids: ArrayLike | None
) -> list[Step]:
    """The steps of the update after rows `ids` of a stream, or all, are replaced. `entries` share it."""
    copies: dict[int, Any] = {}
    scene, options = Scene(), Options()
    options.textures, options.tessellation = real.options.textures, real.options.tessellation
    # One object of each kind is enough: others with the same geometry and items would add no steps.
    examples = {
        (entry.geometry, *(item.usage for item in entry.items)): entry for entry in reversed([*entries])
    }
    for obj, _, items, _ in (entry for entry in reversed(examples.values()) if entry.items):
        shaders = deepcopy([item.shader for item in items], copies)
        copy = scene.add(deepcopy(obj.geometry, copies), *shaders, name=title_of(obj), faces=obj.faces)
        # The setter would tie them to this copy, and they belong to the real scene.
        copy._deformers = tuple(obj.deformers)  # noqa: SLF001
        while obj.deformers and len(scene.transforms.parent) < len(real.scene.transforms.parent):
            scene.add(None)  # a skin refers to its joints by their slots
    sync = SceneSync(scene, options)
    sync.graph.add(Batches(sync.heap))
    sync.passes = real.passes._replace(shaders=(), subject=None)

    def update() -> Plan:
        sync.poll()
        return sync.update(sync.resolve())

    try:
        update()
        inventory = Inventory(sync)
        rewrite(deepcopy(geometry, copies), stream, ids)
        return PlanReader(update(), sync, inventory).steps()
    finally:
        sync.close()


def rewrite(geometry: Geometry, stream: str, ids: ArrayLike | None) -> None:
    """Edit rows of a stream, or assign all of it, with the values that it has."""
    values = geometry[stream]
    if ids is None:
        geometry[stream] = values
    else:
        geometry.edit(ids, **{stream: values[to_indices(as_rows(ids, len(values)))]})
