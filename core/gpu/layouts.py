"""Pipeline layouts. Each has only the descriptors that its modules use, which keeps within a device's limits.

By convention binding 0 is the frame's constants, 1-13 are a shader's textures, 14-17 lighting's images,
18-25 a pass's inputs and 26-31 its outputs.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.gpu.api import Handle, create, vk
from deltaview.errors import LimitError
from deltaview.shaders.spirv import instructions

PUSH_BYTES = 128
STAGES = vk.VK_SHADER_STAGE_VERTEX_BIT | vk.VK_SHADER_STAGE_FRAGMENT_BIT | vk.VK_SHADER_STAGE_COMPUTE_BIT
UNIFORM: int = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
COMBINED: int = vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER
SAMPLED: int = vk.VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE
STORAGE: int = vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE

_LIMITS = {
    "maxPerStageDescriptorSamplers": (COMBINED,),
    "maxPerStageDescriptorSampledImages": (COMBINED, SAMPLED),
    "maxPerStageDescriptorStorageImages": (STORAGE,),
}
_TYPE_IMAGE, _TYPE_SAMPLED_IMAGE, _TYPE_POINTER, _FUNCTION, _VARIABLE, _DECORATE = 25, 27, 32, 54, 59, 71
_BINDING = 33
_DIM_3D, _NOT_SAMPLED = 2, 2


class Descriptor(NamedTuple):
    binding: int
    type: int
    is_3d: bool = False


class PipelineLayout(NamedTuple):
    handle: Handle
    descriptors: tuple[Descriptor, ...]


def descriptors_of(code: bytes) -> list[Descriptor]:
    """Those that SPIR-V declares. The compiler has left out the unused ones, which reflection still lists."""
    bindings: dict[int, int] = {}
    types: dict[int, tuple[int, bool]] = {}
    found = []
    for _, opcode, operands in instructions(np.frombuffer(code, np.uint32).tolist()):
        if opcode == _DECORATE and operands[1] == _BINDING:
            bindings[operands[0]] = operands[2]
        elif opcode == _TYPE_IMAGE:
            types[operands[0]] = STORAGE if operands[6] == _NOT_SAMPLED else SAMPLED, operands[2] == _DIM_3D
        elif opcode == _TYPE_SAMPLED_IMAGE:
            types[operands[0]] = COMBINED, types[operands[1]][1]
        elif opcode == _TYPE_POINTER:
            types[operands[0]] = types.get(operands[2], (UNIFORM, False))
        elif opcode == _VARIABLE and operands[1] in bindings:
            found.append(Descriptor(bindings[operands[1]], *types[operands[0]]))
        elif opcode == _FUNCTION:  # all declarations come before the first
            break
    return found


class PipelineLayouts:
    """They last as long as the device: there are only a few dozen."""

    def __init__(self, device: Handle, limits: Any) -> None:
        self._device, self._limits = device, limits
        self._known: dict[tuple[Descriptor, ...], PipelineLayout] = {}

    def of(self, codes: Iterable[bytes]) -> PipelineLayout:
        """For a pipeline with these stages. Raises `LimitError` if they use too many images."""
        descriptors = tuple(sorted({each for code in codes for each in descriptors_of(code)}))
        if descriptors not in self._known:
            self._known[descriptors] = PipelineLayout(self._create(descriptors), descriptors)
        return self._known[descriptors]

    def _create(self, descriptors: tuple[Descriptor, ...]) -> Handle:
        for limit, types in _LIMITS.items():
            used, allowed = sum(each.type in types for each in descriptors), getattr(self._limits, limit)
            if used > allowed:
                raise LimitError(f"a shader uses {used} images, but this device's {limit} is {allowed}")
        info = vk.VkDescriptorSetLayoutCreateInfo(
            flags=vk.VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
            pBindings=[vk.VkDescriptorSetLayoutBinding(d.binding, d.type, 1, STAGES) for d in descriptors],
        )
        sets = [create(self._device, "DescriptorSetLayout", info)]
        ranges = [vk.VkPushConstantRange(STAGES, 0, PUSH_BYTES)]
        return create(
            self._device,
            "PipelineLayout",
            vk.VkPipelineLayoutCreateInfo(pSetLayouts=sets, pPushConstantRanges=ranges),
        )
