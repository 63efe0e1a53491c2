"""`viewport.ui`: a program's own controls, at the top of the panel."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, Generic, TypeVar

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import as_choice, as_number, as_string
from deltaview.geometry.colors import Color, as_color
from deltaview.tools.viewport.events import as_callable

T = TypeVar("T")
OnChange = Callable[[Any], object] | None

_LARGEST_INTEGER = 2**30 - 1  # that a slider of Dear ImGui takes


class Widget(Generic[T]):
    """A handle on one control. Assigning a new `value` shows it, and calls `on_change` as the mouse would."""

    def __init__(
        self,
        ui: "Widgets",
        kind: str,
        label: str,
        value: object,
        check: Callable[[Any], T],
        on_change: OnChange,
        options: tuple[Any, ...] = (),
    ) -> None:
        self.kind, self.label = kind, as_string(label, "a widget's label")
        self.options = options
        """A slider's two ends, or a choice's alternatives."""
        self._ui, self._check, self._value = ui, check, check(value)
        self._on_change = None if on_change is None else as_callable(on_change, "on_change")
        ui.widgets += (self,)
        ui.version += 1

    def __repr__(self) -> str:
        return f"<{self.kind.title()} {self.label!r}: {self._value!r}>"

    @property
    def value(self) -> T:
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        checked = self._check(value)
        if checked != self._value:
            self._value = checked
            self._ui.version += 1
            if self._on_change:
                self._on_change(checked)

    def remove(self) -> None:
        """Take it off the panel."""
        self._ui.widgets = tuple(other for other in self._ui.widgets if other is not self)
        self._ui.version += 1


class Widgets:
    """Each method adds a control and returns its handle. `on_change(value)` is called between frames."""

    def __init__(self) -> None:
        self.widgets: tuple[Widget[Any], ...] = ()
        self.version = 0
        """Rises whenever they should look different."""

    def slider(
        self, label: str, low: float, high: float, value: float | None = None, on_change: OnChange = None
    ) -> Widget[float]:
        """It starts at `low` by default. If `low`, `high` and `value` are all integers, so is every value."""
        start = low if value is None else value
        ends = as_number(low, "low"), as_number(high, "high")
        if not ends[0] < ends[1]:
            raise InvalidValueError(f"a slider's low must be less than its high, not {low!r} and {high!r}")
        whole = all(isinstance(n, Integral) and abs(int(n)) <= _LARGEST_INTEGER for n in (low, high, start))

        def check(number: float) -> float:
            number = as_number(number, f"the value of {label!r}", *ends)
            return round(number) if whole else number

        return Widget(self, "slider", label, start, check, on_change, tuple(map(check, ends)))

    def checkbox(self, label: str, value: bool = False, on_change: OnChange = None) -> Widget[bool]:
        def check(checked: bool) -> bool:
            return bool(as_choice(checked, (False, True), f"the value of {label!r}"))

        return Widget(self, "checkbox", label, value, check, on_change)

    def choice(
        self, label: str, options: Iterable[T], value: T | None = None, on_change: OnChange = None
    ) -> Widget[T]:
        """One of `options`, which are shown by their `str`; by default the first."""
        listed = tuple(options) if isinstance(options, Iterable) and not isinstance(options, str) else ()
        if not listed:
            raise InvalidValueError(f"a choice needs a list of one or more options, not {options!r}")

        def check(option: T) -> Any:
            return as_choice(option, listed, f"the value of {label!r}")

        return Widget(self, "choice", label, listed[0] if value is None else value, check, on_change, listed)

    def color(
        self, label: str, value: Color = "white", on_change: OnChange = None
    ) -> Widget[tuple[float, ...]]:
        """Its value is sRGB red, green and blue, and alpha, from 0 to 1."""
        return Widget(self, "color", label, value, as_color, on_change)

    def button(self, label: str, on_click: Callable[[], object] | None = None) -> Widget[int]:
        """`on_click` takes no argument. The value counts the clicks."""
        action = None if on_click is None else as_callable(on_click, "on_click")
        return Widget(self, "button", label, 0, int, action and (lambda clicks: action()))

    def text(self, label: str, value: str = "", on_change: OnChange = None) -> Widget[str]:
        """A line to type in, or to show a reading in."""
        return Widget(
            self, "text", label, value, lambda text: as_string(text, f"the value of {label!r}"), on_change
        )
