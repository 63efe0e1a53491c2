"""A stream: one array that the GPU mirrors, row for row."""

import functools
import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from deltaview.geometry.arrays import Array, ArrayLike, copy_into, gathered, read_only
from deltaview.geometry.rows import Edited
from deltaview.geometry.source import Source


class Domain(IntEnum):
    """What a stream has one row for. A table's rows mean something only to the kernels that read it."""

    TABLE = 0
    VERTEX = 1
    CORNER = 2
    FACE = 3
    INSTANCE = 4
    CELL = 6
    CONSTANT = 7
    """One row, for the whole geometry."""


class Layout(NamedTuple):
    """How a stream's rows lie in GPU memory: `width` 32-bit numbers each."""

    domain: Domain
    width: int
    integer: bool = False

    @property
    def code(self) -> int:
        """The specialisation constant that `Layout` in streams.slang decodes; 0 is an absent stream."""
        return self.width << 4 | self.integer << 3 | self.domain


@functools.cache
def _layout(domain: Domain, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Layout:
    return Layout(domain, math.prod(shape), dtype.kind != "f")


class Stream(Source):
    """Owns `array`, which is C-contiguous float32 or int32. Shape and type never change; values do.

    Values far from zero have an `origin`, relative to which the GPU holds them; floats are then float64.
    `label` is the name under which `frame.stats` counts it.
    """

    __slots__ = ("__weakref__", "_lent", "array", "label", "layout", "origin")

    def __init__(
        self, label: str, array: Array, domain: Domain = Domain.TABLE, origin: Array | None = None
    ) -> None:
        self._inboxes = ()
        self._lent = False
        self.label = label
        self.array = array
        self.origin = origin
        self.layout = _layout(domain, array.shape[1:], array.dtype)

    @property
    def is_relative(self) -> bool:
        """Whether it is data with an origin. That of positions is instead part of their transform."""
        return self.origin is not None and self.label != "position"

    def view(self) -> Array:
        """A read-only view, in which `edit` shows and `assign` does not."""
        self._lent = True
        return read_only(self.array)

    def assign(self, values: Array) -> None:
        self.overwrite(values)
        self.changed()

    def overwrite(self, values: Array) -> None:
        """`assign`, telling nobody. Unless a view is out, the memory is reused: new pages are slow."""
        if self._lent:
            self.array, self._lent = np.empty_like(self.array), False
        copy_into(self.array, values)

    def edit(self, rows: Edited, values: Array) -> None:
        array = self.array
        if isinstance(rows, range):
            array[rows.start : rows.stop] = values
        elif array.ndim > 1 and len(rows) > 64 and values.shape == (len(rows), *array.shape[1:]):
            _whole_rows(array).put(rows, _whole_rows(values.astype(array.dtype, "C")))
        else:
            array[rows] = values
        self.changed(rows)

    def on_device(self, rows: Edited | None = None) -> Array:
        """The given rows, or all, as the GPU holds them."""
        array = self.array
        if rows is not None:
            array = array[rows.start : rows.stop] if isinstance(rows, range) else gathered(array, rows)
        if self.origin is None:
            return array
        relative: Array = array - self.origin
        return relative.astype(np.int32 if self.layout.integer else np.float32)


class Poses(Stream):
    """A table of the slots of scene objects. What is derived from it is redone when one of them moves."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class PerElement:
    """Values on their way into a geometry, with the domain that they are for."""

    values: ArrayLike
    domain: Domain


def per_corner(values: ArrayLike) -> PerElement:
    """Mark a stream as having a row for each corner of each face: shape (corners, ...) or (F, n, ...)."""
    return PerElement(values, Domain.CORNER)


def per_face(values: ArrayLike) -> PerElement:
    """Mark a stream as having a row for each face."""
    return PerElement(values, Domain.FACE)


def per_cell(values: ArrayLike) -> PerElement:
    """Mark a stream as having a row for each cell of a `Cells`."""
    return PerElement(values, Domain.CELL)


def _whole_rows(array: Array) -> Array:
    """Each row as one opaque element, which NumPy scatters three times faster."""
    return array.reshape(len(array), -1).view(f"V{array[0].nbytes}")[:, 0]
