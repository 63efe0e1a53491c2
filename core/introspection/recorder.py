"""Recent frames of one engine. It hears of them only between `follow` and `stop`."""

import itertools
from collections import deque
from operator import attrgetter
from time import perf_counter
from typing import NamedTuple

from deltaview.core.engine import Engine
from deltaview.core.frame import Stats
from deltaview.core.introspection.expanded import update_graph
from deltaview.core.introspection.inventory import Inventory
from deltaview.core.introspection.plan_reader import PlanReader
from deltaview.core.introspection.steps import Step
from deltaview.core.update.plan import Plan


class FrameRecord(NamedTuple):
    """One frame, with all updates since the frame before."""

    number: int
    steps: tuple[Step, ...]
    reached: frozenset[str]
    """The roots and nodes of the dependency graph that changed."""
    stats: Stats
    overhead: float
    """The milliseconds that recording its last update took, and which `stats` counts in `update`."""

    @property
    def times(self) -> dict[str, float]:
        """Milliseconds on the host, as if nothing had been watching."""
        times = dict(self.stats.times)
        if times.get("update", 0) > self.overhead:
            times["update"] -= self.overhead
        return times


class Recorder:
    """Frames that update nothing are kept apart, so that orbiting never pushes an edit out."""

    def __init__(self, engine: Engine, capacity: int) -> None:
        self._busy: deque[FrameRecord] = deque(maxlen=capacity)
        self._quiet: deque[FrameRecord] = deque(maxlen=max(capacity // 4, 1))
        self._numbers = itertools.count(1)
        self.follow(engine)

    @property
    def records(self) -> list[FrameRecord]:
        return sorted([*self._busy.copy(), *self._quiet.copy()], key=attrgetter("number"))

    def follow(self, engine: Engine) -> None:
        """Forget all frames, and record this engine's. Call `stop` first if it follows another."""
        self.engine, self.sync = engine, engine.cache.sync
        self.inventory = Inventory(self.sync)
        self.dependencies = update_graph(self.sync)
        self.bytes = self._measured()
        self._busy.clear()
        self._quiet.clear()
        self._steps: list[Step] = []
        self._reached: set[str] = set()
        self._overhead = 0.0
        engine.observers.append(self._planned)
        engine.frame_observers.append(self._finished)

    def stop(self) -> None:
        self.engine.observers.remove(self._planned)
        self.engine.frame_observers.remove(self._finished)

    def _planned(self, plan: Plan) -> None:
        started = perf_counter()
        cause = ""
        if self.sync is not self.engine.cache.sync:
            self.sync = self.engine.cache.sync
            cause = "built again, after a failed update or to return memory"
            self.inventory.refresh(self.sync, [entry.object for entry in self.inventory.entries.values()])
        self._steps += PlanReader(plan, self.sync, self.inventory, cause).steps()
        self._reached.update(plan.changes)
        self.bytes = self._measured()
        self._overhead = 1e3 * (perf_counter() - started)

    def _finished(self, stats: Stats) -> None:
        record = FrameRecord(
            next(self._numbers), tuple(self._steps), frozenset(self._reached), stats, self._overhead
        )
        (self._busy if self._steps else self._quiet).append(record)
        self._steps, self._reached, self._overhead = [], set(), 0.0

    def _measured(self) -> tuple[int, int]:
        """All that `renderer.gpu_bytes` counts, and the textures among it."""
        return self.engine.cache.bytes, self.engine.cache.textures.bytes
