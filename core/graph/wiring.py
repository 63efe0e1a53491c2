"""The render graph as users build it: nodes, and links between their sockets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from deltaview.core.graph.base import Pass, pass_classes
from deltaview.core.graph.declarations import Parameter, Socket, Sockets, as_sockets, checked
from deltaview.core.graph.nodes import NODE_TYPES, RESOURCE_KINDS
from deltaview.errors import GraphError, InvalidTypeError, suggestion
from deltaview.geometry.arrays import as_flag

MAX_NODES = 1024


class NodeError(GraphError):
    """A fault of one node. `node` is its index, and `socket` a name or `None`."""

    def __init__(self, node: "RenderNode", socket: str | None, reason: str) -> None:
        super().__init__(f"{node}{'' if socket is None else f', socket {socket!r}'}: {reason}")
        self.node, self.socket, self.reason = node.index, socket, reason


@dataclass(frozen=True, slots=True)
class Port:
    """One socket of one node: `node["color"]`."""

    node: "RenderNode"
    name: str


@dataclass(frozen=True, slots=True)
class Link:
    source: Port
    target: Port
    extra: dict[str, Any] = field(default_factory=dict, compare=False)
    """What its file said about it, kept for saving."""


class RenderNode:
    """A pass, or one of `NODE_TYPES`, in one graph. `RenderGraph.add` makes it."""

    def __init__(self, graph: "Wiring", kind: str, action: Pass | None = None, name: str = "") -> None:
        self.graph = graph
        self.index = len(graph.nodes)
        self.kind = kind
        """A key of `NODE_TYPES`, or `"pass"`."""
        self.action = action
        self.name = name
        self.extra: dict[str, Any] = {}
        """What its file said about it, kept for saving: an editor's `x` and `y`, for instance."""
        self.fault: str | None = None
        """Why a node from a file cannot be used. Such a graph can be edited and saved, but not compiled."""
        self._assigned: dict[str, Any] = {}
        self._dynamic_inputs: dict[str, Socket] = {}
        self._muted = False

    def __repr__(self) -> str:
        return f"node {self.index} ({self.title}{f' {self.name!r}' if self.name else ''})"

    def __getitem__(self, socket: str) -> Port:
        if str(socket) not in (known := {*self.inputs, *self.outputs}):
            raise NodeError(self, str(socket), f"there is no such socket; {suggestion(str(socket), known)}")
        return Port(self, socket)

    @property
    def title(self) -> str:
        if self.action is not None:
            return type(self.action).__name__
        return str(self.extra.get("type", "pass")) if self.kind == "pass" else self.kind

    @property
    def inputs(self) -> Mapping[str, Socket]:
        if self.kind in NODE_TYPES:
            return NODE_TYPES[self.kind].inputs
        return self._dynamic_inputs | (self.action.input_sockets() if self.action else {})

    @property
    def outputs(self) -> Mapping[str, Socket]:
        if self.kind == "resource":
            return RESOURCE_KINDS[self.values["resource_type"]].outputs
        if self.kind in NODE_TYPES:
            return NODE_TYPES[self.kind].outputs
        return as_sockets(self.action.outputs) if self.action else {}

    @property
    def dynamic_inputs(self) -> Mapping[str, Socket]:
        """Inputs of a pass beyond those of its class."""
        return MappingProxyType(self._dynamic_inputs)

    @dynamic_inputs.setter
    def dynamic_inputs(self, sockets: Sockets) -> None:
        if sockets and self.kind != "pass":
            raise NodeError(self, None, "only a pass can have dynamic inputs")
        self._dynamic_inputs = as_sockets(sockets)
        self.graph.version += 1

    @property
    def parameters(self) -> Mapping[str, Parameter[Any]]:
        if self.kind in NODE_TYPES:
            return NODE_TYPES[self.kind].parameters
        return self.action.parameters if self.action else {}

    @property
    def assigned(self) -> Mapping[str, Any]:
        """The parameters that were given a value."""
        return MappingProxyType(self.action.assigned if self.action else self._assigned)

    @property
    def values(self) -> Mapping[str, Any]:
        """The value of every parameter."""
        return MappingProxyType(
            {name: p.default for name, p in self.parameters.items()} | dict(self.assigned)
        )

    def set(self, /, **parameters: object) -> None:
        """Assign all of `parameters`, or none of them."""
        if self.action is not None:
            self.action.set(**parameters)
            return
        before = self.values
        self._assigned |= checked(self.title, self.parameters, parameters)
        self.graph.version += self.values != before

    @property
    def muted(self) -> bool:
        """A muted pass does not run: each output in use forwards its one compatible input."""
        return self._muted

    @muted.setter
    def muted(self, muted: bool) -> None:
        if muted and self.kind != "pass":
            raise NodeError(self, None, "only a pass can be muted")
        muted = as_flag(muted, "muted")
        self.graph.version += muted != self._muted
        self._muted = muted


