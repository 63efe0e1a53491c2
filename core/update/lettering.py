"""Pictures of text, as (H, W, 4) premultiplied sRGB bytes."""

import functools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from deltaview.core.scene.text import HALO, laid_out
from deltaview.geometry.arrays import Array
from deltaview.geometry.colors import to_linear

if TYPE_CHECKING:
    from PIL.Image import Image

Ink = tuple[float, ...]


def ink_on(background: tuple[float, ...]) -> Ink:
    return (0.08, 0.08, 0.1, 1.0) if is_light(background) else (0.94, 0.94, 0.96, 1.0)


class Words(NamedTuple):
    text: str
    size: float
    ink: Ink
    font: str | None = None
    justify: str = "left"

    def picture(self) -> Array:
        return premultiplied(written(self))


@functools.lru_cache(maxsize=64)
def written(words: Words) -> "Image":
    """Whole lines, so that the height does not follow the letters. A faint halo parts them from the scene."""
    from PIL import Image, ImageDraw

    lines, baselines, size = laid_out(words.text, words.font, words.size)
    share = ("left", "center", "right").index(words.justify) / 2
    halo = (0.0, 0.0, 0.0) if is_light(words.ink) else (1.0, 1.0, 1.0)
    picture = Image.new("RGBA", size)
    for color, stroke in (((*halo, 0.55 * words.ink[3]), HALO), (words.ink, 0)):
        layer = Image.new("RGBA", size, ink_bytes((*color[:3], 0)))
        for line, baseline in zip(lines, baselines, strict=True):
            left = HALO + round(share * (size[0] - 2 * HALO - line.length))
            line.draw(ImageDraw.Draw(layer), left, baseline, ink_bytes(color), stroke)
        picture.alpha_composite(layer)
    return picture


def coverage(words: Words) -> Array:
    """(H, W) bytes of alpha, with no halo. Blended in linear light, they look as the picture does in sRGB."""
    light = is_light(words.ink)
    picture = np.asarray(written(words._replace(ink=(float(light),) * 3 + (1.0,)))) / 255
    shade, alpha = picture[..., 0] * picture[..., 3], picture[..., 3]
    covered = to_linear(shade) if light else 1 - to_linear(shade + 1 - alpha)
    return np.asarray(np.rint(255 * covered), np.uint8)


def premultiplied(picture: "Image") -> Array:
    return np.asarray(picture.convert("RGBa"))


def ink_bytes(color: Ink) -> tuple[int, ...]:
    return tuple(round(255 * min(part, 1)) for part in color)


def is_light(color: tuple[float, ...]) -> bool:
    return 0.3 * color[0] + 0.59 * color[1] + 0.11 * color[2] > 0.5
