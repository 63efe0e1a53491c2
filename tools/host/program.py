"""The host as a program: its arguments, its exit status, and the loop of watch mode."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from deltaview.tools.host import wire

if TYPE_CHECKING:
    from deltaview.tools.host.server import RenderHost

USAGE = "Usage: deltaview host --request PATH [--watch] [--poll-ms N]"
HELP = f"""{USAGE}

Render the request of a RenderHost client. Also installed as feather-blender-renderhost.

  --request PATH  The request's JSON file.
  --watch         Stay alive, and render whenever the request or its manifest changes.
  --poll-ms N     How often to look for changes while idle: 10 to 5000, by default 33.
  --help, -h      Show this text."""

_BUSY_SECONDS = 1.0  # after a frame, another request is likely
_BUSY_POLL = 0.0003
_FIRST_RETRY, _LAST_RETRY = 0.1, 2.0


class _UsageError(Exception):
    pass


@dataclass
class _Arguments:
    request: str = ""
    watch: bool = False
    poll_ms: int = 33
    help: bool = False


def main() -> None:
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    try:
        options = _parse(arguments)
    except _UsageError as error:
        print(error, USAGE, sep="\n", file=sys.stderr)
        return 2
    if options.help:
        print(HELP)
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    out = sys.stdout
    try:
        from deltaview.tools.host.server import RenderHost

        # What a project's passes print must not land among the events.
        with (
            redirect_stdout(sys.stderr),
            closing(RenderHost(Path(options.request).absolute(), out)) as server,
        ):
            return _watch(server, options.poll_ms / 1000, out) if options.watch else _once(server)
    except (KeyboardInterrupt, BrokenPipeError):
        return 0 if options.watch else 1


def _parse(arguments: Sequence[str]) -> _Arguments:
    """The protocol is stricter than any parsing library: no `--flag=value`, and no abbreviations."""
    options, words = _Arguments(), iter(arguments)
    for word in words:
        match word:
            case "--watch":
                options.watch = True
            case "--help" | "-h":
                options.help = True
            case "--request":
                options.request = next(words, "")
            case "--poll-ms":
                value = next(words, "")
                if not (value.isdecimal() and len(value) < 10 and 10 <= int(value) <= 5000):
                    raise _UsageError("--poll-ms needs an integer from 10 to 5000.")
                options.poll_ms = int(value)
            case "--train":
                raise _UsageError("--train is not supported: this host only renders.")
            case _:
                raise _UsageError(f"Unknown argument: {word}")
    if not options.help and not options.request.strip():
        raise _UsageError("--request PATH is required.")
    return options


def _once(server: "RenderHost") -> int:
    try:
        while server.iterate(bounded=True):
            pass
    except Exception as error:
        server.report(error)
        return 1
    return 0


def _tether() -> threading.Thread:
    """A thread that ends when stdin does.

    It reads a private copy. On Windows, loading a DLL inspects stdin, and would wait behind the read.
    """
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    thread = threading.Thread(target=os.read, args=(pipe, 1), daemon=True)
    thread.start()
    return thread


def _watch(server: "RenderHost", idle_poll: float, out: TextIO) -> int:
    from deltaview.tools.host.events import emit, is_validation

    tether = _tether() if wire.TETHER_VARIABLE in os.environ else None
    emit(out, "ready", {"requestPath": str(server.request_path)})
    due, retry, busy_until = math.inf, _FIRST_RETRY, 0.0
    while tether is None or tether.is_alive():
        if server.changed():
            due, retry = 0.0, _FIRST_RETRY
        now = time.monotonic()
        if now < due:
            time.sleep(min(_BUSY_POLL if now < busy_until else idle_poll, due - now))
            continue
        try:
            due = 0.0 if server.iterate() else math.inf
            retry, busy_until = _FIRST_RETRY, time.monotonic() + _BUSY_SECONDS
        except Exception as error:
            gone = not server.request_path.exists()
            if not gone:
                server.report(error)
            due = math.inf if gone or is_validation(error) else time.monotonic() + retry
            retry = min(2 * retry, _LAST_RETRY)
    return 0
