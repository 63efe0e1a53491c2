"""Colours, sizes and the font of everything that is drawn over a frame."""

import functools
import warnings
from pathlib import Path

from slimgui import imgui

from deltaview.core.scene import fonts
from deltaview.errors import ContentWarning
from deltaview.geometry.colors import as_color

PANEL, ALARM, ACCENT, TEXT, TRACK = "#15171b", "#5a1a1f", "#ffb454", "#d5d9e0", "#3c414b"
FONT_SIZE = 15  # logical pixels, from the top of a line to its bottom

_COLORS = {
    PANEL: "WINDOW_BG",
    TEXT: "TEXT",
    ACCENT: "CHECK_MARK SLIDER_GRAB_ACTIVE TEXT_LINK INPUT_TEXT_CURSOR NAV_CURSOR",
    "#1d2026": "POPUP_BG",
    "#0f1114": "CHILD_BG SCROLLBAR_BG",
    "#272b33": "FRAME_BG BUTTON HEADER CHECKBOX_SELECTED_BG",
    TRACK: "FRAME_BG_HOVERED BUTTON_HOVERED HEADER_HOVERED BORDER SEPARATOR SCROLLBAR_GRAB",
    "#4c525e": "FRAME_BG_ACTIVE BUTTON_ACTIVE HEADER_ACTIVE",
    "#8b92a0": "TEXT_DISABLED",
    "#8a6230": "SLIDER_GRAB TEXT_SELECTED_BG",
}
CHOSEN = "#6e4d22"
"""Behind the selected row, and the tool that is in use."""

fallback_fonts: list[str] = []
"""The installed fonts that some text has needed so far. It only grows."""


def apply(ratio: float) -> None:
    """Style the current context. ImGui works in physical pixels, so that text is sharp at any ratio."""
    style = imgui.get_style()
    for color, names in _COLORS.items():
        for name in names.split():
            style.colors[imgui.Col[name]] = rgba(color)
    style.frame_rounding = style.grab_rounding = 3
    style.frame_padding, style.scrollbar_size, style.indent_spacing = (6, 3), 11, 14
    style.window_border_size, style.window_min_size = 0, (1, 1)
    style.anti_aliased_lines_use_tex = False  # that needs a filtered atlas
    style.scale_all_sizes(ratio)
    add_font(fonts.DEFAULT, ratio)


def add_font(path: str, ratio: float) -> None:
    """To the current context, between frames. Any but the default supplies the characters that it lacks."""
    config = imgui.FontConfig()
    config.oversample_h = config.oversample_v = 1
    config.pixel_snap_h, config.merge_mode = True, path != fonts.DEFAULT
    imgui.get_io().fonts.add_font_from_memory_ttf(_contents(path), round(FONT_SIZE * ratio), config)


def rgba(color: str) -> tuple[float, float, float, float]:
    red, green, blue, alpha = as_color(color)
    return red, green, blue, alpha


@functools.cache
def word(color: str) -> int:
    return int(imgui.color_convert_float4_to_u32(rgba(color)))


def plain(text: object) -> str:
    """Users' text as a label. ImGui would hide what follows `##`."""
    return editable(text).replace("#", "#\u200b")


def editable(text: object) -> str:
    """Users' text without lone surrogates and NUL, which ImGui cannot take. Its fonts are noted."""
    clean = str(text).encode(errors="replace").decode().replace("\0", " ")
    for character in () if clean.isascii() else clean:
        _note_font(character)
    return clean


@functools.lru_cache(maxsize=1 << 16)
def _note_font(character: str) -> None:
    with warnings.catch_warnings(action="ignore", category=ContentWarning):  # a replacement mark says as much
        path = fonts.line_of(character, None, FONT_SIZE).runs[0].font
    if path not in (fonts.DEFAULT, *fallback_fonts):
        fallback_fonts.append(path)


@functools.cache
def _contents(path: str) -> bytes:
    return Path(path).read_bytes()
