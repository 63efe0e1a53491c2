"""The outline of selected objects, traced around their pixels in a frame's `object_id` AOV.

It is whole wherever an object shows, whatever lies close behind it, and its cost follows the picture and
not the object's edges.
"""

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.tools.viewport.layer.compositing import Sprite

_COLOR = np.array([255, 153, 26, 255], np.uint8).view(np.uint32)
_WIDTH = 2  # logical pixels


class SelectionOutline:
    """It is traced again only for a new frame or a new selection."""

    def __init__(self) -> None:
        self._shown: Array | None = None
        self._selected: Array | None = None
        self._sprites: list[Sprite] = []

    def outdated(self, shown: Array | None, selected: Array) -> bool:
        return shown is not self._shown or selected is not self._selected

    def sprites(self, shown: Array | None, selected: Array, ratio: float) -> list[Sprite]:
        if self.outdated(shown, selected):
            self._shown, self._selected = shown, selected
            self._sprites = _traced(shown, selected, ratio) if shown is not None and len(selected) else []
        return self._sprites


def _traced(shown: Array, selected: Array, ratio: float) -> list[Sprite]:
    """`shown` has the id at each pixel, and `selected` the sorted ids to go around."""
    inside = shown >= selected[0]
    inside &= shown <= selected[-1]
    rows, columns = (np.flatnonzero(inside.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return []
    width = max(round(_WIDTH * ratio), 1)
    top, left = max(rows[0] - width, 0), max(columns[0] - width, 0)
    window = np.s_[top : rows[-1] + width + 1, left : columns[-1] + width + 1]
    inside = inside[window]
    if selected[-1] - selected[0] >= len(selected):  # other ids lie between them
        inside = np.isin(shown[window], selected)
    grown = inside.copy()
    for _ in range(width):
        for view in (grown, grown.T):
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    rows, columns = np.divmod(np.flatnonzero(grown ^ inside), inside.shape[1])
    return [Sprite((rows + top, columns + left), _COLOR)]
