"""Polygon meshes."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from deltaview.geometry.arrays import Array, ArrayLike
from deltaview.geometry.base import Geometry
from deltaview.geometry.checks import position_values
from deltaview.geometry.descriptor import GeometryDescriptor, Rule
from deltaview.geometry.rows import Edited, merged
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.tangent_space import FRAME, SEAM_TABLES, Frames
from deltaview.geometry.topology import LONG_SPANS, SPANS, Faces

_LONG = 1024
"""A face with more corners is cut anew on the host, since the GPU takes the square of their number."""


class Mesh(Geometry):
    """Polygons over (V, 3) `positions`. `faces` is (F, 3), (F, 4), ragged lists or `Polygons`.

    Any keyword is a stream, with a row for each vertex unless it is wrapped in `per_corner` or
    `per_face`. `normal`, `tangent` and `bitangent` are derived where they are not supplied. Arrays are
    copied. Faces may be concave, or become so as they move.
    """

    __slots__ = ("_frames",)
    _topology: Faces

    def __init__(self, positions: ArrayLike, faces: ArrayLike, **streams: ArrayLike) -> None:
        positions = position_values(positions, finite=True)
        self._frames: Frames | None = None
        super().__init__(positions, Faces.of(faces, positions), streams)

    def __repr__(self) -> str:
        topology = self._topology
        return f"<{type(self).__name__}: {topology.vertex_count} vertices, {topology.face_count} faces>"

    @property
    def topology(self) -> Faces:
        return self._topology

    @property
    def faces(self) -> Array | list[Array]:
        """(F, n), or a list of arrays if the faces differ in size. Read-only."""
        return self._topology.faces

    @faces.setter
    def faces(self, faces: ArrayLike) -> None:
        self._replace(None, Faces.of(faces, self._streams["position"].array), {})
        self._start_frames(renewed=())

    def replace(self, positions: ArrayLike, faces: ArrayLike, **streams: ArrayLike) -> None:
        """Change counts and topology in one step.

        A stream that is left out is kept if it still fits, and is an error if not; `name=None` drops it.
        """
        positions = position_values(positions, finite=True)
        self._replace(positions, Faces.of(faces, positions), streams)
        self._start_frames(renewed=streams)

    def triangulated(self) -> Faces:
        """Its topology, with triangles that suit the positions as they are now."""
        return self._topology.cut_for(self._streams["position"].array)

    def _start_frames(self, renewed: Collection[str]) -> None:
        self._frames = None
        self._moving(None, renewed)

    def _supplied_frames(self) -> Frames | None:
        if self._frames is None and not self._streams.keys().isdisjoint(FRAME):
            self._frames = Frames()
        return self._frames

    def _moving(self, rows: Edited | None, renewed: Collection[str]) -> None:
        self._box = None
        frames = self._supplied_frames() if len(self._streams) > 1 else None
        if frames and frames.moving(self._topology, self._streams, rows, renewed):
            self.changed()

    def _moved(self, rows: Edited | None) -> None:
        faces = self._topology
        if faces.largest <= _LONG:
            return
        if rows is not None:
            moved = faces.across_faces(merged([rows]), Domain.VERTEX, Domain.FACE)
            if not (faces.spans.array[moved, 1] > _LONG).any():
                return
        cut = self.triangulated()
        if not np.array_equal(cut.triangles.array, faces.triangles.array):
            self._topology = cut
            self.changed()

    def _renewed(self, name: str, rows: Edited | None) -> None:
        super()._renewed(name, rows)
        if name in FRAME and self._frames and self._frames.renewed(name, self._streams.get(name), rows):
            self.changed()

    def _recipe(self) -> GeometryDescriptor:
        descriptor = Geometry._recipe(self)
        frames = self._supplied_frames() if len(self._streams) > 1 else None
        if frames is None:
            return descriptor
        streams: dict[str, Stream] = dict(descriptor.streams)
        rules: dict[str, Rule | str] = {}
        frames.apply(streams, rules)
        return replace(descriptor, streams=streams, rules=rules)

    def _table(self, name: str) -> Stream | None:
        if table := self._topology.table(name):
            return table
        if name in SEAM_TABLES and "normal" in self._streams and (frames := self._supplied_frames()):
            return frames.seams(self._topology, self._streams).table(name)
        if name in (SPANS, LONG_SPANS):
            return self._topology.spans if self._topology.largest > (3 if name == SPANS else 4) else None
        return super()._table(name)
