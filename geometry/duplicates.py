"""Finding the rows of an array that repeat earlier ones."""

import numpy as np

from deltaview.geometry.arrays import Array

_FEW = 256
"""So few rows are sorted in less time than hashing takes to start."""


def first_equal(rows: Array) -> Array:
    """For each of the C-contiguous `rows`, the first with the same bits."""
    return _first_equal(rows.view(np.uint32).T.copy())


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
