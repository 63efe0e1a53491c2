"""Comparing faces, and flat patches of them, by their outlines.

An outline's 64-bit key is the sum over its directed edges of a hash that changes sign with the direction. So
the edges inside a patch cancel, however it is divided, and the reverse of an outline has the negative key.
"""

from typing import NamedTuple

import numpy as np

from deltaview.geometry.arrays import Array, unit_columns
from deltaview.geometry.edge_keys import following
from deltaview.geometry.rows import offsets_of, places_in

_FACTORS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
_BENT, _FLAT = 0.5, 0.999
"""Cosines: above which two faces may be one quad, and any number of them one polygon."""
_CANCELLED = 0.05
_MOST_AT_AN_EDGE = 4
"""Of the faces that run along an edge in one direction, those that are tried as neighbours."""


def mixed(words: Array) -> Array:
    spread: Array = (words ^ words >> 32) * _FACTORS[0]
    return np.asarray(spread ^ spread >> 29)


class Outlines(NamedTuple):
    starts: Array
    """Each face's first corner, and then the number of corners."""
    points: Array
    keys: Array
    """For each corner, a hash of its position and its face's space."""

    @staticmethod
    def of(sizes: Array, points: Array, salts: Array) -> "Outlines":
        """Only faces with equal `salts` can match."""
        bits = np.add(points, 0).view(f"u{points.itemsize}")  # adding 0 turns -0 into 0
        keys = mixed((bits if points.itemsize == 4 else mixed(bits)) @ _FACTORS + salts.repeat(sizes))
        return Outlines(offsets_of(sizes), points, keys)

    def have_reverses(self) -> Array:
        """A mask of the faces whose corners another face has in the opposite order."""
        return _have_negatives(self._per_face(np.subtract(*self._edge_keys())))

    def lie_in_reversed_patches(self) -> Array:
        """A mask of the faces of the quads and flat polygons whose other side is divided in another way."""
        forwards, backwards = self._edge_keys()
        keys, count = self._per_face(forwards - backwards), len(self.starts) - 1
        firsts = self.points[self.starts[:-1]].astype(float)
        relative = self.points - firsts.repeat(np.diff(self.starts), axis=0)
        areas = self._per_face(np.cross(relative, relative.take(following(self.starts), axis=0)))
        pairs, normals = self._neighbours(forwards, backwards), unit_columns(areas.T).T
        cosines = np.einsum("ij,ij->i", *normals.take(pairs, axis=0))
        found = np.zeros(count, bool)
        if not (cosines < -_BENT).any():  # the two sides meet all along their outline
            return found
        quads = pairs[:, cosines > _BENT]
        has_flat_fold = (cosines < -_FLAT).any()
        patch = _components(pairs[:, cosines > _FLAT], count) if has_flat_fold else np.arange(count)
        patch_keys = np.zeros(count, np.uint64)
        np.add.at(patch_keys, patch, keys)
        patch_keys *= _alignment(patch, areas, count) > _FLAT
        matched = _have_negatives(np.concatenate([keys, patch_keys, keys[quads].sum(axis=0)]))
        found[quads[:, matched[2 * count :]]] = True
        return np.asarray(found | matched[:count] | matched[count + patch])

    def cancel_at_any(self, corners: Array) -> bool:
        """Whether the normals around any of these add up to nothing, as those of two sides do."""
        after = following(self.starts)
        here = self.points[corners].astype(float)
        u, v = (unit_columns((self.points[rows[corners]] - here).T).T for rows in (after, after.argsort()))
        angles = np.arccos(np.einsum("ij,ij->i", u, v).clip(-1, 1))
        weighted = (unit_columns(np.cross(u, v).T) * angles).T
        places, place = np.unique(self.keys[corners], return_inverse=True)
        return bool((_alignment(place, weighted, len(places)) < _CANCELLED).any())

    def _per_face(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts[:-1])

    def _edge_keys(self) -> tuple[Array, Array]:
        """For the edge from each corner to the next, and for its reverse."""
        here, there = self.keys, self.keys.take(following(self.starts))
        return here * mixed(there), there * mixed(here)

    def _neighbours(self, forwards: Array, backwards: Array) -> Array:
        """(2, N): the faces that run along one edge in opposite directions."""
        face, order = np.arange(len(self.starts) - 1).repeat(np.diff(self.starts)), forwards.argsort()
        corners, found = backwards.argsort(), []  # sorted keys are found many times faster
        known, wanted = forwards[order], backwards[corners]
        places = known.searchsorted(wanted)
        for _ in range(_MOST_AT_AN_EDGE):
            meets = known.take(places, mode="clip") == wanted
            corners, wanted, places = corners[meets], wanted[meets], places[meets]
            found.append(face[np.stack([corners, order.take(places, mode="clip")])])
            places += 1
        pairs = np.concatenate(found, axis=1)
        return np.asarray(pairs[:, pairs[0] < pairs[1]])


def _have_negatives(keys: Array) -> Array:
    order, found = keys.argsort(), np.empty(len(keys), bool)
    found[order] = places_in(keys[order], -keys[order]) >= 0
    return np.asarray(found & (keys != 0))


def _alignment(groups: Array, vectors: Array, count: int) -> Array:
    """For each group: the length of its vectors' sum, over the sum of their lengths; 1 if it has none."""
    sums = [np.bincount(groups, column, count) for column in vectors.T]
    lengths = np.bincount(groups, np.linalg.norm(vectors, axis=1), count)
    return np.asarray(np.divide(np.linalg.norm(sums, axis=0), lengths, out=np.ones(count), where=lengths > 0))


def _components(links: Array, count: int) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
