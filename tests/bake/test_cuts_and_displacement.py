"""Bakes meet caps, and surfaces where their shaders displace them."""

import pytest

import deltaview as dv

pytestmark = pytest.mark.system

MATTE = """import deltaview;
struct Inputs { float3 normal; }
struct Parameters {}
float4 shade(Inputs v, Parameters p, Shading s) { return float4(0.5 * diffuseLight(s, v.normal), 1); }"""
TILTED = """import deltaview;
struct Inputs {}
struct Parameters {}
float3 displace(Inputs v, Parameters p, Placing s) { return float3(0, 0, 0.2 * s.local.x - 1); }
float4 shade(Inputs v, Parameters p, Shading s) { return float4(0, 0, 0, 1); }"""


def test_light_bounces_off_a_cap_and_a_shader_without_albedo_as_off_any_face():
    scene, matte = dv.Scene(), dv.shaders.Lambert()
    scene.environment = "black"
    scene.add(dv.PointLight(intensity=3), position=(0, 0, 0.5))
    floor = scene.add(dv.geometry.plane(2), matte)
    block = scene.add(dv.geometry.box(2), matte, position=(0, 0, 2))

    def bounced():
        maps = [dv.bake(scene, floor, "lightmap", 4, samples=256, bounces=n) for n in (0, 1)]
        return maps[1] - maps[0]

    whole = bounced()
    block.scale, block.clip, block.cap = (1, 1, 1.25), (0, 0, 1, -1), True
    assert whole.min() > 0.1 and bounced() == pytest.approx(whole, rel=0.02)
    block.shaders = [dv.Shader(MATTE)]
    assert bounced() == pytest.approx(whole / 2, rel=0.02)


def test_a_displaced_object_is_baked_where_it_is_drawn():
    scene = dv.Scene()
    sheet = scene.add(dv.geometry.plane(2, 3), dv.Shader(TILTED))
    places = dv.bake(scene, sheet, "position", 8)
    assert places[..., 2] == pytest.approx(0.2 * places[..., 0] - 1, abs=1e-4)
    assert dv.bake(scene, sheet, "ao", 8, samples=16).min() == 1
    scene.add(dv.geometry.plane(200), position=(0, 0, -0.5))
    assert dv.bake(scene, sheet, "ao", 8, samples=64).max() < 0.1
