"""The live viewport: a renderer, a canvas, and what the mouse and the keys do."""

from deltaview.tools.viewport.events import Event
from deltaview.tools.viewport.opening import show
from deltaview.tools.viewport.viewport import Viewport

__all__ = ["Event", "Viewport", "show"]
