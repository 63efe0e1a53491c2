"""The scene: objects, and word of their changes to the renderers that draw them. No call here draws."""

import copy
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from deltaview.core.scene.animation.playback import Animation, Animator
from deltaview.core.scene.environment import Environment
from deltaview.core.scene.fixtures import Fixture, Fixtures, as_shader
from deltaview.core.scene.names import Names, as_name
from deltaview.core.scene.object import Object, as_deformers, as_shaders, as_subset
from deltaview.core.scene.rotations import as_rotation, as_scale
from deltaview.core.scene.transforms import Transforms, as_matrices
from deltaview.errors import Error, InvalidTypeError, InvalidValueError, NotFoundError, suggestion
from deltaview.geometry.arrays import Array, ArrayLike, as_choice, as_floats, as_number
from deltaview.geometry.base import Geometry
from deltaview.geometry.colors import Color, as_color
from deltaview.geometry.deformers.step import BaseDeformer
from deltaview.geometry.descriptor import Deformer
from deltaview.geometry.rows import Edited
from deltaview.geometry.stream import Stream
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import PBR

if TYPE_CHECKING:
    from deltaview.core.scene.camera import Camera

ObjectInbox = dict[Object, bool]
"""The objects whose structure changed since a renderer last looked, and whether each is new to it."""


