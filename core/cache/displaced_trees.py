"""Memory for the BVHs of surfaces that their shaders displace, so that rays see them as they are drawn.

`displace` may read the object's place, the view and the time. So each copy of each item has a tree of its
own, in its geometry's order, and that is fitted again for each view that is drawn.
"""

from typing import NamedTuple

import numpy as np

from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import Plan
from deltaview.geometry import bvh
from deltaview.geometry.arrays import Array
from deltaview.geometry.ordering import FAN

TREE_WORDS = len(bvh.NODES)
"""Of a `DisplacedTree` in stages/copies.slang: the first word of each level, and then of `places`."""


class DisplacedTrees(NamedTuple):
    """Those of one batch's copies."""

    word: int
    words: int
    triangles: Array
    """Of each copy."""
    rows: list[int]
    """Of each level, in all the trees together."""

    @staticmethod
    def allocate(triangles: Array, heap: Heap, plan: Plan) -> "DisplacedTrees":
        levels = [-(-triangles.astype(np.int64) // FAN)]
        while len(levels) < 2 or levels[-1].max() > 1:
            levels.append(-(-levels[-1] // FAN))
        sizes = np.stack([*levels, triangles])
        sizes[0] *= bvh.LEAF_WORDS
        sizes[1:-1] *= bvh.BRANCH_WORDS
        table = np.zeros((len(triangles), TREE_WORDS), np.uint32)
        word = heap.allocate(words := table.size + int(sizes.sum()))
        starts = word + table.size + sizes.cumsum().reshape(sizes.shape) - sizes
        table[:, : len(levels)], table[:, -1] = starts[:-1].T, starts[-1]
        plan.write(bvh.LABEL, word, table)
        return DisplacedTrees(word, words, triangles, [int(rows.sum()) for rows in levels])
