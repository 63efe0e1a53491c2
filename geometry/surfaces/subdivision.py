"""Subdivision surfaces."""

from collections.abc import Callable, Hashable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_choice, as_indices
from deltaview.geometry.checks import position_values
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.surfaces.surface import FACE_VARYING, Surface
from deltaview.geometry.topology import Faces, Topology

if TYPE_CHECKING:
    from deltaview.geometry.surfaces.refined import Refined

_RULES = ("none", "cornersOnly", "cornersPlus1", "cornersPlus2", "boundaries", "all")


class Subdivision(Surface):
    """The `cage` refined `levels` times, by `"catmull-clark"` or, if it is all triangles, `"loop"`.

    The cage is shared and not copied: an edit through either shows in both. `creases` maps pairs of
    vertices, and `corners` vertices, to a sharpness: the number of levels for which they stay sharp, which
    may be a fraction. From 10 up it is for good. Boundaries and non-manifold edges are sharp, and with
    `keep_corners` so is a vertex that has only one face. `face_varying` says where per-corner streams are
    linear, as USD's `faceVaryingLinearInterpolation` does: one rule for all, or one for each name.
    """

    __slots__ = ("_corners", "_creases", "_face_varying", "_keep_corners", "_scheme")
    _cage: Mesh

    def __init__(
        self,
        cage: Mesh,
        levels: int = 2,
        *,
        scheme: str = "catmull-clark",
        creases: Mapping[tuple[int, int], float] | None = None,
        corners: Mapping[int, float] | None = None,
        keep_corners: bool = True,
        face_varying: str | Mapping[str, str] = FACE_VARYING,
    ) -> None:
        if not isinstance(cage, Mesh):
            raise InvalidTypeError(f"the cage of a Subdivision is a dv.Mesh, not {type(cage).__name__}")
        self._scheme: str = as_choice(scheme, ("catmull-clark", "loop"), "scheme")
        self._keep_corners = bool(keep_corners)
        rules = face_varying.items() if isinstance(face_varying, Mapping) else [(None, face_varying)]
        self._face_varying = {name: as_choice(rule, _RULES, "face_varying") for name, rule in rules}
        super().__init__(cage, levels)
        self.creases = {} if creases is None else creases
        self.corners = {} if corners is None else corners

    def __repr__(self) -> str:
        return f"<Subdivision: {self._cage.topology.face_count} faces, {self._levels} levels>"

    @property
    def cage(self) -> Mesh:
        return self._cage

    @property
    def scheme(self) -> str:
        return self._scheme

    @property
    def faces(self) -> Array | list[Array]:
        """The cage's."""
        return self._cage.faces

    @faces.setter
    def faces(self, faces: ArrayLike) -> None:
        self._check(Faces.of(faces, self.positions), self._levels)
        self._cage.faces = faces

    def replace(self, positions: ArrayLike, faces: ArrayLike, **streams: ArrayLike) -> None:
        """As `Mesh.replace`. Creases and corners that the new cage lacks are passed over."""
        self._check(Faces.of(faces, position_values(positions, finite=True)), self._levels)
        self._cage.replace(positions, faces, **streams)

    @property
    def creases(self) -> Mapping[tuple[int, int], float]:
        """Read-only; assigning builds new stencils."""
        pairs, sharpness = self._creases
        return MappingProxyType(dict(zip(map(tuple, pairs.tolist()), sharpness.tolist(), strict=True)))

    @creases.setter
    def creases(self, creases: Mapping[tuple[int, int], float]) -> None:
        from deltaview.geometry.surfaces.refinement import find_edges

        pairs, sharpness = self._sharpness(creases, "creases", (2,))
        if len(pairs) and len(strays := pairs[find_edges(self._cage.topology, pairs) < 0]):
            raise InvalidValueError(f"the crease {tuple(strays[0].tolist())} is not an edge of the cage")
        self._creases = pairs, sharpness
        self.changed()

    @property
    def corners(self) -> Mapping[int, float]:
        """Read-only; assigning builds new stencils."""
        vertices, sharpness = self._corners
        return MappingProxyType(dict(zip(vertices.tolist(), sharpness.tolist(), strict=True)))

    @corners.setter
    def corners(self, corners: Mapping[int, float]) -> None:
        self._corners = self._sharpness(corners, "corners", ())
        self.changed()

    def _sharpness(
        self, given: Mapping[Any, float], what: str, shape: tuple[int, ...]
    ) -> tuple[Array, Array]:
        form = f"{what} must map {'pairs of vertices' if shape else 'vertices'} to one sharpness each"
        if not isinstance(given, Mapping):
            raise InvalidTypeError(f"{form}, not be a {type(given).__name__}")
        vertices = as_indices(list(given), self._cage.topology.vertex_count, what)
        sharpness = as_array(list(given.values()), f"the sharpness of {what}").astype(np.float64)
        if given and (vertices.shape[1:] != shape or sharpness.ndim != 1):
            raise InvalidValueError(form)
        if len(bad := np.flatnonzero(~(sharpness >= 0))):
            raise InvalidValueError(
                f"a sharpness is 0 or more, but {what} has {sharpness[bad[0]]} for {list(given)[bad[0]]}"
            )
        return vertices.reshape(-1, *shape), sharpness

    def _rule_of(self, stream: str) -> str:
        rule: str = self._face_varying.get(stream) or self._face_varying.get(None, FACE_VARYING)
        return rule

    def _check(self, cage: Topology, levels: int) -> None:
        from deltaview.geometry.surfaces.refinement import SCHEMES, check_levels

        assert isinstance(cage, Faces)
        if self._scheme == "loop" and cage.kind != "triangles":
            sizes = np.diff(cage.face_start)
            raise InvalidValueError(
                f"Loop subdivision needs triangles, but face {sizes.argmax()} has {sizes.max()} corners"
            )
        check_levels(cage, SCHEMES[self._scheme], levels)

    def _plan(self, levels: int) -> "tuple[Hashable, Callable[[], Refined]] | None":
        from deltaview.geometry.surfaces import refinement
        from deltaview.geometry.surfaces.refined import RefinedCage

        cage = self._cage.topology
        if not levels or not cage.face_count:
            return None

        def build() -> RefinedCage:
            level = refinement.cage_level(cage, self._creases, self._corners, keep_corners=self._keep_corners)
            return RefinedCage(level, refinement.SCHEMES[self._scheme], levels)

        sharpness = (array.tobytes() for array in (*self._creases, *self._corners))
        return (cage, self._scheme, levels, self._keep_corners, *sharpness), build
