"""Joining the vertices that a file repeats."""

import math

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.threads import in_parallel

_BLOCK = 1 << 17
_FEW = 256
"""So few rows are sorted in less time than hashing takes to start."""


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
    first = _first_equal(rows.view(np.uint32).T.copy())
    is_first = first == np.arange(len(first), dtype=np.int32)
    return rows.compress(is_first, axis=0), (np.cumsum(is_first, dtype=np.int32) - 1).take(first)


def _first_equal(words: Array) -> Array:
    """For each column, the first that equals it. Hashing is linear, and several times faster than sorting.

    Columns race for the slots of a table. Those that lose to a different one try again with another hash.
    """
    count, bits = words.shape[1], words.shape[1].bit_length()
    if count <= _FEW:
        keys = words.T.copy().view(f"V{4 * len(words)}")[:, 0]
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        return firsts[groups]
    factors: Array = np.random.default_rng().integers(2**64, size=(len(words), 1), dtype=np.uint64)
    slots = np.asarray(sum(map(np.multiply, words, factors)) >> np.uint64(64 - bits)).view(np.int64)
    table = np.empty(1 << bits, np.int32)
    table[slots[::-1]] = np.arange(count - 1, -1, -1, dtype=np.int32)
    first: Array = table.take(slots)
    lost = np.flatnonzero((words.take(first, axis=1) != words).any(axis=0))
    if len(lost):
        first[lost] = lost[_first_equal(words.take(lost, axis=1))]
    return first
