"""What every pass works with: a scene's cache on a device, and the commands that wait to be submitted."""

import numpy as np

from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.queue import Queue, Ticket
from deltaview.core.gpu.resources import Buffer
from deltaview.core.gpu.rings import Readback
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes.abuffer import FragmentPool
from deltaview.core.passes.constants import FrameConstants
from deltaview.core.passes.damage_log import DamageLog
from deltaview.core.scene.scene import Scene
from deltaview.core.update.options import Options
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import Edited
from deltaview.shaders.compiler import library_struct

_REGION_BYTES = 4096
"""One more region in a copy takes about as long as copying so many more bytes."""


class Workspace:
    """Work that runs once is gathered in `commands` until `flush`."""

    def __init__(self, scene: Scene, options: Options) -> None:
        self.scene, self.options = scene, options
        self.device = Device.shared()
        self.queue = Queue(self.device, library_struct("Frame").size)
        self.constants = FrameConstants(self.queue.constants, options)
        self.cache = SceneCache(self.queue, scene, options)
        self.scratch = Scratch(self.queue)
        self.damage = DamageLog(self.queue)
        self.pool = FragmentPool(self.device)
        self.outputs = {"numpy": Readback(self.queue, is_shared=True), "writable": Readback(self.queue)}
        """Where frames go, by the name that `render` takes."""
        self.feedback = Readback(self.queue)
        """For each frame's counters and measurements, which the host reads wherever the frame goes."""
        self.half_done = False
        """Whether an error or Ctrl-C cut some work short. The scene is whole, and is then uploaded again."""
        self.unsent = 0
        """How many updates `commands` holds."""
        self.deferred: list[Commands] = []
        """Replayed commands that the next `flush` submits straight after what has been gathered."""
        self._open: Commands | None = None
        self._host: Buffer | None = None

    @property
    def commands(self) -> Commands:
        if self._open is None:
            self._open = self.queue.record()
        return self._open

    def flush(self, *replayed: Commands) -> Ticket:
        """Submit what has been gathered, and then `replayed`."""
        gathered, self._open, self.unsent = self._open, None, 0
        replayed, self.deferred = (*self.deferred, *replayed), []
        within, self.half_done = self.half_done, True
        ticket = self.queue.submit(gathered, *replayed) if gathered else self.queue.submit(*replayed)
        self.half_done = within
        return ticket

    def discard(self) -> None:
        """Drop what has been gathered."""
        if self._open is not None:
            self.queue.discard(self._open)
        self._open, self.unsent, self.deferred = None, 0, []
        self.constants.forget()

    def start_uploads(self) -> None:
        """Called before slow work on the host, in case the device could meanwhile do what is gathered."""

    def upload(self, buffer: Buffer, data: bytes) -> None:
        """Gather the writing of `data` to the start of `buffer`."""
        staging, memory = self.cache.staging.take(len(data))
        memory.data[: len(data)] = data
        self.commands.barrier()
        self.commands.copy(staging, buffer, [(0, 0, len(data))])

    def read_rows(self, buffer: Buffer, offset: int, stride: int, rows: Edited) -> Array:
        """The (N, `stride`) bytes of these rows of an array at `offset`."""
        if not len(rows):
            return np.empty((0, stride), np.uint8)
        if isinstance(rows, range):
            return self.read(buffer, [(offset + stride * rows.start, stride * len(rows))]).reshape(-1, stride)
        span = range(int(rows.min()), int(rows.max()) + 1)
        if stride * len(span) <= _REGION_BYTES * len(rows):
            return self.read_rows(buffer, offset, stride, span).take(rows - span.start, axis=0)
        return self.read(buffer, [(offset + stride * row, stride) for row in rows.tolist()]).reshape(
            -1, stride
        )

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
