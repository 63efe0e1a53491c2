"""The box of many points that are edited a few at a time."""

import numpy as np

from deltaview.geometry.arrays import Array, box_of, grown
from deltaview.geometry.rows import Edited

_BITS = 12
MANY_POINTS = 8 << _BITS


class BlockBounds:
    """A box for each block of 4,096 rows. After an edit, only the blocks that it wrote are measured again."""

    def __init__(self) -> None:
        self._boxes = np.empty((0, 2, 3))
        self._stale = np.empty(0, bool)

    def mark(self, rows: Edited) -> None:
        if isinstance(rows, range):
            self._stale[rows.start >> _BITS : (rows.stop >> _BITS) + 1] = True
        elif len(self._stale):
            self._stale.put(rows >> _BITS, True, "clip")

    def box(self, points: Array) -> Array | None:
        count = -(-len(points) >> _BITS)
        if count != len(self._stale):
            self._boxes, self._stale = (
                grown(self._boxes[:count], count),
                grown(self._stale[:count], count, True),
            )
        for block in np.flatnonzero(self._stale).tolist():
            box = box_of(points[block << _BITS : block + 1 << _BITS])
            self._boxes[block] = np.nan if box is None else box
        self._stale[:] = False
        return box_of(self._boxes.reshape(-1, 3))
