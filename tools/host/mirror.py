"""Keeping a `dv.Scene` equal to the newest scene file, with the fewest edits.

Meshes and instances are recognised by content before id, so what the engine uploads follows what changed in
the scene and not how it was exported. An update visits each mesh and instance once, and no unchanged array.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

import deltaview as dv
from deltaview.tools.host.documents import ProtocolError
from deltaview.tools.host.matching import predecessors
from deltaview.tools.host.metadata import InstanceRecord, MeshRecord
from deltaview.tools.host.scenefile import SceneFile
from deltaview.tools.host.shapes import Export, MirroredMesh
from deltaview.tools.host.tables import SceneLights, SceneMaterial, SceneMaterials, check_materials

_IDENTITY = tuple(np.eye(4).ravel().tolist())

ShaderChoice = Callable[["Placement", SceneMaterial], Sequence[dv.Shader]]
"""Gives the shaders that draw the part of an instance that has one material."""


@dataclass(eq=False, slots=True)
class Placement:
    """An instance. It has one object for each material that its mesh uses, and all share one geometry."""

    instance: InstanceRecord
    shape: MirroredMesh
    matrix: tuple[float, ...]
    materials: tuple[SceneMaterial, ...]
    groups: object
    objects: list[dv.Object] = field(default_factory=list)


class Mirror:
    def __init__(self) -> None:
        self.scene = dv.Scene(up="z")
        self.materials, self.lights = SceneMaterials(), SceneLights()
        self.placements: list[Placement] = []
        self.named: dict[str | None, Placement] = {}
        """The first with each name."""
        self.fingerprint = ""
        self.frame, self.subframe = 0, 0.0
        self.corners = self.triangles = 0
        self._plain = dv.shaders.Unlit()  # on objects that no geometry pass draws
        self._meshes: list[MirroredMesh] = []
        self._unassigned: list[Placement] = []

    def update(self, file: SceneFile) -> None:
        """After an error, the next update that succeeds still leaves the scene equal to its file."""
        if file.fingerprint == self.fingerprint:
            return
        self.fingerprint, scene = "", file.metadata
        check_materials(scene)
        matrices = np.array([instance.matrix_world for instance in scene.instances]).reshape(-1, 4, 4)
        exports, chosen = _exports(file, matrices)
        self._update_meshes(exports, file)
        self.materials.update(file)
        self.lights.update(scene.lights)
        named = {material.id: material for material in self.materials.all[:-1]}
        used = [_materials(shape, named, self.materials.all[-1]) for shape in self._meshes]
        new = []
        for instance, index in zip(scene.instances, chosen, strict=True):
            shape = self._meshes[index]
            matrix = _IDENTITY if shape.export.baked else instance.matrix_world
            new.append(Placement(instance, shape, matrix, used[index], shape.groups))
        self._update_placements(new)
        self.corners = sum(exports[index].mesh.corner_count for index in chosen)
        self.triangles = sum(exports[index].mesh.triangle_count for index in chosen)
        self.fingerprint, self.frame, self.subframe = file.fingerprint, scene.frame, scene.subframe

    def assign_materials(self, materials: ShaderChoice, everything: bool) -> None:
        """Give shaders to the objects that are new or have other materials, or else to all."""
        for placement in self.placements if everything else self._unassigned:
            for obj, material in zip(placement.objects, placement.materials, strict=True):
                shaders = tuple(materials(placement, material)) or (self._plain,)
                if shaders != tuple(obj.shaders):
                    obj.shaders = shaders
        self._unassigned = []

    def _update_meshes(self, exports: list[Export], file: SceneFile) -> None:
        found = predecessors(
            exports,
            [shape.export for shape in self._meshes],
            lambda export: (export.content, export.baked, export.mesh.mesh_id),
            lambda export: (export.content, export.baked),
            lambda export: (export.topology, export.mesh.name or export.mesh.mesh_id),
            lambda export: export.topology,
        )
        shapes = []
        for export, index in zip(exports, found, strict=True):
            if index is None:
                shapes.append(MirroredMesh(export, file))
            else:
                shapes.append(self._meshes[index])
                shapes[-1].update(export, file)
        self._meshes = shapes

    def _update_placements(self, new: list[Placement]) -> None:
        old, unassigned = self.placements, set(self._unassigned)
        found = predecessors(new, old, lambda p: (p.shape, p.matrix), lambda p: p.shape)
        moved, fresh, self._unassigned = [], [], []
        for placement, index in zip(new, found, strict=True):
            before = None if index is None else old[index]
            if before is None or before.groups is not placement.groups:
                fresh.append(placement)
                continue
            placement.objects, before.objects = before.objects, []
            if placement.matrix != before.matrix:
                moved.append(placement)
            if placement.materials != before.materials or before in unassigned:
                self._unassigned.append(placement)
        for obj in [obj for placement in old for obj in placement.objects]:
            self.scene.remove(obj)
        # In a tie of depth the engine shows the newest, and the protocol the first.
        for placement in reversed(fresh):
            geometry, groups = placement.shape.geometry, placement.shape.groups.values()
            placement.objects = [self.scene.add(geometry, self._plain, faces=faces) for faces in groups]
        self.placements, self.named = new, {placement.instance.name: placement for placement in new[::-1]}
        self._unassigned += fresh
        pairs = [(obj, placement.matrix) for placement in moved + fresh for obj in placement.objects]
        self.scene.set_transforms([obj for obj, _ in pairs], np.reshape([m for _, m in pairs], (-1, 4, 4)))


def _exports(file: SceneFile, matrices: np.ndarray) -> tuple[list[Export], list[int]]:
    """The meshes that are drawn, and for each instance the index of its own."""
    regular = (matrices[:, 3] == (0, 0, 0, 1)).all(axis=1) & (np.linalg.det(matrices[:, :3, :3]) != 0)
    meshes = file.metadata.meshes
    by_id = {mesh.mesh_id: number for number, mesh in enumerate(meshes)}
    indices: dict[tuple[int, tuple[float, ...] | None], int] = {}
    chosen = []
    for instance, is_regular in zip(file.metadata.instances, regular.tolist(), strict=True):
        number = by_id[instance.mesh_id]
        shared = is_regular and file.meshes[number] not in file.with_zero_normals
        chosen.append(indices.setdefault((number, None if shared else instance.matrix_world), len(indices)))
    return [Export(meshes[number], file.meshes[number], baked) for number, baked in indices], chosen


def _materials(
    shape: MirroredMesh, named: dict[str, SceneMaterial], default: SceneMaterial
) -> tuple[SceneMaterial, ...]:
    """One for each of the shape's groups."""
    mesh: MeshRecord = shape.export.mesh
    slots = mesh.material_slots or (None,)
    try:
        return tuple([default if (name := slots[slot]) is None else named[name] for slot in shape.groups])
    except IndexError:
        raise ProtocolError(
            f"triangleMaterialIndices of mesh {mesh.mesh_id!r} must be below {len(slots)}"
        ) from None
    except KeyError as error:
        raise ProtocolError(f"mesh {mesh.mesh_id!r} has a slot with the unknown material {error}") from None
