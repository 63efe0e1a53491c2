"""The connectivity of a volume mesh: its cells, and the faces that only one of them has."""

import itertools
from functools import cached_property, partial

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError, LimitError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_indices
from deltaview.geometry.face_lists import Polygons
from deltaview.geometry.faces import SCATTERED, SPANS, Faces
from deltaview.geometry.rows import Rows
from deltaview.geometry.stream import Domain, Stream
from deltaview.threads import in_parallel

SHAPES: dict[int, tuple[tuple[int, ...], ...]] = {
    4: ((0, 1, 3), (1, 2, 3), (2, 0, 3), (0, 2, 1)),
    5: ((0, 3, 2, 1), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)),
    6: ((0, 2, 1), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)),
    8: ((0, 4, 7, 3), (1, 2, 6, 5), (0, 1, 5, 4), (3, 7, 6, 2), (0, 3, 2, 1), (4, 5, 6, 7)),
}
"""By their numbers of vertices, the faces of a tetrahedron, a pyramid, a wedge and a hexahedron."""

MOST_CELLS = 2**28
"""A section's element number has this much room for its cell, as in stages/cells.slang."""
TABLES = FACE_CELLS, CELLS, CELL_SHAPES, CUT_CELLS = "face cells", "cell vertices", "cell shapes", "cut cells"
"""The names of the tables of a `CellTopology`, as in `CellTables` of stages/cells.slang."""

_MOST_FACES = 6
_MOST_RANGES = 32
_BLOCK = 1 << 16  # cells
_PLACE_MASK = np.uint64(8 * _BLOCK - 1)


def _packed_shapes() -> Stream:
    """A row for each number of vertices. Each face is a word: a byte for each corner, the last repeated."""
    table = np.zeros((max(SHAPES) + 1, _MOST_FACES, 4), np.uint8)
    for size, faces in SHAPES.items():
        table[size, : len(faces)] = [(*face, face[-1])[:4] for face in faces]
    return Stream("index", table.view("<i4")[..., 0])


_SHAPE_TABLE = _packed_shapes()


class CellTopology(Faces):
    """As faces it is the boundary, over all the vertices, so that point data need no renumbering.

    Each face winds outwards, even on an inverted cell, and begins at its lowest vertex. Sections split a
    cell's quads from there too, so that they meet the boundary where a quad is not flat.
    """

    def __init__(self, cells: ArrayLike, positions: Array) -> None:
        table = _padded(cells, len(positions))
        quads, owners = _boundary(table, positions)
        corners = quads != np.roll(quads, 1, axis=1)  # a triangle, or a collapsed quad, repeats a vertex
        corners[:, 0], corners[:, 3] = True, corners[:, 3] & (quads[:, 3] != quads[:, 0])
        corners &= corners.sum(axis=1, keepdims=True) >= 3
        sizes = corners.sum(axis=1, dtype=np.int32)
        owners, sizes = owners[sizes > 0], sizes[sizes > 0]
        same = (sizes == sizes[:1]).all()
        super().__init__(quads[corners], int(sizes.max(initial=3)) if same else sizes, len(positions))
        self.kind = f"{self.kind} round cells of {table.shape[1]}"
        self.cells = Stream("index", table)
        """(C, the most vertices of any cell), padded with -1."""
        self.face_cells = Stream("index", owners, Domain.FACE)

    def count(self, domain: Domain) -> int | None:
        return len(self.cells.array) if domain is Domain.CELL else super().count(domain)

    def vertices_of_cell(self, cell: int) -> Array:
        padded: Array = self.cells.array[cell]
        return padded.compress(padded >= 0)

    def convert(self, rows: Rows, source: Domain, target: Domain) -> Rows | None:
        if source is not target and Domain.CELL in (source, target):
            return None
        return super().convert(rows, source, target)

    def table(self, name: str) -> Stream | None:
        if name in (SPANS, SCATTERED) and self.largest > 3:
            return self.spans if name == SPANS else self.scattered
        if name == CUT_CELLS:
            return self._every_cell
        own = {CELLS: self.cells, FACE_CELLS: self.face_cells, CELL_SHAPES: _SHAPE_TABLE}
        return own.get(name) or super().table(name)

    @cached_property
    def _every_cell(self) -> Stream:
        """A count and a list, for instances, which lie anywhere. sections.py derives a shorter one."""
        return Stream("index", np.roll(np.arange(len(self.cells.array) + 1, dtype=np.int32), 1))


def _padded(cells: ArrayLike, vertex_count: int) -> Array:
    if isinstance(cells, list | tuple) or (isinstance(cells, np.ndarray) and cells.dtype == object):
        try:
            cells = Polygons([len(cell) for cell in cells], list(itertools.chain.from_iterable(cells)))
        except TypeError:
            raise InvalidTypeError("cells must be a list of cells, each a list of vertex numbers") from None
    if isinstance(cells, Polygons):
        sizes = cells.sizes
        for cell in np.flatnonzero(~np.isin(sizes, list(SHAPES)))[:1]:
            raise InvalidValueError(f"cell {cell} has {sizes[cell]} vertices, but needs 4, 5, 6 or 8")
        used = np.arange(sizes.max(initial=4)) < sizes[:, None]
        table: Array = np.zeros(used.shape, cells.vertices.dtype)
        table[used] = cells.vertices
    else:
        table, used = as_array(cells, "cells"), None
        if not table.size:
            table = np.empty((0, 4), np.int32)
        if table.ndim != 2 or table.shape[1] not in SHAPES:
            raise InvalidValueError(
                f"cells must be (C, 4), (C, 5), (C, 6), (C, 8) or ragged lists, not {table.shape}"
            )
    if len(table) > MOST_CELLS:
        raise LimitError(f"there are {len(table):,} cells, and {MOST_CELLS:,} are allowed")
    table = as_indices(table, vertex_count, "cells")
    if used is not None:
        table[~used] = -1
    return table


