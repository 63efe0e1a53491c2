"""The view's part of `Frame` in frame.slang, the uniform block that every shader reads."""

import numpy as np
from pyglm import glm

from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.resources import Buffer
from deltaview.core.scene.view import View
from deltaview.core.scene.view_arrays import ViewArrays
from deltaview.core.update.options import Options
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import library_struct, stage


def packed_view(view: View) -> bytes:
    """As `View` of frame.slang."""
    matrix, eye = view.clip_from_relative, glm.vec3(view.eye)
    fields = library_struct("View").pack(
        clipFromRelative=glm.mat4(matrix).to_bytes(),
        relativeFromClip=glm.mat4(glm.inverse(matrix)).to_bytes(),
        whole=view.whole or (0, 0, *view.size),
        eye=eye.to_bytes(),
        eyeLow=glm.vec3(view.eye - glm.dvec3(eye)).to_bytes(),
        right=glm.vec3(view.right).to_bytes(),
        up=glm.vec3(view.up).to_bytes(),
        forward=glm.vec3(view.forward).to_bytes(),
        pixelScale=view.pixel_scale,
        orthographic=view.orthographic,
    )
    return bytes(fields)


def packed_views(views: ViewArrays, size: tuple[int, int]) -> Array:
    """A row of float32 for each, with the bytes of `packed_view`."""
    layout, matrices = library_struct("View"), views.clip_from_relative
    rows = np.zeros((len(matrices), layout.size // 4), np.float32)
    fields = {
        "clipFromRelative": matrices.transpose(0, 2, 1).reshape(-1, 16),
        "relativeFromClip": np.linalg.inv(matrices).transpose(0, 2, 1).reshape(-1, 16),
        "whole": np.array([[0, 0, *size]]),
        "eye": views.eye,
        "eyeLow": views.eye - views.eye.astype(np.float32),
        "right": views.right,
        "up": views.up,
        "forward": views.forward,
        "pixelScale": 2 / (size[1] * np.abs((matrices[:, 1, :3] * views.up).sum(axis=1, keepdims=True))),
    }
    for name, values in fields.items():
        first = layout.fields[name].offset // 4
        rows[:, first : first + values.shape[1]] = values
    return rows


class FrameConstants:
    def __init__(self, buffer: Buffer, options: Options) -> None:
        self._buffer, self._options = buffer, options
        self._layout = library_struct("Frame")
        self._values = bytearray(self._layout.fields["lighting"].offset)
        self._first = self._layout.fields["readback"].offset  # the cache writes the fields before it
        self._packed: tuple[View, bytes] | None = None
        self._held: object = None  # what the last `set_view` wrote, while the device still holds that

    def set_view(self, commands: Commands, view: View, **constants: object) -> None:
        """Record the writing of the view's constants, and other fields of `Frame` by name, if any differ."""
        if not self._packed or self._packed[0] is not view:
            self._packed = view, packed_view(view)
        one_view = {"view": self._packed[1], "firstView": 0, "viewCount": 1, "size": view.size}
        fields = {"pixelRatio": self._options.pixel_ratio, **one_view, **constants}
        if fields != self._held:
            self.set(commands, **fields)
            self._held = None if fields.get("views") else fields  # `next_views` changes them on the device

    def forget(self) -> None:
        """The commands that were gathered will never run."""
        self._held = None

    def next_views(self, commands: Commands) -> None:
        """Record moving on to the next `viewCount` of `views`, which must have a row past the last."""
        fields = {
            name: self._buffer.address + self._layout.fields[name].offset for name in ("firstView", "view")
        }
        commands.barrier()
        commands.dispatch(stage("next_views"), 1, **fields)

    def set(self, commands: Commands, **constants: object) -> None:
        """Fields that are not named keep their values."""
        self._layout.write(self._values, **constants)
        self._held = None
        commands.barrier()
        commands.update(self._buffer, self._values[self._first :], self._first)
