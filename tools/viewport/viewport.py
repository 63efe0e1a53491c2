"""`Viewport`: the public face of the live view."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from deltaview.core.formats import load as load_file
from deltaview.core.frame import Frame, Stats
from deltaview.core.renderer import Renderer
from deltaview.core.scene.camera import Camera, as_size
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import ClosedError, InvalidTypeError, InvalidValueError, MissingExtraError, suggestion
from deltaview.files import PathLike, as_path
from deltaview.geometry.arrays import as_choice, as_flag, as_number
from deltaview.geometry.base import Geometry
from deltaview.tools.viewport import commands, gizmo, keys, navigation
from deltaview.tools.viewport.canvases import open_canvas
from deltaview.tools.viewport.events import EVENTS, Handler, as_callable, as_chord
from deltaview.tools.viewport.history import UndoStack
from deltaview.tools.viewport.selection import MODES, Selectable, Selected
from deltaview.tools.viewport.widgets import Widgets

if TYPE_CHECKING:
    from deltaview.tools.inspector import Inspector
    from deltaview.tools.viewport.session import Session

T = TypeVar("T")


class Viewport:
    """A live view of a scene, which draws when something has changed. Only `post` is for other threads.

    `scene` may also be anything that `Scene.add` takes. `camera` is moved by the mouse; by default it shows
    everything. `canvas` is `"window"`, `"qt"`, `"notebook"`, `"browser"`, `"offscreen"` or a canvas of
    rendercanvas; by default it is the first of the notebook, a running Qt application, a window and the
    browser that there is. `size` is in logical pixels. Unless `editable`, nothing is moved or changed.
    """

    def __init__(
        self,
        scene: Scene | Geometry,
        camera: Camera | None = None,
        canvas: Any = None,
        *,
        size: tuple[int, int] = (1100, 700),
        title: str = "deltaview",
        samples: int = 4,
        editable: bool = True,
        refine: bool = True,
    ) -> None:
        try:
            from deltaview.tools.viewport.session import Session  # loads Dear ImGui
        except ModuleNotFoundError as error:
            raise MissingExtraError("the viewport", "view") from error
        self.ui = Widgets()
        """Adds a program's own sliders, buttons and the like to the panel."""
        size, framed = as_size(size), camera is None
        scene = _as_scene(scene)
        camera = Camera.framing(scene, size=size) if camera is None else _as_camera(camera)
        renderer = Renderer(scene, size, samples)
        try:
            self._session = Session(self, renderer, camera, open_canvas(canvas, size, title), framed, title)
        except BaseException:
            renderer.close()
            raise
        for chord, binding in keys.standard(self, self._session).items():
            self._session.bind(chord, binding)
        self.editable, self.refine = editable, refine

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Viewport {'closed' if self.closed else self.url or 'open'}>"

    @property
    def widget(self) -> Any:
        """The canvas of rendercanvas: in Qt a `QWidget`, and in a notebook an ipywidget."""
        return self._session.canvas.widget

    @property
    def url(self) -> str | None:
        """The address of a viewport in the browser. Whoever has it can see and steer the view."""
        return self._session.canvas.url

    @property
    def renderer(self) -> Renderer:
        return self._session.renderer

    @property
    def scene(self) -> Scene:
        """Assigning keeps the camera and the options, but makes a new `renderer` and empties the history."""
        return self.renderer.scene

    @scene.setter
    def scene(self, scene: Scene | Geometry) -> None:
        self._open().replace_scene(_as_scene(scene))

    @property
    def camera(self) -> Camera:
        return self._session.camera

    @camera.setter
    def camera(self, camera: Camera) -> None:
        self._session.camera = _as_camera(camera)

    @property
    def selection(self) -> Selected:
        """A read-only mapping of objects to their selected control points, which are none for a whole object.

        Assign such a mapping, an object, several, or `None`.
        """
        return self._session.selection.get()

    @selection.setter
    def selection(self, chosen: Selectable) -> None:
        self._session.select(chosen)

    @property
    def select_mode(self) -> str:
        """What clicks and boxes select: `"object"`, `"vertex"`, `"edge"` or `"face"`.

        `selection` then has the vertices, and the geometry its `selected_edges` or `selected_faces`.
        """
        return self._session.selection.mode

    @select_mode.setter
    def select_mode(self, mode: str) -> None:
        self._open().editor.set_mode(as_choice(mode, MODES, "select_mode"))

    @property
    def modified(self) -> bool:
        """Whether undo has steps that have not been saved."""
        return self._session.document.modified

    @property
    def history(self) -> UndoStack:
        return self._session.history

    @property
    def playing(self) -> bool:
        """Whether `frame` handlers are called. Time passes too, if the scene has clips or this was set."""
        return self._session.playing

    @playing.setter
    def playing(self, playing: bool) -> None:
        self._session.playback.playing = as_flag(playing, "playing")

    @property
    def editable(self) -> bool:
        return self._session.editor.enabled

    @editable.setter
    def editable(self, editable: bool) -> None:
        self._session.editor.enabled = as_flag(editable, "editable")

    @property
    def gizmo(self) -> str | None:
        """The handles on what is selected: `"move"`, `"rotate"`, `"scale"` or `None`."""
        return self._session.editor.tool

    @gizmo.setter
    def gizmo(self, kind: str | None) -> None:
        self._session.editor.tool = as_choice(kind, (*gizmo.KINDS, None), "gizmo")

    @property
    def snap(self) -> bool:
        """Whether drags go in steps: of a power of ten that suits the zoom, of 15°, or of 0.1 in scale."""
        return self._session.editor.snap

    @snap.setter
    def snap(self, snap: bool) -> None:
        self._session.editor.snap = as_flag(snap, "snap")

    @property
    def soft_radius(self) -> float:
        """Points within this distance of selected ones, in the world's units, follow them in part."""
        return self._session.editor.soft_radius

    @soft_radius.setter
    def soft_radius(self, radius: float) -> None:
        self._session.editor.soft_radius = as_number(radius, "soft_radius", 0)

    @property
    def panel(self) -> bool:
        """Whether the panel is open or collapsed. Until this is set, it is open from 720 pixels of width."""
        return self._session.panel.is_open

    @panel.setter
    def panel(self, is_open: bool) -> None:
        self._session.panel.wanted_open = as_flag(is_open, "panel")

    @property
    def refine(self) -> bool:
        """Whether a still picture goes on improving for a moment."""
        return self._session.frames.refine

    @refine.setter
    def refine(self, refine: bool) -> None:
        self._session.frames.refine = as_flag(refine, "refine")

    @property
    def hud(self) -> str:
        """What is on the picture: `"status"`, `"keys"` too, or with `"off"` only errors; no panel."""
        return self._session.detail

    @hud.setter
    def hud(self, detail: str) -> None:
        self._session.detail = as_choice(detail, ("status", "keys", "off"), "hud")

    @property
    def frame_count(self) -> int:
        """How many frames have been rendered."""
        return self._session.frames.count

    @property
    def stats(self) -> Stats:
        """Those of the last frame that showed a change."""
        return self._session.frames.stats

    @property
    def error(self) -> str | None:
        """What is shown over the last good frame: a broken file or shader, or a handler's exception."""
        return self._session.error or None

    @property
    def closed(self) -> bool:
        return self._session.closed

    @overload
    def on(self, event: str, handler: Handler) -> Handler: ...
    @overload
    def on(self, event: str) -> Callable[[Handler], Handler]: ...
    def on(self, event: str, handler: Handler | None = None) -> Any:
        """Call `handler(Event)` before the viewport reacts. Returning `True` consumes input or a pick.

        Without a handler, this is a decorator. `events.EVENTS` lists the names.
        """
        if event not in EVENTS:
            raise InvalidValueError(f"there is no event {event!r}; {suggestion(str(event), EVENTS)}")
        if handler is None:
            return partial(self.on, event)
        self._session.handlers[event] += (as_callable(handler, "handler"),)
        return handler

    def off(self, event: str, handler: Handler) -> None:
        handlers = self._session.handlers
        if handler not in handlers.get(str(event), ()):
            raise InvalidValueError(f"{handler!r} is not a handler of {event!r}")
        handlers[event] = tuple(other for other in handlers[event] if other != handler)

    def bind(self, key: str, label: str, action: Callable[[], object]) -> None:
        """Have a key such as `"e"` or `"ctrl+shift+d"` call `action`, and list it on screen as `label`."""
        self._session.bind(as_chord(key), keys.Binding(str(label), as_callable(action, "action")))

    def post(self, work: Callable[..., T], /, *arguments: Any, **keywords: Any) -> "Future[T]":
        """From any thread: have `work` called with these arguments between frames, in the order of posting.

        Waiting for the future paces a worker. It is cancelled if the viewport closes first.
        """
        return self._session.posts.add(partial(as_callable(work, "what is posted"), *arguments, **keywords))

    def update(self) -> bool:
        """One step for a loop of your own: take events, and draw if need be. False once it is closed."""
        self._session.step()
        return not self.closed

    def run(self) -> None:
        """Block until the window is closed, or Ctrl+C. In a notebook, show the widget and return."""
        self._open().canvas.run()

    def close(self) -> None:
        """Close the canvas and the renderer. The scene stays usable, and closing again does nothing."""
        self._session.canvas.close()

    def watch(self, path: PathLike, load: Callable[[Path], Scene] = load_file) -> None:
        """Take the scene to be that file's, and replace it with `load(path)` when the file changes.

        The files that it names are followed too. If there are edits, the user is asked first.
        """
        file, load = as_path(path).absolute(), as_callable(load, "load")
        self._open().document.follow(file, lambda path: _as_scene(load(path)))

    def save(self, path: PathLike) -> None:
        """Write the scene as `.dv`, after which Ctrl+S goes there too, or export it in another format."""
        self._open().document.store(as_path(path).absolute())

    def inspect(self, port: int = 0) -> "Inspector":
        """Print the address of a page that follows this view, until either is closed. See `dv.Inspector`."""
        from deltaview.tools.inspector import Inspector

        inspector = Inspector(self.renderer)
        try:
            print(f"Open {inspector.serve(port)} in a browser for the inspector.", flush=True)
        except BaseException:
            inspector.close()
            raise
        self.on("scene", lambda _: None if inspector.closed else inspector.follow(self.renderer))
        self.on("close", lambda _: inspector.close())
        self._session.inspector = inspector
        return inspector

    def snapshot(self) -> Frame:
        """The picture as it is now, with nothing written over it."""
        return self._open().snapshot()

    def notify(self, message: str) -> None:
        """Show a line for a few seconds."""
        self._session.messages.notify(" ".join(str(message).split()))

    def frame_all(self) -> None:
        """With clips, all of their motion."""
        self._session.frame_all()

    def frame_selection(self) -> None:
        """Or everything, if nothing is selected. The camera only slides over to a single point."""
        box = self._session.selection.bounds()
        if box is None:
            self.frame_all()
        elif (box[0] == box[1]).all():
            navigation.pan(self.camera, box[0] - self.camera.target)
        else:
            self._session.frame(box)
        self._session.stand_back()

    def look_from(self, side: str) -> None:
        """`"front"`, `"right"` or `"top"`."""
        navigation.look_from(self.camera, as_choice(side, tuple(navigation.SIDES), "side"), self.scene.up)
        self._session.stand_back()

    @contextmanager
    def editing(self, label: str, *things: Geometry | Object) -> Iterator[None]:
        """Make one step of undo of what the block does to these geometries, transforms and the selection.

        It keeps only the rows that change. If the block raises, they are put back.
        """
        with self.history.recording(label, things, self._session.remember_selection):
            yield
        self._session.edited(label)

    def extrude(self, distance: float | None = None) -> None:
        """Lift the selected faces along their normals, by default by half their mean side."""
        commands.extrude(self._open(), None if distance is None else as_number(distance, "distance"))

    def delete(self) -> None:
        """Delete what is selected. Objects stay in the scene, hidden, for as long as this can be undone."""
        commands.delete(self._open())

    def undo(self) -> None:
        commands.undo_or_redo(self._session, "undo")

    def redo(self) -> None:
        commands.undo_or_redo(self._session, "redo")

    def _open(self) -> "Session":
        if self.closed:
            raise ClosedError("this viewport has been closed")
        return self._session

    def _ipython_display_(self) -> None:
        self._session.canvas.display(repr(self))


def _as_scene(what: Any) -> Scene:
    if isinstance(what, Scene):
        return what
    if what is None:
        raise InvalidTypeError("a viewport shows a scene or a geometry, not None")
    scene = Scene()
    scene.add(what)
    return scene


def _as_camera(camera: object) -> Camera:
    if not isinstance(camera, Camera):
        raise InvalidTypeError(f"camera must be a dv.Camera, not {camera!r}")
    return camera
