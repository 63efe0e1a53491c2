"""Pictures of text and of colour bars, as (H, W, 4) premultiplied sRGB bytes."""

import functools
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from deltaview.core.scene.text import HALO, laid_out
from deltaview.geometry.arrays import Array
from deltaview.shaders.texture import Texels

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_INTERVALS = 7

Ink = tuple[float, ...]


def ink_on(background: tuple[float, ...]) -> Ink:
    return (0.08, 0.08, 0.1, 1.0) if _is_light(background) else (0.94, 0.94, 0.96, 1.0)


class Words(NamedTuple):
    text: str
    size: float
    ink: Ink
    font: str | None = None
    justify: str = "left"

    def picture(self) -> Array:
        return _premultiplied(_written(self))


class Bar(NamedTuple):
    """Upright, with its title above and its ticks to the right."""

    title: str
    limits: tuple[float, ...]
    palette: Texels
    size: float
    ink: Ink

    def picture(self) -> Array:
        from PIL import Image, ImageDraw

        title = _written(Words(self.title, self.size, self.ink))
        marks = [
            (along, _written(Words(text, self.size * 0.9, self.ink))) for along, text in ticks(*self.limits)
        ]
        width, height, tick = (max(2, round(self.size * factor)) for factor in (1.2, 14, 0.35))
        top, numbers = title.height + marks[0][1].height // 2 + tick, 1 + width + 2 * tick
        across = max(title.width, numbers + max(image.width for _, image in marks))
        picture = Image.new("RGBA", (across, top + height + marks[0][1].height // 2 + 1))
        picture.alpha_composite(title)
        colors = self.palette.array[
            0, np.linspace(self.palette.array.shape[1] - 1, 0, height).round().astype(int)
        ]
        picture.paste(Image.fromarray(colors[:, None].repeat(width, axis=1)), (1, top))
        pen, ink = ImageDraw.Draw(picture), _bytes(self.ink)
        pen.rectangle((0, top - 1, width + 1, top + height), outline=ink)
        for along, image in marks:
            row = top + round((1 - along) * (height - 1))
            pen.line((width + 1, row, width + 1 + tick, row), ink)
            picture.alpha_composite(image, (numbers, row - image.height // 2))
        return _premultiplied(picture)


def ticks(first: float, last: float) -> list[tuple[float, str]]:
    """Round numbers between two limits, each with how far along it lies."""
    low, high = sorted((first, last))
    largest = max(abs(low), abs(high))
    if high - low <= 1e-12 * largest:
        return [(0.5, f"{first:.6g}".replace("-", "−"))]
    power = math.floor(math.log10((high - low) / _MOST_INTERVALS))
    factor = next(f for f in (1, 2, 5, 10) if f * 10.0**power * _MOST_INTERVALS >= high - low)
    step, power = factor * 10.0**power, power + (factor == 10)
    plain = 1e-3 <= largest < 1e6
    form = f".{max(-power, 0)}f" if plain else f".{max(math.floor(math.log10(largest)) - power, 0)}e"
    values = [n * step for n in range(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1)]
    return [
        ((value - first) / (last - first), format(value, form if value or plain else "g").replace("-", "−"))
        for value in values
    ]


@functools.lru_cache(maxsize=64)
def _written(words: Words) -> "Image":
    """Whole lines, so that the height does not follow the letters. A faint halo parts them from the scene."""
    from PIL import Image, ImageDraw

    lines, baselines, size = laid_out(words.text, words.font, words.size)
    share = ("left", "center", "right").index(words.justify) / 2
    halo = (0.0, 0.0, 0.0) if _is_light(words.ink) else (1.0, 1.0, 1.0)
    picture = Image.new("RGBA", size)
    for color, stroke in (((*halo, 0.55 * words.ink[3]), HALO), (words.ink, 0)):
        layer = Image.new("RGBA", size, _bytes((*color[:3], 0)))
        for line, baseline in zip(lines, baselines, strict=True):
            left = HALO + round(share * (size[0] - 2 * HALO - line.length))
            line.draw(ImageDraw.Draw(layer), left, baseline, _bytes(color), stroke)
        picture.alpha_composite(layer)
    return picture


def _premultiplied(picture: "Image") -> Array:
    return np.asarray(picture.convert("RGBa"))


def _bytes(color: Ink) -> tuple[int, ...]:
    return tuple(round(255 * min(part, 1)) for part in color)


def _is_light(color: tuple[float, ...]) -> bool:
    return 0.3 * color[0] + 0.59 * color[1] + 0.11 * color[2] > 0.5
