"""Pipeline layouts. Each has only the descriptors that its modules use, which keeps within a device's limits.

Set 0 is pushed. By convention its binding 0 is the frame's constants, 13 a shader's volume, 14-17 lighting's
images, 18-25 a pass's inputs, 26-31 its outputs and 32-33 buffers that are read as texels.

A shader's textures are in set 1, the `TextureTable`. On a device that cannot index one, they are an array
at binding 1 of set 0, and are given as images 1-12.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from deltaview.core.gpu.api import Handle, create, vk
from deltaview.core.gpu.fitting import Declarations
from deltaview.errors import LimitError

PUSH_BYTES = 128
COMPUTE: int = vk.VK_SHADER_STAGE_COMPUTE_BIT
GRAPHICS: int = vk.VK_SHADER_STAGE_VERTEX_BIT | vk.VK_SHADER_STAGE_FRAGMENT_BIT
STAGES = COMPUTE | GRAPHICS
UNIFORM_BUFFER: int = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
STORAGE_BUFFER: int = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
COMBINED: int = vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER
SAMPLED: int = vk.VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE
STORAGE_IMAGE: int = vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
TEXEL_BUFFER: int = vk.VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER
CONSTANTS, TEXTURES, HEAP_TEXELS, VISIBILITY_TEXELS = 0, 1, 32, 33
"""Bindings."""
PUSHED_TEXTURES = 12
CONSTANT_BYTES = 1 << 16
"""The frame's constants fit in this many."""

_TYPES = {"sampler 2D": COMBINED, "sampler 3D": COMBINED, "texture": SAMPLED, "storage": STORAGE_IMAGE}
_TYPES["texels"] = TEXEL_BUFFER
_LIMITS = {
    "maxPerStageDescriptorSamplers": (COMBINED,),
    "maxPerStageDescriptorSampledImages": (COMBINED, SAMPLED, TEXEL_BUFFER),
    "maxPerStageDescriptorStorageImages": (STORAGE_IMAGE,),
}


class Descriptor(NamedTuple):
    binding: int
    type: int
    length: int = 1
    is_3d: bool = False


class PipelineLayout(NamedTuple):
    handle: Handle
    descriptors: tuple[Descriptor, ...]
    """Those of set 0."""
    has_table: bool


class PipelineLayouts:
    """They last as long as the device: there are only a few dozen. `table` is the layout of set 1, if any."""

    def __init__(self, device: Handle, limits: Any, table: Handle | None) -> None:
        self._device, self._limits, self._table = device, limits, table
        self._known: dict[tuple[tuple[Descriptor, ...], bool, int], PipelineLayout] = {}

    def fit(self, stages: Sequence[Declarations], flags: int) -> PipelineLayout:
        """The layout for these stages, which are changed to match it. Too many images are a `LimitError`.

        `flags` is `COMPUTE` or `GRAPHICS`. With both, lavapipe 22 lets a push for one overwrite the other's.
        """
        kinds = {binding: kind for stage in stages for binding, kind in stage.resources().items()}
        descriptors = [
            Descriptor(binding, _TYPES[kind], is_3d=kind == "sampler 3D")
            for binding, kind in kinds.items()
            if kind in _TYPES
        ]
        if CONSTANTS in kinds:
            fits = self._limits.maxUniformBufferRange >= CONSTANT_BYTES
            descriptors.append(Descriptor(CONSTANTS, UNIFORM_BUFFER if fits else STORAGE_BUFFER))
            for stage in () if fits else stages:
                stage.store_constants()
        if not self._table:
            room = min(
                self._room(limit, descriptors) for limit, types in _LIMITS.items() if COMBINED in types
            )
            count = max(1, min(room, PUSHED_TEXTURES))
            descriptors += [Descriptor(TEXTURES, COMBINED, count)] * (TEXTURES in kinds)
            for stage in stages:  # one whose textures were all optimised away still asks for indexing
                stage.push_textures(count)
        key = tuple(sorted(descriptors)), bool(TEXTURES in kinds and self._table)
        if (*key, flags) not in self._known:
            self._known[*key, flags] = PipelineLayout(self._create(*key, flags), *key)
        return self._known[*key, flags]

    def _room(self, limit: str, descriptors: Sequence[Descriptor]) -> int:
        used = sum(each.length for each in descriptors if each.type in _LIMITS[limit])
        return int(getattr(self._limits, limit)) - used

    def _create(self, descriptors: tuple[Descriptor, ...], has_table: bool, flags: int) -> Handle:
        for limit in _LIMITS:
            if (room := self._room(limit, descriptors)) < 0:
                allowed = getattr(self._limits, limit)
                raise LimitError(
                    f"a shader uses {allowed - room} images, but the device's {limit} is {allowed}"
                )
        info = vk.VkDescriptorSetLayoutCreateInfo(
            flags=vk.VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
            pBindings=[vk.VkDescriptorSetLayoutBinding(*each[:3], flags) for each in descriptors],
        )
        sets = [create(self._device, "DescriptorSetLayout", info), *[self._table] * has_table]
        ranges = [vk.VkPushConstantRange(STAGES, 0, PUSH_BYTES)]
        return create(
            self._device,
            "PipelineLayout",
            vk.VkPipelineLayoutCreateInfo(pSetLayouts=sets, pPushConstantRanges=ranges),
        )
