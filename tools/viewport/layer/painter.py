"""Rasterising Dear ImGui's triangles on the device. It costs the area that they cover."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deltaview.core.gpu.commands import Target
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Buffer, Image
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import Module, SlangSource, compile_slang

Rectangle = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels. The last two lie just outside it."""

_SIZE_STEP = 64  # targets are rounded up to this, so that a moving gizmo reuses a few
_KEPT_TARGETS = 8


class Triangles(NamedTuple):
    """One of ImGui's draw commands."""

    vertices: Array
    """(N, 5) words, laid out as `Vertex` in imgui.slang; three rows make a triangle."""
    clip: Rectangle
    atlas: Array
    """(H, W) RGBA words."""


class Painter:
    """It has a queue of its own, so it outlives a viewport's renderers and adds nothing to their counters."""

    def __init__(self) -> None:
        self._queue = Queue(Device.shared(), constant_bytes=4)
        self._targets: dict[tuple[int, int], Image] = {}
        self._buffers: dict[str, Buffer] = {}

    def paint(self, draws: list[Triangles], area: Rectangle) -> Array:
        """The (H, W, 4) premultiplied pixels of `area`, which must overlap every draw's `clip`."""
        left, top, right, bottom = area
        target = self._target(right - left, bottom - top)
        staging, data, addresses = self._staged([array for d in draws for array in (d.vertices, d.atlas)])
        result = self._buffer("result", 4 * target.size[0] * target.size[1], on_host=True)
        commands = self._queue.record()
        commands.copy(staging, data, [(0, 0, min(staging.size, data.size))])
        commands.barrier()
        with commands.rendering(target.size, [Target(target, (0, 0, 0, 0))]):
            for vertices, clip, atlas in draws:
                x, y = max(clip[0], left), max(clip[1], top)
                scissor = x - left, y - top, min(clip[2], right) - x, min(clip[3], bottom) - y
                commands.viewport(target.size, scissor)
                arguments = {"vertices": addresses[id(vertices)], "atlas": addresses[id(atlas)]}
                placing = {"atlasSize": atlas.shape[::-1], "corner": (left, top), "size": target.size}
                commands.use(
                    _stage("vertexMain"), _stage("fragmentMain"), None, None, True, **arguments, **placing
                )
                commands.draw(len(vertices))
        commands.barrier()
        commands.read_image(target, result)
        self._queue.wait(self._queue.submit(commands))
        pixels = np.ndarray((*target.size[::-1], 4), np.uint8, result.mapped())
        return pixels[: bottom - top, : right - left].copy()

    def close(self) -> None:
        self._queue.close()

    def _staged(self, arrays: list[Array]) -> tuple[Buffer, Buffer, dict[int, int]]:
        """A host buffer with each array once, the device's buffer for them, and their addresses by `id`."""
        distinct = {id(array): array.view(np.uint8).ravel() for array in arrays}
        size = sum(map(len, distinct.values()))
        staging, data = self._buffer("staging", size, on_host=True), self._buffer("data", size)
        memory, addresses, at = staging.mapped(), {}, 0
        for key, array in distinct.items():
            memory[at : at + len(array)] = array
            addresses[key], at = data.address + at, at + len(array)
        return staging, data, addresses

    def _buffer(self, name: str, size: int, on_host: bool = False) -> Buffer:
        buffer = self._buffers.get(name)
        if buffer is None or buffer.size < size:
            self._queue.release(buffer)
            buffer = self._buffers[name] = self._queue.buffer(1 << size.bit_length(), on_host)
        return buffer

    def _target(self, width: int, height: int) -> Image:
        size = width + -width % _SIZE_STEP, height + -height % _SIZE_STEP
        self._targets[size] = target = self._targets.pop(size, None) or self._queue.image("rgba8", size)
        if len(self._targets) > _KEPT_TARGETS:
            self._queue.release(self._targets.pop(next(iter(self._targets))))
        return target


@functools.cache
def _stage(entry: str) -> Module:
    return compile_slang(SlangSource(Path(__file__).with_name("imgui.slang").read_text("utf-8")), entry)
