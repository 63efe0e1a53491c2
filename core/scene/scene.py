"""The scene: its tables, and the calls that add, find and edit objects. No call here draws."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from deltaview.core.scene import services
from deltaview.core.scene.animation.playback import Animation, Animator
from deltaview.core.scene.bounds import rigid_bounds
from deltaview.core.scene.copying import copy_under
from deltaview.core.scene.environment import Environment
from deltaview.core.scene.fixtures import Fixture, Fixtures, as_shader
from deltaview.core.scene.names import Names, as_name
from deltaview.core.scene.object import Object, as_deformers, as_shaders, as_subset
from deltaview.core.scene.object_set import ObjectSet, listed
from deltaview.core.scene.rotations import as_rotation, as_scale
from deltaview.core.scene.table import FIRST_HELPER_ID, ObjectTable
from deltaview.core.scene.transforms import Transforms, as_matrices
from deltaview.errors import Error, InvalidTypeError, InvalidValueError, NotFoundError, suggestion
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_choice, as_floats, as_number
from deltaview.geometry.base import Geometry
from deltaview.geometry.colors import Color, as_color
from deltaview.geometry.descriptor import Deformer
from deltaview.geometry.rows import Edited, to_indices
from deltaview.geometry.source import Column
from deltaview.geometry.stream import Stream
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import PBR

if TYPE_CHECKING:
    from deltaview.core.scene.camera import Camera

_SETTINGS = ("background", "up", "environment", "atmosphere", "ground", "time")
_NO_DEFORMERS = ()


class Scene:
    """Objects in a hierarchy. Any number of renderers can draw one scene.

    `background` is a colour; with an alpha below 1, frames are transparent there. `up` is `"y"` or `"z"`,
    and only guides cameras and the environment.
    """

    def __init__(self, background: Color = (0.13, 0.14, 0.16, 1.0), up: str = "y") -> None:
        self.table, self.transforms = ObjectTable(), Transforms()
        self.settings = {name: Column(f"scene.{name}") for name in _SETTINGS}
        """Each changes with the property of its name."""
        self.oriented = True
        """Whether `up` is known to hold for its objects. If not, no scene turns them as it adds them."""
        self._ground: str | None = None
        self._last_set: ObjectSet | None = None
        self.fixtures = Fixtures()
        self._environment: Environment | None = Environment()
        self._atmosphere: Shader | None = None
        self.cameras: list[Camera] = []
        """Those of a loaded file."""
        self.files: tuple[Path, ...] = ()
        """Those that it was loaded from: the model, then its materials, buffers and images."""
        self.has_traits = False
        """Whether any object has had a clipping plane or been unpickable. Until then, updates skip both."""
        self._background = as_color(background, "background")
        self._up: str = as_choice(up, ("y", "z"), "up")
        self._objects: dict[int, Object] = {}
        self.names = Names(self._objects)
        self._last_id = 0
        self._removals = 0
        self._time = 0.0
        self.clock = Stream("time", np.zeros(1, np.float32))
        """`time`, for the deformers that read it."""
        self.animator = Animator(self)

    @property
    def background(self) -> Color:
        return self._background

    @background.setter
    def background(self, color: Color) -> None:
        self._set("background", as_color(color, "background"))

    @property
    def up(self) -> str:
        return self._up

    @up.setter
    def up(self, axis: str) -> None:
        self._set("up", as_choice(axis, ("y", "z"), "up"))

    @property
    def ground(self) -> str | None:
        """`"shadow"` for a floor under the scene that shows only the shadows on it, or `None`."""
        return self._ground

    @ground.setter
    def ground(self, ground: str | None) -> None:
        self._set("ground", as_choice(ground, (None, "shadow"), "ground"))

    @property
    def environment(self) -> Environment | None:
        """The light from far away, at first a studio. Assign an `Environment`, its source, or `None`."""
        return self._environment

    @environment.setter
    def environment(self, environment: ArrayLike) -> None:
        self._set("environment", Environment.of(environment))

    @property
    def atmosphere(self) -> Shader | None:
        """An atmosphere shader, such as `dv.shaders.Fog()`, through which all that is drawn is seen."""
        return self._atmosphere

    @atmosphere.setter
    def atmosphere(self, shader: Shader | None) -> None:
        self._set("atmosphere", as_shader(shader, "atmosphere", "atmosphere"))

    @property
    def time(self) -> float:
        """In seconds. Assigning poses the animation; shaders read it as `s.time`."""
        return self._time

    @time.setter
    def time(self, seconds: float) -> None:
        time = as_number(seconds, "time")
        self.animator.pose(time)
        self._set("time", time)
        if self.clock.array[0] != np.float32(time):
            self.clock.assign(np.array(time))

    @property
    def animation(self) -> Animation:
        """Its clips, and which of them play. Those of an added scene are its root's `animation`."""
        return self.animator.animations[None]

    @property
    def next_id(self) -> int:
        """The id that the next object gets. It can be raised, to give objects the ids that they once had."""
        return self._last_id + 1

    @next_id.setter
    def next_id(self, object_id: int) -> None:
        self._last_id = int(as_number(object_id, "next_id", self.next_id, FIRST_HELPER_ID - 1)) - 1

    @property
    def objects(self) -> list[Object]:
        """A new list of them all, oldest first."""
        return list(self._objects.values())

    def __iter__(self) -> Iterator[Object]:
        return iter(self.objects)

    def __contains__(self, item: object) -> bool:
        return (
            item._scene is self
            if isinstance(item, Object)
            else isinstance(item, str) and bool(self.names.oldest(item))
        )

    def __getitem__(self, key: str | int) -> Object:
        """The oldest object with this name, or the one with this id."""
        if isinstance(key, str):
            found = self.names.oldest(key)
        else:
            found = self._objects.get(key) if isinstance(key, int | np.integer) else None
        if found is None:
            names = suggestion(str(key), {str(obj.name) for obj in self if obj.name})
            raise NotFoundError(f"the scene has no object {key!r}; {names}")
        return found

    def __getstate__(self) -> dict[str, Any]:
        """The hierarchy travels as a flat list, since pickle would follow it by recursion."""
        links = [(obj, obj._parent, obj._children) for obj in self._objects.values()]
        return {"_links": links, **self.__dict__, "_last_set": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for obj, parent, children in state.pop("_links"):
            obj._parent, obj._children = parent, children
        self.__dict__.update(state)

    def add(
        self,
        geometry: "Geometry | Scene | Fixture | None" = None,
        *shaders: Shader,
        name: str | None = None,
        position: ArrayLike = None,
        rotation: ArrayLike = None,
        scale: ArrayLike = None,
        transform: ArrayLike = None,
        parent: Object | None = None,
        faces: ArrayLike = None,
        deformers: Iterable[Deformer] = _NO_DEFORMERS,
    ) -> Object:
        """Add an object. With no shader it gets `PBR`; with no geometry it is a group.

        `position`, `rotation` and `scale` take the place of those of `transform`. `faces` (indices, a mask
        or a slice) draws a subset. Given a `Scene`, this adds a copy of its objects under one root: they
        share its geometry, and its shaders unless others are given, but have their own skeleton and
        `animation`, and are turned to stand if its `up` is another. A light or a `Text` is placed by the
        object, as its `fixture`. A mesh of trimesh or PyVista is copied into a geometry.
        """
        own = geometry if isinstance(geometry, Geometry) else None
        if own is None and not (geometry is None or isinstance(geometry, Scene | Fixture)):
            geometry, material = services.convert(geometry)
            own, shaders = geometry if isinstance(geometry, Geometry) else None, shaders or material
        if len(shaders) != 1 or not isinstance(shaders[0], Shader):
            as_shaders(shaders)
        if name is not None:
            as_name(name)
        if parent is not None:
            self.member(parent, "parent")
        matrix = None if transform is None else as_matrices(transform, (), "transform")
        translation = None if position is None else as_floats(position, 3, "position")
        turn = None if rotation is None else as_rotation(rotation)
        stretch = None if scale is None else as_scale(scale)
        subset = None if faces is None else as_subset(faces, own)
        chain = () if deformers is _NO_DEFORMERS or deformers is None else as_deformers(deformers, own)
        originals = geometry.objects if own is None and isinstance(geometry, Scene) else ()
        drawn = () if originals else shaders or (() if own is None else self.default_shaders())

        table, transforms = self.table, self.transforms
        slot, object_id = transforms.add(None if parent is None else parent._slot), self._last_id + 1
        if slot >= len(table.handles):
            table.grow(len(transforms.parent))
        obj = self._objects[object_id] = table.handles[slot] = Object(self, slot, object_id, own, drawn, name)
        self._last_id = table.id_cells[slot] = object_id
        table.shown_cells[slot] = parent is None or table.shown_cells[parent._slot]
        table.structure.changed_row(slot)
        obj._faces = subset
        if parent is not None:
            parent._adopt(obj)
        if name is not None:
            self.names.rename(obj, None, name)
        if matrix is not None:
            transforms.local(slot)[...] = matrix
        if translation is not None:
            transforms.translate(slot, *translation)
        if turn or stretch:
            obj._set_parts(turn or obj._parts()[0], stretch or obj._parts()[1])
        if chain:
            try:
                obj._deform(chain)
            except Error:  # only now can a skin tell that its joints are not in this scene
                self.remove(obj)
                raise
        if own is None and isinstance(geometry, Scene):
            copy_under(obj, geometry, originals, shaders)
        elif own is None and isinstance(geometry, Fixture):
            self.fixtures.add(obj, geometry)
        return obj

    def remove(self, obj: Object) -> None:
        """Remove an object and its descendants."""
        self.member(obj, "what is removed")
        table = self.table
        for member in reversed(obj.subtree()) if obj._children else (obj,):
            slot = member._slot
            if member._last_pose is not None:
                member._track_pose()
            if member._deformers:
                member._deform(())
            self.animator.removed(member)
            if member._geometry is None or self.fixtures.placed:
                self.fixtures.discard(member)
            if member._name is not None:
                self.names.rename(member, member._name, None)
            if member._parent is not None:
                member._leave_parent()
            del self._objects[member._id]
            self.transforms.remove(slot)
            member._scene = table.handles[slot] = None
            table.id_cells[slot], table.visible_cells[slot], table.shown_cells[slot] = 0, True, False
            table.structure.changed_row(slot)
        self._removals, self._last_set = self._removals + 1, None

    def object_set(self, objects: Iterable[Object]) -> ObjectSet:
        """`objects`, looked up once, for repeated calls of `set_transforms` and `set_visible`."""
        return ObjectSet(self, objects)

    def set_transforms(self, objects: Iterable[Object] | ObjectSet, matrices: ArrayLike) -> None:
        """Set the `transform` of many objects from an (N, 4, 4) array."""
        slots = self._slots_of(objects)
        self.transforms.set_many(slots, as_matrices(matrices, (len(slots),), "matrices"))

    def set_visible(self, objects: Iterable[Object] | ObjectSet, mask: ArrayLike) -> None:
        """Set `visible` of many objects from N truth values, or from one for them all."""
        slots, flags, table = to_indices(self._slots_of(objects)), as_array(mask, "mask"), self.table
        if flags.shape not in ((), slots.shape):
            raise InvalidValueError(f"mask must have shape {slots.shape} or be one value, not {flags.shape}")
        table.visible[slots] = flags
        for level in [slots] if self.transforms.is_flat else self.transforms.levels(slots):
            shown = table.visible.take(level)
            if not self.transforms.is_flat:
                parents = self.transforms.parent.take(level)
                shown &= table.shown.take(parents) | (parents < 0)
            if len(flipped := level[shown != table.shown.take(level)]):
                table.shown[level] = shown
                table.visibility.changed(flipped)

    def bounds(self, objects: Iterable[Object] | None = None) -> Array | None:
        """The (2, 3) world-space box of what is shown, as posed, or of these objects and their descendants.

        `None` if nothing has a position.
        """
        members = self.objects
        if objects is not None:
            members = [m for obj in listed(objects) for m in self.member(obj, "each of objects").subtree()]
        drawn = [obj for obj in members if obj.shown and obj._geometry is not None]
        deformed = {obj for obj in drawn if obj._deformers}
        boxes = [services.posed_bounds(self, deformed)] if deformed else []
        boxes.append(rigid_bounds([obj for obj in drawn if obj not in deformed], self.transforms))
        found = np.array([box for box in boxes if box is not None])
        return np.array([found[:, 0].min(axis=0), found[:, 1].max(axis=0)]) if len(found) else None

    def root_ids(self, roots: Iterable[Object] | None = None) -> Array:
        """An int64 table to index with the AOV `object_id`: the id of the root that each object is part of.

        That is its nearest ancestor, or itself, among `roots`, which by default are the objects with no
        parent. The background, and an object under none of them, get 0.
        """
        chosen = [obj for obj in self if obj.parent is None] if roots is None else listed(roots)
        table = np.zeros(self.next_id, np.int64)
        is_root = {self.member(root, "a root") for root in chosen}
        for root in is_root:
            members = [root]
            for member in members:
                members += [child for child in member._children or () if child not in is_root]
            table[[member._id for member in members]] = root._id
        return table

    def member(self, obj: Object, what: str) -> Object:
        if not isinstance(obj, Object):
            raise InvalidTypeError(f"{what} must be an object that scene.add returned, not {obj!r}")
        if obj._scene is not self:
            raise InvalidValueError(f"{what}, {obj.label}, is not in this scene")
        return obj

    @staticmethod
    def as_geometry(geometry: object) -> Geometry | None:
        if geometry is None or isinstance(geometry, Geometry):
            return geometry
        raise InvalidTypeError(f"expected a geometry, such as dv.Mesh, not {type(geometry).__name__}")

    @staticmethod
    def default_shaders() -> tuple[Shader, ...]:
        return (PBR(),)

    def restructured(self, obj: Object) -> None:
        self.table.structure.changed_row(obj._slot)

    def _set(self, name: str, value: object) -> None:
        if value != getattr(self, name):
            setattr(self, f"_{name}", value)
            self.settings[name].changed()

    def _slots_of(self, objects: Iterable[Object] | ObjectSet) -> Edited:
        """Comparing a list with the last one is ten times faster than looking its objects up again."""
        if not isinstance(objects, ObjectSet):
            given, last = objects if type(objects) is list else listed(objects), self._last_set
            objects = self._last_set = last if last and last.has_just(given) else ObjectSet(self, given)
        return objects.slots_in(self)
