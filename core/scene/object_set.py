"""Many objects as the slots that they have, for the calls that edit them all at once."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.errors import InvalidTypeError
from deltaview.geometry.arrays import are_the_same
from deltaview.geometry.rows import Edited

if TYPE_CHECKING:
    from deltaview.core.scene.scene import Scene


def listed(objects: Iterable[Object]) -> list[Object]:
    if not isinstance(objects, Iterable):
        raise InvalidTypeError(f"objects must be a list of a scene's objects, not {objects!r}")
    return list(objects)


def with_descendants(objects: Iterable[Object], scene: "Scene") -> set[Object]:
    """Those that are still in `scene`, and all that is under them."""
    return {member for obj in objects if obj in scene for member in obj.subtree()}


class ObjectSet:
    """Objects whose slots have been looked up."""

    def __init__(self, scene: "Scene", objects: Iterable[Object]) -> None:
        self._objects = listed(objects)
        self._look_up(scene)

    def __len__(self) -> int:
        return len(self._objects)

    def __iter__(self) -> Iterator[Object]:
        return iter(self._objects)

    def has_just(self, objects: list[Object]) -> bool:
        return are_the_same(self._objects, objects)

    def slots_in(self, scene: "Scene") -> Edited:
        if scene is not self._scene or scene._removals != self._removals:
            self._look_up(scene)
        return self._slots

    def _look_up(self, scene: "Scene") -> None:
        slots = [obj._slot for obj in self._objects if type(obj) is Object and obj._scene is scene]
        if len(slots) != len(self._objects):
            for obj in self._objects:
                scene.member(obj, "one of the objects")
        run = range(slots[0], slots[0] + len(slots)) if slots else range(0)
        is_run = not slots or (slots[-1] == run[-1] and slots == list(run))
        self._slots: Edited = run if is_run else np.array(slots, np.int32)
        self._scene, self._removals = scene, scene._removals
