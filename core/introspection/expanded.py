"""A renderer's items and its dependency graph, spelled out for each object."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.update.materials import textures_of
from deltaview.core.update.scene_sync import SceneSync
from deltaview.core.update.stream_graph import StreamNode
from deltaview.core.update.views import BufferRange, GeometryView, ObjectView
from deltaview.shaders.shader import Shader

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, slots=True)
class RenderItem:
    object: Object
    shader: Shader
    buffers: Mapping[str, BufferRange]
    """By the name of each stream that it draws with."""


def object_views(sync: SceneSync) -> list[ObjectView]:
    """Of all that the renderer holds anything for, in draw order."""
    objects = sync.resolution.objects_in(np.flatnonzero(sync.objects.archetype))
    return sorted(
        filter(None, (obj and sync.view_of(obj) for obj in objects)), key=lambda view: view.object.id
    )


def render_items(sync: SceneSync) -> Iterator[RenderItem]:
    """Those of objects that are shown, in draw order."""
    for obj, geometry, items, shown in object_views(sync):
        for shader, bindings, batch in items if shown else ():
            if batch.layer is None:
                yield RenderItem(
                    obj, shader, {name: geometry.range(node) for name, node in bindings.streams.items()}
                )


def update_graph(sync: SceneSync) -> "nx.DiGraph[str]":
    """A copy of the graph that drives the update. The `kind` of a root is `"edit"`, and else `"data"`."""
    graph = sync.graph.digraph()
    for name, details in graph.nodes.items():
        details.update(kind="data" if name in sync.graph.nodes else "edit", label=name)
    return graph


def dependency_graph(sync: SceneSync) -> "nx.DiGraph[str]":
    """The graph that drives the update, with its streams and render items expanded.

    Each geometry's streams, and each object's requirements and items, are added from the tables, and lead
    into the nodes whose rows they are.
    """
    graph = update_graph(sync)

    def add(kind: str, key: object, label: str, *needs: str, row_of: str, **details: object) -> str:
        name = f"{kind}:{key}"
        graph.add_node(name, kind=kind, label=label, **details)
        graph.add_edges_from([*((need, name) for need in needs), (name, row_of)])
        return name

    def stream(geometry: GeometryView, node: StreamNode) -> str:
        """Named by its buffer, so that a source which geometries share is one node."""
        return f"stream:{node.name}@{geometry.buffer(node)}"

    views = object_views(sync)
    for geometry in dict.fromkeys(view.geometry for view in views):
        for node in geometry.nodes:
            add(
                "stream",
                stream(geometry, node).removeprefix("stream:"),
                node.name,
                *(stream(geometry, need) for need in geometry.graph.graph.predecessors(node)),
                row_of="derived streams" if node.rule else "stream uploads",
                bytes=geometry.range(node).size,
                derived=node.rule is not None,
                dirty=bool(sync.allocations.dirty[geometry.buffer(node)]),
            )
    for obj in {*sync.scene.objects, *(view.object for view in views)}:
        parent = [f"transform:{obj.parent.id}"] if obj.parent else []
        add("transform", obj.id, f"transform of {obj.label}", *parent, row_of="object records", object=obj.id)
    for obj, geometry, items, shown in views:
        for place, (shader, bindings, _) in enumerate(items if shown else ()):
            textures = [
                add("texture", f"{id(key.texels):x}", "texture", row_of="textures")
                for key, _ in textures_of(shader, bindings.pipeline.variant)
            ]
            program = bindings.pipeline.variant.program.name
            material = add("shader", f"{id(shader):x}", program, *textures, row_of="materials")
            needs = [material, f"transform:{obj.id}"]
            for name, node in bindings.streams.items():
                key, read = f"{obj.id}:{name}", stream(geometry, node)
                needs.append(
                    add("requirement", key, name, material, read, row_of="requirements", object=obj.id)
                )
            used = geometry.graph.select(bindings.mask)
            needs += [stream(geometry, node) for node in used if not node.downstream & bindings.mask]
            label = f"{program} on {obj.label}"
            add("item", f"{obj.id}:{place}", label, *needs, row_of="render items", object=obj.id)
    return graph
