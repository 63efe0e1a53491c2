"""Serving an ASGI application to this machine's user, and to no other user or web page."""

import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any, Self

from deltaview.errors import InvalidValueError, MissingExtraError
from deltaview.geometry.arrays import as_number

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

_LOOPBACK = "127.0.0.1"
_OWN_NAMES = (_LOOPBACK.encode(), b"localhost")
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"same-origin"),  # the address holds the token
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


class Server:
    """Serves `application` at `url`, on loopback and from a thread of its own, until `close()`.

    The first part of every path is a new random token, which the application does not see, so its pages
    use relative links. It is handed only the requests and websockets that have the token, a loopback name
    as `Host` (against DNS rebinding) and either no `Origin` or that very host's. The port in `Host` is
    free, so that a tunnel may change it. Port 0 takes any that is unused.
    """

    def __init__(self, application: Application, port: int = 0) -> None:
        try:
            import uvicorn
        except ImportError:
            raise MissingExtraError("serving a page", "view") from None
        try:
            listener = socket.create_server((_LOOPBACK, int(as_number(port, "port", 0, 65535))))
        except OSError as error:
            raise InvalidValueError(f"cannot listen on port {port}: {error}") from None
        self._application, self._listener = application, listener
        self._token = secrets.token_urlsafe(24)
        self.port: int = listener.getsockname()[1]
        self.url = f"http://{_LOOPBACK}:{self.port}/{self._token}/"
        config = uvicorn.Config(
            self._guarded,
            interface="asgi3",
            lifespan="off",
            ws="websockets-sansio",
            ws_per_message_deflate=False,
            proxy_headers=False,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def wait(self) -> None:
        """Block until another thread closes it, or until Ctrl+C."""
        while self._thread.is_alive():
            self._thread.join(0.2)  # on Windows, Ctrl+C is noticed only between waits

    def close(self) -> None:
        """Drop all connections and free the port. Closing again does nothing."""
        self._server.should_exit = True
        if threading.current_thread() is not self._thread:
            self._thread.join()
            self._listener.close()  # Uvicorn may leave it open if it is stopped while it starts

    async def _guarded(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"")
        token, slash, path = scope["path"][1:].partition("/")
        if (
            secrets.compare_digest((token + slash).encode(), f"{self._token}/".encode())
            and host.partition(b":")[0] in _OWN_NAMES
            and headers.get(b"origin") in (None, b"http://" + host)
        ):
            await self._application({**scope, "path": f"/{path}"}, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await respond(send, "Open the whole address that deltaview printed.", status=403)


async def respond(send: Send, body: str | bytes, content_type: str = "text/plain", status: int = 200) -> None:
    """Answer a request. Text is sent as UTF-8."""
    if isinstance(body, str):
        body, content_type = body.encode(), f"{content_type}; charset=utf-8"
    headers = [(b"content-type", content_type.encode()), *_HEADERS]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
