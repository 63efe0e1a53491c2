"""The move, rotate and scale gizmo: its handles on the screen, and the transform that dragging one makes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pyglm import glm

from deltaview.core.scene.view import View
from deltaview.geometry.arrays import Array

KINDS = ("move", "rotate", "scale")
Pixel = tuple[float, float]

_LENGTH, _REACH, _TIP, _SHORTEST = 84, 7, 6, 16  # logical pixels
_GAP = 0.28
"""Handles start this far out, so that a drag from the middle of what was just clicked still orbits."""
_EDGE_ON = 0.2  # the cosine to the view below which a plane says too little about where the cursor is
_COLORS, _HOT, _NEUTRAL = ("#f0524f", "#7dc832", "#4a8cf5"), "#ffe066", "#d5d9e0"
_SNAP_DEGREES, _SNAP_FACTOR, _LEAST_FACTOR = 15, 0.1, 1e-3
_CIRCLE = np.exp(1j * np.linspace(0, 2 * math.pi, 65)).view(float).reshape(-1, 2)
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])


class Stroke(NamedTuple):
    """A line through pixels or, with no `width`, the convex polygon within them."""

    points: tuple[Pixel, ...]
    color: str
    width: float = 0

    @staticmethod
    def of(points: Array, color: str, width: float = 0) -> "Stroke":
        """From columns and rows, whose centres are half a pixel further on."""
        return Stroke(tuple(map(tuple, (points.clip(-1e5, 1e5) + 0.5).round(2).tolist())), color, width)


class Handle(NamedTuple):
    shape: str
    """`"axis"`, `"plane"` or `"ring"`; or `"uniform"`, which scales along all axes."""
    axis: int
    """Along which it lies, or across which."""


class Gizmo:
    """At `origin` in the world, along the rows of `axes`, as one view shows it. Its size never varies."""

    def __init__(self, kind: str, origin: Array, axes: Array, view: View, ratio: float) -> None:
        self.kind, self.origin, self._axes, self._view, self._ratio = kind, origin, axes, view, ratio
        *centre, depth = view.project(origin[None])[0]
        self._centre = np.array(centre)
        self._length = _LENGTH * ratio * view.pixel_scale * (1 if view.orthographic else depth)
        self._view_ray = view.ray(*centre)[1]
        self._handles = dict(self._laid_out()) if self._length > 0 else {}

    @property
    def step(self) -> float:
        """What moves snap to: the greatest power of ten that is at most half an arrow's length."""
        return float(10.0 ** math.floor(math.log10(self._length / 2)))

    def handle_at(self, x: float, y: float) -> Handle | None:
        distances = {handle: _distance(line, np.array([x, y])) for handle, line in self._handles.items()}
        nearest = min(distances, key=distances.__getitem__, default=None)
        return nearest if nearest and distances[nearest] <= _REACH * self._ratio else None

    def strokes(self, hot: Handle | None) -> Iterator[Stroke]:
        for handle, line in self._handles.items():
            color = _HOT if handle == hot else _NEUTRAL if handle.shape == "uniform" else _COLORS[handle.axis]
            if handle.shape == "plane":
                yield Stroke.of(line[:-1], f"{color}70")
            yield Stroke.of(line, color, 1.5 if handle.shape in ("plane", "uniform") else 2.5)
            if handle.shape == "axis":
                along = (line[1] - line[0]) / math.dist(*line) * _TIP * self._ratio
                tip = [(-1, -1), (1.3, 0), (-1, 1)] if self.kind == "move" else 0.8 * _SQUARE[:-1]
                yield Stroke.of(line[1] + np.array(tip) @ [along, (-along[1], along[0])], color)

    def circle(self, radius: float) -> Stroke:
        """Around the origin and facing the camera, with a radius in the world's units."""
        return Stroke.of(self._centre + _CIRCLE * radius / self._length * _LENGTH * self._ratio, _NEUTRAL, 1)

    def square(self) -> Stroke:
        """Across the third axis, to show a plane."""
        return Stroke.of(self._projected(1.4 * _SQUARE @ self._axes[:2]), _NEUTRAL, 1)

    def drag(self, handle: Handle, start: Pixel, end: Pixel, snap: bool) -> tuple[Array, str]:
        """The 4 × 4 transform of the world that this drag asks for, and a caption."""
        axis, matrix = self._axes[handle.axis], np.eye(4)
        if self.kind == "move":
            reach = along_axis if handle.shape == "axis" else _on_plane
            offset = reach(self._view, self.origin, axis, end) - reach(self._view, self.origin, axis, start)
            return self.translation(offset, snap)
        if self.kind == "rotate":
            degrees = _snapped(math.degrees(self._angle(handle, start, end)), _SNAP_DEGREES * snap)
            matrix = np.array(glm.rotate(glm.dmat4(), math.radians(degrees), glm.dvec3(*axis)))
            caption = f"{degrees:.1f}°"
        else:
            factor = max(_snapped(self._factor(handle, start, end), _SNAP_FACTOR * snap), _LEAST_FACTOR)
            along = np.eye(3) if handle.shape == "uniform" else np.outer(axis, axis)
            matrix[:3, :3] += (factor - 1) * along
            caption = f"× {factor:.3g}"
        matrix[:3, 3] = self.origin - matrix[:3, :3] @ self.origin
        return matrix, caption

    def translation(self, offset: Array, snap: bool) -> tuple[Array, str]:
        parts = [_snapped(part, self.step * snap) for part in self._axes @ offset]
        matrix = np.eye(4)
        matrix[:3, 3] = parts @ self._axes if snap else offset
        return matrix, ", ".join(f"{round(part / self.step, 2) * self.step + 0:.4g}" for part in parts)

    def _laid_out(self) -> Iterator[tuple[Handle, Array]]:
        for number, axis in enumerate(self._axes):
            others = np.roll(self._axes, -number - 1, axis=0)[:2]
            facing = abs(axis @ self._view_ray)
            if self.kind == "rotate":  # only the near half of a tilted ring, as if around a ball
                ring = _CIRCLE @ others
                ring = np.roll(ring[:-1], -(ring[:-1] @ self._view_ray).argmax(), axis=0)
                shown = ring[15:50] if facing < 0.8 else ring[np.r_[:64, 0]]
                yield Handle("ring", number), self._projected(shown)
                continue
            shaft = self._projected(np.outer([_GAP, 1], axis))
            if math.dist(*shaft) > _SHORTEST * self._ratio:
                yield Handle("axis", number), shaft
            if self.kind == "move" and facing > _EDGE_ON:
                yield Handle("plane", number), self._projected((0.42 + 0.09 * _SQUARE) @ others)
        if self.kind == "scale":
            yield Handle("uniform", 0), self._centre + _CIRCLE * 1.25 * _LENGTH * self._ratio

    def _projected(self, offsets: Array) -> Array:
        """`offsets` from the origin are in lengths of an arrow."""
        return self._view.project(self.origin + offsets * self._length)[:, :2]

    def _angle(self, handle: Handle, start: Pixel, end: Pixel) -> float:
        axis = self._axes[handle.axis]
        if abs(axis @ self._view_ray) > _EDGE_ON:
            a, b = (_on_plane(self._view, self.origin, axis, pixel) for pixel in (start, end))
            return math.atan2(np.cross(a, b) @ axis, a @ b)
        # Seen edge on, it rolls under the cursor.
        tangent = self._projected(np.cross(axis, -self._view_ray)[None])[0] - self._centre
        return float(np.subtract(end, start) @ tangent / (tangent @ tangent))

    def _factor(self, handle: Handle, start: Pixel, end: Pixel) -> float:
        if handle.shape == "uniform":
            return math.dist(end, self._centre) / math.dist(start, self._centre)
        axis = self._axes[handle.axis]
        before, now = (along_axis(self._view, self.origin, axis, pixel) @ axis for pixel in (start, end))
        return float(now / before) if before else 1.0


