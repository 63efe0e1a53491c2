import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
from gestures import drag, key, move, press, sheet, shown, until
from pictures import FLAT, fresh_frame, quad
from PIL import Image

import deltaview as dv

RED, GREEN = [255, 0, 0, 255], [0, 255, 0, 255]


def is_current(viewport):
    return np.array_equal(shown(viewport), fresh_frame(viewport.renderer, viewport.camera).pixels)


def test_importing_deltaview_imports_no_canvas():
    code = "import sys, deltaview as dv; dv.show; sys.exit('rendercanvas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_each_kind_of_change_draws_one_frame_and_idling_none(viewport_for):
    scene, obj = sheet()
    viewport, light = viewport_for(scene), dv.DirectionalLight()
    for change in [
        lambda: obj.geometry.edit([6], position=(0, 0, 1)),
        lambda: (obj.geometry.edit([7], position=(0, 0, 1)), viewport.renderer.pick(5, 5)),
        lambda: (obj.geometry.edit([8], position=(0, 0, 1)), viewport.renderer.render(FLAT)),
        lambda: setattr(obj.shaders[0], "color", "red"),
        lambda: setattr(obj, "position", (0.1, 0, 0)),
        lambda: setattr(scene, "background", "navy"),
        lambda: setattr(scene, "time", 2),
        lambda: setattr(viewport.camera, "fov", 50),
        lambda: setattr(viewport, "camera", dv.Camera()),
        lambda: setattr(viewport.renderer.options, "exposure", 1),
        lambda: viewport.widget.set_logical_size(90, 70),
        lambda: scene.add(light),
        lambda: setattr(light, "color", "orange"),
        lambda: scene.remove(obj),
    ]:
        count = viewport.frame_count
        change()
        for _ in range(3):
            viewport.update()
        assert viewport.frame_count == count + 1
        assert is_current(viewport)


def test_a_simulation_overlaps_its_frames_and_shows_its_last(viewport_for):
    scene, colors = dv.Scene(), ["red", "lime"]
    shader = scene.add(quad(), dv.shaders.Unlit()).shaders[0]
    viewport, seen = viewport_for(scene, FLAT), []
    viewport.on("frame", lambda event: colors and setattr(shader, "color", colors.pop(0)))
    for _ in range(5):
        viewport.update()
        seen.append(shown(viewport)[60, 80].tolist())
    assert seen == [[255] * 4, RED, GREEN, GREEN, GREEN] and viewport.frame_count == 3


def test_a_still_picture_is_refined_and_then_left_alone(viewport_for):
    scene = dv.Scene(background="black")
    obj = scene.add(quad((-1, 0.5 / 16), (-1, 1)), dv.shaders.Unlit())
    viewport = viewport_for(scene, FLAT, size=(32, 32), refine=True)
    graph, rough = viewport.renderer.graph, shown(viewport)
    until(lambda: viewport.frame_count == 33, viewport.update)
    viewport.renderer.pick(0, 0)  # waits for the device
    for _ in range(3):
        viewport.update()
    half_of_white = 188
    assert rough[16, 16, 0] in (0, 255) and abs(int(shown(viewport)[16, 16, 0]) - half_of_white) < 8
    assert viewport.frame_count == 33 and viewport.renderer.graph is graph
    obj.position = (0.5, 0, 0)
    viewport.update()
    assert is_current(viewport)


def test_a_schedule_of_the_users_is_run_in_place_of_the_refinement(viewport_for):
    viewport = viewport_for(sheet()[0], size=(32, 32), refine=True)
    viewport.renderer.schedule = dv.Schedule("progressive", 3)
    viewport.camera.fov = 30
    until(lambda: viewport.frame_count == 4, viewport.update)
    until(lambda: not viewport._session.frames.improving, viewport.update)
    assert viewport.frame_count == 4 and viewport.renderer.progress.samples == 3


def test_reopening_leaves_the_scene_usable(renderer_for):
    scene, obj = sheet()
    for _ in range(2):
        viewport = dv.show(scene, canvas="offscreen", size=(32, 32), samples=1)
        assert viewport.closed and viewport.frame_count and not viewport.update()
        viewport.close()
        obj.geometry.edit([0], position=(0, 0, 0))
    with pytest.raises(dv.Error, match="closed"):
        viewport.run()
    assert scene.objects == [obj] and renderer_for(scene).render(FLAT).pixels[32, 40, 0] > 0


