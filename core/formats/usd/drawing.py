"""What a gprim or a point instancer draws at one time."""

import functools
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from pxr import Usd, UsdGeom, UsdShade

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray
from deltaview.core.formats.common.poses import decomposed
from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.usd.gprims import (
    KINDS,
    PrimvarBindings,
    array_of,
    as_streams,
    describe,
    holes_of,
    read_primvars,
)
from deltaview.core.formats.usd.materials import Images, UsdMaterial
from deltaview.core.formats.usd.snapshots import GprimSnapshot
from deltaview.geometry.arrays import Array, as_indices
from deltaview.geometry.rows import grouped
from deltaview.geometry.stream import Domain

PRIMS = Usd.TraverseInstanceProxies()
_DEEPEST = 8
_IDENTITY = np.eye(4)


class Drawable(NamedTuple):
    name: str
    key: Hashable
    """Equal where a geometry is shared."""
    snapshot: GprimSnapshot
    material: UsdMaterial
    faces: Array | None
    copies: dict[str, StreamArray] | None = None
    """The streams of `Instances`."""

    def draws(self, faces: Array | None) -> bool:
        return (
            faces is self.faces if faces is None or self.faces is None else np.array_equal(faces, self.faces)
        )


class GprimReader:
    """Remembers materials until they are forgotten, and snapshots until the time or the stage changes."""

    def __init__(self, reading: Reading, purposes: Collection[str], time: float) -> None:
        self.reading, self.purposes, self.time = reading, {"default", *purposes}, time
        self._materials: dict[Any, UsdMaterial] = {}
        self._read_by: dict[Any, set[Any]] = {}
        """By the path of a prim: those of the materials that are, or once were, made from it."""
        self._images: Images = {}
        self._snapshots: dict[Hashable, GprimSnapshot] = {}

    def restart(self, time: float) -> None:
        self.time = time
        self._snapshots.clear()

    def forget_materials(self, changed: Iterable[Any]) -> None:
        """Those that were made from the prims at these paths."""
        for path in changed:
            for material in self._read_by.pop(path, ()):
                if material in self._materials and path in self._materials[material].sources:
                    del self._materials[material]

    def retune_materials(self, stage: Any, changed: set[Any]) -> bool:
        """Read again, in place, the materials that were made from these prims.

        Returns whether that was all: they are such prims, and each material only has other values.
        """
        if not changed <= self._read_by.keys():
            return False
        for path in {path for prim in changed for path in self._read_by[prim] if path in self._materials}:
            source = UsdShade.Material(stage.GetPrimAtPath(path))
            old, new = self._materials[path], UsdMaterial(self.reading, source, self.time, self._images)
            if old.structure != new.structure or not old.surface.retune(new.surface):
                return False
        return True

    def wanted(self, prim: Any) -> bool:
        """Whether it, and what is under it, can be drawn."""
        if prim.IsA(UsdShade.NodeGraph) or prim.IsA(UsdShade.Shader) or prim.IsA(UsdGeom.Subset):
            return False
        return not prim.IsA(UsdGeom.Imageable) or prim.GetAttribute("purpose").Get() in self.purposes

    def reached(self, prim: Any) -> bool:
        """Whether it is wanted, or leads to a prim whose own purpose overrides the one that it inherits."""
        if not prim.IsA(UsdGeom.Imageable):
            return self.wanted(prim)
        return self._serves(prim) or any(map(self._serves, Usd.PrimRange(prim, PRIMS)))

    def _serves(self, prim: Any) -> bool:
        return bool(prim.IsA(UsdGeom.Imageable)) and UsdGeom.Imageable(prim).ComputePurpose() in self.purposes

    def drawables(self, prim: Any, read: set[Any]) -> list[Drawable]:
        """Adds to `read` the paths of the prims that the answer depends on."""
        read.add(original(prim))
        if not self._serves(prim):
            return []
        if prim.GetTypeName() == "PointInstancer":
            return list(self._instanced(prim, np.eye(4)[None], read, 0))
        return self._gprim(prim, _IDENTITY, read) if prim.GetTypeName() in KINDS else []

    def _gprim(self, prim: Any, matrix: Array, read: set[Any]) -> list[Drawable]:
        subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets() if prim.IsA(UsdGeom.Mesh) else []
        owners = [prim, *(subset.GetPrim() for subset in subsets)]
        materials = [self._material(owner) for owner in owners]
        read.update(map(original, owners), *(material.sources for material in materials))
        owner = _owners(self.reading, prim, owners[1:], self.time)
        used = {0: materials[0].bindings}
        if owner is not None:
            used = _shared({n: _present(prim, materials[n].bindings) for n in np.unique(owner).tolist()})
        made = {n: self._snapshot(prim, bindings, matrix, read) for n, bindings in used.items()}
        key, snapshot = next(iter(made.values()))
        count, holes = len(snapshot.shape.sizes), holes_of(prim, snapshot, self.time)
        if not count or (owner is None and not len(holes)):
            return [Drawable(prim.GetName(), key, snapshot, materials[0], None)]
        owner = (
            np.zeros(count, int)
            if owner is None
            else owner
            if snapshot.kept is None
            else owner[snapshot.kept]
        )
        owner[as_indices(holes, count, "holeIndices")] = -1
        return [
            Drawable(owners[n].GetName(), *made[n], materials[n], rows)
            for n, rows in grouped(owner)
            if n >= 0
        ]

    def _snapshot(
        self, prim: Any, bindings: PrimvarBindings, matrix: Array, read: set[Any]
    ) -> tuple[Hashable, GprimSnapshot]:
        found = (_primvar(prim, name) for name in bindings[:2])
        inherited = [original(primvar.GetAttr().GetPrim()) for primvar in found if primvar]
        read.update(inherited)
        key = original(prim), bindings, *inherited, matrix.tobytes()
        if key not in self._snapshots:
            self._snapshots[key] = describe(self.reading, prim, self.time, bindings).placed(matrix)
        return key, self._snapshots[key]

    def _material(self, prim: Any) -> UsdMaterial:
        source = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("preview")[0]
        path = original(source.GetPrim()) if source else None
        if path not in self._materials:
            source = source and UsdShade.Material(prim.GetStage().GetPrimAtPath(path))
            self._materials[path] = UsdMaterial(self.reading, source, self.time, self._images)
            for read in self._materials[path].sources:
                self._read_by.setdefault(read, set()).add(path)
        return self._materials[path]

    def _instanced(self, prim: Any, outer: Array, read: set[Any], depth: int) -> Iterator[Drawable]:
        """`outer` places each copy of the instancer itself, which may be part of another's prototype."""
        if depth > _DEEPEST:
            raise DamagedError(f"its point instancers form a cycle, or nest more than {_DEEPEST} deep")
        instancer, time, stage = UsdGeom.PointInstancer(prim), self.time, prim.GetStage()
        roots = instancer.GetPrototypesRel().GetTargets()
        chosen = as_indices(array_of(prim, "protoIndices", time), len(roots), "protoIndices")
        if not len(chosen):
            return
        found = instancer.ComputeInstanceTransformsAtTime(
            time, time, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        if len(found) != len(chosen):
            raise DamagedError(
                "its positions, orientations and scales are not one for each of its protoIndices"
            )
        matrices = np.array(found).swapaxes(1, 2)
        if mask := instancer.ComputeMaskAtTime(time):
            matrices[np.logical_not(mask), :3, 3] = np.nan
        own_streams = functools.cache(lambda bindings: self._instance_streams(prim, bindings, len(chosen)))
        for number, rows in grouped(chosen):
            self.reading.claim(256 * len(outer) * len(rows), f"the instancer {prim.GetPath()}")
            placed = _products(outer, matrices[rows])
            for leaf, local in self._leaves(stage.GetPrimAtPath(roots[number]), _IDENTITY, read):
                if leaf.GetTypeName() == "PointInstancer":
                    yield from self._instanced(leaf, _products(placed, local[None]), read, depth + 1)
                    continue
                for part in self._gprim(leaf, local, read):
                    own = own_streams(part.material.bindings)
                    streams = {name: array[np.tile(rows, len(outer))] for name, (array, _) in own.items()}
                    streams |= zip(
                        ("position", "rotation", "scale"),
                        decomposed(placed, self.reading, prim.GetPath()),
                        strict=True,
                    )
                    yield part._replace(
                        copies={name: StreamArray(array, Domain.INSTANCE) for name, array in streams.items()}
                    )

    def _instance_streams(self, prim: Any, bindings: PrimvarBindings, count: int) -> dict[str, StreamArray]:
        primvars = read_primvars(
            self.reading, prim, self.time, PrimvarBindings(None, None), dict.fromkeys(Domain, count)
        )
        each = {name: StreamArray(array, Domain.INSTANCE) for name, (array, _) in primvars.items()}
        return as_streams(each, bindings, GeometryArrays(np.empty((0, 3)), {}))

    def _leaves(self, root: Any, above: Array, read: set[Any]) -> Iterator[tuple[Any, Array]]:
        """The gprims and instancers of a prototype, and their transforms within it."""
        pending = [(root, above)] if root else []
        for prim, parent in pending:
            read.add(original(prim))
            if self.wanted(prim) and visibilities(prim, [self.time])[0]:
                matrix = parent @ local_matrices(prim, [self.time])[0]
                if prim.GetTypeName() in (*KINDS, "PointInstancer"):
                    yield prim, matrix
                if prim.GetTypeName() != "PointInstancer":
                    children = prim.GetFilteredChildren(Usd.TraverseInstanceProxies(Usd.PrimIsActive))
                    self.reading.claim(4096 * len(children), f"the prototype {root.GetPath()}")
                    pending += [(child, matrix) for child in children]


def _owners(reading: Reading, prim: Any, subsets: list[Any], time: float) -> Array | None:
    """For each face of a mesh with subsets, the number of its subset from 1, or 0 for none."""
    if not (subsets and (count := len(array_of(prim, "faceVertexCounts", time)))):
        return None
    owner = np.zeros(count, int)
    for number, subset in enumerate(subsets, 1):
        faces = array_of(subset, "indices", time)
        if not (exist := (faces >= 0) & (faces < count)).all():
            reading.warn(f"the subset {subset.GetPath()} names faces that its mesh does not have")
        owner[as_indices(faces[exist], count, f"the subset {subset.GetName()}")] = number
    return owner


def _primvar(prim: Any, name: str | None) -> Any:
    found = name and UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
    return found if found and found.HasAuthoredValue() else None


def _present(prim: Any, bindings: PrimvarBindings) -> PrimvarBindings:
    color, opacity = (name if _primvar(prim, name) else None for name in bindings[:2])
    return bindings._replace(color=color, opacity=opacity)


def _shared(wanted: dict[int, PrimvarBindings]) -> dict[int, PrimvarBindings]:
    """Subsets share a geometry unless their materials read different primvars as the same stream."""
    geometries, places = list[PrimvarBindings](), {}
    for number, bindings in wanted.items():
        joins = ((at, joined) for at, other in enumerate(geometries) if (joined := other.joined(bindings)))
        places[number], joined = next(joins, (len(geometries), bindings))
        geometries[places[number] : places[number] + 1] = [joined]
    return {number: geometries[at] for number, at in places.items()}


def original(prim: Any) -> Any:
    """The path under which the stage reports a prim's changes: for part of an instance, its prototype's."""
    return (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()


def local_matrices(prim: Any, times: Sequence[float]) -> Array:
    placing = UsdGeom.Xformable(prim)
    if not (steps := placing and placing.GetOrderedXformOps()):
        return np.broadcast_to(_IDENTITY, (len(times), 4, 4))
    return np.array([placing.GetLocalTransformation(steps, time) for time in times]).swapaxes(1, 2)


def visibilities(prim: Any, times: Sequence[float]) -> list[bool]:
    attribute = prim.IsA(UsdGeom.Imageable) and prim.GetAttribute("visibility")
    if not (attribute and attribute.HasAuthoredValue()):
        return [True] * len(times)
    return [attribute.Get(time) != "invisible" for time in times]


def _products(first: Array, second: Array) -> Array:
    """Each of `first` times each of `second`. A gap stays in the translation, where it hides the copy."""
    products = np.tile(np.eye(4), (len(first), len(second), 1, 1))
    linear = first[:, None, :3, :3]
    products[..., :3, :] = linear @ second[:, :3]
    products[..., :3, 3] += first[:, None, :3, 3]
    return products.reshape(-1, 4, 4)
