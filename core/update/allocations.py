"""Streams and images that the device holds: each once, for as long as anything uses it.

An edit costs its rows. One that nothing shown needs waits here, and costs nothing.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Protocol

from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import AdjacencySort, Plan, TextureKey
from deltaview.geometry.index_buffer import VertexAdjacency
from deltaview.geometry.rows import Edited, merged
from deltaview.geometry.source import Inbox, JointInbox, Source
from deltaview.geometry.stream import Poses, Stream


class User(Protocol):
    wanted: int
    """A mask of the parts of it that something shown needs."""


class _Passing:
    """The user of what only one update reads."""

    wanted = 0


_PASSING = _Passing()


class Allocation:
    """Each user has a mask of the parts of it that are this stream. Most streams have only one."""

    __slots__ = ("others", "part", "stream", "user", "word")

    def __init__(self, stream: Stream, word: int, user: User, part: int) -> None:
        self.stream, self.word, self.user, self.part = stream, word, user, part
        self.others: dict[User, int] | None = None

    @property
    def users(self) -> Iterable[tuple[User, int]]:
        first = ((self.user, self.part),)
        return chain(first, self.others.items()) if self.others else first

    @property
    def is_wanted(self) -> bool:
        return bool(self.user.wanted & self.part) or any(
            user.wanted & part for user, part in (self.others or {}).items()
        )

    def rename(self, old: User, new: User) -> None:
        if self.user is old:
            self.user = new
        elif self.others:
            self.others[new] = self.others.pop(old)


class Group:
    """Residents that are assigned jointly, as they may be in every frame."""

    def __init__(self, residents: list[Allocation]) -> None:
        self.streams = [resident.stream for resident in residents]
        self.members = set(self.streams)
        self.edits: list[tuple[Allocation, Edited | None]] = [(resident, None) for resident in residents]
        self.runs: list[list[int]] = []
        """Each is a word of the heap and a count."""
        for resident in residents:
            if not self.runs or sum(self.runs[-1]) != resident.word:
                self.runs.append([resident.word, 0])
            self.runs[-1][1] += resident.stream.array.size
        self.is_whole = len(self.members) == len(residents) and all(each.is_wanted for each in residents)
        """Whether each is named once, and is needed now."""


class Allocations:
    def __init__(self, heap: Heap) -> None:
        self.inbox = JointInbox()
        self.poses: dict[Allocation, None] = {}
        self.poses_version = 0
        self.waiting = Inbox()
        """Edits that nothing shown needs yet."""
        self._heap = heap
        self._group: Group | None = None
        self._known: dict[Source, Allocation] = {}

    def acquire(self, stream: Stream, user: User, part: int, plan: Plan) -> Allocation:
        resident = self._known.get(stream)
        if resident is None:
            array = stream.array if stream.origin is None else stream.on_device()
            resident = self._known[stream] = Allocation(stream, self._heap.allocate(array.size), user, part)
            stream.watch(self.inbox)
            if type(stream) is VertexAdjacency:
                self._sort(stream, resident, plan)
            else:
                plan.write(stream.label, resident.word, array)
            if type(stream) is Poses:
                self.poses[resident] = None
                self.poses_version += 1
            return resident
        if resident.user is user:
            resident.part |= part
        elif resident.others is None:
            resident.others = {user: part}
        else:
            resident.others[user] = resident.others.get(user, 0) | part
        if self.waiting:
            self.wake(resident)
        return resident

    def _sort(self, fans: VertexAdjacency, resident: Allocation, plan: Plan) -> None:
        table = fans.elements
        elements = self.acquire(table, _PASSING, 1, plan)
        plan.sorts.append(AdjacencySort(resident.word, elements.word, table.vertex_count, table.array.size))
        plan.computed[fans.label] += table.vertex_count
        self.release(elements, _PASSING, 1)

    def release(self, resident: Allocation, user: User, part: int) -> None:
        others = resident.others
        if resident.user is not user:
            assert others is not None
            if remaining := others.pop(user) & ~part:
                others[user] = remaining
        elif resident.part != part:
            resident.part &= ~part
        elif others:
            resident.user, resident.part = others.popitem()
        else:
            stream = resident.stream
            del self._known[stream]
            stream.unwatch(self.inbox)
            self._heap.free(resident.word, stream.array.size)
            if self.waiting:
                self.waiting.pop(stream, None)
            if type(stream) is Poses:
                del self.poses[resident]
                self.poses_version += 1

    def wake(self, resident: Allocation) -> None:
        """Something shown may need it now."""
        if resident.stream in self.waiting:
            self.inbox.include(resident.stream, self.waiting.pop(resident.stream))

    def disband(self) -> None:
        """Call it before streams gain or lose users."""
        self.inbox.spill()
        self._group = None

    def upload_joint(self, plan: Plan) -> Group | None:
        """Plan the upload of a joint assignment as one, if it can be, or else leave it to `upload_edits`."""
        joint, group = self.inbox.joint, self._group
        if joint is None:
            return None
        if group is None or group.streams != joint.streams:
            group = self._group = Group([self._known[stream] for stream in joint.streams])
        if not (group.is_whole and group.members.isdisjoint(self.inbox)):
            self.inbox.spill()
            return None
        self.inbox.joint, words, at = None, joint.rows.reshape(-1), 0
        for word, count in group.runs:
            plan.write(group.streams[0].label, word, words[at : at + count])
            at += count
        return group

    def upload_edits(self, plan: Plan) -> None:
        """Plan the uploads, and list them in `plan.edits`."""
        for source, edits in self.inbox.items():
            resident = self._known[source]
            stream = resident.stream
            if resident.is_wanted:
                rows = None if edits is None else _rows(edits, len(stream.array))
                plan.write(stream.label, resident.word, stream.on_device(rows), rows)
                plan.edits.append((resident, rows))
            else:
                self.waiting.include(stream, edits)
        self.inbox.clear()

    def close(self) -> None:
        for stream in self._known:
            stream.unwatch(self.inbox)
        self._known.clear()
        self._group = None
        self.inbox.close()
        self.waiting.close()


class Pictures:
    """The same for images, whose uploads the cache works out from each one's recent edits."""

    def __init__(self) -> None:
        self.inbox = Inbox()
        self.users: dict[TextureKey, set[User]] = {}

    def acquire(self, picture: TextureKey, user: User, plan: Plan) -> None:
        if picture not in self.users:
            if not self._forms(picture):
                picture.texels.watch(self.inbox)
            self.users[picture] = set()
        self.users[picture].add(user)
        plan.pictures[picture] = None

    def release(self, picture: TextureKey, user: User, plan: Plan) -> None:
        self.users[picture].discard(user)
        if not self.users[picture]:
            del self.users[picture]
            plan.pictures.pop(picture, None)
            plan.dropped_pictures.append(picture)
            if not self._forms(picture):
                picture.texels.unwatch(self.inbox)

    def upload_edits(self, plan: Plan) -> None:
        for texels in self.inbox:
            for picture in self._forms(TextureKey(texels, False, False)):  # type: ignore[arg-type]
                if any(user.wanted for user in self.users[picture]):
                    plan.pictures[picture] = None
        self.inbox.clear()

    def close(self) -> None:
        for texels in {picture.texels for picture in self.users}:
            texels.unwatch(self.inbox)
        self.users.clear()
        self.inbox.close()

    def _forms(self, picture: TextureKey) -> list[TextureKey]:
        forms = (
            TextureKey(picture.texels, srgb, mipmaps) for srgb in (False, True) for mipmaps in (False, True)
        )
        return [form for form in forms if form in self.users]


def _rows(edits: list[Edited], count: int) -> Edited | None:
    """Past half of the rows, one copy of them all is cheaper, and at most twice the bytes."""
    rows = edits[0] if len(edits) == 1 else merged(edits)
    return rows if isinstance(rows, range) or 2 * len(rows) <= count else None
