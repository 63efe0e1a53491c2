"""The very values of a stream that an item colours: the rows that it draws, as its shader gets them."""

from collections.abc import Iterator, Mapping

import numpy as np

from deltaview.geometry.arrays import LARGEST, Array, is_finite
from deltaview.geometry.cell_topology import CellTopology
from deltaview.geometry.colors import to_linear
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.faces import Faces
from deltaview.geometry.rows import Rows
from deltaview.geometry.stream import Domain
from deltaview.geometry.topology import Segments
from deltaview.shaders.program import ROLES

POSITION, _NORMAL, _DIRECTION, _COLOR = (ROLES[name] for name in ("position", "normal", "tangent", "color"))
PLACED_ROLES = POSITION, _NORMAL, _DIRECTION
"""The roles of the streams whose values follow the object's transform."""
_ROWS_AT_ONCE = 1 << 20


def drawn_rows(descriptor: GeometryDescriptor, domain: Domain, faces: Array | None) -> Array | None:
    """A mask of the rows in `domain` that are on something drawn, of `faces` or of all; `None` if all are."""
    topology, places = descriptor.topology, descriptor.streams.get("position")
    if domain is Domain.INSTANCE:
        return _finite(descriptor.streams["instance_position"].array)
    if isinstance(topology, CellTopology):  # a section may show any cell
        used = topology.cells.array if domain is Domain.VERTEX else None
    elif isinstance(topology, Faces):
        used = topology.triangles.array if domain is Domain.VERTEX else None
        if faces is not None:
            used = (
                topology.convert(faces, Domain.FACE, domain)
                if used is None
                else used[topology.triangles_of(faces)]
            )
    elif isinstance(topology, Segments):
        finite, ends = _finite(places.array) if places else None, topology.edges.array
        whole = None if finite is None else np.asarray(finite[ends].all(axis=1))
        if domain is Domain.EDGE:
            return whole
        used = ends if whole is None else ends[whole]
    else:
        return _finite(places.array) if places else None
    if used is None:
        return None
    mask = np.zeros((topology.count(domain) or 0) + 1, bool)
    mask[used] = True  # the last is for the padding of cells
    return None if mask[:-1].all() else mask[:-1]


def may_change_gaps(
    descriptor: GeometryDescriptor, edited: Mapping[str, Rows | None], drawn: Array | None
) -> bool:
    """Whether these `edited` rows, by node, may have outdated what `drawn_rows` gave. A mesh has no gaps."""
    names = ["instance_position", *([] if isinstance(descriptor.topology, Faces) else ["position"])]
    return any(
        drawn is not None or not is_finite(descriptor.streams[name].on_device(edited[name]))
        for name in names
        if name in edited and name in descriptor.streams
    )


def as_shaded(values: Array, role: int, descriptor: GeometryDescriptor, world: Array) -> Iterator[Array]:
    """In pieces, what `placed` in stages/surface.slang makes of the values, for every instance."""
    if role not in PLACED_ROLES:
        yield to_linear(values[:, :3]) if role == _COLOR else values
        return
    linear, shifts = _copies(descriptor)
    linear, shifts = world[:3, :3] @ linear, shifts @ world[:3, :3].T + world[:3, 3]
    turns = np.linalg.pinv(linear) if role == _NORMAL else linear.swapaxes(1, 2)
    step = max(_ROWS_AT_ONCE // max(len(values), 1), 1)
    for some in (slice(first, first + step) for first in range(0, len(turns), step)):
        turned = values[:, :3] @ turns[some]
        if role == POSITION:
            turned += shifts[some, None]
        else:
            turned /= np.maximum(np.linalg.norm(turned, axis=2, keepdims=True), 1e-300)
        yield turned.reshape(-1, 3)


def _copies(descriptor: GeometryDescriptor) -> tuple[Array, Array]:
    """The (N, 3, 3) linear parts and the (N, 3) translations of its instances, or of the one that it is."""
    places, turns, scales = (
        descriptor.streams.get(f"instance_{name}") for name in ("position", "rotation", "scale")
    )
    if places is None:
        return np.eye(3)[None], np.zeros((1, 3))
    linear = np.tile(np.eye(3), (len(places.array), 1, 1))
    if turns and len(linear):
        from scipy.spatial.transform import Rotation

        given = np.nan_to_num(turns.array)
        linear = Rotation.from_quat(
            np.where(given.any(axis=1, keepdims=True), given, (0, 0, 0, 1))
        ).as_matrix()
    if scales:
        linear = linear * np.nan_to_num(scales.array).reshape(len(linear), 1, scales.layout.width)
    return linear, places.array


def _finite(positions: Array) -> Array | None:
    return None if is_finite(positions) else np.asarray((np.abs(positions) < LARGEST).all(axis=1))
