"""`Text`: words on the picture, at a place on the screen or at an object's origin."""

import functools
import math
import os
from typing import Any, NamedTuple

from deltaview.core.scene.fixtures import Fixture, Setting
from deltaview.core.scene.fonts import DEFAULT, Line, line_of
from deltaview.core.scene.shaping import ascent_and_descent, face_of
from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import ArrayLike, as_choice, as_floats, as_number, as_string
from deltaview.geometry.colors import Color, as_color

PLACES = {
    "-".join(filter(None, (row, column))) or "center": (x / 2, y / 2)
    for y, row in enumerate(("top", "", "bottom"))
    for x, column in enumerate(("left", "", "right"))
}
LONGEST = 4096
"""The longest side of a picture of text, in pixels."""
HALO = 1
_MOST_CHARACTERS = 100_000


class Paragraph(NamedTuple):
    """Lines as they lie in their picture, in pixels."""

    lines: list[Line]
    baselines: list[int]
    size: tuple[int, int]


@functools.lru_cache(maxsize=16)
def laid_out(text: str, font: str | None, size: float) -> Paragraph:
    """A line is as high as the chosen font's, whatever its letters, unless it falls back on a taller one."""
    lines = [line_of(line, font, size) for line in text.expandtabs(4).splitlines() or [""]]
    baselines, top = [], HALO
    for line in lines:
        fonts = {font or DEFAULT, *(run.font for run in line.runs)}
        ascent, descent = map(max, zip(*(ascent_and_descent(path, size) for path in fonts), strict=True))
        baselines.append(top + ascent)
        top += ascent + descent
    width, height = math.ceil(max(line.length for line in lines)) + 2 * HALO, top + HALO
    if max(width, height) > LONGEST:
        raise InvalidValueError(
            f"the text {text[:20]!r} takes {width} × {height} pixels; {LONGEST} fit a side"
        )
    return Paragraph(lines, baselines, (width, height))


def _as_text(value: object, name: str) -> str:
    text = as_string(value, name)
    if len(text) > _MOST_CHARACTERS:
        raise InvalidValueError(f"{name} has {len(text):,} characters, and {_MOST_CHARACTERS:,} are allowed")
    return text


def _as_place(value: object, name: str) -> str | tuple[float, ...] | None:
    if value is None:
        return None
    return as_choice(value, tuple(PLACES), name) if isinstance(value, str) else as_floats(value, 2, name)


def _as_font(value: object, name: str) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | os.PathLike):
        raise InvalidTypeError(f"{name} must be the path of a TrueType or OpenType file, not {value!r}")
    face_of(os.fspath(value))
    return str(os.fspath(value))


class Text(Fixture):
    """Upright, `size` pixels high, and over everything. Exposure, AOVs and picks leave it out.

    It is at its object's origin, unless `screen` is a place: `"top-left"`, `"bottom"`, `"center"` and so on,
    or fractions (x, y) of the picture from its top left corner. `align` is the place in the text that is put
    there, and `offset` then moves it right and down, in pixels. With no `color`, it contrasts with the
    scene's background.
    """

    kind = "texts"

    text = Setting(_as_text)
    screen = Setting(_as_place)
    align = Setting(_as_place)
    offset = Setting(lambda value, name: as_floats(value, 2, name))
    size = Setting(as_number, 1, 1024)
    color = Setting(lambda value, name: None if value is None else as_color(value, name))
    font = Setting(_as_font)

    def __init__(
        self,
        text: str,
        *,
        screen: ArrayLike = None,
        align: ArrayLike = None,
        offset: ArrayLike = (0, 0),
        size: float = 16,
        color: Color = None,
        font: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(
            size=size, font=font, text=text, screen=screen, align=align, offset=offset, color=color
        )

    def _check(self, settings: dict[str, Any]) -> None:
        if "text" in settings:
            laid_out(settings["text"], settings["font"], settings["size"])
