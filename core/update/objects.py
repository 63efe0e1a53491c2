"""Render objects: what one renderer draws in each slot of the scene, as columns.

Objects come, go, change and hide in groups of one archetype, so an update costs a few NumPy calls for each
kind of object that it reaches. A hidden object keeps its memory and its items.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.scene.table import ObjectTable
from deltaview.core.update.archetypes import Archetype, ArchetypeKey, ItemTemplate
from deltaview.core.update.dependency_graph import Changes, Node, dirty_rows
from deltaview.core.update.geometries import GeometryKey, GpuGeometries
from deltaview.core.update.materials import Materials
from deltaview.core.update.plan import Plan
from deltaview.core.update.tables import Table, split_by
from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.rows import NO_ROWS
from deltaview.shaders.shader import Shader


class Arrivals(NamedTuple):
    """Objects of one archetype that are laid out anew, in ascending slots."""

    archetype: Archetype
    slots: Array
    keys: list[GeometryKey]
    descriptors: dict[GeometryKey, GeometryDescriptor]
    """Of those of the keys that are not plain."""
    shaders: list[list[Shader]]
    """For each place among an object's shaders, every object's."""


class Resolved(NamedTuple):
    """What the node "requirements" found. Nothing has been changed yet."""

    slots: Array
    """Those whose objects leave, if they have any, whether or not they arrive again."""
    arrivals: list[Arrivals]
    conversions: list[tuple[Archetype, Archetype, Array]]
    """Shown objects that keep their geometries and shaders, but that are now drawn otherwise."""
    geometries: set[int]
    """Those that are out of date."""
    materials: Array
    """Those whose variants or textures changed."""


class Group(NamedTuple):
    archetype: Archetype
    slots: Array
    ids: Array


@dataclass(slots=True)
class ObjectChanges:
    left: list[Group] = field(default_factory=list)
    """As they were. An object that changed has both left and entered."""
    entered: list[Group] = field(default_factory=list)
    toggled: list[Group] = field(default_factory=list)
    """Shown or hidden."""
    required: Array = field(default_factory=NO_ROWS.copy)
    """The geometries that may have gained buffers."""
    displaced: Array = field(default_factory=NO_ROWS.copy)
    """The slots whose `origins` changed."""


class _Archetypes(Table):
    columns = ("archetypes",)

    def __init__(self) -> None:
        super().__init__()
        self.archetypes: list[Any] = [None]

    def add_group(self, row: int, slots: Array) -> None:
        self._count(row, len(slots), int(slots.sum()))

    def remove_group(self, row: int, slots: Array) -> bool:
        """Whether that leaves the row unused, and so free."""
        if is_unused := not self._count(row, -len(slots), -int(slots.sum())):
            self._free.append(row)
        return is_unused


class RenderObjects(Node):
    name = "render objects"
    inputs = ("requirements", "visibility")
    outputs = ("streams", "parameters", "texels")  # it wakes the edits that waited for something to be shown

    def __init__(self, table: ObjectTable, geometries: GpuGeometries, materials: Materials) -> None:
        self.archetype, self.geometry = np.zeros(0, np.int32), np.zeros(0, np.int32)
        """Rows of `archetypes` and of `geometries`; 0 where nothing is laid out."""
        self.material = np.zeros((0, 1), np.int32)
        """A row of `materials` for each of the object's shaders, and then for each of its overlays."""
        self.ids, self.shown = np.zeros(0, np.uint32), np.zeros(0, bool)
        self.origins: Array | None = None
        """Where zero of the positions on the GPU lies in each object's space, once any is far from zero."""
        self.by_key: dict[ArchetypeKey, Archetype] = {}
        """The archetypes that have objects."""
        self.geometries, self.materials = geometries, materials
        self._table, self._archetypes = table, _Archetypes()

    def fit(self) -> None:
        """Grow with the scene's table."""
        if len(self.ids) < (size := len(self._table)):
            for name in ("archetype", "geometry", "material", "ids", "shown", "origins"):
                column = getattr(self, name)
                setattr(self, name, None if column is None else grown(column, size))

    def archetype_of(self, slot: int) -> Archetype | None:
        archetype: Archetype | None = self._archetypes.archetypes[self.archetype[slot]]
        return archetype

    def groups(self, slots: Array) -> Iterator[Group]:
        """Those of `slots` that are laid out, by archetype."""
        for row, members in split_by(self.archetype.take(slots), slots):
            if row:
                yield Group(self._archetypes.archetypes[row], members, self.ids.take(members))

    def members(self, archetypes: list[Archetype]) -> Array:
        return self._archetypes.users_of(np.array([each.row for each in archetypes], int), self.archetype)

    def using_geometries(self, rows: Array) -> Array:
        return self.geometries.users_of(rows, self.geometry)

    def using_materials(self, rows: Array) -> Array:
        """The objects that have these among their own shaders and overlays."""
        return self.materials.users_of(rows, self.material)

    def materials_of(self, archetype: Archetype, item: ItemTemplate, slots: Array) -> Array:
        if isinstance(item.shader, int):
            return self.material[:, item.shader].take(slots)
        return np.full(len(slots), archetype.materials[item.shader], np.int32)

    def zeros_of(self, slots: Array | slice, world: Array) -> Array:
        """(N, 3): where in the world the points are that these objects' stored positions are relative to.

        `world` is their (N, 4, 4) world transforms.
        """
        zeros: Array = world[:, :3, 3]
        if self.origins is not None:
            zeros = zeros + np.einsum("nij,nj->ni", world[:, :3, :3], self.origins[slots])
        return zeros

    def update(self, changes: Changes, plan: Plan) -> ObjectChanges | None:
        result = ObjectChanges()
        if resolved := changes.get("requirements"):
            self._restructure(resolved, result, plan)
        slots = dirty_rows(changes, "visibility")
        if len(slots):
            slots = slots.compress(self.shown.take(slots) != self._table.shown.take(slots))
        for group in self.groups(slots):
            self.shown[group.slots] = shown = self._table.shown.take(group.slots)
            self._want(group.archetype, group.slots.compress(shown), 1)
            self._want(group.archetype, group.slots.compress(~shown), -1)
            result.toggled.append(group)
        if result.entered or result.toggled:
            self.geometries.allocations.wake()
            self.materials.wake()
        return result if resolved or result.toggled else None

    def _restructure(self, resolved: Resolved, result: ObjectChanges, plan: Plan) -> None:
        """All that arrives takes hold before anything leaves, so that what they share stays on the device."""
        geometries, materials = self.geometries, self.materials
        geometries.retire(resolved.geometries)
        materials.refresh(resolved.materials, plan)
        leaving, required = [], [NO_ROWS]
        for group in self.groups(resolved.slots):
            archetype, slots, _ = group
            self._want(archetype, slots[self.shown.take(slots)], -1)
            leaving.append(
                (group, self.geometry.take(slots), self.material[slots, : len(archetype.key.looks)])
            )
            self.archetype[slots] = self.geometry[slots] = self.material[slots] = self.shown[slots] = 0
        for arrivals in resolved.arrivals:
            required.append(self._arrive(arrivals, result, plan))
        for old, new, slots in resolved.conversions:
            rows, ids = self.geometry.take(slots), self.ids.take(slots)
            if len(gained := new.indices(new.mask & ~old.mask)):
                geometries.require(rows, gained, plan)
                geometries.want(rows, gained, 1)
                required.append(rows)
            self._join(new, slots, plan)
            result.left.append(Group(old, slots, ids))
            result.entered.append(Group(new, slots, ids))

        for old, new, slots in resolved.conversions:
            if len(lost := old.indices(old.mask & ~new.mask)):
                geometries.want(self.geometry.take(slots), lost, -1)
                geometries.unrequire(self.geometry.take(slots), lost)
            self._leave(old, slots, plan)
        for group, rows, held in leaving:
            archetype, slots, _ = group
            geometries.unrequire(rows, archetype.nodes)
            geometries.release(rows, slots)
            materials.release(held.reshape(-1), slots.repeat(held.shape[1]), plan)
            self._leave(archetype, slots, plan)
            result.left.append(group)
        geometries.settle()
        result.required = np.concatenate(required)

    def _arrive(self, arrivals: Arrivals, result: ObjectChanges, plan: Plan) -> Array:
        archetype, slots, keys, descriptors, shaders = arrivals
        rows = self.geometry[slots] = self.geometries.acquire(archetype.key.graph, keys, descriptors, slots)
        self.geometries.require(rows, archetype.nodes, plan)
        if (missing := len(archetype.key.looks) - self.material.shape[1]) > 0:
            self.material = np.pad(self.material, ((0, 0), (0, missing)))
        for place, column in enumerate(shaders):
            self.material[slots, place] = self.materials.acquire(column, slots, plan)
        self.ids[slots] = ids = self._table.ids.take(slots)
        self.shown[slots] = True
        self._join(archetype, slots, plan)
        self._want(archetype, slots, 1)
        result.entered.append(Group(archetype, slots, ids))

        is_far = self.geometries.descriptor_of(rows.item(0)).origin is not None  # as are all of one graph
        if is_far and self.origins is None:
            self.origins = np.zeros((len(self.ids), 3))
        if self.origins is not None:
            origins = np.zeros((len(slots), 3))
            if is_far:
                origins[:] = [self.geometries.descriptor_of(row).origin for row in rows.tolist()]
            displaced = slots[(self.origins[slots] != origins).any(axis=1)]
            result.displaced = np.append(result.displaced, displaced)
            self.origins[slots] = origins
        return rows

    def _want(self, archetype: Archetype, slots: Array, change: int) -> None:
        if not len(slots):
            return
        self.geometries.want(self.geometry.take(slots), archetype.nodes, change)
        for place in range(len(archetype.key.looks)):
            self.materials.want(self.material[:, place].take(slots), change)

    def _join(self, archetype: Archetype, slots: Array, plan: Plan) -> None:
        if not archetype.row:
            archetype.row = int(self._archetypes.take(1)[0])
            self._archetypes.archetypes[archetype.row] = archetype
            added = [*{item.shader: None for item in archetype.items if not isinstance(item.shader, int)}]
            if added:
                rows = self.materials.acquire_shared(added, plan)
                archetype.materials = dict(zip(added, rows.tolist(), strict=True))
        self.by_key[archetype.key], self.archetype[slots] = archetype, archetype.row
        self._archetypes.add_group(archetype.row, slots)

    def _leave(self, archetype: Archetype, slots: Array, plan: Plan) -> None:
        if self._archetypes.remove_group(archetype.row, slots):
            self._archetypes.archetypes[archetype.row], archetype.row = None, 0
            if self.by_key.get(archetype.key) is archetype:
                del self.by_key[archetype.key]
            if archetype.materials:
                self.materials.release_shared(np.array([*archetype.materials.values()]), plan)
