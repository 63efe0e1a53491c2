"""The colour maps that are shown: their automatic ranges and categories. A scene without any pays nothing.

A range costs one pass over each array that changed or came, and one NumPy call over the others' summaries.
Only the device has a derived stream, so that is read back first. The result belongs to this renderer alone.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from deltaview.core.scene.scene import Scene
from deltaview.core.update.archetypes import ItemTemplate
from deltaview.core.update.color_bars import Bar
from deltaview.core.update.colored_values import (
    PLACED_ROLES,
    POSITION,
    as_shaded,
    drawn_rows,
    may_change_gaps,
)
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.derivation import GeometryChanges, NodeRows
from deltaview.core.update.heap import Heap
from deltaview.core.update.lettering import Ink
from deltaview.core.update.objects import Group, RenderObjects
from deltaview.core.update.plan import Plan
from deltaview.core.update.stream_graph import StreamNode
from deltaview.core.update.textures import TextureUploads
from deltaview.core.update.views import GeometryView
from deltaview.errors import InvalidValueError, RequirementError
from deltaview.geometry.arrays import Array
from deltaview.geometry.columns import split
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.faces import Faces
from deltaview.geometry.rows import distinct, to_indices
from deltaview.geometry.source import Column
from deltaview.geometry.stream import Stream
from deltaview.shaders.color_scales import ColorScale, Measure
from deltaview.shaders.colormaps import ColorMap, Mapped
from deltaview.shaders.program import ROLES
from deltaview.shaders.shader import state_of

Use = tuple[int, int]
"""An object's id, and a place among its items."""

_FLOAT32_STEP = 1.3e-7
_PLACING = ("position", "instance_position", "instance_rotation", "instance_scale")


class _Key(NamedTuple):
    """Which values a colour map colours. The objects of one geometry have them in common, as a rule."""

    material: int
    geometry: int
    name: str
    node: StreamNode
    column: StreamNode | None
    """That of geometry/columns.py, if the shader reads one."""
    slot: int
    """The object's, if they depend on its transform or its subset of faces, and otherwise 0."""


@dataclass(slots=True, eq=False)
class _Values:
    key: _Key
    uses: int = 0
    summary: bytes = b""
    rows: Array | None = None
    """A mask of the rows that are drawn; `None` for all."""
    has_rows: bool = False
    owner: object = None
    """If its key has a slot: the id and the subset of the object that it was measured on."""


@dataclass(slots=True, eq=False)
class _Legend:
    """One colour map on the objects that are shown."""

    shader: Mapped
    scale: ColorScale | None = None
    measure: Measure | None = None
    uses: dict[Use, _Values | None] = field(default_factory=dict)
    summaries: Counter[bytes] = field(default_factory=Counter)
    table: tuple[int, int] = (0, 0)
    """The first word and the number of words of its categories."""
    oldest: Use | None = None
    """The least of `uses`; `None` until `first` finds it again."""

    def first(self) -> Use:
        self.oldest = self.oldest or min(self.uses)
        return self.oldest

    def replace(self, values: _Values, summary: bytes) -> None:
        if values.summary:
            self.summaries[values.summary] -= 1
            if not self.summaries[values.summary]:
                del self.summaries[values.summary]
        if summary:
            self.summaries[summary] += 1
        values.summary = summary


