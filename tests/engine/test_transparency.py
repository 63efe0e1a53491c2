import numpy as np
import pytest
from grids import grid
from pictures import FLAT, difference, quad
from PIL import Image

import deltaview as dv
from deltaview.geometry.colors import to_linear, to_srgb
from deltaview.shaders import Unlit


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("order", [1, -1])
def test_cells_of_mixed_alpha_in_either_order(renderer_for, samples, order):
    scene = dv.Scene(background="black")
    for z, colors in [(0, [(1, 0, 0, 1), (1, 0, 0, 0.5)]), (0.5, [(0, 0, 1, 0.5), (0, 0, 1, 1)])][::order]:
        cells = dv.geometry.plane(2, (2, 1))
        cells["color"] = dv.per_face(colors)
        scene.add(cells, Unlit(), position=(0, 0, z))
    pixels = renderer_for(scene, samples=samples).render(FLAT).pixels
    assert (pixels[:, 32:] == (0, 0, 255, 255)).all()
    assert np.abs(pixels[:, :32] - (187.5, 0, 187.5, 255)).max() < 1


def crossing_layers(size, samples, count=64, opacity=0.25):
    """Planes that cross each other, and their composite at the standard sample positions."""
    random, scene = np.random.default_rng(3), dv.Scene(background="black")
    planes, colors = random.uniform(-0.5, 0.5, (count, 3)), random.random((count, 4)) * (1, 1, 1, opacity)
    for plane, color in zip(planes, colors, strict=True):
        corners = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)], float)
        corners[:, 2] = corners @ plane
        scene.add(dv.Mesh(corners, [(0, 1, 2, 3)]), Unlit(color=color))
    offsets = (
        [(0.5, 0.5)] if samples == 1 else [(0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875)]
    )
    total = 0
    for dx, dy in offsets:
        x, y = np.meshgrid((np.arange(size) + dx) * 2 / size - 1, 1 - (np.arange(size) + dy) * 2 / size)
        light = np.zeros((size, size, 3))
        for layer in np.moveaxis(np.argsort(np.stack([x, y, x * 0 + 1], axis=-1) @ planes.T), -1, 0):
            light += (to_linear(colors[layer, :3]) - light) * colors[layer, 3:]
        total += light / samples
    return scene, np.rint(255 * to_srgb(total))


@pytest.mark.parametrize("samples", [1, 4])
def test_64_crossing_layers_match_a_numpy_composite(renderer_for, samples):
    scene, expected = crossing_layers(24, samples)
    assert np.abs(renderer_for(scene, (24, 24), samples).render(FLAT).pixels[..., :3] - expected).max() <= 1


def test_an_overflowing_pool_grows_then_tiles_before_the_next_update(renderer_for):
    scene, expected = crossing_layers(24, 1)
    renderer = renderer_for(scene, (24, 24))
    pool = renderer.engine.pool
    pool.capacity, pool.cap = 100, 5000
    pending = renderer.submit(dv.Camera(height=2, near=0, far=8))
    for obj in scene.objects:
        scene.remove(obj)
    assert not renderer.render(FLAT).pixels[..., :3].any()
    assert pool.bands > 1
    assert np.abs(pending.result().pixels[..., :3] - expected).max() <= 1


def test_only_translucent_scenes_pay(renderer_for):
    scene = dv.Scene()
    returns = """import deltaview; struct Inputs {}; struct Parameters {};
    float4 shade(Inputs v, Parameters p, Shading s)"""
    obj = scene.add(quad(), dv.Shader(returns + "{ return float4(s.position.xxx, 1); }"))
    renderer = renderer_for(scene)
    renderer.timing = True
    assert set(renderer.render(FLAT).stats.gpu_times).isdisjoint({"translucent", "composite"})
    scene.background = "black"
    obj.shaders = [dv.Shader(returns + "{ return float4(1, 1, 1, 0.5); }")]
    assert renderer.render(FLAT).pixels[9, 9, 0] == 188


def test_the_z_buffer_option_blends_in_the_order_of_ids(renderer_for):
    scene = dv.Scene(background="black")
    scene.add(quad(z=1), Unlit(color="red", opacity=0.5))
    scene.add(quad(z=0), Unlit(color="blue", opacity=0.5))
    assert renderer_for(scene).render(FLAT).pixels[9, 9].tolist() == [188, 0, 137, 255]
    assert renderer_for(scene, transparency="z-buffer").render(FLAT).pixels[9, 9].tolist() == [
        137,
        0,
        188,
        255,
    ]


