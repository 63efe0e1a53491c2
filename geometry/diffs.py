"""For sources that hand over whole arrays again and again: finding the rows that differ, and editing them."""

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.stream import Domain, PerElement


def changed_rows(old: Array, new: Array) -> Array:
    """The rows in which two arrays of one shape differ. NaN equals NaN, so a gap that stays is no change."""
    differs = old != new
    # Column by column is several times faster than `any(axis=1)`.
    rows = np.flatnonzero(differs if differs.ndim == 1 else np.logical_or.reduce(list(differs.T)))
    if len(rows) and np.isnan(np.vdot(new, new)):
        differs = differs[rows] & ~(np.isnan(old[rows]) & np.isnan(new[rows]))
        rows = rows[differs.reshape(len(rows), -1).any(axis=1)]
    return rows


def update_stream(geometry: Geometry, name: str, values: Array, domain: Domain) -> None:
    """Make a stream equal to `values`, so that only the rows that differ are uploaded.

    It is assigned whole if it is new, has another shape, type or domain, or differs in most rows.
    """
    old = geometry[name] if name in geometry and geometry.domain(name) == domain.name.lower() else None
    if old is not None and (old.shape, old.dtype.kind == "f") == (values.shape, values.dtype.kind == "f"):
        rows = changed_rows(old, values.astype(old.dtype, copy=False))
        if 2 * len(rows) <= len(values):
            geometry.edit(rows, **{name: values.take(rows, axis=0)})
            return
    geometry[name] = values if name == "position" else PerElement(values, domain)
