"""The pass that stands for shadow maps in a graph."""

from typing import Any

from deltaview.core.graph.base import Pass
from deltaview.core.graph.declarations import Parameter
from deltaview.core.graph.plan import CompiledGraph


class ShadowPass(Pass):
    """Shadows for the lights that ask for them. A graph without it has none.

    It records nothing: the maps outlive the frame, and `ShadowMaps` redraws those that are out of date.
    """

    outputs = {"output_res": "shadow"}
    many_views = True
    reach = 0
    resolution = Parameter(2048, 96, 8192)
    """The side of each light's map, in texels."""

    def record(self, context: Any) -> None:
        pass


def shadow_resolution(graph: CompiledGraph) -> int | None:
    for step in graph.steps:
        if isinstance(step.action, ShadowPass):
            return step.action.resolution
    return None
