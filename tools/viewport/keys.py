"""The keys that every viewport has. The list on screen is made from the same table."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from time import perf_counter, strftime
from typing import TYPE_CHECKING, NamedTuple

from deltaview.shaders.overlays import Hull, Isoparms, Vectors, Wireframe
from deltaview.shaders.shader import Shader
from deltaview.tools.viewport import commands, gizmo, navigation
from deltaview.tools.viewport.events import Event
from deltaview.tools.viewport.selection import MODES as SELECT_MODES

if TYPE_CHECKING:
    from deltaview.tools.viewport.session import Session
    from deltaview.tools.viewport.viewport import Viewport

Rows = tuple[tuple[str, ...], ...]
"""A table of text."""
_Actions = dict[str, Callable[[], object]]
"""By chord."""

MODES = ("shaded", "white", "normals", "wireframe")
_MOUSE = (
    ("Drag", "orbit, or move a handle"),
    ("Right-drag, wheel", "pan, zoom"),
    ("Click, Shift+click", "select, add"),
    ("Ctrl+drag, Shift+drag", "box select, add"),
)
_SPELLINGS = {"arrowleft": "Left", "arrowright": "Right", "escape": "Esc"}
_REPEATING = ("arrowleft", "arrowright", "arrowup", "arrowdown")
_REPEAT_AFTER, _REPEAT_EVERY = 0.35, 1 / 24  # seconds


class Binding(NamedTuple):
    label: str
    """Keys with one label share a line of the list; those with none are left out of it."""
    action: Callable[[], object]


class Switch(NamedTuple):
    """Something about the view that is on or off. It has a key, and a checkbox in the panel."""

    is_on: Callable[[], bool]
    toggle: Callable[[], None]


class KeyRepeat:
    """Presses a held arrow key again and again, since rendercanvas drops the system's repeats."""

    def __init__(self) -> None:
        self._held: Event | None = None
        self._next_at = 0.0

    def note(self, event: Event | None) -> None:
        """Any other key, a release, or `None` for the loss of focus, ends it."""
        self._held = event if event and event.type == "key_down" and event.key in _REPEATING else None
        self._next_at = perf_counter() + _REPEAT_AFTER

    def due(self, now: float) -> Event | None:
        if self._held is None or now < self._next_at:
            return None
        self._next_at = now + _REPEAT_EVERY
        return self._held


def switches(viewport: "Viewport") -> dict[str, Switch]:
    def attribute(owner: Callable[[], object], name: str) -> Switch:
        return Switch(
            lambda: getattr(owner(), name), lambda: setattr(owner(), name, not getattr(owner(), name))
        )

    def overlay(kind: type[Shader]) -> Switch:
        return Switch(
            lambda: kind in map(type, viewport.renderer.overlays.on_faces),
            partial(_toggle_overlay, viewport, kind),
        )

    return {
        "Textures": attribute(lambda: viewport.renderer.options, "textures"),
        "Control points": attribute(lambda: viewport.renderer.options, "control_points"),
        "Wireframe": overlay(Wireframe),
        "Hull": overlay(Hull),
        "Isoparms": overlay(Isoparms),
        "Normals": overlay(Vectors),
        "Grid": Switch(lambda: viewport.renderer.overlays.grid, partial(_toggle_grid, viewport)),
        "Refine": attribute(lambda: viewport, "refine"),
        "Orthographic": Switch(
            lambda: viewport.camera.height is not None, lambda: navigation.toggle_projection(viewport.camera)
        ),
        "Z is up": Switch(lambda: viewport.scene.up == "z", partial(_swap_up, viewport)),
    }


def listing(bindings: dict[str, Binding]) -> Rows:
    lines: dict[str, list[str]] = {}
    for chord, (label, _) in bindings.items():
        lines.setdefault(label, []).append(_SPELLINGS.get(chord, chord.title()))
    return (*_MOUSE, *((", ".join(keys), label) for label, keys in lines.items() if label))


