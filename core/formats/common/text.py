"""Numbers out of large text files, a block of lines at a time, with no Python loop over lines."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from deltaview.core.formats.common.reading import Bytes, DamagedError, Reading
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import runs
from deltaview.threads import in_parallel

T = TypeVar("T")

SPACE, NEWLINE, RETURN = b" \n\r"
_BLOCK = 1 << 20
"""Threads queue for the interpreter's lock after each NumPy call, so calls must be few and long."""
_BEFORE, _AFTER = np.frombuffer(b" ", np.uint8), np.frombuffer(b"\n   ", np.uint8)
"""Round a block, so that a word's neighbours can always be read."""
_LINE_END = re.compile(rb"[\r\n]")
_COMMENT = re.compile(rb"#(?!(?<=1\.#)[A-Z])[^\r\n]*")
_NOT_FINITE = re.compile(
    rb"(?i)(?<!\S)([-+]?)(?:(1\.#(?:INF|IO|J)\S*)|1\.[#$]\S*|[qs]?nan(?:[qs%]|\(\w*\))?(?!\S))"
)
"""As C runtimes print them: 1.#INF00, -1.#IND00, -nan(ind), nan(0x8000), NaNQ. Group 2 is infinity."""
_DECIMAL_COMMA = re.compile(rb"(?<=\d),(?=\d[-+\deE]*(?!\S))")
_EXPONENTS_APART = bytes.maketrans(b"eE", b"  ")
_EXACT_POWERS = 10.0 ** np.arange(23)


class WordTable(NamedTuple):
    """The words of some lines: `counts` on each, which lie in `text` from `starts` to `stops`."""

    text: Array
    starts: Array
    stops: Array
    counts: Array

    def words_at(self, places: Array) -> Array:
        """The word in which each of these ascending places lies. Nearly always, all have equally many."""
        if len(places) and len(places) % len(self.starts) == 0:
            each = places.reshape(len(self.starts), -1)
            if (each[:, 0] >= self.starts).all() and (each[:, -1] < self.stops).all():
                return np.arange(len(each)).repeat(each.shape[1])
        return np.searchsorted(self.stops, places, side="right")


class TextBlock:
    """The lines, from `start` to `stop` of a file, that are not blank. `#` starts a comment."""

    def __init__(self, data: Bytes, start: int, stop: int) -> None:
        self._data, self._start = data, start
        text = np.concatenate([_BEFORE, np.frombuffer(data, np.uint8)[start:stop], _AFTER])
        self.comments: list[bytes] = []
        if (text == ord("#")).any():
            text = np.frombuffer(_COMMENT.sub(self._blanked, text.tobytes()), np.uint8)
        self._text = text
        solid = text > SPACE
        edges = np.flatnonzero(solid[1:] != solid[:-1])
        self._starts, self._stops = edges[::2] + 1, edges[1::2] + 1
        ends = np.flatnonzero((text == NEWLINE) | (text == RETURN))
        after = np.searchsorted(self._starts, ends)
        counts = np.diff(after, prepend=0)
        filled = counts > 0
        self._ends, self._counts, self._first = ends[filled], counts[filled], (after - counts)[filled]

    def __len__(self) -> int:
        return len(self._counts)

    def _blanked(self, comment: re.Match[bytes]) -> bytes:
        self.comments.append(comment[0])
        return b" " * len(comment[0])

    def keywords(self) -> Array:
        """The first four bytes of each line's first word, in lower case."""
        starts = self._starts[self._first]
        quads = np.ndarray(len(self._text) - 3, "<u4", self._text, strides=(1,))[starts]
        unused = 8 * (4 - np.minimum(self._stops[self._first] - starts, 4)).astype(np.uint32)
        lowered: Array = (quads | 0x20202020) << unused >> unused
        return lowered.astype("<u4").view("S4")

    def words(self, line: int) -> tuple[str, str]:
        """A line's first word in lower case, and the rest. Names may hold a `#`, so it is left in."""
        start, stop = self._start - 1 + self._starts[self._first[line]], self._start - 1 + self._ends[line]
        keyword, *rest = as_text(self._data[start:stop]).split(None, 1) or [""]
        return keyword.lower(), "".join(rest).strip()

    def table(self, lines: Array, skip: int) -> WordTable:
        """The words of `lines`, which is a mask, but for the first `skip` of each."""
        if skip <= 1 and lines.all():
            return self._whole_table(skip)
        first, counts = self._first[lines] + skip, self._counts[lines] - skip
        kept = runs(first, first + counts)
        if not len(kept):
            return WordTable(self._text[:0], kept, kept, counts)
        edges = np.stack([self._starts[first[counts > 0]], self._ends[lines][counts > 0]], axis=1)
        spans = np.diff(edges.ravel(), prepend=0, append=len(self._text))
        inside = np.zeros(len(spans), np.uint8)
        inside[1::2] = 255
        text = np.maximum(self._text & inside.repeat(spans), SPACE)
        return WordTable(text, self._starts.take(kept), self._stops.take(kept), counts)

    def _whole_table(self, skip: int) -> WordTable:
        """Most blocks have lines of one kind, so that only their first words need to be blanked."""
        text, starts, stops = np.maximum(self._text, SPACE), self._starts, self._stops
        if skip:
            places, ends = starts.take(self._first), stops.take(self._first)
            text[places if (ends - places == 1).all() else runs(places, ends)] = SPACE
            kept = np.ones(len(starts), bool)
            kept[self._first] = False
            starts, stops = starts[kept], stops[kept]
        return WordTable(text, starts, stops, self._counts - skip)

    def numbers(self, table: WordTable) -> Array:
        """All words of a table as float64."""
        values = _decimals(table)
        if values is None:
            values = parsed(table.text.tobytes(), np.float64, len(table.starts))
        if values is None:
            plain = _NOT_FINITE.sub(_plainly, table.text.tobytes())
            if b"." not in plain:  # printed in a locale such as German
                plain = _DECIMAL_COMMA.sub(b".", plain)
            values = parsed(plain, np.float64, len(table.starts))
            if values is None:
                number = rb"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?) *"
                raise self.first_fault(
                    table._replace(text=np.frombuffer(plain, np.uint8)), number, "a number"
                )
        return values

    def first_fault(self, table: WordTable, pattern: bytes, expected: str) -> DamagedError:
        """The error for the first word that does not match `pattern`."""
        text, valid = table.text.tobytes(), re.compile(pattern)
        for start, stop in zip(table.starts.tolist(), table.stops.tolist(), strict=True):
            if not valid.fullmatch(text, start, stop):
                word = as_text(text[start:stop][:40])
                hint = "; write decimals with a point" if re.fullmatch(r"-?\d+,\d+", word) else ""
                return self.fault(np.searchsorted(self._ends, start), f"{word!r} is not {expected}{hint}")
        return DamagedError(f"it holds a word that is not {expected}")

    def fault(self, line: int | np.integer, message: str) -> DamagedError:
        before = self._data[: self._start - 1 + self._ends[line]]
        number = (before.count(b"\n") or before.count(b"\r")) + 1
        return DamagedError(f"line {number}: {message}")


