"""What one pass over the scene does before shading: it shares the batches between the two rasterisers, culls
their clusters, and runs the compute rasteriser.

A heavy scene is also culled by occlusion, in two phases. Likely occluders are drawn early: in compute, the
clusters that showed in the last frame; in the raster pipeline, the depth of those large on the screen.
The rest are tested against a depth pyramid of these, so nothing is left out that could show.
"""

from collections.abc import Sequence

from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import Commands, Target
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.formats import DEPTH
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes.raster import Culling, Draw, HardwareRasterizer, Phase, is_cut
from deltaview.core.passes.tiles import COLUMNS, TILE, Region, clear, pyramid_bytes
from deltaview.core.passes.visibility import ComputeRasterizer, chosen_for_compute
from deltaview.shaders.compiler import stage

RASTER_DEPTH = 19  # a binding, as in opaque.slang
_MOST_OCCLUDERS = 256
"""Batches in the raster pipeline. Each is culled and drawn once more."""


def pays_to_occlude(elements: int, pixels: int, device: Device) -> bool:
    """The pyramid costs a pass over the pixels. A CPU spends far longer on a triangle than on a pixel."""
    return elements >= (max(1 << 18, pixels // 2) if device.is_cpu else max(1 << 22, 4 * pixels))


def _can_occlude(draw: Draw) -> bool:
    """Its depth must be the same without its fragment shader."""
    batch, constants = draw
    solid = not (is_cut(batch) or constants["SIDE"] or constants["IS_WIDE"])
    return solid and "boundsLayout" in constants and batch.key.pipeline.variant.program.computable


class Rasterizers:
    """`opaque` draws go to either rasteriser; `others` are culled for the pipeline."""

    def __init__(
        self,
        commands: Commands,
        cache: SceneCache,
        scratch: Scratch,
        region: Region,
        samples: int,
        rasterizer: str,
        opaque: Sequence[Draw],
        others: Sequence[Draw] = (),
    ) -> None:
        self._commands, self._cache, self._scratch = commands, cache, scratch
        self._region, self._samples = region, samples
        self._pixels, self._draws = region.size[0] * region.size[1], [*opaque, *others]
        chosen = set(chosen_for_compute([d.batch for d in opaque], commands.device, self._pixels, rasterizer))
        computed = [draw for draw in opaque if draw.batch in chosen]
        self.forward = [draw for draw in opaque if draw.batch not in chosen]
        """The opaque draws that are left to the pipeline."""
        self.hardware = HardwareRasterizer(cache, scratch, [*self.forward, *others], region, commands.views)
        self.compute = (
            ComputeRasterizer(commands, cache, scratch, computed, region, samples) if computed else None
        )
        self.order = {draw.batch: draw.batch in chosen for draw in self._draws}
        """Whether each batch is rasterised in compute, in the order that settles depth ties."""

    @property
    def visibility(self) -> tuple[int, int]:
        """`Opaque` of opaque.slang."""
        return self.compute.opaque if self.compute else (0, 0)

    def record(self, history: str | None, only: tuple[int, int] = (0, 0)) -> None:
        """`history` names the memory of what was hidden; without one, occlusion is not used.

        `only` is the address and the length of a list of the only items to draw.
        """
        commands, culling = self._commands, Culling(self._region.pyramid, only)
        elements = sum([draw.batch.elements for draw in self._draws])
        commands.barrier()
        self.hardware.reset(commands)
        if self.compute:
            self.compute.reset()
        if history and commands.views == 1 and pays_to_occlude(elements, self._pixels, commands.device):
            culling = self._draw_occluders(culling._replace(phase=Phase.EARLY, history=history))
        commands.barrier()
        self.hardware.cull(commands, culling)
        self._rasterize(culling)

    def _rasterize(self, culling: Culling) -> None:
        if self.compute:
            self.compute.cull(culling)
        self._commands.mark("cull")
        if self.compute:
            self.compute.rasterize(culling.phase)
        self._commands.barrier()

    def _draw_occluders(self, early: Culling) -> Culling:
        """Returns the culling for the late phase."""
        commands, region, samples = self._commands, self._region, self._samples
        draws = [draw for draw in self.forward if _can_occlude(draw)][:_MOST_OCCLUDERS]
        if not (draws or self.compute):
            return early._replace(phase=Phase.ONLY)
        occluders = HardwareRasterizer(self._cache, self._scratch, draws, region, name="occluder")
        pyramid = self._scratch.buffer("pyramid", pyramid_bytes(region.size))
        clear(commands, pyramid, pyramid_bytes(region.size))
        occluders.reset(commands)
        commands.barrier()
        occluders.cull(commands, early)
        self._rasterize(early)
        depth = self._scratch.image("depth", DEPTH, *((region.size, samples) if draws else ((1, 1), 1)), 1)
        if draws:
            with commands.rendering(region.size, (), Target(depth, (0.0,)), samples, region.area):
                for draw in draws:
                    occluders.draw(commands, draw, None, {})
            commands.barrier()
        texels = self.compute.texels if self.compute else {}
        commands.dispatch(
            stage("depth_pyramid", multisampled=samples > 1 and bool(draws), fetches_texels=bool(texels)),
            region.threads(COLUMNS, (1, TILE)),
            {"SAMPLES": samples, "HAS_RASTER": bool(draws), "HAS_VISIBILITY": bool(self.compute)},
            {RASTER_DEPTH: depth, **texels},
            opaque=self.visibility,
            tiles=region.argument,
            pyramid=pyramid.address,
        )
        commands.mark("occlusion")
        return early._replace(phase=Phase.LATE, occlusion=pyramid.address)
