"""One shader's row of its program's table, and the little that does not fit in a table."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import Any

from deltaview.errors import Error, InvalidTypeError, InvalidValueError, suggestion
from deltaview.geometry.arrays import as_choice
from deltaview.geometry.colors import as_color
from deltaview.shaders.parameters import ParameterColumn, ParameterTable, converted, table_of
from deltaview.shaders.program import Program
from deltaview.shaders.variants import IS_SET, SEE_THROUGH, Variant, fact_of, variant_of

TEXTURE_SLOTS = 12
"""How many 2D textures one shader can have set at once, as in textures.slang."""

CHOICES = {"side": ("both", "front", "back"), "alpha_mode": ("auto", "opaque", "blend", "mask")}

_NOTHING: Mapping[str, Any] = MappingProxyType({})
_pack_color = struct.Struct("4d").pack_into


class ShaderState:
    """What the engine knows of a `Shader`, whose own attributes are all taken by its parameters."""

    __slots__ = ("__weakref__", "_facts", "_objects", "layer", "plain_variant", "row", "streams", "table")

    def __init__(self, table: ParameterTable, values: Mapping[str, Any]) -> None:
        self.table = table
        try:
            self.row = table.free.pop()
        except IndexError:
            self.row = table.replenish()
        self.streams: Mapping[str, str] = _NOTHING
        """Input name → stream name, where they differ."""
        self.layer: ShaderState | None = None
        """That of the shader whose passes draw this one; `None` if the usual passes do."""
        self.plain_variant: Variant | None = table.default_variant
        """Its variant, if that alone decides how it is batched: it has no textures and no layer."""
        self._facts = table.default_facts
        self._objects = _NOTHING  # values that numbers cannot give back: textures, matrices and choices
        for name in values:
            self.set(name, values[name], False)

    def __del__(self) -> None:
        try:
            self.table.released.append(self.row)
        except AttributeError:  # it was interrupted before it had a row
            return

    @property
    def program(self) -> Program:
        return self.table.program

    @property
    def values(self) -> dict[str, Any]:
        """Those that have been set."""
        numbers = {n: self.get(n) for n, column in self.table.columns.items() if column.read(self.row)}
        return numbers | dict(self._objects)

    def get(self, name: str) -> Any:
        if name in self._objects:
            return self._objects[name]
        column, program = self.table.columns.get(name), self.program
        if column is None:
            return program.side if name == "side" else CHOICES[name][0]
        if name in program.textures:
            return None
        numbers = column.read(self.row) or program.defaults[name] or (0.0,) * len(column.default)
        return converted(column.field, numbers)[0]

    def set(self, name: str, value: Any, log: bool = True) -> None:
        """Check and store one parameter. Only the words that it takes are uploaded."""
        table = self.table
        column = table.columns.get(name)
        fact: object
        if column is None:
            if name not in CHOICES:
                known = suggestion(name, [*table.columns, *CHOICES])
                raise InvalidTypeError(f"{table.program.name} has no parameter {name!r}; {known}")
            fact = as_choice(value, CHOICES[name], name)
            self._objects = {**self._objects, name: fact}
        else:
            if column.memory and name in table.program.plain_colors:  # each object may have one of its own
                red, green, blue, alpha = as_color(value, name)
                _pack_color(column.memory, 32 * self.row, red, green, blue, alpha)
                fact = SEE_THROUGH if alpha < 1 and column.has_facts else None
            else:
                fact = self._store(column, value)
            if log:
                column.changed_row(self.row)
        if fact != self._facts.get(name):
            self._facts = {**self._facts, name: fact}
            self.variant_changed()

    def variant(self, textures: bool = True) -> Variant:
        """Without `textures`, as if none were set."""
        return self.plain_variant or variant_of(
            self.program, (*self._facts.items(),), (*self.streams.items(),), textures
        )

    def variant_changed(self) -> None:
        self.plain_variant = None
        if self.layer is None and not (variant := self.variant()).textures:
            self.plain_variant = variant
        self.table.variants.changed_row(self.row)

    def settings_changed(self) -> None:
        """Tell renderers of a change to something that its shader keeps outside the parameters."""
        self.table.settings.changed_row(self.row)

    def reload(self, program: Program) -> None:
        """Move to a new version of the source, keeping each value that it still takes.

        The old row is never used again: a renderer knows the shader by it until its next update.
        """
        values, table = self.values, table_of(program)
        self.table.variants.changed_row(self.row)
        self.table, self.row = table, table.free.pop() if table.free else table.replenish()
        self._facts = table.default_facts
        # Values that have lost their parameter are kept for when it comes back.
        self._objects = {name: value for name, value in values.items() if name not in table.columns}
        for name, value in values.items():
            with suppress(Error):
                self.set(name, value)
        self.variant_changed()

    def _store(self, column: ParameterColumn, given: Any) -> object:
        """Returns the value's fact."""
        program, field = self.program, column.field
        name, (value, numbers) = field.name, converted(field, given)
        is_texture, replaced = name in program.textures, value is not self._objects.get(name)
        if is_texture and value is not None:
            allowed = TEXTURE_SLOTS if field.type == "Texture" else 1
            others = (n for n in program.textures if n != name and self._objects.get(n) is not None)
            if sum(program.parameters[n].type == field.type for n in others) >= allowed:
                raise InvalidValueError(f"{program.name} cannot have more than {allowed} {field.type}s set")
        column.write(self.row, value if column.is_color else numbers)
        if is_texture or field.type == "matrix":
            self._objects = {**self._objects, name: value}
        if not is_texture:
            return fact_of(program, name, numbers) if column.has_facts else None
        if replaced:
            self.table.variants.changed_row(self.row)
        return None if value is None else IS_SET
