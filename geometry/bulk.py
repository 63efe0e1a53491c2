"""Moving the vertices of many geometries in one call."""

from collections.abc import Iterable

import numpy as np

from deltaview.geometry import checks
from deltaview.geometry.arrays import ArrayLike, as_array, is_finite, require_finite
from deltaview.geometry.base import Geometry
from deltaview.geometry.errors import InvalidTypeError, InvalidValueError


def set_positions(geometries: Iterable[Geometry], positions: ArrayLike) -> None:
    """Assign `positions` to each geometry, at half the cost of a loop. On an error, none changes.

    The array has their rows one after another, as (rows, 3) or, if they have as many each, (N, rows, 3).
    """
    try:
        owners = [geometry._owner for geometry in geometries]
    except (TypeError, AttributeError):
        raise InvalidTypeError("set_positions takes a list of geometries, such as dv.Mesh") from None
    counts, given = [owner._topology.vertex_count for owner in owners], as_array(positions, "positions")
    stacked = given.ndim == 3 and counts == [given.shape[1]] * len(given)
    rows = checks.position_values(given.reshape(-1, given.shape[2]) if stacked else given, finite=False)
    stops = np.cumsum([0, *counts])
    if len(rows) != stops[-1]:
        raise InvalidValueError(f"positions has {len(rows)} rows, but the geometries have {stops[-1]}")
    if not len(rows):
        return
    starts, stops = stops[:-1], stops[1:]
    parts = [rows[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
    for i, owner in enumerate(() if is_finite(rows) else owners):
        if owner._finite:
            require_finite(parts[i], f"the positions of geometry {i}")
    first, middle = (
        rows.take(at, axis=0, mode="clip").T.astype(float) for at in (starts, (starts + stops) // 2)
    )
    with np.errstate(invalid="ignore", over="ignore"):
        nearness = checks.clearly_near(*first, *middle).tolist()
    for owner, part, is_near in zip(owners, parts, nearness, strict=True):
        owner._move(part, is_near)
