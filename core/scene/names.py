"""Finding objects by name. Nothing is kept until the first is looked for."""

from typing import TYPE_CHECKING

from deltaview.errors import InvalidTypeError

if TYPE_CHECKING:
    from deltaview.core.scene.object import Object


def as_name(name: object) -> str | None:
    if name is None or isinstance(name, str):
        return name
    raise InvalidTypeError(f"name must be a string, not {name!r}")


class Names:
    def __init__(self, objects: "dict[int, Object]") -> None:
        self._objects = objects
        self._ids: dict[str, set[int]] | None = None

    def oldest(self, name: str) -> "Object | None":
        if self._ids is None:
            self._ids = {}
            for obj in self._objects.values():
                self.rename(obj, None, obj.name)
        return self._objects[min(self._ids[name])] if name in self._ids else None

    def rename(self, obj: "Object", old: str | None, new: str | None) -> None:
        """An object that comes has no `old` name, and one that goes no `new` one."""
        if self._ids is None or self._objects.get(obj.id) is not obj:  # it may be a copy
            return
        if old is not None:
            self._ids[old].remove(obj.id)
            if not self._ids[old]:
                del self._ids[old]
        if new is not None:
            self._ids.setdefault(new, set()).add(obj.id)
