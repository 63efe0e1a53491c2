"""The JSON, buffers and accessors of a glTF file. Dense accessors are views of the file, not copies."""

import base64
import functools
import json
import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import unquote, unquote_to_bytes

import msgspec
import numpy as np

from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.common.text import as_text
from deltaview.core.formats.gltf import schema
from deltaview.errors import MissingExtraError
from deltaview.geometry.arrays import Array, as_indices

T = TypeVar("T")

HEADER, CHUNK = struct.Struct("<4sII"), struct.Struct("<I4s")
MAGIC, JSON, BINARY = b"glTF", b"JSON", b"BIN\0"

DRACO, INSTANCING, LIGHTS = "KHR_draco_mesh_compression", "EXT_mesh_gpu_instancing", "KHR_lights_punctual"
TRANSFORM, UNLIT, WEBP = "KHR_texture_transform", "KHR_materials_unlit", "EXT_texture_webp"
LIGHTMAP, VISIBILITY, VARIANTS = "MOZ_lightmap", "KHR_node_visibility", "KHR_materials_variants"
SPECULAR_GLOSSINESS, BASISU = "KHR_materials_pbrSpecularGlossiness", "KHR_texture_basisu"
IMAGE_FORMATS = (WEBP, "EXT_texture_avif", BASISU)
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
LAYERS = [
    f"KHR_materials_{layer}"
    for layer in ("emissive_strength", "clearcoat", "sheen", "specular", "ior", "transmission")
]
EXTENSIONS = {
    DRACO,
    INSTANCING,
    LIGHTMAP,
    LIGHTS,
    SPECULAR_GLOSSINESS,
    TRANSFORM,
    UNLIT,
    VARIANTS,
    VISIBILITY,
}
EXTENSIONS |= {"KHR_mesh_quantization", *IMAGE_FORMATS, *LAYERS, *MESHOPT}
_TYPES = {code: np.dtype(kind) for code, kind in schema.COMPONENTS.items()}