class Scene:
    """Objects in a hierarchy. Any number of renderers can draw one scene.

    `background` is a colour; with an alpha below 1, frames are transparent there. `up` is `"y"` or `"z"`,
    and only guides cameras and the environment.
    """

    def __init__(self, background: Color = (0.13, 0.14, 0.16, 1.0), up: str = "y") -> None:
        self.transforms = Transforms()
        self.fixtures = Fixtures()
        self._environment: Environment | None = Environment()
        self._atmosphere: Shader | None = None
        self.cameras: list[Camera] = []
        """Those of a loaded file."""
        self.files: tuple[Path, ...] = ()
        """Those that it was loaded from: the model, then its materials, buffers and images."""
        self.clipped = False
        """Whether any object has had a clipping plane. Until then, nobody looks for one."""
        self.background = background
        self.up = up
        self._objects: dict[int, Object] = {}
        self.names = Names(self._objects)
        self._last_id = 0
        self._removals = 0
        self._time = 0.0
        self.clock = Stream("time", np.zeros(1, np.float32))
        """`time`, for the deformers that read it."""
        self.animator = Animator(self)
        self._inboxes: tuple[ObjectInbox, ...] = ()

    @property
    def background(self) -> Color:
        return self._background

    @background.setter
    def background(self, color: Color) -> None:
        self._background = as_color(color, "background")

    @property
    def up(self) -> str:
        return self._up

    @up.setter
    def up(self, axis: str) -> None:
        self._up: str = as_choice(axis, ("y", "z"), "up")

    @property
    def environment(self) -> Environment | None:
        """The light from far away, at first a studio. Assign an `Environment`, its source, or `None`."""
        return self._environment

    @environment.setter
    def environment(self, environment: ArrayLike) -> None:
        self._environment = Environment.of(environment)
        self.fixtures.changed()

    @property
    def atmosphere(self) -> Shader | None:
        """An atmosphere shader, such as `dv.shaders.Fog()`, through which all that is drawn is seen."""
        return self._atmosphere

    @atmosphere.setter
    def atmosphere(self, shader: Shader | None) -> None:
        self._atmosphere = as_shader(shader, "atmosphere", "atmosphere")
        self.fixtures.changed()

    @property
    def time(self) -> float:
        """In seconds. Assigning poses the animation; shaders read it as `s.time`."""
        return self._time

    @time.setter
    def time(self, seconds: float) -> None:
        time = as_number(seconds, "time")
        self.animator.pose(time)
        self._time = time
        if self.clock.array[0] != np.float32(time):
            self.clock.assign(np.array(time))

    @property
    def animation(self) -> Animation:
        """Its clips, and which of them play. Those of an added scene are its root's `animation`."""
        return self.animator.animations[None]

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
        return {"_links": links, **self.__dict__, "_inboxes": ()}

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
        deformers: Iterable[Deformer] = (),
    ) -> Object:
        """Add an object. With no shader it gets `PBR`; with no geometry it is a group.

        `position`, `rotation` and `scale` take the place of those of `transform`. `faces` (indices, a mask
        or a slice) draws a subset. Given a `Scene`, this adds a copy of its objects under one root: they
        share its geometry, and its shaders unless others are given, but have their own skeleton and
        `animation`. A light or a `Text` is placed by the object, as its `fixture`.
        A mesh of trimesh or PyVista is copied into a geometry.
        """
        if not (geometry is None or isinstance(geometry, _ADDED_AS_THEY_ARE)):
            from deltaview.core.formats.common.foreign import converted  # the formats import this module

            geometry, material = converted(geometry)
            shaders = shaders or material
        own = geometry if isinstance(geometry, Geometry) else None
        as_shaders(shaders)
        as_name(name)
        if parent is not None:
            self.member(parent, "parent")
        matrix = None if transform is None else as_matrices(transform, (), "transform")
        translation = None if position is None else as_floats(position, 3, "position")
        turn = None if rotation is None else as_rotation(rotation)
        stretch = None if scale is None else as_scale(scale)
        subset = None if faces is None else as_subset(faces, own)
        chain = as_deformers(deformers, own) if deformers else ()
        originals = geometry.objects if isinstance(geometry, Scene) else ()

        drawn = () if originals else shaders or (() if own is None else self.default_shaders())
        self._last_id += 1
        obj = self._objects[self._last_id] = Object(self, self._last_id, own, drawn, name, parent)
        obj._faces = subset
        if name is not None:
            self.names.rename(obj, None, name)
        if matrix is not None:
            self.transforms.local(obj._slot)[...] = matrix
        if translation is not None:
            self.transforms.translate(obj._slot, *translation)
        if turn or stretch:
            obj._set_parts(turn or obj._parts()[0], stretch or obj._parts()[1])
        for inbox in self._inboxes:
            inbox[obj] = True
        if chain:
            try:
                obj._deform(chain)
            except Error:  # only now can a skin tell that its joints are not in this scene
                self.remove(obj)
                raise
        if isinstance(geometry, Scene):
            self._copy(geometry, originals, obj, shaders)
        elif isinstance(geometry, Fixture):
            self.fixtures.add(obj, geometry)
        return obj

    def remove(self, obj: Object) -> None:
        """Remove an object and its descendants."""
        self.member(obj, "what is removed")
        for member in reversed(obj.subtree()):
            if member._deformers:
                member._deform(())
            self.animator.removed(member)
            self.fixtures.discard(member)
            self.names.rename(member, member._name, None)
            del self._objects[member._id]
            self.transforms.remove(member._slot)
            member._leave_parent()
            member._scene, member._shown = None, False
            for inbox in self._inboxes:
                if not inbox.pop(member, False):
                    inbox[member] = False
        self._removals += 1

    def object_set(self, objects: Iterable[Object]) -> "ObjectSet":
        """`objects`, looked up once, for repeated calls of `set_transforms`."""
        return ObjectSet(self, objects)

    def set_transforms(self, objects: "Iterable[Object] | ObjectSet", matrices: ArrayLike) -> None:
        """Set the `transform` of many objects from an (N, 4, 4) array."""
        slots = (objects if isinstance(objects, ObjectSet) else ObjectSet(self, objects)).slots_in(self)
        self.transforms.set_many(slots, as_matrices(matrices, (len(slots),), "matrices"))

    def bounds(self, objects: Iterable[Object] | None = None) -> Array | None:
        """The (2, 3) world-space box of what is shown, as posed, or of these objects and their descendants.

        `None` if nothing has a position.
        """
        from deltaview.core.measuring import world_bounds  # posing takes a device

        members = self.objects
        if objects is not None:
            members = [m for obj in _listed(objects) for m in self.member(obj, "each of objects").subtree()]
        return world_bounds(self, [obj for obj in members if obj._shown and obj._geometry is not None])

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

    def watch(self) -> ObjectInbox:
        """A new inbox, which starts with every object."""
        inbox = dict.fromkeys(self._objects.values(), True)
        self._inboxes += (inbox,)
        return inbox

    def unwatch(self, inbox: ObjectInbox) -> None:
        self._inboxes = tuple(other for other in self._inboxes if other is not inbox)

    def restructured(self, obj: Object) -> None:
        for inbox in self._inboxes:
            inbox.setdefault(obj, False)

    def _copy(
        self, other: "Scene", originals: Iterable[Object], root: Object, shaders: tuple[Shader, ...]
    ) -> None:
        wanted = dict.fromkeys(originals)
        copies: dict[Any, Any] = {None: root}
        for animation in other.animator.animations.values():  # copies on other clocks cannot share these
            for target in animation.targets():
                if isinstance(target, Geometry):
                    copies[target] = copy.copy(target)
        for top in [obj for obj in originals if obj._parent is None]:
            for obj in filter(wanted.__contains__, top.subtree()):
                geometry = obj._geometry and copies.get(obj._geometry, obj._geometry)
                made = copies[obj] = self.add(
                    geometry or obj.fixture,
                    *(shaders or obj._shaders),
                    name=obj.name,
                    parent=copies[obj._parent],
                )
                self.transforms.local(made._slot)[...] = other.transforms.local(obj._slot)
                made._faces, made._clip = obj._faces, obj._clip
                made._shaders = made._shaders if shaders else obj._shaders  # having none is not the default
                if not obj._visible:
                    made.visible = False
        for obj in [obj for obj in wanted if obj._deformers]:
            for deformer in obj._deformers:
                if isinstance(deformer, BaseDeformer) and deformer not in copies:
                    for joint in deformer.joints:
                        if joint not in copies:  # it has been removed, and holds its last pose
                            pose = other.transforms.world[joint._slot]
                            copies[joint] = self.add(name=joint.name, transform=pose, parent=root)
                    copies[deformer] = deformer.copied(copies)
            copies[obj]._deform(tuple(copies.get(deformer, deformer) for deformer in obj._deformers))
        self.animator.adopt(other.animator, copies)
        self.clipped |= other.clipped


