"""Moving the vertices of many geometries in one call, with one check and one note in each change log."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry import checks
from deltaview.geometry.arrays import Array, ArrayLike, as_values, is_finite, require_finite
from deltaview.geometry.base import Geometry
from deltaview.geometry.device_array import DeviceArray
from deltaview.geometry.source import all_changed
from deltaview.geometry.stream import Stream


def set_positions(geometries: Iterable[Geometry], positions: ArrayLike) -> None:
    """Assign `positions` to each geometry, faster than a loop does. On an error, none changes.

    The array has their rows one after another, as (rows, 3) or, if they have as many each, (N, rows, 3).
    """
    try:
        owners = [geometry._owner for geometry in geometries]
    except (TypeError, AttributeError):
        raise InvalidTypeError("set_positions takes a list of geometries, such as dv.Mesh") from None
    counts, given = [owner._topology.vertex_count for owner in owners], as_values(positions, "positions")
    stacked = given.ndim == 3 and counts == [given.shape[1]] * len(given)
    rows = checks.position_values(given.reshape(-1, given.shape[2]) if stacked else given, finite=False)
    starts = np.cumsum([0, *counts])
    if len(rows) != starts[-1]:
        raise InvalidValueError(f"positions has {len(rows)} rows, but the geometries have {starts[-1]}")
    if not is_finite(rows):
        for i, (owner, part) in enumerate(zip(owners, _parts(rows, starts), strict=True)):
            if owner._finite:
                require_finite(part, f"the positions of geometry {i}")

    streams = [owner._position for owner in owners]
    if not (len(rows) and all([stream.origin is None for stream in streams]) and _are_near(rows, starts)):  # noqa: C419
        for owner, part in zip(owners, _parts(rows, starts), strict=True):
            owner.positions = part
        return
    all_changed(streams)
    # On a device, the streams become views of one copy, which then goes to each renderer in one piece.
    on_device = isinstance(rows, DeviceArray)
    rows, write = rows.astype(np.float32, copy=on_device), Stream.adopt if on_device else Stream.overwrite
    parts = rows.reshape(given.shape) if stacked and not on_device else _parts(rows, starts)
    for owner, stream, part in zip(owners, streams, parts, strict=True):
        if owner._by_name or owner._journals:
            owner._moving(None, ())
        else:  # nothing but its box follows from the old positions
            owner._box = owner._blocks = None
        write(stream, part)
        owner._moved(None)


def _parts(rows: Array, starts: Array) -> Iterator[Array]:
    return (rows[start:stop] for start, stop in pairwise(starts.tolist()))


def _are_near(rows: Array, starts: Array) -> bool:
    """Whether none needs an origin."""
    ends = starts[:-1], (starts[:-1] + starts[1:]) // 2
    first, middle = (np.asarray(rows[at.clip(max=len(rows) - 1)], float).T for at in ends)
    with np.errstate(invalid="ignore", over="ignore"):
        unclear = np.flatnonzero(~checks.clearly_near(*first, *middle)).tolist()
    return all(checks.origin_of(rows[starts[i] : starts[i + 1]]) is None for i in unclear)
