"""Lights against their closed forms, and what changing them costs."""

import pickle

import numpy as np
import pytest
from floor import FLOOR, dark_room, irradiance, radiance, shining_from
from pictures import FLAT, difference, pipelines_of, quad

import deltaview as dv

AT = np.array([0.2, -0.1, 0.8])
DISTANCE = np.linalg.norm(FLOOR - AT, axis=-1)
COSINE = AT[2] / DISTANCE
STRIPES = """import deltaview;
struct Parameters { float edge; }
float3 illuminate(Parameters p, Emission e) { return e.local.x > p.edge ? 1 : 0.25; }"""


def close(measured, expected):
    return np.allclose(measured, expected, rtol=3e-3, atol=2e-3)


def test_each_kind_of_light_follows_its_formula(renderer_for):
    scene = dark_room()
    lights = [
        dv.DirectionalLight(intensity=2),
        dv.PointLight(intensity=3, range=1.5),
        dv.SpotLight(intensity=3, inner=20, outer=40),
        dv.AreaLight(intensity=5, width=0.6, height=1.2),
    ]
    objects = [scene.add(light, position=AT) for light in lights]
    objects[0].transform = shining_from(3, 0, 4) @ np.diag([5, 5, 5, 1])
    inner, outer = np.cos(np.radians([20, 40]))
    steps = (np.arange(24) + 0.5) / 24 - 0.5
    points = AT + np.array([(0.6 * u, 1.2 * v, 0) for u in steps for v in steps])
    squares = ((FLOOR[:, :, None] - points) ** 2).sum(axis=-1)
    expected = [
        2 * 0.8,
        3 * COSINE / DISTANCE**2 * np.clip(1 - (DISTANCE / 1.5) ** 4, 0, 1),
        3 * COSINE / DISTANCE**2 * np.clip((COSINE - outer) / (inner - outer), 0, 1) ** 2,
        5 * 0.72 * (AT[2] ** 2 / squares**2).mean(axis=-1),
    ]
    renderer = renderer_for(scene)
    assert close(irradiance(renderer), sum(expected))
    for shown, alone in zip(objects, expected, strict=True):
        for obj in objects:
            obj.visible = obj is shown
        assert close(irradiance(renderer), alone)
    objects[3].transform = shining_from(0, 1e-3, -1) + np.outer([*AT, 0], [0, 0, 0, 1])
    assert not irradiance(renderer).any(), "an area light has one side"


def test_a_light_is_exact_at_map_coordinates_and_follows_its_parent(renderer_for):
    scene, far = dark_room(), np.array([500000.3, 5000000.7, 2000])
    scene.add(dv.PointLight("#ff8000", 3), position=AT, parent=scene["floor"])
    scene["floor"].position = far
    camera = dv.Camera.orthographic(position=far + np.array([0, 0, 4]), target=far, height=2)
    expected = (3 * COSINE / DISTANCE**2 / np.pi)[..., None] * [1, 0.2159, 0]
    assert close(radiance(renderer_for(scene), camera), expected)


def test_the_rig_follows_the_camera_until_the_scene_has_a_light(renderer_for):
    scene = dv.Scene()
    scene.add(dv.geometry.sphere(), dv.shaders.Lambert())
    renderer = renderer_for(scene)
    front, back = (radiance(renderer, dv.Camera(position=(0, 0, z))) for z in (3, -3))
    assert np.abs(front - back).mean() < 1e-3
    assert 0.9 < front.max() < 1, "white uses the range, and does not clip"
    light = scene.add(dv.PointLight(intensity=0))
    assert radiance(renderer, dv.Camera(position=(0, 0, 3))).max() < 0.45
    scene.remove(light)
    assert (radiance(renderer, dv.Camera(position=(0, 0, 3))) == front).all()


def test_editing_a_light_uploads_only_lights(renderer_for):
    scene = dark_room()
    lamp = scene.add(dv.PointLight(intensity=1), position=AT)
    renderer = renderer_for(scene)
    before = renderer.render(FLAT)
    assert not renderer.stale and not renderer.render(FLAT).stats.uploaded
    lamp.fixture.intensity, used = 0.5, pipelines_of(renderer)
    assert renderer.stale
    frame = renderer.render(FLAT)
    assert set(frame.stats.uploaded) == {"lights"} and pipelines_of(renderer) == used
    assert difference(before, frame).any()
    scene["floor"].position = (0, 0, -1)
    assert set(renderer.render(FLAT).stats.uploaded) == {"transform"}


def test_copies_of_a_scene_keep_its_lights(renderer_for):
    scene, outer = dark_room(), dv.Scene()
    scene.add(dv.PointLight(intensity=3), position=AT)
    outer.environment = None
    outer.add(scene)
    for copy in (outer, pickle.loads(pickle.dumps(scene))):
        assert close(irradiance(renderer_for(copy)), 3 * COSINE / DISTANCE**2)


def test_light_shaders_and_fog_are_linked_into_surfaces(renderer_for, tmp_path):
    (path := tmp_path / "stripes.slang").write_text(STRIPES)
    scene = dark_room()
    shaders = dv.Shader(path, edge=0.25), dv.Shader(path, edge=-0.5)
    for shader in (*shaders, None):
        scene.add(dv.DirectionalLight(intensity=1, shader=shader))
    scene.atmosphere = fog = dv.shaders.Fog(color="white", density=0.2, start=1)
    renderer, camera = renderer_for(scene), dv.Camera.orthographic(position=(0, 0, 4), height=2)

    def expected(dim):
        light = 1 + sum(np.where(FLOOR[..., 0] > shader.edge, 1, dim) for shader in shaders)
        return 1 + (light / np.pi - 1) * np.exp(-fog.density * 3)

    assert close(radiance(renderer, camera)[..., 0], expected(0.25))
    shaders[0].edge, fog.density = 0.5, 0.1
    used, stats = pipelines_of(renderer), renderer.render(camera, aovs=["linear"]).stats
    assert set(stats.uploaded) == {"parameters"} and pipelines_of(renderer) == used
    path.write_text(STRIPES.replace("0.25", "0.125"))
    assert close(radiance(renderer, camera)[..., 0], expected(0.125))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dv.PointLight(intensity=-1), "intensity must be at least 0"),
        (lambda: dv.PointLight(range=0), "range must be above 0"),
        (lambda: dv.SpotLight(outer=120), "outer must be from 0 to 90"),
        (lambda: dv.AreaLight(color="blurple"), "blurple"),
        (lambda: dv.DirectionalLight(shadows="no"), "shadows must be True or False"),
        (lambda: setattr(dv.PointLight(), "colour", "red"), "did you mean 'color'"),
        (lambda: dv.PointLight(shader=dv.shaders.Lambert()), "defines `illuminate`"),
        (lambda: setattr(dv.Scene(), "atmosphere", dv.shaders.Lambert()), "defines `atmosphere`"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(dv.Error, match=message):
        make()


def test_a_scene_that_cannot_be_lit_says_why_and_recovers(renderer_for):
    scene = dark_room()
    renderer = renderer_for(scene)
    misplaced = scene.add(quad(), dv.shaders.Fog())
    with pytest.raises(dv.Error, match=r"belongs in scene\.atmosphere"):
        renderer.render(FLAT)
    scene.remove(misplaced)
    lights = [scene.add(dv.PointLight(intensity=3 / 256), position=AT) for _ in range(257)]
    with pytest.raises(dv.Error, match="257 lights, and 256"):
        renderer.render(FLAT)
    scene.remove(lights[0])
    assert close(irradiance(renderer), 3 * COSINE / DISTANCE**2)
