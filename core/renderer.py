"""`Renderer`: the public face of the engine."""

import copy
import math
import reprlib
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Self

import numpy as np

from deltaview.core import introspection, measuring
from deltaview.core.frame import Frame, Frames, PendingFrame
from deltaview.core.graph.history import History
from deltaview.core.graph.model import RenderGraph
from deltaview.core.graph.schedule import Progress, Schedule
from deltaview.core.passes.color import default_graph
from deltaview.core.scene import services
from deltaview.core.scene.camera import Camera, as_size
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.scene.view import View
from deltaview.core.update.framing import free_share
from deltaview.core.update.options import Options
from deltaview.core.update.overlays import Overlays
from deltaview.core.warm_up import warm_up
from deltaview.errors import (
    DeviceError,
    InvalidTypeError,
    InvalidValueError,
    NotFoundError,
    suggestion,
)
from deltaview.geometry.arrays import Array, ArrayLike, as_choice, as_flag, as_floats, as_number, as_rows
from deltaview.geometry.checks import stream_name
from deltaview.geometry.rows import to_indices
from deltaview.geometry.stream import Domain

if TYPE_CHECKING:
    import networkx as nx

    from deltaview.core.gpu.rings import Readback
    from deltaview.core.picking import Hit

services.posed_bounds, services.free_share = measuring.posed_bounds, free_share


