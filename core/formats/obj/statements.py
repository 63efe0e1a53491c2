"""The statements of an OBJ file as flat arrays."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deltaview.core.formats.common.reading import Bytes, DamagedError, Reading
from deltaview.core.formats.common.text import SPACE, TextBlock, WordTable, parsed, scanned, text_start
from deltaview.geometry.arrays import Array
from deltaview.threads import in_parallel

POOLS = {b"v": ("vertex", 3), b"vt": ("texture coordinate", 1), b"vn": ("normal", 3), b"vc": ("colour", 3)}
"""What a corner's three indices point into, and vertex colours; with the fewest numbers that each takes."""
ELEMENTS = (b"f", b"l", b"p")

FREE_FORM = ("curv", "surf", "bsp", "bzp", "cdc", "cdp")

_SETTINGS = (b"o", b"g", b"s", b"usem", b"mtll", b"call", *map(str.encode, FREE_FORM))
_SLASH = ord("/")
_CONTINUED = re.compile(rb"(?m)^[ \t]*(?:v[tn]?|fo|[flp])[ \t](?:[^\n\\#]*\\\r?\n)+")


class NumberRows(NamedTuple):
    """Lines of numbers: how many are on each, and all of them."""

    counts: Array
    values: Array

    @classmethod
    def joined(cls, blocks: "list[NumberRows]") -> "NumberRows":
        values = [block.values for block in blocks]
        if values[0].ndim == 2 and max(map(len, values)) == 3:
            values = [rows if len(rows) == 3 else np.pad(rows, ((0, 2), (0, 0))) for rows in values]
        return cls(_concatenated([block.counts for block in blocks]), _concatenated(values))

    def columns(self, start: int, width: int, default: float) -> Array:
        """`width` numbers of each line, from its `start`, padded with `default`."""
        counts, values = self
        if len(counts) and counts.min() == counts.max() >= start + width:
            return values.reshape(len(counts), -1)[:, start : start + width]
        places = np.arange(start, start + width)
        found = values.take((np.cumsum(counts) - counts)[:, None] + places, mode="clip")
        return np.where(places < counts[:, None], found, default)


@dataclass(slots=True)
class Statements:
    keywords: Array
    """One for each line that is not blank; the numbers of `settings` count these."""
    rows: dict[bytes, NumberRows]
    """An element's values are (1 or 3, corners): indices into the `POOLS` from 0, or -1 for none."""
    settings: list[tuple[int, str, str]]
    polypaint: list[bytes]
    """ZBrush's `#MRGB` comments: mask, red, green and blue for each vertex, in hexadecimal."""

    @classmethod
    def of(cls, reading: Reading) -> "Statements":
        data = reading.contents()
        start = text_start(data)
        try:
            blocks = list(scanned(reading, data, start, _scan))
        except DamagedError:  # a backslash is no number; looking for one first would slow every file
            if (joined := _joined(data)) is data:
                raise
            blocks = list(scanned(reading, joined, start, _scan))
        firsts = np.cumsum([0, *(len(block.keywords) for block in blocks)]).tolist()
        whole = cls(
            np.concatenate([block.keywords for block in blocks]),
            {key: NumberRows.joined([block.rows[key] for block in blocks]) for key in (*POOLS, *ELEMENTS)},
            [
                (first + n, key, value)
                for first, b in zip(firsts, blocks, strict=False)
                for n, key, value in b.settings
            ],
            [digits for block in blocks for digits in block.polypaint],
        )
        for element in ELEMENTS:
            whole._resolve(element)
        return whole

    def lines(self, keyword: bytes) -> Array:
        return np.flatnonzero(_equal(self.keywords, keyword))

    def _resolve(self, element: bytes) -> None:
        sizes, corners = self.rows[element]
        for indices, (pool, (what, _)) in zip(corners, POOLS.items(), strict=False):
            count, required = len(self.rows[pool].counts), pool == b"v"
            if not (count or required):
                indices[:] = 0  # some exporters number what they never wrote
            faults = indices[:0]
            if (least := indices.min(initial=1)) < 0:
                before = np.searchsorted(self.lines(pool), self.lines(element)).repeat(sizes)
                faults = indices[indices < -before]
                indices += np.where(indices < 0, before + 1, 0)
                least = indices.min()
            if not len(faults) and not required <= least <= indices.max(initial=1) <= count:
                faults = indices[(indices < required) | (indices > count)]
            if len(faults):
                raise DamagedError(
                    f"an '{element.decode()}' statement refers to {what} {faults[0]}, "
                    f"but there are {count:,}, numbered from 1"
                )
            indices -= 1


