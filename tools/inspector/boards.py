"""The two graphs as the page draws them: cards with places, and the links between them."""

import inspect
import math
from collections import defaultdict
from typing import Any

import networkx as nx

from deltaview.core.graph.declarations import Parameter
from deltaview.core.graph.model import RenderGraph
from deltaview.core.graph.nodes import NODE_TYPES
from deltaview.core.graph.wiring import RenderNode
from deltaview.tools.inspector.chains import counted, listed, size
from deltaview.tools.inspector.exports import caption
from deltaview.tools.inspector.layout import Card, End, arrange

_STREAM_WIDTH, _NODE_WIDTH = 188, 184
_STREAM_GAP, _NODE_GAP = 60, 44
_MOST_LISTED = 40
_MOST_ROUTED = 128
"""Long links cost the layout far more than linear time, so with more, it sees only each node's first."""
FARTHEST = 1_000_000

_Link = tuple[str, str, int | None]
"""From a card to another, and to which of its rows."""


def dependency_board(graph: "nx.DiGraph[str]") -> list[dict[str, Any]]:
    """Each group is laid out alone, so one that keeps its structure keeps its picture, at no cost."""
    keys: defaultdict[int, list[str]] = defaultdict(list)
    for key, node in graph.nodes.items():
        keys[node["group"]].append(key)
    return [
        group | {"size": size(group["bytes"])} | _lane(graph, keys[group["number"]])
        for group in graph.graph["groups"]
    ]


def update_board(graph: "nx.DiGraph[str]", texture_bytes: int) -> dict[str, Any]:
    """The lane of the graph that drives the update. Kinds of edit with the same edges share a card."""
    roots = {names[0]: names for names in _alike_roots(graph)}
    keys = [name for name, node in graph.nodes.items() if node["kind"] == "data" or name in roots]
    nodes: list[dict[str, Any]] = []
    for key in keys:
        names = roots.get(key, [key])
        kind, several = graph.nodes[key]["kind"], len(names) > 1
        label = counted(len(names), "kind of edit", "kinds of edit") if several else key
        card = {"key": key, "kind": kind, "label": label, "caption": "", "stands_for": names}
        if several:
            card["reads"] = [{"name": name, "stream": name, "role": "table"} for name in names]
        if key == "textures":
            card |= {"bytes": texture_bytes, "size": size(texture_bytes)}
        nodes.append(card)
    shown = graph.subgraph(keys)
    direct = nx.transitive_reduction(shown).edges  # the other edges would spread the cards far apart
    lane = _placed(nodes, [(a, b, None) for a, b in shown.edges if (a, b) in direct])
    lane["links"] += [{"from": a, "to": b} for a, b in shown.edges if (a, b) not in direct]
    return {"number": 0, "label": "The whole frame", "kind": "Dependency graph"} | lane


def _alike_roots(graph: "nx.DiGraph[str]") -> list[list[str]]:
    """The kinds of edit, with those that have the same edges together."""
    groups: defaultdict[object, list[str]] = defaultdict(list)
    for name, node in graph.nodes.items():
        if node["kind"] == "edit":
            groups[frozenset(graph.predecessors(name)), frozenset(graph.successors(name))].append(name)
    return list(groups.values())


def _lane(graph: "nx.DiGraph[str]", keys: list[str]) -> dict[str, Any]:
    links: list[_Link] = []
    for key in keys:
        read = [entry["stream"] for entry in graph.nodes[key].get("reads", ())]
        links += [(need, key, None) for need in graph.predecessors(key) if need not in read]
        links += [(need, key, row) for row, need in enumerate(read)]
    return _placed([_described(graph, key, keys) for key in keys], links)


def _described(graph: "nx.DiGraph[str]", key: str, order: list[str]) -> dict[str, Any]:
    """A node, with all that the page says of it. The page has the objects' names in an index of its own."""
    node = graph.nodes[key]
    reached = nx.descendants(graph, key)
    later = {other: graph.nodes[other] for other in order if other in reached}
    card = node | {"key": key, "caption": caption(node)}
    card["items"] = [other for other, each in later.items() if each["kind"] == "item"]
    if "objects" in node:
        card["objects"] = listed(node["objects"], len(node["objects"]), _MOST_LISTED)
    if "bytes" in node:
        card |= {"size": size(node["bytes"]), "caption": counted(node["rows"], "row")}
    if node["kind"] == "source":
        card["derives"] = [
            other for other, each in later.items() if each["kind"] == "derived" and each["wanted"]
        ]
    return card


def _placed(nodes: list[dict[str, Any]], links: list[_Link]) -> dict[str, Any]:
    numbers = {node["key"]: number for number, node in enumerate(nodes)}
    cards = tuple(Card(_STREAM_WIDTH, len(node.get("reads", ()))) for node in nodes)
    ends = tuple((End(numbers[a]), End(numbers[b], row)) for a, b, row in links)
    layout = arrange(
        cards, ends, _STREAM_GAP, tuple(at for at, node in enumerate(nodes) if node["kind"] == "item")
    )
    return {
        "width": layout.width,
        "height": layout.height,
        "nodes": [
            node | {"x": x, "y": y, "width": card.width, "height": card.height}
            for node, card, (x, y) in zip(nodes, cards, layout.corners, strict=True)
        ],
        "links": [
            {"from": source, "to": target, "path": path}
            for (source, target, _), path in zip(links, layout.paths, strict=True)
        ],
    }


