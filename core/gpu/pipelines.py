"""Building pipelines, and deciding how long they live.

A pipeline is destroyed when nothing holds it. It is held by each command buffer that binds it, by each queue
that used it lately, and by the device if a queue that has closed did. Lavapipe keeps about 5.5 MB for one.
"""

import os
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from deltaview.core.gpu.api import NULL, Handle, check, create, ffi, lib, vk
from deltaview.core.gpu.fitting import Declarations
from deltaview.core.gpu.formats import DEPTH, FORMATS
from deltaview.core.gpu.layouts import COMPUTE, GRAPHICS, PipelineLayout, PipelineLayouts
from deltaview.errors import LimitError
from deltaview.shaders import disk_cache
from deltaview.shaders.compiler import Module

_RASTER_STAGES = vk.VK_SHADER_STAGE_VERTEX_BIT, vk.VK_SHADER_STAGE_FRAGMENT_BIT
_SPARE = 48
"""How many pipelines outlive their renderers, so that the next renderer opens quickly."""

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


class Pipeline:
    def __init__(self, device: Handle, handle: Handle, layout: PipelineLayout) -> None:
        self.handle, self.layout = handle, layout
        self.group: list[int] = []
        """The size of a kernel's work groups on this device."""
        weakref.finalize(self, _destroy, device, handle, os.getpid()).atexit = False


class RecentPipelines:
    """Holds the `capacity` most recently used pipelines."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._held: OrderedDict[Pipeline, None] = OrderedDict()

    def __iter__(self) -> Iterator[Pipeline]:
        return iter(self._held)

    def add(self, used: Iterable[Pipeline]) -> None:
        held = self._held
        for pipeline in used:
            held.pop(pipeline, None)
            held[pipeline] = None
        while len(held) > self._capacity:
            held.popitem(last=False)

    def clear(self) -> None:
        self._held.clear()


class Pipelines:
    """Finds a pipeline that is still alive, or builds it through a cache that is kept on disk."""

    def __init__(self, device: Handle, driver: str, limits: Any, table: Handle | None) -> None:
        self.built = 0
        self.spare = RecentPipelines(_SPARE)
        self._device = device
        self._saved = 0
        self._file = f"pipelines/{driver}"
        self._layouts = PipelineLayouts(device, limits, table)
        self._limits = limits
        self._alive = weakref.WeakValueDictionary[Hashable, Pipeline]()
        stored = ffi.from_buffer(disk_cache.read(self._file) or b"")
        info = vk.VkPipelineCacheCreateInfo(initialDataSize=len(stored))
        info.pInitialData = stored
        self._cache = create(device, "PipelineCache", info)

    def __len__(self) -> int:
        """How many are alive."""
        return len(self._alive)

    def compute(self, module: Module, constants: Constants) -> Pipeline:
        known, key = self._alive, (module, _values(module, constants))
        if (pipeline := known.get(key)) is None:
            declarations = Declarations(module.code)
            layout, group = self._layouts.fit([declarations], COMPUTE), declarations.fit_group(self._limits)
            with self._stage(module, declarations, layout, constants, COMPUTE) as stage:
                info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout.handle)
                pipeline = self._build("Compute", info, layout)
            pipeline.group, known[key] = group, pipeline
        return pipeline

    def graphics(
        self, vertex: Module, fragment: Module | None, constants: Constants, raster: Raster
    ) -> Pipeline:
        of_vertex, of_fragment = _values(vertex, constants), _values(fragment, constants) if fragment else ()
        known, key = self._alive, (vertex, fragment, of_vertex, of_fragment, raster)
        if (pipeline := known.get(key)) is None:
            modules = [vertex, fragment] if fragment else [vertex]
            declarations = [Declarations(module.code) for module in modules]
            self._require_room(declarations[0], raster)
            layout = self._layouts.fit(declarations, GRAPHICS)
            with ExitStack() as stack:
                stages = [
                    stack.enter_context(self._stage(module, declared, layout, constants, kind))
                    for module, declared, kind in zip(modules, declarations, _RASTER_STAGES, strict=False)
                ]
                pipeline = known[key] = self._graphics(stages, raster, layout)
        return pipeline

    def save(self) -> None:
        if self._saved != self.built:
            self._saved, size = self.built, ffi.new("size_t*")
            lib.vkGetPipelineCacheData(self._device, self._cache, size, NULL)
            data = ffi.new("char[]", size[0])
            if lib.vkGetPipelineCacheData(self._device, self._cache, size, data) == vk.VK_SUCCESS:
                disk_cache.write(self._file, ffi.unpack(data, size[0]))

    def _require_room(self, vertex: Declarations, raster: Raster) -> None:
        for limit, what, used in (
            ("maxColorAttachments", "colour outputs", len(raster.colors)),
            ("maxVertexOutputComponents", "numbers for its inputs", 4 * vertex.locations),
        ):
            if used > (allowed := getattr(self._limits, limit)):
                raise LimitError(f"a shader has {used} {what}, but the device's {limit} is {allowed}")

    @contextmanager
    def _stage(
        self, module: Module, declared: Declarations, layout: PipelineLayout, constants: Constants, kind: int
    ) -> Iterator[Any]:
        """Keeps alive all that a stage's struct points to, which copies of the struct would not."""
        given = {**constants, "INDEXES_TEXTURES": layout.has_table}
        values = [(number, int(given[name])) for name, number in module.constants.items() if name in given]
        data, code = ffi.new("uint32_t[]", [value for _, value in values]), declared.code
        entries = [vk.VkSpecializationMapEntry(number, 4 * i, 4) for i, (number, _) in enumerate(values)]
        specialization = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=4 * len(values))
        specialization.pData = data
        handle = create(
            self._device, "ShaderModule", vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code)
        )
        try:
            info = vk.VkPipelineShaderStageCreateInfo(
                stage=kind, module=handle, pName="main", pSpecializationInfo=specialization
            )
            yield info
        finally:
            lib.vkDestroyShaderModule(self._device, handle, NULL)

    def _graphics(self, stages: list[Any], raster: Raster, layout: PipelineLayout) -> Pipeline:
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
            layout=layout.handle,
        )
        return self._build("Graphics", info, layout)

    def _build(self, kind: str, info: Any, layout: PipelineLayout) -> Pipeline:
        pipeline, build = ffi.new("VkPipeline*"), getattr(lib, f"vkCreate{kind}Pipelines")
        check(build(self._device, self._cache, 1, ffi.addressof(info), NULL, pipeline), "building a pipeline")
        self.built += 1
        return Pipeline(self._device, pipeline[0], layout)


def _values(module: Module, constants: Constants) -> tuple[int | None, ...]:
    """For each of the module's constants; `None` leaves one its default."""
    return tuple(map(constants.get, module.constants))


def _destroy(device: Handle, pipeline: Handle, process: int) -> None:
    if process == os.getpid():  # a forked process must not call its parent's driver
        lib.vkDestroyPipeline(device, pipeline, NULL)
