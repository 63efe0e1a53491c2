"""The dependency graph with like objects as one, so that its size follows kinds and not counts.

A group is what the engine itself keeps one stream graph for: the geometries of one kind with the same
streams. Its objects that are drawn with the same shader and requirements share a render item's node.
"""

from collections import defaultdict
from collections.abc import Iterable

import networkx as nx

from deltaview.core.introspection.inventory import (
    GeometryEntry,
    ItemEntry,
    ItemKind,
    ObjectEntry,
    Snapshot,
    StreamBuffer,
    objects_key,
    printable,
    shader_key,
    textures_key,
    title_of,
)
from deltaview.tools.inspector.chains import Chain, listed


def grouped_graph(snapshot: Snapshot, entries: Iterable[ObjectEntry]) -> "nx.DiGraph[str]":
    """`graph.graph["groups"]` describes the groups, the largest in memory first."""
    members: defaultdict[int, list[ObjectEntry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.object.id):
        members[snapshot.geometries[entry.geometry].group].append(entry)
    graph: nx.DiGraph[str] = nx.DiGraph()
    groups = []
    for group, alike in members.items():
        geometries = [
            snapshot.geometries[number] for number in dict.fromkeys(entry.geometry for entry in alike)
        ]
        names = [title_of(entry.object) for entry in alike]
        hidden = sum(not entry.shown for entry in alike)
        label = listed(names, len(names), most=2)
        graph.add_node(
            objects_key(group), kind="objects", label=label, group=group, objects=names, hidden=hidden
        )
        held = _add_streams(graph, group, geometries)
        _add_items(graph, group, alike)
        counts = {"objects": len(alike), "geometries": len(geometries), "bytes": held}
        groups.append((-held, group, {"number": group, "label": label, "kind": geometries[0].kind, **counts}))
    graph.graph["groups"] = [described for _, _, described in sorted(groups)]
    return graph


def mark_dirty(graph: "nx.DiGraph[str]", chain: Chain | None) -> None:
    """Mark as `dirty` the nodes that have a step in `chain`."""
    dirty = {step.node for step in chain.steps} if chain else set()
    for key, node in graph.nodes.items():
        node["dirty"] = key in dirty


def _add_streams(graph: "nx.DiGraph[str]", group: int, geometries: list[GeometryEntry]) -> int:
    """Returns their bytes."""
    by_key: defaultdict[str, list[StreamBuffer]] = defaultdict(list)
    for geometry in geometries:
        for key, buffer in geometry.buffers.items():
            by_key[key].append(buffer)
    total = 0
    for key, buffers in by_key.items():
        stream, distinct = buffers[0].stream, {buffer.range: buffer.rows for buffer in buffers}
        held = sum(size for _, size in distinct)
        graph.add_node(
            key,
            kind="derived" if stream.derived else "source",
            label=printable(stream.name),
            group=group,
            domain=stream.domain,
            geometries=len(buffers),
            buffers=len(distinct),
            rows=sum(distinct.values()),
            bytes=held,
            wanted=any(buffer.wanted for buffer in buffers),
        )
        needs = (objects_key(group),) if stream.follows_objects else stream.needs
        graph.add_edges_from((need, key) for need in needs)
        total += held
    return total


def _add_items(graph: "nx.DiGraph[str]", group: int, entries: list[ObjectEntry]) -> None:
    by_usage: defaultdict[ItemKind, list[tuple[ObjectEntry, ItemEntry]]] = defaultdict(list)
    for entry in entries:
        for item in entry.items:
            by_usage[item.usage].append((entry, item))
    for usage, uses in by_usage.items():
        label, shaders = printable(usage.shader), len({item.shader for _, item in uses})
        roles = {"requirement": usage.requirements, "pass": usage.demanded, "table": usage.tables}
        reads = [
            {"name": printable(name), "stream": key, "role": role}
            for role, pairs in roles.items()
            for name, key in pairs
        ]
        names = [title_of(entry.object) for entry, _ in uses]
        graph.add_node(usage.key, kind="item", label=label, group=group, objects=names, reads=reads)
        graph.add_node(shader_key(usage), kind="shader", label=label, group=group, count=shaders)
        graph.add_edges_from([(shader_key(usage), usage.key), (objects_key(group), usage.key)])
        graph.add_edges_from((read["stream"], usage.key) for read in reads)
        if textures := {texels for _, item in uses for texels in item.textures}:
            graph.add_node(
                textures_key(usage), kind="textures", label="textures", group=group, count=len(textures)
            )
            graph.add_edge(textures_key(usage), shader_key(usage))
