"""A plan as a chain of steps, from each edit to the uploads and dispatches that it caused.

Reading a plan costs what the plan holds, and a look at each object whose shader or texture it edits.
"""

import itertools
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from deltaview.core.introspection.inventory import (
    Drawn,
    Entry,
    Holding,
    Inventory,
    Usage,
    objects_key,
    shader_key,
    textures_key,
)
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

Kind = Literal["change", "edit", "upload", "follow", "dispatch"]

_NAMED = 4
"""A step names this many of its objects."""


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """One link of a frame's chain, for all like objects at once.

    A `change` restructures objects. An `edit` uploads the edited rows of a stream, and an `upload` what
    the device did not have. What lists moved objects `follow`s them. A `dispatch` derives rows on the GPU.
    """

    kind: Kind
    what: str
    """A stream's name, or for a `change`, its cause."""
    node: str
    """The key of its node in the inspector's graph; empty if it has none."""
    label: str
    """Its name in `frame.stats`."""
    objects: tuple[str, ...]
    """The first few that it reaches."""
    per_geometry: bool
    parts: Array = field(repr=False)
    """A row for each geometry or object: its number or id, its rows in the step and in all, and its bytes."""

    @property
    def rows(self) -> int:
        return int(self.parts[:, 1].sum())

    @property
    def of_rows(self) -> int:
        return int(self.parts[:, 2].sum())

    @property
    def bytes(self) -> int:
        """Uploaded."""
        return int(self.parts[:, 3].sum())

    def among(self, entries: Collection[Entry]) -> "Step | None":
        """What concerns these objects, if anything does."""
        by_key = {entry.holding if self.per_geometry else entry.object.id: entry.object for entry in entries}
        own = self.parts[np.isin(self.parts[:, 0], list(by_key))]
        names = tuple(title_of(by_key[key]) for key in own[:_NAMED, 0].tolist())
        return replace(self, objects=names, parts=own) if names else None


def title_of(obj: Object) -> str:
    """Its name, without the characters that a terminal obeys or XML forbids."""
    return printable(obj.name) if obj.name else f"#{obj.id}"


def printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]


class _Heading(NamedTuple):
    kind: Kind
    what: str
    node: str
    label: str = ""
    per_geometry: bool = False


_Part = tuple[int, int, int, int]


class _Told:
    """A step in the making. Its parts come one by one, or in blocks."""

    def __init__(self) -> None:
        self.parts: list[_Part] = []
        self.blocks: list[Array] = []
        self._names: list[str] = []

    def name(self, objects: Iterable[Object]) -> None:
        self._names += map(title_of, itertools.islice(objects, _NAMED - len(self._names)))

    def step(self, heading: _Heading) -> Step:
        parts = np.vstack([np.array(self.parts, np.uint32).reshape(-1, 4), *self.blocks])
        return Step(**heading._asdict(), objects=tuple(self._names), parts=parts)


