"""Triangles that follow polygons as they move, whether by an edit or a deformer.

A mesh's `index` is cut once, on the host, and is shared. What is drawn is derived from it on the GPU: the
same triangles, but for faces that they no longer cover. Meshes of triangles have none of these nodes.
"""

from dataclasses import replace

from deltaview.geometry.descriptor import FACES, KERNELS, GeometryDescriptor, Need, Rule, registered
from deltaview.geometry.rows import Rows
from deltaview.geometry.stream import Domain
from deltaview.geometry.topology import LONG_SPANS, SPANS, Faces

MOST_CORNERS = 16384
"""Of a face that the GPU cuts, as in face_area.slang."""

AREAS = "face areas"
CUT = {"index": "cut index", "triangle_corner": "cut corners"}
"""The nodes that are drawn in the place of a topology's tables."""
_SIGHTS = "corner sights"
NODES = (SPANS, LONG_SPANS, AREAS, _SIGHTS, *CUT.values())
_LABEL = "triangulation"


def whole_faces(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows:
    """The reach of a need that is read all over a face."""
    assert isinstance(descriptor.topology, Faces)
    return descriptor.topology.across_faces(rows, source, target)


_POSITION, _AREAS = Need("position", "position", whole_faces), Need("areas", AREAS, whole_faces)
_CORNERS = Rule(
    KERNELS / "cut.slang",
    (*FACES, Need("spans", SPANS), _AREAS, Need("sights", _SIGHTS, whole_faces, optional=True)),
    width=3,
    like="index",
    label=_LABEL,
    integer=True,
)

registered |= {
    AREAS: Rule(
        KERNELS / "face_area.slang", (*FACES, Need("spans", SPANS), _POSITION), 4, like=SPANS, label=_LABEL
    ),
    _SIGHTS: Rule(
        KERNELS / "sight.slang",
        (*FACES, Need("spans", LONG_SPANS), _AREAS, _POSITION),
        width=5,
        domain=Domain.CORNER,
        label=_LABEL,
    ),
    CUT["triangle_corner"]: _CORNERS,
    CUT["index"]: replace(_CORNERS, needs=(*_CORNERS.needs, Need("vertices", "corner"))),
}
