"""Catmull-Clark and Loop refinement as sparse matrices, with OpenSubdiv's rules for sharpness.

Only the cage's edges are found by sorting; those of later levels follow from their parents' by
arithmetic, so time and memory are linear in the number of weights.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from deltaview.geometry.arrays import grown
from deltaview.geometry.faces import Faces
from deltaview.geometry.rows import offsets_of
from deltaview.geometry.surfaces.tessellation import (
    Indices,
    Reals,
    Stencils,
    Tessellation,
    check_size,
    number_by_first_use,
)

INFINITELY_SHARP = 10.0
"""A sharpness from here up never wears off, as in OpenSubdiv and USD."""


@dataclass(frozen=True, slots=True)
class Level:
    """The topology and sharpness of a cage, or of one of its refinements."""

    sizes: Indices
    """(F,) corners in each face."""
    corners: Indices
    """(C,) the vertex at each corner, face after face."""
    corner_edges: Indices
    """(C,) the edge from each corner to the next."""
    edges: Indices
    """(E,2)"""
    edge_sharpness: Reals
    vertex_sharpness: Reals

    @property
    def vertex_count(self) -> int:
        return len(self.vertex_sharpness)

    def corner_faces(self) -> Indices:
        return np.repeat(_range(len(self.sizes)), self.sizes)

    def sum_at_vertices(self, edge_values: NDArray[np.float64 | np.bool]) -> Reals:
        ends = np.repeat(edge_values.astype(np.float64), 2)
        return np.bincount(self.edges.ravel(), ends, self.vertex_count).astype(np.float64, copy=False)

    def half_edges(self) -> Indices:
        """(C,) `2 * edge + end` for the end of each corner's edge at which the corner lies."""
        at_far_end: NDArray[np.bool] = self.edges[self.corner_edges, 0] != self.corners
        return 2 * self.corner_edges + at_far_end


@dataclass(frozen=True, slots=True)
class Scheme:
    """What sets one kind of subdivision apart: its smooth masks, and how it splits a face."""

    edge_centre_weight: float
    """The share of each of the two neighbouring face centres in a smooth edge's new point."""
    vertex_weights: Callable[[Reals], tuple[Reals, Reals]]
    """Valence -> the shares of each neighbour and of each face centre in a smooth vertex."""
    split: Callable[[Level], tuple[Indices, Indices, Indices]]
    """The children's (vertices, edges) by face, and the new edges inside faces."""
    keeps_centres: bool


def sharpened(cage: Faces, creases: Reals | None, corners: Reals | None, *, keep_corners: bool) -> Level:
    """`cage` with a sharpness for each of its edges, and for each of its vertices."""
    level = _smooth_level(cage)
    level.edge_sharpness[:] = 0 if creases is None else creases
    level.vertex_sharpness[:] = 0 if corners is None else corners
    return _sharpen_boundaries(level, keep_corners=keep_corners)


def _smooth_level(cage: Faces) -> Level:
    edges, sizes = cage.edges.array, np.diff(cage.face_start)
    return Level(
        sizes, cage.corner_vertex, cage.corner_edge, edges, np.zeros(len(edges)), np.zeros(cage.vertex_count)
    )


def _sharpen_boundaries(cage: Level, *, keep_corners: bool) -> Level:
    """Make boundaries and non-manifold features infinitely sharp, since they have no smooth rule."""
    open_edges = np.bincount(cage.corner_edges, minlength=len(cage.edges)) != 2
    open_edges |= cage.edges[:, 0] == cage.edges[:, 1]
    _, fan_corners = np.unique(_fans(cage, open_edges), return_index=True)
    fans = np.bincount(cage.corners[fan_corners], minlength=cage.vertex_count)
    pinned = (fans != 1) & (cage.sum_at_vertices(open_edges) != 2)
    if keep_corners:
        pinned |= np.bincount(cage.corners, minlength=cage.vertex_count) == 1
    return replace(
        cage,
        edge_sharpness=np.where(open_edges, INFINITELY_SHARP, cage.edge_sharpness),
        vertex_sharpness=np.where(pinned, INFINITELY_SHARP, cage.vertex_sharpness),
    )


def check_levels(cage: Faces, scheme: Scheme, levels: int) -> None:
    """Raise `LimitError` if that many levels would not fit in memory. Costs only what the cage does."""
    check_size(levels, *refined_size(cage, scheme, levels))


