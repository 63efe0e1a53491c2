"""Batches in the raster pipeline: culled in compute, then one indirect call each."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import DRAW_BYTES, Commands, Images
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes.tiles import Region, clear
from deltaview.shaders.compiler import stage
from deltaview.shaders.kinds import UNLINKED

ARITY = {"faces": 3, "edges": 2, "points": 1}
"""The vertices of an element, for the primitives that can be measured."""
_VERTICES = {"faces": 3, "edges": 6, "points": 3, "vectors": 6}
_RANGE_BYTES = 8
_SEGMENT, _WHOLE_ITEM = 5, 31
"""The base-2 logarithm of how many clusters share an indirect draw: 32 in a segment, or else all."""
_FEWEST_SEGMENTED = 1 << 15
"""The elements of a batch whose items are cut into segments. In a smaller one, the spare draws cost more."""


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


def is_cut(batch: Batch) -> bool:
    """Whether its shader decides which of its points block the view, or the light."""
    return batch.key.translucent or batch.key.pipeline.variant.masked or "CAPS_WORD" in batch.constants


def reads_multisampled(constants: Mapping[str, int]) -> bool:
    """Whether a stage with these constants reads the raster pipeline's images sample by sample."""
    return constants["SAMPLES"] > 1 and bool(constants.get("HAS_RASTER"))


class Phase(IntEnum):
    """Of occlusion culling, as in cull.slang."""

    ONLY, EARLY, LATE = range(3)


class Culling(NamedTuple):
    """What clusters are tested against, beside the frustum. Buffers are given by address, or 0 if absent."""

    damage: int
    """The pyramid of the tiles that are drawn."""
    only: tuple[int, int]
    """A list of the only items to draw, and its length."""
    phase: Phase = Phase.ONLY
    history: str = ""
    """Names the buffer that remembers which clusters were hidden in the last frame."""
    occlusion: int = 0
    """The depth pyramid of the early phase's occluders."""

    def record(self, commands: Commands, draw: Draw, texels: Images | None = None, **arguments: int) -> None:
        """`texels` are the compute rasteriser's."""
        batch, constants = draw
        shows_through = batch.key.pipeline.variant.dimmed and "clusters" not in arguments
        commands.dispatch(
            stage("cull", fetches_texels=bool(texels)),
            batch.clusters,
            {**constants, "IN_COMPUTE": "clusters" in arguments},
            texels,
            pyramid=self.damage if shows_through else self.occlusion or self.damage,
            only=self.only[0],
            onlyCount=self.only[1],
            batch=table_of(batch),
            phase=self.phase,
            isWhole=not self.damage,
            **arguments,
        )


def _segment(batch: Batch) -> int:
    is_segmented = batch.size_class >= _FEWEST_SEGMENTED and "boundsLayout" in batch.constants
    return _SEGMENT if is_segmented else _WHOLE_ITEM


class HardwareRasterizer:
    """Its steps need a barrier between them: `reset`, `cull`, then any number of `draw`s."""

    def __init__(
        self,
        cache: SceneCache,
        scratch: Scratch,
        draws: Iterable[Draw],
        region: Region,
        views: int = 1,
        name: str = "hardware",
    ) -> None:
        self._cache, self._lighting, self._views, self._region = cache, cache.lighting, views, region
        self._draws = {draw.batch: draw for draw in draws}
        self._slots: dict[Batch, range] = {}  # of its indirect draws
        self._count = 0
        for batch in self._draws:
            first = self._count
            self._count += (batch.rows + (batch.clusters >> _segment(batch))) * views
            self._slots[batch] = range(first, self._count)
        self._buffer = scratch.buffer(f"{name} draws", DRAW_BYTES * self._count, slack=1.5)
        self._ranges = scratch.buffer(f"{name} ranges", _RANGE_BYTES * self._count, slack=1.5)

    def reset(self, commands: Commands) -> None:
        clear(commands, self._buffer, DRAW_BYTES * self._count)

    def cull(self, commands: Commands, culling: Culling) -> None:
        for batch, draw in self._draws.items():
            first = self._slots[batch].start
            culling.record(
                commands,
                draw,
                draws=self._buffer.address + DRAW_BYTES * first,
                ranges=self._ranges.address + _RANGE_BYTES * first,
                segment=_segment(batch),
            )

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
        drawn = (
            pipeline.primitive
            + " sections" * ("HAS_SECTIONS" in constants)
            + " caps" * ("CAPS_WORD" in constants)
        )
        main = "clipped" if constants["IS_CLIPPED"] and pipeline.primitive == "faces" else "vertex"
        main += "Layered" if self._views > 1 else "Main"
        vertex = pipeline.variant.program.stage("draw", main, drawn)
        lighting, fragment = self._lighting, None
        if entry:
            linked = lighting.linked if entry in ("colorMain", "layerMain") else UNLINKED
            fragment = pipeline.variant.program.stage(
                "draw", entry, drawn, reads_multisampled(constants), linked
            )
        bound = {**self._cache.textures.bindings(batch.key), **lighting.images, **images}
        constants = {**lighting.constants, **constants}
        slots = self._slots[batch]
        arguments |= {
            "tiles": self._region.argument,
            "ranges": self._ranges.address + _RANGE_BYTES * slots.start,
        }
        commands.use(
            vertex, fragment, constants, bound, blends, not blends, batch=table_of(batch), **arguments
        )
        indices = self._cache.buffer if constants["INDEXED"] else None
        commands.draw_indirect(self._buffer, DRAW_BYTES * slots.start, len(slots), indices)
