"""Writing binary PLY, which can hold every stream."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from typing import IO

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray, merged
from deltaview.core.formats.common.flattening import WorldMesh, image_beside, tinted, world_meshes
from deltaview.core.formats.common.streams import flipped
from deltaview.core.formats.common.writing import Writing
from deltaview.core.formats.ply import colors
from deltaview.core.formats.ply.reader import CORNER, SPELLINGS, TEXTURE_NUMBER
from deltaview.core.formats.ply.tables import TYPES, Columns, Ragged
from deltaview.geometry.arrays import Array
from deltaview.geometry.checks import WIDTHS
from deltaview.geometry.stream import Domain

_TYPE_NAMES = {np.dtype(code): name for name, code in TYPES.items()}
_PROPERTIES = {
    name: spellings[0].split() for name, spellings in {**SPELLINGS, "color": colors.SPELLINGS}.items()
}
_GROUPS = [*chain(*SPELLINGS.values()), *colors.SPELLINGS, *colors.PACKED, colors.HARMONICS]
"""Properties that mean something to a reader where it finds them together."""


def write(writing: Writing) -> None:
    with writing.create(writing.path.name) as file:
        images: dict[object, str] = {}
        shapes = [_textured(writing, mesh, images) for mesh in world_meshes(writing)]
        comments = [writing.up_note, *(f"TextureFile {name}" for name in images.values())]
        _write_tables(file, _elements(writing, shapes, bool(images)), list(filter(None, comments)))


def _textured(writing: Writing, mesh: WorldMesh, images: dict[object, str]) -> GeometryArrays:
    """With each face's texture as MeshLab numbers them."""
    numbers = np.full(len(mesh.arrays.sizes), -1, np.int32)
    for _, shader, faces, textured in mesh.pieces:
        if not (shader and (texture := shader.color_map)):
            continue
        if not (textured and len(faces)) or (texture.uv, texture.transform) != ("uv", (1, 0, 0, 0, 1, 0)):
            writing.leave_out("a color_map that is transformed, or is not on the uv of faces")
            continue
        name = image_beside(writing, texture, "color_map", images)
        numbers[faces] = list(images.values()).index(name)
        if not np.allclose([*shader.color, shader.opacity], 1):
            writing.leave_out("the colour that multiplies a color_map")
    if numbers.max(initial=-1) >= 0:
        streams = mesh.arrays.streams | {TEXTURE_NUMBER: StreamArray(numbers, Domain.FACE)}
        mesh = mesh._replace(arrays=replace(mesh.arrays, streams=streams))
    return tinted(writing, mesh, kept=("color_map",))


def _elements(writing: Writing, shapes: list[GeometryArrays], textured: bool) -> dict[str, Columns]:
    if len({bool(len(each.sizes) or len(each.segments)) for each in shapes if len(each.positions)}) > 1:
        writing.leave_out("points beside faces or lines")
        shapes = [each for each in shapes if len(each.sizes) or len(each.segments)]
    for each in shapes if textured else ():
        each.streams.setdefault(
            TEXTURE_NUMBER, StreamArray(np.full(len(each.sizes), -1, np.int32), Domain.FACE)
        )
        each.streams.setdefault("uv", StreamArray(np.zeros((len(each.positions), 2)), Domain.VERTEX))
    shape = merged(shapes)
    for name in sorted({name for each in shapes for name in each.streams} - shape.streams.keys()):
        writing.leave_out(f"the stream {name!r}, which not every object has")
    if (
        len(shape.segments)
        and "color" in shape.streams
        and shape.streams["color"].domain is not Domain.VERTEX
    ):
        writing.leave_out("the colours of lines beside faces that have their own")
    vertex: Columns = dict(zip("xyz", shape.positions.T, strict=True))
    face: Columns = {"vertex_indices": Ragged(shape.sizes, shape.corners.astype(np.int32))}
    for name, (array, domain) in shape.streams.items():
        if domain is Domain.CORNER:
            key, array = ("texcoord", flipped(array)) if name == "uv" else (CORNER + name, array)
            _put(
                face,
                key,
                Ragged(
                    shape.sizes * np.prod(array.shape[1:], dtype=int),
                    (array.astype(np.float32) if name in WIDTHS else array).ravel(),
                ),
            )
        else:
            if name not in _PROPERTIES and _is_misread(name, shape.streams):
                writing.leave_out(f"the name of the stream {name!r}, which becomes {name + '_'!r}")
                name += "_"
            _put_stream(vertex if domain is Domain.VERTEX else face, name, array)
    elements = {"vertex": vertex}
    if len(shape.sizes):
        elements["face"] = face
    if len(shape.segments):
        elements["edge"] = dict(zip(("vertex1", "vertex2"), shape.segments.T.astype(np.int32), strict=True))
    return elements


