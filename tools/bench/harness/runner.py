"""Runs each contender in a process of its own and collects what it yields."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Figures = Iterator[tuple[str, Any]]
Contender = Callable[..., Figures]

FULL_SIZE = (1920, 1080)
LOG_LINES_SHOWN = 12


@dataclass(slots=True)
class Bench:
    """What a suite is handed: the scale of this run, and the means to measure contenders."""

    scale: float = 1.0
    peers: Collection[str] | None = None
    """The peers' packages that may run, or `None` for all that are installed."""
    limit: float = 120.0
    """Seconds that one contender may take."""
    failures: list[str] = field(default_factory=list)
    """Why contenders stopped early."""

    def scaled(self, count: int, least: int = 1) -> int:
        """`count` at full scale."""
        return max(least, round(count * self.scale))

    @property
    def size(self) -> tuple[int, int]:
        """1920 × 1080, with fewer pixels (down to 320 × 180) below full scale."""
        unit = round(FULL_SIZE[0] / 16 * min(1, max(1 / 6, self.scale**0.5)))
        return 16 * unit, 9 * unit

    def has(self, label: str) -> bool:
        """Whether a peer takes part. A label's first word is its package, or several joined by "+"."""
        packages = label.split()[0].split("+")
        return all((self.peers is None or name in self.peers) and find_spec(name) for name in packages)

    def measure_peers(self, peers: Mapping[str, Contender], *arguments: object) -> dict[str, dict[str, Any]]:
        """`measure` for each peer that takes part (see `has`), by label."""
        return {
            label: self.measure(contender, *arguments, label=label)
            for label, contender in peers.items()
            if self.has(label)
        }

    def measure(self, contender: Contender, *arguments: object, label: str = "deltaview") -> dict[str, Any]:
        """The pairs that `contender(*arguments)` yields in a new process, until it ends or is stopped."""
        with TemporaryDirectory(prefix="deltaview-bench-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / "job").write_bytes(pickle.dumps((contender, arguments)))
            if cause := self._run(folder):
                lines = (folder / "log").read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
                self.failures.append("\n    ".join([f"{label} {cause}", *lines]))
            return dict(pickle.loads(path.read_bytes()) for path in sorted(folder.glob("*.figure")))

    def _run(self, folder: Path) -> str | None:
        """Why the worker failed, if it did. Processes that it started end with it."""
        command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(folder)]
        with (folder / "log").open("wb") as log:
            worker = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        try:
            status = worker.wait(self.limit)
        except subprocess.TimeoutExpired:
            return f"was stopped after {self.limit:g} s"
        finally:
            _kill_tree(worker.pid)
            worker.wait()
        return f"failed with exit status {status}" if status else None


def _kill_tree(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for an ended group
            os.killpg(leader, signal.SIGKILL)
