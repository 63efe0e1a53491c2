"""Every object's place in the world, in arrays indexed by slot.

Setting a transform only notes the slot. `resolve` then costs what moved, and their descendants.
"""

import numpy as np

from deltaview.core.scene.hierarchy import TransformPropagation
from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, grown, require_finite
from deltaview.geometry.rows import Edited, merged, to_indices
from deltaview.geometry.stream import Stream

_IDENTITY = np.eye(4)
_LOW, _ID = slice(12, 15), 15  # columns of `Object` in frame.slang, after the matrix
_MOST_NOTES = 1024
_STRAY = 64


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
    if np.vdot(error, error) > 1e-10 and np.abs(error).max() > 1e-5:
        raise InvalidValueError(
            f"the last row of {what} must be (0, 0, 0, 1): the translation goes in the last column"
        )
    return matrices


class Transforms:
    """Float64 on the host. `table` is what the GPU gets: a 64-byte `Object` for each slot."""

    def __init__(self) -> None:
        self.world = np.empty((0, 4, 4))
        """Always current for a root, whose local transform it also is."""
        self.parent = np.empty(0, np.int32)
        self.table = Stream("transform", np.zeros((0, 16), np.float32))
        self._local = np.empty((4, 4, 0))  # of slots that have parents, laid out for `Descent`
        self._depth = np.empty(0, np.int32)
        self._shown_id = np.empty(0, np.uint32)
        self._pins = np.empty(0, np.int32)
        self._removed: set[int] = set()  # but still pinned
        self._origin: Array | None = None
        self._children: dict[int, dict[int, None]] = {}
        self._free: list[int] = []
        self._moved: list[int] = []
        self._moved_sets: list[Edited] = []
        self._descents: dict[int, tuple[bytes, TransformPropagation]] = {}

    def add(self, object_id: int, parent: int | None) -> int:
        """A slot with the identity as its local transform."""
        if not self._free:
            self._grow()
        slot = self._free.pop()
        self.show(slot, object_id)
        if parent is not None:
            self.attach(slot, parent)
        return slot

    def remove(self, slot: int) -> None:
        """Free a slot that has no children. A pinned one keeps its last pose until it is unpinned."""
        if self.parent[slot] >= 0:
            self.attach(slot, None, keep=self._world_of(slot) if self._pins[slot] else None)
        self._shown_id[slot] = 0
        if self._pins[slot]:
            self._removed.add(slot)
        else:
            self._release(slot)

    def pin(self, slots: Array) -> None:
        """Keep these slots' rows current even while they are hidden or removed: a skin reads them."""
        np.add.at(self._pins, slots, 1)
        self._moved += slots.tolist()

    def unpin(self, slots: Array) -> None:
        np.subtract.at(self._pins, slots, 1)
        for slot in self._removed.intersection(slots[self._pins[slots] == 0].tolist()):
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
        self._descents.clear()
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
            world = self.world
            world[slot, 0, 3], world[slot, 1, 3], world[slot, 2, 3] = x, y, z

    def moved(self, slot: int) -> None:
        self._moved.append(slot)
        if len(self._moved) > _MOST_NOTES + 2 * len(self.parent):
            self._moved = list(set(self._moved))

    def set_many(self, slots: Edited, matrices: Array) -> None:
        index = _index(slots)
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

    def show(self, slot: int, object_id: int) -> None:
        """An id of 0 hides the slot."""
        self._shown_id[slot] = object_id
        self.moved(slot)

    def set_origin(self, slot: int, origin: Array | None) -> None:
        """Where zero of the positions on the GPU lies in the object's space."""
        if self._origin is None and origin is not None:
            self._origin = np.zeros((len(self.parent), 3))
        if self._origin is not None and (self._origin[slot] != (0 if origin is None else origin)).any():
            self._origin[slot] = 0 if origin is None else origin
            self.moved(slot)

    def resolve(self) -> None:
        """Bring `world` and `table` up to date."""
        if not self._moved and not self._moved_sets:
            return
        if len(self._moved) == 1 and not self._moved_sets:  # as a run, it is read and written by slices
            self._moved_sets, self._moved = [range(self._moved[0], self._moved[0] + 1)], []
        sets, loose = self._moved_sets, [np.array(self._moved, np.int32)] if self._moved else []
        # A few stray moves are kept apart, or they would spoil the plan for a large animation.
        apart = 0 < len(self._moved) * _STRAY < sum(map(len, sets))
        turns: list[list[Edited]] = [sets, [*loose]] if apart else [[*sets, *loose]]
        for turn, notes in enumerate(turns):
            slots = notes[0] if len(notes) == 1 and sets and notes[0] is sets[0] else merged(notes)
            self._pack(self._propagate(to_indices(slots), turn) if self._children else slots)
        self._moved, self._moved_sets = [], []

    def moved_many(self, slots: Edited) -> None:
        self._moved_sets.append(slots)
        if len(self._moved_sets) > _MOST_NOTES // 16:
            self._moved_sets = [merged(self._moved_sets)]

    def _set_part(self, slots: Array, part: tuple[slice, slice | int], values: Array) -> None:
        rows, index = self._local[part], slots.astype(np.intp)
        for row in (
            np.ndindex(rows.shape[:-1]) if self._children else ()
        ):  # one at a time, NumPy scatters three times faster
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
        if self._origin is not None:
            self._origin[slot] = 0
        self._free.append(slot)

    def _with_descendants(self, slots: list[int]) -> list[int]:
        found, level, children = dict.fromkeys(slots), slots, self._children
        while level:
            level = [child for slot in level for child in children.get(slot, ()) if child not in found]
            found.update(dict.fromkeys(level))
        return list(found)

    def _propagate(self, slots: Array, turn: int) -> Array:
        key, last = slots.tobytes(), self._descents.get(turn)
        if last is None or last[0] != key:
            reached = np.sort(np.array(self._with_descendants(slots.tolist()), np.int32))
            last = self._descents[turn] = key, TransformPropagation(reached, self.parent, self._depth)
        descent = last[1]
        descent.run(self._local, self.world)
        return descent.slots

    def _pack(self, slots: Edited) -> None:
        index = _index(slots)
        ids = self._shown_id[index]
        if not ids.all():  # what is hidden, and was, waits until it is shown
            wanted = (ids | self.table.array.view(np.uint32)[index, _ID]).astype(bool) | (
                self._pins[index] > 0
            )
            index = slots = to_indices(slots)[wanted]
            ids = ids[wanted]
        world = self.world[index] if isinstance(index, slice) else self.world.take(index, axis=0)
        translation = world[:, :3, 3]
        rows = world.reshape(-1, 16).astype(np.float32)
        if self._origin is not None:
            translation = translation + np.einsum("nij,nj->ni", world[:, :3, :3], self._origin[index])
            rows[:, 3:12:4] = translation
        # Transposed, these are three long runs, which NumPy does much faster than many runs of three.
        np.subtract(translation.T, rows[:, 3:12:4].T, rows[:, _LOW].T, casting="same_kind", order="C")
        rows.view(np.uint32)[:, _ID] = ids
        if len(rows):
            self.table.edit(slots, rows)

    def _grow(self) -> None:
        old = len(self.parent)
        new = max(64, old + old // 2)
        self.world, self._local = (
            grown(self.world, new, _IDENTITY),
            np.pad(self._local, [(0, 0), (0, 0), (0, new - old if self._local.size else 0)]),
        )
        self.parent, self._depth = grown(self.parent, new, -1), grown(self._depth, new)
        self._shown_id, self._pins = grown(self._shown_id, new), grown(self._pins, new)
        self._origin = None if self._origin is None else grown(self._origin, new)
        self.table = Stream("transform", grown(self.table.array, new))
        self._free += range(new - 1, old - 1, -1)


def _index(slots: Edited) -> slice | Array:
    return slice(slots.start, slots.stop) if isinstance(slots, range) else slots
