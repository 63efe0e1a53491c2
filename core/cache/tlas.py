"""The top level of the BVH: a tree over every copy of every item with faces. It exists while rays are traced.

A move or a deformation refits it on the device, with a dispatch for each batch and level. Only adding or
removing items, or moving them out of order, costs the host a few NumPy calls over all of them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.cache.batches import Batch, Batches
from deltaview.core.cache.displaced_trees import TREE_WORDS, DisplacedTrees
from deltaview.core.cache.images import Textures
from deltaview.core.cache.lighting import Lighting
from deltaview.core.cache.masks import Masks, needs_micromaps
from deltaview.core.cache.micromaps import Micromaps, cells_for
from deltaview.core.gpu.commands import Commands
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.derivation import GeometryChanges
from deltaview.core.update.objects import ObjectChanges
from deltaview.core.update.plan import Plan
from deltaview.core.update.scene_sync import SceneSync
from deltaview.geometry import bvh
from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Instances
from deltaview.geometry.ordering import FAN, Order
from deltaview.geometry.rows import runs
from deltaview.geometry.stream import Domain
from deltaview.shaders.compiler import stage

LABEL = "top_bvh"
_COPY_WORDS = 3  # `Copy` in stages/copies.slang


class _Copies(NamedTuple):
    """Every copy of every item, batch after batch."""

    batches: list[tuple[Batch, int]]
    """Each with its number of copies."""
    items: Array
    instances: Array
    slots: Array
    centres: Array
    """In their objects' spaces."""


def is_traced(batch: Batch) -> bool:
    return (
        batch.key.layer is None
        and not (batch.guide or batch.volume)
        and batch.key.pipeline.primitive == "faces"
    )


