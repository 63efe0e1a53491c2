"""A plan as a chain of steps, from each edit to the uploads and dispatches that it caused.

Reading a plan costs what the plan holds, and a look at each object whose shader or texture it edits.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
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
from deltaview.core.update.allocations import Allocation
from deltaview.core.update.gpu_geometry import GpuGeometry
from deltaview.core.update.items import RenderObject
from deltaview.core.update.plan import Plan
from deltaview.core.update.scene_sync import SceneSync
from deltaview.core.update.stream_graph import StreamNode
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


class Reading:
    """Making one brings `inventory` up to date with `plan`. `setting` says what changed for all objects."""

    def __init__(self, plan: Plan, sync: SceneSync, inventory: Inventory, setting: str = "") -> None:
        self._plan, self._sync, self._inventory = plan, sync, inventory
        self._told: defaultdict[_Heading, _Told] = defaultdict(_Told)
        self._reshaped: dict[GpuGeometry, None] = {}
        self._moved = False
        if plan.restructured:
            self._changes(setting)
        for resident, rows in plan.edits:
            if resident is sync.transforms:
                self._moves(resident, rows)
            else:
                self._edit(resident, rows)
        self._first_uploads()
        if "texture" in plan.uploaded:
            self._textures()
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

    def _changes(self, setting: str) -> None:
        inventory, objects = self._inventory, self._plan.restructured
        before = [_state(inventory, obj) for obj in objects]
        inventory.refresh(self._sync, objects)
        for obj, old in zip(objects, before, strict=True):
            new = _state(inventory, obj)
            if latest := new or old:
                heading = _Heading("change", _cause(old, new, setting), objects_key(latest[1].group))
                self._add(heading, obj, (obj.id, 0, 0, 0))
            if new:
                self._reshaped[self._sync.placed[obj].shape] = None

    def _moves(self, resident: Allocation, rows: Edited | None) -> None:
        self._moved, table, inventory = True, resident.stream.array, self._inventory
        slots = np.arange(len(table)) if rows is None else to_indices(rows)
        ids, groups = inventory.slots[slots[slots < len(inventory.slots)]].T
        groups, ids = (np.pad(column, (0, len(slots) - len(ids))) for column in (groups, ids))
        for group in np.flatnonzero(np.bincount(groups)).tolist():
            heading = _Heading("edit", "transform", objects_key(group) if group else "", "transform")
            self._on_objects(heading, ids[groups == group])[:, 1::2] = 1, table[0].nbytes

    def _edit(self, resident: Allocation, rows: Edited | None) -> None:
        """Bytes count for the first user of a shared stream."""
        stream = resident.stream
        count = len(stream.array) if rows is None else len(rows)
        size = count * stream.layout.width * 4
        placed = []
        for user, part in resident.users:
            if type(user) is RenderObject:
                placed.append(user)
            elif type(user) is GpuGeometry:
                for node in user.signature.select(part):
                    self._on_shape("edit", user, node, count, size)
                    size = 0
        for usage, ids in self._drawn(placed, lambda item: item.shader._state.block is stream):
            self._on_objects(_Heading("edit", "parameters", shader_key(usage), stream.label), ids)[0, 3] += (
                size
            )
            size = 0

    def _first_uploads(self) -> None:
        if not self._reshaped:
            return
        edited = {resident for resident, _ in self._plan.edits}
        written = {word: values.nbytes for word, values in self._plan.writes}
        new, sorts = set(written), {sort.fans: sort.vertices for sort in self._plan.sorts}
        for shape in self._reshaped:
            for node in shape.signature.select(shape.live):
                resident = shape.held[node.index]
                if resident and resident.word in new and resident not in edited:
                    self._on_shape("upload", shape, node, None, written.pop(resident.word, 0))
                elif resident and resident.word in sorts:
                    self._on_shape("dispatch", shape, node, sorts.pop(resident.word))

    def _textures(self) -> None:
        """The bytes are counted for all textures together."""
        pictures, users = self._plan.pictures, self._sync._pictures.users
        changed = {picture.texels for picture in pictures}
        placed = {
            user for picture in pictures for user in users.get(picture, ()) if isinstance(user, RenderObject)
        }
        for usage, ids in self._drawn(placed, lambda item: not changed.isdisjoint(item.textures)):
            self._on_objects(_Heading("edit", "textures", textures_key(usage)), ids)

    def _drawn(
        self, users: Iterable[RenderObject], test: Callable[[Drawn], bool]
    ) -> Iterable[tuple[Usage, list[int]]]:
        """The ids of the objects with an item that passes `test`, by how that item draws."""
        found: dict[str, tuple[Usage, list[int]]] = {}
        for number in sorted([user.object._id for user in users]):
            for item in filter(test, self._inventory.entries[number].items):
                found.setdefault(item.usage.key, (item.usage, []))[1].append(number)
        return found.values()

    def _dispatches(self) -> None:
        for dispatch in self._plan.dispatches:
            node = dispatch.node
            for shape, need in self._followers(node, dispatch.whole):
                self._on_shape("follow", shape, need, None)
            for shape in dispatch.whole:
                self._on_shape("dispatch", shape, node, None)
            for shape, rows in dispatch.partial:
                self._on_shape("dispatch", shape, node, len(rows))

    def _followers(
        self, node: StreamNode, shapes: Collection[GpuGeometry]
    ) -> Iterator[tuple[GpuGeometry, StreamNode]]:
        for need in filter(None, node.needs) if self._moved and shapes else ():
            if self._inventory.kind(next(iter(shapes)), need).follows_objects:
                yield from ((shape, need) for shape in shapes if shape not in self._reshaped)

    def _on_shape(
        self, kind: Kind, shape: GpuGeometry, node: StreamNode, rows: int | None, size: int = 0
    ) -> None:
        stream = self._inventory.kind(shape, node)
        heading = _Heading(kind, stream.name, stream.key, stream.label, per_geometry=True)
        count, first = shape.cells[node.cell + 1], shape.users[0].object
        self._add(
            heading, first, (self._inventory.numbers[shape], count if rows is None else rows, count, size)
        )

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