def test_masks_and_sides(renderer_for):
    scene = dv.Scene(background="black")
    fading = quad(color=[(1, 1, 1, 0), (1, 1, 1, 1), (1, 1, 1, 1), (1, 1, 1, 0)])
    shader = scene.add(fading, Unlit(alpha_mode="mask", alpha_cutoff=0.25)).shaders[0]
    renderer = renderer_for(scene)
    masked = renderer.render(FLAT)
    assert masked.pixels[9, :, 0].tolist() == [0] * 16 + [255] * 48
    shader.side = "back"
    assert not renderer.render(FLAT).pixels[..., 0].any()
    assert difference(renderer.render(dv.Camera((0, 0, -4), height=2)), masked).any()


def test_a_transparent_background_is_saved_with_straight_alpha(renderer_for, tmp_path):
    scene = dv.Scene(background=(0, 0, 0, 0))
    scene.add(quad((0, 1)), Unlit(color="#c08040", opacity=0.4))
    renderer_for(scene).render(FLAT).save(tmp_path / "cut out.png")
    with Image.open(tmp_path / "cut out.png") as saved:
        assert np.asarray(saved)[9, [9, 50]].tolist() == [[0, 0, 0, 0], [0xC0, 0x80, 0x40, 102]]


def test_a_deep_list_of_crossing_layers_is_ordered_at_each_sample(renderer_for):
    scene, expected = crossing_layers(8, 4, count=300, opacity=0.05)
    assert np.abs(renderer_for(scene, (8, 8), 4).render(FLAT).pixels[..., :3] - expected).max() <= 1


@pytest.mark.parametrize(("count", "opacity"), [(64, 0.05), (65, 0.05), (3000, 0.05), (6000, 0.0005)])
def test_a_pile_of_points_matches_a_numpy_composite(renderer_for, count, opacity):
    random, scene = np.random.default_rng(count), dv.Scene(background="black")
    depths = random.permutation(count) / count
    colors = np.c_[depths, 1 - depths, random.random(count)]
    scene.add(dv.Points(np.c_[np.zeros((count, 2)), depths], color=colors), Unlit(opacity=opacity, size=2.5))
    weights = opacity * (1 - opacity) ** np.arange(count)
    expected = 255 * to_srgb(weights @ to_linear(colors[np.argsort(-depths)]))
    pixels = renderer_for(scene, (8, 8), 4).render(FLAT).pixels
    assert np.abs(pixels[3:5, 3:5, :3] - expected).max() <= 1 and (pixels[..., 3] == 255).all()


@pytest.mark.parametrize("transparency", ["exact", "z-buffer"])
@pytest.mark.parametrize("count", [5, 400])
def test_a_translucent_line_blends_once_at_its_joints_and_twice_where_two_cross(
    renderer_for, count, transparency
):
    scene, turns = dv.Scene(background="black"), np.linspace(0, 2 * np.pi, count, endpoint=False)
    ring = 0.6 * np.c_[np.cos(turns), np.sin(turns), 0 * turns]
    loop = np.c_[np.arange(count), np.roll(np.arange(count), -1)]
    lines = dv.Lines([*ring, (0, 0, 0), (-1, 0, 0)], [*loop, (count, count + 1)])
    scene.add(lines, Unlit(color="white", opacity=0.25, size=6))
    light = (
        renderer_for(scene, samples=4, transparency=transparency)
        .render(FLAT, ["linear"])
        .aovs["linear"][..., 0]
    )
    assert light[:, 26:].max() == pytest.approx(0.25, abs=0.002)
    assert light[:, :26].max() == pytest.approx(1 - 0.75**2, abs=0.002)
    scene.objects[0].shaders[0].opacity = 1
    solid = renderer_for(scene, samples=4).render(FLAT, ["linear"]).aovs["linear"][..., 0]
    assert np.abs(light - solid / 4)[:, 26:].max() < 0.002, "it has no gaps"


def star():
    turns = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    ends = np.c_[np.cos(turns), np.sin(turns), np.sin(3 * turns)]
    return dv.Lines([(0, 0, 0), *0.9 * ends], [(0, 1 + end) for end in range(100)])


@pytest.mark.parametrize("kind", ["grid", "star", pytest.param("section", marks=pytest.mark.system)])
def test_translucent_edges_blend_once_where_any_number_of_them_meet(renderer_for, kind):
    scene, wire = dv.Scene(background="black"), dv.shaders.Wireframe(color="white", size=3)
    geometry = {
        "grid": lambda: dv.geometry.plane(1.6, 4),
        "star": star,
        "section": lambda: dv.Cells(*grid(2)),
    }
    obj = scene.add(geometry[kind](), *[Unlit(color="black")] * (kind != "star"), wire)
    if kind == "section":
        obj.clip, obj.scale = (0, 0, -1, 0.3), 0.8
    renderer, camera = renderer_for(scene, samples=4), dv.Camera((0, 0, 1.3), fov=80)
    solid = renderer.render(camera, ["linear"]).aovs["linear"][..., 0]
    wire.opacity = 0.25
    light = renderer.render(camera, ["linear"]).aovs["linear"][..., 0]
    assert solid.sum() > 500 and np.abs(light - solid / 4).max() < 0.002
