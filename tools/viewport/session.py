"""A viewport's turn of the loop: take events, run what is due, and draw only if something changed."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from deltaview.core.frame import Frame
from deltaview.core.picking import Hit
from deltaview.core.renderer import Renderer
from deltaview.core.scene import services
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.camera_snapshot import snapshot, unchanged
from deltaview.core.scene.scene import Scene
from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array
from deltaview.tools.viewport import navigation
from deltaview.tools.viewport.canvases.base import Canvas
from deltaview.tools.viewport.document import Document
from deltaview.tools.viewport.editor import Editor
from deltaview.tools.viewport.events import EVENTS, INPUTS, Event, Handler, translated
from deltaview.tools.viewport.frames import FrameSource
from deltaview.tools.viewport.history import UndoStack
from deltaview.tools.viewport.hud import Hud, HudContent, summary
from deltaview.tools.viewport.keys import Binding, KeyRepeat, Rows, listing
from deltaview.tools.viewport.layer.compositing import Compositor, Sprite
from deltaview.tools.viewport.layer.painter import Painter
from deltaview.tools.viewport.messages import Messages
from deltaview.tools.viewport.outline import SelectionOutline
from deltaview.tools.viewport.panel.window import Panel
from deltaview.tools.viewport.playback import Playback
from deltaview.tools.viewport.pointer import Pointer
from deltaview.tools.viewport.posts import PostQueue
from deltaview.tools.viewport.selection import Selectable, Selected, Selection

if TYPE_CHECKING:
    from deltaview.tools.inspector import Inspector
    from deltaview.tools.viewport.viewport import Viewport

_CHORES_EVERY, _FIGURES_EVERY, _BUSY_FOR, _LONGEST_STEP = 0.25, 0.2, 3.0, 0.1  # seconds
_BLANK = (33, 36, 41, 255)


class Session:
    """Nothing that goes wrong in a turn ends the loop: it is logged, and shown over the last good frame."""

    def __init__(
        self,
        viewport: "Viewport",
        renderer: Renderer,
        camera: Camera,
        canvas: Canvas,
        framed: bool,
        title: str,
    ) -> None:
        self.viewport, self.camera, self.canvas = viewport, camera, canvas
        self.frames, self.selection = FrameSource(renderer), Selection(renderer)
        self.playback, self.history = Playback(renderer.scene), UndoStack()
        self.pointer, self.editor = Pointer(self), Editor(self)
        self.messages, self.posts = Messages(), PostQueue()
        self._painter, self._compositor, self._outline = Painter(), Compositor(), SelectionOutline()
        self.hud, self.panel = Hud(self._painter), Panel(self, self._painter)
        self.handlers: dict[str, tuple[Handler, ...]] = dict.fromkeys(EVENTS, ())
        self.bindings: dict[str, Binding] = {}
        self.document = Document(self, title)
        self.inspector: Inspector | None = None
        self.detail = "status"
        self.picked: Hit | None = None
        """What the last click was on."""
        self.edits = 0
        """How many have been made, undone or redone."""
        self.figures = self.frames.stats
        """The statistics on show, which change slowly enough to be read."""
        self._framed = snapshot([camera]) if framed else []
        """The default camera's snapshot. If it is untouched at the first frame, it is framed again."""
        self._ratio, self._repeat = 1.0, KeyRepeat()
        self._listing: Rows = ()
        self._status = summary(self.figures)
        self._loading = canvas.has_user and canvas.url is None  # a page says so by itself
        self._wanted = False  # whether the canvas needs drawing
        self._stepped = False  # whether playback has made a step that is yet to be drawn
        self._last_step = perf_counter()
        self._chores_at = self._figures_at = self._busy_until = 0.0
        canvas.connect(self._tick, self._draw, self._handle)

    @property
    def renderer(self) -> Renderer:
        return self.frames.renderer

    @property
    def closed(self) -> bool:
        return self.canvas.closing

    @property
    def playing(self) -> bool:
        return self.playback.advancing or (self.playback.playing is None and bool(self.handlers["frame"]))

    def frame(self, box: Array | None) -> None:
        """Show a box in the middle of the picture, clear of the panel, colour bars and axes."""
        width, height = (max(side, 1) for side in self.canvas.size)
        size = width / self.canvas.ratio, height / self.canvas.ratio
        wide, high = services.free_share(self.renderer.scene, size, 1)
        self.camera.frame(
            box, width / height, (min(wide, max(1 - 1.85 * self.panel.width / width, 1 / 3)), high)
        )

    def frame_all(self) -> None:
        self.playback.refresh()
        self.frame(self.playback.bounds())

    @property
    def picture_size(self) -> tuple[int, int]:
        """That of the last good frame, which the canvas stretches if no newer one could be drawn."""
        shown = self.frames.shown
        return self.canvas.size if shown is None else (shown.pixels.shape[1], shown.pixels.shape[0])

    @property
    def error(self) -> str:
        return "\n".join(
            [*self.messages.errors.values(), *(() if self.closed else self.renderer.shader_errors)]
        )

    def step(self) -> None:
        if not self.closed:
            self.canvas.poll()
        if self._wanted and not self.closed:
            self.canvas.draw_now()

    def emit(self, event: Event) -> bool:
        """Whether a handler consumed it. Only input and picks can be: the rest has already happened."""
        answers = (self.messages.attempt("handler", handler, event) for handler in self.handlers[event.type])
        return any(answer is True and event.type in (*INPUTS, "pick") for answer in answers)

    def perform(self, action: Callable[..., object], *arguments: object) -> None:
        """Do what the user asked for with a key, the mouse or the panel."""
        before = snapshot([self.camera])
        self.messages.attempt("handler", action, *arguments)
        if self.camera.height is not None and not (self.closed or unchanged(before, snapshot([self.camera]))):
            self.messages.attempt("draw", self.stand_back)

    def stand_back(self) -> None:
        """Take an orthographic camera out of the scene, which it would cut open."""
        if self.camera.height is not None:
            navigation.stand_back(self.camera, self.renderer.engine.bounds())

    def select(self, chosen: Selectable, elements: Selected | None = None) -> None:
        before = self.selection.get()
        self.selection.set(chosen, elements)
        now, self.frames.wants_ids = self.selection.get(), len(self.selection.outlined) > 0
        if now.keys() != before.keys() or not all(np.array_equal(now[obj], before[obj]) for obj in now):
            self.editor.plane = None
            self.emit(Event("select", selection=now))

    def remember_selection(self) -> Callable[[], None]:
        """What selects again what is selected now, less any objects that have been removed."""
        selected, elements, mode = self.selection.get(), self.selection.elements(), self.selection.mode

        def restore() -> None:
            kept = {obj: points for obj, points in selected.items() if obj in self.renderer.scene}
            self.select(kept, elements if mode == self.selection.mode else None)

        return restore

    def end_open_edits(self) -> None:
        """Cancel a drag in the picture, and make a step of undo of one in the panel."""
        self.pointer.cancel()
        self.editor.commit()

    def edited(self, label: str, finished: bool = True) -> None:
        self.edits += 1
        if self.handlers["edit"]:
            self.emit(Event("edit", selection=self.selection.get(), label=label, finished=finished))

    def bind(self, chord: str, binding: Binding) -> None:
        self.bindings[chord], self._listing = binding, ()
        self.canvas.claim_keys(self.bindings)

    def open_inspector(self) -> None:
        if self.inspector is None or self.inspector.closed:
            self.inspector = self.viewport.inspect()
        self.canvas.open_link(url := str(self.inspector.url))
        self.messages.notify(f"The inspector is at {url}")

    def snapshot(self) -> Frame:
        frames = self.frames
        if not all(self.canvas.size):
            raise InvalidValueError("the viewport has no area, and so no picture")
        self._advance(streaming=False)
        self._wanted = True
        assert frames.shown is not None
        return replace(frames.shown, pixels=self._compositor.unpainted(frames.shown.pixels))

    def replace_scene(self, scene: Scene) -> None:
        old = self.renderer
        new = Renderer(scene, old.size, old.samples, old.graph)
        new.schedule = old.schedule
        for name in old.options.columns:
            setattr(new.options, name, getattr(old.options, name))
        for name in ("grid", "axes", "on_faces"):
            setattr(new.overlays, name, getattr(old.overlays, name))
        self.end_open_edits()
        self.selection.hover(None)
        self.select(None)
        self.document.leave()
        self.editor.remove_deleted()
        self.history.clear()
        self.document.mark_saved()
        playing, mode = self.playback.playing, self.selection.mode
        self.frames.switch_to(new)
        self.selection, self.playback = Selection(new), Playback(scene)
        self.playback.playing, self.picked = playing, None
        self.panel.follow_new_scene()
        self.selection.mode = mode
        self.emit(Event("scene"))

    def _handle(self, raw: dict[str, Any]) -> None:
        kind = raw["event_type"]
        if kind == "close":
            self._close()
        elif kind == "pointer_leave":
            self.selection.hover(None)
            self.panel.leave()
            self.pointer.handle = self.pointer.handle if self.pointer.pressed else None
        elif kind == "focus_out":
            self._repeat.note(None)
        elif kind == "resize":
            self.emit(Event("resize", *self.canvas.size))
        elif kind in INPUTS or kind == "char":
            self._busy_until = perf_counter() + _BUSY_FOR
            if kind in ("pointer_down", "key_down"):
                self.messages.errors.pop("handler", None)
            event = translated(raw, self.canvas.ratio)
            taken = self.panel.takes(event)
            if kind.startswith("key"):
                self._repeat.note(None if taken else event)
            if not taken and kind != "char":
                self._deliver(event)

    def _deliver(self, event: Event) -> None:
        if not (self.emit(event) or self.closed):
            self.perform(self._react, event)

    def _react(self, event: Event) -> None:
        if event.type == "key_down" and event.chord in self.bindings:
            self.bindings[event.chord].action()
        elif not event.type.startswith("key") and self.frames.pickable and "draw" not in self.messages.errors:
            if self.renderer.size != self.canvas.size and all(self.canvas.size):  # picks go by the last frame
                self.snapshot()
            self.pointer.react(event)

    def _tick(self) -> None:
        now = perf_counter()
        if self.posts.waiting:
            self._busy_until = now + _BUSY_FOR
            self.posts.run(lambda error: self.messages.report("handler", error))
        if held := self._repeat.due(now):
            self._busy_until = now + _BUSY_FOR
            self._deliver(held)
        chores, playing = now >= self._chores_at, self.playing
        if chores and not self.closed:
            self._chores_at = now + _CHORES_EVERY
            self.messages.attempt("file", self._do_chores)
        if not self.closed and self.document.continue_recovery():
            self._busy_until = now + _BUSY_FOR
        if not playing:
            self._last_step = now
        elif not (self._stepped or self.closed):  # one step for each frame that is drawn
            self._play(now)
        if self.closed:
            return
        # What could not be drawn stays pending, and is tried again only now and then.
        if all(self.canvas.size) and (chores or "draw" not in self.messages.errors):
            self.messages.attempt("draw", self._look_for_work, now, playing)
        if not self._wanted and all(self.canvas.size):
            self.panel.update(self.picture_size)
            if self.closed:
                return
            self._wanted = self._display(now) != self.hud.shown or self.panel.outdated
            self._wanted |= self._outline.outdated(self.frames.ids, self.selection.outlined)
        if self._wanted and all(self.canvas.size):
            self.canvas.request_draw()
        self.canvas.pace(busy=playing or now < self._busy_until)

    def _look_for_work(self, now: float, playing: bool) -> None:
        frames = self.frames
        changed = frames.outdated(self.camera, self.canvas.size)
        self._stepped = playing and changed
        if changed or frames.unfinished:
            self._wanted, self._busy_until = True, now + _BUSY_FOR
        elif frames.improving and not self.pointer.pressed:
            self._busy_until = now + _BUSY_FOR
            self._wanted |= frames.improve(self.camera)

    def _do_chores(self) -> None:
        self.playback.refresh()
        self.document.poll()

    def _play(self, now: float) -> None:
        seconds, self._last_step = min(now - self._last_step, _LONGEST_STEP), now
        if self.playback.advancing:
            self.playback.advance(seconds)
        failures = self.messages.failures
        self.emit(Event("frame", dt=seconds))
        if self.messages.failures != failures:
            self.playback.playing = False

    def _draw(self) -> None:
        streaming, self._wanted, self._stepped = self._stepped, False, False
        if not self._loading:  # the first frame may have shaders to compile
            self.messages.attempt("draw", self._advance, streaming)
        shown, (width, height) = self.frames.shown, self.picture_size
        pixels = np.full((height, width, 4), _BLANK, np.uint8) if shown is None else shown.pixels
        sprites = self.messages.attempt("handler", self._sprites) or []
        self.canvas.present(self._compositor.paint(pixels, sprites))
        if self.frames.unfinished or self._loading:
            self._loading, self._wanted = False, self._loading
            self.canvas.request_draw()

    def _sprites(self) -> list[Sprite]:
        self.panel.update(self.picture_size)
        outline = self._outline.sprites(self.frames.ids, self.selection.outlined, self.canvas.ratio)
        return [*outline, *self.hud.sprites(self._display(perf_counter())), *self.panel.sprites()]

    def _advance(self, streaming: bool) -> None:
        if self._framed and unchanged(self._framed, snapshot([self.camera])):
            self.frame_all()
        self._framed = []
        if self._ratio != self.canvas.ratio:
            self._ratio = self.renderer.options.pixel_ratio = self.canvas.ratio
        self.frames.advance(self.camera, self.canvas.size, streaming)
        self.messages.errors.pop("draw", None)

    def _display(self, now: float) -> HudContent:
        pointer, playback = self.pointer, self.playback
        is_drawn = "draw" not in self.messages.errors
        gizmo = is_drawn and self.messages.attempt("handler", self.editor.strokes, pointer.handle)
        marks = self.picture_size, self.canvas.ratio, (*(gizmo or ()), *pointer.box), self.error
        if self.detail == "off":
            return HudContent(*marks)
        if self._loading:
            return HudContent(*marks, self.panel.width, notices=("Loading…",))
        if self.figures is not self.frames.stats and now >= self._figures_at:
            self.figures, self._figures_at = self.frames.stats, now + _FIGURES_EVERY
            self._status = summary(self.figures)
        if self.detail == "keys" and not self._listing:
            self._listing = listing(self.bindings)
        notices = [pointer.axis and f"Along {pointer.axis.upper()}", pointer.caption, self.messages.notice]
        if self.document.modified and not self.panel.width:
            notices.insert(0, "Unsaved edits: Ctrl+S saves")
        if playback.playing is False:
            notices.insert(0, f"Paused at {self.renderer.scene.time:.2f} s" if playback.span else "Paused")
        return HudContent(
            *marks,
            self.panel.width,
            (*self._status, "H for keys") if self.detail == "status" else self._status,
            tuple(filter(None, notices)),
            self._listing if self.detail == "keys" else (),
            playback.fraction if playback.span else None,
        )

    def _close(self) -> None:
        self.canvas.closing = True
        self.end_open_edits()
        self.selection.hover(None)
        self.posts.close()
        self.document.leave()
        self.editor.remove_deleted()
        self.emit(Event("close"))
        for owner in (self.hud, self.panel, self._painter, self.renderer):
            owner.close()
