"""Point clouds as text: a line for each point, with x, y and z and then any other columns."""

import re

import numpy as np

from deltaview.core.formats.common.axes import unoriented_scene
from deltaview.core.formats.common.colors import unit_colors
from deltaview.core.formats.common.reading import Bytes, DamagedError, Reading
from deltaview.core.formats.common.repair import sound_streams
from deltaview.core.formats.common.streams import stream_name
from deltaview.core.formats.common.text import TextBlock, as_text, scanned, text_start
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Points
from deltaview.shaders.surfaces import PBR, Unlit

SUFFIXES = (".xyz", ".xyzn", ".xyzrgb", ".pts")

_NUMBER = rb'"?[-+]?(?:[.,]?\d|nan|inf)[^\s;,]*'
_POINT = re.compile(
    rb"(?i)(?:\A|(?<=[\r\n]))[ \t]*(?:" + _NUMBER + rb"[ \t;,]+){2}" + _NUMBER + rb"[^\r\n#]*"
)
_DECIMAL_COMMAS = re.compile(rb'(?i)\s*(?:"?[-+]?\d+(?:,\d+)?(?:e[-+]?\d+)?"?(?:[\s;]+|$)){3,}')
_LONGEST_HEADER = 1 << 16
_NAMES = {
    "position": ("x y z",),
    "normal": ("nx ny nz", "normal_x normal_y normal_z"),
    "color": ("r g b", "red green blue", "rf gf bf"),
}


def read(reading: Reading) -> Scene:
    data = reading.contents()
    start = text_start(data)
    head = data[start : start + _LONGEST_HEADER]
    if not (first := _POINT.search(head)):
        raise DamagedError("it has no line that starts with x, y and z")
    names = _column_names(head[: first.start()])
    data = _with_spaces(data, first[0])
    width = len(data[start + first.start() : start + first.end()].split())
    table = np.concatenate(list(scanned(reading, data, start + first.start(), lambda b: _rows(b, width))))
    streams = _named(table, names) or _guessed(table)
    if "color" in streams:
        streams["color"] = unit_colors(streams["color"])
    scene, positions = unoriented_scene("z"), streams.pop("position")
    cloud = Points(positions, **sound_streams(reading.warn, streams))
    scene.add(cloud, PBR() if "normal" in cloud else Unlit(), name=reading.path.stem)
    return scene


def _with_spaces(data: Bytes, line: bytes) -> Bytes:
    """Commas are decimal points where something else parts the numbers of the first `line`."""
    if not re.search(rb'[,;"]', line):
        return data
    decimal = b";" in line or _DECIMAL_COMMAS.fullmatch(line)
    return data[:].translate(bytes.maketrans(b',;"', b".  " if decimal else b"   "))


def _rows(block: TextBlock, width: int) -> Array:
    """A line with one word is a count, which PTS has before each scan."""
    words = block.table(np.ones(len(block), bool), skip=0)
    for line in np.flatnonzero((words.counts != width) & (words.counts != 1))[:1]:
        raise block.fault(line, f"it has {words.counts[line]} numbers, but the first point has {width}")
    return np.reshape(block.numbers(words)[(words.counts == width).repeat(words.counts)], (-1, width))


def _column_names(header: bytes) -> list[str]:
    """From the line that has x, y and z. A damaged first point must not pass for part of the header."""
    names: list[str] = []
    for number, line in enumerate(as_text(header).splitlines(), 1):
        words = re.split(
            r"[,;\t]" if re.search(r"[,;\t]", line) else r" +", line.lstrip("/#% ").strip(",;\t ")
        )
        words = [word.strip(' "') for word in words]
        numbers = [word for word in words if re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", word)]
        if {word.lower() for word in words} >= {"x", "y", "z"}:
            names = words
        elif len(numbers) >= max(len(words) - 1, 2) and not line.lstrip().startswith(("#", "//")):
            raise DamagedError(f"line {number}: {line[:60]!r} does not start with three plain numbers")
    return names


def _named(table: Array, names: list[str]) -> dict[str, Array]:
    places = {name.lower(): place for place, name in enumerate(names)}
    streams: dict[str, Array] = {}
    for stream, spellings in _NAMES.items() if len(names) == table.shape[1] else ():
        for triple in map(str.split, spellings):
            if stream not in streams and places.keys() >= set(triple):
                streams[stream] = table[:, [places.pop(name) for name in triple]]
    if "position" not in streams:
        return {}
    for place in places.values():
        streams[stream_name(names[place], streams)] = table[:, place]
    return streams


def _guessed(table: Array) -> dict[str, Array]:
    """Three columns of unit length are normals, and three more in a colour's range are colours."""
    streams, free = {"position": table[:, :3]}, list(range(3, table.shape[1]))
    for stream, suits in (("normal", _are_normals), ("color", _are_colors)):
        triples = [[at, at + 1, at + 2] for at in reversed(free) if {at + 1, at + 2} <= set(free)]
        if triple := next((triple for triple in triples if suits(table[:, triple])), None):
            streams[stream], free = table[:, triple], [at for at in free if at not in triple]
    return streams | {"intensity" if len(free) == 1 else f"column{at + 1}": table[:, at] for at in free}


def _are_normals(values: Array) -> bool:
    """Pure red, green and blue have unit length too, but are never negative or fractions."""
    lengths = np.nan_to_num(np.einsum("ij,ij->i", values, values))
    is_unit = (np.abs(lengths - 1) < 0.02) | (lengths == 0)
    return bool(is_unit.all() and ((values < 0) | (values % 1 > 0)).any())


def _are_colors(values: Array) -> bool:
    values = np.nan_to_num(values)
    return bool(
        values.min() >= 0 and (values.max() <= 1 or (values.max() < 1 << 16 and not (values % 1).any()))
    )
