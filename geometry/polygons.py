"""Triangles that follow polygons as they move, whether by an edit or a deformer.

A mesh's `index` is triangulated on the host, and is shared. What is drawn is derived from it on the GPU: the
same triangles, but for faces that they no longer cover. Meshes of triangles have none of these nodes.
"""

from dataclasses import replace

from deltaview.geometry.descriptor import FACES, KERNELS, Need, Rule, nothing, registered, whole_faces
from deltaview.geometry.faces import LONG_SPANS, SCATTERED, SPANS
from deltaview.geometry.stream import Domain

MOST_CORNERS = 16384
"""Of a face that the GPU triangulates, as in face_area.slang."""

AREAS = "face areas"
TRIANGULATED = {"index": "triangulated index", "triangle_corner": "triangulated corners"}
"""The nodes that are drawn in the place of a topology's tables."""
_TRAPEZOIDS = "trapezoidation"
NODES = (SPANS, LONG_SPANS, SCATTERED, AREAS, _TRAPEZOIDS, *TRIANGULATED.values())
_LABEL = "triangulation"

POLYGONS = (Need("polygons.spans", SPANS, nothing), Need("polygons.scattered", SCATTERED, nothing))
"""The needs that fill a field `Polygons polygons`, beside `FACES`."""
_POSITION, _AREAS = Need("position", "position", whole_faces), Need("areas", AREAS, whole_faces)
_CORNERS = Rule(
    KERNELS / "triangulate.slang",
    (*FACES, *POLYGONS, _AREAS, Need("trapezoids", _TRAPEZOIDS, whole_faces, optional=True)),
    width=3,
    like="index",
    label=_LABEL,
    integer=True,
)

registered |= {
    AREAS: Rule(KERNELS / "face_area.slang", (*FACES, *POLYGONS, _POSITION), 4, like=SPANS, label=_LABEL),
    _TRAPEZOIDS: Rule(
        KERNELS / "trapezoidation.slang",
        (*FACES, POLYGONS[0]._replace(node=LONG_SPANS), POLYGONS[1], _AREAS, _POSITION),
        width=5,
        domain=Domain.CORNER,
        label=_LABEL,
    ),
    TRIANGULATED["triangle_corner"]: _CORNERS,
    TRIANGULATED["index"]: replace(_CORNERS, needs=(*_CORNERS.needs, Need("vertices", "corner", nothing))),
}
