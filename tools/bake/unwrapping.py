"""Making a UV set in which no two faces share a texel, with xatlas."""

from typing import Any

import numpy as np

from deltaview.errors import InvalidValueError, MissingExtraError
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.faces import Faces
from deltaview.geometry.rows import distinct
from deltaview.geometry.stream import PerElement, per_corner

_EXTENT = 1000.0  # xatlas drops faces whose area is below a fixed epsilon
_GAP = 2
"""Texels between charts, besides those that bilinear filtering reads."""
_LEAST_SIZE = 64


def unwrap(geometry: Geometry, size: int) -> PerElement:
    """UVs for each corner, whose charts lie apart on a map of about `size` texels a side, or more."""
    topology, box = geometry.topology, geometry.bounds
    if not isinstance(topology, Faces) or box is None or (box[0] == box[1]).all():
        raise InvalidValueError(f"{geometry!r} has no polygons to unwrap")
    points = ((geometry.positions - box[0]) * (_EXTENT / (box[1] - box[0]).max())).astype(np.float32)
    topology = topology.triangulated_for(geometry.positions)
    cut = topology.triangle_corners
    corners = np.arange(len(topology.corner_vertex)).reshape(-1, 3) if cut is None else cut.array
    atlas = _xatlas().Atlas()
    atlas.add_mesh(points, topology.triangles.array.astype(np.uint32))
    vertices, uv = _packed(atlas, size)
    vertex_of = np.empty(len(topology.corner_vertex), np.int64)
    vertex_of[corners] = vertices
    torn = distinct(topology.corner_face[corners[vertex_of[corners] != vertices]])
    if len(torn):  # a seam runs across these polygons, so each becomes a chart of its own
        own = topology.corners_of(torn)
        vertex_of[own] = len(uv) + np.arange(len(own))
        flat = _flattened(points, topology, torn, own) * atlas.texels_per_unit
        texels = np.concatenate([uv * (atlas.width, atlas.height), flat])
        atlas = _xatlas().Atlas()
        atlas.add_uv_mesh(texels.astype(np.float32), vertex_of[corners].astype(np.uint32))
        vertex_of[corners], uv = _packed(atlas, size)
    return per_corner(uv[vertex_of])


def _packed(atlas: Any, size: int) -> tuple[Array, Array]:
    """Each triangle's new vertices, and their UVs."""
    options = _xatlas().PackOptions()
    options.resolution, options.padding = max(size, _LEAST_SIZE), _GAP
    atlas.generate(pack_options=options)
    _, triangles, uv = atlas[0]
    return triangles, uv


def _flattened(points: Array, topology: Faces, faces: Array, corners: Array) -> Array:
    """The `corners` of these polygons, each in its own plane, and scattered: xatlas joins equal UVs."""
    sizes = topology.face_start[faces + 1] - topology.face_start[faces]
    starts = sizes.cumsum() - sizes
    here, there = (
        points[topology.corner_vertex[each]].astype(float)
        for each in (corners, topology.next_corner[corners])
    )
    first = here[starts].repeat(sizes, axis=0)
    normals = np.add.reduceat(np.cross(here - first, there - first), starts)
    axes = np.linalg.svd(normals[:, None])[2][:, 1:]  # two unit vectors across each normal
    flat = np.einsum("nij,nj->ni", axes.repeat(sizes, axis=0), here - first)
    offsets = np.random.default_rng(0).uniform(0, _EXTENT, (len(faces), 2))
    return np.asarray(flat + offsets.repeat(sizes, axis=0))


def _xatlas() -> Any:
    try:
        import xatlas
    except ImportError:
        raise MissingExtraError("Making UVs for a bake", "bake") from None
    return xatlas
