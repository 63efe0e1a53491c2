"""A vector field as solid arrows."""

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry import checks
from deltaview.geometry.arrays import Array, ArrayLike, as_number
from deltaview.geometry.clouds import Instances
from deltaview.geometry.primitives import revolved
from deltaview.geometry.rewiring import Patch
from deltaview.geometry.rows import Edited
from deltaview.geometry.stream import Domain

_SHAFT, _HEAD, _NECK = 0.04, 0.12, 0.68
_OUTLINE = [(0, 0), (_SHAFT, 0), (_SHAFT, _NECK), (_HEAD, _NECK), (0, 1)]


class Arrows(Instances):
    """An arrow from each position to that plus `scale` times its row of the stream `vector`.

    The streams `rotation` and `scale` follow it, row by row. One that is zero or not finite shows nothing.
    """

    __slots__ = ("_factor",)
    _widths = checks.INSTANCE_WIDTHS | {"vector": (3,)}

    def __init__(
        self, positions: ArrayLike, vector: ArrayLike, scale: float = 1, **streams: ArrayLike
    ) -> None:
        if "rotation" in streams:
            raise InvalidValueError("Arrows take no rotation: they point along `vector`")
        self._factor = as_number(scale, "scale", 0)
        super().__init__(revolved(_OUTLINE, 12), positions, **streams)
        self["vector"] = vector

    @property
    def scale_factor(self) -> float:
        """The `scale` that it was made with."""
        return self._factor

    def replace(self, positions: ArrayLike, **streams: ArrayLike) -> None:
        super().replace(positions, **streams | {"rotation": None, "scale": None})
        self._renewed("vector", None)

    def _written(self, patch: Patch, given: set[str]) -> None:
        super()._written(patch, given)
        self._renewed("vector", patch.splices[Domain.VERTEX].rows)

    def _renewed(self, name: str, rows: Edited | None) -> None:
        super()._renewed(name, rows)
        if name == "vector" and name in self:
            rotation, scale = _along(self._factor * self._streams[name].on_device(rows))
            if rows is None:
                self["rotation"], self["scale"] = rotation, scale
            else:
                self.edit(rows, rotation=rotation, scale=scale)


def _along(vectors: Array) -> tuple[Array, Array]:
    """The quaternions and scales that take +Z to `vectors`."""
    x, y, z = np.where(np.isfinite(vectors).all(axis=1, keepdims=True), vectors, 0).T
    aside = np.hypot(x, y)
    around, half = np.arctan2(y, x), np.arctan2(aside, z) / 2
    axis = np.sin(half) * (-np.sin(around), np.cos(around), 0 * around)
    return np.column_stack([*axis, np.cos(half)]), np.hypot(aside, z)
