"""Spreading work over Dask. The scene travels to the workers and results travel back, so no disk is shared.

The scene is a worker plug-in, which the scheduler keeps and hands to every worker that joins: losing a worker
loses no input, and Dask runs its tasks again elsewhere.
"""

import logging
import math
import pickle
import secrets
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, suppress
from threading import Lock
from typing import Any, Protocol, TypeVar

from deltaview.errors import Error, MissingExtraError

try:
    import cloudpickle  # type: ignore[import-untyped]
    import distributed
except ImportError:
    raise MissingExtraError("Working on a cluster", "cluster") from None


class Closable(Protocol):
    def close(self) -> None: ...


Resource = TypeVar("Resource", bound=Closable)
T = TypeVar("T")

_RUNS_A_WORKER = 4
_LONGEST_RUN = 16
_RUN_PIXELS = 1 << 26
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 600


class ClusterError(Error):
    """A cluster cannot be reached, or cannot finish its work."""


class _WorkerState(distributed.WorkerPlugin):  # type: ignore[misc]
    """A worker's copy of the work, and what `start` made: a renderer, which stays warm between runs."""

    def __init__(self, start: object, task: object) -> None:
        self._pickled = cloudpickle.dumps((start, task))  # which carries passes that a script defined

    def setup(self, worker: Any) -> None:
        self._lock = Lock()
        self._resource: Closable | None = None

    def teardown(self, worker: Any) -> None:
        with self._lock:
            if self._resource:
                self._resource.close()

    def run(self, numbers: list[int]) -> list[Any]:
        with self._lock:
            if self._resource is None:
                start, self._task = pickle.loads(self._pickled)
                self._resource = start()
            return list(self._task(self._resource, numbers))


def on_cluster(
    start: Callable[[], Resource],
    task: Callable[[Resource, list[int]], Iterable[T]],
    numbers: list[int],
    pixels: int,
    scheduler: str | None,
    workers: int,
) -> Generator[T, None, None]:
    """What `task` gives for runs of `numbers`, in the order in which they are finished.

    Each worker calls `start` once. Runs are shorter where each result has many `pixels`.
    """
    name = f"deltaview-{secrets.token_hex(8)}"
    with ExitStack() as exits:
        try:
            if scheduler:
                distributed.comm.resolve_address(scheduler)  # a client that fails on this hangs at exit
            address = scheduler or exits.enter_context(_local_cluster(min(workers, len(numbers))))
            client = exits.enter_context(
                distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            )
            if not client.nthreads():
                print(f"Waiting for a worker to join {scheduler}", file=sys.stderr)
                client.wait_for_workers(1, _WORKER_SECONDS)
        except (OSError, ValueError, RuntimeError) as error:
            raise ClusterError(
                f"cannot use the Dask cluster at {scheduler or 'localhost'}: {error}"
            ) from error
        client.register_plugin(_WorkerState(start, task), name)
        exits.callback(_dismiss, client, name)
        length = math.ceil(len(numbers) / (_RUNS_A_WORKER * max(len(client.nthreads()), 1)))
        length = max(min(length, _LONGEST_RUN, _RUN_PIXELS // pixels), 1)
        jobs = distributed.as_completed(loop=client.loop)
        for first in range(0, len(numbers), length):
            jobs.add(client.submit(_run, name, numbers[first : first + length], priority=-first))
        try:
            for job in jobs:
                yield from job.result()
                job.release()
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise ClusterError(f"the cluster gave up, and what was finished is kept: {error}") from error


def _local_cluster(workers: int) -> Any:
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,  # a software device's memory counts as the worker's
        silence_logs=logging.CRITICAL,
    )


def _run(name: str, numbers: list[int]) -> list[Any]:
    state: _WorkerState = distributed.get_worker().plugins[name]
    return state.run(numbers)


def _dismiss(client: Any, name: str) -> None:
    if client.status == "running":
        with suppress(OSError):  # a cluster that has gone holds nothing
            client.unregister_worker_plugin(name)
