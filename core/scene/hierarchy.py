"""World transforms for the part of a hierarchy that moved.

Matrices are held as (3, 4, N), so that a product is a few passes over long rows. `np.matmul` would call
BLAS once for each matrix, which is four times slower.
"""

import itertools

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import Rows, distinct

_LEVELS_FOR_DOUBLING = 64


class TransformPropagation:
    """The products that bring `slots` up to date, planned once: an animation moves the same in every frame.

    Each step multiplies a run of columns by other columns. Column 0 is the identity; then come the anchors,
    whose world transforms are known, and then the slots that have parents, shallowest first.
    """

    def __init__(self, slots: Rows, parent: Array, depth: Array) -> None:
        self.slots = slots
        children = slots[parent.take(slots) >= 0]
        self._children = children = children[np.argsort(depth.take(children), kind="stable")]
        parents = parent.take(children)
        self._anchors = distinct(parents[~np.isin(parents, children)])
        self._first = first = 1 + len(self._anchors)
        members = np.concatenate([self._anchors, children])
        order = np.argsort(members)
        above = np.pad(1 + order[np.searchsorted(members, parents, sorter=order)], (first, 0))

        starts = (first + np.flatnonzero(np.diff(depth.take(children), prepend=0))).tolist()
        self._steps: list[tuple[slice, Array]] = []
        if len(starts) < _LEVELS_FOR_DOUBLING or len(children) > 16 * len(starts):
            self._steps += [(slice(a, b), above[a:b]) for a, b in itertools.pairwise([*starts, len(above)])]
        else:  # deep and thin: each step doubles the run of ancestors that a column has taken in
            while above.any():
                self._steps.append((slice(first, None), above[first:]))
                above = above.take(above)
        self._columns = np.empty((3, 4, len(above)))
        self._columns[..., 0] = np.eye(3, 4)
        self._rows = np.tile(np.eye(4), (len(children), 1, 1))

    def run(self, local: Array, world: Array) -> None:
        """Write to `world`, which is (N, 4, 4), from `local`, which is (4, 4, N)."""
        columns, first = self._columns, self._first
        columns[..., 1:first] = world[self._anchors, :3].transpose(1, 2, 0)
        columns[..., first:] = local[:3].take(self._children, axis=2)
        for run, above in self._steps:
            outer = columns.take(above, axis=2)
            product = np.einsum("ijn,jkn->ikn", outer[:, :3], columns[..., run])
            product[:, 3] += outer[:, 3]
            columns[..., run] = product
        self._rows[:, :3] = columns[..., first:].transpose(2, 0, 1)
        _whole(world).put(self._children, _whole(self._rows))


def _whole(matrices: Array) -> Array:
    """Each matrix as one opaque element, which NumPy scatters much faster."""
    return matrices.reshape(-1, 16).view("V128")[:, 0]
