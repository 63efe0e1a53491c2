"""A plan as a chain of steps, from each edit to the uploads and dispatches that it caused.

Reading a plan costs what the plan holds, and a look at each object whose shader or texture it edits.
"""

import itertools
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from deltaview.core.introspection.inventory import (
    Inventory,
    ItemEntry,
    ItemKind,
    objects_key,
    shader_key,
    textures_key,
    title_of,
)
from deltaview.core.introspection.restructuring import Causes, state_of
from deltaview.core.introspection.steps import MOST_NAMED, Step, StepKind
from deltaview.core.scene.object import Object
from deltaview.core.update.allocations import StreamEdits
from deltaview.core.update.object_records import RECORD_WORDS
from deltaview.core.update.objects import ObjectChanges
from deltaview.core.update.plan import Plan
from deltaview.core.update.scene_sync import SceneSync
from deltaview.core.update.stream_graph import StreamNode
from deltaview.core.update.views import GeometryView
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import Edited, to_indices
from deltaview.shaders.shader import Shader

_NAMED_GEOMETRIES = 4
"""A step names objects for only so many geometries, since finding one can cost a look at all objects."""


class _StepKey(NamedTuple):
    """The fields of a `Step` that its parts share."""

    kind: StepKind
    what: str
    node: str
    label: str = ""
    per_geometry: bool = False
    upstream: frozenset[str] = frozenset()


_Part = tuple[int, int, int, int]
"""A row of `Step.parts`."""
_Uses = list[tuple[int, Shader]]
"""For each of some render items, its object's id and its shader."""


class _StepBuilder:
    """A step in the making. Its parts come one by one, or in blocks."""

    def __init__(self) -> None:
        self.parts: list[_Part] = []
        self.blocks: list[Array] = []
        self.follows: dict[int, Mapping[int, str]] = {}
        self._names: list[str] = []

    def name(self, objects: Iterable[Object]) -> None:
        self._names += map(title_of, itertools.islice(objects, MOST_NAMED - len(self._names)))

    def step(self, key: _StepKey) -> Step:
        parts = np.vstack([np.array(self.parts, np.uint32).reshape(-1, 4), *self.blocks])
        return Step(**key._asdict(), objects=tuple(self._names), parts=parts, follows=self.follows)


