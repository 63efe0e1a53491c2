"""Render items: one shader on one object, as a record of references into the heap."""

import functools
from typing import NamedTuple

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.update.allocations import Allocation, Allocations, Pictures
from deltaview.core.update.gpu_geometry import GpuGeometry
from deltaview.core.update.options import Options
from deltaview.core.update.plan import BatchKey, Plan, TextureKey
from deltaview.core.update.requirements import PipelineKey, StreamBindings
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.rows import distinct
from deltaview.geometry.source import Source
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.topology import Faces
from deltaview.shaders.shader import Shader
from deltaview.shaders.state import ShaderState

ORDER_BITS = 8
"""An item's place in draw order is its object's id, and then this many bits of its place on the object."""
_MOST_ELEMENTS = 2**32 - 2**8
_ANCHOR_GRID = 4096


class Item(NamedTuple):
    shader: Shader
    match: StreamBindings
    batch: BatchKey


class RenderObject:
    """An object as one renderer last laid it out. While it is hidden it keeps its memory."""

    __slots__ = ("held", "items", "mask", "object", "shape", "tables", "wanted")

    def __init__(self, obj: Object, shape: GpuGeometry) -> None:
        self.object = obj
        self.shape = shape
        self.items: tuple[Item, ...] = ()
        self.mask = 0
        """The nodes of its shape that it needs; none while it is hidden."""
        self.wanted = 0
        self.held: tuple[Allocation, ...] = ()
        self.tables: dict[str, tuple[object, Stream]] | None = None
        """Its subsets and clipping plane, each with what it was made from."""


def clip_of(obj: Object) -> tuple[float, ...] | None:
    return next((member._clip for member in obj.ancestry() if member._clip), None)


def batch_key(
    match: StreamBindings, state: ShaderState, descriptor: GeometryDescriptor, layer: Source | None
) -> BatchKey:
    variant = match.pipeline.variant
    streamed = match.alpha_streams and (descriptor.translucent or match.alpha_streams != {"color"})
    if not (variant.textures or streamed or layer):
        return _plain_key(match.pipeline)
    program, translucent, pictures = variant.program, variant.translucent or bool(streamed), []
    for name in variant.textures:
        texture, attributes = state.values[name], program.parameters[name].attributes
        srgb = "Linear" not in attributes and texture.texels.array.dtype == np.uint8
        pictures.append((TextureKey(texture.texels, srgb, texture.sampling.mipmaps), texture.sampling))
        translucent |= variant.follows_alpha and "Alpha" in attributes and texture.texels.translucent
    return BatchKey(match.pipeline, tuple(pictures), translucent, layer)


@functools.lru_cache(maxsize=4096)
def _plain_key(pipeline: PipelineKey) -> BatchKey:
    return BatchKey(pipeline, (), pipeline.variant.translucent)


