"""The questions that a modelling tool asks of a mesh. Each costs what it is given and what it returns."""

from abc import abstractmethod

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_rows, read_only
from deltaview.geometry.edge_keys import pair_keys
from deltaview.geometry.face_lists import checked_pairs
from deltaview.geometry.faces import Faces
from deltaview.geometry.rows import Rows, merged, to_indices
from deltaview.geometry.stream import Domain, Stream


class Neighbourhoods:
    """Part of `Mesh` and `Subdivision`. Ids are indices, a mask or a slice; results are sorted sets."""

    __slots__ = ()

    @property
    @abstractmethod
    def topology(self) -> Faces: ...

    @abstractmethod
    def _supplied(self, name: str) -> Stream: ...

    @property
    def edges(self) -> Array:
        """(E, 2), read-only: each edge of the polygons once, with its lower vertex first.

        They are sorted until the faces are edited. Then an edge keeps its row, unless it moves into a gap.
        """
        return read_only(self.topology.edges.array)

    def find_edges(self, pairs: ArrayLike) -> Array:
        """The row in `edges` for each of (N, 2) pairs of vertices, in either order; -1 if there is none."""
        topology = self.topology
        return topology.find_edges(pair_keys(checked_pairs(pairs, topology.vertex_count, "pairs"))).astype(
            np.intp
        )

    def faces_around(self, vertices: ArrayLike) -> Array:
        """The faces that use any of `vertices`."""
        return self.topology.faces_around(self._rows(vertices, Domain.VERTEX)).astype(np.intp)

    def edges_around(self, vertices: ArrayLike) -> Array:
        """The edges that end at any of `vertices`."""
        return self.topology.edges.touching(self._rows(vertices, Domain.VERTEX)).astype(np.intp)

    def faces_along(self, edges: ArrayLike) -> Array:
        """The faces that have any of `edges` as a side."""
        return self.topology.faces_along(self._rows(edges, Domain.EDGE)).astype(np.intp)

    def edges_of(self, faces: ArrayLike) -> Array:
        """The sides of `faces`."""
        return self.topology.edges_of(self._rows(faces, Domain.FACE)).astype(np.intp)

    def vertices_of(self, faces: ArrayLike) -> Array:
        """The vertices that `faces` use."""
        rows = self._rows(faces, Domain.FACE)
        return self.topology.across_faces(rows, Domain.FACE, Domain.VERTEX).astype(np.intp)

    def corner_values(self, name: str, faces: ArrayLike) -> Array:
        """A copy of a per-corner stream's rows for `faces` in turn, as `edit_faces` takes them."""
        stream, topology = self._supplied(name), self.topology
        if stream.layout.domain is not Domain.CORNER:
            raise InvalidValueError(
                f"{name} is a stream per {stream.layout.domain.name.lower()}, not per corner"
            )
        return stream.take(topology.corners_of(to_indices(as_rows(faces, topology.face_count, "faces"))))

    def _rows(self, ids: ArrayLike, domain: Domain) -> Rows:
        return merged([as_rows(ids, self.topology.count(domain) or 0, f"{domain.name.lower()} ids")])
