"""Sockets and parameters, which passes and the other nodes of a render graph declare."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar, cast, overload

import msgspec
import numpy as np

from deltaview.core.graph.resources import COLOR_FORMATS, DEPTH_FORMAT
from deltaview.errors import InvalidTypeError, InvalidValueError, suggestion

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Socket:
    """An input or output of a node. A plain string stands for `Socket(that_type)`.

    `fbo`, `color_texture`, `depth_texture` and `buffer` are stored by the graph. Any other type, such as
    `shadow`, only orders two passes, and what it stands for stays with the pass that made it.
    """

    type: str
    optional: bool = False
    format: str | None = None
    """Of the colour: what an input insists on, or what an output is made with (by default rgba16f)."""
    scale: float = 1.0
    """The size of an output image, relative to the frame's."""
    bytes: int = 0
    bytes_per_pixel: int = 0
    """An output buffer holds `bytes`, and `bytes_per_pixel` more for each pixel of the frame."""

    def __post_init__(self) -> None:
        known = (DEPTH_FORMAT,) if self.type == "depth_texture" else COLOR_FORMATS
        if self.format is not None and self.format not in known:
            raise InvalidValueError(
                f"a {self.type} cannot be {self.format!r}; {suggestion(self.format, known)}"
            )
        if not 0 < self.scale < math.inf or min(self.bytes, self.bytes_per_pixel) < 0:
            raise InvalidValueError(f"a socket's size must be positive: {self}")


Sockets = Mapping[str, Socket | str]


def as_sockets(table: Sockets) -> dict[str, Socket]:
    return {name: Socket(socket) if isinstance(socket, str) else socket for name, socket in table.items()}


class Parameterized(Protocol):
    """What a `Parameter` can be an attribute of."""

    version: int
    assigned: dict[str, Any]


@dataclass(slots=True)
class Parameter(Generic[T]):
    """A setting with the type of its default: a flag, a number, text, or a tuple of numbers.

    In the body of a pass it is an attribute. Assigning to it checks the value and compiles nothing.
    """

    default: T
    minimum: float = -math.inf
    maximum: float = math.inf
    choices: tuple[T, ...] = ()
    name: str = ""

    def convert(self, name: str, value: object) -> T:
        """Numbers and flags may be spelt as text, as editors save them."""
        kind: Any = type(self.default)
        if isinstance(self.default, tuple):
            kind = tuple.__class_getitem__((float,) * len(self.default))
        plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        if kind is bool and (plain == "" or isinstance(plain, int | float)):
            plain = bool(plain)
        try:
            result = msgspec.convert(plain, kind, strict=False)
        except msgspec.ValidationError:
            raise InvalidTypeError(f"{name} takes a value like {self.default!r}, not {value!r}") from None
        if self.choices and result not in self.choices:
            raise InvalidValueError(
                f"{name} cannot be {value!r}; {suggestion(str(result), map(str, self.choices))}"
            )
        numbers = () if kind is str else np.ravel(result)
        if not all(math.isfinite(number) and self.minimum <= number <= self.maximum for number in numbers):
            raise InvalidValueError(
                f"{name} must be finite and in [{self.minimum}, {self.maximum}], not {value!r}"
            )
        return cast(T, result)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: Parameterized, owner: type) -> T: ...
    def __get__(self, instance: Parameterized | None, owner: type) -> Self | T:
        return self if instance is None else cast(T, instance.assigned.get(self.name, self.default))

    def __set__(self, instance: Parameterized, value: T) -> None:
        value = self.convert(self.name, value)
        if value != instance.assigned.get(self.name, self.default):
            instance.version += 1
        instance.assigned[self.name] = value


def checked(owner: str, known: Mapping[str, Parameter[Any]], values: Mapping[str, object]) -> dict[str, Any]:
    """`values`, each converted by its parameter."""
    for name in values:
        if name not in known:
            raise InvalidTypeError(f"{owner} has no parameter {name!r}; {suggestion(name, known)}")
    return {name: known[name].convert(name, value) for name, value in values.items()}
