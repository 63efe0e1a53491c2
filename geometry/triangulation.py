"""Triangulating polygons. A polygon of n corners always gives n - 2, in face order."""

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import distinct, runs


def fan_corners(face_start: Array) -> Array:
    """(T, 3) corners of the triangles that fan out from each face's first corner."""
    second = runs(face_start[:-1] + 1, face_start[1:] - 1).astype(np.int32)
    first = face_start[:-1].repeat(np.diff(face_start) - 2)
    return np.stack([first, second, second + 1], axis=1)


def triangulated(corner_vertex: Array, face_start: Array, positions: Array | None) -> Array:
    """(T, 3) corners: fans, but ear clipping for a face of over four that its fan would not cover."""
    fans = fan_corners(face_start)
    if positions is None or np.diff(face_start).max(initial=0) <= 4:
        return fans
    triangles = retriangulated(positions, corner_vertex, face_start, fans, corner_vertex.take(fans))
    return fans if triangles is None else triangles


def retriangulated(
    positions: Array, corner_vertex: Array, face_start: Array, fans: Array, fan_vertices: Array
) -> Array | None:
    """`fans`, with other triangles for each face that its fan would not cover; `None` if there is none."""
    areas = _areas(positions, fan_vertices)
    first = face_start - 2 * np.arange(len(face_start))
    normals = np.add.reduceat(areas, first[:-1], axis=1)
    folded = np.flatnonzero((areas * normals.repeat(np.diff(first), axis=1)).sum(axis=0) < 0)
    if not len(folded):
        return None
    faces = distinct(np.searchsorted(first, folded, side="right") - 1)
    is_quad = first[faces + 1] - first[faces] == 2
    corners = fans.copy()
    quads = faces[is_quad]  # a quad has only one other diagonal
    corners[first[quads]] = face_start[quads, None] + [1, 2, 3]
    corners[first[quads] + 1] = face_start[quads, None] + [1, 3, 0]
    for face in faces[~is_quad]:
        start, stop = face_start[face : face + 2]
        triangles = _ear_clipped(positions[corner_vertex[start:stop]].astype(float), normals[:, face])
        corners[first[face] : first[face + 1]] = start + triangles
    return corners


def face_normals(positions: Array, corner_vertex: Array, face_start: Array) -> Array:
    """(F, 3) unit normals; zero for a face with no area."""
    first = face_start[:-1] - 2 * np.arange(len(face_start) - 1)
    normals = np.add.reduceat(_areas(positions, corner_vertex.take(fan_corners(face_start))), first, axis=1).T
    unit: Array = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-300)
    return unit


def _areas(positions: Array, triangles: Array) -> Array:
    """(3, T): each triangle's normal, as long as twice its area."""
    a, b, c = (positions.take(column, axis=0).T.astype(float) for column in triangles.T)
    u, v = b - a, c - a
    return np.array([u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]])


def _ear_clipped(points: Array, normal: Array) -> Array:
    from mapbox_earcut import triangulate_float64

    flat = np.ascontiguousarray(np.delete(points - points[0], np.abs(normal).argmax(), axis=1))
    found = triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)[: len(flat) - 2]
    # Collinear corners are left out. They get empty triangles, by which an edit to one finds the face.
    triangles = np.zeros((len(flat) - 2, 3), np.int32)
    spare = np.setdiff1d(np.arange(len(flat)), found)[: len(triangles) - len(found)]
    triangles[len(triangles) - len(spare) :] = spare[:, None]
    triangles[: len(found)] = np.sort(found, axis=1)  # corners in the polygon's order keep its winding
    return triangles
