import os
import subprocess
import sys

import numpy as np
import pytest
from gestures import controls, drag, key, pixel_of, push, typed, until
from PIL import Image

import deltaview as dv

SQUARE = "o square\nv -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 %s 0\nf 1 2 3 4\n"


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "model.obj").write_text(SQUARE % 1)
    return path


@pytest.fixture
def opened(viewport_for):
    def open_file(path):
        viewport = viewport_for(dv.load(path), dv.Camera(), size=(480, 320))
        viewport.watch(path)
        viewport.update()
        return viewport

    return open_file


def mesh_of(viewport):
    return viewport.scene["square"].geometry


def reshape(viewport):
    """Returns the new positions."""
    viewport.renderer.options.control_points = True
    viewport.update()
    drag(viewport, start := pixel_of(viewport, mesh_of(viewport).positions[1]), start - 30)
    return mesh_of(viewport).positions.copy()


def question(viewport):
    return " ".join(each.text for each in viewport._session.messages.questions.values())


def polled(viewport):
    for _ in range(3):
        viewport._session._chores_at = 0
        viewport.update()


def test_an_edit_is_marked_saved_beside_the_model_and_offered_after_a_restart(opened, model):
    viewport = opened(model)
    edited = reshape(viewport)
    assert viewport.modified
    key(viewport, "s", "Control")
    assert not viewport.modified and model.read_text() == SQUARE % 1
    viewport.undo()
    assert viewport.modified
    viewport.redo()
    key(viewport, "s", "Control")  # its own file is written again without a question
    polled(viewport)
    assert not viewport.modified and not question(viewport) and viewport.history.done
    viewport.close()

    again = opened(model)
    push(again, "Open it")
    assert np.array_equal(mesh_of(again).positions, edited) and not question(again)


def test_nothing_is_overwritten_unasked(opened, model):
    dv.save(dv.load(model), work := model.with_name("work.dv"))
    viewport, before = opened(work), work.read_bytes()
    edited = reshape(viewport)
    key(viewport, "s", "Control")
    assert "the file that was opened" in question(viewport)
    key(viewport, "Escape")
    assert not question(viewport) and work.read_bytes() == before and viewport.modified

    key(viewport, "e", "Control")
    typed(viewport, str(model))
    key(viewport, "Enter")
    assert "model.obj exists" in question(viewport) and model.read_text() == SQUARE % 1
    push(viewport, "Another name")
    typed(viewport, str(model.with_suffix(".txt")))
    key(viewport, "Enter")
    assert "must end in" in question(viewport)
    typed(viewport, f' "{model.with_suffix(".ply")}" ')
    key(viewport, "Enter")
    assert np.allclose(dv.load(model.with_suffix(".ply")).objects[0].geometry.positions, edited)
    assert viewport.modified

    key(viewport, "s", "Control")
    push(viewport, "Overwrite")
    assert np.array_equal(dv.load(work)["square"].geometry.positions, edited) and not viewport.modified


def test_a_touch_changes_nothing_and_a_change_asks_before_it_drops_edits(opened, model):
    viewport = opened(model)
    edited, scene = reshape(viewport), viewport.scene
    os.utime(model, (1, 1))
    polled(viewport)
    assert viewport.scene is scene and not question(viewport)
    model.write_text(SQUARE % 2)
    polled(viewport)
    push(viewport, "Keep my edits")
    assert np.array_equal(mesh_of(viewport).positions, edited) and viewport.history.done
    model.write_text(SQUARE % 3)
    polled(viewport)
    push(viewport, "Reload without them")
    assert mesh_of(viewport).positions[3, 1] == 3 and not viewport.modified
    viewport.close()
    assert not question(opened(model))


def test_unsaved_edits_outlive_closing_until_they_are_saved_or_discarded(opened, model):
    viewport = opened(model)
    edited = reshape(viewport)
    viewport.close()
    opened(model).close()  # an offer that is ignored stays
    second = opened(model)
    push(second, "Restore")
    assert np.array_equal(mesh_of(second).positions, edited) and second.modified
    second.close()
    push(opened(model), "Discard")
    assert "Restore" not in controls(opened(model))


