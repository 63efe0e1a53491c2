"""Memory for opacity micromaps, which show rays the alpha and the holes that a shader's own code computes.

A ray cannot call another object's `shade`, whose code and textures are in another pipeline. So for each view
that is drawn, stages/micromaps.slang runs it on a grid over each triangle of each copy, and rays read that.
"""

from typing import NamedTuple

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.masks import LABEL
from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import Plan
from deltaview.geometry.arrays import Array

_CELLS, _LEAST_CELLS = 1 << 20, 1 << 14
"""Of all batches together, which is about a frame's worth of shading; and of one, however many there are."""


def cells_for(batch: Batch, batches: int) -> int:
    """For one of so many. Holes have sharp edges; alpha that only blends seldom does, and gets fewer."""
    variant = batch.key.pipeline.variant
    share = batches * (1 if variant.masked or variant.program.discards else 16)
    return max(_CELLS // share, _LEAST_CELLS)


class Micromaps(NamedTuple):
    """Those of one batch's copies: a table of `Micromap`s of masks.slang, and then their cells."""

    word: int
    words: int
    shapes: Array
    """(2, N): the triangles of each copy, and the cells along one of their sides."""

    @property
    def cell_words(self) -> int:
        return self.words - self.shapes.size

    @staticmethod
    def shapes_for(triangles: Array, cells: int) -> Array:
        """The copies have equal shares of the cells, but each triangle has at least one."""
        sides = np.sqrt(cells / len(triangles) / triangles.clip(1)).astype(np.int64)
        return np.stack([triangles, sides.clip(1)])

    @staticmethod
    def allocate(shapes: Array, heap: Heap, plan: Plan) -> "Micromaps":
        triangles, sides = shapes
        sizes = -(-triangles * sides**2 // 4)
        word = heap.allocate(words := shapes.size + int(sizes.sum()))
        starts = word + shapes.size + sizes.cumsum() - sizes
        plan.write(LABEL, word, np.column_stack([starts, sides]).astype(np.uint32))
        return Micromaps(word, words, shapes)
