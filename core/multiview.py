"""Many cameras in one call. The host's work for them is a few NumPy calls, or none if they are as they were.

Views are drawn in groups, as large as the device and the graph allow, by one recording that is submitted once
for each group. Where a submission cannot hold them all, the results of several are joined.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from deltaview.core.engine import Engine
from deltaview.core.frame import Frame, Frames, Stats
from deltaview.core.frame_path import FramePath
from deltaview.core.gpu.rings import Readback
from deltaview.core.graph.history import History
from deltaview.core.graph.plan import CompiledGraph
from deltaview.core.graph.resources import ImageSpec
from deltaview.core.graph.schedule import Schedule
from deltaview.core.iteration import FrameRequest
from deltaview.core.passes.constants import packed_view, packed_views
from deltaview.core.passes.drawing import DrawSettings
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.camera_snapshot import snapshot, unchanged
from deltaview.core.scene.view import View
from deltaview.core.scene.view_arrays import view_arrays
from deltaview.geometry.arrays import Array
from deltaview.geometry.index_buffer import CLUSTER
from deltaview.shaders.compiler import library_struct

_SAMPLE_BYTES = 48
"""The most working memory that one sample takes, over the targets of both rasterisers."""
_MOST_WORKING_BYTES, _MOST_RESULT_BYTES = 1 << 30, 1 << 30
_MOST_CPU_SAMPLES = 1 << 12
"""On a CPU, a group saves a fixed cost for each view but makes each pixel dearer, so only tiny ones gain."""
_MOST_CLUSTERS = 2**32 // (3 * CLUSTER) // 2
"""Of a group: the vertices of their triangles are numbered in 32 bits."""
_FEW_CAMERAS = 16
"""Fewer are quicker one by one than in NumPy."""
_KEPT_GROUP_SIZES = 4
"""Each size of group has its own images."""

Size = tuple[int, int]


class MultiView:
    def __init__(self, engine: Engine, path: FramePath) -> None:
        self._engine, self._path = engine, path
        self._last: tuple[Size, list[object], Array] | None = None  # size, cameras' attributes, and table
        self._group_sizes: set[int] = set()

    def render(
        self,
        cameras: Sequence[Camera],
        size: Size,
        graph: CompiledGraph,
        samples: int,
        aovs: tuple[str, ...],
        output: Readback,
    ) -> Frames:
        request, _ = self._path.begin(graph, aovs)
        settings, bounds = self._path.settings(size, samples), self._engine.bounds
        needs_host = graph.jitters or graph.history_reads or graph.history_writes or len(graph.segments) > 1
        if needs_host or self._engine.cache.tlas.depends_on_view:
            views = [camera.view(size, bounds) for camera in cameras]
            return _joined(self._one_by_one(request, settings, views, output), len(cameras))
        table = self._table(cameras, size)
        view_bytes = size[0] * size[1] * (4 + 16 * len(aovs))  # at most
        fitting = max(1, min(_MOST_RESULT_BYTES, self._engine.device.largest_buffer // 2) // view_bytes)
        step = _evenly(len(cameras), fitting)
        parts = (
            self._together(request, settings, cameras[at].view(size, bounds), table[at : at + step], output)
            for at in range(0, len(cameras), step)
        )
        return next(parts) if step == len(cameras) else _joined(parts, len(cameras))

    def _table(self, cameras: Sequence[Camera], size: Size) -> Array:
        """A `packed_view` in each row."""
        state, last = snapshot(cameras), self._last
        if last and last[0] == size and unchanged(last[1], state):
            return last[2]
        table = np.empty((len(cameras), library_struct("View").size // 4), np.float32)
        remaining = np.ones(len(cameras), bool)
        if len(cameras) >= _FEW_CAMERAS:
            views = view_arrays(cameras, size)
            table[views.cameras], remaining[views.cameras] = packed_views(views, size), False
        for row in np.flatnonzero(remaining).tolist():
            table[row] = np.frombuffer(packed_view(cameras[row].view(size, self._engine.bounds)), np.float32)
        self._last = None if any(camera.follows_scene for camera in cameras) else (size, state, table)
        return table

    def _together(
        self, request: FrameRequest, settings: DrawSettings, view: View, views: Array, output: Readback
    ) -> Frames:
        """In one submission. `view` is the first of `views`; the last is repeated to fill the last group."""
        count = len(views)
        group = _evenly(count, self._largest_group(request.graph, settings))
        self._make_room(group)
        drawn, history = -(-count // group) * group, History()
        table = views.tobytes() + views[-1].tobytes() * (drawn - count + 1)
        progress = history.plan(self._engine.queue, Schedule(), None)
        request, settings = request._replace(views=drawn), settings._replace(views=group)
        pending = self._path.start(request, settings, view, history, progress, output, table=table)
        assert pending is not None
        frame = pending.result()
        frames = Frames(frame.pixels, frame.aovs, frame.stats)
        return frames if drawn == count else frames[:count]

    def _one_by_one(
        self, request: FrameRequest, settings: DrawSettings, views: list[View], output: Readback
    ) -> Iterator[Frames]:
        """As `render` draws them, but each view starts with an empty history."""
        path, history = self._path, History()
        try:
            for view in views:
                history.clear()
                pending = None
                while pending is None:
                    progress = history.plan(self._engine.queue, path.schedule, view)
                    is_last = path.schedule.mode != "offline" or not progress.needs_more_work
                    pending = path.start(request, settings, view, history, progress, output, is_last)
                yield _as_frames(pending.result())
                path.begin(request.graph, request.aovs)
        finally:
            history.clear()

    def _largest_group(self, graph: CompiledGraph, settings: DrawSettings) -> int:
        device, cache = self._engine.device, self._engine.cache
        whole = all(isinstance(r, ImageSpec) and r.scale == 1 and not r.size for r in graph.resources)
        able = all(step.action.many_views for step in graph.steps)
        if not (device.has_layered_draws and able and whole and cache.sync.labels.table is None):
            return 1
        memory = min(_MOST_WORKING_BYTES, device.memory_bytes // 8, device.largest_buffer)
        samples = _MOST_CPU_SAMPLES if device.is_cpu else memory // _SAMPLE_BYTES
        clusters = sum([batch.clusters for batch in cache.batches.ordered])
        (width, height), limits = settings.size, device.limits
        fitting: int = min(
            min(limits.maxImageDimension2D, limits.maxFramebufferHeight) // height,
            limits.maxFramebufferLayers,
            limits.maxImageArrayLayers,
            samples // (width * height * settings.samples),
            _MOST_CLUSTERS // max(clusters, 1),
        )
        return max(1, fitting)

    def _make_room(self, group: int) -> None:
        if group not in self._group_sizes and len(self._group_sizes) == _KEPT_GROUP_SIZES:
            self._engine.settle()
            self._engine.scratch.clear()
            self._group_sizes.clear()
        self._group_sizes.add(group)


def _evenly(count: int, most: int) -> int:
    """The size of the fewest equal parts, of at most `most`, that hold `count`."""
    return -(-count // -(-count // most))


def _as_frames(frame: Frame) -> Frames:
    return Frames(frame.pixels[None], {name: aov[None] for name, aov in frame.aovs.items()}, frame.stats)


def _joined(parts: Iterator[Frames], count: int) -> Frames:
    """Each part is copied as it comes, so that its buffer serves the next."""
    joined: list[Array] = []
    stats, at = Stats(), 0
    for part in parts:
        arrays = [part.pixels, *part.aovs.values()]
        joined = joined or [np.empty_like(array, shape=(count, *array.shape[1:])) for array in arrays]
        for whole, array in zip(joined, arrays, strict=True):
            whole[at : at + len(part)] = array
        stats.add(part.stats)
        at += len(part)
    return Frames(joined[0], dict(zip(part.aovs, joined[1:], strict=True)), stats)
