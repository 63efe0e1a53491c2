import time

import numpy as np
import pytest
from everything import everything
from gestures import click, controls, drag, key, move, pixel_of, push, send, sheet, shown, spot, typed, until
from pictures import quad
from pyglm import glm
from rendercanvas.offscreen import OffscreenRenderCanvas

import deltaview as dv

STRIPES = """import deltaview;
struct Inputs {}
struct Parameters { [Range(0, 2)] float glow; bool inverted; [Default(1)] [Color] float3 tint; }
float4 shade(Inputs v, Parameters p, Shading s) { return float4(p.inverted ? 0 : p.tint * p.glow, 1); }"""


@pytest.fixture
def panel_for(viewport_for):
    def make(scene, size=(520, 900), **options):
        viewport = viewport_for(scene, dv.Camera(), size=size, **options)
        viewport.hud, viewport.panel = "status", True
        viewport.update()
        return viewport

    return make


def test_widgets_follow_the_mouse_and_the_program_and_draw_no_frame(panel_for):
    viewport, heard = panel_for(dv.Scene()), []
    ui, before = viewport.ui, shown(viewport)
    gain, steps = (
        ui.slider("Gain", -1, 3.0, 0, heard.append),
        ui.slider("Steps", 0, 4, on_change=heard.append),
    )
    on, solver = (
        ui.checkbox("On", on_change=heard.append),
        ui.choice("Solver", ["a##b", 7], None, heard.append),
    )
    name, tint = ui.text("Name", "x", heard.append), ui.color("Tint", "red", heard.append)
    reset = ui.button("Reset", lambda: heard.append("reset"))
    until(lambda: (shown(viewport) != before).any(), viewport.update)
    drag(viewport, spot(viewport, "Gain", 0.02), (500, 800))  # it keeps the drag, wherever that goes
    push(viewport, "Steps", 0.5)
    push(viewport, "On")
    push(viewport, "Solver")
    assert "a##b" in controls(viewport)
    push(viewport, "7")
    push(viewport, "Name")
    typed(viewport, "é")
    key(viewport, "c")  # no shortcut while typing
    key(viewport, "Enter")
    push(viewport, "Reset")
    tint.value = "blue"
    assert heard == [-1, 3, 2, True, 7, "xé", "reset", (0, 0, 1, 1)]
    assert [w.value for w in (gain, steps, on, solver, name, reset)] == [3, 2, True, 7, "xé", 1]
    assert type(steps.value) is int and viewport.frame_count == 1
    assert viewport.camera.position.tolist() == [0, 0, 4]
    gain.remove()
    assert "Gain" not in controls(viewport)


def test_bad_widgets_are_refused_and_a_failing_callback_is_shown(panel_for, caplog):
    viewport = panel_for(dv.Scene())
    ui, slider = viewport.ui, viewport.ui.slider("Gain", 0, 1.0)
    for call, message in [
        (lambda: ui.slider("a", 1, 1), "less than"),
        (lambda: ui.slider("a", 0, 1, 2), "from 0 to 1"),
        (lambda: ui.slider("a", 0, 1, 0, 3), "callable"),
        (lambda: ui.choice("a", []), "options"),
        (lambda: ui.choice("a", "xy"), "options"),
        (lambda: ui.color("a", "bluish"), "colour"),
        (lambda: ui.text(3), "string"),
        (lambda: setattr(slider, "value", np.nan), "Gain"),
    ]:
        with pytest.raises(dv.Error, match=message):
            call()
    assert ui.widgets == (slider,) and slider.value == 0
    ui.button("Fail", lambda: 1 / 0)
    push(viewport, "Fail")
    assert "ZeroDivisionError" in viewport.error
    ui.button("Quit", viewport.close)
    push(viewport, "Quit")
    assert viewport.closed and len(caplog.records) == 1
    caplog.clear()


def test_a_part_is_found_hidden_and_renamed_among_many(panel_for):
    scene = dv.Scene(background="black")
    for number in range(3000):
        scene.add(name=f"part {number}")
    wheel = scene.add(
        quad((0.3, 0.9), (-1, 1)), dv.shaders.Unlit(), name="Left wheel", parent=scene["part 2000"]
    )
    viewport = panel_for(scene)
    assert sum(label.endswith(" visible") for label in controls(viewport)) <= 10
    push(viewport, "search")
    typed(viewport, "WHEEL")
    push(viewport, "Left wheel visible")
    assert not wheel.visible and not shown(viewport)[450, 420, :3].any()
    viewport.undo()
    push(viewport, "Left wheel")
    assert wheel.visible and list(viewport.selection) == [wheel]
    push(viewport, "Name", 0.95)
    typed(viewport, " 1")
    typed(viewport, "2")
    key(viewport, "Enter")
    assert wheel.name == "Left wheel 12" and len(viewport.history.done) == 1
    assert "Left wheel 12" in controls(viewport)


def test_a_click_in_the_picture_reveals_the_object_in_the_tree(panel_for):
    scene = dv.Scene()
    groups = [scene.add() for _ in range(300)]
    scene.add(quad((0.3, 0.9), (-1, 1)), dv.shaders.Unlit(), name="door", parent=groups[150])
    viewport = panel_for(scene)
    click(viewport, (420, 450))
    assert "door" in controls(viewport)