def along_axis(view: View, origin: Array, axis: Array, pixel: Pixel) -> Array:
    """From `origin` along `axis` to where that line passes nearest to the pixel's ray."""
    eye, ray = view.ray(*pixel)
    across = axis - ray * (axis @ ray)
    if across @ across < 1e-4:  # seen end on, it says nothing about how far
        return np.zeros(3)
    offset: Array = axis * ((eye - origin) @ across / (across @ across))
    return offset


def _on_plane(view: View, origin: Array, normal: Array, pixel: Pixel) -> Array:
    """From `origin` to where the pixel's ray meets the plane through it. Past its horizon, to far away."""
    eye, ray = view.ray(*pixel)
    height, slope = float((origin - eye) @ normal), float(ray @ normal)
    if not view.orthographic:
        slope = math.copysign(max(slope * math.copysign(1, height), 0.02), height)
    offset: Array = eye + ray * (height / slope) - origin
    return offset - normal * float(offset @ normal)


def _snapped(value: float, step: float) -> float:
    return round(value / step) * step if step else value


def _distance(line: Array, point: Array) -> float:
    starts, steps = line[:-1], np.diff(line, axis=0)
    along = ((point - starts) * steps).sum(axis=1) / np.maximum((steps * steps).sum(axis=1), 1e-12)
    return float(np.linalg.norm(starts + along.clip(0, 1)[:, None] * steps - point, axis=1).min())
