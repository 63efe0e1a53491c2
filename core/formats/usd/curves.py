"""BasisCurves as polylines. Each cubic span is drawn in a few steps, at a cost that follows the points."""

from dataclasses import replace
from typing import Any

import numpy as np
from pxr import UsdGeom

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray, polylines
from deltaview.core.formats.common.reading import Reading
from deltaview.geometry.arrays import Array

_STEPS = 4
"""For each control point by which a span advances."""
_BASES = {  # the rows multiply 1, t, t² and t³; then how far apart spans start
    "bezier": (np.array([(1, 0, 0, 0), (-3, 3, 0, 0), (3, -6, 3, 0), (-1, 3, -3, 1)]), 3),
    "bspline": (np.array([(1, 4, 1, 0), (-3, 0, 3, 0), (3, -6, 3, 0), (-1, 3, -3, 1)]) / 6, 1),
    "catmullRom": (np.array([(0, 2, 0, 0), (-1, 0, 1, 0), (2, -5, 4, -1), (-1, 3, -3, 1)]) / 2, 1),
}


def drawn(reading: Reading, prim: Any, shape: GeometryArrays, lengths: Array) -> GeometryArrays:
    """`shape` has a row for each control point, and `lengths` has each curve's number of them."""
    kind, name, wrap = (prim.GetAttribute(attribute).Get() for attribute in ("type", "basis", "wrap"))
    if kind != "linear" and len(lengths):
        basis, stride = _BASES.get(name, _BASES["bezier"])
        pinned = wrap == "pinned" and stride == 1
        spans, rest = np.divmod(lengths - (0 if wrap == "periodic" else 1 if pinned else 4 - stride), stride)
        if name not in _BASES or rest.any() or spans.min() < 1:
            reading.warn(f"{prim.GetPath()} is drawn as its control polygons, which do not fit its basis")
        elif _is_deformed(prim):
            reading.warn("cubic curves that a skeleton deforms are drawn as their control polygons")
        else:
            steps = _STEPS * stride
            counts = spans * steps + (wrap != "periodic")
            curve = np.arange(len(lengths)).repeat(counts)
            along = (np.arange(len(curve)) - (counts.cumsum() - counts)[curve]) / steps
            span = np.minimum(along.astype(int), spans[curve] - 1)
            weights = (along - span)[:, None] ** np.arange(4) @ basis
            points, last = (span * stride - pinned)[:, None] + np.arange(4), lengths[curve, None] - 1
            if pinned:
                _fold_ends(weights, points[:, 0] < 0, points[:, 3] > last[:, 0])
            rows = points % (last + 1) + (lengths.cumsum() - lengths)[curve, None]
            streams = {
                n: StreamArray(_mixed(v.array, rows, weights), v.domain) for n, v in shape.streams.items()
            }
            shape, lengths = GeometryArrays(_mixed(shape.positions, rows, weights), streams), counts
    segments = polylines(lengths, np.arange(len(shape.positions)))
    if wrap == "periodic":
        stops = np.cumsum(lengths)
        segments = np.vstack([segments, np.stack([stops - 1, stops - lengths], axis=1)])
    return replace(shape, segments=segments)


def _is_deformed(prim: Any) -> bool:
    joints = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("skel:jointIndices")
    shapes = prim.GetAttribute("skel:blendShapes")
    return any(each and each.HasAuthoredValue() for each in (joints, shapes))


def _fold_ends(weights: Array, before: Array, after: Array) -> None:
    """A pinned curve has one more point past each end: its neighbour's mirror image in that end."""
    weights[before, :3] += weights[before, :1] * (-1, 2, -1)
    weights[after, 1:] += weights[after, 3:] * (-1, 2, -1)


def _mixed(values: Array, rows: Array, weights: Array) -> Array:
    """Integers are labels, so they are those of the heaviest point."""
    if values.dtype.kind != "f":
        weights = np.eye(4, dtype=int)[weights.argmax(axis=1)]
    mixed: Array = np.einsum("ij,ij...->i...", weights, values[rows]).astype(values.dtype)
    return mixed
