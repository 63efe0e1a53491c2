"""Axes, the ground, and pictures at print size."""

import numpy as np
import pytest
from pictures import difference, fresh_frame
from PIL import Image
from scipy import ndimage

import deltaview as dv
from deltaview.core.passes import scene_box


def boxed(**settings):
    scene = dv.Scene(background="white")
    obj = scene.add(dv.geometry.box(2), dv.shaders.Unlit(color="red"), position=(1001, 0, 0), scale=(1, 3, 1))
    return scene, obj, scene.add(dv.Axes(grid=False, **settings))


def ink(frame):
    return frame.pixels[..., 0] < 200


@pytest.mark.system
def test_axes_tick_round_numbers_of_the_box_and_follow_it(renderer_for):
    scene, obj, axes = boxed()
    renderer = renderer_for(scene, (300, 300), samples=4)
    camera = dv.Camera.orthographic((1001, 0, 9), (1001, 0, 0), height=10)
    for stretch, numbers in ((3, range(-3, 4)), (2.2, range(-2, 3))):
        obj.scale = (1, stretch, 1)
        frame = renderer.render(camera, aovs=["object_id"])
        beside = ink(frame)[:, 117]  # the box's left edge is between columns 119 and 120
        rows = np.array(
            ndimage.center_of_mass(beside, *(found := ndimage.label(beside))[:1], range(1, found[1] + 1))
        )
        assert rows[: len(numbers), 0] == pytest.approx(149.5 + 30 * np.array(numbers), abs=0.6)
        assert set(frame.aovs["object_id"].flat) == {0, obj.id}
    assert not difference(frame, fresh_frame(renderer, camera)).any()
    camera.position = (1004, 2, 9)
    assert not renderer.render(camera).stats.uploaded and not renderer.stale
    axes.visible = False
    assert not ink(renderer.render(camera)).any()


@pytest.mark.system
def test_the_texts_of_axes_never_collide_and_are_all_in_a_framed_picture(renderer_for):
    """Each text is a solid block in half-clear ink, which would be darker where two overlapped."""
    scene, obj, _ = boxed(labels=("███", "██", "████"), format=lambda number: "█" * 4, color=(0, 0, 0, 0.5))
    obj.shaders[0].opacity = 0
    renderer = renderer_for(scene, (400, 300))
    for direction in np.random.default_rng(0).normal(size=(12, 3)):
        camera = dv.Camera.framing(
            scene, direction=direction, size=renderer.size, orthographic=direction[0] > 0
        )
        grey = renderer.render(camera).pixels[..., 1]
        blocks = ndimage.binary_opening(grey < 220, np.ones((6, 6)))
        assert ndimage.label(blocks)[1] >= 5 and not ndimage.binary_opening(grey < 170, np.ones((3, 4))).any()
        assert not (blocks[[0, -1]].any() or blocks[:, [0, -1]].any())


def test_the_ground_shows_only_a_shadow_and_it_follows_edits(renderer_for):
    scene = dv.Scene(background="white")
    ball = scene.add(dv.geometry.sphere(0.5), dv.shaders.Lambert(color="red"), position=(0, 3, 0))
    renderer, camera = renderer_for(scene, (96, 96)), dv.Camera((0, 4, 3), (0, 2.7, 0))
    plain = renderer.render(camera)
    scene.ground = "shadow"
    for x in (0, 0.4):
        ball.position = (x, 3, 0)
        frame = renderer.render(camera, aovs=["object_id"])
        shade = (255 - frame.pixels[..., 1].astype(int)) * (frame.aovs["object_id"] == 0)
        column, row, _ = camera.project((x, 2.5, 0), renderer.size)
        assert shade.max() > 25 and not shade[:40].any() and not shade[:, :20].any()
        assert ndimage.center_of_mass(shade)[::-1] == pytest.approx((column, row + 4), abs=5)
        assert not difference(frame, fresh_frame(renderer, camera)).any()
    ball.position = (0, 3, 0)
    assert not difference(renderer.render(camera), plain)[plain.pixels[..., 1] < 50].any()
    scene.ground = None
    assert not difference(renderer.render(camera), plain).any()


