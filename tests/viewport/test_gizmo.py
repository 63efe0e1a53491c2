import numpy as np
import pytest
from gestures import click, drag, handle, key, move, pixel_of, press, push, release, send, sheet, shown
from pictures import quad
from scipy.spatial.transform import Rotation

import deltaview as dv

SIZE = (320, 280)
ORANGE = (255, 153, 26)


def swept(viewport, start, degrees, centre=(0, 0, 0)):
    """Where `start` gets to, anticlockwise about a point's pixel."""
    middle = pixel_of(viewport, centre)
    arm = complex(*(start - middle)) * np.exp(-1j * np.radians(degrees))
    return middle + np.array([arm.real, arm.imag])


def test_a_drag_after_a_click_or_a_double_click_orbits(viewport_for):
    scene = dv.Scene()
    obj = scene.add(quad(), dv.shaders.Unlit())
    viewport = viewport_for(scene, dv.Camera(), size=SIZE)
    click(viewport, (160, 140))
    send(viewport, "double_click", (160, 140))
    drag(viewport, (160, 140), (200, 140))
    assert list(viewport.selection) == [obj] and not obj.position.any() and viewport.camera.position[0] < -0.5


@pytest.mark.parametrize("axis", "xyz")
def test_an_arrow_moves_along_its_axis_under_any_parent(viewport_for, axis):
    scene = dv.Scene()
    obj = scene.add(
        quad(), dv.shaders.Unlit(), parent=scene.add(rotation=(0.5, 0.5, 0.5, 0.5), scale=(1, 2, 0.5))
    )
    viewport, along = viewport_for(scene, dv.Camera((3, 2, 4)), size=SIZE), np.eye(3)["xyz".index(axis)]
    viewport.selection = obj
    start = handle(viewport, "axis", axis)
    line = np.outer(np.linspace(0, 2, 4001), along)
    held = line[np.linalg.norm(pixel_of(viewport, line) - start, axis=1).argmin()]
    drag(viewport, start, pixel_of(viewport, held + 0.43 * along))
    assert obj.world_transform[:3, 3] == pytest.approx(0.43 * along, abs=2e-3)
    viewport.undo()
    viewport.update()
    press(viewport, start)
    release(viewport, pixel_of(viewport, held + 0.43 * along), "Control")
    assert obj.world_transform[:3, 3] == pytest.approx(0.4 * along, abs=1e-9)


def test_rings_turn_and_tips_scale_about_the_middle(viewport_for):
    scene = dv.Scene()
    obj = scene.add(quad((1, 2), (-0.5, 0.5)), dv.shaders.Unlit(), position=(-1.5, 0, 0))
    viewport = viewport_for(scene, dv.Camera(), size=SIZE)
    viewport.selection, viewport.gizmo, viewport.snap = obj, "rotate", True
    drag(viewport, start := handle(viewport, "ring", "z"), swept(viewport, start, 86))
    assert Rotation.from_quat(obj.rotation.copy()).as_rotvec(degrees=True) == pytest.approx((0, 0, 90))
    assert obj.position == pytest.approx((0, -1.5, 0), abs=1e-6)
    viewport.gizmo, middle = "scale", pixel_of(viewport, (0, 0, 0))
    drag(viewport, start := handle(viewport, "axis", "x"), middle + 2 * (start - middle))
    drag(viewport, start := handle(viewport, "uniform", "x"), middle + 0.5 * (start - middle))
    assert obj.scale == pytest.approx((1, 0.5, 0.5))
    assert [step.label for step in viewport.history.done] == ["rotate", "scale", "scale"]


def test_points_and_copies_turn(viewport_for):
    scene, obj = sheet()
    copies = scene.add(
        dv.Instances(quad(), [(0.5, 0, 0), (-0.5, 0, 0), (0, 9, 0)], scale=[0.1] * 3), dv.shaders.Unlit()
    )
    viewport = viewport_for(scene, dv.Camera(), size=SIZE)
    viewport.selection, viewport.gizmo = {obj: [11, 13], copies: [0, 1]}, "rotate"
    drag(viewport, start := handle(viewport, "ring", "z"), swept(viewport, start, 90))
    assert obj.geometry.positions[13] == pytest.approx((0, 0.5, 0), abs=1e-5)
    placed = [copies.geometry.place(copy, np.array([(1.0, 0, 0)]))[0] for copy in (0, 2)]
    assert np.allclose(placed, [(0, 0.6, 0), (0.1, 9, 0)], atol=1e-5)
    viewport.undo()
    assert copies.geometry.place(0, np.array([(1.0, 0, 0)]))[0] == pytest.approx((0.6, 0, 0))


