"""The colour maps that are shown: automatic ranges, and bars. A scene without any pays nothing."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.update.items import RenderObject
from deltaview.core.update.labels import MARGIN
from deltaview.core.update.lettering import Bar, Ink
from deltaview.core.update.plan import Plan
from deltaview.core.update.watchers import Watchers
from deltaview.errors import RequirementError
from deltaview.geometry.source import Source
from deltaview.geometry.stream import Stream
from deltaview.shaders.colormaps import ColorMap, Mapped
from deltaview.shaders.shader import Shader
from deltaview.shaders.texture import Texels

Values = Stream | Texels

_LEAST_SHARE = 0.25
"""Of a picture's width, that a scene is framed in however many bars there are."""


class Legends:
    """An automatic range costs one pass over each array that changed, and a look at the others' extents."""

    def __init__(self) -> None:
        self.watchers: Watchers[Mapped] = Watchers()
        self._shaders: dict[Object, list[Mapped]] = {}
        self._objects: dict[Mapped, dict[Object, None]] = {}
        self._sources: dict[Mapped, tuple[Source, ...]] = {}
        self._extents: dict[Mapped, dict[tuple[Values, bool], tuple[float, float]]] = {}

    def update(self, plan: Plan, placed: dict[Object, RenderObject]) -> bool:
        """Whether the bars may have changed."""
        changed = dict.fromkeys(self.watchers.notified())
        if self._shaders or any("palette" in key.pipeline.variant.program.textures for key in plan.items):
            for obj in plan.restructured:
                found = placed.get(obj)
                shaders = [item.shader for item in found.items] if found and found.wanted else ()
                changed |= dict.fromkeys(self._register(obj, shaders))
        for shader in changed:
            sources: tuple[Source, ...] = ()
            extents = self._extents.pop(shader, {})
            if not self._objects[shader]:
                del self._objects[shader]
            else:
                sources = (shader._state.block, *self._fit(shader, extents))
            if self.watchers.follow(shader, self._sources.pop(shader, ()), sources):
                self._sources[shader] = sources
        self.watchers.inbox.clear()
        return bool(changed)

    def bars(self, ink: Ink) -> list[Bar]:
        """In the order of their oldest objects. Shaders that would draw the same bar share one."""
        labelled = [shader for shader in self._objects if shader.label is not None]
        labelled.sort(
            key=lambda shader: min((o.id, self._shaders[o].index(shader)) for o in self._objects[shader])
        )
        bars = (Bar(s.label or "", s.limits, s.palette.texels, s.label_size, ink) for s in labelled)
        return list(dict.fromkeys(bars))

    @classmethod
    def free_aspect(cls, scene: Scene, size: tuple[float, float]) -> float:
        """The width over the height of the middle of a picture, as far as the scene's bars leave it free."""
        legends = cls()
        for obj in scene:
            if obj._shown and obj._geometry is not None:
                legends._register(obj, obj._shaders)
        for shader in legends._objects:
            with suppress(RequirementError):  # which drawing it will raise
                if shader.label is not None:
                    legends._fit(shader, {})
        taken = sum(bar.picture().shape[1] + MARGIN for bar in legends.bars((0, 0, 0, 1)))
        return max(size[0] - 2 * taken, size[0] * _LEAST_SHARE) / size[1]

    def _register(self, obj: Object, shaders: Iterable[Shader]) -> list[Mapped]:
        """Returns the shaders that it had or has."""
        old = self._shaders.pop(obj, [])
        new = [shader for shader in shaders if isinstance(shader, Mapped)]
        for shader in old:
            self._objects[shader].pop(obj, None)
        for shader in new:
            self._objects.setdefault(shader, {})[obj] = None
            self._shaders[obj] = new
        return old + new

    def _fit(self, shader: Mapped, known: dict[tuple[Values, bool], tuple[float, float]]) -> list[Values]:
        """Returns what an automatic range was taken from."""
        if shader.range is not None:
            return []
        if isinstance(shader, ColorMap):
            arrays: list[Values] = list({_stream(obj, shader.stream) for obj in self._objects[shader]})
        else:
            arrays = [shader.values.texels] if shader.values else []
        magnitude = isinstance(shader, ColorMap) and shader.magnitude
        extents = self._extents[shader] = {}
        for values in arrays:
            kept = values not in self.watchers.inbox and known.get((values, magnitude))
            extents[values, magnitude] = kept or _extent(values, magnitude)
        low = min((low for low, _ in extents.values()), default=np.inf)
        limits = (low, max(high for _, high in extents.values())) if low < np.inf else (0.0, 1.0)
        if limits != shader.limits:
            shader._state.set("limits", limits)
        return arrays


def _stream(obj: Object, name: str) -> Stream:
    geometry = obj.geometry
    while geometry is not None and name not in geometry._streams:  # instances and surfaces wrap a geometry
        geometry = getattr(geometry, "geometry", None) or getattr(geometry, "cage", None)
    if geometry is None:
        raise RequirementError(f"the ColorMap on object {obj.label} needs range=, since {name!r} is derived")
    return geometry._streams[name]


def _extent(values: Values, magnitude: bool) -> tuple[float, float]:
    """Of the finite ones."""
    rows = values.array.reshape(-1, values.array.shape[-1] if values.array.ndim > 1 else 1)
    numbers = np.linalg.norm(rows[:, :3].astype(float), axis=1) if magnitude else rows[:, 0]
    if len(numbers) and not np.isfinite(extent := (float(numbers.min()), float(numbers.max()))).all():
        numbers = numbers[np.isfinite(numbers)]
        extent = float(numbers.min(initial=np.inf)), float(numbers.max(initial=-np.inf))
    return extent if len(numbers) else (np.inf, -np.inf)
