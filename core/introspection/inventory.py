"""What a renderer holds, as of its last update. Keeping it costs the objects that were restructured.

Its records are immutable, so another thread may read a snapshot while frames go on.
"""

import itertools
from collections.abc import Iterable, Mapping
from threading import Lock
from typing import NamedTuple

import numpy as np
from xxhash import xxh32_hexdigest

from deltaview.core.introspection.expanded import object_views
from deltaview.core.scene.object import Object
from deltaview.core.update.geometries import GeometryKey
from deltaview.core.update.materials import textures_of
from deltaview.core.update.requirements import StreamBindings
from deltaview.core.update.scene_sync import SceneSync
from deltaview.core.update.stream_graph import StreamGraph, StreamNode
from deltaview.core.update.views import BufferRange, GeometryView, ObjectView
from deltaview.geometry.stream import Poses
from deltaview.shaders.shader import Shader
from deltaview.shaders.texture import Texels

_REVISIONS = itertools.count(1)


class StreamKind(NamedTuple):
    """One node of a group's stream graph. A group is all geometries of one kind with the same streams."""

    key: str
    name: str
    label: str
    """Its name in `frame.stats`."""
    domain: str
    derived: bool
    needs: tuple[str, ...]
    """The keys of the streams that it is derived from directly."""
    upstream: frozenset[str]
    """Its own key, and those of all streams that it is derived from."""
    follows_objects: bool
    """Whether it lists objects, as a skin's joints do, and so changes when they move."""


class ItemKind(NamedTuple):
    """How one shader draws a group. Each mapping is from a name to the key of a stream."""

    key: str
    shader: str
    requirements: tuple[tuple[str, str], ...]
    demanded: tuple[tuple[str, str], ...]
    """What passes and AOVs need beyond the shader's requirements."""
    tables: tuple[tuple[str, str], ...]
    """What drawing itself takes: indices, bounds and the places of instances."""


class StreamBuffer(NamedTuple):
    stream: StreamKind
    range: BufferRange
    rows: int
    wanted: bool
    """If not, it is kept for a hidden object, and not kept up to date."""
    follows: Mapping[int, str]
    """For a table of objects, such as a skin's joints: the `lineage` of those."""


class GeometryEntry(NamedTuple):
    """The streams of one geometry after one chain of deformers, by their keys."""

    number: int
    row: int
    """Of `GpuGeometries`."""
    group: int
    kind: str
    buffers: Mapping[str, StreamBuffer]


class ItemEntry(NamedTuple):
    shader: Shader
    usage: ItemKind
    textures: tuple[Texels, ...]


class ObjectEntry(NamedTuple):
    object: Object
    geometry: int
    items: tuple[ItemEntry, ...]
    """Empty while it is hidden."""
    shown: bool


class Snapshot(NamedTuple):
    entries: Mapping[int, ObjectEntry]
    geometries: Mapping[int, GeometryEntry]


def title_of(obj: Object) -> str:
    """Its name, without the characters that a terminal obeys or XML forbids."""
    return printable(obj.name) if obj.name else f"#{obj.id}"


def printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]


def lineage(objects: Iterable[Object]) -> dict[int, str]:
    """The titles, by id, of all whose transforms place these: themselves and their ancestors."""
    titles: dict[int, str] = {}
    for obj in objects:
        for each in itertools.takewhile(lambda each: each.id not in titles, obj.ancestry()):
            titles[each.id] = title_of(each)
    return titles


def objects_key(group: int) -> str:
    return f"{group}/objects"


def shader_key(usage: ItemKind) -> str:
    return f"{usage.key}/shader"


def textures_key(usage: ItemKind) -> str:
    return f"{usage.key}/textures"


