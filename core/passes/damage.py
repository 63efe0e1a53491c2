"""From the damage log's boxes to the tiles of one view. Its cost follows the boxes and the tiles."""

from typing import NamedTuple

import numpy as np

from deltaview.core.gpu.commands import Commands, Indirect
from deltaview.core.passes.damage_log import CAPACITY, Aspect
from deltaview.core.passes.tiles import (
    GROUP_PIXELS,
    ROWS,
    TILE,
    Area,
    Region,
    Size,
    TileList,
    clear,
    tile_count,
)
from deltaview.core.passes.workspace import Workspace
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import library_struct, stage

MOST_TILES = 2**17
"""A larger view is drawn whole, since one indirect dispatch could not cover its tiles."""
_AREA_STEP = 4 * TILE
"""Areas are rounded outwards to this, so that a recording serves several frames of a drag."""
_ROWS_IN_GROUP = 32  # of `mark`
_GROUP_WIDTHS, _GROUP_HEIGHTS = zip(*GROUP_PIXELS, strict=True)


class ShadowDamage(NamedTuple):
    """How to extend a caster's damage to the pixels that its shadow falls on. See `Marking` in Slang."""

    lights: int = 0
    is_coarse: bool = False
    margin: float = 0


def can_track(size: Size) -> bool:
    columns, rows = tile_count(size)
    return columns * rows <= MOST_TILES


class CatchUp(NamedTuple):
    """A readback buffer holds an older frame. This says how to copy in the tiles that changed since then."""

    planes: tuple[tuple[int, int], ...] = ()
    """The first word of each result, and its words in a pixel."""
    previous: int = 0
    """The address of the last frame's results, which are copied from."""
    held: int = 2**31 - 1
    """The `DamagedTiles.stamp` of the frame that the buffer holds. By default, nothing is copied."""


class DamagedTiles:
    """Remembers when each tile was last damaged, and lists those of the last `mark`."""

    def __init__(self, workspace: Workspace, size: Size) -> None:
        queue = workspace.queue
        self._listed, self._missed = TileList(queue, size), TileList(queue, size)
        self.region = Region(size, self._listed)
        self.stamp = 0
        """Counts the calls of `mark`."""
        self._workspace, self._tiles = workspace, tile_count(size)
        self._marking = queue.buffer(library_struct("Marking").size)
        self._stamps = queue.buffer(length := 4 * self._tiles[0] * self._tiles[1])
        self._commands: Commands | None = None
        self._recorded_for: object = None
        workspace.commands.fill(self._stamps, 0, length)

    def close(self) -> None:
        lists = self._listed.buffer, self._missed.buffer
        self._workspace.queue.release(*lists, self._marking, self._stamps, self._commands)

    def mark(
        self,
        boxes: range,
        aspect: Aspect,
        margin: int = 0,
        shadows: ShadowDamage = ShadowDamage(),  # noqa: B008
        catch_up: CatchUp = CatchUp(),  # noqa: B008
    ) -> Region:
        """Have the next flush list the tiles within `margin` pixels of these boxes, in the view that is set.

        On a CPU, where each pixel costs the raster pipeline much, it waits to read the area around them.
        """
        workspace, self.stamp = self._workspace, self.stamp + 1
        marking = library_struct("Marking").pack(
            groups=(-(-self._tiles[1] // _ROWS_IN_GROUP), len(boxes), 1),
            firstBox=boxes.start % CAPACITY,
            aspect=aspect,
            lights=shadows.lights,
            isCoarse=shadows.is_coarse,
            margin=margin + 2,  # for rounding, and the least width of a point
            shadowMargin=shadows.margin,
            stamp=self.stamp,
            previous=catch_up.previous,
            held=catch_up.held,
        )
        workspace.commands.update(self._marking, marking)
        workspace.deferred.append(self._recorded(catch_up.planes))
        return self.region._replace(area=self._area()) if workspace.device.is_cpu else self.region

    def mask(self) -> Array:
        """Waits, and says for each pixel whether the last `mark` reached it."""
        (width, height), (columns, rows) = self.region.size, self._tiles
        stamps = self._workspace.read(self._stamps, [(0, 4 * columns * rows)]).view(np.int32)
        marked: Array = (stamps == self.stamp).reshape(rows, columns)
        return marked.repeat(TILE, 0).repeat(TILE, 1)[:height, :width]

    def _recorded(self, planes: tuple[tuple[int, int], ...]) -> Commands:
        queue = self._workspace.queue
        key = planes, queue.gpu_times is None
        if self._commands is None or self._recorded_for != key:
            with queue.recording() as commands:
                self._record(commands, planes)
            old, self._commands, self._recorded_for = self._commands, commands, key
            queue.release(old)
        return self._commands

    def _record(self, commands: Commands, planes: tuple[tuple[int, int], ...]) -> None:
        mark, gather, catch_up = (stage("damage", entry) for entry in ("mark", "list", "catchUp"))
        common = {"marking": self._marking.address, "stamps": self._stamps.address}
        groups = Indirect(self._marking, library_struct("Marking").fields["groups"].offset)
        commands.dispatch(mark, groups, boxes=self._workspace.damage.buffer.address, **common)
        lists = [self._listed, self._missed][: 1 + bool(planes)]
        for tiles in lists:
            clear(commands, tiles.buffer, tiles.list_offset)
        commands.barrier()
        for tiles in lists:
            commands.dispatch(
                gather,
                self._tiles[0] * self._tiles[1],
                tiles=tiles.buffer.address,
                listsMissed=tiles is self._missed,
                groupWidths=_GROUP_WIDTHS,
                groupHeights=_GROUP_HEIGHTS,
                **common,
            )
        commands.barrier()
        missed = Region(self.region.size, self._missed)
        for first, words in planes:
            commands.dispatch(
                catch_up, missed.threads(ROWS), tiles=missed.argument, firstWord=first, words=words, **common
            )
        commands.mark("damage")

    def _area(self) -> Area:
        self._workspace.flush()
        count, _, *corners = self._workspace.read(self._listed.buffer, [(0, 24)]).view(np.int32).tolist()
        if not count:
            return 0, 0, 1, 1
        left, top = (~corner * TILE // _AREA_STEP * _AREA_STEP for corner in corners[:2])
        right, bottom = (
            min(-(-corner * TILE // _AREA_STEP) * _AREA_STEP, side)
            for corner, side in zip(corners[2:], self.region.size, strict=True)
        )
        return left, top, right - left, bottom - top


def tiles_for(workspace: Workspace, size: Size, old: DamagedTiles | None) -> DamagedTiles:
    """`old` if it is of this size, or else new ones in its place."""
    if old and old.region.size == size:
        return old
    if old:
        old.close()
    return DamagedTiles(workspace, size)
