"""The topology of a mesh, and the queries on it.

Each table is built when first needed; rewiring.py edits them. Meshes with equal faces share one topology,
until one of them is edited and takes a copy.
"""

from collections import Counter
from functools import cached_property, partial
from typing import Any, ClassVar, Protocol, Self
from weakref import WeakSet, ref

import numpy as np
from xxhash import xxh3_128_digest

from deltaview.geometry import triangulation
from deltaview.geometry.arrays import Array, ArrayLike, by_shares, read_only
from deltaview.geometry.edge_keys import edge_keys, following, key_pairs, pair_keys
from deltaview.geometry.face_lists import FEW_CORNERS, Polygons, checked_faces, regular_or_flat
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.rows import NO_ROWS, Rows, distinct, offsets_of, places_in, runs, union
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.topology import Topology

SPANS, LONG_SPANS = "face spans", "face spans, some over four"
"""Names of `Faces.spans`: on any mesh of polygons, and on those with more than quads."""
SCATTERED = "scattered faces"
"""The name of `Faces.scattered`."""
IS_SCATTERED = np.int32(-(2**31))
"""The bit that marks a span as pointing into `Faces.scattered`, as in polygon.slang."""


class DerivedIndex(Protocol):
    """A table that is built over a topology's elements, such as the order of a BVH, and follows its edits."""

    def follow(self, topology: "Faces", triangles: Rows, vertices: Rows) -> bool:
        """Hear of rewritten triangles, and vertices whose faces or edges changed. True: lay out anew."""