def test_a_users_shader_gets_controls_and_a_drag_is_one_step_of_undo(panel_for):
    scene = dv.Scene()
    obj = scene.add(quad(), shader := dv.Shader(STRIPES), position=(0.1, 1e-3 / 3, 0))
    viewport = panel_for(scene)
    viewport.selection = obj
    push(viewport, "Shader: Shader")
    assert {"glow", "inverted", "tint", "opacity", "side"} <= controls(viewport).keys()
    drag(viewport, spot(viewport, "glow", 0.3), spot(viewport, "glow", 1.2))
    push(viewport, "inverted")
    drag(viewport, start := spot(viewport, "Position", 0.15), np.add(start, (30, 0)))
    assert (shader.glow, shader.inverted, len(viewport.history.done)) == (2, True, 3)
    assert obj.position[0] > 0.15 and obj.position[1] == 1e-3 / 3
    for _ in range(3):
        viewport.undo()
    assert (shader.glow, shader.inverted, obj.position[0]) == (0, False, 0.1)


def test_the_picked_elements_values_are_shown(panel_for, monkeypatch):
    scene, read = dv.Scene(), {}
    mesh = dv.geometry.plane(2, 2)
    mesh["heat"], mesh["area"] = np.arange(9) / 2, dv.per_face([10, 11, 12, 13])
    scene.add(mesh, dv.shaders.Unlit())
    viewport = panel_for(scene)
    click(viewport, at := pixel_of(viewport, (0.8, 0.9, 0)))
    monkeypatch.setattr(
        "deltaview.tools.viewport.panel.form.Form.reading", lambda _, k, v: read.update({k: v})
    )
    controls(viewport)
    hit = viewport.renderer.pick(*at)
    assert (read["heat"], read["area"], read["position"]) == (
        f"{hit.vertex / 2:g}",
        f"{10 + hit.face}",
        "1, 1, 0",
    )


def test_a_clip_takes_the_place_of_the_one_that_drives_the_same_object(panel_for):
    scene, obj = sheet()
    other = scene.add()
    for name, target in (("walk", obj), ("run", obj), ("blink", other)):
        scene.animation.add(dv.Clip(name, [dv.Channel(target, "position", [0, 2], [(0, 0, 0), (2, 0, 0)])]))
    viewport = panel_for(scene)
    push(viewport, "Pause")
    push(viewport, "run")
    push(viewport, "Time", 0.5)
    assert scene.animation.playing == ("blink", "run") and scene.time == pytest.approx(1, abs=0.02)


def test_an_idle_panel_is_not_built_and_hovering_draws_no_frame(panel_for, monkeypatch):
    viewport, draws = panel_for(sheet()[0]), []
    plain = shown(viewport)
    move(viewport, spot(viewport, "Rotate"), button=0)
    assert (shown(viewport) != plain).any()
    send(viewport, "pointer_leave")
    assert np.array_equal(shown(viewport), plain) and viewport.frame_count == 1
    time.sleep(0.15)
    viewport.update()
    viewport.widget.add_event_handler(draws.append, "before_draw")
    monkeypatch.setattr("slimgui.imgui.new_frame", lambda: draws.append("built"))
    for _ in range(3):
        time.sleep(0.06)
        viewport.update()
    assert not draws
    monkeypatch.undo()
    push(viewport, "Hide the panel")
    assert not viewport.panel and np.array_equal(shown(viewport)[100:], viewport.snapshot().pixels[100:])


def test_text_is_drawn_anew_for_each_pixel_ratio(panel_for):
    """An enlarged picture would have ramps between ink and ground, and so a larger share of greys."""
    greys = []
    for ratio in (1, 1.5, 2):
        viewport = panel_for(dv.Scene(), canvas=OffscreenRenderCanvas(size=(300, 120), pixel_ratio=ratio))
        left, top, right, bottom = np.round(controls(viewport)["Undo"] * ratio).astype(int)
        red = shown(viewport)[top:bottom, left:right, 0]
        greys.append(((red > 60) & (red < 190)).sum() / (red > 60).sum())
    assert greys[0] > greys[1] > greys[2] and greys[2] < 0.55


@pytest.mark.system  # it compiles a dozen shaders
def test_every_kind_of_object_can_be_shown_in_the_panel_and_transformed(panel_for, tmp_path, monkeypatch):
    from slimgui import imgui

    scene, declare = everything(tmp_path), imgui.tree_node
    scene.ground = None
    viewport = panel_for(scene, size=(400, 300))
    viewport.playing, viewport.refine = False, False
    dv.save(scene, tmp_path / "before.dv")
    monkeypatch.setattr(
        imgui, "tree_node", lambda *given: (imgui.set_next_item_open(True), declare(*given))[1]
    )
    session, matrix = (
        viewport._session,
        np.array(glm.rotate(glm.translate(glm.vec3(1, 0, 0)), 0.3, glm.vec3(0, 0, 1))),
    )
    for obj in scene.objects:
        for chosen in (obj, {obj: [0]}) if obj.geometry is not None else (obj,):
            viewport.selection = chosen
            session.panel._run((400, 3000))
            movement = session.editor.movement("rotate")
            movement.place(matrix)
            movement.reverse()
    viewport.selection = None
    assert viewport.error is None
    assert [obj.transform.tolist() for obj in dv.load(tmp_path / "before.dv")] == [
        o.transform.tolist() for o in scene
    ]