class Asset:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        text, self._binary = _chunks(memoryview(reading.contents()))
        self.document = _document(text)
        self._buffers: dict[int, memoryview] = {}
        self._decompressed: dict[int, memoryview] = {}
        self._arrays: dict[int, Array] = {}

    def resource(self, uri: str) -> memoryview | None:
        """What a data URI or a local path holds; `None` for a missing file or any other address."""
        uri = uri.strip()
        if uri[:5].lower() == "data:":
            kind, _, payload = uri.partition(",")
            try:
                data = base64.b64decode(payload) if kind.endswith(";base64") else unquote_to_bytes(payload)
            except ValueError as error:
                raise DamagedError(f"a data URI is not valid: {error}") from None
            return memoryview(data)
        uri = uri.removeprefix("file://") if uri.startswith("file:///") else uri
        path = self.reading.beside(unquote(uri)) or self.reading.beside(uri)  # not every exporter escapes
        return memoryview(self.reading.contents(path)) if path else None

    def view(self, index: int) -> memoryview:
        view = item(self.document.buffer_views, index, "buffer view")
        name = next((name for name in MESHOPT if name in view.extensions), None) if view.extensions else None
        if name is None or (name not in self.document.extensions_required and self._has_data(view.buffer)):
            return self._range(index, view)
        if index not in self._decompressed:
            self._decompressed[index] = self._decompress(
                index, typed(view.extensions[name], schema.Meshopt, name)
            )
        return self._decompressed[index]

    def array(self, index: int, what: str, widths: Sequence[int] = ()) -> Array:
        """An accessor as (count, width): floats if it is normalised, else as stored. Do not write to it."""
        if index not in self._arrays:
            self.decoded(index, self._stored(index, item(self.document.accessors, index, "accessor")))
        values = self._arrays[index]
        if widths and values.shape[1] not in widths:
            kind = self.document.accessors[index].type
            raise DamagedError(f"accessor {index} is a {kind}, which does not suit {what}")
        return values

    def decoded(self, index: int, values: Array) -> None:
        """Give an accessor its values, as they were stored or decompressed."""
        if self.document.accessors[index].normalized and values.dtype.kind != "f":
            values = np.maximum(values.astype(np.float32) / np.iinfo(values.dtype).max, -1)
        self._arrays[index] = values

    def _range(self, index: int, view: schema.BufferView | schema.Meshopt) -> memoryview:
        data = self._buffer(view.buffer)[view.byte_offset : view.byte_offset + view.byte_length]
        if len(data) < view.byte_length:
            raise DamagedError(f"buffer view {index} reaches past the end of buffer {view.buffer}")
        return data

    def _has_data(self, index: int) -> bool:
        """The buffer that a compressed view falls back on may be a placeholder, or not have been copied."""
        uri = item(self.document.buffers, index, "buffer").uri
        return index in self._buffers or bool(uri and self.resource(uri))

    def _decompress(self, index: int, source: schema.Meshopt) -> memoryview:
        try:
            import meshopt
        except ImportError:
            raise MissingExtraError(f"{self.reading.path} is compressed with meshopt, and", "gltf") from None
        self.reading.claim(source.count * source.byte_stride, f"buffer view {index}")
        data = self._range(index, source)
        try:
            rows = meshopt.decode_gltf_buffer(
                data, source.count, source.byte_stride, source.mode, source.filter
            )
        except (ValueError, RuntimeError) as error:
            raise DamagedError(f"buffer view {index} is not valid meshopt data: {error}") from None
        return memoryview(rows.reshape(-1).view(np.uint8))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = item(self.document.buffers, index, "buffer")
            data = self.resource(buffer.uri) if buffer.uri else self._binary if index == 0 else None
            if data is None:
                lack = f"is {buffer.uri!r}, which is not a file on this machine"
                raise DamagedError(f"buffer {index} {lack if buffer.uri else 'has no data'}")
            if len(data) < buffer.byte_length:
                raise DamagedError(
                    f"buffer {index} is truncated: it has {len(data):,} of {buffer.byte_length:,} bytes"
                )
            self._buffers[index] = data[: buffer.byte_length]
        return self._buffers[index]

    def _stored(self, index: int, accessor: schema.Accessor) -> Array:
        what, sparse = f"accessor {index}", accessor.sparse
        dtype, shape = _TYPES[accessor.component_type], schema.SHAPES[accessor.type]
        if accessor.buffer_view is None:
            self.reading.claim(accessor.count * shape[0] * shape[1] * 4, what)
            values = np.zeros((accessor.count, shape[0] * shape[1]), dtype)
        else:
            values = self._rows(
                accessor.buffer_view, accessor.byte_offset, accessor.count, dtype, shape, what
            )
        if sparse:
            at, new = sparse.indices, sparse.values
            kind = _TYPES[at.component_type]
            rows = self._rows(at.buffer_view, at.byte_offset, sparse.count, kind, (1, 1), what)[:, 0]
            self.reading.claim(values.nbytes, what)
            values = values.copy()
            values[as_indices(rows, accessor.count, f"the sparse indices of {what}")] = self._rows(
                new.buffer_view, new.byte_offset, sparse.count, dtype, shape, what
            )
        return values

    def _rows(
        self, view: int, offset: int, count: int, dtype: np.dtype[Any], shape: tuple[int, int], what: str
    ) -> Array:
        data, (columns, rows) = self.view(view), shape
        used = rows * dtype.itemsize
        column = used if columns == 1 else -(-used // 4) * 4  # a matrix's columns start on whole words
        stride = self.document.buffer_views[view].byte_stride or columns * column
        if stride < columns * column:
            raise DamagedError(f"the rows of {what} are longer than the stride of buffer view {view}")
        if offset + (count and stride * (count - 1) + column * (columns - 1) + used) > len(data):
            raise DamagedError(f"the {count:,} rows of {what} reach past the end of buffer view {view}")
        if columns == 1:
            return np.ndarray((count, rows), dtype, data, offset, (stride, dtype.itemsize))
        strided = np.ndarray((count, *shape), dtype, data, offset, (stride, column, dtype.itemsize))
        return strided.reshape(count, columns * rows)


def item(items: Sequence[T], index: int, what: str) -> T:
    if index >= len(items):
        raise DamagedError(f"it refers to {what} {index}, but has only {len(items)}")
    return items[index]


def typed(value: object, kind: type[T], what: str) -> T:
    """A part of the JSON that the schema left open, checked."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise DamagedError(f"{what} is not valid: {error}") from None


def extension(owner: schema.Record, name: str, kind: type[T]) -> T | None:
    return typed(owner.extensions[name], kind, name) if name in owner.extensions else None


def _chunks(data: memoryview) -> tuple[memoryview, memoryview | None]:
    if data[:4] != MAGIC:
        return data, None
    _, version, length = HEADER.unpack_from(data) if len(data) >= HEADER.size else (0, 2, HEADER.size)
    if version != 2:
        raise DamagedError(f"it is GLB version {version}; export it again as glTF 2.0")
    if length > len(data):
        raise DamagedError(f"it is truncated: it has {len(data):,} of {length:,} bytes")
    chunks: dict[bytes, memoryview] = {}
    start = HEADER.size
    while start + CHUNK.size <= length and len(chunks) < 2:  # JSON, then the buffer; others may follow
        size, kind = CHUNK.unpack_from(data, start)
        start += CHUNK.size + size
        if start > length:
            raise DamagedError("a chunk reaches past the end of the file")
        chunks[kind] = data[start - size : start]
    if JSON not in chunks:
        raise DamagedError("it has no JSON chunk")
    return chunks[JSON], chunks.get(BINARY)


def _document(data: memoryview) -> schema.Document:
    text = as_text(data).rstrip("\0")
    try:
        try:
            document = _checked(functools.partial(msgspec.json.decode, text))
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:  # exporters in Python write NaN and Infinity, which JSON does not have
            document = _checked(functools.partial(msgspec.convert, json.loads(text)))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise DamagedError(f"it is not valid glTF: {error}") from None
    if unknown := [name for name in document.extensions_required if name not in EXTENSIONS]:
        raise DamagedError(
            f"it requires {' and '.join(unknown)}, which deltaview does not support; export it again without"
        )
    return document


def _checked(decode: Callable[..., Any]) -> schema.Document:
    about = decode(type=schema.Versioned, strict=False).asset
    if not about.version.startswith("2.") or about.min_version != "2.0":
        version = about.min_version if about.version.startswith("2.") else about.version
        raise DamagedError(f"it needs glTF {version}; export it again as glTF 2.0")
    document: schema.Document = decode(type=schema.Document, strict=False)
    return document
