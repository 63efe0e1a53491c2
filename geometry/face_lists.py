"""Faces as users give them and get them back."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import UNSIGNED, Array, ArrayLike, as_array, as_indices, as_rows, read_only
from deltaview.geometry.rows import offsets_of, runs, to_indices

FEW_CORNERS = 1 << 16


class Polygons(Sequence[Array]):
    """Faces of mixed sizes as two flat arrays, which is much faster than ragged lists.

    `sizes` has each face's number of corners, and `vertices` each corner's vertex, face after face.
    It is a read-only sequence. An integer gives one face's vertices; indices, a mask or a slice give
    `Polygons`.
    """

    def __init__(self, sizes: ArrayLike, vertices: ArrayLike) -> None:
        self._vertices = as_array(vertices, "faces").reshape(-1)
        self._sizes = as_indices(sizes, 2**31 - 1, "face sizes").reshape(-1)
        if self._sizes.sum() != len(self._vertices):
            raise InvalidValueError(f"face sizes add up to {self._sizes.sum()}, not {len(self._vertices)}")

    def __repr__(self) -> str:
        return f"<Polygons: {len(self)} faces>"

    @property
    def sizes(self) -> Array:
        return read_only(self._sizes)

    @property
    def vertices(self) -> Array:
        return read_only(self._vertices)

    def __len__(self) -> int:
        return len(self._sizes)

    def __iter__(self) -> Iterator[Array]:
        vertices = self.vertices
        return (vertices[start:stop] for start, stop in itertools.pairwise(offsets_of(self.sizes).tolist()))

    def __getitem__(self, ids: ArrayLike) -> Any:
        if isinstance(ids, int | np.integer):
            return read_only(self._take(np.array([range(len(self))[ids]]))[1])
        if isinstance(ids, tuple):
            raise InvalidTypeError(f"faces of mixed sizes take one index, not {ids!r}")
        return Polygons(*self._take(to_indices(as_rows(ids, len(self)))))

    def __setitem__(self, ids: ArrayLike, faces: ArrayLike) -> None:
        raise InvalidValueError("faces are read-only; change them with mesh.edit_faces(ids, faces)")

    def tolist(self) -> list[list[int]]:
        return [face.tolist() for face in self]

    @cached_property
    def _starts(self) -> Array:
        return offsets_of(self._sizes)

    def _take(self, faces: Array) -> tuple[Array, Array]:
        """Their sizes and vertices."""
        starts, sizes = self._starts.take(faces), self._sizes.take(faces)
        return sizes, self._vertices[runs(starts, starts + sizes)]


def regular_or_flat(faces: ArrayLike) -> Array | Polygons:
    if isinstance(faces, Polygons):
        return faces
    if isinstance(faces, list | tuple) or (isinstance(faces, np.ndarray) and faces.dtype == object):
        try:
            return Polygons([len(face) for face in faces], list(itertools.chain.from_iterable(faces)))
        except TypeError:
            raise InvalidTypeError("faces must be a list of faces, each a list of vertex numbers") from None
    return as_array(faces, "faces")


def listed_faces(ids: ArrayLike, faces: ArrayLike) -> ArrayLike:
    """`faces` as a list of them, where one id may come with one bare face."""
    is_bare = np.iterable(faces) and np.isscalar(next(iter(faces), None))
    return [faces] if isinstance(ids, int | np.integer) and is_bare else faces


def checked_faces(faces: Array | Polygons, vertex_count: int) -> tuple[Array, int | Array]:
    """A copy of each corner's vertex, and the faces' sizes: one number if they are all the same."""
    if type(faces) is np.ndarray and 0 < faces.size < FEW_CORNERS and faces.dtype in UNSIGNED:
        # A scene may have 100,000 small meshes. Taken as unsigned, one number shows that all are in range.
        numbers = faces.view(UNSIGNED[faces.dtype])
        if (
            faces.ndim == 2
            and (size := faces.shape[1]) >= 3
            and numbers.item(numbers.argmax()) < vertex_count
        ):
            return faces.ravel().astype(np.int32), size
    if isinstance(faces, Polygons):
        sizes = faces.sizes
        if len(sizes) and sizes.min() < 3:
            raise InvalidValueError(f"face {sizes.argmin()} has {sizes.min()} corners, but needs at least 3")
        if len(sizes) and sizes.min() != sizes.max():
            return as_indices(faces.vertices, vertex_count, "the faces' corners"), sizes
        faces = faces.vertices.reshape(-1, sizes[0] if len(sizes) else 3)
    if not faces.size:
        faces = np.empty((0, 3), np.int32)
    if faces.ndim != 2 or faces.shape[1] < 3:
        raise InvalidValueError(f"faces must have shape (F, 3), (F, 4) or be ragged lists, not {faces.shape}")
    return as_indices(faces, vertex_count, "faces").reshape(-1), faces.shape[1]


def checked_pairs(pairs: ArrayLike, vertex_count: int, what: str) -> Array:
    vertices = as_indices(pairs, vertex_count, what)
    if vertices.size and vertices.shape[1:] != (2,):
        raise InvalidValueError(f"{what} must have shape (N, 2), not {vertices.shape}")
    return vertices.reshape(-1, 2)
