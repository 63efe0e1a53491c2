"""The Slang library's modules in binary form, which loads ten times faster than their source is checked.

A module is built when a shader first imports it, as soon as its own imports are, and is cached on disk.
"""

import atexit
import functools
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from deltaview.shaders import disk_cache
from deltaview.shaders.compiler_pool import compiler_version, pool
from deltaview.threads import in_background

LIBRARY = Path(__file__).resolve().with_name("slang")
MATRIX_LAYOUT = "-matrix-layout-column-major"
_DEPENDENCY = re.compile(
    r'^(?:__exported )?import ([\w.]+);|^#include "(stages/[\w/]+)\.slang"', re.MULTILINE
)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """As `TemporaryDirectory`, but with no warning if the program ends while a background thread is in it."""
    folder, remove = _temporary_folder()
    try:
        yield folder
    finally:
        remove()
        atexit.unregister(remove)


def _temporary_folder() -> tuple[Path, Callable[[], None]]:
    """It lasts until the function is called, or this process ends."""
    folder, owner = Path(mkdtemp(prefix="deltaview-")).resolve(), os.getpid()

    @atexit.register
    def remove() -> None:
        if owner == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)

    return folder, remove


def precompiled(sources: Iterable[str]) -> Path:
    """A folder to search for imports, which has those that these sources take from the library."""
    binaries = _by_process.get(os.getpid()) or _by_process.setdefault(os.getpid(), _Binaries())
    binaries.require(name for source in sources for name in _imports(source))
    return binaries.folder


class _Binaries:
    def __init__(self) -> None:
        self.folder, _ = _temporary_folder()
        for name in _modules():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._started: dict[str, Future[None]] = {}

    def require(self, names: Iterable[str]) -> None:
        """Wait for these modules, and so for all that they import. An `OSError` is not remembered."""
        with self._lock:
            futures = [self._start(name) for name in names]
        for future in futures:
            future.result()

    def _start(self, name: str) -> Future[None]:
        future = self._started.get(name)
        if future is None or (future.done() and future.exception()):
            future = self._started[name] = in_background(self._provide, name)
        return future

    def _provide(self, name: str) -> None:
        """A module that does not compile is left out. What imports it then parses it, and reports why."""
        file, target = f"library/{_key(name)}", self.folder / f"{name}.slang-module"
        binary = disk_cache.read(file)
        if binary is None:
            pool.start_all()
        self.require(_imports(_source(name)))
        if binary is None:
            search = "-I", str(self.folder), "-I", str(LIBRARY)
            binary = pool.ask([str(_path(name)), *search, MATRIX_LAYOUT, "-o", str(target)]).get("module")
            if binary is None:
                return
            disk_cache.write(file, binary)
        draft = target.with_suffix(".draft")  # other compiles are searching the folder
        with suppress(OSError):
            draft.write_bytes(binary)
            draft.replace(target)


_by_process: dict[int, _Binaries] = {}
"""By process id, since no thread survives a fork, which may also copy a lock that is held."""


def _imports(source: str) -> Iterator[str]:
    """The library's modules that it imports, itself or through the stages that it includes."""
    for imported, included in _DEPENDENCY.findall(source):
        name = included or imported.replace(".", "/")
        if name in _modules():
            yield from _imports(_source(name)) if included else [name]


@functools.cache
def _key(name: str) -> str:
    """A binary module names its source's path, so each installation has its own."""
    imported = [_key(other) for other in _imports(_source(name))]
    return disk_cache.key(compiler_version(), MATRIX_LAYOUT, str(_path(name)), _source(name), imported)


@functools.cache
def _modules() -> set[str]:
    return {path.relative_to(LIBRARY).with_suffix("").as_posix() for path in LIBRARY.rglob("*.slang")}


@functools.cache
def _source(name: str) -> str:
    return _path(name).read_text("utf-8")


def _path(name: str) -> Path:
    return LIBRARY / f"{name}.slang"
