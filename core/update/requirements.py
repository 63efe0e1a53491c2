"""Matching a shader's requirements to a geometry's streams, once for each variant and stream graph."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from operator import or_
from typing import NamedTuple

import numpy as np

from deltaview.core.update.stream_graph import MissingStreamError, StreamGraph, StreamNode
from deltaview.errors import RequirementError, suggestion
from deltaview.geometry import bvh, cell_topology
from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import GeometryDescriptor, registered_families
from deltaview.geometry.polygons import TRIANGULATED
from deltaview.geometry.rules import cluster_bounds
from deltaview.geometry.stream import Domain, Layout
from deltaview.shaders.compiler import library_struct
from deltaview.shaders.kinds import PLACES, described
from deltaview.shaders.program import ROLES, Program
from deltaview.shaders.variants import Variant

_TABLES = {"faces": "index", "edges": "edge"}
_ON_FACES = (Domain.CORNER, Domain.FACE, Domain.CELL)
OWN_FIELDS = ("firstCluster", "object", "block", "extras", "subset", "subsetCount", "order")
"""How `Item` in item.slang begins. The rest of it comes from the geometry."""


class Traits(NamedTuple):
    """What an object adds to how its geometry is drawn."""

    subset: bool = False
    planes: int = 0
    """How many cut it."""
    cap: bool = False
    pickable: bool = True
    has_shaders: bool = True
    """Whether it has any of its own, and not only overlays. If not, options and passes add none."""
    is_subject: bool = False
    """Whether it is the one object that the passes' shaders are for."""


@dataclass(frozen=True, slots=True, eq=False)
class PipelineKey:
    """All that decides a pipeline. Equal ones are the same object, whatever geometry they came from."""

    variant: Variant
    primitive: str
    constants: tuple[tuple[str, int], ...]
    indexed: bool
    """Whether a vertex is the same in every triangle that uses it."""
    demanded: tuple[Layout | None, ...]
    """The layouts of the streams that passes demand, which come last in an item."""
    section_words: int
    """How many words for stages/cells.slang lie between the shader's inputs and those."""

    @property
    def words(self) -> int:
        """The size of one item."""
        return (
            library_struct("Item").size // 4
            + len(self.variant.streams)
            + len(self.demanded)
            + self.section_words
        )


@dataclass(frozen=True, slots=True, eq=False)
class StreamBindings:
    """How one variant of a shader draws the geometries of one graph."""

    pipeline: PipelineKey
    streams: Mapping[str, StreamNode]
    """The requirements, by stream name."""
    inputs: Mapping[str, StreamNode]
    """What feeds each of the shader's inputs that is present, by the input's name."""
    demanded: Mapping[str, StreamNode]
    elements: str | None
    mask: int
    """Every node that must be up to date to draw it."""
    placing: int
    """The nodes among those that decide where its surface lies, and not only how it looks."""
    shape: int
    """`placing` without the nodes of its sections, which cannot change its bounds."""
    words: tuple[Array, Array]
    """Columns of an item, and the nodes whose first words go there."""
    counts: tuple[Array, Array]
    """Likewise for row counts."""
    alpha_streams: frozenset[str]
    """Those whose alpha can make it translucent. Only `color` is watched; any other is assumed to."""
    is_subset: bool
    has_side_tables: bool
    """Whether each object has a subset or `Extras` of its own."""


def bind(
    graph: StreamGraph,
    descriptor: GeometryDescriptor,
    variant: Variant,
    traits: Traits,
    demands: tuple[str, ...],
    whose: str,
) -> StreamBindings:
    """Raises a `RequirementError` that names the shader, the stream and, as `whose`, the object."""
    key = variant, traits, demands
    try:
        bindings: StreamBindings = graph.bindings.get(key) or _bind(graph, descriptor, *key)
    except MissingStreamError as missing:
        wanted, lacking = missing.args[0], missing.args[-1]
        cause = f"it has no such stream, and no rule derives one; {suggestion(wanted, descriptor.streams)}"
        if len(missing.args) > 1:
            cause = f"it has none, and deriving one needs {'faces' if lacking == 'index' else repr(lacking)}"
        raise RequirementError(
            f"the shader {variant.program.name!r} on object {whose} needs the stream {wanted!r}, but {cause}"
        ) from None
    graph.bindings[key] = bindings
    return bindings


