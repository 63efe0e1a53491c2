"""Faces that are there twice, once for each side, as SketchUp exports them to ShapeNet and ModelNet.

Drawn two-sided, such a pair fights for each pixel, and its smooth normals cancel. So each of the two is drawn
from its front only.
"""

import copy
import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays
from deltaview.core.formats.common.normals import flat_normals, smoothed, vertex_normals
from deltaview.core.formats.common.reversed_faces import FaceSet, reversed_faces
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import per_corner
from deltaview.geometry.surfaces.subdivision import Subdivision
from deltaview.shaders.shader import Shader

_SMOOTH, _GRAZING = 0.3, 0.05
"""Cosines: above which two faces are one smooth side, and below which a normal does not suit its face."""


class Doubled(NamedTuple):
    """What `separate_sides` found in one object."""

    mesh: Mesh
    faces: Array
    drawn_by: Object | None
    """The object or its new child, which is one-sided; `None` if it cannot matter which side shows."""


def separate_sides(scene: Scene, objects: Iterable[Object] | None = None) -> dict[Object, Doubled]:
    """Make the doubled faces of a loaded scene one-sided. An object that has others too gets a child."""
    placements = _placements(scene, scene if objects is None else objects)
    fronts, found = functools.cache(one_sided), {}
    by_mesh: dict[Mesh, list[Array]] = defaultdict(list)
    for copies, masks in zip(placements, _doubled(placements), strict=True):
        alike = bool(masks) and _sides_look_alike(copies[0])
        for number, mask in masks.items():
            drawn = _face_set(copies[0][number])
            paired, single = drawn.numbers()[mask], drawn.numbers()[~mask]
            by_mesh[drawn.mesh].append(paired)
            for obj in (space[number] for space in copies):
                drawn_by = None if alike else _split(obj, fronts(obj.shaders[0]), paired, single)
                found[obj] = Doubled(drawn.mesh, paired, drawn_by)
    for mesh in by_mesh.keys() - scene.animation.targets():
        mend_normals(mesh, np.concatenate(by_mesh[mesh]))
    return found


def separate_normals(mesh: Mesh) -> None:
    """For a mesh that is not yet an object: its doubled faces stay two-sided, but are lit as one."""
    for mask in reversed_faces([FaceSet(mesh, None)], [0]).values():
        mend_normals(mesh, np.flatnonzero(mask))


def _split(obj: Object, front: Shader, paired: Array, single: Array) -> Object:
    if not len(single):
        obj.shaders[:1] = [front]
        return obj
    obj.faces, name = single, obj.name and f"{obj.name}.doubled"
    return obj.scene.add(obj.geometry, front, name=name, parent=obj, faces=paired, deformers=obj.deformers)


def _mesh_of(geometry: Geometry | None) -> Mesh | None:
    """The mesh whose faces a geometry draws: itself, a cage, or what is instanced."""
    if type(geometry) is Mesh:
        return geometry
    if isinstance(geometry, Instances):
        return _mesh_of(geometry.geometry)
    return geometry.cage if isinstance(geometry, Subdivision) else None


def _face_set(obj: Object) -> FaceSet:
    mesh = _mesh_of(obj.geometry)
    assert mesh is not None
    return FaceSet(mesh, obj.faces)


def one_sided(shader: Shader) -> Shader:
    front = copy.copy(shader)
    front.side = "front"
    return front


def _placements(scene: Scene, candidates: Iterable[Object]) -> list[list[list[Object]]]:
    """Groups of two-sided objects that lie in one space, listed with the groups that are their copies.

    What is hidden together has a space of its own, since it may be an alternative to what is shown.
    """
    is_two_sided = functools.cache(lambda shader: shader.side == "both")
    shaders = {obj: obj.shaders[0] for obj in candidates if _mesh_of(obj.geometry) is not None}
    scene.transforms.resolve()
    world = scene.transforms.world
    spaces: dict[Hashable, list[Object]] = defaultdict(list)
    for obj, shader in shaders.items():
        if is_two_sided(shader):
            hidden_by = None if obj.shown else next(above for above in obj.ancestry() if not above.visible)
            spaces[world[obj.slot].tobytes(), _instance_poses(obj.geometry), hidden_by].append(obj)
    copies: dict[Hashable, list[list[Object]]] = defaultdict(list)
    for objects in spaces.values():
        if not (all(map(_is_flat, objects)) and _sides_look_alike(objects)):
            key = [(o.geometry, shaders[o], o.subset is None or o.subset.ids.tobytes()) for o in objects]
            copies[tuple(key)].append(objects)
    return list(copies.values())


def _instance_poses(geometry: Geometry | None) -> Hashable:
    if not isinstance(geometry, Instances):
        return None
    return tuple(name in geometry and geometry[name].tobytes() for name in ("position", "rotation", "scale"))


def _is_flat(obj: Object) -> bool:
    mesh = obj.geometry
    return type(mesh) is Mesh and "normal" in mesh and mesh.domain("normal") == "face"


def _sides_look_alike(objects: list[Object]) -> bool:
    """Whether it cannot matter which face of a pair wins a pixel."""
    shader = objects[0].shaders[0]
    return (
        all(type(obj.geometry) is Mesh and obj.shaders[0] is shader for obj in objects)
        and not any("color" in mesh or "uv" in mesh for mesh, _ in map(_face_set, objects))
        and shader.color[3] * shader.opacity == 1
    )


def _doubled(placements: list[list[list[Object]]]) -> list[dict[int, Array]]:
    """For each placement: a mask of the doubled faces of each object that has any, by its number."""
    places = [(space, n) for space, copies in enumerate(placements) for n in range(len(copies[0]))]
    sets = [_face_set(placements[space][0][n]) for space, n in places]
    masks: list[dict[int, Array]] = [{} for _ in placements]
    for found, mask in reversed_faces(sets, [space for space, _ in places]).items():
        space, number = places[found]
        masks[space][number] = mask
    return masks


def mend_normals(mesh: Mesh, doubled: Array) -> None:
    """Turn the normals that point behind a doubled face, and smooth by side where the two sides cancelled."""
    arrays = GeometryArrays.of(mesh)
    vertices, flat = arrays.corners, flat_normals(mesh).repeat(arrays.sizes, axis=0)
    normals = arrays.per_corner("normal") if "normal" in mesh else vertex_normals(mesh)[vertices]
    facing = np.einsum("ij,ij->i", normals, flat)
    paired = np.isin(np.arange(len(arrays.sizes)), doubled).repeat(arrays.sizes) & flat.any(axis=1)
    if not (wrong := paired & (facing < _GRAZING)).any():
        return
    is_reversed = facing < -_GRAZING
    if "normal" not in mesh:  # what is left where the sides nearly cancel points anywhere, also forwards
        wrong, is_reversed = paired & np.isin(vertices, vertices[wrong]), np.zeros_like(wrong)
    reference = np.zeros((len(arrays.positions), 3))
    reference[vertices[paired]] = flat[paired]
    side = np.einsum("ij,ij->i", reference[vertices], flat)
    keys = np.where(
        np.abs(side) > _SMOOTH, 2 * vertices.astype(np.int64) + (side > 0), -1 - np.arange(len(side))
    )
    mended = np.where(is_reversed[:, None], -normals, smoothed(mesh, keys))
    mesh["normal"] = per_corner(np.where(wrong[:, None], mended, normals))
