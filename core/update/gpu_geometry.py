"""Shapes: a geometry's streams on the device after one chain of deformers, shared by all objects with both.

Laying a shape out costs its nodes. What is the same as before, under any name, stays where it is.
"""

from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING

from deltaview.core.update.allocations import Allocation, Allocations
from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import Plan
from deltaview.core.update.stream_graph import StreamGraph, StreamNode
from deltaview.geometry.base import Geometry
from deltaview.geometry.descriptor import Deformer, GeometryDescriptor
from deltaview.geometry.index_buffer import build_adjacency
from deltaview.geometry.rows import Rows
from deltaview.geometry.source import Source
from deltaview.geometry.topology import Faces

if TYPE_CHECKING:
    from deltaview.core.update.items import RenderObject

GeometryKey = Geometry | tuple[Geometry, tuple[Deformer, ...]]
_CELL = array("I", (0, 0))


class GpuGeometry:
    __slots__ = (
        *("_masks", "_user", "_users", "cells", "deformers", "dirty", "geometry", "held", "key"),
        *("last_edit", "live", "descriptor", "signature", "sources", "wanted"),
    )

    def __init__(self, key: GeometryKey, signature: StreamGraph) -> None:
        self.key, self.signature = key, signature
        self.geometry, self.deformers = key if isinstance(key, tuple) else (key, ())
        self.descriptor: GeometryDescriptor | None = None
        """Kept where it is costly to make again."""
        self.sources: tuple[Source, ...] = ()
        """What it watches for changes of structure; none while it is out of date."""
        self.wanted = 0
        self.live = 0
        """The nodes that have memory: those that are wanted, and those that hidden objects had."""
        self.dirty = 0
        self.cells = _CELL * (len(signature.nodes) + 1)
        """A first word and a row count for each node, after those of `ABSENT`."""
        self.held: list[Allocation | None] = [None] * len(signature.nodes)
        """By node index, for sources."""
        self.last_edit: tuple[object, dict[StreamNode, Rows | None]] | None = None
        # Most shapes have one object. Any others are listed, and counted by the nodes that they need.
        self._user: RenderObject | None = None
        self._users: dict[RenderObject, None] | None = None
        self._masks: dict[int, int] | None = None

    @property
    def users(self) -> list["RenderObject"]:
        return [*([self._user] if self._user else ()), *(self._users or ())]

    @property
    def is_used(self) -> bool:
        return bool(self._user or self._users)

    def join(self, placed: "RenderObject") -> None:
        if self._user is None:
            self._user = placed
        else:
            if self._users is None or self._masks is None:
                self._users, self._masks = {}, {}
            self._users[placed] = None
            self._masks[placed.mask] = self._masks.get(placed.mask, 0) + 1

    def leave(self, placed: "RenderObject") -> None:
        """Call it before the object's mask changes."""
        if self._user is placed:
            self._user = None
        elif self._users and self._masks:
            del self._users[placed]
            if remaining := self._masks.pop(placed.mask) - 1:
                self._masks[placed.mask] = remaining

    def aggregate(self) -> bool:
        """Work out `wanted`, and return whether any of its objects is hidden."""
        self.wanted = self._user.mask if self._user else 0
        hidden = bool(self._user) and not self.wanted
        for mask in self._masks or ():
            self.wanted |= mask
            hidden |= not mask
        return hidden

    def abandon(self) -> None:
        """Cut its cycles, so that nothing waits for the collector."""
        for placed in self.users:
            placed.held = ()
        self._user, self._users, self.held = None, None, []

    def pad(self) -> None:
        """Make room for the nodes that the signature has gained."""
        missing = len(self.signature.nodes) - len(self.held)
        self.held += [None] * missing
        self.cells += _CELL * missing


