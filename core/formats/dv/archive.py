"""The zip: `scene.json`, and the bytes of all arrays in `arrays.bin`."""

import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.files import replacing
from deltaview.geometry.arrays import Array

FORMAT, VERSION = "deltaview scene", 1
_DOCUMENT, _ARRAYS = "scene.json", "arrays.bin"
_TYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()  # noqa: SIM905
}
_ALIGNMENT = 8
_PARSED_BYTES = 20  # of Python objects, for a byte of JSON


class ArrayWriter:
    """It holds on to the arrays, or with `copies` to copies of them."""

    def __init__(self, copies: bool) -> None:
        self.pieces: list[Any] = []
        self._size, self._copies = 0, copies

    def add(self, array: Array) -> list[Any]:
        """Its type, shape and offset."""
        name, offset, padding = array.dtype.name, self._size, -array.nbytes % _ALIGNMENT
        self.pieces.append(
            np.array(array, _TYPES[name], order="C", copy=self._copies or None).reshape(-1).view(np.uint8)
        )
        if padding:
            self.pieces.append(bytes(padding))
        self._size += array.nbytes + padding
        return [name, array.shape, offset]


class ArrayReader:
    def __init__(self, data: bytes, reading: Reading) -> None:
        self._data, self._reading = data, reading

    def take(self, name: str, shape: list[int], offset: int) -> Array:
        """A read-only view. What it goes into will copy it, so its size is claimed."""
        if name not in _TYPES or not all(type(n) is int and n >= 0 for n in (*shape, offset)):
            raise DamagedError(f"an array is described as {name!r}, {shape} at {offset}")
        size = math.prod(shape) * _TYPES[name].itemsize
        if offset + size > len(self._data):
            raise DamagedError(f"an array of {size:,} bytes at {offset:,} runs past the end of {_ARRAYS}")
        self._reading.claim(size or math.prod(filter(None, shape)), "its arrays")
        return np.ndarray(shape, _TYPES[name], self._data, offset)


def write(path: Path, document: dict[str, Any], arrays: ArrayWriter) -> None:
    """The same scene gives the same bytes. They are on the disk before they take the old file's place."""
    text = json.dumps(
        {"format": FORMAT, "version": VERSION, **document}, separators=(",", ":"), allow_nan=False
    )
    with replacing(path) as temporary, temporary.open("wb") as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, zipfile.ZIP_DEFLATED, 1)
            with archive.open(zipfile.ZipInfo(_ARRAYS), "w", force_zip64=True) as member:
                for piece in arrays.pieces:
                    member.write(piece)
        file.flush()
        os.fsync(file.fileno())


def read(reading: Reading) -> tuple[dict[str, Any], ArrayReader]:
    if reading.contents()[:2] != b"PK":
        raise DamagedError("it is not a deltaview scene, which is a zip")
    try:
        with zipfile.ZipFile(reading.path) as archive:
            document = json.loads(_member(archive, _DOCUMENT, reading, _PARSED_BYTES))
            _check_version(document)
            return document, ArrayReader(_member(archive, _ARRAYS, reading, 1), reading)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise DamagedError(f"it is damaged or cut short ({error})") from error


def _member(archive: zipfile.ZipFile, name: str, reading: Reading, expansion: int) -> bytes:
    if name not in archive.namelist():
        raise DamagedError(f"it is not a deltaview scene: it has no {name}")
    if (member := archive.getinfo(name)).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DamagedError(f"{name} is neither stored nor deflated")
    reading.claim(member.file_size * expansion, name)
    with archive.open(member) as opened:
        return opened.read(member.file_size + 1)  # to its end, where its checksum is checked


def _check_version(document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DamagedError("it is not a deltaview scene")
    if type(version := document.get("version")) is not int or version < 1:
        raise DamagedError(f"its version is {version!r}")
    if version > VERSION:
        raise DamagedError(
            f"it has version {version} of the format, and this deltaview reads up to {VERSION}: upgrade"
        )
