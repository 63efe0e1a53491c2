"""Render graphs as JSON, in the typed pipeline format of the termin engine. Unknown keys are kept."""

import json
import warnings
from typing import Any, TypeVar

from deltaview.core.graph.base import pass_classes
from deltaview.core.graph.nodes import NODE_TYPES, RESOURCE_KINDS
from deltaview.core.graph.wiring import Link, Port, RenderNode, Wiring
from deltaview.errors import ContentWarning, Error, FileError, GraphError, suggestion
from deltaview.files import PathLike, as_path, replacing

T = TypeVar("T")
W = TypeVar("W", bound=Wiring)

MAX_FILE_BYTES = 16 << 20


def load(graph: W, path: PathLike) -> W:
    """Fill an empty `graph` from a file."""
    try:
        with as_path(path).open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror or error}") from error
    if len(text) > MAX_FILE_BYTES:
        raise FileError(f"cannot read {path}: a render graph file holds at most {MAX_FILE_BYTES} bytes")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileError(f"cannot read {path}: it is not JSON ({error})") from error
    try:
        return read(graph, document)
    except GraphError as error:
        raise GraphError(f"{path}: {error}") from error


def save(graph: Wiring, path: PathLike) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(written(graph), indent=2) + "\n", encoding="utf-8")


def read(graph: W, document: object) -> W:
    """Fill an empty `graph` from a parsed file, faulty nodes and links included."""
    if not isinstance(document, dict) or not isinstance(document.get("nodes"), list):
        raise GraphError("a render graph is a JSON object with a list of 'nodes'")
    if (model := _get(document, "execution_model", "single_view")) != "single_view":
        raise GraphError(f"the execution_model {model!r} is not supported: only 'single_view' is")
    graph.extra = dict(document)
    for entry in document["nodes"]:
        graph.extend([_read_node(graph, entry)], [])
    entries: list[Any] = _get(document, "connections", [])
    links = [_read_link(graph, index, entry) for index, entry in enumerate(entries) if entry is not None]
    graph.extend([], links)
    return graph


def written(graph: Wiring) -> dict[str, Any]:
    connections = [
        link.extra
        | {"from_node": link.source.node.index, "from_socket": link.source.name}
        | {"to_node": link.target.node.index, "to_socket": link.target.name}
        for link in graph.links
    ]
    return graph.extra | {"nodes": [_written_node(node) for node in graph.nodes], "connections": connections}


def _read_node(graph: Wiring, entry: object) -> RenderNode:
    if not isinstance(entry, dict):
        raise GraphError(f"node {len(graph.nodes)} is not a JSON object")
    kind, title = _get(entry, "node_type", "pass"), _get(entry, "type", "")
    node = RenderNode(graph, kind if kind in NODE_TYPES else "pass", name=_get(entry, "name", ""))
    node.extra = dict(entry)
    given: dict[str, Any] = _get(entry, "params", {})
    values = {name: value for name, value in given.items() if value is not None}
    if kind == "resource":
        titles = {resource.title: name for name, resource in RESOURCE_KINDS.items()}
        values.setdefault("resource_type", titles.get(title, title if _is_xr(title) else "fbo"))
    try:
        if node.kind == "pass":
            node.muted = _get(entry, "muted", False)
            node.dynamic_inputs = _dynamic_inputs(_get(entry, "dynamic_inputs", []))
        types = [
            kind,
            str(values.get("resource_type")),
            *(socket.type for socket in node.dynamic_inputs.values()),
        ]
        for name in filter(_is_xr, types):
            raise GraphError(f"the XR type {name!r} is not supported: a graph has a single view")
        if node.kind == "pass":
            _make_pass(node, title, kind)
        node.set(**{name: value for name, value in values.items() if name in node.parameters})
    except Error as error:
        node.fault = str(error)
        return node
    for name in sorted(values.keys() - node.parameters.keys()):
        message = f"{node} ignores the parameter {name!r}; {suggestion(name, node.parameters)}"
        warnings.warn(message, ContentWarning, stacklevel=2)
    return node


def _make_pass(node: RenderNode, title: str, kind: str) -> None:
    classes = pass_classes()
    if not title and kind != "pass":
        raise GraphError(f"there is no node type {kind!r}; {suggestion(kind, NODE_TYPES)}")
    if title not in classes:
        raise GraphError(f"there is no pass {title!r}; {suggestion(title, classes)}")
    try:
        node.action = classes[title]()
    except TypeError as error:
        raise GraphError(f"a pass in a file must be constructible without arguments: {error}") from error
    except Exception as error:  # from a user's constructor
        raise GraphError(f"{title}() raised {type(error).__name__}: {error}") from error


def _dynamic_inputs(pairs: list[Any]) -> dict[str, str]:
    sockets = {}
    for pair in pairs:
        match pair:
            case [str(name), str(socket_type)]:
                sockets[name] = socket_type or "fbo"
            case _:
                raise GraphError(f"a dynamic input is [name, socket type], not {pair!r}")
    return sockets


def _read_link(graph: Wiring, index: int, entry: object) -> Link:
    if not isinstance(entry, dict):
        raise GraphError(f"connection {index} is not a JSON object")

    def port(end: str) -> Port:
        number = entry.get(f"{end}_node")
        digits = str(number).removesuffix(".0")
        if not (digits.isdecimal() and len(digits) < 10 and int(digits) < len(graph.nodes)):
            raise GraphError(
                f"connection {index}: {end}_node is {number!r}, but there are {len(graph.nodes)} nodes"
            )
        return Port(graph.nodes[int(digits)], _get(entry, f"{end}_socket", ""))

    return Link(port("from"), port("to"), dict(entry))


def _written_node(node: RenderNode) -> dict[str, Any]:
    """What its file said, with what has been edited since. That holds for a node with a fault too."""
    entry = dict(node.extra) if node.fault else {"node_type": node.kind} | node.extra
    if node.action is not None:
        entry["type"] = node.title
    values = {
        name: list(value) if isinstance(value, tuple) else value for name, value in node.assigned.items()
    }
    optional = {
        "name": node.name,
        "params": _get(node.extra, "params", {}) | values,
        "dynamic_inputs": [[name, socket.type] for name, socket in node.dynamic_inputs.items()],
        "muted": node.muted,
    }
    if node.fault and not node.dynamic_inputs:  # the file's may be what could not be read
        del optional["dynamic_inputs"]
    return entry | {key: value for key, value in optional.items() if value or key in entry}


def _get(entry: dict[str, Any], key: str, default: T) -> T:
    """In this format, a key of the wrong JSON type counts as absent."""
    value = entry.get(key)
    return value if isinstance(value, type(default)) else default


def _is_xr(type_name: str) -> bool:
    return "multiview" in type_name.lower()
