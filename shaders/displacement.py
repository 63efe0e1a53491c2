"""`Displacement`: a deformer that a user writes in Slang. It lives here because it needs reflection."""

import copy
import functools
import os
from typing import Any, Self

import numpy as np

from deltaview.errors import InvalidTypeError, RequirementError, ShaderError, suggestion
from deltaview.geometry.deformers.step import BaseDeformer, DeformerStage, SceneObject
from deltaview.geometry.descriptor import GeometryDescriptor, Need, Rule, same_element, slang_source
from deltaview.geometry.stream import Domain, Stream
from deltaview.shaders.compiler import SlangSource, compile_slang
from deltaview.shaders.parameters import converted
from deltaview.shaders.reflection import Field

_PROBE = """import deltaview;
import user;
StructuredBuffer<Inputs> inputs;
StructuredBuffer<Parameters> parameters;
[shader("fragment")] float3 main() : SV_Target { return displace(inputs[0], parameters[0]); }
"""
_KERNEL = """
import deltaview;

struct Sources {{ Stream<float3> base; Stream<float3> origin; Stream<uint> block; {streams} }}

float3 derive(Sources s, Element e)
{{
    Inputs v = {{}};
    {reads}
    return s.base[e] + displace(v, s.block.load<Parameters>(0));
}}
"""
_TYPES = {"float32": "float", "int32": "int", "uint32": "uint"}


class Displacement(BaseDeformer):
    """Moves each vertex by what `float3 displace(Inputs v, Parameters p)` returns, in the geometry's space.

    `source` is Slang or its path. The fields of `Inputs` name streams with a row for each vertex, such as
    `position` and `normal`, as they are before this step; `time` is the scene's. The fields of `Parameters`
    are keywords and attributes, as on a shader. Normals, bounds and picking follow the new shape.
    """

    _kernel: "_Kernel"
    _values: dict[str, Any]
    _block: Stream
    _clock: Stream | None = None

    def __init__(self, source: str | os.PathLike[str], /, **parameters: Any) -> None:
        self._kernel = kernel = _compiled(SlangSource.of(slang_source(source)))
        self._values = {}
        self._block = Stream("parameters", np.zeros(max(kernel.size // 4, 1), np.int32))
        defaults = {name: f.default or (0.0,) * len(f.codes) for name, f in kernel.parameters.items()}
        for name, value in (defaults | parameters).items():
            self._set(name, value)

    @property
    def requirements(self) -> frozenset[str]:
        """The names of its inputs."""
        return frozenset(self._kernel.inputs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"this Displacement has no parameter {name!r}")
        return self._values[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            self._set(name, value)

    def bound_to(self, obj: SceneObject) -> Self:
        if "time" not in self._kernel.inputs or self._clock is obj.scene.clock:
            return self
        bound = self if self._clock is None else copy.copy(self)  # twins share their parameters
        bound._clock = obj.scene.clock
        return bound

    def apply(self, descriptor: GeometryDescriptor) -> GeometryDescriptor:
        step = DeformerStage(descriptor)
        base = Need("base", step.before("position"), same_element)
        needs = [base, Need("block", step.add("parameters", self._block))]
        if descriptor.origin is not None:
            needs.append(
                Need(
                    "origin",
                    step.add("origin", Stream("parameters", np.array([descriptor.origin], np.float32))),
                )
            )
        for name in self._kernel.inputs:
            if name == "time":
                clock = self._clock or Stream("time", np.zeros(1, np.float32))
                needs.append(Need("in_time", step.add("time", clock)))
            else:
                needs.append(Need(f"in_{name}", _vertex_input(descriptor, step, name), same_element))
        return step.finish({"position": Rule(self._kernel.source, tuple(needs), 3, like=base.node)})

    def _set(self, name: str, value: Any) -> None:
        field = self._kernel.parameters.get(name)
        if field is None:
            known = suggestion(name, self._kernel.parameters)
            raise InvalidTypeError(f"this Displacement has no parameter {name!r}; {known}")
        self._values[name], numbers = converted(field, value)
        field.packing.pack_into(self._block.array.data, field.offset, *numbers)
        self._block.changed()


class _Kernel:
    """What reflection says of a displacement's source, and the kernel that wraps it."""

    def __init__(self, text: SlangSource) -> None:
        self.text = text
        probe = compile_slang(SlangSource(_PROBE), "main", {"user": text})
        self.inputs, parameters = probe.struct("inputs").fields, probe.struct("parameters")
        self.parameters, self.size = parameters.fields, parameters.size
        problems = [
            f"the input {n!r} is not a number or a vector"
            for n, f in self.inputs.items()
            if f.type not in _TYPES
        ]
        problems += [
            f"the parameter {name!r} is not made of 32-bit numbers"
            for name, field in self.parameters.items()
            if field.type in ("Texture", "Volume") or not set(field.codes) <= set("fiI")
        ]
        problems += [f"it imports {path}, but must be one file" for path in probe.files]
        if problems:
            raise ShaderError(f"{text.path or 'the displacement source'}: {'; '.join(problems)}")
        self.source = text.source + _KERNEL.format(
            streams=" ".join(f"Stream<{_type(field)}> in_{name};" for name, field in self.inputs.items()),
            reads=" ".join(map(_read, self.inputs)),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _compiled, (self.text,)


_compiled_once = functools.lru_cache(maxsize=256)(_Kernel)


def _compiled(text: SlangSource) -> _Kernel:
    return _compiled_once(text)


def _type(field: Field) -> str:
    return _TYPES[field.type] + (str(len(field.codes)) if len(field.codes) > 1 else "")


def _read(name: str) -> str:
    far = " if (s.origin.present) v.position += s.origin[0];" if name == "position" else ""
    return f"v.{name} = s.in_{name}[e];{far}"


def _vertex_input(descriptor: GeometryDescriptor, step: DeformerStage, name: str) -> str:
    stream = descriptor.streams.get(name)
    if name == "position" or (stream and stream.layout.domain is Domain.VERTEX):
        return step.before(name)
    if name == "normal" and descriptor.topology.primitive == "faces":
        return step.vertex_normal()
    found = [n for n, s in descriptor.streams.items() if s.layout.domain is Domain.VERTEX and "@" not in n]
    raise RequirementError(
        f"a displacement needs the stream {name!r} with a row for each vertex; {suggestion(name, found)}"
    )
