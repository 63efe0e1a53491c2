"""Bookkeeping for a renderer's tables: free rows, and the way back from a row to those that refer to it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.rows import NO_ROWS, distinct, grouped

ONE = np.int32(1)
"""`np.add.at` is thirty times faster when the types are the same."""
SHARED = -1
"""As a user: whatever is no single row, such as a pass or a light."""
_FEW_ROWS = 256


class Table:
    """Rows that are taken and given back in bulk. Row 0 is never taken, and stands for none.

    A subclass names its columns, which are arrays or lists, in `columns`.

    Each row counts its users, which are rows of another table, and adds up their numbers. While it has one
    user, as most have, that sum is the user, so the way back needs no list of users for each row.
    """

    columns: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.users = np.zeros(1, np.int32)
        self._user_sum = np.zeros(1, np.int32)  # modulo 2**32, which is exact once one user is left
        self._free: list[int] = []
        self._top = 1  # the first row that was never taken

    def take(self, count: int) -> Array:
        size, free = len(self.users), self._free
        reused = free[: -count - 1 : -1]
        del free[len(free) - len(reused) :]
        if len(reused) == count:
            return np.array(reused, np.int32)
        first, self._top = self._top, self._top + count - len(reused)
        if self._top > size:
            larger = max(self._top + self._top // 32, size + size // 4, 64)
            for name in ("users", "_user_sum", *self.columns):
                column = getattr(self, name)
                is_list = isinstance(column, list)
                setattr(self, name, column + [None] * (larger - size) if is_list else grown(column, larger))
        rows = np.arange(first - len(reused), self._top, dtype=np.int32)
        if reused:
            rows[: len(reused)] = reused
        return rows

    def add_users(self, rows: Array, users: Array) -> None:
        if len(rows) == 1:  # `np.add.at` takes five times as long to start
            self._count(rows.item(), 1, users.item())
            return
        np.add.at(self.users, rows, ONE)
        np.add.at(self._user_sum, rows, users.astype(np.int32, copy=False))

    def remove_users(self, rows: Array, users: Array) -> Array:
        """Returns the rows that this leaves unused. They are free, and the caller clears their columns."""
        if len(rows) == 1:
            if self._count(rows.item(), -1, -users.item()):
                return NO_ROWS
            self._free.append(rows.item())
            return rows
        np.subtract.at(self.users, rows, ONE)
        np.subtract.at(self._user_sum, rows, users.astype(np.int32, copy=False))
        unused = rows[self.users.take(rows) == 0]
        unused = distinct(unused) if len(unused) > 1 else unused
        self._free += unused[::-1].tolist()
        return unused

    def only_user(self, row: int) -> int | None:
        """`users_of` for one row that is not shared, at a tenth of the cost; otherwise `None`."""
        return user if self.users.item(row) == 1 and (user := self._user_sum.item(row)) != SHARED else None

    def users_of(self, rows: Array, references: Array) -> Array:
        """The distinct users of `rows`. `references` has the rows that each user refers to, along axis 0.

        It is searched only if one of `rows` is shared, which takes NumPy about a nanosecond an entry.
        """
        if not len(rows):
            return rows
        if len(rows) == 1 and (user := self.only_user(rows.item())) is not None:
            return np.array([user])
        if (self.users.take(rows) == 1).all():
            users = distinct(self._user_sum.take(rows))
            return users.compress(users != SHARED)
        chosen = np.zeros(len(self.users), bool)
        chosen[rows] = True
        found = np.flatnonzero(references == rows[0] if len(rows) == 1 else chosen.take(references))
        return distinct(found // (references.size // len(references)))

    def _count(self, row: int, users: int, their_sum: int) -> int:
        """Add to one row's users, or take from them. Returns how many it has."""
        self._user_sum[row] = (self._user_sum.item(row) + their_sum + 2**31) % 2**32 - 2**31
        self.users[row] = users = self.users.item(row) + users
        return users


def put(column: list[Any], rows: Array, values: Iterable[Any]) -> None:
    """`column[rows] = values`, for a list."""
    if len(rows) > _FEW_ROWS and (np.diff(rows) == 1).all():  # as the rows of a new scene are
        column[rows[0] : rows[-1] + 1] = islice(values, len(rows))
        return
    for row, value in zip(rows.tolist(), values, strict=False):
        column[row] = value


def picked(column: Sequence[Any], rows: Array) -> list[Any]:
    """`column[rows]`, for a list."""
    return list(map(column.__getitem__, rows.tolist()))


def split_by(codes: Array, rows: Array) -> Iterator[tuple[int, Array]]:
    """Each code that occurs, with those of `rows` that have it."""
    if len(rows) and (len(rows) == 1 or (codes == codes[0]).all()):
        yield codes.item(0), rows
    elif len(rows):
        yield from ((code, rows.take(places)) for code, places in grouped(codes))
