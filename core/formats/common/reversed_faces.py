"""Finding the faces that have others behind them, which face the other way.

Corners are compared by position, since two such faces may or may not share vertices. Every load pays for the
search and most find nothing, so 32-bit keys first rule out nearly all faces, on several threads. Sides that
are divided in different ways take a hundred times as long to find, so a large model must show a sign of them.
"""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deltaview.core.formats.common.outlines import Outlines, mixed
from deltaview.geometry.arrays import Array
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.rows import distinct, offsets_of, places_in, runs
from deltaview.threads import THREADS, in_parallel

_LEAST_BLOCK, _MOST_BLOCKS = 1 << 17, 12
"""Longer runs of rows need fresh memory, and shorter ones hand over the interpreter's lock too often."""
_FEW_FACES, _SAMPLED_VERTICES = 8192, 256
_SLANT = 0.5397028, 0.7548777, 0.3726711
"""A direction along which no regular mesh has its vertices."""


class FaceSet(NamedTuple):
    mesh: Mesh
    faces: Array | None
    """`None` for all."""

    def numbers(self) -> Array:
        return np.arange(self.mesh.topology.face_count) if self.faces is None else self.faces

    def total(self) -> int:
        return self.mesh.topology.face_count if self.faces is None else len(self.faces)


class _Soup(NamedTuple):
    """The faces of many sets, over one list of vertices."""

    positions: Array
    vertices: Array
    """(F, n) if the faces are of one size. Otherwise all their corners, which `starts` divides."""
    starts: Array | None

    def corners(self, faces: Array) -> tuple[Array, Array]:
        """The sizes of some faces, and the position of each of their corners."""
        if self.starts is None:
            sizes, vertices = np.full(len(faces), self.vertices.shape[1]), self.vertices.take(faces, axis=0)
        else:
            starts, stops = self.starts[faces], self.starts[faces + 1]
            sizes, vertices = stops - starts, self.vertices[runs(starts, stops)]
        return sizes, self.positions.take(vertices.ravel(), axis=0)

    def sums(self, values: Array, faces: slice, small: int) -> tuple[Array, Array]:
        """For each of `faces`, the sum of its vertices' `values`; and those with a value below `small`."""
        if self.starts is None:
            corners = values.take(self.vertices[faces], mode="clip")
            first, second, *others = corners.T
            sums = functools.reduce(operator.iadd, others, first + second)
            return sums, faces.start + np.flatnonzero(corners < small) // corners.shape[1]
        starts = self.starts[faces.start : faces.stop + 1]
        corners, starts = values.take(self.vertices[starts[0] : starts[-1]]), starts[:-1] - starts[0]
        owners = starts.searchsorted(np.flatnonzero(corners < small), "right") - 1
        return np.add.reduceat(corners, starts, dtype=values.dtype), faces.start + owners