class Faces(Topology):
    """Polygons. `corner_vertex` lists their vertices; `sizes` is one size for all, or one for each.

    Corners and triangles lie face after face, until an edit mixes faces of different sizes. Their tables
    stay dense, so a face's rows may then lie anywhere. Methods take and give rows as they are stored. The
    arrays from `sizes` to `corner_rows` run face after face, and are built anew when read after an edit.
    """

    primitive = "faces"
    size_counts: Counter[int] | None = None
    """How many faces there are of each size, once faces of mixed sizes have been edited."""
    regular: Stream | None = None
    """(F, n): `faces`, once scattered ones have had one size again. Only rows of faces of that size hold."""
    triangle_corners: Stream | None = None
    _known: ClassVar[dict[bytes, "ref[Faces]"]] = {}
    """Those that a new mesh may share, by the digest of their faces. A `WeakValueDictionary` would add a
    fifth to the cost of a small mesh, and a global may be gone before `__del__` runs, when Python exits."""
    _key: bytes | None = None  # under which it is in `_known`

    def __init__(
        self, corner_vertex: Array, sizes: int | Array, vertex_count: int, triangles: Array | None = None
    ):
        self.vertex_count = vertex_count
        self.corner_vertex, self.sizes = corner_vertex, sizes
        self.corner_count = len(corner_vertex)
        if isinstance(sizes, int):
            stride, largest, self.face_count = sizes, sizes, self.corner_count // sizes
        else:
            stride, largest, self.face_count = 0, int(sizes.max()), len(sizes)
        self.stride = stride
        """The size of every face while their rows follow by arithmetic, and otherwise 0."""
        self.largest = largest
        """The most corners that a face has had."""
        self.kind = kind_for(largest)
        self._has_ears = triangles is not None  # whether any face is triangulated otherwise than as a fan
        if largest == 3:
            self.triangles = IndexBuffer(corner_vertex.reshape(-1, 3), vertex_count)
        else:
            corners = triangulation.fan_corners(self.face_start) if triangles is None else triangles
            self.triangle_corners = Stream("index", corners)
            self.triangles = IndexBuffer(corner_vertex.take(corners), vertex_count)

    def __del__(self) -> None:
        self._withdraw()

    @staticmethod
    def of(faces: ArrayLike, positions: Array) -> "Faces":
        """The topology of users' `faces`, triangulated to suit `positions` if any is more than a quad."""
        vertices, form = faces, b""
        if type(faces) is not np.ndarray or faces.dtype.kind not in "iu":
            vertices = faces = regular_or_flat(faces)
            if isinstance(faces, Polygons):
                vertices, form = faces.vertices, xxh3_128_digest(np.ascontiguousarray(faces.sizes).data)
        count, indices = len(positions), np.ascontiguousarray(vertices)
        seed = abs(hash((form, indices.shape, indices.dtype, count)))
        if indices.size < FEW_CORNERS:
            key = xxh3_128_digest(indices, seed)  # type: ignore[arg-type, unused-ignore]
        else:
            key = b"".join(by_shares(partial(xxh3_128_digest, seed=seed), indices))  # type: ignore[arg-type, unused-ignore]
        known = Faces._known.get(key)
        if not (topology := known and known()):
            topology = Faces(*checked_faces(faces, count), count)
            topology._key, Faces._known[key] = key, ref(topology)
        else:
            topology.is_shared = True
        return topology.triangulated_for(positions) if topology.largest > 4 else topology

    def triangulated_for(self, positions: Array) -> "Faces":
        """These faces in order, with those triangulated anew that their fans do not cover at `positions`."""
        if self.triangle_corners is None:
            return self
        is_plain = not (self._has_ears or self.is_edited)
        fanned = self if is_plain else Faces(self.corner_vertex.copy(), self.sizes, self.vertex_count)
        if fanned.triangle_corners is None:
            return fanned
        fans = fanned.triangle_corners.array, fanned.triangles.array
        triangles = triangulation.retriangulated(positions, fanned.corner_vertex, self.face_start, *fans)
        return (
            fanned
            if triangles is None
            else Faces(fanned.corner_vertex, self.sizes, self.vertex_count, triangles)
        )

    def editable(self) -> Self:
        if self.is_shared:
            return self.copy().editable()
        if not self.is_edited:
            self._withdraw()
            if self.triangle_corners is None:  # `faces` has handed out this memory
                self.triangles.array = self.triangles.array.copy()
            else:
                _ = self.corners, self.spans
            self.is_edited = True
            self.forget_order()
        return self

    def _withdraw(self) -> None:
        """Offer it to no other mesh."""
        if self._key:
            self._known.pop(self._key, None)
            self._key = None

    def __getstate__(self) -> dict[str, Any]:
        skipped = ("indices", "_key", *(_IN_ORDER if self.is_edited else ()))
        return {name: value for name, value in vars(self).items() if name not in skipped}

    def forget_order(self) -> None:
        """Drop the arrays that run face after face, which an edit has outdated."""
        built = vars(self)
        for name in built.keys() & _IN_ORDER:
            del built[name]

    @property
    def faces(self) -> Array | Polygons:
        """As users give them: (F, n), or `Polygons` where sizes differ."""
        if self.stride:
            return read_only(self.corner_vertex).reshape(-1, self.stride)
        if not (size := self._common_size()):
            return _LiveFaces(self)
        if self.regular is None or self.regular.layout.width != size:
            self.regular = Stream("faces", self.corner_vertex.reshape(-1, size).copy())
        return read_only(self.regular.array)

    @property
    def has_only_triangles(self) -> bool:
        return self.corner_count == 3 * self.face_count

    def _common_size(self) -> int:
        sizes = [] if self.size_counts is None else list(+self.size_counts) or [3]
        return sizes[0] if len(sizes) == 1 else 0

    # Arrays that run face after face.

    @cached_property
    def sizes(self) -> int | Array:
        return self.stride or self._common_size() or self.spans.array[:, 1].copy()

    @cached_property
    def corner_vertex(self) -> Array:
        stored = (
            self.triangles.array.reshape(-1) if self.triangle_corners is None else self.corners.array[:, 0]
        )
        return stored if self.corner_rows is None else stored[self.corner_rows]

    @cached_property
    def face_start(self) -> Array:
        """Each face's first corner, and then the number of corners."""
        return offsets_of(np.broadcast_to(self.sizes, self.face_count))

    @cached_property
    def corner_face(self) -> Array:
        return np.arange(self.face_count, dtype=np.int32).repeat(self.sizes)

    @cached_property
    def next_corner(self) -> Array:
        return following(self.face_start)

    @cached_property
    def corner_edge(self) -> Array:
        """For each corner, the row in `edges` of the edge to the next corner."""
        keys = pair_keys(self.edges.array)
        order = keys.argsort().astype(np.int32)
        return order.take(keys.take(order).searchsorted(edge_keys(self.corner_vertex, self.face_start)))

    @cached_property
    def corner_rows(self) -> Array | None:
        return None if self.stride or not self.is_edited else self.corners_of(np.arange(self.face_count))

    # Tables that the GPU reads.

    @cached_property
    def corners(self) -> Stream:
        """Each corner's vertex and face. A mesh of triangles needs none."""
        return Stream("index", np.stack([self.corner_vertex, self.corner_face], axis=1))

    @cached_property
    def spans(self) -> Stream:
        """Each face's first corner and its size. Its first triangle is two less for each face before it.

        A face whose rows do not lie so has, in place of its first corner, where `scattered` lists them.
        """
        starts = self.face_start
        return Stream("index", np.stack([starts[:-1], np.diff(starts)], axis=1), Domain.FACE)

    @cached_property
    def scattered(self) -> Stream:
        """For each such face, the rows of its n corners and then of its n - 2 triangles."""
        return Stream("index", np.empty(0, np.int32))

    @cached_property
    def edges(self) -> IndexBuffer:
        """The polygons' own edges, each once, the lower vertex first. Until an edit they are sorted."""
        return IndexBuffer(
            key_pairs(distinct(edge_keys(self.corner_vertex, self.face_start))), self.vertex_count
        )

    @property
    def has_edges(self) -> bool:
        """Whether `edges` has been built. Edits cost less until then."""
        return "edges" in vars(self)

    @cached_property
    def indices(self) -> WeakSet[DerivedIndex]:
        return WeakSet()

    def count(self, domain: Domain) -> int | None:
        match domain:
            case Domain.VERTEX:
                return self.vertex_count
            case Domain.CORNER:
                return self.corner_count
            case Domain.FACE:
                return self.face_count
        return len(self.edges.array) if domain is Domain.EDGE else None

    def table(self, name: str) -> Stream | None:
        match name:
            case "index":
                return self.triangles
            case "fans":
                return self.triangles.adjacency
            case "edge":
                return self.edges
            case "triangle_corner":
                return self.triangle_corners
            case "corner" if self.triangle_corners is not None:
                return self.corners
        return None

    # Queries, which cost what they are given and what they return.

    def sizes_of(self, faces: Array) -> Array:
        return np.full(len(faces), self.stride, np.int32) if self.stride else self.spans.array[faces, 1]

    def corners_of(self, faces: Array) -> Array:
        """Face after face, each in its winding order."""
        if self.stride:
            return _strided(faces, self.stride)
        first, sizes = self.spans.array.take(faces, axis=0).T
        return self._looked_up(runs(first, first + sizes))

    def triangles_of(self, faces: Array) -> Array:
        if self.stride:
            return _strided(faces, self.stride - 2)
        first, sizes = self.spans.array.take(faces, axis=0).T
        first = np.where(first < 0, first + sizes, first - 2 * faces.astype(np.int64))
        return self._looked_up(runs(first, first + sizes - 2))

    def _looked_up(self, rows: Array) -> Array:
        if self.is_edited:
            listed = rows < 0
            rows[listed] = self.scattered.array.take(rows[listed] - IS_SCATTERED)
        return rows.astype(np.int32)

    def vertices_at(self, corners: Array) -> Array:
        if self.triangle_corners is None:
            return self.triangles.array.reshape(-1).take(corners)
        return self.corners.array.reshape(-1).take(2 * corners)

    def faces_at(self, corners: Array) -> Array:
        return corners // self.stride if self.stride else self.corners.array.reshape(-1).take(2 * corners + 1)

    def vertices_of(self, face: int) -> Array:
        return self.vertices_at(self.corners_of(np.array([face])))

    def face_of(self, triangles: Array) -> Array:
        if self.stride:
            return triangles // (self.stride - 2)
        assert self.triangle_corners is not None
        return self.faces_at(self.triangle_corners.array[triangles, 0])

    def faces_around(self, vertices: Rows) -> Rows:
        triangles = self.triangles.touching(vertices)
        return triangles if self.stride == 3 else distinct(self.face_of(triangles))

    def edge_keys_of(self, faces: Array) -> Array:
        """For each of their corners, the key of the edge to the next."""
        return edge_keys(self.vertices_at(self.corners_of(faces)), offsets_of(self.sizes_of(faces)))

    def edges_of(self, faces: Array) -> Rows:
        return distinct(self.find_edges(self.edge_keys_of(faces)))

    def find_edges(self, keys: Array) -> Array:
        """The row in `edges` of each key, or -1."""
        low = distinct(keys >> 32)
        near = self.edges.touching(low[low < self.vertex_count])
        known = pair_keys(self.edges.array.take(near, axis=0))
        order = known.argsort()
        return np.append(near.take(order), np.int32(-1)).take(places_in(known.take(order), keys))

    def faces_along(self, edges: Array) -> Rows:
        pairs = self.edges.array.take(edges, axis=0)
        near = self.faces_around(distinct(pairs[:, 0]))
        along = places_in(distinct(pair_keys(pairs)), self.edge_keys_of(near)) >= 0
        return distinct(near.repeat(self.sizes_of(near))[along])

    def ring(self, vertices: Rows) -> Rows:
        """`vertices`, and those that share a face with any of them."""
        if self.stride == 3:
            return self.triangles.ring(vertices)
        return union(vertices, self.vertices_at(self.corners_of(self.faces_around(vertices))))

    def across_faces(self, rows: Rows, source: Domain, target: Domain) -> Rows:
        """The rows in `target` of all faces that meet `rows` in `source`. A table's rows are triangles."""
        if source is Domain.VERTEX:
            rows = self.faces_around(rows)
        elif source is not Domain.FACE:
            rows = distinct(self.faces_at(rows) if source is Domain.CORNER else self.face_of(rows))
        if target is Domain.FACE or not len(rows):
            return rows if len(rows) else NO_ROWS
        if target is Domain.VERTEX:
            return distinct(self.vertices_at(self.corners_of(rows)))
        found = self.triangles_of(rows) if target is Domain.TABLE else self.corners_of(rows)
        return found if self.stride else np.sort(found)

    def convert(self, rows: Rows, source: Domain, target: Domain) -> Rows | None:
        if source is target or source not in _ON_FACES or target not in _ON_FACES:
            return super().convert(rows, source, target)
        if source is Domain.CORNER and target is Domain.VERTEX:
            return distinct(self.vertices_at(rows))
        found = self.across_faces(rows, source, target)
        if source is Domain.VERTEX and target is Domain.CORNER:
            return found[places_in(rows, self.vertices_at(found)) >= 0]
        return found