def scanned(reading: Reading, data: Bytes, start: int, scan: Callable[[TextBlock], T]) -> Iterator[T]:
    """What `scan` makes of each block of lines from `start` on. Blocks are scanned side by side."""
    spans: list[tuple[int, int]] = []
    while start < len(data) or not spans:
        end = _LINE_END.search(data, start + _BLOCK)
        spans.append((start, start := end.end() if end else len(data)))
    results = in_parallel(lambda span: scan(TextBlock(data, *span)), spans)
    return (result for _, result in zip(reading.track(spans), results, strict=True))


def text_start(data: Bytes) -> int:
    """Where the text begins, past any byte-order mark."""
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raise DamagedError("it is UTF-16 text; save it as UTF-8")
    return 3 if data[:3] == b"\xef\xbb\xbf" else 0


def as_text(data: Bytes | memoryview) -> str:
    return str(data, "utf-8-sig", "replace")


def parsed(text: bytes, dtype: type[np.number], count: int) -> Array | None:
    """The `count` numbers that are all of `text`, or `None` if it is anything else."""
    try:
        values = np.fromstring(text + b" 1", dtype, sep=" ")  # a last sign would pass for 0 without the 1
    except ValueError:
        return None
    return values[:-1] if len(values) == count + 1 else None


def _plainly(word: re.Match[bytes]) -> bytes:
    """Of the same length, so that the words after it keep their places."""
    return (word[1] + (b"inf" if word[2] else b"nan")).ljust(len(word[0]))


def _decimals(table: WordTable) -> Array | None:
    """Ordinary decimals, as whole numbers times powers of ten; `None` if there are others.

    NumPy parses whole numbers ten times faster than floats, and without the interpreter's lock.
    """
    text, starts, stops, _ = table
    points, letters = np.flatnonzero(text == ord(".")), np.flatnonzero(text > ord("9"))
    pointed, scaled = table.words_at(points), table.words_at(letters)
    whole = parsed(text.tobytes().translate(_EXPONENTS_APART, b"."), np.int64, len(starts) + len(letters))
    if whole is None or not (np.diff(pointed).all() and np.diff(scaled).all()):
        return None
    overflowed = len(whole) and max(whole.max(), -int(whole.min())) > 9e18
    following = text.take(points + 1)
    if overflowed or ((following == ord("+")) | (following == ord("-"))).any():
        return None
    if not len(letters) and len(points) == len(starts):  # as `%f` writes them
        decimals = stops - points - 1
        return whole / _EXACT_POWERS.take(decimals) if decimals.max(initial=0) < len(_EXACT_POWERS) else None
    powers = np.zeros(len(starts), np.int64)
    if len(letters):
        exponents = scaled + np.arange(1, len(letters) + 1)
        powers[scaled], whole, stops = whole[exponents], np.delete(whole, exponents), stops.copy()
        stops[scaled] = letters
    decimals = stops[pointed] - points - 1
    powers[pointed] -= decimals
    if (decimals < 0).any() or (np.abs(powers) >= len(_EXACT_POWERS)).any():
        return None
    values: Array = whole * _EXACT_POWERS[np.maximum(powers, 0)] / _EXACT_POWERS[np.maximum(-powers, 0)]
    return values
