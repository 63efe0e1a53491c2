"""GPU geometries: the buffers of one geometry after one chain of deformers, shared by all objects with both.

Each is a row, which holds a buffer for every node of its stream graph that an object needs. Laying many out
costs a few NumPy calls for each node, and a look at each geometry for each stream that it supplies.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any

import numpy as np

from deltaview.core.update.allocations import Allocations
from deltaview.core.update.plan import Plan
from deltaview.core.update.stream_graph import StreamGraph, StreamNode
from deltaview.core.update.tables import ONE, Table, picked, put, split_by
from deltaview.geometry.arrays import Array, is_uniform
from deltaview.geometry.base import Geometry
from deltaview.geometry.descriptor import Deformer, GeometryDescriptor
from deltaview.geometry.rows import distinct
from deltaview.geometry.source import ChangeLog, Source
from deltaview.geometry.stream import Poses
from deltaview.geometry.topology import Topology

GeometryKey = Geometry | tuple[Geometry, tuple[Deformer, ...]]
Supplier = Geometry | GeometryDescriptor
"""What has a row's streams: its descriptor or, if it is plain, its geometry."""


def is_plain(key: GeometryKey, descriptor: GeometryDescriptor) -> bool:
    """Whether it is a geometry that is drawn from its own streams, and so needs no descriptor kept."""
    return not descriptor.rules and descriptor.sources == (key,)