class PlanReader:
    """Making one brings `inventory` up to date with `plan`. `setting` says what changed for all objects."""

    def __init__(self, plan: Plan, sync: SceneSync, inventory: Inventory, setting: str = "") -> None:
        self._plan, self._sync, self._inventory = plan, sync, inventory
        self._told: defaultdict[_Heading, _Told] = defaultdict(_Told)
        self._reshaped: dict[int, None] = {}
        changes = plan.changes
        if placed := changes.get("render objects"):
            self._changes(placed, setting)
        if (derived := changes.get("derived streams")) and len(derived.reshaped):
            inventory.refresh(
                sync, sync.resolution.objects_in(sync.objects.using_geometries(derived.reshaped))
            )
        if "object records" in changes:
            self._moves(changes["object records"])
        edited = self._edits(changes["stream uploads"]) if "stream uploads" in changes else set()
        if "materials" in changes:
            for column, rows in changes["materials"].edited.items():
                self._parameters(rows, 4 * len(column.default))
        self._first_uploads(edited)
        if "textures" in changes:
            self._textures(changes["textures"])
        self._dispatches()

    def steps(self) -> list[Step]:
        """In the order of cause and effect. Their bytes add up to the plan's."""
        steps = [told.step(heading) for heading, told in self._told.items()]
        rest = Counter(self._plan.uploaded)
        for step in steps:
            rest[step.label] -= step.bytes
        at = sum(step.kind not in ("follow", "dispatch") for step in steps)
        steps[at:at] = [
            Step("upload", label, "", label, (), False, np.array([(0, 0, 0, size)]))
            for label, size in (+rest).items()
        ]
        return steps

    def _changes(self, placed: ObjectChanges, setting: str) -> None:
        inventory, sync = self._inventory, self._sync
        known = [inventory.entries.get(number) for group in placed.left for number in group.ids.tolist()]
        present = [sync.resolution.objects_in(group.slots) for group in (*placed.entered, *placed.toggled)]
        objects = sorted(
            {*(entry.object for entry in known if entry), *itertools.chain(*present)}, key=lambda obj: obj.id
        )
        before = [_state(inventory, obj) for obj in objects]
        inventory.refresh(sync, objects)
        for obj, old in zip(objects, before, strict=True):
            new = _state(inventory, obj)
            if latest := new or old:
                heading = _Heading("change", _cause(old, new, setting), objects_key(latest[1].group))
                self._add(heading, obj, (obj.id, 0, 0, 0))
            if new:
                self._reshaped[int(sync.objects.geometry[obj.slot])] = None

    def _moves(self, rows: Edited) -> None:
        slots, inventory = to_indices(rows), self._inventory
        ids, groups = inventory.slots[slots[slots < len(inventory.slots)]].T
        groups, ids = (np.pad(column, (0, len(slots) - len(ids))) for column in (groups, ids))
        for group in np.flatnonzero(np.bincount(groups)).tolist():
            heading = _Heading("edit", "transform", objects_key(group) if group else "", "transform")
            self._on_objects(heading, ids[groups == group])[:, 1::2] = 1, 4 * RECORD_WORDS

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

    def _parameters(self, materials: Array, size: int) -> None:
        shaders = set(map(self._sync.materials.shaders.__getitem__, materials.tolist()))
        size *= len(shaders)
        for usage, ids in self._drawn(materials, lambda item: item.shader in shaders):
            self._on_objects(_Heading("edit", "parameters", shader_key(usage), "parameters"), ids)[0, 3] += (
                size
            )
            size = 0

    def _first_uploads(self, edited: set[int]) -> None:
        if not self._reshaped:
            return
        writes = sorted((word, word + words) for word, words, _ in self._plan.writes)
        starts, counted = [start for start, _ in writes], set[int]()
        sorts = {sort.fans: sort.vertices for sort in self._plan.sorts}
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
        for usage, ids in self._drawn(materials, lambda item: not changed.isdisjoint(item.textures)):
            self._on_objects(_Heading("edit", "textures", textures_key(usage)), ids)

    def _drawn(self, materials: Array, test: Callable[[Drawn], bool]) -> Iterable[tuple[Usage, list[int]]]:
        """The ids of these materials' objects with an item that passes `test`, by how that item draws."""
        objects, found = self._sync.objects, dict[str, tuple[Usage, list[int]]]()
        for number in sorted(objects.ids[objects.using_materials(materials)].tolist()):
            for item in filter(test, self._inventory.entries[number].items):
                found.setdefault(item.usage.key, (item.usage, []))[1].append(number)
        return found.values()

    def _dispatches(self) -> None:
        for node, members, lists, _ in self._plan.dispatches:
            geometries = list(map(self._geometry, members.tolist()))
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
        self, kind: Kind, geometry: GeometryView, node: StreamNode, rows: int | None, size: int = 0
    ) -> None:
        stream, count, objects = self._inventory.kind(geometry, node), geometry.rows(node), self._sync.objects
        told = self._told[_Heading(kind, stream.name, stream.key, stream.label, per_geometry=True)]
        if len(told.parts) < _NAMED:
            first = objects.ids[objects.using_geometries(np.array([geometry.row]))].min()
            told.name([self._inventory.entries[int(first)].object])
        told.parts.append((self._inventory.number(geometry), count if rows is None else rows, count, size))

    def _on_objects(self, heading: _Heading, ids: list[int] | Array) -> Array:
        """Returns their parts, to be filled in."""
        parts, entries = np.zeros((len(ids), 4), np.uint32), self._inventory.entries
        parts[:, 0] = ids
        self._told[heading].blocks.append(parts)
        self._told[heading].name(entries[number].object for number in ids[:_NAMED] if number)
        return parts

    def _add(self, heading: _Heading, obj: Object, part: _Part) -> None:
        told = self._told[heading]
        if len(told.parts) < _NAMED:
            told.name([obj])
        told.parts.append(part)


_State = tuple[Entry, Holding] | None


def _state(inventory: Inventory, obj: Object) -> _State:
    entry = inventory.entries.get(obj.id)
    return entry and (entry, inventory.holdings[entry.holding])


def _cause(old: _State, new: _State, setting: str) -> str:
    if old is None or new is None:
        return "added" if new else "removed"
    (was, had), (entry, has) = old, new
    if was.shown != entry.shown:
        return "shown" if entry.shown else "hidden"
    if had.number != has.number:
        return "geometry or deformers replaced"
    if setting:
        return setting
    if [item.shader for item in was.items] != [item.shader for item in entry.items]:
        return "shaders changed"
    kept = had.buffers.keys() & has.buffers.keys()
    if had.group != has.group:
        return "kind or set of streams changed"
    if any(had.buffers[key].range != has.buffers[key].range for key in kept):
        return "topology changed"
    if was.items != entry.items:
        return "a shader's requirements or textures changed"
    return "shader code or draw settings changed"
