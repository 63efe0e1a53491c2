"""An object: a geometry, its shaders and deformers, and a place in the hierarchy."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from deltaview.core.scene.live_list import LiveList
from deltaview.core.scene.names import as_name
from deltaview.core.scene.table import ObjectTable
from deltaview.core.scene.transformable import Transformable
from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import (
    Array,
    ArrayLike,
    as_array,
    as_flag,
    as_floats,
    as_rows,
)
from deltaview.geometry.base import Geometry
from deltaview.geometry.deformers.step import BaseDeformer
from deltaview.geometry.descriptor import Deformer
from deltaview.geometry.rows import merged
from deltaview.geometry.stream import Domain
from deltaview.geometry.subsets import Subset, owner_of_faces, shared_subset
from deltaview.shaders.shader import Shader

if TYPE_CHECKING:
    from deltaview.core.scene.animation.playback import Animation
    from deltaview.core.scene.fixtures import Fixture
    from deltaview.core.scene.scene import Scene

Plane = tuple[float, ...]
Shaders = Shader | tuple[Shader, ...]
"""One shader is bare, since a tuple would add a quarter to the garbage collector's work on a scene."""
MOST_SHADERS, MOST_PLANES = 100, 6
T = TypeVar("T")


def packed(shaders: tuple[Shader, ...]) -> Shaders:
    return shaders[0] if len(shaders) == 1 else shaders


def unpacked(some: T | tuple[T, ...]) -> tuple[T, ...]:
    return some if isinstance(some, tuple) else (some,)


