"""PLY's columns as a mesh, lines or points. Properties that mean nothing to deltaview become streams."""

import re
from typing import Any

import numpy as np

from deltaview.core.formats.common.arrays import lines_with, polygons
from deltaview.core.formats.common.axes import noted_scene, unoriented_scene
from deltaview.core.formats.common.back_to_back import separate_sides
from deltaview.core.formats.common.colors import unit_colors
from deltaview.core.formats.common.images import decoded
from deltaview.core.formats.common.materials import FileMaterial
from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.common.repair import sound_mesh, sound_streams
from deltaview.core.formats.common.streams import flipped, named_stream
from deltaview.core.formats.ply.colors import choose_colors, take_colors, unpack_splats
from deltaview.core.formats.ply.tables import Columns, Ragged, read_tables, take_columns
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Points
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.rows import grouped
from deltaview.geometry.stream import per_corner, per_face

SPELLINGS = {
    "normal": ("nx ny nz", "normal_x normal_y normal_z"),
    "uv": ("s t", "u v", "texture_u texture_v", "texture_s texture_t"),
}
TEXTURE_NUMBER = "texnumber"
CORNER = "corner_"
"""Begins the name of a face's list that has values for each of its corners, as `texcoord` does."""


def read(reading: Reading) -> Scene:
    tables, comments = read_tables(reading)
    vertex, face, edge, materials = (tables.get(name, {}) for name in ("vertex", "face", "edge", "material"))
    unpack_splats(reading, vertex, tables.get("chunk", {}))
    positions = take_columns(vertex, "x y z")
    if positions is None:
        raise DamagedError("it has no vertex element with the properties x, y and z")
    streams = _streams(reading, vertex, materials, {})
    faces = _indices(face) or _strips(_indices(tables.get("tristrips", {})))
    segments = take_columns(edge, "vertex1 vertex2")
    scene, textures = noted_scene(reading.contents()) or unoriented_scene(), _materials(reading, comments)
    name, plain = reading.path.stem, FileMaterial(reading, repr(reading.path.stem))
    if faces:
        mesh = _mesh(reading, positions, faces, face, materials, dict(streams))
        _add_mesh(scene, mesh, name, textures, plain)
    if segments is not None and len(segments):
        own = _streams(reading, edge, materials, streams)
        lines = lines_with(positions, segments, sound_streams(reading.warn, streams), own)
        scene.add(lines, plain.shader_for(lines), name=name)
    if not scene.objects:
        cloud = Points(positions, **sound_streams(reading.warn, streams))
        scene.add(cloud, (*textures, plain)[0].shader_for(cloud), name=name)
    separate_sides(scene)
    return scene


def _add_mesh(scene: Scene, mesh: Mesh, name: str, textures: list[FileMaterial], plain: FileMaterial) -> None:
    """Where faces name several textures, a child draws those of each. A face that names none is plain."""
    subsets: list[tuple[int, Array | None]] = [(0, None)]
    if (
        textures
        and TEXTURE_NUMBER in mesh
        and (mesh.domain(TEXTURE_NUMBER), mesh[TEXTURE_NUMBER].ndim) == ("face", 1)
    ):
        numbers = mesh[TEXTURE_NUMBER]
        subsets = list(grouped(np.where((numbers >= 0) & (numbers < len(textures)), numbers, -1))) or subsets
    elif len(textures) > 1:
        plain.warn(
            f"is drawn with the first of its {len(textures)} textures: its faces have no {TEXTURE_NUMBER}"
        )
    parent = scene.add(name=name) if len(subsets) > 1 else None
    for number, rows in subsets:
        shader = (*textures, plain)[number].shader_for(mesh)
        scene.add(
            mesh, shader, name=f"{name}.{number}" if parent else name, parent=parent, faces=parent and rows
        )


