"""Linear blend skinning. Joints' transforms are on the GPU already, so a skin uploads nothing as it moves."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import (
    Array,
    ArrayLike,
    as_array,
    as_indices,
    as_rows,
    read_only,
    require_finite,
)
from deltaview.geometry.deformers.step import BaseDeformer, DeformerStage, SceneObject, following
from deltaview.geometry.descriptor import KERNELS, GeometryDescriptor, Need, Rule, same_element
from deltaview.geometry.followers import VertexData
from deltaview.geometry.stream import Poses, Stream

_KERNELS = {
    "position": KERNELS / "skin.slang",
    "normal": KERNELS / "skin_normal.slang",
    **dict.fromkeys(("tangent", "bitangent"), KERNELS / "skin_direction.slang"),
}


class Skin(BaseDeformer):
    """Moves each vertex with some of `joints`, which are objects of the scene.

    `indices` and `weights` are (V, n): which joints, and how much. Weights are scaled to add up to 1; a
    vertex that has none stays with the skinned object. `inverse_binds` is (J, 4, 4), from the geometry's
    space to each joint's. By default the pose in which the skin is put on an object is its rest pose.
    As in glTF, the joints alone then place the vertices in the world.
    """

    def __init__(
        self,
        joints: Iterable[SceneObject],
        indices: ArrayLike,
        weights: ArrayLike,
        inverse_binds: ArrayLike = None,
    ) -> None:
        self._joints = tuple(joints) if isinstance(joints, Iterable) else ()
        if not self._joints or not all(hasattr(joint, "slot") for joint in self._joints):
            raise InvalidTypeError(
                "a skin's joints are a list of one or more objects that scene.add returned"
            )
        self._indices, self._weights = _influences(indices, weights, len(self._joints))
        self._binds = None if inverse_binds is None else _Binds(inverse_binds, len(self._joints))
        self._owner: SceneObject = None
        self._poses = _poses([*self._joints, self._joints[0]])

    def __repr__(self) -> str:
        return f"<Skin: {len(self._joints)} joints>"

    @property
    def joints(self) -> tuple[SceneObject, ...]:
        return self._joints

    @property
    def indices(self) -> Array:
        return self._indices.view()

    @property
    def weights(self) -> Array:
        return self._weights.view()

    @property
    def inverse_binds(self) -> Array | None:
        """`None` if none were given and the skin is on no object yet."""
        return None if self._binds is None else read_only(self._binds.matrices)

    @property
    def slots(self) -> Array:
        return self._poses.array

    def edit(self, ids: ArrayLike, indices: ArrayLike, weights: ArrayLike) -> None:
        """Replace the influences of some vertices, such as appended ones, which have none."""
        rows = as_rows(ids, len(self._indices.array))
        new = _influences(indices, weights, len(self._joints))
        if new[0].array.shape != (shape := (len(rows), self._indices.layout.width)):
            raise InvalidValueError(
                f"joint indices have shape {new[0].array.shape}, but these ids need {shape}"
            )
        for stream, values in zip((self._indices, self._weights), new, strict=True):
            stream.splice(len(stream.array), rows, values.array)

    def bound_to(self, obj: SceneObject) -> Self:
        indices, weights = following(self._indices, obj), following(self._weights, obj)
        if obj is self._owner and indices is self._indices:
            return self
        for joint in self._joints:
            obj.scene.member(joint, "a skin's joint")
        skin = self if self._owner is None else copy.copy(self)
        if skin._binds is None:
            to_joints = np.linalg.pinv([joint.world_transform for joint in self._joints])
            skin._binds = _Binds(to_joints @ obj.world_transform, len(self._joints))
        skin._indices, skin._weights = indices, weights
        skin._owner, skin._poses = obj, _poses([*self._joints, obj])
        return skin

    def copied(self, copies: Mapping[Any, Any]) -> Self:
        twin = copy.copy(self)
        twin._joints, twin._owner = tuple(copies[joint] for joint in self._joints), None
        return twin

    def apply(self, descriptor: GeometryDescriptor) -> GeometryDescriptor:
        step = DeformerStage(descriptor)
        step.require_vertices(len(self._indices.array), "the skin")
        if self._binds is None:  # on no object yet, and so at rest
            return descriptor
        poses = Need("poses", step.add("poses", self._poses))
        binds = Need("binds", step.add("inverse_binds", self._binds.stream(descriptor.origin)))
        palette = Rule(KERNELS / "skin_palette.slang", (poses, binds), 12, like=poses.node, label="joints")
        influences = (
            Need("skin.palette", step.add("palette", palette)),
            Need("skin.indices", step.add("joint_indices", self._indices), same_element),
            Need("skin.weights", step.add("joint_weights", self._weights), same_element),
        )
        rules = {}
        for name in ("position", *step.carriable()):
            base = Need("base", step.before(name), same_element)
            rules[name] = Rule(_KERNELS[name], (base, *influences), 0, like=base.node)
        return step.finish(rules)


class _Binds:
    """Inverse bind matrices, kept in 64 bits until the origin of the geometry has been taken out."""

    def __init__(self, matrices: ArrayLike, count: int) -> None:
        self.matrices = as_array(matrices, "inverse_binds").astype(np.float64)
        if self.matrices.shape != (count, 4, 4):
            raise InvalidValueError(
                f"inverse_binds must have shape ({count}, 4, 4), not {self.matrices.shape}"
            )
        require_finite(self.matrices, "inverse_binds")
        self._at_zero = _affine_rows(self.matrices)

    def stream(self, origin: Array | None) -> Stream:
        if origin is None:
            return self._at_zero
        shift = np.eye(4)
        shift[:3, 3] = origin
        return _affine_rows(self.matrices @ shift)


def _affine_rows(matrices: Array) -> Stream:
    return Stream("inverse_binds", matrices[:, :3].astype(np.float32, "C").reshape(-1, 12))


def _poses(objects: list[SceneObject]) -> Poses:
    """The joints' slots, and last that of the object in whose space the result is wanted."""
    return Poses("joints", np.array([obj.slot for obj in objects], np.int32))


def _influences(indices: ArrayLike, weights: ArrayLike, joint_count: int) -> tuple[VertexData, VertexData]:
    joints, shares = as_array(indices, "joint indices"), as_array(weights, "skin weights").astype(np.float64)
    if joints.shape != shares.shape or joints.ndim != 2 or not joints.shape[1]:
        raise InvalidValueError(
            f"joint indices and weights must both have shape (V, n), not {joints.shape} and {shares.shape}"
        )
    require_finite(shares, "skin weights")
    if len(negative := np.flatnonzero((shares < 0).any(axis=1))):
        raise InvalidValueError(
            f"skin weights must not be negative, but row {negative[0]} is {shares[negative[0]].tolist()}"
        )
    used = as_indices(
        np.where(shares > 0, joints, 0), joint_count, "joint indices"
    )  # padding may be anything
    totals = shares.sum(axis=1, keepdims=True)
    is_scaled = np.abs(totals - 1) < 1e-6  # as another skin's are, whose last bits must stay
    shares /= np.where((totals > 0) & ~is_scaled, totals, 1)
    return VertexData("joint_indices", used), VertexData("joint_weights", shares.astype(np.float32, "C"))
