"""Every object's place in the world, in arrays indexed by slot.

Setting a transform only notes the slot. `resolve` then costs what moved, and their descendants.
"""

from typing import Any

import numpy as np

from deltaview.core.scene.hierarchy import TransformPropagation
from deltaview.core.scene.table import HELPER_SLOTS
from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, grown, require_finite, sum_of_squares
from deltaview.geometry.rows import Edited, as_index, grouped, merged, to_indices
from deltaview.geometry.source import ChangeLog, Column

_IDENTITY = np.eye(4)
_STRAY = 64
"""Single moves are propagated apart from bulk ones that move this many times as many slots."""


def as_matrices(value: ArrayLike, shape: tuple[int, ...], what: str) -> Array:
    """Finite, affine 4 × 4 matrices for column vectors."""
    matrices = as_array(value, what)
    if matrices.shape != (*shape, 4, 4):
        if matrices.size or shape != (0,):
            raise InvalidValueError(f"{what} must have shape {(*shape, 4, 4)}, not {matrices.shape}")
        return matrices.reshape(0, 4, 4)
    require_finite(matrices, what)
    last_rows = matrices[..., 3, :].reshape(-1, 4)
    error = np.subtract(last_rows.T, _IDENTITY[:, 3:], order="C")  # four long runs, not many of four
    if sum_of_squares(error) > 1e-10 and np.abs(error).max() > 1e-5:
        raise InvalidValueError(
            f"the last row of {what} must be (0, 0, 0, 1): the translation goes in the last column"
        )
    return matrices


