"""A pass as the compiler knows it, and the step that the compiler makes of each use of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from deltaview.core.graph.declarations import Parameter, Socket, Sockets, as_sockets, checked
from deltaview.core.graph.resources import Spec
from deltaview.errors import InvalidValueError
from deltaview.shaders.shader import Shader

TARGET_SUFFIX = "_target"

Clear = tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Attachment:
    """One step's use of one image or buffer."""

    resource: int
    """An index into `CompiledGraph.resources`."""
    untouched: bool = False
    """It holds nothing yet: the pass clears it rather than loads it."""
    needed: bool = True
    """Something reads it after this step. If not, the pass need not store it."""
    clear: Clear | None = None
    """What the graph asks an untouched image to be cleared to: linear RGBA, or one reverse-Z depth.

    Without it, passes that draw the scene clear colour to its background, and all else is cleared to zero.
    """
    filter: str = "linear"


@dataclass(frozen=True, slots=True)
class SocketBinding:
    """What a socket stands for in one step. Both sockets of an in-place pair have the same binding."""

    color: Attachment | None = None
    depth: Attachment | None = None
    buffer: Attachment | None = None
    samples: int | None = None
    """How many samples a pass takes when it draws the scene here; `None` leaves that to the renderer."""
    producer: "Pass | None" = None
    """For a type that the graph does not store, such as `shadow`: the pass that made it."""

    @property
    def main(self) -> Attachment | None:
        """A texture's image, a buffer, or the colour of an `fbo`."""
        return self.color or self.depth or self.buffer


@dataclass(frozen=True, slots=True)
class Prefill:
    """Fills `target` before a pass: with a copy of the resource `source`, or else with its clear value."""

    target: Attachment
    source: int | None = None


@dataclass(frozen=True, slots=True)
class PassStep:
    """Recorded in this order: a barrier if `barrier`; the prefills, if any, and a barrier; the pass."""

    node: int
    name: str
    """The node's own, or else its class and index. Errors and timings go by it."""
    action: "Pass"
    bindings: Mapping[str, SocketBinding]
    """By socket name, for inputs and outputs. An optional input with no link is absent."""
    barrier: bool
    prefills: tuple[Prefill, ...] = ()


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
    reach: ClassVar[int | None] = None
    """How many pixels around its own each output pixel reads. If `None`, an edit redraws everything."""
    on_host: ClassVar[bool] = False
    """Whether it runs on the CPU, between two command buffers."""
    live_parameters: ClassVar[bool] = False
    """Whether its commands read its parameters as they run, so that a new value needs no recording."""
    many_views: ClassVar[bool] = False
    """Whether it can work on several views at once, which its images then hold one below another."""
    parameters: ClassVar[Mapping[str, Parameter[Any]]] = {}
    """Collected from the `Parameter` attributes of the class."""

    reloads = 0
    """How often its code has been replaced by that of an edited file."""
    error: str | None = None
    """Why an edited file does not compile. Its last good version runs."""

    def __init_subclass__(cls, abstract: bool = False) -> None:
        members = {name: getattr(cls, name) for name in dir(cls)}
        cls.parameters = {name: member for name, member in members.items() if isinstance(member, Parameter)}
        if "reach" not in vars(cls) and vars(cls).keys() & {"source", "record"}:
            cls.reach = None  # its own code may read farther than its base class's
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
    def shaders(self) -> tuple[Shader, ...]:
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

    def prepare(self, step: PassStep, resources: Sequence[Spec]) -> None:
        """Compile its Slang for one use in a plan. It needs no device, and `record` does not rely on it."""

    def poll(self) -> None:
        """Take up edits to its files."""

    @property
    def files(self) -> list[Path]:
        """The user's Slang files: its source and, once that has compiled, what it imports."""
        return []

    def traces(self, step: PassStep, resources: Sequence[Spec]) -> bool:
        """Whether it casts rays there, for which the scene needs its BVH."""
        return False

    def record(self, context: Any) -> None:
        """Record the pass's commands. They are replayed for each frame until something structural changes.

        `context` is a `PassContext` of core/passes/context.py.
        """
        raise NotImplementedError(f"{type(self).__name__} must define record()")


_CLASSES: dict[str, type[Pass]] = {}


def pass_classes() -> Mapping[str, type[Pass]]:
    """Every pass by class name, built-in or not. Of two with one name, the later definition holds."""
    return _CLASSES
