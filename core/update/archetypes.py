"""Archetypes: objects that are drawn alike, having the same kinds of geometry, shaders and traits.

Requirements, options and passes are worked out once for each archetype, and never for each object.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.update.materials import BatchMaterial, Materials
from deltaview.core.update.options import Options
from deltaview.core.update.plan import BatchKey
from deltaview.core.update.requirements import StreamBindings, Traits, bind
from deltaview.core.update.stream_graph import StreamGraph
from deltaview.geometry import bvh
from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.shaders.overlays import ControlPoints, Wireframe
from deltaview.shaders.shader import Shader, state_of
from deltaview.shaders.surfaces import Lambert, Normals


class PassRequirements(NamedTuple):
    """What passes want of every object: streams, where it has them, and shaders to draw it with as well."""

    streams: tuple[str, ...] = ()
    shaders: tuple[Shader, ...] = ()
    traces: bool = False
    """Whether a pass traces rays, for which every geometry needs its BVH."""
    subject: Object | None = None
    """The one object that `shaders` are for, if not for all."""


class ArchetypeKey(NamedTuple):
    graph: StreamGraph
    translucent: bool
    """Whether the `color` stream has an alpha below 1."""
    traits: Traits
    looks: tuple[BatchMaterial, ...]
    """Of the object's shaders, and then of its overlays."""


class ItemTemplate(NamedTuple):
    """One render item of each of an archetype's objects."""

    shader: int | Shader
    """A place among each object's shaders, or the one shader that an option or a pass draws them all with."""
    bindings: StreamBindings
    batch: BatchKey


@dataclass(slots=True, eq=False)
class Archetype:
    key: ArchetypeKey
    items: tuple[ItemTemplate, ...]
    mask: int = field(init=False, default=0)
    """The nodes of the stream graph that its items need."""
    nodes: Array = field(init=False)
    """The same, as ascending indices."""
    row: int = field(init=False, default=0)
    """In `RenderObjects.archetypes`; 0 while it has no objects."""
    materials: dict[Shader, int] = field(init=False, default_factory=dict)
    """Of the shaders that options and passes add, while it has objects."""

    def __post_init__(self) -> None:
        for item in self.items:
            self.mask |= item.bindings.mask
        self.nodes = self.indices(self.mask)

    def indices(self, mask: int) -> Array:
        return np.array([node.index for node in self.key.graph.select(mask)], np.intp)


def templates(
    key: ArchetypeKey,
    descriptor: GeometryDescriptor,
    options: Options,
    passes: PassRequirements,
    materials: Materials,
    whose: str,
) -> tuple[ItemTemplate, ...]:
    """The items of objects like the one called `whose`. Raises a `RequirementError` that names it."""

    def look_of(shader: int | Shader) -> BatchMaterial:
        return key.looks[shader] if isinstance(shader, int) else materials.look_of(shader)

    shaders: list[int | Shader] = [*range(len(key.looks))]
    primitive, traits = descriptor.topology.primitive, key.traits
    if traits.has_shaders and primitive == "faces":
        shaders += options.overlays.on_faces if options.overlays else ()
        overlays = [shader for shader in shaders if look_of(shader).variant.program.style.primitive]
        if options.mode != "shaded" and len(overlays) < len(shaders):
            shaders = [_stock(options.mode), *overlays]
    if traits.has_shaders and options.control_points and primitive != "points":
        handles = _stock("control_points")
        if all(look_of(shader).variant.program is not state_of(handles).program for shader in shaders):
            shaders.append(handles)
    layered: Sequence[Shader] = ()
    if traits.has_shaders if passes.subject is None else traits.is_subject:
        layered = passes.shaders

    streams, items = passes.streams + bvh.NODES if passes.traces else passes.streams, []
    for shader, layer in [*((each, None) for each in shaders), *((each, each) for each in layered)]:
        look = look_of(shader)
        bindings = bind(key.graph, descriptor, look.variant, traits, streams, whose)
        streamed = bindings.alpha_streams and (key.translucent or bindings.alpha_streams != {"color"})
        translucent = look.variant.translucent or look.translucent or bool(streamed)
        batch = BatchKey(bindings.pipeline, look.textures, translucent, layer or look.layer, traits.pickable)
        items.append(ItemTemplate(shader, bindings, batch))
    return tuple(items)


@functools.cache
def _stock(name: str) -> Shader:
    """The shader of a render mode, or of the option `control_points`."""
    if name == "white":  # it reads a stream that no geometry has, so that vertex colours do not show
        return Lambert(color=(0.9, 0.9, 0.9)).feed(color="no color")
    if name == "wireframe":
        return Wireframe(color="#d8dce4")
    return Normals() if name == "normals" else ControlPoints()