def render_board(graph: RenderGraph) -> dict[str, Any]:
    """With the compiler's problems, or else the order in which it runs the passes."""
    problems = graph.problems()
    steps = (
        {} if problems else {step.node: (at, step.name) for at, step in enumerate(graph.compile().steps, 1)}
    )
    nodes = [
        {
            "title": node.title,
            "name": node.name,
            "is_pass": node.kind == "pass",
            "summary": summary_of(node.kind, type(node.action) if node.action else None),
            "sockets": sockets,
            "parameters": [_field(node, name, parameter) for name, parameter in node.parameters.items()],
            "muted": node.muted,
            "step": steps.get(node.index),
            "x": x,
            "y": y,
            "width": _NODE_WIDTH,
        }
        for node, sockets, (x, y) in zip(graph.nodes, _sockets(graph), places(graph), strict=True)
    ]
    return {
        "nodes": nodes,
        "links": [
            {
                "from": [link.source.node.index, link.source.name],
                "to": [link.target.node.index, link.target.name],
            }
            for link in graph.links
        ],
        "problems": [
            {
                "message": str(error),
                **{key: getattr(error, key, None) for key in ("node", "socket", "reason")},
            }
            for error in problems
        ],
    }


def summary_of(kind: str, action: type | None) -> str:
    if kind in NODE_TYPES:
        return NODE_TYPES[kind].summary
    return inspect.cleandoc(action.__doc__ or "").partition("\n\n")[0] if action else ""


def places(graph: RenderGraph, afresh: bool = False) -> list[tuple[float, float]]:
    """Where the file has each node. The layout places the others, or if `afresh`, all."""
    saved = [None if afresh else _saved_place(node) for node in graph.nodes]
    if None not in saved:
        return [place for place in saved if place]
    sockets = _sockets(graph)
    rows = [{(socket["side"], socket["name"]): row for row, socket in enumerate(own)} for own in sockets]
    links = tuple(
        (
            End(a.node.index, rows[a.node.index]["out", a.name]),
            End(b.node.index, rows[b.node.index]["in", b.name]),
        )
        for a, b in ((link.source, link.target) for link in graph.links)
    )
    if len(links) > _MOST_ROUTED:
        links = tuple({target.card: (source, target) for source, target in reversed(links)}.values())
    corners = arrange(tuple(Card(_NODE_WIDTH, len(own)) for own in sockets), links, _NODE_GAP).corners
    bottoms = [at[1] + Card(0, len(own)).height for at, own in zip(saved, sockets, strict=True) if at]
    below = max(bottoms) + _NODE_GAP if bottoms else 0
    return [place or (x, y + below) for place, (x, y) in zip(saved, corners, strict=True)]


def free_place(graph: RenderGraph, node: RenderNode, x: float, y: float) -> tuple[float, float]:
    """The first place for a node, from this one down, at which it covers no other. They all have places."""
    heights = [Card(0, len(own)).height + _NODE_GAP / 2 for own in _sockets(graph)]
    others = [
        (place, heights[other.index])
        for other in graph.nodes
        if other is not node and (place := _saved_place(other))
    ]
    for (left, top), height in sorted(others, key=lambda other: other[0][1]):
        if abs(left - x) < _NODE_WIDTH + _NODE_GAP / 2 and top - heights[node.index] < y < top + height:
            y = math.ceil(top + height)
    return x, y


def _saved_place(node: RenderNode) -> tuple[float, float] | None:
    x, y = node.extra.get("x"), node.extra.get("y")
    if isinstance(x, int | float) and isinstance(y, int | float) and abs(x) < FARTHEST and abs(y) < FARTHEST:
        return x, y
    return None


def _sockets(graph: RenderGraph) -> list[list[dict[str, Any]]]:
    """Outputs first. One that only a link names is shown too, with no type, so that the link can be cut."""
    known = [
        {("out", name): socket for name, socket in node.outputs.items()}
        | {("in", name): socket for name, socket in node.inputs.items()}
        for node in graph.nodes
    ]
    rows = [
        {key: {"type": socket.type, "optional": socket.optional} for key, socket in own.items()}
        for own in known
    ]
    for link in graph.links:
        for side, port in (("out", link.source), ("in", link.target)):
            rows[port.node.index].setdefault((side, port.name), {"type": "", "optional": False})
    return [[{"side": side, "name": name, **row} for (side, name), row in own.items()] for own in rows]


def _field(node: RenderNode, name: str, parameter: Parameter[Any]) -> dict[str, Any]:
    """A node with a fault has no values of its own, so it shows its file's, one of which may be the fault."""
    value, given = node.values[name], node.extra.get("params")
    if node.fault and isinstance(given, dict) and name in given:
        value = value if type(value) is bool else given[name]
    text = ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    return {
        "name": name,
        "value": value if type(parameter.default) is bool else text,
        "choices": [str(choice) for choice in parameter.choices],
    }
