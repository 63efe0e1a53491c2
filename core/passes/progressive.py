"""The built-in progressive graph: each iteration adds samples to a running mean."""

from deltaview.core.graph.declarations import Socket
from deltaview.core.graph.model import RenderGraph
from deltaview.core.passes.color import ColorPass, TracedColorPass
from deltaview.core.passes.custom import FullScreenPass
from deltaview.core.passes.filters import SOURCES
from deltaview.core.passes.shadow import ShadowPass


class AccumulatePass(FullScreenPass):
    """The mean of its input since the last reset. `mean` is its own output, by way of history."""

    inputs = {"input_res": "fbo", "mean": "color_texture"}
    outputs = {"output_res": Socket("color_texture", format="rgba32f")}
    jitters = True
    source = SOURCES / "accumulate.slang"


def progressive_graph(traced: bool = True) -> RenderGraph:
    """Converges to supersampled edges, soft shadows and, if `traced`, ambient occlusion."""
    graph = RenderGraph()
    color = TracedColorPass() if traced else ColorPass()
    drawn = graph.add(color, input_res=graph.add("render_target_input"), shadow_res=graph.add(ShadowPass()))
    mean = graph.add(AccumulatePass(), input_res=drawn, mean=graph.add("history_read", key="mean"))
    graph.add("history_write", key="mean", color=mean)
    graph.add("pipeline_output", color=graph.add("fbo_join", color=mean), color_content="scene_linear")
    return graph
