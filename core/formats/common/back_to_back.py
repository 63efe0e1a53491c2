"""Faces that are there twice, once for each side, as SketchUp exports them to ShapeNet and ModelNet.

Drawn two-sided, such a pair fights for each pixel, and its smooth normals cancel. So each of the two is drawn
from its front only. Pairs are found by hashing positions, since they may or may not share vertices.
"""

import copy
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays
from deltaview.core.formats.common.normals import flat_normals, smoothed, vertex_normals
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.rows import runs
from deltaview.geometry.stream import per_corner
from deltaview.shaders.shader import Shader

_SEARCHED_WHOLE = 100_000
"""A file with more faces is searched only where a sample finds a pair, so that it loads no slower."""
_SAMPLE = 6
"""Times the root of the number of faces. If all are doubled, a sample holds 18 pairs, as with birthdays."""
_FACTORS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
_SMOOTH, _GRAZING = 0.3, 0.05
"""Cosines: above which two faces are one smooth side, and below which a normal does not suit its face."""


class FaceSet(NamedTuple):
    mesh: Mesh
    faces: Array | None
    """`None` for all."""

    def numbers(self) -> Array:
        return np.arange(self.mesh.topology.face_count) if self.faces is None else self.faces

    def total(self) -> int:
        return self.mesh.topology.face_count if self.faces is None else len(self.faces)


def separate_sides(scene: Scene) -> None:
    """Make the doubled faces of a loaded scene one-sided. An object that has others too gets a child."""
    placements = _placements(scene)
    sets = [[_face_set(obj) for obj in copies[0]] for copies in placements]
    one_sided = functools.cache(_one_sided)
    doubled: dict[Mesh, list[Array]] = defaultdict(list)
    for copies, group, masks in zip(placements, sets, _doubled(sets), strict=True):
        alike = bool(masks) and _sides_look_alike(copies[0])
        for number, mask in enumerate(masks):
            if mask.any():
                faces = group[number].numbers()
                doubled[group[number].mesh].append(faces[mask])
                for obj in [] if alike else [objects[number] for objects in copies]:
                    shader = one_sided(obj.shaders[0])
                    if mask.all():
                        obj.shaders = [shader]
                    else:
                        obj.faces, name = faces[~mask], obj.name and f"{obj.name}.doubled"
                        scene.add(
                            obj.geometry,
                            shader,
                            name=name,
                            parent=obj,
                            faces=faces[mask],
                            deformers=obj.deformers,
                        )
    for mesh in doubled.keys() - scene.animation.targets():
        _mend_normals(mesh, np.concatenate(doubled[mesh]))


def separate_normals(mesh: Mesh) -> None:
    """For a mesh that is not yet an object: its doubled faces stay two-sided, but are lit as one."""
    for mask in _doubled([[FaceSet(mesh, None)]])[0]:
        if mask.any():
            _mend_normals(mesh, np.flatnonzero(mask))


def _face_set(obj: Object) -> FaceSet:
    assert isinstance(obj.geometry, Mesh)
    return FaceSet(obj.geometry, obj.faces)


def _one_sided(shader: Shader) -> Shader:
    front = copy.copy(shader)
    front.side = "front"
    return front


def _placements(scene: Scene) -> list[list[list[Object]]]:
    """Groups of two-sided objects that lie in one space, listed with the groups that are their copies."""
    is_two_sided = functools.cache(lambda shader: shader.side == "both")
    spaces: dict[bytes, list[Object]] = defaultdict(list)
    shaders = {obj: obj.shaders[0] for obj in scene if type(obj.geometry) is Mesh and obj.shown}
    for obj, shader in shaders.items():
        if is_two_sided(shader):
            spaces[obj.world_transform.tobytes()].append(obj)
    copies: dict[object, list[list[Object]]] = defaultdict(list)
    for objects in spaces.values():
        meshes = [_face_set(obj).mesh for obj in objects]
        if not (
            all("normal" in m and m.domain("normal") == "face" for m in meshes) and _sides_look_alike(objects)
        ):
            key = [(o.geometry, shaders[o], o.faces is None or o.faces.tobytes()) for o in objects]
            copies[tuple(key)].append(objects)
    return list(copies.values())


def _sides_look_alike(objects: list[Object]) -> bool:
    """Whether it cannot matter which face of a pair wins a pixel."""
    shader, meshes = objects[0].shaders[0], [_face_set(obj).mesh for obj in objects]
    return (
        not any("color" in mesh or "uv" in mesh for mesh in meshes)
        and all(obj.shaders[0] is shader for obj in objects)
        and shader.color[3] * shader.opacity == 1
    )


