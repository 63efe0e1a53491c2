"""Undo and redo."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from deltaview.core.scene.object import Object
from deltaview.errors import InvalidTypeError
from deltaview.geometry import Geometry
from deltaview.geometry.journal import Journal
from deltaview.tools.viewport.events import as_callable

Action = Callable[[], object]

_MOST_STEPS = 200


class UndoStep(NamedTuple):
    label: str
    undo: Action
    redo: Action


class UndoStack:
    """The last 200 steps. One that raises, as it may once its object is gone, is dropped."""

    def __init__(self) -> None:
        self.done: deque[UndoStep] = deque(maxlen=_MOST_STEPS)
        self.undone: list[UndoStep] = []
        self._first_state = object()

    @property
    def state(self) -> object:
        """The very same object whenever undoing and redoing have come back to this point."""
        return self.done[-1] if self.done else self._first_state

    def record(self, label: str, undo: Action, redo: Action) -> None:
        """Add a step that has just been made."""
        step = UndoStep(label, as_callable(undo, "undo"), as_callable(redo, "redo"))
        if len(self.done) == _MOST_STEPS:
            self._first_state = self.done[0]
        self.done.append(step)
        self.undone.clear()

    @contextmanager
    def recording(
        self, label: str, things: Iterable[Object | Geometry], remember: Callable[[], Action]
    ) -> Iterator[None]:
        """Add a step of what the block does to these geometries and objects' transforms.

        It holds the rows that changed, and no more. `remember` gives what brings back any other state, as it
        is now. If the block raises, all is put back.
        """
        things = list(things)
        for thing in things:
            if not isinstance(thing, Object | Geometry):
                raise InvalidTypeError(f"only objects and geometries can be edited, not {thing!r}")
        journal = Journal(*(thing for thing in things if isinstance(thing, Geometry)))

        def return_here() -> Action:
            transforms = {thing: thing.transform for thing in things if isinstance(thing, Object)}
            restore_rest = remember()

            def restore() -> None:
                journal.reverse()
                for obj, transform in transforms.items():
                    obj.transform = transform
                restore_rest()

            return restore

        undo = return_here()
        try:
            with journal:
                yield
        except BaseException:
            undo()
            raise
        self.record(label, undo, return_here())

    def clear(self) -> None:
        self._first_state = self.state
        self.done.clear()
        self.undone.clear()

    def undo(self) -> str | None:
        """The label of the step that was undone, if there was one."""
        if not self.done:
            return None
        step = self.done.pop()
        step.undo()
        self.undone.append(step)
        return step.label

    def redo(self) -> str | None:
        if not self.undone:
            return None
        step = self.undone.pop()
        step.redo()
        self.done.append(step)
        return step.label
