"""One descriptor array of a renderer's textures, which shaders index, so that none splits a batch."""

from collections.abc import Sequence

from deltaview.core.gpu.api import NULL, Handle, check, create, ffi, lib, vk
from deltaview.core.gpu.layouts import COMBINED, STAGES, TEXTURES

FEATURES = (
    "runtimeDescriptorArray",
    "shaderSampledImageArrayNonUniformIndexing",
    "descriptorBindingPartiallyBound",
    "descriptorBindingVariableDescriptorCount",
    "descriptorBindingSampledImageUpdateAfterBind",
    "descriptorBindingUpdateUnusedWhilePending",
)
MOST_TEXTURES = 1 << 18
LIMITS = tuple(
    f"max{scope}UpdateAfterBind{kind}"
    for scope in ("PerStageDescriptor", "DescriptorSet")
    for kind in ("Samplers", "SampledImages")
)
"""Each must be above `MOST_TEXTURES`. A device with `descriptorIndexing` has at least 500,000."""


def table_layout(device: Handle) -> Handle:
    flags = (
        lib.VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT
        | lib.VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT
        | lib.VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT
        | lib.VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT
    )
    flagged = vk.VkDescriptorSetLayoutBindingFlagsCreateInfo(pBindingFlags=[flags])
    info = vk.VkDescriptorSetLayoutCreateInfo(
        pNext=flagged,
        flags=lib.VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT,
        pBindings=[vk.VkDescriptorSetLayoutBinding(TEXTURES, COMBINED, MOST_TEXTURES, STAGES)],
    )
    return create(device, "DescriptorSetLayout", info)


class TextureTable:
    """An element can be written while frames run and stay recorded, if none that is running samples it."""

    def __init__(self, device: Handle, layout: Handle, capacity: int) -> None:
        self.capacity = capacity
        self._device = device
        info = vk.VkDescriptorPoolCreateInfo(
            flags=lib.VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT,
            maxSets=1,
            pPoolSizes=[vk.VkDescriptorPoolSize(COMBINED, capacity)],
        )
        self._pool = create(device, "DescriptorPool", info)
        counted = vk.VkDescriptorSetVariableDescriptorCountAllocateInfo(pDescriptorCounts=[capacity])
        wanted = vk.VkDescriptorSetAllocateInfo(
            pNext=counted, descriptorPool=self._pool, pSetLayouts=[layout]
        )
        self.sets = ffi.new("VkDescriptorSet[1]")
        result = lib.vkAllocateDescriptorSets(device, ffi.addressof(wanted), self.sets)
        if result < 0:
            self.destroy()
        check(result, f"making room for {capacity:,} textures")

    def write(self, indices: Sequence[int], samplers: Sequence[Handle], views: Sequence[Handle]) -> None:
        """Give each of these ascending elements a sampler and an image view, in one Vulkan call."""
        infos, layout = ffi.new("VkDescriptorImageInfo[]", len(indices)), vk.VK_IMAGE_LAYOUT_GENERAL
        for at, (sampler, view) in enumerate(zip(samplers, views, strict=True)):
            infos[at] = sampler, view, layout
        starts = [at for at, index in enumerate(indices) if at == 0 or index != indices[at - 1] + 1]
        head = vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, NULL, self.sets[0], TEXTURES
        writes = [
            (*head, indices[start], stop - start, COMBINED, infos + start, NULL, NULL)
            for start, stop in zip(starts, [*starts[1:], len(indices)], strict=True)
        ]
        lib.vkUpdateDescriptorSets(self._device, len(writes), writes, 0, NULL)

    def destroy(self) -> None:
        lib.vkDestroyDescriptorPool(self._device, self._pool, NULL)
