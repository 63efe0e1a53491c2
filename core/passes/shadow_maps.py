"""Shadow maps, kept between frames. Only the texels that changed casters touch are drawn again.

Each light has one cell of an atlas. A directional light with a close-up has two, of which the first holds the
oversized casters alone. A map is drawn whole when its light moves, or its projection no longer fits them all.

A frame may guess that the projections still fit, as they usually do, and learn whether they did while it
is being drawn.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.lighting import SHADOW_MAP
from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import Target
from deltaview.core.gpu.formats import DEPTH
from deltaview.core.graph.glue import RESULT
from deltaview.core.passes.caster_bounds import CasterBounds
from deltaview.core.passes.damage import DamagedTiles, ShadowDamage, can_track, tiles_for
from deltaview.core.passes.damage_log import CAPACITY, Aspect, KeptImage, aspects_of, casts_shadows
from deltaview.core.passes.drawing import DamageRegions, DrawChoices, Drawing, DrawSettings
from deltaview.core.passes.raster import Draw, is_cut
from deltaview.core.passes.rasterizers import RASTER_DEPTH, Rasterizers
from deltaview.core.passes.recording import Recordings
from deltaview.core.passes.shadow_views import CUBE, CasterExtent, LightView, light_view, projection
from deltaview.core.passes.tiles import ROWS, Size
from deltaview.core.passes.workspace import Workspace
from deltaview.core.scene.lights import DirectionalLight
from deltaview.core.scene.view import View
from deltaview.core.update.dependency_graph import Changes
from deltaview.core.update.lighting import Lamp
from deltaview.core.update.plan import Plan
from deltaview.shaders.compiler import library_struct, stage
from deltaview.shaders.variants import Variant

_LARGEST_ATLAS = 8192
_WIDEST = 255  # pixels, as in item.slang

Corner = tuple[int, int]


class _ShadowMap(NamedTuple):
    """What a light's cells show, and where they are."""

    view: LightView
    corners: list[Corner]
    side: int


class _Face(NamedTuple):
    """One view that is drawn into the atlas: a whole map, a close-up, or a side of a cube."""

    view: View
    corner: Corner
    only_oversized: bool


