"""Drawing the scene: opaque batches by either rasteriser, translucent ones into the A-buffer, then a resolve.

Each step is recorded only if something needs it. With just the raster pipeline at work, or just one
batch, that draws straight into the target.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import Commands, Images, Target
from deltaview.core.gpu.formats import DEPTH
from deltaview.core.gpu.resources import Buffer, Image
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes import scenery
from deltaview.core.passes.abuffer import FragmentPool
from deltaview.core.passes.raster import Draw, HardwareRasterizer
from deltaview.core.passes.visibility import RESULT, ComputeRasterizer, chosen_for_compute
from deltaview.geometry.source import Source
from deltaview.shaders.compiler import library_struct, stage

_TARGET_DEPTH, _RASTER_DEPTH, _RASTER_COLOR, _TARGET_COLOR = 18, 19, 20, 21  # bindings
_NOTHING = (0.0, 0.0, 0.0, 0.0)

Size = tuple[int, int]


class DrawSettings(NamedTuple):
    """What a recording of the scene depends on, beside the scene's structure."""

    size: Size
    samples: int
    background: tuple[float, ...]
    """Linear and premultiplied."""
    rasterizer: str
    transparency: str
    views: int = 1
    """How many are drawn at once, each of `size`."""

    @property
    def stacked_size(self) -> Size:
        """Of an image that holds the views one below another."""
        return self.size[0], self.size[1] * self.views


class _Opaque(NamedTuple):
    """Where stages/opaque.slang finds what is opaque."""

    constants: dict[str, int]
    images: dict[int, Image]
    addresses: tuple[int, int]


def _tints(batch: Batch) -> bool:
    return batch.key.pipeline.variant.transmits


