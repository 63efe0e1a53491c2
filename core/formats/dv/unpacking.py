"""Fonts, and Slang's imports, are opened by path. So those in a file are written to a temporary folder."""

import atexit
import functools
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import mkdtemp

from xxhash import xxh3_128_hexdigest


def unpacked(files: Mapping[str, bytes]) -> Path:
    """A folder with these files, whose names must be plain. It lasts as long as the process."""
    folder = _root() / xxh3_128_hexdigest(
        repr({n: xxh3_128_hexdigest(data) for n, data in files.items()}).encode()
    )
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(data)
    return folder


@functools.cache
def _root() -> Path:
    atexit.register(shutil.rmtree, root := mkdtemp(prefix="deltaview-"), ignore_errors=True)
    return Path(root)
