"""Geometries as the accessors of glTF primitives, within what the specification allows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray, instance_matrices
from deltaview.core.formats.common.normals import unit_rows, vertex_normals
from deltaview.core.formats.common.repair import finite_rows
from deltaview.core.formats.common.welding import welded
from deltaview.core.formats.common.writing import Feeds, Writing
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.builder import DocumentBuilder
from deltaview.geometry.arrays import Array, box_of, is_finite
from deltaview.geometry.base import Geometry
from deltaview.geometry.checks import origin_of
from deltaview.geometry.clouds import Instances, Lines
from deltaview.geometry.colors import to_linear
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.rows import runs
from deltaview.geometry.stream import Domain


@dataclass(slots=True, eq=False)
class VertexTable:
    """A geometry with one row of each stream for each vertex, as glTF has it."""

    geometry: Geometry
    arrays: GeometryArrays
    """As they were before vertices were split or left out."""
    elements: Array
    """(N, 1, 2 or 3): points, segments or triangles."""
    vertices: Array | slice
    """The geometry's vertex for each row."""
    corners: Array | None = None
    """Where vertices were split at seams, a corner for each row."""
    faces: Array | None = None
    """The face of each triangle."""
    origin: Array | None = None
    """What was taken from positions that 32 bits cannot hold."""
    attributes: dict[str, int] = field(default_factory=dict)

    def rows(self, values: StreamArray) -> Array:
        """A stream of the geometry, with a row for each of the table's."""
        if values.domain is Domain.VERTEX:
            return values.array[self.vertices]
        return replace(self.arrays, streams={"": values}).per_corner("")[self.corners]

    def subset(self, faces: Array | None) -> Array:
        if faces is None or self.faces is None:
            return self.elements
        return self.elements[runs(self.faces.searchsorted(faces), self.faces.searchsorted(faces, "right"))]


def add_vertices(builder: DocumentBuilder, writing: Writing, geometry: Geometry, feeds: Feeds) -> VertexTable:
    arrays = writing.arrays(geometry, feeds)
    table = _triangles(geometry, arrays) if isinstance(geometry, Mesh) else _ends(writing, geometry, arrays)
    if len(table.elements):
        positions = arrays.positions[table.vertices]
        table.origin = origin_of(positions)
        points = positions if table.origin is None else positions - table.origin
        table.attributes = {"POSITION": add_points(builder, points)}
        streams = {name: table.rows(values) for name, values in arrays.streams.items()}
        table.attributes |= _attributes(builder, writing, streams, _semantics(streams), schema.ARRAY_BUFFER)
    return table


def add_points(builder: DocumentBuilder, points: Array) -> int:
    """An accessor with the bounds that positions must have."""
    points = points.astype("<f4", copy=False)
    least, most = np.asarray(box_of(points)).tolist()
    return builder.accessor(points, schema.ARRAY_BUFFER, min=least, max=most)


def add_instances(
    builder: DocumentBuilder,
    writing: Writing,
    copies: Instances,
    feeds: Feeds,
    shift: Array | None,
) -> tuple[dict[str, int], Array | None]:
    """Their attributes and their origin. `shift` is what was taken from the copied geometry's positions."""
    matrices = instance_matrices(copies)
    drawn = finite_rows(matrices)
    if not drawn.all():
        writing.leave_out("instances that are not finite")
    if not drawn.any():
        return {}, None
    places = matrices[drawn, :3] @ (*((0, 0, 0) if shift is None else shift), 1)
    origin = origin_of(places)
    streams = {name: values.array[drawn] for name, values in writing.arrays(copies, feeds).streams.items()}
    streams["position"] = (places if origin is None else places - origin).astype(np.float32)
    if "rotation" in streams:
        streams["rotation"] = unit_rows(streams["rotation"], (0, 0, 0, 1))
    if "scale" in streams:
        streams["scale"] = np.broadcast_to(streams["scale"].reshape(len(places), -1), places.shape)
    semantics = {"position": "TRANSLATION", "rotation": "ROTATION", "scale": "SCALE", "color": "_COLOR_0"}
    return _attributes(builder, writing, streams, semantics, None), origin