class Renderer:
    """Draws one scene, and keeps on the device what its shaders need. Use it from one thread at a time.

    `size` is (width, height) in pixels. `samples` is 1, 2, 4, 8 or 16, and becomes the nearest count that
    the device has. Without a Vulkan device, it raises a `dv.Error` that says what to install.
    """

    def __init__(
        self,
        scene: Scene,
        size: tuple[int, int] = (1280, 720),
        samples: int = 4,
        graph: RenderGraph | None = None,
    ) -> None:
        warm_up()
        from deltaview.core.engine import Engine  # loads Vulkan
        from deltaview.core.frame_path import FramePath
        from deltaview.core.multiview import MultiView
        from deltaview.core.picking import Picker

        if not isinstance(scene, Scene):
            raise InvalidTypeError(f"a Renderer draws a dv.Scene, not {scene!r}")
        self.overlays = Overlays(scene)
        """What only this renderer draws: more shaders on an object, a ground grid and axes."""
        self.engine = Engine(scene, Options(self.overlays))
        self._path = FramePath(self.engine)
        self._close = weakref.finalize(self._path, self.engine.close)  # pending frames hold the path too
        self.picker = Picker(self.engine)
        self._multiview = MultiView(self.engine, self._path)
        self._size = (0, 0)
        self._drawn: object = None
        self._parallel: Camera | None = None  # the last frame's, if its depth range follows the scene
        try:
            self.size, self.samples, self.graph = size, samples, graph or default_graph()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def scene(self) -> Scene:
        return self.engine.scene

    @property
    def options(self) -> Options:
        return self.engine.options

    @property
    def device(self) -> str:
        """The device's name."""
        return self.engine.device.name

    @property
    def size(self) -> tuple[int, int]:
        return self._size

    @size.setter
    def size(self, size: tuple[int, int]) -> None:
        self.engine.require_open()
        size, device = as_size(size), self.engine.device
        device.require(
            f"the longer side of a {size[0]} × {size[1]} frame", max(size), device.limits.maxImageDimension2D
        )
        if size != self._size:
            self.engine.settle()
            self.engine.scratch.clear()
            self._size = size

    @property
    def samples(self) -> int:
        return self._samples

    @samples.setter
    def samples(self, samples: int) -> None:
        self._samples = self.engine.device.nearest_samples(as_choice(samples, (1, 2, 4, 8, 16), "samples"))

    @property
    def graph(self) -> RenderGraph:
        """The passes of a frame. Changes to it take effect in the next one."""
        return self._graph

    @graph.setter
    def graph(self, graph: RenderGraph) -> None:
        if not isinstance(graph, RenderGraph):
            raise InvalidTypeError(f"graph must be a dv.RenderGraph, not {graph!r}")
        graph.compile()
        self._graph = graph

    @property
    def schedule(self) -> Schedule:
        """How frames accumulate. By default, each is one iteration in real time."""
        return self._path.schedule

    @schedule.setter
    def schedule(self, schedule: Schedule) -> None:
        if not isinstance(schedule, Schedule):
            raise InvalidTypeError(f"schedule must be a dv.Schedule, not {schedule!r}")
        self._path.schedule = schedule

    @property
    def history(self) -> History:
        """The state of the view that is being drawn. Assign another to switch between views."""
        return self._path.history

    @history.setter
    def history(self, history: History) -> None:
        if not isinstance(history, History):
            raise InvalidTypeError(f"history must be a dv.History, not {history!r}")
        self._path.history = history

    @property
    def progress(self) -> Progress | None:
        """Of the iteration that was started last."""
        return self._path.progress

    @property
    def timing(self) -> bool:
        """Whether frames fill `stats.gpu_times`. They then do not overlap."""
        return self.engine.queue.gpu_times is not None

    @timing.setter
    def timing(self, on: bool) -> None:
        self.engine.queue.time_stages(as_flag(on, "timing"))

    def render(self, camera: Camera | View, aovs: Iterable[str] = (), output: str = "numpy") -> Frame:
        """Draw the scene as it is now. Only what changed since the last frame is redone.

        `aovs` names more results: `depth`, `normal`, `object_id`, `instance_id`, `face_id`, `albedo`,
        `linear`, or any stream.
        It runs one iteration of the graph, or under an offline `schedule`, all of them. With `output="cuda"`,
        the frame's arrays stay on the GPU, for `torch.from_dlpack` and its like. With `"writable"` they are
        the caller's to change, and so the frame is drawn whole.
        """
        if self._path.schedule.mode == "offline":
            return deque(self.refine(camera, aovs, output), maxlen=1)[0]
        return self.submit(camera, aovs, output).result()

    def render_many(
        self, cameras: Iterable[Camera], aovs: Iterable[str] = (), output: str = "numpy"
    ) -> Frames:
        """What `render` gives for each camera, from one update and one submission.

        It leaves `history`, and the view that picks look through, as they are.
        """
        engine = self.engine
        engine.require_open()
        listed = list(cameras) if isinstance(cameras, Iterable) else [None]
        if not all([isinstance(camera, Camera) for camera in listed]):  # noqa: C419
            raise InvalidTypeError(f"render_many takes a list of dv.Camera, not {reprlib.repr(cameras)}")
        if not listed:
            raise InvalidValueError("render_many needs at least one camera")
        graph, names = self._graph.compile(), as_aovs(aovs)
        try:
            return self._multiview.render(
                listed, self._size, graph, self._samples, names, self._output(output)
            )
        except KeyboardInterrupt:
            engine.half_done = True
            raise

    def submit(self, camera: Camera | View, aovs: Iterable[str] = (), output: str = "numpy") -> PendingFrame:
        """Start one iteration; wait only if three frames are in flight. Later edits do not show in it."""
        pending = self._iterate(camera, aovs, output, always=True)
        assert pending is not None
        return pending

    def iterate(
        self, camera: Camera | View, aovs: Iterable[str] = (), output: str = "numpy"
    ) -> PendingFrame | None:
        """Like `submit`, but an iteration that the schedule does not publish is not read back."""
        return self._iterate(camera, aovs, output, always=False)

    def refine(
        self, camera: Camera | View, aovs: Iterable[str] = (), output: str = "numpy"
    ) -> Iterator[Frame]:
        """Iterate until the schedule is complete, and yield the frames that it publishes."""
        aovs = as_aovs(aovs)
        while True:
            pending, progress = self.iterate(camera, aovs, output), self._path.progress
            if pending:
                yield pending.result()
            if not (progress and progress.needs_more_work):
                return

    def _iterate(
        self, camera: Camera | View, aovs: Iterable[str], output: str, always: bool
    ) -> PendingFrame | None:
        engine = self.engine
        engine.require_open()
        names = as_aovs(aovs)
        if isinstance(camera, View):
            self.size = camera.size
        elif not isinstance(camera, Camera):
            raise InvalidTypeError(f"expected a dv.Camera, not {camera!r}")
        try:
            pending = self._path.submit(
                camera, self._size, self._graph.compile(), self._samples, names, self._output(output), always
            )
        except KeyboardInterrupt:  # it can strike between any two steps
            engine.half_done = True
            raise
        self._drawn = self._state()
        self._parallel = copy.copy(camera) if isinstance(camera, Camera) and camera.height else None
        return pending

    def _output(self, name: str) -> "Readback":
        outputs = self.engine.outputs
        if as_choice(name, ("numpy", "writable", "cuda"), "output") not in outputs:
            from deltaview.core.gpu.cuda_readback import CudaReadback  # loads Vulkan

            outputs[name] = CudaReadback(self.engine.queue)
        return outputs[name]

    def pick(self, x: float, y: float, radius: float = 4) -> "Hit | None":
        """What pixel column `x`, row `y` shows of the scene as it is now, through the last frame's camera.

        Points and lines are also hit within `radius` pixels, and points go before lines.
        """
        column, row = map(math.floor, as_floats((x, y), 2, "x and y"))
        return self.picker.pick(self._last_view(), column, row, as_number(radius, "radius", 0, 256))

    def pick_box(
        self, x0: float, y0: float, x1: float, y1: float, kind: str | None = None
    ) -> dict[Object, Array]:
        """The objects that show between two corners, each with the ids of its parts that do.

        `kind` is `"vertex"`, `"edge"` or `"face"`. By default the parts are the points and handles that are
        drawn. Those of instances are always the copies.
        """
        x0, y0, x1, y1 = map(math.floor, as_floats((x0, y0, x1, y1), 4, "the corners"))
        box = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
        return self.picker.pick_box(
            self._last_view(), box, as_choice(kind, (None, "vertex", "edge", "face"), "kind")
        )

    def _last_view(self) -> View:
        self.engine.require_open()
        if self._path.view is None:
            raise InvalidValueError("a pick looks through the last frame's camera, so render a frame first")
        view = self._path.view
        return self._parallel.view(view.size, self.engine.bounds) if self._parallel else view

    @property
    def stale(self) -> bool:
        """Whether anything but the camera changed since the last frame, shader files too."""
        self.engine.require_open()
        self._graph.compile().poll()
        return self.engine.cache.sync.pending or self._state() != self._drawn

    def _state(self) -> object:
        """What a frame shows beyond pending edits, which a pick or a read may have applied already."""
        graph = self._graph.compile()
        return self.engine.cache.pixels.number, self._size, self._samples, graph, graph.revision

    @property
    def shader_errors(self) -> list[str]:
        """Why edited shader files do not compile. Their last good versions are drawn."""
        errors = [file.error for file in self.engine.cache.sync.materials.files]
        return [*filter(None, errors + [node.action.error for node in self._graph.nodes if node.action])]

    def requirements(self, obj: Object) -> frozenset[str]:
        """The streams that the object's shaders, and the render options, need of it now."""
        self.engine.require_open()
        archetype = self.engine.cache.sync.resolution.archetype_of(self.scene.member(obj, "obj"))
        return (
            frozenset(name for item in archetype.items for name in item.bindings.streams)
            if archetype
            else frozenset()
        )

    @property
    def render_items(self) -> list[introspection.RenderItem]:
        self.engine.update()
        return list(introspection.render_items(self.engine.cache.sync))

    def dependency_graph(self) -> "nx.DiGraph[str]":
        """What depends on what. Nodes have a `kind` and a `label`."""
        self.engine.update()
        return introspection.dependency_graph(self.engine.cache.sync)

    @property
    def gpu_bytes(self) -> int:
        """Live bytes of streams, parameters and textures."""
        if self.engine.closed:
            return 0
        self.engine.update()
        return self.engine.cache.bytes

    def read(self, obj: Object, stream: str, rows: ArrayLike = None) -> Array:
        """A copy of a stream that one of the object's shaders needs, as the device holds it now.

        With `rows`, which are indices, a mask or a slice, only those are read back.
        """
        engine = self.engine
        engine.update()
        view = engine.cache.sync.view_of(self.scene.member(obj, "obj"))
        node = view.geometry.graph.known(stream_name(stream)) if view and view.shown else None
        if view is None or node is None or not view.geometry.is_wanted(node):
            held = suggestion(stream, self.requirements(obj)) if obj.shown else "it is hidden"
            raise NotFoundError(
                f"nothing needs the stream {stream!r} of {obj.label}, so it is not built; {held}"
            )
        descriptor, (offset, size) = view.geometry.descriptor, view.geometry.range(node)
        stride = 4 * node.layout.width
        chosen = as_rows(slice(None) if rows is None else rows, size // stride, "rows")
        if node.layout.domain is Domain.CORNER and (order := descriptor.topology.corner_rows) is not None:
            chosen = order.take(to_indices(chosen))
        data = engine.read_rows(engine.cache.buffer, offset, stride, chosen)
        values = data.view(np.int32 if node.layout.integer else np.float32)
        if stream in ("position", "control_position", "instance_position"):
            origin = descriptor.origin if stream == "instance_position" else descriptor.position_origin
            values = values if origin is None else values + origin
        return values[:, 0] if node.layout.width == 1 else values

    def close(self) -> None:
        """Free all that it holds on the device. Frames stay valid, and closing again does nothing."""
        with suppress(DeviceError):
            self.engine.settle()
        self._close()
        self.overlays.grid = self.overlays.axes = False


def as_aovs(aovs: Iterable[str] | None) -> tuple[str, ...]:
    if aovs is None or (type(aovs) is tuple and not aovs):
        return ()
    names = tuple(aovs) if isinstance(aovs, Iterable) and not isinstance(aovs, str) else (aovs,)
    if not all(isinstance(name, str) for name in names):
        raise InvalidTypeError(f"aovs must be names, not {aovs!r}")
    return tuple(dict.fromkeys(names))
