"""USD's simple prims as meshes."""

from typing import Any

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays
from deltaview.geometry.arrays import Array
from deltaview.geometry.primitives import box, plane, revolved

SOLIDS = ("Cube", "Plane", "Sphere", "Cone", "Cylinder", "Cylinder_1", "Capsule", "Capsule_1")

_AROUND, _QUARTER = 48, 12
_FROM_Z = {"X": [2, 0, 1, 3], "Y": [1, 2, 0, 3], "Z": [0, 1, 2, 3]}


def solid(prim: Any, time: float) -> GeometryArrays:
    def get(*names: str) -> Any:
        return next(prim.GetAttribute(name).Get(time) for name in names if prim.HasAttribute(name))

    kind = prim.GetTypeName().removesuffix("_1")
    if kind == "Cube":
        return GeometryArrays.of(box(get("size")))
    if kind == "Sphere":
        return _rounded(_arc(get("radius"), 0, -2, 2 * _QUARTER))
    if kind == "Plane":
        size = get("width"), get("length")
        shape = GeometryArrays.of(plane(size if get("axis") == "Z" else size[::-1]))
    else:
        low, high, half = get("radiusBottom", "radius"), get("radiusTop", "radius"), get("height") / 2
        if kind == "Capsule":
            shape = _rounded(np.vstack([_arc(low, -half, -2, _QUARTER, -1), _arc(high, half, -1, _QUARTER)]))
        else:
            high = 0 if kind == "Cone" else high
            shape = GeometryArrays.of(revolved([(0, -half), (low, -half), (high, half), (0, half)], _AROUND))
    return shape.placed(np.eye(4)[None, _FROM_Z.get(get("axis"), _FROM_Z["Z"])])


def _arc(radius: float, height: float, start: int, steps: int, stop: int = 0) -> Array:
    """WorldMesh of a circle's right half. `start` and `stop` count quarter turns from its top."""
    angles = np.pi / 2 * np.linspace(start + 1, stop + 1, steps + 1)
    out, up = np.cos(angles).round(15), np.sin(angles)
    return np.stack([radius * out, height + radius * up, out, up], axis=1)


def _rounded(profile: Array) -> GeometryArrays:
    """From rows of radius, z and the normal's two parts."""
    return GeometryArrays.of(revolved(profile[:, :2], _AROUND, profile[:, 2:]))
