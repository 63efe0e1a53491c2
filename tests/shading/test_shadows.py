"""Shadows against their closed forms, and when their maps are redrawn."""

import numpy as np
import pytest
from floor import FLOOR, X, Y, dark_room, irradiance, shining_from, small_maps
from pictures import FLAT, fresh_frame, quad

import deltaview as dv
from deltaview.core.passes import scene_box

BELOW = dv.Camera.orthographic(position=(0, 0, 0.25), height=2)
BELOW.near = 0.01
"""Under the blocker, which it does not see."""


def room_with_blocker(light, **placing):
    scene = dark_room()
    scene.add(quad((-0.3, 0.1), (-0.1, 0.3), 0.5), dv.shaders.Lambert(), name="blocker")
    scene.add(light, name="light", **placing)
    return scene


def lit_part(renderer):
    light = renderer.scene["light"].fixture
    shadowed = irradiance(renderer, BELOW)
    light.shadows = False
    return shadowed / irradiance(renderer, BELOW)


@pytest.mark.parametrize(
    "light",
    [dv.DirectionalLight, dv.PointLight, lambda shadows: dv.SpotLight(inner=58, outer=60, shadows=shadows)],
)
def test_a_shadow_falls_where_rays_are_blocked(renderer_for, light):
    light, at = light(shadows=True), np.array([0.2, -0.15, 1.1])
    parallel = isinstance(light, dv.DirectionalLight)
    renderer = renderer_for(
        room_with_blocker(light, position=at, transform=shining_from(*at) if parallel else None)
    )
    small_maps(renderer.graph, 1024)
    crossing = FLOOR + (at if parallel else at - FLOOR) * 0.5 / at[2]
    outside = np.abs(crossing[..., :2] - [-0.1, 0.1]).max(axis=-1) - 0.2
    lit = lit_part(renderer)
    assert (outside < -0.015).sum() > 100
    assert (lit[outside < -0.015] == 0).all()
    assert np.allclose(lit[outside > 0.015], 1, atol=2e-3), "no acne, and no seams between faces"


@pytest.mark.parametrize("at", [(0.2, -0.15, 1.1), (0.9, 0.6, 1)])
def test_a_vast_floor_leaves_a_small_models_shadow_sharp(renderer_for, at):
    scene, at = (
        room_with_blocker(dv.DirectionalLight(shadows=True), transform=shining_from(*at)),
        np.array(at),
    )
    scene["floor"].scale = 500
    renderer = renderer_for(scene)
    small_maps(renderer.graph)
    outside = np.abs((FLOOR + at * 0.5 / at[2])[..., :2] - [-0.1, 0.1]).max(axis=-1) - 0.2
    lit = lit_part(renderer)
    assert (outside < -0.01).sum() > 100 and (lit[outside < -0.01] == 0).all()
    assert np.allclose(lit[outside > 0.01], 1, atol=2e-3), "no acne, and no coarse shadow round the sharp one"


def test_what_is_vast_casts_inside_and_outside_the_close_up(renderer_for):
    scene = room_with_blocker(dv.DirectionalLight(shadows=True))
    scene["floor"].scale = 500
    roof = scene.add(quad((-500, 0), (-500, 500), 20), dv.shaders.Lambert())
    renderer = renderer_for(scene)
    small_maps(renderer.graph)
    scene["blocker"].scale = (1, 3, 1)  # the close-up is square, so it now reaches to each side
    light = irradiance(renderer, BELOW)[23]
    assert not light[14:24].any() and np.allclose(light[37:44], 2, atol=2e-3)
    assert renderer.render(FLAT).stats.shadow_maps == 0
    roof.position = (100, 0, 0)
    assert not irradiance(renderer, BELOW).any()
    scene["blocker"].visible, roof.position = False, (-100, 0, 0)
    assert irradiance(renderer, BELOW).all()


def test_a_point_light_casts_through_all_six_faces(renderer_for):
    scene = dark_room()
    lamp = scene.add(dv.PointLight(shadows=True), name="light", position=(0, 0, 1))
    scene.add(quad((-0.1, 0.2), (0, 0.1), 0.5), dv.shaders.Lambert())
    renderer = renderer_for(scene)
    small_maps(renderer.graph)
    outside = np.maximum(np.abs(X - 0.1) - 0.3, np.abs(Y - 0.1) - 0.1)
    for axis in (*np.eye(3), *-np.eye(3), (1, 1, 1)):
        lamp.transform = shining_from(*np.add(axis, 1e-3))
        lamp.position = (0, 0, 1)
        light = irradiance(renderer, BELOW)
        assert not light[outside < -0.05].any() and light[outside > 0.05].all()


def test_what_is_translucent_clipped_or_an_overlay_casts_accordingly(renderer_for):
    scene = room_with_blocker(dv.DirectionalLight(intensity=1, shadows=True))
    renderer, blocker = renderer_for(scene), scene["blocker"]
    small_maps(renderer.graph)
    left, right = (28, 24), (28, 33)
    for opacity in (0.5, 0.75):
        blocker.shaders[0].opacity = opacity
        assert irradiance(renderer, BELOW)[left] == pytest.approx(1 - opacity, abs=0.01)
    blocker.shaders[0].opacity, blocker.clip = 1, (1, 0, 0, 0.1)
    light = irradiance(renderer, BELOW)
    assert light[left] > 0.99 and light[right] == 0
    blocker.shaders = [dv.shaders.Wireframe()]
    assert irradiance(renderer, BELOW).min() > 0.99