class ShadowMaps(KeptImage):
    inputs = ("damage", "lights", CasterBounds.name)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("shadow maps", workspace.damage, Aspect.SHADOW)
        self.epoch = 0
        """Rises when a map changes in a way that the damage log does not tell."""
        self.casters = CasterBounds(workspace)
        self._workspace = workspace
        self._maps: Mapping[int, _ShadowMap] = {}
        self._asked: object = None  # the arguments of the last `draw`, until the lights change
        self._inputs: object = None  # what all maps depend on; if it changes, they are drawn whole
        self._is_animated = False
        self._extent = CasterExtent(np.eye(2, 3))
        self._measuring: Callable[[], CasterExtent] | None = None  # waits for where the casters are now
        self._is_steady = False  # whether the last measurement left the extent as it was
        self._faces: dict[int, list[_Face]] = {}
        self._choices: dict[Corner, DrawChoices] = {}
        self._tiles: dict[Size, DamagedTiles] = {}
        self._recordings = Recordings(workspace, most=64)

    def update(self, changes: Changes, plan: Plan) -> bool | None:
        is_damaged, lights = super().update(changes, plan), self._workspace.cache.sync.lights
        if "lights" not in changes:
            return is_damaged
        self._asked = None
        return True if is_damaged or lights.casts or lights.ground else None

    def draw(self, resolution: int | None, time: float, sample: int, guess: bool) -> int:
        """Gather the drawing of outdated maps, and count them. With no `resolution` there are none."""
        workspace, boxes = self._workspace, None if self._measuring else self.outdated()
        asked = resolution, self._shown_time(time), sample, workspace.options.rasterizer
        if boxes == range(0) and asked == self._asked:
            return 0
        is_laid_out, self._asked, self._measuring = asked == self._asked, None, None
        lamps = {i: lamp for i, lamp in enumerate(workspace.cache.sync.lights.mapped) if lamp.light.shadows}
        if not (lamps and resolution):
            self._resize(None)
            self.discard()
            return 0
        suns = [index for index, lamp in lamps.items() if isinstance(lamp.light, DirectionalLight)]
        if self._inputs != (self._shown_time(time), bool(suns), workspace.options.rasterizer):
            boxes = None
        if boxes is None or boxes:
            self._start_measuring(bool(suns))
            if boxes is None:
                self._maps = {}
            if not (guess and boxes and self._is_steady):
                self.confirm()
        self._inputs = self._shown_time(time), bool(suns), workspace.options.rasterizer
        self.note_drawn()

        wanted = self._maps if is_laid_out and self._maps else self._lay_out(lamps, suns, resolution, sample)
        outdated = [index for index in wanted if boxes or wanted[index] != self._maps.get(index)]
        for index in outdated:
            is_placed = wanted[index] == self._maps.get(index)
            if not is_placed:
                self._faces[index] = self._place(index, wanted[index])
            for face in self._faces[index]:
                self._draw(face, time, boxes if is_placed else None)
        self._maps, self._asked = wanted, asked
        if outdated and any(map(_may_have_holes_in_shadow, workspace.cache.batches.computing_alpha)):
            workspace.damage.everything(Aspect.COVERAGE.value)
        return len(outdated)

    def confirm(self) -> bool:
        """Whether the maps fit the casters. If not, the next `draw` draws them whole."""
        measured, self._measuring = self._measuring, None
        if measured is None:
            return True
        extent = measured()
        self._is_steady = extent.key == self._extent.key
        if not self._is_steady:
            self._maps, self._extent, self._asked = {}, extent, None
        return self._is_steady

    def damage_of(self, boxes: range) -> ShadowDamage:
        """How to find the pixels that the shadows of these boxes fall on."""
        cache, oversized = self._workspace.cache, self._extent.oversized
        if cache.shadow_map is None:
            return ShadowDamage()
        is_coarse = False
        if oversized is not None:
            items = self._workspace.damage.sources[np.arange(boxes.start, boxes.stop) % CAPACITY]
            is_coarse = bool(np.isin(items, oversized).any())
        # A point or a line is lit as at its axis, which may be many pixels away.
        pipelines = (batch.key.pipeline for batch in cache.batches.ordered)
        wide = any(each.primitive != "faces" and each.variant.program.reads_shadows for each in pipelines)
        margin = wide * _WIDEST * self._workspace.options.pixel_ratio
        return ShadowDamage(len(cache.sync.lights.lamps), is_coarse, margin)

    def _shown_time(self, time: float) -> float | None:
        """`None` if no caster's shader reads the time."""
        return time if self._is_animated else None

    def _lay_out(
        self, lamps: Mapping[int, Lamp], suns: list[int], resolution: int, sample: int
    ) -> dict[int, _ShadowMap]:
        """Size the atlas, and give each light its cells."""
        cells = [*lamps, *(suns if self._extent.oversized is not None else ())]
        columns, largest = math.ceil(math.sqrt(len(cells))), self._workspace.device.limits.maxImageDimension2D
        side = min(resolution, min(_LARGEST_ATLAS, largest) // columns)
        self._resize((columns * side, -(-len(cells) // columns) * side))
        maps = {index: _ShadowMap(light_view(lamp, sample), [], side) for index, lamp in lamps.items()}
        for cell, index in enumerate(cells):
            maps[index].corners.append((cell % columns * side, cell // columns * side))
        return maps

    def _resize(self, size: tuple[int, int] | None) -> None:
        cache, queue = self._workspace.cache, self._workspace.queue
        if size != (cache.shadow_map.size if cache.shadow_map else None):
            old, cache.shadow_map = cache.shadow_map, queue.image("r32f", size) if size else None
            queue.release(old)
            for tiles in self._tiles.values():
                tiles.close()
            self._maps, self._tiles, self._choices, self.epoch = {}, {}, {}, self.epoch + 1

    def _start_measuring(self, has_sun: bool) -> None:
        casters = _casters(self._workspace.cache)
        self._is_animated = any(
            batch.key.pipeline.variant.program.reads_time and aspects_of(batch.key, False) & Aspect.SHADOW
            for batch in casters
        )
        finish = self.casters.start()

        def measured() -> CasterExtent:
            finish()
            return self.casters.extent(with_close_up=has_sun)

        self._measuring = measured

    def _place(self, index: int, wanted: _ShadowMap) -> list[_Face]:
        """Tell shaders where a light's map is and what it shows."""
        workspace, (light, corners, side) = self._workspace, wanted
        left, top = corners[0]
        if light.kind == CUBE:
            side //= 3
            corners = [(left + face // 2 * side, top + face % 2 * side) for face in range(6)]
        fields, views = projection(light, self._extent, side)
        row = library_struct("Shadow").pack(
            kind=light.kind, side=side, left=left, top=top, closeUp=corners[-1], **fields
        )
        offset = (
            library_struct("Frame").fields["lighting"].offset
            + library_struct("Lighting").fields["shadows"].offset
        )
        workspace.commands.barrier()
        workspace.commands.update(workspace.queue.constants, row, offset + index * len(row))
        return [
            _Face(view, corner, only_oversized=len(corners) == 2 and corner == corners[0])
            for view, corner in zip(views, corners, strict=True)
        ]

    def _draw(self, face: _Face, time: float, boxes: range | None) -> None:
        """The tiles that `boxes` touch, or all of it."""
        workspace, size, oversized, only = self._workspace, face.view.size, self._extent.oversized, (0, 0)
        if face.only_oversized and oversized is not None:
            listed = workspace.scratch.buffer("oversized casters", oversized.nbytes, slack=2)
            workspace.upload(listed, oversized.tobytes())
            only = listed.address, len(oversized)
        workspace.constants.set_view(workspace.commands, face.view, time=time)
        if workspace.cache.batches.traces_alpha:
            workspace.cache.tlas.follow_view(workspace.commands)
        settings = DrawSettings(size, 1, (), workspace.options.rasterizer, "")
        key, record, recording = (face.corner, only), partial(_record, face.corner, only), None
        if boxes and can_track(size):
            self._tiles[size] = tiles_for(workspace, size, self._tiles.get(size))
            region = self._tiles[size].mark(boxes, Aspect.SHADOW)
            recording = self._recordings.get(
                key, settings._replace(damage=DamageRegions(region, region)), record
            )
        if not (recording and recording.choices.agree(self._choices[face.corner])):
            recording, self.epoch = self._recordings.get(key, settings, record), self.epoch + 1
        self._choices[face.corner] = recording.choices
        workspace.flush(recording.commands)


def _casters(cache: SceneCache) -> list[Batch]:
    return [batch for batch in cache.batches.ordered if casts_shadows(batch.key)]


def _may_have_holes_in_shadow(variant: Variant) -> bool:
    return variant.program.reads_shadows and (variant.masked or variant.program.discards)


def _record(corner: Corner, only: tuple[int, int], drawing: Drawing) -> None:
    """One face, into its cell of the atlas."""
    cache, scratch, commands, region = drawing.cache, drawing.scratch, drawing.commands, drawing.region
    assert cache.shadow_map is not None
    draws = [Draw.of(b, 1, SIDE=0, IS_BLENDED=b.key.translucent, HAS_SHADOWS=False) for b in _casters(cache)]
    rasterizers = Rasterizers(commands, cache, scratch, region, 1, drawing.settings.rasterizer, draws)
    rasterizers.record(None, only)
    drawing.choices.orders.append(rasterizers.order)
    depth = scratch.image("depth", DEPTH, region.size if rasterizers.forward else (1, 1), 1, 1)
    if rasterizers.forward:
        with commands.rendering(region.size, (), Target(depth, (0.0,)), 1, region.area):
            for draw in rasterizers.forward:
                cut = is_cut(draw.batch) or not draw.batch.key.pipeline.variant.program.computable
                rasterizers.hardware.draw(
                    commands, draw, "shadowMain" if cut else None, {SHADOW_MAP: cache.textures.blank}
                )
        commands.barrier()
    commands.dispatch(
        stage("shadow_map"),
        region.threads(ROWS),
        {"HAS_RASTER": bool(rasterizers.forward), "HAS_VISIBILITY": bool(rasterizers.compute)},
        {RASTER_DEPTH: depth, RESULT: cache.shadow_map},
        opaque=rasterizers.visibility,
        tiles=region.argument,
        corner=corner,
    )
    commands.mark("shadows")
