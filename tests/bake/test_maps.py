"""Baked maps against closed forms."""

import numpy as np
import pytest

import deltaview as dv
from deltaview.tools.bake import Baker


def texel_places(size, extent):
    """x and y at the texel centres of `dv.geometry.plane(extent)`."""
    centres = ((np.arange(size) + 0.5) / size - 0.5) * extent
    return np.meshgrid(centres, -centres)


def test_occlusion_under_a_sphere():
    scene = dv.Scene()
    ground = scene.add(dv.geometry.plane(6))
    scene.add(dv.geometry.sphere(1, (96, 48)), position=(0.5, 0.25, 1.5))
    ao = dv.bake(scene, ground, "ao", size=16, samples=1024)
    x, y = texel_places(16, 6)
    expected = 1 - 1.5 / ((x - 0.5) ** 2 + (y - 0.25) ** 2 + 1.5**2) ** 1.5
    assert ao.shape == (16, 16, 1) and ao.dtype == np.float32
    assert np.abs(ao[..., 0] / expected - 1).max() < 0.02
    assert (dv.bake(scene, ground, "ao", size=4, samples=9, distance=0.4) == 1).all()


@pytest.mark.parametrize(("scale", "place"), [(1, 0), (1e-4, 0), (1e4, 0), (1, 5e6)])
def test_a_convex_mesh_is_open_and_an_enclosed_one_is_not(scale, place):
    scene, transform = dv.Scene(), np.diag([scale, -2 * scale, scale, 1.0])
    transform[:3, 3] = place
    ball = scene.add(dv.geometry.sphere(segments=(12, 6)), transform=transform)
    with Baker(scene) as baker:
        assert baker.bake(ball, "ao", 16, samples=16).pixels.min() == 1
        scene.add(dv.geometry.box(3), transform=transform)
        assert baker.bake(ball, "ao", 16, samples=16).pixels.max() == 0


def test_a_seed_makes_results_repeatable():
    scene = dv.Scene()
    ring = scene.add(dv.geometry.torus(segments=(12, 8)))
    first, again, other = (dv.bake(scene, ring, "ao", (24, 10), samples=11, seed=seed) for seed in (5, 5, 6))
    assert first.shape == (10, 24, 1) and (first == again).all() and (first != other).any()
    ring.shaders = [dv.shaders.PBR(opacity=0.5)]
    assert (dv.bake(scene, ring, "ao", (24, 10), samples=11, seed=5) == first).all()


def test_thickness_of_a_ball_is_its_mean_chord():
    scene = dv.Scene()
    ball = scene.add(dv.geometry.sphere(1.5), dv.shaders.PBR(opacity=0.5))
    scene.add(dv.geometry.plane(9))
    assert dv.bake(scene, ball, "thickness", 8, samples=256) == pytest.approx(4 / 3 * 1.5, rel=0.02)


def test_position_is_that_of_the_posed_surface():
    scene, plane = dv.Scene(), dv.geometry.plane(2, 3)
    lift = dv.Morph(np.tile([0, 0, 2.0], (1, 16, 1)), [0.5])
    obj = scene.add(plane, position=(10, 0, 0), deformers=[lift])
    x, y = texel_places(32, 2)
    expected = np.dstack([x + 10, y, np.ones_like(x)])
    assert dv.bake(scene, obj, "position", 32) == pytest.approx(expected, abs=0.05 * 2 / 32)


def test_any_shader_is_baked_with_its_own_streams_and_textures():
    scene, plane = dv.Scene(), dv.geometry.plane()
    plane["heat"] = plane["uv"][:, 0]
    obj = scene.add(plane)
    scene.add(dv.geometry.box())  # which has no heat
    source = """import deltaview;
    struct Inputs { float heat; float2 uv; }
    struct Parameters { Texture image; }
    float4 shade(Inputs v, Parameters p, Shading s) { return float4(-v.heat, p.image.sample(s).gb, 0.5); }"""
    image = np.random.default_rng(0).random((8, 8, 3))
    baked = dv.bake(scene, obj, dv.Shader(source, image=dv.Texture(image, filter="nearest")), 8, samples=2)
    assert baked[..., 0] == pytest.approx(np.tile(-(np.arange(8) + 0.5) / 8, (8, 1)), abs=0.01)
    assert baked[..., 1:3] == pytest.approx(image[..., 1:], abs=1e-5)
    assert (baked[..., 3] == 0.5).all()


@pytest.mark.system
def test_normals_are_in_gltf_tangent_space_and_render_as_the_detail_does(renderer_for, tmp_path):
    scene, detail = dv.Scene(), dv.geometry.plane(2.2, 40)
    x, y, _ = detail.positions.T
    detail.positions = np.c_[x, y, 0.05 * np.sin(3 * x) + 0.1 * y**2 - 0.03]
    group = scene.add()
    fine, coarse = scene.add(detail, parent=group), scene.add(dv.geometry.plane(2))
    decoy = scene.add(dv.geometry.plane(2), position=(0, 0, 0.001))
    with Baker(scene) as baker:
        baked = baker.bake(coarse, "normal", 32, source=group)
        scene.remove(decoy)
        assert (baker.bake(coarse, "normal", 32).pixels == baked.pixels).all()
    x, y = texel_places(32, 2)
    expected = np.dstack([-0.15 * np.cos(3 * x), -0.2 * y, np.ones_like(x)])  # right, up and out
    expected /= np.linalg.norm(expected, axis=2, keepdims=True)
    assert baked.pixels * 2 - 1 == pytest.approx(expected, abs=0.01)

    coarse.geometry["uv1"] = coarse.geometry["uv"][:, ::-1]
    coarse.geometry["uv"] = coarse.geometry["uv"] * 3
    with Baker(scene) as baker:
        baked = baker.bake(coarse, "normal", 32)
    renderer, camera, frames = renderer_for(scene, (24, 24)), dv.Camera(height=1.8), []
    for shown in (fine, coarse, coarse):
        fine.visible, coarse.visible = shown is fine, shown is coarse
        frames.append(renderer.render(camera).pixels.astype(int))
        if shown is coarse:
            baked.apply(coarse)
    assert np.abs(frames[2] - frames[0]).max() <= 3 < 10 < np.abs(frames[1] - frames[0]).max()
    with pytest.warns(dv.ContentWarning, match="without hidden objects"):
        dv.save(scene, tmp_path / "coarse.glb")
    saved = renderer_for(dv.load(tmp_path / "coarse.glb"), (24, 24)).render(camera).pixels
    assert baked.uv == "uv1" and np.abs(saved - frames[0]).max() <= 3
