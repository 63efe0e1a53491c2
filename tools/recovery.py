"""Where unsaved edits are kept, so that the next start finds them."""

import secrets
from contextlib import suppress
from pathlib import Path

import platformdirs
from xxhash import xxh3_64_hexdigest

from deltaview.files import stamp_of


class RecoveryFile:
    """`subject` names what is being edited. Each run has its own file, and overwrites no other's."""

    def __init__(self, subject: str, suffix: str) -> None:
        self.subject = subject
        folder = platformdirs.user_state_path("deltaview", appauthor=False) / "recovery"
        prefix = xxh3_64_hexdigest(subject.encode(errors="surrogatepass"))
        self.path = folder / f"{prefix}-{secrets.token_hex(6)}{suffix}"
        self._pattern = f"{prefix}-*{suffix}"

    def prepare(self) -> None:
        """Work may be private, so other users cannot list the folder."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def left_behind(self) -> list[Path]:
        """Those of other runs with this subject, newest first."""
        others = (path for path in self.path.parent.glob(self._pattern) if path != self.path)
        return sorted(others, key=lambda path: stamp_of(path) or (), reverse=True)
