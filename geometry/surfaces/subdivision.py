"""Subdivision surfaces."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary, ref

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_choice, as_flag, as_indices
from deltaview.geometry.checks import position_values
from deltaview.geometry.edge_keys import pair_keys
from deltaview.geometry.editable import Moved
from deltaview.geometry.face_lists import Polygons, listed_faces, regular_or_flat
from deltaview.geometry.faces import Faces
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.neighbours import Neighbourhoods
from deltaview.geometry.rewiring import Patch
from deltaview.geometry.rows import NO_ROWS, Edited, Rows, to_indices, union
from deltaview.geometry.source import Source
from deltaview.geometry.splices import Splice
from deltaview.geometry.stream import Domain
from deltaview.geometry.surfaces.sharpness import Entries, Sharpness, spread
from deltaview.geometry.surfaces.surface import Surface
from deltaview.geometry.topology import Topology

if TYPE_CHECKING:  # SciPy is imported when the first surface is made
    from deltaview.geometry.surfaces.refined import Refined
    from deltaview.geometry.surfaces.refined_cage import Cage, FaceVarying, RefinedCage

FACE_VARYING = "cornersPlus1"
_FEW_VERTICES, _EDITED_SHARE = 64, 16
"""An edit at more vertices than both these few and this share of the cage's refines all of it again."""
_RULES = ("none", "cornersOnly", "cornersPlus1", "cornersPlus2", "boundaries", "all")


class CageEdits(Source):
    """Edits that a surface has yet to follow. `resolve` follows all since the last frame at once."""

    __slots__ = ("_surface", "faces", "vertices")
    kind = "cages"

    def __init__(self, surface: "Subdivision") -> None:
        super().__init__()
        self._surface = ref(surface)
        self.vertices = NO_ROWS
        self.faces: list[Splice] = []

    def resolve(self) -> None:
        if surface := self._surface():
            surface.follow_cage()


