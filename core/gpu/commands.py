"""Recording a command buffer. It counts its calls, and holds on to the pipelines that it binds."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.gpu.api import NULL, Handle, ffi, lib, vk
from deltaview.core.gpu.binding import BindPoint, Globals
from deltaview.core.gpu.binding import Images as Images
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.formats import DEPTH, texel_bytes
from deltaview.core.gpu.hazards import Hazards
from deltaview.core.gpu.layouts import STAGES
from deltaview.core.gpu.pipelines import Constants, Pipeline, Raster
from deltaview.core.gpu.resources import Buffer, Image
from deltaview.core.gpu.timer import Timer
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import Module

_THREADS_IN_ROW = 1 << 21  # as in frame.slang
TILE = 8
"""The usual side of a work group over pixels."""
DRAW_BYTES = 20
"""The stride of indirect draws, indexed or not."""

_GRAPHICS, _COMPUTE = vk.VK_PIPELINE_BIND_POINT_GRAPHICS, vk.VK_PIPELINE_BIND_POINT_COMPUTE
_GENERAL, _ALL = vk.VK_IMAGE_LAYOUT_GENERAL, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
_ANY_ACCESS = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
_BARRIER = ffi.new(
    "VkMemoryBarrier*",
    (vk.VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, vk.VK_ACCESS_MEMORY_WRITE_BIT, _ANY_ACCESS),
)
_HOST_BARRIER = ffi.new(
    "VkMemoryBarrier*",
    (
        vk.VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        NULL,
        vk.VK_ACCESS_MEMORY_WRITE_BIT,
        _ANY_ACCESS | vk.VK_ACCESS_HOST_READ_BIT,
    ),
)
_NO_RASTER = Raster()
_USAGES = (vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, vk.VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT)
_BEGIN = [
    ffi.new("VkCommandBufferBeginInfo*", (vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, u))
    for u in _USAGES
]


class Target(NamedTuple):
    """An attachment. `clear` is RGBA or one depth; without it, the image is drawn over."""

    image: Image
    clear: tuple[float, ...] | None = None
    keep: bool = True
    resolve: Image | None = None


class Indirect(NamedTuple):
    """Where the device finds a dispatch's three counts of work groups."""

    buffer: Buffer
    offset: int = 0


