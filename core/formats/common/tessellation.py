"""A NURBS as the mesh or lines that are drawn for it, made on the host so that saving needs no device."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from deltaview.core.formats.common.normals import unit_rows
from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Lines
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import per_face
from deltaview.geometry.surfaces.nurbs import Nurbs
from deltaview.geometry.surfaces.splines import Spline, make_basis, tessellate

_POLE = 1e-5  # as in spline_axes.slang


def tessellated(surface: Nurbs) -> Mesh | Lines:
    bases = tuple(map(make_basis, surface.shape, surface.degree, surface.periodic, surface.knots, "uv"))
    spline = tessellate(bases, surface.weights, surface.levels)
    stencils, faces = spline.tessellation.stencils, spline.tessellation.faces
    first = surface.positions[0].astype(float)  # the weights have 32 bits, too few for far coordinates
    points = surface.positions - first
    positions = (stencils @ points + first).astype(surface.positions.dtype)
    streams: dict[str, Any] = {}
    for name in [name for name in surface if name != "position"]:
        if surface.domain(name) == "face":
            streams[name] = per_face(surface[name][spline.tessellation.parents])
        elif surface.domain(name) == "vertex":
            streams[name] = stencils @ surface[name]
    if len(bases) == 1:
        return Lines(positions, faces, **streams)
    u, v = spline.parameters.T
    return Mesh(
        positions, faces, **{"uv": np.stack([u, 1 - v], 1), "normal": _normals(spline, points)} | streams
    )


def _normals(spline: Spline, points: Array) -> Array:
    """Where an edge has shrunk to a pole, its derivative is that of the edge next to it."""
    stencils = spline.tessellation.stencils
    u, v, next_u, next_v = (
        csr_array((slopes, stencils.indices, stencils.indptr), stencils.shape) @ points
        for slopes in spline.slopes.T
    )
    axes = [
        np.where((np.abs(own).max(axis=1) < _POLE * np.abs(other).max(axis=1))[:, None], other, own)
        for own, other in ((u, next_u), (v, next_v))
    ]
    return unit_rows(np.cross(*axes), (0, 0, 1))
