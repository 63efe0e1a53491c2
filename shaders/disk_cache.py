"""Compiled code kept between runs. A damaged or unwritable cache only costs time."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from platformdirs import user_cache_path
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from deltaview.errors import FileError
from deltaview.files import replacing

_CHECKSUM_BYTES = 16


def folder() -> Path:
    return Path(os.environ.get("DELTAVIEW_CACHE") or user_cache_path("deltaview"))


def key(*parts: object) -> str:
    """A name for what is made from these strings, bytes and numbers, or nested sequences of them."""
    return xxh3_128_hexdigest(msgspec.msgpack.encode(parts))


def read(name: str) -> bytes | None:
    try:
        stored = (folder() / name).read_bytes()
    except OSError:
        return None
    content = stored[_CHECKSUM_BYTES:]
    return content if stored[:_CHECKSUM_BYTES] == xxh3_128_digest(content) else None


def write(name: str, content: bytes) -> None:
    with suppress(FileError), replacing(folder() / name) as temporary:
        temporary.write_bytes(xxh3_128_digest(content) + content)
