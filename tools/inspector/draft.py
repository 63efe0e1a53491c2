"""A render graph file while it is being edited. Each change goes through the Python builder.

The page sends changes and never the document, so keys and numbers that it does not know cannot be lost.
"""

import warnings
from pathlib import Path
from typing import Annotated, Any

import msgspec

from deltaview.core.graph.model import RenderGraph
from deltaview.core.graph.wiring import Port, RenderNode
from deltaview.core.passes.color import default_graph
from deltaview.errors import ContentWarning, InvalidValueError, suggestion
from deltaview.files import PathLike, stamp_of
from deltaview.tools.inspector.boards import FARTHEST, places

_MOST_UNDONE = 200

Coordinate = Annotated[int, msgspec.Meta(gt=-FARTHEST, lt=FARTHEST)]


class Change(msgspec.Struct, tag_field="do", tag=str.lower):
    def apply(self, graph: RenderGraph) -> None:
        raise NotImplementedError


class Add(Change):
    type: str
    x: Coordinate
    y: Coordinate

    def apply(self, graph: RenderGraph) -> None:
        try:
            node = graph.add(self.type)
        except TypeError as error:
            raise InvalidValueError(f"{self.type} cannot be made without arguments: {error}") from error
        node.extra |= {"x": self.x, "y": self.y}


class Remove(Change):
    node: int

    def apply(self, graph: RenderGraph) -> None:
        graph.remove(_node(graph, self.node))


class Move(Change):
    node: int
    x: Coordinate
    y: Coordinate

    def apply(self, graph: RenderGraph) -> None:
        _node(graph, self.node).extra |= {"x": self.x, "y": self.y}


class Arrange(Change):
    def apply(self, graph: RenderGraph) -> None:
        _place(graph, afresh=True)


class Link(Change):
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


class Set(Change):
    """Text is converted by the parameter; a vector's numbers are between commas."""

    node: int
    name: str
    value: str | bool

    def apply(self, graph: RenderGraph) -> None:
        node = _node(graph, self.node)
        if self.name not in node.parameters:
            raise InvalidValueError(f"{node} has no {self.name!r}; {suggestion(self.name, node.parameters)}")
        parameter, typed = node.parameters[self.name], self.value
        vector = isinstance(parameter.default, tuple) and isinstance(typed, str)
        value = parameter.convert(self.name, str(typed).replace(",", " ").split() if vector else typed)
        node.set(**{self.name: value})
        if node.fault:  # such a node is saved as its file had it
            given = node.extra.get("params")
            node.extra["params"] = (given if isinstance(given, dict) else {}) | {self.name: value}


class Rename(Change):
    node: int
    name: str

    def apply(self, graph: RenderGraph) -> None:
        node = _node(graph, self.node)
        node.name = self.name
        if node.fault:
            node.extra["name"] = self.name


class Mute(Change):
    node: int
    muted: bool

    def apply(self, graph: RenderGraph) -> None:
        node = _node(graph, self.node)
        node.muted = self.muted
        if node.fault:
            node.extra["muted"] = self.muted


AnyChange = Add | Remove | Move | Arrange | Link | Set | Rename | Mute


class Draft:
    """A file that is not there yet starts as the default graph."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).resolve()
        self._stamp = stamp_of(self.path)
        self._document = (RenderGraph.load(self.path) if self._stamp else default_graph()).to_document()
        self._saved = self._document if self._stamp else None
        self.past: list[dict[str, Any]] = []
        self.future: list[dict[str, Any]] = []

    @property
    def modified(self) -> bool:
        return self._document is not self._saved

    @property
    def overtaken(self) -> bool:
        """Whether another program has written the file since it was read or saved here."""
        return stamp_of(self.path) not in (self._stamp, None)

    def graph(self) -> RenderGraph:
        """A new one each time."""
        with warnings.catch_warnings(action="ignore", category=ContentWarning):  # loading has said it all
            return RenderGraph.from_document(self._document)

    def change(self, change: Change) -> None:
        """One that is refused changes nothing."""
        graph = self.graph()
        _place(graph)
        change.apply(graph)
        self.past, self.future = [*self.past[1 - _MOST_UNDONE :], self._document], []
        self._document = graph.to_document()

    def undo(self) -> None:
        if self.past:
            self.future.append(self._document)
            self._document = self.past.pop()

    def redo(self) -> None:
        if self.future:
            self.past.append(self._document)
            self._document = self.future.pop()

    def save(self) -> None:
        self.graph().save(self.path)
        self._stamp, self._saved = stamp_of(self.path), self._document


def _node(graph: RenderGraph, index: int) -> RenderNode:
    if not 0 <= index < len(graph.nodes):
        raise InvalidValueError(f"there is no node {index}")
    return graph.nodes[index]


def _place(graph: RenderGraph, afresh: bool = False) -> None:
    """Give each node the place where the page shows it, so that a change moves no other."""
    for node, (x, y) in zip(graph.nodes, places(graph, afresh), strict=True):
        node.extra |= {"x": x, "y": y}
