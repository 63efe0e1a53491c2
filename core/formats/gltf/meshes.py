"""glTF's primitives as geometries."""

import re
from dataclasses import dataclass

import numpy as np

from deltaview.core.formats.common.normals import shade_flat
from deltaview.core.formats.common.reading import DamagedError
from deltaview.core.formats.common.repair import sound_mesh, sound_streams
from deltaview.core.formats.common.streams import named_stream, srgb_rows, stream_name
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.asset import DRACO, Asset, extension, item
from deltaview.errors import MissingExtraError
from deltaview.geometry.arrays import Array, as_indices
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Lines, Points

_BUILT_IN = {"NORMAL": ("normal", (3,)), "TANGENT": ("tangent", (4,)), "COLOR_0": ("color", (3, 4))}
_UV = re.compile(r"TEXCOORD_([0-9]{1,3})")


@dataclass(frozen=True, slots=True, eq=False)
class Vertices:
    """The rows of a primitive's accessors that its geometry holds."""

    asset: Asset
    count: int
    kept: Array | None

    @property
    def held(self) -> int:
        return self.count if self.kept is None else len(self.kept)

    def read(self, index: int, what: str, widths: tuple[int, ...] = ()) -> Array:
        values = self.asset.array(index, what, widths)
        if len(values) != self.count:
            raise DamagedError(f"{what} has {len(values):,} rows, but POSITION has {self.count:,}")
        values = values if self.kept is None else values[self.kept]
        self.asset.reading.claim(4 * values.size, what)  # any number of primitives can name one accessor
        return values


def build_geometry(
    asset: Asset, primitive: schema.Primitive, uv_sets: tuple[int, ...]
) -> tuple[Geometry, Vertices]:
    if compressed := _compressed(asset, primitive):
        indices = _decompress(asset, primitive, compressed)
    else:
        indices = None if primitive.indices is None else asset.array(primitive.indices, "indices", (1,))[:, 0]
    count = len(asset.array(primitive.attributes["POSITION"], "POSITION", (3,)))
    asset.reading.claim(12 * (count if indices is None else len(indices)), "a primitive")
    kept = None
    if indices is not None and primitive.mode == schema.POINTS:
        kept = as_indices(indices, count, "indices")
    elif indices is not None and len(indices) < count:  # primitives often share one long list of vertices
        kept, indices = np.unique(as_indices(indices, count, "indices"), return_inverse=True)
    vertices = Vertices(asset, count, kept)
    positions = vertices.read(primitive.attributes["POSITION"], "POSITION")
    streams = _streams(vertices, primitive.attributes, uv_sets)
    if primitive.mode == schema.POINTS:
        return Points(positions, **sound_streams(asset.reading.warn, streams)), vertices
    elements = _elements(primitive.mode if not compressed else schema.TRIANGLES, indices, count)
    if primitive.mode < schema.TRIANGLES:
        return Lines(positions, elements, **sound_streams(asset.reading.warn, streams)), vertices
    mesh = sound_mesh(asset.reading.warn, positions, elements, streams)
    if "normal" not in mesh:
        shade_flat(mesh)
    return mesh, vertices


def own_streams(vertices: Vertices, attributes: dict[str, int]) -> dict[str, Array]:
    """An application's attributes: `_HEAT` becomes `heat`."""
    streams: dict[str, Array] = {}
    for semantic, index in attributes.items():
        if semantic.startswith(("_", "COLOR_")) and semantic not in _BUILT_IN:
            name, rows = semantic.removeprefix("_"), vertices.read(index, semantic)
            exact = vertices.asset.document.accessors[index].name or ""  # as `dv.save` names them
            is_exact = exact and exact.upper().rstrip("_") == name.upper().rstrip("_")
            name, values = named_stream(exact if is_exact else stream_name(name.lower()), rows, streams)
            streams[name] = values
    return streams


def _streams(vertices: Vertices, attributes: dict[str, int], uv_sets: tuple[int, ...]) -> dict[str, Array]:
    streams = own_streams(vertices, attributes)
    for semantic, (name, widths) in _BUILT_IN.items():
        if semantic in attributes and (name != "tangent" or "NORMAL" in attributes):
            values = vertices.read(attributes[semantic], semantic, widths)
            streams[name] = srgb_rows(values) if name == "color" else values
    sets = {int(match[1]): attributes[match[0]] for match in map(_UV.fullmatch, attributes) if match}
    for place, number in enumerate(dict.fromkeys([*uv_sets, *sorted(sets)])):
        if number in sets:
            streams[f"uv{place or ''}"] = vertices.read(sets[number], f"TEXCOORD_{number}", (2,))
    return streams


def _elements(mode: int, indices: Array | None, count: int) -> Array:
    """The (S, 2) segments or (T, 3) triangles of a list, loop, strip or fan."""
    run = np.arange(count, dtype=np.int32) if indices is None else indices
    match mode:
        case schema.LINE_LOOP:
            return np.stack([run, np.roll(run, -1)], axis=1)
        case schema.LINE_STRIP:
            return np.stack([run[:-1], run[1:]], axis=1)
        case schema.TRIANGLE_STRIP:
            triangles = np.stack([run[:-2], run[1:-1], run[2:]], axis=1)
            triangles[1::2, 1:] = triangles[1::2, :0:-1]
            return triangles
        case schema.TRIANGLE_FAN:
            return np.stack([run[1:-1], run[2:], run[:1].repeat(len(run[2:]))], axis=1)
    arity = 2 if mode == schema.LINES else 3
    return run[: len(run) - len(run) % arity].reshape(-1, arity)


def _compressed(asset: Asset, primitive: schema.Primitive) -> schema.Draco | None:
    """A file can hold a primitive both ways; the plain one needs no extra, and no decoding."""
    if DRACO not in primitive.extensions:
        return None
    accessors = (item(asset.document.accessors, at, "accessor") for at in primitive.attributes.values())
    plain = DRACO not in asset.document.extensions_required and all(
        accessor.buffer_view is not None for accessor in accessors
    )
    return None if plain else extension(primitive, DRACO, schema.Draco)


def _decompress(asset: Asset, primitive: schema.Primitive, compressed: schema.Draco) -> Array | None:
    """Hand the attributes to their accessors, and return the indices."""
    try:
        import DracoPy
    except ImportError:
        raise MissingExtraError(f"{asset.reading.path} is compressed with Draco, and", "draco") from None
    data = bytes(asset.view(compressed.buffer_view))
    try:
        decoded = DracoPy.decode(data)
    except Exception as error:
        raise DamagedError(f"buffer view {compressed.buffer_view} is not valid Draco: {error}") from None
    arrays = {attribute["unique_id"]: attribute["data"] for attribute in decoded.attributes}
    for semantic, index in primitive.attributes.items():
        if semantic in compressed.attributes:
            item(asset.document.accessors, index, "accessor")
            if arrays.get(compressed.attributes[semantic]) is None:
                raise DamagedError(f"the Draco data in buffer view {compressed.buffer_view} lacks {semantic}")
            asset.decoded(index, arrays[compressed.attributes[semantic]])
    return np.ravel(decoded.faces) if hasattr(decoded, "faces") else None
