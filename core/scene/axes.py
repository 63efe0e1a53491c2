"""`Axes`: a ticked box around the data."""

from collections.abc import Sequence

import numpy as np

from deltaview.core.scene.fixtures import Fixture, Setting
from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import ArrayLike, as_flag, as_floats, as_number
from deltaview.geometry.colors import Color, as_color
from deltaview.shaders.colormaps import NumberFormat, as_format


def _as_labels(value: object, name: str) -> tuple[str, ...]:
    if not (isinstance(value, Sequence) and len(value) == 3 and all(isinstance(each, str) for each in value)):
        raise InvalidTypeError(f"{name} must be three strings, for x, y and z, not {value!r}")
    return tuple(value)


def _as_box(value: ArrayLike, name: str) -> tuple[tuple[float, ...], ...] | None:
    if value is None:
        return None
    numbers = as_floats(np.ravel(value), 6, name)
    if np.shape(value) != (2, 3) or not np.less_equal(numbers[:3], numbers[3:]).all():
        raise InvalidValueError(
            f"{name} must be the least corner of a box and then its greatest, not {value!r}"
        )
    return numbers[:3], numbers[3:]


class Axes(Fixture):
    """The far walls of a box along the world's axes, with ticks on three edges of its outline.

    The box follows all that the scene shows, as posed, unless `bounds` gives its (2, 3) corners. `labels`
    are the titles of x, y and z, and `size` is their height in pixels. Numbers that would collide are left
    out. With no `color`, it contrasts with the background. AOVs, picks, bounds and shadows leave it out.
    """

    kind = "axes settings"

    labels = Setting(_as_labels)
    bounds = Setting(_as_box)
    grid = Setting(as_flag)
    size = Setting(as_number, 4, 200)
    color = Setting(lambda value, name: None if value is None else as_color(value, name))
    format = Setting(as_format)

    def __init__(
        self,
        labels: Sequence[str] = ("x", "y", "z"),
        *,
        bounds: ArrayLike = None,
        grid: bool = True,
        size: float = 14,
        color: Color = None,
        format: NumberFormat = None,
    ) -> None:
        super().__init__(labels=labels, bounds=bounds, grid=grid, size=size, color=color, format=format)
