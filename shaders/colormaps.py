"""Shaders that show numbers as colours."""

import functools
from typing import Any

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError, suggestion
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_floats, as_number
from deltaview.geometry.colors import as_color
from deltaview.shaders.shader import BuiltIn
from deltaview.shaders.texture import Texture

_STEPS = 256
_MEANT = {"limits": "range", "clim": "range", "vmin": "range", "vmax": "range", "palette": "cmap"}


class Mapped(BuiltIn):
    """A shader with a colour map. Its Slang has the parameters `palette` and `limits`, which these set."""

    def __init__(
        self, cmap: Any, range: ArrayLike, label: str | None, label_size: float = 14, **parameters: Any
    ) -> None:
        for name in parameters:
            self._refuse(name)
        super().__init__(**parameters)
        self.cmap, self.range, self.label, self.label_size = cmap, range, label, label_size

    def __setattr__(self, name: str, value: Any) -> None:
        self._refuse(name)
        super().__setattr__(name, value)
        if name == "magnitude":
            self._announce()

    @property
    def cmap(self) -> Any:
        """A name such as `"viridis"` or `"coolwarm_r"`, a list of colours, or a Matplotlib colour map."""
        return self._cmap

    @cmap.setter
    def cmap(self, cmap: Any) -> None:
        self._state.set("palette", _named(cmap) if isinstance(cmap, str) else _texture(_sampled(cmap)))
        self._cmap = cmap

    @property
    def range(self) -> tuple[float, ...] | None:
        """The values at the ends of the map. With `None`, they are the least and greatest that it draws."""
        return self._range

    @range.setter
    def range(self, limits: ArrayLike) -> None:
        self._range = None if limits is None else as_floats(limits, 2, "range")
        if self._range:
            self._state.set("limits", self._range)
        self._announce()

    @property
    def label(self) -> str | None:
        """The title of its colour bar. With `None` there is no bar."""
        return self._label

    @label.setter
    def label(self, label: str | None) -> None:
        if not (label is None or isinstance(label, str)):
            raise InvalidTypeError(f"label must be a string or None, not {label!r}")
        self._label = label
        self._announce()

    @property
    def label_size(self) -> float:
        """The height of the bar's title in pixels. The whole bar follows it."""
        return self._label_size

    @label_size.setter
    def label_size(self, pixels: float) -> None:
        self._label_size = as_number(pixels, "label_size", 4, 200)
        self._announce()

    def _refuse(self, name: str) -> None:
        if name in _MEANT:
            raise InvalidTypeError(f"{type(self).__name__} takes no {name!r}; did you mean {_MEANT[name]!r}?")

    def _announce(self) -> None:
        self._state.settings_changed()


class ColorMap(Mapped):
    """A stream of numbers as colours. A new `range` or `cmap` uploads no stream.

    NaN shows as `nan_color`. With `lit=False`, colours are exactly the map's. Of a stream of vectors it
    shows the first component, or with `magnitude=True` the length.
    """

    source_name = "color_map"

    def __init__(
        self,
        stream: str,
        cmap: Any = "viridis",
        range: ArrayLike = None,
        label: str | None = None,
        **parameters: Any,
    ) -> None:
        super().__init__(cmap, range, label, **parameters)
        self.stream = stream

    @property
    def stream(self) -> str:
        return self._state.streams["value"]

    @stream.setter
    def stream(self, name: str) -> None:
        self.feed(value=name)


@functools.lru_cache(maxsize=64)
def _named(name: str) -> Texture:
    """Shaders that name one map share its texture, and so a batch."""
    from cmap import Colormap

    catalog, plain = Colormap.catalog(), name.removesuffix("_r")
    try:
        qualified = catalog.resolve(plain)  # unlike a look-up, it logs nothing about an ambiguous name
    except KeyError:
        known = suggestion(name, catalog.short_keys())
        raise InvalidValueError(f"there is no colour map {name!r}; {known}") from None
    return _texture(_sampled(Colormap(qualified + name[len(plain) :])))


def _sampled(cmap: Any) -> Array:
    places = np.linspace(0, 1, _STEPS)
    if callable(cmap):
        colors = as_array(cmap(places), "what cmap returns")
        if colors.shape not in ((_STEPS, 3), (_STEPS, 4)):
            raise InvalidValueError("a function as cmap must return a row of RGB or RGBA for each number")
        return colors
    stops = np.array([as_color(color, "each of cmap") for color in cmap] if np.iterable(cmap) else [])
    if len(stops) < 2:
        raise InvalidValueError(f"cmap must be a name, a colour map or at least two colours, not {cmap!r}")
    return np.column_stack([np.interp(places, np.linspace(0, 1, len(stops)), part) for part in stops.T])


def _texture(colors: Array) -> Texture:
    return Texture(np.rint(colors.clip(0, 1) * 255).astype(np.uint8)[None], wrap="clamp", mipmaps=False)
