"""Clusters that cannot show are not rasterised, and leaving them out changes no pixel."""

import numpy as np
import pytest
from pictures import difference, quad

import deltaview as dv
from deltaview.core.gpu.device import Device
from deltaview.core.passes import rasterizers, throughput, visibility
from deltaview.shaders import Lambert, Unlit

SIZE = (160, 128)


def pretend_few_raster_units(monkeypatch):
    monkeypatch.setattr(visibility, "has_few_raster_units", lambda device: True)
    monkeypatch.setattr(visibility, "_LARGEST_WITH_FEW_UNITS", 16)  # lavapipe cuts longer loops short


def triangles_drawn(renderer):
    """By the last pass, as its indirect commands on the device say."""
    engine = renderer.engine

    def words(name, size):
        return engine.read(engine.scratch.buffer(name, size), [(0, size)]).view(np.uint32)

    if renderer.options.rasterizer == "compute":
        return 64 * int(words("visible counts", 256)[3::4].sum())
    slots = sum(batch.rows + batch.clusters // 32 for batch in engine.cache.batches.ordered)
    draws = words("hardware draws", 20 * slots).reshape(-1, 5).astype(int)
    return int(draws[:, 0] @ draws[:, 1]) // 3


@pytest.mark.parametrize("instanced", [False, True])
@pytest.mark.parametrize(("rasterizer", "samples"), [("raster", 4), ("compute", 1)])
def test_what_a_wall_hides_is_not_drawn(renderer_for, monkeypatch, rasterizer, samples, instanced):
    scene, places = dv.Scene(), np.linspace((0, -1, 0), (0, 1, 0), 400)
    if instanced:
        scene.add(dv.Instances(dv.geometry.sphere(0.05, (10, 6)), places), Lambert())
    else:
        scene.add(dv.geometry.plane(2, 140), Lambert())
    wall = scene.add(quad((-4, 4), (-4, 4), 1), Unlit(color="teal"))
    plain, culled = (renderer_for(scene, SIZE, samples, rasterizer=rasterizer) for _ in range(2))

    def both(step):
        camera = dv.Camera((0.02 * step, 0, 4))
        with monkeypatch.context() as patch:
            patch.setattr(rasterizers, "pays_to_occlude", lambda *_: True)
            frame = culled.render(camera)
        assert np.array_equal(frame.pixels, plain.render(camera).pixels)
        return triangles_drawn(culled) / triangles_drawn(plain)

    assert [both(step) for step in range(4)][-1] < 0.01
    wall.position = (0, 4, 0)
    assert 0.3 < both(5) < 0.9
    wall.visible = False
    assert both(6) > 0.5


@pytest.mark.parametrize("rasterizer", ["raster", "compute"])
def test_instances_outside_the_frame_are_not_drawn(renderer_for, rasterizer):
    scene, ball = dv.Scene(), dv.geometry.sphere(0.2, (10, 6))
    places = np.c_[np.arange(500) / 2 - 100, np.zeros((500, 2))]
    copies = scene.add(dv.Instances(ball, places), Lambert())
    renderer = renderer_for(scene, SIZE, rasterizer=rasterizer)
    frame = renderer.render(dv.Camera())
    assert triangles_drawn(renderer) < 0.15 * 500 * len(ball.topology.triangles.array)
    copies.geometry = dv.Instances(ball, places[190:210])
    assert np.array_equal(renderer.render(dv.Camera()).pixels, frame.pixels)


def test_the_raster_pipeline_is_measured_once_for_a_kind_of_gpu(monkeypatch, tmp_path):
    device = Device.shared()
    assert 0.01 < throughput.fragment_slowdown(device, (64, 64)) < 1000
    monkeypatch.setenv("DELTAVIEW_CACHE", str(tmp_path))
    monkeypatch.setattr(device, "is_cpu", False)
    ask, ratios = throughput.has_few_raster_units.__wrapped__, [20.0]
    monkeypatch.setattr(throughput, "fragment_slowdown", lambda device: ratios.pop())
    assert ask(device) and ask(device)


@pytest.mark.parametrize("samples", [1, 4])
def test_huge_triangles_in_compute_match_the_pipelines(renderer_for, monkeypatch, samples):
    scene = dv.Scene()
    scene.add(dv.geometry.box(), Lambert(color="teal"), scale=(9, 1.5, 1))
    scene.add(dv.geometry.plane(60, 3), Lambert(), position=(0, -0.6, 0)).look_at((0, -9, 0.01))
    scene.add(dv.geometry.torus(0.7, 0.3), Lambert(), position=(0, 0, 0.4))
    camera, (plain, shared) = (
        dv.Camera((1, 0.7, 2.5)),
        (renderer_for(scene, (320, 240), samples, rasterizer="compute") for _ in range(2)),
    )
    expected = plain.render(camera)
    pretend_few_raster_units(monkeypatch)
    assert (difference(shared.render(camera), expected) > 1).sum() < 20
    assert shared.engine.read(shared.engine.scratch.buffer("large draws", 512), [(268, 4)]).view("u4") > 4


def test_huge_triangles_in_compute_leave_no_cracks(renderer_for, monkeypatch):
    pretend_few_raster_units(monkeypatch)
    scene, random = dv.Scene(background="black"), np.random.default_rng(0)
    scene.add(dv.geometry.sphere(1, (7, 9)), Unlit())
    renderer = renderer_for(scene, (320, 240), 4, rasterizer="compute")
    for _ in range(6):
        camera = dv.Camera(random.uniform(-0.45, 0.45, 3), random.normal(size=3), fov=130)
        assert (renderer.render(camera).pixels == 255).all()