def _is_misread(name: str, streams: Collection[str]) -> bool:
    """Whether a reader would take a stream for part of a position, a normal, a UV or a colour."""
    own = {other.lower() for other in streams}
    written = {"x", "y", "z", *(part for other in own & _PROPERTIES.keys() for part in _PROPERTIES[other])}
    groups = [group.split() for group in _GROUPS]
    if name in written or (name.lower() == "alpha" and "color" in streams):
        return True
    return any(name.lower() in group and own >= set(group[:3]) for group in groups)


def _put_stream(columns: Columns, name: str, array: Array) -> None:
    if name == "color" and np.allclose(array * 255, eight := np.rint(array * 255).clip(0, 255), 0, 1e-4):
        array = eight.astype(np.uint8)  # which more programs read than floats
    if name in _PROPERTIES:
        array = flipped(array) if name == "uv" else array
        rows = array.astype(np.float32) if array.dtype.kind == "f" else array
        columns.update(zip(_PROPERTIES[name], rows.T, strict=False))
    else:
        _put(
            columns,
            name,
            array if array.ndim == 1 else Ragged(np.full(len(array), array.shape[1]), array.ravel()),
        )


def _put(columns: Columns, name: str, column: Array | Ragged) -> None:
    name = re.sub(r"\s", "_", name)
    while name in columns:
        name += "_"
    columns[name] = column


def _write_tables(file: IO[bytes], elements: dict[str, Columns], comments: list[str]) -> None:
    header, bodies = ["ply", "format binary_little_endian 1.0", *(f"comment {line}" for line in comments)], []
    for element, columns in elements.items():
        fields: list[Ragged] = []
        lines = []
        for name, column in columns.items():
            if isinstance(column, Ragged):
                lengths = column.sizes.astype(np.uint8 if column.sizes.max(initial=0) < 256 else np.int32)
                fields += [Ragged(np.ones(len(lengths), int), lengths), column]
                lines.append(
                    f"property list {_TYPE_NAMES[lengths.dtype]} {_TYPE_NAMES[column.values.dtype]} {name}"
                )
            else:
                fields.append(Ragged(np.ones(len(column), int), column))
                lines.append(f"property {_TYPE_NAMES[column.dtype]} {name}")
        header += [f"element {element} {len(fields[0].sizes)}", *lines]
        bodies.append(_interleaved(fields))
    file.write("\n".join([*header, "end_header\n"]).encode())
    file.writelines(body.data for body in bodies)


def _interleaved(fields: list[Ragged]) -> Array:
    """The bytes of all fields, row after row."""
    lengths = np.stack([sizes * values.itemsize for sizes, values in fields], axis=1)
    raw = [
        np.ascontiguousarray(values, values.dtype.newbyteorder("<")).view(np.uint8) for _, values in fields
    ]
    if len(lengths) and (lengths == lengths[0]).all():
        return np.hstack([data.reshape(len(lengths), -1) for data in raw]).ravel()
    owner = np.tile(np.arange(len(fields), dtype=np.uint16), len(lengths)).repeat(lengths.ravel())
    body = np.empty(len(owner), np.uint8)
    for number, data in enumerate(raw):
        body[owner == number] = data
    return body
