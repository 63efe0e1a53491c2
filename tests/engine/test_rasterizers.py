"""The compute rasteriser against the raster pipeline."""

import numpy as np
import pytest
from pictures import FLAT, difference, quad

import deltaview as dv
from deltaview.shaders import PBR, Lambert, Unlit


def stages(renderer, camera):
    renderer.timing = True
    return renderer.render(camera).stats.gpu_times


@pytest.mark.parametrize("samples", [1, 4])
def test_both_draw_the_same_picture_with_overlays_and_transparency(renderer_for, samples):
    scene = dv.Scene()
    scene.add(dv.geometry.torus(1, 0.4, (160, 60)), PBR(color="#c08040", metallic=0.5))
    scene.add(dv.geometry.box(), PBR(color="teal"), dv.shaders.Wireframe(), position=(0.9, 0, 0.3))
    scene.add(
        dv.geometry.plane(40), PBR(), transform=[(1, 0, 0, 0), (0, 0, 1, -1), (0, -1, 0, 0), (0, 0, 0, 1)]
    )
    scene.add(quad((-1.2, 0), z=0.2), Unlit(color="red", opacity=0.4))
    camera = dv.Camera((1, 1, 3.5))
    raster, compute = (
        renderer_for(scene, (160, 120), samples, rasterizer=name) for name in ("raster", "compute")
    )
    assert "compute shade" in stages(compute, camera)
    assert "compute shade" not in stages(raster, camera)
    assert (difference(raster.render(camera), compute.render(camera)) > 2).mean() < 0.001


@pytest.mark.parametrize("samples", [1, 4])
def test_a_closed_mesh_of_mixed_sizes_has_no_holes_from_inside(renderer_for, samples):
    scene, sphere = dv.Scene(background="black"), dv.geometry.sphere(1, (40, 120))
    scene.add(sphere, Unlit())
    renderer, random = renderer_for(scene, (96, 96), samples, rasterizer="compute"), np.random.default_rng(0)
    for _ in range(6):
        camera = dv.Camera(random.uniform(-0.5, 0.5, 3), random.normal(size=3), fov=120)
        assert (renderer.render(camera).pixels == 255).all()


def test_edges_through_pixel_centres_follow_the_hardwares_fill_rule(renderer_for):
    cells, scene = dv.geometry.plane(1.5, 12), dv.Scene()
    triangles = cells.topology.triangles.array.copy()
    triangles[::3] = triangles[::3, ::-1]
    colors = dv.per_face(np.random.default_rng(0).random((len(triangles), 3)))
    scene.add(dv.Mesh(cells.positions + np.array([1 / 64, 1 / 64, 0]), triangles, color=colors), Unlit())
    raster, compute = (renderer_for(scene, rasterizer=name).render(FLAT) for name in ("raster", "compute"))
    assert difference(raster, compute).max() <= 1


def test_a_shader_that_discards_keeps_the_pipeline_and_has_its_holes_in_aovs_and_picks(renderer_for):
    scene = dv.Scene(background="black")
    holed = dv.Shader("""import deltaview;
    struct Inputs {}
    struct Parameters {}
    float4 shade(Inputs v, Parameters p, Shading s) { if (s.position.x < 0) discard; return 1; }""")
    scene.add(quad(), holed)
    renderer = renderer_for(scene, rasterizer="compute")
    assert "compute shade" not in stages(renderer, FLAT)
    assert renderer.render(FLAT).pixels[9, [9, 50], 0].tolist() == [0, 255]
    assert renderer.render(FLAT, ["object_id"]).aovs["object_id"][9, [9, 50]].tolist() == [0, 1]
    assert renderer.pick(9, 9) is None


@pytest.mark.parametrize("samples", [1, 4])
def test_both_draw_the_same_points(renderer_for, samples):
    scene, random = dv.Scene(), np.random.default_rng(0)
    positions = np.vstack([random.normal(size=(400, 3)), [(np.nan, 0, 0), (0, 0, 9)]])
    scene.add(
        dv.Points(positions, size=random.uniform(-1, 12, 402), color=random.random((402, 3))), Lambert()
    )
    raster, compute = (
        renderer_for(scene, (96, 96), samples, rasterizer=name) for name in ("raster", "compute")
    )
    assert "raster" not in stages(compute, dv.Camera())
    assert (difference(raster.render(dv.Camera()), compute.render(dv.Camera())) > 2).mean() < 0.001


MIXED_PARAMETERS = """import deltaview;
struct Inputs { float3 normal; }
struct Parameters { bool flips; float2x2 turn; }
float4 shade(Inputs v, Parameters p, Shading s) { return float4(mul(p.turn, v.normal.xy), p.flips, 1); }
"""


def test_fetching_texels_draws_what_following_pointers_does(renderer_for, monkeypatch):
    scene, random = dv.Scene(), np.random.default_rng(0)
    torus = dv.geometry.torus(0.3, 0.1, (40, 20))
    copies = dv.Instances(torus, random.uniform(-0.8, 0.8, (5, 3)), rotation=random.normal(size=(5, 4)))
    scene.add(copies, Lambert(color="orange"), position=(0.1, 0, 0))
    scene.add(torus, dv.Shader(MIXED_PARAMETERS, flips=True, turn=(0.1, 0.9, 0.5, 0.2)))
    device, frames = renderer_for(scene).engine.device, []
    for prefers in (False, True):
        monkeypatch.setattr(device, "prefers_texels", prefers)
        renderer = renderer_for(scene, rasterizer="compute")
        frames.append(renderer.render(dv.Camera((0, 0, 3)), aovs=["depth"]))
        assert renderer.engine.cache.buffer.has_texels == prefers
    assert len(np.unique(frames[0].pixels.view("u4"))) > 100
    assert (frames[0].pixels == frames[1].pixels).all()
    assert np.array_equal(frames[0].aovs["depth"], frames[1].aovs["depth"])


@pytest.mark.parametrize(("size", "samples"), [((1, 1), 1), ((67, 31), 4)])
def test_an_empty_scene_is_its_background_in_every_pixel(renderer_for, size, samples):
    frame = renderer_for(dv.Scene("#2060c0"), size, samples).render(FLAT, aovs=["object_id"])
    assert (frame.pixels == (0x20, 0x60, 0xC0, 255)).all() and not frame.aovs["object_id"].any()
