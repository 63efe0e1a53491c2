"""The box around all that is drawn, as it is posed, kept up to date at the cost of the objects that change.

The device measures each object about its own origin, so a translation needs no device. Until the box is
asked for, and once it no longer is, an update costs nothing here.
"""

from collections.abc import Callable

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.passes.bounds import is_measured, measure_items
from deltaview.core.passes.workspace import Workspace
from deltaview.core.scene.table import HELPER_SLOTS
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.derivation import GeometryChanges
from deltaview.core.update.items import draw_order
from deltaview.core.update.plan import Plan
from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.rows import NO_ROWS, distinct, to_indices, union

BLOCK = 256
"""The union of each so many slots' boxes is kept, so that an edit unites one block again and not all."""
_MOST_UNREAD = 64
"""After so many updates in which nobody asked for the box, edits are no longer followed."""


class SceneBounds(Node):
    """A box is held as the greatest of -x, -y, -z, x, y and z, so that `fmax` unites them. NaN is empty."""

    name = "bounds"
    inputs = ("render objects", "object records", "derived streams")

    def __init__(self, workspace: Workspace, includes: Callable[[Batch], bool] = is_measured) -> None:
        self._workspace, self._includes, self._is_exact = workspace, includes, False
        self.forget()

    def forget(self) -> None:
        """Stop following edits. The next `get` measures everything."""
        self._is_following = False
        self._reshaped: list[Array] = []
        self._moved: list[Array] = []
        # By slot: its box about its origin, its rotation and scale when that was measured, and its world box.
        self._own, self._linear, self._placed = np.empty((0, 6)), np.empty((0, 3, 3)), np.empty((0, 6))
        self._blocks = np.empty((0, 6))
        self._box: Array | None = None

    def update(self, changes: Changes, plan: Plan) -> bool | None:
        if len(self._moved) > _MOST_UNREAD:
            self.forget()
        if not self._is_following:
            return True
        parts = self._deformed(changes["derived streams"]) if "derived streams" in changes else []
        if placed := changes.get("render objects"):
            parts += [group.slots for group in (*placed.left, *placed.entered, *placed.toggled)]
        moved = to_indices(changes.get("object records", NO_ROWS))
        if not (parts or len(moved)):
            return None
        self._reshaped += parts
        self._moved.append(moved)
        return True

    def get(self, exact: bool) -> Array | None:
        """After an update: (2, 3), or `None` if nothing is drawn. Unless `exact`, around clusters' boxes."""
        self.start(exact)()
        return self._box

    def start(self, exact: bool = False) -> Callable[[], None]:
        """After an update: gather what the device must measure. Call the result before the next update."""
        self._is_following, self._is_exact = self._is_following and exact == self._is_exact, exact
        if self._is_following and not self._moved:
            return lambda: None
        sync = self._workspace.cache.sync
        self._grow(len(sync.objects.ids))
        if not self._is_following:
            self._reshaped, self._moved = [np.flatnonzero(sync.objects.shown)], []
        self._is_following = False  # in case this is interrupted
        reshaped, moved = (union(NO_ROWS, *each) for each in (self._reshaped, self._moved))
        world = sync.scene.transforms.world
        turned = moved[(world[moved, :3, :3] != self._linear[moved]).any(axis=(1, 2))]
        measured = self._measure(union(reshaped, turned)) if len(reshaped) or len(turned) else None

        def finish() -> None:
            if measured:
                measured()
            self._place(union(reshaped, moved))
            self._is_following, self._reshaped, self._moved = True, [], []

        return finish

    def _place(self, slots: Array) -> None:
        sync = self._workspace.cache.sync
        zeros = sync.objects.zeros_of(slots, sync.scene.transforms.world.take(slots, axis=0))
        self._placed[slots] = self._own[slots] + np.hstack([-zeros, zeros])
        self._unite(distinct(slots // BLOCK))

    def _unite(self, blocks: Array) -> None:
        self._blocks[blocks] = np.fmax.reduce(self._placed.reshape(-1, BLOCK, 6)[blocks], axis=1)
        self._box = corners_of(self._blocks)

    def _deformed(self, derived: GeometryChanges) -> list[Array]:
        """The slots of the objects whose vertices these edits reach."""
        objects, found = self._workspace.cache.sync.objects, []
        edits = [(rows, mask) for _, rows, mask in derived.whole]
        edits += [
            (np.array([row]), sum(node.bit for node in nodes)) for row, nodes in derived.partial.items()
        ]
        for rows, mask in edits:
            for archetype, slots, _ in objects.groups(objects.using_geometries(rows)):
                if any(item.bindings.shape & mask for item in archetype.items):
                    found.append(slots)
        return found

    def _measure(self, slots: Array) -> Callable[[], None] | None:
        """Returns what waits for their boxes, if they draw anything."""
        cache = self._workspace.cache
        self._own[slots], self._linear[slots] = np.nan, cache.sync.scene.transforms.world[slots, :3, :3]
        slots = slots[(slots >= HELPER_SLOTS) & cache.sync.objects.shown.take(slots)]
        items: list[tuple[Batch, Array, Array]] = []
        for archetype, members, ids in cache.sync.objects.groups(slots):
            for place, item in enumerate(archetype.items):
                if self._includes(batch := cache.batches.by_key[item.batch]):
                    items.append((batch, draw_order(ids, place), slots.searchsorted(members)))
        if not items:
            return None
        boxes = measure_items(self._workspace, items, len(slots), self._is_exact)
        return lambda: self._own.__setitem__(slots, boxes())

    def _grow(self, slots: int) -> None:
        if not self._is_following:
            self.forget()
        if len(self._own) < slots:
            blocks = -(-slots // BLOCK)
            self._blocks = grown(self._blocks, blocks, np.nan)
            self._own, self._linear, self._placed = (
                grown(column, blocks * BLOCK, np.nan) for column in (self._own, self._linear, self._placed)
            )


def corners_of(boxes: Array) -> Array | None:
    """The (2, 3) least and greatest corner of the union of (N, 6) boxes; `None` if it is empty."""
    box: Array = np.fmax.reduce(boxes, initial=np.nan).reshape(2, 3) * [[-1], [1]]
    return None if np.isnan(box).any() else box
