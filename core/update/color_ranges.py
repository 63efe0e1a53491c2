"""The colour maps that are shown: their automatic ranges, and their bars. A scene without any pays nothing.

A range costs one pass over each array that changed or came, and one NumPy call over the others' extents. It
belongs to this renderer alone: the shader, which other scenes may share, is never written to.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.update.archetypes import ItemTemplate
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.lettering import Bar, Ink
from deltaview.core.update.objects import Group, RenderObjects
from deltaview.core.update.plan import Plan
from deltaview.core.update.textures import TextureUploads
from deltaview.errors import RequirementError
from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.clouds import Instances
from deltaview.geometry.stream import Stream
from deltaview.shaders.colormaps import ColorMap, Mapped

MARGIN = 12
"""Pixels between the picture's edge and a bar, or a text that is placed there by name."""
_LEAST_SHARE = 0.15
"""Of a picture's width, that a scene is framed in however many bars there are."""
_NO_EXTENT = (np.inf, -np.inf)

Use = tuple[int, int]
"""An object's id, and a place among its items."""


class _Legend:
    """One colour map on the objects that are shown."""

    def __init__(self, shader: Mapped) -> None:
        self.shader = shader
        self.limits: tuple[float, ...] = (0.0, 1.0)
        self.uses: dict[Use, Stream | None] = {}
        """With the stream that each colours by; `None` if that is derived, or for a volume."""
        self.unmeasured: set[Stream] = set()
        self.rows: dict[Stream, list[int]] = {}
        """For each stream, its row of `extents` and its number of uses."""
        self._extents, self._free = np.empty((0, 2)), list[int]()
        self._derived = 0
        self._first: Use | None = None

    @property
    def first(self) -> Use:
        self._first = self._first or min(self.uses)
        return self._first

    def add(self, use: Use, stream: Stream | None) -> None:
        self.uses[use], self._first = stream, self._first and min(self._first, use)
        self._derived += stream is None
        if stream is not None and stream not in self.rows:
            if not self._free:
                self._free += range(len(self._extents), 2 * len(self._extents) + 1)
                self._extents = grown(self._extents, 2 * len(self._extents) + 1, _NO_EXTENT)
            self.rows[stream] = [self._free.pop(), 0]
            self.unmeasured.add(stream)
        if stream is not None:
            self.rows[stream][1] += 1

    def remove(self, use: Use) -> None:
        stream, self._first = self.uses.pop(use), None if use == self._first else self._first
        self._derived -= stream is None
        if stream is not None:
            self.rows[stream][1] -= 1
            if not self.rows[stream][1]:
                self._free.append(self.rows.pop(stream)[0])
                self._extents[self._free[-1]] = _NO_EXTENT
                self.unmeasured.discard(stream)

    def fit(self) -> None:
        shader = self.shader
        if shader.range is not None:
            self.limits = shader.range
        elif not isinstance(shader, ColorMap):
            self.limits = _limits([_extent(shader.values.texels.array, False)] if shader.values else [])
        elif self._derived:
            whose = next(use for use, stream in self.uses.items() if stream is None)[0]
            raise RequirementError(
                f"the ColorMap on object #{whose} needs range=, since {shader.stream!r} is derived"
            )
        else:
            for stream in self.unmeasured:
                self._extents[self.rows[stream][0]] = _extent(stream.array, shader.magnitude)
            self.unmeasured, self.limits = set(), _limits(self._extents)

    def bar(self, ink: Ink) -> Bar:
        shader = self.shader
        return Bar(shader.label or "", self.limits, shader.palette.texels, shader.label_size, ink)