def refined_size(cage: Faces, scheme: Scheme, levels: int) -> tuple[float, float]:
    """About how many faces and stencil weights that many levels make."""
    if not (levels and cage.face_count):
        return 0, 0
    sizes, corners = np.diff(cage.face_start), cage.corner_vertex
    ring = np.bincount(corners, np.repeat(sizes - 2, sizes))
    controls = np.maximum.reduceat(ring[corners], cage.face_start[:-1]) + 2 * sizes  # 17 on a grid, for 16
    faces = _child_counts(sizes, scheme) * 4.0 ** (levels - 1)
    return faces.sum(), faces @ np.minimum(controls, cage.vertex_count)


def subdivide(cage: Level, scheme: Scheme, levels: int) -> Tessellation:
    """Refine `levels` times (at least once). Vertices on sharp edges are split, so they shade as hard."""
    level, stencils, last_step = _refine(cage, scheme, levels)
    corners, sources = _split_at_sharp_edges(level)
    old, new = number_by_first_use(corners, len(sources))
    faces = new[corners].reshape(len(level.sizes), 4 if scheme.keeps_centres else 3)

    # The halves of edge e are edges 2e and 2e + 1, so the cage's descendants always come first.
    on_cage = np.flatnonzero(level.corner_edges < len(cage.edges) << levels)
    # A sharp edge has two sides. The one that is listed must not depend on how the cage's faces are numbered.
    runs_back = level.edges[level.corner_edges[on_cage], 0] != level.corners[on_cage]
    on_cage = on_cage[np.argsort(runs_back, kind="stable")]
    face, side = np.divmod(
        on_cage[np.unique(level.corner_edges[on_cage], return_index=True)[1]], faces.shape[1]
    )
    isoparms = np.stack([faces[face, side], faces[face, (side + 1) % faces.shape[1]]], axis=1)

    parents = np.repeat(_range(len(cage.sizes)), _child_counts(cage.sizes, scheme) << 2 * (levels - 1))
    return Tessellation(last_step[sources[old]] @ stencils, faces, parents, isoparms)


def subdivide_corners(
    cage: Level, scheme: Scheme, levels: int, islands: Indices, rule: str
) -> tuple[Stencils, Indices]:
    """Stencils over the cage's corners for a face-varying stream, and the row of each refined corner.

    Corners with equal `islands` (numbered from 0, one vertex each) hold one value. `rule` is one of USD's
    for `faceVaryingLinearInterpolation`.
    """
    _, first = np.unique(islands, return_index=True)
    seamed = _smooth_level(Faces(islands, cage.sizes, len(first)))
    if rule == "all":
        scheme = replace(scheme, edge_centre_weight=0, vertex_weights=lambda valence: (0 * valence,) * 2)
    else:
        seamed = _sharpen_seams(seamed, cage, cage.corners[first], rule)
    level, stencils, last_step = _refine(seamed, scheme, levels)
    old, new = number_by_first_use(level.corners, level.vertex_count)
    pick = _picking(first.astype(np.int32), len(islands))
    return last_step[old] @ (stencils @ pick), new[level.corners]


def _sharpen_seams(seamed: Level, cage: Level, vertices: Indices, rule: str) -> Level:
    """Seams are the boundaries of `seamed`, whose points lie at `vertices`. A pinned one stays straight."""
    seamed.edge_sharpness[seamed.corner_edges] = cage.edge_sharpness[cage.corner_edges]
    seamed.vertex_sharpness[:] = cage.vertex_sharpness[vertices]
    seamed = _sharpen_boundaries(seamed, keep_corners=False)
    sharpness, inner = seamed.vertex_sharpness, np.bincount(seamed.corner_edges) == 2
    on_seam, lone = seamed.sum_at_vertices(~inner) > 0, np.bincount(seamed.corners) == 1
    pinned = on_seam if rule == "boundaries" else lone & (rule != "none")
    if rule in ("cornersPlus1", "cornersPlus2"):
        sides, own = np.bincount(vertices)[vertices], np.minimum(sharpness, INFINITELY_SHARP)
        creases = np.minimum(seamed.edge_sharpness[inner], INFINITELY_SHARP)
        np.maximum.at(own, seamed.edges[inner], creases[:, None])
        pinned |= sides > 2
        if rule == "cornersPlus2":
            own[lone] = INFINITELY_SHARP
            closed = cage.sum_at_vertices(np.bincount(cage.corner_edges) != 2) == 0
            pinned |= on_seam & (sides == 1) & closed[vertices]  # where a seam ends
        either = np.zeros(cage.vertex_count)  # what makes one side of a seam sharp makes the other so too
        np.maximum.at(either, vertices, own * (sides == 2))
        pinned |= either[vertices] == INFINITELY_SHARP
        sharpness = np.where(own > 0, sharpness, either[vertices])
    return replace(seamed, vertex_sharpness=np.where(pinned, INFINITELY_SHARP, sharpness))


