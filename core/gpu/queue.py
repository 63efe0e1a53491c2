"""One renderer's use of the device: its submissions, and the lifetimes of what they read."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Any, NamedTuple, NewType, TypeVar

from deltaview.core.gpu.api import NULL, Handle, create, ffi, lib, vk
from deltaview.core.gpu.binding import Globals
from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.hazards import AddressSpace, Hazards
from deltaview.core.gpu.instance import validating
from deltaview.core.gpu.pipelines import RecentPipelines
from deltaview.core.gpu.resources import Buffer, Image
from deltaview.core.gpu.sharing import SharedBuffer
from deltaview.core.gpu.slabs import Slabs
from deltaview.core.gpu.texture_table import MOST_TEXTURES, TextureTable
from deltaview.core.gpu.timer import Timer
from deltaview.errors import DeviceLostError

Ticket = NewType("Ticket", int)
"""Numbers a queue's submissions, from 1."""

_RECENT_PIPELINES = 128
_FIRST_TEXTURES = 64
_SPIN_SECONDS = 0.005
_WAIT_NANOSECONDS = 100_000_000  # short, so that Ctrl-C is heard


_Owned = Buffer | Image | Timer | TextureTable
_T = TypeVar("_T", bound=_Owned)


class _Submission(NamedTuple):
    ticket: Ticket
    fence: Any
    afterwards: list[Callable[[], object]]


