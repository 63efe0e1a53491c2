"""The page: one file with its style, script and data inside, and the application that serves it."""

import asyncio
import json
from collections.abc import Callable, Mapping
from importlib.resources import files
from string import Template
from typing import Any

from deltaview.errors import Error, InvalidValueError
from deltaview.tools.inspector import layout
from deltaview.tools.serving import Application, Message, Receive, Send, respond

Call = Callable[[dict[str, Any]], dict[str, Any]]

_SCRIPTS = ("elements", "board", "timeline", "details", "dependencies", "fields", "passes", "editing", "main")
_MOST_REQUEST_BYTES = 1 << 20


def page(state: dict[str, Any]) -> str:
    """`state` is JSON in which no name can end the element that holds it."""
    folder = files(__package__) / "page"

    def text(name: str) -> str:
        return (folder / name).read_text(encoding="utf-8")

    sizes = {"head": layout.HEAD, "row": layout.ROW, "foot": layout.FOOT}
    return Template(text("index.html")).substitute(
        style=text("style.css"),
        script="\n".join(text(f"{name}.js") for name in _SCRIPTS),
        state=json.dumps(state | {"sizes": sizes}).replace("<", "\\u003c"),
    )


def application(state: Callable[[], dict[str, Any]], calls: Mapping[str, Call]) -> Application:
    """Serves the page, and answers each of `calls`, from JSON to JSON, at its name and in a thread."""

    async def serve(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        method, name = scope["method"], scope["path"][1:]
        try:
            if (method, name) == ("GET", ""):
                await respond(send, page(await asyncio.to_thread(state)), "text/html")
            elif method == "POST" and name in calls:
                answer = await asyncio.to_thread(calls[name], await _request(receive))
                await respond(send, json.dumps(answer), "application/json")
            else:
                await respond(send, "There is no such page.", status=404)
        except Error as error:
            await respond(send, str(error).encode(errors="replace"), "text/plain; charset=utf-8", status=400)

    return serve


async def _request(receive: Receive) -> dict[str, Any]:
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body", False)
        if len(body) > _MOST_REQUEST_BYTES:
            raise InvalidValueError(f"a request holds at most {_MOST_REQUEST_BYTES:,} bytes")
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):
        raise InvalidValueError("a request is a JSON object")
    return request
