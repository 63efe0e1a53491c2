"""Keeping Python's cycle collector out of work that makes many lasting objects.

Only the host does this, since its process is its own. The library leaves a program's collector alone.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """It would walk the growing scene or document again and again, and free nothing."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
