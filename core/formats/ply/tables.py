"""The elements of a PLY file as columns. A text body becomes float64s, and is then read like a binary one."""

import re
import struct
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.formats.common.reading import Bytes, DamagedError, Reading
from deltaview.core.formats.common.text import TextBlock, as_text, scanned, text_start
from deltaview.geometry.arrays import Array, copy_into
from deltaview.geometry.rows import runs
from deltaview.threads import by_blocks

TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
TYPES |= {"float": "f4", "double": "f8"}

_TYPES = {name: np.dtype(code) for name, code in TYPES.items()}
_TYPES |= {kind.name: kind for kind in (*_TYPES.values(), np.dtype("i8"), np.dtype("u8"))}
_ORDERS: dict[str, Any] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r|\Z)")


class Ragged(NamedTuple):
    """A list property: its length in each row, and all its values."""

    sizes: Array
    values: Array


Columns = dict[str, Array | Ragged]


class _Property(NamedTuple):
    name: str
    declared: np.dtype[Any]
    stored: np.dtype[Any]
    length: np.dtype[Any] | None
    """How a list's length is stored."""


@dataclass(slots=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)

    def truncated(self) -> DamagedError:
        return DamagedError(
            f"it is truncated or damaged: its {self.count:,} {self.name} rows do not fit in it"
        )


def read_tables(reading: Reading) -> tuple[dict[str, Columns], list[str]]:
    """Each element's columns, and the comments."""
    data = reading.contents()
    start = text_start(data)
    if not re.match(rb"(?i)\s*ply\s", data[start : start + 80]):
        raise DamagedError("it does not begin with 'ply'")
    if not (end := _END.search(data)):
        raise DamagedError("it is truncated: its header has no 'end_header'")
    text, elements, comments = _header(as_text(data[: end.start()]))
    body = memoryview(data)[end.end() :]
    if text:
        body = np.concatenate(list(scanned(reading, data, end.end(), _all_numbers))).view(np.uint8).data
    tables, offset = {}, 0
    for element in elements:
        stored, offset = _uniform(element, body, offset) or _ragged(element, body, offset)
        tables[element.name] = {
            item.name: _as_declared(stored[item.name], item) for item in element.properties
        }
    if offset < len(body) and (text or bytes(body[offset:]).strip(b"\0\r\n ")):
        raise DamagedError("it holds more data than its header describes")
    return tables, comments


def take_columns(columns: Columns, names: str) -> Array | None:
    """The scalar properties `names`, in any case, moved out of `columns` into one array; or `None`."""
    spelled = {name.lower(): name for name in columns} | {name: name for name in columns}
    keys = [spelled.get(name, name) for name in names.split()]
    found = [column for key in keys if isinstance(column := columns.get(key), np.ndarray)]
    if len(found) < len(keys):
        return None
    for key in keys:
        del columns[key]
    table = np.empty((len(found[0]), len(found)), np.result_type(*found))
    by_blocks(lambda rows: np.stack([column[rows] for column in found], axis=1, out=table[rows]), len(table))
    return table


def _header(header: str) -> tuple[bool, list[_Element], list[str]]:
    form, elements, comments = None, list[_Element](), []

    def stored(name: str) -> np.dtype[Any]:
        return np.dtype(float) if form == "ascii" else _TYPES[name].newbyteorder(_ORDERS[form or ""])

    for line in re.split(r"[\r\n]+", header.replace("\0", "").strip())[1:]:
        match line.split():
            case ["format", name, _] if name in _ORDERS and not form:
                form = name
            case ["element", name, count] if form and re.fullmatch(r"[0-9]{1,18}", count):
                elements.append(_Element(name, int(count)))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(_Property(name, _TYPES[kind], stored(kind), None))
            case ["property", name, kind] if elements and kind in _TYPES:  # as in the format's own examples
                elements[-1].properties.append(_Property(name, _TYPES[kind], stored(kind), None))
            case ["property", "list", length, kind, name] if elements and {length, kind} <= _TYPES.keys():
                elements[-1].properties.append(_Property(name, _TYPES[kind], stored(kind), stored(length)))
            case ["format" | "element" | "property", *_]:
                raise DamagedError(f"its header has a line that is not valid there: {line[:80]!r}")
            case _:
                comments.append(line.strip())
    return form == "ascii", elements, comments


def _all_numbers(lines: TextBlock) -> Array:
    return lines.numbers(lines.table(np.ones(len(lines), bool), skip=0))


