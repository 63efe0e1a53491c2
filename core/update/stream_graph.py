"""The graph of a geometry's streams, built once for all geometries of the same kind with the same streams.

It is the inside of the dependency graph's node "derived streams". Each stream's reachability is taken from
networkx once, and kept as a bit mask and as a matrix.
"""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import FACES, GeometryDescriptor, Reach, Rule, nothing, registered
from deltaview.geometry.stream import Domain, Layout, Stream
from deltaview.shaders.compiler import Module
from deltaview.shaders.kernel import kernel_constants, kernel_module, with_connectivity


class MissingStreamError(Exception):
    """Internal: `args` is the chain from the stream that was asked for to the one that is lacking."""


@dataclass(slots=True, eq=False)
class StreamNode:
    """One stream: a source, or derived by `rule` from `needs`, in which `None` is an absent optional one."""

    name: str
    label: str
    layout: Layout
    index: int
    rule: Rule | None = None
    needs: tuple["StreamNode | None", ...] = ()
    like: "StreamNode | None" = None
    """The node whose rows it counts; otherwise the topology counts its domain."""
    of_topology: bool = False
    """Whether it is a table of the topology's own, and so the same for all that share that."""
    level: int = 0
    """The longest path from a source. Nodes of one level can be derived at once."""
    upstream: int = 0
    """A mask of it and all that it needs."""
    downstream: int = 0
    """A mask of all that an edit to it may reach."""
    bit: int = field(init=False)
    reaches: list[tuple["StreamNode", Reach]] = field(init=False)
    """The needs whose edits reach it, and how far."""
    _kernel: tuple[Module, dict[str, int]] | None = None

    def __post_init__(self) -> None:
        self.bit = 1 << self.index
        # A node with a row for each corner has the tables of `Faces` after its rule's needs.
        pairs = zip(self.needs, (*(self.rule.needs if self.rule else ()), *FACES), strict=False)
        self.reaches = [
            (source, need.reach) for source, need in pairs if source and need.reach is not nothing
        ]

    @property
    def kernel(self) -> tuple[Module, dict[str, int]]:
        """What derives it, and the constants that specialise that for its layouts."""
        if self._kernel is None:
            assert self.rule is not None
            layouts = [need.layout if need else None for need in self.needs]
            self._kernel = kernel_module(self.rule), kernel_constants(self.rule, self.layout, layouts)
        return self._kernel


_numbers = itertools.count(1)


class StreamGraph:
    """Nodes are added as requirements call for them, each after its needs, and never removed."""

    def __init__(self) -> None:
        import networkx as nx

        self.graph: nx.DiGraph[StreamNode] = nx.DiGraph()
        self.nodes: list[StreamNode] = []
        self.number = next(_numbers)
        self.bindings: dict[Hashable, Any] = {}
        """How shaders draw it, as requirements.py has worked out."""
        self._reaches: Array | None = None
        self._registered: dict[str, object] = {}  # for each name that was looked up, its registered rule
        self._named: dict[str, StreamNode] = {}
        self._selections: dict[int, list[StreamNode]] = {}

    def node(
        self, descriptor: GeometryDescriptor, name: str, rule: Rule | None = None, path: tuple[str, ...] = ()
    ) -> StreamNode:
        """The node for `name`, as `descriptor` or `rule` has it. Raises `MissingStreamError`."""
        if name in self._named:
            return self._named[name]
        self._registered.setdefault(name, registered.get(name))
        found = rule or descriptor.find(name)
        if found is None or name in path:
            raise MissingStreamError(*path, name)
        if isinstance(found, str):
            node = self.node(descriptor, found, None, (*path, name))
        elif isinstance(found, Stream):
            shared = found is descriptor.topology.table(name)
            node = self._add(StreamNode(name, found.label, found.layout, len(self.nodes), of_topology=shared))
        else:
            node = self._derive(descriptor, name, found, (*path, name))
        self._named[name] = node
        return node

    def optional(
        self, descriptor: GeometryDescriptor, name: str, path: tuple[str, ...] = ()
    ) -> StreamNode | None:
        try:
            return self.node(descriptor, name, None, path)
        except MissingStreamError:
            return None

    @property
    def is_outdated(self) -> bool:
        """Whether a rule has been registered under a name that it has looked up."""
        return any(registered.get(name) is not rule for name, rule in self._registered.items())

    @property
    def reaches(self) -> Array:
        """Row i says which nodes are derived from node i, directly or not."""
        if self._reaches is None:
            self._reaches = np.array([[bool(a.downstream & b.bit) for b in self.nodes] for a in self.nodes])
        return self._reaches

    def known(self, name: str) -> StreamNode | None:
        return self._named.get(name)

    def select(self, mask: int) -> list[StreamNode]:
        """The nodes in `mask`, each after its needs."""
        nodes = self._selections.get(mask)
        if nodes is None:
            nodes = self._selections[mask] = [node for node in self.nodes if node.bit & mask]
        return nodes

    def _derive(
        self, descriptor: GeometryDescriptor, name: str, rule: Rule, path: tuple[str, ...]
    ) -> StreamNode:
        rule = with_connectivity(rule)
        needs = self._needs(descriptor, rule, path)
        like = self.node(descriptor, rule.like) if rule.like else None
        domains = {need.layout.domain for need in needs if need} - {Domain.TABLE}
        if like:
            domain = like.layout.domain if rule.every == 1 else Domain.TABLE
        elif rule.domain is not None:
            domain = rule.domain
        elif domains == {Domain.INSTANCE}:
            domain, like = Domain.INSTANCE, next(n for n in needs if n and n.layout.domain is Domain.INSTANCE)
        else:
            domain = Domain.CORNER if len(domains) > 1 else next(iter(domains), Domain.VERTEX)
        apart = Domain.INSTANCE in domains or (
            domains & {Domain.CELL, Domain.EDGE} and len(domains | {domain}) > 1
        )
        if like is None and (descriptor.topology.count(domain) is None or apart):
            raise MissingStreamError(*path, f"rows per {domain.name.lower()} for all that it needs")
        kernel_module(rule)  # a kernel that does not compile is refused before anything changes
        layout = Layout(domain, rule.width or (like.layout.width if like else 0), rule.integer)
        if domain is Domain.CORNER and descriptor.find("index") is not None:  # to find each corner's vertex
            needs += self._needs(descriptor, Rule("", FACES, 0), path)
        return self._add(StreamNode(name, rule.label or name, layout, len(self.nodes), rule, needs, like))

    def _needs(
        self, descriptor: GeometryDescriptor, rule: Rule, path: tuple[str, ...]
    ) -> tuple[StreamNode | None, ...]:
        return tuple(
            self.optional(descriptor, need.node, path)
            if need.optional
            else self.node(descriptor, need.node, None, path)
            for need in rule.needs
        )

    def _add(self, node: StreamNode) -> StreamNode:
        import networkx as nx

        self.nodes.append(node)
        self.graph.add_node(node)
        self.graph.add_edges_from((need, node) for need in node.needs if need)
        node.level = max((need.level + 1 for need in self.graph.predecessors(node)), default=0)
        node.upstream = node.bit
        for ancestor in nx.ancestors(self.graph, node):
            node.upstream |= ancestor.bit
        for source, _ in node.reaches:
            for other in self.nodes:
                if other is source or other.downstream & source.bit:
                    other.downstream |= node.bit
        self._selections.clear()
        self._reaches = None
        return node
