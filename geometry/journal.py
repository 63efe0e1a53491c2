"""Undo for geometries. A journal holds the rows that edits overwrote, and so costs what they changed."""

from collections.abc import Callable, Hashable
from typing import Protocol, Self

from deltaview.errors import InvalidValueError

Step = Callable[[], object]
"""Takes back one change, by calls that are themselves recorded: so undoing writes the journal for redoing."""


class Recorded(Protocol):
    """What a journal needs of a geometry."""

    def record_to(self, journal: "Journal", on: bool) -> None: ...

    @property
    def revision(self) -> object: ...


class Journal:
    """Records what a `with` block does to these geometries. Journals may be nested."""

    def __init__(self, *geometries: Recorded) -> None:
        self._geometries = geometries
        self._steps: list[Step] = []
        self._saved: set[Hashable] = set()
        self._revisions = [geometry.revision for geometry in geometries]

    def __enter__(self) -> Self:
        for geometry in self._geometries:
            geometry.record_to(self, True)
        return self

    def __exit__(self, *error: object) -> None:
        for geometry in self._geometries:
            geometry.record_to(self, False)
        self._saved.clear()
        self._revisions = [geometry.revision for geometry in self._geometries]

    def reverse(self) -> None:
        """Undo what it recorded or, if that has been undone, redo it.

        Rows that were edited since, unrecorded, stay as they are unless it restores them. After an
        unrecorded change of topology its row numbers mean nothing, so it raises and changes nothing.
        """
        for geometry, revision in zip(self._geometries, self._revisions, strict=True):
            if geometry.revision is not revision:
                raise InvalidValueError(f"the topology of {geometry!r} was changed outside the undo history")
        steps, self._steps = self._steps, []
        with self:
            for step in reversed(steps):
                step()

    def add(self, step: Step, keeps_values: bool = False) -> None:
        """Unless the change `keeps_values` where they are, no earlier copy of a stream serves after it."""
        self._steps.append(step)
        if not keeps_values:
            self._saved.clear()

    def lacks(self, stream: Hashable, is_whole: bool) -> bool:
        """Whether rows of a stream must be saved: not after all of it has been, as by `is_whole`."""
        lacking = stream not in self._saved
        if is_whole:
            self._saved.add(stream)
        return lacking
