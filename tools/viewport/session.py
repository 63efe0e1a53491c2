"""A viewport's turn of the loop: take events, run what is due, and draw only if something changed."""

import logging
import traceback
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from deltaview.core.frame import Frame
from deltaview.core.renderer import Renderer
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.scene import Scene
from deltaview.core.update.legends import Legends
from deltaview.errors import Error, InvalidValueError
from deltaview.tools.viewport.canvases.base import Canvas
from deltaview.tools.viewport.events import EVENTS, INPUTS, Event, Handler, translated
from deltaview.tools.viewport.frames import Frames, settings_of, unchanged
from deltaview.tools.viewport.history import History
from deltaview.tools.viewport.hud import Display, Hud, Rows, summary
from deltaview.tools.viewport.keys import Binding, listing
from deltaview.tools.viewport.playback import Playback
from deltaview.tools.viewport.pointer import Pointer
from deltaview.tools.viewport.posts import Posts
from deltaview.tools.viewport.selection import Selectable, Selection
from deltaview.tools.viewport.watching import Watch

_CHORES_EVERY, _FIGURES_EVERY, _BUSY_FOR, _NOTICE_FOR, _LONGEST_STEP = 0.25, 0.2, 3.0, 3.0, 0.1  # seconds

_log = logging.getLogger("deltaview")


