"""The damage log: boxes around what edits have changed in the world, as it was and as it is.

The boxes are measured on the device and stay there, in a ring. Whatever keeps pixels (a frame, the pick
buffer, the shadow maps) is a `KeptImage` in the dependency graph, and finds its own tiles from the boxes that
it has not seen. An edit costs the host a record for each item or run of clusters that it touches, and a
dispatch for each batch.
"""

from collections.abc import Callable
from enum import IntFlag

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.queue import Queue
from deltaview.core.passes.raster import ARITY
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.plan import BatchKey, Plan
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import without_repeats
from deltaview.shaders.compiler import library_struct, stage

CAPACITY = 4096  # as in damage_box.slang
_MOST_RUNS = 256
"""The most runs of clusters that are logged for one item. Past it, runs are made longer."""
_ALL_CLUSTERS = 2**31
WHOLE_ITEM = np.array([[0, _ALL_CLUSTERS]], np.uint32)
"""One run that holds all of an item's clusters."""
_THREADS, _CLUSTERS_IN_THREAD = 16384, 256
_UPDATE_BYTES = 65536


class Aspect(IntFlag):
    """What a change can show in."""

    COLOR = 1
    COVERAGE = 2
    """Which element each pixel shows."""
    SHADOW = 4
    ALL = 7


_COLOR, _UNSHADOWED, _ALL = 1, 3, 7  # as plain numbers, which are several times faster


def casts_shadows(key: BatchKey) -> bool:
    program = key.pipeline.variant.program
    is_overlay = program.guide or program.style.primitive is not None
    return key.pipeline.primitive == "faces" and key.layer is None and not is_overlay


def aspects_of(key: BatchKey, reshaped: bool) -> int:
    """The `Aspect`s in which a change to a batch's items shows. Unless `reshaped`, only shading changed."""
    variant, program = key.pipeline.variant, key.pipeline.variant.program
    is_cut = key.translucent or variant.masked or not program.computable
    if reshaped or is_cut or variant.biased or program.displaces or key.pipeline.primitive != "faces":
        return _ALL if casts_shadows(key) else _UNSHADOWED
    return _COLOR


def runs_of(clusters: Array, tail: int | None = None) -> Array:
    """(N, 2): the first and the count of runs that hold these ascending clusters, and all from `tail` on."""
    shift = 0
    while len(clusters) > _MOST_RUNS:
        clusters, shift = without_repeats(clusters >> 1), shift + 1
    runs = np.empty((len(clusters) + (tail is not None), 2), np.uint32)
    runs[: len(clusters), 0], runs[:, 1] = clusters << shift if shift else clusters, 1 << shift
    if tail is not None:
        runs[-1] = tail, _ALL_CLUSTERS
    return runs