def reversed_faces(sets: Sequence[FaceSet], spaces: Sequence[int]) -> dict[int, Array]:
    """A mask of the faces that have a reverse, for each set that has any, by its index.

    Sets are compared with those that have the same number in `spaces`.
    """
    totals = [faces.total() for faces in sets]
    firsts = np.cumsum([0, *totals])
    if firsts[-1] < 2:
        return {}
    soup = _soup([faces for faces, total in zip(sets, totals, strict=True) if total])
    count, salts = firsts[-1], mixed(np.array(spaces, np.uint64) + 1)

    def owners(faces: Array) -> Array:
        return np.asarray(firsts.searchsorted(faces, "right") - 1)

    def outlines(faces: Array) -> Outlines:
        return Outlines.of(*soup.corners(faces), salts[owners(faces)])

    small = 0 if count <= _FEW_FACES else min(2**32 * _SAMPLED_VERTICES // len(soup.positions), 2**32 - 1)
    face_salts = salts.astype(np.uint32).repeat(totals) if any(spaces) else None
    suspects, sample = _suspects(soup, count, face_salts, small)
    paired = suspects[outlines(suspects).have_reverses()] if len(suspects) else suspects
    has_sign = count - len(paired) <= _FEW_FACES
    if not has_sign and len(sample):
        around = outlines(sample)
        has_sign = around.cancel_at_any(_short_hashes(around.points) < small)
    if not (has_sign or len(paired)):
        return {}
    mask = np.zeros(count, bool)
    mask[paired] = True
    if has_sign and len(rest := np.flatnonzero(~mask)):
        mask[rest] = outlines(rest).lie_in_reversed_patches()
    return {n: mask[firsts[n] : firsts[n + 1]] for n in np.unique(owners(np.flatnonzero(mask))).tolist()}


def _soup(sets: Sequence[FaceSet]) -> _Soup:
    meshes = list(dict.fromkeys(faces.mesh for faces in sets))
    positions = [mesh.positions for mesh in meshes]
    bases = dict(zip(meshes, np.cumsum([0, *map(len, positions)]).tolist(), strict=False))
    sizes, corners = zip(*map(_polygons, sets), strict=True)
    vertices = _joined(corners)
    if len(meshes) > 1:
        vertices += np.array([bases[faces.mesh] for faces in sets], np.int32).repeat(list(map(len, corners)))
    if all(type(size) is int and size == sizes[0] for size in sizes):
        return _Soup(_joined(positions), vertices.reshape(-1, sizes[0]), None)
    each = [np.broadcast_to(size, faces.total()) for size, faces in zip(sizes, sets, strict=True)]
    return _Soup(_joined(positions), vertices, offsets_of(_joined(each)))


def _polygons(faces: FaceSet) -> tuple[int | Array, Array]:
    """One size for all the faces or one for each, and their vertices."""
    topology, rows = faces.mesh.topology, faces.faces
    if rows is None:
        return topology.stride or np.diff(topology.face_start), topology.corner_vertex
    if topology.stride:
        return topology.stride, topology.corner_vertex.reshape(-1, topology.stride).take(rows, axis=0).ravel()
    starts, stops = topology.face_start[rows], topology.face_start[rows + 1]
    return stops - starts, topology.corner_vertex[runs(starts, stops)]


def _joined(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _blocks(count: int) -> list[slice]:
    step = max(-(-count // _MOST_BLOCKS), _LEAST_BLOCK)
    return [slice(start, start + step) for start in range(0, count, step)]


def _suspects(soup: _Soup, count: int, salts: Array | None, small: int) -> tuple[Array, Array]:
    """All the faces that have the same corners as another in any order, and a few that do not.

    With them come, as a sample, all the faces around the vertices whose hashes are below `small`.
    """
    hashes, keys = np.empty(len(soup.positions), np.uint32), np.empty(count, np.uint32)

    def hash_vertices(rows: slice) -> None:
        hashes[rows] = _short_hashes(soup.positions[rows])

    def sum_faces(faces: slice) -> tuple[Array, Array]:
        sums, sample = soup.sums(hashes, faces, small)
        keys[faces] = sums if salts is None else np.add(sums, salts[faces], out=sums)
        return sums, sample

    list(in_parallel(hash_vertices, _blocks(len(hashes))))
    blocks, samples = zip(*in_parallel(sum_faces, _blocks(count)), strict=True)
    repeated, sample = _repeated(keys, min(len(blocks), THREADS)), distinct(np.concatenate(samples))
    if not len(repeated):
        return repeated, sample
    is_repeated = np.zeros(1 << 16, bool)  # by half of a key, so that it stays in the cache
    is_repeated[repeated.view(np.uint16)[1::2]] = True
    repeated.sort()

    def look_up(block: Array) -> Array:
        rows = np.flatnonzero(is_repeated.take(block.view(np.uint16)[1::2], mode="clip"))
        return rows if len(repeated) > len(is_repeated) else rows[places_in(repeated, block[rows]) >= 0]

    found = in_parallel(look_up, blocks)
    return np.concatenate([rows + number * len(blocks[0]) for number, rows in enumerate(found)]), sample


def _short_hashes(points: Array) -> Array:
    """The bits of each point's distance along a line, squared so that sums of them are not linear."""
    (x, y, z), (a, b, c) = points.T, _SLANT
    distances = x * a
    distances += y * b
    distances += z * c
    bits: Array = distances.view(f"u{distances.itemsize}")
    bits *= bits  # which also drops the sign of -0
    return bits if bits.itemsize == 4 else bits >> 32


def _repeated(keys: Array, threads: int) -> Array:
    """The keys that occur more than once. They are sorted in place."""
    if threads < 2:
        keys.sort()
        return np.asarray(keys[1:][keys[1:] == keys[:-1]])
    keys.partition(middle := len(keys) // 2)
    low, high = keys[:middle], keys[middle:]
    found = list(in_parallel(lambda half: _repeated(half, threads // 2), (low, high)))
    return np.concatenate([*found, low[-1:][low[-1:] == high[:1]]])
