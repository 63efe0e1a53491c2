"""The passes that draw the scene, and the default frame."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from deltaview.core.graph.base import Pass, PassStep
from deltaview.core.graph.declarations import Socket
from deltaview.core.graph.model import RenderGraph
from deltaview.core.graph.plan import CompiledGraph
from deltaview.core.graph.resources import Spec
from deltaview.core.passes.shadow import ShadowPass

if TYPE_CHECKING:
    from deltaview.core.cache.batches import Batch
    from deltaview.core.passes.context import PassContext


class ColorPass(Pass):
    """Every object with its own shaders: opaque, translucent, and resolved."""

    inputs = {
        "input_res": "fbo",
        "shadow_res": Socket("shadow", optional=True),
        "environment_res": Socket("environment_lighting", optional=True),
    }
    outputs = {"output_res": "fbo"}
    in_place = {"output_res": "input_res"}
    many_views = True
    reach = 0

    def record(self, context: "PassContext") -> None:
        context.drawing.scene(*context.targets("input_res"), context.samples("input_res"))


class TracedColorPass(ColorPass):
    """Adds ambient occlusion and soft shadows by a few rays a pixel. It is noisy until it is averaged."""

    def traces(self, step: PassStep, resources: Sequence[Spec]) -> bool:
        return True

    def record(self, context: "PassContext") -> None:
        cache = context.drawing.cache
        cache.traced = True
        try:
            super().record(context)
        finally:
            cache.traced = False


def rays_replace_maps(graph: CompiledGraph, batches: "Iterable[Batch]") -> bool:
    """Whether no pass needs shadow maps. They give the shadows of all that has alpha with less noise."""
    return (
        graph.traces
        and all(
            isinstance(step.action, TracedColorPass) for step in graph.steps if "shadow_res" in step.bindings
        )
        and not any(batch.key.translucent or batch.key.pipeline.variant.masked for batch in batches)
    )


def default_graph() -> RenderGraph:
    graph = RenderGraph()
    drawn = graph.add(
        ColorPass(), input_res=graph.add("render_target_input"), shadow_res=graph.add(ShadowPass())
    )
    graph.add("pipeline_output", color=drawn, color_content="scene_linear")
    return graph
