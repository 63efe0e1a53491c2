"""What is under the cursor, in the user's own numbering."""

from dataclasses import dataclass

import numpy as np

from deltaview.core.engine import Engine
from deltaview.core.passes.picking import PickPass, is_pickable, shows_through
from deltaview.core.scene.object import Object
from deltaview.core.scene.view import View
from deltaview.core.update.views import Item, ObjectView
from deltaview.geometry.arrays import Array, read_only
from deltaview.geometry.clouds import Instances
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.rows import grouped
from deltaview.geometry.topology import Faces, Segments
from deltaview.shaders.shader import Shader

_PRECEDENCE = {"points": 0, "edges": 1}
_SLACK_PIXELS = 4
"""A point or line in reach wins over the surface under the cursor, unless this many radii behind it."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A surface's numbers are its cage's. What does not apply is `None`."""

    object: Object
    shader: Shader
    """The one that drew what was hit."""
    instance: int | None
    face: int | None
    edge: tuple[int, int] | int | None
    """The nearest: a pair of vertices or, on `Lines`, the segment's row."""
    vertex: int
    """The nearest of the face's or the edge's, or the point that was hit."""
    position: Array
    """In the world."""
    depth: float
    """Its distance along the view axis."""


class Picker:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._front, self._behind = PickPass(engine, is_pickable), PickPass(engine, shows_through)

    def pick(self, view: View, x: int, y: int, radius: float) -> Hit | None:
        hits = (self._pick(layer, view, x, y, radius) for layer in self._layers())
        front = next(hits)
        return front if front and front.edge is None else next(hits, None) or front  # points go first

    def _pick(self, layer: PickPass, view: View, x: int, y: int, radius: float) -> Hit | None:
        reach = int(radius)
        window, left, top = layer.read(view, x - reach, y - reach, x + reach + 1, y + reach + 1)
        rows, columns = np.nonzero(window["object"])
        distances = np.hypot(columns + (left - x), rows + (top - y))
        order = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= radius)]
        pixels = window[rows[order], columns[order]]
        # The nearest pixel of each item stands for it.
        firsts = np.unique(pixels["object"].astype(np.int64) << 8 | pixels["order"], return_index=True)[1]
        found = [(i, *self._item(pixels[i])) for i in sorted(firsts.tolist())]
        under = found[0] if found and distances[order[0]] == 0 else None
        small = [entry for entry in found if entry[2].bindings.pipeline.primitive in _PRECEDENCE]
        if under:
            depth = float(pixels[0]["depth"])
            farthest = depth + _SLACK_PIXELS * radius * view.pixel_scale * (1 if view.orthographic else depth)
            small = [
                entry for entry in small if entry[1] is under[1] or pixels[entry[0]]["depth"] <= farthest
            ]
        best = min(small, key=lambda entry: _PRECEDENCE[entry[2].bindings.pipeline.primitive], default=under)
        if best is None:
            return None
        i, obj, item = best
        point = view.point(
            left + int(columns[order[i]]), top + int(rows[order[i]]), float(pixels[i]["depth"])
        )
        return self._hit(view, obj, item, int(pixels[i]["instance"]), int(pixels[i]["element"]), point)

    def pick_box(self, view: View, left: int, top: int, right: int, bottom: int) -> dict[Object, Array]:
        windows = [layer.read(view, left, top, right + 1, bottom + 1)[0].ravel() for layer in self._layers()]
        pixels = np.concatenate(windows)
        pixels = pixels[pixels["object"] != 0]
        keys = pixels["object"].astype(np.int64) << 8 | pixels["order"]
        found: dict[Object, Array] = {}
        for _, group in grouped(keys):
            obj, item = self._item(pixels[group[0]])
            rows = np.empty(0, np.int64)
            if isinstance(obj.geometry, Instances):
                rows = pixels["instance"][group]
            elif item.bindings.pipeline.primitive == "points":
                rows = pixels["element"][group]
            found[obj] = read_only(np.union1d(found.get(obj, rows[:0]), rows).astype(np.int64))
        return found

    def control_points(self, obj: Object, vertices: Array) -> Array:
        """Where they are in the world, as posed. The object must be drawn with control points."""
        self._engine.update()
        return self._world_positions(obj, vertices, 0)

    def _layers(self) -> list[PickPass]:
        """What is in front and, if there are any, the handles that show through it."""
        self._engine.update()
        has_hidden = any(map(shows_through, self._engine.cache.batches.ordered))
        return [self._front, self._behind] if has_hidden else [self._front]

    def _item(self, pixel: np.void) -> tuple[Object, Item]:
        obj = self._engine.scene[int(pixel["object"])]
        return obj, self._view(obj).items[pixel["order"]]

    def _view(self, obj: Object) -> ObjectView:
        view = self._engine.cache.sync.view_of(obj)
        assert view is not None
        return view

    def _hit(self, view: View, obj: Object, item: Item, instance: int, element: int, point: Array) -> Hit:
        copies = obj.geometry if isinstance(obj.geometry, Instances) else None
        face, edges, segment = self._numbering(obj, item, element)
        ends = self._world_positions(obj, edges.ravel(), instance).reshape(-1, 2, 3)
        along = ends[:, 1] - ends[:, 0]
        reached = np.einsum("ij,ij->i", point - ends[:, 0], along) / np.maximum(
            (along * along).sum(axis=1), 1e-300
        )
        on_edges = ends[:, 0] + reached.clip(0, 1)[:, None] * along
        nearest = int(np.linalg.norm(on_edges - point, axis=1).argmin())
        vertex = int(edges.flat[np.linalg.norm(ends - point, axis=2).argmin()])
        first, second = edges[nearest].tolist()
        is_point = item.bindings.pipeline.primitive == "points"
        point = ends[0, 0] if is_point else point
        edge = None if is_point else (min(first, second), max(first, second)) if segment is None else segment
        depth = float((point - np.array(view.eye)) @ np.array(view.forward))
        return Hit(
            obj, item.shader, instance if copies else None, face, edge, vertex, read_only(point), depth
        )

    def _numbering(self, obj: Object, item: Item, element: int) -> tuple[int | None, Array, int | None]:
        """From what was drawn to the user's face, the (N, 2) edges that may be nearest, and segment."""
        sync, table = self._engine.cache.sync, item.bindings.elements
        geometry = obj.geometry.geometry if isinstance(obj.geometry, Instances) else obj.geometry
        assert geometry is not None
        cage, descriptor = geometry.topology, self._view(obj).geometry.descriptor
        if table is None:
            return None, np.array([[element, element]]), None
        vertices, drawn = descriptor.stream(table).array[element], descriptor.topology
        if table == "control_edge":
            return None, vertices[None], element if isinstance(cage, Segments) else None
        if isinstance(drawn, Faces):
            if table != "index":
                element = _triangle_along(drawn.triangles, vertices)
            element = int(drawn.face_of(np.array(element)))
        own = int(geometry.cage_face(np.array([element]), sync.options.tessellation)[0])
        if isinstance(cage, Segments):
            return None, cage.edges.array[own : own + 1], own
        assert isinstance(cage, Faces)
        if table != "index" and drawn is cage:
            return own, vertices[None], None
        corners = cage.vertices_of(own)
        return own, np.column_stack([corners, np.roll(corners, -1)]), None

    def _world_positions(self, obj: Object, vertices: Array, instance: int) -> Array:
        """Of control points, as posed."""
        engine, geometry = self._engine, obj.geometry
        assert geometry is not None
        local = (
            (geometry.geometry if isinstance(geometry, Instances) else geometry)
            .positions[vertices]
            .astype(float)
        )
        if obj.deformers:
            held = self._view(obj).geometry
            node, descriptor = held.graph.known("control_position"), held.descriptor
            assert node is not None
            regions = [(held.range(node).offset + 12 * vertex, 12) for vertex in vertices.tolist()]
            local = engine.read(engine.cache.buffer, regions).view(np.float32).reshape(-1, 3).astype(float)
            origin = descriptor.position_origin
            local += 0 if origin is None else origin
        if isinstance(geometry, Instances):
            local = geometry.place(instance, local)
        world = obj.world_transform
        placed: Array = local @ world[:3, :3].T + world[:3, 3]
        return placed


def _triangle_along(triangles: IndexBuffer, edge: Array) -> int:
    around = triangles.touching(edge[:1].copy())
    return int(around[(triangles.array[around] == edge[1]).any(axis=1).argmax()])
