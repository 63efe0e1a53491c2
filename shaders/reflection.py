"""Struct layouts as the compiler reports them, so that each is stated once, in Slang."""

import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from deltaview.geometry.colors import as_color, linear_color

Attributes = Mapping[str, tuple[Any, ...]]

_SCALARS = {"float32": "f", "int32": "i", "uint32": "I", "bool": "I", "uint64": "Q"}
_NOT_GIVEN = 3e38  # the default of `[Default]`'s later arguments, in attributes.slang


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: str
    """A struct's name, `bool`, `float32`, `int32` and so on, or `array`, `matrix` or `pointer`."""
    offset: int
    codes: str
    """One `struct` character for each number in it; `?` for what cannot be packed."""
    attributes: Attributes
    packing: struct.Struct

    @property
    def default(self) -> tuple[float, ...] | None:
        """The arguments of its `[Default]`. One is repeated; after more, the rest are 1."""
        if "Default" not in self.attributes:
            return None
        given = [number for number in self.attributes["Default"] if number < _NOT_GIVEN]
        return tuple(given + (given if len(given) == 1 else [1.0]) * len(self.codes))[: len(self.codes)]

    @property
    def constant(self) -> tuple[float, ...]:
        """Its default as the GPU gets it."""
        numbers = self.default or (0.0,) * len(self.codes)
        return linear_color(as_color(numbers))[: len(numbers)] if "Color" in self.attributes else numbers

    @property
    def literal(self) -> str:
        """`constant` in Slang, for a number or a vector."""
        scalar = "bool" if self.type == "bool" else self.type.removesuffix("32")
        width = len(self.codes) if len(self.codes) > 1 else ""
        return f"{scalar}{width}({', '.join(map(repr, self.constant))})"


class Struct:
    """A Slang struct in scalar layout."""

    def __init__(self, reflected: Mapping[str, Any]) -> None:
        self.attributes = _attributes(reflected)
        self.fields = {field["name"]: _field(field) for field in reflected.get("fields", ())}
        self.size = max((f.offset + f.packing.size for f in self.fields.values()), default=0)
        self._packers: dict[str, tuple[Callable[..., None], int, bool]] = {}
        for field in reflected.get("fields", ()):
            if field["type"]["kind"] == "struct":
                start, inner = self.fields[field["name"]].offset, Struct(field["type"])._packers
                self._packers |= {n: (pack, start + at, one) for n, (pack, at, one) in inner.items()}
        for name, own in self.fields.items():
            self._packers[name] = own.packing.pack_into, own.offset, len(own.codes) == 1

    def write(self, memory: Any, /, **values: Any) -> None:
        """Set fields of the struct at the start of `memory` from numbers, flat sequences or raw bytes.

        A field of an inner struct goes by its own name.
        """
        for name, value in values.items():
            pack, offset, is_number = self._packers[name]
            if type(value) is bytes:
                memory[offset : offset + len(value)] = value
            elif is_number:
                pack(memory, offset, value)
            else:
                pack(memory, offset, *value)

    def pack(self, /, **values: Any) -> bytearray:
        """The struct with these fields set, and the others zero."""
        memory = bytearray(self.size)
        self.write(memory, **values)
        return memory


def _attributes(reflected: Mapping[str, Any]) -> Attributes:
    return {item["name"]: tuple(item["arguments"]) for item in reflected.get("userAttribs", ())}


def _field(reflected: Mapping[str, Any]) -> Field:
    kind = reflected["type"]
    scalar = kind["elementType"] if kind["kind"] == "vector" else kind
    name = kind["name"] if kind["kind"] == "struct" else scalar.get("scalarType", kind["kind"])
    codes = "".join(_codes(kind))
    offset = reflected.get("binding", {}).get("offset", 0)
    return Field(reflected["name"], name, offset, codes, _attributes(reflected), struct.Struct(f"<{codes}"))


def _codes(kind: Mapping[str, Any]) -> Iterator[str]:
    if kind["kind"] == "struct":
        for field in kind.get("fields", ()):
            yield from _codes(field["type"])
    elif kind["kind"] in ("vector", "array", "matrix"):
        count = kind.get("elementCount") or kind.get("rowCount", 0) * kind.get("columnCount", 0)
        yield "".join(_codes(kind["elementType"])) * count
    else:
        yield "Q" if kind["kind"] == "pointer" else _SCALARS.get(kind.get("scalarType", ""), "?")
