"""What an edit redraws while the camera is still."""

from functools import partial

import numpy as np
import pytest
from floor import shining_from, small_maps
from pictures import FLAT, fresh_frame, quad

import deltaview as dv
from deltaview.core.gpu.device import Device
from deltaview.core.passes import damage_log
from deltaview.shaders import Lambert, Unlit

SIDE = 256
ALL = SIDE * SIDE
AOVS = ["depth", "normal", "object_id", "linear"]

pytestmark = pytest.mark.usefixtures("damage_tracked_on_any_device")


def spots():
    """A floor of 8,192 triangles, and a small ball above each of two corners."""
    scene = dv.Scene()
    scene.add(dv.geometry.plane(2, 64), Lambert(), name="floor")
    for name, x in (("ball", -0.7), ("other", 0.7)):
        scene.add(dv.geometry.sphere(0.06, (12, 8)), Lambert(color="red"), name=name, position=(x, x, 0.3))
    return scene


def redrawn(renderer, edit, aovs=()):
    """The share of the pixels that `edit` redraws. It must change some, and leave none wrong."""
    before = renderer.render(FLAT, aovs)
    kept = before.pixels.copy()
    edit()
    frame, fresh = renderer.render(FLAT, aovs), fresh_frame(renderer, FLAT, aovs)
    assert np.array_equal(frame.pixels, fresh.pixels) and not np.array_equal(frame.pixels, kept)
    assert all(np.array_equal(frame.aovs[name], fresh.aovs[name]) for name in aovs)
    assert np.array_equal(before.pixels, kept)
    return frame.stats.pixels_drawn / ALL


def test_a_frame_in_which_nothing_changed_does_no_work_and_cannot_be_spoilt(renderer_for):
    scene = spots()
    renderer = renderer_for(scene, (SIDE, SIDE))
    first = renderer.render(FLAT)
    scene.time, scene["ball"].name = 3, "renamed"
    again = renderer.render(FLAT)
    assert first.stats.pixels_drawn == ALL and np.array_equal(first.pixels, again.pixels)
    assert (again.stats.pixels_drawn, again.stats.draw_calls) == (0, 0)
    assert renderer.render(FLAT).stats.vulkan_calls == 0
    with pytest.raises(ValueError, match="read-only"):
        again.pixels[0, 0] = 0


@pytest.mark.parametrize(("rasterizer", "samples"), [("raster", 4), ("compute", 1)])
def test_each_kind_of_edit_redraws_what_it_touches(renderer_for, rasterizer, samples):
    scene = spots()
    floor, ball = scene["floor"].geometry, scene["ball"]
    floor["color"] = np.ones((len(floor.positions), 3))
    floor.remove_faces([4090])  # the first such edit copies a topology that may be shared
    label = scene.add(dv.Text("a"), position=(0.5, -0.5, 0))
    copies = scene.add(
        dv.Instances(dv.geometry.box(0.04), np.c_[np.linspace(-1, 1, 90), np.full((90, 2), 0.1)]),
        Lambert(color="red"),
    )
    cloud = scene.add(dv.Points([(0, -0.8, 0.2)]), Unlit(color="blue", opacity=0.5, size=20))
    renderer = renderer_for(scene, (SIDE, SIDE), samples, rasterizer=rasterizer)
    for edit in [
        lambda: setattr(ball, "position", (-0.5, 0.6, 0.3)),
        lambda: setattr(ball.shaders[0], "color", "green"),
        lambda: setattr(ball.geometry, "positions", ball.geometry.positions * 0.5),
        lambda: setattr(ball, "visible", False),
        lambda: setattr(ball, "visible", True),
        lambda: scene.remove(ball),
        lambda: scene.add(dv.geometry.sphere(0.06, (12, 8)), Lambert(), position=(0, 0.5, 0.3)),
        lambda: floor.edit([1000], position=floor.positions[1000] + (0, 0, 0.05)),
        lambda: floor.edit([3000], color=(0, 0, 1)),
        lambda: floor.remove_faces([4000]),
        lambda: copies.geometry.edit([7], position=(-0.8, 0.2, 0.1)),
        lambda: setattr(cloud.shaders[0], "size", 4),
        lambda: cloud.geometry.append([(0.1, -0.8, 0.2)]),
        lambda: setattr(label.fixture, "text", "longer"),
        lambda: setattr(label, "position", (0.4, -0.3, 0)),
    ]:
        assert 0 < redrawn(renderer, edit, AOVS[: 4 if rasterizer == "compute" else 0]) < 0.25