_ADDED_AS_THEY_ARE = Geometry, Scene, Fixture


def _listed(objects: Iterable[Object]) -> list[Object]:
    if not isinstance(objects, Iterable):
        raise InvalidTypeError(f"objects must be a list of a scene's objects, not {objects!r}")
    return list(objects)


class ObjectSet:
    """Objects whose slots have been looked up."""

    def __init__(self, scene: Scene, objects: Iterable[Object]) -> None:
        self._objects = _listed(objects)
        self._look_up(scene)

    def __len__(self) -> int:
        return len(self._objects)

    def __iter__(self) -> Iterator[Object]:
        return iter(self._objects)

    def slots_in(self, scene: Scene) -> Edited:
        if scene is not self._scene or scene._removals != self._removals:
            self._look_up(scene)
        return self._slots

    def _look_up(self, scene: Scene) -> None:
        slots = [obj._slot for obj in self._objects if type(obj) is Object and obj._scene is scene]
        if len(slots) != len(self._objects):
            for obj in self._objects:
                scene.member(obj, "one of the objects")
        run = range(slots[0], slots[0] + len(slots)) if slots else range(0)
        self._slots: Edited = (
            run if not slots or (slots[-1] == run[-1] and slots == list(run)) else np.array(slots, np.int32)
        )
        self._scene, self._removals = scene, scene._removals
