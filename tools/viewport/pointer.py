"""What the mouse does: each press begins a click or one kind of drag."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Instances, Points
from deltaview.shaders.overlays import ControlPoints
from deltaview.tools.viewport import navigation
from deltaview.tools.viewport.events import LEFT, Event
from deltaview.tools.viewport.gizmo import Gizmo, Handle, Stroke, along_axis
from deltaview.tools.viewport.selection import NO_POINTS, Selected, joined, toggled

if TYPE_CHECKING:
    from deltaview.core.picking import Hit
    from deltaview.core.scene.object import Object
    from deltaview.core.scene.view import View
    from deltaview.tools.viewport.session import Session

_CLICK_SLACK, _REACH = 3, 5  # logical pixels
_RADIANS_A_PIXEL = 0.007
_ZOOM_A_NOTCH = 1.15
_BOX_COLOR = "#ffb454"


class _Drag(NamedTuple):
    follow: Callable[[Event], None]
    finish: Callable[[Event], None] = lambda event: None
    cancel: Callable[[], None] = lambda: None


class Pointer:
    def __init__(self, session: "Session") -> None:
        self.axis: str | None = None
        """The axis of the world to which this move, or the next, is held."""
        self.box: tuple[Stroke, ...] = ()
        self.handle: Handle | None = None
        """That of the gizmo which is under the cursor, or held."""
        self.caption = ""
        """How far the drag has moved, turned or scaled."""
        self._session = session
        self._press: tuple[Event, Hit | None] | None = None
        self._drag: _Drag | None = None
        self._last = Event("pointer_move")
        self._pivot: Array | None = None
        """What the wheel zooms on. It stays under a still cursor, so it is picked once."""

    @property
    def pressed(self) -> bool:
        return self._press is not None

    def react(self, event: Event) -> None:
        getattr(self, f"_{event.type}")(event)

    def hold_to(self, axis: str) -> None:
        """Or let go of it, if it is held to already."""
        self.axis = None if axis == self.axis else axis
        if self._drag is not None:
            self._drag.follow(self._last)

    def cancel(self) -> None:
        drag, self._press, self._drag, self.box = self._drag, None, None, ()
        if drag is not None:
            drag.cancel()

    def _pointer_down(self, event: Event) -> None:
        if self._press is not None and self._press[0].button in set(event.buttons) - {event.button}:
            return
        self.cancel()
        self._press, self._last, self.handle = (event, self._pick(event)), event, self._handle_at(event)
        if event.button == LEFT and self._session.hud.on_timeline(event.y):
            self._drag = _Drag(self._scrub)
            self._scrub(event)

    def _pointer_move(self, event: Event) -> None:
        self._pivot = None
        if self._press is None:
            self._hover(event)
            return
        press, hit = self._press
        if press.button in event.buttons:
            self._follow(press, hit, event)
        elif self._drag is not None:
            # The button was released outside the canvas. Before a drag, this is only a browser's late hover.
            self._pointer_up(Event("pointer_up", self._last.x, self._last.y, press.button))

    def _follow(self, press: Event, hit: "Hit | None", event: Event) -> None:
        distance = math.dist((press.x, press.y), (event.x, event.y))
        if self._drag is None and distance > self._pixels(_CLICK_SLACK):
            self._drag = self._begin(press, hit)
        if self._drag is not None:
            self._drag.follow(event)
            self._last = event

    def _pointer_up(self, event: Event) -> None:
        if self._press is None or event.button != self._press[0].button:
            return
        press, hit = self._press
        if (event.x, event.y) != (self._last.x, self._last.y):
            self._follow(press, hit, event)
        drag, self._press, self._drag, self.box = self._drag, None, None, ()
        if drag is not None:
            drag.finish(event)
        elif press.button == LEFT:
            self._click(press, hit)

    def _double_click(self, event: Event) -> None:
        if hit := self._pick(event):
            camera = self._session.camera
            navigation.pan(camera, hit.position - camera.target)

    def _wheel(self, event: Event) -> None:
        if self._pivot is None or not np.allclose(
            self._view().project(self._pivot[None])[0, :2], (event.x, event.y), atol=0.5
        ):
            self._pivot = self._view().point(event.x, event.y, self._depth(self._pick(event)))
        navigation.zoom(self._session.camera, self._pivot, _ZOOM_A_NOTCH ** min(max(event.scroll, -20), 20))

    def _click(self, press: Event, hit: "Hit | None") -> None:
        session = self._session
        if session.emit(
            Event("pick", press.x, press.y, LEFT, shift=press.shift, control=press.control, hit=hit)
        ):
            return
        session.picked = hit
        if not (press.shift or press.control):
            self._select({hit.object: self._elements_of(hit)} if hit else {})
        elif hit:
            self._select(toggled(session.selection.elements(), hit.object, self._elements_of(hit)))

    def _elements_of(self, hit: "Hit") -> Array:
        """What a click selects of the object: a copy, an element or, with neither, all of it."""
        selection = self._session.selection
        if hit.instance is not None:
            return np.array([hit.instance])
        if hit.vertex is None:  # on a cap
            return NO_POINTS
        if mesh := selection.polygons_of(hit.object):
            if selection.mode == "face":
                return mesh.faces_around([hit.vertex])[:1] if hit.face is None else np.array([hit.face])
            return mesh.edges_around([hit.vertex])[:1] if hit.edge is None else mesh.find_edges([hit.edge])
        return np.array([hit.vertex]) if _on_handle(hit) or selection.mode != "object" else NO_POINTS

    def _select(self, elements: Selected) -> None:
        selection = self._session.selection
        self._session.select({obj: selection.points_of(obj, ids) for obj, ids in elements.items()}, elements)

    def _hover(self, event: Event) -> None:
        """A pick may have to draw the scene, so none is made where there are no control points."""
        self.handle = self._handle_at(event)
        batches = self._session.renderer.engine.cache.batches.ordered
        handles = any("control_color" in batch.key.pipeline.variant.required for batch in batches)
        hit = self._pick(event) if handles and not self.handle else None
        if hit and _on_handle(hit):
            self._session.selection.hover(hit.object.geometry, hit.vertex)
        else:
            self._session.selection.hover(None)

    def _begin(self, press: Event, hit: "Hit | None") -> _Drag:
        session = self._session
        if press.button != LEFT or (press.alt and press.shift):
            return _Drag(lambda event: self._pan(event, self._depth(hit)))
        if press.shift or press.control:
            return self._box_drag(press)
        if self.handle and not press.alt and (gizmo := session.editor.gizmo()):
            return self._gizmo_drag(gizmo, self.handle, press)
        if hit and _on_handle(hit) and session.editor.enabled and not press.alt:
            if hit.vertex not in session.selection.get().get(hit.object, ()):
                session.select({hit.object: [hit.vertex]})
            if gizmo := session.editor.gizmo_of("move"):
                return self._point_drag(gizmo, hit.position)
        return _Drag(self._orbit)

    def _orbit(self, event: Event) -> None:
        rate = _RADIANS_A_PIXEL / self._pixels(1)
        navigation.orbit(
            self._session.camera, (event.x - self._last.x) * rate, (event.y - self._last.y) * rate
        )

    def _pan(self, event: Event, depth: float) -> None:
        view = self._view()
        before, now = (view.point(each.x, each.y, depth) for each in (self._last, event))
        navigation.pan(self._session.camera, before - now)

    def _scrub(self, event: Event) -> None:
        self._session.playback.seek(self._session.hud.along_timeline(event.x))

    def _box_drag(self, press: Event) -> _Drag:
        session = self._session

        def follow(event: Event) -> None:
            xs, ys = np.floor([(press.x, event.x), (press.y, event.y)])
            corners = np.column_stack([xs[[0, 1, 1, 0, 0]], ys[[0, 0, 1, 1, 0]]])
            self.box = (Stroke.of(corners, _BOX_COLOR, 1),)

        def finish(event: Event) -> None:
            selection, corners = session.selection, (press.x, press.y, event.x, event.y)
            if selection.mode in ("edge", "face"):
                found = session.renderer.pick_box(*corners, kind=selection.mode)
                inside = {obj: ids for obj, ids in found.items() if len(ids) and selection.polygons_of(obj)}
            else:
                found = session.renderer.pick_box(*corners)
                inside = {
                    o: ids
                    for o, ids in found.items()
                    if len(ids) and (_is_cloud(o) or selection.has_handles(o))
                }
                inside = inside or dict.fromkeys(found, NO_POINTS)
            self._select(joined(selection.elements(), inside) if press.shift else inside)

        return _Drag(follow, finish)

    def _gizmo_drag(self, gizmo: Gizmo, handle: Handle, press: Event) -> _Drag:
        def transform(event: Event, snap: bool) -> tuple[Array, str]:
            held = Handle("axis", "xyz".index(self.axis)) if self.axis and gizmo.kind == "move" else handle
            return gizmo.drag(held, (press.x, press.y), (event.x, event.y), snap)

        return self._transform_drag(gizmo.kind, transform)

    def _point_drag(self, gizmo: Gizmo, anchor: Array) -> _Drag:
        """`anchor` follows the cursor, and the rest of the selection follows it."""
        return self._transform_drag(
            "move",
            lambda event, snap: gizmo.translation(_offset(self._view(), anchor, event, self.axis), snap),
        )

    def _transform_drag(self, label: str, transform: Callable[[Event, bool], tuple[Array, str]]) -> _Drag:
        session = self._session
        movement = session.editor.movement(label)
        if movement.remark:
            session.messages.notify(movement.remark)

        def follow(event: Event) -> None:
            matrix, self.caption = transform(event, session.editor.snap != event.control)
            movement.place(matrix)
            session.edited(label, finished=False)

        def end() -> None:
            self.axis, self.caption = None, ""
            session.edited(label)

        def finish(event: Event) -> None:
            if not movement.is_idle:
                session.history.record(label, movement.reverse, movement.reverse)
            end()

        def cancel() -> None:
            movement.reverse()
            end()

        return _Drag(follow, finish, cancel)

    def _handle_at(self, event: Event) -> Handle | None:
        gizmo = self._session.editor.gizmo()
        return gizmo.handle_at(event.x, event.y) if gizmo else None

    def _pick(self, event: Event) -> "Hit | None":
        return self._session.renderer.pick(event.x, event.y, self._pixels(_REACH))

    def _pixels(self, logical: float) -> float:
        return logical * self._session.canvas.ratio

    def _view(self) -> "View":
        return self._session.camera.view(self._session.renderer.size)

    def _depth(self, hit: "Hit | None") -> float:
        camera = self._session.camera
        return hit.depth if hit else math.dist(camera.position, camera.target)


def _is_cloud(obj: "Object") -> bool:
    return isinstance(obj.geometry, Points) and not isinstance(obj.geometry, Instances)


def _on_handle(hit: "Hit") -> bool:
    return isinstance(hit.shader, ControlPoints) and hit.instance is None


def _offset(view: "View", anchor: Array, cursor: Event, axis: str | None) -> Array:
    """What takes `anchor` to the cursor: in its plane across the view, or as near as the axis allows."""
    depth = view.project(anchor[None])[0, 2]
    if axis is None:
        return view.point(cursor.x, cursor.y, depth) - anchor
    return along_axis(view, anchor, np.eye(3)["xyz".index(axis)], (cursor.x, cursor.y))
