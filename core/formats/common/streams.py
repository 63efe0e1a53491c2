"""A file's attributes as streams."""

import math
import re
from collections.abc import Callable, Collection, Container, Mapping
from typing import Any

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.checks import WIDTHS, is_reserved
from deltaview.geometry.colors import to_srgb

_PARAMETERS = ("self", "segments", "cells", "geometry", "rotation", "scale")


def stream_name(name: str, taken: Container[str] = ()) -> str:
    """`name` as an identifier, with underscores appended while it means something else to a geometry."""
    name = re.sub(r"\W", "_", name)
    while name in taken or name in WIDTHS or name in _PARAMETERS or is_reserved(name):
        name += "_"
    return name


def named_stream(name: str, rows: Array, taken: Container[str]) -> tuple[str, Array]:
    """The name and values of the stream for (N, W) `rows`. A built-in one's name is kept if they suit it."""
    built_in = rows.shape[1] in WIDTHS.get(name, ()) and name != "position" and name not in taken
    values = stream_values(rows[:, 0] if rows.shape[1] == 1 else rows)
    return name if built_in else stream_name(name, taken), values


def stream_values(values: Array) -> Array:
    """`values`, as floats if they are integers that 32 signed bits cannot hold."""
    wide = values.dtype.kind in "iu" and not np.can_cast(values.dtype, np.int32)
    return values.astype(float) if wide and np.abs(values).max(initial=0) >= 2**31 else values


def numeric_streams(
    warn: Callable[[str], None], arrays: Mapping[str, Any], taken: Collection[str] = ()
) -> dict[str, Any]:
    """Named arrays as streams, with a row for each tensor, and under names that are not `taken`."""
    streams: dict[str, Any] = {}
    for name, values in arrays.items():
        array = np.asanyarray(values) if np.ma.is_masked(values) else np.asarray(values)
        if array.dtype.kind in "fiub" and array.ndim:
            rows = array.reshape(len(array), math.prod(array.shape[1:])) if array.ndim > 2 else array
            streams[stream_name(str(name), {*taken, *streams})] = stream_values(rows)
        else:
            warn(f"the array {name!r} is left out: it does not hold real numbers")
    return streams


def srgb_rows(linear: Array) -> Array:
    colors = linear.astype(np.float32)
    colors[..., :3] = to_srgb(colors[..., :3])
    return colors


def flipped(uv: Array) -> Array:
    """UVs between deltaview's convention and the one in which v runs upwards, either way."""
    turned: Array = uv * (1.0, -1.0) + (0.0, 1.0)
    return turned
