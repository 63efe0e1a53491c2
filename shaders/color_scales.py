"""Which number gets which colour, once a colour map has met its data. The GPU and the bar follow this."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from deltaview.errors import InvalidValueError, LimitError
from deltaview.geometry.arrays import LARGEST, Array, finite_extent
from deltaview.geometry.colors import to_linear
from deltaview.geometry.columns import split
from deltaview.geometry.device_array import DeviceArray
from deltaview.shaders.palettes import MOST_COLORS, Palette


class Measure(NamedTuple):
    """What a colour map needs to know of each array that it colours."""

    component: int | None
    """`None` for the length of each row."""
    logarithmic: bool = False
    distinct: bool = False

    def numbers(self, values: Array) -> Array:
        """One for each row."""
        rows: Array = values.reshape(len(values), math.prod(values.shape[1:]))
        if self.component is None:
            lengths: Array = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=float))
            return lengths
        if self.component >= rows.shape[1]:
            raise InvalidValueError(
                f"there is no component {self.component} in rows of {rows.shape[1]} numbers"
            )
        return rows[:, self.component]

    def summary(self, values: Array) -> Array:
        """Its distinct numbers, or else the least and the greatest; of those that get a colour."""
        if isinstance(values, DeviceArray) and self.component is None and values.shape[1:] in ((2,), (3,)):
            low, high = values.summary.lengths.tolist()  # which spares a download
            if not (self.distinct or (self.logarithmic and low <= 0)) and low <= high:
                return np.array([low, high])
        numbers = self.numbers(values)
        if self.distinct:
            found: Array = np.unique(numbers).astype(float)
            return found.compress(np.abs(found) < LARGEST)
        low, high = finite_extent(numbers)
        if self.logarithmic and low <= 0:
            low, high = finite_extent(numbers[numbers > 0])
        return np.array([low, high] if low <= high else [])

    def merged(self, summaries: Iterable[Array]) -> Array:
        return self._replace(component=0).summary(np.concatenate([np.empty(0), *summaries]))


class Category(NamedTuple):
    value: float
    name: str | None
    color: tuple[int, ...]
    """sRGB bytes."""


class ColorScale(NamedTuple):
    palette: Palette
    limits: tuple[float, ...]
    logarithmic: bool = False
    categories: tuple[Category, ...] | None = None
    """Ascending. With them, nothing else counts."""

    @staticmethod
    def categorical(palette: Palette, names: dict[float, str | None]) -> "ColorScale":
        if len(names) > MOST_COLORS:
            raise LimitError(f"there are {len(names):,} categories, and {MOST_COLORS:,} are allowed")
        values = sorted(names)
        colors = palette.for_categories(np.array(values, float)).tolist()
        found = tuple(Category(v, names[v], tuple(color)) for v, color in zip(values, colors, strict=True))
        return ColorScale(palette, (values[0], values[-1]) if values else (0.0, 1.0), False, found)

    def places(self, numbers: Array) -> Array:
        """From 0 at the first limit to 1 at the second. Between equal limits lies the middle."""
        with np.errstate(all="ignore"):
            numbers, (first, last) = (
                np.log(np.asarray(each, float)) if self.logarithmic else np.asarray(each, float)
                for each in (numbers, self.limits)
            )
            places: Array = (
                (numbers - first) / (last - first) if last != first else 0.5 + np.sign(numbers - first)
            )
        return np.where(np.isfinite(numbers), places, np.nan)

    def colors(self, numbers: Array, nan_color: tuple[float, ...]) -> Array:
        """(N, 4) sRGB, from 0 to 1."""
        colors = np.tile(nan_color, (len(numbers), 1))
        if self.categories is None:
            places = self.places(numbers)
            known = ~np.isnan(places)
            colors[known] = self.palette.at(places[known]) / 255
        elif self.categories:
            values, _, listed = map(np.array, zip(*self.categories, strict=True))
            at = np.searchsorted(values, numbers).clip(max=len(values) - 1)
            known = values[at] == numbers
            colors[known] = listed[at[known]] / 255
        return colors

    def category_table(self) -> Array:
        """A `Category` of color_map.slang in each row."""
        rows = np.array([(*split(each.value), *each.color) for each in self.categories or ()]).reshape(-1, 6)
        rows[:, 2:] /= 255
        rows[:, 2:5] = to_linear(rows[:, 2:5])
        return rows.astype(np.float32)
