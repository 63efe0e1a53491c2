"""From the damage log's boxes to the tiles of one view. Its cost follows the boxes and the tiles."""

from typing import NamedTuple

import numpy as np

from deltaview.core.passes.damage_log import CAPACITY, Aspect
from deltaview.core.passes.tiles import GROUP_PIXELS, TILE, Area, Region, Size, TileList, clear, tile_count
from deltaview.core.passes.workspace import Workspace
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import stage

MOST_TILES = 2**17
"""A larger view is drawn whole, since one indirect dispatch could not cover its tiles."""
_AREA_STEP = 4 * TILE
"""Areas are rounded outwards to this, so that a recording serves several frames of a drag."""
_GROUP_WIDTHS, _GROUP_HEIGHTS = zip(*GROUP_PIXELS, strict=True)


class ShadowDamage(NamedTuple):
    """How boxes that cast shadows damage what those fall on. Each is an argument of damage.slang."""

    lights: int = 0
    is_coarse: bool = False
    margin: float = 0


def can_track(size: Size) -> bool:
    columns, rows = tile_count(size)
    return columns * rows <= MOST_TILES


class DamagedTiles:
    """Remembers when each tile was last damaged, and lists those of the last `mark`."""

    def __init__(self, workspace: Workspace, size: Size) -> None:
        self.region = Region(size, TileList(workspace.queue, size))
        self.stamp = 0
        """Counts the calls of `mark`."""
        self._workspace, self._tiles = workspace, tile_count(size)
        self._stamps = workspace.queue.buffer(length := 4 * self._tiles[0] * self._tiles[1])
        self._earlier: TileList | None = None
        workspace.commands.fill(self._stamps, 0, length)

    def close(self) -> None:
        lists = (self.region.tiles, self._earlier)
        self._workspace.queue.release(self._stamps, *(each.buffer for each in lists if each))

    def mark(
        self, boxes: range, aspect: Aspect, margin: int = 0, shadows: ShadowDamage | None = None
    ) -> Region:
        """Gather the listing of the tiles within `margin` pixels of these boxes, in the view that is set.

        On a CPU it waits to learn their area, since each pixel costs the raster pipeline much there.
        """
        workspace, commands, shadows = self._workspace, self._workspace.commands, shadows or ShadowDamage()
        assert self.region.tiles is not None
        self.stamp += 1
        commands.barrier()
        commands.dispatch(
            stage("damage", "mark"),
            len(boxes) * self._tiles[1],
            boxes=workspace.damage.buffer.address,
            stamps=self._stamps.address,
            firstBox=boxes.start % CAPACITY,
            boxCount=len(boxes),
            aspect=aspect,
            lights=shadows.lights,
            isCoarse=shadows.is_coarse,
            margin=margin + 2,  # for rounding, and the least width of a point
            shadowMargin=shadows.margin,
            stamp=self.stamp,
        )
        self._list(self.region.tiles, self.stamp - 1, self.stamp)
        commands.mark("damage")
        return self.region._replace(area=self._area()) if workspace.device.is_cpu else self.region

    def earlier(self, stamp: int) -> Region:
        """Gather the listing of the tiles that were damaged after `stamp`, but not by the last `mark`."""
        self._earlier = self._earlier or TileList(self._workspace.queue, self.region.size)
        self._list(self._earlier, stamp, self.stamp - 1)
        return Region(self.region.size, self._earlier)

    def mask(self) -> Array:
        """Waits, and says for each pixel whether the last `mark` reached it."""
        (width, height), (columns, rows) = self.region.size, self._tiles
        stamps = self._workspace.read(self._stamps, [(0, 4 * columns * rows)]).view(np.int32)
        marked: Array = (stamps == self.stamp).reshape(rows, columns)
        return marked.repeat(TILE, 0).repeat(TILE, 1)[:height, :width]

    def _list(self, tiles: TileList, after: int, last: int) -> None:
        commands = self._workspace.commands
        clear(commands, tiles.buffer, tiles.list_offset)
        commands.barrier()
        commands.dispatch(
            stage("damage", "list"),
            self._tiles[0] * self._tiles[1],
            stamps=self._stamps.address,
            tiles=tiles.buffer.address,
            after=after,
            stamp=last,
            groupWidths=_GROUP_WIDTHS,
            groupHeights=_GROUP_HEIGHTS,
        )
        commands.barrier()

    def _area(self) -> Area:
        assert self.region.tiles is not None
        count, _, *corners = self._workspace.read(self.region.tiles.buffer, [(0, 24)]).view(np.int32).tolist()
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
