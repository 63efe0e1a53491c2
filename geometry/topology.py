"""The topology of points and of line segments. That of polygons is in faces.py; rewiring.py edits both."""

import copy
from functools import cached_property
from typing import Self

from deltaview.geometry.arrays import Array, ArrayLike
from deltaview.geometry.face_lists import checked_pairs
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.rows import Rows
from deltaview.geometry.stream import Domain, Stream


class Topology:
    """Vertices that nothing joins: a point cloud's topology, and the base of the others."""

    primitive = "points"
    kind = "points"
    """Topologies of one kind have the same tables."""
    is_shared = False
    """Whether more than one geometry may have it, so that it must not be edited."""
    is_edited = False

    def __init__(self, vertex_count: int) -> None:
        self.vertex_count = vertex_count

    @cached_property
    def revision(self) -> object:
        """Stands for its numbering: an edit gives a new one, and undoing that brings back the old one."""
        return object()

    def editable(self) -> Self:
        """It, or a copy if it is shared, made ready for rewiring.py."""
        own = self.copy() if self.is_shared else self
        own.is_edited = True
        return own

    def copy(self) -> Self:
        twin = copy.deepcopy(self, {id(self.revision): self.revision})
        twin.is_shared = False
        return twin

    def count(self, domain: Domain) -> int | None:
        """The rows of a stream in `domain`; `None` if there is no such domain."""
        return self.vertex_count if domain is Domain.VERTEX else None

    def table(self, name: str) -> Stream | None:
        return None

    def convert(self, rows: Rows, source: Domain, target: Domain) -> Rows | None:
        """The rows in `target` that meet `rows` in `source`; `None` for all."""
        return rows if source is target else None

    @property
    def corner_rows(self) -> Array | None:
        """The rows of a per-corner stream, face after face; `None` if that is the order they are in."""
        return None


class Segments(Topology):
    primitive = kind = "edges"

    def __init__(self, segments: ArrayLike, vertex_count: int) -> None:
        super().__init__(vertex_count)
        self.edges = IndexBuffer(checked_pairs(segments, vertex_count, "segments"), vertex_count)

    def count(self, domain: Domain) -> int | None:
        return len(self.edges.array) if domain is Domain.EDGE else super().count(domain)

    def table(self, name: str) -> Stream | None:
        return self.edges if name == "edge" else None
