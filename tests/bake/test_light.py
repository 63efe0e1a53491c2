"""Lightmaps against closed forms and against Cycles."""

import os

import numpy as np
import pytest

import deltaview as dv
from deltaview.geometry.colors import to_srgb
from deltaview.tools.bake import Baker
from deltaview.tools.bench.bake import BLENDER, in_cycles

SIZE = 8
Y, X = -(np.mgrid[:SIZE, :SIZE] + 0.5 - SIZE / 2) * (2 / SIZE) * [[[1]], [[-1]]]


def matte(color=(1, 1, 1)):
    return dv.shaders.Lambert(color=to_srgb(np.array(color, float)))


def dark_scene():
    """With a floor whose texels lie at `X` and `Y`."""
    scene = dv.Scene()
    scene.environment = "black"
    return scene, scene.add(dv.geometry.plane(2), matte())


def test_irradiance_under_a_point_light():
    scene, floor = dark_scene()
    scene.add(dv.PointLight("red", 7), position=(0.3, -0.2, 0.8))
    light = dv.bake(scene, floor, "lightmap", SIZE, samples=1)
    irradiance = 7 * 0.8 / ((X - 0.3) ** 2 + (Y + 0.2) ** 2 + 0.8**2) ** 1.5
    assert light[..., 0] * np.pi == pytest.approx(irradiance, rel=0.02)
    assert not light[..., 1:].any()


def test_the_shadow_of_a_wide_light_is_soft():
    scene, floor = dark_scene()
    scene.add(dv.AreaLight(intensity=1e4, width=100, height=1), position=(0, 0, 100))
    lit = dv.bake(scene, floor, "lightmap", SIZE, samples=64, bounces=0)
    scene.add(dv.geometry.plane(20), matte(), position=(10, 0, 2))
    shaded = dv.bake(scene, floor, "lightmap", SIZE, samples=256, bounces=0)

    def share(x):  # of a long strip, from its middle to x
        return np.arctan(x / 100) + x * 100 / (x**2 + 100**2)

    expected = (share(-50 * X) + share(50)) / (2 * share(50))
    assert (shaded / lit)[..., 0] == pytest.approx(expected, abs=0.03)


@pytest.mark.system
def test_the_sky_is_hidden_as_far_as_a_ball_is_opaque():
    scene, floor = dark_scene()
    scene.environment = "white"
    ball = scene.add(dv.geometry.sphere(1, (96, 48)), matte((0, 0, 0)), position=(0, 0, 1.5))
    expected = 1 - 1.5 / (X**2 + Y**2 + 1.5**2) ** 1.5
    assert dv.bake(scene, floor, "lightmap", SIZE, samples=400, bounces=0)[..., 1] == pytest.approx(
        expected, abs=0.02
    )
    shaded = dv.bake(scene, floor, floor.shaders[0], SIZE, shadows=True)
    assert shaded[..., 1] == pytest.approx(expected, abs=0.03)
    ball.shaders[0].opacity = 0.3
    through_both_walls = expected + (1 - expected) * 0.7**2
    assert dv.bake(scene, floor, "lightmap", SIZE, samples=1200, bounces=0)[..., 1] == pytest.approx(
        through_both_walls, abs=0.035
    )


@pytest.mark.parametrize("bounces", [0, 3])
def test_each_bounce_in_a_glowing_room_adds_its_share(bounces):
    scene, floor = dark_scene()
    source = """import deltaview;
    struct Inputs { float3 normal; }
    struct Parameters {}
    float3 albedo(Inputs v, Parameters p, Shading s) { return 0.5; }
    float4 shade(Inputs v, Parameters p, Shading s)
    { return float4(1 + 0.5 * diffuseLight(s, v.normal), 1); }"""
    floor.shaders = [glowing := dv.Shader(source)]
    scene.add(dv.geometry.box(5), glowing)
    expected = sum(0.5**bounce for bounce in range(bounces + 1))
    assert dv.bake(scene, floor, "lightmap", 4, samples=4, bounces=bounces) == pytest.approx(expected)


def test_a_closed_box_leaks_no_light():
    scene, box = dv.Scene(), dv.geometry.box(2)
    scene.environment = "white"
    turned = np.eye(4)
    turned[:3, :3] = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    inside = dv.Mesh(box.positions, box.faces[:, ::-1], normal=dv.per_face(-box["normal"]))
    room = scene.add(inside, matte(), transform=turned)
    for place in 3 * np.vstack([np.eye(3), -np.eye(3)]):
        scene.add(dv.PointLight(intensity=1e6, radius=0.3), position=place)
    with Baker(scene) as baker:
        assert baker.bake(room, "lightmap", 48, samples=8).pixels.max() == 0
        scene.add(dv.PointLight())
        assert baker.bake(room, "lightmap", 48, samples=1).pixels.min() > 0


