"""What a camera has beyond its constructor's arguments, as plain data, for storing one."""

from typing import NamedTuple

import numpy as np

from deltaview.core.scene.camera import Camera
from deltaview.core.scene.object import Object
from deltaview.geometry.arrays import Array, as_floats


class CameraState(NamedTuple):
    lens: tuple[float, ...] | None
    """Of a `pinhole`: fx, skew, cx, fy and cy, as fractions of its picture."""
    projection: Array | None
    """Of one made `from_matrices`: from its own axes (right, up, back) to clip space."""
    follows: Object | None
    turns: bool

    @staticmethod
    def of(camera: Camera) -> "CameraState":
        return CameraState(camera._lens, camera._projection, camera._mount, camera._turns)

    def restore(self, camera: Camera) -> None:
        if self.lens is not None:
            camera._lens = as_floats(self.lens, 5, "a camera's lens")
        if self.projection is not None:
            camera._projection = np.reshape(as_floats(self.projection, 16, "a camera's projection"), (4, 4))
        if self.follows is not None:
            camera.follow(self.follows, turn=self.turns)
