"""A shader's parameter values, and what follows from them for drawing."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from deltaview.errors import Error, InvalidTypeError, InvalidValueError, suggestion
from deltaview.geometry.arrays import as_array, as_choice, as_floats, as_number
from deltaview.geometry.colors import as_color, linear_color
from deltaview.geometry.rows import Edited
from deltaview.geometry.source import Source
from deltaview.geometry.stream import Stream
from deltaview.shaders.program import Program
from deltaview.shaders.reflection import Field
from deltaview.shaders.texture import Texture, Volume

TEXTURE_SLOTS = 12
"""How many 2D textures one shader can have set at once, as in textures.slang."""

_UNFED: Mapping[str, str] = MappingProxyType({})
CHOICES = {"side": ("both", "front", "back"), "alpha_mode": ("auto", "opaque", "blend", "mask")}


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


class ShaderState(Source):
    """As a source it stands for the variant and the textures. Numbers travel in `block`."""

    __slots__ = ("__weakref__", "_facts", "_values", "_variant", "block", "layer", "program", "streams")

    def __init__(self, program: Program, values: Mapping[str, Any]) -> None:
        self._inboxes = ()
        self.program = program
        self._values: tuple[Any, ...] = ()  # names and values in turn: a third of a dict's size
        self.streams: Mapping[str, str] = _UNFED
        """Input name → stream name, where they differ."""
        self.layer: ShaderState | None = None
        """That of the shader whose passes draw this one; `None` if the usual passes do."""
        block, self._facts, variant = _defaults(program)
        self._variant: Variant | None = variant
        self.block = Stream("parameters", block.copy())
        for name, value in values.items():
            self.set(name, value)

    @property
    def values(self) -> dict[str, Any]:
        """Those that have been set."""
        return dict(zip(self._values[::2], self._values[1::2], strict=True))

    def get(self, name: str) -> Any:
        if name in self.values:
            return self.values[name]
        field = self.program.parameters.get(name)
        if field is None:
            return self.program.side if name == "side" else CHOICES[name][0]
        if name in self.program.textures:
            return None
        return converted(field, self.program.defaults[name] or (0.0,) * len(field.codes))[0]

    def set(self, name: str, value: Any) -> None:
        """Check and store one parameter. Only the words that it takes are uploaded."""
        program = self.program
        field = program.parameters.get(name)
        fact: object
        if field is not None and name in program.plain_colors:
            value = color = as_color(
                value, name
            )  # the commonest by far, and there may be one for each object
            self._store(field, linear_color(color))
            fact = _SEE_THROUGH if color[3] < 1 and "Alpha" in field.attributes else None
        elif field is None:
            if name not in CHOICES:
                known = suggestion(name, [*program.parameters, *CHOICES])
                raise InvalidTypeError(f"{program.name} has no parameter {name!r}; {known}")
            value = fact = as_choice(value, CHOICES[name], name)
        else:
            value, numbers = converted(field, value)
            if name in program.textures:
                self._check_slots(name, field, value)
            fact = _fact(program, field, value, numbers)
            self._store(field, numbers)
        replaced = name in program.textures and value is not self.values.get(name)
        self._remember(name, value)
        if replaced or fact != self._facts.get(name):
            self._facts = {**self._facts, name: fact}
            self.changed()

    def _remember(self, name: str, value: Any) -> None:
        if not self._values:
            self._values = name, value
            return
        names = self._values[::2]
        at = 2 * (names.index(name) if name in names else len(names))
        self._values = (*self._values[:at], name, value, *self._values[at + 2 :])

    def _store(self, field: Field, numbers: tuple[Any, ...]) -> None:
        # Through a view, since an array that lends its buffer keeps 70 bytes about that for good.
        field.packing.pack_into(self.block.array[:], field.offset, *numbers)  # type: ignore[arg-type, unused-ignore]
        if self.block._inboxes:
            self.block.changed(range(field.offset // 4, field.offset // 4 + len(numbers)))

    def variant(self, textures: bool = True) -> Variant:
        variant = self._variant
        if variant is None or not textures:
            variant = _variant(self.program, (*self._facts.items(),), (*self.streams.items(),), textures)
            self._variant = variant if textures else self._variant
        return variant

    def changed(self, rows: Edited | None = None) -> None:
        self._variant = None
        super().changed(rows)

    def reload(self, program: Program) -> None:
        """Move to a new version of the source, keeping each value that it still takes."""
        values, fresh = self.values, ShaderState(program, {})
        self.program, self._values, self.block, self._facts = program, (), fresh.block, fresh._facts
        for name, value in values.items():
            try:
                self.set(name, value)
            except Error:
                if name not in program.parameters:
                    self._remember(name, value)  # for when the parameter comes back
        self.changed()

    def _check_slots(self, name: str, field: Field, value: Any) -> None:
        fields = self.program.parameters
        alike = [n for n in self.program.textures if n != name and fields[n].type == field.type]
        allowed = TEXTURE_SLOTS if field.type == "Texture" else 1
        if value is not None and sum(self.values.get(n) is not None for n in alike) >= allowed:
            raise InvalidValueError(f"{self.program.name} cannot have more than {allowed} {field.type}s set")


@functools.lru_cache(maxsize=256)
def _defaults(program: Program) -> tuple[Any, dict[str, object], Variant]:
    block, facts = program.block.copy(), {}
    for name, field in program.parameters.items():
        if default := program.defaults[name]:
            value, numbers = converted(field, default)
            field.packing.pack_into(block.data, field.offset, *numbers)
            facts[name] = _fact(program, field, value, numbers)
    known: dict[str, object] = {name: fact for name, fact in facts.items() if fact is not None}
    return block, known, _variant(program, (*known.items(),), (), True)


class _Fact(NamedTuple):
    """What a parameter's value means for the variant."""

    is_set: bool
    see_through: bool = False
    transmits: bool = False
    varies: bool = False


