"""What is under the cursor, in the user's own numbering."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from deltaview.core.engine import Engine
from deltaview.core.passes.picking import PickPass, displaced_corners, is_pickable, shows_through
from deltaview.core.pick_window import Box, PickWindow
from deltaview.core.scene.object import Object
from deltaview.core.scene.view import View
from deltaview.core.update.items import draw_order
from deltaview.core.update.views import Item, ObjectView
from deltaview.geometry.arrays import Array, read_only
from deltaview.geometry.cell_topology import CellTopology
from deltaview.geometry.clouds import Instances
from deltaview.geometry.edge_keys import pair_keys
from deltaview.geometry.editable import Editable
from deltaview.geometry.faces import Faces
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.rows import NO_ROWS, distinct, grouped, union
from deltaview.geometry.sections import SECTION, cell_of
from deltaview.geometry.surfaces.surface import Surface
from deltaview.geometry.topology import Segments
from deltaview.shaders.shader import Shader

_SIDES = [(0, 1), (1, 2), (2, 0)]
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
    vertex: int | None
    """The nearest of the face's, the edge's or the cell's, or the point that was hit. A cap has none."""
    position: Array
    """In the world."""
    depth: float
    """Its distance along the view axis."""
    cell: int | None = None
    """On `Cells`."""


