"""What the keys and the panel do to the scene: hide, delete and extrude, each as one step, and undo."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.geometry.base import Geometry
from deltaview.geometry.editable import Editable
from deltaview.geometry.surfaces.subdivision import Subdivision
from deltaview.tools.viewport import modelling
from deltaview.tools.viewport.modelling import Polygonal
from deltaview.tools.viewport.movement import followers
from deltaview.tools.viewport.selection import elements_within

if TYPE_CHECKING:
    from deltaview.tools.viewport.session import Session


def hide(session: "Session") -> None:
    session.editor.show([obj for obj in session.selection.get() if obj.visible], False)


def show_all(session: "Session") -> None:
    deleted = session.editor.deleted
    session.editor.show(
        [obj for obj in session.renderer.scene if not obj.visible and obj not in deleted], True
    )


def extrude(session: "Session", distance: float | None = None) -> None:
    selection = session.selection
    regions = {}
    for mesh, obj in _editable(session).items():
        if isinstance(mesh, Polygonal):
            faces = mesh.selected_faces if selection.mode == "face" else elements_within(mesh, "face")
            if len(faces):
                regions[mesh] = obj, faces
    if not regions:
        session.messages.notify("Select some faces to extrude")
        return
    users = [obj for obj in session.renderer.scene if obj.geometry in regions]
    with _step(session, "extrude", list(regions), lambda: _subsets_remembered(users)):
        for geometry, (_, faces) in regions.items():
            modelling.extrude(geometry, faces, [obj for obj in users if obj.geometry is geometry], distance)
        tops = {obj: geometry.vertices_of(faces) for geometry, (obj, faces) in regions.items()}
        session.select(tops, dict(regions.values()) if selection.mode == "face" else None)


def delete(session: "Session") -> None:
    """Objects are only hidden, and left out of files, until the viewport closes: undo needs the very same."""
    mode, deleted = session.selection.mode, session.editor.deleted
    whole = [obj for obj, points in session.selection.get().items() if not len(points)]
    owners = {g: obj for g, obj in _editable(session).items() if isinstance(g, Editable | Subdivision)}
    if not (whole or owners):
        session.messages.notify("Select objects, or parts of a mesh, lines or points, to delete")
        return

    scene, blinking = session.renderer.scene, _shown_by_clips(session.renderer.scene)
    covers: dict[Object, Object] = {}

    def put(obj: Object, visible: bool, is_deleted: bool) -> None:
        """A clip would show a hidden object again, so a parent that is made for it is hidden instead."""
        if obj not in blinking:
            obj.visible = visible
            (deleted.add if is_deleted else deleted.discard)(obj)
        elif is_deleted and obj not in covers:
            obj.parent = covers[obj] = scene.add(parent=obj.parent)
            covers[obj].visible = False
            deleted.add(covers[obj])
        elif not is_deleted and (cover := covers.pop(obj, None)) is not None:
            obj.parent = cover.parent
            deleted.discard(cover)
            scene.remove(cover)

    def remember() -> Callable[[], None]:
        states = [(obj, obj.visible, obj in deleted or obj in covers) for obj in whole if obj in scene]

        def restore() -> None:
            for state in states:
                put(*state)

        return restore

    with _step(session, "delete", list(owners), remember):
        for geometry, obj in owners.items():
            if isinstance(geometry, Polygonal) and mode == "face":
                modelling.delete_faces(geometry, geometry.selected_faces)
            elif isinstance(geometry, Polygonal) and mode == "edge":
                modelling.delete_faces(geometry, geometry.faces_along(geometry.selected_edges))
            else:
                geometry.remove(followers(obj, geometry.selected, 0, session.editor.weld)[0])
        for obj in whole:
            put(obj, False, True)
        session.select(None)


def undo_or_redo(session: "Session", verb: Literal["undo", "redo"]) -> None:
    session.end_open_edits()
    label = session.history.undo() if verb == "undo" else session.history.redo()
    session.viewport.notify(f"Nothing to {verb}" if label is None else f"{verb.title()} {label}")
    if label is not None:
        scene = session.renderer.scene
        scene.time = scene.time  # poses the clips again, over whatever the step put back
        session.edited(verb)


def _shown_by_clips(scene: Scene) -> set[object]:
    """The targets of the animations that show or hide anything."""
    return {
        target
        for animation in scene.animator.animations.values()
        if any(channel.name == "visible" for clip in animation.clips.values() for channel in clip.channels)
        for target in animation.targets()
    }


def _editable(session: "Session") -> dict[Geometry, Object]:
    """The geometries with selected points, but for those whose streams a clip sets."""
    driven, selected = session.renderer.scene.animator.targets(), session.selection.get()
    return {
        obj.geometry: obj
        for obj, points in selected.items()
        if len(points) and obj.geometry is not None and obj.geometry not in driven
    }


@contextmanager
def _step(
    session: "Session", label: str, geometries: list[Geometry], remember: Callable[[], Callable[[], None]]
) -> Iterator[None]:
    def remember_all() -> Callable[[], object]:
        restores = remember(), session.remember_selection()
        return lambda: [restore() for restore in restores]

    session.end_open_edits()
    with session.history.recording(label, geometries, remember_all):
        yield
    session.picked = None  # its numbers may now mean other elements
    session.edited(label)


def _subsets_remembered(objects: list[Object]) -> Callable[[], None]:
    subsets = {obj: obj.faces.copy() for obj in objects if obj.faces is not None}

    def restore() -> None:
        for obj, faces in subsets.items():
            obj.faces = faces

    return restore
