"""The path of one frame: update, replay, read back. Its cost on the host does not follow the scene's size."""

from collections import deque
from collections.abc import Callable
from time import perf_counter

from deltaview.core.engine import Engine
from deltaview.core.frame import Frame, PendingFrame
from deltaview.core.gpu.queue import Ticket
from deltaview.core.gpu.rings import Readback
from deltaview.core.graph.history import History
from deltaview.core.graph.plan import CompiledGraph
from deltaview.core.graph.schedule import Progress, Schedule
from deltaview.core.iteration import FrameRequest, Iteration, frame_in
from deltaview.core.kept_frame import KeptFrame
from deltaview.core.passes.drawing import DrawSettings
from deltaview.core.passes.recording import Recordings
from deltaview.core.passes.results import ResultLayout, streams_among
from deltaview.core.scene.view import View
from deltaview.core.update.scene_sync import PassRequirements
from deltaview.geometry.arrays import Array
from deltaview.geometry.colors import linear_color

_FRAMES_IN_FLIGHT = 3
_DEMAND_FRAMES = 64
"""A stream stays built for this long after an AOV last asked for it, so that AOVs can come and go."""


class FramePath:
    def __init__(self, engine: Engine) -> None:
        self.recordings = Recordings(engine)
        self.view: View | None = None
        self.progress: Progress | None = None
        """Both are the last iteration's."""
        self.schedule, self.history = Schedule(), History()
        self._engine, self._kept = engine, KeptFrame(engine)
        self._count = self._words = 0
        self._begun = 0.0, 0  # when the last frame began, and how many pipelines had been built by then
        self._last_asked: dict[str, int] = {}
        self._in_flight: deque[Ticket] = deque(maxlen=_FRAMES_IN_FLIGHT)
        self._background: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())

    def settings(self, size: tuple[int, int], samples: int) -> DrawSettings:
        engine = self._engine
        if self._background[0] is not engine.scene.background:
            *color, alpha = linear_color(engine.scene.background)
            self._background = engine.scene.background, (*(part * alpha for part in color), alpha)
        return DrawSettings(
            size, samples, self._background[1], engine.options.rasterizer, engine.options.transparency
        )

    def submit(
        self,
        look: View | Callable[[], View],
        graph: CompiledGraph,
        samples: int,
        aovs: tuple[str, ...],
        output: Readback,
        always: bool = True,
    ) -> PendingFrame | None:
        """Start one iteration. It is read back if the schedule publishes it, or `always`."""
        engine = self._engine
        request, revision = self.begin(graph, aovs)
        engine.start_large_update()
        view = look if isinstance(look, View) else look()  # after the update: it may measure the scene
        settings = self.settings(view.size, samples)
        inputs = (
            revision,
            engine.scene.time,
            view,
            settings,
            graph,
            graph.revision,
            engine.options.pixel_ratio,
        )
        progress = self.history.plan(engine.queue, self.schedule, inputs)
        read_back = always or progress.published
        pending = self.start(request, settings, view, self.history, progress, output, read_back)
        self.view, self.progress = view, progress
        return pending

    def begin(self, graph: CompiledGraph, aovs: tuple[str, ...]) -> tuple[FrameRequest, int]:
        """Update the device for a frame. Also returns a count of the scene's changes."""
        engine = self._engine
        if len(self._in_flight) == _FRAMES_IN_FLIGHT:
            engine.queue.wait(self._in_flight[0])
        self._begun = perf_counter(), engine.device.pipelines.built
        graph.poll()
        demands = self._demands(graph, aovs)
        request = FrameRequest(graph, graph.recorded_revision, aovs, demands, engine.options.tone_mapping)
        return request, self._update(demands)

    def start(
        self,
        request: FrameRequest,
        settings: DrawSettings,
        view: View,
        history: History,
        progress: Progress,
        output: Readback,
        read_back: bool = True,
        table: bytes = b"",
    ) -> PendingFrame | None:
        """After `begin`: start an `Iteration`."""
        engine, (started, built), updated = self._engine, self._begun, perf_counter()
        is_kept = read_back and not table and request.graph.is_stateless and output is engine.outputs["numpy"]
        options = engine.options
        inputs = request, request.graph.revision, settings, view, options.exposure, options.pixel_ratio
        if is_kept and (unchanged := self._kept.begin(inputs)):
            history.commit(progress)
            return self._again(*unchanged, {"update": 1e3 * (updated - started)})
        iteration = Iteration(
            engine,
            self.recordings,
            request,
            settings,
            view,
            history,
            progress,
            read_back,
            self._words,
            output,
            table,
            self._kept if is_kept else None,
        )
        self._in_flight.append(iteration.ticket)
        self._words = iteration.words
        if not read_back:
            return None
        stats = engine.take_stats()
        stats.draw_calls, stats.pipelines_built = iteration.draws, engine.device.pipelines.built - built
        stats.times = {"update": 1e3 * (updated - started), "submit": 1e3 * (perf_counter() - updated)}
        stats.times |= iteration.times
        return PendingFrame(lambda: self._finished(iteration.ticket), lambda: iteration.frame(stats))

    def _again(
        self, layout: ResultLayout, memory: Array, ticket: Ticket, times: dict[str, float]
    ) -> PendingFrame:
        """The last frame once more, with no work on the device."""
        engine = self._engine
        stats = engine.take_stats()
        stats.times = times | {"submit": 0.0, "wait": 0.0}

        def finish() -> Frame:
            engine.queue.wait(ticket)
            return frame_in(memory, layout, stats)

        return PendingFrame(lambda: self._finished(ticket), finish)

    def _finished(self, ticket: Ticket) -> bool:
        """A pending frame holds the path through this, so that a dropped renderer stays open for a redo."""
        return self._engine.queue.finished(ticket)

    def _update(self, demands: PassRequirements) -> int:
        """Update the device. Returns the revision of what accumulates."""
        engine = self._engine
        engine.return_memory()
        engine.update(demands)
        return engine.cache.accumulation.number

    def _demands(self, graph: CompiledGraph, aovs: tuple[str, ...]) -> PassRequirements:
        self._count += 1
        asked = self._last_asked
        asked |= dict.fromkeys((*graph.requirements, *streams_among(aovs)), self._count)
        for name in [name for name, last in asked.items() if self._count - last > _DEMAND_FRAMES]:
            del asked[name]
        return PassRequirements(tuple(sorted(asked)), graph.shaders, graph.traces)
