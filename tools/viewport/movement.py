"""Applying a transform of the world to what is selected. A step of it costs only those objects and rows."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import compress

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array
from deltaview.geometry.arrows import Arrows
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances, Points
from deltaview.geometry.deformers.skin import Skin
from deltaview.geometry.journal import Journal
from deltaview.tools.viewport.selection import Selection

_MOST_STEPS = 8
_NUDGE, _CLOSE_ENOUGH, _COINCIDENT = 1e-3, 2e-5, 1e-6  # as shares of a geometry's size
_OFFSET = "animation offset"
_UNTURNED = 0.0, 0.0, 0.0, 1.0


class Movement:
    """Points within `soft_radius` follow in part and, with `weld`, coincident ones in full."""

    def __init__(self, scene: Scene, selection: Selection, kind: str, soft_radius: float, weld: bool) -> None:
        self._scene, selected, driven = scene, selection.get(), scene.animator.targets()
        chosen = [obj for obj, points in selected.items() if not len(points)]
        whole = dict.fromkeys([*chosen, *(joint for obj in chosen for joint in _joints(obj))])
        whole = {obj: None for obj in whole if obj in scene}
        carried = {obj for obj in (*whole, *selected) if any(up in whole for up in list(obj.ancestry())[1:])}
        tops = [obj for obj in whole if obj not in carried]
        self._plain = [obj for obj in tops if obj not in driven]
        self._animated = [obj for obj in tops if obj in driven]
        moved = [*self._plain, *(_offset_group(obj) or obj for obj in self._animated)]
        starts = [np.eye(4) if obj in driven else obj.transform for obj in moved]
        parents = [np.eye(4) if obj.parent is None else obj.parent.world_transform for obj in moved]
        self._start = self._transforms = np.reshape(starts, (-1, 4, 4))
        self._worlds = np.reshape(parents, (-1, 4, 4)) @ self._start
        self._to_parents = np.linalg.pinv(np.reshape(parents, (-1, 4, 4))[:, :3, :3])
        owners = {obj.geometry: obj for obj, points in selected.items() if len(points) and obj not in carried}
        moving = {geometry: obj for geometry, obj in owners.items() if geometry and geometry not in driven}
        self._points = [
            (_InstanceMovement if isinstance(geometry, Instances) and kind != "move" else _PointMovement)(
                selection, obj, *followers(obj, selected[obj], soft_radius, weld)
            )
            for geometry, obj in moving.items()
        ]
        self._journal, self._has_begun, self._other = Journal(*moving), False, self._start
        self.is_idle = not (tops or moving)
        self.remark = ""
        """What the user should know about it."""
        if len(self._points) < len(owners):
            self.remark = "A clip sets these points at every step, so they cannot be moved"
        elif self._animated:
            self.remark = f"It is animated, so this moves its whole motion, in a parent called {_OFFSET!r}"

    def place(self, matrix: Array) -> None:
        """Put it all where the 4 × 4 `matrix` takes it from where it began."""
        change = (matrix - np.eye(4))[:3]
        self._transforms = self._start.copy()
        self._transforms[:, :3] += self._to_parents @ (change @ self._worlds)
        self._put_transforms()
        # Every step writes the same rows, so the first has all that undo needs.
        with nullcontext() if self._has_begun else self._journal:
            for points in self._points:
                points.move(change)
        self._has_begun = True

    def reverse(self) -> None:
        """Undo it or, if it has been undone, redo it."""
        self._journal.reverse()
        self._transforms, self._other = self._other, self._transforms
        self._put_transforms()

    def _put_transforms(self) -> None:
        """Objects that have been removed since it began are passed over."""
        transforms, offsets = np.split(self._transforms, [len(self._plain)])
        kept = [obj in self._scene for obj in self._plain]
        if any(kept):
            self._scene.set_transforms(compress(self._plain, kept), transforms[kept])
        for obj, offset in zip(self._animated, offsets, strict=True):
            if obj in self._scene:
                _set_offset(obj, offset)


class PlaneMovement:
    """As `Movement`, for one of an object's clipping planes."""

    remark, is_idle = "", False

    def __init__(self, obj: Object, number: int) -> None:
        self._object, self._number, self._start = obj, number, planes_of(obj)
        self._other = self._start

    def place(self, matrix: Array) -> None:
        planes = self._start.copy()
        plane = planes[self._number] @ np.linalg.inv(matrix)
        planes[self._number] = plane / np.linalg.norm(plane[:3])
        set_planes(self._object, planes)

    def reverse(self) -> None:
        planes, self._other = self._other, planes_of(self._object)
        set_planes(self._object, planes)


