"""A tessellation as the tables that the GPU reads."""

from weakref import WeakValueDictionary

import numpy as np
from scipy.sparse import csr_array

from deltaview.geometry.arrays import Array
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.rows import Rows, runs
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.surfaces.refinement import Level, Scheme, subdivide, subdivide_corners
from deltaview.geometry.surfaces.splines import Spline
from deltaview.geometry.surfaces.tessellation import Stencils, Tessellation
from deltaview.geometry.topology import Faces, Segments, Topology


class StencilTable(Stream):
    """The (column, weight) entries of stencils, as stencils.slang reads them, and who uses each column."""

    __slots__ = ("_starts", "_users", "spans")

    def __init__(self, stencils: Stencils, domain: Domain) -> None:
        columns, offsets = stencils.indices.astype(np.int32, copy=False), stencils.indptr
        super().__init__("stencils", np.stack([columns, stencils.data.view(np.int32)], axis=1))
        self.spans = Stream("stencils", np.stack([offsets[:-1], offsets[1:]], axis=1, dtype=np.int32), domain)
        by_column = csr_array((np.ones(len(columns), bool), columns, offsets), stencils.shape).tocsc()
        self._starts, self._users = by_column.indptr, by_column.indices.astype(np.int32, copy=False)

    def support(self, columns: Rows) -> Rows | None:
        """The rows that use any of `columns`; `None` where finding out costs more than redoing them all."""
        starts, stops = self._starts.take(columns), self._starts.take(columns + 1)
        if len(columns) == 1:
            return self._users[starts[0] : stops[0]]
        if (stops - starts).sum() > len(self._users) // 4:
            return None
        reached = np.zeros(len(self.spans.array), bool)
        reached[self._users.take(runs(starts, stops))] = True
        return np.flatnonzero(reached).astype(np.int32)


class Refined:
    """One tessellation, shared by every surface that has the same cage topology and settings."""

    def __init__(self, tessellation: Tessellation) -> None:
        count, faces = tessellation.stencils.shape[0], tessellation.faces
        self.topology: Topology = (
            Segments(faces, count) if faces.shape[1] == 2 else Faces(faces.ravel(), faces.shape[1], count)
        )
        self.parents = tessellation.parents
        stencils = StencilTable(tessellation.stencils, Domain.VERTEX)
        self.tables: dict[str, Stream] = {
            "stencils@": stencils,
            "spans@": stencils.spans,
            "parents@": Stream("stencils", self.parents, Domain.FACE),
            "isoparm_edge": IndexBuffer(tessellation.isoparms, count),
        }

    def children(self, cage_faces: Rows) -> Rows:
        """The refined faces that lie on `cage_faces`."""
        starts, stops = (np.searchsorted(self.parents, cage_faces, side) for side in ("left", "right"))
        return runs(starts, stops).astype(np.int32)


class RefinedCage(Refined):
    """A subdivision, which can refine face-varying streams too."""

    def __init__(self, cage: Level, scheme: Scheme, levels: int) -> None:
        super().__init__(subdivide(cage, scheme, levels))
        self._cage, self._scheme, self._levels = cage, scheme, levels
        self._seamed: WeakValueDictionary[tuple[bytes, str], CornerTables] = WeakValueDictionary()

    def corner_tables(self, values: Array, rule: str) -> "CornerTables":
        """The tables for a stream that has seams wherever these values differ at a vertex."""
        corners = self._cage.corners
        keys = np.column_stack([corners, values.reshape(len(corners), -1)])
        _, first, island = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        islands = np.unique(first[island.ravel()], return_inverse=True)[1].astype(
            np.int32
        )  # whatever the values
        tables = self._seamed.get((islands.tobytes(), rule))
        if tables is None:
            stencils, rows = subdivide_corners(self._cage, self._scheme, self._levels, islands, rule)
            table = StencilTable(stencils, Domain.TABLE)
            tables = CornerTables(
                stencils=table, spans=table.spans, rows=Stream("stencils", rows, Domain.CORNER)
            )
            self._seamed[islands.tobytes(), rule] = tables
        return tables


class CornerTables(dict[str, Stream]):
    """`stencils` and `spans` make the distinct values of a stream, and `rows` gives one to each corner."""


class RefinedSpline(Refined):
    """A NURBS surface or curve, which has parameters and exact derivatives."""

    def __init__(self, spline: Spline) -> None:
        super().__init__(spline.tessellation)
        u, v = spline.parameters.T
        self.tables["slopes@"] = Stream("stencils", spline.slopes)
        self.tables["uv"] = Stream("uv", np.stack([u, 1 - v], axis=1), Domain.VERTEX)  # v is up in the image