def _check_kind(program: Program, has_box: bool) -> None:
    if program.kind != "volume" or not has_box:
        place = PLACES[program.kind]
        raise RequirementError(f"{program.name!r} is {described(program.kind)}, which belongs {place}")


def _bind(
    graph: StreamGraph,
    descriptor: GeometryDescriptor,
    variant: Variant,
    traits: Traits,
    demands: tuple[str, ...],
) -> StreamBindings:
    program, style = variant.program, variant.program.style
    primitive = style.primitive or descriptor.topology.primitive
    table = style.elements or _TABLES.get(primitive)
    if table == "edge" and descriptor.topology.primitive == "points":  # so that an outline suits any geometry
        primitive, table = "points", None
    position = graph.node(descriptor, style.positions)
    cage = graph.optional(descriptor, "control_position")
    separate_cage = cage is not graph.optional(descriptor, "position")

    def feed(name: str, optional: bool) -> StreamNode | None:
        """The node, if it has a row for each thing that is drawn."""
        optional |= name == "normal" and primitive in ("edges", "points")  # shaded as tubes and balls
        node = graph.optional(descriptor, name) if optional else graph.node(descriptor, name)
        if node is None or node.layout.domain is Domain.INSTANCE:
            return node
        off_faces = node.layout.domain in _ON_FACES and primitive in ("edges", "points")
        off_cage = separate_cage and name.startswith("control_") != style.positions.startswith("control_")
        off_edges = node.layout.domain is Domain.EDGE and table not in ("edge", "control_edge")
        if not (off_faces or off_edges or off_cage or node.layout.domain is Domain.TABLE):
            return node
        if not optional:
            raise MissingStreamError(name, f"a row for each vertex of {style.positions}")
        return None

    def as_drawn(name: str) -> StreamNode | None:
        """A table of triangles, as derived for the polygons' present shapes if the geometry has polygons."""
        derived = graph.optional(descriptor, TRIANGULATED[name]) if name in TRIANGULATED else None
        return derived or graph.optional(descriptor, name)

    inputs = [
        feed(name, item.optional) if name else None
        for item, name in zip(program.inputs, variant.streams, strict=True)
    ]
    demanded = [graph.optional(descriptor, n) if n in bvh.NODES else feed(n, optional=True) for n in demands]
    by_corner = any(node and node.layout.domain in _ON_FACES for node in inputs)
    if primitive == "vectors" and by_corner:
        table = "index"
    elements = (as_drawn(table) or graph.node(descriptor, table)) if table else None
    has_corners = table == "index" and (
        by_corner or any(n and n.layout.domain in _ON_FACES for n in demanded)
    )
    subset = traits.subset and table in _TABLES.values()
    places = graph.optional(descriptor, "instance_position")
    column = {name: i for i, name in enumerate(library_struct("Item").fields)}
    by_cell = any(node and node.layout.domain is Domain.CELL for node in (*inputs, *demanded))
    is_cut = traits.planes > 0 and program.kind == "surface" and _TABLES.get(primitive, "") == table
    first_word = len(column) + len(inputs)
    sections, of_sections = _sections(
        graph, descriptor, is_cut, traits.cap and primitive == "faces", by_cell, first_word
    )
    has_sections = "HAS_SECTIONS" in of_sections
    if has_sections and program.displaces:
        raise RequirementError(
            f"the shader {program.name!r} has `displace`, which caps and sections cannot follow; "
            "move the vertices with the deformer dv.Displacement instead"
        )
    bounded = not (has_sections or subset or program.displaces or primitive == "vectors")
    if program.kind != "surface":
        _check_kind(program, bounded and not places and descriptor.topology.primitive == "faces")
    size = feed("size", optional=True) if style.primitive is None and primitive != "faces" else None
    bounds = cluster_bounds(elements.name if elements else None, position.name)
    parts = {
        "position": position,
        "elements": elements,
        "triangleCorner": as_drawn("triangle_corner") if has_corners else None,
        "corner": graph.optional(descriptor, "corner") if has_corners else None,
        "bounds": graph.node(descriptor, f"bounds of {table or position.name}", bounds) if bounded else None,
        "instancePosition": places,
        "instanceRotation": graph.optional(descriptor, "instance_rotation"),
        "instanceScale": graph.optional(descriptor, "instance_scale"),
        "size": size,
    }
    words = {column[name]: node for name, node in parts.items()}
    words |= dict(enumerate((*inputs, *sections, *demanded), len(column)))
    counts = {column["count"]: elements or position, column["instances"]: places}

    laid_out = {**parts, **{f"input{i}": node for i, node in enumerate(inputs)}}
    constants = {f"{name}Layout": node.layout.code for name, node in laid_out.items() if node}
    for i, (item, stream) in enumerate(zip(program.inputs, variant.streams, strict=True)):
        constants[f"input{i}Role"] = ROLES.get(item.name) or ROLES.get(stream or "", 0)
    constants |= {f"{name}Slot": slot for slot, name in enumerate(variant.textures, 1)}
    constants |= {f"{name}Varies": True for name in variant.varying}
    constants |= of_sections | {
        "IS_SUBSET": subset,
        "IS_CLIPPED": traits.planes > 0,
        "IS_OFFSET": descriptor.copy_origin is not None,
        "IS_MASKED": variant.masked,
        "DISCARDS": program.discards,
        "IS_BIASED": variant.biased,
        "SIDE": ("both", "front", "back").index(variant.side),
    }
    layouts = tuple(node.layout if node else None for node in demanded)
    fed = [
        (item, name, node)
        for item, name, node in zip(program.inputs, variant.streams, inputs, strict=True)
        if name and node
    ]
    by_nearest = any(item.nearest and node.layout.domain is Domain.VERTEX for item, _, node in fed)
    indexed = primitive == "faces" and not (by_corner or by_nearest or subset or has_sections)
    streams = {
        name: node
        for _, name, node in fed
        if name.partition(":")[0] not in registered_families or name in descriptor.streams
    }
    with_alpha = {variant.streams[i] for i in program.alpha_inputs if variant.follows_alpha}
    return StreamBindings(
        _pipeline_key(variant, primitive, tuple(constants.items()), indexed, layouts, len(sections)),
        {style.positions: position, **streams, **({"size": size} if size else {})},
        {item.name: node for item, _, node in fed},
        {name: node for name, node in zip(demands, demanded, strict=True) if node},
        table,
        _upstream(*laid_out.values(), *demanded, *sections),
        _upstream(*parts.values(), *sections),
        _upstream(*parts.values()),
        _columns(words),
        _columns(counts),
        frozenset(name for name, node in streams.items() if name in with_alpha and node.layout.width == 4),
        subset,
        subset or traits.planes > 0 or descriptor.copy_origin is not None,
    )


