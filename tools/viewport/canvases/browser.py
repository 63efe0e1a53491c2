"""A page on loopback, for machines with no display. Its files are in `page/`.

The server's thread encodes pictures, and a slow connection skips to the newest.
"""

import asyncio
import html
import io
import json
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any

import simplejpeg
from PIL import Image
from rendercanvas.asyncio import loop
from rendercanvas.base import BaseCanvasGroup, BaseRenderCanvas
from rendercanvas.core.events import valid_event_types

from deltaview.geometry.arrays import Array
from deltaview.tools.serving import Message, Receive, Send, Server, respond
from deltaview.tools.viewport.canvases.base import Canvas

_FILES = Path(__file__).with_name("page")
_UNCONFIRMED_PICTURES = 2
_LOSSLESS_AFTER = 0.3  # seconds
_TAKES_OVER = ("resize", "pointer_down", "pointer_move", "wheel", "key_down")


class _Tab:
    """One connection. It is made on the server's thread; `wake` and `tell` are for the viewport's."""

    def __init__(self) -> None:
        self.news, self.credit = asyncio.Event(), asyncio.Semaphore(_UNCONFIRMED_PICTURES)
        self.messages: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()

    def wake(self) -> None:
        self._loop.call_soon_threadsafe(self.news.set)

    def tell(self, message: dict[str, Any]) -> None:
        self._loop.call_soon_threadsafe(self.messages.put_nowait, message)


class _Page(BaseRenderCanvas):  # type: ignore[misc]
    """Every tab shows the same pictures and may steer. They have the size of the tab that was used last."""

    _rc_canvas_group = BaseCanvasGroup(loop)

    def __init__(self, size: tuple[int, int], title: str, port: int) -> None:
        self._settings: dict[str, Any] = {"title": title}
        """What each new tab is told."""
        self._received: deque[tuple[_Tab, dict[str, Any]]] = deque()
        self._tabs: tuple[_Tab, ...] = ()
        self._sizes: dict[_Tab, tuple[int, int, float]] = {}
        """The most recently used is last."""
        self._picture: Array | None = None
        self.server = Server(self._serve, port)
        super().__init__()
        self._size_info.set_physical_size(*size, 1)

    def configure(self, **settings: Any) -> None:
        self._settings = self._settings | settings
        for tab in self._tabs:
            tab.tell(settings)

    def open_link(self, url: str) -> None:
        for tab in list(self._sizes)[-1:]:
            tab.tell({"link": url})

    def _rc_gui_poll(self) -> None:
        while self._received:
            tab, event = self._received.popleft()
            kind, before = event["type"], list(self._sizes.values())[-1:]
            if kind == "resize":
                self._sizes[tab] = event["pwidth"], event["pheight"], event["ratio"]
            if kind == "close":
                self._sizes.pop(tab, None)
                kind = "focus_out"  # it will release no key
            elif kind in _TAKES_OVER and tab in self._sizes:
                self._sizes[tab] = self._sizes.pop(tab)
            if (now := list(self._sizes.values())[-1:]) and now != before:
                self._size_info.set_physical_size(*now[0])
            if kind in valid_event_types and kind != "resize":
                self.submit_event({**event, "event_type": kind})
        self._set_visible(bool(self._sizes))

    def _rc_get_present_info(self, present_methods: list[str]) -> dict[str, Any]:
        return {"method": "bitmap", "formats": ["rgba-u8"]}

    def _rc_present_bitmap(self, *, data: Array, **rest: Any) -> None:
        self._picture = data.copy()  # the viewport may paint on it again while it is being encoded
        for tab in self._tabs:
            tab.wake()

    def _rc_close(self) -> None:
        self.server.close()

    async def _serve(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.accept"})
            await self._converse(receive, send)
        elif scope["path"] == "/client.js":
            await respond(send, (_FILES / "client.js").read_text("utf-8"), "text/javascript")
        elif scope["path"] == "/":
            page = Template((_FILES / "index.html").read_text("utf-8"))
            await respond(send, page.substitute(title=html.escape(self._settings["title"])), "text/html")
        else:
            await respond(send, "Not found", status=404)

    async def _converse(self, receive: Receive, send: Send) -> None:
        tab = _Tab()
        senders = [
            asyncio.create_task(each(send, tab)) for each in (self._send_pictures, self._send_messages)
        ]
        self._tabs += (tab,)
        tab.tell(self._settings)
        try:
            while (message := await receive())["type"] != "websocket.disconnect":
                event = json.loads(message.get("text") or "{}")
                if event.get("type") == "shown":
                    tab.credit.release()
                elif "type" in event:
                    self._received.append((tab, event))
        finally:
            self._tabs = tuple(other for other in self._tabs if other is not tab)
            self._received.append((tab, {"type": "close"}))
            for sender in senders:
                sender.cancel()

    async def _send_messages(self, send: Send, tab: _Tab) -> None:
        with suppress(OSError):  # the tab has gone
            while True:
                await send({"type": "websocket.send", "text": json.dumps(await tab.messages.get())})

    async def _send_pictures(self, send: Send, tab: _Tab) -> None:
        """JPEG while pictures keep coming, and then the last one again as PNG."""
        lossless = False
        with suppress(OSError):
            while True:
                await tab.credit.acquire()
                if not lossless:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(tab.news.wait(), _LOSSLESS_AFTER)
                if lossless or self._picture is None:
                    await tab.news.wait()
                lossless, picture = not tab.news.is_set(), self._picture
                tab.news.clear()
                await send({"type": "websocket.send", "bytes": _encoded(picture, lossless)})


class _Browser(Canvas):
    has_user = True

    def set_title(self, title: str) -> None:
        self.widget.configure(title=title)

    def claim_keys(self, chords: Iterable[str]) -> None:
        self.widget.configure(keys=list(chords))

    def open_link(self, url: str) -> None:
        self.widget.open_link(url)


def _encoded(picture: Any, lossless: bool) -> bytes:
    if not lossless:
        return bytes(simplejpeg.encode_jpeg(picture, quality=88, colorspace="RGBA"))
    png = io.BytesIO()
    Image.fromarray(picture).save(png, "png", compress_level=1)
    return png.getvalue()


def opened(size: tuple[int, int], title: str, port: int = 0) -> Canvas:
    canvas = _Browser(_Page(size, title, port))
    canvas.url = canvas.widget.server.url
    print(f"Open {canvas.url} in a browser. Ctrl+C stops.", flush=True)
    return canvas