class PlanReader:
    """Making one brings `inventory` up to date. A `cause` explains every object that is laid out again."""

    def __init__(self, plan: Plan, sync: SceneSync, inventory: Inventory, cause: str = "") -> None:
        self._plan, self._sync, self._inventory = plan, sync, inventory
        self._builders: defaultdict[_StepKey, _StepBuilder] = defaultdict(_StepBuilder)
        self._reshaped: dict[int, None] = {}
        changes = plan.changes
        if placed := changes.get("render objects"):
            self._changes(placed, Causes(changes, sync, cause))
        if (derived := changes.get("derived streams")) and len(derived.reshaped):
            self._topology_edits(derived.reshaped)
        if "objects" in changes and not placed:  # one with no geometry came or went
            inventory.refresh(sync, ())
        if "object records" in changes:
            self._moves(changes["object records"])
        edited = self._edits(changes["stream uploads"]) if "stream uploads" in changes else set()
        if "colour ranges" in changes:
            self._ranges(np.array([*changes["colour ranges"]], int))
        if "materials" in changes:
            for column, rows in changes["materials"].edited.items():
                self._parameters(rows, 4 * len(column.default))
        self._first_uploads(edited)
        if "textures" in changes:
            self._textures(changes["textures"])
        self._dispatches()

    def steps(self) -> list[Step]:
        """In the order of cause and effect. Their bytes add up to the plan's."""
        steps = [builder.step(key) for key, builder in self._builders.items()]
        rest = Counter(self._plan.uploaded)
        for step in steps:
            rest[step.label] -= step.bytes
        at = sum(step.kind not in ("follow", "dispatch") for step in steps)
        steps[at:at] = [
            Step("upload", label, "", label, (), False, np.array([(0, 0, 0, size)]))
            for label, size in (+rest).items()
        ]
        return steps

    def _changes(self, placed: ObjectChanges, causes: Causes) -> None:
        inventory, sync = self._inventory, self._sync
        known = [inventory.entries.get(number) for group in placed.left for number in group.ids.tolist()]
        present = [sync.resolution.objects_in(group.slots) for group in (*placed.entered, *placed.toggled)]
        objects = sorted(
            {*(entry.object for entry in known if entry), *itertools.chain(*present)}, key=lambda obj: obj.id
        )
        before = [state_of(inventory, obj) for obj in objects]
        inventory.refresh(sync, objects)
        for obj, old in zip(objects, before, strict=True):
            new = state_of(inventory, obj)
            if latest := new or old:
                key = _StepKey("change", causes.of(old, new), objects_key(latest[1].group))
                self._add(key, obj, (obj.id, 0, 0, 0))
            if new:
                self._reshaped[int(sync.objects.geometry[obj.slot])] = None

    def _topology_edits(self, rows: Array) -> None:
        """Add steps for edits of topology that were made in place, and so laid no object out again."""
        inventory, sync = self._inventory, self._sync
        objects = sync.resolution.objects_in(np.sort(sync.objects.using_geometries(rows)))
        inventory.refresh(sync, objects)
        for obj in objects:
            if (state := state_of(inventory, obj)) and state[1].row not in self._reshaped:
                self._add(
                    _StepKey("change", "topology edited", objects_key(state[1].group)), obj, (obj.id, 0, 0, 0)
                )
        self._reshaped |= dict.fromkeys(rows.tolist())

    def _moves(self, rows: Edited) -> None:
        """An object whose parent moved too inherits that, whether or not it was edited itself."""
        slots, known, scene = np.sort(to_indices(rows)), self._inventory.slots, self._sync.scene
        groups = known[slots[slots < len(known)], 1]
        groups = np.pad(groups, (0, len(slots) - len(groups)))
        parents = scene.transforms.parent.take(slots)
        inherits = np.isin(parents, slots) if parents.max() >= 0 else np.zeros(len(slots), bool)
        kinds: dict[StepKind, Array] = {"edit": ~inherits, "inherit": inherits}
        for kind, chosen in kinds.items():
            for group in np.flatnonzero(np.bincount(groups[chosen])).tolist():
                members = slots[chosen & (groups == group)]
                parts = np.tile(np.array([0, 1, 0, 4 * RECORD_WORDS], np.uint32), (len(members), 1))
                parts[:, 0] = scene.table.ids.take(members)
                builder = self._builders[
                    _StepKey(kind, "transform", objects_key(group) if group else "", "transform")
                ]
                builder.blocks.append(parts)
                builder.name(filter(None, self._sync.resolution.objects_in(members[:MOST_NAMED])))

    def _edits(self, edits: StreamEdits) -> set[int]:
        """Bytes count for the first user of a shared stream. Returns the buffers."""
        counts = {buffer: int(self._sync.allocations.rows[buffer]) for buffer in edits.whole.tolist()}
        counts |= {buffer: len(rows) for buffer, rows in edits.partial}
        for buffer, count in counts.items():
            size = 4 * count * self._sync.allocations.streams[buffer].layout.width
            for geometry in map(self._geometry, self._sync.geometries.holding(np.array([buffer])).tolist()):
                for node in [node for node in geometry.nodes if geometry.buffer(node) == buffer]:
                    self._on_geometry("edit", geometry, node, count, size)
                    size = 0
        return set(counts)

    def _ranges(self, materials: Array) -> None:
        shaders = self._shaders(materials)
        for usage, uses in self._drawn(materials, lambda item: item.shader in shaders):
            self._on_objects(_StepKey("measure", "colour range", shader_key(usage)), uses)

    def _parameters(self, materials: Array, size: int) -> None:
        """Bytes count for the first user of a shared shader."""
        shaders = self._shaders(materials)
        sizes = dict.fromkeys(shaders, size)
        for usage, uses in self._drawn(materials, lambda item: item.shader in shaders):
            parts = self._on_objects(_StepKey("edit", "parameters", shader_key(usage), "parameters"), uses)
            parts[:, 3] = [sizes.pop(shader, 0) for _, shader in uses]

    def _shaders(self, materials: Array) -> set[Shader]:
        return set(map(self._sync.materials.shaders.__getitem__, materials.tolist()))

    def _first_uploads(self, edited: set[int]) -> None:
        if not self._reshaped:
            return
        writes = [(word, word + words) for word, words, _ in self._plan.writes]
        for firsts, sizes, _ in self._plan.short_writes:
            writes += zip(firsts.tolist(), (firsts + sizes).tolist(), strict=True)
        writes.sort()
        starts, counted = [start for start, _ in writes], set[int]()
        sorts = {
            word: count
            for each in self._plan.sorts
            for word, count in zip(each.fans.tolist(), each.vertices.tolist(), strict=True)
        }
        for geometry in map(self._geometry, self._reshaped):
            for node in [
                node for node in geometry.nodes if not (node.rule or geometry.buffer(node) in edited)
            ]:
                offset, size = geometry.range(node)
                word, at = offset // 4, bisect_right(starts, offset // 4) - 1
                if size and at >= 0 and word < writes[at][1]:
                    self._on_geometry("upload", geometry, node, None, 0 if word in counted else size)
                    counted.add(word)
                elif word in sorts:
                    self._on_geometry("dispatch", geometry, node, sorts.pop(word))

    def _textures(self, users: set[object]) -> None:
        """The bytes are counted for all textures together."""
        changed = {key.texels for key in self._plan.textures}
        materials = np.array([user for user in users if isinstance(user, int)], int)
        for usage, uses in self._drawn(materials, lambda item: not changed.isdisjoint(item.textures)):
            self._on_objects(_StepKey("edit", "textures", textures_key(usage)), uses)

    def _drawn(self, materials: Array, test: Callable[[ItemEntry], bool]) -> Iterable[tuple[ItemKind, _Uses]]:
        """The items of these materials' objects that pass `test`, by how they draw."""
        objects, found = self._sync.objects, dict[str, tuple[ItemKind, _Uses]]()
        for number in sorted(objects.ids[objects.using_materials(materials)].tolist()):
            for item in filter(test, self._inventory.entries[number].items):
                found.setdefault(item.usage.key, (item.usage, []))[1].append((number, item.shader))
        return found.values()

    def _dispatches(self) -> None:
        for node, members, lists, *_ in self._plan.dispatches:
            geometries = [self._geometry(int(row)) for row in members]
            for need in filter(None, node.needs) if "object records" in self._plan.changes else ():
                if self._inventory.kind(geometries[0], need).follows_objects:
                    for geometry in geometries[len(lists) :]:
                        if geometry.row not in self._reshaped:
                            self._on_geometry("follow", geometry, need, None)
            for geometry, rows in itertools.zip_longest(geometries, lists):
                self._on_geometry("dispatch", geometry, node, None if rows is None else len(rows))

    def _geometry(self, row: int) -> GeometryView:
        return GeometryView(self._sync.objects, row)

    def _on_geometry(
        self, kind: StepKind, geometry: GeometryView, node: StreamNode, rows: int | None, size: int = 0
    ) -> None:
        stream, count, objects = self._inventory.kind(geometry, node), geometry.rows(node), self._sync.objects
        builder = self._builders[_StepKey(kind, stream.name, stream.key, stream.label, True, stream.upstream)]
        if len(builder.parts) < _NAMED_GEOMETRIES:
            first = objects.ids[objects.using_geometries(np.array([geometry.row]))].min()
            builder.name([self._inventory.entries[int(first)].object])
        number = self._inventory.number(geometry)
        builder.parts.append((number, count if rows is None else rows, count, size))
        if kind == "follow":
            builder.follows[number] = self._inventory.geometries[number].buffers[stream.key].follows

    def _on_objects(self, key: _StepKey, uses: _Uses) -> Array:
        """Returns their parts, to be filled in."""
        parts, entries = np.zeros((len(uses), 4), np.uint32), self._inventory.entries
        parts[:, 0] = [number for number, _ in uses]
        self._builders[key].blocks.append(parts)
        self._builders[key].name(entries[number].object for number, _ in uses)
        return parts

    def _add(self, key: _StepKey, obj: Object, part: _Part) -> None:
        builder = self._builders[key]
        if len(builder.parts) < MOST_NAMED:
            builder.name([obj])
        builder.parts.append(part)
