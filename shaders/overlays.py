"""Shaders that are drawn over a surface. Each takes `color`, `size` and `hidden_opacity`."""

from typing import Any

from deltaview.geometry.arrays import as_choice
from deltaview.shaders.shader import BuiltIn


class Wireframe(BuiltIn):
    """The polygons' own edges, not their triangles'. It shows the selection and a stream `edge_color`."""

    __slots__ = ()
    source_name = "wireframe"


class ControlPoints(BuiltIn):
    """A round handle on each control point, which shows `geometry.selected` and `geometry.hovered`."""

    __slots__ = ()
    source_name = "control_points"


class Hull(BuiltIn):
    """The lines that join the control points. It shows what `Wireframe` does, on a surface's cage."""

    __slots__ = ()
    source_name = "hull"


class SelectedFaces(BuiltIn):
    """A tint of `color` over `mesh.selected_faces`."""

    __slots__ = ()
    source_name = "selected_faces"


class Isoparms(BuiltIn):
    """Where the knots of a NURBS surface, or the edges of a subdivision's cage, lie on the surface."""

    __slots__ = ()
    source_name = "isoparms"


class Outline(BuiltIn):
    """A band around the silhouette, for a selection."""

    __slots__ = ()
    source_name = "outline"


class Vectors(BuiltIn):
    """A line `length` pixels long for each `"normal"`, `"tangent"` or `"bitangent"`."""

    __slots__ = ()
    source_name = "vectors"

    def __init__(self, stream: str = "normal", **parameters: Any) -> None:
        super().__init__(**parameters)
        self.feed(
            direction=as_choice(stream, ("normal", "tangent", "bitangent"), "stream"), color="vector_color"
        )


class GroundGrid(BuiltIn):
    """On `dv.geometry.plane(2)`: an endless grid at `height`, whose spacing follows the zoom. See `z_up`."""

    __slots__ = ()
    source_name = "ground_grid"
