"""Recovery files: a scene with unsaved edits, kept where the next start finds it."""

import secrets
from contextlib import suppress
from pathlib import Path
from time import perf_counter

import platformdirs
from xxhash import xxh3_64_hexdigest

from deltaview.files import stamp_of

_REST_PER_SECOND_SPENT = 20  # so that writing a large scene takes a twentieth of the time at most


class Recovery:
    """`subject` names what is being edited. Each viewport has its own file, and overwrites no other's."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self._folder = platformdirs.user_state_path("deltaview", appauthor=False) / "recovery"
        self._prefix = xxh3_64_hexdigest(subject.encode(errors="surrogatepass"))
        self.path = self._folder / f"{self._prefix}-{secrets.token_hex(6)}.dv"
        self._due = False
        self._not_before = 0.0

    @property
    def due(self) -> bool:
        return self._due and perf_counter() >= self._not_before

    def note_edit(self) -> None:
        self._due = True

    def note_write(self, seconds: float) -> None:
        self._due, self._not_before = False, perf_counter() + _REST_PER_SECOND_SPENT * seconds

    def prepare(self) -> None:
        """Models may be private, so other users cannot list the folder."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)

    def discard(self) -> None:
        self._due = False
        with suppress(OSError):
            self.path.unlink()

    def left_behind(self) -> list[Path]:
        """Those of other runs with this subject, newest first."""
        others = (path for path in self._folder.glob(f"{self._prefix}-*.dv") if path != self.path)
        return sorted(others, key=lambda path: stamp_of(path) or (), reverse=True)
