"""The editing tools' settings, where the gizmo stands, and edits from the panel as steps of undo."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.geometry.arrays import Array
from deltaview.tools.viewport.gizmo import Gizmo, Handle, Stroke
from deltaview.tools.viewport.keys import switches
from deltaview.tools.viewport.movement import Movement, PlaneMovement, planes_of

if TYPE_CHECKING:
    from deltaview.tools.viewport.session import Session


class _Change(NamedTuple):
    label: str
    put: Callable[[Any], object]
    old: object
    new: object


class Editor:
    def __init__(self, session: "Session") -> None:
        self.enabled = True
        self.tool: str | None = "move"
        self.snap = False
        self.soft_radius = 0.0
        self.weld = True
        self.plane: int | None = None
        """Which clipping plane of the selected object the gizmo holds, in place of the object."""
        self.deleted: set[Object] = set()
        """Hidden, and left out of the tree and of files, until `remove_deleted`."""
        self._session = session
        self._shown_for_mode: Callable[[], None] | None = None
        """Takes back what was switched on to show the elements that can be selected."""
        self._change: _Change | None = None
        self._gizmo: Gizmo | None = None
        self._gizmo_for: object = None
        self._strokes: dict[Handle | None, tuple[Stroke, ...]] = {}

    def gizmo(self) -> Gizmo | None:
        """The one in the last frame."""
        session = self._session
        state = session.frames.count, session.selection.version, self.enabled, self.tool, self.plane
        if (state, self.soft_radius) != self._gizmo_for:
            self._gizmo_for, self._gizmo, self._strokes = (state, self.soft_radius), None, {}
            if self.enabled and self.tool and session.frames.pickable:
                self._gizmo = self.gizmo_of(self.tool)
        return self._gizmo

    def gizmo_of(self, kind: str) -> Gizmo | None:
        session = self._session
        origin, axes, obj = session.selection.pivot(), np.eye(3), session.selection.active
        if origin is None or obj is None:
            return None
        if (plane := self._held_plane()) is not None:
            origin, axes = _frame_on(plane, origin)
            kind = "move" if kind == "scale" else kind
        elif kind == "scale" and session.selection.is_one_object:  # other axes would shear it
            left, _, right = np.linalg.svd(obj.world_transform[:3, :3])
            axes = (left @ right).T
        return Gizmo(kind, origin, axes, session.camera.view(session.renderer.size), session.canvas.ratio)

    def strokes(self, hot: Handle | None) -> tuple[Stroke, ...]:
        gizmo = self.gizmo()
        if gizmo is None:
            return ()
        if hot not in self._strokes:
            guides = []
            if self._held_plane() is not None:
                guides.append(gizmo.square())
            elif self.soft_radius and self._session.selection.has_points:
                guides.append(gizmo.circle(self.soft_radius))
            self._strokes[hot] = (*guides, *gizmo.strokes(hot))
        return self._strokes[hot]

    def movement(self, kind: str) -> Movement | PlaneMovement:
        selection = self._session.selection
        if self.plane is not None and selection.active is not None and self._held_plane() is not None:
            return PlaneMovement(selection.active, self.plane)
        return Movement(self._session.renderer.scene, selection, kind, self.soft_radius, self.weld)

    def set_mode(self, mode: str) -> None:
        """Choose what clicks select, and show those elements."""
        session = self._session
        if mode == session.selection.mode:
            return
        session.pointer.cancel()
        if self._shown_for_mode:
            self._shown_for_mode()
        switch = switches(session.viewport)["Control points" if mode == "vertex" else "Hull"]
        self._shown_for_mode = None
        if mode != "object" and not switch.is_on():
            switch.toggle()
            self._shown_for_mode = lambda: switch.toggle() if switch.is_on() else None
        selected, session.selection.mode = session.selection.get(), mode
        session.select(
            list(selected) if mode == "object" else {o: ids for o, ids in selected.items() if len(ids)}
        )

    def remove_deleted(self) -> None:
        """Once nothing can be undone any more."""
        scene = self._session.renderer.scene
        while self.deleted:
            if (obj := self.deleted.pop()) in scene:
                scene.remove(obj)

    def assign(self, owner: object, name: str, value: object) -> None:
        """Set an attribute, as a step of undo."""
        label = f"change of {name.replace('_', ' ')}"
        self.change(label, partial(setattr, owner, name), getattr(owner, name), value)

    def change(self, label: str, put: Callable[[Any], object], old: object, new: object) -> None:
        """Call `put(new)`. Changes with one label make one step until `commit`, as in a drag."""
        if self._change is not None and self._change.label != label:
            self.commit()
        put(new)
        self._change = _Change(label, put, old if self._change is None else self._change.old, new)
        self._session.edited(label, finished=False)

    def commit(self) -> None:
        if self._change is not None:
            (label, put, old, new), self._change = self._change, None
            self._session.history.record(label, partial(put, old), partial(put, new))
            self._session.edited(label)

    def show(self, objects: list[Object], visible: bool) -> None:
        def put(flags: list[bool]) -> None:
            for obj, flag in zip(objects, flags, strict=True):
                obj.visible = flag

        if objects:
            label = "show" if visible else "hide"
            self.change(label, put, [obj.visible for obj in objects], [visible] * len(objects))
            self.commit()

    def _held_plane(self) -> Array | None:
        obj = self._session.selection.active
        if self.plane is None or obj is None or self.plane >= len(planes := planes_of(obj)):
            return None
        plane: Array = planes[self.plane]
        return plane


def _frame_on(plane: Array, near: Array) -> tuple[Array, Array]:
    """The point of a plane that is nearest to `near`, and axes whose third is its normal."""
    plane = plane / np.linalg.norm(plane[:3])
    normal = plane[:3]
    across = np.cross(np.eye(3)[np.abs(normal).argmin()], normal)
    across /= np.linalg.norm(across)
    return near - normal * (near @ normal + plane[3]), np.array([across, np.cross(normal, across), normal])
