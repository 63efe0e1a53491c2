"""A scene as meshes in world space, for the formats that have no hierarchy, instances, cameras or lights."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray, instance_matrices
from deltaview.core.formats.common.writing import Feeds, Writing
from deltaview.core.scene.object import Object
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances
from deltaview.geometry.colors import to_linear, to_srgb
from deltaview.geometry.stream import Domain
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import PBR, Unlit
from deltaview.shaders.texture import Texture


class Piece(NamedTuple):
    """What one object draws of a `WorldMesh`."""

    obj: Object
    shader: Shader | None
    faces: Array
    textured: bool
    """Whether its colour map is drawn. Readers then leave out vertex colours, which scans hold as well."""


class WorldMesh(NamedTuple):
    """Arrays in world space, and the objects that draw them: one, or several that each draw some faces."""

    arrays: GeometryArrays
    pieces: list[Piece]


def world_meshes(writing: Writing) -> Iterator[WorldMesh]:
    scene, (geometries, lights) = writing.scene, writing.contents()
    present = {
        "deformers": any(obj.deformers for obj in geometries),
        "animation": any(animation.clips for animation in scene.animator.animations.values()),
        "cameras": scene.cameras,
        "lights": lights,
    }
    for name in filter(present.get, present):
        writing.leave_out(name)
    groups: dict[object, list[tuple[Object, Shader | None, Feeds]]] = {}
    for obj, geometry in geometries.items():
        shader, feeds = writing.appearance(obj)
        if shader and shader.color_map and "uv" in geometry:
            if feeds.get("color", "color") not in geometry:
                feeds.pop("color", None)  # which a reader will do again
            else:
                writing.leave_out("vertex colours where there is a texture")
        elif shader and shader.color_map:
            writing.leave_out("the color_map where there are no UVs")
        key = obj if obj.faces is None else (geometry, obj.world_transform.tobytes(), *feeds.items())
        groups.setdefault(key, []).append((obj, shader, feeds))
    for group in groups.values():
        first, _, feeds = group[0]
        arrays, copies = _arrays(writing, geometries[first], feeds)
        count, mapped, pieces = len(arrays.sizes) // max(copies, 1), "uv" in arrays.streams, []
        for obj, shader, _ in group:
            faces = np.arange(count) if obj.faces is None else obj.faces[obj.faces < count]
            faces = (count * np.arange(copies)[:, None] + faces).ravel()
            pieces.append(Piece(obj, shader, faces, bool(mapped and shader and shader.color_map)))
            is_lit = len(arrays.sizes) or "normal" in arrays.streams
            if isinstance(shader, Unlit) and is_lit:
                writing.leave_out("Unlit's lack of lighting")
        yield WorldMesh(arrays.placed(first.world_transform[None]), pieces)


def tinted(writing: Writing, mesh: WorldMesh, kept: tuple[str, ...] = ()) -> GeometryArrays:
    """For formats without materials: the faces that are drawn, with each shader's colour in `color`."""
    arrays, tints = mesh.arrays, np.ones((len(mesh.pieces), 4), np.float32)
    owners = np.full(len(arrays.sizes), -1)
    for number, (_, shader, faces, _) in enumerate(mesh.pieces):
        owners[faces] = number
        if shader:
            writing.keep(shader, ("color", "opacity", *kept))
            tints[number] = writing.unit(np.multiply(shader.color, (1, 1, 1, shader.opacity)), "colours")
            if not isinstance(shader, PBR | Unlit):
                writing.leave_out(f"the matte look of {type(shader).__name__}")
    if not np.allclose(tints, 1):
        tints = tints if (tints[:, 3] < 1).any() else tints[:, :3]
        tint = StreamArray(tints[owners], Domain.FACE)
        if len(tints) == 1:
            tint = StreamArray(tints.repeat(len(arrays.positions), axis=0), Domain.VERTEX)
        arrays = replace(arrays, streams=arrays.streams | {"color": _product(arrays, tint)})
    return arrays if (owners >= 0).all() else arrays.subset(np.flatnonzero(owners >= 0))


def image_beside(
    writing: Writing,
    texture: Texture,
    slot: str,
    names: dict[object, str],
    wraps: tuple[str, ...] = ("repeat",),
) -> str:
    """Write a texture's PNG, unless `names` has it, and return its name. The format has these `wraps`."""
    sampling = texture.sampling
    writing.keep(texture, ("pixels", "uv", "transform"))
    if sampling.wrap_u != sampling.wrap_v or sampling.wrap_u not in wraps:
        writing.leave_out("Texture.wrap")
    if sampling.filter != "linear" or not sampling.mipmaps:
        writing.leave_out("Texture.filter" if sampling.mipmaps else "Texture.mipmaps")
    if texture.texels not in names:
        names[texture.texels] = f"{writing.path.stem}.{slot}{len(names)}.png"
        with writing.create(names[texture.texels]) as file:
            file.write(writing.png(texture, color=slot in ("color_map", "emissive_map")))
    return names[texture.texels]


def _product(arrays: GeometryArrays, tint: StreamArray) -> StreamArray:
    """The `color` stream times `tint`, in linear light."""
    if (color := arrays.streams.get("color")) is None:
        return tint
    if color.domain is Domain.FACE and tint.domain is Domain.VERTEX:  # which is one colour
        tint = StreamArray(tint.array[:1], Domain.FACE)
    both, same = replace(arrays, streams={"a": color, "b": tint}), color.domain is tint.domain
    a, b = (color.array, tint.array) if same else map(both.per_corner, "ab")
    product = to_srgb(to_linear(a[:, :3]) * to_linear(b[:, :3]))
    if 4 in (a.shape[1], b.shape[1]):
        product = np.column_stack([product, a[:, 3:].prod(axis=1) * b[:, 3:].prod(axis=1)])
    return StreamArray(product, color.domain if same else Domain.CORNER)


def _arrays(writing: Writing, geometry: Geometry, feeds: Feeds) -> tuple[GeometryArrays, int]:
    """With instances spelled out, and how many copies that makes."""
    plain = writing.plain(geometry)
    assert plain is not None
    one = writing.arrays(plain, feeds)
    if not isinstance(geometry, Instances):
        return one, 1
    matrices = instance_matrices(geometry)
    drawn = np.isfinite(matrices).all(axis=(1, 2))
    if not drawn.all():
        writing.leave_out("instances that are not finite")
    arrays = one.placed(matrices[drawn])
    for name, (values, _) in writing.arrays(geometry, feeds).streams.items():
        if name not in ("rotation", "scale"):
            arrays.streams[name] = StreamArray(
                values[drawn].repeat(len(one.positions), axis=0), Domain.VERTEX
            )
    return arrays, int(drawn.sum())
