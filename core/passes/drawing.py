"""Drawing the scene: opaque batches by either rasteriser, translucent ones into the A-buffer, then a resolve.

Each step is recorded only if something needs it. With just the raster pipeline at work, or just one
batch, that draws straight into the target.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import Commands, Images, Indirect, Target
from deltaview.core.gpu.formats import DEPTH
from deltaview.core.gpu.resources import Buffer, Image
from deltaview.core.graph.glue import RESULT
from deltaview.core.graph.resources import NOTHING
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes import screen_space
from deltaview.core.passes.abuffer import Band, FragmentPool
from deltaview.core.passes.raster import Draw, HardwareRasterizer, reads_multisampled
from deltaview.core.passes.rasterizers import RASTER_DEPTH, Rasterizers
from deltaview.core.passes.tiles import ROWS, SQUARES, Region, Size
from deltaview.shaders.compiler import library_struct, stage
from deltaview.shaders.shader import Shader

_TARGET_DEPTH, _RASTER_COLOR, _TARGET_COLOR = 18, 20, 21  # bindings


class DamageRegions(NamedTuple):
    """The part of a view that is drawn again."""

    drawn: Region
    changed: Region
    """Where results are written. `drawn` has a margin around this if a pass reads neighbouring pixels."""


@dataclass(slots=True)
class DrawChoices:
    """How a recording draws. Another choice may round differently, or settle a depth tie the other way."""

    paths: list[object] = field(default_factory=list)
    """A token for each shortcut that was taken, and for each composite's constants."""
    orders: list[dict[Batch, bool]] = field(default_factory=list)
    """For each pass over the scene, its batches in order, and whether each is rasterised in compute."""
    is_animated: bool = False
    """Whether any of its shaders may read the time."""

    def agree(self, other: "DrawChoices") -> bool:
        """Whether both draw alike the batches that they share."""
        return self is other or (
            self.paths == other.paths
            and all(
                [item for item in ours.items() if item[0] in theirs]
                == [item for item in theirs.items() if item[0] in ours]
                for ours, theirs in zip(self.orders, other.orders, strict=True)
            )
        )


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
    damage: DamageRegions | None = None

    @property
    def stacked_size(self) -> Size:
        """Of an image that holds the views one below another."""
        return self.size[0], self.size[1] * self.views


class _OpaqueSources(NamedTuple):
    """Where stages/opaque.slang finds what is opaque."""

    constants: dict[str, int]
    images: dict[int, Image]
    addresses: tuple[int, int]


def _tints(batch: Batch) -> bool:
    return batch.key.pipeline.variant.transmits


