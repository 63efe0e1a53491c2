"""The creases and corners of a cage, which stay on their edges and vertices as edits renumber them."""

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.edge_keys import pair_keys
from deltaview.geometry.faces import Faces
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.topology import Topology

Entries = tuple[Array, Array]
"""Vertices or (N, 2) pairs of them, and the sharpness of each."""


class Sharpness(Stream):
    """A follower of a cage, with a number for each of its edges or vertices. The GPU never sees it."""

    __slots__ = ("_given",)

    def __init__(self, domain: Domain, cage: Faces) -> None:
        super().__init__("sharpness", np.zeros(cage.count(domain) or 0), domain)
        self._given: tuple[object, Entries] | None = None

    def entries(self, cage: Faces) -> Entries:
        """As they were given, until the cage is edited; then those above 0, in its new numbering."""
        if self._given and self._given[0] is cage.revision:
            return self._given[1]
        rows = np.flatnonzero(self.array).astype(np.int32)
        return cage.edges.take(rows) if self.domain is Domain.EDGE else rows, self.array[rows]

    def remember(self, cage: Faces, entries: Entries | None) -> None:
        self._given = entries and (cage.revision, entries)

    def replaced(self, old: Topology, new: Topology) -> None:
        assert isinstance(old, Faces) and isinstance(new, Faces)
        entries = self.entries(old)
        self.array, self._room = spread(entries, self.domain, new), None
        self.remember(new, entries)


def spread(entries: Entries, domain: Domain, cage: Faces) -> Array:
    """A sharpness for each edge or vertex. Entries that the cage lacks are passed over."""
    keys, sharpness = entries
    values = np.zeros(cage.count(domain) or 0)
    rows = cage.find_edges(pair_keys(keys)) if domain is Domain.EDGE else keys
    present = (rows >= 0) & (rows < len(values))
    values[rows[present]] = sharpness[present]
    return values