class Session:
    """Nothing that goes wrong in a turn ends the loop: it is logged, and shown over the last good frame."""

    def __init__(self, renderer: Renderer, camera: Camera, canvas: Canvas, framed: bool) -> None:
        self.camera, self.canvas = camera, canvas
        self.frames, self.selection, self.playback = (
            Frames(renderer),
            Selection(renderer),
            Playback(renderer.scene),
        )
        self.pointer, self.history, self.hud, self.posts = Pointer(self), History(), Hud(), Posts()
        self.handlers: dict[str, tuple[Handler, ...]] = dict.fromkeys(EVENTS, ())
        self.bindings: dict[str, Binding] = {}
        self.watch: Watch | None = None
        self.detail = "status"
        self._framed = settings_of(camera) if framed else []
        """A camera that nobody has touched is framed again once the canvas and the scene have their sizes."""
        self._errors: dict[str, str] = {}
        self._failures, self._ratio = 0, 1.0
        self._listing: Rows = ()
        self._notice, self._figures = "", summary(self.frames.stats)
        self._figures_of = self.frames.stats
        self._wanted = self._stepped = False
        self._last_step = perf_counter()
        self._chores_at = self._figures_at = self._busy_until = self._notice_until = 0.0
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

    @property
    def aspect(self) -> float:
        """Of the part of the picture in which things are framed."""
        width, height = (max(side, 1) / self.canvas.ratio for side in self.canvas.size)
        return Legends.free_aspect(self.renderer.scene, (width, height))

    @property
    def error(self) -> str:
        return "\n".join([*self._errors.values(), *(() if self.closed else self.renderer.shader_errors)])

    def step(self) -> None:
        if not self.closed:
            self.canvas.poll()
        if self._wanted and not self.closed:
            self.canvas.draw_now()

    def emit(self, event: Event) -> bool:
        """Whether a handler consumed it."""
        return any(self._attempt("handler", handler, event) is True for handler in self.handlers[event.type])

    def select(self, chosen: Selectable) -> None:
        before = self.selection.get()
        self.selection.set(chosen)
        now = self.selection.get()
        if now.keys() != before.keys() or not all(np.array_equal(now[obj], before[obj]) for obj in now):
            self.emit(Event("select", selection=now))

    def edited(self, label: str, finished: bool = True) -> None:
        if self.handlers["edit"]:
            self.emit(Event("edit", selection=self.selection.get(), label=label, finished=finished))

    def bind(self, chord: str, binding: Binding) -> None:
        self.bindings[chord], self._listing = binding, ()

    def notify(self, message: str) -> None:
        self._notice, self._notice_until = message, perf_counter() + _NOTICE_FOR

    def snapshot(self) -> Frame:
        frames = self.frames
        if not all(self.canvas.size):
            raise InvalidValueError("the viewport has no area, and so no picture")
        self._advance(streaming=False)
        self._wanted = True
        assert frames.shown is not None
        return replace(frames.shown, pixels=self.hud.unpainted(frames.shown.pixels))

    def replace_scene(self, scene: Scene) -> None:
        old = self.renderer
        new = Renderer(scene, old.size, old.samples, old.graph)
        new.schedule = old.schedule
        for name, value in vars(old.options).items():
            if isinstance(value, str | int | float) and name != "version":
                setattr(new.options, name, value)
        for name in ("grid", "axes", "on_faces"):
            setattr(new.overlays, name, getattr(old.overlays, name))
        self.pointer.cancel()
        self.selection.hover(None)
        self.select(None)
        self.history.clear()
        playing = self.playback.playing
        self.frames.switch_to(new)
        self.selection, self.playback = Selection(new), Playback(scene)
        self.playback.playing = playing
        self.emit(Event("scene"))

    def _handle(self, raw: dict[str, Any]) -> None:
        kind = raw["event_type"]
        if kind == "close":
            self._close()
        elif kind == "pointer_leave":
            self.selection.hover(None)
        elif kind == "resize":
            self.emit(Event("resize", *self.canvas.size))
        elif kind in INPUTS:
            self._busy_until = perf_counter() + _BUSY_FOR
            if kind in ("pointer_down", "key_down"):
                self._errors.pop("handler", None)
            event = translated(raw, self.canvas.ratio)
            if not (self.emit(event) or self.closed):
                self._attempt("handler", self._react, event)

    def _react(self, event: Event) -> None:
        if event.type == "key_down" and event.chord in self.bindings:
            self.bindings[event.chord].action()
        elif not event.type.startswith("key") and self.frames.pickable and "draw" not in self._errors:
            self.pointer.react(event)

    def _tick(self) -> None:
        now = perf_counter()
        if self.posts.waiting:
            self._busy_until = now + _BUSY_FOR
            self.posts.run(lambda error: self._report("handler", error))
        chores, playing = now >= self._chores_at, self.playing
        if chores and not self.closed:
            self._chores_at = now + _CHORES_EVERY
            self._attempt("file", self._do_chores)
        if not playing:
            self._last_step = now
        elif not (self._stepped or self.closed):  # one step for each frame that is drawn
            self._play(now)
        if self.closed:
            return
        # What could not be drawn stays pending, and is tried again only now and then.
        if all(self.canvas.size) and (chores or "draw" not in self._errors):
            self._attempt("draw", self._look_for_work, now, playing)
        self._wanted |= self._display(now) != self.hud.shown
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
        self.playback.survey()
        if self.watch and (scene := self.watch.poll()):
            self._errors.pop("file", None)
            scene.up, scene.time = self.renderer.scene.up, self.renderer.scene.time
            self.replace_scene(scene)
            self.notify("Reloaded")

    def _play(self, now: float) -> None:
        seconds, self._last_step = min(now - self._last_step, _LONGEST_STEP), now
        if self.playback.advancing:
            self.playback.advance(seconds)
        failures = self._failures
        self.emit(Event("frame", dt=seconds))
        if self._failures != failures:
            self.playback.playing = False

    def _draw(self) -> None:
        streaming, self._wanted, self._stepped = self._stepped, False, False
        self._attempt("draw", self._advance, streaming)
        shown = self.frames.shown
        width, height = self.canvas.size
        pixels = np.full((height, width, 4), (0, 0, 0, 255), np.uint8) if shown is None else shown.pixels
        self.hud.paint(pixels, self._display(perf_counter()))
        self.canvas.present(pixels)
        if self.frames.unfinished:
            self.canvas.request_draw()

    def _advance(self, streaming: bool) -> None:
        if self._framed and unchanged(self.camera, self._framed):
            self.camera.frame(self.renderer.scene.bounds(), self.aspect)
        self._framed = []
        if self._ratio != self.canvas.ratio:
            self._ratio = self.renderer.options.pixel_ratio = self.canvas.ratio
        self.frames.advance(self.camera, self.canvas.size, streaming)
        self._errors.pop("draw", None)

    def _display(self, now: float) -> Display:
        if self.detail == "off":
            return Display(error=self.error, box=self.pointer.box, ratio=self.canvas.ratio)
        if self._figures_of is not self.frames.stats and now >= self._figures_at:  # so that they can be read
            self._figures_of, self._figures_at = self.frames.stats, now + _FIGURES_EVERY
            self._figures = summary(self._figures_of)
        if self.detail == "keys" and not self._listing:
            self._listing = listing(self.bindings)
        playback, notice = self.playback, self._notice * (now < self._notice_until)
        if self.pointer.axis:
            notice = f"Along {self.pointer.axis.upper()}"
        elif playback.playing is False and not notice:
            notice = f"Paused at {self.renderer.scene.time:.2f} s" if playback.span else "Paused"
        return Display(
            (*self._figures, "H for keys") if self.detail == "status" else self._figures,
            notice,
            self._listing if self.detail == "keys" else (),
            self.error,
            playback.fraction if playback.span else None,
            self.pointer.box,
            self.canvas.ratio,
        )

    def _attempt(self, source: str, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except Exception as error:
            self._report(source, error)
            return None

    def _report(self, source: str, error: Exception) -> None:
        self._failures += 1
        message = str(error) if isinstance(error, Error) else "".join(traceback.format_exception_only(error))
        if self._errors.get(source) != message:
            self._errors[source] = message
            _log.error(
                "deltaview: %s",
                message,
                exc_info=error if source == "handler" or not isinstance(error, Error) else None,
            )

    def _close(self) -> None:
        self.canvas.closing = True
        self.pointer.cancel()
        self.selection.hover(None)
        self.posts.close()
        self.emit(Event("close"))
        self.renderer.close()
