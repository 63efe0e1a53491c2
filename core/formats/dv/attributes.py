"""A thing as its constructor's arguments and its settable properties, both found by introspection.

So a new setting is stored without a word here. A file can assign nothing but such names.
"""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

from deltaview.core.formats.common.reading import DamagedError
from deltaview.core.formats.dv.values import NEWER, Fields
from deltaview.properties import settable

_MAY_BE_PATHS = ("environment", "font", "image")
Function = TypeVar("Function", bound=Callable[..., Any])


def _cached(function: Function) -> Function:
    """`functools.cache` with the function's own signature, since mypy takes classes to be unhashable."""
    return cast(Function, functools.cache(function))


@_cached
def parameters_of(kind: type) -> tuple[str, ...]:
    """The named parameters of its constructor."""
    found = inspect.signature(kind).parameters.values()
    return tuple(p.name for p in found if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))


@_cached
def names_of(kind: type, but: tuple[str, ...] = ()) -> tuple[str, ...]:
    """Those parameters, and then its other settable properties."""
    return tuple(name for name in dict.fromkeys((*parameters_of(kind), *settable(kind))) if name not in but)


def read_off(thing: object, kind: type, but: tuple[str, ...] = ()) -> Fields:
    return {name: getattr(thing, name) for name in names_of(kind, but)}


def constructed(kind: type, fields: Fields) -> Any:
    """From those of `fields` that its constructor takes, which are taken out."""
    refuse_paths(fields)
    return kind(**{name: fields.pop(name) for name in parameters_of(kind) if name in fields})


def assign(thing: object, fields: Fields, also: Collection[str] = ()) -> Any:
    """Set its settable properties, or the attributes named in `also`. Returns it."""
    refuse_paths(fields)
    for name, value in fields.items():
        if name not in settable(thing) and name not in also:
            raise DamagedError(f"a {type(thing).__name__} has no {name!r}{NEWER}")
        setattr(thing, name, value)
    return thing


def refuse_paths(fields: Fields, names: Collection[str] = _MAY_BE_PATHS) -> None:
    for name in names:
        if isinstance(fields.get(name), str):
            raise DamagedError(f"its {name} names another file, {fields[name]!r}")