def test_closing_in_the_middle_of_a_frame_waits_for_its_end(viewport_for):
    scene, obj = sheet()
    viewport = viewport_for(scene)
    viewport.renderer.engine.observers.append(lambda plan: viewport.widget.close())  # as Ctrl+C does
    obj.position = (1, 0, 0)
    assert not viewport.update() and viewport.frame_count == 2 and viewport.renderer.engine.closed


def test_two_viewports_each_see_every_edit(viewport_for):
    scene, obj = sheet()
    first, second = viewport_for(scene, dv.Camera()), viewport_for(scene, dv.Camera((2, 1, 3)))
    first.gizmo = None
    drag(first, (80, 60), (100, 40))
    second.update()
    assert obj.geometry.positions[12].any() and is_current(first) and is_current(second)
    first.close()
    obj.geometry.edit([3], position=(1, 1, 1))
    second.update()
    assert second.frame_count == 3 and is_current(second)


def test_posts_run_in_order_on_the_viewports_thread_and_end_with_it(viewport_for):
    viewport, done, ended = viewport_for(dv.Scene()), [], []

    def work():
        try:
            for number in range(10**9):
                viewport.post(lambda n: done.append((n, threading.current_thread())), number).result()
        except CancelledError:
            ended.append(True)

    (worker := threading.Thread(target=work)).start()
    until(lambda: len(done) >= 5, viewport.update)
    viewport.close()
    worker.join(10)
    assert ended and done == [(n, threading.current_thread()) for n in range(len(done))]
    assert viewport.post(print).cancelled()


def test_a_failing_handler_pauses_and_is_shown(viewport_for, caplog):
    viewport, calls = viewport_for(dv.Scene()), []
    viewport.on("frame", lambda event: calls.append(event) or 1 / 0)
    for _ in range(3):
        viewport.update()
    assert len(calls) == 1 and not viewport.playing and "ZeroDivisionError" in viewport.error
    assert "test_frames.py" in caplog.text
    caplog.clear()


def test_a_scene_that_cannot_be_drawn_keeps_the_last_good_frame(viewport_for, caplog):
    scene = dv.Scene()
    obj = scene.add(quad(), dv.shaders.Unlit(color="lime"))
    viewport = viewport_for(scene, FLAT, size=(300, 200))
    obj.shaders = [dv.shaders.Unlit(color_map=np.full((1, 1, 4), RED, np.uint8))]
    viewport.update()
    assert "uv" in viewport.error and shown(viewport)[20, 150].tolist() == GREEN
    assert shown(viewport)[185, 60].tolist() != GREEN
    obj.geometry["uv"] = np.zeros((4, 2))
    until(lambda: not viewport.error, viewport.update)
    assert is_current(viewport) and len(caplog.records) == 1
    caplog.clear()


def test_a_shader_file_is_followed(viewport_for, tmp_path):
    source = "import deltaview;\nstruct Inputs {}\nstruct Parameters {}\n"
    source += "float4 shade(Inputs v, Parameters p, Shading s) { return float4(%s, 1); }"
    (path := tmp_path / "flat.slang").write_text(source % "1, 0, 0")
    scene = dv.Scene()
    scene.add(quad(), dv.Shader(path))
    viewport = viewport_for(scene, FLAT, size=(600, 400))
    path.write_text(source % "oops")
    with pytest.warns(dv.ContentWarning):
        viewport.update()
    assert "oops" in viewport.error and shown(viewport)[20, 300].tolist() == RED and not is_current(viewport)
    path.write_text(source % "0, 1, 0")
    viewport.update()
    assert viewport.error is None and shown(viewport)[385, 120].tolist() == GREEN


