"""Writing binary PLY, which can hold every stream."""

import re
from typing import IO

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, merged
from deltaview.core.formats.common.streams import flipped
from deltaview.core.formats.common.writing import WorldMesh, Writing
from deltaview.core.formats.ply.reader import CORNER
from deltaview.core.formats.ply.reader import SPELLINGS as _S
from deltaview.core.formats.ply.tables import TYPES, Columns, Ragged
from deltaview.geometry.arrays import Array
from deltaview.geometry.stream import Domain

SPELLINGS = {**_S, "color": ("red green blue alpha",)}
_TYPE_NAMES = {np.dtype(code): name for name, code in TYPES.items()}


def write(writing: Writing) -> None:
    shapes = [_drawn_faces(part) for part in writing.parts()]
    shape = merged(shapes)
    for name in sorted({name for each in shapes for name in each.streams} - shape.streams.keys()):
        writing.leave_out(f"the stream {name!r}, which not every object has")
    vertex: Columns = dict(zip("xyz", shape.positions.T, strict=True))
    face: Columns = {"vertex_indices": Ragged(shape.sizes, shape.corners.astype(np.int32))}
    for name, (array, domain) in shape.streams.items():
        if domain is Domain.CORNER:
            key, array = ("texcoord", flipped(array)) if name == "uv" else (CORNER + name, array)
            _put(face, key, Ragged(shape.sizes * np.prod(array.shape[1:], dtype=int), _narrow(array).ravel()))
        else:
            _put_stream(vertex if domain is Domain.VERTEX else face, name, array)
    elements = {"vertex": vertex}
    if len(shape.sizes):
        elements["face"] = face
    if len(shape.segments):
        elements["edge"] = dict(zip(("vertex1", "vertex2"), shape.segments.T.astype(np.int32), strict=True))
    with writing.create(writing.path.name) as file:
        _write_tables(file, elements)


def _drawn_faces(part: WorldMesh) -> GeometryArrays:
    subsets = [obj.faces for obj in part.objects if obj.faces is not None]
    return part.shape.subset(np.concatenate(subsets)) if subsets else part.shape


def _put_stream(columns: Columns, name: str, array: Array) -> None:
    if name == "color" and np.allclose(array * 255, eight := np.rint(array * 255).clip(0, 255), 0, 1e-4):
        array = eight.astype(np.uint8)  # which more programs read than floats
    if name in SPELLINGS:
        columns.update(
            zip(
                SPELLINGS[name][0].split(), _narrow(flipped(array) if name == "uv" else array).T, strict=False
            )
        )
    else:
        array = _narrow(array)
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


def _narrow(array: Array) -> Array:
    return array.astype(np.float32) if array.dtype == np.float64 else array


def _write_tables(file: IO[bytes], elements: dict[str, Columns]) -> None:
    header, bodies = ["ply", "format binary_little_endian 1.0"], []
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
