"""What a pass declares to the compiler: its sockets, its parameters and its requirements."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast, overload

import msgspec
import numpy as np

from deltaview.core.graph.resources import COLOR_FORMATS, DEPTH_FORMAT
from deltaview.errors import InvalidTypeError, InvalidValueError, suggestion

if TYPE_CHECKING:
    from deltaview.core.graph.executor import Context
    from deltaview.core.graph.plan import Step
    from deltaview.core.graph.resources import Spec
    from deltaview.shaders.shader import Shader

T = TypeVar("T")

TARGET_SUFFIX = "_target"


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
    def __get__(self, instance: "Pass", owner: type) -> T: ...
    def __get__(self, instance: "Pass | None", owner: type) -> Self | T:
        return self if instance is None else cast(T, instance.assigned.get(self.name, self.default))

    def __set__(self, instance: "Pass", value: T) -> None:
        value = self.convert(self.name, value)
        if value != instance.assigned.get(self.name, self.default):
            instance.version += 1
        instance.assigned[self.name] = value


class Pass:
    """One step of a frame. Defining a subclass makes it known to graph files, under its class name.

    A pass holds settings only, so one graph can serve several renderers. An output `X` that is not in
    `in_place` gains an optional input `X_target`, which gives it its format, size and first content.
    """

    inputs: ClassVar[Sockets] = {}
    outputs: ClassVar[Sockets] = {}
    in_place: ClassVar[Mapping[str, str]] = {}
    """Output name → the input that it draws over."""
    attachments: ClassVar[tuple[str, ...]] = ("color", "depth")
    """What it uses of each `fbo`. The rest goes through an in-place pair as it is."""
    overwrites: ClassVar[bool] = False
    """Whether it writes all of each output without reading it, so that nothing is kept or cleared for it."""
    clears: ClassVar[bool] = True
    """Whether it clears an untouched output itself, as raster passes do for free, or has that done."""
    jitters: ClassVar[bool] = False
    """Whether it averages samples. Its graph then runs once for each, with the view shifted in a pixel."""
    on_host: ClassVar[bool] = False
    """Whether it runs on the CPU, between two command buffers."""
    live_parameters: ClassVar[bool] = False
    """Whether its commands read its parameters as they run, so that a new value needs no recording."""
    parameters: ClassVar[Mapping[str, Parameter[Any]]] = {}
    """Collected from the `Parameter` attributes of the class."""

    def __init_subclass__(cls, abstract: bool = False) -> None:
        members = {name: getattr(cls, name) for name in dir(cls)}
        cls.parameters = {name: member for name, member in members.items() if isinstance(member, Parameter)}
        inputs, outputs = as_sockets(cls.inputs), as_sockets(cls.outputs)
        for output, source in cls.in_place.items():
            if output not in outputs or source not in inputs or inputs[source].type != outputs[output].type:
                raise InvalidValueError(
                    f"{cls.__name__}.in_place needs an output {output!r} and an input {source!r} of one type"
                )
        if not abstract:
            _CLASSES[cls.__name__] = cls

    def __init__(self, **parameters: object) -> None:
        self.version = 0
        """Rises when a parameter changes."""
        self.assigned: dict[str, Any] = {}
        self.set(**parameters)

    def set(self, /, **parameters: object) -> None:
        """Assign all of `parameters`, or none of them."""
        for name, value in checked(type(self).__name__, self.parameters, parameters).items():
            setattr(self, name, value)

    @property
    def requirements(self) -> frozenset[str]:
        """Streams that the pass needs of every object, beyond what the objects' own shaders need."""
        return frozenset()

    @property
    def shaders(self) -> "tuple[Shader, ...]":
        """Those that it draws every object with. Their requirements join each object's."""
        return ()

    @classmethod
    def input_sockets(cls) -> dict[str, Socket]:
        """The declared inputs, then the targets."""
        inputs, outputs = as_sockets(cls.inputs), as_sockets(cls.outputs)
        for output, socket in outputs.items():
            inputs.setdefault(cls.target_of(output), Socket(socket.type, optional=True))
        return inputs

    @classmethod
    def target_of(cls, output: str) -> str:
        return cls.in_place.get(output, output + TARGET_SUFFIX)

    def prepare(self, step: "Step", resources: "Sequence[Spec]") -> None:
        """Compile its Slang for one use in a plan. It needs no device, and `record` does not rely on it."""

    def traces(self, step: "Step", resources: "Sequence[Spec]") -> bool:
        """Whether it casts rays there, for which the scene needs its BVH."""
        return False

    def record(self, context: "Context") -> None:
        """Record the pass's commands. They are replayed for each frame until something structural changes."""
        raise NotImplementedError(f"{type(self).__name__} must define record()")


def checked(owner: str, known: Mapping[str, Parameter[Any]], values: Mapping[str, object]) -> dict[str, Any]:
    """`values`, each converted by its parameter."""
    for name in values:
        if name not in known:
            raise InvalidTypeError(f"{owner} has no parameter {name!r}; {suggestion(name, known)}")
    return {name: known[name].convert(name, value) for name, value in values.items()}


_CLASSES: dict[str, type[Pass]] = {}


def pass_classes() -> Mapping[str, type[Pass]]:
    """Every pass by class name, built-in or not. Of two with one name, the later definition holds."""
    _import_built_in_passes()
    return _CLASSES


@cache
def _import_built_in_passes() -> None:
    """They do not displace a pass that the user has defined already."""
    defined = dict(_CLASSES)
    import_module("deltaview.core.passes.catalog")
    _CLASSES.update(defined)