class ColorRanges(Node):
    """It reports the materials of the maps whose bars may have changed."""

    name = "colour ranges"
    inputs = (
        "render objects",
        "derived streams",
        "object records",
        "texels",
        "shader settings",
        "read-back streams",
    )
    outputs = ("parameters",)

    def __init__(self, scene: Scene, objects: RenderObjects, textures: TextureUploads, heap: Heap) -> None:
        self.legends: dict[int, _Legend] = {}
        """By material."""
        self.unread: set[_Values] = set()
        """Derived streams, which wait for `read_back`."""
        self.arrivals = Column("read-back streams")
        self._scene, self._objects, self._textures, self._heap = scene, objects, textures, heap
        self._materials: dict[Use, int] = {}
        self._values: dict[int, dict[_Key, _Values]] = {}  # by geometry
        self._placed: set[_Values] = set()  # those that follow a transform
        self._read: set[int] = set()  # materials whose values have been read back since the last update

    def bars(self, ink: Ink) -> list[Bar]:
        """In the order of their oldest objects. Shaders that would draw the same bar share one."""
        labelled = [legend for legend in self.legends.values() if legend.shader.label is not None]
        if len(labelled) > 1:
            labelled.sort(key=_Legend.first)
        return list(dict.fromkeys(Bar.of(each.shader, each.scale, ink) for each in labelled if each.scale))

    def read_back(self, read: Callable[[list[tuple[int, int]]], Array]) -> None:
        """Once the plan has been carried out. `read` gives the bytes at offsets and sizes of the heap."""
        unread = list(self.unread)
        if not unread:
            return
        nodes = [each.key.column or each.key.node for each in unread]
        views = [GeometryView(self._objects, each.key.geometry) for each in unread]
        ranges = list(map(GeometryView.range, views, nodes))
        parts = np.split(read([*ranges]), np.cumsum([size for _, size in ranges[:-1]], dtype=int))
        for values, view, node, part in zip(unread, views, nodes, parts, strict=True):
            rows = part.view(np.int32 if node.layout.integer else np.float32).reshape(-1, node.layout.width)
            self._summarise(values, view.descriptor, rows[:, :3], from_device=True)
            self._read.add(values.key.material)
        self.unread = set()
        self.arrivals.changed()

    def update(self, changes: Changes, plan: Plan) -> set[int] | None:
        objects, changed, self._read = self._objects, self._read, set()
        outdated, left = set[_Values](), list[_Values]()
        if placed := changes.get("render objects"):
            for group in (*placed.left, *placed.toggled):
                changed.update(self._withdraw(group, left))
            for archetype, slots, ids in (*placed.entered, *placed.toggled):
                if any(map(_is_mapped, archetype.items)):
                    shown = objects.shown.take(slots)
                    changed.update(self._enter(Group(archetype, slots[shown], ids[shown]), outdated))
        if not self.legends:
            return None
        for values in {each for each in left if not each.uses}:
            self._forget(values)
        if edits := changes.get("derived streams"):
            outdated.update(self._reached_by(edits))
        if self._placed and "object records" in changes:
            moved = set(to_indices(changes["object records"]).tolist())
            outdated.update(values for values in self._placed if values.key.slot in moved)
        if "texels" in changes:
            changed.update(self.legends.keys() & self._textures.readers_of(changes["texels"]))
        changed.update(self.legends.keys() & objects.materials.edited(changes, "shader settings").tolist())
        for legend in map(self.legends.__getitem__, changed):
            if legend.measure != legend.shader.measure:
                legend.measure = legend.shader.measure
                outdated.update(filter(None, legend.uses.values()))
        for values in outdated:
            if self.legends[values.key.material].measure:
                self._measure(values)
                changed.add(values.key.material)
        waiting = {values.key.material for values in self.unread}
        for row in changed - waiting:
            self._fit(row, plan)
        return changed or None

    def _withdraw(self, group: Group, left: list[_Values]) -> Iterator[int]:
        for place, item in enumerate(group.archetype.items):
            for use in ((each, place) for each in group.ids.tolist()) if _is_mapped(item) else ():
                if (row := self._materials.pop(use, None)) is not None:
                    legend = self.legends[row]
                    legend.oldest = None if use == legend.oldest else legend.oldest
                    if values := legend.uses.pop(use):
                        values.uses -= 1
                        left.append(values)
                    yield row

    def _enter(self, group: Group, outdated: set[_Values]) -> Iterator[int]:
        objects, (archetype, slots, ids) = self._objects, group
        for place, item in enumerate(archetype.items):
            rows = objects.materials_of(archetype, item, slots).tolist() if _is_mapped(item) else []
            for object_id, slot, row in zip(ids.tolist(), slots.tolist(), rows, strict=False):
                if isinstance(shader := objects.materials.shaders[row], Mapped):
                    legend = self.legends.get(row) or self.legends.setdefault(row, _Legend(shader))
                    values = (
                        self._values_of(row, slot, item, shader) if isinstance(shader, ColorMap) else None
                    )
                    owner = values and values.key.slot and (object_id, self._scene.table.handles[slot].subset)
                    if values and (owner != values.owner or not values.has_rows):
                        values.has_rows, values.owner = False, owner
                        outdated.add(values)
                    use = object_id, place
                    legend.uses[use], self._materials[use] = values, row
                    legend.oldest = legend.oldest and min(legend.oldest, use)
                    yield row

    def _values_of(self, material: int, slot: int, item: ItemTemplate, shader: ColorMap) -> _Values:
        streams, name, geometry = item.bindings.streams, shader.stream, int(self._objects.geometry[slot])
        if (width := streams[name].layout.width) <= (shader.component or 0):
            whose = self._scene.table.handles[slot].label
            raise RequirementError(
                f"{name!r} of object {whose} has no component {shader.component}: it has {width}"
            )
        is_placed = ROLES.get(name) in PLACED_ROLES
        column = item.bindings.inputs.get("column")
        own_slot = slot if is_placed or item.bindings.is_subset else 0
        key = _Key(material, geometry, name, streams[name], column, own_slot)
        values = self._values.setdefault(geometry, {}).setdefault(key, _Values(key))
        values.uses += 1
        if is_placed:
            self._placed.add(values)
        return values

    def _forget(self, values: _Values) -> None:
        self.legends[values.key.material].replace(values, b"")
        self._placed.discard(values)
        del self._values[values.key.geometry][values.key]
        if not self._values[values.key.geometry]:
            del self._values[values.key.geometry]

    def _reached_by(self, edits: GeometryChanges) -> Iterator[_Values]:
        dirty: dict[int, NodeRows] = {
            row: {**edits.partial[row]} for row in self._values.keys() & edits.partial.keys()
        }
        for graph, rows, mask in edits.whole:
            for row in self._values.keys() & rows.tolist():
                dirty.setdefault(row, {}).update(dict.fromkeys(graph.select(mask)))
        reshaped = set(edits.reshaped.tolist())
        for row, nodes in dirty.items():
            placing = {node.name: rows for node, rows in nodes.items() if node.name in _PLACING}
            descriptor = self._objects.geometries.descriptor_of(row) if placing else None
            moves_copies = any(name != "position" for name in placing)
            for values in self._values[row].values():
                if row in reshaped or (descriptor and may_change_gaps(descriptor, placing, values.rows)):
                    values.has_rows = False
                if (
                    not values.has_rows
                    or values.key.node in nodes
                    or (moves_copies and values in self._placed)
                ):
                    yield values

    def _measure(self, values: _Values) -> None:
        descriptor = self._objects.geometries.descriptor_of(values.key.geometry)
        if stream := descriptor.streams.get(values.key.name):
            self._summarise(values, descriptor, stream.array, from_device=False)
        else:
            self.unread.add(values)

    def _summarise(
        self, values: _Values, descriptor: GeometryDescriptor, array: Array, from_device: bool
    ) -> None:
        key, legend = values.key, self.legends[values.key.material]
        measure, role, domain = legend.measure, ROLES.get(key.name, 0), key.node.layout.domain
        assert measure is not None
        if not values.has_rows:
            values.rows, values.has_rows = (
                drawn_rows(descriptor, domain, self._faces(key.slot, descriptor)),
                True,
            )
        array = array if values.rows is None else array[values.rows]
        if from_device and key.column:
            origin = descriptor.stream(state_of(legend.shader).streams["column_origin"]).array[0, :2]
            measure, array = measure._replace(component=0), array + origin.view(np.float32).sum(dtype=float)
        elif from_device and role == POSITION and descriptor.position_origin is not None:
            array = array + descriptor.position_origin
        pieces = as_shaded(array, role, descriptor, self._scene.transforms.world[key.slot])
        summary = measure.merged(map(measure.summary, pieces))
        if measure.distinct and (stream := descriptor.streams.get(key.name)):
            _require_distinct(summary, stream, measure)
        legend.replace(values, summary.tobytes())

    def _faces(self, slot: int, descriptor: GeometryDescriptor) -> Array | None:
        """Those of the descriptor's that the object's subset draws."""
        obj, topology = self._scene.table.handles[slot], descriptor.topology
        if obj is None or obj.subset is None or not isinstance(topology, Faces):
            return None
        return distinct(topology.face_of(obj.subset.table(descriptor, "index").array))

    def _fit(self, row: int, plan: Plan) -> None:
        legend, materials = self.legends[row], self._objects.materials
        shader, measure, before = legend.shader, legend.measure, legend.scale
        if not legend.uses:
            self._heap.free(*self.legends.pop(row).table)
            return
        found = np.frombuffer(b"".join(legend.summaries))
        voxels = None if isinstance(shader, ColorMap) else shader.values and shader.values.texels
        origin = voxels.origin if voxels else 0
        if measure and voxels:
            found = measure.summary(voxels.array.reshape(-1)).astype(float) + origin
        scale = legend.scale = shader.color_scale(measure.merged([found]) if measure else found[:0])
        shader.note_drawn(scale.limits)
        relative = [limit - origin for limit in scale.limits]
        materials.override(row, "limits", relative if measure or origin else None)
        if isinstance(shader, ColorMap):
            lows = [split(limit)[1] for limit in scale.limits] if measure else None
            materials.override(row, "_limits_low", lows)
        if scale.categories != (before and before.categories):
            table = scale.category_table()
            old, legend.table = legend.table, (self._heap.allocate(table.size), table.size)
            self._heap.free(*old)  # afterwards, so that the parameter changes and what it colours is redrawn
            plan.write("parameters", legend.table[0], table)
            materials.override(row, "_categories", (legend.table[0], len(table)))


def _is_mapped(item: ItemTemplate) -> bool:
    return "palette" in item.batch.pipeline.variant.program.textures


def _require_distinct(labels: Array, stream: Stream, measure: Measure) -> None:
    """The GPU compares labels as float32, after taking off the stream's origin."""
    relative = labels - (0 if stream.origin is None else stream.origin[measure.component or 0])
    close = np.diff(labels) <= _FLOAT32_STEP / 2 * np.abs(relative[1:])
    for at in np.flatnonzero(close)[:1]:
        raise InvalidValueError(
            f"the categories {labels[at]:.17g} and {labels[at + 1]:.17g} of {stream.label!r} are too "
            "close for 32 bits; number them with np.unique(labels, return_inverse=True)"
        )
