"""The compute rasteriser: small triangles and points into a visibility buffer, then shaded once a pixel."""

from collections.abc import Sequence
from typing import NamedTuple

from deltaview.core.cache.batches import MOST_IN_COMPUTE, Batch
from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import Commands, Images, Indirect, Target
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.layouts import HEAP_TEXELS, VISIBILITY_TEXELS
from deltaview.core.graph.glue import RESULT
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes.raster import Culling, Draw, Phase, is_cut
from deltaview.core.passes.throughput import has_few_raster_units
from deltaview.core.passes.tiles import SQUARES, Region, clear, strip_of
from deltaview.geometry.index_buffer import CLUSTER
from deltaview.shaders.compiler import stage

_MOST_CLUSTERS = (2**32 - 1) // CLUSTER // MOST_IN_COMPUTE
_FEWEST_ON_CPU = 1 << 15
"""Triangles. With fewer, compiling another stage takes longer than it ever saves."""
_LARGEST, _LARGEST_WITH_FEW_UNITS = 16, 64
"""The side, in pixels, of the largest triangle that one thread rasterises."""
_PIECES_BYTES = 8 << 18  # as in rasterize.slang
_BYTES_FOR_CLUSTER = {"clusters": 12, "visible": 8, "large": 8}  # in the order of `_BatchTables`
_WORK_BYTES, _DRAW_BYTES = 16, 16
_SLOTS = 2 * MOST_IN_COMPUTE  # a batch has one in each phase of occlusion culling
_LARGE_BYTES = _SLOTS * (_DRAW_BYTES + _WORK_BYTES)
"""Each slot's indirect draw of large triangles, and then each one's indirect dispatch of huge ones."""


def chosen_for_compute(batches: Sequence[Batch], device: Device, pixels: int, rasterizer: str) -> list[Batch]:
    """The opaque `batches` worth rasterising in compute. It depends on the scene, never on history."""
    if rasterizer == "raster" or not device.has_wide_atomics:
        return []
    able = [batch for batch in batches if _can_use_compute(batch)]
    if rasterizer == "auto":
        able = [batch for batch in able if _is_worth_it(batch, device, pixels)]
    largest = set(sorted(able, key=lambda batch: -batch.size_class)[:MOST_IN_COMPUTE])
    return [batch for batch in able if batch in largest]


