"""Keeping the device's copy of a scene up to date, one plan at a time."""

from collections.abc import Collection

from deltaview.core.cache.batches import Batches
from deltaview.core.cache.images import Textures
from deltaview.core.cache.lighting import Lighting
from deltaview.core.cache.tlas import Tlas
from deltaview.core.cache.transfer import RowLists, Transfer
from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Image
from deltaview.core.gpu.staging import Staging
from deltaview.core.scene.scene import Scene
from deltaview.core.update.dependency_graph import Changes, DependencyGraph, Revision
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan, Redraw
from deltaview.core.update.scene_sync import SceneSync
from deltaview.shaders.compiler import library_struct

_FIRST_BYTES = 1 << 20
_LEAST_RETURNED, _OVERSIZED_FRAMES = 16 << 20, 8

_DRAWN = ("batches", "object records", "stream uploads", "derived streams", "materials", "textures")
_LIT = ("lights", "labels", "scene.time", "options.pixel_ratio")


class _Recordings(Revision):
    """Recorded commands outlast all but the changes that say otherwise."""

    def update(self, changes: Changes, plan: Plan) -> object:
        reports: list[Redraw] = [changes[name] for name in self.inputs if name in changes]
        return super().update(changes, plan) if any(report.rerecord for report in reports) else None


class _Accumulation(Revision):
    """An update that only builds streams for passes, such as for a new AOV, changes no pixel."""

    def __init__(self, nodes: Collection[str]) -> None:
        super().__init__("accumulation", *_DRAWN, *_LIT)
        self._nodes = nodes

    def update(self, changes: Changes, plan: Plan) -> object:
        edits = [name for name in changes if name not in self._nodes]
        return None if edits == ["pass requirements"] else super().update(changes, plan)


class SceneCache:
    def __init__(self, queue: Queue, scene: Scene, options: Options) -> None:
        self.queue = queue
        self.buffer = queue.buffer(_FIRST_BYTES)
        """The heap's memory."""
        self.textures = Textures(queue)
        self.shadow_map: Image | None = None
        self.traced = False
        """Set while a pass records whose shading traces rays."""
        self.staging = Staging(queue)
        self.staged = 0
        """All bytes sent so far: uploads, and the job tables and row lists that go with them."""
        self.graph = DependencyGraph()
        """It outlasts `start_afresh`, and so do the nodes that passes add to it."""
        self.recordings = _Recordings("recorded commands", "batches", "lights", "labels")
        self.accumulation = _Accumulation(self.graph.nodes)
        self.pixels = Revision(
            "pixels", *_DRAWN, *_LIT, "scene.background", *(c.kind for c in options.columns.values())
        )
        self.graph.add(self.recordings, self.accumulation, self.pixels)
        self._oversized_frames = 0
        self._start(scene, options)

    def start_afresh(self) -> None:
        """Forget everything, so that the next update uploads all that is shown."""
        self.sync.close()
        self.staging.imports.close()
        self.textures.clear()
        if self.buffer.size > _FIRST_BYTES:
            old, self.buffer = self.buffer, self.queue.buffer(_FIRST_BYTES)
            self.queue.release(old)
        self._start(self.sync.scene, self.sync.options)
        self.recordings.number += 1

    def close(self) -> None:
        """Let go of the scene. The queue frees what is on the device."""
        self.sync.close()
        self.graph.close()

    @property
    def structure(self) -> tuple[object, ...]:
        """Recorded commands that draw the scene are good while this stays equal."""
        return self.recordings.number, self.textures.version, self.buffer, self.shadow_map

    @property
    def lighting(self) -> Lighting:
        lighting = Lighting.of(self.sync.lights.setup, self.textures, self.shadow_map)
        linked, constants = lighting.linked._replace(traced=self.traced), self.tlas.constants
        return lighting._replace(linked=linked, constants=lighting.constants | constants)

    @property
    def bytes(self) -> int:
        """Of live streams, parameters and textures."""
        tables = self.batches.words + self._row_lists.words + self.sync.records.words
        return 4 * (self.sync.heap.live - tables) + self.textures.bytes

    def has_long_been_oversized(self) -> bool:
        """Call it once a frame. Whether starting afresh would give back several times what it uploads."""
        live = 4 * self.sync.heap.live
        spare = self.buffer.size - live
        self._oversized_frames = self._oversized_frames + 1 if spare > max(_LEAST_RETURNED, 3 * live) else 0
        return self._oversized_frames > _OVERSIZED_FRAMES and spare > 3 * self.textures.bytes

    def update(self, plan: Plan, commands: Commands) -> None:
        """Record what brings the device up to date. After an exception from here, the cache is of no use."""
        heap, uploads = self.sync.heap, self.sync.textures
        self.sync.update(plan)
        transfer = Transfer(plan, heap, self._row_lists)
        for record in plan.before_transfer:
            record(commands)
        commands.barrier()
        if 4 * heap.top > self.buffer.size:
            self._grow(4 * heap.top, commands)
        self._publish(commands)
        if plan.lighting:
            commands.update(
                self.queue.constants, plan.lighting, library_struct("Frame").fields["lighting"].offset
            )
        self.staged += transfer.record(commands, self.staging, self.buffer)
        self.staged += self.textures.apply(plan, uploads, commands, self.staging)
        for record in plan.after_transfer:
            record(commands)
        if freed := heap.take_freed():
            self.queue.afterwards(lambda: heap.reclaim(freed))
        if emptied := uploads.take_freed():
            self.queue.afterwards(lambda: uploads.reclaim(emptied))
        self.staging.imports.finish()

    def _start(self, scene: Scene, options: Options) -> None:
        self.sync: SceneSync = SceneSync(scene, options, self.graph, self.queue.device.indexes_textures)
        self.batches: Batches = Batches(self.sync.heap)
        self.tlas: Tlas = Tlas(self.sync, self.batches, self.textures)
        self.graph.add(self.batches, self.tlas)
        self._row_lists = RowLists()
        self._addresses: tuple[int, ...] = ()
        self._oversized_frames = 0

    def _grow(self, needed: int, commands: Commands) -> None:
        device, old = self.queue.device, self.buffer
        device.require("the bytes of the scene", needed, device.largest_buffer)
        roomy = max(needed + needed // 4, old.size * 2)
        self.buffer = self.queue.buffer(min(roomy // 4 * 4, device.largest_buffer // 4 * 4))
        commands.copy(old, self.buffer, [(0, 0, old.size)])
        commands.barrier()
        self.queue.release(old)

    def _publish(self, commands: Commands) -> None:
        """Tell kernels where the heap, the transforms and the BVH are."""
        addresses = self.buffer.address, self.sync.records.word, self.tlas.word
        if addresses != self._addresses:
            self._addresses, frame = addresses, library_struct("Frame")
            head = frame.pack(heap=addresses[0], objects=addresses[1], bvh=addresses[2])
            commands.update(self.queue.constants, head[: frame.fields["readback"].offset])
