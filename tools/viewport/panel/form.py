"""Rows of a label and a control. What they set off waits for the end of ImGui's frame."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from slimgui import imgui

from deltaview.tools.viewport.layer.theme import CHOSEN, editable, plain, word

Setter = Callable[[Any], object]

_LABEL_SHARE = 0.38
_EXACT = imgui.SliderFlags.NO_ROUND_TO_FORMAT
_WIDEST_SLIDER = 1e3
_MOST_NUMBERS = 4


class Form:
    def __init__(self) -> None:
        self.actions: list[Callable[[], object]] = []

    def later(self, action: Callable[..., object], *arguments: Any) -> None:
        self.actions.append(partial(action, *arguments))

    def button(self, label: str, action: Callable[[], object], tip: str = "", enabled: bool = True) -> None:
        imgui.begin_disabled(not enabled)
        if imgui.button(plain(label)):
            self.later(action)
        imgui.end_disabled()
        if tip:
            imgui.set_item_tooltip(tip)

    def buttons(self, actions: dict[str, Callable[[], object]], chosen: str | None = None) -> None:
        """A row of equal widths."""
        gap = imgui.get_style().item_inner_spacing[0]
        width = (imgui.get_content_region_avail()[0] + gap) // len(actions) - gap
        for number, (label, action) in enumerate(actions.items()):
            if number:
                imgui.same_line(0, gap)
            lit = (imgui.Col.BUTTON, imgui.Col.BUTTON_HOVERED) if label == chosen else ()
            for part in lit:
                imgui.push_style_color(part, word(CHOSEN))
            if imgui.button(label, (width, 0)):
                self.later(action)
            imgui.pop_style_color(len(lit))

    def reading(self, label: str, text: object) -> None:
        self._label(label, framed=False)
        imgui.text_wrapped(plain(text))

    def checkbox(self, label: str, value: bool, setter: Setter) -> None:
        self._report(imgui.checkbox(plain(label), value), setter)

    def choice(self, label: str, options: Sequence[Any], value: object, setter: Setter) -> None:
        if imgui.begin_combo(self._label(label), plain(value)):
            for number, option in enumerate(options):
                if imgui.selectable(f"{plain(option)}##{number}", option == value)[0]:
                    self.later(setter, option)
            imgui.end_combo()

    def text(self, label: str, value: str, setter: Setter) -> None:
        self._report(imgui.input_text(self._label(label), editable(value)), setter)

    def color(self, label: str, value: Sequence[float], setter: Setter) -> None:
        edit: Any = imgui.color_edit3 if len(value) == 3 else imgui.color_edit4
        flags = imgui.ColorEditFlags.DISPLAY_HEX | imgui.ColorEditFlags.ALPHA_BAR
        self._report(edit(self._label(label), tuple(value), flags), setter)

    def slider(self, label: str, value: float, low: float, high: float, setter: Setter) -> None:
        name, flags = self._label(label), imgui.SliderFlags.ALWAYS_CLAMP
        if isinstance(value, int):
            self._report(imgui.slider_int(name, value, int(low), int(high), "%d", flags), setter)
        else:  # ImGui's numbers have 32 bits, and may fall just outside
            changed, new = imgui.slider_float(name, value, low, high, "%.4g", flags | _EXACT)
            self._report((changed, min(max(new, low), high)), setter)

    def numbers(
        self, label: str, values: Sequence[float], setter: Setter, speed: float | None = None
    ) -> None:
        """One to four, which are dragged or typed. Those that are left alone keep all their digits."""
        whole = all(isinstance(value, int) and abs(value) < 2**31 for value in values)
        speed = speed or (0.1 if whole else 0.005 * (max(map(abs, values)) or 1))
        drag = getattr(imgui, f"drag_{'int' if whole else 'float'}{len(values) if len(values) > 1 else ''}")
        given = tuple(values) if len(values) > 1 else values[0]
        changed, result = drag(self._label(label), given, speed, 0, 0, "%d" if whole else "%.4g", _EXACT)
        pairs = zip(values, result if len(values) > 1 else [result], strict=True)
        if changed:
            self.later(
                setter, tuple(old if np.float32(old) == np.float32(new) else new for old, new in pairs)
            )

    def value(self, label: str, value: Any, setter: Setter, limits: Sequence[float] = ()) -> None:
        """Whichever control suits the value; for one that has none, a reading."""
        if isinstance(value, bool):
            self.checkbox(label, value, setter)
        elif isinstance(value, str):
            self.text(label, value, setter)
        elif isinstance(value, int | float) and limits and limits[1] - limits[0] <= _WIDEST_SLIDER:
            self.slider(label, value, limits[0], limits[1], setter)
        elif isinstance(value, int | float):
            low, high = limits or (-np.inf, np.inf)
            self.numbers(label, [value], lambda new: setter(min(max(new[0], low), high)))
        elif (
            isinstance(value, tuple)
            and 1 < len(value) <= _MOST_NUMBERS
            and {*map(type, value)} <= {int, float}
        ):
            (self.color if label.endswith("color") and len(value) > 2 else self.numbers)(label, value, setter)
        elif value is not None:
            self.reading(label, str(value)[:80])

    def _label(self, label: str, framed: bool = True) -> str:
        """Write it, make room for a control beside it, and return that control's id."""
        start, room = imgui.get_cursor_pos_x(), imgui.get_content_region_avail()[0]
        if framed:
            imgui.align_text_to_frame_padding()
        imgui.text(text := plain(label))
        column = round(start + room * _LABEL_SHARE)
        if start + imgui.calc_text_size(text)[0] < column:  # or else the control gets a line of its own
            imgui.same_line(column)
        imgui.set_next_item_width(-1)
        return f"##{text}"

    def _report(self, result: tuple[bool, Any], setter: Setter) -> None:
        if result[0]:
            self.later(setter, result[1])