class Object(Transformable):
    """A handle on a row of its scene's tables, made by `Scene.add`.

    Every setter checks its value first, and costs the same in a scene of any size. Numbers and flags live in
    the tables. What refers to other Python objects is kept here, so that a removed object still tells what
    it drew.
    """

    __slots__ = (
        *("__weakref__", "_cap", "_children", "_clip", "_deformers", "_faces", "_geometry", "_id"),
        *("_is_emptied", "_last_pose", "_name", "_packed_shaders", "_pickable"),
    )

    def __init__(
        self,
        scene: "Scene",
        slot: int,
        object_id: int,
        geometry: Geometry | None,
        shaders: tuple[Shader, ...],
        name: str | None,
    ) -> None:
        self._scene = scene
        self._slot, self._id, self._name = slot, object_id, name
        self._geometry, self._packed_shaders = geometry, packed(shaders)
        self._deformers: tuple[Deformer, ...] = ()
        self._faces: Subset | None = None
        self._clip: Plane | tuple[Plane, ...] | None = None
        self._cap, self._pickable = False, True
        self._is_emptied = False  # whether its shaders were taken away, so that it must not get the default
        self._given = self._parent = None
        self._last_pose: Array | None = None  # once a camera has followed it
        self._children: dict[Object, None] | None = None

    def __repr__(self) -> str:
        return f"<Object {self.label}>"

    def __getstate__(self) -> Any:
        state: Any = super().__getstate__()
        linked = ("_parent", "_children") if self._scene else ()  # the scene restores these
        return None, {name: value for name, value in state[1].items() if name not in linked}

    @property
    def id(self) -> int:
        """Stable, never 0, and never used again in its scene."""
        return self._id

    @property
    def name(self) -> str | None:
        return self._name

    @name.setter
    def name(self, name: str | None) -> None:
        name = as_name(name)
        if self._scene:
            self._scene.names.rename(self, self._name, name)
            self._scene.table.outline.changed_row(self._slot)
        self._name = name

    @property
    def label(self) -> str:
        """What messages call it."""
        return f"#{self._id}" if self._name is None else repr(self._name)

    @property
    def slot(self) -> int:
        """Its row in the scene's tables."""
        return self._slot

    @property
    def scene(self) -> "Scene":
        if self._scene is None:
            raise InvalidValueError(f"object {self.label} has been removed from its scene")
        return self._scene

    @property
    def geometry(self) -> Geometry | None:
        """Assigning one to an object that has never had a shader also gives it `PBR`."""
        return self._geometry

    @geometry.setter
    def geometry(self, geometry: Geometry | None) -> None:
        scene = self.scene
        as_deformers(self._deformers, scene.as_geometry(geometry))
        self._geometry = geometry
        self._faces = self._faces and self._faces.following(geometry)
        self._deform(self._deformers)  # so that they follow this geometry's vertices
        if geometry is not None and not (self._shaders or self._is_emptied):
            self._shaders = scene.default_shaders()
        scene.restructured(self)

    @property
    def fixture(self) -> "Fixture | None":
        """The light or the text that it places."""
        return self.scene.fixtures.placed.get(self)

    @property
    def shaders(self) -> LiveList[Shader]:
        """A live list: each shader draws the geometry once."""
        return LiveList(self, "shaders")

    @shaders.setter
    def shaders(self, shaders: Iterable[Shader]) -> None:
        scene, had_any = self.scene, self._is_emptied or bool(self._shaders)
        self._shaders = as_shaders(shaders)
        self._is_emptied = had_any and not self._shaders
        scene.restructured(self)

    @property
    def deformers(self) -> LiveList[Deformer]:
        """A live list, applied in order on the GPU. On a surface they move the control points."""
        return LiveList(self, "deformers")

    @deformers.setter
    def deformers(self, deformers: Iterable[Deformer]) -> None:
        scene = self.scene
        self._deform(as_deformers(deformers, self._geometry))
        scene.restructured(self)

    @property
    def animation(self) -> "Animation | None":
        """On the root of an added scene that has clips: which of them this copy plays, and when."""
        return self.scene.animator.animations.get(self)

    @property
    def faces(self) -> Array | None:
        """The faces that it draws, or `None` for all. They follow edits that renumber the faces.

        Those that a topology from `replace` lacks are passed over.
        """
        return self._faces.ids if self._faces else None

    @faces.setter
    def faces(self, faces: ArrayLike) -> None:
        scene = self.scene
        self._faces = as_subset(faces, self._geometry)
        scene.restructured(self)

    @property
    def subset(self) -> Subset | None:
        """`faces`, as renderers draw them."""
        return self._faces

    @property
    def clip(self) -> Plane | tuple[Plane, ...] | None:
        """A world-space plane (a, b, c, d), a list of up to six, or `None`.

        What has ax + by + cz + d < 0 for any of them is cut away. It holds for descendants that have no plane
        of their own.
        """
        return self._clip

    @clip.setter
    def clip(self, planes: ArrayLike) -> None:
        scene, count = self.scene, len(self.own_planes)
        self._clip = None if planes is None else _as_planes(planes)
        scene.has_traits |= self._clip is not None
        scene.table.planes.changed_row(self._slot)
        for member in self.subtree() if len(self.own_planes) != count else ():
            scene.restructured(member)

    @property
    def own_planes(self) -> tuple[Plane, ...]:
        """`clip`, always as a tuple of planes."""
        clip: Any = self._clip
        return () if clip is None else clip if isinstance(clip[0], tuple) else (clip,)

    @property
    def clipped_by(self) -> "Object | None":
        """Whose planes cut it: its own, or else those of its nearest ancestor that has any."""
        member: Object | None = self
        while member is not None and member._clip is None:
            member = member._parent
        return member

    @property
    def cap(self) -> bool:
        """Whether cuts through closed meshes are closed: those in it, and all that its `clip` makes."""
        return self._cap

    @cap.setter
    def cap(self, cap: bool) -> None:
        scene = self.scene
        self._cap = as_flag(cap, "cap")
        for member in self.subtree():
            scene.restructured(member)

    @property
    def section(self) -> tuple[tuple[Plane, ...], bool]:
        """The planes that cut it, and whether they cap."""
        owner = self.clipped_by
        return (owner.own_planes, owner._cap or self._cap) if owner else ((), False)

    @property
    def pickable(self) -> bool:
        """Whether picks find it. If not, they find what is behind it."""
        return self._pickable

    @pickable.setter
    def pickable(self, pickable: bool) -> None:
        scene = self.scene
        self._pickable = as_flag(pickable, "pickable")
        scene.has_traits |= not self._pickable
        scene.restructured(self)

    @property
    def visible(self) -> bool:
        """Hiding an object hides its descendants. While hidden, their edits wait and cost nothing."""
        return self._scene is None or self._scene.table.visible_cells[self._slot]

    @visible.setter
    def visible(self, visible: bool) -> None:
        table, slot = (self._scene or self.scene).table, self._slot
        if type(visible) is not bool:
            visible = as_flag(visible, "visible")
        table.visible_cells[slot] = visible
        if self._parent is not None or self._children:
            self._inherit(table)
        elif table.shown_cells[slot] is not visible:
            table.shown_cells[slot] = visible
            table.visibility.changed_row(slot)

    @property
    def shown(self) -> bool:
        """Whether it and all its ancestors are visible."""
        return self._scene is not None and self._scene.table.shown_cells[self._slot]

    @property
    def parent(self) -> "Object | None":
        """Assigning keeps `transform`, which is then relative to the new parent."""
        return self._parent

    @parent.setter
    def parent(self, parent: "Object | None") -> None:
        scene = self.scene
        if parent is not None and self in scene.member(parent, "parent").ancestry():
            raise InvalidValueError(f"{self.label} cannot be a descendant of itself")
        self._leave_parent()
        if parent is not None:
            parent._adopt(self)
        scene.transforms.attach(self._slot, parent._slot if parent else None)
        scene.table.outline.changed_row(self._slot)
        self._inherit(scene.table)
        for member in self.subtree() if scene.has_traits else ():
            scene.restructured(member)

    @property
    def children(self) -> tuple["Object", ...]:
        return tuple(self._children or ())

    def subtree(self) -> list["Object"]:
        """It and its descendants, parents first."""
        members = [self]
        for member in members:
            members += member._children or ()
        return members

    def ancestry(self) -> Iterator["Object"]:
        """It, its parent, and so on."""
        member: Object | None = self
        while member is not None:
            yield member
            member = member._parent

    @property
    def _shaders(self) -> tuple[Shader, ...]:
        return unpacked(self._packed_shaders)

    @_shaders.setter
    def _shaders(self, shaders: tuple[Shader, ...]) -> None:
        self._packed_shaders = packed(shaders)

    def _track_pose(self) -> Array:
        """Its world transform, for a camera. It outlasts removal, since cameras catch up only when read."""
        if self._scene is not None or self._last_pose is None:
            self._last_pose = self.world_transform
        return self._last_pose

    def _deform(self, chain: tuple[Deformer, ...]) -> None:
        chain = tuple(d.bound_to(self) if isinstance(d, BaseDeformer) else d for d in chain)
        transforms = self.scene.transforms
        for deformers, change in ((chain, transforms.pin), (self._deformers, transforms.unpin)):
            for deformer in deformers:
                if isinstance(deformer, BaseDeformer):
                    change(deformer.slots)
        self._deformers = chain

    def _adopt(self, child: "Object") -> None:
        self._children = self._children or {}
        self._children[child], child._parent = None, self

    def _leave_parent(self) -> None:
        if self._parent is not None and self._parent._children:
            del self._parent._children[self]
        self._parent = None

    def _inherit(self, table: ObjectTable) -> None:
        """Work out `shown` for it, and for its descendants as far as that changes."""
        members, visible, shown = [self], table.visible_cells, table.shown_cells
        for member in members:
            slot, parent = member._slot, member._parent
            if shown[slot] != (visible[slot] and (parent is None or shown[parent._slot])):
                shown[slot] ^= True
                table.visibility.changed_row(slot)
                members += member._children or ()


