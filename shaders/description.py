"""What a shader is made of, for tools that show or store one.

These are not attributes of `Shader`, where they could clash with the names of users' parameters.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from deltaview.shaders.colormaps import Mapped
from deltaview.shaders.compiler import Text, library_struct
from deltaview.shaders.reflection import Field
from deltaview.shaders.shader import BuiltIn, Shader


class ShaderDescription(NamedTuple):
    name: str
    source: Text
    parameters: Mapping[str, Field]
    """Those that users may set: its own, and then the ones that every shader has."""
    values: Mapping[str, Any]
    """Of the parameters and choices that have been set."""
    streams: Mapping[str, str]
    """What was given to `feed`."""


def describe(shader: Shader) -> ShaderDescription:
    state = shader._state
    program, internal = state.program, ("palette", "limits") if isinstance(shader, Mapped) else ()
    names = sorted(program.parameters, key=library_struct("Style").fields.__contains__)
    return ShaderDescription(
        type(shader).__name__ if isinstance(shader, BuiltIn) else program.name,
        program.text,
        {name: program.parameters[name] for name in names if name not in internal},
        {
            name: value
            for name, value in state.values.items()
            if name not in internal and hasattr(shader, name)
        },
        state.streams,
    )
