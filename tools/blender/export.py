"""Exporting the evaluated depsgraph. Only what Blender reports as changed is read again."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..host.client import Json, MeshData, SceneData, TextureData
from .materials import export_image, export_material

# An evaluated mesh's address, and the objects that produce it. Blender frees it only when it reports
# one of those as changed or drops it, so a reused address is never taken for the old mesh.
MeshKey = tuple[int, frozenset[int]]
Slots = tuple[str | None, ...]

_UNDRAWN = {"POINTCLOUD": "point clouds", "CURVES": "hair curves", "VOLUME": "volumes"}


@dataclass
class _ExportedMesh:
    data: MeshData
    variants: dict[Slots, MeshData] = field(default_factory=dict)

    def with_materials(self, names: Slots) -> MeshData:
        if names not in self.variants:
            # Blender takes an index past the last slot for the last slot; the protocol refuses it.
            slots = self.data.slots
            slots = slots.clip(0, len(names) - 1) if slots is not None and len(names) > 1 else None
            self.variants[names] = replace(self.data, slots=slots, materials=names)
        return self.variants[names]


class Exporter:
    def __init__(self) -> None:
        self.extracted: Counter[str] = Counter()  # by the last export
        self.warnings: dict[str, None] = {}  # what it could not send as it is
        self._meshes: dict[MeshKey, _ExportedMesh] = {}
        self._materials: dict[str, tuple[Json, str | None]] = {}
        self._images: dict[str, TextureData] = {}

    def forget_changed(self, depsgraph: Any) -> None:
        reshaped = set()
        for update in depsgraph.updates:
            block = update.id.original
            if isinstance(block, bpy.types.Object) and update.is_updated_geometry:
                reshaped.add(block.session_uid)
            elif isinstance(block, bpy.types.Material):
                self._materials.pop(block.name_full, None)
            elif isinstance(block, bpy.types.Image):
                self._images.pop(block.name_full, None)
                self._materials.clear()
        self._meshes = {key: mesh for key, mesh in self._meshes.items() if reshaped.isdisjoint(key[1])}

    def export(self, depsgraph: Any, space: Any = None) -> SceneData:
        """`space` is the 3D view whose local view and filters apply, if any."""
        self.extracted.clear()
        self.warnings.clear()
        scene = SceneData(frame=depsgraph.scene.frame_current, subframe=depsgraph.scene.frame_subframe % 1)
        known: dict[int, _ExportedMesh] = {}
        earlier, self._meshes = self._meshes, {}
        mesh_ids: dict[tuple[int, Slots], str] = {}
        materials: dict[str, Any] = {}
        for instance in depsgraph.object_instances:
            obj, owner = instance.object, instance.parent or instance.object
            if not instance.show_self or (space and not owner.visible_in_viewport_get(space)):
                continue
            matrix = [value for row in instance.matrix_world for value in row]
            if obj.type in _UNDRAWN:
                self.warnings[f"{obj.name}: {_UNDRAWN[obj.type]} are not drawn"] = None
            elif obj.type == "LIGHT":
                scene.lights.append(_light(obj, matrix))
            elif obj.type == "MESH" and obj.visible_camera:  # curves and text arrive as mesh instances too
                address = obj.data.as_pointer()
                owners = frozenset((obj.original.session_uid, owner.original.session_uid))
                if address not in known:
                    known[address] = earlier.get((address, owners)) or self._extract(obj)
                self._meshes[address, owners] = known[address]
                slots = [slot.material for slot in obj.material_slots]
                materials.update((material.name_full, material) for material in slots if material)
                names = tuple(material and material.name_full for material in slots)
                if (address, names) not in mesh_ids:
                    mesh_ids[address, names] = name = f"{obj.name_full}.{len(mesh_ids)}"
                    scene.meshes[name] = known[address].with_materials(names)
                scene.instances.append(
                    {
                        "instanceId": str(len(scene.instances)),
                        "name": obj.name,
                        "meshId": mesh_ids[address, names],
                        "matrixWorld": matrix,
                        "isInstance": instance.is_instance,
                    }
                )
        self._add_materials(scene, materials)
        return scene

    def _extract(self, obj: Any) -> _ExportedMesh:
        self.extracted["mesh"] += 1
        return _ExportedMesh(_mesh(obj))

    def _add_materials(self, scene: SceneData, materials: dict[str, Any]) -> None:
        for name, material in materials.items():
            if name not in self._materials:
                description, image = export_material(material)
                self._materials[name] = description, image and image.name_full
                self.extracted["material"] += 1
                if image and image.name_full not in self._images:
                    self._images[image.name_full] = export_image(image.original)
                    self.extracted["image"] += 1
            description, image_name = self._materials[name]
            scene.materials.append(description)
            if description.get("alpha", 1) < 1:
                self.warnings[f"{material.name}: Alpha is drawn as 1"] = None
            if image_name:
                scene.textures[image_name] = self._images[image_name]
        self._materials = {name: self._materials[name] for name in materials}
        self._images = dict(scene.textures)


def _read(items: Any, attribute: str, dtype: type, *row: int) -> NDArray[Any]:
    values: NDArray[Any] = np.empty((len(items), *row), dtype)
    items.foreach_get(attribute, values.ravel())
    return values


def _mesh(obj: Any) -> MeshData:
    editing = obj.original.mode == "EDIT"  # then the evaluated mesh is only a wrapper, with no arrays
    mesh = obj.to_mesh() if editing else obj.data
    uv_map = next((layer for layer in mesh.uv_layers if layer.active_render), None)
    slots = mesh.attributes.get("material_index")
    data = MeshData(
        positions=_read(mesh.vertices, "co", np.float32, 3),
        corner_vertices=_read(mesh.loops, "vertex_index", np.int32).view(np.uint32),
        normals=_read(mesh.corner_normals, "vector", np.float32, 3),
        triangles=_read(mesh.loop_triangles, "loops", np.uint32, 3),
        uvs=uv_map and _read(uv_map.uv, "vector", np.float32, 2),
        slots=slots
        and _read(slots.data, "value", np.int32)[_read(mesh.loop_triangle_polygons, "value", np.int32)],
    )
    if editing:
        obj.to_mesh_clear()
    return data


def _light(obj: Any, matrix: list[float]) -> Json:
    light = obj.data
    return {
        "name": obj.name,
        "type": light.type,
        "matrixWorld": matrix,
        "color": list(light.color),
        "energy": light.energy * 2 ** getattr(light, "exposure", 0),
        "radius": light.shadow_soft_size,
        "spotSize": getattr(light, "spot_size", 0),
        "spotBlend": getattr(light, "spot_blend", 0),
        "areaSize": getattr(light, "size", 0),
        "areaSizeY": getattr(light, "size_y", 0),
        "areaShape": getattr(light, "shape", None),
    }
