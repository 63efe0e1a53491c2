"""The up axis of the formats that have no field for one. A saved scene notes its own in a comment."""

import re

from deltaview.core.formats.common.reading import Bytes
from deltaview.core.scene.scene import Scene

_NOTE = re.compile(rb"deltaview up ([yz])\b")


def unoriented_scene(up: str = "y") -> Scene:
    """One whose `up` is a guess, so that it is not turned when it is added to another."""
    scene = Scene(up=up)
    scene.oriented = False
    return scene


def up_note(scene: Scene) -> str:
    return f"deltaview up {scene.up}"


def noted_scene(data: Bytes) -> Scene | None:
    """An empty scene with the axis that the start of a file notes, if it does."""
    note = _NOTE.search(data[:80])
    return Scene(up=note[1].decode()) if note else None