class Wiring:
    """Nodes and links, with the edits that a `RenderGraph` takes."""

    def __init__(self) -> None:
        self.version = 0
        """Rises with each change that needs compiling again."""
        self.nodes: tuple[RenderNode, ...] = ()
        self.links: tuple[Link, ...] = ()
        self.extra: dict[str, Any] = {}
        """What its file said beyond nodes and links, kept for saving."""

    def add(
        self, what: str | Pass, /, *, name: str = "", dynamic_inputs: Sockets | None = None, **given: object
    ) -> RenderNode:
        """Add a pass, or a node by its type or its pass's class name. On an error, nothing is added.

        A keyword that is given a node or a port links the input of its name. Any other sets a parameter.
        """
        node = self._new_node(what, name)
        node.dynamic_inputs = dynamic_inputs or {}
        sources = {key: value for key, value in given.items() if isinstance(value, RenderNode | Port)}
        links = [self._checked_link(source, Port(node, key)) for key, source in sources.items()]
        node.set(**{key: value for key, value in given.items() if key not in sources})
        self.extend([node], links)
        return node

    def connect(self, source: RenderNode | Port, target: Port) -> None:
        """Link an output to an input, in place of any link that it had. A node stands for its only output."""
        if not isinstance(target, Port) or target.node not in self.nodes:
            raise InvalidTypeError(
                f"a link ends at an input of this graph, such as node['color'], not {target!r}"
            )
        link = self._checked_link(source, target)
        self.disconnect(target)
        self.extend([], [link])

    def disconnect(self, target: Port) -> None:
        self.links = tuple(link for link in self.links if link.target != target)
        self.version += 1

    def remove(self, node: RenderNode) -> None:
        """Remove a node and its links. Later nodes move up by one index."""
        self.nodes = tuple(other for other in self.nodes if other is not node)
        self.links = tuple(link for link in self.links if node not in (link.source.node, link.target.node))
        for index, other in enumerate(self.nodes):
            other.index = index
        self.version += 1

    def extend(self, nodes: list[RenderNode], links: list[Link]) -> None:
        """Append nodes and links as they are, leaving their faults for `problems` to find."""
        if len(self.nodes) + len(nodes) > MAX_NODES:
            raise GraphError(f"a render graph holds at most {MAX_NODES} nodes")
        self.nodes += tuple(nodes)
        self.links += tuple(links)
        self.version += 1

    def __getitem__(self, name: str) -> RenderNode:
        """The first node with this name, or else of this type or class."""
        known = {node.title: node for node in self.nodes[::-1]}
        known |= {node.name: node for node in self.nodes[::-1] if node.name}
        if not isinstance(name, str) or name not in known:
            raise GraphError(f"the graph has no node {name!r}; {suggestion(str(name), known)}")
        return known[name]

    def wiring_errors(self) -> Iterator[NodeError]:
        """The faults that show in one node or link alone."""
        yield from (NodeError(node, None, node.fault) for node in self.nodes if node.fault)
        linked: set[Port] = set()
        for link in self.links:
            if link.source.node.fault or link.target.node.fault:
                continue
            if error := _link_error(link):
                yield error
            elif link.target in linked:
                yield NodeError(
                    link.target.node, link.target.name, "an input takes one link, and this has several"
                )
            linked.add(link.target)

    def _new_node(self, what: str | Pass, name: str) -> RenderNode:
        if isinstance(what, Pass):
            return RenderNode(self, "pass", what, name)
        if not isinstance(what, str):
            raise InvalidTypeError(f"a node is an instance of a pass, or the name of a type, not {what!r}")
        if what in NODE_TYPES:
            return RenderNode(self, what, None, name)
        if what not in (classes := pass_classes()):
            raise GraphError(
                f"there is no node type or pass {what!r}; {suggestion(what, [*NODE_TYPES, *classes])}"
            )
        return RenderNode(self, "pass", classes[what](), name)

    def _checked_link(self, source: RenderNode | Port, target: Port) -> Link:
        if isinstance(source, RenderNode):
            if len(source.outputs) != 1:
                raise NodeError(
                    source, None, f"say which output to link: {', '.join(source.outputs) or 'it has none'}"
                )
            source = Port(source, *source.outputs)
        if not isinstance(source, Port) or source.node not in self.nodes:
            raise InvalidTypeError(f"a link starts at a node or an output of this graph, not {source!r}")
        link = Link(source, target)
        if error := _link_error(link):
            raise error
        return link


_CONVERSIONS = {
    ("fbo", "color_texture"): "fbo_split",
    ("fbo", "depth_texture"): "fbo_split",
    ("color_texture", "fbo"): "fbo_join",
    ("depth_texture", "fbo"): "fbo_join",
    ("depth_texture", "color_texture"): "DepthToColorPass",
    ("color_texture", "depth_texture"): "ColorToDepthPass",
}


def _link_error(link: Link) -> NodeError | None:
    source, target = link.source, link.target
    outputs, inputs = source.node.outputs, target.node.inputs
    if source.name not in outputs:
        return NodeError(
            source.node, source.name, f"there is no such output; {suggestion(source.name, outputs)}"
        )
    if target.name not in inputs:
        return NodeError(
            target.node, target.name, f"there is no such input; {suggestion(target.name, inputs)}"
        )
    given, wanted = outputs[source.name].type, inputs[target.name].type
    if given == wanted:
        return None
    advice = f"; put a {_CONVERSIONS[given, wanted]} between them" if (given, wanted) in _CONVERSIONS else ""
    return NodeError(
        target.node, target.name, f"takes {wanted}, but {source.name!r} of {source.node} is {given}{advice}"
    )
