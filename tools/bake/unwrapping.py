"""Making a UV set in which no two faces share a texel, with xatlas."""

import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deltaview.errors import Error, InvalidValueError, MissingExtraError
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.faces import Faces
from deltaview.geometry.rows import distinct
from deltaview.geometry.stream import PerElement, per_corner

_EXTENT = 1000.0  # xatlas drops faces whose area is below a fixed epsilon
_GAP = 2
"""Texels between charts, besides those that bilinear filtering reads."""
_LEAST_SIZE = 64


class _Atlas(NamedTuple):
    triangles: Array
    """Each one's new vertices."""
    uv: Array
    size: tuple[int, int]
    texels_per_unit: float


def unwrap(geometry: Geometry, size: int) -> PerElement:
    """UVs for each corner, whose charts lie apart on a map of about `size` texels a side, or more."""
    topology, box = geometry.topology, geometry.bounds
    if not isinstance(topology, Faces) or box is None or (box[0] == box[1]).all():
        raise InvalidValueError(f"{geometry!r} has no polygons to unwrap")
    points = ((geometry.positions - box[0]) * (_EXTENT / (box[1] - box[0]).max())).astype(np.float32)
    topology = topology.triangulated_for(geometry.positions)
    cut = topology.triangle_corners
    corners = np.arange(len(topology.corner_vertex)).reshape(-1, 3) if cut is None else cut.array
    atlas = _packed(points, topology.triangles.array, size)
    vertex_of = np.empty(len(topology.corner_vertex), np.int64)
    vertex_of[corners] = atlas.triangles
    torn = distinct(topology.corner_face[corners[vertex_of[corners] != atlas.triangles]])
    if len(torn):  # a seam runs across these polygons, so each becomes a chart of its own
        own = topology.corners_of(torn)
        vertex_of[own] = len(atlas.uv) + np.arange(len(own))
        flat = _flattened(points, topology, torn, own) * atlas.texels_per_unit
        atlas = _packed(np.concatenate([atlas.uv * atlas.size, flat]), vertex_of[corners], size)
        vertex_of[corners] = atlas.triangles
    return per_corner(atlas.uv[vertex_of])


def _packed(points: Array, triangles: Array, size: int) -> _Atlas:
    """Cut a mesh of 3D `points` into charts and pack them, or pack the charts that 2D ones already form."""
    if find_spec("xatlas") is None:
        raise MissingExtraError("Making UVs for a bake", "bake")
    job = points.astype(np.float32), triangles.astype(np.uint32), max(size, _LEAST_SIZE), _GAP
    done = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("xatlas_worker.py")],
        input=pickle.dumps(job),
        capture_output=True,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Error(f"xatlas could not make UVs: {cause or f'it stopped with status {done.returncode}'}")
    return _Atlas(*pickle.loads(done.stdout))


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
