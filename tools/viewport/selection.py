"""Which objects, control points and copies are selected."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from types import MappingProxyType

import numpy as np

from deltaview.core.renderer import Renderer
from deltaview.core.scene.object import Object
from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_rows, box_of, read_only
from deltaview.geometry.base import SELECTED, Geometry
from deltaview.geometry.clouds import Instances, Points
from deltaview.shaders.overlays import ControlPoints, SelectedFaces
from deltaview.shaders.shader import Shader
from deltaview.tools.viewport.modelling import Polygonal

Selected = Mapping[Object, Array]
"""Each object with its selected control points, or copies. With none, the object is selected as a whole."""
Selectable = Object | Iterable[Object] | Mapping[Object, ArrayLike] | None

MODES = ("object", "vertex", "edge", "face")
NO_POINTS = read_only(np.empty(0, np.int64))
_HIGHLIGHT = f"""import deltaview;
[Guide] struct Inputs {{ [Default(0)] int instance_state; }}
struct Parameters {{}}
float4 shade(Inputs v, Parameters p, Shading s)
{{
    float light = 0.4 + 0.6 * dot(s.face_normal, s.view);
    return float4(float3(1, 0.35, 0.02) * light, (v.instance_state & {SELECTED}) != 0 ? 1 : 0);
}}"""
_MARKED_POINTS = f"""import deltaview;
[Guide] [DrawPoints("position")] [Size(7)] [DepthBias(4)] struct Inputs {{ [Default(0)] int control_state; }}
struct Parameters {{}}
float4 shade(Inputs v, Parameters p, Shading s)
{{
    return float4(1, 0.35, 0.02, (v.control_state & {SELECTED}) != 0 ? 1 : 0);
}}"""
_PIVOT_POINTS = 1024  # of more selected points, an even sample places the gizmo


class Selection:
    """Points are kept in `geometry.selected`, where shaders see them; marks are this view's alone."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._by_points: dict[Object, bool] = {}
        self._marks: dict[Object, Shader] = {}
        self._hovered: Geometry | None = None
        self._anchor: Array | None = None
        """The middle of the selected objects, in the active one's space, so that it moves with them."""
        self.mode = "object"
        self.version = 0
        self.outlined: Array = NO_POINTS
        """The sorted ids of the objects that are selected as a whole, and of their descendants."""
        self.has_points = False

    def __contains__(self, obj: Object) -> bool:
        return obj in self._by_points

    @property
    def active(self) -> Object | None:
        """The object that was selected last."""
        return next((obj for obj in reversed(self._by_points) if obj in self._renderer.scene), None)

    @property
    def is_one_object(self) -> bool:
        return len(self._by_points) == 1 and not self.has_points

    def get(self) -> Selected:
        """Without objects that have been removed, or whose points were lost with their topology."""
        selected = {}
        for obj, by_points in self._by_points.items():
            points = obj.geometry.selected if by_points and obj.geometry is not None else NO_POINTS
            if obj in self._renderer.scene and bool(len(points)) == by_points:
                selected[obj] = points
        return MappingProxyType(selected)

    def elements(self) -> Selected:
        """As `get`, but with a mesh's edges or faces in place of its points in those modes."""
        return {obj: self._elements_of(obj, points) for obj, points in self.get().items()}

    def points_of(self, obj: Object, elements: Array) -> Array:
        """The reverse of `elements`, for one object."""
        if not (len(elements) and (mesh := self.polygons_of(obj))):
            return elements
        return mesh.vertices_of(elements) if self.mode == "face" else np.unique(mesh.edges[elements])

    def polygons_of(self, obj: Object) -> Polygonal | None:
        """Its geometry, if it is edges or faces of that which clicks select."""
        return obj.geometry if self.mode in ("edge", "face") and isinstance(obj.geometry, Polygonal) else None

    def set(self, chosen: Selectable, elements: Selected | None = None) -> None:
        """Without `elements`, the edges or faces are those whose vertices are all selected."""
        wanted = self._checked(chosen)
        for obj, by_points in self._by_points.items():
            if by_points and obj.geometry is not None:
                obj.geometry.selected = []
                if isinstance(obj.geometry, Polygonal):
                    obj.geometry.selected_edges = obj.geometry.selected_faces = NO_POINTS
        for obj, points in wanted.items():
            if len(points) and obj.geometry is not None:
                obj.geometry.selected = points
                if mesh := self.polygons_of(obj):
                    rows = elements_within(mesh, self.mode) if elements is None else elements[obj]
                    setattr(mesh, f"selected_{self.mode}s", rows)
        self._by_points = {obj: len(points) > 0 for obj, points in wanted.items()}
        self.version, self.has_points, self._anchor = self.version + 1, any(self._by_points.values()), None
        self._mark()

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Inside, geometries carry none of this view's marks, which do not belong in a file."""
        hovered, point = self._hovered, None if self._hovered is None else self._hovered.hovered
        marks = [
            (obj.geometry, name, getattr(obj.geometry, name))
            for obj, by_points in self._by_points.items()
            for name in ("selected", "selected_edges", "selected_faces")
            if by_points and hasattr(obj.geometry, name)
        ]
        self.hover(None)
        for geometry, name, _ in marks:
            setattr(geometry, name, NO_POINTS)
        try:
            yield
        finally:
            self.hover(hovered, point)
            for geometry, name, rows in marks:
                setattr(geometry, name, rows)

    def pivot(self) -> Array | None:
        """Where the gizmo stands in the world: amid the selected points or, if there are none, objects."""
        active = self.active
        if active is None:
            return None
        if self.has_points:
            sampled = {
                obj: ids[:: len(ids) // _PIVOT_POINTS + 1] for obj, ids in self.get().items() if len(ids)
            }
            places = np.concatenate([np.empty((0, 3)), *(self.places(*each) for each in sampled.items())])
            places = places[np.isfinite(places).all(axis=1)]
            return places.mean(axis=0) if len(places) else None
        world = active.world_transform
        if self._anchor is None:
            box = self.bounds()
            offset = np.zeros(3) if box is None else box.mean(axis=0) - world[:3, 3]
            self._anchor = np.linalg.pinv(world[:3, :3]) @ offset
        pivot: Array = world[:3, :3] @ self._anchor + world[:3, 3]
        return pivot

    def hover(self, geometry: Geometry | None, point: int | None = None) -> None:
        if self._hovered is not None and self._hovered is not geometry:
            self._hovered.hovered = None
        if geometry is not None:
            geometry.hovered = point
        self._hovered = geometry

    def has_handles(self, obj: Object) -> bool:
        """Whether this view shows control points on it that can be moved."""
        renderer, geometry = self._renderer, obj.geometry
        if geometry is None or isinstance(geometry, Instances):
            return False
        if renderer.options.control_points and obj.shaders and geometry.primitive != "points":
            return True
        on_faces = renderer.overlays.on_faces if geometry.primitive == "faces" else ()
        return any(isinstance(s, ControlPoints) for s in (*obj.shaders, *renderer.overlays[obj], *on_faces))

    def is_posed(self, obj: Object) -> bool:
        """Whether deformers move the control points that this view shows on it."""
        return bool(obj.deformers) and obj in self._renderer.scene and obj.shown and self.has_handles(obj)

    def places(self, obj: Object, points: Array) -> Array:
        """Where they show in the world. Those that are posed are read from the device."""
        assert obj.geometry is not None
        if self.is_posed(obj):
            return self._renderer.picker.control_points(obj, points)
        world = obj.world_transform
        placed: Array = obj.geometry.positions[points] @ world[:3, :3].T + world[:3, 3]
        return placed

    def bounds(self) -> Array | None:
        selected = self.get()
        corners = [self._renderer.scene.bounds(obj for obj, points in selected.items() if not len(points))]
        for obj, points in selected.items():
            if len(points):
                corners.append(self.places(obj, points))
        return box_of(np.concatenate([np.empty((0, 3)), *(part for part in corners if part is not None)]))

    def _elements_of(self, obj: Object, points: Array) -> Array:
        mesh = self.polygons_of(obj) if len(points) else None
        return points if mesh is None else mesh.selected_faces if self.mode == "face" else mesh.selected_edges

    def _checked(self, chosen: Selectable) -> dict[Object, Array]:
        objects = () if chosen is None else chosen if isinstance(chosen, Iterable) else (chosen,)
        wanted = {self._renderer.scene.member(obj, "what is selected"): NO_POINTS for obj in objects}
        for obj, ids in chosen.items() if isinstance(chosen, Mapping) else ():
            if obj.geometry is not None:
                wanted[obj] = np.asarray(as_rows(ids, len(obj.geometry.positions), "the selected points"))
            elif np.size(ids):
                raise InvalidValueError(f"{obj.label} has no geometry, and so no points to select")
        return wanted

    @cached_property
    def _highlight(self) -> Shader:
        return Shader(_HIGHLIGHT, alpha_mode="mask", depth_bias=1)

    @cached_property
    def _marked_points(self) -> Shader:
        return Shader(_MARKED_POINTS, alpha_mode="mask")

    @cached_property
    def _marked_faces(self) -> Shader:
        return SelectedFaces()

    def _mark(self) -> None:
        """Note which objects to outline, and highlight copies, faces and the points of clouds."""
        overlays = self._renderer.overlays
        for obj, mark in self._marks.items():
            if obj in self._renderer.scene:
                overlays[obj] = [shader for shader in overlays[obj] if shader is not mark]
        self._marks = {
            obj: self._highlight if isinstance(obj.geometry, Instances) else self._marked_points
            for obj, by_points in self._by_points.items()
            if by_points and isinstance(obj.geometry, Points) and not self.has_handles(obj)
        }
        if self.mode == "face":
            meshes = [
                obj for obj, by_points in self._by_points.items() if by_points and self.polygons_of(obj)
            ]
            self._marks |= dict.fromkeys(meshes, self._marked_faces)
        whole = [obj for obj, by_points in self._by_points.items() if not by_points]
        self.outlined = np.unique(
            np.array([member.id for obj in whole for member in obj.subtree()], np.uint32)
        )
        for obj, mark in self._marks.items():
            overlays[obj] = [*overlays[obj], mark]


def elements_within(mesh: Polygonal, kind: str) -> Array:
    """The edges or faces all of whose vertices are selected."""
    selected, topology = mesh.selected, mesh.topology
    if kind == "edge":
        edges = mesh.edges_around(selected)
        return np.asarray(edges[np.isin(mesh.edges[edges], selected).all(axis=1)])
    faces = mesh.faces_around(selected)
    is_outside = ~np.isin(topology.vertices_at(topology.corners_of(faces)), selected)
    return np.setdiff1d(faces, faces.repeat(topology.sizes_of(faces))[is_outside])


def joined(first: Selected, second: Selected) -> Selected:
    return {**first, **{obj: np.union1d(first.get(obj, NO_POINTS), ids) for obj, ids in second.items()}}


def toggled(selected: Selected, obj: Object, points: Array) -> Selected:
    """With `points` of the object, or all of it if there are none, taken out if in and put in if out."""
    others = {other: ids for other, ids in selected.items() if other is not obj}
    if not len(points):
        return others if obj in selected else {**others, obj: points}
    left = np.setxor1d(selected.get(obj, NO_POINTS), points)
    return {**others, obj: left} if len(left) else others
