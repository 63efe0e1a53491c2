"""The cameras of files, which sit in the hierarchy and can be animated."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pyglm import glm

from deltaview.core.scene.camera import Camera
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.scene.view import View
from deltaview.geometry.arrays import Array, as_number


class MountedCamera(Camera):
    """Looks along the -Z of an object. It can be moved, and goes back whenever the object moves.

    `aspect` is the width over the height of the file's picture. A narrower one is not cropped, but sees more
    above and below.
    """

    _mount: Object
    _scene: Scene
    _pose: Array
    aspect: float

    def __init__(self, mount: Object, aspect: float = 0.0, **lens: Any) -> None:
        self.__dict__.update(
            aspect=as_number(aspect, "aspect", 0, 1000),
            _mount=mount,
            _scene=mount.scene,
            _pose=mount.world_transform,
        )
        super().__init__(**lens)
        self._go_to(self._pose)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "aspect":
            self.__dict__[name] = as_number(value, name, 0, 1000)
        else:
            self._followed()
            super().__setattr__(name, value)

    position: Any = property(lambda self: self._followed()["position"])
    target: Any = property(lambda self: self._followed()["target"])
    up: Any = property(lambda self: self._followed()["up"])

    def view(self, size: tuple[int, int], bounds: Callable[[], Array | None] = lambda: None) -> View:
        view, shrink = super().view(size, bounds), size[0] / size[1] / (self.aspect or 1e-30)
        scaling = glm.scale(glm.dmat4(), glm.dvec3(shrink, shrink, 1))
        return view if shrink >= 1 else view._replace(clip_from_relative=scaling * view.clip_from_relative)

    def _followed(self) -> dict[str, Any]:
        if self._mount in self._scene and ((pose := self._mount.world_transform) != self._pose).any():
            self._go_to(pose)
        return self.__dict__

    def _go_to(self, pose: Array) -> None:
        self.__dict__["_pose"] = pose
        _, up, back, eye = pose[:3].T
        if back.any():  # an animation can scale its object to nothing
            reach = float(np.linalg.norm(eye)) or 1.0  # models tend to stand at the origin
            self.position, self.target, self.up = eye, eye - back * (reach / np.linalg.norm(back)), up
