"""Reading and writing files. Each module here, but for `common`, is a format, and is found by itself.

A format has `SUFFIXES`, and `read(reading, **options)`, which returns a `Scene`. If it can be saved, it
also has `WRITES`, its suffixes for that, and `write(writing)`. It imports heavy libraries late.
"""

import functools
import inspect
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from deltaview.core.formats.common.foreign import converted
from deltaview.core.formats.common.reading import Reading
from deltaview.core.formats.common.writing import Writing
from deltaview.core.scene import services
from deltaview.core.scene.lights import MOST_LIGHTS, Light
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import FileError, InvalidTypeError, suggestion
from deltaview.files import PathLike, as_path
from deltaview.geometry.base import Geometry

services.convert = converted


def load(path: PathLike, **options: Any) -> Scene:
    """The scene in a file, whose suffix says its format. Nothing is fetched from the network.

    A file that cannot be read is a `dv.Error` that names it and the cause; a part that cannot be honoured
    is a `dv.ContentWarning`. glTF takes `scene=` and `variant=`; USD takes `purposes=`.
    """
    file = as_path(path)
    module = _format_of(file, "SUFFIXES", "read")
    known = list(inspect.signature(module.read).parameters)[1:]
    for name in options.keys() - known:
        raise InvalidTypeError(f"{file.suffix} files have no option {name!r}; {suggestion(name, known)}")
    with Reading(file) as reading:
        scene: Scene = module.read(reading, **options)
        scene.files = reading.files
        for obj in [obj for obj in scene.fixtures.of_type(Light) if obj.shown][MOST_LIGHTS:]:
            obj.visible = False
            reading.warn(f"all but its first {MOST_LIGHTS} lights are hidden")
    return scene


def save(what: Scene | Geometry, path: PathLike) -> None:
    """Write a geometry or a scene as OBJ, PLY, STL, GLB or `.dv`. On failure, old files stay whole.

    What the format cannot hold is named in a `dv.ContentWarning`.
    """
    if not isinstance(what, Scene | Geometry):
        raise InvalidTypeError(
            f"save takes a scene or a geometry and then a path, not a {type(what).__name__}"
        )
    save_without(what, as_path(path), ())


def save_without(what: Scene | Geometry, file: Path, deleted: Collection[Object]) -> None:
    """`save`, as if these hidden objects had been removed."""
    module = _format_of(file, "WRITES", "write")
    with Writing(what, file, deleted) as writing:
        module.write(writing)


def _format_of(path: Path, listing: str, verb: str) -> ModuleType:
    formats = {suffix: module for module in _formats() for suffix in getattr(module, listing, ())}
    if path.suffix.lower() not in formats:
        raise FileError(f"cannot {verb} {path}: its name must end in one of {', '.join(sorted(formats))}")
    return formats[path.suffix.lower()]


@functools.cache
def _formats() -> list[ModuleType]:
    return [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