def _refine(cage: Level, scheme: Scheme, levels: int) -> tuple[Level, Stencils, Stencils]:
    """The last level and the two factors of its stencils; reordering the second one's rows is cheap."""
    level, step = cage, _step(cage, scheme)
    stencils = _picking(_range(cage.vertex_count), cage.vertex_count)
    for depth in range(1, levels):
        level = _child(level, scheme, step.shape[0])
        stencils, step = step @ stencils if depth > 1 else step, _step(level, scheme)
    return _child(level, scheme, step.shape[0]), stencils, step


def _step(level: Level, scheme: Scheme) -> Stencils:
    """The next level's points (from vertices, then edges, then faces) in terms of this one's."""
    vertex_count, edge_count, face_count = level.vertex_count, len(level.edges), len(level.sizes)
    vertices, corner_faces = _range(vertex_count), level.corner_faces()
    ends, far_ends = level.edges.ravel(), level.edges[:, ::-1].ravel()
    centres, edge_points = vertex_count + corner_faces, vertex_count + _range(edge_count)

    valence = np.maximum(np.bincount(ends, minlength=vertex_count), 1).astype(np.float64)
    neighbour, centre = scheme.vertex_weights(valence)
    smooth, along_creases = _vertex_rules(level)
    to_neighbours = (smooth * neighbour)[ends] + along_creases
    to_centres = (smooth * centre)[level.corners]
    to_self = (
        1
        - np.bincount(ends, to_neighbours, vertex_count)
        - np.bincount(level.corners, to_centres, vertex_count)
    )
    edge_to_centres = scheme.edge_centre_weight * (1 - np.minimum(level.edge_sharpness, 1))

    kept = _range(face_count if scheme.keeps_centres else 0)
    masks = _matrix(
        (vertex_count + edge_count + len(kept), vertex_count + face_count),
        (vertices, vertices, to_self),
        (ends, far_ends, to_neighbours),
        (level.corners, centres, to_centres),
        (np.repeat(edge_points, 2), ends, np.repeat(0.5 - edge_to_centres, 2)),
        (vertex_count + level.corner_edges, centres, edge_to_centres[level.corner_edges]),
        (vertex_count + edge_count + kept, vertex_count + kept, 1.0),
    )
    # The vertices themselves, and then the faces' centres.
    sizes = np.concatenate([np.ones_like(vertices), level.sizes])
    weights = (1 / sizes).astype(np.float32).repeat(sizes)
    points = weights, np.concatenate([vertices, level.corners]), offsets_of(sizes)
    step: Stencils = masks @ csr_array(points, shape=(vertex_count + face_count, vertex_count))
    return step


def _vertex_rules(level: Level) -> tuple[Reals, Reals]:
    """How much of the smooth rule each vertex gets, and its crease weight along each half edge.

    Where sharpness wears off in this step, the rules before and after are mixed by its mean.
    """
    edge_after, vertex_after = _worn(level.edge_sharpness), _worn(level.vertex_sharpness)
    fading_edges = np.where(edge_after == 0, level.edge_sharpness, 0)
    fading_vertices = np.where(vertex_after == 0, level.vertex_sharpness, 0)
    fading_count = level.sum_at_vertices(fading_edges > 0) + (fading_vertices > 0)
    before = (level.sum_at_vertices(fading_edges) + fading_vertices) / np.maximum(fading_count, 1)

    smooth, along_creases = np.zeros(level.vertex_count), np.zeros(level.edges.size)
    for share, edge_sharpness, vertex_sharpness in (
        (before, level.edge_sharpness, level.vertex_sharpness),
        (1 - before, edge_after, vertex_after),
    ):
        if not share.any():
            continue
        sharp = edge_sharpness > 0
        creases = level.sum_at_vertices(sharp)
        free = share * (vertex_sharpness == 0)
        smooth += free * (creases < 2)
        along_creases += (free * (creases == 2) / 8)[level.edges.ravel()] * np.repeat(sharp, 2)
    return smooth, along_creases


def _child(level: Level, scheme: Scheme, vertex_count: int) -> Level:
    faces, face_edges, inner_edges = scheme.split(level)
    edge_points = level.vertex_count + _range(len(level.edges))
    halves = np.stack([level.edges.ravel(), np.repeat(edge_points, 2)], axis=1)
    return Level(
        np.full(len(faces), faces.shape[1], np.int32),
        faces.ravel(),
        face_edges.ravel(),
        np.concatenate([halves, inner_edges]),
        grown(_worn(level.edge_sharpness).repeat(2), len(halves) + len(inner_edges)),
        grown(_worn(level.vertex_sharpness), vertex_count),
    )


