"""Energy in the PBR model, and environments."""

import numpy as np
import pytest
from floor import dark_room, radiance, shining_from
from pictures import FLAT, quad

import deltaview as dv
from deltaview.errors import FileError
from deltaview.geometry.colors import to_srgb

PBR = dv.shaders.PBR
ROUGHNESSES = (0, 0.3, 0.6, 1)


def directions(rows):
    """Of the texels of a panorama, and their solid angles."""
    polar, around = np.meshgrid(
        (np.arange(rows) + 0.5) * np.pi / rows,
        (np.arange(2 * rows) + 0.5) * np.pi / rows - np.pi,
        indexing="ij",
    )
    unit = np.stack([np.sin(polar) * np.sin(around), np.cos(polar), -np.sin(polar) * np.cos(around)], axis=-1)
    return unit, np.sin(polar) * (np.pi / rows) ** 2


def ball(shader, environment):
    scene = dv.Scene(background="black")
    scene.add(dv.geometry.sphere(), shader)
    scene.environment = environment
    return scene


@pytest.fixture(scope="module")
def slope():
    """Red grows along x, green along y and blue along z."""
    return dv.Environment(0.5 + 0.5 * directions(32)[0])


def test_white_materials_vanish_in_a_white_furnace(renderer_for):
    shader = PBR(clearcoat=1e-6, sheen_color=(1e-6,) * 3, ior=1.51)
    scene = ball(shader, "white")
    scene.background = "white"
    renderer = renderer_for(scene)
    for layers in ({}, {"clearcoat": 1, "clearcoat_roughness": 0.4}, {"sheen_color": "white", "ior": 2.4}):
        for metallic in (0, 0.5, 1):
            for roughness in ROUGHNESSES:
                for name, value in {"metallic": metallic, "roughness": roughness, **layers}.items():
                    setattr(shader, name, value)
                assert np.abs(radiance(renderer) - 1).max() < 0.01
    shader.color = (0.5, 0.5, 0.5)
    assert radiance(renderer)[32, 32, 0] < 0.6


def test_a_furnace_of_lights_agrees_with_one_of_environment(renderer_for):
    """The lobe that lights see is summed here, so this checks the fit that gives back its lost energy."""
    shader, count = PBR(), 250
    scene = dark_room(shader)
    heights = (np.arange(count) + 0.5) / count
    for turn, z in zip(np.arange(count) * 2.39996, heights, strict=True):
        across = np.sqrt(1 - z * z)
        light = dv.DirectionalLight(intensity=2 * np.pi / count, angle=0)
        scene.add(light, transform=shining_from(across * np.cos(turn), across * np.sin(turn), z))
    renderer = renderer_for(scene, (2, 2))
    for shader.metallic in (0, 1):
        for shader.roughness in (0.6, 0.8, 1):
            for position in ((0, 0, 3), (0, -2, 2), (0, -3, 1)):
                camera = dv.Camera(position=position, fov=1)
                assert radiance(renderer, camera).mean() == pytest.approx(1, abs=0.035)


def test_a_highlight_is_as_bright_as_ggx_says(renderer_for):
    scene = dark_room(PBR(color="black", roughness=0.4))
    scene.add(dv.DirectionalLight(intensity=1, angle=0))
    assert radiance(renderer_for(scene))[32, 32, 0] == pytest.approx(0.04 / (4 * np.pi * 0.4**4), rel=0.01)


def test_glass_shows_what_is_behind_it_even_as_a_file_calls_it_opaque(renderer_for):
    scene = dark_room(PBR(transmission=1, roughness=0, alpha_mode="opaque"))
    scene.background, scene.environment = "white", "black"
    assert radiance(renderer_for(scene))[32, 32] == pytest.approx(0.96, abs=0.01)


@pytest.mark.system
def test_glass_tints_what_is_behind_it(renderer_for):
    color, wall = np.array([1, 0.5, 0.1]), np.array([0.8, 1, 0.6])
    glass = PBR(color=to_srgb(color), transmission=1, roughness=0, specular=0)
    scene = dark_room(glass)
    behind = scene.add(quad(z=-1), dv.shaders.Unlit(color=to_srgb(wall)))
    renderer = renderer_for(scene)

    def shows(expected):
        return radiance(renderer)[32, 32] == pytest.approx(expected, abs=6e-3)

    assert shows(color * wall)
    second = scene.add(quad(z=0.5), glass)
    assert shows(color * color * wall)
    second.visible, glass.opacity = False, 0.5
    assert shows((1 + color) / 2 * wall)
    glass.opacity, behind.visible = 1, False
    scene.environment = dv.Environment(to_srgb(wall), background=True)
    assert shows(color * wall)
    behind.visible, scene.atmosphere = True, dv.shaders.Fog(color="white", density=0.2)
    near, between = np.exp(-0.2 * 4), np.exp(-0.2)
    assert shows(1 - near + near * color * (1 - between + between * wall))


