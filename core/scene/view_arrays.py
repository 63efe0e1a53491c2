"""The views of many perspective cameras at once, in NumPy: what `Camera.view` gives, ten times faster."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from deltaview.core.scene.camera import Camera, default_near, perspective_columns
from deltaview.geometry.arrays import Array

_VECTORS = itemgetter("position", "target", "up")
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


class ViewArrays(NamedTuple):
    """The fields of `View`, with a row for each camera."""

    cameras: Array
    """Their places in the list that was given."""
    eye: Array
    right: Array
    up: Array
    forward: Array
    clip_from_relative: Array


def view_arrays(cameras: Sequence[Camera], size: tuple[int, int]) -> ViewArrays:
    """Of the plain perspective cameras. The others, and any in a special or invalid pose, are left out."""
    places = [
        place
        for place, camera in enumerate(cameras)
        if type(camera) is Camera
        and camera.height is None
        and camera._projection is None
        and (camera._mount is None or camera._mount._scene)
    ]
    plain = [cameras[place] for place in places]
    vectors = np.concatenate([np.empty(0), *[v for camera in plain for v in _VECTORS(vars(camera))]])
    with np.errstate(all="ignore"):  # what is not finite at the end is left out
        eye, target, given_up = _followed(plain, vectors.reshape(-1, 3, 3)).transpose(1, 0, 2)
        distance = _lengths(target - eye)
        forward = (target - eye) / distance
        right = _cross(forward, given_up)
        regular = _lengths(right)[:, 0] > 1e-6 * _lengths(given_up)[:, 0]
        right /= _lengths(right)
        up = _cross(right, forward)
        matrix = _projections(plain, size[0] / size[1], distance[:, 0])
        matrix[..., :3] = matrix[..., :3] @ np.stack([right, up, -forward], axis=1)
    kept = regular & np.isfinite(matrix).all(axis=(1, 2))
    return ViewArrays(*(array[kept] for array in (np.array(places, int), eye, right, up, forward, matrix)))


def _followed(cameras: list[Camera], vectors: Array) -> Array:
    """Each position, target and up, moved as by `Camera._move_with`, which a camera runs when it is read."""
    rows = [row for row, camera in enumerate(cameras) if camera._mount is not None]
    if not rows:
        return vectors
    mounts = [mount for row in rows if (mount := cameras[row]._mount) is not None]
    scene = mounts[0].scene
    if all([mount._scene is scene for mount in mounts]):  # noqa: C419
        scene.transforms.resolve()
        now = scene.transforms.world[[mount._slot for mount in mounts]]
    else:
        now = np.array([mount.world_transform for mount in mounts])
    before = np.concatenate([cameras[row]._pose for row in rows]).reshape(-1, 4, 4)
    turns = np.array([cameras[row]._turns for row in rows])
    turn = np.where(turns[:, None, None], _rotations(before).transpose(0, 2, 1) @ _rotations(now), np.eye(3))
    is_point = np.array([[1], [1], [0]])
    start, end = is_point * before[:, None, :3, 3], is_point * now[:, None, :3, 3]
    vectors[rows] = (vectors[rows] - start) @ turn + end
    return vectors


def _rotations(poses: Array) -> Array:
    """With the axes in the rows, taken from z and y."""
    right = _cross(poses[:, :3, 1], poses[:, :3, 2])
    right, back = right / _lengths(right), poses[:, :3, 2] / _lengths(poses[:, :3, 2])
    return np.stack([right, _cross(back, right), back], axis=1)


def _projections(cameras: list[Camera], aspect: float, distances: Array) -> Array:
    """NaN where `near` and `far` are not valid. Cameras tend to share a few lenses."""
    keys = [(camera.fov, camera._lens, camera.near, camera.far) for camera in cameras]
    examples = dict(zip(keys, cameras, strict=True))
    numbers = {key: number for number, key in enumerate(examples)}
    table = np.array([(*each._lens_for(aspect), each.near, each.far) for each in examples.values()], float)
    *lens, near, far = table.reshape(-1, 7)[[numbers[key] for key in keys]].T  # None has become NaN
    near, far = np.where(np.isnan(near), default_near(distances), near), np.where(np.isnan(far), np.inf, far)
    columns = perspective_columns(lens, np.where((near > 0) & (near < far), near, np.nan), far)
    return np.stack(np.broadcast_arrays(*columns), axis=1).reshape(-1, 4, 4).transpose(0, 2, 1)


def _cross(a: Array, b: Array) -> Array:
    """`np.cross`, in a third of its time."""
    product: Array = a.take(_NEXT, 1) * b.take(_LAST, 1) - a.take(_LAST, 1) * b.take(_NEXT, 1)
    return product


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return lengths
