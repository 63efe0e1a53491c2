"""Colours as scanners and CAD programs store them, whose type says little about their range."""

import numpy as np

from deltaview.geometry.arrays import Array


def unit_colors(rgb: Array, alpha: Array | None = None) -> Array:
    """(N, 3 or 4) from 0 to 1. Alpha has a range of its own, and is dropped where a scanner left it all 0."""
    colors = _scaled(rgb)
    if rgb.dtype.kind != "u" and np.fmin.reduce(colors, axis=None, initial=0) < 0:
        colors = np.where((rgb == -1).all(axis=1, keepdims=True), 1, np.maximum(colors, 0))  # -1 is no colour
    if alpha is None or not alpha.any():
        return colors
    return np.column_stack([colors, alpha if alpha.max() <= 1 else _scaled(alpha)])


def bit_fields(words: Array, shifts: tuple[int, ...], widths: tuple[int, ...]) -> Array:
    """A column from 0 to 1 for each field of packed integers."""
    masks = [(1 << width) - 1 for width in widths]
    return np.stack(
        [(words >> at & mask) / np.float32(mask) for at, mask in zip(shifts, masks, strict=True)], 1
    )


def _scaled(values: Array) -> Array:
    """Bytes span their type. Any other type is up to 1, 255 or 65,535, as its greatest value shows."""
    if values.dtype.kind in "iu" and values.itemsize == 1:
        return values.view(np.uint8) / np.float32(255)
    if values.dtype.kind == "f":  # filtering can overshoot a range
        peak = values.max(initial=0, where=np.isfinite(values)) / 2
    else:
        peak = values.max(initial=0)
    scaled: Array = values / np.float32(65_535 if peak > 255 else 255 if peak > 1 else 1)
    return scaled
