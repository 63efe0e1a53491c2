"""Setting parameters of many shaders in one call."""

import weakref
from collections.abc import Iterable, Sized
from typing import Any, ClassVar

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, are_the_same, as_array, is_uniform, require_finite
from deltaview.geometry.colors import as_color, unit_range
from deltaview.shaders.parameters import ParameterColumn, ParameterTable
from deltaview.shaders.shader import Shader, row_of, state_of
from deltaview.shaders.variants import facts_of


class _ShaderSet:
    """Shaders whose rows have been looked up, which takes longer than storing their values.

    The last set is used again for an equal list. It must not keep its shaders alive, so only a cycle holds
    it: it lasts until the garbage collector next runs.
    """

    _last: ClassVar["weakref.ref[_ShaderSet] | None"] = None

    def __init__(self, shaders: Iterable[Shader]) -> None:
        try:
            self.shaders = shaders = list(shaders)
            states = list(map(state_of, shaders))
            self.rows = np.fromiter(map(row_of, shaders), np.int32, len(shaders))
            tables = {state.table for state in (states[:1] if is_uniform(states) else states)}
        except (TypeError, AttributeError):
            raise InvalidTypeError(
                "set_parameters takes a list of shaders, such as dv.shaders.PBR()"
            ) from None
        # A class with rules of its own for assigning, as colour maps have, gets each value by an assignment.
        kind: Any = type(shaders[0]) if len(tables) == 1 else None
        is_plain = kind and kind.__setattr__ is Shader.__setattr__
        self.table: ParameterTable | None = tables.pop() if is_plain else None
        """That of them all, if its columns can be written whole."""
        self._reloads = self.table and self.table.reloads
        self._cycle: _ShaderSet | None = self

    @classmethod
    def of(cls, shaders: Iterable[Shader]) -> "_ShaderSet":
        if last := cls._last and cls._last():
            if type(shaders) is list and last._has_just(shaders):
                return last
            last._cycle = None
        cls._last = weakref.ref(new := cls(shaders))
        return new

    def _has_just(self, shaders: list[Shader]) -> bool:
        is_current = self.table is not None and self.table.reloads == self._reloads
        return is_current and are_the_same(self.shaders, shaders)


def set_parameters(shaders: Iterable[Shader], /, **arrays: ArrayLike) -> None:
    """Assign each keyword, which has a row for each shader. On an error, no shader changes.

    Arrays of floats or colours for shaders with one source are checked and stored whole, which is ten times
    faster than a loop. Anything else that an assignment takes, such as textures, is assigned one by one.
    """
    chosen = _ShaderSet.of(shaders)
    shaders, rows, columns = chosen.shaders, chosen.rows, chosen.table.columns if chosen.table else {}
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
        changing = _changing_facts(column, rows, numbers) if column.has_facts else []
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
    if getattr(getattr(values, "dtype", None), "kind", None) in ("U", "T", "O"):  # such as colours by name
        return None
    numbers = as_array(values, field.name).reshape(len(values), -1)
    numbers = (unit_range(numbers) if column.is_color else numbers).astype(float, copy=False)
    require_finite(numbers, field.name)
    if column.is_color and numbers.size:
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
    """Which of the rows get a value that means another variant, such as a colour with an alpha below 1."""
    program, field = column.table.program, column.field
    if column.is_plain_color:  # only alpha counts, so the costly conversion is left out
        return np.flatnonzero((column.stored(rows)[:, 3] < 1) != (new[:, 3] < 1)).tolist()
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
