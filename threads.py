"""Spreading NumPy and codec work, which releases the interpreter's lock, over the cores."""

import contextvars
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 8)
_BLOCK = 1 << 16


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, on threads that keep the caller's `np.errstate`. The caller works too, so calls may nest."""
    jobs, context = list(items), contextvars.copy_context()
    if len(jobs) < 2:
        yield from map(work, jobs)
        return
    futures = deque(_offered(context.copy().run, work, job) for job in jobs[1:])
    try:
        yield work(jobs[0])
        for job in jobs[1:]:
            future = futures.popleft()
            yield work(job) if future.cancel() else future.result()
    finally:
        wait([future for future in futures if not future.cancel()])


def in_background(work: Callable[..., R], *arguments: Any) -> Future[R]:
    """On a thread of its own, for work that mostly waits. The program's end does not wait for it."""
    future = Future[R]()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _offered(work: Callable[..., R], *arguments: Any) -> Future[R]:
    """Once the main thread has ended the pool takes no work, so the future never starts."""
    try:
        return _pool(os.getpid()).submit(work, *arguments)
    except RuntimeError:
        return Future()


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, hence the process id."""
    return ThreadPoolExecutor(THREADS, "deltaview")


def by_blocks(work: Callable[[slice], object], count: int) -> None:
    """Call `work` on runs of `count` rows, short enough that its temporaries stay in the cache."""
    list(in_parallel(work, (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))))
