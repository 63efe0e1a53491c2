"""The inspector's findings as text."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import networkx as nx
from rich.console import Console
from rich.table import Table

from deltaview.tools.inspector.chains import Chain, counted, listed, size

_COLUMNS = 120


def report(graph: "nx.DiGraph[str]", chains: Iterable[Chain]) -> str:
    text = io.StringIO()
    console = Console(
        file=text, width=_COLUMNS, markup=False, emoji=False, color_system=None, force_jupyter=False
    )
    members = defaultdict[int, dict[str, Any]](dict)
    for key, node in graph.nodes.items():
        members[node["group"]][key] = node
    for group in graph.graph["groups"]:
        counts = (
            f"{counted(group['objects'], 'object')}, {counted(group['geometries'], 'geometry', 'geometries')}"
        )
        console.print(f"{group['label']}: {group['kind']}; {counts}, {size(group['bytes'])}")
        nodes = members[group["number"]]
        console.print(_table(["Shader", "Items", "Requires"], _items(nodes)), end="\n\n")
        console.print()
        console.print(
            _table(["Stream", "Rows", "Bytes", "Buffers", "From", "Read by"], _streams(graph, nodes))
        )
        console.print()
    lines = [line.rstrip() for line in text.getvalue().splitlines()]
    return "\n".join([*lines, *(f"{chain}\n" for chain in chains)]).rstrip()


def _table(headings: list[str], rows: Iterable[list[str]]) -> Table:
    table = Table(box=None, padding=(0, 0, 0, 2))
    for heading in headings:
        numeric = heading in ("Items", "Rows", "Bytes", "Buffers")
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _items(nodes: dict[str, dict[str, Any]]) -> Iterator[list[str]]:
    aggregate: set[str] = set()
    for node in nodes.values():
        if node["kind"] == "item":
            required = {read["name"] for read in node["reads"] if read["role"] == "requirement"}
            aggregate |= required
            yield [node["label"], f"{len(node['objects']):,}", ", ".join(sorted(required))]
    yield ["(aggregate)", "", ", ".join(sorted(aggregate))]


def _streams(graph: "nx.DiGraph[str]", nodes: dict[str, dict[str, Any]]) -> Iterator[list[str]]:
    for key, node in nodes.items():
        if node["kind"] in ("source", "derived"):
            needs = [nodes[need]["label"] for need in graph.predecessors(key) if node["kind"] == "derived"]
            readers = [
                nodes[user]["label"] for user in graph.successors(key) if nodes[user]["kind"] == "item"
            ]
            figures = [f"{node['rows']:,}", size(node["bytes"]), f"{node['buffers']:,}"]
            yield [node["label"], *figures, listed(needs, len(needs), 4), ", ".join(dict.fromkeys(readers))]
