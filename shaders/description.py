"""What a shader or a displacement is made of, for tools that show or store one.

These are not attributes of `Shader`, where they could clash with the names of users' parameters.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from deltaview.shaders.colormaps import Mapped
from deltaview.shaders.compiler import SlangSource, library_struct
from deltaview.shaders.displacement import Displacement
from deltaview.shaders.program import Program
from deltaview.shaders.reflection import Field
from deltaview.shaders.shader import BuiltIn, Shader
from deltaview.shaders.state import CHOICES


class ShaderDescription(NamedTuple):
    name: str
    source: SlangSource
    parameters: Mapping[str, Field]
    """Those that users may set: its own, and then the ones that every shader has."""
    values: Mapping[str, Any]
    """Of the parameters and choices that have been set."""
    streams: Mapping[str, str]
    """What was given to `feed`."""
    inputs: Sequence[str]
    is_layered: bool
    """Whether `only_with` has been called."""


def describe(shader: Shader) -> ShaderDescription:
    state = shader._state
    program, internal = state.program, ("palette", "limits") if isinstance(shader, Mapped) else ()
    parameters = _parameters(program, internal)
    return ShaderDescription(
        type(shader).__name__ if isinstance(shader, BuiltIn) else program.name,
        program.text,
        parameters,
        {name: value for name, value in shader._values().items() if name in parameters or name in CHOICES},
        state.streams,
        [item.name for item in program.inputs],
        state.layer is not None,
    )


def describe_displacement(displacement: Displacement) -> tuple[SlangSource, Mapping[str, Any]]:
    """Its source, and the values of its parameters."""
    return displacement._kernel.text, displacement._values


@functools.lru_cache(maxsize=256)
def _parameters(program: Program, internal: tuple[str, ...]) -> Mapping[str, Field]:
    names = sorted(program.parameters, key=library_struct("Style").fields.__contains__)
    return {name: program.parameters[name] for name in names if name not in internal and name[0] != "_"}
