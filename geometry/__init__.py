"""Streams, topology, geometries, and the rules that derive one stream from others. No Vulkan."""

from deltaview.geometry.arrows import Arrows
from deltaview.geometry.base import Geometry
from deltaview.geometry.bulk import set_positions
from deltaview.geometry.cells import Cells
from deltaview.geometry.clouds import Instances, Lines, Points
from deltaview.geometry.deformers.morph import Morph
from deltaview.geometry.deformers.skin import Skin
from deltaview.geometry.descriptor import derived_stream
from deltaview.geometry.face_lists import Polygons
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.primitives import box, cone, cylinder, plane, sphere, torus
from deltaview.geometry.stream import per_cell, per_corner, per_edge, per_face
from deltaview.geometry.surfaces.nurbs import Nurbs, nurbs_torus
from deltaview.geometry.surfaces.subdivision import Subdivision

__all__ = [
    "Arrows",
    "Cells",
    "Geometry",
    "Instances",
    "Lines",
    "Mesh",
    "Morph",
    "Nurbs",
    "Points",
    "Polygons",
    "Skin",
    "Subdivision",
    "box",
    "cone",
    "cylinder",
    "derived_stream",
    "nurbs_torus",
    "per_cell",
    "per_corner",
    "per_edge",
    "per_face",
    "plane",
    "set_positions",
    "sphere",
    "torus",
]
