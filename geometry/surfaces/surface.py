"""What subdivision surfaces and NURBS share: a cage that holds their streams, and a level of detail."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_number
from deltaview.geometry.base import Geometry
from deltaview.geometry.descriptor import Deformer, GeometryDescriptor
from deltaview.geometry.tangent_space import FRAME
from deltaview.geometry.topology import Topology

if TYPE_CHECKING:  # SciPy is imported when the first surface is made
    from deltaview.geometry.surfaces.refined import Refined

MOST_LEVELS = 24
FACE_VARYING = "cornersPlus1"
_KEPT_LEVELS = 2  # so that switching between a draft and a final quality builds nothing

_known: "WeakValueDictionary[Hashable, Refined]" = WeakValueDictionary()


class Surface(Geometry):
    """A smooth shape made from a cage. Its streams, edits and selection are the cage's own.

    As a source it stands for the settings that shape it.
    """

    __slots__ = ("_cage", "_kept", "_levels")

    def __init__(self, cage: Geometry, levels: int) -> None:
        self._inboxes = ()
        self._cage = cage
        self._kept: dict[Hashable, Refined] = {}
        self.levels = levels

    @property
    def levels(self) -> int:
        """How many times each face or knot span is halved. The render option `tessellation` adds to it."""
        return self._levels

    @levels.setter
    def levels(self, levels: int) -> None:
        number = as_number(levels, "levels", 0, MOST_LEVELS)
        if not number.is_integer():
            raise InvalidValueError(f"levels must be a whole number, not {levels!r}")
        self._check(self._cage.topology, int(number))
        self._levels = int(number)
        self.changed()

    @property
    def positions(self) -> Array:
        """The (N, 3) control points, read-only."""
        return self._cage.positions

    @positions.setter
    def positions(self, value: ArrayLike) -> None:
        self["position"] = value

    @property
    def topology(self) -> Topology:
        return self._cage.topology

    @property
    def primitive(self) -> str:
        return self._cage.primitive

    @property
    def bounds(self) -> Array | None:
        """The box of the control points, which holds the surface."""
        return self._cage.bounds

    @property
    def selected(self) -> Array:
        return self._cage.selected

    @selected.setter
    def selected(self, ids: ArrayLike) -> None:
        self._cage.selected = ids

    @property
    def hovered(self) -> int | None:
        return self._cage.hovered

    @hovered.setter
    def hovered(self, index: int | None) -> None:
        self._cage.hovered = index

    def __iter__(self) -> Iterator[str]:
        return iter(self._cage)

    def __contains__(self, name: object) -> bool:
        return name in self._cage

    def __getitem__(self, name: str) -> Array:
        return self._cage[name]

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self._cage[name] = value

    def __delitem__(self, name: str) -> None:
        del self._cage[name]

    def __getstate__(self) -> Any:
        attributes, slots = super().__getstate__()
        return attributes, {**slots, "_kept": {}}

    def domain(self, name: str) -> str:
        return self._cage.domain(name)

    def edit(self, ids: ArrayLike, **streams: ArrayLike) -> None:
        """Replace rows of the cage's streams. Only the part of the surface that they reach is redone."""
        self._cage.edit(ids, **streams)

    def cage_face(self, refined: Array, tessellation: int = 0) -> Array:
        """The face of the cage (of a curve, the segment) that each of the faces that are drawn lies on."""
        tables = self._refined(tessellation)
        return refined if tables is None else tables.parents[refined]

    def refined_faces(self, faces: Array, tessellation: int = 0) -> Array:
        tables = self._refined(tessellation)
        return faces if tables is None else tables.children(faces)

    def descriptor(self, deformers: Sequence[Deformer] = (), tessellation: int = 0) -> GeometryDescriptor:
        from deltaview.geometry.surfaces.evaluation import surface_recipe

        refined = self._refined(tessellation)
        if refined is None:
            plain = self._cage.descriptor(deformers)
            return replace(
                plain, rules={**plain.rules, "isoparm_edge": "edge"}, sources=(*plain.sources, self)
            )
        cage = self._cage.descriptor()
        # Normals and tangents that came with the cage describe the cage, and not the surface.
        supplied = {
            name: stream
            for name, stream in cage.streams.items()
            if name.removeprefix("given_").removeprefix("stale_") not in FRAME
        }
        cage = replace(cage, streams=supplied, rules={}, sources=(*cage.sources, self))
        for deformer in deformers:
            cage = deformer.apply(cage)
        return surface_recipe(refined, cage, supplied, self._rule_of)

    @property
    def _owner(self) -> Geometry:
        return self._cage

    def _refined(self, tessellation: int) -> "Refined | None":
        levels = min(max(self._levels + tessellation, 0), MOST_LEVELS)
        plan = self._plan(levels)
        if plan is None:
            return None
        key, build = plan
        refined = _known.get(key)
        if refined is None:
            self._check(self._cage.topology, levels)
            refined = _known[key] = build()
        self._kept.pop(key, None)
        self._kept = dict([*self._kept.items(), (key, refined)][-_KEPT_LEVELS:])
        return refined

    def _rule_of(self, stream: str) -> str:
        """The face-varying rule for a per-corner stream."""
        return FACE_VARYING

    def _check(self, cage: Topology, levels: int) -> None:
        """Raise if a cage with this topology cannot be refined that far."""
        raise NotImplementedError

    def _plan(self, levels: int) -> "tuple[Hashable, Callable[[], Refined]] | None":
        """All that the tessellation depends on, and how to build it; `None` if it is the cage itself."""
        raise NotImplementedError
