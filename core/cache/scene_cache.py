"""Keeping the device's copy of a scene up to date, one plan at a time."""

from deltaview.core.cache.batches import Batches
from deltaview.core.cache.images import Textures
from deltaview.core.cache.lighting import Lighting
from deltaview.core.cache.tlas import Tlas
from deltaview.core.cache.transfer import RowLists, Transfer
from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Image
from deltaview.core.gpu.rings import Staging
from deltaview.core.scene.scene import Scene
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan
from deltaview.core.update.scene_sync import Resolved, SceneSync
from deltaview.shaders.compiler import library_struct

_FIRST_BYTES = 1 << 20


class SceneCache:
    def __init__(self, queue: Queue, scene: Scene, options: Options) -> None:
        self.queue = queue
        self.buffer = queue.buffer(_FIRST_BYTES)
        """The heap's memory."""
        self.batches = Batches()
        self.textures = Textures(queue)
        self.shadow_map: Image | None = None
        self.traced = False
        """Set while a pass records whose shading traces rays."""
        self.staging = Staging(queue)
        self.staged = 0
        """All bytes sent so far: uploads, and the job tables and row lists that go with them."""
        self.revision = 0
        """Rises with each update that changes anything."""
        self.sync = SceneSync(scene, options)
        self.tlas = Tlas(self.sync, self.batches)
        self._row_lists = RowLists()
        self._addresses: tuple[int, ...] = ()

    def start_afresh(self) -> None:
        """Forget everything, so that the next update uploads all that is shown."""
        old, versions = self.sync, self.batches.version + 1
        old.close()
        self.sync, self.batches, self._addresses = SceneSync(old.scene, old.options), Batches(), ()
        self.tlas = Tlas(self.sync, self.batches)
        self.batches.version, self._row_lists = versions, RowLists()
        self.textures.clear()
        self.revision += 1

    @property
    def structure(self) -> tuple[object, ...]:
        """Recorded commands that draw the scene are good while this stays equal."""
        scenery = self.sync.scenery
        drawn = self.batches.version, self.textures.version, self.buffer
        return drawn, scenery.setup, scenery.labels, self.shadow_map

    @property
    def lighting(self) -> Lighting:
        lighting = Lighting.of(self.sync.scenery.setup, self.textures, self.shadow_map)
        linked, constants = lighting.linked._replace(traced=self.traced), self.tlas.constants
        return lighting._replace(linked=linked, constants=lighting.constants | constants)

    @property
    def bytes(self) -> int:
        """Of live streams, parameters and textures."""
        transforms = self.sync.transforms
        tables = (
            self.batches.words + self._row_lists.words + (transforms.stream.array.size if transforms else 0)
        )
        return 4 * (self.sync.heap.live - tables) + self.textures.bytes

    def update(self, resolved: Resolved | None, commands: Commands) -> Plan:
        """Record what brings the device up to date. After an exception from here, the cache is of no use."""
        heap = self.sync.heap
        scenery = self.sync.scenery
        before = scenery.setup, scenery.labels
        plan = self.sync.update(resolved)
        if plan.items:
            self.batches.apply(heap, plan)
        self.tlas.plan(plan)
        transfer = Transfer(plan, heap, self._row_lists)
        if 4 * heap.top > self.buffer.size:
            self._grow(4 * heap.top, commands)
        self._publish(commands)
        if plan.lighting:
            commands.update(
                self.queue.constants, plan.lighting, library_struct("Frame").fields["lighting"].offset
            )
        self.staged += transfer.record(commands, self.staging, self.buffer)
        self.tlas.record(commands)
        self.staged += self.textures.apply(plan, commands, self.staging)
        restaged = plan.lighting or before != (scenery.setup, scenery.labels)
        self.revision += bool(plan.uploaded or plan.items or plan.dispatches or restaged)
        if freed := heap.take_freed():
            self.queue.afterwards(lambda: heap.reclaim(freed))
        return plan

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
        assert self.sync.transforms is not None
        addresses = self.buffer.address, self.sync.transforms.word, self.tlas.word
        if addresses != self._addresses:
            self._addresses, frame = addresses, library_struct("Frame")
            head = frame.pack(heap=addresses[0], objects=addresses[1], bvh=addresses[2])
            commands.update(self.queue.constants, head[: frame.fields["readback"].offset])
