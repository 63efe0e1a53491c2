"""UsdSkel: joints as objects, and skinning and blend shapes as deformers."""

from bisect import bisect
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdSkel

from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.usd.gprims import array_of
from deltaview.core.scene.object import Object
from deltaview.geometry.arrays import LARGEST, Array, as_indices
from deltaview.geometry.deformers.morph import Morph
from deltaview.geometry.deformers.skin import Skin

_DEFAULT: Any = Usd.TimeCode.Default()


class Skeleton:
    """A Skeleton prim, with an object under `holder` for each joint."""

    def __init__(self, prim: Any, holder: Object) -> None:
        self.prim = prim
        self.names = list(UsdSkel.Skeleton(prim).GetJointsAttr().Get() or ())
        self.joints: list[Object] = []
        for name, parent in zip(self.names, UsdSkel.Topology(self.names).GetParentIndices(), strict=True):
            if parent >= len(self.joints):
                raise DamagedError(f"its joint {name} comes before its parent")
            above = self.joints[parent] if parent >= 0 else holder
            self.joints.append(holder.scene.add(name=name.rpartition("/")[2], parent=above))
        self.refresh()

    def refresh(self) -> None:
        self.animation = UsdSkel.BindingAPI(self.prim).GetInheritedAnimationSource()
        self._query = UsdSkel.Cache().GetSkelQuery(UsdSkel.Skeleton(self.prim))

    def matrices(self, times: Sequence[float]) -> dict[Object, Array]:
        if not self.joints:
            return {}
        found = [self._query and self._query.ComputeJointLocalTransforms(time) for time in times]
        if not all(found):
            raise DamagedError("it does not have a rest transform for each joint")
        return dict(zip(self.joints, np.array(found).transpose(1, 0, 3, 2), strict=True))

    def weights(self, prim: Any, times: Sequence[float]) -> list[list[float]]:
        """Of the morph targets of a gprim that is bound to it: each blend shape, then its in-betweens."""
        stops = list(map(_stops, _blend_shapes(prim)))
        return [
            [
                share
                for pair in zip(self._shape_weights(prim, time), stops, strict=False)
                for share in _shares(*pair)
            ]
            for time in times
        ]

    def turns(self, prim: Any, times: Array) -> Array:
        """The moments between `times` at which `weights` bend, as a blend shape passes an in-between."""
        stops = [list(_stops(shape)) for shape in _blend_shapes(prim)]
        knots = [(n, knot) for n, own in enumerate(stops) if len(own) > 1 for knot in (0.0, *own)]
        weights = np.array([self._shape_weights(prim, time) for time in times.tolist()] if knots else ())
        moments = [times[:0]]
        for number, knot in knots:
            before, after = weights[:-1, number] - knot, weights[1:, number] - knot
            moments.append((times[:-1] + np.diff(times) * before / (before - after))[before * after < 0])
        return np.concatenate(moments)

    def _shape_weights(self, prim: Any, time: float) -> list[float]:
        given: dict[str, float] = {}
        if self.animation and self.animation.IsA(UsdSkel.Animation):
            names = self.animation.GetAttribute("blendShapes").Get() or ()
            given = dict(
                zip(names, array_of(self.animation, "blendShapeWeights", time).tolist(), strict=False)
            )
        return [given.get(name, 0.0) for name in UsdSkel.BindingAPI(prim).GetBlendShapesAttr().Get()]

    def deformers(self, reading: Reading, prim: Any, count: int) -> list[Morph | Skin]:
        """For a gprim of `count` points that is bound to it."""
        return [made for made in (_morph(reading, prim, count), self._skin(reading, prim, count)) if made]

    def _skin(self, reading: Reading, prim: Any, count: int) -> Skin | None:
        api = UsdGeom.PrimvarsAPI(prim)
        indices, weights, placing = (
            api.FindPrimvarWithInheritance(f"skel:{name}")
            for name in ("jointIndices", "jointWeights", "geomBindTransform")
        )
        if not (indices and weights and indices.HasAuthoredValue() and weights.HasAuthoredValue()):
            return None
        method = api.FindPrimvarWithInheritance("skel:skinningMethod")
        if method and method.Get() == "dualQuaternion":
            reading.warn("dual quaternion skins are blended linearly")
        own = _joint_order(prim)
        numbers = {name: number for number, name in enumerate(self.names)}
        binds = np.reshape(UsdSkel.Skeleton(self.prim).GetBindTransformsAttr().Get() or (), (-1, 4, 4))
        if (
            len(binds) != len(self.names)
            or not np.isfinite(binds).all()
            or not numbers.keys() >= set(own or ())
        ):
            raise DamagedError(
                f"its joints do not match the joints and bind transforms of {self.prim.GetPath()}"
            )
        order = [numbers[name] for name in own or self.names]
        rest = np.array((placing and placing.Get()) or np.eye(4)).T
        inverse_binds = np.linalg.pinv(binds[order].swapaxes(1, 2)) @ rest
        return Skin(
            [self.joints[n] for n in order], _rows(indices, count), _rows(weights, count), inverse_binds
        )