def test_a_model_and_its_material_are_followed(viewport_for, tmp_path, caplog):
    model, material = tmp_path / "a.obj", tmp_path / "a.mtl"
    text = "mtllib a.mtl\nusemtl m\nv -1 -1 0\nv 1 -1 0\nv 0 1 0\nf 1 2 %s\n"
    material.write_text("newmtl m\nKd 1 0 0\n")
    model.write_text(text % 3)
    viewport = viewport_for(first := dv.load(model), camera := dv.Camera())
    viewport.watch(model)
    viewport.renderer.options.exposure = -0.5
    model.write_text(text % 77)
    until(lambda: viewport.error, viewport.update)
    assert "a.obj" in viewport.error and viewport.scene is first
    model.write_text(text % 3)
    until(lambda: not viewport.error, viewport.update)
    material.write_text("newmtl m\nKd 0 1 0\n")
    until(lambda: shown(viewport)[60, 80, :3].argmax() == 1, viewport.update)
    assert viewport.camera is camera and viewport.renderer.options.exposure == -0.5
    caplog.clear()


def test_clips_play_pause_step_and_scrub(viewport_for):
    scene, obj = sheet()
    scene.animation.add(dv.Clip("slide", [dv.Channel(obj, "position", [0, 2], [(0, 0, 0), (2, 0, 0)])]))
    viewport = viewport_for(scene)
    viewport.hud = "status"
    viewport.update()
    key(viewport, " ")
    paused = scene.time
    viewport.update()
    assert scene.time == paused > 0
    press(viewport, (10, 118))
    move(viewport, (120, 50))
    assert obj.position[0] == pytest.approx(1.5)
    for _ in range(2):
        key(viewport, "ArrowRight", "Shift")
    assert scene.time == pytest.approx(1.5 + 20 / 24 - 2)


def test_keys_change_the_view_and_not_the_scene(viewport_for):
    scene = dv.Scene()
    lifted = dv.Subdivision(dv.geometry.box(), 1)
    obj = scene.add(lifted, dv.shaders.Lambert(color="red", color_map=np.eye(2)))
    scene.add(dv.Points([(1, 0, 0)]), dv.shaders.Unlit())
    viewport = viewport_for(scene)
    plain = shown(viewport)
    for name, presses in [*((name, 1) for name in "tclwing"), ("m", 3)]:
        for _ in range(presses):
            key(viewport, name)
            assert (shown(viewport) != plain).any(), name
        key(viewport, name)
        assert np.array_equal(shown(viewport), plain), name
    assert len(obj.shaders) == 1


def test_the_hud_costs_no_frame_and_is_not_saved(viewport_for, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    viewport = viewport_for(sheet()[0], size=(400, 520))
    plain, pressed = shown(viewport), []
    key(viewport, "h")
    listed = (shown(viewport) != plain).any(axis=2).sum()
    viewport.bind("Shift+Ctrl+E", "explode", lambda: pressed.append(1))
    key(viewport, "E", "Shift", "Control")
    assert pressed and (shown(viewport) != plain).any(axis=2).sum() > listed > 0
    key(viewport, "p")
    key(viewport, "p")
    saved = [np.asarray(Image.open(path).convert("RGBA")) for path in tmp_path.iterdir()]
    assert len(saved) == 2 and np.array_equal(saved[1], plain) and viewport.frame_count == 1


def test_a_stage_is_reloaded_when_a_sublayer_changes(viewport_for, tmp_path):
    stage, layer = tmp_path / "a.usda", tmp_path / "b.usda"
    stage.write_text("#usda 1.0\n(subLayers = [@b.usda@])")
    layer.write_text('#usda 1.0\ndef Cube "Old" {}')
    viewport = viewport_for(dv.load(stage))
    viewport.watch(stage)
    layer.write_text('#usda 1.0\ndef Cube "Newer" {}')
    until(lambda: viewport.update() and "Newer" in viewport.scene)


def test_without_textures_the_factors_of_maps_do_not_whiten_a_model(viewport_for):
    """Files set a factor to 1 beside its map."""
    scene, dark = dv.Scene(), np.zeros((1, 1, 3))
    obj = scene.add(dv.geometry.sphere(), dv.shaders.PBR(roughness=0.5))
    viewport = viewport_for(scene)
    plain = shown(viewport)
    maps = {"emissive_map": dark, "metallic_roughness_map": dark}
    obj.shaders = [dv.shaders.PBR(emissive="white", metallic=1, roughness=1, **maps)]
    key(viewport, "t")
    assert np.array_equal(shown(viewport), plain)