class GpuGeometries(Table):
    """Its users are the slots of objects."""

    columns = ("keys", "graph", "buffers", "needed")

    def __init__(self, allocations: Allocations, log: ChangeLog) -> None:
        super().__init__()
        self.keys: list[Any] = [None]
        self.graph = np.zeros(1, np.int32)
        """The `number` of its stream graph."""
        self.buffers = np.zeros((1, 1), np.int32)
        """By node index: a row of `allocations`, or 0 while no object needs the node."""
        self.needed = np.zeros((1, 1), np.int32)
        """By node index: how many objects need it, hidden ones too."""
        self.rows: dict[GeometryKey, int] = {}
        self.graphs: dict[int, StreamGraph] = {}
        self.descriptors: dict[GeometryKey, GeometryDescriptor] = {}
        """Of all but plain geometries, whose own are quick to make again."""
        self.poses = np.empty((2, 0), np.int32)
        """Each column is a slot, and the buffer of a skin's table that lists it."""
        self.allocations, self._log = allocations, log
        self._followers: dict[Source, set[int]] = {}  # the rows in `descriptors`, by each of their sources
        self._predecessors: dict[GeometryKey, int] = {}
        self._unwatched: list[Any] = []  # the sources of retired rows, which new rows may follow again

    def descriptor_of(self, row: int) -> GeometryDescriptor:
        key = self.keys[row]
        return self.descriptors.get(key) or key.descriptor()

    def graph_of(self, row: int) -> StreamGraph:
        return self.graphs[int(self.graph[row])]

    def nodes_and_buffers(self, row: int) -> Iterator[tuple[StreamNode, int]]:
        """A node that no object needs has buffer 0, or is left out."""
        return zip(self.graph_of(row).nodes, self.buffers[row].tolist(), strict=False)

    def by_graph(self, rows: Array) -> Iterator[tuple[StreamGraph, Array]]:
        return ((self.graphs[number], some) for number, some in split_by(self.graph.take(rows), rows))

    def buffers_of(self, rows: Array, nodes: Array) -> Array:
        """(nodes, rows). NumPy is fastest with the long axis last."""
        buffers: Array = self.buffers.take(rows, axis=0).T[nodes]
        return buffers

    def holding(self, buffers: Array) -> Array:
        """The rows that have any of these buffers."""
        return self.allocations.users_of(buffers, self.buffers)

    def following(self, sources: Iterable[Any]) -> set[int]:
        """The rows whose descriptors a change to these sources puts out of date."""
        rows = {self.rows[source] for source in sources if source in self.rows}
        return rows.union(*(self._followers.get(source, ()) for source in sources))

    def retire(self, rows: Iterable[int]) -> None:
        """Forget their keys. They keep their buffers until their objects leave, for new rows to take over."""
        self._predecessors = {self.keys[row]: row for row in rows}
        self._unwatched = self._forget(self._predecessors)

    def acquire(
        self,
        graph: StreamGraph,
        keys: list[GeometryKey],
        descriptors: dict[GeometryKey, GeometryDescriptor],
        slots: Array,
    ) -> Array:
        """The row of each key. A new one has no buffers yet. Those that are not plain have `descriptors`."""
        known = self.rows
        new: list[Any] = [key for key in dict.fromkeys(keys) if key not in known]
        rows = self.take(len(new))
        known.update(zip(new, rows.tolist(), strict=True))
        put(self.keys, rows, new)
        self.graph[rows], self.graphs[graph.number] = graph.number, graph
        self._log.watch([key for key in new if key not in descriptors] if descriptors else new)
        for key in filter(descriptors.__contains__, new) if descriptors else ():
            descriptor = self.descriptors[key] = descriptors[key]
            for source in descriptor.sources:
                self._followers.setdefault(source, set()).add(known[key])
            self._log.watch(descriptor.sources)
        if len(new) != len(keys):
            rows = np.fromiter(map(known.__getitem__, keys), np.int32, len(keys))
        self.add_users(rows, slots)
        return rows

    def release(self, rows: Array, slots: Array) -> None:
        """After `unrequire`."""
        unused = self.remove_users(rows, slots)
        keys = {key: row for row in unused.tolist() if self.rows.get(key := self.keys[row]) == row}
        self._unwatch(self._forget(keys))
        put(self.keys, unused, repeat(None))
        self.graph[unused] = 0

    def settle(self) -> None:
        """Call it once all objects have come and gone."""
        self._unwatch(self._unwatched)
        self._predecessors, self._unwatched = {}, []

    def require(self, rows: Array, nodes: Array, plan: Plan) -> None:
        """Count one more object that needs `nodes` of each of `rows`, and make the buffers that they lack.

        The rows have one graph. The nodes ascend, so that each comes after its needs.
        """
        if len(nodes) and (missing := nodes[-1] + 1 - self.buffers.shape[1]) > 0:
            self.buffers, self.needed = (
                np.pad(a, ((0, 0), (0, missing))) for a in (self.buffers, self.needed)
            )
        cells = self._cells(rows, nodes)
        np.add.at(self.needed.reshape(-1), cells.reshape(-1), ONE)
        lacking = self.buffers.take(cells) == 0
        graph, places = self.graph_of(rows[0]), lacking.any(axis=0).nonzero()[0]
        if not len(places):
            return
        if len(places) > 1 and (self.users.take(rows) > 1).any():  # several objects may have one geometry
            places = np.sort(places[np.unique(rows.take(places), return_index=True)[1]])
        if len(places) < len(rows):
            rows, lacking = rows.take(places), lacking[:, places]
        are_new, keys, kept = lacking.all(), picked(self.keys, rows), self.descriptors
        suppliers = [kept.get(key, key) for key in keys] if kept else keys
        topologies = _topologies(suppliers)
        for place, index in enumerate(nodes.tolist()):
            if len(some := rows if are_new else rows[lacking[place]]):
                node = graph.nodes[index]
                own = suppliers if len(some) == len(rows) else [*compress(suppliers, lacking[place].tolist())]
                theirs = topologies if own is suppliers else _topologies(own)
                if node.rule:
                    buffers = self._derived(node, some, theirs)
                elif node.of_topology:
                    buffers = self._tables(node.name, theirs, plan).repeat(len(some) // len(theirs))
                else:
                    buffers = self._supplied(node.name, own, plan)
                self.buffers[:, index][some] = buffers
                self.allocations.add_users(buffers, some)

    def unrequire(self, rows: Array, nodes: Array) -> None:
        """Count one object fewer for each of `rows`, and free what no other needs."""
        cells, needed = self._cells(rows, nodes).reshape(-1), self.needed.reshape(-1)
        np.subtract.at(needed, cells, ONE)
        cells = distinct(cells[needed.take(cells) == 0])
        freed = self.allocations.release(self.buffers.take(cells), cells // self.buffers.shape[1])
        self.buffers.put(cells, 0)
        if len(freed) and self.poses.size:
            self.poses = self.poses[:, ~np.isin(self.poses[1], freed)]

    def want(self, rows: Array, nodes: Array, change: int) -> None:
        """Count shown objects: `change` is +1 or -1."""
        buffers = self.buffers_of(rows, nodes)
        np.add.at(self.allocations.wanted, buffers.reshape(-1), np.int32(change))

    def row_counts(self, node: StreamNode, rows: Array, topologies: Sequence[Topology]) -> Array:
        """Of a derived node, given the buffers of its needs. One topology may stand for all."""
        assert node.rule is not None
        if node.like is None:
            domain = node.layout.domain
            each = [topology.count(domain) or 0 for topology in topologies]
            return np.array(each, np.int64).repeat(len(rows) // len(each))
        like: Array = self.allocations.rows.take(self.buffers[:, node.like.index][rows]).astype(np.int64)
        return like if node.rule.every == 1 else (like + (node.rule.every - 1)) // node.rule.every

    def close(self) -> None:
        self._log.unwatch(self._forget(dict(self.rows)))

    def _cells(self, rows: Array, nodes: Array) -> Array:
        width = self.buffers.shape[1]
        cells: Array = nodes[:, None] + (rows.item() * width if len(rows) == 1 else rows * np.intp(width))
        return cells

    def _tables(self, name: str, topologies: Sequence[Any], plan: Plan) -> Array:
        if name == "fans":
            unedited = [each.triangles for each in topologies if not each.is_edited]
            if len(fans := self.allocations.sorted_on_device(unedited, plan)) == len(topologies):
                return fans
        return self.allocations.mirror([each.table(name) for each in topologies], plan)

    def _supplied(self, name: str, suppliers: Sequence[Supplier], plan: Plan) -> Array:
        streams, allocations = [each.stream(name) for each in suppliers], self.allocations
        buffers = allocations.mirror(streams, plan)
        if type(streams[0]) is Poses:
            new = {buffer: s.array for buffer, s in zip(buffers.tolist(), streams, strict=True)}
            pairs = [
                np.broadcast_arrays(slots.ravel(), b) for b, slots in new.items() if not allocations.users[b]
            ]
            self.poses = np.concatenate([self.poses, *pairs], axis=1, dtype=np.int32)
        return buffers

    def _derived(self, node: StreamNode, rows: Array, topologies: Sequence[Topology]) -> Array:
        counts, allocations = self.row_counts(node, rows, topologies), self.allocations
        if self._predecessors:
            pairs = zip(rows.tolist(), counts.tolist(), strict=True)
            buffers = np.array([self._inherited(node, row, count) for row, count in pairs], np.int32)
            buffers[buffers == 0] = created = allocations.create(counts[buffers == 0], node.layout.width)
        else:
            buffers = created = allocations.create(counts, node.layout.width)
        allocations.dirty[created] = True
        return buffers

    def _inherited(self, node: StreamNode, row: int, count: int) -> int:
        """The predecessor's buffer of an equal node that was derived from the very same buffers, or 0."""
        old = self._predecessors.get(self.keys[row])
        if old is None:
            return 0
        had, has = self.buffers[old].tolist(), self.buffers[row].tolist()
        needs = [has[need.index] if need else 0 for need in node.needs]
        for other, buffer in self.nodes_and_buffers(old):
            alike = buffer and other.layout == node.layout and self.allocations.rows[buffer] == count
            if alike and needs == [had[n.index] if n else 0 for n in other.needs] and other.rule == node.rule:
                return 0 if buffer in has else buffer
        return 0

    def _forget(self, keys: dict[GeometryKey, int]) -> list[Any]:
        """Returns the sources that they followed."""
        sources: list[Any] = []
        for key, row in keys.items():
            del self.rows[key]
            descriptor = self.descriptors.pop(key, None)
            sources += descriptor.sources if descriptor else (key,)
            for source in set(descriptor.sources) if descriptor else ():
                self._followers[source].remove(row)
                if not self._followers[source]:
                    del self._followers[source]
        return sources

    def _unwatch(self, sources: list[Any]) -> None:
        self._log.unwatch(each for each in sources if each not in self.rows and each not in self._followers)


def _topologies(suppliers: Sequence[Supplier]) -> list[Topology]:
    """That of each, or just one if they all share it."""
    topologies = [each.topology for each in suppliers]
    return topologies[:1] if is_uniform(topologies) else topologies
