"""The path of one frame: update, replay, read back. Its cost on the host does not follow the scene's size."""

from collections import deque
from functools import partial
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
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.camera_snapshot import snapshot, unchanged
from deltaview.core.scene.view import View
from deltaview.core.update.scene_sync import PassRequirements
from deltaview.geometry.arrays import Array
from deltaview.geometry.colors import linear_color

_FRAMES_IN_FLIGHT = 3
_DEMAND_FRAMES = 64
"""A stream stays built for this long after an AOV last asked for it, so that AOVs can come and go."""


class _Requests:
    """Makes each frame's `FrameRequest`, which is usually that of the frame before."""

    def __init__(self) -> None:
        self.revision = 0
        """The graph's, at the last request."""
        self._last: tuple[object, FrameRequest] | None = None
        self._asked: frozenset[str] = frozenset()
        self._lingering: dict[str, int] = {}  # streams that are no longer asked for, and their frames left

    def next(self, graph: CompiledGraph, aovs: tuple[str, ...], tone_mapping: str) -> FrameRequest:
        self.revision = graph.revision
        inputs = graph, self.revision, aovs, tone_mapping
        if self._lingering or not self._last or self._last[0] != inputs:
            left = dict.fromkeys(self._asked, _DEMAND_FRAMES + 1) | self._lingering
            self._asked = asked = graph.requirements.union(streams_among(aovs))
            self._lingering = {name: n - 1 for name, n in left.items() if n > 1 and name not in asked}
            demands = PassRequirements(tuple(sorted([*asked, *self._lingering])), graph.shaders, graph.traces)
            self._last = inputs, FrameRequest(graph, graph.recorded_revision, aovs, demands, tone_mapping)
        return self._last[1]


class FramePath:
    def __init__(self, engine: Engine) -> None:
        self.recordings = Recordings(engine)
        self.view: View | None = None
        self.progress: Progress | None = None
        """Both are the last iteration's."""
        self.schedule, self.history = Schedule(), History()
        self._engine, self._kept = engine, KeptFrame(engine)
        self._requests = _Requests()
        self._words = 0
        self._begun = 0.0, 0  # when the last frame began, and how many pipelines had been built by then
        self._still: tuple[tuple[object, ...], View] | None = None
        """The last size and camera attributes, and the view that they gave."""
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
        camera: Camera | View,
        size: tuple[int, int],
        graph: CompiledGraph,
        samples: int,
        aovs: tuple[str, ...],
        output: Readback,
        always: bool = True,
    ) -> PendingFrame | None:
        """Start one iteration. It is read back if the schedule publishes it, or `always`."""
        engine = self._engine
        with engine.cache.staging.imports:  # the device reads those while the frame is prepared
            request, revision = self.begin(graph, aovs)
            engine.start_large_update()
            view = camera if isinstance(camera, View) else self._view_of(camera, size)
            settings = self.settings(view.size, samples)
            inputs = (
                revision,
                engine.scene.time,
                view,
                settings,
                graph,
                self._requests.revision,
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
        request = self._requests.next(graph, aovs, engine.options.tone_mapping)
        engine.return_memory()
        engine.update(request.demands)
        return request, engine.cache.accumulation.number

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
        is_kept = read_back and not table and request.graph.is_stateless and output.is_shared
        options = engine.options
        inputs = request, self._requests.revision, settings, view, options.exposure, options.pixel_ratio
        if is_kept and (unchanged := self._kept.begin(inputs)):
            history.commit(progress)
            return self._again(*unchanged, {"update": 1e3 * (updated - started)})
        iterate = partial(
            Iteration,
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
        iteration = iterate()
        if not engine.confirm_shadows():
            self._kept.forget()
            self._kept.begin(inputs)
            iteration = iterate()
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

    def _view_of(self, camera: Camera, size: tuple[int, int]) -> View:
        """After the update, since it may measure the scene. A still camera gets the very same view again."""
        state, still = (size, *snapshot((camera,))), self._still
        if still and unchanged(still[0], state):
            return still[1]
        view = camera.view(size, self._engine.bounds)
        self._still = None if camera.follows_scene else (state, view)
        return view
