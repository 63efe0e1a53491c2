"""Render items: one shader on one object, as a record of references into the heap.

The records of an archetype's objects are gathered from the tables all at once. Only subsets of faces and
clipping planes, which few objects have, cost Python for each.
"""

from collections import defaultdict

import numpy as np

from deltaview.core.scene.transforms import Transforms
from deltaview.core.update.allocations import StreamEdits
from deltaview.core.update.archetypes import ItemTemplate
from deltaview.core.update.clipping import anchors_of
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.objects import Group, ObjectChanges, RenderObjects
from deltaview.core.update.plan import BatchKey, ItemChanges, Plan
from deltaview.core.update.requirements import OWN_FIELDS
from deltaview.core.update.resolution import Resolution
from deltaview.core.update.tables import SHARED
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.rows import NO_ROWS, merged, to_indices
from deltaview.geometry.stream import Stream

ORDER_BITS = 8
"""An item's place in draw order is its object's id, and then this many bits of its place on the object."""
_MOST_ELEMENTS = 2**32 - 2**8
_OBJECT, _BLOCK, _EXTRAS, _SUBSET, _SUBSET_COUNT, _ORDER = range(1, len(OWN_FIELDS))


def draw_order(ids: Array, place: int) -> Array:
    orders: Array = np.left_shift(ids, ORDER_BITS, dtype=np.int64)
    return orders | place if place else orders


