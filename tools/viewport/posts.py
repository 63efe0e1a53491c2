"""Work that other threads hand to the viewport's."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")


class PostQueue:
    def __init__(self) -> None:
        self.waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._lock = Lock()
        self._closed = False

    def add(self, work: Callable[[], T]) -> "Future[T]":
        future: Future[T] = Future()
        with self._lock:
            self.waiting.append((work, future))
        if self._closed:
            self.close()
        return future

    def run(self, report: Callable[[Exception], None]) -> None:
        """What is posted meanwhile waits for the next turn, so a busy worker cannot starve the frames."""
        for work, future in self._taken():
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)
                    report(error)

    def close(self) -> None:
        """Cancel what waits, and all that is posted later, so that no worker waits for ever."""
        self._closed = True
        for _, future in self._taken():
            future.cancel()
            future.set_running_or_notify_cancel()

    def _taken(self) -> "deque[tuple[Callable[[], Any], Future[Any]]]":
        with self._lock:
            taken, self.waiting = self.waiting, deque()
        return taken
