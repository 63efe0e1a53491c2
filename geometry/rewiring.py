"""Editing a topology in place, at a cost that follows the faces that change.

An edit is first planned as a `Patch`, which says for each domain which rows are written and which move.
Streams follow that, and know nothing of faces. The inverse of a patch brings back every row's number.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from deltaview.geometry import triangulation
from deltaview.geometry.arrays import Array
from deltaview.geometry.edge_keys import edge_keys, key_pairs
from deltaview.geometry.faces import IS_SCATTERED, Faces, kind_for
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.rows import NO_ROWS, Rows, distinct, offsets_of, runs, to_indices, union, without
from deltaview.geometry.splices import Splice
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.topology import Segments, Topology

_TOLERATED_WASTE = 4096
"""Words of `Faces.scattered` that may lie unused, beyond as many as all faces could use."""


@dataclass(frozen=True, slots=True)
class Patch:
    """One edit of a topology. It moves vertices or it changes faces, but never both."""

    splices: dict[Domain, Splice]
    sizes: Array = field(default_factory=lambda: NO_ROWS)
    """Of the faces that are written."""
    vertices: Array = field(default_factory=lambda: NO_ROWS)
    """At the corners that are written, which are listed face after face."""
    pairs: Array | None = None
    """The ends of the edges that are written."""
    revision: object = field(default_factory=object)

    def splice(self, domain: Domain, count: int) -> Splice:
        return self.splices.get(domain) or Splice(count, count)


class Rewired(NamedTuple):
    """What a patch did."""

    vertices: Array = NO_ROWS
    """Those of the faces that it wrote or removed, or in which it renumbered a vertex, with repeats."""
    carried: Array = NO_ROWS
    """Those of the faces whose rows only moved."""
    restructured: bool = False
    """Whether the topology has other tables now."""


def with_faces(topology: Faces, patch: Patch, faces: Splice, sizes: Array, vertices: Array) -> Patch:
    """`patch`, and the splice `faces` of these polygons."""
    stride, rows, before = _stride_with(topology, sizes), to_indices(faces.rows), topology.corner_count
    if not len(faces.lost):
        corners = Splice.reallocating(before, NO_ROWS, len(vertices))
    elif stride:
        written, sources, targets = map(topology.corners_of, (rows, faces.sources, faces.targets))
        corners = Splice(before, stride * faces.count, written, sources, targets, faces.overwrites)
    else:
        same = topology.sizes_of(rows) == sizes if faces.overwrites else np.zeros(len(rows), bool)
        freed = np.sort(topology.corners_of(without(faces.lost, np.sort(rows[same]))))
        corners = Splice.reallocating(before, freed, int(sizes[~same].sum()))
        written, kept = np.empty(len(vertices), np.int32), same.repeat(sizes)
        written[kept], written[~kept] = topology.corners_of(rows[same]), to_indices(corners.rows)
        corners = replace(corners, rows=written, overwrites=faces.overwrites)
    splices = patch.splices | {Domain.FACE: faces, Domain.CORNER: corners}
    return with_edges(topology, Patch(splices, sizes, vertices, patch.pairs, patch.revision))


def with_edges(topology: Topology, patch: Patch) -> Patch:
    """`patch`, and the edges that it adds and removes. Those of a mesh are kept only once they are built."""
    faces = patch.splices.get(Domain.FACE)
    if not (faces and isinstance(topology, Faces) and topology.has_edges) or Domain.EDGE in patch.splices:
        return patch
    lost, new = faces.lost, distinct(edge_keys(patch.vertices, offsets_of(patch.sizes)))
    gone = without(distinct(topology.edge_keys_of(lost)), new)
    if len(gone):
        others = without(topology.faces_around(distinct(gone >> 32)), lost)
        gone = without(gone, distinct(topology.edge_keys_of(others)))
    found = topology.find_edges(np.concatenate([new, gone]))
    added = new[found[: len(new)] < 0]
    edges = Splice.reallocating(len(topology.edges.array), np.sort(found[len(new) :]), len(added))
    return replace(patch, splices=patch.splices | {Domain.EDGE: edges}, pairs=key_pairs(added))


def inverse(topology: Topology, patch: Patch) -> Patch:
    """The patch that undoes `patch`. Call it before that is applied."""
    lost = {domain: splice.lost for domain, splice in patch.splices.items()}
    sizes = vertices = NO_ROWS
    pairs = None
    if isinstance(topology, Faces) and Domain.FACE in lost:
        corners = lost[Domain.CORNER] = topology.corners_of(lost[Domain.FACE])
        sizes, vertices = topology.sizes_of(lost[Domain.FACE]), topology.vertices_at(corners)
    if isinstance(topology, Faces | Segments) and Domain.EDGE in lost:
        pairs = topology.edges.take(lost[Domain.EDGE])
    splices = {domain: splice.inverse(lost[domain]) for domain, splice in patch.splices.items()}
    return Patch(splices, sizes, vertices, pairs, topology.revision)


def apply(topology: Topology, patch: Patch, positions: Array | None = None) -> Rewired:
    """Edit a topology that is `editable`. Faces of over four corners are triangulated to suit `positions`."""
    vertices, rewired = patch.splice(Domain.VERTEX, topology.vertex_count), Rewired()
    if isinstance(topology, Segments) or (isinstance(topology, Faces) and topology.has_edges):
        edges = patch.splice(Domain.EDGE, len(topology.edges.array))
        splice_pairs(topology.edges, vertices, edges, patch.pairs, ordered=isinstance(topology, Faces))
    if isinstance(topology, Faces):
        rewired = _apply_to_faces(topology, patch, vertices, positions)
    topology.vertex_count, topology.revision = vertices.count, patch.revision
    return rewired


def triangulate_again(topology: Faces, faces: Rows, positions: Array) -> bool:
    """Write `faces` as they are, with triangles that suit `positions`. Returns `Rewired.restructured`."""
    corners, count, corner_count = topology.corners_of(faces), topology.face_count, topology.corner_count
    splices = {
        Domain.FACE: Splice(count, count, faces),
        Domain.CORNER: Splice(corner_count, corner_count, corners),
    }
    patch = Patch(
        splices, topology.sizes_of(faces), topology.vertices_at(corners), revision=topology.revision
    )
    return apply(topology, patch, positions).restructured


def splice_pairs(
    table: IndexBuffer, vertices: Splice, edges: Splice, pairs: Array | None, ordered: bool = False
) -> None:
    """Apply `edges`, which writes `pairs`, and renumber the ends that `vertices` moves."""
    table.recount(max(vertices.before, vertices.count))
    renamed = (
        edges.renumbered(without(table.touching(vertices.sources), edges.lost))
        if len(vertices.sources)
        else NO_ROWS
    )
    edges.apply(table, pairs)
    if len(renamed):
        ends = vertices.renumbered(table.take(renamed))
        table.splice(edges.count, renamed, np.sort(ends, axis=1) if ordered else ends)
    table.recount(vertices.count)


def _stride_with(topology: Faces, sizes: Array) -> int:
    """Its `stride` once it has faces of these sizes too."""
    if not (topology.stride and len(sizes)):
        return topology.stride
    stride = topology.stride if topology.face_count else int(sizes[0])
    return stride if (sizes == stride).all() else 0


def _apply_to_faces(topology: Faces, patch: Patch, vertices: Splice, positions: Array | None) -> Rewired:
    faces = patch.splice(Domain.FACE, topology.face_count)
    corners = patch.splice(Domain.CORNER, topology.corner_count)
    restructured = _accommodate(topology, patch.sizes)

    # A face that only moves, or whose corners or vertices do, is written again like the others.
    lost, carried, stride = faces.lost, faces.sources, topology.stride
    if not stride:
        carried = without(union(carried, topology.faces_at(corners.sources)), lost)
    if len(vertices.sources):
        carried = union(carried, topology.faces_around(vertices.sources))
    if carried is faces.sources:
        carried_corners, carried_to = corners.sources, faces.targets
    else:
        carried_corners, carried_to = topology.corners_of(carried), faces.renumbered(carried)
    abandoned = topology.vertices_at(topology.corners_of(lost))
    ids = np.concatenate([to_indices(faces.rows), carried_to])
    sizes = np.concatenate([patch.sizes, topology.sizes_of(carried)])
    outlines = np.concatenate([patch.vertices, vertices.renumbered(topology.vertices_at(carried_corners))])

    table = topology.triangles
    table.recount(max(vertices.before, vertices.count))
    if stride:
        triangles = Splice(len(table.array), faces.count * (stride - 2), topology.triangles_of(ids))
    else:
        assert topology.size_counts is not None
        topology.size_counts.subtract(_size_counts(topology.sizes_of(lost)))
        topology.size_counts.update(_size_counts(patch.sizes))
        freed = np.sort(topology.triangles_of(np.concatenate([lost, carried])))
        triangles = Splice.reallocating(len(table.array), freed, len(outlines) - 2 * len(ids))
    written = np.concatenate([to_indices(triangles.rows), triangles.targets])
    if len(ids) or len(lost):
        if topology.triangle_corners is None:
            values = outlines.reshape(-1, 3)
        else:
            rows = np.concatenate([to_indices(corners.rows), corners.renumbered(carried_corners)])
            local = triangulation.triangulated(outlines, offsets_of(sizes), positions)
            _write_spans(topology, faces.count, ids, sizes, rows, triangles)
            topology.corners.splice(corners.count, rows, np.stack([outlines, ids.repeat(sizes)], axis=1))
            triangles.apply(topology.triangle_corners, rows.take(local))
            values = np.concatenate([outlines.take(local), table.take(triangles.sources)])
        if topology.regular:
            rows = offsets_of(sizes)[:-1, None] + np.arange(topology.regular.layout.width)
            topology.regular.splice(faces.count, ids, outlines.take(rows, mode="clip"))
        table.splice(triangles.count, written, values, None if stride else topology.face_of)
    table.recount(vertices.count)
    topology.vertex_count, topology.face_count = vertices.count, faces.count
    topology.corner_count = corners.count
    topology.forget_order()

    changed = len(outlines) if len(vertices.sources) else len(patch.vertices)
    touched = np.concatenate([outlines[:changed], abandoned[abandoned < vertices.count]])
    if indices := list(vars(topology).get("indices", ())):
        edges, written = patch.splices.get(Domain.EDGE), np.sort(written)
        ends = union(touched, outlines, topology.edges.take(edges.targets) if edges else NO_ROWS)
        for index in indices:
            restructured |= index.follow(topology, written, ends)
    return Rewired(touched, outlines[changed:], restructured)


def _accommodate(topology: Faces, sizes: Array) -> bool:
    """Give it the tables that faces of these sizes need. Returns whether its kind changes."""
    stride, kind = _stride_with(topology, sizes), topology.kind
    if len(sizes):
        topology.largest = max(topology.largest, int(sizes.max()))
    if topology.largest > 3 and topology.triangle_corners is None:
        vars(topology).pop("spans", None)  # it is not kept up on a mesh of triangles
        _ = topology.corners, topology.spans
        rows = np.arange(topology.corner_count, dtype=np.int32)
        topology.triangle_corners = Stream("index", rows.reshape(-1, 3))
    if not stride and topology.size_counts is None:
        topology.size_counts = _size_counts(topology.sizes_of(np.arange(topology.face_count)))
        # Kernels count on a face's triangles being together in each list, as they are now.
        topology.triangles.adjacency.reserve(topology.vertex_count)
    topology.stride, topology.kind = stride, kind_for(topology.largest)
    return topology.kind != kind


def _write_spans(
    topology: Faces, count: int, ids: Array, sizes: Array, corner_rows: Array, triangles: Splice
) -> None:
    """Record where the rows of the faces `ids` lie, and of those whose triangles move into gaps."""
    if topology.stride:
        topology.spans.splice(count, ids, np.stack([ids * topology.stride, sizes], axis=1))
        return
    displaced = distinct(topology.face_of(triangles.sources))
    ids, sizes = np.concatenate([ids, displaced]), np.concatenate([sizes, topology.sizes_of(displaced)])
    corner_rows = np.concatenate([corner_rows, topology.corners_of(displaced)])
    triangle_rows = to_indices(triangles.rows), triangles.renumbered(topology.triangles_of(displaced))

    starts, pool = offsets_of(2 * sizes - 2), topology.scattered
    lists, end = np.empty(starts[-1], np.int32), len(pool.array)
    lists[runs(starts[:-1], starts[:-1] + sizes)] = corner_rows
    lists[runs(starts[:-1] + sizes, starts[1:])] = np.concatenate(triangle_rows)
    pool.splice(end + len(lists), range(end, end + len(lists)), lists)
    topology.spans.splice(count, ids, np.stack([(starts[:-1] + end) | IS_SCATTERED, sizes], axis=1))
    if len(pool.array) > 4 * topology.corner_count + _TOLERATED_WASTE:
        _compact(topology.spans, pool)


def _compact(spans: Stream, pool: Stream) -> None:
    faces = np.flatnonzero(spans.array[:, 0] < 0).astype(np.int32)
    first, sizes = spans.take(faces).T
    first = first ^ IS_SCATTERED
    lists = pool.array.take(runs(first, first + 2 * sizes - 2))
    pool.splice(len(lists), range(len(lists)), lists)
    spans.edit(faces, np.stack([offsets_of(2 * sizes - 2)[:-1] | IS_SCATTERED, sizes], axis=1))


def _size_counts(sizes: Array) -> Counter[int]:
    """How many faces there are of each size."""
    counts = np.bincount(sizes)
    return Counter({size: int(counts[size]) for size in np.flatnonzero(counts).tolist()})
