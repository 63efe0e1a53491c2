"""What follows from a shader's parameter values for drawing: its requirements and its pipeline."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.shaders.program import Program
from deltaview.shaders.reflection import Field

_SWITCHES = ("hidden_opacity", "depth_bias")


@dataclass(frozen=True, slots=True, eq=False)
class Variant:
    """All that decides a shader's requirements and pipeline. Equal ones are the same object."""

    program: Program
    streams: tuple[str | None, ...]
    """The stream that feeds each input; `None` while its `[When]` is not met."""
    textures: tuple[str, ...]
    """The texture parameters that are set, in the order of their slots."""
    varying: tuple[str, ...]
    """The `[Specialized]` parameters that have left their defaults."""
    side: str
    masked: bool
    translucent: bool
    follows_alpha: bool
    """Whether alpha in the `color` stream or an `[Alpha]` texture makes it translucent."""
    dimmed: bool
    biased: bool
    transmits: bool
    """Whether a `[Transmits]` parameter is above 0, so that it may tint what is behind."""

    @property
    def required(self) -> frozenset[str]:
        fed = zip(self.program.inputs, self.streams, strict=True)
        return frozenset([self.program.style.positions, *(s for item, s in fed if s and not item.optional)])


class Fact(NamedTuple):
    """What one parameter's value means for the variant. Most values mean nothing, and have no fact."""

    is_set: bool
    see_through: bool = False
    transmits: bool = False
    varies: bool = False


IS_SET, SEE_THROUGH = Fact(True), Fact(False, True)


def facts_of(program: Program, field: Field, numbers: Array) -> Array:
    """The fields of a `Fact` in each row, for the (N, count) numbers that the GPU gets."""
    facts = np.zeros((len(numbers), len(Fact._fields)), bool)
    if field.name in program.switches or field.name in _SWITCHES:
        facts[:, 0] = numbers.any(axis=1)
    if "Alpha" in field.attributes:
        facts[:, 1] = numbers[:, -1] < 1
    if "Transmits" in field.attributes:
        facts[:, 2] = numbers[:, 0] > 0
    if field.name in program.specialized:
        facts[:, 3] = ~np.isclose(numbers, program.specialized[field.name], 1e-6, 0).all(axis=1)
    return facts


def can_have_facts(program: Program, field: Field) -> bool:
    """Whether its numbers can mean anything for the variant."""
    marked = not field.attributes.keys().isdisjoint(("Alpha", "Transmits", "Specialized"))
    is_switch = field.name in program.switches or field.name in _SWITCHES
    return (marked or is_switch) and field.name not in program.textures


@functools.lru_cache(maxsize=4096)
def fact_of(program: Program, name: str, numbers: tuple[Any, ...]) -> Fact | None:
    fact = facts_of(program, program.parameters[name], np.array([numbers], float))[0].tolist()
    return Fact(*fact) if any(fact) else None


@functools.lru_cache(maxsize=4096)
def variant_of(
    program: Program, facts: tuple[tuple[str, Any], ...], streams: tuple[tuple[str, str], ...], textures: bool
) -> Variant:
    known = {name: fact for name, fact in facts if fact and (textures or name not in program.textures)}
    side, mode = known.pop("side", program.side), known.pop("alpha_mode", "auto")
    active = {name for name, fact in known.items() if fact.is_set}
    see_through = any(fact.see_through for fact in known.values())
    transmits = any(fact.transmits for fact in known.values())
    unknown_alpha = not (program.opaque or program.alpha_declared)
    fed = [
        dict(streams).get(i.name, i.name) if not i.when or active & {*i.when} else None
        for i in program.inputs
    ]
    return _interned(
        program,
        tuple(fed),
        tuple(name for name in program.textures if name in active),
        tuple(name for name in program.specialized if name in known and known[name].varies),
        side,
        mode == "mask",
        mode == "blend"
        or transmits
        or program.kind == "volume"
        or (mode == "auto" and (unknown_alpha or see_through)),
        mode == "auto",
        "hidden_opacity" in active,
        "depth_bias" in active,
        transmits,
    )


_interned = functools.lru_cache(maxsize=4096)(Variant)