class Subdivision(Surface, Neighbourhoods):
    """The `cage` refined `levels` times, by `"catmull-clark"` or, if it is all triangles, `"loop"`.

    The cage is shared and not copied: an edit through either shows in both. `creases` maps pairs of
    vertices, and `corners` vertices, to a sharpness: the number of levels for which they stay sharp, which
    may be a fraction. From 10 up it is for good. Boundaries and non-manifold edges are sharp, and with
    `keep_corners` so is a vertex that has only one face. `face_varying` says where per-corner streams are
    linear, as USD's `faceVaryingLinearInterpolation` does: one rule for all, or one for each name.
    """

    __slots__ = (
        *(
            "__weakref__",
            "_awaits_faces",
            "_edits",
            "_face_varying",
            "_is_edited",
            "_keep_corners",
            "_keys",
            "_live",
        ),
        *("_scheme", "_sharpness"),
    )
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
        self._keep_corners = as_flag(keep_corners, "keep_corners")
        rules = face_varying.items() if isinstance(face_varying, Mapping) else [(None, face_varying)]
        self._face_varying = {name: as_choice(rule, _RULES, "face_varying") for name, rule in rules}
        self._sharpness: dict[Domain, Sharpness] = {}
        self._start()
        super().__init__(cage, levels)
        self.creases = {} if creases is None else creases
        self.corners = {} if corners is None else corners

    def _start(self) -> None:
        self._live: WeakValueDictionary[int, RefinedCage] = WeakValueDictionary()  # by level, while in use
        self._keys: dict[int, Hashable] = {}  # under which other surfaces can find them
        self._edits, self._is_edited = CageEdits(self), False
        self._awaits_faces = False  # whether it is drawn as its cage only because that is empty

    def __getstate__(self) -> Any:
        attributes, slots = super().__getstate__()
        return attributes, {name: slots[name] for name in slots.keys() - {"_live", "_keys", "_edits"}}

    def __setstate__(self, state: Any) -> None:
        for name, value in state[1].items():
            setattr(self, name, value)
        self._start()

    def copy(self) -> Self:
        twin = super().copy()
        for sharpness in twin._sharpness.values():
            twin.add_follower(sharpness)
        return twin

    def __repr__(self) -> str:
        return f"<Subdivision: {self._cage.topology.face_count} faces, {self._levels} levels>"

    @property
    def cage(self) -> Mesh:
        return self._cage

    @property
    def topology(self) -> Faces:
        return self._cage.topology

    @property
    def scheme(self) -> str:
        return self._scheme

    @property
    def keep_corners(self) -> bool:
        return self._keep_corners

    @property
    def face_varying(self) -> str | dict[str, str]:
        rules = self._face_varying
        return rules.get(None) or {name: rule for name, rule in rules.items() if name is not None}

    @property
    def faces(self) -> Array | Polygons:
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

    def append(self, positions: ArrayLike, faces: ArrayLike = None, **streams: ArrayLike) -> Array:
        """As on the cage. This and the next three refine again only the patch around what they change."""
        self._check_faces(() if faces is None else faces)
        return self._cage.append(positions, faces, **streams)

    def edit_faces(self, ids: ArrayLike, faces: ArrayLike, **streams: ArrayLike) -> None:
        self._check_faces(listed_faces(ids, faces))
        self._cage.edit_faces(ids, faces, **streams)

    def remove_faces(self, ids: ArrayLike) -> Moved:
        return self._cage.remove_faces(ids)

    def remove(self, ids: ArrayLike) -> Moved:
        return self._cage.remove(ids)

    @property
    def selected_edges(self) -> Array:
        return self._cage.selected_edges

    @selected_edges.setter
    def selected_edges(self, ids: ArrayLike) -> None:
        self._cage.selected_edges = ids

    @property
    def selected_faces(self) -> Array:
        return self._cage.selected_faces

    @selected_faces.setter
    def selected_faces(self, ids: ArrayLike) -> None:
        self._cage.selected_faces = ids

    @property
    def creases(self) -> Mapping[tuple[int, int], float]:
        """Read-only. Assigning refines again the patches around those that change."""
        pairs, sharpness = self._entries(Domain.EDGE)
        return MappingProxyType(dict(zip(map(tuple, pairs.tolist()), sharpness.tolist(), strict=True)))

    @creases.setter
    def creases(self, creases: Mapping[tuple[int, int], float]) -> None:
        pairs, sharpness = self._checked_sharpness(creases, "creases", (2,))
        if len(pairs) and len(strays := pairs[self.topology.find_edges(pair_keys(pairs)) < 0]):
            raise InvalidValueError(f"the crease {tuple(strays[0].tolist())} is not an edge of the cage")
        self._assign(Domain.EDGE, (pairs, sharpness))

    @property
    def corners(self) -> Mapping[int, float]:
        """Likewise."""
        vertices, sharpness = self._entries(Domain.VERTEX)
        return MappingProxyType(dict(zip(vertices.tolist(), sharpness.tolist(), strict=True)))

    @corners.setter
    def corners(self, corners: Mapping[int, float]) -> None:
        self._assign(Domain.VERTEX, self._checked_sharpness(corners, "corners", ()))

    def cage_rewired(self, patch: Patch, vertices: Rows) -> None:
        self._note(vertices, patch.splices.get(Domain.FACE))

    def cage_stream_edited(self, name: str, rows: Edited | None) -> None:
        """The seams of a per-corner stream are where its values differ."""
        users = [
            refined
            for refined in self._live.values()
            if name in refined.channels or refined.topology.is_shared
        ]
        is_per_corner = users and name in self._cage and self._cage.domain(name) == "corner"
        if rows is None or any(refined.topology.is_shared for refined in users):
            for refined in users:
                refined.channels.pop(name, None)
            if is_per_corner:
                self.changed()
        elif users:
            self._note(self.topology.vertices_at(to_indices(rows)))

    def cage_replaced(self) -> None:
        kept = self._kept  # the new cage may have the same faces, and so find the same tessellations
        self._drop()
        self._kept = kept
        self._is_edited = False

    def follow_cage(self) -> None:
        """Bring its tessellations up to date with the cage."""
        edits = self._edits
        vertices, faces, edits.vertices, edits.faces = edits.vertices, edits.faces, NO_ROWS, []
        for refined in list(self._live.values()) if len(vertices) or len(faces) else ():
            if refined.refine_around(self._cage_now(), vertices, faces):
                self.changed()

    def _note(self, vertices: Array, faces: Splice | None = None) -> None:
        """The cage has changed at these vertices, and its faces by this splice."""
        if not (len(vertices) or (faces and len(faces.lost))):
            return
        topology, edits, live = self.topology, self._edits, list(self._live.values())
        self._is_edited |= bool(live)
        edits.vertices = union(edits.vertices, vertices)
        edits.faces += [faces] if faces else []
        is_local = max(len(edits.vertices), len(edits.faces)) <= max(
            _FEW_VERTICES, topology.vertex_count // _EDITED_SHARE
        )
        is_valid = topology.face_count and (self._scheme != "loop" or topology.has_only_triangles)
        if live and is_local and is_valid and not any(refined.topology.is_shared for refined in live):
            while self._keys:
                self._withdraw(self._keys.popitem()[1])
            edits.changed()
        elif live or self._awaits_faces:
            self._drop()
        else:
            edits.vertices, edits.faces = NO_ROWS, []

    def _drop(self) -> None:
        """Refine the whole cage when it is next drawn."""
        self._live.clear()
        self._kept, self._keys, self._awaits_faces = [], {}, False
        self._edits.vertices, self._edits.faces = NO_ROWS, []
        self.changed()

    def _entries(self, domain: Domain) -> Entries:
        sharpness = self._sharpness.get(domain)
        return sharpness.entries(self.topology) if sharpness else (NO_ROWS, np.empty(0))

    def _assign(self, domain: Domain, entries: Entries) -> None:
        if domain not in self._sharpness:
            if not len(entries[0]):
                return
            self._sharpness[domain] = Sharpness(domain, self.topology)
            self.add_follower(self._sharpness[domain])
        values = spread(entries, domain, self.topology)
        rows = np.flatnonzero(values != self._sharpness[domain].array).astype(np.int32)
        self._sharpen(domain, rows, values.take(rows))
        self._sharpness[domain].remember(self.topology, entries)

    def _sharpen(self, domain: Domain, rows: Rows, values: Array) -> None:
        sharpness = self._sharpness[domain]
        self._cage._record(partial(self._sharpen, domain, rows, sharpness.take(rows)), keeps_values=True)
        sharpness.edit(rows, values)
        sharpness.remember(self.topology, None)
        self._note(self.topology.edges.take(rows) if domain is Domain.EDGE else rows)

    def _checked_sharpness(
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

    def _check_faces(self, faces: ArrayLike) -> None:
        if self._scheme == "loop":
            given = regular_or_flat(faces)
            sizes = given.sizes if isinstance(given, Polygons) else np.array(given.shape[1:2])
            if (sizes > 3).any():
                raise InvalidValueError(
                    f"Loop subdivision needs triangles, not a face of {sizes.max()} corners"
                )

    def _check(self, cage: Topology, levels: int) -> None:
        from deltaview.geometry.surfaces.refinement import SCHEMES, check_levels

        assert isinstance(cage, Faces)
        if self._scheme == "loop" and not cage.has_only_triangles:
            sizes = np.diff(cage.face_start)
            raise InvalidValueError(
                f"Loop subdivision needs triangles, but face {sizes.argmax()} has {sizes.max()} corners"
            )
        check_levels(cage, SCHEMES[self._scheme], levels)

    def _sources(self) -> tuple[Source, ...]:
        return self, self._edits

    def _cage_now(self) -> "Cage":
        from deltaview.geometry.surfaces.refined_cage import Cage

        creases, corners = (
            each.array if each else None for each in map(self._sharpness.get, (Domain.EDGE, Domain.VERTEX))
        )
        return Cage(self.topology, creases, corners, self._keep_corners, self._cage._streams, self._rule_of)

    def _face_varying_of(self, refined: "Refined", name: str) -> "FaceVarying":
        from deltaview.geometry.surfaces.refined_cage import RefinedCage

        assert isinstance(refined, RefinedCage)
        self.follow_cage()
        return refined.face_varying(self._cage_now(), name)

    def _refined_to(self, levels: int) -> "Refined | None":
        self.follow_cage()
        self._cage.add_surface(self)
        self._awaits_faces |= levels > 0 and not self.topology.face_count
        if refined := self._live.get(levels):
            self._keep(refined)
            return refined
        built: Any = super()._refined_to(levels)
        if built:
            self._live[levels] = built
        return built  # type: ignore[no-any-return]

    def _plan(self, levels: int) -> "tuple[Hashable, Callable[[], Refined]] | None":
        from deltaview.geometry.surfaces.refined_cage import RefinedCage
        from deltaview.geometry.surfaces.refinement import SCHEMES

        cage = self._cage_now()
        if not levels or not cage.topology.face_count:
            return None
        key = None
        if not self._is_edited:  # one that has been edited will be again, and so shares with none
            sharpness = (
                each is not None and each.any() and each.tobytes() for each in (cage.creases, cage.corners)
            )
            key = self._keys[levels] = (self.revision, self._scheme, levels, self._keep_corners, *sharpness)
        return key, partial(RefinedCage, cage, SCHEMES[self._scheme], levels)
