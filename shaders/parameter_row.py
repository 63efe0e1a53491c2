"""What a shader holds: a row of its program's table for numbers and textures, and a state for all else."""

import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from deltaview.errors import Error, InvalidTypeError, InvalidValueError, suggestion
from deltaview.geometry.arrays import as_choice
from deltaview.geometry.colors import as_color
from deltaview.shaders.parameters import ParameterColumn, ParameterTable, converted, table_of
from deltaview.shaders.program import Program
from deltaview.shaders.state import CHOICES, ShaderState
from deltaview.shaders.variants import IS_SET, SEE_THROUGH, fact_of

TEXTURE_SLOTS = 12
"""How many 2D textures one shader can have set at once, as in textures.slang."""

_pack_color = struct.Struct("4d").pack_into


class ParameterRow:
    """The base of `Shader`. All its names are private, since any other could be that of a parameter."""

    __slots__ = ("__weakref__", "_row", "_state")
    _row: int
    _state: ShaderState

    def _start(self, table: ParameterTable, values: Mapping[str, Any]) -> None:
        try:
            row = table.free.pop()
        except IndexError:
            row = table.replenish()
        _put_row(self, row)
        _put_state(self, state := table.default_state)
        for name in values:
            state = _written(state, row, name, values[name], False)
        if state is not table.default_state:
            _put_state(self, state)

    def __del__(self) -> None:
        try:
            table, row = self._state.table, self._row
        except AttributeError:  # it was interrupted before it had a row
            return
        if table.textures:
            table.drop_textures(row)
        table.released.append(row)

    def _values(self) -> dict[str, Any]:
        """Those that have been set."""
        columns = self._state.table.columns
        numbers = {name: self._get(name) for name, column in columns.items() if column.read(self._row)}
        return numbers | dict(self._state.objects)

    def _get(self, name: str) -> Any:
        state = self._state
        if name in state.objects:
            return state.objects[name]
        column, program = state.table.columns.get(name), state.program
        if column is None:
            return program.side if name == "side" else CHOICES[name][0]
        if name in program.textures:
            return state.table.textures.get(name, {}).get(self._row)
        numbers = column.read(self._row) or program.defaults[name] or (0.0,) * len(column.default)
        return converted(column.field, numbers)[0]

    def _set(self, name: str, value: Any) -> None:
        old = self._state
        if (new := _written(old, self._row, name, value, True)) is not old:
            _put_state(self, new)

    def _enter(self, state: ShaderState) -> None:
        _put_state(self, state)
        state.table.variants.changed_row(self._row)

    def _reload(self, program: Program) -> None:
        """Move to a new version of the source, keeping each value that it still takes.

        The old row is never used again: a renderer knows the shader by it until its next update.
        """
        old, values, table = self._state, self._values(), table_of(program)
        old.table.variants.changed_row(self._row)
        old.table.drop_textures(self._row)
        old.table.reloads += 1
        self._start(table, {})
        # Values that have lost their parameter are kept for when it comes back.
        kept = {name: value for name, value in values.items() if name not in table.columns}
        self._enter(ShaderState(table, table.default_state.facts, kept, old.streams, old.layer))
        for name, value in values.items():
            with suppress(Error):
                self._set(name, value)


def _written(state: ShaderState, row: int, name: str, value: Any, log: bool) -> ShaderState:
    """Check and store one parameter, and return the shader's next state. Only its words are uploaded."""
    table, objects = state.table, state.objects
    column = table.columns.get(name)
    fact: object
    if column is None:
        if name not in CHOICES:
            known = suggestion(name, [*table.columns, *CHOICES])
            raise InvalidTypeError(f"{table.program.name} has no parameter {name!r}; {known}")
        fact = as_choice(value, CHOICES[name], name)
        objects = objects if objects.get(name) == fact else {**objects, name: fact}
    else:
        if column.is_plain_color and column.memory:  # each object may have one of its own
            red, green, blue, alpha = as_color(value, name)
            _pack_color(column.memory, 32 * row, red, green, blue, alpha)
            fact = SEE_THROUGH if alpha < 1.0 and column.has_facts else None
        elif column.field.type in ("Texture", "Volume"):
            fact = _stored_texture(state, column, row, value, log)
        else:
            fact, objects = _stored(column, row, value, objects)
        if log:
            column.changed_row(row)
    if fact == state.facts.get(name) and objects is state.objects:
        return state
    if log and fact != state.facts.get(name):
        table.variants.changed_row(row)
    return state.with_fact(name, fact, objects)


def _stored(
    column: ParameterColumn, row: int, given: Any, objects: Mapping[str, Any]
) -> tuple[object, Mapping[str, Any]]:
    """Store any numbers. Returns their fact, and the `objects` that the state must now have."""
    field = column.field
    name, (value, numbers) = field.name, converted(field, given)
    column.write(row, value if column.is_color else numbers)
    if field.type == "matrix" and value is not objects.get(name):
        objects = {**objects, name: value}
    return fact_of(column.table.program, name, numbers) if column.has_facts else None, objects


def _stored_texture(state: ShaderState, column: ParameterColumn, row: int, given: Any, log: bool) -> object:
    """Returns its fact."""
    table, field = column.table, column.field
    name, (value, numbers) = field.name, converted(field, given)
    if value is not None and state is not table.default_state:
        program, allowed = table.program, TEXTURE_SLOTS if field.type == "Texture" else 1
        others = (other for other in program.textures if other != name and state.facts.get(other))
        if sum(program.parameters[other].type == field.type for other in others) >= allowed:
            raise InvalidValueError(f"{program.name} cannot have more than {allowed} {field.type}s set")
    column.write(row, numbers)
    textures = table.textures[name]
    if log and value is not textures.get(row):
        table.variants.changed_row(row)
    if value is None:
        textures.pop(row, None)
        return None
    textures[row] = value
    return IS_SET


# `Shader.__setattr__` is for parameters. These go around it, in half the time of `object.__setattr__`.
_put_row: Callable[[ParameterRow, int], None] = vars(ParameterRow)["_row"].__set__
_put_state: Callable[[ParameterRow, ShaderState], None] = vars(ParameterRow)["_state"].__set__
