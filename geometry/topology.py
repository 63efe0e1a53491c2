"""Connectivity, shared by every mesh with the same faces. Each table is built when first needed."""

import itertools
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np
from xxhash import xxh3_128_intdigest

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry import triangulation
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_indices, read_only
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.rows import Rows, distinct, merged, runs, without_repeats
from deltaview.geometry.stream import Domain, Stream

SPANS, LONG_SPANS = "face spans", "face spans, some over four"
"""Names of `Faces.spans`: on any mesh of polygons, and on those with more than quads."""


class Polygons:
    """Faces of mixed sizes as two flat arrays, which is much faster than ragged lists.

    `sizes` has each face's number of corners, and `vertices` each corner's vertex, face after face.
    """

    def __init__(self, sizes: ArrayLike, vertices: ArrayLike) -> None:
        self.vertices = as_array(vertices, "faces").reshape(-1)
        self.sizes = as_indices(sizes, 2**31 - 1, "face sizes").reshape(-1)
        if self.sizes.sum() != len(self.vertices):
            raise InvalidValueError(f"face sizes add up to {self.sizes.sum()}, not {len(self.vertices)}")


class Topology:
    """Vertices that nothing joins: a point cloud's topology, and the base of the others."""

    primitive = "points"
    kind = "points"
    """Topologies of one kind have the same tables."""

    def __init__(self, vertex_count: int) -> None:
        self.vertex_count = vertex_count

    def count(self, domain: Domain) -> int | None:
        """The rows of a stream in `domain`; `None` if there is no such domain."""
        return self.vertex_count if domain is Domain.VERTEX else None

    def table(self, name: str) -> Stream | None:
        return None

    def convert(self, rows: Rows, source: Domain, target: Domain) -> Rows | None:
        """The rows in `target` that meet `rows` in `source`; `None` for all."""
        return rows if source is target else None


class Segments(Topology):
    primitive = kind = "edges"

    def __init__(self, segments: ArrayLike, vertex_count: int) -> None:
        super().__init__(vertex_count)
        vertices = as_indices(segments, vertex_count, "segments")
        if vertices.size and vertices.shape[1:] != (2,):
            raise InvalidValueError(f"segments must have shape (S, 2), not {vertices.shape}")
        self.edges = IndexBuffer(vertices.reshape(-1, 2), vertex_count)

    def table(self, name: str) -> Stream | None:
        return self.edges if name == "edge" else None


