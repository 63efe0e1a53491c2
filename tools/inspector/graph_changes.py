"""The changes that the editor's page can ask for. Each goes through the Python builder."""

from typing import Annotated, Any

import msgspec

from deltaview.core.graph.model import RenderGraph
from deltaview.core.graph.wiring import NodeError, Port, RenderNode
from deltaview.errors import Error, InvalidValueError, suggestion
from deltaview.tools.inspector.boards import FARTHEST, free_place, places

Coordinate = Annotated[int, msgspec.Meta(gt=-FARTHEST, lt=FARTHEST)]


class GraphChange(msgspec.Struct, tag_field="do"):
    def apply(self, graph: RenderGraph) -> None:
        raise NotImplementedError


class AddNode(GraphChange, tag="add"):
    type: str
    x: Coordinate
    y: Coordinate

    def apply(self, graph: RenderGraph) -> None:
        try:
            node = graph.add(self.type)
        except Error:
            raise
        except Exception as error:  # from a user's constructor
            raise InvalidValueError(f"{self.type}() raised {type(error).__name__}: {error}") from error
        node.extra["x"], node.extra["y"] = free_place(graph, node, self.x, self.y)


class RemoveNode(GraphChange, tag="remove"):
    node: int

    def apply(self, graph: RenderGraph) -> None:
        graph.remove(_node(graph, self.node))


class MoveNode(GraphChange, tag="move"):
    node: int
    x: Coordinate
    y: Coordinate

    def apply(self, graph: RenderGraph) -> None:
        _node(graph, self.node).extra |= {"x": self.x, "y": self.y}


class ArrangeNodes(GraphChange, tag="arrange"):
    def apply(self, graph: RenderGraph) -> None:
        pin_places(graph, afresh=True)


class LinkSockets(GraphChange, tag="link"):
    """From an output to an input. A link that is dragged off the input `instead_of` leaves that."""

    source: tuple[int, str] | None
    target: tuple[int, str] | None
    instead_of: tuple[int, str] | None = None

    def apply(self, graph: RenderGraph) -> None:
        source, target, left = (
            end and Port(_node(graph, end[0]), end[1]) for end in (self.source, self.target, self.instead_of)
        )
        if left:
            graph.disconnect(left)
        if source and target:
            graph.connect(source, target)


class SetParameter(GraphChange, tag="set"):
    node: int
    name: str
    value: str | bool

    def apply(self, graph: RenderGraph) -> None:
        node = _node(graph, self.node)
        if self.name not in node.parameters:
            raise InvalidValueError(f"{node} has no {self.name!r}; {suggestion(self.name, node.parameters)}")
        parameter, typed = node.parameters[self.name], self.value
        try:
            value = parameter.convert(
                self.name, _parsed(typed, parameter.default) if isinstance(typed, str) else typed
            )
        except Error as error:
            raise NodeError(node, None, str(error)) from error
        node.set(**{self.name: value})


class RenameNode(GraphChange, tag="rename"):
    node: int
    name: str

    def apply(self, graph: RenderGraph) -> None:
        _node(graph, self.node).name = self.name


class MuteNode(GraphChange, tag="mute"):
    node: int
    muted: bool

    def apply(self, graph: RenderGraph) -> None:
        _node(graph, self.node).muted = self.muted


AnyChange = (
    AddNode | RemoveNode | MoveNode | ArrangeNodes | LinkSockets | SetParameter | RenameNode | MuteNode
)


def _node(graph: RenderGraph, index: int) -> RenderNode:
    if not 0 <= index < len(graph.nodes):
        raise InvalidValueError(f"there is no node {index}")
    return graph.nodes[index]


def pin_places(graph: RenderGraph, afresh: bool = False) -> None:
    """Give each node the place where the page shows it, so that a change moves no other."""
    for node, (x, y) in zip(graph.nodes, places(graph, afresh), strict=True):
        node.extra |= {"x": x, "y": y}


def _parsed(text: str, default: Any) -> object:
    """Numbers as Python spells them; a vector's between commas or spaces, in brackets or not."""
    try:
        if isinstance(default, tuple):
            return [float(part) for part in text.strip().strip("()[]").replace(",", " ").split()]
        return float(text) if type(default) in (int, float) else text
    except ValueError:
        return text  # for the parameter to refuse