def _doubled(groups: list[list[FaceSet]]) -> list[list[Array]]:
    """For each group, a mask of the doubled faces of each set; or no masks, if it has none."""
    totals = [sum(map(FaceSet.total, group)) for group in groups]
    if sum(totals) > _SEARCHED_WHOLE:
        random = np.random.default_rng(0)
        shares = [_SAMPLE / math.sqrt(total or 1) for total in totals]
        samples = [[_sample(s, share, random) for s in g] for g, share in zip(groups, shares, strict=True)]
        groups = [group if found else [] for group, found in zip(groups, _reversed(samples), strict=True)]
    return _reversed(groups)


def _sample(faces: FaceSet, share: float, random: np.random.Generator) -> FaceSet:
    """Faces at random steps, so that no order of the pairs in the file can hide them."""
    if share > 0.25:  # drawing a sample would take longer
        return faces
    rows = np.cumsum(random.geometric(share, math.ceil(share * faces.total()))) - 1
    rows = rows[rows < faces.total()]
    return FaceSet(faces.mesh, rows if faces.faces is None else faces.faces[rows])


def _reversed(groups: list[list[FaceSet]]) -> list[list[Array]]:
    """As `_doubled`, exactly. A face's key is the sum of the hashes of its directed edges."""
    pieces = [_corners(faces) for group in groups for faces in group]
    if not any(len(sizes) for sizes, _ in pieces):
        return [[] for _ in groups]
    sizes, points = (np.concatenate(part) for part in zip(*pieces, strict=True))
    starts, totals = np.cumsum(sizes) - sizes, [sum(map(FaceSet.total, group)) for group in groups]
    spaces = np.arange(len(groups), dtype=np.uint64).repeat(totals)
    bits = np.add(points, 0).view(f"u{points.itemsize}")  # adding turns -0 into 0
    here = _mixed((bits if points.itemsize == 4 else _mixed(bits)) @ _FACTORS)
    unordered = np.sort(np.add.reduceat(here, starts) + spaces)
    if (unordered[1:] != unordered[:-1]).all():  # no two faces have the same corners, as in most files
        return [[] for _ in groups]
    following = np.roll(here, -1)
    following[starts + sizes - 1] = here[starts]
    forwards, backwards = (
        np.add.reduceat(a * _mixed(b), starts) + spaces for a, b in ((here, following), (following, here))
    )
    known = np.sort(forwards)
    found = (known.take(known.searchsorted(backwards), mode="clip") == backwards) & (forwards != backwards)
    hit = set(spaces[found].tolist())
    firsts = np.cumsum([0, *totals]).tolist()
    return [
        np.split(found[firsts[n] : firsts[n + 1]], np.cumsum([s.total() for s in group[:-1]], dtype=int))
        if n in hit
        else []
        for n, group in enumerate(groups)
    ]


def _corners(faces: FaceSet) -> Sequence[Array]:
    """The size of each face, and the position of each corner."""
    topology, rows = faces.mesh.topology, faces.numbers()
    if topology.kind == "triangles":
        sizes, vertices = np.full(len(rows), 3), topology.corner_vertex.reshape(-1, 3).take(rows, axis=0)
    else:
        starts, stops = topology.face_start[rows], topology.face_start[rows + 1]
        sizes, vertices = stops - starts, topology.corner_vertex[runs(starts, stops)]
    return sizes, faces.mesh.positions.take(vertices.ravel(), axis=0)


def _mixed(words: Array) -> Array:
    mixed: Array = (words ^ words >> 32) * _FACTORS[0]
    return np.asarray(mixed ^ mixed >> 29)


def _mend_normals(mesh: Mesh, doubled: Array) -> None:
    """Turn the normals that point behind a doubled face, and smooth by side where the two sides cancelled."""
    arrays = GeometryArrays.of(mesh)
    vertices, flat = arrays.corners, flat_normals(mesh).repeat(arrays.sizes, axis=0)
    normals = arrays.per_corner("normal") if "normal" in mesh else vertex_normals(mesh)[vertices]
    facing = np.einsum("ij,ij->i", normals, flat)
    paired = np.isin(np.arange(len(arrays.sizes)), doubled).repeat(arrays.sizes) & flat.any(axis=1)
    if not (wrong := paired & (facing < _GRAZING)).any():
        return
    reference = np.zeros((len(arrays.positions), 3))
    reference[vertices[paired]] = flat[paired]
    side = np.einsum("ij,ij->i", reference[vertices], flat)
    keys = np.where(
        np.abs(side) > _SMOOTH, 2 * vertices.astype(np.int64) + (side > 0), -1 - np.arange(len(side))
    )
    mended = np.where(facing[:, None] < -_GRAZING, -normals, smoothed(mesh, keys))
    mesh["normal"] = per_corner(np.where(wrong[:, None], mended, normals))
