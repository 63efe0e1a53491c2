"""How much of a GPU its raster pipeline can use. No Vulkan property says so, so it is measured once."""

import functools
from collections.abc import Callable
from time import perf_counter

from deltaview.core.gpu.commands import Commands, Target
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.queue import Queue
from deltaview.core.graph.glue import RESULT
from deltaview.shaders import disk_cache
from deltaview.shaders.compiler import stage

_SIZE = (1024, 1024)
_TRIES = 4
_SLOWER = 4
"""A threshold for `fragment_slowdown`: about 1 on a graphics card, and over 10 on a data-centre card."""


@functools.cache
def has_few_raster_units(device: Device) -> bool:
    """Whether most of its multiprocessors sit out the raster pipeline, as on data-centre cards."""
    if device.is_cpu:
        return False
    properties = device.adapter.properties
    name = f"fragment-slowdown/{properties.vendorID:x}-{properties.deviceID:x}"
    stored = disk_cache.read(name)
    if stored is None:
        disk_cache.write(name, stored := str(fragment_slowdown(device)).encode())
    return float(stored) > _SLOWER


def fragment_slowdown(device: Device, size: tuple[int, int] = _SIZE) -> float:
    """How many times as long the same arithmetic takes in a fragment shader as in a kernel."""
    kernel, vertex, fragment = (
        stage("throughput", entry) for entry in ("main", "vertexMain", "fragmentMain")
    )
    queue = Queue(device, 16)

    def compute(commands: Commands) -> None:
        commands.dispatch(kernel, size, None, {RESULT: image})

    def draw(commands: Commands) -> None:
        with commands.rendering(size, [Target(image, (0, 0, 0, 0))]):
            commands.use(vertex, fragment)
            commands.draw(3)

    def seconds(record: Callable[[Commands], None]) -> float:
        record(commands := queue.record())
        started = perf_counter()
        queue.wait(queue.submit(commands))
        return perf_counter() - started

    try:
        image = queue.image("r32f", size)
        drawn, computed = zip(*((seconds(draw), seconds(compute)) for _ in range(_TRIES)), strict=True)
    finally:
        queue.close()
    return float(min(drawn) / min(computed))