@pytest.mark.system
def test_light_diffuses_through_thin_slabs_more_than_thick_ones():
    scene = dv.Scene()
    scene.environment = "black"
    scene.add(dv.DirectionalLight(intensity=np.pi, angle=0))
    slab = scene.add(dv.geometry.box((100, 100, 1)), matte())
    with Baker(scene) as baker:
        place = baker.bake(slab, "position", 16).pixels
        middle = (np.abs(place[..., :2]) < 40).all(axis=2)
        thin, thick = (baker.bake(slab, "subsurface", 16, samples=32, distance=d).pixels for d in (2, 0.25))
    lit, unlit = middle & (place[..., 2] > 0), middle & (place[..., 2] < 0)
    # A lossless slab of optical depth t lets through 0.704 at 0.5, and 4 / (3t + 4.26) once it is thick.
    assert (thin[unlit].mean(), thick[unlit].mean()) == pytest.approx((0.704, 4 / 16.26), abs=0.04)
    assert thick[lit].mean() + thick[unlit].mean() == pytest.approx(1, abs=0.05)


def test_a_frame_shows_the_lightmap_without_the_lights(renderer_for):
    scene, floor = dark_scene()
    other = scene.add(floor.geometry, floor.shaders[0], position=(5, 0, 0))
    lamp = scene.add(dv.PointLight(intensity=20), position=(0.3, 0, 1.5))
    renderer, camera = renderer_for(scene, (SIZE, SIZE)), dv.Camera(height=2)
    lit = renderer.render(camera, aovs=["linear"]).aovs["linear"]
    with Baker(scene) as baker:
        baker.bake(floor, "lightmap", SIZE, samples=1).apply(floor)
    scene.remove(lamp)
    assert renderer.render(camera, aovs=["linear"]).aovs["linear"] == pytest.approx(lit, rel=0.02)
    assert other.shaders[0].light_map is None


def cornell_box():
    """The positions, faces, UVs and colour of each part: the floor first, and the lamp last."""
    quad, block, grey = dv.geometry.plane(2), dv.geometry.box((0.6, 0.6, 1.1)), (0.73, 0.73, 0.73)
    x, y, one = *quad.positions.T[:2], np.ones(4)
    walls = [
        ((x, y, 0 * one), grey),
        ((x, -y, 2 * one), grey),
        ((x, one, y + 1), grey),
        ((-one, x, y + 1), (0.65, 0.05, 0.05)),
        ((one, -x, y + 1), (0.12, 0.45, 0.15)),
    ]
    parts = [(np.stack(xyz, axis=1), quad.faces, quad["uv"], color) for xyz, color in walls]
    corners = block.positions[block.faces.ravel()] + np.array([-0.3, 0.3, 0.6])  # apart, so that it is flat
    parts.append((corners, np.arange(24).reshape(6, 4), block["uv"], grey))
    return [*parts, (np.c_[0.3 * x, -0.3 * y, 1.999 * one], quad.faces, quad["uv"], (0, 0, 0))]


def cornell_lightmaps(samples):
    """Of the floor and the red wall."""
    scene, parts = dv.Scene(), cornell_box()
    scene.environment = "black"
    objects = [scene.add(dv.Mesh(points, faces, uv=uv), matte(color)) for points, faces, uv, color in parts]
    scene.add(dv.AreaLight(intensity=15, width=0.6, height=0.6), position=(0, 0, 1.999))
    with Baker(scene) as baker:
        return np.array([baker.bake(objects[i], "lightmap", 16, samples=samples).pixels for i in (0, 3)])


CYCLES_MEANS = [[0.3152, 0.3118, 0.2848], [0.3747, 0.3646, 0.3424]]
"""Of those maps, from Blender 4.2."""


def test_a_cornell_box_has_the_means_that_cycles_gave():
    assert cornell_lightmaps(32).mean(axis=(1, 2)) == pytest.approx(np.array(CYCLES_MEANS), rel=0.05)


@pytest.mark.system
def test_a_cornell_box_agrees_with_cycles():
    if not os.environ.get(BLENDER):
        pytest.skip(f"{BLENDER} is not set")
    parts = [dict(zip(("positions", "faces", "uv", "color"), part, strict=True)) for part in cornell_box()]
    parts[-1]["emitted"] = 15
    (theirs, _), ours = in_cycles(parts, [0, 3], "lightmap", 16, 512), cornell_lightmaps(256)
    assert theirs.mean(axis=(1, 2)) == pytest.approx(np.array(CYCLES_MEANS), rel=0.01)
    assert ours.mean(axis=(1, 2)) == pytest.approx(theirs.mean(axis=(1, 2)), rel=0.05)
    assert np.abs(ours - theirs).mean() < 0.05 * theirs.mean()
