"""A render graph file while it is being edited.

The page sends changes and never the document, so keys and numbers that it does not know cannot be lost.
Whatever is not saved is also in a recovery file, which the next editor of that file offers.
"""

import warnings
from pathlib import Path
from typing import Any, Literal

from deltaview.core.graph.model import RenderGraph
from deltaview.core.passes.color import default_graph
from deltaview.errors import ContentWarning, FileError
from deltaview.files import PathLike, stamp_of
from deltaview.tools.inspector.graph_changes import GraphChange, pin_places
from deltaview.tools.recovery import RecoveryFile

_MOST_UNDONE = 200


class Draft:
    """A file that is not there yet starts as the default graph."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).resolve()
        self._stamp = stamp_of(self.path)
        self._document = (RenderGraph.load(self.path) if self._stamp else default_graph()).to_document()
        self._saved = self._document
        self.past: list[dict[str, Any]] = []
        self.future: list[dict[str, Any]] = []
        self._recovery = RecoveryFile(str(self.path), ".json")
        self.recoverable = self._recovery.left_behind()
        """The unsaved edits of earlier runs, newest first."""

    @property
    def modified(self) -> bool:
        """Whether the file is not this graph."""
        return self.edited or self._stamp is None or self.outside is not None

    @property
    def edited(self) -> bool:
        return self._document is not self._saved

    @property
    def outside(self) -> Literal["changed", "deleted"] | None:
        """What another program has done to the file since it was read or saved here."""
        stamp = stamp_of(self.path)
        return None if stamp == self._stamp else "changed" if stamp else "deleted"

    def graph(self) -> RenderGraph:
        """A new one each time."""
        with warnings.catch_warnings(action="ignore", category=ContentWarning):  # loading has said it all
            return RenderGraph.from_document(self._document)

    def change(self, change: GraphChange) -> None:
        """One that is refused changes nothing."""
        graph = self.graph()
        pin_places(graph)
        change.apply(graph)
        self._advance(graph)

    def undo(self) -> None:
        if self.past:
            self.future.append(self._document)
            self._document = self.past.pop()

    def redo(self) -> None:
        if self.future:
            self.past.append(self._document)
            self._document = self.future.pop()

    def save(self) -> None:
        self.graph().save(self.path)
        self._stamp, self._saved = stamp_of(self.path), self._document

    def reload(self) -> None:
        """Take the file as it now is. This can be undone."""
        stamp = stamp_of(self.path)
        self._advance(RenderGraph.load(self.path))
        self._stamp, self._saved = stamp, self._document

    def recover(self) -> None:
        """Take the newest of `recoverable`. This can be undone."""
        if self.recoverable:
            self._advance(RenderGraph.load(self.recoverable[0]))
            self.keep()
            self.discard()

    def discard(self) -> None:
        """Delete the newest of `recoverable`."""
        if self.recoverable:
            self.recoverable.pop(0).unlink(missing_ok=True)

    def keep(self) -> None:
        """Bring the recovery file up to date."""
        if not self.edited:
            self._recovery.discard()
            return
        try:
            self._recovery.prepare()
        except OSError as error:
            raise FileError(f"cannot write {self._recovery.path}: {error.strerror}") from error
        self.graph().save(self._recovery.path)

    def _advance(self, graph: RenderGraph) -> None:
        self.past, self.future = [*self.past[1 - _MOST_UNDONE :], self._document], []
        self._document = graph.to_document()
