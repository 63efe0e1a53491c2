"""The cameras of files, which sit in the hierarchy and can be animated."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pyglm import glm

from deltaview.core.scene.camera import Camera
from deltaview.core.scene.object import Object
from deltaview.core.scene.view import View
from deltaview.geometry.arrays import Array, as_floats, as_number


class MountedCamera(Camera):
    """Looks along the -Z of an object. It can be moved, and goes back whenever the object moves.

    `aspect` is the width over the height of the file's picture. A narrower one is not cropped, but sees more
    above and below. `shift` moves that picture right and up, in its own heights, as a shift lens does.
    """

    aspect: float
    shift: Any

    def __init__(self, mount: Object, aspect: float = 0.0, shift: Any = (0.0, 0.0), **lens: Any) -> None:
        self.aspect, self.shift = aspect, shift
        super().__init__(**lens)
        self.follow(mount)
        self._move_with(mount.world_transform)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "aspect":
            self.__dict__[name] = as_number(value, name, 0, 1000)
        elif name == "shift":
            self.__dict__[name] = as_floats(value, 2, name)
        else:
            super().__setattr__(name, value)

    @property
    def mount(self) -> Object | None:
        return self._mount

    def view(self, size: tuple[int, int], bounds: Callable[[], Array | None] = lambda: None) -> View:
        view, aspect = super().view(size, bounds), size[0] / size[1]
        shrink, (right, up) = min(aspect / (self.aspect or 1e-30), 1), self.shift
        framing = glm.translate(  # clip space has y down
            glm.scale(glm.dmat4(), glm.dvec3(shrink, shrink, 1)), glm.dvec3(-2 * right / aspect, 2 * up, 0)
        )
        return view._replace(clip_from_relative=framing * view.clip_from_relative)

    def _move_with(self, pose: Array) -> None:
        self.__dict__["_pose"] = pose
        _, up, back, eye = pose[:3].T
        if back.any():  # an animation can scale its object to nothing
            reach = float(np.linalg.norm(eye)) or 1.0  # models tend to stand at the origin
            self.position, self.target, self.up = eye, eye - back * (reach / np.linalg.norm(back)), up
