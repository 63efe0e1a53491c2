"""A stream of bits, such as what is selected. Reading or setting one costs the rows that have it."""

import numpy as np

from deltaview.geometry.arrays import Array, ArrayLike, as_rows, read_only
from deltaview.geometry.rows import NO_ROWS, Edited, Rows, merged, to_indices, union, without
from deltaview.geometry.stream import Domain, Stream

SELECTED, HOVERED, ON_SELECTED_FACE = 1, 2, 4
"""The bits, as control_color.slang and the overlays read them."""


class Flags(Stream):
    __slots__ = ("_rows",)

    def __init__(self, label: str, count: int, domain: Domain) -> None:
        super().__init__(label, np.zeros(count, np.int32), domain)
        self._rows: dict[int, Rows] = {}

    def rows(self, bit: int) -> Array:
        return read_only(self._rows.get(bit, NO_ROWS).astype(np.intp))

    def set(self, bit: int, ids: ArrayLike) -> None:
        """Give the bit to these rows alone."""
        old, new = self._rows.get(bit, NO_ROWS), merged([as_rows(ids, len(self.array))])
        self._rows[bit] = new
        if len(flipped := np.setxor1d(old, new, assume_unique=True)):
            self.edit(flipped, self.array[flipped] ^ bit)

    def splice(self, count: int, rows: Edited, values: Array) -> None:
        super().splice(count, rows, values)
        written = to_indices(rows)
        for bit in (SELECTED, HOVERED, ON_SELECTED_FACE):
            old, gained = self._rows.get(bit, NO_ROWS), written[values & bit != 0]
            if len(old) or len(gained):
                self._rows[bit] = union(without(old[old < count], np.sort(written)), gained)
