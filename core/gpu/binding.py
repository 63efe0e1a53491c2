"""Binding pipelines and descriptors as commands are recorded, leaving out what is already bound."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from deltaview.core.gpu.api import NULL, Handle, ffi, lib, vk
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.layouts import CONSTANTS, PUSHED_TEXTURES, TEXTURES, PipelineLayout
from deltaview.core.gpu.pipelines import Pipeline
from deltaview.core.gpu.resources import Buffer, Image, Layer
from deltaview.core.gpu.texture_table import TextureTable
from deltaview.shaders.texture import Sampling

NEAREST = Sampling("nearest")

Images = Mapping[int, Buffer | Image | Layer | tuple[Image | Layer, Sampling]]
"""By binding. One with no `Sampling` is read texel by texel. One that is never read may be left out."""

_WRITE, _GENERAL = vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, vk.VK_IMAGE_LAYOUT_GENERAL


@dataclass(slots=True)
class Globals:
    """What is bound for every shader of a queue."""

    constants: Buffer
    blanks: tuple[Image, Image]
    """A 2D and a 3D image, for wherever a shader declares one that it will not read."""
    table: TextureTable | None = None
    without_images: dict[PipelineLayout, tuple[Any, object]] = field(default_factory=dict)
    """Each layout's descriptor writes for when no image is given, with the memory that they point to."""


class BindPoint:
    """The state of graphics, or of compute, in one recording of a command buffer."""

    def __init__(self, device: Device, commands: Handle, point: int, shared: Globals) -> None:
        self._device, self._commands, self._point, self._shared = device, commands, point, shared
        self._pipeline: Pipeline | None = None
        self._images: Images = {}
        self._table: TextureTable | None = None

    def bind(self, pipeline: Pipeline, images: Images) -> int:
        """Returns the number of Vulkan calls that it took."""
        layout, table, calls = pipeline.layout, self._shared.table, 0
        disturbed = self._pipeline is None or self._pipeline.layout is not layout
        if self._pipeline is not pipeline:
            self._pipeline, calls = pipeline, 1
            lib.vkCmdBindPipeline(self._commands, self._point, pipeline.handle)
        if layout.descriptors and (disturbed or images != self._images):
            self._images, calls = dict(images), calls + 1
            self._push(layout, images)
        if table and layout.has_table and (disturbed or table is not self._table):
            self._table, calls = table, calls + 1
            lib.vkCmdBindDescriptorSets(self._commands, self._point, layout.handle, 1, 1, table.sets, 0, NULL)
        return calls

    def _push(self, layout: PipelineLayout, images: Images) -> None:
        known = self._shared.without_images
        if images:
            table, _ = self._writes(layout, images)
        else:
            table, _ = known.get(layout) or known.setdefault(layout, self._writes(layout, images))
        self._device.push_descriptors(self._commands, self._point, layout.handle, 0, len(table), table)

    def _writes(self, layout: PipelineLayout, images: Images) -> tuple[Any, object]:
        writes, constants = [], self._shared.constants
        for binding, kind, length, is_3d in layout.descriptors:
            of_images = of_buffer = of_texels = NULL
            if binding == CONSTANTS:
                of_buffer = ffi.new("VkDescriptorBufferInfo*", (constants.handle, 0, constants.size))
            elif isinstance(buffer := images.get(binding), Buffer):
                of_texels = ffi.new("VkBufferView*", buffer.texel_view)
            else:
                given: list[Any] = [
                    images.get(binding + i, self._shared.blanks[is_3d]) for i in range(length)
                ]
                pairs = [each if isinstance(each, tuple) else (each, NEAREST) for each in given]
                infos = [(self._device.sampler(sampling), image.view, _GENERAL) for image, sampling in pairs]
                of_images = ffi.new("VkDescriptorImageInfo[]", infos)
            if binding == TEXTURES:
                used = sum(TEXTURES + i in images for i in range(PUSHED_TEXTURES))
                self._device.require("the textures of this shader", used, length)
            writes.append((_WRITE, NULL, NULL, binding, 0, length, kind, of_images, of_buffer, of_texels))
        return ffi.new("VkWriteDescriptorSet[]", writes), writes
