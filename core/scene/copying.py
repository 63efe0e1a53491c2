"""Adding one scene to another: its objects, with skeletons and animations of their own."""

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from deltaview.core.scene.object import Object
from deltaview.geometry.base import Geometry
from deltaview.geometry.deformers.step import BaseDeformer
from deltaview.shaders.shader import Shader

if TYPE_CHECKING:
    from deltaview.core.scene.scene import Scene

_QUARTER = 0.5**0.5
_UPRIGHT = {"z": (_QUARTER, 0.0, 0.0, _QUARTER), "y": (-_QUARTER, 0.0, 0.0, _QUARTER)}
"""By a scene's `up`, the rotation that stands upright in it a scene whose `up` is the other axis."""


def copy_under(
    root: Object, other: "Scene", originals: Iterable[Object], shaders: tuple[Shader, ...]
) -> None:
    """Copy `originals`, which are objects of `other`. Any `shaders` take the place of their own."""
    scene = root.scene
    wanted = dict.fromkeys(originals)
    copies: dict[Any, Any] = {None: root}
    is_turned = other.oriented and other.up != scene.up
    upright = scene.add(rotation=_UPRIGHT[scene.up], parent=root) if is_turned else root
    for target in other.animator.targets():
        if isinstance(target, Geometry):  # the copy may play on another clock, so it cannot share this
            copies[target] = copy.copy(target)
    for top in [obj for obj in wanted if obj._parent is None]:
        for obj in filter(wanted.__contains__, top.subtree()):
            geometry = obj._geometry and copies.get(obj._geometry, obj._geometry)
            made = copies[obj] = scene.add(
                geometry or obj.fixture,
                *(shaders or obj._shaders),
                name=obj.name,
                parent=copies[obj._parent] if obj._parent else upright,
            )
            scene.transforms.local(made._slot)[...] = other.transforms.local(obj._slot)
            made._faces, made._pickable = obj._faces and obj._faces.following(geometry), obj._pickable
            made._clip, made._cap, made._given = obj._clip, obj._cap, obj._given
            if not shaders:  # `add` gave the default shader to an object that has none
                made._shaders, made._is_emptied = obj._shaders, obj._is_emptied
            if not obj.visible:
                made.visible = False
    for obj in [obj for obj in wanted if obj._deformers]:
        for deformer in obj._deformers:
            if isinstance(deformer, BaseDeformer) and deformer not in copies:
                for joint in deformer.joints:
                    if joint not in copies:  # it has been removed, and holds its last pose
                        pose = other.transforms.world[joint._slot]
                        copies[joint] = scene.add(name=joint.name, transform=pose, parent=upright)
                copies[deformer] = deformer.copied(copies)
        copies[obj]._deform(tuple(copies.get(deformer, deformer) for deformer in obj._deformers))
    scene.animator.adopt(other.animator, copies)
    scene.has_traits |= other.has_traits
