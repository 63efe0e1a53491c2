"""What every surface comes down to: faces, and sparse weights from control points to their vertices."""

import os
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from deltaview.errors import LimitError

Indices: TypeAlias = NDArray[np.int32]
Reals: TypeAlias = NDArray[np.float64]
Stencils: TypeAlias = "csr_array[np.float32]"
"""A row for each refined vertex and a column for each control point."""

MAX_WEIGHTS = 1 << 28
"""The most weights that one surface may hold: about 16 million quads."""

PEAK_BYTES_PER_WEIGHT = 32  # the table, the level before it, and the refined topology


@dataclass(frozen=True, slots=True)
class Tessellation:
    """A surface or curve at one level of detail.

    Faces that share a parent are consecutive and vertices are numbered as the faces first use them,
    so the reach of a control point is a few runs of rows.
    """

    stencils: Stencils
    faces: Indices
    """(F,4) quads, (F,3) triangles, or a curve's (F,2) segments."""
    parents: Indices
    """(F,) the face of the cage that each face lies on."""
    isoparms: Indices
    """(K,2) the edges of `faces` that lie on a knot line or descend from an edge of the cage."""


def number_by_first_use(faces: Indices, count: int) -> tuple[Indices, Indices]:
    """(old number of each new vertex, new number of each old vertex). Unused vertices are dropped."""
    corners = faces.ravel()
    place = np.arange(len(corners), dtype=np.int32)
    first = np.full(count, len(corners), np.int32)
    np.minimum.at(first, corners, place)
    old = corners[first[corners] == place]
    new = np.full(count, -1, np.int32)
    new[old] = place[: len(old)]
    return old, new


def check_size(levels: int, faces: float, weights: float) -> None:
    """Refuse, before anything is built, a tessellation of about this many faces and weights."""
    allowed = MAX_WEIGHTS * PEAK_BYTES_PER_WEIGHT
    if hasattr(os, "sysconf"):
        allowed = min(allowed, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    needed = weights * PEAK_BYTES_PER_WEIGHT
    if needed > allowed:
        raise LimitError(
            f"level {levels} would make {faces:,.0f} faces and need {needed / 2**30:,.1f} GiB of memory, "
            f"but {allowed / 2**30:.1f} GiB is allowed; use fewer levels"
        )
