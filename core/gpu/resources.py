"""Buffers and images. Make them through a `Queue`, which knows when they can be destroyed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deltaview.core.gpu.api import NULL, Handle, check, create, ffi, lib, vk
from deltaview.core.gpu.device import OPAQUE_FD, Device
from deltaview.core.gpu.formats import DEPTH, FORMATS
from deltaview.core.gpu.slabs import Slabs, Slot
from deltaview.geometry.arrays import Array

_BUFFER_USAGE = (
    vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT
    | lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
)
_IMAGE_USAGE = (
    vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT | vk.VK_IMAGE_USAGE_SAMPLED_BIT
)


class Buffer:
    """Shaders reach it through `address`. The host maps one that is `on_host`, and CUDA an `exported` one."""

    def __init__(self, device: Device, size: int, on_host: bool = False, exported: bool = False) -> None:
        device.require("the bytes of one buffer", size, device.largest_buffer)
        self.size = size
        self._device = device.handle
        external = vk.VkExternalMemoryBufferCreateInfo(handleTypes=OPAQUE_FD) if exported else None
        self.has_texels = device.prefers_texels and size // 4 <= device.limits.maxTexelBufferElements
        """Whether shaders should read it through `texel_view`."""
        usage = _BUFFER_USAGE | vk.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT * self.has_texels
        described = vk.VkBufferCreateInfo(pNext=external, size=max(size, 4), usage=usage)
        self._view: Handle = NULL
        self.handle = create(self._device, "Buffer", described)
        self.memory: Handle = NULL
        try:
            needs = vk.vkGetBufferMemoryRequirements(self._device, self.handle)
            exporting = vk.VkExportMemoryAllocateInfo(handleTypes=OPAQUE_FD) if exported else None
            addressing = vk.VkMemoryAllocateFlagsInfo(
                pNext=exporting, flags=lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT
            )
            self.memory = device.allocate(needs, on_host, addressing)
            self.allocated: int = needs.size
            device.check(
                lib.vkBindBufferMemory(self._device, self.handle, self.memory, 0), "binding a buffer"
            )
            self._mapped = ffi.new("void**")
            if on_host:
                mapping = lib.vkMapMemory(self._device, self.memory, 0, needs.size, 0, self._mapped)
                device.check(mapping, f"mapping {size:,} bytes")
        except BaseException:
            self.destroy()
            raise
        info = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
        self.address: int = lib.vkGetBufferDeviceAddress(self._device, ffi.addressof(info))

    def mapped(self) -> Array:
        """A new array over its bytes, which must not outlive it."""
        return np.frombuffer(ffi.buffer(self._mapped[0], self.size), np.uint8)

    @property
    def texel_view(self) -> Handle:
        """A texel for each word."""
        if self._view == NULL:
            info = vk.VkBufferViewCreateInfo(
                buffer=self.handle, format=vk.VK_FORMAT_R32_UINT, range=self.size // 4 * 4
            )
            self._view = create(self._device, "BufferView", info)
        return self._view

    def destroy(self) -> None:
        if self._view != NULL:
            lib.vkDestroyBufferView(self._device, self._view, NULL)
        lib.vkDestroyBuffer(self._device, self.handle, NULL)
        lib.vkFreeMemory(self._device, self.memory, NULL)


class Image:
    """Of `size` (width, height), or (width, height, depth). It is always in the general layout.

    A `target` can be drawn into and, if it is single-sampled colour, written by compute. With `layers`, it
    is an array of that many images.
    """

    def __init__(
        self,
        device: Device,
        slabs: Slabs,
        format: str,
        size: tuple[int, ...],
        samples: int = 1,
        levels: int = 1,
        target: bool = True,
        layers: int = 0,
    ) -> None:
        volume = len(size) == 3
        allowed = device.limits.maxImageDimension3D if volume else device.limits.maxImageDimension2D
        described = f"a {' × '.join(map(str, size))} image"
        device.require(f"the longest side of {described}", max(size), allowed)
        self.format, self.size, self.samples, self.levels = format, size, samples, levels
        self.extent = (*size, 1)[:3]
        self.aspect = vk.VK_IMAGE_ASPECT_DEPTH_BIT if format == DEPTH else vk.VK_IMAGE_ASPECT_COLOR_BIT
        usage = _IMAGE_USAGE
        if target and format == DEPTH:
            usage |= vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
        elif target:
            usage |= vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_STORAGE_BIT * (samples == 1)
        # Initialised by position: the binding's constructors would double the cost of a small texture.
        kind, code = vk.VK_IMAGE_TYPE_3D if volume else vk.VK_IMAGE_TYPE_2D, FORMATS[format].code
        fields = (
            vk.VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
            NULL,
            0,
            kind,
            code,
            self.extent,
            levels,
            layers or 1,
            samples,
            0,
            usage,
        )
        self._device, self._slabs = device.handle, slabs
        self.handle = create(self._device, "Image", ffi.new("VkImageCreateInfo*", fields)[0])
        self.whole = ffi.new("VkImageSubresourceRange*", (self.aspect, 0, levels, 0, layers or 1))[0]
        self.layers, self._code = layers or 1, code
        self._layers: dict[int, Layer] = {}
        self._layer_info: Any = None  # kept, since filling it takes as long as making a view
        self._slot: Slot | None = None
        self.view: Handle = NULL
        try:
            needs = ffi.new("VkMemoryRequirements*")
            lib.vkGetImageMemoryRequirements(self._device, self.handle, needs)
            self.bytes: int = needs.size
            device.require(f"the bytes of {described}", self.bytes, device.largest_buffer)
            self._slot = slabs.take(needs)
            device.check(
                lib.vkBindImageMemory(self._device, self.handle, *self._slot[:2]), "binding an image"
            )
            self.view = self._view(
                self._view_info(vk.VK_IMAGE_VIEW_TYPE_2D_ARRAY if layers else kind, self.whole)
            )
        except BaseException:
            self.destroy()
            raise

    def layer(self, index: int) -> "Layer":
        """As an image of its own. Its view lasts as long as this image."""
        if index not in self._layers:
            view = self.view
            if self.layers > 1:
                self._layer_info = self._layer_info or self._view_info(
                    vk.VK_IMAGE_VIEW_TYPE_2D, (self.aspect, 0, self.levels, 0, 1)
                )
                self._layer_info.subresourceRange.baseArrayLayer = index
                view = self._view(self._layer_info)
            self._layers[index] = Layer(self, index, view)
        return self._layers[index]

    def _view_info(self, kind: int, part: Any) -> Any:
        fields = vk.VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, NULL, 0, self.handle, kind, self._code, (), part
        return ffi.new("VkImageViewCreateInfo*", fields)

    def _view(self, info: Any) -> Handle:
        view = ffi.new("VkImageView*")
        if result := lib.vkCreateImageView(self._device, info, NULL, view):
            check(result, "creating an image view")
        return view[0]

    def destroy(self) -> None:
        for layer in self._layers.values() if self.layers > 1 else ():
            lib.vkDestroyImageView(self._device, layer.view, NULL)
        self._layers.clear()
        lib.vkDestroyImageView(self._device, self.view, NULL)
        lib.vkDestroyImage(self._device, self.handle, NULL)
        if self._slot:
            self._slabs.give_back(self._slot)


@dataclass(slots=True, eq=False)
class Layer:
    """One layer of an image, for sampling."""

    image: Image
    index: int
    view: Handle
