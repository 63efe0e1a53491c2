"""`Shader`: Slang source and its parameter values."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar, Self

from deltaview.errors import InvalidTypeError, InvalidValueError, suggestion
from deltaview.geometry.descriptor import slang_source
from deltaview.shaders.compiler import BUILTIN, SlangSource
from deltaview.shaders.parameter_row import ParameterRow
from deltaview.shaders.parameters import ParameterTable, table_of
from deltaview.shaders.program import Program
from deltaview.shaders.reloading import ShaderFile
from deltaview.shaders.state import CHOICES, ShaderState


class Shader(ParameterRow):
    """A shader from Slang source or its path. A file is recompiled when it changes.

    The fields of its `Parameters` are keywords and attributes. So are, on every shader: `opacity`;
    `alpha_mode` (`"auto"`, `"opaque"`, `"blend"` or `"mask"`, with `alpha_cutoff`); `side` (`"both"`,
    `"front"` or `"back"`); `size`, in pixels, for points and lines; `depth_bias`, in pixels towards the
    camera; and `hidden_opacity`, with which it shows through whatever hides it.
    """

    __slots__ = ("_file",)
    _file: ShaderFile | None

    def __init__(self, source: str | os.PathLike[str], /, **parameters: Any) -> None:
        given = slang_source(source)
        file = ShaderFile.of(given) if isinstance(given, Path) else None
        self._start(table_of(file.program if file else program_of(given)), parameters)
        self._file = file
        if file:
            file.shaders.add(self)

    @property
    def requirements(self) -> frozenset[str]:
        """The streams that it cannot be drawn without, given its parameters as they are."""
        return self._state.variant().required

    @property
    def error(self) -> str | None:
        """Why the present version of its file does not compile, if it does not."""
        return self._file.error if self._file else None

    def feed(self, **streams: str) -> Self:
        """Feed inputs from streams with other names: `shader.feed(heat="stress")`."""
        inputs = [item.name for item in self._state.program.inputs]
        for name, stream in streams.items():
            if name not in inputs or not isinstance(stream, str):
                raise InvalidValueError(f"cannot feed {name!r} from {stream!r}; {suggestion(name, inputs)}")
        old = self._state
        self._enter(ShaderState(old.table, old.facts, old.objects, {**old.streams, **streams}, old.layer))
        return self

    def only_with(self, other: "Shader") -> Self:
        """Have this shader drawn only by the scene passes that draw with `other`."""
        if not isinstance(other, Shader):
            raise InvalidTypeError(f"only_with takes a shader, not {other!r}")
        old = self._state
        self._enter(ShaderState(old.table, old.facts, old.objects, old.streams, other))
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._names():
            known = "" if name.startswith("_") else f"; {suggestion(name, self._names())}"
            raise AttributeError(f"{type(self).__name__} has no parameter {name!r}{known}")
        return self._get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._state.table.columns or not (name.startswith("_") or hasattr(type(self), name)):
            self._set(name, value)
        else:
            object.__setattr__(self, name, value)

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self._names()]

    def __repr__(self) -> str:
        kind = type(self)
        return f"<{self._state.program.name if kind is Shader else kind.__name__} at {id(self):#x}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy carries its source along, so that it works where the file is not."""
        state = self._state
        source = None if isinstance(self, BuiltIn) else state.program.text
        values = {name: value for name, value in self._values().items() if name in self._names()}
        return (
            _restored,
            (type(self), source, values, dict(state.streams)),
            getattr(self, "__dict__", None) or None,
        )

    def _names(self) -> list[str]:
        return [*self._state.program.parameters, *CHOICES]


class BuiltIn(Shader):
    """A shader whose source is `builtin/<source_name>.slang`. It is compiled like any other."""

    __slots__ = ()
    source_name: ClassVar[str]
    _file = None

    def __init__(self, **parameters: Any) -> None:
        ParameterRow._start(self, _built_in(type(self).source_name), parameters)  # around `__getattr__`


state_of: Callable[[Shader], ShaderState] = attrgetter("_state")
"""How the engine reads a shader, all of whose public attributes could be taken by its parameters."""
row_of: Callable[[Shader], int] = attrgetter("_row")
"""Where its numbers are in its state's `table`."""
file_of: Callable[[Shader], ShaderFile | None] = attrgetter("_file")


@functools.lru_cache(maxsize=256)
def program_of(source: str | Path | SlangSource) -> Program:
    return Program(source if isinstance(source, SlangSource) else SlangSource.of(source))


@functools.cache
def _built_in(name: str) -> ParameterTable:
    return table_of(Program(SlangSource.of(BUILTIN / f"{name}.slang")))


def _restored(
    kind: Any, source: SlangSource | None, values: dict[str, Any], streams: dict[str, str]
) -> Shader:
    shader: Shader = kind.__new__(kind)
    shader._start(table_of(program_of(source)) if source else _built_in(kind.source_name), values)
    if source:
        shader._file = None
    return shader.feed(**streams)


def from_source(written: Sequence[str], name: str) -> type[BuiltIn]:
    """The class for a file in `builtin/` that has none among those `written` out: `Toon` for toon.slang."""
    sources = {path.stem.title().replace("_", ""): path.stem for path in BUILTIN.glob("*.slang")}
    if name not in sources or name.lower() in map(str.lower, written):
        raise AttributeError(f"dv.shaders has no {name!r}; {suggestion(name, written)}")
    members = {"__slots__": (), "__module__": __package__, "source_name": sources[name]}
    return type(name, (BuiltIn,), members)
