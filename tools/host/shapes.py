"""A mesh of the scene file as a `dv.Mesh`, brought up to date array by array and then row by row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import deltaview as dv
from deltaview.geometry.diffs import update_stream
from deltaview.geometry.rows import grouped
from deltaview.geometry.stream import Domain
from deltaview.tools.host.documents import require
from deltaview.tools.host.metadata import MeshRecord
from deltaview.tools.host.scenefile import Content, SceneFile

NORMAL = "exported_normal"
"""Not `normal`, which the engine derives afresh around moved vertices: the file's normals always hold."""

Array = NDArray[Any]


class Export(NamedTuple):
    """One mesh as a file has it."""

    mesh: MeshRecord
    content: Content
    baked: tuple[float, ...] | None = None
    """A matrix to apply here, on a copy of the mesh: the protocol has rules of its own for singular and
    projective matrices, and for normals of no length."""

    @property
    def topology(self) -> tuple[int, bytes, bytes]:
        return self.mesh.vertex_count, self.content.corner_vertices, self.content.triangles


class MirroredMesh:
    def __init__(self, export: Export, file: SceneFile) -> None:
        mesh, arrays = export.mesh, export.mesh.attributes
        corner_vertices = file.array(arrays.loop_vertex_indices)
        triangles = file.array(arrays.triangle_loop_indices)
        _check_range(corner_vertices, mesh.vertex_count, f"loopVertexIndices of mesh {mesh.mesh_id!r}")
        _check_range(triangles, mesh.corner_count, f"triangleLoopIndices of mesh {mesh.mesh_id!r}")
        self.export = export
        self.geometry = dv.Mesh(_positions(export, file), corner_vertices[triangles])
        self.groups = _groups(mesh, file)
        self._set_corners(NORMAL, _normals(export, file), mesh, file)
        if arrays.corner_uvs is not None:
            self._set_corners("uv", file.array(arrays.corner_uvs), mesh, file)

    def update(self, export: Export, file: SceneFile) -> None:
        """Follow an export that has this shape's topology."""
        mesh, new, old = export.mesh, export.content, self.export.content
        rebaked = export.baked != self.export.baked
        if new.slots != old.slots or bool(mesh.material_slots) != bool(self.export.mesh.material_slots):
            self.groups = _groups(mesh, file)
        if rebaked or new.positions != old.positions:
            update_stream(self.geometry, "position", _positions(export, file), Domain.VERTEX)
        if rebaked or new.normals != old.normals:
            self._set_corners(NORMAL, _normals(export, file), mesh, file)
        if new.uvs != old.uvs:
            if mesh.attributes.corner_uvs is None:
                del self.geometry["uv"]
            else:
                self._set_corners("uv", file.array(mesh.attributes.corner_uvs), mesh, file)
        self.export = export

    def _set_corners(self, name: str, values: Array, mesh: MeshRecord, file: SceneFile) -> None:
        """Where all corners of each vertex agree, as on a smooth surface, one row serves the six or so."""
        domain = self.geometry.domain(name) if name in self.geometry else None
        if domain != "corner":
            corner_vertices = file.array(mesh.attributes.loop_vertex_indices).astype(np.intp)
            corner_of = np.zeros(mesh.vertex_count, np.intp)
            corner_of[corner_vertices] = np.arange(len(values))
            shared = values.take(corner_of, axis=0) if len(values) else values
            if len(values) and np.array_equal(shared.take(corner_vertices, axis=0), values):
                update_stream(self.geometry, name, shared, Domain.VERTEX)
                return
        values = values.take(file.array(mesh.attributes.triangle_loop_indices).ravel(), axis=0)
        update_stream(self.geometry, name, values, Domain.CORNER)


def _check_range(indices: Array, count: int, what: str) -> None:
    require(not indices.size or indices.max() < count, f"{what} must be below {count}")


def _groups(mesh: MeshRecord, file: SceneFile) -> dict[int, Array | None]:
    """The triangles of each material slot that has any; `None` is all."""
    where = mesh.attributes.triangle_material_indices
    if not mesh.triangle_count:
        return {}
    if where is None or not mesh.material_slots:
        return {0: None}
    slots = file.array(where)
    if slots.min() == slots.max():
        return {int(slots[0]): None}
    return dict(grouped(slots))


def _positions(export: Export, file: SceneFile) -> Array:
    positions = file.array(export.mesh.attributes.positions)
    if export.baked is None:
        return positions
    matrix = np.reshape(export.baked, (4, 4))
    world = positions @ matrix[:, :3].T + matrix[:, 3]
    return np.asarray(world[:, :3] / np.where(np.abs(world[:, 3:]) > 1e-8, world[:, 3:], 1), np.float32)


def _normals(export: Export, file: SceneFile) -> Array:
    normals = file.array(export.mesh.attributes.corner_normals)
    if export.baked is None:
        return normals
    matrix = np.reshape(export.baked, (4, 4))
    turn = np.linalg.inv(matrix).T if np.linalg.det(matrix) else matrix
    normals = normals @ turn[:3, :3].T
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return np.where(lengths > 1e-8, normals / np.maximum(lengths, 1e-8), (0, 0, 1)).astype(np.float32)
