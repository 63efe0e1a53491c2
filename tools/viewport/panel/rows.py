"""The rows of the tree of objects. A change to the scene costs the rows that it adds, removes or moves."""

import math
from bisect import bisect_left
from collections.abc import Set

from deltaview.core.scene.object import Object
from deltaview.core.scene.object_set import with_descendants
from deltaview.core.scene.scene import Scene
from deltaview.geometry.source import ChangeLog

_OPEN_UP_TO = 200  # objects; a larger scene starts with its branches closed
_MOST_PATCHED = 200  # objects; after more have changed, all rows are listed again

SortKey = tuple[float, ...]
"""The ids of an object's ancestors and then its own; in a search, only its own."""


def caption(obj: Object) -> str:
    """Its name or, if it has none, what it is."""
    if obj.name:
        return obj.name
    thing = obj.geometry if obj.geometry is not None else obj.fixture
    return f"{'Group' if thing is None else type(thing).__name__} {obj.id}"


class TreeRows:
    """The objects that are not in a closed branch or, in a search, those that match. `update` sets them."""

    def __init__(self, scene: Scene) -> None:
        self.objects: list[Object] = []
        self._scene, self._search = scene, ""
        self._keys: dict[int, SortKey] = {}
        """By slot, for the objects that have a row."""
        self._open: dict[int, bool] = {}
        """By object id: the branches that have been opened or closed."""
        self._starts_open = True
        self._deleted: frozenset[Object] = frozenset()
        self._changed: set[int] | None = None
        """The slots whose rows may be out of date; `None` for all."""
        self._log, self._version = ChangeLog(), 0
        self._columns = scene.table.structure, scene.table.outline
        self._log.watch(self._columns)

    @property
    def version(self) -> int:
        """Rises when an object has come or gone, or has a new name or parent."""
        self._read_log()
        return self._version

    def close(self) -> None:
        self._log.unwatch(self._columns)

    def index(self, obj: Object) -> int | None:
        key = self._keys.get(obj.slot)
        return None if key is None else self._place(key)

    def depth(self, obj: Object) -> int:
        return len(self._keys[obj.slot]) - 1

    def is_open(self, obj: Object) -> bool:
        return self._open.get(obj.id, self._starts_open)

    def set_open(self, obj: Object, is_open: bool) -> None:
        self._open[obj.id] = is_open
        if self._changed is not None:
            self._changed.update(child.slot for child in obj.children)

    def update(self, search: str, deleted: Set[Object]) -> None:
        """`deleted` objects and their descendants have no rows."""
        self._read_log()
        changed, self._changed, search = self._changed, set(), search.strip().casefold()
        if deleted != self._deleted:
            if changed is not None:
                changed.update(obj.slot for obj in deleted ^ self._deleted)
            self._deleted = frozenset(deleted)
        if changed is None or len(changed) > _MOST_PATCHED or search != self._search:
            self._search = search
            self._list_all()
        elif changed:
            self._patch(changed)

    def _read_log(self) -> None:
        for dirty in (dirty for entries in self._log.entries.values() for dirty in entries.values()):
            self._version += 1
            if dirty is None or len(slots := dirty.rows()) > _MOST_PATCHED:
                self._changed = None
            elif self._changed is not None:
                self._changed.update(map(int, slots))
        self._log.entries.clear()

    def _list_all(self) -> None:
        objects, self._keys = self._scene.objects, {}
        self._starts_open = len(objects) <= _OPEN_UP_TO
        if self._search:
            gone = with_descendants(self._deleted, self._scene)
            self.objects = [o for o in objects if self._search in caption(o).casefold() and o not in gone]
            self._keys = {obj.slot: (obj.id,) for obj in self.objects}
        else:
            self.objects = self._unfolded([obj for obj in objects if obj.parent is None], ())

    def _patch(self, slots: set[int]) -> None:
        handles = self._scene.table.handles
        if self._search:  # where no ancestor's row takes them along
            slots = slots.union(
                each.slot for slot in slots if handles[slot] for each in handles[slot].subtree()
            )
        for slot in slots:
            if (key := self._keys.get(slot)) and key != self._wanted_key(handles[slot]):
                rows = slice(self._place(key), self._place((*key, math.inf)))
                for obj in self.objects[rows]:
                    del self._keys[obj.slot]
                del self.objects[rows]
        for slot in slots:
            if slot not in self._keys and (key := self._wanted_key(handles[slot])):
                place = self._place(key)
                self.objects[place:place] = self._unfolded([handles[slot]], key[:-1])

    def _wanted_key(self, obj: Object | None) -> SortKey | None:
        if obj is None or obj in self._deleted:
            return None
        if self._search:
            matches = self._search in caption(obj).casefold() and self._deleted.isdisjoint(obj.ancestry())
            return (obj.id,) if matches else None
        if obj.parent is None:
            return (obj.id,)
        above = self._keys.get(obj.parent.slot)
        return (*above, obj.id) if above and self.is_open(obj.parent) else None

    def _unfolded(self, siblings: list[Object], above: SortKey) -> list[Object]:
        """Give keys to `siblings`, which are in order, and to what their open branches hold."""
        rows, waiting = [], [(obj, above) for obj in reversed(siblings)]
        while waiting:
            obj, above = waiting.pop()
            if obj not in self._deleted:
                rows.append(obj)
                key = self._keys[obj.slot] = (*above, obj.id)
                if not self._search and self.is_open(obj):
                    waiting += ((child, key) for child in sorted(obj.children, key=lambda child: -child.id))
        return rows

    def _place(self, key: SortKey) -> int:
        return bisect_left(self.objects, key, key=lambda obj: self._keys[obj.slot])