class Queue:
    """Owns every buffer and image that it makes until `release` or `close`. For one thread at a time."""

    def __init__(self, device: Device, constant_bytes: int) -> None:
        self.device = device
        self.calls = 0
        """Vulkan calls made to record, submit and wait."""
        self.allocations = 0
        self.gpu_times: defaultdict[str, float] | None = None
        """While this is set, each submission is waited for, and adds its stages' milliseconds."""
        self._owned: set[_Owned] = set()
        self._new_images: list[Image] = []
        self._slabs = Slabs(device)
        self._space = AddressSpace() if validating() else None
        self._timer: Timer | None = None
        self._idle: list[Commands] = []
        self._spare: Commands | None = None  # the next to record into, begun while waiting for a fence
        self._recorded: set[Commands] = set()  # open, running or kept for replay
        self._pipelines = RecentPipelines(_RECENT_PIPELINES)
        self._fences: list[Any] = []
        self._running: deque[_Submission] = deque()
        self._afterwards: list[Callable[[], object]] = []
        self._submitted = Ticket(0)
        self._info = ffi.new("VkSubmitInfo*", [vk.VK_STRUCTURE_TYPE_SUBMIT_INFO])
        flags = vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        info = vk.VkCommandPoolCreateInfo(flags=flags, queueFamilyIndex=device.family)
        self._pool = create(device.handle, "CommandPool", info)
        self.constants = self.buffer(constant_bytes)
        """The uniform block at binding 0."""
        self.blanks = self.image("rgba8", (1, 1), target=False), self.image("r32f", (1, 1, 1), target=False)
        """A 2D and a 3D image, which are bound wherever a shader declares one that it will not read."""
        self._globals = Globals(self.constants, self.blanks)
        if device.table_layout:
            self.texture_table(_FIRST_TEXTURES)

    @property
    def upcoming(self) -> Ticket:
        """The ticket that the next submission will get."""
        return Ticket(self._submitted + 1)

    def texture_table(self, capacity: int) -> TextureTable:
        """The one that shaders index. If that was too small it is new and empty, and in no recording."""
        table = self._globals.table
        if table is None or table.capacity < capacity:
            self.device.require("the number of textures", capacity, MOST_TEXTURES)
            old, roomy = table, min(2 * capacity, MOST_TEXTURES)
            table = self._globals.table = TextureTable(self.device.handle, self.device.table_layout, roomy)
            self._owned.add(table)
            self.release(old)
        return table

    def buffer(self, size: int, on_host: bool = False, with_cuda: bool = False) -> Buffer:
        buffer = SharedBuffer(self.device, size) if with_cuda else Buffer(self.device, size, on_host)
        self._owned.add(buffer)
        if self._space:
            self._space.buffers.add(buffer)
        self.allocations += 1
        return buffer

    def image(
        self,
        format: str,
        size: tuple[int, ...],
        samples: int = 1,
        levels: int = 1,
        target: bool = True,
        layers: int = 0,
    ) -> Image:
        image = Image(self.device, self._slabs, format, size, samples, levels, target, layers)
        self._owned.add(image)
        self._new_images.append(image)
        if self._space and not target:
            self._space.textures.add(image)
        self.allocations += 1
        return image

    def release(self, *resources: _Owned | Commands | None) -> None:
        """Destroy these once all that has been recorded so far has run."""
        for resource in resources:
            if isinstance(resource, Commands):
                self.afterwards(lambda commands=resource: self._recycle(commands))  # type: ignore[misc]
            elif resource is not None:
                self.afterwards(lambda owned=resource: self.disown(owned).destroy())  # type: ignore[misc]

    def time_stages(self, on: bool) -> None:
        self.gpu_times = defaultdict(float) if on else None

    def disown(self, resource: _T) -> _T:
        self._owned.remove(resource)
        if self._space:
            self._space.discard(resource)
        return resource

    def afterwards(self, action: Callable[[], object]) -> None:
        """Call `action` after the fence of the next submission."""
        self._afterwards.append(action)

    def record(self, replayed: bool = False) -> Commands:
        """An open command buffer. A `replayed` one is ended by its owner, who later releases it."""
        if self._spare and not replayed and self.gpu_times is None:
            commands, self._spare = self._spare, None
            return commands
        if self._idle:
            commands = self._idle.pop()
        else:
            info = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
            handle = ffi.new("VkCommandBuffer*")
            result = lib.vkAllocateCommandBuffers(self.device.handle, ffi.addressof(info), handle)
            self.device.check(result, "allocating a command buffer")
            hazards = Hazards(self._space, self.constants) if self._space else None
            commands = Commands(self.device, handle[0], self._globals, hazards)
        if self.gpu_times is not None and self._timer is None:
            self._timer = Timer(self.device)
            self._owned.add(self._timer)
        self._recorded.add(commands)
        commands.begin(replayed, None if self.gpu_times is None else self._timer)
        return commands

    @contextmanager
    def recording(self) -> Iterator[Commands]:
        """A command buffer to be replayed. It is ended with the block, or discarded if the block raises."""
        commands = self.record(replayed=True)
        try:
            yield commands
            commands.end()
        except BaseException:
            self.discard(commands)
            raise

    def discard(self, commands: Commands) -> None:
        """Give up an open command buffer."""
        lib.vkResetCommandBuffer(commands.handle, 0)
        self._recycle(commands)

    def submit(self, *recorded: Commands) -> Ticket:
        """Run command buffers in order. Those that are not replayed are ended here, and recycled."""
        if self._new_images:
            recorded = (self.record(), *recorded)
            recorded[0].initialize(self._new_images)
        for commands in recorded:
            if not commands.replayed:
                commands.end()
                self.release(commands)
            self.calls, commands.calls = self.calls + commands.calls, 0
        fence = self._fences.pop() if self._fences else self._fence()
        handles = ffi.new("VkCommandBuffer[]", [commands.handle for commands in recorded])
        self._info.commandBufferCount, self._info.pCommandBuffers = len(handles), handles
        ticket = self.upcoming
        self.device.submit(self._info, fence[0])
        self._running.append(_Submission(ticket, fence, self._afterwards))
        self._submitted, self._afterwards, self._new_images = ticket, [], []
        self.calls += 1
        if self.gpu_times is not None and self._timer:
            self.wait(ticket)
            for commands in recorded:
                self._timer.read(commands.marks, self.gpu_times)
        return ticket

    def submit_so_far(self, commands: Commands) -> Ticket:
        """Submit what an open command buffer holds. The same object then goes on, with an empty one."""
        other = self.record()
        commands.__dict__, other.__dict__ = other.__dict__, commands.__dict__
        return self.submit(other)

    def wait(self, ticket: Ticket) -> None:
        # A thread that sleeps wakes late and with cold caches, which costs a fast frame a third of its time.
        spinning = 0 if self.device.is_cpu else perf_counter() + _SPIN_SECONDS
        while self._running and self._running[0].ticket <= ticket:
            if not self._spare and self.gpu_times is None:
                self.device.require_own()
                self._spare = self.record()
            self._finish_oldest(0 if perf_counter() < spinning else _WAIT_NANOSECONDS)

    def finished(self, ticket: Ticket) -> bool:
        while self._running and self._running[0].ticket <= ticket:
            if not self._finish_oldest(0):
                return False
        return True

    def close(self) -> None:
        handle = self.device.handle
        with suppress(DeviceLostError):
            self.wait(self._submitted)
        if self.device.lost:
            lib.vkDeviceWaitIdle(handle)
        lib.vkDestroyCommandPool(handle, self._pool, NULL)
        for fence in [*self._fences, *(submission.fence for submission in self._running)]:
            lib.vkDestroyFence(handle, fence[0], NULL)
        for resource in self._owned:
            resource.destroy()
        self._slabs.destroy()
        for commands in list(self._recorded):
            self._recycle(commands)
        self.device.pipelines.spare.add(self._pipelines)
        self._pipelines.clear()
        for held in (self._owned, self._idle, self._fences, self._running, self._afterwards):
            held.clear()

    def _recycle(self, commands: Commands) -> None:
        self._pipelines.add(commands.pipelines)
        commands.pipelines.clear()
        self._recorded.discard(commands)
        self._idle.append(commands)

    def _finish_oldest(self, nanoseconds: int) -> bool:
        self.device.require_own()
        _, fence, afterwards = self._running[0]
        result = lib.vkWaitForFences(self.device.handle, 1, fence, True, nanoseconds)
        if result:
            if result != vk.VK_TIMEOUT:
                self.device.check(result, "waiting for a frame")
            return False
        self._running.popleft()
        lib.vkResetFences(self.device.handle, 1, fence)
        self._fences.append(fence)
        self.calls += 2
        for action in afterwards:
            action()
        return True

    def _fence(self) -> Handle:
        return ffi.new("VkFence*", create(self.device.handle, "Fence", vk.VkFenceCreateInfo()))
