"""A camera as one frame sees it: float64, with the eye at zero, reverse Z and y down."""

from typing import NamedTuple

import numpy as np
from pyglm import glm

from deltaview.geometry.arrays import Array


class View(NamedTuple):
    eye: glm.dvec3
    right: glm.dvec3
    up: glm.dvec3
    forward: glm.dvec3
    clip_from_relative: glm.dmat4
    orthographic: bool
    size: tuple[int, int]
    whole: tuple[int, int, int, int] | None = None
    """If it is cropped: where it begins in the whole picture, and that picture's size."""

    @property
    def pixel_scale(self) -> float:
        """A pixel's width in the world, for each unit of clip w."""
        return 2 / (self.size[1] * abs(glm.dot(glm.row(self.clip_from_relative, 1).xyz, self.up)))

    def shifted(self, x: float, y: float) -> "View":
        """The view with its picture moved by so many pixels."""
        shift = glm.translate(glm.dmat4(), glm.dvec3(2 * x / self.size[0], 2 * y / self.size[1], 0))
        return self._replace(clip_from_relative=shift * self.clip_from_relative)

    def cropped(self, x: int, y: int, width: int, height: int) -> "View":
        """The view of a rectangle of this one's pixels."""
        (w, h), crop = self.size, glm.dmat4()
        crop[0, 0], crop[3, 0] = w / width, (w - 2 * x - width) / width
        crop[1, 1], crop[3, 1] = h / height, (h - 2 * y - height) / height
        left, top, across, down = self.whole or (0, 0, w, h)
        whole = left + x, top + y, across, down
        return self._replace(
            clip_from_relative=crop * self.clip_from_relative, size=(width, height), whole=whole
        )

    def ray(self, x: float, y: float) -> tuple[Array, Array]:
        """The origin, in the eye's plane, and unit direction of the ray through the centre of a pixel."""
        across, down = (2 * x + 1) / self.size[0] - 1, (2 * y + 1) / self.size[1] - 1
        point = glm.inverse(self.clip_from_relative) * glm.dvec4(across, down, 1, 1)
        near = point.xyz / point.w
        if self.orthographic:
            origin = self.eye + near - self.forward * glm.dot(near, self.forward)
            return np.array(origin), np.array(self.forward)
        return np.array(self.eye), np.array(glm.normalize(near))

    def point(self, x: float, y: float, depth: float) -> Array:
        """The world position that the centre of a pixel shows at a distance along the view axis."""
        origin, direction = self.ray(x, y)
        return origin + direction * (depth / float(direction @ np.array(self.forward)))

    def project(self, points: Array) -> Array:
        """For (N, 3) world positions: pixel column, pixel row and distance along the view axis."""
        relative = points - np.array(self.eye)
        matrix = np.array(self.clip_from_relative)
        clip = relative @ matrix[:, :3].T + matrix[:, 3]
        w = np.where(clip[:, 3:] == 0, 1e-300, clip[:, 3:])
        pixels = (clip[:, :2] / w + 1) * self.size / 2 - 0.5
        return np.column_stack([pixels, relative @ np.array(self.forward)])
