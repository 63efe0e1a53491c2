"""Pictures of colour bars and legends, as (H, W, 4) premultiplied sRGB bytes."""

import itertools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from deltaview.core.update.lettering import Ink, Words, ink_bytes, premultiplied, written
from deltaview.core.update.ticks import round_numbers, round_powers, texts_of
from deltaview.geometry.arrays import Array
from deltaview.shaders.color_scales import ColorScale
from deltaview.shaders.colormaps import ColorMap, Mapped, NumberFormat

if TYPE_CHECKING:
    from PIL.Image import Image

MARGIN = 12
"""Pixels between the picture's edge and a bar, or a text that is placed there by name."""

# In heights of the title.
_THICKNESS, _UPRIGHT_LENGTH, _LEVEL_LENGTH, _TICK, _LINE, _NUMBERS = 1.2, 14, 22, 0.35, 1 / 14, 0.9
_LEVEL_LEGEND = 40
_MOST_ENTRIES, _ENTRIES_IN_COLUMN = 40, 20
_MOST_EDGES = 32


class Bar(NamedTuple):
    """Upright at the left and the right of a picture, and level at its top and bottom. The title is above."""

    title: str
    scale: ColorScale
    size: float
    ink: Ink
    side: str = "right"
    format: NumberFormat = None
    bands: int | None = None
    isolines: tuple[int, Ink] = (0, ())
    """The intervals between them, and their colour."""

    @staticmethod
    def of(shader: Mapped, scale: ColorScale, ink: Ink) -> "Bar":
        bar = Bar(shader.label or "", scale, shader.label_size, ink, shader.label_side, shader.format)
        if not isinstance(shader, ColorMap):
            return bar
        lines = (shader.isoline_intervals, shader.isoline_color) if shader.isolines else bar.isolines
        return bar._replace(bands=shader.bands, isolines=lines)

    @property
    def upright(self) -> bool:
        return self.side in ("left", "right")

    def ticks(self) -> list[tuple[float, str]]:
        """Each with how far along it lies: at the edges of the bands, if those are few."""
        scale, (low, high) = self.scale, sorted(self.scale.limits)
        if self.bands and self.bands <= _MOST_EDGES and low < high:
            numbers = (np.geomspace if scale.logarithmic else np.linspace)(low, high, self.bands + 1).tolist()
        else:
            numbers = (round_powers if scale.logarithmic else round_numbers)(low, high)
        places = scale.places(np.array(numbers)).clip(0, 1).tolist()
        return list(zip(places, texts_of(numbers, self.format, scale.logarithmic), strict=True))

    def picture(self) -> Array:
        from PIL import Image

        title = written(Words(self.title, self.size, self.ink))
        body = self._gradient() if self.scale.categories is None else self._legend()
        top = title.height + self._pixels(_TICK)
        picture = Image.new("RGBA", (max(title.width, body.width), top + body.height))
        for part, row in ((title, 0), (body, top)):
            picture.alpha_composite(part, (0 if self.upright else (picture.width - part.width) // 2, row))
        return premultiplied(picture)

    def _pixels(self, share: float) -> int:
        return max(round(self.size * share), 1)

    def _words(self, text: str) -> "Image":
        return written(Words(text, self.size * _NUMBERS, self.ink))

    def _gradient(self) -> "Image":
        from PIL import Image, ImageDraw

        length = max(self._pixels(_UPRIGHT_LENGTH if self.upright else _LEVEL_LENGTH), 2)
        thickness, tick, line = map(self._pixels, (_THICKNESS, _TICK, _LINE))
        marks = [(round(place * (length - 1)), self._words(text)) for place, text in self.ticks()]
        along, across = (1, 0) if self.upright else (0, 1)
        marks = _thinned(marks, along, 0 if self.upright else 2 * tick)
        room = max(image.size[along] for _, image in marks) // 2
        # Drawn level, from the left; an upright bar is that, turned.
        strip = Image.new("RGBA", (length + 2 * room, thickness + 2 * line + tick))
        colors = self.scale.palette.at(np.linspace(0, 1, length))
        strip.paste(Image.fromarray(colors[None].repeat(thickness, axis=0)), (room, line))
        pen, ink = ImageDraw.Draw(strip), ink_bytes(self.ink)

        def rule(at: int, top: int, bottom: int, color: tuple[int, ...]) -> None:
            pen.rectangle((room + at - line // 2, top, room + at + (line - 1) // 2, bottom), color)

        intervals, color = self.isolines
        for n in range(1, intervals) if intervals * 2 * line <= length else ():
            rule(round(n / intervals * (length - 1)), line, line + thickness, ink_bytes(color))
        pen.rectangle((room - line, 0, room + length + line - 1, thickness + 2 * line - 1), None, ink, line)
        for at, _ in marks:
            rule(at, thickness + line, strip.height, ink)
        start = strip.height + (tick - line if self.upright else 0)
        size = strip.width, start + max(image.size[across] for _, image in marks)
        picture = Image.new("RGBA", size[::-1] if self.upright else size)
        picture.paste(strip.transpose(Image.Transpose.ROTATE_90) if self.upright else strip)
        for at, image in marks:
            middle = room + (length - 1 - at if self.upright else at) - image.size[along] // 2
            picture.alpha_composite(image, (start, middle) if self.upright else (middle, start))
        return picture

    def _legend(self) -> "Image":
        from PIL import Image, ImageDraw

        categories = self.scale.categories or ()
        shown = categories if len(categories) <= _MOST_ENTRIES else categories[: _MOST_ENTRIES - 1]
        entries: list[tuple[tuple[int, ...] | None, Image.Image]] = [
            (color, self._words(self._value(value) if name is None else name)) for value, name, color in shown
        ]
        if len(shown) < len(categories) or not shown:
            entries.append((None, self._words(f"and {len(categories) - len(shown):,} more" if shown else "")))
        swatch, gap = self._pixels(_NUMBERS), self._pixels(_TICK)
        width = swatch + 4 * gap + max(image.width for _, image in entries)
        height = max(image.height for _, image in entries) + gap // 2
        columns = (
            -(-len(entries) // _ENTRIES_IN_COLUMN) if self.upright else self._pixels(_LEVEL_LEGEND) // width
        )
        rows = -(-len(entries) // max(columns, 1))
        picture = Image.new("RGBA", (-(-len(entries) // rows) * width - 3 * gap, rows * height))
        for index, (color, image) in enumerate(entries):
            x, y = index // rows * width, index % rows * height
            top = y + (image.height - swatch) // 2
            if color:
                box = x, top, x + swatch - 1, top + swatch - 1
                ImageDraw.Draw(picture).rectangle(box, color, ink_bytes(self.ink), self._pixels(_LINE))
            picture.alpha_composite(image, (x + swatch + gap, y))
        return picture

    def _value(self, value: float) -> str:
        return (
            f"{value:.0f}".replace("-", "−")
            if value.is_integer() and self.format is None
            else texts_of([value], self.format)[0]
        )


def _thinned(marks: list[tuple[int, "Image"]], axis: int, gap: int) -> list[tuple[int, "Image"]]:
    """Every mark, or every second or third and so on: as many as leave `gap` pixels between their texts."""
    choices = (marks[::stride] for stride in itertools.count(1))
    return next(
        some
        for some in choices
        if all(
            abs(a - b) >= (one.size[axis] + two.size[axis]) / 2 + gap
            for (a, one), (b, two) in itertools.pairwise(some)
        )
    )