class Picker:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._front = PickPass(engine, "pick buffer", is_pickable)
        self._behind = PickPass(engine, "pick buffer of hidden handles", shows_through)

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

    def pick_box(self, view: View, box: Box, kind: str | None) -> dict[Object, Array]:
        left, top, right, bottom = box
        windows = [
            PickWindow(view, box, *layer.read(view, left - 1, top - 1, right + 2, bottom + 2))
            for layer in self._layers()
        ]
        window, pixels = windows[0], np.concatenate([each.inside.ravel() for each in windows])
        pixels = pixels[pixels["object"] != 0]
        shown: dict[Object, dict[str, Array]] = {}
        for _, group in grouped(pixels["object"].astype(np.int64) << 8 | pixels["order"]):
            obj, item = self._item(pixels[group[0]])
            parts = shown.setdefault(obj, {})
            if isinstance(obj.geometry, Instances):
                parts["copy"] = union(parts.get("copy", NO_ROWS), pixels["instance"][group])
            elif (drawn := self._kind_of(obj, item)) and (kind or drawn == "vertex"):
                elements = distinct(pixels["element"][group].view(np.int32))
                ids = self._own_ids(obj, item, elements[elements >= 0])  # the top bit marks a cut's cap
                parts[drawn] = union(parts.get(drawn, NO_ROWS), ids)
        return {
            obj: read_only(self._parts(window, obj, parts, kind).astype(np.int64))
            for obj, parts in shown.items()
        }

    def _kind_of(self, obj: Object, item: Item) -> str | None:
        """Which of the geometry's own parts an item draws. A surface's refined edges are none of them."""
        primitive, table = item.bindings.pipeline.primitive, item.bindings.elements
        if primitive != "edges":
            return {"points": "vertex", "faces": "face"}.get(primitive)
        drawn = self._view(obj).geometry.descriptor.topology
        is_own = (
            table == "control_edge"
            or isinstance(drawn, Segments)
            or (obj.geometry and drawn is obj.geometry.topology)
        )
        return "edge" if is_own else None

    def _own_ids(self, obj: Object, item: Item, elements: Array) -> Array:
        if item.bindings.elements in (None, "control_edge") or obj.geometry is None:
            return elements
        drawn = self._view(obj).geometry.descriptor.topology
        if isinstance(drawn, Faces):
            if item.bindings.elements != "index":
                return elements
            elements = drawn.face_of(elements)
        return obj.geometry.cage_face(elements, self._engine.options.tessellation)

    def _parts(self, window: PickWindow, obj: Object, shown: dict[str, Array], kind: str | None) -> Array:
        """Those that were drawn in the box. If no item draws that kind, they follow from the others."""
        if isinstance(obj.geometry, Instances) or kind is None:
            return shown.get("copy", shown.get("vertex", NO_ROWS))
        cage = obj.geometry and obj.geometry.topology
        items = [item for item in self._view(obj).items if not item.bindings.pipeline.variant.program.guide]
        is_drawn = any(self._kind_of(obj, item) == kind for item in items)
        if (
            is_drawn
            or not isinstance(cage, Faces | Segments)
            or not isinstance(obj.geometry, Editable | Surface)
        ):
            return shown.get(kind, NO_ROWS)
        edges = shown.get("edge", NO_ROWS)
        if kind == "face":
            return cage.faces_along(edges) if isinstance(cage, Faces) else NO_ROWS
        if isinstance(cage, Faces):
            edges = union(edges, cage.edges_of(shown.get("face", NO_ROWS)))
        pairs = cage.edges.take(edges)
        vertices = distinct(pairs)
        ids, pairs = (vertices, np.column_stack([vertices, vertices])) if kind == "vertex" else (edges, pairs)
        ends = self._drawn_positions(window.view, obj, items[0], vertices, 0)[vertices.searchsorted(pairs)]
        return ids[window.showing(obj, pairs, ends, partial(self._corners, obj))]

    def _corners(self, obj: Object, pixels: Array) -> tuple[Array, Array]:
        """As `Corners`. On a surface they are those of the cage's face or segment that a pixel lies on."""
        held, found = self._view(obj), list[tuple[Array, Array]]()
        assert obj.geometry is not None
        descriptor, cage = held.geometry.descriptor, obj.geometry.topology
        drawn = descriptor.topology
        for order, item in enumerate(held.items):
            index = np.flatnonzero((pixels["order"] == order) & (pixels["element"] < SECTION))
            elements, table = pixels["element"][index].astype(np.int32), item.bindings.elements
            if table is None:
                found.append((index, elements))
                continue
            if table == "control_edge" or (table != "index" and drawn is cage):
                found.append((index.repeat(2), descriptor.stream(table).array[elements].ravel()))
                continue
            if isinstance(drawn, Faces):
                if table != "index":
                    elements = _triangles_along(drawn.triangles, descriptor.stream(table).array[elements])
                elements = drawn.face_of(elements)
            own = obj.geometry.cage_face(elements, self._engine.options.tessellation)
            if isinstance(cage, Faces):
                found.append((index.repeat(cage.sizes_of(own)), cage.vertices_at(cage.corners_of(own))))
            elif isinstance(cage, Segments):
                found.append((index.repeat(2), cage.edges.array[own].ravel()))
        index, vertices = map(np.concatenate, zip(*found, strict=True))
        return index, vertices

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
        topology = self._view(obj).geometry.descriptor.topology
        if element >= SECTION and "HAS_SECTIONS" in dict(item.bindings.pipeline.constants):
            hit = Hit(
                obj,
                item.shader,
                instance if copies else None,
                None,
                None,
                None,
                read_only(point),
                _depth(view, point),
            )
            if not isinstance(topology, CellTopology):
                return hit
            corners = topology.vertices_of_cell(cell_of(element))
            away = np.linalg.norm(self._world_positions(obj, corners, instance) - point, axis=1)
            return replace(hit, cell=cell_of(element), vertex=int(corners[away.argmin()]))
        face, edges, segment = self._numbering(obj, item, element)
        ends = self._drawn_positions(view, obj, item, edges.ravel(), instance).reshape(-1, 2, 3)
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
        cell = (
            int(topology.face_cells.array[face])
            if isinstance(topology, CellTopology) and face is not None
            else None
        )
        return Hit(
            obj,
            item.shader,
            instance if copies else None,
            face,
            edge,
            vertex,
            read_only(point),
            _depth(view, point),
            cell,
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
                element = int(_triangles_along(drawn.triangles, vertices[None])[0])
            element = int(drawn.face_of(np.array(element)))
        own = int(geometry.cage_face(np.array([element]), sync.options.tessellation)[0])
        if isinstance(cage, Segments):
            return None, cage.edges.array[own : own + 1], own
        assert isinstance(cage, Faces)
        if table != "index" and drawn is cage:
            return own, vertices[None], None
        corners = cage.vertices_of(own)
        return own, np.column_stack([corners, np.roll(corners, -1)]), None

    def _drawn_positions(self, view: View, obj: Object, item: Item, vertices: Array, instance: int) -> Array:
        """As `_world_positions`, and displaced if the item's shader draws those very vertices."""
        held, pipeline, table = self._view(obj), item.bindings.pipeline, item.bindings.elements
        geometry = obj.geometry.geometry if isinstance(obj.geometry, Instances) else obj.geometry
        drawn, program = held.geometry.descriptor.topology, pipeline.variant.program
        are_own = program.style.positions == "control_position" or (geometry and drawn is geometry.topology)
        if not (program.displaces and are_own and len(vertices)) or pipeline.primitive == "vectors":
            return self._world_positions(obj, vertices, instance)
        elements = distinct(vertices)
        if table == "index" and isinstance(drawn, Faces):  # the device may triangulate a face in another way
            elements = drawn.triangles_of(drawn.faces_around(elements))
        elif table and isinstance(edges := held.geometry.descriptor.stream(table), IndexBuffer):
            elements = edges.touching(elements)
        batch = self._engine.cache.batches.by_key[item.batch]
        (word,) = batch.words_of(draw_order(np.array([obj.id]), held.items.index(item)))
        copy = instance if isinstance(obj.geometry, Instances) else 0
        found, places = displaced_corners(self._engine, view, batch, word, copy, elements)
        return np.asarray(places[_first_places(found, vertices)])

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
            data = engine.read_rows(engine.cache.buffer, held.range(node).offset, 12, vertices)
            local = data.view(np.float32).astype(float)
            origin = descriptor.position_origin
            local += 0 if origin is None else origin
        if isinstance(geometry, Instances):
            local = geometry.place(instance, local)
        world = obj.world_transform
        placed: Array = local @ world[:3, :3].T + world[:3, 3]
        return placed


def _depth(view: View, point: Array) -> float:
    return float((point - np.array(view.eye)) @ np.array(view.forward))


def _triangles_along(triangles: IndexBuffer, edges: Array) -> Array:
    """For each of the (N, 2) edges, a triangle that has it as a side."""
    around = triangles.touching(distinct(edges[:, 0]))
    sides = pair_keys(triangles.array[around][:, _SIDES].reshape(-1, 2))
    return np.asarray(around[_first_places(sides, pair_keys(edges)) // 3])


def _first_places(keys: Array, wanted: Array) -> Array:
    """Where each of `wanted` first is among `keys`; somewhere else if it is absent."""
    known, firsts = np.unique(keys, return_index=True)
    return np.asarray(firsts.take(known.searchsorted(wanted), mode="clip"))