def _split_into_quads(level: Level) -> tuple[Indices, Indices, Indices]:
    previous, halves = _previous(level.sizes), level.half_edges()
    edge_points = level.vertex_count + level.corner_edges
    centres = level.vertex_count + len(level.edges) + level.corner_faces()
    inner = 2 * len(level.edges) + _range(len(level.corners))
    return (
        np.stack([level.corners, edge_points, centres, edge_points[previous]], axis=1),
        np.stack([halves, inner, inner[previous], halves[previous] ^ 1], axis=1),
        np.stack([edge_points, centres], axis=1),
    )


def _split_into_triangles(level: Level) -> tuple[Indices, Indices, Indices]:
    previous, halves = _previous(level.sizes), level.half_edges()
    edge_points = level.vertex_count + level.corner_edges
    inner = 2 * len(level.edges) + _range(len(level.corners))

    def children(tips: list[Indices], middle: Indices) -> Indices:
        return np.hstack([np.stack(tips, axis=1).reshape(-1, 9), middle.reshape(-1, 3)]).reshape(-1, 3)

    return (
        children([level.corners, edge_points, edge_points[previous]], edge_points[previous]),
        children([halves, inner, halves[previous] ^ 1], inner),
        np.stack([edge_points, edge_points[previous]], axis=1),
    )


def _catmull_clark_weights(valence: Reals) -> tuple[Reals, Reals]:
    return valence**-2, valence**-2


def _loop_weights(valence: Reals) -> tuple[Reals, Reals]:
    return (5 / 8 - (3 / 8 + np.cos(2 * np.pi / valence) / 4) ** 2) / valence, np.zeros_like(valence)


SCHEMES = {
    "catmull-clark": Scheme(1 / 4, _catmull_clark_weights, _split_into_quads, keeps_centres=True),
    "loop": Scheme(3 / 8, _loop_weights, _split_into_triangles, keeps_centres=False),
}


def _split_at_sharp_edges(level: Level) -> tuple[Indices, Indices]:
    """Corners renumbered so that no vertex spans a sharp edge, and the vertex that each one copies."""
    sharp = level.edge_sharpness > 0
    shared = np.bincount(level.corner_edges, minlength=len(sharp)) > 1
    sources = _range(level.vertex_count)
    if not (sharp & shared).any():
        return level.corners, sources
    chosen = np.flatnonzero((level.sum_at_vertices(sharp & shared) > 0)[level.corners])
    _, first, fans = np.unique(_fans(level, sharp, chosen), return_index=True, return_inverse=True)
    corners = level.corners.copy()
    corners[chosen] = level.vertex_count + fans
    return corners, np.concatenate([sources, level.corners[chosen[first]]])


def _fans(level: Level, cuts: NDArray[np.bool], chosen: NDArray[np.intp] | slice = slice(None)) -> Indices:
    """A label for each chosen corner, equal where faces round a vertex meet without crossing a cut edge."""
    halves = level.half_edges()
    sides = np.concatenate([halves[chosen], halves[_previous(level.sizes)[chosen]] ^ 1])
    count = len(sides) // 2
    joined = ~cuts[sides // 2]
    side_nodes = count + np.unique(sides[joined], return_inverse=True)[1].astype(np.int32)
    links = _matrix((3 * count, 3 * count), (np.tile(_range(count), 2)[joined], side_nodes, 1.0))
    return connected_components(links, directed=False)[1][:count]


def _child_counts(sizes: Indices, scheme: Scheme) -> Indices:
    return sizes if scheme.keeps_centres else np.full_like(sizes, 4)


def _worn(sharpness: Reals) -> Reals:
    return np.where(sharpness >= INFINITELY_SHARP, sharpness, np.maximum(sharpness - 1, 0))


def _previous(sizes: Indices) -> Indices:
    """The corner before each corner in its face."""
    previous = _range(int(sizes.sum())) - 1
    previous[np.cumsum(sizes) - sizes] += sizes
    return previous


def _range(count: int) -> Indices:
    return np.arange(count, dtype=np.int32)


def _matrix(shape: tuple[int, int], *entries: tuple[Indices, Indices, ArrayLike]) -> Stencils:
    """(rows, columns, weights) entries. Repeats are left for a product to add up, to save a sort."""
    rows, columns, _ = zip(*entries, strict=True)
    weights = np.concatenate(
        [w if np.ndim(w) else np.full(len(r), w) for r, _, w in entries], dtype=np.float32
    )
    matrix = coo_array((weights, (np.concatenate(rows), np.concatenate(columns))), shape=shape)
    matrix.has_canonical_format = True
    return matrix.tocsr()


def _picking(columns: Indices, count: int) -> Stencils:
    """Each row copies one of `count` columns."""
    entries = np.ones(len(columns), np.float32), columns, _range(len(columns) + 1)
    return csr_array(entries, shape=(len(columns), count))