class _LiveFaces(Polygons):
    """A view of a topology's faces, in which edits show."""

    def __init__(self, topology: Faces) -> None:
        self._topology = topology

    @property
    def sizes(self) -> Array:
        return np.broadcast_to(self._topology.sizes, len(self)).astype(np.int32, copy=False)

    @property
    def vertices(self) -> Array:
        return read_only(self._topology.corner_vertex)

    def __len__(self) -> int:
        return self._topology.face_count

    def _take(self, faces: Array) -> tuple[Array, Array]:
        topology = self._topology
        return topology.sizes_of(faces), topology.vertices_at(topology.corners_of(faces))


_IN_ORDER = (
    "sizes",
    "corner_vertex",
    "face_start",
    "corner_face",
    "next_corner",
    "corner_edge",
    "corner_rows",
)
_ON_FACES = (Domain.VERTEX, Domain.CORNER, Domain.FACE)


def kind_for(largest: int) -> str:
    return "triangles" if largest == 3 else "quads" if largest == 4 else "polygons"


def _strided(rows: Array, stride: int) -> Array:
    if stride == 1 or not len(rows):
        return rows.astype(np.int32, copy=False)
    return (rows.astype(np.int32, copy=False)[:, None] * stride + np.arange(stride, dtype=np.int32)).ravel()
