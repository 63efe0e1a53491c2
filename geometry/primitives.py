"""Simple meshes with UVs. They are centred on zero, with Y up, and their faces wind outwards."""

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_floats, as_indices, as_number
from deltaview.geometry.face_lists import Polygons
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import per_corner, per_face

_MOST_SEGMENTS = 2**13


def box(size: ArrayLike = 1.0) -> Mesh:
    """Eight vertices and six flat quads, each showing a whole texture. `size` is one length or three."""
    corners = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
    faces = [(2, 0, 1, 3), (7, 5, 4, 6), (1, 0, 4, 5), (2, 3, 7, 6), (6, 4, 0, 2), (3, 1, 5, 7)]
    normals = [(-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1)]
    uv = np.tile([(0, 0), (0, 1), (1, 1), (1, 0)], (6, 1))
    return Mesh(corners * _lengths(size, 3), faces, uv=per_corner(uv), normal=per_face(normals))


def plane(size: ArrayLike = 1.0, segments: ArrayLike = 1) -> Mesh:
    """A grid of quads in the XY plane that faces +Z, with vertices row by row from the top left."""
    columns, rows = _counts(segments, least=1)
    uv = _uv_grid(columns, rows)
    positions = np.zeros((len(uv), 3))
    positions[:, :2] = (uv - 0.5) * (1, -1) * _lengths(size, 2)
    return Mesh(positions, _quads(columns, rows), uv=uv)


def sphere(radius: float = 1.0, segments: ArrayLike = (48, 24)) -> Mesh:
    """A closed sphere with `segments` around and from pole to pole. Its UVs are equirectangular."""
    columns, rows = _counts(segments, least=3)
    uv, quads = _uv_grid(columns, rows), _quads(columns, rows)
    around, down = (uv * (2 * np.pi, np.pi)).T
    points = np.stack([-np.sin(around) * np.sin(down), np.cos(down), -np.cos(around) * np.sin(down)], axis=1)
    row, column = np.divmod(np.arange(len(uv)), columns + 1)
    vertex = np.clip(1 + (row - 1) * columns + column % columns, 0, 1 + (rows - 1) * columns)
    keep = vertex[quads] != np.roll(vertex[quads], 1, axis=1)  # the quads at the poles are triangles
    positions = np.empty((vertex[-1] + 1, 3))
    positions[vertex] = points * as_number(radius, "radius", 0)
    return Mesh(positions, Polygons(keep.sum(axis=1), vertex[quads[keep]]), uv=per_corner(uv[quads[keep]]))


def torus(radius: float = 1.0, tube: float = 0.4, segments: ArrayLike = (64, 32)) -> Mesh:
    """A closed torus around the Z axis, with `segments` around the ring and around the tube."""
    columns, rows = _counts(segments, least=3)
    uv, quads = _uv_grid(columns, rows), _quads(columns, rows)
    row, column = np.divmod(np.arange(len(uv)), columns + 1)
    around, across = (uv[(row < rows) & (column < columns)] * 2 * np.pi).T
    radius, tube = as_number(radius, "radius", 0), as_number(tube, "tube", 0)
    out = radius + tube * np.cos(across)
    positions = np.stack([out * np.cos(around), out * np.sin(around), -tube * np.sin(across)], axis=1)
    return Mesh(positions, (row % rows * columns + column % columns)[quads], uv=per_corner(uv[quads]))


def cylinder(radius: float = 0.5, height: float = 1.0, segments: int = 48) -> Mesh:
    """A closed cylinder around the Z axis."""
    radius, half = as_number(radius, "radius", 0), as_number(height, "height", 0) / 2
    return revolved([(0, -half), (radius, -half), (radius, half), (0, half)], segments)


def cone(radius: float = 0.5, height: float = 1.0, segments: int = 48) -> Mesh:
    """A closed cone that points along +Z."""
    radius, half = as_number(radius, "radius", 0), as_number(height, "height", 0) / 2
    return revolved([(0, -half), (radius, -half), (0, half)], segments)


def revolved(outline: ArrayLike, segments: int, normals: Array | None = None) -> Mesh:
    """What rows of (radius, z), bottom first, sweep around Z. Without `normals`, each row is a hard edge."""
    columns, outline = _counts(segments, least=3)[0], np.asarray(outline, float)
    uv, quads = _uv_grid(columns, len(outline) - 1), _quads(columns, len(outline) - 1)[:, ::-1]
    row, column = np.divmod(np.arange(len(uv)), columns + 1)
    around = np.column_stack([np.cos(2 * np.pi * (uv[:, 0] % 1)), np.sin(2 * np.pi * (uv[:, 0] % 1))])

    def swept(parts: Array, at: Array) -> Array:
        return np.concatenate([parts[..., :1] * around[at], parts[..., 1:]], axis=-1)

    steps = np.diff(outline, axis=0)
    ring = np.cumsum([0, *steps.any(axis=1)])  # a repeated row is the same vertices
    names = ring[row] * columns + column % columns * (outline[row, 0] != 0)  # and one on the axis is one
    _, first, vertex = np.unique(names, return_index=True, return_inverse=True)
    keep = vertex[quads] != np.roll(vertex[quads], 1, axis=1)
    keep &= keep.sum(axis=1, keepdims=True) > 2
    corners, sizes = quads[keep], keep.sum(axis=1)
    if normals is None:
        outward = steps[:, ::-1] * (1, -1) / np.linalg.norm(steps, axis=1, keepdims=True).clip(1e-300)
        parts = outward[np.nonzero(keep)[0] // columns]
    else:
        parts = normals[row[corners]]
    return Mesh(
        swept(outline[row[first]], first),
        Polygons(sizes[sizes > 0], vertex[corners]),
        normal=per_corner(swept(parts, corners)),
        uv=per_corner(uv[corners] * (1, -1) + (0, 1)),
    )


def _uv_grid(columns: int, rows: int) -> Array:
    u, v = np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))
    return np.stack([u.ravel(), v.ravel()], axis=1)


def _quads(columns: int, rows: int) -> Array:
    top_left = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).reshape(-1, 1)
    quads: Array = top_left + np.array([0, columns + 1, columns + 2, 1])
    return quads


def _lengths(size: ArrayLike, count: int) -> tuple[float, ...]:
    return as_floats(size, count if as_array(size, "size").ndim else 1, "size")


def _counts(segments: ArrayLike, least: int) -> list[int]:
    counts = as_indices(segments, _MOST_SEGMENTS + 1, "segments")
    if counts.shape not in ((1,), (2,)) or counts.min() < least:
        raise InvalidValueError(f"segments must be one or two counts of at least {least}, not {segments!r}")
    return [int(counts[0]), int(counts[-1])]
