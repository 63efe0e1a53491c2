"""What a mesh owes to the history of its edits, as plain arrays, so that a file can bring it back."""

from collections.abc import Mapping

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_indices
from deltaview.geometry.edge_keys import pair_keys
from deltaview.geometry.face_lists import checked_pairs
from deltaview.geometry.faces import Faces
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.tangent_space import FRAME, TangentSpace

EditState = dict[str, Array]
"""Each entry is there only if a mesh that is made anew from the same arrays would differ in it.

`edges` is (E, 2). `triangles` is (T, 3) corners, which are numbered face after face. `stale_normal`,
`stale_tangent` and `stale_bitangent` are masks of the supplied rows that are derived, or one true value for
all. `weld` has the group of each vertex that supplied normals were smooth across.
"""

_NAMES = ("edges", "triangles", "weld", *(f"stale_{name}" for name in FRAME))


def state_of(topology: Faces, positions: Array, space: TangentSpace | None) -> EditState:
    state, order = {}, topology.corner_rows
    if topology.has_edges and (np.diff(pair_keys(topology.edges.array)) < 0).any():
        state["edges"] = topology.edges.array.copy()
    if topology.largest > 4 and topology.triangle_corners:
        own = topology.triangle_corners.take(topology.triangles_of(np.arange(topology.face_count)))
        own = own if order is None else np.argsort(order).astype(np.int32).take(own)
        fresh = Faces(topology.corner_vertex, topology.sizes, topology.vertex_count)
        triangles = (fresh.triangulated_for(positions) if fresh.largest > 4 else fresh).triangle_corners
        if triangles and not np.array_equal(own, triangles.array):
            state["triangles"] = own
    for name, mask in space.stale.items() if space else ():
        rows = np.array(True) if mask is None else mask.array != 0
        state[f"stale_{name}"] = (
            rows[order] if mask and mask.domain is Domain.CORNER and order is not None else rows
        )
    if space and (weld := space.streams().get("weld")):
        state["weld"] = np.unique(weld.array[:, 0], return_inverse=True)[1].astype(np.int32)
    return state


def topology_in(state: Mapping[str, ArrayLike], old: Faces, positions: Array) -> Faces:
    """A topology of its own with the faces of `old`, and the triangles and edges of `state`."""
    if unknown := state.keys() - set(_NAMES):
        raise InvalidValueError(f"edit_state has no entry {unknown.pop()!r}; there are: {', '.join(_NAMES)}")
    topology = Faces(np.array(old.corner_vertex), old.sizes, old.vertex_count)
    if "triangles" in state:
        triangles = as_indices(state["triangles"], topology.corner_count, "edit_state's triangles")
        faces = topology.face_of(np.arange(len(topology.triangles.array)))
        fits = triangles.shape == topology.triangles.array.shape and topology.largest > 3
        if not (fits and (topology.corner_face.take(triangles) == faces[:, None]).all()):
            raise InvalidValueError("edit_state's triangles are not those of the mesh's faces")
        topology = Faces(topology.corner_vertex, topology.sizes, topology.vertex_count, triangles)
    elif topology.largest > 4:
        topology = topology.triangulated_for(positions)
    if "edges" in state:
        pairs = np.sort(checked_pairs(state["edges"], topology.vertex_count, "edit_state's edges"), axis=1)
        if not np.array_equal(np.sort(pair_keys(pairs)), pair_keys(topology.edges.array)):
            raise InvalidValueError("edit_state's edges are not those of the mesh's faces")
        topology.edges = IndexBuffer(pairs, topology.vertex_count)
    return topology


def space_in(state: Mapping[str, ArrayLike], streams: Mapping[str, Stream]) -> TangentSpace:
    space, vertex_count = TangentSpace(), len(streams["position"].array)
    for name in FRAME:
        if (given := state.get(f"stale_{name}")) is not None:
            mask, supplied = as_array(given, f"edit_state's stale_{name}"), streams.get(name)
            if supplied is None or mask.shape not in ((), supplied.array.shape[:1]):
                raise InvalidValueError(
                    f"edit_state's stale_{name} does not fit a stream {name!r} of the mesh"
                )
            rows = (mask != 0).astype(np.int32)
            space.stale[name] = Stream(f"stale_{name}", rows, supplied.domain) if mask.ndim else None
    if "weld" in state:
        groups = as_indices(state["weld"], vertex_count, "edit_state's weld")
        if groups.shape != (vertex_count,):
            raise InvalidValueError(
                f"edit_state's weld must have shape ({vertex_count},), not {groups.shape}"
            )
        space.weld_by(groups)
    return space
