"""The normals that files imply: flat faces, and smoothing groups."""

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import per_corner, per_face
from deltaview.threads import by_blocks


def shade_flat(mesh: Mesh) -> None:
    mesh["normal"] = per_face(flat_normals(mesh))


def flat_normals(mesh: Mesh) -> Array:
    return _face_vectors(mesh, unit=True)


def shade_groups(mesh: Mesh, groups: Array) -> None:
    """Smooth across the faces that share a number in `groups`, but for 0, which is flat."""
    if not groups.any():
        shade_flat(mesh)
    elif groups.min() != groups.max():
        mesh["normal"] = per_corner(group_normals(mesh, groups))


def group_normals(mesh: Mesh, groups: Array) -> Array:
    faces = mesh.topology
    patch = np.where(groups == 0, -1 - np.arange(len(groups)), groups.astype(np.int64))[faces.corner_face]
    return smoothed(mesh, patch * faces.vertex_count + faces.corner_vertex)


def smoothed(mesh: Mesh, corner_keys: Array) -> Array:
    """For each corner, the area-weighted normal of the faces of all corners with the same key."""
    group = np.unique(corner_keys, return_inverse=True)[1]
    weights = _face_vectors(mesh, unit=False)[mesh.topology.corner_face]
    return _directions(weights, group, 0)[group]


def vertex_normals(mesh: Mesh, groups: Array | None = None) -> Array:
    """For each vertex, the area-weighted normal around it, or around all in its group."""
    faces, count = mesh.topology, len(mesh.positions)
    groups = np.arange(count) if groups is None else groups
    weights, keys = _face_vectors(mesh, unit=False).repeat(faces.sizes, axis=0), groups[faces.corner_vertex]
    return _directions(weights, keys, count)[groups]


def _directions(vectors: Array, keys: Array, count: int) -> Array:
    """The direction of the sum of the vectors that have each key; zero where they cancel."""
    sums = np.array([np.bincount(keys, column, count) for column in vectors.T], float)
    sizes = np.bincount(keys, np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), count)
    return _unit(sums * (np.abs(sums).max(axis=0) > 1e-4 * sizes)).T


def _face_vectors(mesh: Mesh, unit: bool) -> Array:
    """(F, 3): at right angles to each face, and twice as long as its area, or of unit length."""
    faces = mesh.topology
    if faces.kind == "triangles":
        return _triangle_vectors(mesh, unit)
    first_triangles = faces.face_start[:-1] - 2 * np.arange(faces.face_count)
    vectors = np.add.reduceat(_triangle_vectors(mesh, unit=False), first_triangles)
    return _unit(vectors.T).T if unit else vectors


def _triangle_vectors(mesh: Mesh, unit: bool) -> Array:
    positions, triangles = mesh.positions, mesh.topology.triangles.array
    vectors = np.empty((len(triangles), 3), np.float32 if unit else float)

    def cross(rows: slice) -> None:
        a, b, c = (positions.take(corner, axis=0) for corner in triangles[rows].T)
        u, v = (b - a).T.astype(float, "C"), (c - a).T.astype(float, "C")
        area = np.array([u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]])
        vectors[rows] = (_unit(area) if unit else area).T

    by_blocks(cross, len(triangles))
    return vectors


def _unit(columns: Array) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    unit: Array = columns / np.where(lengths > 0, lengths, 1)
    return unit
