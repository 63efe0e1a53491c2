"""The guides that follow the scene's box: `Axes`, and the ground. A scene without them pays nothing.

Only the device knows where deformers put things, so this node just notes that the box may have changed. The
engine then measures it, and `fit` makes helper objects, which the next update draws like any others.
"""

from collections.abc import Callable

import numpy as np

from deltaview.core.scene.axes import Axes
from deltaview.core.scene.scene import Scene
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.lettering import ink_on
from deltaview.core.update.lighting import Lights
from deltaview.core.update.options import Options
from deltaview.core.update.overlays import Helper
from deltaview.core.update.plan import Plan
from deltaview.core.update.ticked_box import TickedBox
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.source import ChangeLog
from deltaview.shaders.shader import BuiltIn

_MARGIN, _LIT_MARGIN = 0.25, 4
"""How far the ground reaches past the box, in its sizes; and the same where lights cast shadows on it."""
_SQUARE = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])
_ROUNDING = 1e-6
_SLOTS = Helper.GROUND, Helper.AXES_LINES, Helper.AXES_TEXTS


class _GroundShadow(BuiltIn):
    __slots__ = ()
    source_name = "guides/ground_shadow"


class Guides(Node):
    name = "guides"
    _SETTINGS = (
        "objects with axes",
        "axes settings",
        "scene.ground",
        "scene.up",
        "scene.background",
        "options.pixel_ratio",
    )
    inputs = (*_SETTINGS, "visibility", "bounds", "lights")
    outputs = ("parameters",)  # of the grid

    def __init__(self, scene: Scene, options: Options, log: ChangeLog, lights: Lights) -> None:
        self.outdated = False
        """Whether `fit` must be called."""
        self.follows_box = False
        """Whether the last `fit` needed the scene's exact box."""
        self._scene, self._options, self._log, self._lights = scene, options, log, lights
        self._axes = scene.fixtures.of_type(Axes)
        self._fitted: object = None

    def update(self, changes: Changes, plan: Plan) -> None:
        if "objects with axes" in changes:
            self.close()
            self._axes = self._scene.fixtures.of_type(Axes)
            self._log.watch(self._axes.values())
        if not changes.keys().isdisjoint(self._SETTINGS):
            self._fitted = None
        overlays = self._options.overlays
        if overlays:
            if "scene.up" in changes:
                overlays.turn_grid()
            were_drawn = not overlays.helpers.keys().isdisjoint(_SLOTS)
            self.outdated = bool(self._axes or self._scene.ground or were_drawn)

    def fit(self, measure: Callable[[], Array | None]) -> None:
        """`measure` gives the box around all that is drawn."""
        scene, overlays = self._scene, self._options.overlays
        if not (self.outdated and overlays):
            return
        self.outdated = False
        shown = [axes for obj, axes in self._axes.items() if obj.shown]
        if len(shown) > 1:
            raise LimitError(f"the scene shows {len(shown)} Axes, and one is allowed")
        axes = shown[0] if shown else None
        self.follows_box = bool(scene.ground or (axes and axes.bounds is None))
        box = measure() if self.follows_box else None
        state = axes, None if box is None else box.tobytes(), self._lights.casts
        if state == self._fitted:
            return
        ticked = box if axes is None or axes.bounds is None else np.array(axes.bounds)
        lines = texts = None
        if axes and ticked is not None and np.ptp(ticked, axis=0).any():
            parts = TickedBox(axes, _flattened(ticked), ink_on(scene.background), self._options.pixel_ratio)
            lines, texts = parts.lines(), parts.texts()
        ground = self._ground(box) if scene.ground and box is not None else None
        for slot, drawn in zip(_SLOTS, (ground, lines, texts), strict=True):
            overlays.set_helper(slot, drawn)
        self._fitted = state

    def close(self) -> None:
        self._log.unwatch(self._axes.values())

    def _ground(self, box: Array) -> tuple[Mesh, BuiltIn]:
        up = "xyz".index(self._scene.up)
        level, sides = [(up + 1) % 3, (up + 2) % 3], box[1] - box[0]
        scale = float(np.linalg.norm(sides)) / 2 or 1.0
        reach = sides[level] / 2 + scale * (_LIT_MARGIN if self._lights.casts else _MARGIN)
        corners = np.tile(box[0], (4, 1))
        corners[:, level] = box.mean(axis=0)[level] + _SQUARE * reach
        square = Mesh(corners, [(0, 1, 2), (0, 2, 3)], place=_SQUARE)
        return square, _GroundShadow(up=np.eye(3)[up], scale=scale)


def _flattened(box: Array) -> Array:
    """With no thickness along an axis where that is only rounding."""
    sides = box[1] - box[0]
    return np.where(sides < _ROUNDING * sides.max(), box.mean(axis=0), box)
