"""A stream of bits, such as what is selected. Reading or setting one costs the rows that have it."""

import numpy as np

from deltaview.geometry.arrays import Array, ArrayLike, as_rows, read_only
from deltaview.geometry.rows import Rows, merged
from deltaview.geometry.stream import Domain, Stream

_NONE = np.empty(0, np.int32)


class Flags(Stream):
    __slots__ = ("_rows",)

    def __init__(self, label: str, count: int, domain: Domain) -> None:
        super().__init__(label, np.zeros(count, np.int32), domain)
        self._rows: dict[int, Rows] = {}

    def rows(self, bit: int) -> Array:
        return read_only(self._rows.get(bit, _NONE).astype(np.intp))

    def set(self, bit: int, ids: ArrayLike) -> None:
        """Give the bit to these rows alone."""
        old, new = self._rows.get(bit, _NONE), merged([as_rows(ids, len(self.array))])
        self._rows[bit] = new
        if len(flipped := np.setxor1d(old, new, assume_unique=True)):
            self.edit(flipped, self.array[flipped] ^ bit)
