"""`dv.show`, and opening a viewport on a file."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from deltaview.core.formats import load as load_file
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.scene import Scene
from deltaview.errors import ContentWarning
from deltaview.files import PathLike, as_path
from deltaview.geometry.base import Geometry
from deltaview.tools.viewport.messages import Question
from deltaview.tools.viewport.viewport import Viewport

_MOST_LOSSES = 5


def show(what: Scene | Geometry | PathLike, camera: Camera | None = None, **options: Any) -> Viewport:
    """View a scene, a geometry or a file, which is followed, until the window closes. See `Viewport`.

    With no display, this prints an address for a browser. In a notebook, it returns at once.
    """
    if isinstance(what, str | os.PathLike):
        viewport = on_file(what, load_file, partial(Viewport, camera=camera, **options))
    else:
        viewport = Viewport(what, camera, **options)
    viewport.run()
    return viewport


def on_file(path: PathLike, load: Callable[[Path], Scene], make: Callable[[Scene], Viewport]) -> Viewport:
    """A viewport that follows a file, and says on the picture what it could not read of it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ContentWarning)
        scene = load(as_path(path))
    for each in caught:
        warnings.warn(each.message, stacklevel=3)
    viewport = make(scene)
    viewport.watch(path, load)
    if losses := [str(each.message) for each in caught if each.category is ContentWarning]:
        viewport._session.messages.ask("losses", Question("\n".join(losses[:_MOST_LOSSES]), {"OK": None}))  # noqa: SLF001
    return viewport