def planes_of(obj: Object) -> Array:
    """Its own clipping planes, as (N, 4)."""
    return np.array(obj.clip or (), float).reshape(-1, 4)


def set_planes(obj: Object, planes: Iterable[Array]) -> None:
    listed = list(planes)
    obj.clip = listed[0] if len(listed) == 1 else listed or None


def _offset_group(obj: Object) -> Object | None:
    parent = obj.parent
    return parent if parent is not None and parent.name == _OFFSET and parent.children == (obj,) else None


def _set_offset(obj: Object, offset: Array) -> None:
    """A clip would overwrite the object's own transform, so the move goes to a parent, made for it."""
    group = _offset_group(obj)
    if not np.array_equal(offset, np.eye(4)):
        obj.parent = group = group or obj.scene.add(name=_OFFSET, parent=obj.parent)
        group.transform = offset
    elif group is not None:
        obj.parent = group.parent
        obj.scene.remove(group)


def _joints(root: Object) -> Iterator[Object]:
    """Those of the skins under `root`, which alone place their meshes."""
    for member in root.subtree():
        for deformer in member.deformers:
            if isinstance(deformer, Skin):
                yield from deformer.joints


def _size(geometry: Geometry) -> float:
    box = geometry.bounds
    return 1.0 if box is None else float(np.abs(box[1] - box[0]).max()) or 1.0


def followers(obj: Object, ids: Array, radius: float, weld: bool) -> tuple[Array, Array]:
    """The rows that follow `ids`, and (N, 1) by how much. With `weld`, a seam's coincident vertices do."""
    geometry, linear = obj.geometry, obj.world_transform[:3, :3]
    assert geometry is not None
    positions, (largest, _, smallest) = geometry.positions, np.linalg.svdvals(linear)
    ids = ids[np.isfinite(positions[ids]).all(axis=1)]
    seam = _COINCIDENT * _size(geometry) * largest if weld and not isinstance(geometry, Points) else 0
    if not (len(ids) and max(radius, seam) and smallest):
        return ids, np.ones((len(ids), 1))
    chosen, margin = positions[ids].astype(float), max(radius, seam) / smallest
    low, high = chosen.min(axis=0) - margin, chosen.max(axis=0) + margin
    near = np.flatnonzero((positions[:, 0] >= low[0]) & (positions[:, 0] <= high[0]))
    near = near[((positions[near] >= low) & (positions[near] <= high)).all(axis=1)]
    if len(near) <= len(ids):
        return ids, np.ones((len(ids), 1))
    from scipy.spatial import KDTree  # slow to import

    distances = np.asarray(KDTree((chosen - low) @ linear.T).query((positions[near] - low) @ linear.T)[0])
    closeness = np.where(distances <= seam, 1, (1 - distances / radius).clip(0) if radius else 0)
    weights = closeness**2 * (3 - 2 * closeness)
    return near[weights > 0], weights[weights > 0, None]


