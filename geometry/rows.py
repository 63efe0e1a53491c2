"""Sets of rows: how dirtiness is carried. Every cost here follows the rows given, not the stream."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int32]
"""Row numbers, ascending and without repeats."""

Edited = NDArray[np.int32] | range
"""The rows of one edit: in any order, or a run that is never expanded to indices."""

NO_ROWS: Rows = np.empty(0, np.int32)


def distinct(numbers: NDArray[Any]) -> Rows:
    """`np.unique`, flattened, without the hashing that makes it ten times slower on short arrays."""
    numbers = numbers.flatten()
    numbers.sort()
    return without_repeats(numbers)


def without_repeats(ascending: NDArray[Any]) -> Rows:
    if len(ascending) < 2:
        return ascending
    keep = np.empty(len(ascending), bool)
    keep[0] = True
    np.not_equal(ascending[1:], ascending[:-1], out=keep[1:])
    return ascending.compress(keep)


def to_indices(rows: Edited) -> NDArray[np.int32]:
    return np.arange(rows.start, rows.stop, dtype=np.int32) if isinstance(rows, range) else rows


def as_index(rows: Edited) -> slice | NDArray[np.int32]:
    """For indexing, which a slice does without a copy."""
    return slice(rows.start, rows.stop) if isinstance(rows, range) else rows


def merged(edits: Sequence[Edited]) -> Rows:
    if len(edits) == 1:
        return to_indices(edits[0]) if isinstance(edits[0], range) else distinct(edits[0])
    return union(*map(to_indices, edits))


def runs(starts: NDArray[Any], stops: NDArray[Any]) -> NDArray[np.intp]:
    """The concatenation of `range(start, stop)` for each pair."""
    return runs_ending(stops, stops - starts)


def runs_ending(stops: NDArray[Any], counts: NDArray[Any]) -> NDArray[np.intp]:
    """`runs`, given their lengths."""
    numbers: NDArray[np.intp] = (stops - counts.cumsum()).repeat(counts)
    numbers += np.arange(len(numbers))
    return numbers


def grouped(codes: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each code that occurs, in rising order, and the rows that have it."""
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return ((int(codes[rows[0]]), rows) for rows in groups if len(rows))


def union(*parts: NDArray[Any]) -> Rows:
    numbers = np.concatenate(parts, axis=None)
    numbers.sort()
    return without_repeats(numbers)


def places_in(ascending: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.intp]:
    """The index of each of `wanted` in `ascending`, or -1."""
    if not len(ascending):
        return np.full(wanted.shape, -1)
    places = ascending.searchsorted(wanted)
    return np.where(ascending.take(places, mode="clip") == wanted, places, -1)


def without(rows: NDArray[Any], ascending: NDArray[Any]) -> NDArray[Any]:
    if not (len(ascending) and len(rows)):
        return rows
    return rows.compress(ascending.take(ascending.searchsorted(rows), mode="clip") != rows)


def offsets_of(counts: NDArray[Any]) -> Rows:
    """Where each of consecutive runs of these lengths starts, and then where the last ends."""
    offsets = np.zeros(len(counts) + 1, np.int32)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets
