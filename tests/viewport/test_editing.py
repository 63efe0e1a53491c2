import numpy as np
import pytest
from gestures import click, drag, handle, key, move, pixel_of, press, release, sheet, shown
from pictures import quad
from pyglm import glm
from rendercanvas.offscreen import OffscreenRenderCanvas

import deltaview as dv


def points(viewport):
    return {obj: ids.tolist() for obj, ids in viewport.selection.items()}


def two_quads():
    scene = dv.Scene(background="black")
    small = quad((-0.4, 0.4), (-0.4, 0.4))
    return scene, *(scene.add(small, dv.shaders.Unlit(), position=(x, 0, 0)) for x in (-1, 1))


@pytest.mark.parametrize(("ratio", "height"), [(1, None), (2, None), (1, 4)])
def test_a_dragged_control_point_follows_the_cursor_and_costs_its_support(viewport_for, ratio, height):
    scene = dv.Scene()
    surface = dv.Subdivision(dv.geometry.plane(2, 10), levels=2)
    transform = glm.scale(
        glm.rotate(glm.translate(glm.vec3(0.1, 0.2, 0)), 0.4, glm.vec3(1, 1, 0)), glm.vec3(1.3)
    )
    obj = scene.add(surface, dv.shaders.Lambert(), dv.shaders.ControlPoints(), transform=transform)
    canvas = OffscreenRenderCanvas(size=(200, 160), pixel_ratio=ratio)
    viewport = viewport_for(scene, dv.Camera((1, 1, 4), height=height), canvas=canvas)
    rows, camera, before = (
        viewport.stats.computed["position"],
        repr(viewport.camera),
        surface.positions.copy(),
    )

    def on_screen():
        return pixel_of(viewport, (obj.transform @ [*surface.positions[60], 1])[:3])

    start = on_screen().round() + 1
    press(viewport, start)
    for step in (10, 25, 40):
        move(viewport, cursor := start + np.array([0.8, -0.6]) * step)
        assert np.abs(on_screen() - cursor).max() < 0.01
    assert dict(+viewport.stats.uploaded) == {"position": 12}
    assert 0 < viewport.stats.computed["position"] < rows / 5
    release(viewport, cursor)
    assert repr(viewport.camera) == camera
    assert np.flatnonzero((surface.positions != before).any(axis=1)).tolist() == [60]

    after = surface.positions.copy()
    key(viewport, "z", "Control")
    assert np.array_equal(surface.positions, before)
    key(viewport, "Z", "Control", "Shift")
    assert np.array_equal(surface.positions, after)


def test_click_shift_click_and_box_select_points(viewport_for):
    scene, obj = sheet()
    viewport, told = viewport_for(scene, dv.Camera()), []
    viewport.on("select", lambda event: told.append(len(event.selection)))
    at = pixel_of(viewport, obj.geometry.positions)
    click(viewport, at[6])
    click(viewport, at[6])
    click(viewport, at[8], "Shift")
    assert points(viewport) == {obj: [6, 8]}
    click(viewport, at[6], "Shift")
    assert obj.geometry.selected.tolist() == [8]
    drag(viewport, at[15] - 6, at[21] + 6, "Shift")
    assert points(viewport) == {obj: [8, 15, 16, 20, 21]}
    drag(viewport, at[1] + 6, at[0] - 6, "Control")
    assert points(viewport) == {obj: [0, 1]}
    click(viewport, (2, 2))
    assert not viewport.selection and not len(obj.geometry.selected)
    assert told == [1, 1, 1, 1, 1, 0]


def test_handles_are_as_wide_on_a_dense_screen(viewport_for):
    scene, areas = dv.Scene(background="black"), []
    scene.add(dv.Points([(0, 0, 0)]), dv.shaders.Unlit(size=20))
    for ratio in (1, 2):
        viewport = viewport_for(scene, canvas=OffscreenRenderCanvas(size=(40, 40), pixel_ratio=ratio))
        areas.append((shown(viewport)[..., 0] > 0).mean())
    assert areas == pytest.approx([np.pi / 16] * 2, rel=0.05)


def test_a_browsers_late_moves_do_not_spoil_a_drag(viewport_for):
    scene, obj = sheet()
    viewport = viewport_for(scene, dv.Camera())
    press(viewport, (80, 60))
    move(viewport, (80, 60), button=0)
    release(viewport, (100, 40))
    assert np.allclose(pixel_of(viewport, obj.geometry.positions[12]), (100, 40), atol=0.01)


def test_hovering_lights_a_point_until_the_viewport_closes(viewport_for):
    scene, obj = sheet()
    viewport = viewport_for(scene, dv.Camera())
    for _ in range(3):
        move(viewport, pixel_of(viewport, obj.geometry.positions[7]), button=0)
    assert (obj.geometry.hovered, viewport.frame_count) == (7, 2)
    viewport.close()
    assert obj.geometry.hovered is None


def test_a_move_is_held_to_an_axis_and_escape_takes_it_back(viewport_for):
    scene, obj = sheet()
    viewport, before = viewport_for(scene, dv.Camera((2, 1, 4))), obj.geometry.positions.copy()
    viewport.selection, viewport.gizmo = {obj: [12, 13]}, None
    press(viewport, pixel_of(viewport, before[12]))
    move(viewport, pixel_of(viewport, (0, 0, 1)))
    key(viewport, "z")
    assert np.allclose(obj.geometry.positions[12:14] - before[12:14], (0, 0, 1), atol=1e-5)
    key(viewport, "Escape")
    release(viewport, (0, 0))
    assert np.array_equal(obj.geometry.positions, before)
    assert not viewport.history.done and points(viewport) == {obj: [12, 13]}


