"""Batches in the raster pipeline: culled in compute, then one indirect call each."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import DRAW_BYTES, Commands, Images
from deltaview.core.gpu.resources import Buffer
from deltaview.core.graph.scratch import Scratch
from deltaview.shaders.compiler import stage
from deltaview.shaders.kinds import UNLINKED

_VERTICES = {"faces": 3, "edges": 6, "points": 3, "vectors": 6}


class Draw(NamedTuple):
    """A batch, specialised for one use."""

    batch: Batch
    constants: Mapping[str, int]

    @staticmethod
    def of(batch: Batch, samples: int, **constants: int) -> "Draw":
        pipeline = batch.key.pipeline
        per_corner = pipeline.primitive == "vectors" and "elementsLayout" in batch.constants
        common = {
            "SAMPLES": samples,
            "INDEXED": pipeline.indexed,
            "VERTICES": _VERTICES[pipeline.primitive] * (3 if per_corner else 1),
            "IS_WIDE": pipeline.primitive != "faces",
        }
        return Draw(batch, batch.constants | common | constants)


def table_of(batch: Batch) -> tuple[int, int, int, int]:
    """`Batch` of item.slang."""
    return batch.word, batch.rows, batch.stride, batch.clusters


def clear(commands: Commands, buffer: Buffer, size: int, offset: int = 0) -> None:
    """Zero `size` bytes, rounded up to 16."""
    count = -(-size // 16)
    commands.dispatch(stage("clear"), count, memory=buffer.address + offset, count=count)


class HardwareRasterizer:
    """Its steps need a barrier between them: `reset`, `cull`, then any number of `draw`s."""

    def __init__(self, cache: SceneCache, scratch: Scratch, draws: Iterable[Draw], views: int = 1) -> None:
        self._cache, self._lighting, self._views = cache, cache.lighting, views
        self._draws = {draw.batch: draw for draw in draws}
        self._offsets, self._size = {}, 0
        for batch in self._draws:
            self._offsets[batch] = self._size
            self._size += DRAW_BYTES * batch.rows * views
        self._buffer = scratch.buffer("draws", self._size, slack=1.5)

    def reset(self, commands: Commands) -> None:
        clear(commands, self._buffer, self._size)

    def cull(self, commands: Commands) -> None:
        for batch, constants in self._draws.values():
            results = self._buffer.address + self._offsets[batch]
            commands.dispatch(
                stage("cull"), batch.clusters, constants, results=results, batch=table_of(batch)
            )

    def keep(self, commands: Commands, batch: Batch, rows: list[int]) -> None:
        """After `cull` and a barrier: leave out all of a batch's items but those in these ascending rows."""
        for before, stop in itertools.pairwise([-1, *rows, batch.rows]):
            if count := stop - before - 1:
                offset = self._offsets[batch] + DRAW_BYTES * (before + 1)
                commands.fill(self._buffer, offset, DRAW_BYTES * count)

    def draw(
        self,
        commands: Commands,
        draw: Draw,
        entry: str | None,
        images: Images,
        blends: bool = False,
        **arguments: Any,
    ) -> None:
        """With a fragment `entry` of stages/draw.slang, or none, inside `commands.rendering`."""
        batch, constants = draw
        pipeline = batch.key.pipeline
        variant = pipeline.primitive, constants["SAMPLES"] > 1 and bool(constants.get("HAS_RASTER"))
        main = "clipped" if constants["IS_CLIPPED"] and pipeline.primitive == "faces" else "vertex"
        main += "Layered" if self._views > 1 else "Main"
        vertex = pipeline.variant.program.stage("draw", main, pipeline.primitive)
        lighting, fragment = self._lighting, None
        if entry:
            linked = lighting.linked if entry in ("colorMain", "layerMain") else UNLINKED
            fragment = pipeline.variant.program.stage("draw", entry, *variant, linked)
        bound = {**self._cache.textures.bindings(batch.key), **lighting.images, **images}
        constants = {**lighting.constants, **constants}
        commands.use(
            vertex, fragment, constants, bound, blends, not blends, batch=table_of(batch), **arguments
        )
        indices = self._cache.buffer if constants["INDEXED"] else None
        commands.draw_indirect(self._buffer, self._offsets[batch], batch.rows * self._views, indices)