class Drawing:
    """Records into `commands`. `images` are bound for every shader, beside its own and lighting's."""

    def __init__(
        self,
        commands: Commands,
        cache: SceneCache,
        scratch: Scratch,
        pool: FragmentPool,
        settings: DrawSettings,
    ) -> None:
        self.commands, self.cache, self.scratch, self.settings = commands, cache, scratch, settings
        commands.views = settings.views
        self.images: Images = {}
        self.uses_pool = False
        self._pool = pool

    def batches(self, layer: Source | None = None) -> list[Batch]:
        return [
            batch for batch in self.cache.batches.ordered if batch.key.layer is layer and not batch.volume
        ]

    def scene(self, color: Target, depth: Target | None, samples: int) -> None:
        """As `color`: every object with its own shaders, volumes too, in front of the background."""
        volumes = [batch for batch in self.cache.batches.ordered if batch.volume and batch.key.layer is None]
        backdrop = self.cache.sync.scenery.setup.backdrop and color.clear == self.settings.background
        batches = self.batches()
        if backdrop and any(map(_tints, batches)):  # alpha alone cannot say how much of it shows
            self.commands.barrier()
            self.commands.clear(color.image, _NOTHING)
            self._backdrop(color.image)
            color, backdrop = color._replace(clear=None), False
        self.color(color._replace(clear=_NOTHING) if backdrop else color, depth, samples, batches, volumes)
        if backdrop:
            self._backdrop(color.image)

    def color(
        self,
        color: Target,
        depth: Target | None,
        samples: int,
        batches: Sequence[Batch],
        volumes: Sequence[Batch] = (),
    ) -> None:
        """Draw onto single-sampled targets, taking `samples` for each pixel."""
        size, exact = self._view_size(color.image), self.settings.transparency == "exact"
        opaque = [Draw.of(batch, samples) for batch in batches if not batch.key.translucent]
        translucent = [
            Draw.of(batch, samples, IS_BLENDED=True, TINTS=exact and _tints(batch))
            for batch in batches
            if batch.key.translucent
        ]
        blended, layered = ([], translucent) if exact else (translucent, [])
        layered = layered + [
            Draw.of(batch, samples, IS_BLENDED=batch.key.translucent, SHOWS_THROUGH=True)
            for batch in batches
            if batch.key.pipeline.variant.dimmed
        ]
        pooled = bool(layered or volumes)
        fresh = color.clear is not None and (depth is None or depth.clear is not None)
        with self.sized(size):
            raster, forward, visibility = self._prepare(
                opaque, blended + layered, size, samples, bool(blended)
            )
            if not (visibility or pooled) and (fresh or samples == 1) and self.settings.views == 1:
                self._direct(raster, forward, blended, color, depth, samples)
                return
            alone = len(batches) == 1 and fresh and not (pooled or (depth and depth.keep))
            if visibility:
                visibility.shade(self.commands, self.images, color if alone else None)
                if alone:
                    return
            drawn = self._forward(raster, forward, blended, "rgba16f", "colorMain", size, samples)
            loads_depth = depth is not None and depth.clear is None
            sources = _Opaque(
                {
                    "HAS_TARGET_DEPTH": loads_depth,
                    "HAS_RASTER": bool(forward or blended),
                    "HAS_VISIBILITY": bool(visibility),
                },
                {_TARGET_DEPTH: depth.image if depth and loads_depth else self.cache.textures.blank, **drawn},
                visibility.opaque if visibility else (0, 0),
            )
            self._layer_and_resolve(raster, layered, volumes, sources, color, depth, samples)

    def channel(self, specialised: Callable[[Batch], Draw], writes: Sequence[dict[str, int]]) -> None:
        """Draw something other than colour at each pixel's centre, with nothing translucent.

        Each of `writes` has arguments for stages/gather.slang.
        """
        size = self.settings.size
        raster, forward, visibility = self._prepare(
            [specialised(batch) for batch in self.batches() if not batch.guide], [], size, 1
        )
        if visibility:
            visibility.shade(self.commands, self.images, None)
        drawn = self._forward(raster, forward, [], "rgba32ui", "channelMain", size, 1)
        images = {_TARGET_DEPTH: self.cache.textures.blank, **drawn}
        sources = {"HAS_RASTER": bool(forward), "HAS_VISIBILITY": visibility is not None}
        self.commands.barrier()
        for arguments in writes:
            opaque = visibility.opaque if visibility else (0, 0)
            self.commands.dispatch(
                stage("gather"), size[0] * size[1], sources, images, opaque=opaque, **arguments
            )
        self.commands.mark("aovs")

    @contextmanager
    def sized(self, size: Size) -> Iterator[None]:
        """Inside, shaders see `size` as the frame's."""
        if size == self.settings.size:
            yield
            return
        field = library_struct("Frame").fields["size"]
        for each in (size, self.settings.size):
            self.commands.barrier()
            self.commands.update(self.cache.queue.constants, field.packing.pack(*each), field.offset)
            self.commands.barrier()
            if each is size:
                yield

    def _backdrop(self, color: Image) -> None:
        with self.sized(size := self._view_size(color)):
            scenery.backdrop(self.commands, self.cache, color, size)

    def _view_size(self, image: Image) -> Size:
        return image.size[0], image.size[1] // self.settings.views

    def _prepare(
        self, opaque: list[Draw], others: list[Draw], size: Size, samples: int, raster_only: bool = False
    ) -> tuple[HardwareRasterizer, list[Draw], ComputeRasterizer | None]:
        """Cull everything and run the compute rasteriser. Also returns what is left for the pipeline."""
        commands, rasterizer = self.commands, "raster" if raster_only else self.settings.rasterizer
        candidates = [draw.batch for draw in opaque]
        chosen = set(chosen_for_compute(candidates, self.cache.queue.device, size[0] * size[1], rasterizer))
        forward = [draw for draw in opaque if draw.batch not in chosen]
        computed = [draw for draw in opaque if draw.batch in chosen]
        raster = HardwareRasterizer(self.cache, self.scratch, forward + others, self.settings.views)
        visibility = (
            ComputeRasterizer(self.cache, self.scratch, computed, size, samples, self.settings.views)
            if computed
            else None
        )
        commands.barrier()
        raster.reset(commands)
        if visibility:
            visibility.reset(commands)
            visibility.cull(commands)
        commands.barrier()
        raster.cull(commands)
        commands.mark("cull")
        if visibility:
            visibility.rasterize(commands)
            commands.barrier()
            commands.mark("compute raster")
            visibility.rasterize_large(commands)
            commands.mark("large triangles")
        commands.barrier()
        return raster, forward, visibility

    def _layer_and_resolve(
        self,
        raster: HardwareRasterizer,
        layered: list[Draw],
        volumes: Sequence[Batch],
        opaque: "_Opaque",
        color: Target,
        depth: Target | None,
        samples: int,
    ) -> None:
        """Band by band: fill the A-buffer, and composite it with what is opaque."""
        commands, size, pooled = self.commands, self._view_size(color.image), bool(layered or volumes)
        pixels = size[0] * size[1] * self.settings.views
        depths = self.scratch.buffer("depths", 4 * pixels) if depth and depth.keep else None
        constants = {**opaque.constants, "SAMPLES": samples, "HAS_FRAGMENTS": pooled}
        constants["TINTS"] = any(draw.constants.get("TINTS") for draw in layered)
        self.uses_pool |= pooled
        bands = self._pool.passes(commands, self.scratch, size) if pooled else [((0, 0, *size), (0, 0, 0, 0))]
        for area, fragments in bands:
            arguments: dict[str, Any] = {"opaque": opaque.addresses, "fragments": fragments}
            if layered:
                with commands.rendering(size, samples=samples, area=area):
                    for batch, own in layered:
                        draw = Draw(batch, {**own, **opaque.constants})
                        raster.draw(
                            commands, draw, "layerMain", {**self.images, **opaque.images}, **arguments
                        )
                commands.mark("translucent")
            if volumes:
                scenery.march(commands, self.cache, volumes, constants, opaque.images, area[2:], **arguments)
            self._composite(color, depths, constants, opaque.images, area[2:], **arguments)
        if depth and depths:
            commands.barrier()
            commands.write_image(depths, 0, depth.image)

    def _direct(
        self,
        raster: HardwareRasterizer,
        opaque: list[Draw],
        blended: list[Draw],
        color: Target,
        depth: Target | None,
        samples: int,
    ) -> None:
        size, kept = color.image.size, depth.image if depth and depth.keep else None
        if samples > 1:
            color = Target(
                self.scratch.image("color", color.image.format, size, samples),
                color.clear,
                False,
                color.image,
            )
        if samples > 1 or depth is None:
            cleared = depth.clear if depth else _NOTHING
            depth = Target(
                self.scratch.image("depth", DEPTH, size, samples),
                cleared,
                False,
                kept if samples > 1 else None,
            )
        self._draw(raster, opaque, blended, "colorMain", color, depth)

    def _forward(
        self,
        raster: HardwareRasterizer,
        opaque: list[Draw],
        blended: list[Draw],
        format: str,
        entry: str,
        size: Size,
        samples: int,
    ) -> dict[int, Image]:
        """Draw into images of the pipeline's own, with a layer for each view, and return them by binding."""
        if not (opaque or blended):
            size, samples = (1, 1), 1
        color = self.scratch.image("color", format, size, samples, self.settings.views)
        depth = self.scratch.image("depth", DEPTH, size, samples, self.settings.views)
        if opaque or blended:
            self._draw(raster, opaque, blended, entry, Target(color, _NOTHING), Target(depth, _NOTHING))
        return {_RASTER_COLOR: color, _RASTER_DEPTH: depth}

    def _draw(
        self,
        raster: HardwareRasterizer,
        opaque: list[Draw],
        blended: list[Draw],
        entry: str,
        color: Target,
        depth: Target,
    ) -> None:
        with self.commands.rendering(color.image.size, [color], depth, color.image.samples):
            for draws, blends in ((opaque, False), (blended, True)):
                for draw in draws:
                    raster.draw(self.commands, draw, entry, self.images, blends)
        self.commands.mark("raster")

    def _composite(
        self,
        color: Target,
        depths: Buffer | None,
        constants: dict[str, int],
        images: Images,
        size: Size,
        **arguments: Any,
    ) -> None:
        loads = color.clear is None
        module = stage("composite", multisampled=constants["SAMPLES"] > 1 and bool(constants["HAS_RASTER"]))
        constants = {**constants, "HAS_TARGET_COLOR": loads, "WRITES_DEPTH": depths is not None}
        images = {
            **images,
            _TARGET_COLOR: color.image if loads else self.cache.textures.blank,
            RESULT: color.image,
        }
        arguments |= {
            "depths": depths.address if depths else 0,
            "clear": color.clear or _NOTHING,
            "rows": size[1],
        }
        self.commands.barrier()
        self.commands.dispatch(module, size, constants, images, **arguments)
        self.commands.mark("composite")