def test_maps_are_redrawn_only_for_casters_and_their_own_light(renderer_for):
    scene = room_with_blocker(dv.DirectionalLight(shadows=True))
    other, group = scene.add(dv.PointLight(shadows=True), position=(0, 0, 2)), scene.add()
    renderer, blocker = renderer_for(scene), scene["blocker"]
    small_maps(renderer.graph)
    assert renderer.render(FLAT).stats.shadow_maps == 2
    for edit, redrawn in [
        (lambda: None, 0),
        (lambda: setattr(scene, "time", 1), 0),
        (lambda: setattr(other.fixture, "color", "red"), 0),
        (lambda: setattr(blocker.shaders[0], "color", "red"), 0),
        (lambda: setattr(group, "position", (1, 0, 0)), 0),
        (lambda: setattr(other, "position", (0, 1, 2)), 1),
        (lambda: setattr(blocker, "position", (0, 0.1, 0)), 2),
        (lambda: blocker.geometry.edit([0], position=(-0.4, -0.2, 0.5)), 2),
        (lambda: setattr(blocker, "visible", False), 2),
    ]:
        edit()
        assert renderer.render(BELOW).stats.shadow_maps == redrawn


def test_the_maps_are_fitted_by_measuring_only_the_casters_that_change_shape(renderer_for, monkeypatch):
    scene = room_with_blocker(dv.DirectionalLight(shadows=True))
    boxes = [scene.add(dv.geometry.box(0.05), position=(x, 0, 0.2)) for x in np.linspace(-1, 1, 30)]
    renderer, measured, measure = renderer_for(scene, (16, 16)), [], scene_box.measure_items
    small_maps(renderer.graph)
    renderer.render(dv.Camera())
    monkeypatch.setattr(scene_box, "measure_items", lambda *a: measured.append(a[2]) or measure(*a))
    for edit, counts in [
        (lambda: setattr(boxes[3], "position", (0, 0.5, 0.2)), []),
        (lambda: boxes[4].rotate((0, 0, 1), 30), [1]),
        (lambda: boxes[5].geometry.edit([0], position=(0, 0, 0.1)), [1]),
    ]:
        measured.clear()
        edit()
        assert renderer.render(dv.Camera()).stats.shadow_maps == 1 and measured == counts


def test_without_a_casting_light_or_a_shadow_pass_there_is_no_map(renderer_for):
    scene = room_with_blocker(dv.DirectionalLight(intensity=1))
    renderer = renderer_for(scene)
    assert renderer.render(BELOW).stats.shadow_maps == 0 and renderer.engine.cache.shadow_map is None
    scene["light"].fixture.shadows = True
    graph = dv.RenderGraph()
    drawn = graph.add(dv.passes.ColorPass(), input_res=graph.add("render_target_input"))
    graph.add("pipeline_output", color=drawn, color_content="scene_linear")
    renderer.graph = graph
    assert irradiance(renderer, BELOW).min() > 0.99 and renderer.engine.cache.shadow_map is None


class SmallMaps(dv.passes.ShadowPass, abstract=True):
    """A user's subclass casts shadows too."""

    resolution = dv.passes.Parameter(256)


def test_accumulated_maps_converge_to_the_penumbra_of_a_disc(renderer_for):
    scene = dark_room()
    scene.add(quad((-2, 0), (-2, 2), 1), dv.shaders.Lambert())
    scene.add(dv.DirectionalLight(intensity=1, angle=60, shadows=True))
    renderer = renderer_for(scene)
    graph = dv.RenderGraph()
    maps = graph.add(SmallMaps())
    drawn = graph.add(dv.passes.ColorPass(), input_res=graph.add("render_target_input"), shadow_res=maps)
    mean = graph.add(dv.passes.AccumulatePass(), input_res=drawn, mean=graph.add("history_read", key="mean"))
    graph.add("history_write", key="mean", color=mean)
    graph.add("pipeline_output", color=graph.add("fbo_join", color=mean), color_content="scene_linear")
    renderer.graph = graph
    for _ in range(63):
        renderer.render(BELOW, aovs=["linear"])
    t = np.clip(X[32] / np.tan(np.radians(30)), -1, 1)
    uncovered = 0.5 + (np.arcsin(t) + t * np.sqrt(1 - t * t)) / np.pi
    assert np.abs(irradiance(renderer, BELOW)[32] - uncovered).max() < 0.06


def test_a_shadow_that_follows_the_time_goes_back_to_time_zero(renderer_for):
    sliding = dv.Shader("""import deltaview;
        struct Inputs {}
        struct Parameters {}
        float3 displace(Inputs v, Parameters p, Placing s) { return float3(s.time, 0, 0); }
        float4 shade(Inputs v, Parameters p, Shading s) { return 1; }""")
    scene = dv.Scene()
    scene.add(quad(), dv.shaders.Lambert())
    scene.add(quad((-0.2, 0.2), (-0.2, 0.2), 0.5), sliding)
    scene.add(dv.DirectionalLight(shadows=True), transform=shining_from(0, 0.6, 1))
    renderer = renderer_for(scene, (32, 32))
    small_maps(renderer.graph, 128)
    for scene.time in (0.3, 0):
        assert np.array_equal(renderer.render(FLAT).pixels, fresh_frame(renderer, FLAT).pixels)
