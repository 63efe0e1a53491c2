"""Adding, replacing and removing rows of a table that stays dense: its last rows move into the gaps.

Every cost here follows the rows that change.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import NO_ROWS, Edited, Rows, places_in, to_indices, union, without


class Spliceable(Protocol):
    """One column of such a table."""

    def take(self, rows: Edited) -> Array:
        """A copy of these rows."""

    def blank(self, count: int) -> Array:
        """The values of so many new rows that were given none."""

    def splice(self, count: int, rows: Edited, values: Array) -> None:
        """Grow or shrink to `count` rows, and write `rows`, which include all new ones."""


@dataclass(frozen=True)
class Splice:
    """How a table of `before` rows becomes one of `count`."""

    before: int
    count: int
    rows: Edited = range(0)
    """Those that are written, by their new numbers."""
    sources: Rows = field(default_factory=lambda: NO_ROWS)
    targets: Rows = field(default_factory=lambda: NO_ROWS)
    """Where each of `sources` moves to."""
    overwrites: bool = False
    """Whether `rows` stay the same elements, so that a column that is given no values keeps its own."""

    @staticmethod
    def reallocating(before: int, freed: Array, needed: int = 0) -> "Splice":
        """Give up the ascending rows `freed`, and find `needed` rows to write, among them if possible."""
        count, freed = before - len(freed) + needed, freed.astype(np.int32, copy=False)
        if not len(freed):
            return Splice(before, count, range(before, count))
        if count >= before:
            return Splice(before, count, np.concatenate([freed, to_indices(range(before, count))]))
        sources = without(to_indices(range(count, before)), freed)
        return Splice(before, count, freed[:needed], sources, freed[needed : needed + len(sources)])

    @cached_property
    def lost(self) -> Rows:
        """The old rows whose values are overwritten or dropped."""
        only_grows = isinstance(self.rows, range) and self.count - self.before == len(self.rows)
        if only_grows:
            return NO_ROWS
        rows = union(to_indices(self.rows), self.targets, to_indices(range(self.count, self.before)))
        return without(rows[: rows.searchsorted(self.before)], self.sources)

    def inverse(self, lost: Edited) -> "Splice":
        """The splice that undoes it, if it is given the values of the rows `lost`, in any order."""
        return Splice(self.count, self.before, lost, self.targets, self.sources, self.overwrites)

    def renumbered(self, rows: Array) -> Array:
        """The new numbers of rows that are not lost."""
        if not len(self.sources):
            return rows
        places = places_in(self.sources, rows)
        return np.where(places < 0, rows, self.targets.take(places))

    def apply(self, column: Spliceable, values: Array | None = None) -> None:
        """`values` has a row for each of `rows`."""
        rows = self.rows
        if values is None:
            values = column.blank(len(rows))
            if self.overwrites:
                present = to_indices(rows) < self.before
                values[present] = column.take(to_indices(rows)[present])
        if len(self.sources):
            rows = np.concatenate([to_indices(rows), self.targets])
            values = np.concatenate([values, column.take(self.sources)])
        if len(rows) or self.count != self.before:
            column.splice(self.count, rows, values)
