"""The dependency graph that drives an update. It knows nothing of rendering.

Its nodes are kinds of data, never single objects, so its size does not follow the scene's. Its roots are the
kinds of source in a change log. networkx gives the order once; an update then runs only the nodes that an
edit reaches, and each hands its own dirty rows on.
"""

from typing import TYPE_CHECKING, Any

from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import NO_ROWS, merged
from deltaview.geometry.source import ChangeLog

if TYPE_CHECKING:
    import networkx as nx

Changes = dict[str, Any]
"""What is dirty, by name: for a root its entries in the log, and for a node what its `update` returned."""


class Node:
    name: str
    inputs: tuple[str, ...] = ()
    """The nodes that it follows from. Any other name is a root: a `Source.kind`."""
    outputs: tuple[str, ...] = ()
    """What must come after it without naming it as an input, such as a root to whose sources it writes."""

    def update(self, changes: Changes, plan: Any) -> object:
        """Called if any input is in `changes`. Returns what is dirty in it; `None` stops the change here."""
        raise NotImplementedError


class Revision(Node):
    """Stands for a result that is made on demand and kept, which is good while `number` stays the same."""

    def __init__(self, name: str, *inputs: str) -> None:
        self.name, self.inputs, self.number = name, inputs, 0

    def update(self, changes: Changes, plan: Any) -> object:
        self.number += 1
        return True


class DependencyGraph:
    def __init__(self) -> None:
        self.log = ChangeLog()
        self.nodes: dict[str, Node] = {}
        self._order: list[tuple[str, Node | None, frozenset[str]]] = []

    def add(self, *nodes: Node) -> None:
        """A node takes the place of any that has its name."""
        self.nodes.update({node.name: node for node in nodes})
        self._order = []

    def close(self) -> None:
        """Nodes may refer to the graph, and that cycle would keep all that they hold."""
        self.nodes.clear()
        self._order = []

    def digraph(self) -> "nx.DiGraph[str]":
        import networkx as nx  # which takes a fifth of a second

        graph: nx.DiGraph[str] = nx.DiGraph()
        for name, node in self.nodes.items():
            graph.add_node(name)
            graph.add_edges_from((source, name) for source in node.inputs)
            graph.add_edges_from((name, target) for target in node.outputs)
        return graph

    def preview(self, name: str, plan: Any) -> object:
        """Run one node, all of whose inputs are roots, and leave the log as it is."""
        node, entries = self.nodes[name], self.log.entries
        changes = {kind: entries[kind] for kind in node.inputs if kind in entries}
        return node.update(changes, plan) if changes else None

    def evaluate(self, changes: Changes, plan: Any, previewed: str) -> None:
        """Empty the log, and fill `changes`, which starts with the result of the `previewed` node."""
        entries, dirty = self.log.entries, changes.keys()
        for name, node, inputs in self._order or self._sort():
            if node is None:
                if name in entries:
                    changes[name] = entries.pop(name)
            elif not inputs.isdisjoint(dirty) and name != previewed:
                result = node.update(changes, plan)
                if result is not None:
                    changes[name] = result
        entries.clear()  # nothing depends on what is left

    def _sort(self) -> list[tuple[str, Node | None, frozenset[str]]]:
        import networkx as nx

        names = nx.topological_sort(self.digraph())
        self._order = [
            (name, node := self.nodes.get(name), frozenset(node.inputs if node else ())) for name in names
        ]
        return self._order


def dirty_rows(changes: Changes, root: str) -> Array:
    """The rows that were edited in a root's columns, which all number them alike. They ascend."""
    if root not in changes:
        return NO_ROWS
    parts: list[Array] = [dirty.ascending() for dirty in changes[root].values()]
    return parts[0] if len(parts) == 1 else merged(parts)