class Faces(Topology):
    """Polygons. `corner_vertex` lists their vertices; `sizes` is one size for all, or one for each."""

    primitive = "faces"

    def __init__(self, corner_vertex: Array, sizes: int | Array, vertex_count: int, cut: Array | None = None):
        self.vertex_count = vertex_count
        self.corner_vertex = corner_vertex
        self.sizes = sizes
        self.face_count = len(corner_vertex) // sizes if isinstance(sizes, int) else len(sizes)
        self.triangle_corners: Stream | None = None
        self.largest = sizes if isinstance(sizes, int) else int(sizes.max())
        self._is_cut = cut is not None
        if self.largest == 3:
            self.kind = "triangles"
            self.triangles = IndexBuffer(corner_vertex.reshape(-1, 3), vertex_count)
        else:
            self.kind = "quads" if self.largest == 4 else "polygons"
            corners = triangulation.fan_corners(self.face_start) if cut is None else cut
            self.triangle_corners = Stream("index", corners)
            self.triangles = IndexBuffer(corner_vertex.take(corners), vertex_count)

    @staticmethod
    def of(faces: ArrayLike, positions: Array) -> "Faces":
        """The topology of users' `faces`, cut to suit `positions` if any is more than a quad."""
        if type(faces) is not np.ndarray or faces.dtype.kind not in "iu":
            faces = _regular_or_flat(faces)
        if isinstance(faces, Polygons):
            vertices, form = faces.vertices, xxh3_128_intdigest(faces.sizes.data)
        else:
            vertices, form = faces, 0
        digest = xxh3_128_intdigest(np.ascontiguousarray(vertices))  # type: ignore[arg-type, unused-ignore]
        key = digest, form, vertices.shape, vertices.dtype, len(positions)
        topology = _known.get(key)
        if topology is None:
            topology = _known[key] = _checked(faces, len(positions))
        return topology.cut_for(positions) if topology.largest > 4 else topology

    def cut_for(self, positions: Array) -> "Faces":
        """These faces, with those cut anew whose triangles do not cover them at `positions`."""
        if self.triangle_corners is None:
            return self
        fanned = Faces(self.corner_vertex, self.sizes, self.vertex_count) if self._is_cut else self
        assert fanned.triangle_corners is not None
        fans = fanned.triangle_corners.array, fanned.triangles.array
        cut = triangulation.recut(positions, self.corner_vertex, self.face_start, *fans)
        return fanned if cut is None else Faces(self.corner_vertex, self.sizes, self.vertex_count, cut)

    @property
    def faces(self) -> Array | list[Array]:
        """As users give them: (F, n), or a list of arrays where sizes differ."""
        vertices = read_only(self.corner_vertex)
        if isinstance(self.sizes, int):
            return vertices.reshape(-1, self.sizes)
        return [vertices[start:stop] for start, stop in itertools.pairwise(self.face_start.tolist())]

    @cached_property
    def face_start(self) -> Array:
        """Each face's first corner, and then the number of corners."""
        starts = np.zeros(self.face_count + 1, np.int32)
        np.cumsum(np.broadcast_to(self.sizes, self.face_count), out=starts[1:])
        return starts

    @cached_property
    def spans(self) -> Stream:
        """Each face's first corner and its size."""
        starts = self.face_start
        return Stream("index", np.stack([starts[:-1], np.diff(starts)], axis=1), Domain.FACE)

    @cached_property
    def corner_face(self) -> Array:
        return np.arange(self.face_count, dtype=np.int32).repeat(self.sizes)

    @cached_property
    def next_corner(self) -> Array:
        following = np.arange(1, len(self.corner_vertex) + 1, dtype=np.int32)
        following[self.face_start[1:] - 1] = self.face_start[:-1]
        return following

    @cached_property
    def edges(self) -> IndexBuffer:
        """The polygons' own edges, each once, the lower vertex first, in ascending order."""
        keys = distinct(self._corner_edge_keys()).astype(np.int64)
        return IndexBuffer(
            np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1).astype(np.int32), self.vertex_count
        )

    @cached_property
    def corner_edge(self) -> Array:
        """For each corner, the row in `edges` of the edge to the next corner."""
        return np.unique(self._corner_edge_keys(), return_inverse=True)[1].astype(np.int32)

    def _corner_edge_keys(self) -> Array:
        here = self.corner_vertex.astype(np.int64)
        there = here.take(self.next_corner)
        keys: Array = np.minimum(here, there) << 32 | np.maximum(here, there)
        return keys

    @cached_property
    def _corners(self) -> Stream:
        return Stream("index", np.stack([self.corner_vertex, self.corner_face], axis=1))

    @cached_property
    def _corner_points(self) -> IndexBuffer:
        return IndexBuffer(self.corner_vertex.reshape(-1, 1), self.vertex_count)

    def vertices_of(self, face: int) -> Array:
        if isinstance(self.sizes, int):
            return self.corner_vertex[face * self.sizes : (face + 1) * self.sizes]
        return self.corner_vertex[self.face_start[face] : self.face_start[face + 1]]

    def corners_of(self, faces: Rows) -> Rows:
        return runs(self.face_start.take(faces), self.face_start.take(faces + 1)).astype(np.int32)

    def triangles_of(self, faces: Rows) -> Rows:
        starts, stops = self.face_start.take(faces), self.face_start.take(faces + 1)
        return runs(starts - 2 * faces, stops - 2 * faces - 2).astype(np.int32)

    def face_of(self, triangles: Array) -> Array:
        corners = self.triangle_corners
        if corners is None or isinstance(self.sizes, int):
            return triangles // (self.sizes - 2)
        faces: Array = self.corner_face[corners.array[triangles, 0]]
        return faces

    def ring(self, vertices: Rows) -> Rows:
        """`vertices`, and those that share a face with any of them."""
        if self.largest == 3:
            return self.triangles.ring(vertices)
        return merged([vertices, self.across_faces(vertices, Domain.VERTEX, Domain.VERTEX)])

    def across_faces(self, rows: Rows, source: Domain, target: Domain) -> Rows:
        """The rows in `target` of all faces that meet `rows` in `source`. A table's rows are triangles."""
        if source is Domain.CORNER:
            rows = without_repeats(self.corner_face.take(rows))
        elif source is not Domain.FACE:
            triangles = self.triangles.touching(rows) if source is Domain.VERTEX else rows
            rows = without_repeats(self.face_of(triangles))
        if target in (Domain.FACE, Domain.TABLE):
            return rows if target is Domain.FACE else self.triangles_of(rows)
        corners = self.corners_of(rows)
        return corners if target is Domain.CORNER else distinct(self.corner_vertex.take(corners))

    def count(self, domain: Domain) -> int | None:
        if domain is Domain.VERTEX:
            return self.vertex_count
        if domain is Domain.CORNER:
            return len(self.corner_vertex)
        return self.face_count if domain is Domain.FACE else None

    def table(self, name: str) -> Stream | None:
        match name:
            case "index":
                return self.triangles
            case "fans":
                return self.triangles.fans
            case "edge":
                return self.edges
            case "triangle_corner":
                return self.triangle_corners
            case "corner" if self.triangle_corners is not None:
                return self._corners
        return None

    def convert(self, rows: Rows, source: Domain, target: Domain) -> Rows | None:
        if source is target or self.count(source) is None or self.count(target) is None:
            return super().convert(rows, source, target)
        if source is Domain.VERTEX:
            rows = self._corner_points.touching(rows)
        elif source is Domain.FACE:
            rows = self.corners_of(rows)
        if target is Domain.VERTEX:
            return distinct(self.corner_vertex.take(rows))
        return without_repeats(self.corner_face.take(rows)) if target is Domain.FACE else rows