def test_a_shadow_redraws_what_it_falls_on_and_the_texels_that_its_caster_touches(renderer_for):
    scene = spots()
    scene.add(dv.DirectionalLight(shadows=True), transform=shining_from(-1, 0, 1))
    renderer = renderer_for(scene, (SIDE, SIDE), rasterizer="compute")
    small_maps(renderer.graph)
    renderer.render(FLAT)
    epoch = renderer.engine.shadows.epoch
    assert redrawn(renderer, lambda: setattr(scene["ball"], "position", (-0.7, -0.3, 0.3))) < 0.4
    assert renderer.engine.shadows.epoch == epoch, "no map was drawn whole"


def test_a_caster_that_leaves_the_maps_fit_has_its_shadow_in_that_very_frame(renderer_for):
    scene = spots()
    scene.add(dv.DirectionalLight(shadows=True), transform=shining_from(-1, 0, 1))
    renderer = renderer_for(scene, (SIDE, SIDE), rasterizer="compute")
    small_maps(renderer.graph)
    places = [(-0.7, -0.5, 0.3), (-0.7, -0.3, 0.3), (-1.5, 0, 1.2), (-1.5, 0.1, 1.2), (-0.7, -0.3, 0.3)]
    shares = [redrawn(renderer, partial(setattr, scene["ball"], "position", place)) for place in places]
    assert [share == 1 for share in shares] == [False, False, True, False, True]


@pytest.fixture
def discrete(monkeypatch):
    monkeypatch.setattr(Device.shared(), "is_discrete", True)


def test_a_discrete_gpu_sends_only_the_pixels_that_its_host_lacks(renderer_for, discrete):
    renderer = renderer_for(spots(), (SIDE, SIDE))
    near, far = dv.Camera((0, 0, 6)), dv.Camera((0, 0, 7))
    renderer.render(near)
    (buffer,) = renderer.engine.outputs["numpy"].mirrored
    buffer.mapped()[:] = 7
    pixels, expected = renderer.render(far).pixels, fresh_frame(renderer, far).pixels
    is_sent = (pixels != 7).any(axis=2)
    assert np.array_equal(pixels[is_sent], expected[is_sent]) and 0.1 < is_sent.mean() < 0.5
    assert is_sent[(expected != fresh_frame(renderer, near).pixels).any(axis=2)].all()


def test_what_a_discrete_gpu_leaves_unsent_is_right_whatever_used_the_buffer(renderer_for, discrete):
    scene, random = spots(), np.random.default_rng(0)
    renderer, cameras, held = renderer_for(scene, (64, 64), 1), [FLAT, dv.Camera((1, 0, 5))], []
    for _ in range(60):
        camera, kind = cameras[random.random() < 0.3], random.integers(5)
        scene["ball"].position = (*random.uniform(-1, 1, 2), 0.3)
        if kind == 0:
            renderer.render_many([camera]).pixels[:] = 9
        elif kind == 1:
            renderer.size = {(64, 64): (128, 32), (128, 32): (64, 64)}[renderer.size]
        scene.set_visible(scene.objects, kind != 3)
        frame = renderer.render(camera)
        assert np.array_equal(frame.pixels, renderer.render(camera, output="writable").pixels)
        held = [frame] * int(kind == 2) + held[: random.integers(2)]
        del frame


def test_held_frames_keep_their_pixels_while_later_ones_are_drawn_in_part(renderer_for):
    scene = spots()
    renderer, frames = renderer_for(scene, (SIDE, SIDE)), []
    renderer.render(FLAT)
    for step in range(12):
        scene["ball"].position = (0.1 * step - 0.7, -0.7, 0.3)
        frames = [*frames[-(step % 3) - 1 :], (renderer.submit(FLAT), fresh_frame(renderer, FLAT))]
        for pending, fresh in frames[:-1]:
            assert np.array_equal(pending.result().pixels, fresh.pixels)
            assert pending.result().stats.pixels_drawn < ALL / 10