def _sections(
    graph: StreamGraph, descriptor: GeometryDescriptor, is_cut: bool, cap: bool, by_cell: bool, word: int
) -> tuple[list[StreamNode | None], dict[str, int]]:
    """The nodes that stages/cells.slang finds from this `word` of an item on, and its constants."""
    topology, sections = descriptor.topology, {"HAS_SECTIONS": True} if is_cut else {}
    if isinstance(topology, cell_topology.CellTopology) and (is_cut or by_cell):
        names = cell_topology.TABLES if is_cut else (cell_topology.FACE_CELLS,)
        constants = {"CELLS_WORD": word, "CELL_WIDTH": topology.cells.layout.width, **sections}
        return [graph.node(descriptor, name) for name in names], constants
    if is_cut and cap:
        return [graph.optional(descriptor, name) for name in bvh.NODES], {"CAPS_WORD": word, **sections}
    return [], {}


def _upstream(*nodes: StreamNode | None) -> int:
    return functools.reduce(or_, (node.upstream for node in nodes if node), 0)


def _columns(nodes: Mapping[int, StreamNode | None]) -> tuple[Array, Array]:
    present = {column: node.index for column, node in nodes.items() if node}
    return np.array([*present]), np.array([*present.values()])


_pipeline_key = functools.lru_cache(maxsize=4096)(PipelineKey)
