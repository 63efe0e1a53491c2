"""An edge as one integer, so that sets of edges can be sorted and searched."""

import numpy as np

from deltaview.geometry.arrays import Array


def following(face_start: Array) -> Array:
    """The next corner in its face, for each of corners that lie face after face."""
    corners = np.arange(1, face_start[-1] + 1, dtype=np.int32)
    corners[face_start[1:] - 1] = face_start[:-1]
    return corners


def edge_keys(corner_vertex: Array, face_start: Array) -> Array:
    """One integer for the edge from each corner to the next, the same from either end."""
    here = corner_vertex.astype(np.int64)
    return _keys(here, here.take(following(face_start)))


def pair_keys(pairs: Array) -> Array:
    return _keys(*pairs.astype(np.int64).T)


def key_pairs(keys: Array) -> Array:
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1).astype(np.int32)


def _keys(here: Array, there: Array) -> Array:
    keys: Array = np.minimum(here, there) << 32 | np.maximum(here, there)
    return keys
