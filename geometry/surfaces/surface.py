"""What subdivision surfaces and NURBS share: a cage that holds their streams, and a level of detail."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from deltaview.geometry.arrays import Array, ArrayLike, as_integer
from deltaview.geometry.base import Geometry
from deltaview.geometry.descriptor import Deformer, GeometryDescriptor
from deltaview.geometry.source import Source
from deltaview.geometry.stream import Stream
from deltaview.geometry.tangent_space import FRAME
from deltaview.geometry.topology import Topology

if TYPE_CHECKING:  # SciPy is imported when the first surface is made
    from deltaview.geometry.surfaces.refined import Refined
    from deltaview.geometry.surfaces.refined_cage import FaceVarying

MOST_LEVELS = 24
_KEPT_LEVELS = 2  # so that switching between a draft and a final quality builds nothing

_known: "WeakValueDictionary[Hashable, Refined]" = WeakValueDictionary()


class Surface(Geometry):
    """A smooth shape made from a cage. Its streams, edits and selection are the cage's own.

    As a source it stands for the settings that shape it.
    """

    __slots__ = ("_cage", "_kept", "_levels")

    def __init__(self, cage: Geometry, levels: int) -> None:
        self._logs = ()
        self._cage = cage
        self._kept: list[Refined] = []
        self.levels = levels

    @property
    def levels(self) -> int:
        """How many times each face or knot span is halved. The render option `tessellation` adds to it."""
        return self._levels

    @levels.setter
    def levels(self, levels: int) -> None:
        levels = as_integer(levels, "levels", 0, MOST_LEVELS)
        self._check(self._cage.topology, levels)
        self._levels = levels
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
        return attributes, {**slots, "_kept": []}

    def domain(self, name: str) -> str:
        return self._cage.domain(name)

    def edit(self, ids: ArrayLike, **streams: ArrayLike) -> None:
        """Replace rows of the cage's streams. Only the part of the surface that they reach is redone."""
        self._cage.edit(ids, **streams)

    def cage_face(self, refined: Array, tessellation: int = 0) -> Array:
        """The face of the cage (of a curve, the segment) that each of the faces that are drawn lies on."""
        tables = self._refined(tessellation)
        return refined if tables is None else tables.parents.array[refined, 0]

    def plain_kind(self) -> None:
        return None

    def descriptor(self, deformers: Sequence[Deformer] = (), tessellation: int = 0) -> GeometryDescriptor:
        from deltaview.geometry.surfaces.evaluation import surface_descriptor

        refined = self._refined(tessellation)
        if refined is None:
            plain = self._cage.descriptor(deformers)
            return replace(
                plain,
                rules={**plain.rules, "isoparm_edge": "edge"},
                sources=(*plain.sources, *self._sources()),
            )
        cage = self._cage.descriptor()
        # Normals and tangents that came with the cage describe the cage, and not the surface.
        supplied = {
            name: stream
            for name, stream in cage.streams.items()
            if name.removeprefix("given_").removeprefix("stale_") not in FRAME
        }
        cage = replace(cage, streams=supplied, rules={}, sources=(*cage.sources, *self._sources()))
        for deformer in deformers:
            cage = deformer.apply(cage)
        return surface_descriptor(refined, cage, supplied, self._face_varying_of)

    @property
    def _owner(self) -> Geometry:
        return self._cage

    def _supplied(self, name: str) -> Stream:
        return self._cage._supplied(name)

    def _sources(self) -> tuple[Source, ...]:
        return (self,)

    def _refined(self, tessellation: int) -> "Refined | None":
        return self._refined_to(min(max(self._levels + tessellation, 0), MOST_LEVELS))

    def _refined_to(self, levels: int) -> "Refined | None":
        plan = self._plan(levels)
        if plan is None:
            return None
        key, build = plan
        refined = _known.get(key)
        if refined is None:
            self._check(self._cage.topology, levels)
            refined = build()
            if key is not None:
                _known[key] = refined
        elif refined not in self._kept:
            refined.topology.is_shared = True
        self._keep(refined)
        return refined

    def _keep(self, refined: "Refined") -> None:
        self._kept = [*(other for other in self._kept if other is not refined), refined][-_KEPT_LEVELS:]

    def _withdraw(self, key: Hashable) -> None:
        """Stop offering a tessellation to other surfaces, since it is about to be edited."""
        _known.pop(key, None)

    def _face_varying_of(self, refined: "Refined", name: str) -> "FaceVarying":
        raise NotImplementedError

    def _check(self, cage: Topology, levels: int) -> None:
        """Raise if a cage with this topology cannot be refined that far."""
        raise NotImplementedError

    def _plan(self, levels: int) -> "tuple[Hashable, Callable[[], Refined]] | None":
        """All that the tessellation depends on, and how to build it; `None` if it is the cage itself.

        With `None` for the first, the tessellation is this surface's alone.
        """
        raise NotImplementedError
