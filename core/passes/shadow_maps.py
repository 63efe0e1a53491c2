"""Shadow maps, kept between frames. Only the texels that changed casters touch are drawn again.

Each light has one cell of an atlas. A directional light with a close-up has two, of which the first holds the
vast casters alone. A map is drawn whole when its light moves, or its projection no longer fits the casters.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.lighting import SHADOW_MAP
from deltaview.core.gpu.commands import Target
from deltaview.core.gpu.formats import DEPTH
from deltaview.core.passes.bounds import measure
from deltaview.core.passes.damage import DamagedTiles, ShadowDamage, can_track, tiles_for
from deltaview.core.passes.damage_log import CAPACITY, Aspect, Cursor, casts_shadows
from deltaview.core.passes.raster import Draw, is_cut
from deltaview.core.passes.rasterizers import RASTER_DEPTH, Rasterizers
from deltaview.core.passes.shadow_views import CUBE, CasterExtent, LightView, light_view, projection
from deltaview.core.passes.tiles import ROWS, Region
from deltaview.core.passes.visibility import RESULT, chosen_for_compute
from deltaview.core.passes.workspace import Workspace
from deltaview.core.scene.lights import DirectionalLight
from deltaview.shaders.compiler import library_struct, stage

_LARGEST_ATLAS = 8192
_WIDEST = 255  # pixels, as in item.slang

Corner = tuple[int, int]


class _Map(NamedTuple):
    """What a light's cells show, and where they are."""

    view: LightView
    corners: list[Corner]
    side: int