def _uniform(element: _Element, body: Bytes | memoryview, start: int) -> tuple[Columns, int] | None:
    """Views of the columns, and where they end, if every list is as long as in the first row."""
    places, stride = [], 0
    for _, _, stored, length in element.properties:
        size = 1 if length is None else _length(element, body, start + stride, length) if element.count else 0
        places.append((stride, size))
        stride += size * stored.itemsize + (0 if length is None else length.itemsize)
    stop = start + element.count * stride
    if stop > len(body):
        return None
    columns: Columns = {}
    for (name, _, stored, length), (place, size) in zip(element.properties, places, strict=True):
        at = start + place if element.count else 0
        if length is None:
            columns[name] = np.ndarray(element.count, stored, body, at, (stride,))
            continue
        sizes = np.ndarray(element.count, length, body, at, (stride,))
        if (sizes != size).any():
            return None
        row = f"V{size * stored.itemsize}"  # whole rows copy several times faster than their items
        rows = np.ndarray(
            element.count if size else 0, row, body, at + length.itemsize if size else 0, (stride,)
        )
        packed = np.empty(len(rows), row)
        copy_into(packed, rows)
        values = packed.view(stored) if size else np.empty(0, stored)
        columns[name] = Ragged(np.broadcast_to(size, element.count), values)
    return columns, stop


def _ragged(element: _Element, body: Bytes | memoryview, start: int) -> tuple[Columns, int]:
    least = sum(
        (stored if length is None else length).itemsize for _, _, stored, length in element.properties
    )
    if start + element.count * least > len(body):
        raise element.truncated()
    places, stop = _row_starts(element, body, start)
    columns: Columns = {}
    for name, _, stored, length in element.properties:
        if length is None:
            columns[name] = _gather(body, places, stored)
            places += stored.itemsize
        else:
            sizes = _gather(body, places, length).astype(np.intp)
            places += length.itemsize
            items = places.repeat(sizes) + runs(0 * sizes, sizes) * stored.itemsize
            columns[name] = Ragged(sizes, _gather(body, items, stored))
            places += sizes * stored.itemsize
    return columns, stop


def _row_starts(element: _Element, body: Bytes | memoryview, at: int) -> tuple[Array, int]:
    """Where each row starts depends on all rows before it, so this one walk cannot be left to NumPy."""
    lists, gap = [], 0
    for _, _, stored, length in element.properties:
        if length is None:
            gap += stored.itemsize
        else:
            lists.append((gap, _reader(length).unpack_from, length.itemsize, stored.itemsize))
            gap = 0
    starts = []
    try:
        for _ in range(element.count):
            starts.append(at)
            for skipped, unpack, head, item in lists:
                (size,) = unpack(body, at + skipped)
                if size < 0 or size % 1:
                    raise element.truncated()
                at += skipped + head + int(size) * item
            at += gap
    except (struct.error, OverflowError):
        raise element.truncated() from None
    if at > len(body):
        raise element.truncated()
    return np.array(starts, np.intp), at


def _reader(kind: np.dtype[Any]) -> struct.Struct:
    code = {"l": "q", "L": "Q"}.get(kind.char, kind.char) if kind.itemsize == 8 else kind.char
    return struct.Struct(kind.byteorder.replace("|", "=") + code)


def _length(element: _Element, body: Bytes | memoryview, at: int, kind: np.dtype[Any]) -> int:
    size = _reader(kind).unpack_from(body, at)[0] if at + kind.itemsize <= len(body) else -1
    if not 0 <= size <= len(body):
        raise element.truncated()
    return int(size)


def _gather(body: Bytes | memoryview, places: Array, kind: np.dtype[Any]) -> Array:
    return np.ndarray(max(len(body) - kind.itemsize + 1, 0), kind, body, strides=(1,))[places]


def _as_declared(column: Array | Ragged, item: _Property) -> Array | Ragged:
    """Floats from text stay float64: `float` says nothing of how many digits they have."""
    if isinstance(column, Ragged):
        return column._replace(values=np.asarray(_as_declared(column.values, item)))
    if item.declared.kind == column.dtype.kind:
        return column.astype(column.dtype.newbyteorder("="), copy=False)
    whole = column.astype(item.declared)
    if (whole != column).any():
        raise DamagedError(
            f"{item.name} holds {column[whole != column][0]:g}, which is not a {item.declared}"
        )
    return whole
