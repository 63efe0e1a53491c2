"""A shape's BVH as nodes of its dirty graph: an order of its triangles, and a rule for each level above.

The order is made once, on the host. A deformation refits only the rows above the triangles that moved.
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
from deltaview.geometry.ordering import FAN, Order
from deltaview.geometry.polygons import CUT
from deltaview.geometry.rows import Rows, distinct, without_repeats
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.topology import Faces

LABEL = "bvh"
LEAF_WORDS, BRANCH_WORDS = 40, 28  # as in bvh.slang
_ORDER = "bvh order"
_LEVELS = tuple(f"bvh level {level}" for level in range(15))  # for more triangles than the heap can hold

NODES = (_ORDER, *_LEVELS)
"""What an item refers to while rays are traced, as stages/top_level.slang reads it."""

_orders: WeakKeyDictionary[Faces, WeakKeyDictionary[Stream, Order]] = WeakKeyDictionary()


def _order(descriptor: GeometryDescriptor) -> Order | None:
    """Shapes with one topology share an order, unless they are as unlike as two soups of triangles can be."""
    topology = descriptor.topology
    if not isinstance(topology, Faces):
        return None
    rest = next(stream for name, stream in descriptor.streams.items() if name.partition("@")[0] == "position")
    known = _orders.setdefault(topology, WeakKeyDictionary())
    if rest not in known:
        points, triangles = _vertices(descriptor, rest), topology.triangles.array

        def locate(numbers: Array | slice) -> Array:
            a, b, c = (points.take(corner, axis=0) for corner in triangles[numbers].T)
            centres: Array = np.minimum(a, np.minimum(b, c)) / 2 + np.maximum(a, np.maximum(b, c)) / 2
            return centres

        shared = next(known.values(), None)
        known[rest] = shared if shared and shared.suits(locate) else Order(len(triangles), locate)
    return known[rest]


def _vertices(descriptor: GeometryDescriptor, rest: Stream) -> Array:
    """Where the vertices that are drawn lie before any deformer."""
    stencils = descriptor.tables("stencils@")
    if stencils is None:
        return rest.on_device()
    from scipy.sparse import csr_array

    columns, weights = stencils.array.T
    offsets = np.append(descriptor.stream("spans@").array[:, 0], np.int32(len(columns)))
    matrix = csr_array((weights.view(np.float32), columns, offsets), (len(offsets) - 1, len(rest.array)))
    return np.asarray(matrix @ rest.on_device())


def _leaves_of(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows:
    order, topology = _order(descriptor), descriptor.topology
    assert order is not None and isinstance(topology, Faces)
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
    Need("order", _ORDER),
    Need("index", "index"),
    Need("cut", CUT["index"], _leaves_of, optional=True),
    Need("position", "position", _leaves_of),
)
registered |= {
    name: _level("bvh_branch.slang", BRANCH_WORDS, Need("branches" if i else "leaves", _LEVELS[i], _parents))
    for i, name in enumerate(_LEVELS[1:])
}
