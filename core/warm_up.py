"""Overlapping what a process does once before its first frame: the compiler, the driver and slow imports."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module

from deltaview.shaders.compiler import start_common_stages


@contextmanager
def warming_up(*modules: str) -> Iterator[None]:
    """Beside the block, which ends when they do. These `modules` are imported before the engine.

    If the device or an import fails here, it fails again where it is needed, and is reported there.
    """
    start_common_stages()
    with ThreadPoolExecutor(2) as meanwhile:
        with suppress(RuntimeError):  # executors take no work once the main thread has ended
            meanwhile.submit(_open_device)
            meanwhile.submit(list, map(import_module, (*modules, "deltaview.core.frame_path", "networkx")))
        yield


@functools.cache
def warm_up() -> None:
    with warming_up():
        pass


def _open_device() -> None:
    from deltaview.core.gpu.device import Device  # loads Vulkan

    Device.shared()
