"""The processes that run the Slang compiler: up to one for each core, started when they are needed."""

import atexit
import functools
import marshal
import os
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from deltaview.errors import ShaderError
from deltaview.threads import THREADS

HAS_SPARE_CORES = THREADS >= 4
"""Whether it pays to compile what will probably be needed, beside what is needed now."""
_IDLE_SECONDS = 5.0
"""After this long without work all but one process end, since each holds about 200 MB."""

Process = subprocess.Popen[bytes]


@functools.cache
def compiler_library() -> Path:
    spec = find_spec("slangpy")  # located, never imported: that takes seconds and loads a second runtime
    folders = spec.submodule_search_locations if spec else None
    found = sorted(path for folder in folders or () for path in Path(folder).glob("*slang-compiler*"))
    if not found:
        raise ShaderError("the Slang compiler is missing: install the slangpy package")
    return found[0]


def compiler_version() -> tuple[str, int]:
    compiler = compiler_library()
    return compiler.name, compiler.stat().st_size


class CompilerPool:
    """Any thread may use it. A process is replaced after a crash, an interruption or a fork."""

    def __init__(self) -> None:
        self._forget()
        atexit.register(self._close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._free = threading.Semaphore(THREADS)
        self._running: set[Process] = set()
        self._idle: list[Process] = []
        self._timer: threading.Timer | None = None

    def ask(self, arguments: list[str]) -> dict[str, Any]:
        """The answer of worker.py to a command line. Waits for a free process."""
        with self._free:
            with self._lock:
                process = self._idle.pop() if self._idle else self._start()
            assert process.stdin and process.stdout
            answer: dict[str, Any] = {}
            try:
                with suppress(OSError, EOFError):
                    marshal.dump(arguments, process.stdin)
                    process.stdin.flush()
                    answer = marshal.load(process.stdout)
            finally:
                if answer:
                    self._rest(process)
                else:
                    self._stop(process)
        return answer or {"error": "the Slang compiler crashed on it"}

    def start_all(self) -> None:
        """Ahead of much work, since a process takes a quarter of a second to start."""
        with self._lock:
            self._idle[:0] = [self._start() for _ in range(THREADS - len(self._running))]

    def _start(self) -> Process:
        compiler = compiler_library()
        plugins = compiler.parent.glob("slang-glslang.dll")  # it has spirv-opt
        process = subprocess.Popen(
            [sys.executable, "-P", "-S", Path(__file__).with_name("worker.py"), compiler, *plugins],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C is for the program, which then stops the worker. One option is POSIX's, one Windows's.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._running.add(process)
        return process

    def _rest(self, process: Process) -> None:
        with self._lock:
            self._idle.append(process)
            if self._timer:
                self._timer.cancel()
            if len(self._idle) > 1:
                self._timer = threading.Timer(_IDLE_SECONDS, self._shrink)
                self._timer.daemon = True
                self._timer.start()

    def _shrink(self) -> None:
        with self._lock:
            spare, self._idle = self._idle[:-1], self._idle[-1:]
        for process in spare:
            self._stop(process)

    def _stop(self, process: Process) -> None:
        self._running.discard(process)
        with suppress(OSError), process:
            process.kill()

    def _close(self) -> None:
        """Those at work are only killed: their pipes belong to the threads that wait on them."""
        for process in list(self._running):
            process.kill()
        for process in list(self._idle):
            self._stop(process)


pool = CompilerPool()
