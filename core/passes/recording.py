"""Recording a frame's commands once, to be replayed until something structural changes."""

from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from deltaview.core.gpu.commands import Commands
from deltaview.core.passes.drawing import DrawChoices, Drawing, DrawSettings
from deltaview.core.passes.workspace import Workspace

T = TypeVar("T")


class Recording(NamedTuple, Generic[T]):
    commands: Commands
    uses_pool: bool
    choices: DrawChoices
    outcome: T


class Recordings:
    """One for each kind of frame that is asked for in turn, such as with AOVs and without."""

    def __init__(self, workspace: Workspace, most: int = 8) -> None:
        self._workspace, self._most = workspace, most
        self._known: dict[Hashable, Recording[object]] = {}
        self._valid_for: object = None

    def get(self, key: Hashable, settings: DrawSettings, record: Callable[[Drawing], T]) -> Recording[T]:
        """`record` is called only if `key`, `settings` or the scene's structure is new."""
        key, queue = (key, settings), self._workspace.queue
        waits = False  # so that the first attempt starts every missing module, to compile side by side
        while self._valid_for != self._state() or not (found := self._known.get(key)):
            recording, waits = self._record(settings, record, waits), True
            if self._valid_for != (state := self._state()) or len(self._known) >= self._most:
                queue.release(*(known.commands for known in self._known.values()))
                self._known, self._valid_for = {}, state
            # It left out what is still compiling, or outgrew memory that it had already used.
            if recording.commands.incomplete or self._workspace.scratch.withdrew:
                queue.release(recording.commands)
            else:
                self._known[key] = recording
        return found  # type: ignore[return-value]

    def _state(self) -> tuple[object, ...]:
        workspace = self._workspace
        pool, timed = workspace.pool, workspace.queue.gpu_times is not None
        return workspace.cache.structure, workspace.scratch.version, pool.state, timed

    def _record(
        self, settings: DrawSettings, record: Callable[[Drawing], object], waits: bool
    ) -> Recording[object]:
        workspace = self._workspace
        workspace.start_uploads()
        workspace.scratch.lent.clear()
        with workspace.queue.recording() as commands:
            commands.waits = waits
            drawing = Drawing(commands, workspace.cache, workspace.scratch, workspace.pool, settings)
            outcome = record(drawing)
        return Recording(commands, drawing.uses_pool, drawing.choices, outcome)
