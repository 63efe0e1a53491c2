"""The up axis of the formats that do not state one."""

from deltaview.core.scene.scene import Scene


def unoriented_scene(up: str = "y") -> Scene:
    """One whose `up` is a guess, so that it is not turned when it is added to another."""
    return Scene(up=up)
