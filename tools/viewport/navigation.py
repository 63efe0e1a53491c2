"""Moves of a camera. It turns about its own `up`, so the horizon stays level."""

import math

import numpy as np
from pyglm import glm

from deltaview.core.scene.camera import Camera
from deltaview.geometry.arrays import Array

SIDES: dict[str, tuple[float, float, float]] = {"front": (0, 0, 1), "right": (1, 0, 0), "top": (0, 1, 0)}
"""Towards the camera, as (right, up, front)."""

_POLE = 1e-6  # radians: this far from straight down, `up` still says which way the picture is turned
_NEAREST, _FARTHEST = 1e-9, 1e15


def orbit(camera: Camera, across: float, down: float) -> None:
    """Turn the scene about the target, by radians."""
    right, up = camera.view((1, 1)).right, glm.normalize(glm.dvec3(*camera.up))
    arm = glm.dvec3(*(camera.position - camera.target))
    from_pole = math.atan2(glm.length(glm.cross(arm, up)), glm.dot(arm, up))
    tilt = min(max(from_pole - down, _POLE), math.pi - _POLE) - from_pole
    turn = glm.dmat3(glm.rotate(glm.rotate(glm.dmat4(), -across, up), tilt, right))
    camera.position = camera.target + np.array(turn * arm)


def pan(camera: Camera, shift: Array) -> None:
    camera.position, camera.target = camera.position + shift, camera.target + shift


def zoom(camera: Camera, pivot: Array, factor: float) -> None:
    """Scale the distance to `pivot`, which stays at its pixel."""
    extent = factor * (camera.height or math.dist(camera.position, camera.target))
    if extent > _FARTHEST if factor > 1 else extent < _NEAREST * max(np.abs(pivot).max(), _NEAREST):
        return
    target = pivot + (camera.target - pivot) * factor
    if camera.height is None:
        camera.position, camera.target = pivot + (camera.position - pivot) * factor, target
    else:  # coming closer would only cut things away
        forward, shift = np.array(camera.view((1, 1)).forward), target - camera.target
        pan(camera, shift - forward * (shift @ forward))
        camera.height *= factor


def look_from(camera: Camera, side: str, up: str) -> None:
    right, above, front = SIDES[side]
    front = front or above * _POLE
    direction = (right, above, front) if up == "y" else (right, -front, above)
    camera.up = (0, 1, 0) if up == "y" else (0, 0, 1)
    camera.position = camera.target + np.multiply(direction, math.dist(camera.position, camera.target))


def look_from_behind(camera: Camera) -> None:
    camera.position = 2 * camera.target - camera.position


def stand_up(camera: Camera, up: str) -> None:
    """Make `up` the upward axis in place of the other, and keep the angles to the ground."""
    x, y, z = camera.position - camera.target
    camera.position = camera.target + ((x, z, -y) if up == "y" else (x, -z, y))
    camera.up = (0, 1, 0) if up == "y" else (0, 0, 1)


def stand_back(camera: Camera, box: Array | None) -> None:
    """Take an orthographic camera out of `box`, which it would cut open. Nothing else changes."""
    if camera.height is not None and camera.near is None and box is not None:
        arm = camera.position - camera.target
        reach, distance = np.linalg.norm(np.abs(box - camera.target).max(axis=0)), np.linalg.norm(arm)
        if distance < reach:
            camera.position = camera.target + arm * (1.1 * reach / distance)


def toggle_projection(camera: Camera) -> None:
    """Between perspective and orthographic. What is as far away as the target keeps its size."""
    arm, opening = camera.position - camera.target, 2 * math.tan(math.radians(camera.fov / 2))
    distance = np.linalg.norm(arm)
    if camera.height is None:
        camera.height = distance * opening
    else:
        camera.position, camera.height = camera.target + arm * (camera.height / opening / distance), None
