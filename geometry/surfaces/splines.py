"""Stencils for NURBS curves and surfaces: values and exact derivatives of the rational basis."""

from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import ArrayLike, as_array
from deltaview.geometry.surfaces.tessellation import (
    Indices,
    Reals,
    Tessellation,
    check_size,
    number_by_first_use,
)


@dataclass(frozen=True, slots=True)
class Samples:
    """A basis evaluated along its direction."""

    parameters: Reals
    """(S,) from 0 to 1."""
    controls: Indices
    """(S, degree + 1) the control points that reach each sample."""
    values: Reals
    slopes: Reals
    """Derivatives of `values` by `parameters`."""
    segments: Indices
    """The samples that are joined to the next one."""
    cells: Indices
    """The segment of the control polygon beside each of `segments`."""
    knot_lines: Indices
    """One sample on each distinct knot."""


@dataclass(frozen=True, slots=True)
class Basis:
    """The B-spline basis of one direction."""

    count: int
    degree: int
    periodic: bool
    knots: Reals
    """Those of a periodic basis are continued by `degree` knots at both ends."""

    @property
    def spans(self) -> NDArray[np.intp]:
        """The first knot of each interval of the domain that is not empty."""
        return self.degree + np.flatnonzero(np.diff(self.knots[self.degree : -self.degree]))

    @property
    def cell_count(self) -> int:
        return self.count - (not self.periodic)

    def sample(self, steps: int) -> Samples:
        """Divide every span into `steps`. A knot where the curve may kink is sampled from both sides."""
        spans, knots = self.spans, self.knots
        kept = np.ones((len(spans), steps + 1), bool)
        kept[:-1, -1] = np.diff(spans) >= self.degree
        span, step = np.nonzero(kept)
        span, fraction = spans[span], step / steps
        at = knots[span] * (1 - fraction) + knots[span + 1] * fraction
        values, slopes = self._evaluate(span, at)
        controls = (span[:, None] + np.arange(-self.degree, 1)) % self.count
        knot_lines = np.flatnonzero(step == 0)
        if not self.periodic:
            knot_lines = np.append(knot_lines, len(at) - 1)
        segments = np.flatnonzero(step < steps)
        start, end = at[0], at[-1]
        return Samples(
            (at - start) / (end - start),
            controls.astype(np.int32),
            values,
            slopes * (end - start),
            segments.astype(np.int32),
            self._cells((at[segments] + at[segments + 1]) / 2),
            knot_lines.astype(np.int32),
        )

    def _evaluate(self, span: NDArray[np.intp], at: Reals) -> tuple[Reals, Reals]:
        """The Cox-de Boor recurrence, for all samples at once."""
        values = slopes = np.ones((len(at), 1))
        for degree in range(1, self.degree + 1):
            first = span[:, None] + np.arange(1 - degree, 1)
            low, high = self.knots[first], self.knots[first + degree]
            rising = values * ((at[:, None] - low) / (high - low))
            rate = degree * values / (high - low)
            values = np.pad(values - rising, ((0, 0), (0, 1))) + np.pad(rising, ((0, 0), (1, 0)))
            slopes = -np.diff(rate, prepend=0, append=0)
        return values, slopes

    def _cells(self, at: Reals) -> Indices:
        """Place parameters between control points, each of which belongs at the mean of its knots."""
        homes = np.convolve(self.knots[1:-1], np.full(self.degree, 1 / self.degree), "valid")
        cells = np.clip(np.searchsorted(homes, at) - 1, 0, len(homes) - 2)
        return (cells % self.count).astype(np.int32)


def make_basis(count: int, degree: int, periodic: bool, knots: ArrayLike | None, direction: str) -> Basis:
    """Check `knots`, or make uniform ones, which are clamped unless `periodic`."""
    if not 1 <= degree < count:
        raise InvalidValueError(
            f"the degree in {direction} is {degree}, but with {count} control points it must be "
            f"at least 1 and less than {count}"
        )
    if knots is None:
        knots = np.arange(count + 1) if periodic else np.pad(np.arange(count - degree + 1), degree, "edge")
    given = as_array(knots, f"the knots in {direction}").astype(np.float64)
    needed = count + 1 if periodic else count + degree + 1
    if given.shape != (needed,):
        formula = "one period: control points + 1" if periodic else "control points + degree + 1"
        raise InvalidValueError(f"{direction} needs {needed} knots ({formula}), not shape {given.shape}")
    if not np.isfinite(given).all():
        raise InvalidValueError(f"knot {np.argmin(np.isfinite(given))} in {direction} is not finite")
    if len(falls := np.flatnonzero(np.diff(given) < 0)):
        raise InvalidValueError(f"knots must not decrease, but knot {falls[0] + 1} in {direction} does")
    if periodic:
        period = given[-1] - given[0]
        given = np.concatenate([given[-degree - 1 : -1] - period, given, given[1 : degree + 1] + period])
    basis = Basis(count, degree, periodic, given)
    if not len(basis.spans):
        raise InvalidValueError(f"the knots in {direction} leave no interval to draw")
    distinct, repeats = np.unique(given, return_counts=True)
    if repeats.max() > degree + 1:
        raise InvalidValueError(
            f"the knot {distinct[repeats.argmax()]:g} in {direction} is repeated {repeats.max()} times, "
            f"but degree {degree} allows {degree + 1}"
        )
    return basis