class RenderItems(Node):
    """It reports an `ItemChanges` for each batch."""

    name = "render items"
    inputs = ("render objects", "stream uploads", "derived streams", "object records")

    def __init__(self, objects: RenderObjects, resolution: Resolution, transforms: Transforms) -> None:
        self._objects, self._resolution, self._transforms = objects, resolution, transforms
        self._buffers = objects.geometries.allocations
        self._side_tables: dict[int, dict[str, int]] = {}  # by slot and name, a row of `Allocations`
        self._readers: defaultdict[int, set[int]] = defaultdict(set)  # the reverse
        self._anchors = np.empty((0, 3), np.float32)  # by slot, for its planes; NaN without side tables

    def update(self, changes: Changes, plan: Plan) -> dict[BatchKey, ItemChanges] | None:
        if not self._side_tables and changes.keys().isdisjoint(self.inputs[:-1]):
            return None
        objects, placed = self._objects, changes.get("render objects") or ObjectChanges()
        batches: defaultdict[BatchKey, ItemChanges] = defaultdict(ItemChanges)
        groups, old_tables = [*placed.entered], {}
        if len(slots := self._resized(changes)):
            for group in groups:
                slots = slots[~np.isin(slots, group.slots)]
            groups += objects.groups(slots)
        for group in (*placed.left, *groups) if self._side_tables else ():
            for slot in self._side_tables.keys() & group.slots.tolist():
                old_tables[slot] = self._side_tables.pop(slot)
                self._anchors[slot] = np.nan
        for archetype, _, ids in placed.left:
            for place, item in enumerate(archetype.items):
                batches[item.batch].dropped.append(draw_order(ids, place))
        for group in groups:
            self._put(group, batches, old_tables, plan)
        for archetype, slots, ids in placed.toggled:
            for place, item in enumerate(archetype.items):
                batches[item.batch].toggled.append((draw_order(ids, place), objects.shown.take(slots)))
        for slot, tables in old_tables.items():
            for buffer in tables.values():
                self._release(slot, buffer)
        return dict(batches) or None

    def readers_of(self, edits: StreamEdits) -> list[set[int]]:
        """For each of these buffers that is a side table, and so no geometry's: the slots that read it."""
        buffers = (*edits.whole.tolist(), *(buffer for buffer, _ in edits.partial)) if self._readers else ()
        return [self._readers[buffer] for buffer in buffers if buffer in self._readers]

    def _resized(self, changes: Changes) -> Array:
        """The objects whose items' counts or words an edit in place, or a far move, may have changed."""
        derived, edits = changes.get("derived streams"), changes.get("stream uploads")
        slots = self._objects.using_geometries(derived.reshaped) if derived else NO_ROWS
        readers = (
            [slot for buffer in edits.resized for slot in self._readers.get(buffer, ())] if edits else []
        )
        if self._side_tables and "object records" in changes:
            readers += self._far_from_anchors(to_indices(changes["object records"]))
        return merged([slots, np.array(readers)]) if readers else slots

    def _far_from_anchors(self, moved: Array) -> list[int]:
        moved = moved[moved < len(self._anchors)]
        moved = moved[~np.isnan(self._anchors[moved, 0])]
        return [*moved[(self._anchors_now(moved) != self._anchors[moved]).any(axis=1)].tolist()]

    def _anchors_now(self, slots: Array) -> Array:
        return anchors_of(self._objects.zeros_of(slots, self._transforms.world.take(slots, axis=0)))

    def _put(
        self,
        group: Group,
        batches: defaultdict[BatchKey, ItemChanges],
        old_tables: dict[int, dict[str, int]],
        plan: Plan,
    ) -> None:
        objects, (archetype, slots, ids) = self._objects, group
        if len(ids) > 1 and (ids[1:] < ids[:-1]).any():
            by_id = np.argsort(ids)
            slots, ids = slots.take(by_id), ids.take(by_id)
        held = objects.geometries.buffers.take(objects.geometry.take(slots), axis=0).T
        buffers, shown = self._buffers, objects.shown.take(slots)
        for place, item in enumerate(archetype.items):
            bindings = item.bindings
            columns = np.zeros((bindings.pipeline.words, len(slots)), np.uint32)
            records = columns.T
            columns[_OBJECT] = slots
            columns[_BLOCK] = objects.materials.word.take(objects.materials_of(archetype, item, slots))
            if place:
                columns[_ORDER] = place
            for table, (fields, nodes) in ((buffers.word, bindings.words), (buffers.rows, bindings.counts)):
                for field, node in zip(fields.tolist(), nodes.tolist(), strict=True):
                    table.take(held[node], None, columns[field], "clip")  # any other mode copies it again
            if len(fields) > 1 and (most := columns[fields].prod(0, np.uint64)).max() > _MOST_ELEMENTS:
                whose = self._resolution.objects_in(slots[[most.argmax()]])[0].label
                raise LimitError(
                    f"object {whose} draws {most.max():,} elements; {_MOST_ELEMENTS:,} are allowed"
                )
            if bindings.has_side_tables:
                if len(self._anchors) < len(objects.ids):
                    self._anchors = grown(self._anchors, len(objects.ids), np.nan)
                self._anchors[slots] = self._anchors_now(slots)
                for slot, record in zip(slots.tolist(), records, strict=True):
                    self._add_side_tables(slot, item, record, old_tables.get(slot, {}), plan)
            batches[item.batch].put.append((draw_order(ids, place), records, shown))

    def _add_side_tables(
        self, slot: int, item: ItemTemplate, record: Array, old: dict[str, int], plan: Plan
    ) -> None:
        obj, tables = self._resolution.objects_in(np.array([slot]))[0], self._side_tables.setdefault(slot, {})
        descriptor = self._objects.geometries.descriptor_of(self._objects.geometry[slot])

        buffers = self._buffers

        def keep(name: str, stream: Stream) -> int:
            if name in old and buffers.streams[old[name]] is stream:
                return tables.setdefault(name, old.pop(name))
            held = buffers.mirror([stream], plan)
            buffers.add_users(held, np.array([SHARED]))
            buffers.wanted[held] += 1
            tables[name] = buffer = int(held[0])
            self._readers[buffer].add(slot)
            return buffer

        if obj.clipped_by or descriptor.copy_origin is not None:
            buffer = tables.get("extras") or keep(
                "extras", self._resolution.planes.extras(obj, descriptor, self._anchors[slot])
            )
            record[_EXTRAS] = buffers.word[buffer]
        elements = item.bindings.elements
        if elements and item.bindings.is_subset:
            buffer = tables.get(elements) or keep(elements, obj.subset.table(descriptor, elements))
            record[_SUBSET], record[_SUBSET_COUNT] = buffers.word[buffer], buffers.rows[buffer]

    def _release(self, slot: int, buffer: int) -> None:
        self._buffers.wanted[buffer] -= 1
        self._buffers.release(np.array([buffer]), np.array([SHARED]))
        if buffer not in self._side_tables.get(slot, {}).values():
            self._readers[buffer].discard(slot)
            if not self._readers[buffer]:
                del self._readers[buffer]
