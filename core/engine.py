"""One scene on one device: what a renderer, a pick and a bake all start from."""

import gc
from collections.abc import Callable, Iterable

import numpy as np
from pyglm import glm

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.frame import Stats
from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.queue import Queue, Ticket
from deltaview.core.gpu.resources import Buffer
from deltaview.core.gpu.rings import Readback
from deltaview.core.passes.abuffer import FragmentPool
from deltaview.core.passes.raster import clear, table_of
from deltaview.core.passes.scratch import Scratch
from deltaview.core.scene.scene import Scene
from deltaview.core.scene.view import View
from deltaview.core.shadows import Shadows
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan
from deltaview.core.update.scene_sync import PassRequirements
from deltaview.errors import ClosedError, DeviceLostError
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import library_struct, stage

_ARITY = {"faces": 3, "edges": 2, "points": 1}
_MOST_UNSENT = 4


class Engine:
    """Work is gathered in `commands` until `flush`. If gathering fails, the cache starts afresh."""

    def __init__(self, scene: Scene, options: Options) -> None:
        self.scene, self.options = scene, options
        self.device = Device.shared()
        self._layout = library_struct("Frame")
        self.queue = Queue(self.device, self._layout.size)
        self.cache = SceneCache(self.queue, scene, options)
        self.scratch = Scratch(self.queue)
        self.pool = FragmentPool(self.device)
        self.readback = Readback(self.queue)
        self._shadows = Shadows()
        self.observers: list[Callable[[Plan], None]] = [self._shadows.observe]
        """Each is shown every update's plan."""
        self.frame_observers: list[Callable[[Stats], None]] = []
        """Each is shown every frame's stats, whose times are yet to be filled in."""
        self.unsettled: Callable[[], None] | None = None
        """Finishes a frame that may have to be redone, which needs the device's scene as it is."""
        self.closed = False
        self.half_done = False
        """Whether an error or Ctrl-C cut some work short. The scene is whole, and is then uploaded again."""
        self._open: Commands | None = None
        self._unsent = 0  # the updates in it
        self._demands = PassRequirements()
        self._stats = Stats()
        self._constants = bytearray(self._layout.fields["lighting"].offset)
        self._bounds: tuple[object, Array | None] = (None, None)
        self._host: Buffer | None = None

    @property
    def commands(self) -> Commands:
        if self._open is None:
            self._open = self.queue.record()
        return self._open

    def require_open(self) -> None:
        """Every use starts here."""
        if self.closed:
            raise ClosedError("this renderer has been closed")
        self.device.require_own()
        if self.device.lost:
            raise DeviceLostError("this renderer's device was lost; a new renderer can draw the same scene")
        if self.half_done:
            self._start_afresh()

    def settle(self) -> None:
        if self.unsettled:
            self.unsettled()

    def update(self, demands: PassRequirements | None = None) -> None:
        """Gather what brings the device up to date with the scene."""
        self.require_open()
        self.settle()
        sync = self.cache.sync
        for file in list(sync.files):
            file.poll()
        self._demands = demands = demands or self._demands
        traced = self.cache.tlas.needed
        demands = demands._replace(traces=True) if traced else demands
        if not sync.pending and sync.transforms and demands == sync.demands:
            return
        self._unsent += 1
        if self._unsent > _MOST_UNSENT:  # each holds a staging buffer, and no frame has come to send them
            self.queue.wait(self.flush())
        collecting = gc.isenabled()
        if collecting:  # or else another thread may be about to switch it on again
            gc.disable()  # an update makes no garbage cycles, and collecting as it goes would double its time
        try:
            self._carry_out(demands)
        finally:
            if collecting:
                gc.enable()
        if traced != self.cache.tlas.needed:  # the first shader that traces came, or the last went
            self.update()

    def cast_shadows(self, resolution: int | None, time: float, sample: int = 0) -> None:
        """Between `update` and `set_view`: gather the drawing of shadow maps that are out of date."""
        if self.cache.sync.scenery.casts or self.cache.shadow_map:
            self.half_done = True
            self._stats.shadow_maps += self._shadows.update(self, resolution, time, sample)
            self.half_done = False

    def set_view(self, view: View, **constants: object) -> None:
        """Gather the writing of the frame's constants: the view's, and other fields of `Frame` by name."""
        matrix, eye = view.clip_from_relative, glm.vec3(view.eye)
        self.set_constants(
            clipFromRelative=glm.mat4(matrix).to_bytes(),
            relativeFromClip=glm.mat4(glm.inverse(matrix)).to_bytes(),
            eye=eye.to_bytes(),
            eyeLow=glm.vec3(view.eye - glm.dvec3(eye)).to_bytes(),
            right=glm.vec3(view.right).to_bytes(),
            up=glm.vec3(view.up).to_bytes(),
            forward=glm.vec3(view.forward).to_bytes(),
            pixelScale=view.pixel_scale,
            orthographic=view.orthographic,
            size=view.size,
            pixelRatio=self.options.pixel_ratio,
            whole=view.whole or (0, 0, *view.size),
            **constants,
        )

    def set_constants(self, **constants: object) -> None:
        """Fields that are not named keep their values."""
        self._layout.write(self._constants, **constants)
        first = self._layout.fields["readback"].offset  # the cache writes those before it
        commands = self.commands
        commands.barrier()
        commands.update(self.queue.constants, self._constants[first:], first)

    def flush(self, *replayed: Commands) -> Ticket:
        """Submit what has been gathered, and then `replayed`."""
        gathered, self._open, self._unsent = self._open, None, 0
        within, self.half_done = self.half_done, True
        ticket = self.queue.submit(gathered, *replayed) if gathered else self.queue.submit(*replayed)
        self.half_done = within
        return ticket

    def start_gathered(self) -> None:
        """Let the device begin on new images' uploads, which take it long, while the host does more."""
        if self._stats.uploaded["texture"] and self._open:
            self.flush()

    def read(self, buffer: Buffer, regions: list[tuple[int, int]]) -> Array:
        """Flush, wait, and return a copy of these offsets and sizes of `buffer`, as bytes."""
        copies, total = [], 0
        for offset, size in regions:
            copies += [(offset, total, size)] * (size > 0)
            total += size
        if not total:
            return np.empty(0, np.uint8)
        if self._host is None or self._host.size < total:
            old, self._host = self._host, self.queue.buffer(max(total, 1 << 16), on_host=True)
            self.queue.release(old)
        self.commands.barrier()
        self.commands.copy(buffer, self._host, copies)
        self.queue.wait(self.flush())
        return self._host.mapped()[:total].copy()

    def bounds(self, exact: bool = False) -> Array | None:
        """The (2, 3) box around what is drawn, as posed; unless `exact`, around its clusters' boxes."""
        self.update()
        key = self.cache, self.cache.revision, exact
        if self._bounds[0] != key:
            box = self.measure(self.cache.batches.ordered, exact)[..., 0]
            self._bounds = key, None if np.isnan(box).any() else box
        return self._bounds[1]

    def take_stats(self) -> Stats:
        stats, self._stats = self._stats, Stats()
        queue = self.queue
        stats.vulkan_calls, stats.allocations = queue.calls, queue.allocations
        queue.calls = queue.allocations = 0
        if queue.gpu_times is not None:
            stats.gpu_times = dict(queue.gpu_times)
            queue.gpu_times.clear()
        for observer in self.frame_observers:
            observer(stats)
        return stats

    def close(self) -> None:
        if not self.closed:
            self.closed, self.unsettled = True, None
            self.cache.sync.close()
            if self.device.inherited:  # the rest is the parent's to free
                return
            if self.half_done and not self.device.lost:
                self.device.wait_idle()
            self.readback.close()
            self.queue.close()
            self.device.pipelines.save()

    def measure(self, among: Iterable[Batch], exact: bool = False, each: bool = False) -> Array:
        """Without updating: (2, 3, N) boxes, NaN if empty; one for these batches, or for `each` row."""
        batches = [batch for batch in among if batch.key.pipeline.primitive in _ARITY and not batch.guide]
        if not batches:
            return np.full((2, 3, 1), np.nan)
        row = self.scene.transforms.table.array[batches[0].first_slot]  # near enough to all to keep precision
        high, low, kept = row[3:12:4], row[12:15], bytes(self._constants)
        boxes, first = sum(batch.rows for batch in batches) if each else 1, 0
        box, commands = self.scratch.buffer("extent", 24 * boxes, slack=1.5), self.commands
        self.set_constants(eye=high, eyeLow=low)
        clear(commands, box, 24 * boxes)
        commands.barrier()
        for batch in batches:
            constants, arity = batch.constants | {"EXACT": exact}, _ARITY[batch.key.pipeline.primitive]
            commands.dispatch(
                stage("extent"),
                batch.clusters,
                constants,
                box=box.address + 4 * first,
                boxes=boxes,
                batch=table_of(batch),
                arity=arity,
            )
            first += batch.rows * each
        self._constants[:] = kept
        self.set_constants()
        ordered = self.read(box, [(0, 24 * boxes)]).view(np.uint32).reshape(2, 3, boxes)
        numbers = np.where(ordered >> 31, ordered & 0x7FFFFFFF, ~ordered).view(np.float32)  # zero gives NaN
        numbers[0] *= -1
        found: Array = numbers + (high.astype(float) + low)[:, None]
        return found

    def _carry_out(self, demands: PassRequirements) -> None:
        staged, resolved = self.cache.staged, self.cache.sync.resolve(demands)
        self.commands.barrier()
        self.half_done = True
        plan = self.cache.update(resolved, self.commands)
        self.half_done = False
        stats = self._stats
        stats.staged += self.cache.staged - staged
        for total, part in ((stats.uploaded, plan.uploaded), (stats.computed, plan.computed)):
            for name, amount in part.items():
                total[name] += amount
        for observer in self.observers:
            observer(plan)

    def _start_afresh(self) -> None:
        if self._open is not None:
            self.queue.discard(self._open)
        self._open = self.unsettled = None
        self.device.wait_idle()
        self.cache.start_afresh()
        self.scratch.clear()
        self.half_done = False
