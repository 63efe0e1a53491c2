"""One scene on one device: what a renderer, a pick and a bake all start from."""

from collections.abc import Callable
from functools import partial

from deltaview.core.frame import Stats
from deltaview.core.passes.damage_node import DamageTracker
from deltaview.core.passes.scene_box import SceneBounds
from deltaview.core.passes.shadow_maps import ShadowMaps
from deltaview.core.passes.workspace import Workspace
from deltaview.core.scene.scene import Scene
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan
from deltaview.core.update.scene_sync import PassRequirements
from deltaview.errors import ClosedError, DeviceLostError
from deltaview.geometry.arrays import Array

_MOST_UNSENT = 4
_LARGE_UPDATE = 4 << 20  # bytes


class Engine(Workspace):
    """A workspace that follows its scene. If an update fails half way, the cache starts afresh."""

    def __init__(self, scene: Scene, options: Options) -> None:
        super().__init__(scene, options)
        self.shadows = ShadowMaps(self)
        self._box = SceneBounds(self)
        self.cache.graph.add(
            DamageTracker(self.cache, self.damage), self._box, self.shadows.casters, self.shadows
        )
        self.observers: list[Callable[[Plan], None]] = []
        """Each is shown every update's plan."""
        self.frame_observers: list[Callable[[Stats], None]] = []
        """Each is shown every frame's stats, whose times are yet to be filled in."""
        self.unsettled: Callable[[], None] | None = None
        """Finishes a frame that may have to be redone, which needs the device's scene as it is."""
        self.closed = False
        self._demands = PassRequirements()
        self._stats = Stats()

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
        sync, traced = self.cache.sync, self.cache.batches.traces
        self._demands = demands = demands or self._demands
        sync.passes = demands._replace(traces=True) if traced else demands
        if not sync.poll():
            return
        self.unsent += 1
        if self.unsent > _MOST_UNSENT:  # each holds a staging buffer, and no frame has come to send them
            self.queue.wait(self.flush())
        self._carry_out(sync.resolve())
        if sync.color_ranges.unread or sync.guides.outdated:  # which follow what only the device knows
            self.half_done = True
            sync.color_ranges.read_back(partial(self.read, self.cache.buffer))
            sync.guides.fit(partial(self._box.get, exact=True))
            self.half_done = False
            self.update()
        if traced != self.cache.batches.traces:  # the first shader that traces came, or the last went
            self.update()

    def return_memory(self) -> None:
        """Before a frame's update: start afresh in a smaller heap, if the scene has long needed much less."""
        if self.cache.has_long_been_oversized():
            self.settle()
            self.queue.wait(self.flush())
            self.half_done = True

    @property
    def has_shadows(self) -> bool:
        """Whether there are shadow maps to draw or to free."""
        lights = self.cache.sync.lights
        return bool(lights.casts or lights.ground or self.cache.shadow_map)

    def cast_shadows(self, resolution: int | None, time: float, sample: int = 0, guess: bool = False) -> None:
        """If `has_shadows`, between `update` and `set_view`: gather the drawing of outdated shadow maps.

        After a `guess`, what is drawn with them holds only if `confirm_shadows` says so.
        """
        self.half_done = True
        self._stats.shadow_maps += self.shadows.draw(resolution, time, sample, guess)
        self.half_done = False

    def confirm_shadows(self) -> bool:
        """Whether the last guess was right. If not, the maps are yet to be drawn."""
        if not self.has_shadows or self.shadows.confirm():
            return True
        self.settle()
        self._stats.shadow_maps = 0
        return False

    def start_uploads(self) -> None:
        """Let the device begin on new images' uploads, which take it long, while the host does more."""
        if self._stats.uploaded["texture"] and self.unsent:
            self.flush()

    def start_large_update(self) -> None:
        """Let the device begin on an update that takes it longer than the host needs to submit the frame."""
        if self._stats.staged > _LARGE_UPDATE and self.unsent:
            self.flush()

    def bounds(self, exact: bool = False) -> Array | None:
        """The (2, 3) box around what is drawn, as posed. Unless `exact`, it may be a little larger."""
        self.update()
        return self._box.get(exact or self.cache.sync.guides.follows_box)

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
            self.cache.close()
            if self.device.inherited:  # the rest is the parent's to free
                return
            if self.half_done and not self.device.lost:
                self.device.wait_idle()
            for ring in (*self.outputs.values(), self.feedback):
                ring.close()
            self.queue.close()
            self.cache.staging.imports.close()
            self.device.pipelines.save()

    def _carry_out(self, plan: Plan) -> None:
        staged = self.cache.staged
        self.commands.barrier()
        self.half_done = True
        self.cache.update(plan, self.commands)
        self.half_done = False
        stats = self._stats
        stats.staged += self.cache.staged - staged
        for total, part in ((stats.uploaded, plan.uploaded), (stats.computed, plan.computed)):
            for name, amount in part.items():
                total[name] += amount
        for observer in self.observers:
            observer(plan)

    def _start_afresh(self) -> None:
        self.discard()
        self.shadows.casters.forget()
        self._box.forget()
        self.unsettled = None
        self.device.wait_idle()
        self.cache.start_afresh()
        self.scratch.clear()
        self.damage.everything()
        self.half_done = False
