"""Shaders that show numbers as colours."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import (
    Array,
    ArrayLike,
    as_array,
    as_choice,
    as_flag,
    as_floats,
    as_integer,
    as_number,
)
from deltaview.geometry.checks import stream_name
from deltaview.geometry.columns import NORM, split
from deltaview.shaders.color_scales import ColorScale, Measure
from deltaview.shaders.palettes import MOST_COLORS, Palette, banded, categorical_palette, palette_of
from deltaview.shaders.shader import BuiltIn

NumberFormat: TypeAlias = str | Callable[[float], str] | None
"""A format specification such as `".2f"`, a template such as `"{:.1f} K"` or `"%g"`, or a function."""

SIDES = ("right", "left", "top", "bottom")
_MEANT = {"limits": "range", "clim": "range", "vmin": "range", "vmax": "range", "palette": "cmap"}
_MOST_COMPONENTS = 4096
_USUAL_ISOLINES = 10


def formatted(number: float, form: str | Callable[[float], str]) -> str:
    if callable(form):
        return str(form(number))
    if "{" in form:
        return form.format(number)
    return form % number if "%" in form[:-1] else format(number, form)


def as_format(form: Any, what: str = "format") -> NumberFormat:
    try:
        if form is not None:
            formatted(1.5, form)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InvalidValueError(
            f"{what} must be like '.2f', '{{:.1f}} K' or '%g', not {form!r}: {error}"
        ) from None
    checked: NumberFormat = form
    return checked


class Mapped(BuiltIn):
    """A shader with a colour map. Its Slang has the parameters `palette` and `limits`, which these set."""

    _cmap: Any = None
    _range: tuple[float, ...] | None = None
    _drawn: tuple[float, ...] = (0.0, 1.0)
    _palette: Palette

    def __init__(
        self,
        cmap: Any,
        range: ArrayLike,
        label: str | None,
        label_size: float = 14,
        label_side: str = "right",
        format: NumberFormat = None,
        **parameters: Any,
    ) -> None:
        for name in parameters:
            self._refuse(name)
        super().__init__(**parameters)
        self.cmap, self.range, self.format = cmap, range, format
        self.label, self.label_size, self.label_side = label, label_size, label_side

    def __setattr__(self, name: str, value: Any) -> None:
        self._refuse(name)
        super().__setattr__(name, value)
        if not name.startswith("_") and name not in self._state.program.parameters:
            self._state.table.settings.changed_row(self._row)

    @property
    def cmap(self) -> Any:
        """A name such as `"viridis"` or `"coolwarm_r"`, a list of colours, or a Matplotlib colour map."""
        return self._cmap

    @cmap.setter
    def cmap(self, cmap: Any) -> None:
        self._given = None if cmap is None else palette_of(cmap)
        self._cmap = cmap
        self._choose_palette()

    @property
    def range(self) -> tuple[float, ...] | None:
        """The values at the ends of the map. With `None`, they are the least and greatest that it draws."""
        return self._range

    @range.setter
    def range(self, limits: ArrayLike) -> None:
        self._set_range(None if limits is None else as_floats(limits, 2, "range"))

    @property
    def limits(self) -> tuple[float, ...]:
        """Its `range` or, if that is automatic, the one that it was last drawn with."""
        return self._range or self._drawn

    def note_drawn(self, limits: tuple[float, ...]) -> None:
        """For `limits` alone. No renderer hears of it, since each has its own automatic range."""
        self._drawn = limits

    @property
    def label(self) -> str | None:
        """The title of its colour bar or legend. With `None` there is none."""
        return self._label

    @label.setter
    def label(self, label: str | None) -> None:
        if not (label is None or isinstance(label, str)):
            raise InvalidTypeError(f"label must be a string or None, not {label!r}")
        self._label = label

    @property
    def label_size(self) -> float:
        """The height of the bar's title in pixels. The whole bar follows it."""
        return self._label_size

    @label_size.setter
    def label_size(self, pixels: float) -> None:
        self._label_size = as_number(pixels, "label_size", 4, 200)

    @property
    def label_side(self) -> str:
        """The edge of the picture that the bar is at: `"right"`, `"left"`, `"top"` or `"bottom"`."""
        return self._label_side

    @label_side.setter
    def label_side(self, side: str) -> None:
        self._label_side: str = as_choice(side, SIDES, "label_side")

    @property
    def format(self) -> NumberFormat:
        """How the bar's numbers are written: like `".2f"`, `"{:.1f} K"` or `"%g"`, or by a function."""
        return self._format

    @format.setter
    def format(self, form: NumberFormat) -> None:
        self._format = as_format(form)

    @property
    def measure(self) -> Measure | None:
        """What it must know of the data that it colours; `None` if nothing."""
        return Measure(0) if self._range is None else None

    def color_scale(self, summary: Array) -> ColorScale:
        """Which number gets which colour, given what its `measure` found in all the data."""
        return ColorScale(self._palette, self._range or tuple(summary.tolist()) or (0.0, 1.0))

    def _set_range(self, limits: tuple[float, ...] | None) -> None:
        self._range = limits
        if limits:
            self._set("limits", limits)

    def _choose_palette(self) -> None:
        self._use(self._given or palette_of("viridis"))

    def _use(self, palette: Palette) -> None:
        self._palette = palette
        self._set("palette", palette.texture)

    def _refuse(self, name: str) -> None:
        if name in _MEANT:
            raise InvalidTypeError(f"{type(self).__name__} takes no {name!r}; did you mean {_MEANT[name]!r}?")


