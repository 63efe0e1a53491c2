"""Built-in passes from image to image."""

from typing import TYPE_CHECKING

from deltaview.core.graph.base import Pass
from deltaview.core.graph.declarations import Parameter, Socket
from deltaview.core.graph.glue import INPUT, RESULT
from deltaview.core.passes.custom import FullScreenPass, RasterPass
from deltaview.shaders.compiler import stage
from deltaview.shaders.library import LIBRARY
from deltaview.shaders.texture import Sampling

if TYPE_CHECKING:
    from deltaview.core.gpu.resources import Image
    from deltaview.core.passes.context import PassContext

SOURCES = LIBRARY / "passes"
_DEPTH_BLOCK = 16  # pixels a side, for each thread that looks for the range of depths


class BlitPass(FullScreenPass):
    """Copies colour, to the format and size of its target."""

    source = SOURCES / "blit.slang"
    reach = 0


class ResolvePass(BlitPass):
    """A copy, since each pass that draws the scene resolves its own samples."""


class GrayscalePass(FullScreenPass):
    """Moves colour towards its luminance."""

    source = SOURCES / "grayscale.slang"
    reach = 0
    strength = Parameter(1.0, 0, 1)


class TonemapPass(FullScreenPass):
    """Scene light to `display_linear`, by Khronos PBR Neutral, after multiplying by `exposure`."""

    source = SOURCES / "tonemap.slang"
    reach = 0
    exposure = Parameter(1.0, 0)


class DepthToColorPass(Pass):
    """Depth as grey: as it is stored, or if `linear`, the distance along the view axis.

    With `normalize`, what was drawn spans the greys from 0.05 to 0.95. Without it, the values are kept.
    """

    inputs = {"input_res": "depth_texture"}
    outputs = {"output_res": Socket("color_texture", format="rgba32f")}
    overwrites = True
    linear = Parameter(False)
    normalize = Parameter(True)

    def record(self, context: "PassContext") -> None:
        commands, depth, result = context.commands, context.image("input_res"), context.image("output_res")
        extremes = context.drawing.scratch.buffer(f"depth range {context.step.node}", 8)
        sampled = {INPUT: (depth, Sampling("nearest"))}
        flags = {"linear": int(self.linear), "normalize": int(self.normalize)}
        arguments = {"extremes": extremes.address, "block": _DEPTH_BLOCK, **flags}
        if self.normalize:
            across, down = (-(-side // _DEPTH_BLOCK) for side in depth.size)
            commands.fill(extremes, 0, 8)
            commands.barrier()
            commands.dispatch(stage("depth_to_color", "measure"), (across, down), None, sampled, **arguments)
            commands.barrier()
        pixels = result.size[0], result.size[1]
        commands.dispatch(
            stage("depth_to_color", "shade"), pixels, None, {**sampled, RESULT: result}, **arguments
        )
        commands.mark(context.step.name)


class ColorToDepthPass(RasterPass):
    """The red channel as stored depth."""

    inputs = {"input_res": "color_texture"}
    outputs = {"output_res": "depth_texture"}
    in_place = {}
    overwrites = True
    source = SOURCES / "color_to_depth.slang"
    reach = 0


class BloomPass(Pass):
    """Adds a glow: the light above `threshold`, spread over `mip_levels` octaves, times `intensity`."""

    inputs = {"input_res": "fbo"}
    outputs = {"output_res": "fbo"}
    attachments = ("color",)
    overwrites = True
    threshold = Parameter(1.0, 0)
    intensity = Parameter(0.5, 0)
    mip_levels = Parameter(5, 1, 12)

    def record(self, context: "PassContext") -> None:
        commands, scratch = context.commands, context.drawing.scratch

        def run(entry: str, target: "Image", *sources: "Image", **arguments: float) -> "Image":
            images = {RESULT: target} | {INPUT + i: (source, Sampling()) for i, source in enumerate(sources)}
            commands.barrier()
            commands.dispatch(
                stage("bloom", entry), (target.size[0], target.size[1]), None, images, **arguments
            )
            return target

        source = context.image("input_res")
        octaves = [source]
        for level in range(self.mip_levels):
            size = tuple((side + 1) // 2 for side in octaves[-1].size)
            target = scratch.image(f"bloom {level}", "rgba16f", size)
            octaves.append(run("halve", target, octaves[-1], threshold=0 if level else self.threshold))
        glow = octaves.pop()
        for count, octave in enumerate(octaves[:0:-1], 1):  # a running mean, so that the light's sum is kept
            target = scratch.image(f"glow {count}", "rgba16f", octave.size)
            glow = run("spread", target, octave, glow, sharp=1 / (count + 1), blurred=count / (count + 1))
        run("spread", context.image("output_res"), source, glow, sharp=1, blurred=self.intensity)
        commands.mark(context.step.name)
