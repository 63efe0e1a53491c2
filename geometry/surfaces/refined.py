"""A tessellation as the tables that the GPU reads."""

import numpy as np
from scipy.sparse import csr_array

from deltaview.geometry.arrays import Array
from deltaview.geometry.faces import Faces
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.rows import Rows, offsets_of, runs
from deltaview.geometry.splices import Splice
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.surfaces.splines import Spline
from deltaview.geometry.surfaces.tessellation import Stencils, Tessellation
from deltaview.geometry.topology import Segments, Topology

_TOLERATED_WASTE = 1 << 14
"""Entries that may lie unused, beyond half as many as are used."""


class StencilTable(Stream):
    """The (column, weight) entries of stencils, as stencils.slang reads them, and who uses each column."""

    __slots__ = ("_starts", "_used", "_users", "spans")

    def __init__(self, stencils: Stencils, domain: Domain) -> None:
        columns, offsets = stencils.indices.astype(np.int32, copy=False), stencils.indptr
        super().__init__("stencils", np.stack([columns, stencils.data.view(np.int32)], axis=1))
        self.spans = Stream("stencils", np.stack([offsets[:-1], offsets[1:]], axis=1, dtype=np.int32), domain)
        by_column = csr_array((np.ones(len(columns), bool), columns, offsets), stencils.shape).tocsc()
        self._starts: Array | None = by_column.indptr
        self._users = by_column.indices.astype(np.int32, copy=False)
        self._used = len(columns)

    @property
    def is_edited(self) -> bool:
        return self._starts is None

    def support(self, columns: Rows) -> Rows | None:
        """The rows that use any of `columns`; `None` where finding out costs more than redoing them all.

        An edited table no longer knows.
        """
        if self._starts is None:
            return None
        starts, stops = self._starts.take(columns), self._starts.take(columns + 1)
        if len(columns) == 1:
            return self._users[starts[0] : stops[0]]
        if (stops - starts).sum() > len(self._users) // 4:
            return None
        reached = np.zeros(len(self.spans.array), bool)
        reached[self._users.take(runs(starts, stops))] = True
        return np.flatnonzero(reached).astype(np.int32)

    def rewrite(self, freed: Rows, splice: Splice, stencils: Stencils, columns: Array) -> None:
        """Give up the rows `freed`, and write `stencils`, whose columns are numbered `columns`, by `splice`.

        New rows take the room of freed ones, the longest first. What does not fit goes to the end.
        """
        self._starts, self._users = None, self._users[:0].copy()
        counts, (begins, ends) = np.diff(stencils.indptr), self.spans.take(freed).T
        new, old = np.argsort(-counts, kind="stable"), np.argsort(begins - ends, kind="stable")
        new, old = new[: len(old)], old[: len(new)]
        fits = counts[new] <= (ends - begins)[old]
        extra = counts.copy()
        extra[new[fits]] = 0
        starts = offsets_of(extra) + len(self.array)
        starts[new[fits]] = begins[old[fits]]
        entries = np.stack([columns.take(stencils.indices), stencils.data.view(np.int32)], axis=1)
        spans = np.stack([starts[:-1], starts[:-1] + counts], axis=1)
        self.splice(int(starts[-1]), runs(*spans.T).astype(np.int32), entries)
        self.spans.splice(len(self.spans.array), freed, np.zeros((len(freed), 2), np.int32))
        splice.apply(self.spans, spans)
        self._used += len(entries) - int((ends - begins).sum())
        if len(self.array) > 1.5 * self._used + _TOLERATED_WASTE:
            self._compact()

    def _compact(self) -> None:
        begins, ends = self.spans.array.T
        offsets, entries = offsets_of(ends - begins), self.take(runs(begins, ends).astype(np.int32))
        self.splice(len(entries), range(len(entries)), entries)
        self.spans.assign(np.stack([offsets[:-1], offsets[1:]], axis=1))


class Refined:
    """One tessellation. Until it is edited, surfaces with the same cage topology and settings share it."""

    def __init__(self, tessellation: Tessellation) -> None:
        count, faces = tessellation.stencils.shape[0], tessellation.faces
        self.topology: Topology = (
            Segments(faces, count) if faces.shape[1] == 2 else Faces(faces.ravel(), faces.shape[1], count)
        )
        parents = tessellation.parents
        self.parents = IndexBuffer(
            parents[:, None], int(parents.max(initial=-1)) + 1, "stencils", Domain.FACE
        )
        """The face of the cage that each face lies on."""
        self.stencils = StencilTable(tessellation.stencils, Domain.VERTEX)
        self.isoparms = IndexBuffer(tessellation.isoparms, count)
        self.tables: dict[str, Stream] = {
            "stencils@": self.stencils,
            "spans@": self.stencils.spans,
            "parents@": self.parents,
            "isoparm_edge": self.isoparms,
        }

    def children(self, cage_faces: Rows) -> Rows:
        """The refined faces that lie on `cage_faces`."""
        if self.topology.is_edited:
            return self.parents.touching(cage_faces[cage_faces < self.parents.vertex_count])
        parents = self.parents.array.reshape(-1)
        starts, stops = (np.searchsorted(parents, cage_faces, side) for side in ("left", "right"))
        return runs(starts, stops).astype(np.int32)


class RefinedSpline(Refined):
    """A NURBS surface or curve, which has parameters and exact derivatives."""

    def __init__(self, spline: Spline) -> None:
        super().__init__(spline.tessellation)
        u, v = spline.parameters.T
        self.tables["segments@"] = Stream("stencils", self.parents.array, Domain.EDGE)
        self.tables["slopes@"] = Stream("stencils", spline.slopes)
        self.tables["uv"] = Stream("uv", np.stack([u, 1 - v], axis=1), Domain.VERTEX)  # v is up in the image
