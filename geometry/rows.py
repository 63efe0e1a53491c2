"""Sets of rows: how dirtiness is carried. Every cost here follows the rows given, not the stream."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int32]
"""Row numbers, ascending and without repeats."""

Edited = NDArray[np.int32] | range
"""The rows of one edit: in any order, or a run that is never spelled out."""


def distinct(numbers: NDArray[Any]) -> Rows:
    """`np.unique`, flattened, without the hashing that makes it ten times slower on short arrays."""
    return without_repeats(np.sort(numbers, axis=None))


def without_repeats(ascending: NDArray[Any]) -> Rows:
    keep = np.empty(len(ascending), bool)
    keep[:1] = True
    np.not_equal(ascending[1:], ascending[:-1], out=keep[1:])
    return ascending.compress(keep)


def to_indices(rows: Edited) -> NDArray[np.int32]:
    return np.arange(rows.start, rows.stop, dtype=np.int32) if isinstance(rows, range) else rows


def merged(edits: Sequence[Edited]) -> Rows:
    return distinct(
        to_indices(edits[0]) if len(edits) == 1 else np.concatenate([to_indices(e) for e in edits])
    )


def runs(starts: NDArray[Any], stops: NDArray[Any]) -> NDArray[np.intp]:
    """The concatenation of `range(start, stop)` for each pair."""
    counts = stops - starts
    ends = counts.cumsum()
    numbers: NDArray[np.intp] = (stops - ends).repeat(counts)
    numbers += np.arange(len(numbers))
    return numbers


def grouped(codes: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each code that occurs, in rising order, and the rows that have it."""
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return ((int(codes[rows[0]]), rows) for rows in groups if len(rows))
