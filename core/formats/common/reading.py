"""One load: the files that it touches, the memory that they may claim, its warnings and its progress."""

import glob
import math
import mmap
import re
import sys
import time
import unicodedata
import warnings
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from deltaview.errors import ContentWarning, Error, FileError, InvalidTypeError, InvalidValueError

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")
Bytes = bytes | mmap.mmap

FREE_BYTES = 512 << 20
EXPANSION = 1000
"""A load may claim `FREE_BYTES`, and this many times the size of its files: about what zlib can reach."""

POSED_BYTES = 24
"""For each vertex of each deformer: objects that share a mesh each have their own posed copy of it."""

_PATIENCE, _REDRAW = 0.5, 0.1
_MOST_WARNINGS = 20
_REMOTE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://|//")


class DamagedError(Error):
    """What is wrong with the file. `Reading` adds which file."""


class Reading:
    """A context in which bad content becomes a `FileError`, and at whose end the warnings are issued."""

    def __init__(self, path: Path, limited: bool = True) -> None:
        self.path = path
        self.allowance = FREE_BYTES if limited else math.inf
        self._contents: dict[Path, Bytes] = {}
        self._warnings: dict[str, None] = {}
        self._taken = 0
        self._files: dict[Path, None] = {}

    def __enter__(self) -> Self:
        self._due = time.monotonic() + _PATIENCE if sys.stderr and sys.stderr.isatty() else math.inf
        self._progress: Progress | None = None
        self._exits = ExitStack()
        self._exits.enter_context(np.errstate(all="ignore"))  # numbers are checked where they are used
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._exits.close()
        self._contents.clear()
        if isinstance(error, DamagedError | InvalidValueError | InvalidTypeError):
            raise FileError(f"cannot read {self.path}: {error}") from error
        messages = [] if error else self.take_warnings()
        if len(messages) > _MOST_WARNINGS:
            messages[_MOST_WARNINGS:] = [f"and {len(messages) - _MOST_WARNINGS} more warnings"]
        for message in messages:
            warnings.warn(f"{self.path}: {message}", ContentWarning, stacklevel=3)

    def warn(self, message: str) -> None:
        self._warnings[message] = None

    def pass_over(self, fault: DamagedError, outcome: str) -> None:
        """Turn the fault of one part into a warning, unless the file has asked for too much memory."""
        if self.allowance < 0:
            raise DamagedError(str(fault)) from fault
        self.warn(f"{fault}; {outcome}")

    def take_warnings(self) -> list[str]:
        """Those since the last call. Each is given once, though a live stage is read many times."""
        fresh, self._taken = list(self._warnings)[self._taken :], len(self._warnings)
        return fresh

    def contents(self, path: Path | None = None) -> Bytes:
        """The file, or another that it names, mapped: arrays are copied straight out of the page cache."""
        file = path or self.path
        if file not in self._contents:
            subject = f"{file.name}: " if path else ""
            try:
                if not file.is_file():
                    raise DamagedError(subject + ("it is not a file" if file.exists() else "no such file"))
                with file.open("rb") as opened:
                    size = file.stat().st_size
                    data = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) if size else b""
            except OSError as error:
                raise DamagedError(f"{subject}{error.strerror}") from error
            if not (size or path):
                raise DamagedError("the file is empty")
            self._contents[file] = data
            self.credit(file)
        return self._contents[file]

    @property
    def files(self) -> tuple[Path, ...]:
        """The file, and those others that have been read."""
        return tuple(dict.fromkeys([self.path, *self._files]))

    def credit(self, file: Path) -> None:
        """Count a file as part of the input."""
        if file not in self._files:
            self._files[file] = None
            self.allowance += EXPANSION * file.stat().st_size

    def claim(self, size: int, what: str) -> None:
        """Call before allocating `size` bytes on the file's word alone."""
        self.allowance -= size
        if self.allowance < 0:
            raise DamagedError(f"{what} would take {size:,} more bytes, far beyond the file's own size")

    def spare(self, size: float) -> bool:
        """Claim `size` bytes for something that can be done without, if that leaves enough for the rest."""
        if granted := size <= (self.allowance - FREE_BYTES / 4) / 2:
            self.allowance -= size
        return granted

    def beside(self, name: str, folder: Path | None = None) -> Path | None:
        """The local file that `name` means, as Windows or macOS would find it; `None` if there is none.

        A path from another machine's disk is looked for by its last parts.
        """
        name, folder = name.replace("\\", "/"), folder or self.path.parent
        if _REMOTE.match(name):
            return None
        parts = Path(name).parts
        places = (parts, parts[-2:], parts[-1:]) if re.match(r"/|\w:", name) else (parts,)
        return next(filter(None, (_located(folder, place) for place in places)), None)

    def track(self, steps: Collection[T]) -> Iterator[T]:
        """Iterate, with a progress bar on a terminal once the load has turned out to be long."""
        for done, step in enumerate(steps):
            if (now := time.monotonic()) > self._due:
                self._due = now + _REDRAW
                self._show(done, len(steps))
            yield step

    def _show(self, done: int, total: int) -> None:
        if self._progress is None:
            from deltaview.core.formats.common.progress import progress_bar

            self._progress = self._exits.enter_context(progress_bar(f"Loading {self.path.name}", total))
        self._progress.update(self._progress.task_ids[0], completed=done, total=total)


def _located(folder: Path, parts: tuple[str, ...]) -> Path | None:
    try:
        for part in parts:
            if (folder / part).exists():
                folder /= part
            else:
                pattern = glob.escape(_folded(part)).replace("\ufffd", "?")  # an accent that was not UTF-8
                folder = min(entry for entry in folder.iterdir() if fnmatchcase(_folded(entry.name), pattern))
        return folder if folder.is_file() else None
    except (OSError, ValueError):
        return None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
