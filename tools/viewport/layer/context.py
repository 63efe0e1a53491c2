"""`GuiLayer`: a context of Dear ImGui, and the sprites that it last drew."""

import ctypes
import math
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from slimgui import imgui
from xxhash import xxh3_64

from deltaview.geometry.arrays import Array
from deltaview.tools.viewport.events import Event
from deltaview.tools.viewport.layer import theme
from deltaview.tools.viewport.layer.compositing import Sprite
from deltaview.tools.viewport.layer.painter import Painter, Rectangle, Triangles

_ARROWS = {f"arrow{side}": f"{side}_arrow" for side in ("left", "right", "up", "down")}

imgui.set_nanobind_leak_warnings(False)  # a viewport may still be open when the program ends


class _WindowDraws(NamedTuple):
    """A window of ImGui's, with the child windows and popups that lie within it."""

    area: Rectangle
    draws: list[Triangles]

    def digest(self) -> int:
        hashed = xxh3_64()
        for draw in self.draws:
            hashed.update(draw.vertices.data)
            hashed.update(repr(draw.clip).encode())
        return hashed.intdigest()


class GuiLayer:
    """Only a window that looks different from the last time is rasterised again."""

    def __init__(self, painter: Painter) -> None:
        self._painter = painter
        self._context: imgui.WrappedContext | None = None
        self._ratio = self._ran_at = 0.0
        self._fallback_fonts = 0
        """How many of them the context has."""
        self._atlases: dict[int, Array] = {}
        self._windows: dict[int, _WindowDraws] = {}
        self._sprites: dict[int, Sprite] = {}

    @property
    def outdated(self) -> bool:
        """Whether `sprites` would differ from what it last returned."""
        return list(self._windows) != list(self._sprites)

    @property
    def typing(self) -> bool:
        return self._context is not None and self._context.io.want_text_input

    def covers(self, x: float, y: float) -> bool:
        areas = (window.area for window in self._windows.values())
        return any(left <= x < right and top <= y < bottom for left, top, right, bottom in areas)

    def feed(self, event: Event) -> None:
        """Queue input for the next `run`."""
        if self._context is None:
            return
        imgui.set_current_context(self._context)
        io = self._context.io
        if event.type == "char":
            io.add_input_characters_utf8(event.key)
            return
        for modifier, held in (("CTRL", event.control), ("SHIFT", event.shift), ("ALT", event.alt)):
            io.add_key_event(imgui.Key[f"MOD_{modifier}"], held)
        if event.type.startswith("key"):
            if key := imgui.Key.__members__.get(f"KEY_{_ARROWS.get(event.key, event.key).upper()}"):
                io.add_key_event(key, event.type == "key_down")
            return
        io.add_mouse_pos_event(event.x, event.y)
        if event.type == "wheel":
            io.add_mouse_wheel_event(0, -event.scroll)
        elif event.type in ("pointer_down", "pointer_up") and 1 <= event.button <= 3:
            io.add_mouse_button_event(event.button - 1, event.type == "pointer_down")

    def run(self, size: tuple[int, int], ratio: float, build: Callable[[], None]) -> None:
        """One frame of ImGui, in which `build` declares what there is."""
        self._frame(size, ratio, build)
        if self._fallback_fonts != len(theme.fallback_fonts):
            self._frame(size, ratio, build)

    def _frame(self, size: tuple[int, int], ratio: float, build: Callable[[], None]) -> None:
        if self._context is None or ratio != self._ratio:
            self._start(ratio)
        assert self._context is not None
        imgui.set_current_context(self._context)
        for path in theme.fallback_fonts[self._fallback_fonts :]:
            theme.add_font(path, ratio)
        self._fallback_fonts = len(theme.fallback_fonts)
        io, now = self._context.io, perf_counter()
        io.display_size, io.delta_time, self._ran_at = size, min(max(now - self._ran_at, 1e-6), 1), now
        imgui.new_frame()  # type: ignore[no-untyped-call, unused-ignore]
        try:
            build()
        finally:
            imgui.render()
            self._collect(imgui.get_draw_data(), size)

    def sprites(self) -> list[Sprite]:
        self._sprites = {
            key: self._sprites.get(key) or Sprite.of(self._painter.paint(draws, area), *area[:2])
            for key, (area, draws) in self._windows.items()
        }
        return list(self._sprites.values())

    def close(self) -> None:
        if self._context is not None:
            imgui.destroy_context(self._context)
        self._context, self._atlases, self._windows = None, {}, {}

    def _start(self, ratio: float) -> None:
        self.close()
        self._context, self._ratio, self._fallback_fonts = imgui.create_context(), ratio, 0
        imgui.set_current_context(self._context)
        io = self._context.io
        io.ini_filename = io.log_filename = None
        io.backend_flags |= (
            imgui.BackendFlags.RENDERER_HAS_TEXTURES | imgui.BackendFlags.RENDERER_HAS_VTX_OFFSET
        )
        io.config_input_trickle_event_queue = False  # there is a `run` for each event
        io.config_input_text_cursor_blink = False  # it would need frames while nothing happens
        io.config_mac_osx_behaviors = False  # events count Command as Ctrl already
        io.config_drag_click_to_input_text = True
        io.config_error_recovery_enable_assert = False  # close the windows that an exception left open
        theme.apply(ratio)

    def _collect(self, data: imgui.DrawData, size: tuple[int, int]) -> None:
        for texture in data.textures or ():
            self._follow(texture)
        windows: list[_WindowDraws] = []
        for listed in data.commands_lists:
            found = list(self._draws(listed, size))
            if not found:
                continue
            draws, areas = zip(*found, strict=True)
            lefts, tops, rights, bottoms = zip(*areas, strict=True)
            area = min(lefts), min(tops), max(rights), max(bottoms)
            if windows and _overlap(area, windows[-1].area) == area:
                windows[-1].draws.extend(draws)
            else:
                windows.append(_WindowDraws(area, list(draws)))
        self._windows = {window.digest(): window for window in windows}

    def _follow(self, texture: imgui.TextureData) -> None:
        """Keep a copy of the font atlas, to which ImGui adds glyphs as they are first used."""
        status = imgui.TextureStatus
        if texture.status == status.WANT_CREATE:
            texture.set_tex_id(max(self._atlases, default=0) + 1)
        if texture.status in (status.WANT_CREATE, status.WANT_UPDATES):
            words = np.array(texture.get_pixels()).view(np.uint32)
            self._atlases[texture.get_tex_id()] = words.reshape(texture.height, texture.width)
            texture.set_status(status.OK)
        elif texture.status == status.WANT_DESTROY:
            self._atlases.pop(texture.get_tex_id(), None)
            texture.set_tex_id(0)
            texture.set_status(status.DESTROYED)

    def _draws(self, listed: Any, size: tuple[int, int]) -> Iterator[tuple[Triangles, Rectangle]]:
        """Those of a draw list that show, each with the area that it touches."""
        vertex_bytes = ctypes.string_at(listed.vtx_buffer_data, listed.vtx_buffer_size * imgui.VERTEX_SIZE)
        index_bytes = ctypes.string_at(listed.idx_buffer_data, listed.idx_buffer_size * imgui.INDEX_SIZE)
        vertices = np.frombuffer(vertex_bytes, np.uint32).reshape(-1, imgui.VERTEX_SIZE // 4)
        indices = np.frombuffer(index_bytes, f"u{imgui.INDEX_SIZE}")
        for command in listed.commands:
            corners = vertices[command.vtx_offset :].take(
                indices[command.idx_offset :][: command.elem_count], 0
            )
            if not len(corners):
                continue
            x, y = corners.view(np.float32).T[:2]
            extent = math.floor(x.min()), math.floor(y.min()), math.ceil(x.max()), math.ceil(y.max())
            clip = _overlap(tuple(map(int, command.clip_rect)), (0, 0, *size))
            left, top, right, bottom = area = _overlap(extent, clip)
            if left < right and top < bottom:
                yield Triangles(corners, clip, self._atlases[command.tex_ref.get_tex_id()]), area


def _overlap(a: tuple[int, ...], b: tuple[int, ...]) -> Rectangle:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
