"""The part of a view that a pass covers: all of it, or the tiles in a list on the device. See tiles.slang."""

from typing import NamedTuple

from deltaview.core.gpu.commands import Commands, Indirect
from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Buffer
from deltaview.shaders.compiler import stage

Size = tuple[int, int]
Area = tuple[int, int, int, int]
"""Left, top, width and height, in pixels."""

TILE = 16
SQUARES, ROWS, COLUMNS = (8, 16), (32, 4), (64, 1)
"""The shapes of work groups over pixels: for shading, for writing memory in order, and for a pyramid."""
CPU_STRIP = 8
GROUP_PIXELS = (SQUARES, ROWS, (64, 16), (256, 4))
"""What one work group can cover: those shapes, and the same where each thread takes several pixels."""
_PYRAMID_LEVELS = 5
_DISPATCHES, _TABLE_BYTES = 24, 80  # in `TileTable`


def tile_count(size: Size) -> Size:
    return -(-size[0] // TILE), -(-size[1] // TILE)


def pyramid_bytes(size: Size) -> int:
    columns, rows = tile_count(size)
    return 4 * _PYRAMID_LEVELS * columns * rows


def clear(commands: Commands, buffer: Buffer, size: int) -> None:
    """Zero `size` bytes, rounded up to 16. A GPU does that sooner without leaving its compute engine."""
    count = -(-size // 16)
    if count and commands.device.is_cpu:
        commands.fill(buffer, 0, 16 * count)
    else:
        commands.dispatch(stage("clear"), count, memory=buffer.address, count=count)


class TileList:
    """The memory of `Tiles`, for a view of one size: its table, its pyramid and its list."""

    def __init__(self, queue: Queue, size: Size) -> None:
        columns, rows = tile_count(size)
        self.list_offset = _TABLE_BYTES + pyramid_bytes(size)
        self.buffer = queue.buffer(self.list_offset + 4 * columns * rows + 16)


class Region(NamedTuple):
    """What is drawn of a view of `size`."""

    size: Size
    tiles: TileList | None = None
    area: Area | None = None
    """Around the tiles, if the host knows it. The raster pipeline then keeps inside."""

    @property
    def argument(self) -> int:
        """`Tiles` of tiles.slang."""
        return self.tiles.buffer.address if self.tiles else 0

    @property
    def pyramid(self) -> int:
        return self.argument and self.argument + _TABLE_BYTES

    def threads(self, group: Size, each: Size = (1, 1), rows: int | None = None) -> Size | Indirect:
        """For a kernel with this shape of `group`, whose threads take `each` pixels, over so many `rows`."""
        if self.tiles:
            shape = GROUP_PIXELS.index((group[0] * each[0], group[1] * each[1]))
            return Indirect(self.tiles.buffer, _DISPATCHES + 12 * shape)
        return -(-self.size[0] // each[0]), -(-(rows or self.size[1]) // each[1])

    def within(self, band: Area) -> Area | None:
        """The part of a band of whole rows that is in its area, if any is."""
        left, top, width, height = self.area or band
        first, end = max(top, band[1]), min(top + height, band[1] + band[3])
        return (left, first, width, end - first) if first < end else None

    def clear(self, commands: Commands, buffer: Buffer, words: int) -> None:
        """Zero its pixels in a buffer that has so many `words` for each."""
        if self.tiles:
            arguments = {"tiles": self.argument, "memory": buffer.address, "words": words}
            commands.dispatch(stage("clear_tiles"), self.threads(ROWS), **arguments)
        else:
            clear(commands, buffer, 4 * words * self.size[0] * self.size[1] * commands.views)


def strip_of(commands: Commands) -> int:
    """`STRIP` of tiles.slang."""
    return CPU_STRIP if commands.device.is_cpu else 1
