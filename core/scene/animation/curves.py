"""Keyframed curves, and sampling thousands of them in a fixed number of NumPy calls.

Keys become per-interval coefficients once. A sample then costs one search for each distinct pair of
timeline and clock, and a gather and a few products for each curve.
"""

from collections.abc import Hashable, Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np

from deltaview.geometry.arrays import Array, unit_columns

Interpolation: TypeAlias = Literal["step", "linear", "cubic"]
INTERPOLATIONS: tuple[Interpolation, ...] = get_args(Interpolation)


class Curve:
    """Values at `times`. They are (K, ...), or (K, 3, ...) in-tangents, values and out-tangents for a cubic.

    A `rotation` ends in unit quaternions, which follow the shorter great arc unless the curve is cubic.
    """

    __slots__ = ("_terms", "interpolation", "rotation", "timeline", "times", "values")

    def __init__(self, times: Array, values: Array, interpolation: Interpolation, *, rotation: bool) -> None:
        self.times, self.values, self.interpolation, self.rotation = times, values, interpolation, rotation
        self.timeline = times.tobytes()
        self._terms: Array | None = None

    @property
    def layout(self) -> Hashable:
        """Equal for curves that can share a `Sampler`."""
        return self.rotation, self.interpolation, self.values.shape[1:]

    @property
    def terms(self) -> Array:
        """The coefficients of every interval."""
        if self._terms is None:
            self._terms = self._intervals(np.arange(len(self.times)))
        return self._terms

    def at(self, time: float) -> Array:
        """One sample, from the two keys around it alone. That suits values as large as a stream."""
        key = max(int(np.searchsorted(self.times, time, side="right")) - 1, 0)
        if self.interpolation == "step" or key + 1 == len(self.times) or time <= self.times[key]:
            return np.asarray(self.values[key, 1] if self.interpolation == "cubic" else self.values[key])
        terms = self._intervals(np.array([key]))
        fraction = (time - self.times[key]) / (self.times[key + 1] - self.times[key])
        return _evaluate(terms, fraction.astype(terms.dtype), self)[..., 0].T

    def _intervals(self, keys: Array) -> Array:
        """(term, ..., key): transposed so that each component is one long row, which NumPy is quick at."""
        following = np.minimum(keys + 1, len(self.times) - 1)
        start, end = self.values[keys].T, self.values[following].T
        if self.interpolation == "step":
            terms = [start]
        elif self.interpolation == "cubic":
            terms = _hermite_terms(start, end, self.times[following] - self.times[keys])
        else:
            terms = _arc_terms(start, end) if self.rotation else [start, end - start]
        return np.ascontiguousarray(terms, np.float32 if self.rotation else self.values.dtype)


class Sampler:
    """Curves of one `layout`, each read at the time on one of several clocks."""

    def __init__(self, curves: Sequence[Curve], clocks: Array) -> None:
        distinct = list(dict.fromkeys(curves))
        first_key = dict(zip(distinct, np.cumsum([0, *(len(c.times) for c in distinct)]), strict=False))
        self._example = curves[0]
        self._terms = np.concatenate([curve.terms for curve in distinct], axis=-1)
        self._first_keys = np.array([first_key[curve] for curve in curves])

        timelines = {curve.timeline: curve.times for curve in distinct}
        numbers = {timeline: number for number, timeline in enumerate(timelines)}
        lengths = np.array([len(times) for times in timelines.values()])
        self._times = np.concatenate(list(timelines.values()))
        # Complex numbers sort by real part first, so one exact search serves every timeline.
        self._sorted = np.repeat(np.arange(len(lengths)), lengths) + 1j * self._times
        gaps = np.diff(self._times, append=0)
        self._rates = np.divide(1, gaps, out=np.zeros_like(gaps), where=gaps > 1e-300)

        pairs = np.array([numbers[curve.timeline] for curve in curves]) + 1j * clocks
        cursors, self._cursors = np.unique(pairs, return_inverse=True)
        self._timelines, self._clocks = cursors.real.astype(np.intp), cursors.imag.astype(np.intp)
        self._starts = (np.cumsum(lengths) - lengths)[self._timelines]
        self._span = self._times[self._starts], self._times[self._starts + lengths[self._timelines] - 1]

    def sample(self, clocks: Array) -> Array:
        """(..., curves). Before its first key and after its last, a curve holds still."""
        now = np.clip(clocks[self._clocks], *self._span)
        keys = np.searchsorted(self._sorted, self._timelines + 1j * now, side="right") - 1
        fraction = ((now - self._times[keys]) * self._rates[keys]).astype(self._terms.dtype)
        terms = self._terms.take(self._first_keys + (keys - self._starts).take(self._cursors), axis=-1)
        return _evaluate(terms, fraction.take(self._cursors), self._example)


def _evaluate(terms: Array, fraction: Array, curve: Curve) -> Array:
    values: Array
    if curve.rotation and curve.interpolation == "linear":
        angle = terms[2, 0] * fraction
        return np.asarray(terms[0] * np.cos(angle) + terms[1] * np.sin(angle))
    values = terms[-1]
    for term in terms[-2::-1]:
        values = values * fraction + term
    return unit_columns(values) if curve.rotation else values


def _hermite_terms(start: Array, end: Array, duration: Array) -> list[Array]:
    rise = end[..., 1, :] - start[..., 1, :]
    leaving, arriving = start[..., 2, :] * duration, end[..., 0, :] * duration
    return [start[..., 1, :], leaving, 3 * rise - 2 * leaving - arriving, leaving + arriving - 2 * rise]


def _arc_terms(start: Array, end: Array) -> list[Array]:
    """Each arc as its start, the direction at right angles in which it leaves, and its angle."""
    start, end = unit_columns(start), unit_columns(end)
    cosine = np.sum(start * end, axis=0)
    across = np.where(cosine < 0, -1, 1) * (end - cosine * start)
    angle = np.arctan2(np.linalg.norm(across, axis=0), np.abs(cosine))
    return [start, unit_columns(across), np.broadcast_to(angle, start.shape)]
