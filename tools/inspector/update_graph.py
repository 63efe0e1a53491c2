"""The dependency graph that drives a renderer's update, as the inspector shows it."""

from collections import defaultdict
from collections.abc import Collection

import networkx as nx


def update_graph(dependencies: "nx.DiGraph[str]", computed: Collection[str]) -> "nx.DiGraph[str]":
    graph = dependencies.copy()
    for name, node in graph.nodes.items():
        node.update(kind="data" if name in computed else "edit", label=name)
    return graph


def alike_roots(graph: "nx.DiGraph[str]") -> list[list[str]]:
    """The kinds of edit, with those that have the same edges together."""
    groups: defaultdict[object, list[str]] = defaultdict(list)
    for name, node in graph.nodes.items():
        if node["kind"] == "edit":
            groups[frozenset(graph.predecessors(name)), frozenset(graph.successors(name))].append(name)
    return list(groups.values())
