"""The dependency graph that drives a renderer's update, as the inspector shows it."""

from collections import defaultdict
from collections.abc import Collection

import networkx as nx

from deltaview.tools.inspector.chains import Chain

SHADOW_MAPS = "shadow maps"


def update_graph(dependencies: "nx.DiGraph[str]", computed: Collection[str]) -> "nx.DiGraph[str]":
    """With the shadow maps, which are drawn after the update from the damage that it logged."""
    graph = dependencies.copy()
    graph.add_edges_from((source, SHADOW_MAPS) for source in ("damage", "lights"))
    for name, node in graph.nodes.items():
        node.update(kind="data" if name in computed or name == SHADOW_MAPS else "edit", label=name)
    return graph


def reached(chain: Chain) -> set[str]:
    return {*chain.reached, *[SHADOW_MAPS] * bool(chain.shadow_maps)}


def alike_roots(graph: "nx.DiGraph[str]") -> list[list[str]]:
    """The kinds of edit, with those that have the same edges together."""
    groups: defaultdict[object, list[str]] = defaultdict(list)
    for name, node in graph.nodes.items():
        if node["kind"] == "edit":
            groups[frozenset(graph.predecessors(name)), frozenset(graph.successors(name))].append(name)
    return list(groups.values())