class ColorMap(Mapped):
    """A stream of numbers as colours, binned as Matplotlib bins them. No setting uploads a stream.

    `cmap` is by default viridis or, for categories, a list of distinct colours. What has no colour shows as
    `nan_color`: NaN, a number that is not positive on a log scale, and one that is in no category. With
    `lit=False`, colours are exactly the map's.
    """

    source_name = "color_map"

    _part: int | str | None = None
    _bands: int | None = None
    _lines: int | bool = False
    _names_by_value: dict[float, str] | bool = False

    def __init__(
        self,
        stream: str,
        cmap: Any = None,
        range: ArrayLike = None,
        label: str | None = None,
        *,
        scale: str = "linear",
        component: int | None = None,
        magnitude: bool = False,
        bands: int | None = None,
        isolines: int | bool = False,
        categories: Mapping[float, str] | bool | None = None,
        **parameters: Any,
    ) -> None:
        if as_flag(magnitude, "magnitude") and component is not None:
            raise InvalidValueError("a ColorMap shows a component or the magnitude, not both")
        super().__init__(cmap, range, label, **parameters)
        self.stream, self.scale, self.component, self.magnitude = stream, scale, component, magnitude
        self.bands, self.isolines, self.categories = bands, isolines, categories

    @property
    def stream(self) -> str:
        return self._state.streams["value"]

    @stream.setter
    def stream(self, name: str) -> None:
        self.feed(value=stream_name(name))

    @property
    def scale(self) -> str:
        """`"linear"` or `"log"`."""
        return "log" if self._get("_logarithmic") else "linear"

    @scale.setter
    def scale(self, scale: str) -> None:
        _check_scale(as_choice(scale, ("linear", "log"), "scale"), self._range)
        self._set("_logarithmic", scale == "log")

    @property
    def component(self) -> int | None:
        """Which number of each row is shown, from 0. With `None` it is the first, or the magnitude."""
        return self._part if isinstance(self._part, int) else None

    @component.setter
    def component(self, index: int | None) -> None:
        if index is not None or not self.magnitude:
            self._choose_part(
                None if index is None else as_integer(index, "component", 0, _MOST_COMPONENTS - 1)
            )

    @property
    def magnitude(self) -> bool:
        """Whether the length of each row is shown."""
        return self._part == NORM

    @magnitude.setter
    def magnitude(self, shown: bool) -> None:
        if as_flag(shown, "magnitude") or self.magnitude:
            self._choose_part(NORM if shown else None)

    @property
    def bands(self) -> int | None:
        """How many flat colours the range is split into; `None` for all of the map's."""
        return self._bands

    @bands.setter
    def bands(self, count: int | None) -> None:
        self._bands = None if count is None else as_integer(count, "bands", 1, MOST_COLORS)
        self._choose_palette()
        self.isolines = self._lines

    @property
    def isolines(self) -> int | bool:
        """How many evenly spaced lines lie inside the range. `True` is between the bands, or else 9."""
        return self._lines

    @isolines.setter
    def isolines(self, count: int | bool) -> None:
        self._lines = (
            bool(count)
            if count is None or isinstance(count, bool)
            else as_integer(count, "isolines", 0, MOST_COLORS)
        )
        self._set("_isolines", self.isoline_intervals)

    @property
    def isoline_intervals(self) -> int:
        """Into how many parts the isolines split the range; 0 if there are none."""
        if self._lines is True:
            return self._bands or _USUAL_ISOLINES
        return self._lines and self._lines + 1

    @property
    def categories(self) -> Mapping[float, str] | bool:
        """`True` makes each distinct value a label with a colour of its own. A mapping also names them.

        Labels are never blended, and `range`, `scale`, `bands` and `isolines` do not apply to them.
        """
        names = self._names_by_value
        return names if isinstance(names, bool) else MappingProxyType(names)

    @categories.setter
    def categories(self, categories: Mapping[float, str] | bool | None) -> None:
        names: dict[float, str] | bool
        if isinstance(categories, Mapping) and categories:
            names = {
                as_number(value, "each key of categories"): str(name) for value, name in categories.items()
            }
        elif categories is None or isinstance(categories, bool):
            names = bool(categories)
        else:
            raise InvalidTypeError(
                f"categories must be True or a mapping from value to name, not {categories!r}"
            )
        self._names_by_value = names
        self._set("_categorical", bool(names))
        self._choose_palette()

    @property
    def measure(self) -> Measure | None:
        known = self._names_by_value is not True and (self._names_by_value or self._range)
        return None if known else self._measure

    def color_scale(self, summary: Array) -> ColorScale:
        names, logarithmic = self._names_by_value, self.scale == "log"
        if names:
            return ColorScale.categorical(
                self._palette, dict.fromkeys(summary.tolist()) if names is True else {**names}
            )
        limits = self._range or tuple(summary.tolist()) or ((1.0, 10.0) if logarithmic else (0.0, 1.0))
        return ColorScale(self._palette, limits, logarithmic)

    def colors(self, values: ArrayLike) -> Array:
        """The (N, 4) sRGB colours of the rows of `values`. An automatic range is theirs."""
        rows, measure = np.atleast_1d(as_array(values, "values")), self._measure
        return self.color_scale(measure.summary(rows)).colors(measure.numbers(rows), self.nan_color)

    def feed(self, **streams: str) -> "ColorMap":
        name = streams.get("value") or self._state.streams.get("value", "value")
        member = f"{self._part or 0}:{name}"
        label = f"label:{member}" if self._names_by_value else f"whole label:{member}"
        inputs = {"column": f"column:{member}", "column_origin": f"column origin:{member}", "label": label}
        wanted = {"value": name, **inputs, **streams}
        return self if wanted.items() <= self._state.streams.items() else super().feed(**wanted)

    @property
    def _measure(self) -> Measure:
        component = None if self.magnitude else self.component or 0
        return Measure(component, self.scale == "log", bool(self._names_by_value))

    def _set_range(self, limits: tuple[float, ...] | None) -> None:
        _check_scale(self.scale, limits)
        super()._set_range(limits)
        if limits and (low := tuple(split(limit)[1] for limit in limits)) != self._get("_limits_low"):
            self._set("_limits_low", low)

    def _choose_part(self, part: int | str | None) -> None:
        self._part = part
        self._set("_magnitude", part == NORM)
        self._set("_component", self.component or 0)
        self.feed()

    def _choose_palette(self) -> None:
        if self._names_by_value:
            palette = self._given or categorical_palette()
        else:
            palette = self._given or palette_of("viridis")
            palette = banded(palette, self._bands) if self._bands else palette
        self._use(palette)
        self._set("_has_labels", bool(self._names_by_value) or palette.is_list)
        self.feed()


def _check_scale(scale: str, limits: tuple[float, ...] | None) -> None:
    if scale == "log" and limits and min(limits) <= 0:
        raise InvalidValueError(f"a log scale needs a range above 0, not {limits}")
