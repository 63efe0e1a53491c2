"""Built-in passes that draw the scene's shape rather than its look, at the centre of each pixel."""

from functools import cache
from typing import TYPE_CHECKING, ClassVar

from deltaview.core.graph.declarations import Sockets
from deltaview.core.graph.glue import INPUT, RESULT
from deltaview.core.passes.custom import ScenePass
from deltaview.core.passes.filters import SOURCES
from deltaview.shaders.compiler import stage
from deltaview.shaders.shader import Shader

if TYPE_CHECKING:
    from deltaview.core.gpu.commands import Target
    from deltaview.core.passes.context import PassContext


class _ChannelPass(ScenePass, abstract=True):
    clear = (0.0, 0.0, 0.0, 0.0)
    samples = 1

    @property
    def shader(self) -> Shader:
        return _shared(str(self.source))


class NormalPass(_ChannelPass):
    """World-space normals, as `normal / 2 + 0.5`."""

    source = SOURCES / "normal.slang"


class IdPass(_ChannelPass):
    """The low three bytes of `obj.id`, each over 255, in red, green and blue."""

    source = SOURCES / "id.slang"


class DepthOnlyPass(_ChannelPass):
    """The scene's depth, with no colour."""

    inputs: ClassVar[Sockets] = {}
    outputs: ClassVar[Sockets] = {"output_res": "depth_texture"}
    in_place = {}
    source = IdPass.source
    reach = 0

    def record(self, context: "PassContext") -> None:
        self._draw_depth(context)

    def _draw_depth(self, context: "PassContext") -> "Target":
        drawing, attachment = context.drawing, context.step.bindings["output_res"].depth
        assert attachment is not None
        depth = context.target(attachment)._replace(keep=True)
        drawing.color(context.scratch_target("r8", depth.image.size), depth, 1, drawing.batches(self.shader))
        return depth


class DepthPass(DepthOnlyPass):
    """The distance along the view axis as grey, infinite where nothing is drawn."""

    inputs, outputs, in_place = ScenePass.inputs, ScenePass.outputs, ScenePass.in_place
    reach = 0

    def record(self, context: "PassContext") -> None:
        depth, (color, _) = self._draw_depth(context).image, context.targets("output_res")
        context.commands.barrier()
        context.commands.dispatch(
            stage("distance"), (depth.size[0], depth.size[1]), None, {INPUT: depth, RESULT: color.image}
        )


@cache
def _shared(path: str) -> Shader:
    """Passes with one shader share their render items."""
    return Shader(path)
