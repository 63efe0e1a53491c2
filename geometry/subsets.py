"""Some of a mesh's faces, as `obj.faces` names them. They stay the same faces as edits renumber them."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from xxhash import xxh3_64_intdigest

from deltaview.geometry.arrays import Array, read_only
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.faces import Faces
from deltaview.geometry.rows import Edited, Rows, distinct, places_in, to_indices, union
from deltaview.geometry.splices import Splice
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.topology import Topology


def owner_of_faces(geometry: Geometry | None) -> Geometry | None:
    """A subset of `Instances` is one of the geometry that they copy."""
    return geometry.geometry if isinstance(geometry, Instances) else geometry


class Subset:
    """A follower of a geometry. It is sparse, since one mesh may have hundreds. New faces are not in it."""

    domain = Domain.FACE

    def __init__(self, ids: Rows) -> None:
        self.ids: Array = read_only(ids)
        """Ascending."""
        self._tables: WeakValueDictionary[tuple[Faces, str], SubsetTable] = WeakValueDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return Subset, (self.ids,)

    def following(self, geometry: Geometry | None) -> "Subset":
        """It, if it follows `geometry`; otherwise one with the same ids that does."""
        geometry = owner_of_faces(geometry)
        if geometry is None:
            return Subset(self.ids)
        return self if geometry.has_follower(self) else shared_subset(geometry, self.ids)

    def table(self, descriptor: GeometryDescriptor, elements: str) -> Stream:
        """The rows that it draws of the descriptor's `"index"` or `"edge"`. It follows edits in place."""
        topology = descriptor.topology
        assert isinstance(topology, Faces)
        table = self._tables.get((topology, elements))
        if table is None:
            parents = descriptor.tables("parents@")
            table = self._tables[topology, elements] = SubsetTable(
                self, topology, parents, elements == "edge"
            )
        return table

    def take(self, rows: Edited) -> Array:
        return places_in(self.ids, to_indices(rows)) >= 0

    def blank(self, count: int) -> Array:
        return np.zeros(count, bool)

    def fits(self, count: int) -> bool:
        return True  # faces that the geometry lacks are passed over

    def splice(self, count: int, rows: Edited, values: Array) -> None:
        rows, ids = to_indices(rows), self.ids[: self.ids.searchsorted(count)]
        places = places_in(ids, rows)
        if (values != (places >= 0)).any():
            ids, gained = (
                np.delete(ids, places[(places >= 0) & ~values]),
                np.sort(rows[values & (places < 0)]),
            )
            ids = np.insert(ids, ids.searchsorted(gained), gained)
        self.ids = read_only(ids)
        for key in [key for key in self._tables if key[0].is_shared]:  # the geometry has left that topology
            del self._tables[key]

    def replaced(self, old: Topology, new: Topology) -> None:
        if new is not old:
            self._tables.clear()


_SUBSETS: WeakValueDictionary[tuple[int, int], Subset] = WeakValueDictionary()
"""By the identity of their geometry, and a hash of the ids that they began with."""


def shared_subset(geometry: Geometry, ids: Rows) -> Subset:
    """Objects that name the same faces of a geometry get one subset, and so one table on the device."""
    key = id(geometry), xxh3_64_intdigest(ids.astype(np.int64).data)
    subset = _SUBSETS.get(key)
    if subset is None or not (geometry.has_follower(subset) and np.array_equal(subset.ids, ids)):
        subset = _SUBSETS[key] = Subset(ids)
        geometry.add_follower(subset)
    return subset


class SubsetTable(Stream):
    """Rows of triangles or edges, in no order. An edit uploads the rows that it changes.

    To find them, the host keeps the rows sorted too, which costs it one move of memory.
    """

    __slots__ = ("_of_edges", "_parents", "_slots", "_sorted", "_subset")

    def __init__(self, subset: Subset, topology: Faces, parents: Stream | None, of_edges: bool) -> None:
        self._subset, self._parents, self._of_edges = subset, parents, of_edges
        faces = subset.ids[: subset.ids.searchsorted(topology.face_count)]
        if parents:
            faces = np.flatnonzero(np.isin(parents.array, subset.ids, kind="table"))
        rows = topology.edges_of(faces) if of_edges else np.sort(topology.triangles_of(faces))
        super().__init__("index", rows.astype(np.int32))
        self._sorted: Array | None = None
        self._slots = rows[:0]
        topology.indices.add(self)

    def follow(self, topology: Faces, triangles: Rows, vertices: Rows) -> bool:
        if self._of_edges:
            rows, count = topology.edges.touching(vertices), len(topology.edges.array)
            near = topology.faces_around(distinct(topology.edges.take(rows)))
            members = rows[places_in(topology.edges_of(near[self._has(near)]), rows) >= 0]
        else:
            rows, count = triangles, len(topology.triangles.array)
            members = rows[self._has(topology.face_of(rows))]
        self._update(rows, members, count)
        return False

    def _has(self, faces: Array) -> Array:
        return self._subset.take(faces if self._parents is None else self._parents.array[faces, 0])

    def _update(self, rows: Rows, members: Rows, count: int) -> None:
        """Of `rows`, hold just `members`; and hold none from `count` on."""
        if self._sorted is None:
            self._sorted, self._slots = self.array.copy(), np.arange(len(self.array), dtype=np.int32)
        places = places_in(self._sorted, rows)
        is_member = places_in(members, rows) >= 0
        leaving = union(
            places[(places >= 0) & ~is_member], np.arange(self._sorted.searchsorted(count), len(self._sorted))
        )
        entering = rows[is_member & (places < 0)]
        if not (len(leaving) or len(entering)):
            return
        splice = Splice.reallocating(len(self.array), np.sort(self._slots.take(leaving)), len(entering))
        self._slots[self._sorted.searchsorted(self.take(splice.sources))] = splice.targets
        splice.apply(self, entering)
        kept, slots = np.delete(self._sorted, leaving), np.delete(self._slots, leaving)
        at = kept.searchsorted(entering)
        self._sorted, self._slots = (
            np.insert(kept, at, entering),
            np.insert(slots, at, to_indices(splice.rows)),
        )
