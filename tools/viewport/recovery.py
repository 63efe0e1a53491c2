"""Recovery files: a scene with unsaved edits, kept where the next start finds it."""

import math
import secrets
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from time import perf_counter

import platformdirs
from xxhash import xxh3_64_hexdigest

from deltaview.core.formats import dv
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import ContentWarning
from deltaview.files import stamp_of

_REST_PER_SECOND_SPENT = 20  # so that writing a large scene takes a twentieth of the time
_LONGEST_REST = 60.0  # seconds


class Recovery:
    """`subject` names what is being edited. Each viewport has its own file, and overwrites no other's."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self._folder = platformdirs.user_state_path("deltaview", appauthor=False) / "recovery"
        self._prefix = xxh3_64_hexdigest(subject.encode(errors="surrogatepass"))
        self.path = self._folder / f"{self._prefix}-{secrets.token_hex(6)}.dv"
        self._due = False
        self._steps: Iterator[None] | None = None
        self._not_before = self._spent = 0.0

    @property
    def is_writing(self) -> bool:
        return self._steps is not None

    @property
    def due(self) -> bool:
        return self._due and perf_counter() >= self._not_before

    def note_edit(self) -> None:
        """A write that is under way starts again, since it could mix two states."""
        self._due, self._steps = True, None

    def write(self, scene: Scene, without: Collection[Object], seconds: float = math.inf) -> None:
        """Start, or go on, for about so long. The last file stays until the new one is whole."""
        start, steps, self._steps, self._due = perf_counter(), self._steps, None, False
        if steps is None:
            self._spent, steps = 0.0, dv.writing_steps(scene, self.path, without)
            self._folder.mkdir(0o700, parents=True, exist_ok=True)  # models may be private
        with warnings.catch_warnings(action="ignore", category=ContentWarning):  # a real save says it
            if any(perf_counter() > start + seconds for _ in steps):
                self._steps = steps
        self._spent += perf_counter() - start
        if self._steps is None:
            self._not_before = perf_counter() + min(_REST_PER_SECOND_SPENT * self._spent, _LONGEST_REST)

    def discard(self) -> None:
        self._due, self._steps = False, None
        with suppress(OSError):
            self.path.unlink()

    def left_behind(self) -> list[Path]:
        """Those of other runs with this subject, newest first."""
        others = (path for path in self._folder.glob(f"{self._prefix}-*.dv") if path != self.path)
        return sorted(others, key=lambda path: stamp_of(path) or (), reverse=True)
