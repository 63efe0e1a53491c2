"""Serving one request file: each iteration reads it, brings the scene and graph up to date, and draws."""

import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

import deltaview as dv
from deltaview.core.frame import PendingFrame
from deltaview.core.graph.history import History
from deltaview.errors import DeviceLostError, FileError
from deltaview.files import replacing
from deltaview.tools.host import documents, events, wire
from deltaview.tools.host.builds import BUILT_IN, Build, load_build
from deltaview.tools.host.documents import Stamp, require
from deltaview.tools.host.garbage import collector_paused
from deltaview.tools.host.graphfile import NodeRecord, ViewGraph, parse_graph
from deltaview.tools.host.linking import built_in_pass
from deltaview.tools.host.mirror import Mirror
from deltaview.tools.host.request import Request, read_request
from deltaview.tools.host.results import Result, Stopwatch
from deltaview.tools.host.scenefile import SceneReader
from deltaview.tools.host.wiring import WiredGraph

_LIVE_VIEWS = 16  # older ones give up their history, and start again


@dataclass(slots=True)
class _PendingIteration:
    """An iteration that the device may still be drawing."""

    result: Result
    history: History
    pending: PendingFrame | None


class RenderHost:
    def __init__(self, request_path: Path, out: TextIO) -> None:
        self.request_path, self._out = request_path, out
        self._manifest_path: Path | None = None
        self._seen: tuple[Stamp | None, Stamp | None] = None, None
        self._answered: Stamp | None = None
        self._suspect: NodeRecord | None = None
        self._graph: tuple[bytes, ViewGraph] | None = None
        self._reader, self._mirror = SceneReader(), Mirror()
        self._scene: tuple[object, str] = None, ""  # the file that the mirror equals, and its generation
        self._build: tuple[Path | None, Stamp | None, Build] = None, None, BUILT_IN
        self._failed_reload: tuple[object, str] = None, ""  # the stamps of its files, and its error
        self._wired: tuple[object, WiredGraph] = None, WiredGraph(None)
        self._renderer: dv.Renderer | None = None
        self._views: dict[str, History] = {}
        self._writable: Path | None = None
        self._ahead: _PendingIteration | None = None

    def changed(self) -> bool:
        """Whether the request or its manifest differs from what the last iteration read."""
        return self._seen != (_stamp(self.request_path), _stamp(self._manifest_path))

    def iterate(self, bounded: bool = False) -> bool:
        """Run one iteration and emit its events. Returns whether there is more to do.

        If there is, the next has been started before this one was read back. With `bounded`, a view that
        would refine without end stops.
        """
        job, self._ahead, ahead = self._ahead or self._start(), None, None
        try:
            if job.result.progress.needs_more_work and not (bounded and job.result.endless):
                ahead = self._start()
        finally:
            self._finish(job)
        self._ahead = ahead
        return ahead is not None

    def report(self, error: Exception) -> None:
        if isinstance(error, DeviceLostError):
            self.close()
        snapshot = self._build[2].snapshot
        events.emit(
            sys.stderr,
            "diagnostic",
            events.failure(snapshot.explained(error) if snapshot else error, self._suspect),
        )

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
        self._renderer, self._views = None, {}

    def _start(self) -> _PendingIteration:
        watch, folder = Stopwatch(), self.request_path.parent
        self._suspect = None
        with watch.timing("protocolLoad"):
            self._seen = _stamp(self.request_path), _stamp(self._manifest_path)
            request = read_request(self.request_path)
            self._manifest_path = (
                None if documents.blank(request.manifest_path) else folder / str(request.manifest_path)
            )
            self._seen = self._seen[0], _stamp(self._manifest_path)
            camera = request.camera()
            graph = self._read_graph(folder / request.graph_path)
            self._suspect, document = graph.suspect, graph.document
            _agree(request.generation_id, document.generation_id, "the graph's generationId")
            _agree(request.view_id, document.view_id, "the graph's viewId")
        with collector_paused():
            self._update_scene(folder / request.scene_path, request.generation_id, watch)
        with watch.timing("passExecution"):
            before = self._build[2]
            build = self._load_build(request, watch)
            with watch.timing("passConstruct"):
                wired = self._wire(graph, build)
            with watch.timing("resourcePrepare"):
                output = self._check_output(folder / request.output_path)
                renderer = self._renderer_for(request, graph, build, wired)
            with watch.timing("execute"):
                times = wired.feed(self._mirror, camera)
                pending = renderer.iterate(camera.for_engine())
        self._answered = self._seen[0]
        assert renderer.progress is not None
        mirror, reloaded = self._mirror, build not in (before, BUILT_IN)
        result = Result(
            request,
            output,
            graph,
            renderer.progress,
            watch,
            times,
            wired.actions,
            build,
            reloaded,
            build_error=self._failed_reload[1],
            corners=mirror.corners,
            triangles=mirror.triangles,
            fingerprint=mirror.fingerprint,
            diagnostics=mirror.materials.diagnostics,
        )
        return _PendingIteration(result, renderer.history, pending)

    def _finish(self, job: _PendingIteration) -> None:
        result, frame = job.result, None
        try:
            if job.pending:
                with result.watch.timing("passExecution"), result.watch.timing("gpuReadback"):
                    frame = job.pending.result()
                with result.watch.timing("frameWrite"):
                    _publish(result.output, frame.pixels, result.request.request_id)
        except Exception:
            job.history.reset()  # it holds an iteration that nobody saw
            self._writable = None
            raise
        for diagnostic in result.diagnostics:
            events.emit(self._out, "diagnostic", diagnostic)
        events.emit(
            self._out, "frame" if frame else "progress", result.describe(frame.stats if frame else None)
        )

    def _read_graph(self, path: Path) -> ViewGraph:
        text = documents.read_json(path)
        if self._graph is None or self._graph[0] != text:
            self._graph = text, parse_graph(text, path)
        return self._graph[1]

    def _update_scene(self, path: Path, generation: str, watch: Stopwatch) -> None:
        source = path, documents.stamp(path)
        if source == self._scene[0]:
            _agree(generation, self._scene[1], "the scene's generationId")
            return
        with watch.timing("sceneLoad"):
            file = self._reader.read(path)
        _agree(generation, file.metadata.generation_id, "the scene's generationId")
        self._scene = None, ""
        if file.fingerprint != self._mirror.fingerprint:
            with watch.timing("sceneBuild"):
                self._mirror.update(file)
        self._scene = source, generation

    def _load_build(self, request: Request, watch: Stopwatch) -> Build:
        """A manifest that does not load is an error, but a new interactive request is still answered."""
        path, (last_path, last_stamp, last) = self._manifest_path, self._build
        if self._failed_reload[0] == self._seen:
            return last
        self._failed_reload = None, ""
        if path is None:
            return BUILT_IN
        if (path, self._seen[1]) == (last_path, last_stamp):
            return last
        try:
            with watch.timing("alcLoad"):
                self._build = path, self._seen[1], load_build(path, last)
        except Exception as error:
            if path != last_path or self._seen[0] == self._answered or request.purpose == "FINAL":
                raise
            self.report(error)
            self._failed_reload = self._seen, str(error)
        return self._build[2]

    def _wire(self, graph: ViewGraph, build: Build) -> WiredGraph:
        key, wired = self._wired
        if key != (graph.fingerprint, build):
            self._wired = None, wired  # its passes are about to be set otherwise
            wired = WiredGraph(wired)
            if build is BUILT_IN:
                wired.wire_built_in(built_in_pass(graph), graph.scene)
            else:
                wired.wire(graph, build.entries, build.classes)
            self._wired = (graph.fingerprint, build), wired
        return wired

    def _check_output(self, path: Path) -> Path:
        """Before drawing, since an iteration that has been drawn has been counted."""
        if path != self._writable:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=path.parent).close()
            except OSError as error:
                raise FileError(f"cannot write {path}: {error.strerror}") from error
            self._writable = path
        return path

    def _renderer_for(
        self, request: Request, graph: ViewGraph, build: Build, wired: WiredGraph
    ) -> dv.Renderer:
        document, size = graph.document, (request.width, request.height)
        renderer = self._renderer = self._renderer or dv.Renderer(self._mirror.scene, size, graph=wired.graph)
        history = self._views[request.view_id] = self._views.pop(request.view_id, History())
        if len(self._views) > _LIVE_VIEWS:
            self._views.pop(next(iter(self._views))).clear()
        restarts = document.execution_mode in ("ON_DEMAND", "OFFLINE")
        eye = request.view_projection, request.clip_space, request.camera_position
        history.inputs = (
            self._mirror.fingerprint,
            graph.fingerprint,
            size,
            eye,
            build.id,
            request.request_id * restarts,
        )
        renderer.size, renderer.samples, renderer.graph = size, document.sample_count, wired.graph
        renderer.schedule, renderer.history = graph.schedule, history
        return renderer


def _stamp(path: Path | None) -> Stamp | None:
    try:
        return documents.stamp(path) if path else None
    except (OSError, ValueError):
        return None


def _agree(requested: str, found: str, what: str) -> None:
    require(requested == found, f"{what}, {found!r}, is not the request's, {requested!r}")


def _publish(path: Path, pixels: np.ndarray, request_id: int) -> None:
    header = wire.frame_header(pixels.shape[1], pixels.shape[0], request_id)
    with replacing(path, wire.replace) as temporary, temporary.open("wb") as file:
        if sys.platform == "linux":  # or ext4 writes the pixels to disk before it lets the rename go through
            with suppress(OSError):
                os.posix_fallocate(file.fileno(), 0, len(header) + pixels.nbytes)
        file.writelines([header, pixels.data])
