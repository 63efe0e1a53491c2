"""Things that can be edited, and the change log through which their readers hear of it.

Every edit is a source and some of its rows. Geometries and shaders belong to no scene, so one log for the
whole process would make each renderer skip the edits meant for the others. Each reader has a log of its own
instead, to which only the sources that it watches write. A log is therefore bounded by what it watches.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from deltaview.geometry.rows import Rows, merged

_MOST_PARTS = 64


class DirtyRows:
    """The rows of one source that were edited since its reader last looked."""

    __slots__ = ("_ascending", "parts", "singles")

    def __init__(self) -> None:
        self.singles: set[int] = set()
        """Rows that were edited one at a time, as in a Python loop."""
        self.parts: list[Any] = []
        """Arrays and ranges of rows; for an image, regions."""
        self._ascending: Any = None

    def rows(self) -> Any:
        """One range, or one array in which only a single edit can leave rows unordered or repeated."""
        if len(self.singles) == 1 and not self.parts:
            (row,) = self.singles
            return range(row, row + 1)
        return self.parts[0] if len(self.parts) == 1 and not self.singles else self.ascending()

    def ascending(self) -> Rows:
        """As an array without repeats. It is sorted once, however many nodes read it."""
        parts, singles = self.parts, self.singles
        if singles or len(parts) != 1 or parts[0] is not self._ascending:
            loose = np.fromiter(singles, np.int32, len(singles))
            self._ascending = merged([*parts, loose]) if parts or len(loose) > 1 else loose
            self.parts, self.singles = [self._ascending], set()
        rows: Rows = self._ascending
        return rows


Entries = dict[Any, DirtyRows | None]
"""By source. `None` stands for all of its rows."""


class Source:
    """Anything whose edits are logged. Copies and pickles start with nobody watching."""

    __slots__ = ("_logs",)

    kind = ""
    """What it is to a renderer: the root of the dependency graph at which its edits enter."""

    def __init__(self) -> None:
        self._logs: tuple[ChangeLog, ...] = ()

    def changed(self, rows: Any = None) -> None:
        """Log an edit of an array or range of rows, or of everything."""
        for log in self._logs:
            log.note(self, rows)

    def changed_row(self, row: int) -> None:
        """`changed` for one row, at a fifth of the cost."""
        for log in self._logs:
            dirty = log.entries[self.kind][self]
            if dirty is not None:
                dirty.singles.add(row)

    def changed_as(self, kind: str) -> None:
        """Log a change to something else about it, which enters the dependency graph at another root."""
        for log in self._logs:
            log.entries[kind][self] = None

    def united(self, parts: list[Any]) -> Any:
        """One edit that covers all of these."""
        return merged(parts)

    def __getstate__(self) -> Any:
        state: Any = super().__getstate__()
        return state[0], {**state[1], "_logs": ()}


class Column(Source):
    """A column of a table, or a single setting. Its owner keeps the values."""

    __slots__ = ("kind",)

    def __init__(self, kind: str) -> None:
        self._logs, self.kind = (), kind


def all_changed(sources: list[Any]) -> None:
    """`changed()` on many sources of one kind, with no Python call for each."""
    readers = [source._logs for source in sources]
    if sources and readers.count(readers[0]) == len(readers):
        for log in readers[0]:
            log.entries[sources[0].kind].update(dict.fromkeys(sources))
    else:
        for source in sources:
            source.changed()


class ChangeLog:
    """What one reader has yet to hear of, by the kind of source."""

    __slots__ = ("_alone", "entries")

    def __init__(self) -> None:
        self.entries: defaultdict[str, Entries] = defaultdict(partial(defaultdict, DirtyRows))
        self._alone = (self,)  # one tuple for all the sources that have no other reader

    def watch(self, sources: Iterable[Source]) -> None:
        for source in sources:
            if not source._logs:
                source._logs = self._alone
            elif self not in source._logs:
                source._logs += self._alone

    def unwatch(self, sources: Iterable[Source]) -> None:
        """Stop hearing of them, and forget their edits."""
        for source in sources:
            logs = source._logs
            source._logs = () if logs is self._alone else tuple(log for log in logs if log is not self)
            if source.kind in self.entries:
                self.forget(source)

    def note(self, source: Source, rows: Any = None) -> None:
        if rows is None:
            self.entries[source.kind][source] = None
        elif (dirty := self.entries[source.kind][source]) is not None:
            dirty.parts.append(rows)
            if len(dirty.parts) > _MOST_PARTS:
                dirty.parts = [source.united(dirty.parts)]

    def include(self, source: Source, dirty: DirtyRows | None) -> None:
        """Log again what was taken from a log."""
        if dirty is None:
            self.note(source)
        for part in [*dirty.parts, *(range(row, row + 1) for row in dirty.singles)] if dirty else ():
            self.note(source, part)

    def forget(self, source: Source) -> None:
        entries = self.entries[source.kind]
        entries.pop(source, None)
        if not entries:
            del self.entries[source.kind]