class _PointMovement:
    """Some control points of one object. They are edited at rest, but dragged as posed."""

    def __init__(self, selection: Selection, obj: Object, ids: Array, weights: Array) -> None:
        assert obj.geometry is not None
        self._selection, self._object, self._geometry, self._ids = selection, obj, obj.geometry, ids
        self._weights = weights
        self._rest = self._start = obj.geometry.positions[ids].astype(float)
        self._to_local = np.linalg.pinv(obj.world_transform[:3, :3])
        self._posed_start = selection.places(obj, ids)
        self._size = _size(obj.geometry) if selection.is_posed(obj) else 1.0

    def move(self, change: Array) -> None:
        """Give them the rest positions that show them moved by the 3 × 4 `change` of where they began."""
        offsets = self._weights * (self._posed_start @ change[:, :3].T + change[:, 3])
        if self._object.geometry is self._geometry and self._selection.is_posed(self._object):
            self._approach(self._posed_start + offsets)
        else:
            self._rest = self._start + offsets @ self._to_local.T
        self._geometry.edit(self._ids, position=self._rest)

    def _approach(self, targets: Array) -> None:
        """Newton's method, on a response that is measured, since a deformer can be any kernel.

        A skin or a morph takes one step. A point keeps a step only if that brings it nearer.
        """
        nudge, stride = _NUDGE * self._size, np.ones((len(targets), 1))
        for _ in range(_MOST_STEPS):
            posed = self._posed(self._rest)
            misses = np.nan_to_num(targets - posed)
            if np.abs(misses @ self._to_local.T).max() <= _CLOSE_ENOUGH * self._size:
                return
            moves = np.stack([self._posed(self._rest + nudge * axis) - posed for axis in np.eye(3)], axis=2)
            inverses = np.linalg.pinv(np.nan_to_num(moves / nudge), _NUDGE)
            trial = self._rest + stride * np.einsum("nij,nj->ni", inverses, misses)
            left, before = np.linalg.norm([targets - self._posed(trial), misses], axis=2, keepdims=True)
            self._rest = np.where(left < before, trial, self._rest)
            stride = np.where(left < before, 1, stride / 2)

    def _posed(self, rest: Array) -> Array:
        self._geometry.edit(self._ids, position=rest)
        return self._selection.places(self._object, self._ids)


class _InstanceMovement(_PointMovement):
    """Some copies of `Instances`, which also turn and grow."""

    def __init__(self, selection: Selection, obj: Object, ids: Array, weights: Array) -> None:
        super().__init__(selection, obj, ids, weights)
        self._from_local = obj.world_transform[:3, :3]
        self._given: dict[str, Array] = {}

    def move(self, change: Array) -> None:
        from scipy.spatial.transform import Rotation  # slow to import

        super().move(change)
        linear = self._to_local @ change[:, :3] @ self._from_local
        self._given = given = self._given or self._streams()
        if "vector" in given:
            self._geometry.edit(
                self._ids, vector=given["vector"] + self._weights * (given["vector"] @ linear.T)
            )
            return
        left, _, right = np.linalg.svd(np.eye(3) + linear)
        turn = Rotation.from_rotvec(self._weights * Rotation.from_matrix(left @ right).as_rotvec())
        own = Rotation.from_quat(
            np.where(given["rotation"].any(1, keepdims=True), given["rotation"], _UNTURNED)
        )
        stretch = np.linalg.norm((np.eye(3) + linear) @ own.as_matrix(), axis=1)
        scale = given["scale"] * (1 + self._weights * (stretch - 1))
        self._geometry.edit(self._ids, rotation=(turn * own).as_quat(), scale=scale)

    def _streams(self) -> dict[str, Array]:
        """The rows of those that turn and grow them, which are added or widened if need be."""
        copies, count = self._geometry, len(self._geometry.positions)
        if isinstance(copies, Arrows):
            return {"vector": copies["vector"][self._ids]}
        if "rotation" not in copies:
            copies["rotation"] = np.tile(_UNTURNED, (count, 1))
        if "scale" not in copies or copies["scale"].shape != (count, 3):
            uniform = copies["scale"].reshape(count, 1) if "scale" in copies else 1
            copies["scale"] = np.ones((count, 3)) * uniform
        return {name: copies[name][self._ids] for name in ("rotation", "scale")}
