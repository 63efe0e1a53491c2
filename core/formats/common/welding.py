"""Joining the vertices that a file repeats."""

import math

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.duplicates import first_equal
from deltaview.threads import THREADS, in_parallel

_BLOCK = max(THREADS, 2) << 16
"""Rows. Short blocks stay in the cache, but many threads would then queue for the interpreter's lock."""


def welded(points: Array) -> tuple[Array, Array]:
    """The distinct rows of (..., W) floats, as they first appear, and which of them each row equals.

    Repeats mostly lie close together, so blocks are welded side by side, in the cache, and then what is left.
    """
    step = _BLOCK // math.prod(points.shape[1:-1])
    blocks = list(
        in_parallel(_distinct, (points[start : start + step] for start in range(0, len(points) or 1, step)))
    )
    if len(blocks) == 1:
        return blocks[0]
    rows, numbers = _distinct(np.concatenate([found for found, _ in blocks]))
    renumbered = np.split(numbers, np.cumsum([len(found) for found, _ in blocks[:-1]]))
    return rows, np.concatenate(
        list(in_parallel(lambda n: renumbered[n].take(blocks[n][1]), range(len(blocks))))
    )


def _distinct(points: Array) -> tuple[Array, Array]:
    rows = np.add(points, 0, order="C").reshape(-1, points.shape[-1])  # adding turns -0 into 0
    first = first_equal(rows)
    is_first = first == np.arange(len(first), dtype=np.int32)
    return rows.compress(is_first, axis=0), (np.cumsum(is_first, dtype=np.int32) - 1).take(first)
