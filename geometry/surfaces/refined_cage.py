"""A subdivision's tessellation, which is refined again only around an edit of its cage.

An edit at some vertices changes the surface on the faces around them: the *region*. Those depend on one more
ring of faces. That small cage is refined by itself, and the region's part of the result is stitched in along
the vertices that it shares with the ring, which have not changed.
"""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from scipy.sparse import csr_array

from deltaview.geometry import rewiring
from deltaview.geometry.arrays import Array
from deltaview.geometry.duplicates import first_equal
from deltaview.geometry.faces import Faces
from deltaview.geometry.rewiring import Patch
from deltaview.geometry.rows import NO_ROWS, Rows, distinct, places_in, to_indices, union, without
from deltaview.geometry.splices import Splice
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.surfaces import refinement
from deltaview.geometry.surfaces.refined import Refined, StencilTable
from deltaview.geometry.surfaces.refinement import Level, Scheme
from deltaview.geometry.surfaces.tessellation import Tessellation


@dataclass(frozen=True, slots=True)
class Cage:
    """All that a subdivision's tessellation depends on, as it is now."""

    topology: Faces
    creases: Array | None
    corners: Array | None
    """The sharpness of each edge, and of each vertex."""
    keep_corners: bool
    streams: Mapping[str, Stream]
    rule_of: Callable[[str], str]

    def level(self) -> Level:
        return refinement.sharpened(self.topology, self.creases, self.corners, keep_corners=self.keep_corners)


class _Part(NamedTuple):
    """Some faces as a cage of their own. Equal parts recur, all over a regular cage and in undo."""

    sizes: bytes
    corners: bytes
    creases: bytes
    """For each corner, the sharpness of its edge."""
    pins: bytes
    """The sharpness of each vertex."""
    keep_corners: bool

    def refined(self, scheme: Scheme, levels: int) -> tuple[Level, Tessellation]:
        sizes, corners = np.frombuffer(self.sizes, np.int32), np.frombuffer(self.corners, np.int32)
        pins = np.frombuffer(self.pins)
        topology = Faces(corners, sizes if len(sizes) else 3, len(pins))
        creases = np.zeros(len(topology.edges.array))
        creases[topology.corner_edge] = np.frombuffer(self.creases)
        level = refinement.sharpened(topology, creases, pins, keep_corners=self.keep_corners)
        return level, refinement.subdivide(level, scheme, levels) if len(sizes) else _nothing(scheme)


_kept_part = functools.lru_cache(maxsize=16)(_Part.refined)
_MOST_KEPT_FACES = 8192


class FaceVarying:
    """For a per-corner stream: stencils that make its distinct values, and each refined corner's value."""

    def __init__(self, stencils: StencilTable, rows: Array) -> None:
        self.stencils, self.rows = stencils, Stream("stencils", rows, Domain.CORNER)
        self.tables = {"stencils": stencils, "spans": stencils.spans, "rows": self.rows}
        self.free = NO_ROWS
        """Values that no corner has any more, for the next edit to use."""


class _Stitch(NamedTuple):
    numbers: Array
    """For each point of the small cage's tessellation, its number in the whole one; -1 if it has none yet."""
    fresh: Rows
    """The points that only the region uses."""
    freed: Rows
    """Those of the whole that only the old region used."""


