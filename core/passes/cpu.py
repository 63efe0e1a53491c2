"""Passes in Python, on NumPy arrays. Each one makes the frame wait for the device, and copies both ways."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from deltaview.core.graph.base import Attachment, Pass, PassStep
from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, as_array

if TYPE_CHECKING:
    from deltaview.core.gpu.resources import Buffer, Image
    from deltaview.core.graph.executor import GraphResources
    from deltaview.core.passes.workspace import Workspace


class CpuPass(Pass, abstract=True):
    """Define `process`, with one keyword for each linked input.

    An image is float32 (uint32 for `r32ui`), top row first: (H, W, C), or (H, W) with one channel. Of an
    `fbo`, it is the colour. A buffer arrives as uint32, and is returned as any array of its size in bytes.
    """

    attachments = ("color",)
    clears = False
    live_parameters = True
    on_host = True

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__(abstract)
        cls.overwrites = not cls.in_place

    def process(self, *_: Any, **inputs: Any) -> Array | Mapping[str, Array]:
        """The only output, or all of them by name."""
        raise NotImplementedError(f"{type(self).__name__} must define process()")

    def download(
        self, workspace: "Workspace", resources: "GraphResources", step: PassStep
    ) -> dict[str, Array]:
        resources.begin(workspace.commands, step)
        targets = {self.target_of(name) for name in self.outputs} - set(self.inputs)
        return {
            name: _download(workspace, resources, attachment, binding.buffer is not None)
            for name, binding in step.bindings.items()
            if name not in self.outputs and name not in targets and (attachment := binding.main)
        }

    def upload(
        self, workspace: "Workspace", resources: "GraphResources", step: PassStep, returned: object
    ) -> None:
        stored = {name: attachment for name in self.outputs if (attachment := step.bindings[name].main)}
        results = returned if isinstance(returned, Mapping) else dict.fromkeys(list(stored)[:1], returned)
        if returned is None or results.keys() != stored.keys():
            raise InvalidValueError(f"{step.name} must return its outputs, {', '.join(stored)}")
        commands = workspace.commands
        commands.barrier()
        for name, attachment in stored.items():
            what, array = f"the output {name!r} of {step.name}", as_array(results[name], name)
            if step.bindings[name].buffer:
                buffer, length = resources.buffer(attachment.resource)
                if array.nbytes != length:
                    raise InvalidValueError(f"{what} must have {length:,} bytes, not {array.nbytes:,}")
                commands.copy(_staged(workspace, array), buffer, [(0, 0, length)])
            else:
                image = resources.image(attachment.resource)
                commands.write_image(_staged(workspace, _texels(array, image, what)), 0, image)


def _layout(image: "Image") -> tuple[np.dtype[Any], tuple[int, ...]]:
    from deltaview.core.gpu.formats import FORMATS

    _, dtype, channels = FORMATS[image.format]
    return np.dtype(dtype), (*image.size[::-1], channels)[: 2 + (channels > 1)]


def _download(
    workspace: "Workspace", resources: "GraphResources", attachment: Attachment, is_buffer: bool
) -> Array:
    if is_buffer:
        buffer, length = resources.buffer(attachment.resource)
        return workspace.read(buffer, [(0, length)]).view(np.uint32)
    image = resources.image(attachment.resource)
    dtype, shape = _layout(image)
    length = dtype.itemsize * int(np.prod(shape))
    buffer = workspace.scratch.buffer(f"download of {length}", length)
    workspace.commands.barrier()
    workspace.commands.read_image(image, buffer)
    texels = workspace.read(buffer, [(0, length)]).view(dtype).reshape(shape)
    scaled = texels / np.float32(255) if dtype == np.uint8 else texels
    return np.asarray(scaled, np.uint32 if dtype == np.uint32 else np.float32)


def _texels(array: Array, image: "Image", what: str) -> Array:
    dtype, shape = _layout(image)
    if array.shape != shape:
        raise InvalidValueError(f"{what} must have the shape {shape}, not {array.shape}")
    if dtype == np.uint8 or image.format == "depth32f":
        array = np.clip(np.nan_to_num(array), 0, 1)
    with np.errstate(over="ignore"):
        return np.asarray(array * 255.0 + 0.5 if dtype == np.uint8 else array, dtype)


def _staged(workspace: "Workspace", array: Array) -> "Buffer":
    buffer, memory = workspace.cache.staging.take(array.nbytes)
    memory[: array.nbytes].view(array.dtype).reshape(array.shape)[...] = array
    return buffer