class Layouts:
    """Gives shapes the memory that their requirements call for."""

    def __init__(self, heap: Heap, residents: Allocations) -> None:
        self._heap, self._residents = heap, residents

    def lay_out(
        self, changes: Iterable[tuple[GpuGeometry, StreamGraph, GeometryDescriptor, bool]], plan: Plan
    ) -> None:
        """Each change has a shape's present signature and recipe, and says whether the recipe is new."""
        alike: dict[
            tuple[StreamGraph, int], list[tuple[GpuGeometry, GeometryDescriptor, GpuGeometry | None]]
        ] = {}
        for shape, signature, descriptor, renewed in changes:
            before = (
                self._retire(shape, signature)
                if renewed and (shape.live or shape.signature is not signature)
                else None
            )
            woken = shape.wanted
            shape.aggregate()
            if shape.live and self._residents.waiting:
                for node in signature.select(shape.wanted & ~woken & shape.live):
                    if resident := shape.held[node.index]:
                        self._residents.wake(resident)
            if len(shape.held) < len(signature.nodes):
                shape.pad()
            key = signature, shape.wanted & ~shape.live
            (alike.get(key) or alike.setdefault(key, [])).append((shape, descriptor, before))
        # Node by node, so that new streams lie side by side and are uploaded as one copy.
        for (signature, new), work in alike.items():
            for node in signature.select(new):
                (self._add_derived if node.rule else self._add_source)(node, work, plan)
            for shape, _, before in work:
                shape.live |= new
                if before is not None:
                    self.free(before, before.live)
                if shape.live != shape.wanted:
                    self.shrink(shape)

    def _add_source(
        self,
        node: StreamNode,
        work: list[tuple[GpuGeometry, GeometryDescriptor, GpuGeometry | None]],
        plan: Plan,
    ) -> None:
        name, index, bit, cell, acquire = node.name, node.index, node.bit, node.cell, self._residents.acquire
        if name == "fans":
            build_adjacency(
                [
                    descriptor.topology.triangles
                    for _, descriptor, _ in work
                    if isinstance(descriptor.topology, Faces)
                ]
            )
        topology = None
        for shape, descriptor, _ in work:
            if descriptor.topology is not topology:
                stream = descriptor.streams.get(name) or descriptor.stream(name)
                topology = descriptor.topology if node.of_topology else None
            resident = shape.held[index] = acquire(stream, shape, bit, plan)
            shape.cells[cell], shape.cells[cell + 1] = resident.word, len(stream.array)

    def _add_derived(
        self,
        node: StreamNode,
        work: list[tuple[GpuGeometry, GeometryDescriptor, GpuGeometry | None]],
        plan: Plan,
    ) -> None:
        assert node.rule is not None
        like, every, cell, (domain, width, _) = node.like, node.rule.every, node.cell, node.layout
        for shape, descriptor, before in work:
            cells = shape.cells
            rows = cells[cell + 1] = (
                -(-cells[like.cell + 1] // every) if like else descriptor.topology.count(domain) or 0
            )
            if before is None or not _inherit(shape, node, before):
                cells[cell] = self._heap.allocate(rows * width)
                shape.dirty |= node.bit

    def shrink(self, shape: GpuGeometry) -> None:
        """Free what is no longer wanted, unless a hidden object may want it back."""
        if not shape.aggregate():
            self.free(shape, shape.live & ~shape.wanted)

    def free(self, shape: GpuGeometry, mask: int) -> None:
        cells = shape.cells
        for node in shape.signature.select(mask):
            if resident := shape.held[node.index]:
                self._residents.release(resident, shape, node.bit)
                shape.held[node.index] = None
            else:
                self._heap.free(cells[node.cell], cells[node.cell + 1] * node.layout.width)
            cells[node.cell] = cells[node.cell + 1] = 0
        shape.live &= ~mask
        shape.dirty &= ~mask
        shape.last_edit = None

    def _retire(self, shape: GpuGeometry, signature: StreamGraph) -> GpuGeometry:
        """Move all that the shape holds to a stand-in, from which the new layout takes what it can."""
        before = GpuGeometry(shape.key, signature)
        for name in ("signature", "cells", "held", "live", "dirty", "last_edit"):
            blank = getattr(before, name)
            setattr(before, name, getattr(shape, name))
            setattr(shape, name, blank)
        for resident in set(before.held):
            if resident:
                resident.rename(shape, before)
        return before


def _inherit(shape: GpuGeometry, node: StreamNode, before: GpuGeometry) -> bool:
    """Take over the memory of an equal node that was derived from the very same memory."""

    def inputs(owner: GpuGeometry, of: StreamNode) -> list[int]:
        return [owner.cells[need.cell] if need else 0 for need in of.needs]

    for old in before.signature.select(before.live):
        same = (old.rule, old.layout, before.cells[old.cell + 1]) == (
            node.rule,
            node.layout,
            shape.cells[node.cell + 1],
        )
        if same and inputs(before, old) == inputs(shape, node):
            shape.cells[node.cell] = before.cells[old.cell]
            shape.dirty |= node.bit if before.dirty & old.bit else 0
            before.live &= ~old.bit
            return True
    return False
