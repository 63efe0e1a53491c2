"""One iteration of a graph on the device, from its first command to its frame.

Usually that is one replayed command buffer, which runs once for each group of views. A CPU pass cuts the
graph into segments, and a graph that averages samples runs once for each. History changes only at the end, so
that a redo starts from the same state, and a failure leaves no trace.
"""

from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np

from deltaview.core.engine import Engine
from deltaview.core.frame import Frame, Stats
from deltaview.core.gpu.queue import Ticket
from deltaview.core.gpu.rings import Readback
from deltaview.core.graph.executor import GraphResources, naming
from deltaview.core.graph.history import History
from deltaview.core.graph.plan import CompiledGraph
from deltaview.core.graph.schedule import Progress, jitter
from deltaview.core.kept_frame import KeptFrame, tinted
from deltaview.core.passes.abuffer import Feedback
from deltaview.core.passes.color import rays_replace_maps
from deltaview.core.passes.context import Block, PassContext
from deltaview.core.passes.cpu import CpuPass
from deltaview.core.passes.drawing import Drawing, DrawSettings
from deltaview.core.passes.recording import Recording, Recordings
from deltaview.core.passes.results import ResultLayout, ResultWriter
from deltaview.core.passes.shadow import shadow_resolution
from deltaview.core.scene.view import View
from deltaview.core.update.scene_sync import PassRequirements
from deltaview.errors import DeviceError
from deltaview.geometry.arrays import Array, read_only

_FEEDBACK_BYTES = 64
_TYPICAL_BYTES = 1 << 20
"""A frame that uploads more says little about how long drawing takes."""
_LEAST_WAIT = 1e-4  # seconds


class FrameRequest(NamedTuple):
    """What recorded commands depend on, beside their settings and the scene's structure."""

    graph: CompiledGraph
    revision: int
    aovs: tuple[str, ...]
    demands: PassRequirements
    tone_mapping: str
    views: int | None = None
    """For `render_many`: how many the results hold, which is a multiple of those drawn at once."""


class _Recorded(NamedTuple):
    blocks: list[Block]
    layout: ResultLayout


def frame_in(memory: Array, layout: ResultLayout, stats: Stats, is_shared: bool = True) -> Frame:
    """Later frames may share host memory with it, or copy from it, so such arrays are read-only."""
    assert layout.pixels is not None
    memory = read_only(memory) if is_shared and isinstance(memory, np.ndarray) else memory
    return Frame(
        layout.pixels.of(memory), {name: part.of(memory) for name, part in layout.aovs.items()}, stats
    )


