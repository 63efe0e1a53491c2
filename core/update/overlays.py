"""What one renderer draws over a scene, without the scene or its other renderers showing it."""

from collections.abc import Iterable
from enum import IntEnum
from weakref import WeakKeyDictionary

import numpy as np

from deltaview.core.scene.object import Object, as_shaders
from deltaview.core.scene.scene import Scene
from deltaview.core.scene.table import FIRST_HELPER_ID
from deltaview.geometry.arrays import as_flag
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Points
from deltaview.geometry.primitives import plane
from deltaview.geometry.source import Column
from deltaview.shaders.overlays import GroundGrid, Vectors
from deltaview.shaders.shader import Shader

_AXIS_COLORS = [(0.9, 0.25, 0.25), (0.45, 0.8, 0.2), (0.25, 0.5, 0.95)]


class Helper(IntEnum):
    """The slots of the objects that a renderer adds."""

    GRID, AXES, GROUND, AXES_LINES, AXES_TEXTS = range(5)


class Overlays:
    """`renderer.overlays`. `overlays[obj] = [Outline()]` adds shaders to an object, and `= []` drops them."""

    def __init__(self, scene: Scene) -> None:
        self.shaders: WeakKeyDictionary[Object, tuple[Shader, ...]] = WeakKeyDictionary()
        self.helpers: dict[int, Object] = {}
        """By slot: objects such as the grid, which their scene does not list."""
        self.columns = self._objects, self._on_all = Column("objects"), Column("overlays")
        self._scene = scene
        self._on_faces: tuple[Shader, ...] = ()

    def __getitem__(self, obj: Object) -> tuple[Shader, ...]:
        return self.shaders.get(obj, ())

    def __setitem__(self, obj: Object, shaders: Iterable[Shader]) -> None:
        chosen = as_shaders(shaders)
        if not isinstance(obj, Object):
            self._scene.member(obj, "what has overlays")
        if chosen == self[obj]:
            return
        if chosen:
            self.shaders[self._scene.member(obj, "obj")] = chosen
        else:
            del self.shaders[obj]
        if obj in self._scene:
            self._objects.changed_row(obj.slot)

    @property
    def on_faces(self) -> tuple[Shader, ...]:
        """Shaders that are added to every object with faces, now or later."""
        return self._on_faces

    @on_faces.setter
    def on_faces(self, shaders: Iterable[Shader]) -> None:
        self._on_faces = as_shaders(shaders)
        self._on_all.changed()

    @property
    def grid(self) -> bool:
        """A ground grid through the origin, across the scene's `up` axis."""
        return Helper.GRID in self.helpers

    @grid.setter
    def grid(self, shown: bool) -> None:
        shown = as_flag(shown, "grid")
        self.set_helper(Helper.GRID, (plane(2), GroundGrid(z_up=self._scene.up == "z")) if shown else None)

    @property
    def axes(self) -> bool:
        """The world's x, y and z at the origin, in red, green and blue."""
        return Helper.AXES in self.helpers

    @axes.setter
    def axes(self, shown: bool) -> None:
        self.set_helper(Helper.AXES, _origin_axes() if as_flag(shown, "axes") else None)

    def turn_grid(self) -> None:
        """Lay the grid, if there is one, across the scene's present `up` axis."""
        if grid := self.helpers.get(Helper.GRID):
            self[grid][0].z_up = self._scene.up == "z"

    def set_helper(self, slot: Helper, drawn: tuple[Geometry, Shader] | None) -> None:
        if old := self.helpers.pop(slot, None):
            self[old] = []
        if drawn:
            name = slot.name.lower().replace("_", " ")
            helper = self.helpers[int(slot)] = Object(
                self._scene, int(slot), FIRST_HELPER_ID + slot, drawn[0], (), name
            )
            self[helper] = [drawn[1]]


def _origin_axes() -> tuple[Geometry, Shader]:
    geometry = Points(np.zeros((3, 3)), tangent=np.eye(3), vector_color=_AXIS_COLORS)
    return geometry, Vectors("tangent", color="white", length=60, size=2.5, hidden_opacity=0.4)
