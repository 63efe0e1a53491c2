"""The graph file: its nodes and links, the rules on its structure, and the choice of AOV.

The protocol's later rules bind only the nodes that run, so the graph is culled before it is built.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from msgspec import Meta

from deltaview.core.graph.culling import live_nodes
from deltaview.core.graph.schedule import Mode, Schedule
from deltaview.tools.host import documents
from deltaview.tools.host.documents import JsonObject, NonBlank, ProtocolError, blank, require, require_unique
from deltaview.tools.host.manifest import TEXTURE_KINDS, canonical
from deltaview.tools.host.wire import NodeSocket

Samples = Annotated[int, Meta(ge=0, le=10**9)]
OutputId = tuple[str, str]  # a node's id and one of its output sockets, in lower case
COMBINED = "Combined"


def _check_label(label: str | None, key: str, limit: int) -> None:
    require(label and not blank(label) and len(label) <= limit, f"{key} must have 1 to {limit} characters")
    require(not any(c < " " or "\x7f" <= c <= "\x9f" for c in label or ""), f"{key} has a control character")


class SocketRecord(JsonObject, frozen=True):
    socket_guid: str | None = None
    name: str | None = None
    resource_kind: str | None = None


class NodeRecord(JsonObject, frozen=True):
    node_id: NonBlank
    kind: Literal["scene", "output", "pass", "history-read", "history-write", "texture", "camera", "object"]
    name: str | None = None
    display_name: str | None = None
    muted: bool = False
    outputs: tuple[SocketRecord, ...] | None = None
    pass_guid: str | None = None
    type_name: str | None = None
    parameters: dict[str, Any] | list[Any] | None = None
    history_key: str | None = None
    texture_key: str | None = None
    source: str | None = None
    format: str | None = None
    match_render_size: bool = True
    width: int = 0
    height: int = 0
    up_axis: str | None = None
    object_name: str | None = None

    def __post_init__(self) -> None:
        match self.kind:
            case "pass":
                require(not blank(self.type_name), "a pass node needs a typeName")
                require(documents.is_guid(self.pass_guid), "a pass node needs a passGuid (8-4-4-4-12)")
            case "history-read" | "history-write":
                _check_label(self.history_key, "historyKey", 128)
            case "texture":
                _check_label(self.texture_key, "textureKey", 128)
                require(self.source in ("IMAGE", "COMPUTE"), "source must be IMAGE or COMPUTE")
                sized = 1 <= self.width <= 8192 and 1 <= self.height <= 8192
                require(self.match_render_size or sized, "width and height must be 1 to 8192")
            case "camera":
                require(self.up_axis in (None, "", "Y", "Z"), "upAxis must be Y or Z")
            case "object":
                _check_label(self.object_name, "objectName", 256)

    @property
    def title(self) -> str:
        return (self.name if blank(self.display_name) else self.display_name) or ""

    def arguments(self) -> dict[str, Any]:
        """The node's parameters by name, whichever way they were written."""
        if not isinstance(self.parameters, list):
            return self.parameters or {}
        return {
            entry["name"]: entry.get("value", entry.get("defaultValue"))
            for entry in self.parameters
            if isinstance(entry, dict)
            and isinstance(entry.get("name"), str)
            and ("value" in entry or "defaultValue" in entry)
        }


class LinkRecord(JsonObject, frozen=True):
    from_node: str
    from_socket: NonBlank
    to_node: str
    to_socket: NonBlank

    @property
    def source(self) -> OutputId:
        return self.from_node, self.from_socket.lower()


class OutputRecord(JsonObject, frozen=True):
    node_id: NonBlank
    socket_guid: NonBlank
    aov: str | None = None

    def __post_init__(self) -> None:
        _check_label(self.label, "aov", 128)

    @property
    def label(self) -> str:
        return (self.aov or "").strip() or COMBINED


class GraphDocument(JsonObject, kw_only=True, frozen=True):
    schema_version: Literal[1]
    generation_id: str
    graph_id: NonBlank
    view_id: NonBlank
    execution_mode: Literal["REALTIME", "ON_DEMAND", "PROGRESSIVE", "OFFLINE"]
    sample_count: Literal[1, 2, 4, 8, 16]
    target_samples: Samples = 0
    samples_per_iteration: Samples = 0
    preview_every_samples: Samples = 0
    nodes: Annotated[tuple[NodeRecord, ...], Meta(min_length=1)]
    links: tuple[LinkRecord, ...] = ()
    topological_order: tuple[str, ...] = ()
    output: OutputRecord

    def __post_init__(self) -> None:
        documents.require_generation(self.generation_id)


