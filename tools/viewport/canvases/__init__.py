"""Where a viewport's pictures go and its events come from. Only this package knows of rendercanvas."""

import os
import sys
from importlib import import_module
from typing import Any

from deltaview.errors import InvalidTypeError, MissingExtraError
from deltaview.geometry.arrays import as_choice
from deltaview.tools.viewport.canvases.base import Canvas

KINDS = ("window", "qt", "notebook", "browser", "offscreen")


def open_canvas(choice: Any, size: tuple[int, int], title: str) -> Canvas:
    """`choice` is one of `KINDS`, `None` for the one that suits this process, or a rendercanvas canvas."""
    if choice is None or isinstance(choice, str):
        kind = as_choice(choice, KINDS, "canvas") if choice else natural_kind()
        canvas: Canvas = module_of(kind).opened(size, title)
        return canvas
    if isinstance(choice, Canvas):
        return choice
    if not hasattr(choice, "get_bitmap_context"):
        raise InvalidTypeError(f"canvas must be a rendercanvas canvas or one of {KINDS}, not {choice!r}")
    return Canvas(choice)


def natural_kind() -> str:
    if chosen := os.environ.get("DELTAVIEW_CANVAS"):
        return str(as_choice(chosen, KINDS, "DELTAVIEW_CANVAS"))
    ipython, qt = sys.modules.get("IPython"), sys.modules.get("PySide6.QtWidgets")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return "notebook"
    if qt and qt.QApplication.instance():
        return "qt"
    return "window" if has_display() else "browser"


def has_display() -> bool:
    """Whether a window can be opened. A `DISPLAY` may outlive its server, so it is tried."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    return bool(module_of("window").connects())


def module_of(kind: str) -> Any:
    try:
        return import_module(f"{__name__}.{kind}")
    except ModuleNotFoundError as error:
        raise MissingExtraError("the viewport", "qt" if kind == "qt" else "view") from error
