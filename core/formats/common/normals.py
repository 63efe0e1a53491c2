"""The normals that files imply: flat faces, and smoothing groups."""

import numpy as np

from deltaview.geometry.arrays import Array, unit_columns
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.smoothing import cosine_of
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


def angle_normals(mesh: Mesh, degrees: float) -> Array:
    """For each corner, as `smooth_angle` has it: smooth across the edges that are no sharper than that."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    faces, flat = mesh.topology, flat_normals(mesh)
    here, following = faces.corner_vertex.astype(np.int64), faces.next_corner
    edges, backwards = here << 32 | here[following], here[following] << 32 | here
    order = edges.argsort()
    across = order.take(edges.searchsorted(backwards, sorter=order), mode="clip")
    a, b = flat[faces.corner_face], flat[faces.corner_face[across]]
    gentle = (np.einsum("ij,ij->i", a, b) >= cosine_of(degrees)) | ~(a.any(axis=1) & b.any(axis=1))
    corners = np.flatnonzero(gentle & (edges[across] == backwards))
    links = coo_array((np.ones(len(corners)), (corners, following[across[corners]])), (len(here),) * 2)
    return smoothed(mesh, connected_components(links, directed=False)[1])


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
    return unit_columns(sums * (np.abs(sums).max(axis=0) > 1e-4 * sizes)).T


def _face_vectors(mesh: Mesh, unit: bool) -> Array:
    """(F, 3): at right angles to each face, and twice as long as its area, or of unit length."""
    faces = mesh.topology
    if faces.kind == "triangles":
        return _triangle_vectors(mesh.positions, faces.triangles.array, unit)
    faces = mesh.triangulated() if faces.is_edited else faces  # edits store triangles out of order
    first_triangles = faces.face_start[:-1] - 2 * np.arange(faces.face_count)
    vectors = np.add.reduceat(
        _triangle_vectors(mesh.positions, faces.triangles.array, unit=False), first_triangles
    )
    return unit_columns(vectors.T).T if unit else vectors


def _triangle_vectors(positions: Array, triangles: Array, unit: bool) -> Array:
    vectors = np.empty((len(triangles), 3), np.float32 if unit else float)

    def cross(rows: slice) -> None:
        a, b, c = (positions.take(corner, axis=0) for corner in triangles[rows].T)
        u, v = (b - a).T.astype(float, "C"), (c - a).T.astype(float, "C")
        area = np.array([u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]])
        vectors[rows] = (unit_columns(area) if unit else area).T

    by_blocks(cross, len(triangles))
    return vectors


def unit_rows(rows: Array, stand_in: tuple[float, ...]) -> Array:
    """`rows` at unit length, with `stand_in` for those that have no direction."""
    unit = unit_columns(np.nan_to_num(rows).T.astype(float)).T
    return np.where(unit.any(axis=1, keepdims=True), unit, stand_in)
