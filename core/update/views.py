"""One object's part of a renderer's tables, for code that looks at objects one at a time."""

from typing import NamedTuple

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.update.objects import RenderObjects
from deltaview.core.update.plan import BatchKey
from deltaview.core.update.requirements import StreamBindings
from deltaview.core.update.stream_graph import StreamGraph, StreamNode
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.shaders.shader import Shader


class Item(NamedTuple):
    shader: Shader
    bindings: StreamBindings
    batch: BatchKey


class BufferRange(NamedTuple):
    """Bytes of the renderer's heap. Equal ranges are one buffer."""

    offset: int
    size: int


class GeometryView(NamedTuple):
    """A row of `GpuGeometries`. It is good until the next update."""

    objects: RenderObjects
    row: int

    @property
    def graph(self) -> StreamGraph:
        return self.objects.geometries.graph_of(self.row)

    @property
    def descriptor(self) -> GeometryDescriptor:
        return self.objects.geometries.descriptor_of(self.row)

    @property
    def nodes(self) -> list[StreamNode]:
        """Those that have buffers."""
        return [node for node in self.graph.nodes if self.buffer(node)]

    def buffer(self, node: StreamNode) -> int:
        """Its row of `Allocations`, or 0."""
        buffers = self.objects.geometries.buffers
        return int(buffers[self.row, node.index]) if node.index < buffers.shape[1] else 0

    def rows(self, node: StreamNode) -> int:
        return int(self.objects.geometries.allocations.rows[self.buffer(node)])

    def range(self, node: StreamNode) -> BufferRange:
        word = int(self.objects.geometries.allocations.word[self.buffer(node)])
        return BufferRange(4 * word, 4 * self.rows(node) * node.layout.width)

    def is_wanted(self, node: StreamNode) -> bool:
        """Whether something shown needs it, so that it is up to date."""
        return bool(self.objects.geometries.allocations.wanted[self.buffer(node)])


class ObjectView(NamedTuple):
    object: Object
    geometry: GeometryView
    items: tuple[Item, ...]
    shown: bool

    @staticmethod
    def of(objects: RenderObjects, obj: Object) -> "ObjectView | None":
        """As of the last update; `None` if the renderer holds nothing for it."""
        slot = obj.slot
        archetype = (
            objects.archetype_of(slot) if slot < len(objects.ids) and objects.ids[slot] == obj.id else None
        )
        if archetype is None:
            return None
        shaders, slots = objects.materials.shaders, np.array([slot])
        items = tuple(
            Item(shaders[objects.materials_of(archetype, item, slots)[0]], item.bindings, item.batch)
            for item in archetype.items
        )
        return ObjectView(
            obj, GeometryView(objects, int(objects.geometry[slot])), items, bool(objects.shown[slot])
        )