class Inventory:
    def __init__(self, sync: SceneSync) -> None:
        self.revision = 0
        self.entries: dict[int, ObjectEntry] = {}
        """By object id."""
        self.geometries: dict[int, GeometryEntry] = {}
        self.slots = np.zeros((0, 2), np.uint32)
        """The id and group of the object in each slot of the transforms; zeros for one with no geometry."""
        self.numbers: dict[GeometryKey, int] = {}
        self._keys: dict[int, GeometryKey] = {}
        self._groups: dict[StreamGraph, int] = {}
        self._kinds: dict[StreamNode, StreamKind] = {}
        self._usages: dict[StreamBindings, ItemKind] = {}
        self._counter = itertools.count(1)
        self._lock = Lock()
        self.refresh(sync, [view.object for view in object_views(sync)])

    def snapshot(self) -> Snapshot:
        with self._lock:
            return Snapshot(self.entries.copy(), self.geometries.copy())

    def refresh(self, sync: SceneSync, objects: Iterable[Object]) -> None:
        """Take note of these objects as `sync` has them now, and of the geometries that they had and have."""
        with self._lock:
            self._refresh(sync, objects)
            self.revision = next(_REVISIONS)

    def group(self, geometry: GeometryView) -> int:
        return self._groups.setdefault(geometry.graph, len(self._groups) + 1)

    def number(self, geometry: GeometryView) -> int:
        return self.numbers[geometry.objects.geometries.keys[geometry.row]]

    def kind(self, geometry: GeometryView, node: StreamNode) -> StreamKind:
        """`node` must have memory in `geometry`."""
        if node not in self._kinds:
            held = geometry.objects.geometries.allocations.streams[geometry.buffer(node)]
            needs = [self.kind(geometry, need) for need in geometry.graph.graph.predecessors(node)]
            key = f"{self.group(geometry)}/stream/{node.name}"
            self._kinds[node] = StreamKind(
                key,
                node.name.removesuffix("@"),
                node.label,
                node.layout.domain.name.lower(),
                node.rule is not None,
                tuple(need.key for need in needs),
                frozenset([key]).union(*(need.upstream for need in needs)),
                type(held) is Poses,
            )
        return self._kinds[node]

    def _refresh(self, sync: SceneSync, objects: Iterable[Object]) -> None:
        touched: dict[GeometryKey, None] = {}
        if (missing := len(sync.scene.table) - len(self.slots)) > 0:
            self.slots = np.pad(self.slots, ((0, missing), (0, 0)))
        for obj in objects:
            if before := self.entries.pop(obj.id, None):
                touched[self._keys[before.geometry]] = None
                if self.slots[obj.slot, 0] == obj.id:  # a new object may have taken it already
                    self.slots[obj.slot] = 0
            if view := sync.view_of(obj):
                touched[self._enter(view)] = None
        for key in touched:
            number, row = self.numbers[key], sync.geometries.rows.get(key)
            if row is None:
                del self.geometries[number], self._keys[number], self.numbers[key]
            else:
                self.geometries[number] = self._geometry_entry(
                    sync, number, key, GeometryView(sync.objects, row)
                )

    def _enter(self, view: ObjectView) -> GeometryKey:
        obj, geometry = view.object, view.geometry
        key: GeometryKey = geometry.objects.geometries.keys[geometry.row]
        if key not in self.numbers:
            self.numbers[key] = number = next(self._counter)
            self._keys[number] = key
        items = tuple(
            ItemEntry(shader, self._usage(geometry, bindings), _texels_of(shader, bindings))
            for shader, bindings, _ in (view.items if view.shown else ())
        )
        self.entries[obj.id] = ObjectEntry(obj, self.numbers[key], items, view.shown)
        self.slots[obj.slot] = obj.id, self.group(geometry)
        return key

    def _geometry_entry(
        self, sync: SceneSync, number: int, key: GeometryKey, geometry: GeometryView
    ) -> GeometryEntry:
        buffers = {}
        for node in geometry.nodes:
            stream, follows = self.kind(geometry, node), {}
            if stream.follows_objects:
                slots = sync.allocations.streams[geometry.buffer(node)].array
                follows = lineage(filter(None, sync.scene.table.objects(slots.reshape(-1))))
            place = geometry.range(node), geometry.rows(node), geometry.is_wanted(node)
            buffers[stream.key] = StreamBuffer(stream, *place, follows)
        parts = (key[0], *key[1]) if isinstance(key, tuple) else (key,)
        kind = " + ".join(type(part).__name__ for part in parts)
        return GeometryEntry(number, geometry.row, self.group(geometry), kind, buffers)

    def _usage(self, geometry: GeometryView, bindings: StreamBindings) -> ItemKind:
        if bindings not in self._usages:
            named = {*bindings.streams.values(), *bindings.demanded.values()}
            tables = {
                node.name: node
                for node in geometry.graph.select(bindings.mask)
                if node not in named
                and (node.name == bindings.elements or not node.downstream & bindings.mask)
            }
            demanded = {
                name: node for name, node in bindings.demanded.items() if name not in bindings.streams
            }
            shader = bindings.pipeline.variant.program.name
            reads = [
                tuple((name, self.kind(geometry, node).key) for name, node in nodes.items())
                for nodes in (bindings.streams, demanded, tables)
            ]
            key = f"{self.group(geometry)}/item/{xxh32_hexdigest(repr((shader, reads)).encode())}"
            self._usages[bindings] = ItemKind(key, shader, *reads)
        return self._usages[bindings]


def _texels_of(shader: Shader, bindings: StreamBindings) -> tuple[Texels, ...]:
    return tuple(key.texels for key, _ in textures_of(shader, bindings.pipeline.variant))
