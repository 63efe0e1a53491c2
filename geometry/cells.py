"""Volume meshes."""

from typing import ClassVar

import numpy as np

from deltaview.geometry import smoothing
from deltaview.geometry.arrays import Array, ArrayLike, as_number, read_only
from deltaview.geometry.base import Geometry
from deltaview.geometry.cell_topology import CellTopology
from deltaview.geometry.checks import position_stream, position_values
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.face_lists import Polygons
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import Domain, per_face
from deltaview.geometry.topology import Topology


class Cells(Geometry):
    """Tetrahedra, pyramids, wedges and hexahedra over (V, 3) `positions`, in VTK's order of vertices.

    `cells` is (C, 4), (C, 5), (C, 6), (C, 8), ragged lists or `Polygons`. Any keyword is a stream, with a
    row for each vertex unless it is wrapped in `per_cell`. Arrays are copied. What is drawn is the
    boundary and, where the object's `clip` cuts it, the section with the values inside.
    """

    __slots__ = ("_angle", "_smooth_angle")
    _topology: CellTopology
    _domains: ClassVar = (Domain.VERTEX, Domain.CELL)

    def __init__(
        self, positions: ArrayLike, cells: ArrayLike, *, smooth_angle: ArrayLike = 30, **streams: ArrayLike
    ) -> None:
        position = position_stream(positions, True, self._domain)
        super().__init__(position, CellTopology(cells, position.array), streams)
        self.smooth_angle = smooth_angle

    def __repr__(self) -> str:
        return f"<Cells: {self._topology.vertex_count} vertices, {len(self._topology.cells.array)} cells>"

    @property
    def topology(self) -> CellTopology:
        return self._topology

    @property
    def cells(self) -> Array | Polygons:
        """(C, n), or `Polygons` if the cells differ in size. Read-only."""
        table = self._topology.cells.array
        if (table[:, -1] >= 0).all():
            return read_only(table)
        return Polygons((table >= 0).sum(axis=1), table[table >= 0])

    @property
    def smooth_angle(self) -> float | None:
        """In degrees. Edges of the boundary that are sharper stay sharp; with `None`, none does."""
        return self._smooth_angle

    @smooth_angle.setter
    def smooth_angle(self, degrees: float | None) -> None:
        self._smooth_angle = None if degrees is None else as_number(degrees, "smooth_angle", 0, 180)
        self._angle = None if self._smooth_angle is None else smoothing.angle_table(self._smooth_angle)
        self.changed()

    def replace(self, positions: ArrayLike, cells: ArrayLike, **streams: ArrayLike) -> None:
        """Change counts and cells in one step. A stream left out must still fit; `name=None` drops it."""
        positions = position_values(positions, finite=True)
        self._replace(positions, CellTopology(cells, positions), streams)

    def boundary(self) -> Mesh:
        """A copy of its outer faces, with only their vertices. Data per cell become data per face."""
        topology = self._topology
        used, corners = np.unique(topology.corner_vertex, return_inverse=True)
        streams = {
            name: per_face(self[name][topology.face_cells.array])
            if self.domain(name) == "cell"
            else self[name][used]
            for name in self
        }
        faces = Polygons(np.diff(topology.face_start), corners)
        return Mesh(streams.pop("position"), faces, smooth_angle=self.smooth_angle, **streams)

    def plain_kind(self) -> None:
        return None

    def _count(self, topology: Topology, domain: Domain) -> int | None:
        return topology.count(domain) if domain in self._domains else None

    def _own_descriptor(self) -> GeometryDescriptor:
        descriptor = super()._own_descriptor()
        return smoothing.with_smooth_angle(descriptor, self._angle) if self._angle else descriptor