def test_the_scenes_box_is_measured_only_where_it_changed(renderer_for, monkeypatch):
    scene, random, measured = dv.Scene(), np.random.default_rng(0), []
    meshes = [dv.geometry.sphere(0.3, (12, 8)) for _ in range(300)]
    objects = [scene.add(mesh, dv.shaders.Unlit(), position=random.normal(size=3)) for mesh in meshes]
    engine, last = renderer_for(scene).engine, objects[-1]
    engine.bounds(exact=True)
    measure = scene_box.measure_items
    monkeypatch.setattr(scene_box, "measure_items", lambda *a: measured.append(a[2]) or measure(*a))
    for edit, count in [
        (lambda: setattr(last, "position", (1e7, 0, 0)), 0),
        (lambda: setattr(last.shaders[0], "color", "red"), 0),
        (lambda: meshes[-1].edit([3], position=(0, 9, 0)), 1),
        (lambda: last.rotate((1, 2, 3), 40), 1),
        (lambda: setattr(last, "clip", (1, 0, 0, 0)), 1),
        (lambda: setattr(last, "clip", (0, 1, 0, 0)), 0),
        (lambda: setattr(last, "visible", False), 0),
        (lambda: setattr(last, "visible", True), 1),
        (lambda: scene.remove(objects.pop()), 0),
    ]:
        measured.clear()
        edit()
        placed = [(each.geometry.positions, each.world_transform[:3]) for each in objects if each.shown]
        points = np.concatenate([rows @ world[:, :3].T + world[:, 3] for rows, world in placed])
        assert np.abs(engine.bounds(exact=True) - (points.min(axis=0), points.max(axis=0))).max() < 1e-5
        assert sum(measured) == count


def test_a_shot_grows_its_bar_with_the_picture_and_keeps_the_model_clear_of_it():
    scene = dv.Scene()
    slab = dv.geometry.box(2)
    slab["t"] = slab.positions[:, 0]
    scene.add(slab, dv.shaders.ColorMap("t", label="Temperature"), scale=(5, 1, 1))
    screen, paper = (dv.Shot(scene, size=size, orthographic=True) for size in ((1280, 720), (5120, 2880)))
    assert (screen.pixel_ratio, paper.pixel_ratio) == (1, 4)
    assert paper.camera.height == pytest.approx(screen.camera.height)
    bar = 1 - (screen.camera.project((0, 0, 0), (1280, 720))[0] + 0.5) / 640  # its share of the width
    larger = dv.Shot(scene, pixel_ratio=3, orthographic=True).camera.height / screen.camera.height
    assert bar > 0.07 and larger == pytest.approx((1 - bar) / (1 - 3 * bar))


def test_a_still_shot_fills_the_room_that_a_bar_leaves():
    scene, slab = dv.Scene(), dv.geometry.plane((8, 1), 1)
    slab["t"] = slab.positions[:, 0]
    scene.add(slab, dv.shaders.ColorMap("t", label="Temperature"))
    camera = dv.Shot(scene, size=(480, 260), direction=(0, 0, 1)).camera
    columns = camera.project(slab.positions, (480, 260))[:, 0]
    assert 0 < columns.min() < 20 and 330 < columns.max() < 390


def test_a_shot_takes_the_render_options_and_an_environment(renderer_for, tmp_path):
    scene = dv.Scene()
    scene.add(dv.geometry.sphere(), dv.shaders.Lambert())
    scene.add(dv.Text("a"))
    options, studio = {"pixel_ratio": 2, "exposure": 1, "tone_mapping": "neutral"}, scene.environment
    dv.Shot(scene, dv.Camera(), size=(64, 64), samples=1, environment="teal", **options).save(
        tmp_path / "a.png"
    )
    assert scene.environment is studio
    scene.environment = "teal"
    with Image.open(tmp_path / "a.png") as saved:
        assert (
            np.asarray(saved.convert("RGBA")) == renderer_for(scene, **options).render(dv.Camera()).pixels
        ).all()
    with pytest.raises(dv.Error, match="tone_mapping must be"):
        dv.Shot(scene, tone_mapping="aces")


@pytest.mark.parametrize("height", [None, 1])
def test_a_box_is_framed_in_a_part_of_the_picture(height):
    camera, box = dv.Camera((1, 2, 3), height=height), np.array([(-1, -2, -3), (3, 2, 1)])
    camera.frame(box, 2, share=(0.5, 0.75), offset=(-0.5, 0.25))
    corners = np.array(np.meshgrid(*box.T)).reshape(3, -1).T
    places = (camera.project(corners, (200, 100))[:, :2] + 0.5 - (50, 37.5)) / (50, 37.5)
    assert 0.85 < np.abs(places).max() < 1