def _is_worth_it(batch: Batch, device: Device, pixels: int) -> bool:
    size = batch.size_class
    if device.is_cpu:  # lavapipe cuts a thread's loops short, and a large point would need them
        return batch.key.pipeline.primitive == "faces" and size > max(pixels // 16, _FEWEST_ON_CPU)
    size = max(size, CLUSTER * batch.item_class)  # a GPU's raster pipeline pays that much for each item
    return size > pixels or (size > pixels // 32 and has_few_raster_units(device))


def _can_use_compute(batch: Batch) -> bool:
    """Its coverage must follow from its positions alone."""
    pipeline, constants = batch.key.pipeline, batch.constants
    program = pipeline.variant.program
    cut = is_cut(batch) or constants["IS_CLIPPED"] or constants["IS_BIASED"] or program.displaces
    return (
        pipeline.primitive in ("faces", "points")
        and program.computable
        and not cut
        and batch.clusters <= _MOST_CLUSTERS
    )


def _huge_work_offset(slot: int) -> int:
    return _SLOTS * _DRAW_BYTES + _WORK_BYTES * slot


class _BatchTables(NamedTuple):
    """Where one batch's parts of the shared buffers are."""

    draw: Draw
    first: int
    """The number of its first cluster, among those of all batches that are rasterised in compute."""
    clusters: int
    visible: int
    queue: int

    @property
    def numbering(self) -> dict[str, int]:
        triangles = CLUSTER * self.draw.batch.clusters
        return {"clusters": self.clusters, "triangles": triangles, "firstNumber": 1 + CLUSTER * self.first}


class ComputeRasterizer:
    """Its steps need a barrier between them: `reset`; `cull` and `rasterize` for each phase; `shade`."""

    def __init__(
        self,
        commands: Commands,
        cache: SceneCache,
        scratch: Scratch,
        draws: Sequence[Draw],
        region: Region,
        samples: int,
    ) -> None:
        self._commands, self._cache, self._scratch = commands, cache, scratch
        self._region, self._samples, views = region, samples, commands.views
        self._pixels = region.size[0] * region.size[1] * views
        self._buffer = scratch.buffer("visibility", 8 * self._pixels * samples)
        self._work = scratch.buffer("visible counts", _SLOTS * _WORK_BYTES)
        self._large = scratch.buffer("large draws", _LARGE_BYTES)
        self._has_huge = has_few_raster_units(commands.device)
        buffers = {HEAP_TEXELS: cache.buffer, VISIBILITY_TEXELS: self._buffer}
        self.texels = buffers if all(buffer.has_texels for buffer in buffers.values()) else {}
        """What to bind for stages that fetch texels; empty if they should follow pointers."""
        self._shaded = 0
        self._clusters = sum(draw.batch.clusters for draw in draws)
        tables = [
            (scratch.buffer(name, size * views * self._clusters, slack=1.5).address, size * views)
            for name, size in _BYTES_FOR_CLUSTER.items()
        ]
        self._tables, first = [], 0
        for batch, constants in draws:
            run = CLUSTER // 2 if commands.device.is_cpu and not constants["IS_WIDE"] else 1
            draw = Draw(batch, {**constants, "RUN": run, "HAS_HUGE": self._has_huge})
            self._tables.append(
                _BatchTables(draw, first, *(address + size * first for address, size in tables))
            )
            first += batch.clusters

    @property
    def opaque(self) -> tuple[int, int]:
        """`Opaque` of opaque.slang. It has colours once `shade` has been recorded."""
        return self._buffer.address, self._shaded

    def reset(self) -> None:
        commands = self._commands
        self._region.clear(commands, self._buffer, 2 * self._samples)
        clear(commands, self._work, _SLOTS * _WORK_BYTES)
        clear(commands, self._large, _LARGE_BYTES)

    def cull(self, culling: Culling) -> None:
        name, size = f"hidden from {culling.history}", 4 * self._clusters
        hidden = self._scratch.buffer(name, size, slack=1.5).address if culling.phase != Phase.ONLY else 0
        for slot, tables in self._slots(culling.phase):
            culling.record(
                self._commands,
                tables.draw,
                self.texels,
                clusters=tables.clusters,
                visible=tables.visible,
                work=self._work.address + _WORK_BYTES * slot,
                wasHidden=hidden and hidden + 4 * tables.first,
            )

    def rasterize(self, phase: Phase) -> None:
        """Points and small triangles in compute, and then the large ones that it leaves to the pipeline."""
        commands, region = self._commands, self._region
        common = {
            "visibility": self._buffer.address,
            "tiles": region.argument,
            "largest": _LARGEST_WITH_FEW_UNITS if self._has_huge else _LARGEST,
        }
        large = []
        commands.barrier()
        for slot, tables in self._slots(phase):
            constants = tables.draw.constants
            arguments = {**common, **tables.numbering, "queue": tables.queue}
            if self._has_huge:
                pieces = self._scratch.buffer(f"pieces {slot % MOST_IN_COMPUTE}", _PIECES_BYTES)
                arguments["hugeWork"] = self._large.address + _huge_work_offset(slot)
                arguments["pieces"] = pieces.address
            commands.dispatch(
                stage("rasterize", fetches_texels=bool(self.texels)),
                Indirect(self._work, _WORK_BYTES * slot),
                constants,
                self.texels,
                visible=tables.visible,
                work=self._work.address + _WORK_BYTES * slot,
                draw=self._large.address + _DRAW_BYTES * slot,
                **arguments,
            )
            if constants["IS_WIDE"]:
                commands.draws += 1  # points have no draw call, so the statistics count this dispatch
            else:
                large.append((slot, constants, arguments))
        commands.barrier()
        for slot, constants, arguments in large if self._has_huge else ():
            work = Indirect(self._large, _huge_work_offset(slot))
            commands.dispatch(stage("rasterize", "hugeMain"), work, constants, **arguments)
        commands.mark("compute raster")
        vertex, fragment = stage("rasterize", "vertexMain"), stage("rasterize", "fragmentMain")
        with commands.rendering(region.size, samples=self._samples, area=region.area):
            for slot, constants, arguments in large:
                commands.use(vertex, fragment, constants, **arguments)
                commands.draw_indirect(self._large, _DRAW_BYTES * slot, 1)
        commands.mark("large triangles")

    def shade(self, onto: Target | None) -> None:
        """For a composite to read or, if its one batch is all that is drawn, straight `onto` a target."""
        commands, scratch, lighting = self._commands, self._scratch, self._cache.lighting
        if not onto:
            self._shaded = scratch.buffer("shaded", 8 * self._pixels * max(self._samples, 2)).address
        result = onto.image if onto else scratch.image("blank", "rgba16f", (1, 1))
        images: Images = {**lighting.images, **self.texels, RESULT: result}
        strip = strip_of(commands)
        for tables in self._tables:
            batch, constants = tables.draw
            program = batch.key.pipeline.variant.program
            commands.dispatch(
                program.stage("shade", "main", linked=lighting.linked, fetches_texels=bool(self.texels)),
                self._region.threads(SQUARES, (strip, 1)),
                {**lighting.constants, **constants, "RESOLVES": onto is not None, "STRIP": strip},
                {**self._cache.textures.bindings(batch.key), **images},
                opaque=self.opaque,
                tiles=self._region.argument,
                clear=(onto and onto.clear) or (0, 0, 0, 0),
                **tables.numbering,
            )
        commands.mark("compute shade")

    def _slots(self, phase: Phase) -> "enumerate[_BatchTables]":
        """Each batch has its own counts in each phase."""
        return enumerate(self._tables, MOST_IN_COMPUTE * (phase == Phase.LATE))
