"""`GraphEditor`: a page on which to edit one render graph file, with a preview and its inspector."""

from base64 import b64encode
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from threading import Lock
from traceback import extract_tb
from typing import Any, Self

import msgspec

from deltaview.core.graph.base import pass_classes
from deltaview.core.graph.executor import naming, note_for
from deltaview.core.graph.model import RenderGraph
from deltaview.core.graph.nodes import NODE_TYPES
from deltaview.core.renderer import Renderer
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.scene import Scene
from deltaview.errors import Error, FileError, InvalidValueError
from deltaview.files import FileWatch, PathLike
from deltaview.geometry import primitives
from deltaview.shaders import PBR, Unlit
from deltaview.tools.inspector import layout, site
from deltaview.tools.inspector.boards import render_board, summary_of
from deltaview.tools.inspector.draft import Draft
from deltaview.tools.inspector.graph_changes import AnyChange
from deltaview.tools.inspector.inspector import Inspector
from deltaview.tools.pass_files import define_passes
from deltaview.tools.serving import Server

_PREVIEW_SIZE = (640, 400)


class GraphEditor:
    """Serves the page at `url`, on loopback, until `close()`. It writes `path`, and a recovery file.

    The preview draws `scene`, by default a still life, from another thread: leave it alone meanwhile.
    Without a Vulkan device, all but the preview works. `passes` are Python files, which are run now and
    whenever they change.
    """

    def __init__(
        self, path: PathLike, scene: Scene | None = None, port: int = 0, passes: Iterable[PathLike] = ()
    ) -> None:
        self._passes = [Path(file).absolute() for file in passes]
        self._python, self._slang = FileWatch(), FileWatch()
        self._python.add(self._passes)
        define_passes(self._passes)
        self._python_error = ""
        self._reloads = 0
        self._draft = Draft(path)
        self._scene = _still_life() if scene is None else scene
        self._revision = 0
        self._inspector: Inspector | None = None
        self._editing, self._drawing = Lock(), Lock()
        layout.graphviz()  # a missing extra is the caller's error, not the page's
        calls = {"edit": self._edit, "preview": self._preview, "watch": self._watch}
        calls |= {name: partial(self._ask_inspector, name) for name in ("state", "object")}
        self._server = Server(site.application(self._opening, calls), port)
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def has_unsaved_edits(self) -> bool:
        return self._draft.edited

    def wait(self) -> None:
        """Block until another thread closes it, or until Ctrl+C."""
        self._server.wait()

    def close(self) -> None:
        """What is not saved stays in the recovery file."""
        self._server.close()
        with self._drawing:
            if self._inspector:
                self._inspector.close()
                self._inspector.renderer.close()

    def _opening(self) -> dict[str, Any]:
        with self._editing:
            self._poll()
            return {"title": self._draft.path.name, "draft": self._shown(), "live": True}

    def _shown(self) -> dict[str, Any]:
        draft = self._draft
        board = render_board(draft.graph())
        board["problems"] += [{"message": self._python_error}] * bool(self._python_error)
        catalog = [(name, summary_of("pass", made), True) for name, made in sorted(pass_classes().items())]
        return board | {
            "catalog": catalog + [(name, summary_of(name, None), False) for name in NODE_TYPES],
            "modified": draft.modified,
            "undo": bool(draft.past),
            "redo": bool(draft.future),
            "outside": draft.outside,
            "recoverable": bool(draft.recoverable),
            "revision": self._revision,
            "reloads": self._reloads,
        }

    def _poll(self) -> None:
        """Take up edits to the passes' files."""
        self._reloads += self._slang.changed()
        if self._python.changed():
            self._reloads, self._python_error = self._reloads + 1, ""
            try:
                define_passes(self._passes)
            except FileError as error:
                self._python_error = str(error)

    def _watch(self, known: dict[str, Any]) -> dict[str, Any]:
        """The graph, if anything but this page's own changes has made what it shows out of date."""
        with self._editing:
            self._poll()
            now = {"revision": self._revision, "reloads": self._reloads, "outside": self._draft.outside}
            return {} if known == now else self._shown()

    def _edit(self, request: dict[str, Any]) -> dict[str, Any]:
        """The answer is always the graph as it now is, with the reason if the request was `refused`."""
        with self._editing:
            draft, verb = self._draft, request.get("do")
            try:
                if request.get("revision") != self._revision:
                    raise InvalidValueError(
                        "the graph was changed on another page, and is now shown as it is"
                    )
                if verb == "save" and draft.outside == "changed" and not request.get("overwrite"):
                    return self._shown() | {"overtaken": True}
                if verb in ("undo", "redo", "save", "reload", "recover", "discard"):
                    getattr(draft, verb)()
                else:
                    draft.change(msgspec.convert(request, AnyChange))
            except (Error, msgspec.ValidationError) as error:
                return self._shown() | {"refused": str(error)}
            self._revision += 1
            try:
                draft.keep()
            except FileError as error:
                return self._shown() | {"warning": f"Unsaved edits cannot be recovered: {error}"}
            return self._shown()

    def _preview(self, request: dict[str, Any]) -> dict[str, Any]:
        """A picture, or the `failure` that took its place."""
        with self._drawing:
            with self._editing:
                graph = self._draft.graph()
            try:
                return self._draw(graph)
            except Exception as error:  # users' passes can raise anything
                return {"failure": self._described(error, graph)}

    def _draw(self, graph: RenderGraph) -> dict[str, Any]:
        plan = graph.compile()
        for step in plan.steps:
            with naming(step):
                self._follow(step.action.files)  # before they are read, so that no edit is missed
                step.action.prepare(step, plan.resources)
                self._follow(step.action.files)
        if self._inspector is None:
            self._inspector = Inspector(Renderer(self._scene, _PREVIEW_SIZE), title=self._draft.path.name)
        renderer = self._inspector.renderer
        renderer.graph = graph
        frame = renderer.render(Camera.framing(self._scene, size=_PREVIEW_SIZE))
        return {"png": b64encode(frame._repr_png_()).decode(), "gpu_times": frame.stats.gpu_times}

    def _follow(self, files: list[Path]) -> None:
        with self._editing:
            self._slang.add(files)

    def _described(self, error: Exception, graph: RenderGraph) -> dict[str, Any]:
        """As a problem of the node that raised it, with the last line of the user's that it passed."""
        steps, notes = () if graph.problems() else graph.compile().steps, getattr(error, "__notes__", ())
        lines = [line for line in extract_tb(error.__traceback__) if Path(line.filename) in self._passes]
        message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        return {
            "message": message
            + "".join(f" ({Path(line.filename).name}, line {line.lineno})" for line in lines[-1:]),
            "node": next((step.node for step in steps if note_for(step) in notes), None),
        }

    def _ask_inspector(self, name: str, request: dict[str, Any]) -> dict[str, Any]:
        return self._inspector.calls[name](request) if self._inspector else {}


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
