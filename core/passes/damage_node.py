"""The node of the dependency graph that carries dirtiness to the damage log, and so to the pixels.

It finds the items that an update changes, and of a partial edit their clusters, and has the device measure
them before and after the transfer. Its cost follows those items, up to a limit that damages everything.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import Commands
from deltaview.core.passes.damage_log import WHOLE_ITEM, Aspect, DamageLog, aspects_of, runs_of
from deltaview.core.update.archetypes import ItemTemplate
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.derivation import NodeRows
from deltaview.core.update.items import draw_order
from deltaview.core.update.labels import Labels, LabelTable
from deltaview.core.update.lighting import Lights
from deltaview.core.update.plan import BatchKey, Plan
from deltaview.core.update.stream_graph import StreamNode
from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import GeometryDescriptor, whole_faces
from deltaview.geometry.index_buffer import CLUSTER, IndexBuffer
from deltaview.geometry.polygons import TRIANGULATED
from deltaview.geometry.rows import NO_ROWS, Rows, distinct, merged, runs, to_indices, union, without
from deltaview.geometry.stream import Domain
from deltaview.shaders.compiler import library_struct

_BY_TRIANGLE = {*TRIANGULATED, *TRIANGULATED.values()}
"""The tables that have a row for each triangle."""
_RESHAPING = ("render items", "object records", "stream uploads", "derived streams")
"""The nodes whose changes can move surfaces."""
_MOST_OBJECTS = 1000
_HEAVY_ELEMENTS = 1 << 17
"""If a batch of so many elements is most of the scene, an edit to all of it redraws the whole frame."""


class _Limits(NamedTuple):
    """Past these, drawing more takes the device less time than following the edit takes the host."""

    edits: int
    """In one update. Each costs two dispatches."""
    rows: float
    """Of one stream, whose clusters are to be found."""


_ON_GPU, _ON_CPU = _Limits(16, 1 << 13), _Limits(256, math.inf)


class _Edit(NamedTuple):
    """A change to some items of one batch."""

    batch: BatchKey
    orders: Array
    reshaped: bool
    """Whether their surfaces may have moved, and not only changed their look."""
    replaced: bool = False
    """Whether they came, went or moved as a whole."""
    runs: Array = WHOLE_ITEM


class _TooManyError(Exception):
    """The edits cannot be followed item by item."""


class DamageTracker(Node):
    """It reports the `Aspect`s of what changed."""

    name = "damage"
    inputs = (*_RESHAPING, "materials", "textures", "lights", "labels")
    outputs = ("batches",)  # so it runs before them, while items are still in their old places

    def __init__(self, cache: SceneCache, log: DamageLog) -> None:
        self._cache, self._log = cache, log
        self._most = _ON_CPU if cache.queue.device.is_cpu else _ON_GPU
        self._labels: LabelTable | None = None  # as the device has them

    def update(self, changes: Changes, plan: Plan) -> int | None:
        log, cache = self._log, self._cache
        if not (log.has_readers and (log.pays or cache.shadow_map or cache.sync.options.show_damage)):
            log.everything()
            self._labels = cache.sync.labels.table
            return Aspect.ALL.value
        edits: list[_Edit] = []
        aspects = 0
        try:
            for edit in self._edits(changes):
                edits.append(edit)
                if len(edits) > self._most.edits or self._is_most_of_the_scene(edit):
                    raise _TooManyError
        except _TooManyError:
            edits, aspects = [], self._all_aspects(changes)
        if "lights" in changes or Lights.name in changes.get("textures", ()):
            aspects |= Aspect.ALL.value if cache.batches.computing_alpha else Aspect.COLOR.value
        if (edits or aspects) and cache.batches.traces_alpha:
            edits, aspects = [], Aspect.ALL.value
        if aspects:
            log.everything(aspects)
        for edit in edits:
            aspects |= self._follow(edit, plan, items_stay="render items" not in changes)
        return (aspects | self._follow_labels(changes, plan)) or None

    def _is_most_of_the_scene(self, edit: _Edit) -> bool:
        """If so, and the scene is heavy, drawing it whole takes little longer and saves measuring it."""
        batches = self._cache.batches
        batch = batches.by_key.get(edit.batch) if edit.runs is WHOLE_ITEM and edit.reshaped else None
        if batch is None or batch.elements < _HEAVY_ELEMENTS or len(edit.orders) < batch.live:
            return False
        return 2 * batch.elements > sum([each.elements for each in batches.ordered])

    def _all_aspects(self, changes: Changes) -> int:
        if not changes.keys().isdisjoint(_RESHAPING):
            return Aspect.ALL.value
        aspects = Aspect.COLOR.value
        for batch in self._cache.batches.ordered:
            aspects |= aspects_of(batch.key, reshaped=False)
        return aspects

    def _follow(self, edit: _Edit, plan: Plan, items_stay: bool) -> int:
        """What stays in its place is measured twice into one box, or once if only its colour changes."""
        log, batches, aspects = self._log, self._cache.batches.by_key, aspects_of(edit.batch, edit.reshaped)
        old = batches.get(edit.batch) if aspects != Aspect.COLOR else None
        old_words, logged = old.words_of(edit.orders) if old else [], []

        def before(commands: Commands) -> None:
            assert old is not None
            logged.append(log.add_items(commands, old, old_words, aspects, edit.runs))

        def after(commands: Commands) -> None:
            if new := batches.get(edit.batch):
                words = old_words if old and items_stay else new.words_of(edit.orders)
                if logged and logged[0] and not edit.replaced and words == old_words:
                    logged[0](commands)
                else:
                    log.add_items(commands, new, words, aspects, edit.runs)

        if old_words:
            plan.before_transfer.append(before)
        plan.after_transfer.append(after)
        return aspects

    def _follow_labels(self, changes: Changes, plan: Plan) -> int:
        labels = self._cache.sync.labels
        old, self._labels = self._labels, labels.table
        if not (old or labels.table):
            return 0
        rows = labels.rows_of(to_indices(changes["object records"])) if "object records" in changes else []
        edited = distinct(np.array(rows + (labels.edited if Labels.name in changes else []), np.int32))
        width = library_struct("Label").size // 4
        for table, steps in ((old, plan.before_transfer), (labels.table, plan.after_transfer)):
            if table and len(edited):
                words = table.word + width * edited[edited < table.rows]
                steps.append(partial(self._log.add_labels, words=words))
        return Aspect.COLOR.value if len(edited) else 0

    def _edits(self, changes: Changes) -> Iterator[_Edit]:
        """Each changed item once, even if it was both edited and had its record rewritten.

        If objects were laid out again, a rewritten record may be a new item, whose box covers any edit.
        Otherwise only its counts changed, and the edit's clusters, which are fewer, cover that.
        """
        steps = (
            (self._replaced, self._edited) if "render objects" in changes else (self._edited, self._replaced)
        )
        covered: dict[BatchKey, list[Array]] = {}
        for edit in steps[0](changes):
            if edit.reshaped:
                covered.setdefault(edit.batch, []).append(edit.orders)
            yield edit
        for edit in steps[1](changes):
            orders = (
                without(edit.orders, union(*covered[edit.batch])) if edit.batch in covered else edit.orders
            )
            if len(orders):
                yield edit._replace(orders=orders)

    def _edited(self, changes: Changes) -> Iterator[_Edit]:
        sync = self._cache.sync
        objects, derived = sync.objects, changes.get("derived streams")
        for slots in sync.items.readers_of(changes["stream uploads"]) if "stream uploads" in changes else ():
            if len(slots) > _MOST_OBJECTS:
                raise _TooManyError
            for item, orders in self._items(np.array(sorted(slots))):
                yield _Edit(item.batch, orders, reshaped=True)
        if "object records" in changes:
            for item, orders in self._items(changes["object records"]):
                yield _Edit(item.batch, orders, reshaped=True, replaced=True)
        for _, rows, mask in derived.whole if derived else ():
            for item, orders in self._items(objects.using_geometries(_limited(rows))):
                if item.bindings.mask & mask:
                    yield _Edit(item.batch, orders, bool(item.bindings.placing & mask))
        reshaped = derived.reshaped.tolist() if derived else ()
        for row, nodes in derived.partial.items() if derived else ():
            mask = sum([node.bit for node in nodes])
            for item, orders in self._items(objects.using_geometries(np.array([row]))):
                if item.bindings.mask & mask:
                    touched = self._runs(row, item, nodes, resized=row in reshaped)
                    yield _Edit(item.batch, orders, bool(item.bindings.placing & mask), runs=touched)
        if "materials" in changes or "textures" in changes:
            yield from self._restyled(changes)

    def _replaced(self, changes: Changes) -> Iterator[_Edit]:
        for key, items in changes.get("render items", {}).items():
            parts = [*items.dropped, *(each[0] for each in (*items.put, *items.toggled))]
            yield _Edit(key, distinct(_limited(np.concatenate(parts), 4)), reshaped=True, replaced=True)

    def _restyled(self, changes: Changes) -> Iterator[_Edit]:
        objects, edited = self._cache.sync.objects, changes.get("materials")
        parts = [*edited.edited.values()] if edited else []
        if textured := [user for user in changes.get("textures", ()) if isinstance(user, int)]:
            parts.append(np.array(textured, np.int32))
        if not parts:
            return
        materials = merged([_limited(part) for part in parts])
        slots = _limited(objects.using_materials(materials))
        users = sum(objects.materials.users.take(materials).tolist())
        if users != len(slots) and users > np.isin(objects.material[slots], materials).sum():
            raise _TooManyError  # a light, an option or a pass uses one
        for item, orders in self._items(slots):
            yield _Edit(item.batch, orders, reshaped=False)

    def _items(self, slots: Array | range) -> Iterator[tuple[ItemTemplate, Array]]:
        """Those of these objects, by archetype, with their places in draw order."""
        if len(slots) > _MOST_OBJECTS:
            raise _TooManyError
        for archetype, _, ids in self._cache.sync.objects.groups(to_indices(slots)):
            for place, item in enumerate(archetype.items):
                yield item, draw_order(ids, place)

    def _runs(self, row: int, item: ItemTemplate, dirty: NodeRows, resized: bool) -> Array:
        """The clusters of an item that read the dirty rows of one geometry."""
        geometries, bindings = self._cache.sync.geometries, item.bindings
        batch = self._cache.batches.by_key.get(item.batch)
        longest = max([0 if rows is None else len(rows) for rows in dirty.values()])
        if not (batch and "boundsLayout" in batch.constants) or longest > self._most.rows:
            return WHOLE_ITEM
        buffers, lengths = geometries.buffers[row].tolist(), geometries.allocations.rows.data
        counts = [lengths[buffers[index]] for index in bindings.counts[1].tolist()]
        position = bindings.streams[item.batch.pipeline.variant.program.style.positions]
        moved = dirty.get(position)
        if position in dirty and moved is None:
            return WHOLE_ITEM
        read, parts = bindings.words[1].tolist(), []
        for node, rows in dirty.items():
            if node.index not in read or (node is position and len(counts) == 1):
                continue  # the bounds say which clusters the positions reach
            if rows is None:
                return WHOLE_ITEM
            if len(counts) > 1:  # it has instances
                clusters = _of_instances(rows, counts[0]) if node.layout.domain is Domain.INSTANCE else None
            else:
                if node.layout.domain is Domain.VERTEX and moved is not None:
                    rows = without(rows, moved)  # the bounds cover the vertices that moved
                clusters = _reading(geometries.descriptor_of(row), bindings.elements, node, rows)
            if clusters is None:
                return WHOLE_ITEM
            parts.append(clusters)
        last = math.prod(counts) // CLUSTER if resized else None
        return runs_of(merged(parts) if parts else NO_ROWS, last)


def _limited(rows: Array, each: int = 1) -> Array:
    """`rows`, of which there may be `each` for an object."""
    if len(rows) > each * _MOST_OBJECTS:
        raise _TooManyError
    return rows


def _of_instances(instances: Rows, elements: int) -> Array | None:
    """The clusters that hold these instances of so many `elements` each; `None` if there are too many."""
    if len(instances) * elements > CLUSTER << 16:
        return None
    first = instances.astype(np.int64) * elements
    return distinct(runs(first // CLUSTER, (first + elements - 1) // CLUSTER + 1))


def _reading(descriptor: GeometryDescriptor, table: str | None, node: StreamNode, rows: Rows) -> Array | None:
    """The clusters of the elements in `table` that read these rows of a node, if that can be told."""
    domain = Domain.CORNER if node.name == "corner" else node.layout.domain
    elements: Array | None = None
    if node.label == "bounds" and domain is Domain.TABLE:
        return rows
    if node.name == table or (table is None and domain is Domain.VERTEX):
        elements = rows
    elif table == "index" and (
        domain in (Domain.VERTEX, Domain.CORNER, Domain.FACE) or node.name in _BY_TRIANGLE
    ):
        elements = whole_faces(descriptor, rows, domain, Domain.TABLE)  # a polygon may be triangulated anew
    elif table and domain is Domain.VERTEX and isinstance(indices := descriptor.stream(table), IndexBuffer):
        elements = indices.touching(rows)
    return None if elements is None else elements // CLUSTER