class ShadowMaps:
    def __init__(self, workspace: Workspace) -> None:
        self.epoch = 0
        """Rises when a map changes in a way that the damage log does not tell."""
        self._workspace = workspace
        self._drawn: Mapping[int, _Map] = {}
        self._cursor = Cursor()
        self._inputs: object = None
        self._casters: list[Batch] = []
        self._computed: dict[int, set[Batch]] = {}  # by the side of a face
        self._is_animated = False
        self._extent = CasterExtent(np.eye(2, 3))
        self._tiles: dict[int, DamagedTiles] = {}  # by the side of a face

    def update(self, resolution: int | None, time: float, sample: int) -> int:
        """Gather the drawing of outdated maps, and count them. With no `resolution` there are none."""
        workspace = self._workspace
        lamps = {i: lamp for i, lamp in enumerate(workspace.cache.sync.lights.lamps) if lamp.light.shadows}
        if not (lamps and resolution):
            self._resize(None)
            self._inputs = None
            return 0
        suns = [index for index, lamp in lamps.items() if isinstance(lamp.light, DirectionalLight)]
        boxes = workspace.damage.since(self._cursor, Aspect.SHADOW)
        if self._inputs != (self._is_animated and time, bool(suns), workspace.options.rasterizer):
            boxes = None
        if boxes is None or boxes:
            self._survey(bool(suns), boxes is None)
        self._inputs = self._is_animated and time, bool(suns), workspace.options.rasterizer
        self._cursor = workspace.damage.cursor()

        cells = [*lamps, *(suns if self._extent.vast is not None else ())]
        columns = math.ceil(math.sqrt(len(cells)))
        side = min(resolution, min(_LARGEST_ATLAS, workspace.device.limits.maxImageDimension2D) // columns)
        self._resize((columns * side, -(-len(cells) // columns) * side))
        wanted = {index: _Map(light_view(lamp, sample), [], side) for index, lamp in lamps.items()}
        for cell, index in enumerate(cells):
            wanted[index].corners.append((cell % columns * side, cell // columns * side))
        outdated = [index for index in wanted if boxes or wanted[index] != self._drawn.get(index)]
        for index in outdated:
            self._draw(index, wanted[index], time, boxes if wanted[index] == self._drawn.get(index) else None)
        self._drawn = wanted
        return len(outdated)

    def damage_of(self, boxes: range) -> ShadowDamage:
        """How to find the pixels that the shadows of these boxes fall on."""
        cache, vast = self._workspace.cache, self._extent.vast
        if cache.shadow_map is None:
            return ShadowDamage()
        sources = self._workspace.damage.sources.take(np.arange(boxes.start, boxes.stop) % CAPACITY)
        # A point or a line is lit as at its axis, which may be many pixels away.
        pipelines = (batch.key.pipeline for batch in cache.batches.ordered)
        wide = any(each.primitive != "faces" and each.variant.program.reads_shadows for each in pipelines)
        return ShadowDamage(
            len(cache.sync.lights.lamps),
            vast is not None and bool(np.isin(sources, vast).any()),
            wide * _WIDEST * self._workspace.options.pixel_ratio,
        )

    def _resize(self, size: tuple[int, int] | None) -> None:
        cache, queue = self._workspace.cache, self._workspace.queue
        if size != (cache.shadow_map.size if cache.shadow_map else None):
            old, cache.shadow_map = cache.shadow_map, queue.image("r32f", size) if size else None
            queue.release(old)
            for tiles in self._tiles.values():
                tiles.close()
            self._drawn, self._tiles, self.epoch = {}, {}, self.epoch + 1

    def _survey(self, has_sun: bool, afresh: bool) -> None:
        casters = [batch for batch in self._workspace.cache.batches.ordered if casts_shadows(batch.key)]
        self._is_animated = any(
            program.reads_time and (is_cut(batch) or program.displaces or not program.computable)
            for batch in casters
            for program in [batch.key.pipeline.variant.program]
        )
        extent = CasterExtent.of(casters, measure(self._workspace, casters, each=has_sun))
        if afresh or extent.key != self._extent.key or not self._rasterizes_alike(casters):
            self._drawn, self._computed = {}, {}
        self._casters, self._extent = casters, extent

    def _rasterizes_alike(self, casters: list[Batch]) -> bool:
        """Whether those that cast already keep their rasterisers, which round differently."""
        device, rasterizer = self._workspace.device, self._workspace.options.rasterizer
        shared = set(casters) & set(self._casters)
        return all(
            shared & computed == shared.intersection(chosen_for_compute(casters, device, face**2, rasterizer))
            for face, computed in self._computed.items()
        )

    def _draw(self, index: int, wanted: _Map, time: float, boxes: range | None) -> None:
        """A light's map: the tiles that `boxes` touch, or all of it."""
        workspace, (light, corners, side) = self._workspace, wanted
        left, top = corners[0]
        if light.kind == CUBE:
            side //= 3
            corners = [(left + face // 2 * side, top + face % 2 * side) for face in range(6)]
        fields, views = projection(light, self._extent, side)
        if not (boxes and can_track((side, side))):
            self.epoch, boxes = self.epoch + 1, None
            row = library_struct("Shadow").pack(
                kind=light.kind, side=side, left=left, top=top, closeUp=corners[-1], **fields
            )
            offset = (
                library_struct("Frame").fields["lighting"].offset
                + library_struct("Lighting").fields["shadows"].offset
            )
            workspace.commands.barrier()
            workspace.commands.update(workspace.queue.constants, row, offset + index * len(row))
        for corner, view in zip(corners, views, strict=True):
            workspace.constants.set_view(workspace.commands, view, time=time)
            region = Region(view.size)
            if boxes:
                self._tiles[side] = tiles_for(workspace, view.size, self._tiles.get(side))
                region = self._tiles[side].mark(boxes, Aspect.SHADOW)
            self._draw_face(region, corner, only_vast=len(corners) == 2 and corner == corners[0])

    def _draw_face(self, region: Region, corner: Corner, only_vast: bool) -> None:
        workspace, vast, only = self._workspace, self._extent.vast, (0, 0)
        cache, scratch, commands = workspace.cache, workspace.scratch, workspace.commands
        assert cache.shadow_map is not None
        if only_vast and vast is not None:
            workspace.upload(listed := scratch.buffer("vast casters", vast.nbytes, slack=2), vast.tobytes())
            only = listed.address, len(vast)
        draws = [
            Draw.of(b, 1, SIDE=0, IS_BLENDED=b.key.translucent, HAS_SHADOWS=False) for b in self._casters
        ]
        both = Rasterizers(commands, cache, scratch, region, 1, workspace.options.rasterizer, draws)
        both.record(None, only)
        self._computed[region.size[0]] = {batch for batch, in_compute in both.order.items() if in_compute}
        depth = scratch.image("depth", DEPTH, region.size if both.forward else (1, 1), 1, 1)
        if both.forward:
            with commands.rendering(region.size, (), Target(depth, (0.0,)), 1, region.area):
                for draw in both.forward:
                    cut = is_cut(draw.batch) or not draw.batch.key.pipeline.variant.program.computable
                    both.hardware.draw(
                        commands, draw, "shadowMain" if cut else None, {SHADOW_MAP: cache.textures.blank}
                    )
            commands.barrier()
        commands.dispatch(
            stage("shadow_map"),
            region.threads(ROWS),
            {"HAS_RASTER": bool(both.forward), "HAS_VISIBILITY": bool(both.compute)},
            {RASTER_DEPTH: depth, RESULT: cache.shadow_map},
            opaque=both.visibility,
            tiles=region.argument,
            corner=corner,
        )
        commands.mark("shadows")
