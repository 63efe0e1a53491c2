"""Data that lie outside a geometry but are numbered by its rows, and so must follow its edits."""

from typing import Any, Protocol, Self
from weakref import WeakSet

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import Edited
from deltaview.geometry.splices import Spliceable
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.topology import Topology


class Follower(Spliceable, Protocol):
    """A geometry holds its followers weakly. Their rows move with its own, and undo brings them back."""

    @property
    def domain(self) -> Domain: ...

    def fits(self, count: int) -> bool:
        """Whether it still numbers a domain of so many rows, which after `replace` it may not."""

    def replaced(self, old: Topology, new: Topology) -> None:
        """Hear that the geometry was given another topology."""


class Followers(WeakSet[Follower]):
    def __reduce__(self) -> tuple[Any, ...]:
        return Followers, (list(self),)


class VertexData(Stream):
    """A deformer's stream with a row for each vertex. It follows the one geometry that it was put on."""

    __slots__ = ("_is_own", "is_bound")

    def __init__(self, label: str, array: Array) -> None:
        super().__init__(label, array, Domain.VERTEX)
        self.is_bound = self._is_own = False

    def twin(self) -> Self:
        """One for another geometry. They share their memory until either is edited."""
        self._is_own = False
        return type(self)(self.label, self.array)

    def splice(self, count: int, rows: Edited, values: Array) -> None:
        if not self._is_own:
            self.array, self._room, self._is_own = np.array(self.array), None, True
        super().splice(count, rows, values)

    def replaced(self, old: Topology, new: Topology) -> None:
        """Its rows stay; a deformer that no longer fits raises when it is drawn."""
