"""Recovery files: a scene with unsaved edits, kept where the next start finds it."""

import math
import warnings
from collections.abc import Collection, Iterator
from time import perf_counter

from deltaview.core.formats import dv
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import ContentWarning
from deltaview.tools.recovery import RecoveryFile

_REST_PER_SECOND_SPENT = 20  # so that writing a large scene takes a twentieth of the time
_LONGEST_REST = 60.0  # seconds


class Recovery(RecoveryFile):
    """Writes the scene a little at a time, and no more often than its size allows."""

    def __init__(self, subject: str) -> None:
        super().__init__(subject, ".dv")
        self._due = False
        self._steps: Iterator[None] | None = None
        self._not_before = self._spent = 0.0

    @property
    def is_writing(self) -> bool:
        return self._steps is not None

    @property
    def due(self) -> bool:
        return self._due and perf_counter() >= self._not_before

    def note_edit(self) -> None:
        """A write that is under way starts again, since it could mix two states."""
        self._due, self._steps = True, None

    def write(self, scene: Scene, without: Collection[Object], seconds: float = math.inf) -> None:
        """Start, or go on, for about so long. The last file stays until the new one is whole."""
        start, steps, self._steps, self._due = perf_counter(), self._steps, None, False
        if steps is None:
            self._spent, steps = 0.0, dv.writing_steps(scene, self.path, without)
            self.prepare()
        with warnings.catch_warnings(action="ignore", category=ContentWarning):  # a real save says it
            if any(perf_counter() > start + seconds for _ in steps):
                self._steps = steps
        self._spent += perf_counter() - start
        if self._steps is None:
            self._not_before = perf_counter() + min(_REST_PER_SECOND_SPENT * self._spent, _LONGEST_REST)

    def discard(self) -> None:
        self._due, self._steps = False, None
        super().discard()
