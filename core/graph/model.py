"""`dv.RenderGraph`: wiring that can be compiled, loaded and saved."""

from typing import Any, Self

from deltaview.core.graph import document
from deltaview.core.graph.compiler import compile_graph
from deltaview.core.graph.plan import CompiledGraph
from deltaview.core.graph.wiring import Wiring
from deltaview.errors import GraphError
from deltaview.files import PathLike


class RenderGraph(Wiring):
    """The passes of a frame, and how images flow between them.

    A link carries a value: a pass that draws over its input never changes what another link delivers.
    """

    def __init__(self) -> None:
        super().__init__()
        self._compiled: tuple[int, CompiledGraph] | None = None

    def compile(self) -> CompiledGraph:
        """The plan of a frame, kept until the graph changes. Needs no device. Raises `GraphError`."""
        if self._compiled is None or self._compiled[0] != self.version:
            self._compiled = self.version, compile_graph(self)
        return self._compiled[1]

    def problems(self) -> list[GraphError]:
        """Every faulty node and link, or else whatever stops the compiler. Empty for a valid graph."""
        try:
            self.compile()
        except GraphError as error:
            return [*self.wiring_errors()] or [error]
        return []

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a graph file. Faults of single nodes and links are raised by `compile`."""
        return document.load(cls(), path)

    def save(self, path: PathLike) -> None:
        """Write a graph file, atomically, with every key that it was loaded with."""
        document.save(self, path)

    @classmethod
    def from_document(cls, parsed: object) -> Self:
        """The graph of a parsed file. A faulty node or link is kept, for `problems` to name."""
        return document.read(cls(), parsed)

    def to_document(self) -> dict[str, Any]:
        return document.written(self)