def _rows(primvar: Any, count: int) -> Array:
    values, width = np.ravel(primvar.ComputeFlattened()), primvar.GetElementSize()
    if values.size not in (width, width * count) or width < 1:
        raise DamagedError(f"its {primvar.GetPrimvarName()} do not match its points")
    return np.broadcast_to(values.reshape(-1, width), (count, width))


def _joint_order(prim: Any) -> Sequence[str] | None:
    """Its own `skel:joints`, or those of its nearest ancestor that has any."""
    while prim and not (prim.HasAttribute("skel:joints") and prim.GetAttribute("skel:joints").HasValue()):
        prim = prim.GetParent()
    return prim.GetAttribute("skel:joints").Get() if prim else None


def _blend_shapes(prim: Any) -> list[Any]:
    binding = UsdSkel.BindingAPI(prim)
    if not prim.HasAttribute("skel:blendShapes") or not (names := binding.GetBlendShapesAttr().Get()):
        return []
    paths = (
        binding.GetBlendShapeTargetsRel().GetTargets()
        if prim.HasRelationship("skel:blendShapeTargets")
        else ()
    )
    shapes = [prim.GetStage().GetPrimAtPath(path) for path in paths]
    if len(shapes) != len(names) or not all(shape and shape.IsA(UsdSkel.BlendShape) for shape in shapes):
        raise DamagedError("it does not have a BlendShape for each of its blendShapes")
    return shapes


def _stops(shape: Any) -> dict[float, str]:
    """The weights at which a blend shape has a morph target, and the attribute with the offsets of each."""
    stops = {1.0: "offsets"}
    for between in UsdSkel.BlendShape(shape).GetAuthoredInbetweens():
        if between.HasAuthoredWeight() and 0 < abs(between.GetWeight()) < LARGEST:
            stops.setdefault(between.GetWeight(), between.GetAttr().GetName())
    return stops


def _shares(weight: float, stops: Collection[float]) -> list[float]:
    """How much of each stop's target a weight takes: linear between stops and 0, and on past the ends."""
    knots = sorted([0.0, *stops])
    above = bisect(knots, weight, 1, len(knots) - 1)
    low, high = knots[above - 1 : above + 1]
    part = (weight - low) / (high - low)
    return [{low: 1 - part, high: part}.get(stop, 0.0) for stop in stops]


def _morph(reading: Reading, prim: Any, count: int) -> Morph | None:
    sources = [(shape, name) for shape in _blend_shapes(prim) for name in _stops(shape).values()]
    if not sources:
        return None
    reading.claim(12 * len(sources) * count, "blend shapes")
    targets = np.zeros((len(sources), count, 3), np.float32)
    for target, (shape, name) in zip(targets, sources, strict=True):
        offsets = array_of(shape, name, _DEFAULT, 3)
        rows = as_indices(array_of(shape, "pointIndices", _DEFAULT), count, "pointIndices")
        if len(offsets) != (len(rows) or count) and len(offsets):
            raise DamagedError(f"the {name} of {shape.GetPath()} do not match its points")
        if len(offsets):
            target[rows if len(rows) else slice(None)] = offsets
    return Morph(targets)
