"""Shader parameters as tables: one for each program, with a row for each shader.

A parameter gets its column when a shader first sets it, and NaN there stands for the program's default. So a
shader costs memory only for the parameters that are in use, and many shaders are packed for the GPU at once.
"""

import functools
import itertools
import struct
import threading
from collections import defaultdict
from typing import Any

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, as_array, as_floats, as_number
from deltaview.geometry.colors import as_color, linear_color, to_linear
from deltaview.geometry.source import Column
from deltaview.shaders.program import Program
from deltaview.shaders.reflection import Field
from deltaview.shaders.state import ShaderState
from deltaview.shaders.texture import Texture, Volume
from deltaview.shaders.variants import can_have_facts, fact_of

_UNSET = struct.pack("d", np.nan)
_TYPES = {"f": np.float32, "i": np.int32, "I": np.uint32}


class TableColumn(Column):
    __slots__ = ("table",)

    def __init__(self, kind: str, table: "ParameterTable") -> None:
        super().__init__(kind)
        self.table = table


class ParameterColumn(TableColumn):
    """One parameter of every shader of a program, in float64. Colours are sRGB, as they were typed."""

    __slots__ = (
        *("_stored_default", "default", "field", "has_facts", "is_color", "is_plain_color", "memory"),
        "packing",
    )

    def __init__(self, table: "ParameterTable", field: Field) -> None:
        super().__init__("parameters", table)
        program = table.program
        self.field, self.is_color = field, is_color(field)
        self.is_plain_color = field.name in program.plain_colors
        self.has_facts = can_have_facts(program, field)
        self.packing = struct.Struct(f"{len(field.codes)}d")
        self.default: tuple[Any, ...] = (0,) * len(field.codes)
        """As the GPU gets it."""
        self._stored_default = self.default
        if (default := program.defaults[field.name]) and field.name not in program.textures:
            typed, self.default = converted(field, default)
            self._stored_default = typed if self.is_color else self.default
        self.memory = bytearray()
        """Empty until a shader sets it. It grows in place, so that no other thread's write is lost."""

    def read(self, row: int) -> tuple[float, ...] | None:
        """`None` if the shader has not set it."""
        numbers = self.packing.unpack_from(self.memory, row * self.packing.size) if self.memory else (np.nan,)
        return numbers if numbers[0] == numbers[0] else None

    def write(self, row: int, numbers: tuple[Any, ...]) -> None:
        if not self.memory:
            self.table.add_column(self)
        self.packing.pack_into(self.memory, row * self.packing.size, *numbers)

    def write_many(self, rows: Array, numbers: Array) -> None:
        self.table.add_column(self)
        with self.table.lock:
            self._whole_rows().put(rows, np.ascontiguousarray(numbers, float).view(self._whole_rows().dtype))

    def stored(self, rows: Array) -> Array:
        """An (N, count) copy, with the default where it is not set."""
        if not self.memory:
            return np.tile(np.array(self._stored_default, float), (len(rows), 1))
        with self.table.lock:
            stored = self._whole_rows().take(rows).view(float).reshape(len(rows), len(self.default))
        if (unset := np.isnan(stored[:, 0])).any():
            stored[unset] = self._stored_default
        return stored

    def numbers(self, rows: Array) -> Array:
        """(N, count), as the GPU gets them."""
        return self.linear(self.stored(rows))

    def linear(self, stored: Array) -> Array:
        if not self.is_color:
            return stored
        # NumPy vectorises the powers of a whole array of floats, and not of three columns of doubles.
        numbers = to_linear(stored.astype(np.float32))
        numbers[:, 3:] = stored[:, 3:]
        return numbers

    def words(self, numbers: Array) -> Array:
        """`numbers` in their 32-bit types."""
        if self.field.type == "float32":
            return numbers.astype(np.float32, copy=False).view(np.int32)
        words, at = np.empty(numbers.shape, np.int32), 0
        for code, run in itertools.groupby(self.field.codes):
            span = slice(at, at := at + len(list(run)))
            words.view(_TYPES[code])[:, span] = numbers[:, span]
        return words

    def _whole_rows(self) -> Array:
        """Each row as one opaque element, which NumPy gathers and scatters fastest. Hold the table's lock."""
        return np.frombuffer(self.memory, f"V{self.packing.size}")


class ParameterTable:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.lock = threading.RLock()
        """Held while columns grow, and while NumPy looks at them."""
        self.capacity = 0
        self.columns = {name: ParameterColumn(self, field) for name, field in program.parameters.items()}
        self.variants = TableColumn("shader variants", self)
        """Changes with a shader's requirements, pipeline or textures."""
        self.settings = TableColumn("shader settings", self)
        """Changes with what a shader keeps outside its parameters, such as the title of a colour bar."""
        self.textures: defaultdict[str, dict[int, Texture | Volume]] = defaultdict(dict)
        """By parameter and row."""
        self.free: list[int] = []
        self.released: list[int] = []
        """The rows of dead shaders, which still have their values."""
        self.reloads = 0
        """How many shaders have left it for a new version of their source."""
        self._used: list[ParameterColumn] = []
        self._defaults = program.block.copy()
        facts = {}
        for name, column in self.columns.items():
            column.field.packing.pack_into(self._defaults.data, column.field.offset, *column.default)
            facts[name] = column.has_facts and fact_of(program, name, column.default)
        self.default_state = ShaderState(self, {name: fact for name, fact in facts.items() if fact})

    @property
    def sources(self) -> list[TableColumn]:
        return [*self.columns.values(), self.variants, self.settings]

    @property
    def block_words(self) -> int:
        return len(self._defaults)

    def replenish(self) -> int:
        """A row with nothing set, for when `free` has run out. It also fills `free` again."""
        with self.lock:
            rows = self.released[:]
            if 4 * len(rows) > self.capacity:
                del self.released[: len(rows)]
                for column in self._used:
                    column.write_many(np.array(rows), np.full((len(rows), len(column.default)), np.nan))
            else:
                rows = list(range(self.capacity, self.capacity + max(self.capacity // 8, 16)))
                self.capacity += len(rows)
                for column in self._used:
                    column.memory += _UNSET * (len(column.default) * len(rows))
            rows.sort(reverse=True)
            row = rows.pop()
            self.free += rows
            return row

    def drop_textures(self, row: int) -> None:
        for textures in list(self.textures.values()):
            textures.pop(row, None)

    def add_column(self, column: ParameterColumn) -> None:
        with self.lock:
            if not column.memory:
                column.memory += _UNSET * (len(column.default) * self.capacity)
                self._used.append(column)

    def blocks(self, rows: Array) -> Array:
        """(N, words): for each row a `Style`, and then the program's `Parameters`."""
        blocks = self._defaults[None].repeat(len(rows), axis=0)
        for column in self._used[:]:
            first = column.field.offset // 4
            blocks[:, first : first + len(column.default)] = column.words(column.numbers(rows))
        return blocks


table_of = functools.lru_cache(maxsize=256)(ParameterTable)


def is_color(field: Field) -> bool:
    return field.codes in ("fff", "ffff") and "Color" in field.attributes


def converted(field: Field, value: Any) -> tuple[Any, tuple[Any, ...]]:
    """The value as the user reads it back, and the numbers that the GPU gets."""
    name, count = field.name, len(field.codes)
    if field.codes in ("fff", "ffff") and ("Color" in field.attributes or isinstance(value, str)):
        color = as_color(value, name)
        return (color[:count] if "Color" in field.attributes else value), linear_color(color)[:count]
    if field.type == "Volume":
        return value if value is None or isinstance(value, Volume) else Volume(value), (0, 0)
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
