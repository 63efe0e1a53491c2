"""Writing files so that readers see the old content or the new, never a part."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from deltaview.errors import FileError, InvalidTypeError

PathLike = str | os.PathLike[str]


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
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            rename(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"cannot write {target}: {error.strerror or error}") from error


def stamp_of(path: Path) -> tuple[int, int, int] | None:
    """What changes whenever the file is written or replaced; `None` if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