_known: WeakValueDictionary[object, Faces] = WeakValueDictionary()


def _regular_or_flat(faces: ArrayLike) -> Array | Polygons:
    if isinstance(faces, Polygons):
        return faces
    if isinstance(faces, list | tuple) or (isinstance(faces, np.ndarray) and faces.dtype == object):
        try:
            return Polygons([len(face) for face in faces], list(itertools.chain.from_iterable(faces)))
        except TypeError:
            raise InvalidTypeError("faces must be a list of faces, each a list of vertex numbers") from None
    return as_array(faces, "faces")


def _checked(faces: Array | Polygons, vertex_count: int) -> Faces:
    if isinstance(faces, Polygons):
        sizes = faces.sizes
        if len(sizes) and sizes.min() < 3:
            raise InvalidValueError(f"face {sizes.argmin()} has {sizes.min()} corners, but needs at least 3")
        if len(sizes) and sizes.min() != sizes.max():
            return Faces(as_indices(faces.vertices, vertex_count, "the faces' corners"), sizes, vertex_count)
        faces = faces.vertices.reshape(-1, sizes[0] if len(sizes) else 3)
    if not faces.size:
        faces = np.empty((0, 3), np.int32)
    if faces.ndim != 2 or faces.shape[1] < 3:
        raise InvalidValueError(f"faces must have shape (F, 3), (F, 4) or be ragged lists, not {faces.shape}")
    return Faces(as_indices(faces, vertex_count, "faces").reshape(-1), faces.shape[1], vertex_count)