@dataclass(frozen=True, slots=True)
class ViewGraph:
    """A valid graph, pruned to what the frame needs."""

    document: GraphDocument
    nodes: dict[str, NodeRecord]  # in the order of execution
    inputs: dict[str, list[LinkRecord]]  # by node
    output: LinkRecord  # the link into the output node
    shown: OutputId  # that link's source, unless an AOV was chosen
    aov: str
    fingerprint: str

    @property
    def passes(self) -> list[NodeRecord]:
        return [node for node in self.nodes.values() if node.kind == "pass"]

    @property
    def scene(self) -> NodeRecord:
        return next(node for node in self.nodes.values() if node.kind == "scene")

    @property
    def schedule(self) -> Schedule:
        document, mode = self.document, cast(Mode, self.document.execution_mode.lower())
        target = document.target_samples or int(mode != "progressive")
        return Schedule(
            mode, target, document.samples_per_iteration or 1, document.preview_every_samples or 1
        )

    @property
    def suspect(self) -> NodeRecord:
        """The pass that a failure is reported against."""
        node = self.nodes[self.shown[0]]
        return node if node.kind == "pass" else self.passes[-1]


def parse_graph(text: bytes, path: Path) -> ViewGraph:
    document = documents.decode(text, GraphDocument, path)
    try:
        nodes, output = _check_structure(document)
        aov, shown = _select_aov(document, output.source)
        inputs: dict[str, list[LinkRecord]] = {name: [] for name in nodes}
        for link in document.links:
            inputs[link.to_node].append(link)
        roots = [output.to_node, shown[0], *_roots(nodes, inputs)]
        live = live_nodes(roots, lambda name: (link.from_node for link in inputs[name]))
        kept = {name: node for name, node in nodes.items() if name in live}
        require(any(node.kind == "pass" for node in kept.values()), "no pass feeds the output")
        _check_history(kept, inputs)
    except ProtocolError as error:
        raise ProtocolError(f"{path}: {error}") from None
    digest = hashlib.sha256(documents.without_generation(text, document.generation_id)).hexdigest()
    return ViewGraph(document, kept, inputs, output, shown, aov, f"sha256:{digest}")


def _check_structure(document: GraphDocument) -> tuple[dict[str, NodeRecord], LinkRecord]:
    """The nodes in their order of execution, and the link into the output."""
    require_unique([node.node_id for node in document.nodes], "nodeId")
    nodes = {node.node_id: node for node in document.nodes}
    require(
        sorted(document.topological_order) == sorted(nodes),
        "topologicalOrder must list each node exactly once",
    )
    rank = {name: index for index, name in enumerate(document.topological_order)}
    for link in document.links:
        where = f"the link from {link.from_node!r} to {link.to_node!r}"
        require(link.from_node in nodes and link.to_node in nodes, f"{where} names an unknown node")
        require(
            rank[link.from_node] < rank[link.to_node], f"{where} does not point forward in topologicalOrder"
        )
        require(nodes[link.from_node].kind != "output", f"{where} leaves an output node")
        kind = nodes[link.to_node].kind
        require(kind not in ("scene", "camera", "object"), f"{where} enters a {kind} node")
    require_unique([f"{link.to_node} / {link.to_socket}" for link in document.links], "the input")
    require(sum(node.kind == "scene" for node in document.nodes) == 1, "there must be exactly one scene node")
    name, socket = document.output.node_id, document.output.socket_guid
    require(name in nodes and nodes[name].kind == "output", f"output.nodeId {name!r} is not an output node")
    links = [link for link in document.links if (link.to_node, link.to_socket) == (name, socket)]
    require(links, f"output.socketGuid {socket} has no link")
    return {name: nodes[name] for name in document.topological_order}, links[0]


def _select_aov(document: GraphDocument, combined: OutputId) -> tuple[str, OutputId]:
    label = document.output.label
    if label.lower() != COMBINED.lower():
        for node in document.nodes:
            for socket in node.outputs or () if node.kind == "pass" else ():
                is_texture = canonical(socket.resource_kind, TEXTURE_KINDS)
                if is_texture and label in (socket.name, f"{node.title} · {socket.name}"):
                    return label, (node.node_id, (socket.socket_guid or "").lower())
        if not any(node.outputs for node in document.nodes):
            return label, combined
    return COMBINED, combined


def _roots(nodes: dict[str, NodeRecord], inputs: dict[str, list[LinkRecord]]) -> list[str]:
    """The nodes that are kept though nothing reads them."""
    stores = ("history-write", "texture")
    return [
        name for name, node in nodes.items() if node.kind == "scene" or (node.kind in stores and inputs[name])
    ]


def _check_history(nodes: dict[str, NodeRecord], inputs: dict[str, list[LinkRecord]]) -> None:
    for kind in ("history-read", "history-write"):
        keys = [node.history_key or "" for node in nodes.values() if node.kind == kind]
        require_unique(keys, f"among {kind} nodes, historyKey")
    for name, node in nodes.items():
        sockets = [link.to_socket.lower() for link in inputs[name]]
        if node.kind == "history-read":
            require(not sockets, f"history-read node {name!r} cannot have inputs")
        elif node.kind == "history-write":
            require(
                sockets == [NodeSocket.HISTORY_WRITE],
                f"history-write node {name!r} needs exactly one link, on its Current socket",
            )
        for origin, socket in (link.source for link in inputs[name]):
            require(nodes[origin].kind != "history-write", f"history-write node {origin!r} has no outputs")
            require(
                nodes[origin].kind != "history-read" or socket == NodeSocket.HISTORY_READ,
                f"history-read node {origin!r} has no socket {socket}",
            )
