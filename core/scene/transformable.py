"""One object's transform, whole and as its position, rotation and scale."""

from typing import TYPE_CHECKING

import numpy as np

from deltaview.core.scene import rotations
from deltaview.core.scene.transforms import as_matrices
from deltaview.core.scene.vectors import vector
from deltaview.geometry.arrays import Array, ArrayLike, as_floats, as_number, read_only

if TYPE_CHECKING:
    from deltaview.core.scene.object import Object
    from deltaview.core.scene.scene import Scene


class Transformable:
    """The base of `Object`, which reads and writes its slot of the scene's `Transforms`."""

    __slots__ = ("_given", "_parent", "_scene", "_slot")
    _given: rotations.Parts | None
    _parent: "Object | None"
    _scene: "Scene | None"
    _slot: int

    @property
    def scene(self) -> "Scene":
        raise NotImplementedError

    @property
    def transform(self) -> Array:
        """4 × 4, for column vectors, relative to the parent. A read-only copy."""
        return read_only(self.scene.transforms.local(self._slot).copy())

    @transform.setter
    def transform(self, matrix: ArrayLike) -> None:
        transforms = self.scene.transforms
        transforms.local(self._slot)[...] = as_matrices(matrix, (), "transform")
        transforms.moved(self._slot)

    @property
    def position(self) -> Array:
        """The translation of `transform`."""
        return vector(self.scene.transforms.local(self._slot)[:3, 3])

    @position.setter
    def position(self, position: ArrayLike) -> None:
        transforms = (self._scene or self.scene).transforms
        transforms.translate(self._slot, *as_floats(position, 3, "position"))
        transforms.moved(self._slot)

    @property
    def rotation(self) -> Array:
        """That of `transform`, as a quaternion (x, y, z, w). It also takes one of PyGLM or SciPy."""
        return read_only(np.array(self._parts()[0]))

    @rotation.setter
    def rotation(self, rotation: ArrayLike) -> None:
        self._set_parts(rotations.as_rotation(rotation), self._parts()[1])

    @property
    def scale(self) -> Array:
        """That of `transform`, along the object's own axes. It also takes one number."""
        return vector(self._parts()[1])

    @scale.setter
    def scale(self, scale: ArrayLike) -> None:
        self._set_parts(self._parts()[0], rotations.as_scale(scale))

    def rotate(self, axis: ArrayLike, degrees: float) -> None:
        """Turn it further, where it stands, anticlockwise about an axis in its parent's space."""
        self.rotation = rotations.turned(self._parts()[0], axis, as_number(degrees, "degrees"))

    def look_at(self, target: ArrayLike) -> None:
        """Turn its -Z, along which a light shines, to a point in the world, and its +Y upwards."""
        to_parent = np.linalg.pinv(self._parent.world_transform[:3, :3]) if self._parent else np.eye(3)
        forward = to_parent @ (as_floats(target, 3, "target") - self.world_transform[:3, 3])
        self.rotation = rotations.facing(forward, to_parent[:, "xyz".index(self.scene.up)])

    @property
    def world_transform(self) -> Array:
        transforms = self.scene.transforms
        transforms.resolve()
        return read_only(transforms.world[self._slot].copy())

    def _parts(self) -> rotations.Parts:
        """Its rotation and scale, as last given if they still hold: a matrix hides which axis is mirrored."""
        linear = self.scene.transforms.local(self._slot)[:3, :3]
        if self._given and rotations.composed(*self._given) == linear.tolist():
            return self._given
        return rotations.decomposed(linear)

    def _set_parts(self, rotation: tuple[float, ...], scale: tuple[float, ...]) -> None:
        transforms = self.scene.transforms
        self._given = rotation, scale
        transforms.local(self._slot)[:3, :3] = rotations.composed(rotation, scale)
        transforms.moved(self._slot)
