"""The Slang module `pass`, which shows a pass's sockets and parameters to its code as `pass.<name>`."""

from collections.abc import Sequence
from typing import NamedTuple

from deltaview.core.graph.base import PassStep
from deltaview.core.graph.resources import DEPTH_FORMAT, INTEGER_FORMATS, BufferSpec, Spec
from deltaview.errors import GraphError

INPUT, RESULT = 18, 26
"""The bindings of a pass's first sampled image and its first storage image. See core/gpu/layouts.py."""
_SAMPLED, _STORED = range(INPUT, RESULT), range(RESULT, 32)
_NUMBERS = {bool: "bool", int: "int", float: "float"}

_MODULE = """__exported import passes.sockets;
{images}
struct PassBlock {{ {fields} uint _end; }}
struct Pass
{{
    PassBlock* _block;
    int2 _extent;
    {properties}
}}
[vk::push_constant] ConstantBuffer<Pass> pass;
StructuredBuffer<PassBlock> passBlockLayout;
"""


class Glue(NamedTuple):
    """The generated module, and what must be bound for it."""

    source: str
    sampled: dict[int, str]
    stored: dict[int, str]
    """Socket names by binding."""
    buffers: list[str]
    numbers: list[str]
    """The fields of `PassBlock`: buffer sockets, and the parameters that are not text."""


def glue_for(step: PassStep, resources: Sequence[Spec], stores: bool) -> Glue:
    """`stores` is whether output images are written through `pass`, rather than drawn into."""
    action = step.action
    glue, images, fields, properties = Glue("", {}, {}, [], []), [], [], []
    targets = {action.target_of(name) for name in action.outputs}

    def expose(kind: str, name: str, value: str) -> None:
        if not (name.isascii() and name.isidentifier()):
            raise GraphError(f"{step.name}, socket {name!r}: Slang cannot use that as a name")
        properties.append(f"property {kind} {name} {{ get {{ return {value}; }} }}")

    def bind(name: str, taken: dict[int, str], bindings: range, what: str) -> int:
        if len(taken) == len(bindings):
            raise GraphError(
                f"{step.name}, socket {name!r}: a pass has at most {len(bindings)} {what} images"
            )
        taken[bindings[len(taken)]] = name
        return bindings[len(taken) - 1]

    for name, binding in step.bindings.items():
        if binding.main is None or name in targets:
            continue
        spec = resources[binding.main.resource]
        if isinstance(spec, BufferSpec):
            expose("Words", name, f"_block.{name}")
            fields.append(f"Words {name};")
            glue.buffers.append(name)
            continue
        texel = (
            "float" if spec.format == DEPTH_FORMAT else "uint" if spec.format in INTEGER_FORMATS else "float4"
        )
        if name not in action.outputs:
            slot = bind(name, glue.sampled, _SAMPLED, "input")
            images.append(f"[vk::binding({slot})] Sampler2D<{texel}> passImage{slot};")
            expose(f"Sampled<{texel}>", name, f"{{ passImage{slot} }}")
        elif stores and spec.format == DEPTH_FORMAT:
            raise GraphError(f"{step.name}, socket {name!r}: only a raster or CPU pass can write depth")
        elif stores:
            slot = bind(name, glue.stored, _STORED, "output")
            declared = "" if action.overwrites else f'[format("{spec.format}")]'  # needed only for reading
            images.append(f"[vk::binding({slot})] {declared} RWTexture2D<{texel}> passImage{slot};")
            expose(f"Stored<{texel}>", name, f"{{ passImage{slot} }}")
    for name, parameter in action.parameters.items():
        if kind := _slang_type(parameter.default):
            expose(kind, name, f"_block.{name}")
            fields.append(f"{kind} {name};")
            glue.numbers.append(name)
    source = _MODULE.format(
        images="\n".join(images), fields=" ".join(fields), properties="\n    ".join(properties)
    )
    return glue._replace(source=source)


def _slang_type(default: object) -> str | None:
    if isinstance(default, tuple):
        return f"float{len(default)}" if len(default) <= 4 else f"float[{len(default)}]"
    return _NUMBERS.get(type(default))
