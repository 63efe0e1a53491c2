"""Running a host and talking to it. The Blender add-on ships this file."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import uuid
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from . import client, wire
from .client import FrameData, Json, SceneData


class HostProcess:
    """A host in watch mode.

    `events` receives each event as a (name, value) pair. Other output comes as `text`, and `exit` is last.
    """

    def __init__(self, command: Sequence[str], request: Path, *options: str) -> None:
        self.events: SimpleQueue[tuple[str, Json]] = SimpleQueue()
        self.process = subprocess.Popen(
            [*command, "--request", str(request), "--watch", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {wire.TETHER_VARIABLE: "1"},
            encoding="utf-8",
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def close(self) -> None:
        if sys.platform == "win32" and self.process.stdin:  # where `terminate` gives it no time to clean up
            self.process.stdin.close()
        else:
            self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.process.kill()
        self._listener.join(5)  # a process that the host started may still hold its output open

    def _listen(self) -> None:
        with self.process:
            for line in self.process.stdout or ():
                try:
                    event = json.loads(line)
                    self.events.put((event["event"], event["value"]))
                except (ValueError, LookupError, TypeError):
                    self.events.put(("text", {"message": line.rstrip()}))
        self.events.put(("exit", {"status": self.process.returncode}))


class Connection:
    """One view, with its own host and folder of files. Both go when it is closed or dropped.

    Scene and graph keep one generation, so that either can be replaced without writing the other again.
    """

    def __init__(self, command: Sequence[str], temporary: str | None = None) -> None:
        self.result: Json = {}  # the value of the last `frame` or `progress` event
        self.error = ""  # why the host has not drawn the newest request
        self.running = True
        self.folder = Path(tempfile.mkdtemp(prefix="deltaview-", dir=temporary))
        self._names = {"generationId": str(uuid.uuid4()), "viewId": "view"}
        self._request_id = 0
        self._scene: SceneData | None = None
        self._graph: Json = {}
        self._last_words = ""
        try:
            self._host = HostProcess(command, self.folder / "request.json")
        except OSError as error:
            self.folder.rmdir()
            raise OSError(f"cannot start the host with {command[0]}: {error.strerror}") from error
        self.close = weakref.finalize(self, _close, self._host, self.folder)

    def send_scene(self, scene: SceneData) -> bool:
        """Write the scene unless it is the last one again; says whether it did. Meshes count by identity."""
        if scene == self._scene:
            return False
        client.write_scene(self.folder / "scene.featherscene", *scene.encode(self._names["generationId"]))
        self._scene = scene
        return True

    def send_graph(self, graph: Json) -> bool:
        if graph == self._graph:
            return False
        client.write_json(self.folder / "graph.json", graph | self._names)
        self._graph = graph
        return True

    def request(self, **keys: Any) -> None:
        """Ask for a frame; `keys` are the request's, and at least `width`, `height` and `viewProjection`."""
        self._request_id += 1
        paths = {"scenePath": "scene.featherscene", "graphPath": "graph.json", "outputPath": "frame"}
        header = {"schemaVersion": 1, "requestId": self._request_id}
        client.write_json(self.folder / "request.json", header | self._names | paths | keys)

    @property
    def has_news(self) -> bool:
        return not self._host.events.empty()

    @property
    def answered(self) -> bool:
        return self.result.get("requestId") == self._request_id

    @property
    def completed(self) -> bool:
        return self.answered and bool(self.result["completed"])

    def receive(self, timeout: float) -> bool:
        """Take in the host's events, waiting up to `timeout` seconds for each; says whether a frame came."""
        published = False
        with suppress(Empty):
            while True:
                event, value = self._host.events.get(timeout=timeout)
                if event in ("frame", "progress"):
                    self.result, self.error = value, value["buildError"]
                    published |= event == "frame"
                elif event == "diagnostic" and value["context"]["stage"] == "host":
                    self.error = value["message"]
                elif event == "text":
                    self._last_words = value["message"]
                elif event == "exit":
                    self.running = False
                    self.error = f"the host ended with status {value['status']}: {self._last_words}"
                if self.answered or self.error:
                    timeout = 0
        return published

    def frame(self) -> FrameData:
        return client.read_frame(self.folder / "frame")


def _close(host: HostProcess, folder: Path) -> None:
    host.close()
    shutil.rmtree(folder, ignore_errors=True)