class Drawing:
    """Records passes over the scene into `commands`, and notes in `choices` how it drew them."""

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
        self.uses_pool = False
        """Whether anything went into the A-buffer, which may then overflow."""
        self.cleared: Image | None = None
        """The image that the last pass only cleared, if any. The output stage then reads just one texel."""
        self.region = settings.damage.drawn if settings.damage else Region(settings.size)
        linked = cache.lighting.linked
        timed = any(batch.key.pipeline.variant.program.reads_time for batch in cache.batches.ordered)
        self.choices = DrawChoices(is_animated=bool(timed or linked.lights or linked.atmosphere))
        self._pool = pool

    def batches(self, layer: Shader | None = None) -> list[Batch]:
        return [
            batch for batch in self.cache.batches.ordered if batch.key.layer is layer and not batch.volume
        ]

    def scene(self, color: Target, depth: Target | None, samples: int) -> None:
        """As `color`: every object with its own shaders, volumes too, in front of the background."""
        volumes = [batch for batch in self.cache.batches.ordered if batch.volume and batch.key.layer is None]
        backdrop = self.cache.sync.lights.setup.backdrop and color.clear == self.settings.background
        batches = self.batches()
        if backdrop and any(map(_tints, batches)):  # tinted glass needs the backdrop's colour behind it
            self.commands.barrier()
            self.commands.clear(color.image, NOTHING)
            self._backdrop(color.image)
            self.choices.paths.append("backdrop first")
            color, backdrop = color._replace(clear=None), False
        self.color(color._replace(clear=NOTHING) if backdrop else color, depth, samples, batches, volumes)
        if backdrop:
            self._backdrop(color.image)
        elif color.clear and not (batches or volumes):
            self.cleared = color.image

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
        samples = samples if batches or volumes else 1  # a CPU takes long to clear and resolve them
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
        with self._sized(size):
            rasterizers = self._rasterize("color", size, samples, opaque, blended + layered, bool(blended))
            compute = rasterizers.compute
            if not (compute or pooled) and (fresh or samples == 1) and self.settings.views == 1:
                self.choices.paths.append("direct")
                self._direct(rasterizers, blended, color, depth, samples)
                return
            alone = len(batches) == 1 and fresh and not (pooled or (depth and depth.keep))
            if compute:
                compute.shade(color if alone else None)
                if alone:
                    self.choices.paths.append("alone")
                    return
            sources = self._forward(rasterizers, blended, "rgba16f", "colorMain", size, samples)
            if depth is not None and depth.clear is None:
                sources.constants["HAS_TARGET_DEPTH"], sources.images[_TARGET_DEPTH] = True, depth.image
            self._layer_and_resolve(rasterizers.hardware, layered, volumes, sources, color, depth, samples)

    def channel(self, specialised: Callable[[Batch], Draw | None], writes: Sequence[dict[str, int]]) -> None:
        """Draw something other than colour at each pixel's centre, with nothing translucent.

        A batch for which `specialised` gives `None` is left out. Each of `writes` has arguments
        for stages/gather.slang.
        """
        size, region = self.settings.size, self.region
        draws = [draw for batch in self.batches() if not batch.guide and (draw := specialised(batch))]
        rasterizers = self._rasterize("channel", size, 1, draws)
        if rasterizers.compute:
            rasterizers.compute.shade(None)
        constants, images, opaque = self._forward(rasterizers, [], "rgba32ui", "channelMain", size, 1)
        self.commands.barrier()
        for arguments in writes:
            self.commands.dispatch(
                stage("gather"),
                region.threads(ROWS),
                constants,
                images,
                opaque=opaque,
                tiles=region.argument,
                **arguments,
            )
        self.commands.mark("aovs")

    @contextmanager
    def _sized(self, size: Size) -> Iterator[None]:
        """Inside, shaders see `size` as the frame's."""
        if size == self.settings.size:
            yield
        else:
            self._set_frame_size(size)
            yield
            self._set_frame_size(self.settings.size)

    def _set_frame_size(self, size: Size) -> None:
        member = library_struct("Frame").fields["size"]
        self.commands.barrier()
        self.commands.update(self.cache.queue.constants, member.packing.pack(*size), member.offset)
        self.commands.barrier()

    def _backdrop(self, color: Image) -> None:
        with self._sized(size := self._view_size(color)):
            screen_space.backdrop(self.commands, self.cache, color, self._region(size))

    def _view_size(self, image: Image) -> Size:
        return image.size[0], image.size[1] // self.settings.views

    def _region(self, size: Size) -> Region:
        """Only a graph whose images all have the frame's size is drawn in part."""
        return self.region if size == self.region.size else Region(size)

    def _rasterize(
        self,
        purpose: str,
        size: Size,
        samples: int,
        opaque: list[Draw],
        others: Sequence[Draw] = (),
        raster_only: bool = False,
    ) -> Rasterizers:
        rasterizer = "raster" if raster_only else self.settings.rasterizer
        rasterizers = Rasterizers(
            self.commands, self.cache, self.scratch, self._region(size), samples, rasterizer, opaque, others
        )
        rasterizers.record(f"{purpose} {len(self.choices.orders)}")
        self.choices.orders.append(rasterizers.order)
        return rasterizers

    def _layer_and_resolve(
        self,
        raster: HardwareRasterizer,
        layered: list[Draw],
        volumes: Sequence[Batch],
        opaque: _OpaqueSources,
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
        self.choices.paths.append((constants, sum(batch.rows for batch in volumes) > 1))
        self.choices.orders.append(dict.fromkeys(volumes, False))
        region, images = self._region(size), opaque.images
        lines, others = list[Draw](), list[Draw]()
        for batch, own in layered:
            alike = lines if batch.key.pipeline.primitive == "edges" else others
            alike.append(Draw(batch, {**own, **opaque.constants}))
        for band in self._pool.each_band(commands, self.scratch, size) if pooled else [Band((0, 0, *size))]:
            arguments: dict[str, Any] = {"opaque": opaque.addresses, "fragments": band.fragments}
            if layered and (area := region.within(band.area)):
                for draws in filter(None, (lines, others)):
                    segments = self._pool.segments(self.scratch) if draws is lines else 0
                    with commands.rendering(size, samples=samples, area=area):
                        for draw in draws:
                            raster.draw(commands, draw, "layerMain", images, segments=segments, **arguments)
                    commands.mark("translucent")
                    if segments:
                        self._pool.join_lines(commands, self.scratch, band)
            threads = region.threads(SQUARES, rows=band.area[3])
            arguments |= {"tiles": region.argument, "rows": band.area[3]}
            if volumes:
                screen_space.march(commands, self.cache, volumes, constants, images, threads, **arguments)
            deep = self._pool.sort_deep(commands, self.scratch, band, samples, constants["TINTS"])
            self._composite(color, depths, constants, images, threads, deep=deep, **arguments)
        if depth and depths:
            commands.barrier()
            commands.write_image(depths, 0, depth.image)

    def _direct(
        self, rasterizers: Rasterizers, blended: list[Draw], color: Target, depth: Target | None, samples: int
    ) -> None:
        """Draw with the raster pipeline straight into the targets, resolving any samples itself."""
        size, kept = color.image.size, depth.image if depth and depth.keep else None
        if samples > 1:
            image = self.scratch.image("color", color.image.format, size, samples)
            color = Target(image, color.clear, False, color.image)
        if samples > 1 or depth is None:
            image = self.scratch.image("depth", DEPTH, size, samples)
            depth = Target(image, depth.clear if depth else NOTHING, False, kept if samples > 1 else None)
        self._draw(rasterizers, blended, "colorMain", color, depth)

    def _forward(
        self, rasterizers: Rasterizers, blended: list[Draw], format: str, entry: str, size: Size, samples: int
    ) -> _OpaqueSources:
        """Draw the raster pipeline's share into scratch images, with a layer for each view."""
        has_raster = bool(rasterizers.forward or blended)
        if not has_raster:
            size, samples = (1, 1), 1
        color = self.scratch.image("color", format, size, samples, self.settings.views)
        depth = self.scratch.image("depth", DEPTH, size, samples, self.settings.views)
        if has_raster:
            self._draw(rasterizers, blended, entry, Target(color, NOTHING), Target(depth, NOTHING))
        constants = {"HAS_RASTER": int(has_raster), "HAS_VISIBILITY": int(bool(rasterizers.compute))}
        return _OpaqueSources(constants, {_RASTER_COLOR: color, RASTER_DEPTH: depth}, rasterizers.visibility)

    def _draw(
        self, rasterizers: Rasterizers, blended: list[Draw], entry: str, color: Target, depth: Target
    ) -> None:
        with self.commands.rendering(color.image.size, [color], depth, color.image.samples, self.region.area):
            for draws, blends in ((rasterizers.forward, False), (blended, True)):
                for draw in draws:
                    rasterizers.hardware.draw(self.commands, draw, entry, {}, blends)
        self.commands.mark("raster")

    def _composite(
        self,
        color: Target,
        depths: Buffer | None,
        constants: dict[str, int],
        images: Images,
        threads: Size | Indirect,
        **arguments: Any,
    ) -> None:
        loads = color.clear is None
        module = stage("composite", multisampled=reads_multisampled(constants))
        constants = {**constants, "HAS_TARGET_COLOR": loads, "WRITES_DEPTH": depths is not None}
        images = {
            **images,
            _TARGET_COLOR: color.image if loads else self.cache.textures.blank,
            RESULT: color.image,
        }
        arguments |= {"depths": depths.address if depths else 0, "clear": color.clear or NOTHING}
        self.commands.barrier()
        self.commands.dispatch(module, threads, constants, images, **arguments)
        self.commands.mark("composite")