def test_a_light_map_stands_for_diffuse_light(renderer_for):
    scene = dark_room(dv.shaders.Lambert(light_map=np.full((2, 2, 3), 0.25), light_map_intensity=2))
    scene["floor"].geometry["uv"] = np.zeros((4, 2))
    assert np.allclose(radiance(renderer_for(scene)), 0.5)


def test_a_panorama_lights_matte_and_mirrors_in_closed_form(renderer_for, slope):
    shader = PBR(specular=0)
    scene = ball(shader, slope)
    renderer = renderer_for(scene)
    aovs = renderer.render(FLAT, aovs=["normal"]).aovs
    seen = aovs["normal"][..., 2] > 0.3
    normal = aovs["normal"][seen]
    assert np.abs(radiance(renderer)[seen] - (0.5 + normal / 3)).max() < 0.005
    shader.metallic, shader.roughness = 1, 0
    assert np.abs(radiance(renderer)[seen] - (0.5 + normal * normal[:, 2:] - [0, 0, 0.5])).max() < 0.02


def test_the_background_shows_the_panorama_turned_and_upright(renderer_for, slope):
    scene = dv.Scene()
    scene.environment = slope
    renderer = renderer_for(scene, (3, 3))

    def seen(*towards):
        return radiance(renderer, dv.Camera((0, 0, 0), towards, up=(1, 2, 3)))[1, 1] * 2 - 1

    slope.background = True
    assert seen(0.6, 0, -0.8) == pytest.approx((0.6, 0, -0.8), abs=0.01)
    slope.rotation = 90
    assert seen(-1, 0, 0) == pytest.approx((0, 0, -1), abs=0.01)
    slope.rotation, scene.up = 0, "z"
    assert seen(0, 0.6, 0.8) == pytest.approx((0, 0.8, -0.6), abs=0.01)
    slope.intensity = 0.5
    assert "texture" not in renderer.render(FLAT).stats.uploaded
    slope.intensity, slope.background, scene.environment = 1, False, None
    assert renderer.gpu_bytes == 0


def test_blurring_matches_a_direct_sum_and_keeps_a_suns_power():
    from deltaview.core.scene.panorama import blurred

    sky, (unit, solid) = np.zeros((512, 1024, 3), np.float32), directions(512)
    sky[100, 300] = 1e6
    copies, (coarse, area) = blurred(sky)[..., 0].reshape(6, 128, 256), directions(128)
    power = 1e6 * solid[100, 300]
    assert (copies * area).sum(axis=(1, 2)) == pytest.approx([power] * 6, rel=0.02)
    assert np.abs(copies[-1] - power / np.pi * (coarse @ unit[100, 300]).clip(0)).max() < 0.02 * power / np.pi


def test_hdr_and_exr_files_are_read(tmp_path):
    import OpenEXR

    from deltaview.core.scene.panorama import radiance_of

    rgbe = np.array([[[128, 64, 0, 131]] * 5 + [[200, 10, 30, 126]] * 3, [[0, 0, 0, 0]] * 8], np.uint8)
    expected = rgbe[..., :3] * 2.0 ** (rgbe[..., 3:] - 136.0)
    header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 8\n"
    runs = b"".join(b"\2\2\0\x08" + b"".join(bytes([133, p[0], 3, *p[5:]]) for p in row.T) for row in rgbe)
    (tmp_path / "flat.hdr").write_bytes(header + rgbe.tobytes())
    (tmp_path / "runs.HDR").write_bytes(header + runs)
    OpenEXR.File({}, {"RGB": expected.astype(np.float32)}).write(str(tmp_path / "sky.exr"))
    for name in ("flat.hdr", "runs.HDR", "sky.exr"):
        assert (radiance_of(tmp_path / name) == expected).all()
    (tmp_path / "cut.hdr").write_bytes(header + runs[:-9])
    (tmp_path / "text.hdr").write_text("hello")
    (tmp_path / "text.exr").write_text("hello")
    scene = dv.Scene()
    before = scene.environment
    for name in ("cut.hdr", "text.hdr", "text.exr", "missing.exr", "missing.png", "missing.jp2"):
        with pytest.raises(FileError, match=name):
            scene.environment = str(tmp_path / name)
    assert scene.environment is before
    assert np.isfinite(radiance_of(np.array([[np.inf, np.nan, -1.0]]))).all()