class Iteration:
    """Making one starts it. It commits at once, or if it may need a redo, when `engine.unsettled` runs."""

    def __init__(
        self,
        engine: Engine,
        recordings: Recordings,
        request: FrameRequest,
        settings: DrawSettings,
        view: View,
        history: History,
        progress: Progress,
        read_back: bool,
        words: int,
        output: Readback,
        table: bytes = b"",
        kept: KeptFrame | None = None,
    ) -> None:
        """`table` has the `packed_view` of each of `request.views`, of which `view` is the first.

        With `kept`, which has begun this frame, only the damage may be drawn, and the shadows are a guess.
        """
        self._engine, self._recordings, self._request, self._settings = engine, recordings, request, settings
        self._view, self._history, self._progress, self._read_back = view, history, progress, read_back
        self._time, self._exposure = engine.scene.time, 2**engine.options.exposure
        self._failure: Exception | None = None
        self._output, self._table = output, table
        self._is_shared = output.is_shared and not request.views
        self._views = engine.scratch.buffer("views", len(table), slack=2) if table else None
        self.ticket: Ticket
        self.draws = 0
        self.times: dict[str, float] = {}
        """Milliseconds in each CPU pass."""

        count = progress.schedule.samples_per_iteration
        first = progress.samples - count if request.graph.history_reads else 0
        self._samples = range(first, first + (count if request.graph.jitters else 1))
        self._cast_shadows(first * request.graph.jitters, guess=bool(kept))  # recordings bind the map

        # All is recorded before anything runs, so that a pass that cannot be recorded costs nothing.
        self._kept, damage = kept, kept.damage(request.graph, settings.size) if kept else None
        self._settings = settings._replace(damage=damage) if damage else settings
        parts = [self._recording(*part) for part in self._parts()]
        if kept and damage and not kept.matches(parts[0].choices, parts[0].outcome.layout):
            self._settings, damage = settings, None
            parts = [self._recording(*part) for part in self._parts()]
        self._layout, self._choices = parts[-1].outcome.layout, parts[-1].choices
        self._unmarked = damage is not None
        self._blocks = [(buffer, content()) for part in parts for buffer, content in part.outcome.blocks]
        # One that is not read back takes a buffer like the last, rather than make the ring change size.
        self.words = self._layout.words if read_back else max(words, self._layout.words)
        self._buffer, self._memory = (kept or output).take(4 * max(self.words, 1))
        # Whatever writes to the buffer outdates its mirror, until `_run` has written both.
        self._is_mirror_current = output.mirrored.pop(self._buffer, None) == self._layout
        self._mirror = None
        if engine.device.is_discrete and self._is_shared and read_back and not damage:
            self._mirror = output.mirror(self._buffer, 4 * settings.size[0] * settings.size[1])
        self._feedback, counters = engine.feedback.take(_FEEDBACK_BYTES)
        self._counters = counters.view("u4")[:4]  # a `Feedback`, and the pixels of the damage
        self._unsettled = any([part.uses_pool for part in parts])  # noqa: C419
        self._run(parts[0] if len(parts) == 1 else None)
        self._tint = engine.options.show_damage and (kept.mask() if kept and damage else True)
        if not self._unsettled:
            history.commit(progress)
        elif read_back:
            engine.unsettled = self._settle
        else:  # no frame will carry its failure
            self.wait()

    def wait(self) -> None:
        if self._unsettled:
            self._settle()
        if self._failure:
            raise self._failure
        self._engine.queue.wait(self.ticket)

    def frame(self, stats: Stats) -> Frame:
        views, memory = self._request.views, self._memory
        frame = frame_in(memory, self._layout, stats, self._is_shared)  # while the device draws
        waiting = perf_counter()
        self.wait()
        finished = perf_counter()
        stats.times["wait"] = 1e3 * (finished - waiting)
        is_typical = stats.staged < _TYPICAL_BYTES and not (stats.pipelines_built or stats.allocations)
        if self._kept and is_typical and not self._settings.damage:
            self._kept.time_whole(finished - self._submitted, waited=finished - waiting > _LEAST_WAIT)
        width, height = self._settings.size
        stats.pixels_drawn = (
            int(self._counters[3]) if self._settings.damage else width * height * (views or 1)
        )
        if (kept := self._output.kept(memory)) is not memory:
            frame = frame_in(kept, self._layout, stats, self._is_shared)
        if self._tint is not False and isinstance(frame.pixels, np.ndarray):
            return Frame(tinted(frame.pixels, self._tint), frame.aovs, stats)
        return frame

    def _settle(self) -> None:
        """Redo the iteration until its fragments fit. A failure belongs to this frame, not to the next."""
        engine = self._engine
        engine.queue.wait(self.ticket)
        try:
            while self._overflowed():
                if self._read_back and engine.unsettled != self._settle:
                    raise DeviceError("this frame was interrupted before it was finished; submit it again")
                if self._kept:
                    self._kept.forget()
                engine.pool.grow(Feedback(*self._counters[:3].tolist()), self._view.size[1])
                self._run()
                engine.queue.wait(self.ticket)
            self._history.commit(self._progress)
        except Exception as error:
            self._failure = error
            if self._kept:
                self._kept.forget()
        except BaseException:
            self._counters[0] = max(self._counters[0], engine.pool.capacity + 1)
            raise
        self._unsettled = False
        if engine.unsettled == self._settle:
            engine.unsettled = None

    def _overflowed(self) -> bool:
        return not self._engine.pool.fits(self._counters.tolist())

    def _parts(self) -> list[tuple[range, bool]]:
        """The steps of each command buffer, and whether it ends with the results."""
        graph = self._request.graph
        parts = [(steps, False) for steps in graph.segments]
        if graph.jitters:  # AOVs are of the view itself, not of its last sample
            return [*parts, (range(0), True)]
        return [*parts[:-1], (graph.segments[-1], True)]

    @cached_property
    def _resources(self) -> GraphResources:
        return GraphResources(self._request.graph, self._engine.scratch, self._settings.stacked_size)

    def _cast_shadows(self, sample: int, guess: bool = False) -> None:
        engine, graph = self._engine, self._request.graph
        if engine.has_shadows:
            traced = rays_replace_maps(graph, engine.cache.batches.ordered)
            engine.cast_shadows(None if traced else shadow_resolution(graph), self._time, sample, guess)

    def _run(self, only: Recording[_Recorded] | None = None) -> None:
        """Submit everything, unless a CPU pass finds that the fragments before it did not fit.

        `only` is the frame's one recording, if that has just been looked up.
        """
        engine, graph, progress = self._engine, self._request.graph, self._progress
        self._counters[:], self.draws = 0, 0
        first = self._samples.start
        if self._views:
            engine.upload(self._views, self._table)
        for sample in self._samples:
            if graph.jitters:
                self._cast_shadows(sample)
            self._set_view(sample, jitter(sample, self._settings.samples) if graph.jitters else None)
            if self._kept and self._unmarked:
                damage, self._unmarked = self._kept.mark(graph.reach or 0, self._buffer), False
                if damage != self._settings.damage:
                    self._settings, only = self._settings._replace(damage=damage), None
            for buffer, content in self._blocks:
                engine.commands.update(buffer, content)
            if graph.history_reads or graph.history_writes:
                self._history.load(engine.commands, self._resources, progress.reset, sample == first)
            for steps in graph.segments[:-1]:
                self._replay(steps, False)
                if not self._process(steps.stop):
                    return
            self._replay(graph.segments[-1], not graph.jitters, bool(graph.history_writes), only)
        if graph.jitters and self._read_back:
            self._set_view(first, None)
            self._replay(range(0), True)
        self._submitted = perf_counter()
        if self._mirror:
            self._output.mirrored[self._buffer] = self._layout
        if self._kept:
            self._kept.keep(self._choices, self._layout, self._buffer, self.ticket, not self._settings.damage)

    def _set_view(self, sample: int, shift: tuple[float, float] | None) -> None:
        self._engine.constants.set_view(
            self._engine.commands,
            self._view.shifted(*shift) if shift else self._view,
            readback=self._buffer.address,
            mirror=self._mirror.address if self._mirror else 0,
            isMirrorCurrent=self._is_mirror_current,
            feedback=self._feedback.address,
            views=self._views.address if self._views else 0,
            viewCount=self._settings.views,
            background=self._settings.background,
            sampleIndex=sample,
            jitter=shift or (0, 0),
            time=self._time,
            exposure=self._exposure,
        )
        self._engine.cache.tlas.follow_view(self._engine.commands)

    def _replay(
        self, steps: range, results: bool, drafts: bool = False, known: Recording[_Recorded] | None = None
    ) -> None:
        engine, commands = self._engine, (known or self._recording(steps, results)).commands
        times = (self._request.views or 1) // self._settings.views
        self.draws += commands.draws * times
        self.ticket = engine.flush(*[commands] * times)
        if drafts:
            self._history.draft(engine.commands, self._resources)
            self.ticket = engine.flush()

    def _process(self, index: int) -> bool:
        """Run a CPU pass, which is never shown a picture that has to be redone."""
        engine, step = self._engine, self._request.graph.steps[index]
        assert isinstance(step.action, CpuPass)
        engine.queue.wait(self.ticket)
        if self._overflowed():
            return False
        with naming(step):
            inputs, started = step.action.download(engine, self._resources, step), perf_counter()
            returned = step.action.process(**inputs)
            self.times[step.name] = self.times.get(step.name, 0) + 1e3 * (perf_counter() - started)
            step.action.upload(engine, self._resources, step, returned)
        return True

    def _recording(self, steps: range, results: bool) -> Recording[_Recorded]:
        request, read_back = self._request, results and self._read_back
        graph = request.graph

        def record(drawing: Drawing) -> _Recorded:
            context = PassContext(drawing, graph)
            context.record(graph.steps[steps.start : steps.stop])
            if not read_back:
                return _Recorded(context.blocks, ResultLayout())
            color = context.resources.finished(drawing.commands, graph.output, drawing.settings.background)
            wanted = ResultWriter(drawing, request.views)
            pixels = wanted.pixels(color, graph.color_content, request.tone_mapping)
            wanted.add_aovs(request.aovs, color, request.demands.streams)
            if request.views:
                self._engine.constants.next_views(drawing.commands)
            return _Recorded(context.blocks, ResultLayout(wanted.words, pixels, wanted.aovs))

        return self._recordings.get((request, steps, read_back), self._settings, record)
