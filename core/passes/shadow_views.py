"""Where lights look from to draw their shadow maps. No device is involved.

Maps are fitted to the casters and never to the camera, which moves for free. Where a few casters, such as a
floor, dwarf the rest, a directional light has a second view: a close-up of the smaller casters.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from pyglm import glm

from deltaview.core.scene.lights import AreaLight, DirectionalLight, PointLight, SpotLight
from deltaview.core.scene.view import View
from deltaview.core.update.lighting import Lamp, split
from deltaview.geometry.arrays import Array

PARALLEL, CONE, CUBE = 1, 2, 3  # as in lights.slang
_BORDER = 3
"""Texels round a face, for the filter."""
_CLOSE_UP_BORDER = 12
"""Twice that of shadows.slang, so that the blurred edge of a shadow is inside too."""
_FINEST = 2**21
"""The most texels of a close-up across the whole scene. Past it, 32 bits let a floor shade itself."""
_FIT_STEPS = 16
"""The casters' box is snapped to a grid with at least so many steps along it, and grows by at most two."""
_WIDEST_CONE = 60  # degrees from the axis; a wider spot light gets a cube map
_SPREAD = np.array([0.8191725133961645, 0.6710436067037893, 0.5497004779019703])
"""Multiples of this fill the unit cube evenly."""


class LightView(NamedTuple):
    """Where a light looks from, for one sample of the picture."""

    kind: int
    eye: tuple[float, ...]
    axes: tuple[tuple[float, ...], ...]
    """The last is the direction in which the light travels."""
    tangent: float


class CasterExtent(NamedTuple):
    """Where the casters are."""

    box: Array
    detail: Array | None = None
    """The box of those that are not oversized, if it deserves a close-up."""
    oversized: Array | None = None
    """The heap words of the oversized casters' items, ascending."""

    @property
    def key(self) -> tuple[bytes, ...]:
        return tuple(part.tobytes() for part in self if part is not None)


def snapped(box: Array) -> Array:
    """Rounded outwards to a grid, so that most edits leave the maps' projections as they are."""
    size = longest_side(box)
    if not 0 < size < math.inf:
        return box
    step, (least, greatest) = 2.0 ** math.floor(math.log2(size)) / _FIT_STEPS, box.tolist()
    steps = [math.floor(each / step) for each in least], [math.ceil(each / step) for each in greatest]
    rounded: Array = np.array(steps, float) * step
    return rounded


def longest_side(box: Array) -> float:
    return float(max([greatest - least for least, greatest in zip(*box.tolist(), strict=True)]))


def light_view(lamp: Lamp, sample: int) -> LightView:
    """Sample 0 looks from the middle of the light, and later ones from all over it."""
    light, eye = lamp.light, glm.dvec3(*lamp.position)
    x, y, z = (glm.dvec3(*axis) for axis in lamp.axes)
    u, v, w = (0.5 + sample * _SPREAD) % 1
    around = x * math.cos(2 * math.pi * v) + y * math.sin(2 * math.pi * v)
    kind, tangent = CUBE, 1.0
    if isinstance(light, DirectionalLight):
        kind, eye = PARALLEL, glm.dvec3()
        if sample:
            z = glm.normalize(z + around * (math.sqrt(u) * math.tan(math.radians(light.angle) / 2)))
            x = glm.normalize(glm.cross(y, z))
            y = glm.cross(z, x)
    elif isinstance(light, AreaLight):
        eye += x * ((u - 0.5) * light.width) + y * ((v - 0.5) * light.height)
    elif isinstance(light, PointLight) and sample:
        eye += (z * (2 * w - 1) + around * (2 * math.sqrt(w - w * w))) * light.radius
    if isinstance(light, SpotLight) and light.outer <= _WIDEST_CONE:
        kind, tangent = CONE, math.tan(math.radians(max(light.outer, 0.1) + 5 * (light.radius > 0)))
    return LightView(kind, tuple(eye), (tuple(x), tuple(y), tuple(-z)), tangent)


def projection(light: LightView, extent: CasterExtent, side: int) -> tuple[dict[str, Any], list[View]]:
    """The fields of `Shadow` in lights.slang that place the map, and a view for each face or close-up."""
    eye, axes, inside = np.array(light.eye), np.array(light.axes), 1 - 2 * _BORDER / side
    corners, near, close_up = np.array(list(itertools.product(*extent.box.T))), 0.0, {}
    if light.kind == PARALLEL:
        eye = extent.box.mean(axis=0)
        reach = np.abs((corners - eye) @ axes.T).max(axis=0)
        scale = np.array([inside, inside, 0.25]) / (reach[:2].max() + reach * [0, 0, 1]).clip(1e-20)
        rows = axes * scale[:, None]
        windows = [(1.0, np.zeros(2))]
        if extent.detail is not None:
            half = (np.abs(rows[:2]) @ np.ptp(extent.detail, axis=0)).max() / 2
            zoom = (1 - 2 * _CLOSE_UP_BORDER / side) / max(half, side / _FINEST)
            middle = rows[:2] @ (extent.detail.mean(axis=0) - eye)
            close_up = {"zoom": zoom, "middle": middle}
            windows.append((zoom, middle))
        faces = [
            [(*by * rows[0], -by * x), (*by * rows[1], -by * y), (*-rows[2], 0.5), (0, 0, 0, 1)]
            for by, (x, y) in windows
        ]
    else:
        near = 1e-5 * max(np.linalg.norm(corners - eye, axis=1).max(), 1e-20)
        narrowed = np.array([[inside / light.tangent]] * 2 + [[1]])
        rows = axes * narrowed if light.kind == CONE else axes
        turned = [
            np.roll(axes, -1 - k, axis=0) * narrowed * [[1], [1], [s]] for k in range(3) for s in (1, -1)
        ]
        faces = [
            [(*x, 0), (*y, 0), (0, 0, 0, near), (*z, 0)]
            for x, y, z in ([rows] if light.kind == CONE else turned)
        ]
    views = []
    for face in faces:
        right, down = (glm.normalize(glm.dvec3(*row[:3])) for row in face[:2])
        forward = glm.dvec3(*(axes[2] if light.kind == PARALLEL else face[3][:3]))
        matrix = glm.transpose(glm.dmat4(*(float(number) for row in face for number in row)))
        views.append(
            View(glm.dvec3(*eye), right, -down, forward, matrix, light.kind == PARALLEL, (side, side))
        )
    return {**split(eye), **dict(zip("xyz", rows, strict=True)), "near": near, **close_up}, views