def test_soft_selection_falls_off_smoothly_and_uploads_only_what_it_reaches(viewport_for):
    scene, obj = sheet(8)
    viewport, before = viewport_for(scene, dv.Camera(), size=SIZE), obj.geometry.positions.copy()
    viewport.soft_radius = 0.6
    press(viewport, pixel_of(viewport, (0, 0, 0)))
    move(viewport, end := pixel_of(viewport, (0.1, 0, 0)))
    move(viewport, end := pixel_of(viewport, (0.2, 0, 0)))
    closeness = (1 - np.linalg.norm(before, axis=1) / 0.6).clip(0)
    assert viewport.stats.uploaded["position"] == 12 * np.count_nonzero(closeness)
    release(viewport, end)
    expected = np.outer(3 * closeness**2 - 2 * closeness**3, (0.2, 0, 0))
    assert np.allclose(obj.geometry.positions - before, expected, atol=1e-5)


def test_coincident_vertices_move_together(viewport_for):
    scene, grid = dv.Scene(), dv.geometry.plane(2, 2)
    split = dv.Mesh(grid.positions[grid.faces].reshape(-1, 3), np.arange(16).reshape(4, 4))
    scene.add(split, dv.shaders.Lambert(), dv.shaders.ControlPoints())
    viewport, middle = viewport_for(scene, dv.Camera()), ~split.positions.any(axis=1)
    drag(viewport, pixel_of(viewport, (0, 0, 0)), pixel_of(viewport, (0.3, 0.2, 0)))
    assert middle.sum() == 4 and np.allclose(split.positions[middle], (0.3, 0.2, 0), atol=1e-5)


def test_a_move_of_an_animated_object_lasts_and_its_undo_keeps_the_present_pose(viewport_for):
    scene = dv.Scene()
    obj = scene.add(quad(), dv.shaders.Unlit())
    turning = dv.Channel(obj, "rotation", [0, 2], [(0, 0, 0, 1), (0, 0, 1, 1)])
    scene.animation.add(
        dv.Clip("go", [turning, dv.Channel(obj, "position", [0, 2], [(0, 0, 0), (0, 0.2, 0)])])
    )
    viewport = viewport_for(scene, dv.Camera(), size=SIZE)
    viewport.playing, scene.time, viewport.selection = False, 1.58, obj
    viewport.update()
    start = handle(viewport, "axis", "x")
    drag(viewport, start, start + pixel_of(viewport, (0.5, 0, 0)) - pixel_of(viewport, (0, 0, 0)))
    assert "animated" in viewport._session.messages.notice
    scene.time = 0
    assert obj.world_transform[:3] == pytest.approx(np.c_[np.eye(3), (0.5, 0, 0)], abs=1e-3)
    viewport.undo()
    assert np.array_equal(obj.world_transform, np.eye(4)) and scene.objects == [obj]
    viewport.redo()
    assert obj.world_transform[0, 3] == pytest.approx(0.5, abs=1e-3)


def test_a_clipping_plane_is_added_in_the_panel_and_moved_by_the_gizmo(viewport_for):
    scene = dv.Scene()
    obj = scene.add(dv.geometry.box(), dv.shaders.Unlit())
    viewport = viewport_for(scene, dv.Camera((2, 1, 4)), size=(800, 620))
    viewport.selection, viewport.hud = obj, "status"
    push(viewport, "Clipping planes")
    push(viewport, "Add a plane")
    assert np.ravel(obj.clip).tolist() == [0, 0, -1, 0]
    viewport.snap = True
    start = handle(viewport, "axis", "z")
    drag(viewport, start, start + pixel_of(viewport, (0, 0, 0.2)) - pixel_of(viewport, (0, 0, 0)))
    assert np.ravel(obj.clip) == pytest.approx([0, 0, -1, 0.2]) and not obj.position.any()
    viewport.undo()
    viewport.undo()
    assert not obj.clip


