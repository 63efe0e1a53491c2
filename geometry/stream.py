"""A stream: one array that the GPU mirrors, row for row."""

import functools
import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from deltaview.geometry.arrays import Array, ArrayLike, beside, copied, copy_into, gathered, read_only
from deltaview.geometry.device_array import DeviceArray
from deltaview.geometry.rows import Edited
from deltaview.geometry.source import Source

_LEAST_SLACK = 64
_FEW_ROWS = 1024


class Domain(IntEnum):
    """What a stream has one row for. A table's rows mean something only to the kernels that read it."""

    TABLE = 0
    VERTEX = 1
    CORNER = 2
    FACE = 3
    INSTANCE = 4
    EDGE = 5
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
    """Owns `array`, which is C-contiguous float32 or int32. Values and length change; width and type do not.

    Values far from zero have an `origin`, relative to which the GPU holds them; floats are then float64.
    Without one, `array` is a `DeviceArray` from when it is given CUDA values until the host assigns it.
    `label` is the name under which `frame.stats` counts it.
    """

    __slots__ = ("__weakref__", "_lent", "_room", "array", "label", "layout", "origin")
    kind = "streams"

    def __init__(
        self,
        label: str,
        array: Array,
        domain: Domain = Domain.TABLE,
        origin: Array | None = None,
        layout: Layout | None = None,
    ) -> None:
        """A caller that knows the `layout` saves half the time by giving it."""
        self._logs = ()
        self._lent = False
        self._room: Array | None = None  # once its length has changed: the buffer whose start `array` is
        self.label = label
        self.array = array
        self.origin = origin
        self.layout = layout or _layout(domain, array.shape[1:], array.dtype)

    @property
    def is_relative(self) -> bool:
        """Whether it is data with an origin. That of positions is instead part of their transform."""
        return self.origin is not None and self.label != "position"

    def __getstate__(self) -> Any:
        attributes, slots = super().__getstate__()
        return attributes, {**slots, "_room": None}

    @property
    def domain(self) -> Domain:
        return self.layout.domain

    def view(self) -> Array:
        """A read-only view, in which `edit` shows, unless it is given CUDA values, and `assign` does not."""
        self._lent = True
        return read_only(self.array)

    def assign(self, values: Array) -> None:
        self.overwrite(values)
        self.changed()

    def overwrite(self, values: Array) -> None:
        """`assign`, telling nobody. Unless a view is out, the memory is reused: new pages are slow."""
        array = self.array
        if type(array) is type(values) is np.ndarray and not self._lent and len(array) < _FEW_ROWS:
            array[...] = values
            return
        if self.origin is None and (isinstance(values, DeviceArray) or isinstance(array, DeviceArray)):
            self.adopt(copied(np.broadcast_to(values, array.shape), array.dtype.type))
            return
        if self._lent:
            self.adopt(np.empty_like(array))
        copy_into(self.array, values)

    def adopt(self, array: Array) -> None:
        """`overwrite` with no copy: `array` has its shape and type, and nobody else writes to it."""
        self.array, self._room, self._lent = array, None, False

    def edit(self, rows: Edited, values: Array) -> None:
        array = self._beside(values)
        if isinstance(rows, range):
            array[rows.start : rows.stop] = values
        elif isinstance(array, DeviceArray):
            array[rows] = values
        elif array.ndim > 1 and len(rows) > 64 and values.shape == (len(rows), *array.shape[1:]):
            _whole_rows(array).put(rows, _whole_rows(np.ascontiguousarray(values, array.dtype)))
        else:
            array[rows] = values
        self.changed(rows)

    def take(self, rows: Edited) -> Array:
        """A copy of these rows."""
        return (
            self.array[rows.start : rows.stop].copy()
            if isinstance(rows, range)
            else gathered(self.array, rows)
        )

    def blank(self, count: int) -> Array:
        return np.zeros((count, *self.array.shape[1:]), self.array.dtype)

    def fits(self, count: int) -> bool:
        return len(self.array) == count

    def splice(self, count: int, rows: Edited, values: Array) -> None:
        """Grow or shrink to `count` rows, and write `rows`, which include all new ones."""
        before = len(self._beside(values))
        if count != before:
            self._resize(count)
        if len(rows):
            self.edit(rows, values)
        if count < before:  # what is derived from runs of rows, as a cluster's box is, has lost some
            self.changed(range(max(count - 1, 0), count))

    def _beside(self, values: Array) -> Array:
        """Its array, on the device if `values` are."""
        if self.origin is None and (moved := beside(self.array, values)) is not self.array:
            self.adopt(moved)
        return self.array

    def _resize(self, count: int) -> None:
        """The buffer has slack, so that the cost of a row is constant on average."""
        room = self.array if self._room is None else self._room
        if count > len(room) or 4 * count + _LEAST_SLACK < len(room):
            kept = self.array[:count]
            room = np.empty_like(kept, shape=(count + count // 2 + _LEAST_SLACK, *kept.shape[1:]))
            copy_into(room[: len(kept)], kept)
        self._room, self.array = room, room[:count]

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


def per_edge(values: ArrayLike) -> PerElement:
    """Mark a stream as having a row for each of `mesh.edges`, or for each segment of `Lines`."""
    return PerElement(values, Domain.EDGE)


def per_cell(values: ArrayLike) -> PerElement:
    """Mark a stream as having a row for each cell of a `Cells`."""
    return PerElement(values, Domain.CELL)


def _whole_rows(array: Array) -> Array:
    """Each row as one opaque element, which NumPy scatters three times faster."""
    return array.reshape(len(array), -1).view(f"V{array[0].nbytes}")[:, 0]
