"""How much of a picture colour bars and axes leave for the scene. It needs no renderer."""

from collections import defaultdict
from itertools import chain

import numpy as np

from deltaview.core.scene.axes import Axes
from deltaview.core.scene.object import Drawables, Object, unpacked
from deltaview.core.scene.scene import Scene
from deltaview.core.update.color_bars import MARGIN, Bar
from deltaview.core.update.lettering import Words, written
from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Instances
from deltaview.shaders.colormaps import ColorMap, Mapped

_LEAST_SHARE = 0.1
"""Of a picture's width and height, that a scene is framed in however many bars there are."""
_NUMBERS_ROOM = np.array([4.0, 2.3])
"""For the ticks and numbers of axes, across and down, in heights of a title."""
_INK = (0.0, 0.0, 0.0, 1.0)


def free_share(scene: Scene, size: tuple[float, float], pixel_ratio: float = 1.0) -> tuple[float, float]:
    """The shares of the width and the height that are free around the middle of a picture."""
    share, offset = free_region(scene, size, pixel_ratio)
    across, down = np.maximum(share - np.abs(offset), _LEAST_SHARE).tolist()
    return across, down


def free_region(scene: Scene, size: tuple[float, float], pixel_ratio: float = 1.0) -> tuple[Array, Array]:
    """The largest free rectangle, as the `share` and the `offset` that `Camera.frame` takes."""
    summaries = defaultdict[Mapped, list[Array]](list)
    objects = scene.objects
    shaders = Drawables.of(objects).shaders
    every = chain.from_iterable(map(unpacked, shaders))
    labelled = {s for s in every if isinstance(s, Mapped) and s.label is not None}
    for obj, own in zip(objects, shaders, strict=True) if labelled else ():
        for shader in labelled.intersection(unpacked(own)):
            if obj.shown and obj.geometry is not None:
                summaries[shader].append(_summary(obj, shader))
    bars = set()
    for shader, found in summaries.items():
        measure = shader.measure
        bars.add(Bar.of(shader, shader.color_scale(measure.merged(found) if measure else found[0]), _INK))
    taken = dict.fromkeys(("left", "right", "top", "bottom"), 0)
    for bar in bars:
        taken[bar.side] += bar.picture().shape[bar.upright] + MARGIN
    margins = np.array([(taken["left"], taken["bottom"]), (taken["right"], taken["top"])], float)
    for axes in (axes for obj, axes in scene.fixtures.of_type(Axes).items() if obj.shown):
        titles = [written(Words(title, axes.size, _INK)).size for title in axes.labels]
        margins += np.max(titles, axis=0) + _NUMBERS_ROOM * axes.size
    first, last = pixel_ratio * margins / size
    share = np.maximum(1 - first - last, _LEAST_SHARE)
    return share, np.clip(first - last, share - 1, 1 - share)


def _summary(obj: Object, shader: Mapped) -> Array:
    """Near enough for the width of a bar's numbers: that of a derived stream is empty."""
    geometry, measure = obj.geometry, shader.measure
    if measure and not isinstance(shader, ColorMap) and shader.values:
        return measure.summary(shader.values.values.reshape(-1))
    if measure and isinstance(shader, ColorMap) and geometry is not None:
        if isinstance(geometry, Instances) and shader.stream not in geometry:
            geometry = geometry.geometry
        if shader.stream in geometry:
            return measure.summary(geometry[shader.stream])
    return np.empty(0)