class Drawables(NamedTuple):
    """What some objects draw, as a list for each property. Reading those one by one takes twice as long."""

    geometries: list[Any]
    shaders: list[Shaders]
    deformers: list[tuple[Deformer, ...]]
    has_subset: list[bool]

    @staticmethod
    def of(objects: list[Object]) -> "Drawables":
        return Drawables(
            [obj._geometry for obj in objects],
            [obj._packed_shaders for obj in objects],
            [obj._deformers for obj in objects],
            [obj._faces is not None for obj in objects],
        )


def _as_planes(value: ArrayLike) -> Plane | tuple[Plane, ...] | None:
    given = as_array(value, "clip")
    if given.ndim == 2 and len(given) > MOST_PLANES:
        raise InvalidValueError(f"clip takes {MOST_PLANES} planes at most, not {len(given)}")
    several = given.ndim == 2 and given.shape[1] == 4
    planes = tuple(as_floats(plane, 4, "clip") for plane in (given if several or not given.size else [value]))
    if not all(any(plane[:3]) for plane in planes):
        raise InvalidValueError(f"clip needs a normal that is not zero, not {value!r}")
    return (planes if several else planes[0]) if planes else None


def as_shaders(given: Iterable[Shader]) -> tuple[Shader, ...]:
    shaders = tuple(given) if isinstance(given, Iterable) else (given,)
    for shader in shaders:
        if not isinstance(shader, Shader):
            raise InvalidTypeError(f"expected a shader, such as dv.shaders.PBR(), not {shader!r}")
    if len(shaders) > MOST_SHADERS:
        raise InvalidValueError(f"an object can have {MOST_SHADERS} shaders, not {len(shaders)}")
    return shaders


def as_deformers(deformers: Iterable[Deformer], geometry: Geometry | None) -> tuple[Deformer, ...]:
    chain = tuple(deformers) if isinstance(deformers, Iterable) else (deformers,)
    for deformer in chain:
        if not hasattr(deformer, "apply"):
            raise InvalidTypeError(f"expected a deformer, not {deformer!r}")
    if chain and geometry is not None:
        geometry.descriptor(chain)  # raises if they do not fit it
    return chain


def as_subset(faces: ArrayLike, geometry: Geometry | None) -> Subset | None:
    if faces is None:
        return None
    owner = owner_of_faces(geometry)
    count = None if owner is None else owner.topology.count(Domain.FACE)
    if owner is None or count is None:
        raise InvalidValueError(f"faces= needs a geometry that has faces, not {geometry!r}")
    return shared_subset(owner, merged([as_rows(faces, count, "faces")]))