class Items:
    """Writes objects' items into a plan, and holds what they alone refer to."""

    def __init__(self, residents: Allocations, pictures: Pictures, options: Options) -> None:
        self._residents, self._pictures, self._options = residents, pictures, options

    def put(
        self, placed: RenderObject, items: tuple[Item, ...], descriptor: GeometryDescriptor, plan: Plan
    ) -> None:
        obj, cells, residents = placed.object, placed.shape.cells, self._residents
        first, held = obj._id << ORDER_BITS, []
        if placed.wanted:
            self.withdraw(placed, plan)
        extras = 0
        if (descriptor.copy_origin is not None or obj.scene.clipped) and (
            table := _extras(placed, descriptor)
        ):
            held.append(residents.acquire(table, placed, 1, plan))
            extras = held[-1].word
        for order, (shader, match, batch) in enumerate(items):
            block = residents.acquire(shader._state.block, placed, 1, plan)
            held.append(block)
            subset = subset_count = 0
            if obj._faces is not None and (
                table := _subset(placed, descriptor, match.elements, self._options.tessellation)
            ):
                held.append(residents.acquire(table, placed, 1, plan))
                subset, subset_count = held[-1].word, len(table.array)
            fields = match.fields(cells)
            if (count := fields[0] * fields[1]) > _MOST_ELEMENTS:
                raise LimitError(
                    f"object {obj.label} draws {count:,} elements; {_MOST_ELEMENTS:,} are allowed"
                )
            records = plan.items.get(batch) or plan.items.setdefault(batch, {})
            records[first | order] = (0, obj._slot, block.word, extras, subset, subset_count, order, *fields)
            for picture, _ in batch.pictures:
                self._pictures.acquire(picture, placed, plan)
        if placed.held:
            self.release(placed, plan, held, items)
        placed.held, placed.items, placed.wanted = tuple(held), items, 1

    def withdraw(self, placed: RenderObject, plan: Plan) -> None:
        for order, item in enumerate(placed.items if placed.wanted else ()):
            records = plan.items.get(item.batch) or plan.items.setdefault(item.batch, {})
            records[placed.object._id << ORDER_BITS | order] = None
        placed.wanted = 0

    def release(
        self, placed: RenderObject, plan: Plan, but: list[Allocation], but_of: tuple[Item, ...]
    ) -> None:
        for resident in placed.held if len(placed.held) == 1 else set(placed.held):
            if resident not in but:
                self._residents.release(resident, placed, 1)
        if self._pictures.users and (pictures := _pictures(placed.items)):
            for picture in pictures - _pictures(but_of):
                self._pictures.release(picture, placed, plan)


def _pictures(items: tuple[Item, ...]) -> set[TextureKey]:
    return {picture for item in items for picture, _ in item.batch.pictures}


def _extras(placed: RenderObject, descriptor: GeometryDescriptor) -> Stream | None:
    """`Extras` of item.slang."""
    clip, origin = clip_of(placed.object), descriptor.copy_origin
    if clip is None and origin is None:
        return None
    numbers = (
        *(_plane(clip, placed.object, descriptor) if clip else (0,) * 7),
        *((0, 0, 0) if origin is None else origin),
    )
    tables = placed.tables = placed.tables or {}
    if "extras" not in tables or tables["extras"][0] != numbers:
        tables["extras"] = numbers, Stream("parameters", np.array(numbers, np.float32))
    return tables["extras"][1]


def _plane(clip: tuple[float, ...], obj: Object, descriptor: GeometryDescriptor) -> tuple[float, ...]:
    """`Plane` of frame.slang. Its anchor is on a coarse grid, so that it is zero in all but far scenes."""
    world, origin = obj.world_transform[:3], (0, 0, 0) if descriptor.origin is None else descriptor.origin
    anchor = (np.round(world @ (*origin, 1) / _ANCHOR_GRID) * _ANCHOR_GRID).astype(np.float32).tolist()
    return *clip[:3], float(np.dot(clip, (*anchor, 1))), *anchor


def _subset(
    placed: RenderObject, descriptor: GeometryDescriptor, elements: str | None, tessellation: int
) -> Stream | None:
    """The triangles or edges of the object's faces."""
    faces, topology, geometry = placed.object._faces, descriptor.topology, placed.shape.geometry
    if elements not in ("index", "edge") or faces is None or not isinstance(topology, Faces):
        return None
    tables = placed.tables = placed.tables or {}
    made_from = _Identities(faces, topology)
    if elements not in tables or tables[elements][0] != made_from:
        chosen: Array = geometry.refined_faces(
            faces[faces < (geometry.topology.count(Domain.FACE) or 0)], tessellation
        )
        if elements == "index":
            rows = topology.triangles_of(chosen)
        else:
            rows = distinct(topology.corner_edge.take(topology.corners_of(chosen)))
        tables[elements] = made_from, Stream("index", rows)
    return tables[elements][1]


class _Identities:
    def __init__(self, *things: object) -> None:
        self._things = things

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identities) and all(
            a is b for a, b in zip(self._things, other._things, strict=True)
        )