@dataclass(frozen=True, slots=True)
class Spline:
    """A tessellated NURBS curve or surface."""

    tessellation: Tessellation
    parameters: NDArray[np.float32]
    """(V,2) the (u, v) of each vertex, from 0 to 1."""
    slopes: NDArray[np.float32]
    """(W,4), a row for each weight of the stencils: its derivative by u and by v, and how those two
    change as the vertex moves inward along v and along u. The last two give the normal at a pole."""


def check_levels(bases: tuple[Basis, ...], levels: int) -> None:
    """Raise `LimitError` if that many levels would not fit in memory."""
    faces = prod(len(basis.spans) * 2.0**levels for basis in bases)
    check_size(levels, faces, 4 * faces * prod(basis.degree + 1 for basis in bases))  # 4: the slopes


def control_net(bases: tuple[Basis, ...]) -> Indices:
    """The (F,4) quads between a surface's control points, or the (F,2) segments between a curve's."""
    starts = [np.arange(basis.cell_count, dtype=np.int32) for basis in bases]
    return _cells(starts, [basis.count for basis in bases])


def tessellate(bases: tuple[Basis, ...], weights: Reals, levels: int) -> Spline:
    """Divide each knot span of a curve (one basis) or surface (two) into `2 ** levels` steps."""
    directions = [basis.sample(1 << levels) for basis in bases]
    u, v = (*directions, _NO_DIRECTION)[:2]
    counts = [len(samples.parameters) for samples in directions]
    width = len(v.parameters)

    faces = _cells([samples.segments for samples in directions], counts)
    parents = np.add.outer(u.cells * (bases[1].cell_count if bases[1:] else 1), v.cells).ravel()
    order = np.argsort(parents, kind="stable")
    old, new = number_by_first_use(faces[order], prod(counts))
    i, j = np.divmod(old, width)

    along_u = np.add.outer(u.segments * width, v.knot_lines).reshape(-1, 1) + np.array([0, width])
    along_v = np.add.outer(u.knot_lines * width, v.segments).reshape(-1, 1) + np.array([0, 1])

    stride = len(weights) // bases[0].count
    controls = (u.controls[i, :, None] * stride + v.controls[j, None, :]).reshape(len(old), -1)

    def weighted(by_u: Reals, by_v: Reals) -> tuple[Reals, Reals]:
        terms = (by_u[i, :, None] * by_v[j, None, :]).reshape(controls.shape) * weights[controls]
        return terms, terms.sum(axis=1, keepdims=True)

    # The quotient rule, applied to the basis so that everything stays linear in the control points.
    (n, w), (n_u, w_u) = weighted(u.values, v.values), weighted(u.slopes, v.values)
    (n_v, w_v), (n_uv, w_uv) = weighted(u.values, v.slopes), weighted(u.slopes, v.slopes)
    r = n / w
    r_u, r_v = (n_u - r * w_u) / w, (n_v - r * w_v) / w
    r_uv = (n_uv - r * w_uv - r_u * w_v - r_v * w_u) / w
    inward_u, inward_v = _inward(u)[i, None], _inward(v)[j, None]
    slopes = np.stack([r_u, r_v, r_uv * inward_v, r_uv * inward_u], axis=-1, dtype=np.float32)

    offsets = np.arange(len(old) + 1, dtype=np.int32) * controls.shape[1]
    stencils = csr_array((r.astype(np.float32).ravel(), controls.ravel(), offsets), (len(old), len(weights)))
    return Spline(
        Tessellation(stencils, new[faces[order]], parents[order], new[np.concatenate([along_u, along_v])]),
        np.stack([u.parameters[i], v.parameters[j]], axis=1, dtype=np.float32),
        slopes.reshape(-1, 4),
    )


def _cells(starts: list[Indices], counts: list[int]) -> Indices:
    """The segments or quads of a grid that begin at `starts`; the last row is joined to the first."""
    ends = [(start + 1) % count for start, count in zip(starts, counts, strict=True)]
    if len(starts) == 1:
        return np.stack([starts[0], ends[0]], axis=1)
    corners = (starts[0], starts[1]), (ends[0], starts[1]), (ends[0], ends[1]), (starts[0], ends[1])
    return np.stack([np.add.outer(i * counts[1], j).ravel() for i, j in corners], axis=1)


def _inward(samples: Samples) -> Reals:
    """+1 where the surface goes on past a sample, and -1 where it ends."""
    signs = np.full(len(samples.parameters), -1.0)
    signs[samples.segments] = 1
    return signs


_ZERO = np.zeros(1, np.int32)
_NO_DIRECTION = Samples(np.zeros(1), _ZERO[None], np.ones((1, 1)), np.zeros((1, 1)), _ZERO[:0], _ZERO, _ZERO)
"""Stands in for v on a curve."""
