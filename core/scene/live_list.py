"""A list-like view of a property whose value is a tuple."""

from collections.abc import Iterable, MutableSequence, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


class LiveList(MutableSequence[T]):
    """Edits a copy of an object's tuple and assigns it back, so that the setter checks and reports it."""

    def __init__(self, owner: object, name: str) -> None:
        self._owner, self._name = owner, name

    def _items(self) -> list[T]:
        return list(getattr(self._owner, f"_{self._name}"))

    def __len__(self) -> int:
        return len(self._items())

    def __getitem__(self, index: Any) -> Any:
        return self._items()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        items = self._items()
        items[index] = value
        setattr(self._owner, self._name, items)

    def __delitem__(self, index: Any) -> None:
        items = self._items()
        del items[index]
        setattr(self._owner, self._name, items)

    def insert(self, index: int, value: T) -> None:
        self[index:index] = [value]

    def __add__(self, other: Iterable[T]) -> list[T]:
        return [*self, *other]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._items() == list(other)

    def __repr__(self) -> str:
        return repr(self._items())
