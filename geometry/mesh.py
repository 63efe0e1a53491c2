"""Polygon meshes."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Protocol
from weakref import WeakSet

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry import rewiring, smoothing, triangulation
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_number, as_rows, read_only
from deltaview.geometry.base import Geometry
from deltaview.geometry.checks import position_stream, position_values
from deltaview.geometry.descriptor import GeometryDescriptor, Rule
from deltaview.geometry.edit_state import EditState, space_in, state_of, topology_in
from deltaview.geometry.editable import Editable, Moved, Values, moved_by
from deltaview.geometry.face_lists import Polygons, checked_faces, listed_faces, regular_or_flat
from deltaview.geometry.faces import LONG_SPANS, SCATTERED, SPANS, Faces
from deltaview.geometry.flags import ON_SELECTED_FACE, SELECTED, Flags
from deltaview.geometry.neighbours import Neighbourhoods
from deltaview.geometry.rewiring import Patch, Rewired
from deltaview.geometry.rows import (
    NO_ROWS,
    Edited,
    Rows,
    distinct,
    merged,
    offsets_of,
    places_in,
    to_indices,
    union,
)
from deltaview.geometry.splices import Splice
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.tangent_space import FRAME, TangentSpace
from deltaview.geometry.topology import Topology

_LONG = 1024
"""A face with more corners is triangulated again on the host: the GPU takes quadratic time."""


class CageUser(Protocol):
    """A surface, which refines again the part of its cage that changed."""

    def cage_rewired(self, patch: Patch, vertices: Rows) -> None: ...

    def cage_stream_edited(self, name: str, rows: Edited | None) -> None: ...

    def cage_replaced(self) -> None: ...


class Mesh(Editable, Neighbourhoods):
    """Polygons over (V, 3) `positions`. `faces` is (F, 3), (F, 4), ragged lists or `Polygons`.

    Any keyword is a stream, with a row for each vertex unless it is wrapped in `per_corner`, `per_face` or
    `per_edge`. `normal`, `tangent` and `bitangent` are derived where they are not supplied. Arrays are
    copied. Faces may be concave, or become so as they move.
    """

    __slots__ = ("_angle", "_marks", "_space", "_surfaces")
    _topology: Faces

    def __init__(
        self,
        positions: ArrayLike,
        faces: ArrayLike,
        *,
        smooth_angle: ArrayLike = None,
        **streams: ArrayLike,
    ) -> None:
        position = position_stream(positions, True, self._domain)
        self._space: TangentSpace | None = None
        self._angle: tuple[float, Stream] | None = None
        self._marks: dict[str, Flags] | None = None  # what is selected, of edges and of faces
        self._surfaces: WeakSet[CageUser] | None = None
        Geometry.__init__(self, position, Faces.of(faces, position.array), streams)
        if smooth_angle is not None:
            self.smooth_angle = smooth_angle

    def __repr__(self) -> str:
        topology = self._topology
        return f"<{type(self).__name__}: {topology.vertex_count} vertices, {topology.face_count} faces>"

    def __getstate__(self) -> Any:
        attributes, slots = super().__getstate__()
        return attributes, {**slots, "_surfaces": None}

    @property
    def topology(self) -> Faces:
        return self._topology

    @property
    def faces(self) -> Array | Polygons:
        """(F, n), or `Polygons` if the faces differ in size. It is a read-only view; see `edit_faces`."""
        return self._topology.faces

    @faces.setter
    def faces(self, faces: ArrayLike) -> None:
        self._replace(None, Faces.of(faces, self._position.array), {})
        self._restart_space(renewed=())

    @property
    def smooth_angle(self) -> float | None:
        """In degrees. Derived normals keep edges that are sharper hard: 0 is flat, and `None` all smooth."""
        return self._angle and self._angle[0]

    @smooth_angle.setter
    def smooth_angle(self, degrees: float | None) -> None:
        degrees = None if degrees is None else as_number(degrees, "smooth_angle", 0, 180)
        if degrees == self.smooth_angle:
            return
        self._record(partial(setattr, self, "smooth_angle", self.smooth_angle))
        if degrees is not None and self._angle:
            self._angle = degrees, self._angle[1]
            self._angle[1].assign(smoothing.cosine_of(degrees))
        else:
            self._angle = None if degrees is None else (degrees, smoothing.angle_table(degrees))
            self.changed()

    @property
    def selected_edges(self) -> Array:
        """Rows of `edges`, which `Wireframe` and `Hull` highlight. Assign indices, a mask or a slice."""
        return self._marked("edge_state")

    @selected_edges.setter
    def selected_edges(self, ids: ArrayLike) -> None:
        self._mark("edge_state", Domain.EDGE, SELECTED, ids)

    @property
    def selected_faces(self) -> Array:
        """The faces that `SelectedFaces` tints, and whose edges `Wireframe` and `Hull` highlight."""
        return self._marked("face_state")

    @selected_faces.setter
    def selected_faces(self, ids: ArrayLike) -> None:
        self._mark("face_state", Domain.FACE, SELECTED, ids)
        self._mark_selected_faces_edges()

    @property
    def edit_state(self) -> EditState | None:
        """For files: how it differs from a mesh made anew from its arrays, as in the order of its edges."""
        return state_of(self._topology, self._position.array, self._space) or None

    @edit_state.setter
    def edit_state(self, state: Mapping[str, ArrayLike] | None) -> None:
        if not isinstance(state, Mapping | None):
            raise InvalidTypeError(f"edit_state is a dict of arrays, not {state!r}")
        state, own = state or {}, self.edit_state or {}
        if state.keys() == own.keys() and all(np.array_equal(state[name], own[name]) for name in own):
            return
        topology = topology_in(state, self._topology, self._position.array)
        space = space_in(state, self._streams)
        self._replace(None, topology, {})
        self._restore_space(space)

    def replace(self, positions: ArrayLike, faces: ArrayLike, **streams: ArrayLike) -> None:
        """Change counts and topology in one step.

        A stream that is left out is kept if it still fits, and is an error if not; `name=None` drops it.
        """
        positions = position_values(positions, finite=True)
        self._replace(positions, Faces.of(faces, positions), streams)
        self._restart_space(renewed=streams)

    def edit_faces(self, ids: ArrayLike, faces: ArrayLike, **streams: ArrayLike) -> None:
        """Replace the faces `ids`, which may change their number of corners.

        Streams per face and per corner take the rows of these faces, or one value. One that is left out
        keeps its rows. In a face that changes size, a corner keeps the row that its vertex had there.
        """
        topology = self._topology
        rows = to_indices(as_rows(ids, topology.face_count))
        sizes, vertices = _polygons(listed_faces(ids, faces), topology.vertex_count)
        if len(sizes) != len(rows):
            raise InvalidValueError(f"edit_faces has {len(rows)} ids, but {len(sizes)} faces")
        if len(distinct(rows)) != len(rows):
            raise InvalidValueError(f"face {np.bincount(rows).argmax()} is given more than once")
        splice = Splice(topology.face_count, topology.face_count, rows, overwrites=True)
        patch = rewiring.with_faces(topology, Patch({}), splice, sizes, vertices)
        self._rewrite(patch, streams, self._inherited_corners(rows, sizes, vertices))

    def remove_faces(self, ids: ArrayLike) -> Moved:
        """Remove faces, and the edges that only they use. Their vertices stay.

        The last faces move into the gaps. Returns `(old_ids, new_ids)` of those that moved.
        """
        topology = self._topology
        faces = Splice.reallocating(topology.face_count, merged([as_rows(ids, topology.face_count)]))
        if faces.count < faces.before:
            self._apply(rewiring.with_faces(topology, Patch({}), faces, NO_ROWS, NO_ROWS), {})
        return moved_by(faces)

    def triangulated(self) -> Faces:
        """Its topology, face after face, with triangles that suit the positions as they are now."""
        return self._topology.triangulated_for(self._position.array)

    def plain_kind(self) -> Hashable:
        if self._angle or self._marks:
            return None
        is_bare = self._by_name is None and self._position.origin is None  # as most of 100,000 meshes are
        return self._topology.kind if is_bare else Geometry.plain_kind(self)

    def add_surface(self, surface: CageUser) -> None:
        """Tell it of edits, for as long as something else holds it."""
        self._surfaces = WeakSet() if self._surfaces is None else self._surfaces
        self._surfaces.add(surface)

    def _with_elements(self, patch: Patch, elements: ArrayLike) -> Patch:
        sizes, vertices = _polygons(() if elements is None else elements, patch.splices[Domain.VERTEX].count)
        faces = Splice.reallocating(self._topology.face_count, NO_ROWS, len(sizes))
        return rewiring.with_faces(self._topology, patch, faces, sizes, vertices)

    def _remove(self, rows: Rows, vertices: Splice) -> None:
        self.remove_faces(self._topology.faces_around(rows))
        super()._remove(rows, vertices)

    def _inherited_corners(self, faces: Array, sizes: Array, vertices: Array) -> Values:
        """The rows of per-corner streams for new outlines of `faces`, if any of them changes size."""
        topology = self._topology
        names = [name for name, stream in self._streams.items() if stream.layout.domain is Domain.CORNER]
        old_sizes = topology.sizes_of(faces)
        if not names or (old_sizes == sizes).all():
            return {}
        old, numbers = topology.corners_of(faces), np.arange(len(faces)) << 32
        keys = numbers.repeat(old_sizes) | topology.vertices_at(old)
        order = keys.argsort(kind="stable")
        found = np.append(order, -1).take(places_in(keys.take(order), numbers.repeat(sizes) | vertices))
        found[(old_sizes == sizes).repeat(sizes)] = np.flatnonzero((old_sizes == sizes).repeat(old_sizes))
        values: Values = {}
        for name in names:
            rows = values[name] = self._default(name, len(vertices))
            rows[found >= 0] = self._streams[name].take(old.take(found[found >= 0]))
        return values

    def _written(self, patch: Patch, given: set[str]) -> None:
        super()._written(patch, given)
        if (space := self._tangent_space()) and space.written(
            self._topology, self._streams, patch, given, self._save
        ):
            self.changed()

    def _rewired(self, patch: Patch, rewired: Rewired) -> None:
        if self._marks and "face_state" in self._marks:
            self._mark_selected_faces_edges()
        for surface in list(self._surfaces or ()):
            # A surface's stencils name corners by their rows, so it minds when those move.
            by_corner = any(stream.domain is Domain.CORNER for stream in self._streams.values())
            surface.cage_rewired(patch, union(rewired.vertices, rewired.carried if by_corner else NO_ROWS))

    def _install(self, streams: dict[str, Stream], topology: Topology) -> None:
        if topology is not self._topology:
            self._marks = None
        super()._install(streams, topology)
        for surface in list(self._surfaces or ()):
            surface.cage_replaced()

    def _named(self) -> Mapping[str, Stream]:
        return {**super()._named(), **(self._marks or {}), **(self._space.streams() if self._space else {})}

    def _marked(self, name: str) -> Array:
        flags = self._marks and self._marks.get(name)
        return flags.rows(SELECTED) if flags else read_only(np.empty(0, np.intp))

    def _mark(self, name: str, domain: Domain, bit: int, ids: ArrayLike) -> None:
        """The flags are made when first set, so that a mesh with no selection needs no edges."""
        if not (self._marks and name in self._marks):
            if not isinstance(ids, slice | range) and not as_array(ids, "ids").size:
                return
            count = self._topology.count(domain) or 0
            ids = as_rows(ids, count)
            self._marks = {**(self._marks or {}), name: Flags(name, count, domain)}
            self.changed()
        self._marks[name].set(bit, ids)

    def _mark_selected_faces_edges(self) -> None:
        faces = self.selected_faces
        edges = self._topology.edges_of(faces) if len(faces) else NO_ROWS
        self._mark("edge_state", Domain.EDGE, ON_SELECTED_FACE, edges)

    def _tangent_space(self) -> TangentSpace | None:
        """It exists once a normal, tangent or bitangent has been supplied."""
        if self._space is None and len(self._streams) > 1 and not self._streams.keys().isdisjoint(FRAME):
            self._space = TangentSpace()
        return self._space

    def _save_space(self) -> None:
        """Before whole streams change: the journal keeps the tangent space, and the mesh takes a copy."""
        if self._journals and self._space:
            self._record(partial(self._restore_space, self._space), keeps_values=True)
            self._space = self._space.copy()

    def _restore_space(self, space: TangentSpace | None) -> None:
        self._record(partial(self._restore_space, self._space), keeps_values=True)
        self._space = space
        self.changed()

    def _restart_space(self, renewed: Collection[str]) -> None:
        self._record(partial(self._restore_space, self._space))
        self._space = None
        if space := self._tangent_space():
            space.moving(self._topology, self._streams, None, renewed, self._save)

    def _moving(self, rows: Edited | None, renewed: Collection[str]) -> None:
        Geometry._moving(self, rows, renewed)
        if self._by_name and len(self._by_name) > 1 and self._tangent_space():
            if rows is None:
                self._save_space()
            assert self._space
            if self._space.moving(self._topology, self._streams, rows, renewed, self._save):
                self.changed()

    def _moved(self, rows: Edited | None) -> None:
        topology = self._topology
        if topology.largest <= _LONG:
            return
        faces = np.arange(topology.face_count) if rows is None else topology.faces_around(merged([rows]))
        faces = faces[topology.sizes_of(faces) > _LONG].astype(np.int32)
        sizes, vertices = topology.sizes_of(faces), topology.vertices_at(topology.corners_of(faces))
        positions = self._position.array
        triangles = vertices.take(triangulation.triangulated(vertices, offsets_of(sizes), positions))
        if not np.array_equal(triangles, topology.triangles.take(topology.triangles_of(faces))):
            self._own_topology()
            if rewiring.triangulate_again(self._topology, faces, positions):
                self.changed()

    def _renewed(self, name: str, rows: Edited | None) -> None:
        super()._renewed(name, rows)
        if name in FRAME and self._space:
            if rows is None:
                self._save_space()
            if self._space.renewed(name, self._streams.get(name), rows, self._save):
                self.changed()

    def _edited(self, name: str, rows: Edited | None) -> None:
        super()._edited(name, rows)
        for surface in list(self._surfaces or ()):
            surface.cage_stream_edited(name, rows)

    def _own_descriptor(self) -> GeometryDescriptor:
        descriptor = Geometry._own_descriptor(self)
        if self.plain_kind():
            return descriptor
        if self._marks:
            descriptor = replace(descriptor, streams={**descriptor.streams, **self._marks})
        if self._angle:
            descriptor = smoothing.with_smooth_angle(descriptor, self._angle[1])
        if space := self._tangent_space():
            streams: dict[str, Stream] = dict(descriptor.streams)
            rules: dict[str, Rule | str] = dict(descriptor.rules)
            space.apply(streams, rules)
            descriptor = replace(descriptor, streams=streams, rules=rules)
        return descriptor

    def _table(self, name: str) -> Stream | None:
        topology = self._topology
        if table := topology.table(name):
            return table
        if name.startswith("weld") and "normal" in self._streams and (space := self._tangent_space()):
            return space.seams(self._streams).table(name)
        if name in (SPANS, LONG_SPANS, SCATTERED):
            present = topology.largest > (4 if name == LONG_SPANS else 3)
            return None if not present else topology.scattered if name == SCATTERED else topology.spans
        return super()._table(name)


def _polygons(faces: ArrayLike, vertex_count: int) -> tuple[Array, Array]:
    """The size of each of users' faces, and the vertex at each corner."""
    vertices, sizes = checked_faces(regular_or_flat(faces), vertex_count)
    return np.full(len(vertices) // sizes, sizes, np.int32) if isinstance(sizes, int) else sizes, vertices
