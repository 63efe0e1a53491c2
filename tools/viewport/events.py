"""What handlers are told, and rendercanvas's events in those terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from deltaview.errors import InvalidTypeError, InvalidValueError

if TYPE_CHECKING:
    from deltaview.core.picking import Hit
    from deltaview.tools.viewport.selection import Selected

T = TypeVar("T")

INPUTS = ("pointer_down", "pointer_move", "pointer_up", "double_click", "wheel", "key_down", "key_up")
EVENTS = (*INPUTS, "frame", "pick", "select", "edit", "scene", "resize", "close")
LEFT = 1  # the mouse button


@dataclass(frozen=True, slots=True)
class Event:
    """A field that does not apply to its `type` keeps its default."""

    type: str
    x: float = 0
    """In the frame's pixels from the top left, as `renderer.pick` takes them; for `resize`, its size."""
    y: float = 0
    button: int = 0
    """1 is left, 2 right and 3 middle."""
    buttons: tuple[int, ...] = ()
    """Those that are down."""
    scroll: float = 0
    """Notches of the wheel, towards the user."""
    key: str = ""
    """In lower case, such as `"e"`, `"space"` or `"arrowleft"`."""
    shift: bool = False
    control: bool = False
    """Or Command."""
    alt: bool = False
    dt: float = 0
    """For `frame`: seconds since the last one, and at most 0.1."""
    hit: "Hit | None" = None
    """For `pick`."""
    selection: "Selected | None" = None
    """For `select` and `edit`."""
    label: str = ""
    """For `edit`: `"move"`, `"undo"`, `"redo"`, or what was given to `editing`."""
    finished: bool = True
    """For `edit`: false while a drag goes on."""

    @property
    def chord(self) -> str:
        """The key with its modifiers, as `Viewport.bind` spells it: `"ctrl+shift+z"`."""
        return "ctrl+" * self.control + "alt+" * self.alt + "shift+" * self.shift + self.key


Handler = Callable[[Event], object]


def as_callable(function: T, what: str) -> T:
    if not callable(function):
        raise InvalidTypeError(f"{what} must be callable, not {function!r}")
    return function


def as_chord(keys: str) -> str:
    *modifiers, key = str(keys).lower().replace(" ", "").replace("control+", "ctrl+").split("+")
    if not (isinstance(keys, str) and key) or set(modifiers) - {"ctrl", "alt", "shift"}:
        raise InvalidValueError(f"a key must look like 'e', 'space' or 'ctrl+shift+d', not {keys!r}")
    return Event(
        "", key=key, shift="shift" in modifiers, control="ctrl" in modifiers, alt="alt" in modifiers
    ).chord


def translated(raw: dict[str, Any], ratio: float) -> Event:
    if raw["event_type"] == "char":  # typed text, which only the panel takes
        return Event("char", key=raw.get("data") or "")
    modifiers, key = raw.get("modifiers") or (), raw.get("key", "").lower()
    if len(key) == 1 and key < " ":  # Qt gives the control character
        key = "enter" if key == "\r" and "Control" not in modifiers else chr(ord(key) + ord("a") - 1)
    return Event(
        raw["event_type"],
        x=raw.get("x", 0) * ratio,
        y=raw.get("y", 0) * ratio,
        button=raw.get("button", 0),
        buttons=tuple(raw.get("buttons", ())),
        scroll=raw.get("dy", 0) / 100,
        key="space" if key == " " else key,
        shift="Shift" in modifiers,
        control="Control" in modifiers or "Meta" in modifiers,
        alt="Alt" in modifiers,
    )