def _triangles(mesh: Mesh, arrays: GeometryArrays) -> VertexTable:
    topology, streams = mesh.triangulated(), arrays.streams
    triangles = topology.triangles.array
    table = VertexTable(
        mesh, arrays, triangles, slice(None), faces=topology.face_of(np.arange(len(triangles)))
    )
    if arrays.flat and topology.kind == "triangles":  # which is what no normals means
        del streams["normal"]
    elif "normal" not in streams:
        streams["normal"] = StreamArray(vertex_normals(mesh), Domain.VERTEX)
    seamed = [arrays.per_corner(name) for name, (_, domain) in streams.items() if domain is not Domain.VERTEX]
    if seamed and len(triangles):
        corner_row = welded(np.column_stack([arrays.corners, *seamed]).astype(float))[1]
        table.corners = np.unique(corner_row, return_index=True)[1]
        table.vertices, cut = arrays.corners[table.corners], topology.triangle_corners
        table.elements = corner_row.reshape(-1, 3) if cut is None else corner_row[cut.array]
    return table


def _ends(writing: Writing, geometry: Geometry, arrays: GeometryArrays) -> VertexTable:
    """Points or lines, without their gaps."""
    elements = arrays.segments if isinstance(geometry, Lines) else np.arange(len(arrays.positions))[:, None]
    if is_finite(arrays.positions) or (sound := finite_rows(arrays.positions)).all():
        return VertexTable(geometry, arrays, elements, slice(None))
    writing.leave_out("points that are not finite")
    renumbered = (np.cumsum(sound) - 1)[elements[sound[elements].all(axis=1)]]
    return VertexTable(geometry, arrays, renumbered, np.flatnonzero(sound))


def _semantics(streams: Mapping[str, Array]) -> dict[str, str]:
    """UV sets must be numbered without gaps, and a tangent means nothing without a normal."""
    semantics = {"normal": "NORMAL", "color": "COLOR_0"} | (
        {"tangent": "TANGENT"} if "normal" in streams else {}
    )
    for number in range(len(streams)):
        name = f"uv{number or ''}"
        if name not in streams or streams[name].shape[1:] != (2,):
            break
        semantics[name] = f"TEXCOORD_{number}"
    return semantics


def _attributes(
    builder: DocumentBuilder,
    writing: Writing,
    streams: Mapping[str, Array],
    semantics: Mapping[str, str],
    target: int | None,
) -> dict[str, int]:
    attributes: dict[str, int] = {}
    for name, values in streams.items():
        values = values[:, None] if values.ndim == 1 else values
        rows = values.astype("<f4")
        if rows.shape[1] > 4 or (values.dtype.kind != "f" and (rows != values).any()):
            writing.leave_out(f"the stream {name!r}, which four floats cannot hold")
            continue
        if not (finite := np.isfinite(rows)).all():
            writing.leave_out(f"the values of {name!r} that are not finite, which become 0")
            rows[~finite] = 0
        if values.dtype == np.float64 and name not in semantics and (rows != values)[finite].any():
            writing.leave_out(f"the digits of {name!r} that 32 bits cannot hold")
        semantic = semantics.get(name) or "_" + re.sub(r"\W", "_", name.upper())
        if semantic.endswith("COLOR_0"):
            rows[:, :3] = to_linear(rows[:, :3]).clip(0, 1)
        elif semantic == "NORMAL":
            rows = unit_rows(rows, (0, 0, 1))
        elif semantic == "TANGENT":
            rows = np.column_stack([unit_rows(rows[:, :3], (1, 0, 0)), 1 - 2 * (rows[:, 3:] < 0).any(axis=1)])
        while semantic in attributes:
            semantic += "_"
        attributes[semantic] = builder.accessor(rows.astype("<f4", copy=False), target, name=name)
    return attributes