def _mesh(
    reading: Reading,
    positions: Array,
    faces: Ragged,
    face: Columns,
    materials: Columns,
    streams: dict[str, Any],
) -> Mesh:
    sizes, vertices = faces
    for name, column in list(face.items()):
        if not isinstance(column, Ragged):
            continue
        if name == "color" and (rows := _corner_rows(column, sizes)) is not None and rows.shape[1] in (3, 4):
            del face[name]  # MeshLab's colours for each corner
            streams["color"] = per_corner(unit_colors(rows[:, :3], *rows.T[3:]))
        elif name == "texcoord" or name.startswith(CORNER):
            del face[name]
            if (rows := _corner_rows(column, sizes)) is None:
                reading.warn(f"the face property {name!r} is left out: not every corner has it")
            elif name == "texcoord" and rows.shape[1] == 2:
                streams["uv"] = per_corner(flipped(rows))
            else:
                name, values = named_stream(name.removeprefix(CORNER), rows, streams)
                streams[name] = per_corner(values)
    by_face = _streams(reading, face, materials, streams)
    if "color" in by_face and isinstance(streams.get("color"), np.ndarray) and len(positions):
        streams |= choose_colors(reading, streams["color"], by_face["color"])
    streams = {name: per_face(values) for name, values in by_face.items()} | streams
    return sound_mesh(reading.warn, positions, polygons(sizes, vertices), streams)


def _corner_rows(column: Ragged, sizes: Array) -> Array | None:
    """A row for each corner. A face with an empty list, as an untextured one has, gets zeros."""
    given = column.sizes > 0
    if len(given) != len(sizes) or not given.any():
        return None
    width = len(column.values) // max(sizes.sum(where=given), 1)
    if not np.array_equal(column.sizes, sizes * width * given):
        return None
    if given.all():
        return column.values.reshape(-1, width)
    rows = np.zeros((sizes.sum(), width), column.values.dtype)
    rows[given.repeat(sizes)] = column.values.reshape(-1, width)
    return rows


def _streams(
    reading: Reading, columns: Columns, materials: Columns, taken: dict[str, Any]
) -> dict[str, Array]:
    streams = {}
    for name, spellings in SPELLINGS.items():
        values = next((v for names in spellings if (v := take_columns(columns, names)) is not None), None)
        if values is not None and (name != "normal" or values.any()):
            streams[name] = flipped(values) if name == "uv" else values
    if (colors := take_colors(reading, columns, materials)) is not None:
        streams["color"] = colors
    for name, column in columns.items():
        if isinstance(column, Ragged) and (len(column.values) == 0 or np.ptp(column.sizes)):
            if len(column.values):
                reading.warn(f"the property {name!r} is left out: its lists differ in length")
            continue
        rows = column.values.reshape(len(column.sizes), -1) if isinstance(column, Ragged) else column[:, None]
        name, values = named_stream(name, rows, {**taken, **streams})
        streams[name] = unit_colors(values[:, :3], *values.T[3:]) if name == "color" else values
    return streams


def _indices(columns: Columns) -> Ragged | None:
    column = columns.pop("vertex_indices", None)
    column = columns.pop("vertex_index", None) if column is None else column
    if column is None and any(
        len(other[0] if isinstance(other, Ragged) else other) for other in columns.values()
    ):
        raise DamagedError("its faces have no property vertex_indices")
    return column if isinstance(column, Ragged) and len(column.sizes) else None


def _strips(strips: Ragged | None) -> Ragged | None:
    """Triangle strips, in which -1 starts another, as triangles."""
    if strips is None:
        return None
    run = np.insert(strips.values.astype(np.int64), np.cumsum(strips.sizes) - strips.sizes, -1)
    place = np.arange(len(run))
    odd = (place - np.maximum.accumulate(np.where(run < 0, place, 0)))[:-2] % 2 == 0
    triangles = np.stack([run[:-2], run[1:-1], run[2:]], axis=1)
    triangles[odd, 1:] = triangles[odd, :0:-1]
    triangles = triangles[(triangles >= 0).all(axis=1)]
    return Ragged(np.full(len(triangles), 3), triangles.ravel()) if len(triangles) else None


def _materials(reading: Reading, comments: list[str]) -> list[FileMaterial]:
    """One for each `TextureFile` comment. In MeshLab's, `<this>` is the name of the file."""
    found = (re.fullmatch(r"(?i)comment\s+TextureFile\s+(.+)", line) for line in comments)
    names = [match[1].strip('"').replace("<this>", reading.path.stem) for match in found if match]
    paths = [reading.beside(name) for name in names]
    images = decoded(reading, {path: reading.contents(path) for path in paths if path})
    materials = []
    for name, path in zip(names, paths, strict=True):
        with FileMaterial(reading, repr(reading.path.stem)) as material:
            materials.append(material)
            material.map_replaces_colors = True
            material.parameters["color_map"] = material.usable(images[path] if path else None, repr(name))
    return materials