class RefinedCage(Refined):
    topology: Faces

    def __init__(self, cage: Cage, scheme: Scheme, levels: int) -> None:
        super().__init__(refinement.subdivide(cage.level(), scheme, levels))
        self._scheme, self._levels = scheme, levels
        self.channels: WeakValueDictionary[str, FaceVarying] = WeakValueDictionary()
        """Those that are in use and up to date, by the stream's name."""
        self._by_seams: WeakValueDictionary[tuple[str, bytes, str], FaceVarying] = WeakValueDictionary()
        self._ranks: Stream | None = None  # once it is edited: each face's place among its siblings

    def face_varying(self, cage: Cage, name: str) -> FaceVarying:
        """The tables for a stream, which has a seam wherever its values differ at a vertex."""
        if not self.topology.is_shared and (channel := self.channels.get(name)):
            return channel
        topology, rule = cage.topology, cage.rule_of(name)
        stored = topology.corners_of(np.arange(topology.face_count))
        islands = _islands(topology.corner_vertex, cage.streams[name].take(stored))
        key = name, islands.tobytes(), rule
        channel = self._by_seams.get(key)
        if channel is None:
            stencils, rows = refinement.subdivide_corners(
                cage.level(), self._scheme, self._levels, islands, rule
            )
            stencils.indices = stored.take(stencils.indices)
            if self._ranks:
                rows[self.topology.corners_of(self._in_order(np.arange(topology.face_count)))] = rows.copy()
            channel = self._by_seams[key] = FaceVarying(StencilTable(stencils, Domain.TABLE), rows)
        self.channels[name] = channel
        return channel

    def support(self, cage: Faces, controls: Rows) -> Rows | None:
        """The vertices that these control points move. After an edit: all within two rings of them."""
        if not self.stencils.is_edited:
            return self.stencils.support(controls)
        faces = self.children(cage.faces_around(cage.ring(controls)))
        return self.topology.across_faces(faces, Domain.FACE, Domain.VERTEX)

    def refine_around(self, cage: Cage, vertices: Rows, splices: list[Splice]) -> bool:
        """Follow edits at these vertices of the cage, in which its faces went through `splices`.

        Returns whether it must be laid out anew.
        """
        self._start_editing()
        whole, live, channels = cage.topology, self.topology, dict(self.channels)
        vertices = vertices[vertices < whole.vertex_count]
        # An island's stencils name one of its corners, which may be gone, and reach one ring further.
        region = whole.faces_around(whole.ring(vertices) if channels else vertices)
        context = whole.faces_around(whole.across_faces(region, Domain.FACE, Domain.VERTEX))
        orphans = self._renumber_parents(splices)
        old, ring = (
            union(orphans, self.children(region)),
            without(self._in_order(without(context, region)), orphans),
        )
        old_corners, ring_corners = live.corners_of(old), live.corners_of(ring)

        corners = whole.corners_of(context)
        small, controls = _part_of(cage, context, corners)
        is_kept = len(context) << 2 * self._levels <= _MOST_KEPT_FACES
        level, part = (_kept_part if is_kept else _Part.refined)(small, self._scheme, self._levels)
        inner = (places_in(region, context) >= 0).take(part.parents)
        is_inner = inner.repeat(live.stride)
        stitch = _stitched(
            part.faces.ravel(), is_inner, live.vertices_at(ring_corners), live.vertices_at(old_corners)
        )
        points = Splice.reallocating(live.vertex_count, stitch.freed, len(stitch.fresh))
        stitch.numbers[stitch.fresh] = to_indices(points.rows)

        # Faces change first, and vertices move into the gaps afterwards: a patch does one or the other.
        most = max(points.before, points.count)
        grown, shrunk = (
            Splice(points.before, most, points.rows),
            Splice(most, points.count, range(0), points.sources, points.targets),
        )
        faces = Splice.reallocating(live.face_count, old, int(inner.sum()))
        sizes = np.full(len(faces.rows), live.stride, np.int32)
        outlines = stitch.numbers.take(part.faces[inner].ravel())
        patch = rewiring.with_faces(live, Patch({Domain.VERTEX: grown}), faces, sizes, outlines)

        for name, channel in channels.items():
            islands = _islands(level.corners, cage.streams[name].take(corners))
            rule, values = cage.rule_of(name), channel.rows.array
            stencils, rows = part.stencils, NO_ROWS
            if len(context):
                stencils, rows = refinement.subdivide_corners(
                    level, self._scheme, self._levels, islands, rule
                )
            seam = _stitched(rows, is_inner, values.take(ring_corners), values.take(old_corners))
            splice = _reusing(channel, seam)
            channel.stencils.rewrite(seam.freed, splice, stencils[seam.fresh], corners)
            patch.splices[Domain.CORNER].apply(channel.rows, seam.numbers.take(rows[is_inner]))
        self.stencils.rewrite(stitch.freed, points, part.stencils[stitch.fresh], controls)
        assert self._ranks
        faces.apply(self.parents, context.take(part.parents[inner])[:, None])
        faces.apply(self._ranks, _ranks_in(part.parents)[inner])
        new = part.isoparms[(places_in(stitch.fresh, part.isoparms) >= 0).any(axis=1)]
        lines = Splice.reallocating(len(self.isoparms.array), self.isoparms.touching(stitch.freed), len(new))
        rewiring.splice_pairs(self.isoparms, grown, lines, stitch.numbers.take(new))
        restructured = rewiring.apply(live, patch).restructured
        if points.count < points.before:
            rewiring.splice_pairs(self.isoparms, shrunk, Splice(lines.count, lines.count), None)
            restructured |= rewiring.apply(live, Patch({Domain.VERTEX: shrunk})).restructured
        return restructured

    def _renumber_parents(self, splices: list[Splice]) -> Rows:
        """Returns the faces whose parents are gone. Those keep numbers that other parents may have now."""
        parents, orphans = self.parents, NO_ROWS
        for splice in splices:
            parents.recount(max(parents.vertex_count, splice.count))
            orphans = union(orphans, self.children(splice.lost))
            if len(splice.sources):
                moved = without(self.children(splice.sources), orphans)
                parents.splice(len(parents.array), moved, splice.renumbered(parents.take(moved)))
        return orphans

    def _start_editing(self) -> None:
        self._by_seams.clear()
        if self._ranks is None:
            self._ranks = Stream("ranks", _ranks_in(self.parents.array[:, 0]))
            self.topology.editable()

    def _in_order(self, cage_faces: Array) -> Array:
        """The children of ascending `cage_faces`, in the order in which refinement makes them."""
        assert self._ranks
        children = self.children(cage_faces)
        return children.take(np.lexsort((self._ranks.take(children), self.parents.array[children, 0])))


