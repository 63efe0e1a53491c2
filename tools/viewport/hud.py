"""The text and marks over a frame that take no input: status, notices, keys, errors and the gizmo."""

from typing import NamedTuple

from slimgui import imgui

from deltaview.core.frame import Stats
from deltaview.tools.viewport.gizmo import Stroke
from deltaview.tools.viewport.keys import Rows
from deltaview.tools.viewport.layer.compositing import Sprite
from deltaview.tools.viewport.layer.context import GuiLayer
from deltaview.tools.viewport.layer.painter import Painter
from deltaview.tools.viewport.layer.theme import ACCENT, ALARM, PANEL, TEXT, TRACK, plain, word

_LINE, _PADDING, _MARGIN, _TIMELINE, _GRIP = 18, 7, 10, 5, 18  # logical pixels
_MOST_LINES, _MOST_CHARACTERS = 14, 4000
_CARD = imgui.WindowFlags.NO_DECORATION | imgui.WindowFlags.NO_INPUTS | imgui.WindowFlags.NO_BACKGROUND


class HudContent(NamedTuple):
    """All that is shown. An empty field is left out."""

    size: tuple[int, int] = (0, 0)
    ratio: float = 1
    strokes: tuple[Stroke, ...] = ()
    error: str = ""
    left: int = 0
    """The width of the panel, beside which the rest goes."""
    status: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    keys: Rows = ()
    timeline: float | None = None


class Hud:
    def __init__(self, painter: Painter) -> None:
        self.shown = HudContent()
        self._layer = GuiLayer(painter)

    def on_timeline(self, y: float) -> bool:
        return self.shown.timeline is not None and y >= self.shown.size[1] - _GRIP * self.shown.ratio

    def along_timeline(self, x: float) -> float:
        """From 0 at its left end to 1 at its right."""
        return (x - self.shown.left) / max(self.shown.size[0] - self.shown.left, 1)

    def sprites(self, display: HudContent) -> list[Sprite]:
        if display != self.shown:
            self.shown = display
            self._layer.run(display.size, display.ratio, self._build)
        return self._layer.sprites()

    def close(self) -> None:
        self._layer.close()

    def _build(self) -> None:
        display, behind = self.shown, imgui.get_background_draw_list()
        for points, color, width in display.strokes:
            if width:
                behind.add_polyline(points, word(color), imgui.DrawFlags.NONE, width * display.ratio)
            else:
                behind.add_convex_poly_filled(points, word(color))
        width, height = display.size
        margin = top = self._pixels(_MARGIN)
        x = max(display.left + margin, self._pixels(48))  # clear of the collapsed panel's button
        room = max(width - x - margin - 2 * self._pixels(_PADDING), 1)
        if display.timeline is not None:
            thickness, length = self._pixels(_TIMELINE), width - display.left
            draw = _card("timeline", (display.left, height - thickness), (length, thickness), TRACK)
            end = display.left + round(length * display.timeline)
            draw.add_rect_filled((display.left, height - thickness), (end, height), word(ACCENT))
        if display.status:
            top += self._table("status", (display.status,), x, top) + margin // 2
        for number, notice in enumerate(display.notices):
            top += self._paragraph(f"notice {number}", notice, x, top, room, PANEL, ACCENT) + margin // 2
        if display.keys:
            self._table("keys", display.keys, x, top)
        if display.error:
            x = display.left + margin
            self._paragraph("error", display.error, x, -margin, room, ALARM, "white")

    def _table(self, name: str, rows: Rows, x: int, y: int) -> int:
        """Returns its height."""
        line, padding = self._pixels(_LINE), self._pixels(_PADDING)
        columns = [list(map(plain, column)) for column in zip(*rows, strict=True)]
        widths = [max(imgui.calc_text_size(text)[0] for text in column) + 2 * padding for column in columns]
        height = len(rows) * line + padding
        draw, left = _card(name, (x, y), (sum(widths), height), PANEL), float(x + padding)
        for number, (column, width) in enumerate(zip(columns, widths, strict=True)):
            for row, text in enumerate(column):
                top = y + row * line + (padding + line - imgui.get_font_size()) // 2
                draw.add_text((left, top), word(TEXT if number else ACCENT), text)
            left += width
        return height

    def _paragraph(self, name: str, text: str, x: int, y: int, room: int, background: str, color: str) -> int:
        """Wrapped to `room`. A negative `y` is the gap below it. Returns its height."""
        text = plain("\n".join(text[:_MOST_CHARACTERS].splitlines()[:_MOST_LINES]))
        padding = self._pixels(_PADDING)
        width, height = (round(side) + 2 * padding for side in imgui.calc_text_size(text, False, room))
        y = y if y >= 0 else max(self.shown.size[1] + y - height, 0)
        draw = _card(name, (x, y), (width, height), background)
        draw.add_text(
            imgui.get_font(), imgui.get_font_size(), (x + padding, y + padding), word(color), text, room
        )
        return int(height)

    def _pixels(self, logical: float) -> int:
        return round(logical * self.shown.ratio)


def _card(name: str, corner: tuple[int, int], size: tuple[float, float], color: str) -> imgui.DrawList:
    """A filled window, so that it is rasterised apart from the rest. Returns its draw list."""
    imgui.set_next_window_pos(corner)
    imgui.set_next_window_size(size)
    imgui.begin(name, flags=_CARD)
    draw, end = imgui.get_window_draw_list(), (corner[0] + size[0], corner[1] + size[1])
    imgui.end()
    draw.add_rect_filled(corner, end, word(color))
    return draw


def summary(stats: Stats) -> tuple[str, ...]:
    size = sum(stats.uploaded.values())
    unit = min((len(str(size)) - 1) // 3, 3)
    sent = f"{size / 1000**unit:.1f} {'kMG'[unit - 1]}B" if unit else f"{size} B"
    rows = sum(stats.computed.values())
    return f"{sum(stats.times.values()):.1f} ms", f"{sent} uploaded", f"{rows:,} rows recomputed"
