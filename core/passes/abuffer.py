"""The A-buffer's memory, and the sorting of its deep lists. See fragments.slang.

The pool grows to fit what a frame reports, which is then drawn again. Past a cap, it is drawn in bands.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from deltaview.core.gpu.commands import Commands, Indirect
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.resources import Buffer
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes.tiles import Area, Size, clear
from deltaview.errors import LimitError
from deltaview.shaders.compiler import stage

# As in fragments.slang:
_NODE_BYTES, _COUNTER_BYTES, _ENTRY_BYTES, _LIST_BYTES, _SEGMENT_BYTES = 32, 48, 12, 12, 16
_SORTED, _SEGMENTS = 16, 32  # the offsets of two indirect dispatches in `Counters`
_DEEP = 64  # a pixel's list of more fragments is deep, and is sorted by many threads
_FIRST_NODES = 1 << 16
_MOST_BYTES = 2 << 30


class Feedback(NamedTuple):
    """The most that any band of a frame needed."""

    fragments: int
    longest: int
    """The fragments in the longest deep list."""
    entries: int
    """The entries that sorting all deep lists takes."""


class Band(NamedTuple):
    """A run of whole rows whose fragments are in the pool together."""

    area: Area
    fragments: tuple[int, ...] = (0,) * 6
    """`Fragments` of fragments.slang."""
    counters: Buffer | None = None


class FragmentPool:
    def __init__(self, device: Device) -> None:
        self.cap = min(_MOST_BYTES, device.memory_bytes // 8, device.largest_buffer // 2) // _NODE_BYTES
        self.capacity, self.bands = _FIRST_NODES, 1
        self._longest, self._entries = _DEEP, 0  # nothing is recorded for deep lists until there is one

    @property
    def state(self) -> tuple[int, ...]:
        """All that recorded commands depend on."""
        return self.capacity, self._longest, self._entries, self.bands

    def fits(self, needed: Sequence[int]) -> bool:
        return needed[0] <= self.capacity and needed[1] <= self._longest and needed[2] <= self._entries

    def grow(self, needed: Feedback, rows: int) -> None:
        """Make room for a frame of so many `rows` that did not fit, or at the cap draw it in more bands."""
        if (most := max(needed.fragments, needed.entries)) > self.cap:
            if self.bands >= rows:
                raise LimitError(f"one row of the frame has {most:,} translucent fragments; {self.cap:,} fit")
            self.bands = min(rows, self.bands * (1 + most // self.cap))
        if needed.fragments > self.capacity:
            self.capacity = min(self.cap, needed.fragments * 3 // 2)
        if needed.longest > self._longest:
            self._longest = 1 << needed.longest.bit_length()
        if needed.entries > self._entries:
            self._entries = min(self.cap, needed.entries * 3 // 2)

    def each_band(self, commands: Commands, scratch: Scratch, size: Size) -> Iterator[Band]:
        """Empty the lists for each band in turn."""
        width, height = size
        rows = -(-height // self.bands)
        counters = scratch.buffer("fragment counters", _COUNTER_BYTES)
        head_bytes = 4 * width * rows * commands.views
        heads = scratch.buffer("heads", head_bytes)
        pool = scratch.buffer("fragments", _NODE_BYTES * self.capacity)
        owners = scratch.buffer("owners", 4 * self.capacity).address if self._longest > _DEEP else 0
        for first in range(0, height, rows):
            commands.barrier()
            clear(commands, counters, _COUNTER_BYTES)
            clear(commands, heads, head_bytes)
            commands.barrier()
            addresses = counters.address, heads.address, pool.address, owners
            yield Band(
                (0, first, width, min(rows, height - first)), (*addresses, self.capacity, first), counters
            )

    def segments(self, scratch: Scratch) -> int:
        """The address at which lines leave a `Segment` of fragments.slang for each of their fragments."""
        return scratch.buffer("segments", _SEGMENT_BYTES * self.capacity).address

    def join_lines(self, commands: Commands, scratch: Scratch, band: Band) -> None:
        """Make translucent lines blend once where they meet. Call it while the band holds nothing else."""
        assert band.counters is not None
        arguments = {
            "fragments": band.fragments,
            "segments": self.segments(scratch),
            "buckets": scratch.buffer("junctions", 4 * self.capacity).address,
            "next": scratch.buffer("junction links", 8 * self.capacity).address,
        }
        for entry in ("count", "empty", "insert", "join"):
            commands.barrier()
            threads = 1 if entry == "count" else Indirect(band.counters, _SEGMENTS)
            commands.dispatch(stage("junctions", entry), threads, **arguments)
        commands.mark("junctions")
        commands.barrier()

    def sort_deep(
        self, commands: Commands, scratch: Scratch, band: Band, samples: int, tints: int
    ) -> tuple[int, ...]:
        """Sort and blend a filled band's deep lists. Returns `DeepLists` of fragments.slang."""
        if self._longest <= _DEEP or band.counters is None:
            return (0,) * 5
        list_bytes = _LIST_BYTES * band.area[2] * band.area[3] * commands.views
        lists, ranks = scratch.buffer("deep lists", list_bytes), scratch.buffer("ranks", 4 * self.capacity)
        entries, spare = (
            scratch.buffer(f"entries {n}", _ENTRY_BYTES * self._entries).address for n in (0, 1)
        )

        def deep() -> tuple[int, ...]:
            return lists.address, entries, spare, self._entries, self._longest

        def run(entry: str, threads: int | Indirect, run: int = 0) -> None:
            commands.barrier()
            arguments = {"fragments": band.fragments, "deep": deep(), "ranks": ranks.address, "run": run}
            commands.dispatch(
                stage("deep", entry), threads, {"SAMPLES": samples, "TINTS": tints}, **arguments
            )

        clear(commands, lists, list_bytes)
        for entry in ("count", "allocate", "gather"):
            run(entry, self.capacity)
        for level in range(self._longest.bit_length() - 1):
            run("merge", Indirect(band.counters, _SORTED), 1 << level)
            entries, spare = spare, entries
        run("blend", Indirect(band.counters, _SORTED))
        commands.mark("deep lists")
        return deep()
