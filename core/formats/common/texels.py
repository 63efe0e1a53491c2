"""Making one texture of the channels of several, where a file keeps apart what a shader reads together."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from deltaview.core.formats.common.materials import UnsupportedError
from deltaview.core.formats.common.reading import Reading
from deltaview.geometry.arrays import Array, ArrayLike
from deltaview.geometry.colors import unit_range
from deltaview.shaders.texture import Texture

_BORDERS_ACROSS = 8
_LONGEST = 16_384
"""The side of the largest texture that desktop devices all take."""


class TextureChannel(NamedTuple):
    texture: Texture
    number: int
    scale: float = 1.0
    bias: float = 0.0
    transfer: Callable[[Array], Array] | None = None
    """Applied first, where the image is not in the colour space in which the shader reads it."""


def bordered(texture: Texture, axes: Sequence[bool], outside: Sequence[float]) -> Texture:
    """`texture`, showing the four numbers `outside` beyond the unit square in u, v or both.

    The border is wide, so that all but the smallest mipmaps keep it.
    """
    pixels = texture.pixels
    size = np.array(pixels.shape[1::-1])
    left, top = margins = np.where(axes, -(-size // _BORDERS_ACROSS), 0)
    whole = size + 2 * margins
    framed = np.empty((*whole[::-1], 4), pixels.dtype)
    framed[:] = np.rint(255 * np.clip(outside, 0, 1)) if pixels.dtype == np.uint8 else outside
    framed[top : top + size[1], left : left + size[0]] = pixels
    transform = np.reshape(texture.transform, (2, 3)) * (size / whole)[:, None]
    transform[:, 2] += margins / whole
    return _sampled_like(texture, framed, transform)


def packed(channels: Sequence[TextureChannel | None]) -> Texture:
    """Red, green, blue and alpha from `channels`, at the size of the largest; `None` is white."""
    from PIL import Image

    given = {place: channel for place, channel in enumerate(channels) if channel}
    first, *others = (channel.texture for channel in given.values())
    if any((other.uv, other.transform) != (first.uv, first.transform) for other in others):
        raise UnsupportedError("textures that must be sampled together are placed differently")
    if all(
        c.texture.texels is first.texels and c[1:] == (place, 1, 0, None) for place, c in given.items()
    ) and (3 in given or not first.texels.translucent):
        return first
    height, width, _ = np.max([channel.texture.pixels.shape for channel in given.values()], axis=0).tolist()
    pixels = np.full((height, width, 4), 255, np.uint8)
    for place, (texture, number, scale, bias, transfer) in given.items():
        plane = unit_range(texture.pixels[..., number])
        resized = Image.fromarray(transfer(plane) if transfer else plane).resize(
            (width, height), Image.Resampling.BILINEAR
        )
        pixels[..., place] = np.rint(255 * (np.asarray(resized) * scale + bias)).clip(0, 255)
    return _sampled_like(first, pixels, first.transform)


def tiled(reading: Reading, tiles: Mapping[tuple[int, int], Texture], name: str) -> Texture:
    """One texture of those that each fill a unit square, by row upwards and column. Gaps are black."""
    from PIL import Image

    first = np.min(list(tiles), axis=0)
    rows, columns = counts = np.max(list(tiles), axis=0) - first + 1
    largest = np.max([tile.pixels.shape[:2] for tile in tiles.values()], axis=0)
    height, width = size = np.minimum(largest, _LONGEST // counts)
    if (size < largest).any():
        reading.warn(f"the tiles of {name} are reduced to {width} × {height}, to fit in one texture")
    reading.claim(4 * int((counts * size).prod()), f"the tiles of {name}")
    pixels = np.zeros((rows, height, columns, width, 4), np.uint8)
    pixels[..., 3] = 255
    for place, tile in tiles.items():
        row, column = place - first
        texels = tile.pixels if tile.pixels.dtype == np.uint8 else np.rint(255 * tile.pixels.clip(0, 1))
        pixels[-1 - row, :, column] = Image.fromarray(np.asarray(texels, np.uint8)).resize((width, height))
    transform = np.array([(1, 0, -first[1]), (0, 1, first[0] + rows - 1)]) / [[columns], [rows]]
    return Texture(pixels.reshape(rows * height, -1, 4), transform=transform)


def _sampled_like(model: Texture, pixels: Array, transform: ArrayLike) -> Texture:
    filtering, wrap_u, wrap_v, mipmaps = model.sampling
    return Texture(
        pixels, wrap=(wrap_u, wrap_v), filter=filtering, mipmaps=mipmaps, uv=model.uv, transform=transform
    )
