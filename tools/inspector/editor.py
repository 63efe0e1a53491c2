"""`Editor`: a page on which to edit one render graph file, with a preview and its inspector."""

from base64 import b64encode
from threading import Lock
from typing import Any, Self

import msgspec

from deltaview.core.graph.base import pass_classes
from deltaview.core.graph.nodes import NODE_TYPES
from deltaview.core.renderer import Renderer
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.scene import Scene
from deltaview.errors import Error, InvalidValueError
from deltaview.files import PathLike
from deltaview.geometry import primitives
from deltaview.shaders import PBR, Unlit
from deltaview.tools.inspector import layout, site
from deltaview.tools.inspector.boards import render_board, summary_of
from deltaview.tools.inspector.draft import AnyChange, Draft
from deltaview.tools.inspector.inspector import Inspector
from deltaview.tools.serving import Server

_PREVIEW_SIZE = (640, 400)


class Editor:
    """Serves the page at `url`, on loopback, until `close()`. It writes `path` and no other file.

    The preview draws `scene`, by default a still life, from another thread: leave it alone meanwhile.
    Without a Vulkan device, all but the preview works.
    """

    def __init__(self, path: PathLike, scene: Scene | None = None, port: int = 0) -> None:
        self._draft = Draft(path)
        self._scene = _still_life() if scene is None else scene
        self._revision = 0
        self._inspector: Inspector | None = None
        self._editing, self._drawing = Lock(), Lock()
        layout.graphviz()  # a missing extra is the caller's error, not the page's
        calls = {"edit": self._edit, "preview": self._preview, "state": self._inspected}
        self._server = Server(site.application(self._opening, calls), port)
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def wait(self) -> None:
        """Block until another thread closes it, or until Ctrl+C."""
        self._server.wait()

    def close(self) -> None:
        """What is not saved is dropped."""
        self._server.close()
        with self._drawing:
            if self._inspector:
                self._inspector.close()
                self._inspector.renderer.close()

    def _opening(self) -> dict[str, Any]:
        catalog = [(name, summary_of("pass", made), True) for name, made in sorted(pass_classes().items())]
        catalog += [(name, summary_of(name, None), False) for name in NODE_TYPES]
        with self._editing:
            return {"title": self._draft.path.name, "catalog": catalog, "draft": self._shown(), "live": True}

    def _shown(self) -> dict[str, Any]:
        draft = self._draft
        can = {"modified": draft.modified, "undo": bool(draft.past), "redo": bool(draft.future)}
        return render_board(draft.graph()) | can | {"revision": self._revision}

    def _edit(self, request: dict[str, Any]) -> dict[str, Any]:
        """The answer is always the graph as it now is, with the reason if the request was `refused`."""
        with self._editing:
            try:
                if request.get("revision") != self._revision:
                    raise InvalidValueError(
                        "the graph was changed on another page, and is now shown as it is"
                    )
                if request.get("do") == "save" and self._draft.overtaken and not request.get("overwrite"):
                    return self._shown() | {"overtaken": True}
                self._obey(request)
            except (Error, msgspec.ValidationError) as error:
                return self._shown() | {"refused": str(error)}
            self._revision += 1
            return self._shown()

    def _obey(self, request: dict[str, Any]) -> None:
        match request.get("do"):
            case "undo":
                self._draft.undo()
            case "redo":
                self._draft.redo()
            case "save":
                self._draft.save()
            case _:
                self._draft.change(msgspec.convert(request, AnyChange))

    def _preview(self, request: dict[str, Any]) -> dict[str, Any]:
        with self._drawing:
            with self._editing:
                graph = self._draft.graph()
            if self._inspector is None:
                self._inspector = Inspector(Renderer(self._scene, _PREVIEW_SIZE), title=self._draft.path.name)
            renderer = self._inspector.renderer
            renderer.graph = graph
            camera = Camera.framing(self._scene, size=_PREVIEW_SIZE)
            frame = renderer.render(camera)
        return {"png": b64encode(frame._repr_png_()).decode(), "gpu_times": frame.stats.gpu_times}

    def _inspected(self, known: dict[str, Any]) -> dict[str, Any]:
        return self._inspector.state(known) if self._inspector else {}


def _still_life() -> Scene:
    """Colour, depth, a highlight and translucency, so that most passes have something to show."""
    scene = Scene(background="#14171d")
    copper = PBR(color="#d98a4e", metallic=0.6, roughness=0.3)
    scene.add(primitives.torus(0.75, 0.3), copper, name="torus")
    scene.add(
        primitives.sphere(0.62), PBR(color="#4e9be6", opacity=0.7), name="glass", position=(1.75, 0, -0.5)
    )
    scene.add(primitives.box(0.9), PBR(color="#5cc98c"), name="box", position=(-1.7, 0, 0.3))
    scene.add(primitives.sphere(0.18), Unlit(color="#fff4d6"), name="lamp")
    return scene