def test_objects_are_outlined_in_this_view_only_and_move_by_the_gizmo(viewport_for):
    scene, left, right = two_quads()
    right.parent = scene.add(transform=np.diag([2.0, 2, 2, 1]), position=(-1, 0, 0))
    child = scene.add(None, parent=left)
    viewport, other = viewport_for(scene, dv.Camera()), viewport_for(scene, dv.Camera())
    plain, edits = shown(viewport), []
    viewport.on("edit", lambda event: edits.append((event.label, event.finished)))
    drag(viewport, (5, 5), (155, 115), "Control")
    other.update()
    assert points(viewport) == {left: [], right: []}
    assert (shown(viewport) != plain).any() and np.array_equal(shown(other), plain)
    viewport.selection = [left, right, child]
    start = handle(viewport, "axis", "y")
    drag(viewport, start, start + pixel_of(viewport, (0, 0.5, 0)) - pixel_of(viewport, (0, 0, 0)))
    for obj, x in ((left, -1), (child, -1), (right, 1)):
        assert np.allclose(obj.world_transform[:3, 3], (x, 0.5, 0), atol=1e-3)
    viewport.undo()
    key(viewport, "Escape")
    assert np.array_equal(shown(viewport), plain)
    assert edits == [("move", False), ("move", False), ("move", True), ("undo", True)]


def test_nothing_moves_unless_editable(viewport_for):
    scene, obj = sheet()
    viewport, before = viewport_for(scene, dv.Camera(), editable=False), obj.geometry.positions.copy()
    drag(viewport, pixel_of(viewport, before[12]), (120, 60))
    assert np.array_equal(obj.geometry.positions, before) and viewport.camera.position[0] < -0.5


def test_a_handler_that_returns_true_consumes_the_event(viewport_for):
    scene, left, right = two_quads()
    viewport = viewport_for(scene, dv.Camera())
    only_right = viewport.on("pick", lambda event: event.hit.object is not right)
    for obj, selected in ((left, []), (right, [right])):
        click(viewport, pixel_of(viewport, obj.position))
        assert list(viewport.selection) == selected
    viewport.off("pick", only_right)
    click(viewport, pixel_of(viewport, left.position))
    viewport.on("pointer_down")(lambda event: True)
    drag(viewport, (5, 5), (50, 50))
    assert list(viewport.selection) == [left] and viewport.camera.position.tolist() == [0, 0, 4]


def test_what_has_happened_cannot_be_consumed(viewport_for):
    viewport, heard = viewport_for(two_quads()[0]), []
    for name in ("scene", "close"):
        viewport.on(name, lambda event: True)
        viewport.on(name, lambda event: heard.append(event.type))
    viewport.scene = two_quads()[0]
    viewport.close()
    assert heard == ["scene", "close"]


def test_editing_makes_one_step_of_a_change_of_topology(viewport_for):
    scene = dv.Scene()
    surface = dv.Subdivision(dv.geometry.box())
    obj = scene.add(surface, dv.shaders.Lambert(), dv.shaders.ControlPoints())
    viewport = viewport_for(scene)
    viewport.selection = {obj: [7]}
    viewport.update()
    box = shown(viewport)
    with viewport.editing("flatten", surface, obj):
        surface.replace(quad().positions, [(0, 1, 2, 3)], uv=None, normal=None, heat=[1, 2, 3, 4])
        obj.position = (0.2, 0, 0)
    assert not viewport.selection
    key(viewport, "\x1a", "Control")  # as Qt spells it
    assert np.array_equal(shown(viewport), box) and sorted(surface) == ["normal", "position", "uv"]
    assert points(viewport) == {obj: [7]}
    viewport.redo()
    with pytest.raises(ZeroDivisionError), viewport.editing("fail", surface):
        surface["heat"] = [0, 0, 0, 0]
        raise ZeroDivisionError
    assert surface["heat"].tolist() == [1, 2, 3, 4] and len(viewport.history.done) == 1


def test_a_removed_object_leaves_the_selection_and_the_rest_is_still_undone(viewport_for):
    scene, left, right = two_quads()
    viewport = viewport_for(scene, dv.Camera())
    viewport.selection = [left, right]
    drag(viewport, handle(viewport, "axis", "x"), (40, 30))
    assert right.position[0] < 0
    scene.remove(left)
    assert list(viewport.selection) == [right]
    key(viewport, "z", "Control")
    assert right.position.tolist() == [1, 0, 0]


def test_bad_arguments_are_named_and_change_nothing(viewport_for):
    scene, obj = sheet()
    viewport = viewport_for(scene)
    viewport.selection = {obj: [1]}
    for call, message in [
        (lambda: setattr(viewport, "selection", {obj: [99]}), "99"),
        (lambda: setattr(viewport, "selection", sheet()[1]), "not in this scene"),
        (lambda: setattr(viewport, "selection", 3), "scene.add"),
        (lambda: viewport.on("pik", print), "did you mean 'pick'"),
        (lambda: viewport.on("pick", 3), "callable"),
        (lambda: viewport.bind("hyper+e", "", print), "ctrl"),
        (lambda: dv.Viewport(scene, canvas="tk"), "browser"),
        (lambda: dv.Viewport(scene, camera=3), "dv.Camera"),
        (lambda: dv.Viewport(None), "scene"),
        (lambda: dv.show("missing.glb"), "no such file"),
    ]:
        with pytest.raises(dv.Error, match=message):
            call()
    assert points(viewport) == {obj: [1]}
