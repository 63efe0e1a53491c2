"""NURBS surfaces and curves."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_indices, as_number, read_only
from deltaview.geometry.checks import position_values
from deltaview.geometry.clouds import Lines
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import Domain, PerElement
from deltaview.geometry.surfaces.surface import Surface
from deltaview.geometry.tangent_space import FRAME
from deltaview.geometry.topology import Topology

if TYPE_CHECKING:
    from deltaview.geometry.surfaces.refined import Refined

_LIGHTEST, _HEAVIEST = 1e-12, 1e12


class Nurbs(Surface):
    """A surface from a (U, V, 3) net of control `points`, or a curve from (N, 3).

    For a surface, `degree` and `periodic` are one value or one for each direction, and `knots` is a pair.
    An open direction has points + degree + 1 knots, which by default are uniform and clamped; a periodic
    one has points + 1, which span one period, and its first points are not repeated. `weights` are positive.
    Each knot span is drawn in `2 ** levels` steps. Any other keyword is a stream, with a row for each
    control point. Control point (i, j) is row `i * V + j`.
    """

    __slots__ = ("_bases", "_weights")

    def __init__(
        self,
        points: ArrayLike,
        degree: ArrayLike = 3,
        *,
        knots: ArrayLike = None,
        weights: ArrayLike = None,
        periodic: ArrayLike = False,
        levels: int = 4,
        **streams: ArrayLike,
    ) -> None:
        from deltaview.geometry.surfaces import splines

        net = as_array(points, "points")
        if net.ndim not in (2, 3) or net.shape[-1] != 3:
            raise InvalidValueError(
                f"points must have shape (U, V, 3) or, for a curve, (N, 3), not {net.shape}"
            )
        counts = net.shape[:-1]
        if len(counts) == 1 or knots is None:
            knots = [knots] * len(counts)
        elif not hasattr(knots, "__len__") or len(knots) != 2:
            raise InvalidValueError("the knots of a surface are a pair: those in u and those in v")
        degrees = _for_each_direction(as_indices(degree, 2**31 - 1, "degree"), counts, "degree")
        closed = _for_each_direction(as_array(periodic, "periodic").astype(bool), counts, "periodic")
        self._bases = tuple(map(splines.make_basis, counts, degrees, closed, knots, "uv"))
        positions = position_values(net.reshape(-1, 3), finite=True)
        cage = (_Polygon if len(counts) == 1 else Mesh)(positions, splines.control_net(self._bases))
        super().__init__(cage, levels)
        self.weights = np.ones(counts) if weights is None else weights
        for name, value in streams.items():
            if value is not None:
                self[name] = value

    def __repr__(self) -> str:
        return f"<Nurbs: {' × '.join(map(str, self.shape))} control points>"

    @property
    def shape(self) -> tuple[int, ...]:
        """(U, V), or (N,) for a curve."""
        return tuple(basis.count for basis in self._bases)

    @property
    def degree(self) -> tuple[int, ...]:
        return tuple(basis.degree for basis in self._bases)

    @property
    def periodic(self) -> tuple[bool, ...]:
        return tuple(basis.periodic for basis in self._bases)

    @property
    def knots(self) -> tuple[Array, ...]:
        """Those of each direction, in the form in which they are given. Read-only."""
        return tuple(read_only(b.knots[b.degree : -b.degree] if b.periodic else b.knots) for b in self._bases)

    @property
    def weights(self) -> Array:
        """One for each control point, read-only. Assigning builds new stencils."""
        return read_only(self._weights)

    @weights.setter
    def weights(self, value: ArrayLike) -> None:
        weights = as_array(value, "weights")
        if weights.shape not in (self.shape, self.positions.shape[:1]):
            raise InvalidValueError(f"weights must have shape {self.shape}, not {weights.shape}")
        weights = weights.astype(np.float64, "C").ravel()
        if len(bad := np.flatnonzero(~((weights >= _LIGHTEST) & (weights <= _HEAVIEST)))):
            raise InvalidValueError(
                f"weights must be positive (from {_LIGHTEST:g} to {_HEAVIEST:g}), "
                f"but that of control point {bad[0]} is {weights[bad[0]]}"
            )
        self._weights = weights
        self.changed()

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        """Add or replace a stream, which may be shaped like the net."""
        if name in FRAME:
            raise InvalidValueError(f"a Nurbs derives its {name} exactly, and cannot be given one")
        if isinstance(value, PerElement):
            if value.domain is Domain.CORNER:
                raise InvalidValueError(f"a Nurbs cannot take {name!r} as a stream per corner")
        elif len(self.shape) == 2 and not isinstance(value, str):
            value = as_array(value, name)
            value = value.reshape(-1, *value.shape[2:]) if value.shape[:2] == self.shape else value
        self._cage[name] = value

    def _check(self, cage: Topology, levels: int) -> None:
        from deltaview.geometry.surfaces.splines import check_levels

        check_levels(self._bases, levels)

    def _plan(self, levels: int) -> "tuple[Hashable, Callable[[], Refined]]":
        from deltaview.geometry.surfaces.refined import RefinedSpline
        from deltaview.geometry.surfaces.splines import tessellate

        bases = [(basis.count, basis.degree, basis.periodic, basis.knots.tobytes()) for basis in self._bases]
        key = (*bases, self._weights.tobytes(), levels)
        return key, lambda: RefinedSpline(tessellate(self._bases, self._weights, levels))


class _Polygon(Lines):
    """A curve's cage, which unlike other lines cannot have gaps."""

    __slots__ = ()
    _finite = True


def nurbs_torus(radius: float = 1.0, tube: float = 0.4, levels: int = 4) -> Nurbs:
    """An exact torus around the Z axis: rational, quadratic and periodic, with 8 × 8 control points."""
    radius, tube = as_number(radius, "radius", 0), as_number(tube, "tube", 0)
    x, y = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)], float).T
    weights, knots = 1 / np.hypot(x, y), [0, 1, 1, 2, 2, 3, 3, 4, 4]
    out = radius + tube * x
    net = np.stack([np.outer(x, out), np.outer(y, out), np.outer(np.ones(8), tube * y)], axis=-1)
    return Nurbs(
        net, 2, knots=(knots, knots), weights=np.outer(weights, weights), periodic=True, levels=levels
    )


def _for_each_direction(values: Array, counts: tuple[int, ...], what: str) -> list[Any]:
    if values.shape not in ((), (1,), (len(counts),)):
        raise InvalidValueError(f"{what} must be one value, or one for each direction, not {values.tolist()}")
    return list(np.broadcast_to(values, len(counts)).tolist())
