"""The rotation and scale of one object, as users give them and as a matrix holds them."""

import math

import numpy as np
from pyglm import glm

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_floats

_IDENTITY = np.eye(3).tolist()

Parts = tuple[tuple[float, ...], tuple[float, ...]]
"""A unit quaternion (x, y, z, w), and the scale along each axis before it."""


def as_rotation(value: ArrayLike) -> tuple[float, ...]:
    """From a quaternion (x, y, z, w) of any length, or one of PyGLM or SciPy."""
    if isinstance(value, glm.quat | glm.dquat):  # as an array it would have w first
        value = value.x, value.y, value.z, value.w
    value = value.as_quat() if hasattr(value, "as_quat") else value
    x, y, z, w = as_floats(value, 4, "rotation, a quaternion (x, y, z, w),")
    if not (length := math.hypot(x, y, z, w)):
        raise InvalidValueError("rotation must be a quaternion (x, y, z, w) that is not zero")
    return x / length, y / length, z / length, w / length


def as_scale(value: ArrayLike) -> tuple[float, ...]:
    return as_floats(value, 3, "scale") if as_array(value, "scale").ndim else as_floats(value, 1, "scale") * 3


def composed(rotation: tuple[float, ...], scale: tuple[float, ...]) -> list[list[float]]:
    """The rows of their matrix."""
    (x, y, z, w), (a, b, c) = rotation, scale
    matrix = glm.mat3_cast(glm.dquat(w, x, y, z)) * glm.dmat3(a, 0, 0, 0, b, 0, 0, 0, c)
    rows: list[list[float]] = glm.transpose(matrix).to_list()
    return rows


def decomposed(linear: Array) -> Parts:
    """The nearest parts. A mirror is taken to be along x."""
    if linear.tolist() == _IDENTITY:  # as every new object has
        return (0.0, 0.0, 0.0, 1.0), (1.0, 1.0, 1.0)
    scale = np.linalg.norm(linear, axis=0)
    scale[0] *= -1 if np.linalg.det(linear) < 0 else 1
    left, _, right = np.linalg.svd(linear / np.where(scale == 0, 1, scale))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return as_rotation(glm.quat_cast(glm.dmat3((left @ right).T.tolist()))), tuple(scale.tolist())


def turned(rotation: tuple[float, ...], axis: ArrayLike, degrees: float) -> glm.dquat:
    x, y, z, w = rotation
    return glm.angleAxis(glm.radians(degrees), _direction(axis, "axis")) * glm.dquat(w, x, y, z)


def facing(forward: ArrayLike, up: ArrayLike) -> glm.dquat:
    """What turns -Z to `forward`, and +Y as near to `up` as it can."""
    ahead, above = _direction(forward, "the way to the target"), _direction(up, "up")
    if glm.length(glm.cross(ahead, above)) < 1e-2:  # straight up or down: any roll will do
        above = glm.dvec3(0, 0, -1) if abs(ahead.z) < 0.9 else glm.dvec3(0, 1, 0)
    return glm.quatLookAt(ahead, above)


def _direction(value: ArrayLike, what: str) -> glm.dvec3:
    vector = glm.dvec3(*as_floats(value, 3, what))
    if not glm.length(vector):
        raise InvalidValueError(f"{what} must not be zero")
    return glm.normalize(vector)