class Transforms:
    """In float64. World transforms follow from local ones through a change log, as any reader's copy does."""

    def __init__(self) -> None:
        self.world = np.tile(_IDENTITY, (HELPER_SLOTS, 1, 1))
        """Always current for a root, whose local transform it also is."""
        self.parent = np.full(HELPER_SLOTS, -1, np.int32)
        self.pins = np.zeros(HELPER_SLOTS, np.int32)
        """How many skins read each slot."""
        self.world_column = Column("transforms")
        """Changes in `resolve`, for what moved and its descendants."""
        self._local = np.empty((4, 4, 0))  # of slots that have parents, laid out for `TransformPropagation`
        self._depth = np.zeros(HELPER_SLOTS, np.int32)
        self._removed: set[int] = set()  # but still pinned
        self._children: dict[int, dict[int, None]] = {}
        self._free: list[int] = []
        self._propagations: dict[int, tuple[bytes, TransformPropagation]] = {}
        self._start_logging()

    def __getstate__(self) -> dict[str, Any]:
        self.resolve()
        made_again = ("_log", "_local_column", "_world_cells", "moved", "moved_many")
        return {name: value for name, value in vars(self).items() if name not in made_again}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_logging()

    def _start_logging(self) -> None:
        self._log, self._local_column = ChangeLog(), Column("local transforms")
        self._log.watch([self._local_column])
        self._world_cells: Any = self.world.reshape(-1).data
        self.moved = self._local_column.changed_row
        """Call it with a slot after writing its local transform."""
        self.moved_many = self._local_column.changed

    @property
    def is_flat(self) -> bool:
        return not self._children

    def add(self, parent: int | None) -> int:
        """A slot with the identity as its local transform."""
        if not self._free:
            self._grow()
        slot = self._free.pop()
        if parent is not None:
            self.attach(slot, parent)
        return slot

    def remove(self, slot: int) -> None:
        """Free a slot that has no children. A pinned one keeps its last pose until it is unpinned."""
        if self._children and self.parent[slot] >= 0:
            self.attach(slot, None, keep=self._world_of(slot) if self.pins[slot] else None)
        if self.pins[slot]:
            self._removed.add(slot)
        else:
            self._release(slot)

    def pin(self, slots: Array) -> None:
        """Keep these slots current on the device even while they are hidden or removed: a skin reads them."""
        np.add.at(self.pins, slots, 1)
        for slot in slots.tolist():
            self.moved(slot)

    def unpin(self, slots: Array) -> None:
        np.subtract.at(self.pins, slots, 1)
        for slot in self._removed.intersection(slots[self.pins[slots] == 0].tolist()):
            self._removed.remove(slot)
            self._release(slot)

    def attach(self, slot: int, parent: int | None, keep: Array | None = None) -> None:
        """Change the parent, keeping the local transform."""
        local = (self.local(slot) if keep is None else keep).copy()
        if not self._local.size:  # a flat scene does without
            self._local = np.zeros((4, 4, len(self.parent)))
        if (old := int(self.parent[slot])) >= 0:
            del self._children[old][slot]
            if not self._children[old]:
                del self._children[old]
        if parent is not None:
            self._children.setdefault(parent, {})[slot] = None
        self.parent[slot] = -1 if parent is None else parent
        deeper = (0 if parent is None else self._depth[parent] + 1) - self._depth[slot]
        self._depth[self._with_descendants([slot]) if slot in self._children else slot] += deeper
        self._propagations.clear()
        self.local(slot)[...] = local
        self.moved(slot)

    def local(self, slot: int) -> Array:
        """A writable view of the transform relative to the parent. Call `moved` after writing."""
        local: Array = (
            self._local[..., slot] if self._children and self.parent[slot] >= 0 else self.world[slot]
        )
        return local

    def translate(self, slot: int, x: float, y: float, z: float) -> None:
        """Set the local translation, number by number, which is faster than by a slice. Then call `moved`."""
        if self._children and self.parent[slot] >= 0:
            local = self._local
            local[0, 3, slot], local[1, 3, slot], local[2, 3, slot] = x, y, z
        else:
            cells, first = self._world_cells, 16 * slot
            cells[first + 3], cells[first + 7], cells[first + 11] = x, y, z

    def set_many(self, slots: Edited, matrices: Array) -> None:
        index = as_index(slots)
        has_parent = self.parent[index] >= 0 if self._children else np.False_
        if not has_parent.all():
            self.world[index] = matrices
        if has_parent.any():
            self._local[..., index] = matrices.transpose(1, 2, 0)
        self.moved_many(slots)

    def set_translations(self, slots: Array, columns: Array) -> None:
        """Set a part of local transforms from (3, N) numbers. Call `moved_many` after it."""
        self._set_part(slots, np.s_[:3, 3], columns)

    def set_linear_parts(self, slots: Array, columns: Array) -> None:
        """Likewise, from (3, 3, N) numbers."""
        self._set_part(slots, np.s_[:3, :3], columns)

    def resolve(self) -> None:
        """Bring `world` up to date."""
        if not self._log.entries:
            return
        moved = self._log.entries[self._local_column.kind][self._local_column]
        assert moved is not None
        if not self._children:
            self.world_column.changed(moved.rows())
        elif 0 < len(moved.singles) * _STRAY < sum(map(len, moved.parts)):
            # A few stray moves are kept apart, or they would spoil the plan for a large animation.
            self._propagate(moved.parts[0] if len(moved.parts) == 1 else merged(moved.parts), 0)
            self._propagate(np.array(sorted(moved.singles), np.int32), 1)
        else:
            self._propagate(moved.rows(), 0)
        self._log.entries.clear()

    def levels(self, slots: Array) -> list[Array]:
        """These slots and their descendants, in groups of one depth, shallowest first."""
        reached = np.array(self._with_descendants(slots.tolist()), np.int32)
        return [reached[rows] for _, rows in grouped(self._depth[reached])]

    def _set_part(self, slots: Array, part: tuple[slice, slice | int], values: Array) -> None:
        rows, index = self._local[part], slots.astype(np.intp)
        if self._children:
            for row in np.ndindex(rows.shape[:-1]):  # one at a time, NumPy scatters three times faster
                rows[row][index] = values[row].astype(np.float64, copy=False)
        roots = np.flatnonzero(self.parent.take(index) < 0)
        self.world[slots[roots], *part] = np.moveaxis(values[..., roots], -1, 0)

    def _world_of(self, slot: int) -> Array:
        """Up to date, without the cost of resolving everything else that has moved."""
        world = self.local(slot)
        while (slot := int(self.parent[slot])) >= 0:
            world = self.local(slot) @ world
        return world

    def _release(self, slot: int) -> None:
        self.world[slot] = _IDENTITY
        self._free.append(slot)

    def _with_descendants(self, slots: list[int]) -> list[int]:
        found, level, children = dict.fromkeys(slots), slots, self._children
        while level:
            level = [child for slot in level for child in children.get(slot, ()) if child not in found]
            found.update(dict.fromkeys(level))
        return list(found)

    def _propagate(self, moved: Edited, turn: int) -> None:
        """Each `turn` of a `resolve` keeps its last plan, which holds while the same slots move."""
        slots = to_indices(moved)
        key, last = slots.tobytes(), self._propagations.get(turn)
        if last is None or last[0] != key:
            reached = np.sort(np.array(self._with_descendants(slots.tolist()), np.int32))
            last = self._propagations[turn] = key, TransformPropagation(reached, self.parent, self._depth)
        last[1].run(self._local, self.world)
        self.world_column.changed(last[1].slots)

    def _grow(self) -> None:
        old = len(self.parent)
        new = max(64, old + old // 4)
        self.world = grown(self.world, new, _IDENTITY)
        if self._local.size:
            self._local = np.pad(self._local, [(0, 0), (0, 0), (0, new - old)])
        self.parent, self._depth = grown(self.parent, new, -1), grown(self._depth, new)
        self.pins, self._world_cells = grown(self.pins, new), self.world.reshape(-1).data
        self._free += range(new - 1, old - 1, -1)
