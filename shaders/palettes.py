"""Colour maps as rows of colours. As in Matplotlib, N colours split the range into N equal bins."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from deltaview.errors import InvalidValueError, LimitError, suggestion
from deltaview.geometry.arrays import Array, as_array
from deltaview.geometry.colors import as_color
from deltaview.shaders.texture import Texture

MOST_COLORS = 16384

_STEPS = 256
_ROUNDING = 2e-6
"""A place this short of the edge between two bins still belongs to the upper, as in color_map.slang."""
_JUMP = 8
"""In 8-bit levels. A map whose neighbours mostly differ by more is a list of unrelated colours."""


@dataclass(frozen=True, slots=True, eq=False)
class Palette:
    texture: Texture
    """One row of sRGB bytes."""
    listed: Array | None
    """The colours that it was given one by one, which labels take as they are; `None` for a gradient."""

    @property
    def colors(self) -> Array:
        """(N, 4) bytes."""
        colors: Array = self.texture.texels.array[0]
        return colors

    @property
    def is_list(self) -> bool:
        """Whether it has only the `listed` colours, with no blends between them."""
        return self.listed is not None and len(self.listed) == len(self.colors)

    def at(self, places: Array) -> Array:
        """The colours at `places` from 0 to 1."""
        colors: Array = self.colors[
            ((places + _ROUNDING) * len(self.colors)).clip(0, len(self.colors) - 1).astype(int)
        ]
        return colors

    def for_categories(self, values: Array) -> Array:
        """A different colour for each of the ascending `values`.

        Label i has colour i of a list if all the labels fit that, so that it stays the same whichever others
        are present. Otherwise colours are handed out in order.
        """
        if self.listed is None:
            return self.at(np.linspace(0, 1, len(values)))
        if len(values) > len(self.listed):
            raise InvalidValueError(
                f"there are {len(values)} categories, but cmap has {len(self.listed)} colours"
            )
        # The default list goes on past its row of colours, with ones that are harder to tell apart.
        room = max(len(self.colors), 2 * len(values))
        are_indices = ((values >= 0) & (values < min(room, len(self.listed))) & (values % 1 == 0)).all()
        colors: Array = self.listed[values.astype(int)] if are_indices else self.listed[: len(values)]
        return colors


def palette_of(cmap: Any) -> Palette:
    """From a name, a colour map of Matplotlib or `cmap`, a function of 0 to 1, or a list of colours."""
    if isinstance(cmap, str | Palette):
        return _named(cmap) if isinstance(cmap, str) else cmap
    if callable(cmap):
        count = getattr(cmap, "N", _STEPS)
        if getattr(cmap, "interpolation", None) == "nearest":
            return palette_from(colors := _bytes(np.asarray(cmap.color_stops.color_array)), colors)
        colors = as_array(cmap(np.linspace(0, 1, _checked(count))), "what cmap returns")
        if colors.shape not in ((count, 3), (count, 4)) or not np.isfinite(colors).all():
            raise InvalidValueError("a function as cmap must return a row of RGB or RGBA for each number")
        colors = _bytes(colors)
        jumps = np.abs(np.diff(colors.astype(int), axis=0)).max(axis=1)
        is_list = hasattr(cmap, "colors") and (count < _STEPS or np.median(jumps) > _JUMP)
        return palette_from(colors, colors if is_list else None)
    stops = np.array([as_color(color, "each of cmap") for color in cmap] if np.iterable(cmap) else [])
    if len(stops) < 2:
        raise InvalidValueError(f"cmap must be a name, a colour map or at least two colours, not {cmap!r}")
    spans = _checked(len(stops)) - 1
    places = np.linspace(0, spans, spans * -(-(_STEPS - 1) // spans) + 1)  # each stop is one of them
    blended = np.column_stack([np.interp(places, np.arange(len(stops)), part) for part in stops.T])
    return palette_from(_bytes(blended), _bytes(stops))


@functools.lru_cache(maxsize=64)
def banded(palette: Palette, count: int) -> Palette:
    """`count` of its colours, evenly spaced from its first to its last. Shaders share it, and so a bar."""
    return palette_from(palette.at(np.linspace(0, 1, count)), None)


@functools.cache
def categorical_palette() -> Palette:
    """Tableau's ten colours, then Glasbey's, then a sequence that fills the colour cube evenly."""
    spread = np.outer(np.arange(2 * MOST_COLORS), 1.22074408460576 ** -np.arange(1.0, 4.0)) % 1
    named = [_named(name).colors for name in ("tab10", "glasbey")]
    colors = np.concatenate([*named, _bytes(0.1 + 0.85 * spread)])
    colors = colors[(colors[:, :3].min(axis=1) < 230) & (colors[:, :3].max(axis=1) > 50)]  # no backgrounds
    colors = colors[np.sort(np.unique(colors.view("<u4"), return_index=True)[1])[:MOST_COLORS]]
    return palette_from(colors[:10], colors)


@functools.lru_cache(maxsize=64)
def _named(name: str) -> Palette:
    """Shaders that name one map share its texture, and so a batch."""
    from cmap import Colormap

    catalog, plain = Colormap.catalog(), name.removesuffix("_r")
    try:
        qualified = catalog.resolve(plain)  # unlike a look-up, it logs nothing about an ambiguous name
    except KeyError:
        known = suggestion(name, catalog.short_keys())
        raise InvalidValueError(f"there is no colour map {name!r}; {known}") from None
    return palette_of(Colormap(qualified + name[len(plain) :]))


def _checked(count: int) -> int:
    if count > MOST_COLORS:
        raise LimitError(f"cmap has {count:,} colours, and {MOST_COLORS:,} are allowed")
    return count


def _bytes(colors: Array) -> Array:
    opaque = np.ones((len(colors), 4 - colors.shape[1]))
    return np.asarray(np.rint(np.hstack([colors, opaque]).clip(0, 1) * 255), np.uint8)


def palette_from(colors: Array, listed: Array | None) -> Palette:
    """Both are (N, 4) bytes."""
    return Palette(Texture(colors[None], wrap="clamp", filter="nearest", mipmaps=False), listed)
