"""A window of GLFW."""

import warnings
from typing import Any

import glfw
from rendercanvas.glfw import GlfwRenderCanvas

from deltaview.errors import InvalidValueError
from deltaview.tools.viewport.canvases.base import Canvas


class _Window(GlfwRenderCanvas):  # type: ignore[misc]
    def _on_key(self, window: Any, key: int, scancode: int, action: int, mods: int) -> None:
        """GLFW names a key by its place on a US keyboard, but users go by what is printed on it."""
        name = glfw.get_key_name(key, scancode)
        printed = name and name.isascii() and name.isalpha()
        if glfw.KEY_KP_0 <= key <= glfw.KEY_KP_9:
            key += glfw.KEY_0 - glfw.KEY_KP_0
        super()._on_key(window, ord(name.upper()) if printed else key, scancode, action, mods)


def connects() -> bool:
    with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):
        return bool(glfw.init())


def opened(size: tuple[int, int], title: str) -> Canvas:
    if not connects():
        raise InvalidValueError("there is no display to open a window on; canvas='browser' needs none")
    canvas = Canvas(_Window(size=size, title=title))
    canvas.has_user = True
    return canvas