_SEE_THROUGH = _Fact(False, True)


def _fact(program: Program, field: Field, value: Any, numbers: tuple[Any, ...]) -> _Fact | None:
    name, attributes = field.name, field.attributes
    if name in program.textures:
        return None if value is None else _Fact(True)
    fact = (
        (name in program.switches or name in ("hidden_opacity", "depth_bias")) and any(numbers),
        "Alpha" in attributes and numbers[-1] < 1,
        "Transmits" in attributes and numbers[0] > 0,
        name in program.specialized and numbers != program.specialized[name],
    )
    return _Fact(*fact) if any(fact) else None


@functools.lru_cache(maxsize=4096)
def _variant(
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


def converted(field: Field, value: Any) -> tuple[Any, tuple[Any, ...]]:
    """The value as the user reads it back, and the numbers that the GPU gets."""
    name, count = field.name, len(field.codes)
    if field.codes in ("fff", "ffff") and ("Color" in field.attributes or isinstance(value, str)):
        color = as_color(value, name)
        return (color[:count] if "Color" in field.attributes else value), linear_color(color)[:count]
    if field.type == "Volume":
        return value if value is None or isinstance(value, Volume) else Volume(value), (0,)
    if field.type == "Texture":
        if value is None:
            return None, (0,) * count
        texture = value if isinstance(value, Texture) else Texture(value)
        return texture, (0, texture.uv == "uv1", *texture.transform)
    if "Range" in field.attributes and count == 1:
        value = as_number(value, name, *field.attributes["Range"])
    plain = type(value) in (tuple, float, int) and field.type not in ("matrix", "array")
    array: Any = value if plain else as_array(value, name)
    numbers: tuple[Any, ...] = as_floats(array, count, name)
    if field.type == "matrix":  # typed by rows, stored by columns
        return numbers, tuple(
            np.reshape(numbers, array.shape if array.ndim == 2 else (-1, round(count**0.5))).T.flat
        )
    if set(field.codes) != {"f"}:
        numbers = tuple(_whole(name, n, code) for n, code in zip(numbers, field.codes, strict=True))
    if field.type == "bool" and count == 1:
        return bool(numbers[0]), (bool(numbers[0]),)
    return numbers[0] if count == 1 else numbers, numbers


def _whole(name: str, number: float, code: str) -> float:
    low, high = (-(2**31), 2**31) if code == "i" else (0, 2**32)
    if code != "f" and not (number.is_integer() and low <= number < high):
        raise InvalidValueError(f"{name} must be a whole number from {low} to {high - 1}, not {number}")
    return number if code == "f" else int(number)