def _boundary(table: Array, positions: Array) -> tuple[Array, Array]:
    """The (F, 4) vertices of the faces that occur once, a triangle's last one twice; and their cells.

    A face's key is the sum of a random 64-bit number for each of its vertices. That does not depend on
    their order, so sorting plain integers pairs the faces up. Most pairs lie in one block of cells, which a
    thread sorts within its cache. What the blocks leave is then sorted by ranges of keys.
    """
    numbers = np.random.default_rng(0).integers(0, 2**64, len(positions), np.uint64)
    blocks = in_parallel(partial(_unpaired, table, numbers), range(0, max(len(table), 1), _BLOCK))
    left = list(itertools.chain(*blocks))
    ranges = min(1 + len(table) // _BLOCK, _MOST_RANGES)
    starts = np.arange(ranges, dtype=np.uint64) * np.uint64((2**64 - 1) // ranges) & ~_PLACE_MASK
    cuts = [[*keys.searchsorted(starts).tolist(), len(keys)] for keys, _ in left]

    def singles(nth: int) -> Array:
        spans = [slice(*each[nth : nth + 2]) for each in cuts]
        keys, places = (
            np.concatenate([part[i][span] for part, span in zip(left, spans, strict=True)]) for i in (0, 1)
        )
        order = keys.argsort()
        return places.take(order[_differ(keys.take(order))])

    all_ids, all_faces = np.divmod(np.concatenate([*in_parallel(singles, range(ranges))]), _MOST_FACES)
    sizes, quads, owners = (table[all_ids] >= 0).sum(axis=1), [], []
    for size in (size for size in SHAPES if size <= table.shape[1]):
        ids, faces = all_ids[sizes == size], all_faces[sizes == size]
        cells = table[ids]
        local = _SHAPE_TABLE.array[size].view(np.uint8).reshape(-1, 4)[faces]
        found = np.take_along_axis(cells, local, axis=1)
        quads.append(np.where(_inverted(positions[cells[:, :size]])[:, None], found[:, ::-1], found))
        owners.append(ids * _MOST_FACES + faces)
    order = np.argsort(places := np.concatenate(owners))
    faces = np.concatenate(quads)[order]
    turned = (faces.argmin(axis=1)[:, None] + np.arange(4)) % 4
    return np.take_along_axis(faces, turned, axis=1), (places[order] // _MOST_FACES).astype(np.int32)


def _unpaired(table: Array, numbers: Array, first: int) -> list[tuple[Array, Array]]:
    """The keys and places of the faces that occur once in a block's cells of each size.

    The keys ascend, but for their bits in `_PLACE_MASK`. A place is `_MOST_FACES` times the cell, plus
    the face.
    """
    block, found = table[first : first + _BLOCK], []
    sizes = np.full(len(block), block.shape[1])
    for column in block.T[min(SHAPES) :]:
        sizes -= column < 0
    for size in (size for size in SHAPES if size <= block.shape[1]):
        ids = np.flatnonzero(sizes == size)
        keys = _face_keys(block if len(ids) == len(block) else block[ids], size, numbers).reshape(-1)
        # Several times faster than `argsort`. A pair that a third key parts is only found later.
        tagged = keys & ~_PLACE_MASK | np.arange(len(keys), dtype=np.uint64)
        tagged.sort()
        order = (tagged & _PLACE_MASK).view(np.int64)
        single = order[_differ(keys.take(order))]
        faces, rows = np.divmod(single, max(len(ids), 1))
        found.append((keys[single], (first + ids[rows]) * _MOST_FACES + faces))
    return found


def _face_keys(cells: Array, size: int, numbers: Array) -> Array:
    """(faces, C), for cells of one size."""
    terms = [numbers.take(column) for column in cells.T[:size]]
    keys = np.empty((len(SHAPES[size]), len(cells)), np.uint64)
    for key, face in zip(keys, SHAPES[size], strict=True):
        np.add(terms[face[0]], terms[face[1]], out=key)
        for corner in face[2:]:
            key += terms[corner]
        for here, there in itertools.pairwise((*face, face[0])) if len(face) == 4 else ():
            collapsed = np.flatnonzero(terms[here] == terms[there])  # it must match a neighbour's triangle
            key[collapsed] -= terms[here][collapsed]
    return keys


def _differ(keys: Array) -> Array:
    """Whether each differs from both its neighbours."""
    differs = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=differs[1:-1])
    return differs[1:] & differs[:-1]


def _inverted(corners: Array) -> Array:
    """Whether each of (N, size, 3) cells has a negative volume."""
    points, volume = corners.astype(float) - corners[:, :1], np.zeros(len(corners))
    for first, *others in SHAPES[corners.shape[1]]:
        for second, third in itertools.pairwise(others) if first else ():
            volume += np.einsum("ij,ij->i", points[:, first], np.cross(points[:, second], points[:, third]))
    return volume < 0
