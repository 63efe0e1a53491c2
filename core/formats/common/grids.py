"""Unstructured grids, as meshio and VTK hold them. Points keep their numbers, and cells their order."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.formats.common.arrays import lines_with, polygons
from deltaview.core.formats.common.repair import Warn, sound_mesh
from deltaview.core.formats.common.streams import numeric_streams
from deltaview.geometry.arrays import Array, as_indices
from deltaview.geometry.base import Geometry
from deltaview.geometry.cells import Cells
from deltaview.geometry.clouds import Points
from deltaview.geometry.face_lists import Polygons
from deltaview.geometry.rows import runs
from deltaview.geometry.stream import per_cell, per_face

_MESHIO_SHAPES = {
    "tetra": ("cells", 4),
    "tetrahedron": ("cells", 4),
    "pyramid": ("cells", 5),
    "wedge": ("cells", 6),
    "hexahedron": ("cells", 8),
    "triangle": ("faces", 3),
    "quad": ("faces", 4),
    "quadrilateral": ("faces", 4),
    "pixel": ("faces", 4),
    "polygon": ("faces", 0),
    "line": ("lines", 2),
    "curve": ("lines", 2),
    "vertex": ("points", 1),
}
"""The part that each becomes, and its corners, which come before the other nodes of a higher-order cell."""
_MIRRORED_WEDGE, _PIXEL, _VOXEL = [0, 2, 1, 3, 5, 4], [0, 1, 3, 2], [0, 1, 3, 2, 4, 5, 7, 6]
_VTK_VOXEL = 11
_VTK_TYPES = {
    4: (10, 24, 71, 78),
    5: (14, 27, 37, 74, 81),
    6: (13, 26, 32, 73, 80),
    8: (11, 12, 25, 29, 33, 72, 79),
}
"""By number of corners: linear, quadratic, Lagrange and Bézier volume cells."""
VTK_POLYHEDRA = (15, 16, 41, 42)
_HIGHER_ORDER = "cells of a higher order are drawn by their corners alone"


class GridPiece(NamedTuple):
    geometry: Geometry
    is_tag: bool = False
    """Whether it only marks nodes of a part of more dimensions, as a mesher's boundary elements do."""


def vtk_corner_counts(types: Array) -> Array:
    """For each VTK cell type; 0 for what `Cells` cannot hold."""
    counts = np.zeros(256, np.int32)
    for corners, kinds in _VTK_TYPES.items():
        counts[list(kinds)] = corners
    return counts.take(types)


def vtk_cells(warn: Warn, types: Array, sizes: Array, nodes: Array) -> Array | Polygons:
    """The volume cells among those of a VTK grid, as `Cells` takes them."""
    corners = vtk_corner_counts(types)
    if (corners != sizes).any():
        if ((corners > 0) & (corners < sizes)).any():
            warn(_HIGHER_ORDER)
        starts = np.cumsum(sizes) - sizes
        nodes = nodes[runs(starts, starts + corners)]
    if (voxels := types == _VTK_VOXEL).any():
        starts, nodes = (np.cumsum(corners) - corners)[voxels, None], nodes.copy()
        nodes[starts + np.arange(8)] = nodes[starts + _VOXEL]
    return polygons(corners[corners > 0], nodes)


def meshio_parts(warn: Warn, mesh: Any) -> dict[str, GridPiece]:
    """Its `"cells"`, `"faces"`, `"lines"` and `"points"`: those that it has, in that order."""
    given = np.asarray(mesh.points)
    positions = np.pad(given, ((0, 0), (0, 3 - given.shape[1]))) if given.shape[1:] in ((1,), (2,)) else given
    by_point = numeric_streams(warn, mesh.point_data)
    blocks: dict[str, dict[int, Array]] = {"cells": {}, "faces": {}, "lines": {}, "points": {}}
    for index, block in enumerate(mesh.cells):
        shape = re.sub(r"^vtk_lagrange_|\d+$", "", block.type.lower())
        if shape not in _MESHIO_SHAPES:
            warn(f"cells of the type {block.type!r} are left out")
        elif len(block.data):
            part, corners = _MESHIO_SHAPES[shape]
            nodes = np.asarray(block.data)
            if 0 < corners < nodes.shape[1]:
                warn(_HIGHER_ORDER)
            order = {"wedge": _MIRRORED_WEDGE, "pixel": _PIXEL}.get(shape, slice(corners or None))
            blocks[part][index] = nodes[:, order]
    parts, used = {}, np.zeros(len(positions), bool)
    for part, own in blocks.items():
        if own:
            sizes = np.repeat([each.shape[1] for each in own.values()], list(map(len, own.values())))
            nodes = as_indices(np.concatenate(list(own.values()), axis=None), len(positions), f"its {part}")
            data = {name: np.concatenate([arrays[i] for i in own]) for name, arrays in mesh.cell_data.items()}
            geometry = _geometry(
                warn, part, positions, sizes, nodes, by_point, numeric_streams(warn, data, by_point)
            )
            parts[part] = GridPiece(geometry, bool(used[nodes].all()))
            used[nodes] = True
    return parts or {"points": GridPiece(Points(positions, **by_point))}


def _geometry(
    warn: Warn,
    part: str,
    positions: Array,
    sizes: Array,
    nodes: Array,
    by_point: dict[str, Any],
    by_cell: Mapping[str, Array],
) -> Geometry:
    if part == "cells":
        return Cells(
            positions, polygons(sizes, nodes), **by_point, **{n: per_cell(v) for n, v in by_cell.items()}
        )
    if part == "faces":
        return sound_mesh(
            warn, positions, polygons(sizes, nodes), by_point | {n: per_face(v) for n, v in by_cell.items()}
        )
    if part == "lines":
        return lines_with(positions, nodes.reshape(-1, 2), by_point, dict(by_cell))
    return Points(positions[nodes], **{name: values[nodes] for name, values in by_point.items()}, **by_cell)
