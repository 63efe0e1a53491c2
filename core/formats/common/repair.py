"""Leaving out the bad elements of a file, so that the rest is drawn.

Vertices keep their numbers, since skins, morphs and creases go by them. For sound data, this costs one pass
over each built-in stream.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray, polygons
from deltaview.core.formats.common.normals import flat_normals, vertex_normals
from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import LARGEST, Array, as_indices, is_finite
from deltaview.geometry.face_lists import Polygons
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import Domain, PerElement

Warn = Callable[[str], None]

_STAND_INS: dict[str, Any] = {"normal": (0, 0, 1), "tangent": 0, "uv": 0, "uv1": 0, "color": 1}
"""For the rows of built-in streams that are not finite. In any other stream, NaN is a value like the rest."""


def sound_mesh(warn: Warn, positions: Array, faces: Array | Polygons, streams: Mapping[str, Any]) -> Mesh:
    """`Mesh(positions, faces, **streams)`, after `repaired` if it needs that."""
    given = {
        name: StreamArray(v.values, v.domain) if isinstance(v, PerElement) else StreamArray(v, Domain.VERTEX)
        for name, v in streams.items()
        if v is not None
    }
    if "normal" in given and is_blank(given["normal"].array):
        del given["normal"]
        streams = {**streams, "normal": None}
    short = isinstance(faces, Polygons) and faces.sizes.min(initial=3) < 3
    if not (short or _unsound(given)):
        try:
            return Mesh(positions, faces, **streams)
        except InvalidValueError:  # `Mesh` looks at the positions anyway
            if is_finite(positions):
                raise
    if isinstance(faces, Polygons):
        sizes, corners = faces.sizes, faces.vertices
    else:
        sizes, corners = np.full(len(faces), faces.shape[1]), faces.ravel()
    corners = as_indices(corners, len(positions), "faces")
    arrays = repaired(warn, GeometryArrays(positions, given, sizes, corners))[0]
    mended = {name: PerElement(*values) for name, values in arrays.streams.items()}
    return Mesh(arrays.positions, polygons(arrays.sizes, arrays.corners), **mended)


def sound_streams(warn: Warn, streams: Mapping[str, Any]) -> dict[str, Array]:
    """The streams of points, lines or instances. Their positions need no repair: they may have gaps."""
    given = {name: StreamArray(v, Domain.VERTEX) for name, v in streams.items() if v is not None}
    arrays = repaired(warn, GeometryArrays(np.empty((0, 3)), given))[0]
    return {name: values.array for name, values in arrays.streams.items()}


def repaired(warn: Warn, arrays: GeometryArrays) -> tuple[GeometryArrays, Array | None]:
    """`arrays` without the faces that cannot be drawn, and the numbers of the others (`None` for all)."""
    kept = None
    if len(arrays.sizes) and (arrays.sizes.min() < 3 or not is_finite(arrays.positions)):
        kept = np.flatnonzero(drawable_faces(warn, arrays.positions, arrays.sizes, arrays.corners))
        arrays = replace(arrays.subset(kept), positions=finite_positions(arrays.positions))
    for name in _unsound(arrays.streams):
        values, domain = arrays.streams[name]
        bad = ~finite_rows(values)
        warn(f"the {name} is replaced where it is not finite: {bad.sum():,} of {len(bad):,} rows")
        stand_in = _derived_normals(arrays, domain) if name == "normal" and len(arrays.sizes) else None
        mended = np.where(bad[:, None], _STAND_INS[name] if stand_in is None else stand_in, values)
        streams = arrays.streams | {name: StreamArray(mended, domain)}
        if name == "tangent" and len(arrays.sizes):  # the engine derives them
            del streams[name]
        arrays = replace(arrays, streams=streams)
    return arrays, kept


def is_blank(normals: Array) -> bool:
    """Whether all are zero, as exporters write those that were never worked out."""
    return not ((normals.size and normals.item(0)) or normals.any())


def drawable_faces(warn: Warn, positions: Array, sizes: Array, corners: Array) -> Array:
    """A mask of the faces that have three or more vertices, all of them finite."""
    short, spoiled = sizes < 3, np.zeros(len(sizes), bool)
    spoiled[np.arange(len(sizes)).repeat(sizes)[~finite_rows(positions)[corners]]] = True
    for faces, cause in ((short, "fewer than 3 vertices"), (spoiled & ~short, "a vertex that is not finite")):
        if faces.any():
            warn(f"faces with {cause} are left out: {faces.sum():,} of {len(faces):,}")
    return np.asarray(~(short | spoiled))


def finite_positions(positions: Array) -> Array:
    """Vertices that are not finite go to the first that is, where they do not widen the bounds."""
    good = finite_rows(positions)
    return np.where(good[:, None], positions, positions[good.argmax()] if good.any() else 0)


def finite_rows(values: Array) -> Array:
    return np.asarray((np.abs(values) < LARGEST).all(axis=tuple(range(1, values.ndim))))


def _unsound(streams: Mapping[str, StreamArray]) -> list[str]:
    return [
        name
        for name, (array, _) in streams.items()
        if name in _STAND_INS and not (is_finite(array) or finite_rows(array).all())
    ]


def _derived_normals(arrays: GeometryArrays, domain: Domain) -> Array:
    mesh = Mesh(arrays.positions, polygons(arrays.sizes, arrays.corners))
    if domain is Domain.VERTEX:
        return vertex_normals(mesh)
    return flat_normals(mesh).repeat(arrays.sizes if domain is Domain.CORNER else 1, axis=0)
