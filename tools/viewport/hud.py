"""The text and marks over a frame.

They are opaque patches that are copied onto its pixels on the host and can be lifted off again. So they
cost only their area, need no new frame when they change, and show in neither statistics nor saved pictures.
"""

import functools
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from deltaview.core.frame import Stats
from deltaview.core.scene.fonts import font_of, line_of
from deltaview.geometry.arrays import Array

Rows = tuple[tuple[str, ...], ...]
"""A table of text."""

_PANEL, _ALARM, _ACCENT, _TEXT, _TRACK = "#15171b", "#5a1a1f", "#ffb454", "#d5d9e0", "#3c414b"
_FONT, _LINE, _PADDING, _MARGIN, _TIMELINE, _GRIP = 13, 18, 7, 10, 5, 18  # logical pixels
_MOST_ERROR_LINES = 14
_RUNS = re.compile(r"\d|\D+|^$")
"""Text is set in these pieces, so that a new figure needs no new rasterising."""


class Display(NamedTuple):
    """All that is shown. An empty field is left out."""

    status: tuple[str, ...] = ()
    notice: str = ""
    keys: Rows = ()
    error: str = ""
    timeline: float | None = None
    box: tuple[float, float, float, float] | None = None
    ratio: float = 1


class Hud:
    def __init__(self) -> None:
        self.shown = Display()
        self._words: Array = np.empty((0, 0), np.uint32)
        self._covered: list[tuple[tuple[slice, slice], Array]] = []

    def on_timeline(self, y: float) -> bool:
        return self.shown.timeline is not None and y >= len(self._words) - _GRIP * self.shown.ratio

    def paint(self, pixels: Array, display: Display) -> None:
        """In place. If they are the pixels that were painted last, that is lifted off first."""
        words = _as_words(pixels)
        if np.may_share_memory(words, self._words):
            self._lift(words)
        self.shown, self._words, self._covered = display, words, []
        height, width = words.shape
        for x, y, patch in _patches(display, width, height):
            x, y = max(x, 0), max(y, 0)
            place = slice(y, y + patch.shape[0]), slice(x, x + patch.shape[1])
            under = words[place]
            self._covered.append((place, under.copy()))
            under[...] = patch[: under.shape[0], : under.shape[1]]

    def unpainted(self, pixels: Array) -> Array:
        """A copy, without what was painted on them."""
        copy = pixels.copy()
        if np.may_share_memory(pixels, self._words):
            self._lift(_as_words(copy))
        return copy

    def _lift(self, words: Array) -> None:
        for place, under in reversed(self._covered):
            words[place] = under


def summary(stats: Stats) -> tuple[str, ...]:
    size = sum(stats.uploaded.values())
    unit = min((len(str(size)) - 1) // 3, 3)
    sent = f"{size / 1000**unit:.1f} {'kMG'[unit - 1]}B" if unit else f"{size} B"
    rows = sum(stats.computed.values())
    return f"{sum(stats.times.values()):.1f} ms", f"{sent} uploaded", f"{rows:,} rows recomputed"


def _patches(display: Display, width: int, height: int) -> Iterator[tuple[int, int, Array]]:
    ratio = display.ratio
    margin = top = round(_MARGIN * ratio)
    if display.box:
        (left, right), (upper, lower) = (
            sorted(min(max(int(end), 0), limit - 1) for end in display.box[axis::2])
            for axis, limit in enumerate((width, height))
        )
        thin = max(round(ratio), 1)
        yield from ((left, y, _filled(right - left + thin, thin, _ACCENT)) for y in (upper, lower))
        yield from ((x, upper, _filled(thin, lower - upper, _ACCENT)) for x in (left, right))
    if display.timeline is not None:
        thick = round(_TIMELINE * ratio)
        yield 0, height - thick, _filled(width, thick, _TRACK)
        yield 0, height - thick, _filled(round(width * display.timeline), thick, _ACCENT)
    for rows in ((display.status,), ((display.notice,),), display.keys):
        if rows and any(rows[0]):
            panel = _panel(rows, ratio)
            yield margin, top, panel
            top += len(panel) + margin // 2
    if display.error:
        panel = _panel(_wrapped(display.error, int(width / ratio / _FONT * 1.6)), ratio, _ALARM, "white")
        yield margin, height - len(panel) - margin, panel


@functools.lru_cache(maxsize=4)
def _wrapped(text: str, columns: int) -> Rows:
    lines = [part for line in text[:4000].splitlines() for part in textwrap.wrap(line, max(columns, 8))]
    return tuple((line,) for line in lines[:_MOST_ERROR_LINES])


@functools.lru_cache(maxsize=16)
def _panel(rows: Rows, ratio: float, background: str = _PANEL, first_column: str = _ACCENT) -> Array:
    line, padding = round(_LINE * ratio), round(_PADDING * ratio)
    cells = [[np.hstack([_ink(run, ratio) for run in _RUNS.findall(text)]) for text in row] for row in rows]
    widths = [max(cell.shape[1] for cell in column) + 2 * padding for column in zip(*cells, strict=True)]
    panel, left = _filled(sum(widths), len(rows) * line + padding, background).copy(), padding
    for column, width in enumerate(widths):
        shades = _shades(background, _TEXT if column else first_column)
        for number, row in enumerate(cells):
            top = padding // 2 + number * line
            panel[top : top + line, left : left + row[column].shape[1]] = shades.take(row[column])
        left += width
    return panel


@functools.lru_cache(maxsize=256)
def _ink(text: str, ratio: float) -> Array:
    line, height = line_of(text, None, _FONT * ratio), round(_LINE * ratio)
    ascent, descent = font_of(None, _FONT * ratio).getmetrics()
    image = Image.new("L", (round(line.length), height))
    line.draw(ImageDraw.Draw(image), 0, (height + ascent - descent) // 2, 255)
    return np.asarray(image)


@functools.cache
def _shades(background: str, color: str) -> Array:
    """The pixel for each amount of ink."""
    bare, inked = (ImageColor.getcolor(each, "RGBA") for each in (background, color))
    return _as_words(np.linspace(bare, inked, 256).round().astype(np.uint8))


def _filled(width: int, height: int, color: str) -> Array:
    return np.broadcast_to(_shades(color, color)[0], (height, width))


def _as_words(pixels: Array) -> Array:
    return pixels.view(np.uint32)[..., 0]
