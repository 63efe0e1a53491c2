"""`dv.passes`: the built-in passes and graphs, and what users write their own with."""

from typing import TYPE_CHECKING

from deltaview.core.graph.base import Pass, pass_classes
from deltaview.core.graph.declarations import Parameter, Socket
from deltaview.core.passes.channels import DepthOnlyPass, DepthPass, IdPass, NormalPass
from deltaview.core.passes.color import ColorPass, TracedColorPass, default_graph
from deltaview.core.passes.cpu import CpuPass
from deltaview.core.passes.custom import ComputePass, FullScreenPass, RasterPass, ScenePass
from deltaview.core.passes.filters import (
    BlitPass,
    BloomPass,
    ColorToDepthPass,
    DepthToColorPass,
    GrayscalePass,
    ResolvePass,
    TonemapPass,
)
from deltaview.core.passes.progressive import AccumulatePass, progressive_graph
from deltaview.core.passes.shadow import ShadowPass
from deltaview.errors import suggestion

__all__ = [
    "AccumulatePass",
    "BlitPass",
    "BloomPass",
    "ColorPass",
    "ColorToDepthPass",
    "ComputePass",
    "CpuPass",
    "DepthOnlyPass",
    "DepthPass",
    "DepthToColorPass",
    "FullScreenPass",
    "GrayscalePass",
    "IdPass",
    "NormalPass",
    "Parameter",
    "Pass",
    "RasterPass",
    "ResolvePass",
    "ScenePass",
    "ShadowPass",
    "Socket",
    "TonemapPass",
    "TracedColorPass",
    "default_graph",
    "progressive_graph",
]

if not TYPE_CHECKING:  # so that a checker still finds misspelt names

    def __getattr__(name: str) -> type[Pass]:
        """A pass that one of the modules above defines is here whether or not it is listed."""
        found = None if name.startswith("_") else pass_classes().get(name)
        if found is None or not found.__module__.startswith(__package__):
            raise AttributeError(f"dv.passes has no {name!r}; {suggestion(name, __all__)}")
        return found
