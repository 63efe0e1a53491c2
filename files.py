"""Writing files so that readers see the old content or the new, and telling when one has changed."""

import hashlib
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from xxhash import xxh3_128

from deltaview.errors import FileError, InvalidTypeError

PathLike = str | os.PathLike[str]

_WRITABLE = 0o222


def as_path(path: PathLike) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise InvalidTypeError(f"expected the path of a file, not {type(path).__name__}") from None


@contextmanager
def replacing(path: PathLike, rename: Callable[[Path, Path], object] = Path.replace) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that takes the place of `path` on success.

    Missing folders are made. On any failure the old file stays, and an `OSError` becomes a `FileError`.
    """
    target = as_path(path)
    temporary = target.with_name(f".{target.stem[:64]}.{secrets.token_hex(6)}.tmp{target.suffix}")
    try:
        # A rename needs no right to the file that it replaces, and root has every right.
        if target.is_file() and not (target.stat().st_mode & _WRITABLE and os.access(target, os.W_OK)):
            raise PermissionError("it is read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            rename(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"cannot write {target}: {error.strerror or error}") from error


class FileWatch:
    """Notices when any of some files is written, replaced or deleted. Looking costs a `stat` for each."""

    def __init__(self) -> None:
        self.stamps: dict[Path, tuple[int, int, int] | None] = {}

    def add(self, paths: Iterable[Path]) -> None:
        """Add a file before reading it, so that no write is missed."""
        self.stamps |= {path: stamp_of(path) for path in paths if path not in self.stamps}

    def changed(self) -> bool:
        """Since the last call."""
        before, self.stamps = self.stamps, {path: stamp_of(path) for path in self.stamps}
        return before != self.stamps


def digest_of(path: PathLike) -> str:
    """A hash of a file's contents; empty if it cannot be read."""
    try:
        with Path(path).open("rb") as opened:
            return hashlib.file_digest(opened, xxh3_128).hexdigest()  # type: ignore[arg-type, unused-ignore]
    except OSError:
        return ""


def stamp_of(path: Path) -> tuple[int, int, int] | None:
    """What changes whenever the file is written or replaced; `None` if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