class DamageLog:
    def __init__(self, queue: Queue) -> None:
        self._words = -(-library_struct("DamageBox").size // 4)
        self.buffer = queue.buffer(4 * self._words * CAPACITY)
        self.sources = np.zeros(CAPACITY, np.uint32)
        """The word of each box's item or label."""
        self.has_readers = False
        """Until something has been drawn, there is nothing to damage."""
        self.pays = queue.device.is_cpu
        """Whether drawing everything takes the device longer than finding the damage takes the host."""
        self.boxes = 0
        """How many have been logged."""
        self.unbounded = dict.fromkeys((1, 2, 4), 0)
        """By aspect: how many changes were logged without boxes, and so damaged everything."""

    def everything(self, aspects: int = _ALL) -> None:
        """Log a change that may show anywhere."""
        for aspect in self.unbounded:
            self.unbounded[aspect] += bool(aspect & aspects)

    def add_items(
        self, commands: Commands, batch: Batch, words: list[int], aspects: int, runs: Array
    ) -> Callable[[Commands], None] | None:
        """Log where these `runs` of clusters of these items are on the device now.

        Returns a function that measures them again later, into the same boxes; `None` if they got no boxes.
        """
        pipeline, count = batch.key.pipeline, len(words) * len(runs)
        leaves_bounds = (
            pipeline.variant.program.displaces or batch.volume or "HAS_SECTIONS" in batch.constants
        )
        if leaves_bounds or pipeline.primitive not in ARITY:
            self.everything(aspects)
            return None
        if not self._has_room(count, aspects):
            return None
        records = np.zeros((len(words), len(runs), self._words), np.uint32)
        records[..., 1:3] = runs
        records.T[0] = words
        arguments = self._append(commands, records.reshape(count, -1), aspects)
        constants, run = batch.constants | {"IS_WIDE": pipeline.primitive != "faces"}, runs.item(-1)

        def measure(commands: Commands) -> None:
            longest = min(run, batch.clusters)
            lanes = max(min(longest, _THREADS // count), -(-longest // _CLUSTERS_IN_THREAD), 1)
            commands.barrier()
            commands.dispatch(
                stage("damage", "logItems"),
                count * lanes,
                constants,
                lanes=lanes,
                arity=ARITY[pipeline.primitive],
                **arguments,
            )

        measure(commands)
        return measure

    def add_labels(self, commands: Commands, words: Array) -> None:
        """As `add_items`, for the labels at these words."""
        if self._has_room(len(words), _COLOR):
            records = np.zeros((len(words), self._words), np.uint32)
            records[:, 0] = words
            arguments = self._append(commands, records, _COLOR)
            commands.barrier()
            commands.dispatch(stage("damage", "logLabels"), len(words), **arguments)

    def _has_room(self, count: int, aspects: int) -> bool:
        """Whether so many boxes can be logged. If not, the change is logged as damaging everything."""
        if count and (count > CAPACITY // 2 or not self.has_readers):
            self.everything(aspects)
            return False
        return count > 0

    def _append(self, commands: Commands, records: Array, aspects: int) -> dict[str, int]:
        """Returns the arguments that name the new boxes."""
        records[:, 3], first = aspects, self.boxes % CAPACITY
        commands.barrier()
        at, rest, most = first, records, _UPDATE_BYTES // (4 * self._words)
        while len(part := rest[: min(CAPACITY - at, most)]):
            commands.update(self.buffer, part.tobytes(), 4 * self._words * at)
            self.sources[at : at + len(part)] = part[:, 0]
            at, rest = (at + len(part)) % CAPACITY, rest[len(part) :]
        self.boxes += len(records)
        return {"boxes": self.buffer.address, "firstBox": first, "boxCount": len(records)}


class KeptImage(Node):
    """Stands in the dependency graph for pixels that outlive a frame, and knows which are out of date."""

    inputs: tuple[str, ...] = ("damage",)

    def __init__(self, name: str, log: DamageLog, aspect: Aspect) -> None:
        self.name, self._log, self._aspect = name, log, aspect.value
        self.damaged = 0
        """The aspects of all changes since it was last drawn."""
        self._drawn: tuple[int, int] | None = None  # the log's `unbounded` and `boxes` at that time

    def update(self, changes: Changes, plan: Plan) -> bool | None:
        aspects = changes.get("damage", 0)
        self.damaged |= aspects
        return True if self._drawn and aspects & self._aspect else None

    def outdated(self) -> range | None:
        """The numbers of the boxes to redraw, which is empty if nothing changed. `None` means everything."""
        log, drawn = self._log, self._drawn
        if drawn is None or drawn[0] != log.unbounded[self._aspect]:
            return None
        boxes = range(drawn[1], log.boxes if self.damaged & self._aspect else drawn[1])
        return boxes if len(boxes) <= CAPACITY else None

    def note_drawn(self) -> None:
        self._log.has_readers, self.damaged = True, 0
        self._drawn = self._log.unbounded[self._aspect], self._log.boxes

    def discard(self) -> None:
        self._drawn = None