def test_the_log_wraps_and_a_reader_that_fell_behind_draws_everything(renderer_for):
    scene = spots()
    renderer, ball = renderer_for(scene, (SIDE, SIDE)), scene["ball"]
    crowd = [scene.add(ball.geometry, *ball.shaders, position=ball.position) for _ in range(900)]

    def shift(times):
        for _ in range(times):
            matrices = np.array([obj.transform for obj in crowd])
            matrices[:, 0, 3] += 0.05
            scene.set_transforms(crowd, matrices)
            renderer.engine.update()

    assert all(redrawn(renderer, lambda: shift(1)) < 0.1 for _ in range(3))
    assert redrawn(renderer, lambda: shift(damage_log.CAPACITY // 1800 + 1)) == 1


class Blur(dv.passes.FullScreenPass):
    source = """import pass;
    float4 shade(Texel at)
    { return (pass.input_res[at.index + int2(20, 0)] + pass.input_res[at.index - int2(0, 20)]) / 2; }"""
    reach = 20


class Mirror(Blur):
    source = "import pass; float4 shade(Texel at) { return pass.input_res[at.size - 1 - at.index]; }"


@pytest.mark.parametrize(("kind", "is_partial"), [(Blur, True), (Mirror, False)])
def test_a_pass_is_drawn_in_part_only_if_it_declares_its_reach(renderer_for, kind, is_partial):
    scene = spots()
    renderer = renderer_for(scene, (SIDE, SIDE))
    graph = renderer.graph
    graph.connect(graph.add(kind(), input_res=graph["ColorPass"]), graph["pipeline_output"]["color"])
    redrawn(renderer, lambda: setattr(scene["other"], "position", (-0.3, -0.5, 0.3)))
    share = redrawn(renderer, lambda: setattr(scene["ball"], "position", (-0.6, -0.6, 0.3)))
    assert share < 0.3 if is_partial else share == 1


def test_a_shader_that_reads_the_time_is_redrawn_when_that_changes(renderer_for):
    scene = dv.Scene()
    source = """import deltaview; struct Inputs {}; struct Parameters {};
    float4 shade(Inputs v, Parameters p, Shading s) { return float4(s.time.xxx, 1); }"""
    scene.add(quad(), dv.Shader(source))
    assert redrawn(renderer_for(scene, (SIDE, SIDE)), lambda: setattr(scene, "time", 0.5)) == 1


def test_a_batch_that_was_empty_takes_the_place_of_its_first_shown_item_in_a_tie(renderer_for):
    scene, red, mesh = dv.Scene(), Unlit(color="red"), quad()
    hidden = scene.add(quad(), red)
    scene.add(quad(), Unlit(color="blue", side="front"))
    scene.add(mesh, red)
    renderer = renderer_for(scene, (16, 16))
    for edit in (list, lambda: mesh.remove_faces([0]), lambda: setattr(hidden, "visible", False)):
        edit()
        renderer.render(FLAT)
    mesh.append(np.empty((0, 3)), [(0, 1, 2, 3)])
    assert np.array_equal(renderer.render(FLAT).pixels, fresh_frame(renderer, FLAT).pixels)


def test_removing_an_object_can_settle_a_tie_elsewhere_the_other_way(renderer_for):
    scene = dv.Scene()
    first = scene.add(quad((0.8, 0.9), (0.8, 0.9)), Unlit())
    scene.add(quad((-1, 0), (-1, 0)), Lambert(color="red"))
    scene.add(quad((-1, 0), (-1, 0)), Unlit(color="blue"))
    assert redrawn(renderer_for(scene, (SIDE, SIDE)), lambda: scene.remove(first)) == 1


def test_the_option_tints_what_was_redrawn_and_leaves_no_trace(renderer_for):
    scene = spots()
    renderer = renderer_for(scene, (SIDE, SIDE))
    renderer.render(FLAT)
    renderer.options.show_damage, scene["ball"].position = True, (-0.6, -0.7, 0.3)
    tinted, plain = renderer.render(FLAT), renderer.render(FLAT)
    assert (tinted.pixels != plain.pixels).any(axis=-1).sum() == tinted.stats.pixels_drawn < ALL / 10
    renderer.options.show_damage = False
    assert np.array_equal(plain.pixels, fresh_frame(renderer, FLAT).pixels)
