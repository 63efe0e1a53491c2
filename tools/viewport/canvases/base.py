"""What a viewport needs of any rendercanvas canvas."""

import webbrowser
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from deltaview.geometry.arrays import Array

_BUSY_RATE, _RESTING_RATE = 120, 12


class Canvas:
    """rendercanvas has no public hook on its tick, and a timer of our own would double the idle wake-ups.

    So this uses a few of its private names, and pyproject.toml pins its version.
    """

    url: str | None = None
    has_user = False
    """Whether it is known to be on somebody's screen, and not a script's or a test's."""

    def __init__(self, widget: Any) -> None:
        self.widget = widget
        self._canvas = getattr(widget, "_subwidget", widget)  # Qt's and wx's windows wrap the real one
        self._context = self._canvas.get_bitmap_context()
        self._busy: bool | None = None
        self._close, self._depth, self.closing = self._canvas.close, 0, False

    @property
    def size(self) -> tuple[int, int]:
        """In physical pixels."""
        width, height = self._canvas.get_physical_size()
        return width, height

    @property
    def ratio(self) -> float:
        """Physical pixels to a logical one."""
        return float(self._canvas.get_pixel_ratio())

    def connect(
        self, tick: Callable[[], None], draw: Callable[[], None], handle: Callable[[dict[str, Any]], None]
    ) -> None:
        """Have `tick` called after each round of events, whether or not a draw follows."""
        canvas, process_events = self._canvas, self._canvas._process_events

        def process_and_tick() -> None:
            process_events()
            tick()

        canvas._process_events = self._undisturbed(process_and_tick)
        canvas._draw_and_present = self._undisturbed(canvas._draw_and_present)
        canvas.close = self.close
        self._canvas.add_event_handler(handle, "*")
        self._canvas.request_draw(draw)
        self.pace(busy=True)

    def pace(self, busy: bool) -> None:
        """A resting canvas ticks slowly: waking up is all that it costs."""
        if busy != self._busy:
            self._busy = busy
            self._canvas.set_update_mode("ondemand", max_fps=_BUSY_RATE if busy else _RESTING_RATE)

    def poll(self) -> None:
        """One round of events and a tick, for a caller that owns the loop."""
        self._canvas._process_events()

    def request_draw(self) -> None:
        self._canvas.request_draw()

    def draw_now(self) -> None:
        self._canvas.force_draw()

    def present(self, pixels: Array) -> None:
        """Call while drawing. Nothing is copied."""
        # Qt is handed the array's `base`, which for a frame would begin before its pixels.
        self._context.set_bitmap(np.asarray(pixels.data))

    def run(self) -> None:
        """Enter the event loop, unless one is running or the canvas has none."""
        if loop := self._canvas._rc_canvas_group.get_loop():
            loop.run()

    def set_title(self, title: str) -> None:
        if not self.closing:
            self._canvas.set_title(title)

    def claim_keys(self, chords: Iterable[str]) -> None:
        """Say which keys are bound, so that whatever surrounds the canvas can have the others."""

    def open_link(self, url: str) -> None:
        webbrowser.open(url)

    def display(self, text: str) -> None:
        """What IPython does with a viewport that ends a cell."""
        print(text)

    def close(self) -> None:
        """Ctrl+C calls this at any instruction, so it waits for the end of a tick or a draw."""
        self.closing = True
        if not self._depth:
            self._close()

    def _undisturbed(self, work: Callable[..., None]) -> Callable[..., None]:
        def guarded(**keywords: Any) -> None:
            self._depth += 1
            try:
                work(**keywords)
            finally:
                self._depth -= 1
                if self.closing:
                    self.close()

        return guarded
