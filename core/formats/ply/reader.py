"""PLY's columns as a mesh, lines or points. Properties that mean nothing to deltaview become streams."""

import re
from typing import Any

import numpy as np

from deltaview.core.formats.common.arrays import lines_with, polygons
from deltaview.core.formats.common.images import decoded
from deltaview.core.formats.common.materials import FileMaterial
from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.common.streams import flipped, stream_name, stream_values
from deltaview.core.formats.ply.tables import Columns, Ragged, read_tables
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array, as_indices
from deltaview.geometry.base import Geometry
from deltaview.geometry.checks import WIDTHS
from deltaview.geometry.clouds import Points
from deltaview.geometry.colors import unit_range
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import per_corner, per_face
from deltaview.threads import by_blocks

SPELLINGS = {
    "normal": ("nx ny nz", "normal_x normal_y normal_z"),
    "uv": ("s t", "u v", "texture_u texture_v", "texture_s texture_t"),
    "color": (
        "red green blue alpha",
        "red green blue",
        "r g b a",
        "r g b",
        "diffuse_red diffuse_green diffuse_blue",
    ),
}
CORNER = "corner_"
"""Begins the name of a face's list that has values for each of its corners, as `texcoord` does."""


def read(reading: Reading) -> Scene:
    tables, comments = read_tables(reading)
    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    for columns in (vertex, face):
        _color_by_material(columns, tables.get("material", {}))
    positions = _taken(vertex, "x y z")
    if positions is None:
        raise DamagedError("it has no vertex element with the properties x, y and z")
    streams: dict[str, Any] = _streams(reading, vertex, {})
    faces = _indices(face) or _strips(_indices(tables.get("tristrips", {})))
    edge = tables.get("edge", {})
    segments = _taken(edge, "vertex1 vertex2")
    geometries: list[Geometry] = []
    if segments is not None and len(segments):
        geometries.append(lines_with(positions, segments, streams, _streams(reading, edge, streams)))
    if faces:
        geometries.insert(0, _mesh(reading, positions, faces, face, streams))
    scene, material = Scene(), _material(reading, comments)
    for geometry in geometries or [Points(positions, **streams)]:
        scene.add(geometry, material.shader_for(geometry), name=reading.path.stem)
    return scene


def _color_by_material(columns: Columns, materials: Columns) -> None:
    """Give rows that have no colour of their own the diffuse colour of their material."""
    index = columns.get("material_index")
    if isinstance(index, np.ndarray) and not columns.keys() & {"red", "r", "diffuse_red"}:
        for name in ("diffuse_red", "diffuse_green", "diffuse_blue"):
            if isinstance(values := materials.get(name), np.ndarray):
                columns[name] = values.take(as_indices(index, len(values), "material_index"))


def _mesh(reading: Reading, positions: Array, faces: Ragged, face: Columns, streams: dict[str, Any]) -> Mesh:
    sizes, vertices = faces
    for name, column in list(face.items()):
        if isinstance(column, Ragged) and (name == "texcoord" or name.startswith(CORNER)):
            del face[name]
            width = len(column.values) // max(len(vertices), 1)
            if not width or not np.array_equal(column.sizes, sizes * width):
                reading.warn(f"the face property {name!r} is left out: not every corner has it")
            elif name == "texcoord" and width == 2:
                streams["uv"] = per_corner(flipped(column.values.reshape(-1, 2)))
            else:
                name, values = _named(name.removeprefix(CORNER), column.values.reshape(-1, width), streams)
                streams[name] = per_corner(values)
    streams |= {name: per_face(values) for name, values in _streams(reading, face, streams).items()}
    return Mesh(positions, polygons(sizes, vertices), **streams)


def _streams(reading: Reading, columns: Columns, taken: dict[str, Any]) -> dict[str, Array]:
    streams = {}
    for name, spellings in SPELLINGS.items():
        values = next((found for names in spellings if (found := _taken(columns, names)) is not None), None)
        if values is not None and (name != "normal" or values.any()):
            streams[name] = flipped(values) if name == "uv" else values
    if "color" in streams:
        colors = streams["color"]
        colors = colors / 255 if colors.dtype.kind == "f" and (colors > 2).any() else unit_range(colors)
        streams["color"] = colors if colors[:, 3:].any() else colors[:, :3]  # scanners leave alpha at 0
    for name, column in columns.items():
        if isinstance(column, Ragged) and (len(column.values) == 0 or np.ptp(column.sizes)):
            if len(column.values):
                reading.warn(f"the property {name!r} is left out: its lists differ in length")
            continue
        rows = column.values.reshape(len(column.sizes), -1) if isinstance(column, Ragged) else column[:, None]
        name, values = _named(name, rows, {**taken, **streams})
        streams[name] = values
    return streams


def _named(name: str, rows: Array, taken: dict[str, Any]) -> tuple[str, Array]:
    """A built-in stream's name is kept where the values suit it."""
    built_in = rows.shape[1] in WIDTHS.get(name, ()) and name != "position" and name not in taken
    return name if built_in else stream_name(name, taken), stream_values(
        rows[:, 0] if rows.shape[1] == 1 else rows
    )


def _taken(columns: Columns, names: str) -> Array | None:
    """The scalar properties `names` side by side, removed from `columns`; `None` unless it has them all."""
    found = [column for name in names.split() if isinstance(column := columns.get(name), np.ndarray)]
    if len(found) < len(names.split()):
        return None
    for name in names.split():
        del columns[name]
    table = np.empty((len(found[0]), len(found)), np.result_type(*found))
    by_blocks(lambda rows: np.stack([column[rows] for column in found], axis=1, out=table[rows]), len(table))
    return table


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


def _material(reading: Reading, comments: list[str]) -> FileMaterial:
    names = [
        found[1] for line in comments if (found := re.fullmatch(r"(?i)comment\s+TextureFile\s+(.+)", line))
    ]
    with FileMaterial(reading, repr(reading.path.stem)) as material:
        if len(names) > 1:
            material.warn(
                f"is drawn without its {len(names)} textures; export it as OBJ or glTF to keep them"
            )
        elif names:
            path = reading.beside(names[0])
            image = decoded(reading, {path: reading.contents(path)})[path] if path else None
            material.parameters["color_map"] = material.usable(image, repr(names[0]))
    return material