def standard(viewport: "Viewport", session: "Session") -> dict[str, Binding]:
    def toggles(**names: str) -> _Actions:
        return {key: switches(viewport)[name].toggle for key, name in names.items()}

    def editing(action: Callable[[], None]) -> Callable[[], None]:
        return lambda: action() if viewport.editable else None

    def step(frames: int) -> Callable[[], None]:
        return lambda: session.playback.step(frames)  # a new scene has a new `playback`

    def flip(name: str) -> Callable[[], None]:
        return lambda: setattr(viewport, name, not getattr(viewport, name))

    document = session.document
    hide, show_all = partial(commands.hide, session), partial(commands.show_all, session)
    next_gizmo, next_selection = partial(_next_gizmo, viewport), partial(_next_select_mode, viewport)
    sides = {
        key: partial(viewport.look_from, side) for key, side in zip("137", navigation.SIDES, strict=True)
    }
    table: dict[str, _Actions] = {
        "save, save as, export": {
            "ctrl+s": document.save,
            "ctrl+shift+s": document.save_as,
            "ctrl+e": document.export,
        },
        "next gizmo, kind of selection": {"q": next_gizmo, "v": next_selection},
        "extrude, delete": {"e": editing(viewport.extrude), "delete": editing(viewport.delete)},
        "hide, show all": {"shift+h": hide, "alt+h": show_all},
        "hold a move to an axis": {axis: partial(session.pointer.hold_to, axis) for axis in "xyz"},
        "undo, redo": {"ctrl+z": viewport.undo, "ctrl+y": viewport.redo},
        "cancel, or select nothing": {"escape": partial(_escape, session)},
        "frame the selection, all": {"f": viewport.frame_selection, "a": viewport.frame_all},
        "front, right, top, opposite": {**sides, "9": lambda: navigation.look_from_behind(viewport.camera)},
        "orthographic, Y up or Z up": toggles(**{"5": "Orthographic"}, u="Z is up"),
        "shading mode, textures": {"m": partial(_next_mode, viewport), **toggles(t="Textures")},
        "control points, hull": toggles(c="Control points", l="Hull"),
        "wireframe, isoparms, normals": toggles(w="Wireframe", i="Isoparms", n="Normals"),
        "grid, refinement": toggles(g="Grid", r="Refine"),
        "play or pause": {"space": flip("playing")},
        "step in time": {"arrowleft": step(-1), "arrowright": step(1)},
        "save a picture": {"p": partial(save_picture, viewport)},
        "hide the panel": {"tab": flip("panel")},
        "hide this list": {"h": partial(toggle_list, viewport)},
        "": {
            "ctrl+shift+z": viewport.redo,
            "home": viewport.frame_all,
            "backspace": editing(viewport.delete),
            "shift+arrowleft": step(-10),
            "shift+arrowright": step(10),
        },
    }
    return {chord: Binding(label, action) for label, keys in table.items() for chord, action in keys.items()}


def _escape(session: "Session") -> None:
    pointer = session.pointer
    if not (pointer.pressed or pointer.axis):
        session.select(None)
    pointer.cancel()
    pointer.axis = None


def _next_gizmo(viewport: "Viewport") -> None:
    kinds = (*gizmo.KINDS, None)
    viewport.gizmo = kinds[(kinds.index(viewport.gizmo) + 1) % len(kinds)]
    viewport.notify(f"Gizmo: {viewport.gizmo or 'none'}")


def _next_select_mode(viewport: "Viewport") -> None:
    viewport.select_mode = SELECT_MODES[(SELECT_MODES.index(viewport.select_mode) + 1) % len(SELECT_MODES)]
    viewport.notify(f"A click selects the {viewport.select_mode}")


def _swap_up(viewport: "Viewport") -> None:
    scene = viewport.scene
    scene.up = "z" if scene.up == "y" else "y"
    navigation.stand_up(viewport.camera, scene.up)
    viewport.notify(f"{scene.up.upper()} is up")


def _next_mode(viewport: "Viewport") -> None:
    options = viewport.renderer.options
    options.mode = MODES[(MODES.index(options.mode) + 1) % len(MODES)]
    viewport.notify(f"Mode: {options.mode}")


def _toggle_overlay(viewport: "Viewport", kind: type[Shader]) -> None:
    overlays = viewport.renderer.overlays
    others = [shader for shader in overlays.on_faces if type(shader) is not kind]
    overlays.on_faces = others if len(others) < len(overlays.on_faces) else [*others, kind()]  # type: ignore[call-arg]


def _toggle_grid(viewport: "Viewport") -> None:
    overlays = viewport.renderer.overlays
    overlays.grid = overlays.axes = not overlays.grid


def toggle_list(viewport: "Viewport") -> None:
    viewport.hud = "status" if viewport.hud == "keys" else "keys"


def save_picture(viewport: "Viewport") -> None:
    paths = (Path(f"deltaview-{strftime('%Y%m%d-%H%M%S')}{f'-{n}' * (n > 1)}.png") for n in count(1))
    path = next(path for path in paths if not path.exists())
    viewport.snapshot().save(path)
    viewport.notify(f"Saved {path.absolute()}")
