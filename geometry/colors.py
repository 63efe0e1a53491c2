"""Colours as users type them (sRGB), and linear light."""

import functools

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, finite_extent
from deltaview.geometry.device_array import DeviceArray

Color = ArrayLike
"""A CSS name, a hex string, or three or four sRGB numbers from 0 to 1 (0 to 255 for integers)."""

_BRIGHTEST = 1e4


def as_color(value: Color, what: str = "color") -> tuple[float, ...]:
    """`value` as sRGB red, green and blue, and alpha."""
    if type(value) is tuple and len(value) == 3:  # the usual kind, of which each object may have one
        red, green, blue = value
        if (
            type(red) is type(green) is type(blue) is float
            and 0.0 <= red <= 1.0
            and 0.0 <= green <= 1.0
            and 0.0 <= blue <= 1.0
        ):
            return red, green, blue, 1.0
    if isinstance(value, str):
        return _named(value, what)
    array = unit_range(as_array(value, what))
    color: tuple[float, ...] = tuple(array.tolist()) if array.ndim == 1 else ()
    if len(color) not in (3, 4) or not (min(color) >= 0 and sum(color) < _BRIGHTEST):
        raise InvalidValueError(
            f"{what} must be a name, a hex string, or 3 or 4 numbers from 0 to 1, not {value!r}"
        )
    return (*color, 1.0) if len(color) == 3 else color


def linear_color(color: tuple[float, ...]) -> tuple[float, ...]:
    red, green, blue, alpha = color
    return (  # `to_linear`, twenty times faster for one colour
        red / 12.92 if red <= 0.04045 else ((red + 0.055) / 1.055) ** 2.4,
        green / 12.92 if green <= 0.04045 else ((green + 0.055) / 1.055) ** 2.4,
        blue / 12.92 if blue <= 0.04045 else ((blue + 0.055) / 1.055) ** 2.4,
        alpha,
    )


def unit_range(colors: Array) -> Array:
    """Integer colours as floats. Unsigned bytes and shorts span their type; others do if any is above 1."""
    if colors.dtype.kind == "f":
        return colors
    if isinstance(colors, DeviceArray):
        return colors.converted(np.float32, white_of(colors))
    return colors / np.float32(white_of(colors))


def white_of(colors: Array) -> int:
    """The number that stands for full brightness among these."""
    if colors.dtype.kind == "u" and colors.itemsize <= 2:
        return int(np.iinfo(colors.dtype).max)
    return 255 if colors.dtype.kind != "f" and finite_extent(colors)[1] > 1 else 1


def has_alpha(colors: Array) -> bool:
    """Whether any of these RGBA colours, floats or bytes, is less than opaque."""
    if isinstance(colors, DeviceArray):
        return bool(colors.summary.columns[0, 3] < (255 if colors.dtype == np.uint8 else 1))
    if colors.dtype == np.uint8:  # alpha is a texel's top byte, and whole words are compared much faster
        words = colors.view("<u4")
        return bool(words.item(words.argmin()) < 255 << 24)  # `min` is slower to start
    return bool((colors[..., 3] < 1).any())


def with_alpha(colors: Array) -> Array:
    """Float RGB as opaque RGBA."""
    if isinstance(colors, DeviceArray) and colors.ndim > 1:
        return colors.converted(np.float32, as_rgba=True)
    colors = np.asarray(colors)
    return np.concatenate([colors, np.ones_like(colors[..., :1])], axis=-1)


def to_linear(srgb: Array) -> Array:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: Array) -> Array:
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055)


@functools.lru_cache(maxsize=1024)
def _named(name: str, what: str) -> tuple[float, ...]:
    from PIL import ImageColor

    try:
        channels = (*ImageColor.getrgb(name.strip()), 255)
    except ValueError:
        raise InvalidValueError(f"{what} {name!r} is neither a CSS colour name nor a hex colour") from None
    return tuple(channel / 255 for channel in channels[:4])