def test_a_large_scene_is_kept_in_slices_that_start_again_after_an_edit(opened, model, monkeypatch):
    for name in ("_FIRST_SLICE", "_SLICE"):
        monkeypatch.setattr(f"deltaview.tools.viewport.document.{name}", 0)  # one object in each turn
    viewport = opened(model)
    groups, kept = [viewport.scene.add() for _ in range(12)], viewport._session.document._recovery.path
    for group in (groups[-1], groups[0]):
        with viewport.editing("lift", group):
            group.position = (0, 1, 0)
        polled(viewport)
        assert not kept.exists()
    until(kept.exists, viewport.update)
    assert [dv.load(kept)[group.id].position[1] for group in groups] == [1, *[0] * 10, 1]


@pytest.mark.system
@pytest.mark.parametrize("ending", ["os._exit(9)", "raise KeyboardInterrupt"], ids=["a crash", "Ctrl+C"])
def test_unsaved_edits_outlive_the_process(opened, model, ending):
    code = f"""
import os, sys, time, deltaview as dv
viewport = dv.Viewport(dv.load(sys.argv[1]), canvas="offscreen", size=(32, 32), samples=1, refine=False)
viewport.watch(sys.argv[1])
with viewport.editing("lift", square := viewport.scene["square"]):
    square.position = (0, 0.5, 0)
for _ in range(5):
    time.sleep(0.1), viewport.update()
{ending}"""
    assert subprocess.run([sys.executable, "-c", code, model], capture_output=True).returncode
    viewport = opened(model)
    push(viewport, "Restore")
    assert viewport.scene["square"].position[1] == 0.5


def test_a_missing_texture_gets_a_notice_and_a_reload_when_it_is_back(opened, tmp_path, caplog):
    (model := tmp_path / "a.obj").write_text(
        "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1"
    )
    (tmp_path / "a.mtl").write_text("newmtl m\nmap_Kd skin.png\n")
    Image.new("RGB", (1, 1), "red").save(texture := tmp_path / "skin.png")
    viewport = opened(model)
    texture.rename(tmp_path / "away.png")
    until(lambda: "skin.png" in viewport._session.messages.notice, viewport.update)
    assert viewport.scene.objects[0].shaders[0].color_map is None
    (tmp_path / "away.png").rename(texture)
    until(lambda: viewport.scene.objects[0].shaders[0].color_map, viewport.update)
    caplog.clear()
    texture.unlink()
    with pytest.warns(dv.ContentWarning, match="skin.png"):
        assert "skin.png" in question(dv.show(model, canvas="offscreen", size=(64, 64), samples=1))


def test_a_deleted_object_is_in_no_file_but_comes_back_with_undo(opened, model):
    viewport = opened(model)
    viewport.selection = square = viewport.scene["square"]
    key(viewport, "Delete")
    viewport.save(model.with_name("empty.dv"))
    assert "square" not in dv.load(model.with_name("empty.dv")) and viewport.renderer.pick(240, 160) is None
    viewport.undo()
    assert viewport.renderer.pick(240, 160).object is square and list(viewport.selection) == [square]
    viewport.redo()
    viewport.close()
    assert square not in viewport.scene


def test_a_deleted_object_is_no_loss_to_an_export(viewport_for, tmp_path, caplog):
    scene = dv.Scene()
    scene.add(dv.geometry.box())
    box = scene.add(dv.geometry.box(), parent=(group := scene.add()))
    scene.animation.add(dv.Clip("blink", [dv.Channel(box, "visible", [0, 1], [True, False])]))
    viewport = viewport_for(scene)
    viewport.selection = group
    viewport.delete()
    viewport.save(tmp_path / "one.glb")
    assert not caplog.records


def test_a_clip_does_not_bring_back_a_deleted_object(viewport_for, tmp_path):
    scene = dv.Scene()
    box = scene.add(dv.geometry.box(), name="box")
    scene.animation.add(dv.Clip("blink", [dv.Channel(box, "visible", [0, 1, 2], [True, False, True])]))
    viewport = viewport_for(scene)
    viewport.selection = box
    viewport.delete()
    scene.time = 2
    viewport.save(tmp_path / "empty.dv")
    assert not box.shown and not dv.load(tmp_path / "empty.dv").objects
    viewport.undo()
    assert box.shown and list(scene) == [box]
    viewport.redo()
    assert not box.shown
    viewport.close()
    assert not scene.objects
