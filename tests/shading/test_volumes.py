"""Volumes against Beer's law, alone and with surfaces inside them."""

import numpy as np
import pytest
from floor import radiance
from pictures import FLAT, difference, quad

import deltaview as dv

RED, GREEN, BLUE = np.eye(3)
SWELLING = """import deltaview;
struct Parameters { float strength; }
float4 medium(Parameters p, Voxel v) { return float4(1, 0, 0, p.strength * v.uvw.z * v.uvw.z); }"""


def smoke(values=((([1.0],),)), **parameters):
    """Red, in a unit box in front of blue."""
    scene = dv.Scene(background="blue")
    shader = dv.shaders.RayMarch(values, ["red", "red"], (0, 1), density=2, **parameters)
    return scene, scene.add(dv.geometry.box(1), shader)


def through(length, behind):
    return pytest.approx(RED + (behind - RED) * np.exp(-2 * length), abs=4e-3)


def test_light_fades_with_the_length_of_its_path(renderer_for):
    scene, box = smoke()
    renderer = renderer_for(scene, (65, 65))
    light = radiance(renderer)
    assert light[32, 32] == through(1, BLUE) and (light[32, 10] == BLUE).all()
    assert radiance(renderer, dv.Camera((2, 2, 2)))[32, 32] == through(3**0.5, BLUE)
    assert radiance(renderer, dv.Camera((0, 0, 0.25), near=1e-4))[32, 32] == through(0.75, BLUE)
    box.transform = [[0, 0, -0.5, 0], [0, 1, 0, 0], [0.25, 0, 0, 0], [0, 0, 0, 1]]
    assert radiance(renderer)[32, 32] == through(0.25, BLUE)
    box.transform, box.clip = np.eye(4), (0, 0, -1, 0.1)
    assert radiance(renderer)[32, 32] == through(0.6, BLUE)


def test_surfaces_inside_are_sorted_into_it_at_each_sample(renderer_for):
    scene, _ = smoke()
    wall = scene.add(quad((-1, 1 / 64), z=-0.25), dv.shaders.Unlit(color="black"))
    scene.add(quad(y=(0, 1), z=0.25), dv.shaders.Unlit(color="lime", opacity=0.5))
    renderer = renderer_for(scene, samples=4)
    light = radiance(renderer)
    assert light[40, 20] == through(0.75, 0 * RED)
    assert light[20, 20] == through(0.25, (GREEN + RED * (1 - np.exp(-1))) / 2)
    assert light[40, 32] == pytest.approx((light[40, 20] + light[40, 40]) / 2, abs=4e-3)
    assert renderer.pick(20, 40).object is wall


def mixed(*layers):
    """Even layers in front of blue, nearest first. Each is a length and densities of red and green."""
    light = BLUE
    for length, red, green in reversed(layers):
        color = (red * RED + green * GREEN) / (red + green)
        light = color + (light - color) * np.exp(-(red + green) * length)
    return pytest.approx(light, abs=4e-3)


@pytest.mark.parametrize("order", [1, -1])
def test_overlapping_volumes_mix_by_their_densities(renderer_for, order):
    scene, boxes = dv.Scene(background="blue"), {}
    for color, density in [("red", 1), ("lime", 3)][::order]:
        shader = dv.shaders.RayMarch([[[1.0]]], [color, color], (0, 1), density=density)
        boxes[color] = scene.add(dv.geometry.box(1), shader)
    renderer = renderer_for(scene, (65, 65), samples=4)
    assert radiance(renderer)[32, 32] == mixed((1, 1, 3))
    boxes["lime"].position = (0.25, 0, -0.3)
    for camera in (FLAT, dv.Camera()):
        assert radiance(renderer, camera)[32, 32] == mixed((0.3, 1, 0), (0.7, 1, 3), (0.3, 0, 3))
    assert radiance(renderer)[32, 20] == mixed((1, 1, 0))
    scene.add(quad(z=-0.1), dv.shaders.Unlit(color="blue"))
    boxes["red"].clip = (0, 0, -1, 0.4)
    assert radiance(renderer)[32, 32] == mixed((0.2, 1, 0), (0.3, 1, 3))


def test_overlapping_volumes_that_vary_match_a_fine_sum(renderer_for):
    scene, z = dv.Scene(background="blue"), np.linspace(-0.5, 0.5, 129)[1::2]
    waves = [np.sin(9 * z + np.linspace(shift, 3, 32)[:, None]) ** 4 for shift in (0, 2)]
    for color, wave in zip(("red", "lime"), waves, strict=True):
        values = dv.Volume(wave.T[:, None], filter="nearest")
        scene.add(dv.geometry.box(1), dv.shaders.RayMarch(values, [color, color], (0, 1), density=12))
    light = radiance(renderer_for(scene))[32, 16:48]
    for column, red, green in zip(light, *(12 * wave[:, ::-1] for wave in waves), strict=True):
        expected = mixed(*zip([1 / 64] * 64, red, green, strict=True)).expected
        assert np.abs(column - expected).max() < 0.025


def test_voxels_are_laid_out_as_z_y_x_and_an_edit_uploads_its_block(renderer_for):
    volume = dv.Volume(np.full((4, 2, 2), np.nan), filter="nearest")
    renderer = renderer_for(smoke(volume)[0])
    assert (radiance(renderer) == BLUE).all()
    volume.edit(1, 0, 3, [[[0.5]]])
    frame = renderer.render(FLAT, aovs=["linear"])
    light = frame.aovs["linear"][..., :3]
    assert dict(frame.stats.uploaded) == {"texture": 4}
    assert (
        light[40, 40] == through(0.5 * 0.25, BLUE)
        and (light[:32] == BLUE).all()
        and (light[:, :32] == BLUE).all()
    )


def test_a_users_volume_shader_is_integrated(renderer_for):
    scene, box = smoke()
    box.shaders = [dv.Shader(SWELLING, strength=3)]
    renderer = renderer_for(scene)
    assert radiance(renderer)[32, 32] == through(0.5, BLUE)
    box.geometry = dv.Instances(box.geometry, [(0, 0, 0)])
    with pytest.raises(dv.Error, match="belongs on a whole mesh"):
        renderer.render(FLAT)
    box.geometry = dv.geometry.plane(1, 80)
    with pytest.raises(dv.Error, match="at most 8,192 triangles"):
        renderer.render(FLAT)


def test_values_far_from_zero_keep_their_digits(renderer_for):
    steps, far = np.linspace(0, 1, 8).reshape(1, 1, 8), 1.7e9
    scene, volume = dv.Scene(), dv.Volume(steps)
    shader = dv.shaders.RayMarch(volume)
    scene.add(dv.geometry.box(1.5), shader)
    renderer = renderer_for(scene, (32, 32))
    near = renderer.render(FLAT)
    volume.values = steps + far
    assert difference(renderer.render(FLAT), near).max() <= 1 and shader.limits == (far, far + 1)
    assert (volume.values == steps + far).all()
    shader.range = (far, far + 1)
    assert difference(renderer.render(FLAT), near).max() <= 1
    volume.edit(0, 0, 0, [[[far + 0.001]]])
    assert renderer.render(FLAT).stats.uploaded == {"texture": 4} and volume.values[0, 0, 0] == far + 0.001

    volume.values, shader.range = np.full((1, 1, 8), np.nan), None
    volume.edit(0, 0, 0, steps - far)
    assert difference(renderer.render(FLAT), near).max() <= 1 and shader.limits == (-far, 1 - far)
    volume.values = steps
    assert not difference(renderer.render(FLAT), near).any()
