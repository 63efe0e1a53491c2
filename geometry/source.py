"""Things that can be edited, and how those who draw them hear of it.

An edit costs one dictionary entry for each renderer that uses the source. Each renderer has its own
inbox, so two never steal each other's changes, and an inbox is bounded by what it watches.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import Edited, merged

_MOST_LOOSE_EDITS = 64


class Joint(NamedTuple):
    """Streams that were assigned in one call, and all their rows as the GPU holds them, one after another."""

    streams: Sequence["Source"]
    rows: Array


class Inbox(dict["Source", list[Edited] | None]):
    """The sources that changed since the last update, with the edited rows; `None` is all of them."""

    __slots__ = ("alone",)
    __eq__, __ne__ = object.__eq__, object.__ne__  # two empty ones still have different readers

    def __init__(self) -> None:
        self.alone: tuple[Inbox, ...] = (self,)
        """The watchers of every source that only it watches: one tuple for them all."""

    def close(self) -> None:
        self.alone = ()
        self.clear()

    def note(self, source: "Source", rows: Edited) -> None:
        edits = self.setdefault(source, [])
        if edits is not None:
            edits.append(rows)
            if len(edits) > _MOST_LOOSE_EDITS:
                edits[:] = [merged(edits)]

    def note_joint(self, joint: Joint) -> None:
        self.update(dict.fromkeys(joint.streams))

    def include(self, source: "Source", edits: list[Edited] | None) -> None:
        if edits is None:
            self[source] = None
        for rows in edits or ():
            self.note(source, rows)


class JointInbox(Inbox):
    """It keeps the last joint assignment as one note. `spill` that before any of its streams is unwatched."""

    __slots__ = ("joint",)

    def __init__(self) -> None:
        super().__init__()
        self.joint: Joint | None = None

    def close(self) -> None:
        super().close()
        self.joint = None

    def note_joint(self, joint: Joint) -> None:
        if self.joint and self.joint.streams != joint.streams:
            self.spill()
        self.joint = joint

    def spill(self) -> None:
        """Note its streams one by one instead."""
        if self.joint:
            super().note_joint(self.joint)
            self.joint = None


class Source:
    """A root of the dirty graph. Copies and pickles start with nobody watching."""

    __slots__ = ("_inboxes",)

    def __init__(self) -> None:
        self._inboxes: tuple[Inbox, ...] = ()

    def watch(self, inbox: Inbox) -> None:
        self._inboxes += inbox.alone

    def unwatch(self, inbox: Inbox) -> None:
        inboxes = self._inboxes
        self._inboxes = tuple(other for other in inboxes if other is not inbox) if len(inboxes) > 1 else ()
        inbox.pop(self, None)

    def changed(self, rows: Edited | None = None) -> None:
        for inbox in self._inboxes:
            if rows is None:
                inbox[self] = None
            else:
                inbox.note(self, rows)

    def __getstate__(self) -> Any:
        state: Any = super().__getstate__()
        return state[0], {**state[1], "_inboxes": ()}
