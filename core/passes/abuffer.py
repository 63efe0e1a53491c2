"""The size of the A-buffer: a pool of fragments that grows to fit, and past a cap, bands of rows."""

from collections.abc import Iterator

from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.device import Device
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes.raster import clear
from deltaview.errors import LimitError

_NODE_BYTES, _COUNTER_BYTES = 32, 16  # as in fragments.slang
_FIRST_NODES = 1 << 16
_MOST_BYTES = 2 << 30


class FragmentPool:
    def __init__(self, device: Device) -> None:
        self.cap = min(_MOST_BYTES, device.memory_bytes // 8, device.largest_buffer // 2) // _NODE_BYTES
        self.capacity = _FIRST_NODES
        self.bands = 1

    def grow(self, fragments: int, rows: int) -> None:
        """A band of a frame of `rows` had more `fragments` than fit."""
        if fragments > self.cap:
            if self.bands >= rows:
                raise LimitError(
                    f"one row of the frame has {fragments:,} translucent fragments; {self.cap:,} fit"
                )
            self.bands = min(rows, self.bands * (1 + fragments // self.cap))
        self.capacity = min(self.cap, fragments + fragments // 2)

    def passes(
        self, commands: Commands, scratch: Scratch, size: tuple[int, int]
    ) -> Iterator[tuple[tuple[int, int, int, int], tuple[int, int, int, int]]]:
        """Empty the lists for each band in turn. Yields its area, and `Fragments` of fragments.slang."""
        width, height = size
        rows = -(-height // self.bands)
        head_bytes = _COUNTER_BYTES + 4 * width * rows * commands.views
        heads, pool = (
            scratch.buffer("heads", head_bytes),
            scratch.buffer("fragments", _NODE_BYTES * self.capacity),
        )
        for first in range(0, height, rows):
            commands.barrier()
            clear(commands, heads, head_bytes)
            commands.barrier()
            yield (
                (0, first, width, min(rows, height - first)),
                (heads.address, pool.address, self.capacity, first),
            )
