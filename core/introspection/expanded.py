"""A renderer's items and graph, spelled out for each object."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from deltaview.core.scene.object import Object
from deltaview.core.update.gpu_geometry import GpuGeometry
from deltaview.core.update.scene_sync import SceneSync
from deltaview.core.update.stream_graph import StreamNode
from deltaview.shaders.shader import Shader

if TYPE_CHECKING:
    import networkx as nx


class BufferRange(NamedTuple):
    """Bytes of the renderer's heap. Equal ranges are one buffer."""

    offset: int
    size: int

    @staticmethod
    def of(shape: GpuGeometry, node: StreamNode) -> "BufferRange":
        return BufferRange(4 * shape.cells[node.cell], 4 * shape.cells[node.cell + 1] * node.layout.width)


@dataclass(frozen=True, slots=True)
class RenderItem:
    object: Object
    shader: Shader
    buffers: Mapping[str, BufferRange]
    """By the name of each stream that it draws with."""


def render_items(sync: SceneSync) -> Iterator[RenderItem]:
    """Those of objects that are shown, in draw order."""
    for obj, placed in sorted(sync.placed.items(), key=lambda entry: entry[0].id):
        for shader, match, batch in placed.items if placed.wanted else ():
            if batch.layer is None:
                yield RenderItem(
                    obj, shader, {n: BufferRange.of(placed.shape, node) for n, node in match.streams.items()}
                )


def dependency_graph(sync: SceneSync) -> "nx.DiGraph[str]":
    """Each shape's graph, expanded, and joined to the objects, shaders and options that use it."""
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()

    def add(kind: str, key: object, label: str, *needs: str, **details: object) -> str:
        name = f"{kind}:{key}"
        graph.add_node(name, kind=kind, label=label, **details)
        graph.add_edges_from((need, name) for need in needs)
        return name

    def stream(shape: GpuGeometry, node: StreamNode) -> str:
        """Named by its memory, so that a source which shapes share is one node."""
        held = shape.held[node.index]
        return f"{node.name}@{id(held.stream if held else shape):x}"

    options = add("options", "renderer", "render options")
    for shape in sync.shapes.values():
        for node in shape.signature.select(shape.live):
            needs = [f"stream:{stream(shape, need)}" for need in shape.signature.graph.predecessors(node)]
            details = {"derived": node.rule is not None, "dirty": bool(shape.dirty & node.bit)}
            add(
                "stream",
                stream(shape, node),
                node.name,
                *needs,
                bytes=BufferRange.of(shape, node).size,
                **details,
            )
    for obj in sync.scene.objects:
        parent = [f"transform:{obj.parent.id}"] if obj.parent else []
        add("transform", obj.id, f"transform of {obj.label}", *parent, object=obj.id)
    for obj, placed in sync.placed.items():
        for order, (shader, match, batch) in enumerate(placed.items if placed.wanted else ()):
            textures = [add("texture", f"{id(picture.texels):x}", "texture") for picture, _ in batch.pictures]
            source = add("shader", f"{id(shader):x}", match.pipeline.variant.program.name, options, *textures)
            requirements = [
                add(
                    "requirement",
                    f"{obj.id}:{name}",
                    name,
                    source,
                    f"stream:{stream(placed.shape, node)}",
                    object=obj.id,
                )
                for name, node in match.streams.items()
            ]
            label = f"{graph.nodes[source]['label']} on {obj.label}"
            item = add(
                "item",
                f"{obj.id}:{order}",
                label,
                source,
                f"transform:{obj.id}",
                *requirements,
                object=obj.id,
            )
            tables = (
                node for node in placed.shape.signature.select(match.mask) if not node.downstream & match.mask
            )
            graph.add_edges_from((f"stream:{stream(placed.shape, node)}", item) for node in tables)
    return graph
