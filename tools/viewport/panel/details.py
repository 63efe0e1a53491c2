"""The selected object: its transform, streams, clipping planes, shader parameters, and what was picked."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from pyglm import glm
from slimgui import imgui

from deltaview.core.picking import Hit
from deltaview.core.scene.object import Object
from deltaview.core.scene.text import PLACES
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances
from deltaview.geometry.faces import Faces
from deltaview.geometry.surfaces.surface import Surface
from deltaview.properties import settable
from deltaview.shaders.colormaps import SIDES
from deltaview.shaders.description import describe
from deltaview.shaders.shader import Shader
from deltaview.shaders.state import CHOICES
from deltaview.tools.viewport.layer.theme import plain
from deltaview.tools.viewport.modelling import Polygonal
from deltaview.tools.viewport.movement import planes_of, set_planes
from deltaview.tools.viewport.panel.form import Form
from deltaview.tools.viewport.panel.rows import caption

if TYPE_CHECKING:
    from deltaview.tools.viewport.session import Session

_OPEN = imgui.TreeNodeFlags.DEFAULT_OPEN | imgui.TreeNodeFlags.SPAN_AVAIL_WIDTH
_CLOSED = imgui.TreeNodeFlags.SPAN_AVAIL_WIDTH
_COLOR_MAPS = ("viridis", "plasma", "magma", "inferno", "cividis", "turbo", "coolwarm", "gray")
_CHOICES = {
    "scale": ("linear", "log"),
    "label_side": SIDES,
    "screen": tuple(PLACES),
    "align": tuple(PLACES),
}
_MOST_LEVELS = 6


def build(form: Form, session: "Session") -> None:
    obj = session.selection.active
    if obj is None:
        imgui.text_disabled("Click something to select it")
        return
    imgui.push_id(str(obj.id))
    imgui.begin_disabled(not session.editor.enabled)
    form.text("Name", obj.name or "", lambda name: session.editor.assign(obj, "name", name or None))
    _transform(form, session, obj)
    if obj.geometry is not None and imgui.tree_node(
        "geometry", plain(repr(obj.geometry).strip("<>")), _CLOSED
    ):
        _geometry(form, session, obj.geometry)
        imgui.tree_pop()
    if obj.fixture is not None and imgui.tree_node(type(obj.fixture).__name__, _OPEN):
        _attributes(form, session, obj.fixture)
        imgui.tree_pop()
    if imgui.tree_node("Clipping planes", _CLOSED):
        _planes(form, session, obj)
        imgui.tree_pop()
    for number, shader in enumerate(obj.shaders):
        if imgui.tree_node(f"shader {number}", plain(f"Shader: {describe(shader).name}"), _CLOSED):
            _shader(form, session, shader)
            imgui.tree_pop()
    imgui.end_disabled()
    if (hit := session.picked) and hit.object is obj and imgui.tree_node("Picked", _OPEN):
        _picked(form, hit)
        imgui.tree_pop()
    imgui.pop_id()


def _transform(form: Form, session: "Session", obj: Object) -> None:
    def put(name: str, value: object) -> None:
        before = obj.transform
        setattr(obj, name, value)
        session.editor.change(f"change of {name}", partial(setattr, obj, "transform"), before, obj.transform)

    def turn(degrees: tuple[float, ...]) -> None:
        put("rotation", glm.dquat(glm.radians(glm.dvec3(*degrees))))

    is_animated = session.playback.drives(obj)
    x, y, z, w = obj.rotation.tolist()
    angles = np.degrees(np.array(glm.eulerAngles(glm.dquat(w, x, y, z)))).round(4) + 0.0
    distance = float(np.linalg.norm(session.camera.position - session.camera.target))
    imgui.begin_disabled(is_animated)
    form.numbers("Position", obj.position.tolist(), partial(put, "position"), distance / 500)
    form.numbers("Rotation", angles.tolist(), turn, 0.5)
    form.numbers("Scale", obj.scale.tolist(), partial(put, "scale"))
    imgui.end_disabled()
    if is_animated:
        imgui.text_disabled("A clip sets these. The gizmo moves its motion.")


def _geometry(form: Form, session: "Session", geometry: Geometry) -> None:
    if isinstance(geometry, Surface):
        most = max(_MOST_LEVELS, geometry.levels)
        form.slider("levels", geometry.levels, 0, most, partial(session.editor.assign, geometry, "levels"))
    for name in geometry:
        form.reading(name, f"for each {geometry.domain(name)}")


def _planes(form: Form, session: "Session", obj: Object) -> None:
    editor, planes = session.editor, planes_of(obj)

    def put(label: str, new: list[Array], held: int | None) -> None:
        editor.change(label, partial(set_planes, obj), planes, new)
        editor.plane = held

    def add() -> None:
        forward = np.array(session.camera.view((1, 1)).forward)
        normal = np.eye(3)[np.abs(forward).argmax()] * np.sign(forward[np.abs(forward).argmax()])
        middle = session.selection.pivot()
        put("new plane", [*planes, np.append(normal, 0 if middle is None else -normal @ middle)], len(planes))

    for number, plane in enumerate(planes):
        before, after = list(planes[:number]), list(planes[number + 1 :])
        imgui.push_id(number)
        actions: dict[str, Any] = {
            f"Plane {number + 1}": partial(
                setattr, editor, "plane", None if editor.plane == number else number
            ),
            "Flip": partial(put, "flip of a plane", [*before, -plane, *after], editor.plane),
            "Remove": partial(put, "removal of a plane", [*before, *after], None),
        }
        form.buttons(actions, f"Plane {number + 1}" if editor.plane == number else None)
        imgui.pop_id()
    if len(planes):
        form.checkbox("Close the cut", obj.cap, partial(editor.assign, obj, "cap"))
    form.button("Add a plane", add, "The gizmo then moves and turns it")


def _shader(form: Form, session: "Session", shader: Shader) -> None:
    """From reflection, so that a user's own shader gets the same controls as a built-in one."""
    _attributes(form, session, shader)
    for name, field in describe(shader).parameters.items():
        value, setter = getattr(shader, name), partial(session.editor.assign, shader, name)
        if field.type in ("Texture", "Volume"):
            if value is not None:
                form.reading(name, " × ".join(map(str, value.texels.array.shape[-2::-1])))
        elif "Color" in field.attributes and isinstance(value, tuple):
            form.color(name, value, setter)
        else:
            form.value(name, value, setter, field.attributes.get("Range", ()))
    for name, options in CHOICES.items():
        form.choice(name, options, getattr(shader, name), partial(session.editor.assign, shader, name))


