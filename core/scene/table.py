"""A scene's objects as columns, indexed by slot. A slot is used again once its object has been removed."""

from typing import Any

import numpy as np

from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.source import Column

HELPER_SLOTS = 8
"""The first slots stay at the origin, for each renderer's own objects, such as its grid."""
FIRST_HELPER_ID = 2**32 - 16


class ObjectTable:
    """Columns have memory views too, which read and write one cell three times as fast as NumPy does."""

    def __init__(self) -> None:
        self.handles: list[Any] = [None] * HELPER_SLOTS
        """The `Object` in each slot, or `None`."""
        self.ids = np.arange(FIRST_HELPER_ID, FIRST_HELPER_ID + HELPER_SLOTS, dtype=np.uint32)
        self.visible = np.ones(HELPER_SLOTS, bool)
        self.shown = np.ones(HELPER_SLOTS, bool)
        """Whether a slot's object and all its ancestors are visible. A free slot is not shown."""
        self.structure = Column("objects")
        """Changes for an object that comes, goes, or gets another geometry, shader, subset or plane count."""
        self.planes = Column("clipping planes")
        """Changes with an object's own `clip`."""
        self.visibility = Column("visibility")
        """Changes with `shown`."""
        self.outline = Column("outline")
        """Changes with an object's name or parent, on which no frame depends."""
        self._make_views()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, memoryview)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_views()

    def __len__(self) -> int:
        return len(self.ids)

    def objects(self, slots: Array) -> list[Any]:
        return list(map(self.handles.__getitem__, slots.tolist()))

    def grow(self, size: int) -> None:
        self.handles += [None] * (size - len(self))
        self.ids, self.shown = grown(self.ids, size), grown(self.shown, size)
        self.visible = grown(self.visible, size, True)
        self._make_views()

    def _make_views(self) -> None:
        self.id_cells: Any = self.ids.data
        self.visible_cells: Any = self.visible.data
        self.shown_cells: Any = self.shown.data
