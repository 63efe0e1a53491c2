"""Reading a scene file and naming each of its arrays by content.

A read costs one copy and one hash of the payload. Nothing else looks at an array that has been seen before.
"""

import codecs
import hashlib
import os
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from deltaview.tools.host import documents, wire
from deltaview.tools.host.documents import ProtocolError, require
from deltaview.tools.host.metadata import ArrayRecord, MeshRecord, Metadata

MAX_PAYLOAD_BYTES = 1536 << 20
_READERS, _SMALLEST_PART = 4, 4 << 20


class Content(NamedTuple):
    """A digest of each array of a mesh, in the order of `Attributes`; empty where it is absent."""

    positions: bytes
    corner_vertices: bytes
    normals: bytes
    triangles: bytes
    uvs: bytes
    slots: bytes


@dataclass(frozen=True, slots=True)
class SceneFile:
    """A checked scene. Its payload is valid only until its reader reads another."""

    metadata: Metadata
    payload: memoryview
    meshes: list[Content]
    textures: list[bytes]
    fingerprint: str
    with_zero_normals: set[Content]

    def array(self, where: ArrayRecord) -> NDArray[Any]:
        data = self.payload[where.offset : where.offset + where.byte_length]
        return np.frombuffer(data, where.component_type).reshape(where.shape)


class SceneReader:
    """Reads into one reused buffer. With a mapping, a writer that truncated the file would kill us."""

    def __init__(self) -> None:
        self._buffer = np.empty(0, np.uint8)
        self._finite: set[Content] = set()
        self._with_zero_normals: set[Content] = set()

    def read(self, path: Path) -> SceneFile:
        with wire.when_free(lambda: path.open("rb")) as file, ThreadPoolExecutor(_READERS) as background:
            before = documents.stamp(file.fileno())
            version, text_bytes, payload_bytes = _read_header(file, path, size=before[0])
            text = file.read(text_bytes).removeprefix(codecs.BOM_UTF8)
            payload = self._room(payload_bytes)
            reading = _start_reading(file, payload, background)
            metadata = documents.decode(text, Metadata, path)
            summary = xxh3_128_digest(documents.without_generation(text, metadata.generation_id))
            whole = (
                sum(part.result() for part in reading) == payload_bytes
                and documents.stamp(file.fileno()) == before
            )
        require(whole, f"{path} was rewritten while it was being read; replace it by renaming")
        require(
            metadata.schema_version == version,
            f"{path}: schemaVersion {metadata.schema_version} differs from the header's {version}",
        )

        def digest(array: ArrayRecord | None) -> bytes:
            if array is None:
                return b""
            end = array.offset + array.byte_length
            if end > payload_bytes:
                raise ProtocolError(
                    f"{path}: an array ends at {end}, past the payload's {payload_bytes} bytes"
                )
            return xxh3_128_digest(payload[array.offset : end])

        meshes = [Content._make(map(digest, astuple(mesh.attributes))) for mesh in metadata.meshes]
        textures = [digest(texture.pixels) for texture in metadata.textures]
        fingerprint = hashlib.sha256(b"".join(chain([summary], textures, *meshes))).hexdigest()
        scene = SceneFile(metadata, payload, meshes, textures, fingerprint, self._with_zero_normals)
        for mesh, content in zip(metadata.meshes, meshes, strict=True):
            if content not in self._finite:
                _check_finite(scene, mesh, path)
                normals = scene.array(mesh.attributes.corner_normals)
                if np.einsum("ij,ij->i", normals, normals).min(initial=1) <= 1e-16:
                    self._with_zero_normals.add(content)
        self._finite = set(meshes)
        self._with_zero_normals &= self._finite
        return scene

    def _room(self, size: int) -> memoryview:
        if not size <= len(self._buffer) <= 4 * size:
            self._buffer = np.empty(size + size // 4, np.uint8)
        return self._buffer[:size].data


def _read_header(file: BufferedReader, path: Path, size: int) -> tuple[int, int, int]:
    header = file.read(wire.SCENE_HEADER.size)
    require(len(header) == wire.SCENE_HEADER.size, f"{path} is truncated: it has no whole header")
    magic, version, text_bytes, payload_bytes = wire.SCENE_HEADER.unpack(header)
    require(magic == wire.SCENE_MAGIC, f"{path} is not a scene file: its magic is {magic!r}")
    require(version in (1, 2), f"{path} has version {version}; versions 1 and 2 are supported")
    for part, length, limit in (
        ("metadata", text_bytes, documents.MAX_JSON_BYTES),
        ("payload", payload_bytes, MAX_PAYLOAD_BYTES),
    ):
        require(length <= limit, f"{path} has {length:,} bytes of {part}; the limit is {limit:,}")
    expected = len(header) + text_bytes + payload_bytes
    require(size == expected, f"{path} has {size:,} bytes, but its header says {expected:,}")
    return version, text_bytes, payload_bytes


def _start_reading(file: BufferedReader, into: memoryview, background: Executor) -> list[Future[int]]:
    """In parts side by side, which takes about as long as decoding the metadata does meanwhile."""
    if not hasattr(os, "preadv"):
        return [background.submit(file.readinto, into)]
    first, step = file.tell(), max(-(-len(into) // _READERS), _SMALLEST_PART)
    return [
        background.submit(os.preadv, file.fileno(), [into[at : at + step]], first + at)
        for at in range(0, len(into), step)
    ]


def _check_finite(scene: SceneFile, mesh: MeshRecord, path: Path) -> None:
    arrays = mesh.attributes
    floats = {
        "positions": arrays.positions,
        "cornerNormals": arrays.corner_normals,
        "cornerUvs": arrays.corner_uvs,
    }
    for name, where in floats.items():
        if where is not None and not np.isfinite(scene.array(where)).all():
            raise ProtocolError(f"{path}: {name} of mesh {mesh.mesh_id!r} has a number that is not finite")
