"""World transforms for the part of a hierarchy that moved.

Matrices are held as (3, 4, N), so that a product is a few passes over long rows. `np.matmul` would call
BLAS once for each matrix, which is four times slower.
"""

import itertools

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import Rows, distinct

_LEVELS_FOR_DOUBLING = 64
_BLOCK = 2048
"""Matrices multiplied at once: few enough that they and their products stay in the processor's cache."""


class TransformPropagation:
    """The products that bring `slots` up to date, planned once: an animation moves the same in every frame.

    Each matrix is a column of one working array: first the identity, then the anchors (parents whose world
    transforms are known), and then the children, shallowest first. A block is a run of columns, with, for
    each step of its product, the columns that multiply them from the left.
    """

    def __init__(self, slots: Rows, parent: Array, depth: Array) -> None:
        self.slots = slots
        children = slots[parent.take(slots) >= 0]
        children = children[np.argsort(depth.take(children), kind="stable")]
        self._children = children.astype(np.intp)
        parents = parent.take(children)
        self._anchors = distinct(parents[~np.isin(parents, children)])
        self._first = first = 1 + len(self._anchors)
        members = np.concatenate([self._anchors, children])
        order = np.argsort(members)
        above = np.pad(1 + order[np.searchsorted(members, parents, sorter=order)], (first, 0))

        starts = (first + np.flatnonzero(np.diff(depth.take(children), prepend=0))).tolist()
        self._blocks: list[tuple[slice, list[Array]]] = []
        if len(starts) < _LEVELS_FOR_DOUBLING or len(children) > 16 * len(starts):
            for start, stop in itertools.pairwise([*starts, len(above)]):
                runs = [slice(at, min(at + _BLOCK, stop)) for at in range(start, stop, _BLOCK)]
                self._blocks += [(run, [above[run]]) for run in runs]
        else:  # deep and thin: each step doubles the run of ancestors that a column has taken in
            steps = []
            while above.any():
                steps.append(above[first:])
                above = above.take(above)
            self._blocks.append((slice(first, len(above)), steps))
        self._columns = np.empty((3, 4, len(above)))
        self._columns[..., 0] = np.eye(3, 4)
        longest = max((run.stop - run.start for run, _ in self._blocks), default=0)
        self._rows = np.tile(np.eye(4), (longest, 1, 1))

    def run(self, local: Array, world: Array) -> None:
        """Write to `world`, which is (N, 4, 4), from `local`, which is (4, 4, N)."""
        columns, first, whole_world = self._columns, self._first, _whole(world)
        columns[..., 1:first] = world[self._anchors, :3].transpose(1, 2, 0)
        for row in np.ndindex(3, 4):
            local[row].take(self._children, None, columns[row][first:], "clip")  # any other mode copies again
        for run, steps in self._blocks:
            for above in steps:
                outer = columns.take(above, axis=2)
                product = np.einsum("ijn,jkn->ikn", outer[:, :3], columns[..., run])
                product[:, 3] += outer[:, 3]
                columns[..., run] = product
            rows = self._rows[: run.stop - run.start]
            rows[:, :3] = product.transpose(2, 0, 1)
            whole_world.put(self._children[run.start - first : run.stop - first], _whole(rows))


def _whole(matrices: Array) -> Array:
    """Each matrix as one opaque element, which NumPy scatters much faster."""
    return matrices.reshape(-1, 16).view("V128")[:, 0]
