"""A geometry's BVH as nodes of its stream graph: an order of its triangles, and a rule for each level above.

The order is made on the host. A deformation or an edit of faces refits only the rows above the triangles that
changed, and the order is made anew once many faces have.
"""

from weakref import WeakKeyDictionary

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import (
    KERNELS,
    GeometryDescriptor,
    Need,
    Rule,
    registered,
    registered_tables,
)
from deltaview.geometry.faces import Faces
from deltaview.geometry.ordering import FAN, Order
from deltaview.geometry.polygons import TRIANGULATED
from deltaview.geometry.rows import Rows, distinct, offsets_of, runs, without_repeats
from deltaview.geometry.stream import Domain, Stream

LABEL = "bvh"
LEAF_WORDS, BRANCH_WORDS = 40, 28  # as in bvh.slang
_ORDER = "bvh order"
_LEVELS = tuple(f"bvh level {level}" for level in range(15))  # for more triangles than the heap can hold

NODES = (_ORDER, *_LEVELS)
"""What an item refers to while rays are traced, as stages/top_level.slang reads it."""

_orders: WeakKeyDictionary[Faces, WeakKeyDictionary[Stream, Order]] = WeakKeyDictionary()


def _order(descriptor: GeometryDescriptor) -> Order | None:
    """Geometries with one topology share an order, unless they are too unlike, as triangle soups may be."""
    topology = descriptor.topology
    if not isinstance(topology, Faces):
        return None
    rest = _rest(descriptor)
    known = _orders.setdefault(topology, WeakKeyDictionary())
    if rest not in known or known[rest].is_worn:
        points, triangles = _vertices(descriptor, rest), topology.triangles.array

        def locate(numbers: Array | slice) -> Array:
            a, b, c = (points.take(corner, axis=0) for corner in triangles[numbers].T)
            centres: Array = np.minimum(a, np.minimum(b, c)) / 2 + np.maximum(a, np.maximum(b, c)) / 2
            return centres

        shared = next(known.values(), None)
        known[rest] = (
            shared
            if shared and not shared.is_worn and shared.suits(locate)
            else Order(len(triangles), locate)
        )
        topology.indices.add(known[rest])
    return known[rest]


def _rest(descriptor: GeometryDescriptor) -> Stream:
    return next(stream for name, stream in descriptor.streams.items() if name.partition("@")[0] == "position")


def _vertices(descriptor: GeometryDescriptor, rest: Stream) -> Array:
    """Where the vertices that are drawn lie before any deformer."""
    stencils = descriptor.tables("stencils@")
    if stencils is None:
        return rest.on_device()
    from scipy.sparse import csr_array

    begins, ends = descriptor.stream("spans@").array.T
    columns, weights = (
        stencils.array[runs(begins, ends)] if descriptor.topology.is_edited else stencils.array
    ).T
    offsets = offsets_of(ends - begins)
    matrix = csr_array((weights.view(np.float32), columns, offsets), (len(offsets) - 1, len(rest.array)))
    return np.asarray(matrix @ rest.on_device())


def _leaves_of(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows | None:
    topology = descriptor.topology
    assert isinstance(topology, Faces)
    order = _orders[topology].get(_rest(descriptor))
    if order is None or order.is_worn:  # the device has an older one, and is about to be given the new one
        return None
    triangles = topology.triangles.touching(rows) if source is Domain.VERTEX else rows
    return distinct(order.places.take(triangles) // FAN)


def _parents(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows:
    return without_repeats(rows // FAN)


def _level(kernel: str, width: int, *needs: Need) -> Rule:
    return Rule(KERNELS / kernel, needs, width, like=needs[0].node, every=FAN, label=LABEL)


registered_tables[_ORDER] = _order
registered[_LEVELS[0]] = _level(
    "bvh_leaf.slang",
    LEAF_WORDS,
    Need("order", _ORDER, _parents),
    Need("index", "index", _leaves_of),
    Need("triangulated", TRIANGULATED["index"], _leaves_of, optional=True),
    Need("position", "position", _leaves_of),
)
registered |= {
    name: _level("bvh_branch.slang", BRANCH_WORDS, Need("branches" if i else "leaves", _LEVELS[i], _parents))
    for i, name in enumerate(_LEVELS[1:])
}
