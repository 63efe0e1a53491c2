"""Why an update laid an object out again: the root of the dependency graph from which that came."""

import numpy as np

from deltaview.core.introspection.inventory import GeometryEntry, Inventory, ObjectEntry
from deltaview.core.scene.object import Object
from deltaview.core.update.dependency_graph import Changes, dirty_rows
from deltaview.core.update.resolution import Resolution
from deltaview.core.update.scene_sync import SceneSync

_OF_SHADERS = {"shader variants", "texture formats"}
_OF_SOME_OBJECTS = {"objects", "visibility", "geometry", *_OF_SHADERS}

State = tuple[ObjectEntry, GeometryEntry] | None


def state_of(inventory: Inventory, obj: Object) -> State:
    entry = inventory.entries.get(obj.id)
    return entry and (entry, inventory.geometries[entry.geometry])


class Causes:
    """`overall`, if given, is the cause for every object that stays."""

    def __init__(self, changes: Changes, sync: SceneSync, overall: str = "") -> None:
        resolved = changes.get(Resolution.name)
        settings = [name for name in Resolution.inputs if name in changes and name not in _OF_SOME_OBJECTS]
        self._overall, self._setting = overall, settings and f"{' and '.join(settings)} changed"
        self._assigned = set(dirty_rows(changes, "objects").tolist())
        self._geometries = resolved.geometries if resolved and "geometry" in changes else set()
        materials = resolved.materials if resolved and changes.keys() & _OF_SHADERS else np.zeros(0, int)
        self._shaded = set(sync.objects.using_materials(materials).tolist())

    def of(self, old: State, new: State) -> str:
        if old is None or new is None:
            return "added" if new else "removed"
        (was, had), (entry, has) = old, new
        is_assigned = entry.object.slot in self._assigned
        if was.shown != entry.shown:
            return "shown" if entry.shown else "hidden"
        if self._overall:
            return self._overall
        if had.number != has.number:
            return "geometry or deformers replaced"
        if is_assigned and [item.shader for item in was.items] != [item.shader for item in entry.items]:
            return "shaders changed"
        if had.row in self._geometries:
            return _of_geometry(had, has)
        if entry.object.slot in self._shaded:
            same = was.items == entry.items
            return (
                "shader code or draw settings changed"
                if same
                else "a shader's requirements or textures changed"
            )
        if is_assigned:
            return "subset, planes or picking changed"
        return self._setting or "laid out again"


def _of_geometry(had: GeometryEntry, has: GeometryEntry) -> str:
    if had.group != has.group:
        return "kind or set of streams changed"
    kept = had.buffers.keys() & has.buffers.keys()
    resized = any(had.buffers[key].rows != has.buffers[key].rows for key in kept)
    tables = (key for key in kept if has.buffers[key].stream.label == "index")
    if resized or any(had.buffers[key].range != has.buffers[key].range for key in tables):
        return "topology changed"
    return "geometry edited"
