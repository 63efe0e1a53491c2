"""What a renderer holds, as of its last update. Keeping it costs the objects that were restructured.

Its records are immutable, so another thread may read a snapshot while frames go on.
"""

import itertools
from collections.abc import Iterable, Mapping
from threading import Lock
from typing import NamedTuple

import numpy as np
from xxhash import xxh32_hexdigest

from deltaview.core.introspection.expanded import BufferRange
from deltaview.core.scene.object import Object
from deltaview.core.update.gpu_geometry import GpuGeometry
from deltaview.core.update.items import RenderObject
from deltaview.core.update.requirements import StreamBindings
from deltaview.core.update.scene_sync import SceneSync
from deltaview.core.update.stream_graph import StreamGraph, StreamNode
from deltaview.geometry.stream import Poses
from deltaview.shaders.shader import Shader
from deltaview.shaders.texture import Texels

_REVISIONS = itertools.count(1)


class StreamKind(NamedTuple):
    """One node of a group's dirty graph. A group is all geometries of one kind with the same streams."""

    key: str
    name: str
    label: str
    """Its name in `frame.stats`."""
    domain: str
    derived: bool
    needs: tuple[str, ...]
    """Keys, like `upstream`, which also has its own."""
    upstream: frozenset[str]
    follows_objects: bool


class Usage(NamedTuple):
    """How one shader draws a group. Each mapping is from a name to the key of a stream."""

    key: str
    shader: str
    requirements: tuple[tuple[str, str], ...]
    demanded: tuple[tuple[str, str], ...]
    """By passes and AOVs."""
    tables: tuple[tuple[str, str], ...]
    """What drawing itself takes: indices, bounds and the places of instances."""


class Buffer(NamedTuple):
    stream: StreamKind
    range: BufferRange
    rows: int
    wanted: bool
    """If not, it is kept for a hidden object, and not kept up to date."""


class Holding(NamedTuple):
    """The streams of one geometry after one chain of deformers, by their keys."""

    number: int
    group: int
    kind: str
    buffers: Mapping[str, Buffer]


class Drawn(NamedTuple):
    shader: Shader
    usage: Usage
    textures: tuple[Texels, ...]


class Entry(NamedTuple):
    object: Object
    holding: int
    items: tuple[Drawn, ...]
    """None while it is hidden."""
    shown: bool


class Snapshot(NamedTuple):
    revision: int
    entries: Mapping[int, Entry]
    holdings: Mapping[int, Holding]


def objects_key(group: int) -> str:
    return f"{group}/objects"


def shader_key(usage: Usage) -> str:
    return f"{usage.key}/shader"


def textures_key(usage: Usage) -> str:
    return f"{usage.key}/textures"


class Inventory:
    def __init__(self, sync: SceneSync) -> None:
        self.revision = 0
        self.entries: dict[int, Entry] = {}
        """By object id."""
        self.holdings: dict[int, Holding] = {}
        self.slots = np.zeros((0, 2), np.uint32)
        """The id and group of the object in each slot of the transforms; zeros for one with no geometry."""
        self.numbers: dict[GpuGeometry, int] = {}
        self._shapes: dict[int, GpuGeometry] = {}
        self._slot_of: dict[int, int] = {}
        self._groups: dict[StreamGraph, int] = {}
        self._kinds: dict[StreamNode, StreamKind] = {}
        self._usages: dict[StreamBindings, Usage] = {}
        self._counter = itertools.count(1)
        self._lock = Lock()
        self.refresh(sync, sync.placed)

    def snapshot(self) -> Snapshot:
        with self._lock:
            return Snapshot(self.revision, self.entries.copy(), self.holdings.copy())

    def refresh(self, sync: SceneSync, objects: Iterable[Object]) -> None:
        """Take note of these objects as `sync` has them now, and of the shapes that they had and have."""
        with self._lock:
            self._refresh(sync, objects)
            self.revision = next(_REVISIONS)

    def group(self, shape: GpuGeometry) -> int:
        return self._groups.setdefault(shape.signature, len(self._groups) + 1)

    def kind(self, shape: GpuGeometry, node: StreamNode) -> StreamKind:
        """`node` must have memory in `shape`."""
        if node not in self._kinds:
            held = shape.held[node.index]
            needs = [self.kind(shape, need) for need in shape.signature.graph.predecessors(node)]
            key = f"{self.group(shape)}/stream/{node.name}"
            self._kinds[node] = StreamKind(
                key,
                node.name.removesuffix("@"),
                node.label,
                node.layout.domain.name.lower(),
                node.rule is not None,
                tuple(need.key for need in needs),
                frozenset([key]).union(*(need.upstream for need in needs)),
                held is not None and type(held.stream) is Poses,
            )
        return self._kinds[node]

    def _refresh(self, sync: SceneSync, objects: Iterable[Object]) -> None:
        touched: dict[GpuGeometry, None] = {}
        if (missing := len(sync.scene.transforms.parent) - len(self.slots)) > 0:
            self.slots = np.pad(self.slots, ((0, missing), (0, 0)))
        for obj in objects:
            if before := self.entries.pop(obj.id, None):
                touched[self._shapes[before.holding]] = None
                slot = self._slot_of.pop(obj.id)
                if self.slots[slot, 0] == obj.id:  # a new object may have taken it already
                    self.slots[slot] = 0
            if placed := sync.placed.get(obj):
                touched[placed.shape] = None
                self._enter(placed)
        for shape in touched:
            number = self.numbers[shape]
            if shape.is_used and sync.shapes.get(shape.key) is shape:
                self.holdings[number] = self._holding(number, shape)
            else:
                del self.holdings[number], self._shapes[number], self.numbers[shape]

    def _enter(self, placed: RenderObject) -> None:
        obj, shape = placed.object, placed.shape
        if shape not in self.numbers:
            self.numbers[shape] = number = next(self._counter)
            self._shapes[number] = shape
        items = tuple(
            Drawn(shader, self._usage(shape, match), tuple(picture.texels for picture, _ in batch.pictures))
            for shader, match, batch in (placed.items if placed.wanted else ())
        )
        self.entries[obj.id] = Entry(obj, self.numbers[shape], items, bool(placed.wanted))
        self._slot_of[obj.id] = obj.slot
        self.slots[obj.slot] = obj.id, self.group(shape)

    def _holding(self, number: int, shape: GpuGeometry) -> Holding:
        buffers = [
            Buffer(
                self.kind(shape, node),
                BufferRange.of(shape, node),
                shape.cells[node.cell + 1],
                bool(node.bit & shape.wanted),
            )
            for node in shape.signature.select(shape.live)
        ]
        kind = " + ".join(type(part).__name__ for part in (shape.geometry, *shape.deformers))
        return Holding(number, self.group(shape), kind, {buffer.stream.key: buffer for buffer in buffers})

    def _usage(self, shape: GpuGeometry, match: StreamBindings) -> Usage:
        if match not in self._usages:
            named = {*match.streams.values(), *match.demanded.values()}
            tables = {
                node.name: node
                for node in shape.signature.select(match.mask)
                if node not in named and (node.name == match.elements or not node.downstream & match.mask)
            }
            demanded = {name: node for name, node in match.demanded.items() if name not in match.streams}
            shader = match.pipeline.variant.program.name
            reads = [
                tuple((name, self.kind(shape, node).key) for name, node in nodes.items())
                for nodes in (match.streams, demanded, tables)
            ]
            key = f"{self.group(shape)}/item/{xxh32_hexdigest(repr((shader, reads)).encode())}"
            self._usages[match] = Usage(key, shader, *reads)
        return self._usages[match]