def _concatenated(parts: list[Array]) -> Array:
    """Along the last axis, on several cores: most of the cost is in touching fresh memory."""
    stops = np.cumsum([part.shape[-1] for part in parts])
    whole = np.empty((*parts[0].shape[:-1], stops[-1]), parts[0].dtype)
    copies = [pair for pair in zip(np.split(whole, stops[:-1], axis=-1), parts, strict=True) if pair[1].size]
    list(in_parallel(lambda pair: np.copyto(*pair), copies))
    return whole


def _joined(data: Bytes) -> Bytes:
    """`data` with each continued statement on its last line, so that lines keep their numbers."""
    if data.find(b"\\", 0) < 0 or (data.find(b"\\\n", 0) < 0 and data.find(b"\\\r", 0) < 0):
        return data
    return _CONTINUED.sub(lambda m: b"\n" * m[0].count(b"\n") + re.sub(rb"\\\r?\n", b" ", m[0]), data)


def _equal(keywords: Array, keyword: bytes) -> Array:
    equal: Array = keywords.view("<u4") == int.from_bytes(keyword, "little")
    return equal


def _scan(lines: TextBlock) -> Statements:
    keywords, rows = lines.keywords(), {}
    keywords[_equal(keywords, b"fo")] = b"f"  # its name in old files
    for keyword in (*POOLS, *ELEMENTS):
        chosen = _equal(keywords, keyword)
        what, least = POOLS.get(keyword, ("", 0))
        if not chosen.any():
            rows[keyword] = NumberRows(
                np.empty(0, np.int32), np.empty(0) if what else np.empty((1, 0), np.int32)
            )
            continue
        table = lines.table(chosen, skip=1)
        if table.counts.min() < least:
            line = np.flatnonzero(chosen)[np.argmax(table.counts < least)]
            raise lines.fault(line, f"a {what} has too few numbers")
        rows[keyword] = NumberRows(
            table.counts.astype(np.int32), lines.numbers(table) if what else _corners(lines, table)
        )
    others = len(keywords) - sum(len(found.counts) for found in rows.values())
    settings = np.flatnonzero(sum(_equal(keywords, key) for key in _SETTINGS)).tolist() if others else []
    polypaint = [comment[6:].strip() for comment in lines.comments if comment.startswith(b"#MRGB ")]
    return Statements(keywords, rows, [(line, *lines.words(line)) for line in settings], polypaint)


def _corners(lines: TextBlock, table: WordTable) -> Array:
    """Each word, v or v/t or v//n or v/t/n, as a column of three numbers (0 for none), or of v alone."""
    text, count = table.text, len(table.starts)
    slashes = np.flatnonzero(text == _SLASH)
    following = text[slashes + 1]
    numbered = (following != _SLASH) & (following != SPACE)
    apart = text
    if len(slashes):
        apart = text.copy()
        apart[slashes] = SPACE
    numbers = parsed(apart.tobytes(), np.int64, count + int(numbered.sum()))
    words = table.words_at(slashes)
    if numbers is None or (words[2:] == words[:-2]).any():
        raise lines.first_fault(table, rb"[-+]?\d+(/([-+]?\d+)?){0,2}", "a corner such as 7, 7/2 or 7/2/5")
    numbers = numbers.clip(-(2**31), 2**31 - 1).astype(np.int32)
    if len(numbers) == count:
        return numbers[None]
    corners = np.zeros((3, count), np.int32)
    slots = 1 + (np.diff(words, prepend=-1) == 0)[numbered]
    places = words[numbered] + np.arange(1, len(slots) + 1)
    corners[0], corners[slots, words[numbered]] = np.delete(numbers, places), numbers[places]
    return corners
