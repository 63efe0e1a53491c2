"""Finding what a save would leave out, without a list of features that someone must keep up to date.

A writer names the settings that it keeps. Whatever else can be set on a thing, and is not at its default, is
lost. So a new property, constructor argument or shader parameter is reported from the day that it is added.
"""

import functools
import inspect
from collections.abc import Container, Iterator, Mapping, Sized
from numbers import Number
from typing import Any

import numpy as np

from deltaview.core.scene.animation.playback import Animation
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.properties import settable
from deltaview.shaders.description import describe
from deltaview.shaders.shader import Shader


def lost_settings(thing: object, kept: Container[str]) -> Iterator[str]:
    """The names of those that are not `kept`, and differ from their defaults."""
    kind: type = type(thing)
    if isinstance(thing, Shader):
        blank, own = _blank_shader(kind), describe(thing)
        yield from (n for n, v in own.values.items() if n not in kept and not _same(v, getattr(blank, n)))
        yield from ["only_with"] * own.is_layered
    for name, default in _defaults(kind).items():
        if name not in kept and not _same(getattr(thing, name, default), default):
            yield name


@functools.cache
def _defaults(kind: type) -> dict[str, Any]:
    """For all that can be assigned or given to the constructor. Without a default, unset is `None`."""
    if issubclass(kind, Scene | Object | Animation):
        scene = Scene()
        blank = (
            scene if issubclass(kind, Scene) else scene.add() if issubclass(kind, Object) else scene.animation
        )
        return {name: getattr(blank, name, None) for name in settable(kind)}
    defaults: dict[str, Any] = dict.fromkeys(settable(kind))
    for base in reversed(kind.__mro__[:-1]):
        for name, argument in inspect.signature(vars(base).get("__init__", lambda: 0)).parameters.items():
            if argument.default is not argument.empty:
                defaults[name] = argument.default
    return defaults


@functools.cache
def _blank_shader(kind: type) -> Shader:
    """Only built-in shaders are accounted for one setting at a time."""
    built_in: Any = next(base for base in kind.__mro__ if "source_name" in vars(base))
    shader: Shader = built_in()
    return shader


def _same(value: Any, default: Any) -> bool:
    if value is default:
        return True
    if _is_unset(value) or _is_unset(default):
        return _is_unset(value) and _is_unset(default)
    if isinstance(default, str | Mapping) or isinstance(value, str | Mapping):
        return type(value) is type(default) and value == default
    if isinstance(default, Number | tuple | np.ndarray):
        numbers = np.array(default)
        return np.shape(value) == numbers.shape and np.allclose(value, numbers, 1e-6, 1e-9)
    kind: type = type(default)
    names = _defaults(kind)
    return type(value) is kind and all(_same(getattr(value, n, 0), getattr(default, n, 0)) for n in names)


def _is_unset(value: Any) -> bool:
    return value is None or value is False or (isinstance(value, Sized) and not len(value))