def _part_of(cage: Cage, faces: Rows, corners: Array) -> tuple[_Part, Array]:
    """Also returns the control point that each of its vertices is."""
    whole = cage.topology
    outlines = whole.vertices_at(corners)
    controls = distinct(outlines)
    creases = (
        np.zeros(len(corners))
        if cage.creases is None
        else cage.creases.take(whole.find_edges(whole.edge_keys_of(faces)))
    )
    pins = np.zeros(len(controls)) if cage.corners is None else cage.corners.take(controls)
    arrays = whole.sizes_of(faces), controls.searchsorted(outlines).astype(np.int32), creases, pins
    sizes, local, by_corner, by_vertex = (array.tobytes() for array in arrays)
    return _Part(sizes, local, by_corner, by_vertex, cage.keep_corners), controls


def _stitched(points: Array, is_inner: Array, ring: Array, old: Array) -> _Stitch:
    """Each argument is by corner: the part's points, and the whole's in the ring and in the old region."""
    numbers = np.full(points.max(initial=-1) + 1, -1, np.int32)
    numbers[points[~is_inner]] = ring
    used = distinct(points[is_inner])
    return _Stitch(numbers, used[numbers.take(used) < 0], without(distinct(old), distinct(ring)))


def _reusing(channel: FaceVarying, seam: _Stitch) -> Splice:
    """Number a stitch's fresh values. Only corners refer to values, so gaps can stay for the next edit."""
    free, before = union(channel.free, seam.freed), len(channel.stencils.spans.array)
    count = before + max(len(seam.fresh) - len(free), 0)
    rows = seam.numbers[seam.fresh] = np.concatenate(
        [free[: len(seam.fresh)], to_indices(range(before, count))]
    )
    channel.free = free[len(seam.fresh) :]
    return Splice(before, count, rows)


def _islands(vertices: Array, values: Array) -> Array:
    """A number for each corner, equal where vertex and value are, and rising with their first use."""
    words = np.column_stack([vertices, values.reshape(len(vertices), math.prod(values.shape[1:]))]) + 0.0
    first = first_equal(words) if len(words) else NO_ROWS
    islands: Array = (np.cumsum(first == np.arange(len(first)), dtype=np.int32) - 1).take(first)
    return islands


def _ranks_in(parents: Array) -> Array:
    return (np.arange(len(parents)) - parents.searchsorted(parents)).astype(np.int32)


def _nothing(scheme: Scheme) -> Tessellation:
    stencils: Any = csr_array((0, 0), dtype=np.float32)
    return Tessellation(
        stencils, NO_ROWS.reshape(0, 4 if scheme.keeps_centres else 3), NO_ROWS, NO_ROWS.reshape(0, 2)
    )
