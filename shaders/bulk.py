"""Setting parameters of many shaders in one call."""

from collections.abc import Iterable, Sized
from operator import attrgetter
from typing import Any

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, is_uniform, require_finite
from deltaview.geometry.colors import as_color, unit_range
from deltaview.shaders.parameters import ParameterColumn
from deltaview.shaders.shader import Shader
from deltaview.shaders.variants import facts_of

_STATE, _ROW = attrgetter("_state"), attrgetter("_row")


def set_parameters(shaders: Iterable[Shader], /, **arrays: ArrayLike) -> None:
    """Assign each keyword, which has a row for each shader. On an error, no shader changes.

    Arrays of floats or colours for shaders with one source are checked and stored whole, which is ten times
    faster than a loop. Anything else that an assignment takes, such as textures, is assigned one by one.
    """
    try:
        shaders = list(shaders)
        states, rows = list(map(_STATE, shaders)), np.fromiter(map(_ROW, shaders), np.int32, len(shaders))
        are_alike = bool(states) and is_uniform(states)
        tables = {state.table for state in (states[:1] if are_alike else states)}
    except (TypeError, AttributeError):
        raise InvalidTypeError("set_parameters takes a list of shaders, such as dv.shaders.PBR()") from None
    # A class with rules of its own for assigning, as colour maps have, gets each value by an assignment.
    kind: Any = type(shaders[0]) if shaders else None
    is_plain = kind and kind.__setattr__ is Shader.__setattr__ and len(tables) == 1
    columns = tables.pop().columns if is_plain else {}
    whole, one_by_one = {}, {}
    for name, values in arrays.items():
        if isinstance(values, str) or not isinstance(values, Sized) or _length(values) != len(shaders):
            raise InvalidValueError(f"{name} needs a row for each of the {len(shaders)} shaders")
        if name in columns and (numbers := _checked(columns[name], values)) is not None:
            whole[columns[name]] = numbers
        else:
            one_by_one[name] = values
    _assign_each(shaders, one_by_one)

    for column, numbers in whole.items():
        changing = (
            _changing_facts(column, rows[:1] if are_alike else rows, numbers) if column.has_facts else []
        )
        column.write_many(rows, numbers)
        column.changed(rows)
        for i in changing:  # read back, since a shader may be listed twice
            shaders[i]._set(column.field.name, column.read(rows.item(i)))


def _length(values: Sized) -> int | None:
    return len(values) if getattr(values, "ndim", 1) else None


def _checked(column: ParameterColumn, values: ArrayLike) -> Array | None:
    """(N, count) numbers as the column stores them; `None` if they must be converted one by one."""
    field, count = column.field, len(column.field.codes)
    if set(field.codes) != {"f"} or field.type != "float32" or isinstance(values, list | tuple):
        return None
    numbers = as_array(values, field.name).reshape(len(values), -1)
    numbers = (unit_range(numbers) if column.is_color else numbers).astype(float, copy=False)
    require_finite(numbers, field.name)
    if column.is_color:
        for row in {int(numbers.argmin()), int(numbers.argmax())}:  # if these rows pass, all do
            as_color(numbers[row // numbers.shape[1]], field.name)
        filled = np.ones((len(numbers), count))
        for channel in range(min(count, numbers.shape[1])):  # faster than one strided copy
            filled[:, channel] = numbers[:, channel]
        return filled
    if numbers.shape[1] != count:
        raise InvalidValueError(f"{field.name} needs {count} numbers a row, not {numbers.shape[1]}")
    low, high = field.attributes.get("Range", (-np.inf, np.inf)) if count == 1 else (-np.inf, np.inf)
    if len(bad := np.flatnonzero((numbers < low) | (numbers > high))):
        value = numbers.flat[bad[0]]
        raise InvalidValueError(f"{field.name} must be from {low:g} to {high:g}, but row {bad[0]} is {value}")
    return numbers


def _changing_facts(column: ParameterColumn, rows: Array, new: Array) -> list[int]:
    """Which of the rows get a value that means another variant, such as a colour with an alpha below 1.

    One row may stand for all, if they have the same state.
    """
    program, field = column.table.program, column.field
    if column.is_plain_color:  # only alpha counts, so the costly conversion is left out
        before, after = (each[:, 3:] < 1 for each in (column.stored(rows), new))
    else:
        before, after = (facts_of(program, field, n) for n in (column.numbers(rows), column.linear(new)))
    return np.flatnonzero((before != after).any(axis=1)).tolist()


def _assign_each(shaders: list[Shader], arrays: dict[str, Any]) -> None:
    undo = []
    try:
        for name, values in arrays.items():
            for shader, value in zip(shaders, values, strict=True):
                before = getattr(shader, name, None)
                setattr(shader, name, value)
                undo.append((shader, name, before))
    except BaseException:
        for assignment in reversed(undo):
            setattr(*assignment)
        raise
