"""Pipelines, all with one layout. Each lives as long as its shader module, and is cached on disk."""

import weakref
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from deltaview.core.gpu.api import NULL, Handle, check, create, ffi, lib, vk
from deltaview.core.gpu.formats import DEPTH, FORMATS
from deltaview.shaders import disk_cache
from deltaview.shaders.compiler import Module

SAMPLED = range(1, 26)
"""Bindings of sampled images: 1-13 are a shader's textures, 14-17 lighting's, and 18-25 a pass's."""
STORAGE = range(26, 32)
PUSH_BYTES = 128
STAGES = vk.VK_SHADER_STAGE_VERTEX_BIT | vk.VK_SHADER_STAGE_FRAGMENT_BIT | vk.VK_SHADER_STAGE_COMPUTE_BIT

Constants = Mapping[str, int]
"""Specialisation constants by name. Those that a module lacks are ignored."""


class Raster(NamedTuple):
    """Fixed-function state. Triangles are never culled, and the greater depth wins, or the later."""

    colors: tuple[str, ...] = ()
    depth: bool = False
    samples: int = 1
    writes_depth: bool = True
    blends: bool = False
    """Premultiplied "over"."""


def descriptor_type(binding: int) -> int:
    if binding in SAMPLED:
        return int(vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER)
    return int(vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE if binding else vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER)


class Pipelines:
    def __init__(self, device: Handle, driver: str) -> None:
        self.built = 0
        self._device = device
        self._saved = 0
        self._file = f"pipelines/{driver}"
        self._by_module: weakref.WeakKeyDictionary[Module, dict[Hashable, Handle]] = (
            weakref.WeakKeyDictionary()
        )
        bindings = [
            vk.VkDescriptorSetLayoutBinding(i, descriptor_type(i), 1, STAGES) for i in range(STORAGE.stop)
        ]
        pushed = vk.VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR
        one_set = create(
            device,
            "DescriptorSetLayout",
            vk.VkDescriptorSetLayoutCreateInfo(flags=pushed, pBindings=bindings),
        )
        ranges = [vk.VkPushConstantRange(STAGES, 0, PUSH_BYTES)]
        self.layout = create(
            device,
            "PipelineLayout",
            vk.VkPipelineLayoutCreateInfo(pSetLayouts=[one_set], pPushConstantRanges=ranges),
        )
        stored = ffi.from_buffer(disk_cache.read(self._file) or b"")
        info = vk.VkPipelineCacheCreateInfo(initialDataSize=len(stored))
        info.pInitialData = stored
        self._cache = create(device, "PipelineCache", info)

    def compute(self, module: Module, constants: Constants) -> Handle:
        known, key = self._of(module), _values(module, constants)
        if key not in known:
            with _Stage(self._device, module, key, vk.VK_SHADER_STAGE_COMPUTE_BIT) as stage:
                known[key] = self._build(
                    "Compute", vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
                )
        return known[key]

    def graphics(
        self, vertex: Module, fragment: Module | None, constants: Constants, raster: Raster
    ) -> Handle:
        of_vertex, of_fragment = _values(vertex, constants), _values(fragment, constants) if fragment else ()
        known, key = self._of(vertex), (fragment, of_vertex, of_fragment, raster)
        if key not in known:
            with (
                _Stage(self._device, vertex, of_vertex, vk.VK_SHADER_STAGE_VERTEX_BIT) as first,
                _Stage(
                    self._device, fragment or vertex, of_fragment, vk.VK_SHADER_STAGE_FRAGMENT_BIT
                ) as second,
            ):
                known[key] = self._graphics([first, second] if fragment else [first], raster)
        return known[key]

    def save(self) -> None:
        if self._saved != self.built:
            self._saved, size = self.built, ffi.new("size_t*")
            lib.vkGetPipelineCacheData(self._device, self._cache, size, NULL)
            data = ffi.new("char[]", size[0])
            if lib.vkGetPipelineCacheData(self._device, self._cache, size, data) == vk.VK_SUCCESS:
                disk_cache.write(self._file, ffi.unpack(data, size[0]))

    def _of(self, module: Module) -> dict[Hashable, Handle]:
        known = self._by_module.get(module)
        if known is None:  # command buffers keep their modules alive, so none of these is in use by then
            known = self._by_module[module] = {}
            weakref.finalize(module, _destroy, self._device, known).atexit = False
        return known

    def _graphics(self, stages: list[Any], raster: Raster) -> Handle:
        one, rest = vk.VK_BLEND_FACTOR_ONE, vk.VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA
        over = (one, rest, vk.VK_BLEND_OP_ADD)
        blend = vk.VkPipelineColorBlendAttachmentState(raster.blends, *over, *over, 0xF)
        formats = vk.VkPipelineRenderingCreateInfo(
            pColorAttachmentFormats=[FORMATS[name].code for name in raster.colors],
            depthAttachmentFormat=FORMATS[DEPTH].code if raster.depth else 0,
        )
        info = vk.VkGraphicsPipelineCreateInfo(
            pNext=formats,
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
            ),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=raster.samples),
            pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
                depthTestEnable=raster.depth,
                depthWriteEnable=raster.depth and raster.writes_depth,
                depthCompareOp=vk.VK_COMPARE_OP_GREATER_OR_EQUAL,
            ),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[blend] * len(raster.colors)
            ),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
                pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
            ),
            layout=self.layout,
        )
        return self._build("Graphics", info)

    def _build(self, kind: str, info: Any) -> Handle:
        pipeline, build = ffi.new("VkPipeline*"), getattr(lib, f"vkCreate{kind}Pipelines")
        check(build(self._device, self._cache, 1, ffi.addressof(info), NULL, pipeline), "building a pipeline")
        self.built += 1
        return pipeline[0]


class _Stage:
    """Keeps alive all that a stage's struct points to, which copies of the struct would not."""

    def __init__(self, device: Handle, module: Module, given: tuple[int | None, ...], stage: int) -> None:
        numbered = zip(module.constants.values(), given, strict=False)
        values = [(number, int(value)) for number, value in numbered if value is not None]
        self._device = device
        code = vk.VkShaderModuleCreateInfo(codeSize=len(module.code), pCode=module.code)
        self._handle = create(device, "ShaderModule", code)
        self._data = ffi.new("uint32_t[]", [value for _, value in values])
        self._constants = vk.VkSpecializationInfo(
            pMapEntries=[
                vk.VkSpecializationMapEntry(number, 4 * i, 4) for i, (number, _) in enumerate(values)
            ],
            dataSize=4 * len(values),
        )
        self._constants.pData = self._data
        self._info = vk.VkPipelineShaderStageCreateInfo(
            stage=stage, module=self._handle, pName="main", pSpecializationInfo=self._constants
        )

    def __enter__(self) -> Any:
        return self._info

    def __exit__(self, *error: object) -> None:
        lib.vkDestroyShaderModule(self._device, self._handle, NULL)


def _values(module: Module, constants: Constants) -> tuple[int | None, ...]:
    """For each of the module's constants; `None` leaves one its default."""
    return tuple(map(constants.get, module.constants))


def _destroy(device: Handle, pipelines: dict[Hashable, Handle]) -> None:
    for pipeline in pipelines.values():
        lib.vkDestroyPipeline(device, pipeline, NULL)