def test_the_outline_is_whole_around_something_that_lies_on_a_surface(viewport_for):
    scene = dv.Scene()
    scene.add(quad((-9, 9), (-9, 9)), dv.shaders.Unlit(color="black"))
    obj = scene.add(quad((-0.5, 0.5), (-0.5, 0.5)), dv.shaders.Unlit(color="blue"), position=(0, 0, 0.01))
    viewport = viewport_for(scene, dv.Camera())
    rows, columns = np.nonzero(shown(viewport)[..., 2])
    viewport.selection, viewport.gizmo = obj, None
    viewport.update()
    band = np.zeros((120, 160), bool)
    band[rows.min() - 2 : rows.max() + 3, columns.min() - 2 : columns.max() + 3] = True
    band[rows, columns] = False
    assert np.array_equal((shown(viewport)[..., :3] == ORANGE).all(axis=2), band)


def test_a_box_marks_points_of_a_cloud(viewport_for):
    scene, places = dv.Scene(background="black"), np.array([(-1.0, 0, 0), (0, 0, 0), (1, 0, 0)])
    obj = scene.add(dv.Points(places), dv.shaders.Unlit(color="blue", size=4))
    viewport = viewport_for(scene, dv.Camera())
    viewport.gizmo, at = None, pixel_of(viewport, places).round().astype(int)
    drag(viewport, at[1] - 9, at[2] + 9, "Control")
    assert viewport.selection[obj].tolist() == [1, 2]
    assert (shown(viewport)[at[:, 1], at[:, 0], 0] > 0).tolist() == [False, True, True]


def test_an_orthographic_camera_never_ends_up_inside_the_model(viewport_for):
    scene = dv.Scene()
    scene.add(dv.geometry.box(), dv.shaders.Unlit(color="red"), scale=4)
    scene.add(dv.geometry.box(), dv.shaders.Unlit(color="lime"), scale=(1, 3, 9))
    marker = scene.add(dv.geometry.box(), dv.shaders.Unlit(), scale=0.01, position=(1, 0, 0))
    viewport = viewport_for(scene)
    viewport.selection, viewport.gizmo = marker, None
    for name in "15f":
        key(viewport, name)
    send(viewport, "wheel", (80, 60), dy=2000)
    key(viewport, "3")
    assert viewport.renderer.pick(80, 60).position[0] == pytest.approx(2, abs=1e-3)


def test_all_of_a_motion_is_framed(viewport_for):
    scene = dv.Scene()
    obj = scene.add(quad(), dv.shaders.Unlit())
    scene.animation.add(
        dv.Clip("hop", [dv.Channel(obj, "position", [0, 1, 2], [(0, 0, 0), (0, 9, 0), (0, 0, 0)])])
    )
    viewport = viewport_for(scene)
    at = pixel_of(viewport, np.array([(0, -1, 0), (0, 10, 0)]))
    assert ((at >= 0) & (at < (160, 120))).all() and scene.time < 0.3


def test_a_held_arrow_key_repeats_until_it_is_released(viewport_for, monkeypatch):
    monkeypatch.setattr("deltaview.tools.viewport.keys._REPEAT_AFTER", -1)
    monkeypatch.setattr("deltaview.tools.viewport.keys._REPEAT_EVERY", 0)
    viewport = viewport_for(dv.Scene())
    send(viewport, "key_down", key="ArrowRight")
    viewport.update()
    send(viewport, "key_up", key="ArrowRight")
    viewport.update()
    assert viewport.scene.time == pytest.approx(3 / 24)


def test_a_held_axis_hides_no_notice(viewport_for, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    viewport = viewport_for(dv.Scene())
    viewport.hud = "status"
    key(viewport, "x")
    key(viewport, "p")
    assert viewport._session.hud.shown.notices == ("Along X", f"Saved {next(tmp_path.glob('*.png'))}")