def _attributes(form: Form, session: "Session", owner: object) -> None:
    for name in settable(owner):
        value, setter = getattr(owner, name), partial(session.editor.assign, owner, name)
        if name == "cmap":
            form.choice(name, _COLOR_MAPS, value if isinstance(value, str) else "custom", setter)
        elif name == "stream":  # half of a name that is being typed could not be drawn
            obj = session.selection.active
            form.choice(name, list(obj.geometry or ()) if obj else (), value, setter)
        elif name in _CHOICES and isinstance(value, str):
            form.choice(name, _CHOICES[name], value, setter)
        else:
            form.value(name, value, setter)


def _picked(form: Form, hit: Hit) -> None:
    rows = {"instance": hit.instance, "cell": hit.cell, "face": hit.face, "vertex": hit.vertex}
    form.reading(
        caption(hit.object), ", ".join(f"{name} {row}" for name, row in rows.items() if row is not None)
    )
    form.reading("in the world", _written(hit.position))
    geometry = hit.object.geometry
    for owner in [geometry, geometry.geometry] if isinstance(geometry, Instances) else [geometry]:
        if owner is None:
            continue
        faces = owner.topology
        if isinstance(faces, Faces) and hit.face is not None and hit.face < faces.face_count:
            rows["corner"] = faces.face_start[hit.face] + (faces.vertices_of(hit.face) == hit.vertex).argmax()
        if isinstance(hit.edge, int):
            rows["edge"] = hit.edge
        elif hit.edge is not None and isinstance(owner, Polygonal) and "edge" in map(owner.domain, owner):
            rows["edge"] = owner.find_edges([hit.edge])[0] if max(hit.edge) < faces.vertex_count else -1
        for name in owner:
            row, values = rows.get(owner.domain(name)), owner[name]
            if row is not None and 0 <= row < len(values):
                form.reading(name, _written(values[row]))


def _written(numbers: Array) -> str:
    return ", ".join(f"{n}" if isinstance(n, int) else f"{n:.4g}" for n in np.ravel(numbers).tolist())
