"""The part of a shader that is not numbers, and that decides how it is batched."""

import functools
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from deltaview.shaders.program import Program
from deltaview.shaders.variants import Variant, variant_of

if TYPE_CHECKING:
    from deltaview.shaders.parameters import ParameterTable
    from deltaview.shaders.shader import Shader

CHOICES = {"side": ("both", "front", "back"), "alpha_mode": ("auto", "opaque", "blend", "mask")}

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class ShaderState:
    """It never changes, so shaders that differ only in plain numbers or in their images share one."""

    __slots__ = ("_variant", "facts", "layer", "objects", "streams", "table")

    def __init__(
        self,
        table: "ParameterTable",
        facts: Mapping[str, object],
        objects: Mapping[str, Any] = _NOTHING,
        streams: Mapping[str, str] = _NOTHING,
        layer: "Shader | None" = None,
    ) -> None:
        self.table = table
        self.facts = facts
        """What the values mean for the variant, by parameter: a `Fact`, or one of `CHOICES`."""
        self.objects = objects
        """The values that numbers cannot give back: matrices and choices."""
        self.streams = streams
        """Input name → stream name, where they differ."""
        self.layer = layer
        """The shader whose passes draw this one; `None` if the usual passes do."""
        self._variant: Variant | None = None

    @property
    def program(self) -> Program:
        return self.table.program

    def with_fact(self, name: str, fact: object, objects: Mapping[str, Any]) -> "ShaderState":
        facts = {**self.facts, name: fact}
        if objects or self.streams or self.layer:
            return ShaderState(self.table, facts, objects, self.streams, self.layer)
        return _shared(self.table, *facts.items())

    def variant(self, textures: bool = True) -> Variant:
        """Without `textures`, as if none were set."""
        if textures and self._variant:
            return self._variant
        variant = variant_of(self.table.program, (*self.facts.items(),), (*self.streams.items(),), textures)
        if textures:
            self._variant = variant
        return variant


@functools.lru_cache(maxsize=1024)
def _shared(table: "ParameterTable", *facts: tuple[str, object]) -> ShaderState:
    return ShaderState(table, dict(facts))