class Tlas(Node):
    name = "TLAS"
    inputs = ("batches", "object records", "derived streams", "textures", "pass requirements")

    def __init__(self, sync: SceneSync, batches: Batches, textures: Textures) -> None:
        self.word = 0
        """Where its `Tree` is; 0 while there is nothing to hit."""
        self._sync, self._batches, self._textures = sync, batches, textures
        self._displaced: dict[Batch, DisplacedTrees] = {}
        self._micromaps: dict[Batch, Micromaps] = {}
        self._masks = Masks(sync.heap, sync.textures.is_indexed)
        self._words, self._meets_caps = 0, False
        self._copies: _Copies | None = None
        self._order: Order | None = None
        self._table = 0
        self._levels: list[tuple[int, int]] = []  # a first word and a row count
        self._centres = np.empty((0, 3))  # by slot

    @property
    def constants(self) -> dict[str, int]:
        """For code that traces. They change only with the batches."""
        return {"MEETS_MASKS": bool(self._masks.words or self._micromaps), "MEETS_CAPS": self._meets_caps}

    @property
    def depends_on_view(self) -> bool:
        return bool(self._displaced or self._micromaps)

    def follow_view(self, commands: Commands) -> None:
        """Once the view's constants are set, which `displace` and `shade` may read."""
        if self._displaced:
            self._refit(commands)
        if self._micromaps:
            commands.barrier()
            tables = self._tables()
            for batch, maps in self._micromaps.items():
                arguments = {"copies": tables[batch], "micromaps": maps.word, "words": maps.cell_words}
                commands.declare("opacity micromaps", writes=(batch,))
                self._run_shader(commands, batch, "micromaps", maps.cell_words, **arguments)
            commands.barrier()

    def displaced_tree(self, slot: int) -> int:
        """The word of an object's first `DisplacedTree`, or 0 if no shader displaces it."""
        for batch, slots in self._slots_by_batch():
            if trees := self._displaced.get(batch):
                for nth in np.flatnonzero(slots == slot).tolist():
                    return int(trees.word + TREE_WORDS * nth)
        return 0

    def update(self, changes: Changes, plan: Plan) -> bool | None:
        if not self._sync.passes.traces:
            if self._copies is not None:
                self._allocate(0)
                self._masks.plan((), plan)
                self._copies = self._order = None
                self._fit_displaced(plan)
                self._fit_micromaps(plan)
            return None
        derived: GeometryChanges | None = changes.get("derived streams")
        nodes = [node for graph, _, mask in derived.whole for node in graph.select(mask)] if derived else []
        nodes += [node for rows in derived.partial.values() for node in rows] if derived else []
        placing = [node.label for node in nodes if node.layout.domain is Domain.INSTANCE]
        relisted = self._copies is None or "batches" in changes or "position" in placing
        if relisted:
            self._note(changes.get("render objects") or ObjectChanges())
            self._copies = self._list()
            self._meets_caps = any("HAS_SECTIONS" in batch.constants for batch, _ in self._copies.batches)
            self._fit_displaced(plan)
            self._fit_micromaps(plan)
        remasked = False
        if self._copies is not None and (relisted or "textures" in changes):
            remasked = self._masks.plan((batch for batch, _ in self._copies.batches), plan)
        if relisted or "object records" in changes:
            self._sort(plan, relisted)
        elif not (placing or remasked) and all(node.label != bvh.LABEL for node in nodes):
            return None
        if self.word:
            plan.computed[LABEL] += sum(rows for _, rows in self._levels)
            plan.after_transfer.append(self._refit)
        return True

    def _tables(self) -> dict[Batch, tuple[int, ...]]:
        """Each batch's `Copies` of stages/copies.slang."""
        assert self._copies is not None
        source, tables = self._table, dict[Batch, tuple[int, ...]]()
        for batch, count in self._copies.batches:
            trees = self._displaced.get(batch)
            tables[batch] = source, count, batch.stride - len(bvh.NODES), trees.word if trees else 0
            source += _COPY_WORDS * count
        return tables

    def _refit(self, commands: Commands) -> None:
        assert self._copies is not None
        commands.barrier()
        tables = self._tables()
        for batch, trees in self._displaced.items():
            self._displace(commands, batch, tables[batch], trees.rows)
        for batch, count in self._copies.batches:
            commands.declare("tlas entries", writes=(batch,))
            commands.dispatch(
                stage("top_level", "place"),
                count,
                batch.constants,
                copies=tables[batch],
                result=self._levels[0][0],
                mask=self._masks.words.get(batch, 0),
                micromaps=self._micromaps[batch].word if batch in self._micromaps else 0,
            )
        for level, (result, rows) in enumerate(self._levels[1:]):
            (source, count), constants = self._levels[level], {"ABOVE_ENTRIES": level == 0}
            commands.barrier()
            commands.dispatch(
                stage("top_level", "gather"), rows, constants, source=source, count=count, result=result
            )
        commands.mark(LABEL)

    def _run_shader(
        self, commands: Commands, batch: Batch, name: str, threads: int, **arguments: Any
    ) -> None:
        """Dispatch a stage that is built around a batch's shader, without its shadows and rays."""
        lighting = Lighting.of(self._sync.lights.setup, self._textures, None)
        own = {"TRACES_RAYS": False, "IS_TRANSLUCENT": batch.key.translucent}
        commands.dispatch(
            batch.key.pipeline.variant.program.stage(name, "main"),
            threads,
            lighting.constants | batch.constants | own,
            {**self._textures.bindings(batch.key), **lighting.images},
            **arguments,
        )

    def _displace(self, commands: Commands, batch: Batch, copies: tuple[int, ...], rows: list[int]) -> None:
        self._run_shader(commands, batch, "displaced", rows[0], copies=copies, rows=rows[0])
        for level, count in enumerate(rows[1:], 1):
            commands.barrier()
            commands.dispatch(stage("top_level", "branch"), count, copies=copies, level=level, rows=count)
        commands.barrier()

    def _fit_displaced(self, plan: Plan) -> None:
        """Give memory to the trees of the copies that are displaced, and take it from all others."""
        stale, self._displaced, heap = self._displaced, {}, self._sync.heap
        for batch, slots in self._slots_by_batch():
            if len(slots) and batch.key.pipeline.variant.program.displaces:
                triangles = self._triangles(slots)
                is_kept = batch in stale and np.array_equal(stale[batch].triangles, triangles)
                trees = stale.pop(batch) if is_kept else DisplacedTrees.allocate(triangles, heap, plan)
                self._displaced[batch] = trees
        for trees in stale.values():
            heap.free(trees.word, trees.words)

    def _fit_micromaps(self, plan: Plan) -> None:
        stale, self._micromaps, heap = self._micromaps, {}, self._sync.heap
        needy = {
            batch: slots for batch, slots in self._slots_by_batch() if len(slots) and needs_micromaps(batch)
        }
        for batch, slots in needy.items():
            shapes = Micromaps.shapes_for(self._triangles(slots), cells_for(batch, len(needy)))
            is_kept = batch in stale and np.array_equal(stale[batch].shapes, shapes)
            self._micromaps[batch] = stale.pop(batch) if is_kept else Micromaps.allocate(shapes, heap, plan)
        for maps in stale.values():
            heap.free(maps.word, maps.words)

    def _slots_by_batch(self) -> Iterator[tuple[Batch, Array]]:
        """Each batch, with the object slot of each of its copies."""
        if self._copies is None:
            return
        first = 0
        for batch, count in self._copies.batches:
            yield batch, self._copies.slots[first : first + count]
            first += count

    def _triangles(self, slots: Array) -> Array:
        """How many the geometry of each of these objects has."""
        geometries, rows = self._sync.geometries, self._sync.objects.geometry.take(slots)
        counts = np.zeros(rows.max() + 1, np.int64)
        for graph, some in geometries.by_graph(rows):
            if node := graph.known("index"):
                counts[some] = geometries.allocations.rows.take(geometries.buffers[some, node.index])
        return counts.take(rows)

    def _note(self, placed: ObjectChanges) -> None:
        slots = len(self._sync.scene.transforms.parent)
        if len(self._centres) < slots:
            self._centres = np.resize(self._centres, (slots, 3))
        for group in placed.entered:
            for obj in filter(None, self._sync.scene.table.objects(group.slots)):
                if not isinstance(obj.geometry, Instances) and (box := obj.geometry.bounds) is not None:
                    self._centres[obj.slot] = box[0] / 2 + box[1] / 2

    def _list(self) -> _Copies:
        batches = [batch for batch in self._batches.ordered if is_traced(batch)]
        drawn = [batch.drawn() for batch in batches]
        items, slots, counts = np.concatenate([np.empty((3, 0), np.int64), *drawn], axis=1)
        centres, starts = self._centres[slots].repeat(counts, axis=0), counts.cumsum() - counts
        instanced = np.repeat(
            np.array(["instancePositionLayout" in batch.constants for batch in batches], bool),
            np.array([each.shape[1] for each in drawn], np.intp),
        )
        handles = self._sync.scene.table.handles
        for slot, start, count in zip(slots[instanced], starts[instanced], counts[instanced], strict=True):
            centres[start : start + count] = handles[slot].geometry.positions
        return _Copies(
            [(batch, int(each[2].sum())) for batch, each in zip(batches, drawn, strict=True)],
            items.repeat(counts),
            runs(0 * counts, counts),
            slots.repeat(counts),
            np.nan_to_num(centres, posinf=0, neginf=0),
        )

    def _sort(self, plan: Plan, relisted: bool) -> None:
        copies, world = self._copies, self._sync.scene.transforms.world
        assert copies is not None

        def locate(rows: Array | slice) -> Array:
            matrices = world[copies.slots[rows], :3]
            centres: Array = (
                np.einsum("nij,nj->ni", matrices[..., :3], copies.centres[rows]) + matrices[..., 3]
            )
            return centres

        count = len(copies.items)
        if self._order is None or len(self._order.array) != count or not self._order.suits(locate):
            self._order = Order(count, locate)
            if tree := self._allocate(count):
                plan.write(LABEL, self.word, np.array(tree, np.uint32))
        elif not relisted:
            return
        table = np.stack([copies.items, copies.instances, self._order.places.array], axis=1)
        plan.write(LABEL, self._table, table.astype(np.uint32))

    def _allocate(self, count: int) -> list[int]:
        """Take memory for `count` copies. Returns what begins it: a `Tree`, and its table of levels."""
        heap = self._sync.heap
        heap.free(self.word, self._words)
        self.word, self._words, self._levels = 0, 0, []
        if not count:
            return []
        rows = [count, -(-count // FAN)]
        while rows[-1] > 1:
            rows.append(-(-rows[-1] // FAN))
        entry_words = stage("top_level", "place").struct("layoutEntry").size // 4
        sizes = [
            2 + len(rows),
            _COPY_WORDS * count,
            entry_words * count,
            *(bvh.BRANCH_WORDS * n for n in rows[1:]),
        ]
        self._words = sum(sizes)
        self.word = heap.allocate(self._words)
        self._table, *starts = (self.word + np.cumsum(sizes[:-1])).tolist()
        self._levels = list(zip(starts, rows, strict=True))
        return [self.word + 2, len(rows) - 1, *starts]
