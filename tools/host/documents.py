"""Reading the protocol's JSON documents into checked structures."""

import codecs
import os
import re
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from msgspec import Meta

from deltaview.errors import FileError
from deltaview.tools.host import wire

MAX_JSON_BYTES = 64 << 20
_FLOAT32_MAX = float(np.finfo(np.float32).max)
_GUID = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_GUID_SPELLINGS = re.compile(  # .NET's formats D, B, P, N and X
    rf"{_GUID}|\{{{_GUID}\}}|\({_GUID}\)|[0-9a-fA-F]{{32}}"
    r"|\{(0x[0-9a-fA-F]{1,8},)(0x[0-9a-fA-F]{1,4},){2}\{(0x[0-9a-fA-F]{1,2},){7}0x[0-9a-fA-F]{1,2}\}\}"
)

Float = Annotated[float, Meta(ge=-_FLOAT32_MAX, le=_FLOAT32_MAX)]
Vector3 = tuple[Float, Float, Float]
Vector4 = tuple[Float, Float, Float, Float]
Matrix = Annotated[tuple[Float, ...], Meta(min_length=16, max_length=16)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
NonBlank = Annotated[str, Meta(pattern=r"\S")]
Guid = Annotated[str, Meta(pattern=rf"\A{_GUID}\Z")]

Stamp = tuple[int, int, int]
T = TypeVar("T")


class ProtocolError(FileError):
    """A file breaks a rule of the protocol, so trying again cannot help until it changes."""


class JsonObject(msgspec.Struct, rename="camel", kw_only=True, frozen=True, gc=False):
    """Base of every JSON object. A `ProtocolError` in `__post_init__` is reported with its JSON path."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise ProtocolError(message)


def require_unique(names: list[str], what: str) -> None:
    seen: set[str] = set()
    for name in names if len(set(names)) < len(names) else ():
        require(name not in seen, f"{what} {name!r} is used twice")
        seen.add(name)


def require_generation(text: str) -> None:
    require(_GUID_SPELLINGS.fullmatch(text.strip()), f"generationId {text!r} is not a GUID")


def is_guid(text: str | None) -> bool:
    return re.fullmatch(_GUID, text or "") is not None


def blank(text: str | None) -> bool:
    return not text or text.isspace()


def stamp(file: Path | int) -> Stamp:
    """Changes when the file does. The inode tells apart two replacements within one tick of the clock."""
    status = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    return status.st_size, status.st_mtime_ns, status.st_ino


def read_json(path: Path) -> bytes:
    size = path.stat().st_size
    require(size <= MAX_JSON_BYTES, f"{path} has {size:,} bytes; the limit is {MAX_JSON_BYTES:,}")
    return wire.when_free(path.read_bytes).removeprefix(codecs.BOM_UTF8)


def decode(text: bytes, kind: type[T], path: Path) -> T:
    try:
        try:
            return msgspec.json.decode(text, type=kind)
        except msgspec.ValidationError as error:
            # Lax decoding takes quoted numbers, but also 1.0 for an integer, so it comes second.
            if "got `str`" not in str(error):
                raise
            return msgspec.json.decode(text, type=kind, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ProtocolError(f"{path}: {error}") from None


def without_generation(text: bytes, generation: str) -> bytes:
    """A document's compact JSON less its generation: what fingerprints are taken of."""
    return msgspec.json.format(text, indent=-1).replace(generation.encode(), b"")
