"""One scene on one device: what a renderer, a pick and a bake all start from."""

import gc
from collections.abc import Callable

import numpy as np

from deltaview.core.frame import Stats
from deltaview.core.passes.bounds import measure
from deltaview.core.passes.damage_log import Aspect, aspects_of, casts_shadows
from deltaview.core.passes.shadow_maps import ShadowMaps
from deltaview.core.passes.workspace import Workspace
from deltaview.core.scene.scene import Scene
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan
from deltaview.core.update.scene_sync import PassRequirements
from deltaview.errors import ClosedError, DeviceLostError
from deltaview.geometry.arrays import Array

_MOST_UNSENT = 4


class Engine(Workspace):
    """A workspace that follows its scene. If an update fails half way, the cache starts afresh."""

    def __init__(self, scene: Scene, options: Options) -> None:
        super().__init__(scene, options)
        self.shadows = ShadowMaps(self)
        self.observers: list[Callable[[Plan], None]] = [self._log_damage]
        """Each is shown every update's plan."""
        self.frame_observers: list[Callable[[Stats], None]] = []
        """Each is shown every frame's stats, whose times are yet to be filled in."""
        self.unsettled: Callable[[], None] | None = None
        """Finishes a frame that may have to be redone, which needs the device's scene as it is."""
        self.closed = False
        self._demands, self._logged = PassRequirements(), -1
        self._stats = Stats()
        self._bounds: tuple[object, Array | None] = (None, None)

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
        self.unsent += 1
        if self.unsent > _MOST_UNSENT:  # each holds a staging buffer, and no frame has come to send them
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
            self._stats.shadow_maps += self.shadows.update(resolution, time, sample)
            self.half_done = False

    def start_uploads(self) -> None:
        """Let the device begin on new images' uploads, which take it long, while the host does more."""
        if self._stats.uploaded["texture"] and self.unsent:
            self.flush()

    def bounds(self, exact: bool = False) -> Array | None:
        """The (2, 3) box around what is drawn, as posed; unless `exact`, around its clusters' boxes."""
        self.update()
        key = self.cache, self.cache.revision, exact
        if self._bounds[0] != key:
            box = measure(self, self.cache.batches.ordered, exact)[..., 0]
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
            for ring in (*self.outputs.values(), self.feedback):
                ring.close()
            self.queue.close()
            self.device.pipelines.save()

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

    def _log_damage(self, plan: Plan) -> None:
        if self.cache.revision != self._logged:
            self._logged = self.cache.revision
            self.damage.everything(
                Aspect.ALL if self._reaches_shadows(plan) else Aspect.COLOR | Aspect.COVERAGE
            )

    def _reaches_shadows(self, plan: Plan) -> bool:
        if self.cache.shadow_map is None or any(map(casts_shadows, plan.items)):
            return True
        casters = [batch for batch in self.cache.batches.ordered if casts_shadows(batch.key)]
        by_look = any(aspects_of(batch, reshaped=False) & Aspect.SHADOW for batch in casters)
        names = (plan.uploaded.keys() | plan.computed.keys()) - {"transform", "lights", "labels", "items"}
        if any(
            by_look or part in name for name in names for part in ("position", "index", "rotation", "scale")
        ):
            return True
        moved = next((rows for resident, rows in plan.edits if resident.stream.label == "transform"), None)
        return "transform" in plan.uploaded and (
            moved is None or any(np.isin(batch.drawn()[1], moved).any() for batch in casters)
        )

    def _start_afresh(self) -> None:
        self.discard()
        self.unsettled = None
        self.device.wait_idle()
        self.cache.start_afresh()
        self.scratch.clear()
        self.damage.everything()
        self.half_done = False