class ColorRanges(Node):
    """It reports the materials of the maps that it looked at again."""

    name = "colour ranges"
    inputs = ("render objects", "stream uploads", "texels", "shader settings")
    outputs = ("parameters",)

    def __init__(self, objects: RenderObjects, textures: TextureUploads) -> None:
        self.legends: dict[int, _Legend] = {}
        """By material."""
        self._objects, self._textures = objects, textures
        self._materials: dict[Use, int] = {}
        self._readers: dict[Stream, set[int]] = {}

    def bars(self, ink: Ink) -> list[Bar]:
        """In the order of their oldest objects. Shaders that would draw the same bar share one."""
        labelled = [legend for legend in self.legends.values() if legend.shader.label is not None]
        if len(labelled) > 1:
            labelled.sort(key=lambda legend: legend.first)
        return list(dict.fromkeys(legend.bar(ink) for legend in labelled))

    def update(self, changes: Changes, plan: Plan) -> set[int] | None:
        objects, materials, changed = self._objects, self._objects.materials, set[int]()
        if placed := changes.get("render objects"):
            for group in (*placed.left, *placed.toggled):
                changed.update(self._withdraw(group))
            for archetype, slots, ids in (*placed.entered, *placed.toggled):
                if any(map(_is_mapped, archetype.items)):
                    shown = objects.shown.take(slots)
                    changed.update(self._enter(Group(archetype, slots[shown], ids[shown])))
        if not self.legends:
            return None
        if edits := changes.get("stream uploads"):
            streams = objects.geometries.allocations.streams
            for buffer in (*edits.whole.tolist(), *(buffer for buffer, _ in edits.partial)):
                for row in self._readers.get(streams[buffer], ()):
                    self.legends[row].unmeasured.add(streams[buffer])
                    changed.add(row)
        users: Iterable[Any] = (
            user for texels in changes.get("texels", ()) for user in self._textures.users_of(texels)
        )
        changed.update(user for user in users if user in self.legends)
        for row in self.legends.keys() & materials.edited(changes, "shader settings").tolist():
            self.legends[row].unmeasured.update(self.legends[row].rows)
            changed.add(row)
        for row in changed:
            if (legend := self.legends[row]).uses:
                legend.fit()
                materials.override(row, "limits", legend.limits if legend.shader.range is None else None)
            else:
                del self.legends[row]
        return changed or None

    def _withdraw(self, group: Group) -> Iterator[int]:
        for place, item in enumerate(group.archetype.items):
            for object_id in group.ids.tolist() if _is_mapped(item) else ():
                if (row := self._materials.pop((object_id, place), None)) is not None:
                    legend = self.legends[row]
                    stream = legend.uses[object_id, place]
                    legend.remove((object_id, place))
                    if stream is not None and stream not in legend.rows:
                        self._readers[stream].remove(row)
                        if not self._readers[stream]:
                            del self._readers[stream]
                    yield row

    def _enter(self, group: Group) -> Iterator[int]:
        objects, (archetype, slots, ids) = self._objects, group
        for place, item in enumerate(archetype.items):
            rows = objects.materials_of(archetype, item, slots).tolist() if _is_mapped(item) else []
            for object_id, slot, row in zip(ids.tolist(), slots.tolist(), rows, strict=False):
                if isinstance(shader := objects.materials.shaders[row], Mapped):
                    stream = self._stream_of(slot, item, shader) if isinstance(shader, ColorMap) else None
                    (self.legends.get(row) or self.legends.setdefault(row, _Legend(shader))).add(
                        (object_id, place), stream
                    )
                    self._materials[object_id, place] = row
                    if stream is not None:
                        self._readers.setdefault(stream, set()).add(row)
                    yield row

    def _stream_of(self, slot: int, item: ItemTemplate, shader: ColorMap) -> Stream | None:
        """The supplied stream of that name: the one that is drawn or, on a surface, the cage's."""
        geometries, node = self._objects.geometries, item.bindings.streams[shader.stream]
        row = self._objects.geometry[slot]
        for source in geometries.graph_of(row).select(node.upstream):
            if source.rule is None and source.label == shader.stream:
                stream: Stream = geometries.allocations.streams[geometries.buffers[row, source.index]]
                return stream
        return None


def free_aspect(scene: Scene, size: tuple[float, float]) -> float:
    """The width over the height of the middle of a picture, as far as the scene's bars leave it free."""
    legends: dict[Mapped, _Legend] = {}
    for obj in scene:
        for place, shader in enumerate(obj.shaders if obj.shown and obj.geometry is not None else ()):
            if isinstance(shader, Mapped) and shader.label is not None:
                legend = legends.get(shader) or legends.setdefault(shader, _Legend(shader))
                legend.add((obj.id, place), _supplied(obj, shader))
    for legend in legends.values():
        with suppress(RequirementError):  # which drawing it will raise
            legend.fit()
    taken = sum(
        bar.picture().shape[1] + MARGIN for bar in {legend.bar((0, 0, 0, 1)) for legend in legends.values()}
    )
    return max(size[0] - 2 * taken, size[0] * _LEAST_SHARE) / size[1]


def _supplied(obj: Object, shader: Mapped) -> Stream | None:
    geometry = obj.geometry
    if not isinstance(shader, ColorMap) or geometry is None:
        return None
    if isinstance(geometry, Instances) and shader.stream not in geometry:
        geometry = geometry.geometry
    return Stream(shader.stream, geometry[shader.stream]) if shader.stream in geometry else None


def _is_mapped(item: ItemTemplate) -> bool:
    return "palette" in item.batch.pipeline.variant.program.textures


def _limits(extents: Array | list[tuple[float, float]]) -> tuple[float, float]:
    ends = np.reshape(extents, (-1, 2))
    low, high = float(ends[:, 0].min(initial=np.inf)), float(ends[:, 1].max(initial=-np.inf))
    return (low, high) if low <= high else (0.0, 1.0)


def _extent(values: Array, magnitude: bool) -> tuple[float, float]:
    """Of the finite ones."""
    rows = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1)
    numbers = np.linalg.norm(rows[:, :3].astype(float), axis=1) if magnitude else rows[:, 0]
    if len(numbers) and not np.isfinite(extent := (float(numbers.min()), float(numbers.max()))).all():
        numbers = numbers[np.isfinite(numbers)]
        extent = float(numbers.min(initial=np.inf)), float(numbers.max(initial=-np.inf))
    return extent if len(numbers) else _NO_EXTENT