class Commands:
    """From `Queue.record`. Nothing orders two commands but a `barrier`; each buffer ends with one.

    While validating, each command tells `hazards` what it touches, and a missing barrier is reported.
    """

    def __init__(self, device: Device, handle: Handle, shared: Globals, hazards: Hazards | None) -> None:
        self.handle = handle
        self.pipelines: dict[Pipeline, None] = {}
        """Those that it binds."""
        self.device, self._shared, self._hazards = device, shared, hazards

    def begin(self, replayed: bool, timer: Timer | None) -> None:
        if result := lib.vkBeginCommandBuffer(self.handle, _BEGIN[replayed]):
            self.device.check(result, "recording commands")
        self.calls, self.draws = 1, 0
        self.replayed = replayed
        self.waits = True
        """Whether to wait for modules that are being compiled. If not, their commands are left out."""
        self.incomplete = False
        """Whether any were left out, so that this must be recorded again and not submitted."""
        self.views = 1
        """With more, a kernel that reads the view runs for each, and `rendering` has a layer for each."""
        self.marks: list[tuple[str, int]] = []
        self._timer = timer
        self._points: dict[int, BindPoint] = {}
        self._indices: Buffer | None = None
        self._raster = _NO_RASTER
        self._ordered = self.calls  # the count of calls when the last barrier was recorded
        if self._hazards:
            self._hazards.barrier()
        self.mark("")

    def end(self) -> None:
        lib.vkCmdPipelineBarrier(
            self.handle, _ALL, _ALL | vk.VK_PIPELINE_STAGE_HOST_BIT, 0, 1, _HOST_BARRIER, 0, NULL, 0, NULL
        )
        if result := lib.vkEndCommandBuffer(self.handle):
            self.device.check(result, "recording commands")
        self.calls += 2

    def barrier(self) -> None:
        """Everything so far happens before everything to come."""
        if self._ordered != self.calls:
            lib.vkCmdPipelineBarrier(self.handle, _ALL, _ALL, 0, 1, _BARRIER, 0, NULL, 0, NULL)
            self._ordered = self.calls = self.calls + 1
            if self._hazards:
                self._hazards.barrier()

    def declare(self, group: str, reads: Iterable[Hashable] = (), writes: Iterable[Hashable] = ()) -> None:
        """For the barrier check: among the dispatches of `group`, the next touches only these named parts.

        Against any other command, it still touches all that its code can reach.
        """
        if self._hazards:
            self._hazards.declare(group, reads, writes)

    def reaches(self, buffer: Buffer, writes: bool) -> None:
        """For the barrier check: the next shader uses this buffer by an address that is held in memory."""
        if self._hazards:
            self._hazards.reach(buffer, writes)

    def mark(self, stage: str) -> None:
        """While GPU timing is on, count the time since the last mark towards `stage`."""
        if self._timer:
            self.marks.append((stage, self._timer.stamp(self.handle, self.replayed)))

    def dispatch(
        self,
        module: Module,
        threads: int | tuple[int, int] | Indirect,
        constants: Constants | None = None,
        images: Images | None = None,
        /,
        **arguments: Any,
    ) -> None:
        """Run a kernel on a row of threads or over pixels, rounded up to whole work groups.

        `arguments` are the fields of its push constants.
        """
        is_empty = not threads or (type(threads) is tuple and not all(threads))
        if is_empty or (not self.waits and self._leaves_out(module)):
            if self._hazards:
                self._hazards.skip()
            return
        views = self.views if self.views > 1 and b"MANY_VIEWS" in module.code else 1
        if views > 1:
            constants = {**(constants or {}), "MANY_VIEWS": True}
        pipeline = self.device.pipelines.compute(module, constants or {})
        pushed = self._use(_COMPUTE, pipeline, module, images, arguments)
        if self._hazards:
            self._hazards.run([module], pipeline.layout, images or {}, module.arguments, pushed)
        wide, high, _ = pipeline.group
        if isinstance(threads, Indirect):
            if pipeline.group != module.group:
                raise LimitError(f"{self.device.name} does not allow work groups of {module.group}")
            if self._hazards:
                self._hazards.transfer(reads=[(threads.buffer, range(threads.offset, threads.offset + 12))])
            lib.vkCmdDispatchIndirect(self.handle, threads.buffer.handle, threads.offset)
        elif isinstance(threads, tuple):
            lib.vkCmdDispatch(self.handle, -(-threads[0] // wide), -(-threads[1] // high), views)
        else:
            across, down = -(-min(threads, _THREADS_IN_ROW) // wide), -(-threads // _THREADS_IN_ROW)
            lib.vkCmdDispatch(self.handle, across, down, views)
        self.calls += 1

    @contextmanager
    def rendering(
        self,
        size: tuple[int, ...],
        colors: Sequence[Target] = (),
        depth: Target | None = None,
        samples: int = 1,
        area: tuple[int, int, int, int] | None = None,
    ) -> Iterator[None]:
        """Draw over a picture of `size`, or only in the `area` (x, y, width, height) of it."""
        x, y, width, height = area or (0, 0, *size)
        attachments = ffi.new("VkRenderingAttachmentInfo[]", [_attachment(t) for t in (*colors, depth) if t])
        info = ffi.new(
            "VkRenderingInfo*",
            (vk.VK_STRUCTURE_TYPE_RENDERING_INFO, NULL, 0, ((x, y), (width, height)), self.views),
        )
        info.colorAttachmentCount, info.pColorAttachments = len(colors), attachments
        info.pDepthAttachment = attachments + len(colors) if depth else NULL
        self._raster = Raster(tuple(target.image.format for target in colors), depth is not None, samples)
        if self._hazards:
            drawn = [image for each in (*colors, depth) if each for image in (each.image, each.resolve)]
            self._hazards.transfer(writes=[(image, None) for image in drawn if image])
        lib.vkCmdBeginRendering(self.handle, info)
        self.viewport(size, (x, y, width, height))
        yield
        lib.vkCmdEndRendering(self.handle)
        self.calls += 2

    def viewport(self, size: tuple[int, ...], area: tuple[int, int, int, int]) -> None:
        lib.vkCmdSetViewport(self.handle, 0, 1, [(0, 0, *size, 0, 1)])
        lib.vkCmdSetScissor(self.handle, 0, 1, [(area[:2], area[2:])])
        self.calls += 2

    def use(
        self,
        vertex: Module,
        fragment: Module | None,
        constants: Constants | None = None,
        images: Images | None = None,
        blends: bool = False,
        writes_depth: bool = True,
        /,
        **arguments: Any,
    ) -> None:
        """Choose what the next draws run, inside `rendering`."""
        if self._leaves_out(vertex) or self._leaves_out(fragment):
            if self._hazards:
                self._hazards.skip()
            return
        if self.views > 1:
            constants = {**(constants or {}), "MANY_VIEWS": True}
        raster = self._raster._replace(blends=blends, writes_depth=writes_depth)
        pipeline = self.device.pipelines.graphics(vertex, fragment, constants or {}, raster)
        taking = vertex if vertex.arguments.size or not fragment else fragment
        pushed = self._use(_GRAPHICS, pipeline, taking, images, arguments)
        if self._hazards:
            stages = [vertex, fragment] if fragment else [vertex]
            self._hazards.run(stages, pipeline.layout, images or {}, taking.arguments, pushed)

    def draw(self, vertices: int, instances: int = 1) -> None:
        if self.incomplete:
            return
        lib.vkCmdDraw(self.handle, vertices, instances, 0, 0)
        self.calls, self.draws = self.calls + 1, self.draws + 1

    def draw_indirect(self, draws: Buffer, offset: int, count: int, indices: Buffer | None = None) -> None:
        if self.incomplete:
            return
        if indices and self._indices is not indices:
            self._indices = indices
            lib.vkCmdBindIndexBuffer(self.handle, indices.handle, 0, vk.VK_INDEX_TYPE_UINT32)
            self.calls += 1
        if self._hazards:
            self._hazards.transfer(reads=[(draws, range(offset, offset + DRAW_BYTES * count))])
            self._hazards.transfer(reads=[(indices, None)] if indices else [])
        draw = lib.vkCmdDrawIndexedIndirect if indices else lib.vkCmdDrawIndirect
        most = self.device.limits.maxDrawIndirectCount
        for first in range(0, count, most):
            draw(self.handle, draws.handle, offset + DRAW_BYTES * first, min(count - first, most), DRAW_BYTES)
            self.calls += 1
        self.draws += 1

    def copy(self, source: Buffer, target: Buffer, regions: Array | Sequence[tuple[int, int, int]]) -> None:
        """Each region is a source offset, a target offset and a size, in bytes."""
        table = np.ascontiguousarray(regions, np.uint64)
        if self._hazards:
            rows = table.tolist()
            self._hazards.transfer(
                [(source, range(at, at + size)) for at, _, size in rows],
                [(target, range(at, at + size)) for _, at, size in rows],
            )
        lib.vkCmdCopyBuffer(
            self.handle, source.handle, target.handle, len(table), ffi.from_buffer("VkBufferCopy[]", table)
        )
        self.calls += 1

    def update(self, target: Buffer, data: bytes | bytearray, offset: int = 0) -> None:
        """Write up to 64 KiB, which travel inside the command buffer."""
        if self._hazards:
            self._hazards.update(target, offset, data)
        lib.vkCmdUpdateBuffer(self.handle, target.handle, offset, len(data), ffi.from_buffer(data))
        self.calls += 1

    def fill(self, target: Buffer, offset: int, size: int) -> None:
        """Set a range of bytes to zero."""
        if self._hazards:
            self._hazards.transfer(writes=[(target, range(offset, offset + size))])
        lib.vkCmdFillBuffer(self.handle, target.handle, offset, size, 0)
        self.calls += 1

    def write_image(
        self,
        source: Buffer,
        offset: int,
        image: Image,
        corner: tuple[int, ...] = (0, 0, 0),
        extent: tuple[int, ...] | None = None,
        layers: range = range(1),
    ) -> None:
        region = (offset, 0, 0, (image.aspect, 0, layers.start, len(layers)), corner, extent or image.extent)
        if self._hazards:
            self._hazards.transfer([(source, None)], [(image, layers)])
        lib.vkCmdCopyBufferToImage(self.handle, source.handle, image.handle, _GENERAL, 1, [region])
        self.calls += 1

    def read_image(self, image: Image, target: Buffer) -> None:
        region = (0, 0, 0, (image.aspect, 0, 0, 1), (0, 0, 0), image.extent)
        if self._hazards:
            written = range(texel_bytes(image.format, image.size))
            self._hazards.transfer([(image, None)], [(target, written)])
        lib.vkCmdCopyImageToBuffer(self.handle, image.handle, _GENERAL, target.handle, 1, [region])
        self.calls += 1

    def blit(self, source: Image, target: Image) -> None:
        """Stretch one image over another, converting between colour formats."""
        ends = [
            end for each in (source, target) for end in ((each.aspect, 0, 0, 1), [(0, 0, 0), each.extent])
        ]
        if self._hazards:
            self._hazards.transfer([(source, None)], [(target, None)])
        lib.vkCmdBlitImage(self.handle, source.handle, _GENERAL, target.handle, _GENERAL, 1, [ends], False)
        self.calls += 1

    def downsample(
        self, image: Image, level: int, layers: range, source: Sequence[range], target: Sequence[range]
    ) -> None:
        """Filter the `source` columns and rows of the level before into the `target` ones of this level."""
        ends: list[Any] = []
        for mip, (x, y) in ((level - 1, source), (level, target)):
            ends += (
                (image.aspect, mip, layers.start, len(layers)),
                [(x.start, y.start, 0), (x.stop, y.stop, 1)],
            )
        if self._hazards:
            read, written = (
                range(mip * image.layers + layers.start, mip * image.layers + layers.stop)
                for mip in (level - 1, level)
            )
            self._hazards.transfer([(image, read)], [(image, written)])
        lib.vkCmdBlitImage(self.handle, image.handle, _GENERAL, image.handle, _GENERAL, 1, [ends], True)
        self.calls += 1

    def clear(self, image: Image, value: tuple[float, ...]) -> None:
        clear = ffi.new("VkClearValue*", _clear_value(image, value))
        depth = image.format == DEPTH
        run = lib.vkCmdClearDepthStencilImage if depth else lib.vkCmdClearColorImage
        chosen = ffi.addressof(clear, "depthStencil" if depth else "color")
        if self._hazards:
            self._hazards.transfer(writes=[(image, None)])
        run(self.handle, image.handle, _GENERAL, chosen, 1, ffi.addressof(image.whole))
        self.calls += 1

    def initialize(self, images: Sequence[Image]) -> None:
        """Take new images to the general layout."""
        kind, any_queue = vk.VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, 2**32 - 1
        barriers = [
            (kind, NULL, 0, _ANY_ACCESS, 0, _GENERAL, any_queue, any_queue, i.handle, i.whole) for i in images
        ]
        lib.vkCmdPipelineBarrier(self.handle, _ALL, _ALL, 0, 0, NULL, 0, NULL, len(barriers), barriers)
        self.calls += 1

    def _leaves_out(self, module: Module | None) -> bool:
        missing = not (self.waits or module is None or module.ready)
        self.incomplete |= missing
        return missing

    def _use(
        self, point: int, pipeline: Pipeline, module: Module, images: Images | None, arguments: dict[str, Any]
    ) -> bytearray:
        """Bind what differs from what is bound, and push the arguments, whose bytes are returned."""
        if point not in self._points:
            self._points[point] = BindPoint(self.device, self.handle, point, self._shared)
        self.pipelines[pipeline] = None
        self.calls += self._points[point].bind(pipeline, images or {})
        layout = pipeline.layout
        data = module.arguments.pack(**arguments) if module.arguments.size else bytearray()
        if data:
            lib.vkCmdPushConstants(self.handle, layout.handle, STAGES, 0, len(data), ffi.from_buffer(data))
            self.calls += 1
        return data


def _clear_value(image: Image, value: tuple[float, ...]) -> dict[str, Any]:
    if image.format == DEPTH:
        return {"depthStencil": (value[0], 0)}
    return {
        "color": {"uint32": [int(n) for n in value]} if image.format.endswith("ui") else {"float32": value}
    }


def _attachment(target: Target) -> tuple[Any, ...]:
    image, clear, keep, resolve = target
    how = vk.VK_RESOLVE_MODE_SAMPLE_ZERO_BIT if image.format == DEPTH else vk.VK_RESOLVE_MODE_AVERAGE_BIT
    return (
        *(vk.VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, NULL, image.view, _GENERAL),
        *((how, resolve.view, _GENERAL) if resolve else (0, NULL, 0)),
        vk.VK_ATTACHMENT_LOAD_OP_LOAD if clear is None else vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        vk.VK_ATTACHMENT_STORE_OP_STORE if keep else vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,
        _clear_value(image, clear or (0, 0, 0, 0)),
    )
