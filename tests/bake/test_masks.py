"""Rays through alpha, and the holes that shaders cut, against the rasteriser and a closed form."""

import numpy as np
import pytest
from bake.test_trace import SIZE, assert_rays_see_what_is_drawn, with_screen
from pictures import FLAT, difference, fresh_frame, quad

import deltaview as dv

pytestmark = pytest.mark.system  # each variant is a pipeline


OWN = """import deltaview;
struct Inputs { [Default(1)] float share; }
struct Parameters { [Default(1)] float radius; }
float4 shade(Inputs v, Parameters p, Shading s) { %s }"""


def blotches(seed, shape=(3, 5)):
    image = np.full((*shape, 4), 255, np.uint8)
    image[..., 3] = (
        np.random.default_rng(seed).permutation(np.linspace(0, 255, image[..., 3].size)).reshape(shape)
    )
    return image


@pytest.mark.parametrize(("wrap", "filter"), [("repeat", "linear"), (("mirror", "clamp"), "nearest")])
def test_rays_pass_where_a_mask_cuts_holes(renderer_for, wrap, filter):
    scene, transform = dv.Scene(), (2.3, 0.2, -0.7, 0.1, 1.6, -0.3)
    texture = dv.Texture(blotches(0), wrap=wrap, filter=filter, mipmaps=False, transform=transform)
    shader, mesh = dv.shaders.Unlit(color_map=texture, alpha_mode="mask"), dv.geometry.plane(4, 2)
    obj = scene.add(mesh, shader)
    screen, renderer = with_screen(scene), renderer_for(scene, (SIZE, SIZE))
    seen = []

    def check():
        seen.append(assert_rays_see_what_is_drawn(renderer, screen, renderer_for)[..., 1] == obj.id)
        assert len(seen) == 1 or (seen[-1] != seen[-2]).sum() > 8

    check()
    shader.alpha_cutoff = 0.3
    check()
    shader.color = (1, 1, 1, 0.6)
    check()
    renderer.render(dv.Camera())
    texture.edit(0, 1, np.zeros((1, 4, 4), np.uint8))
    copied = 0 if renderer.engine.device.indexes_textures else 8  # rays then read the texture itself
    assert renderer.render(dv.Camera()).stats.uploaded["ray_masks"] == copied
    check()
    texture.pixels = blotches(1, (4, 9)) / 255
    check()
    mesh["uv"] = dv.per_corner(np.random.default_rng(2).uniform(0, 0.6, (16, 2)))
    check()
    mesh["color"] = dv.per_face([(1, 1, 1, alpha) for alpha in (1, 0, 0, 1)])
    check()
    obj.geometry = dv.Instances(mesh, [(-2, 0, 0), (2, 0, 0)], color=[(1, 1, 1, 0), (1, 1, 1, 1)])
    check()
    shader.alpha_mode = "opaque"
    check()
    assert not renderer.engine.cache.tlas._masks._planes
    shader.alpha_mode = "mask"
    check()


@pytest.mark.parametrize(
    ("cut", "mode"), [("if (is_hole) discard; return 1;", "auto"), ("return is_hole ? 0 : 1;", "mask")]
)
def test_rays_pass_through_the_holes_that_a_shader_computes(renderer_for, cut, mode):
    cut = cut.replace("is_hole", "length(s.position.xy) < p.radius + s.time")
    scene, shader, mesh = dv.Scene(), dv.Shader(OWN % cut, alpha_mode=mode), dv.geometry.plane(3, 2)
    obj = scene.add(mesh, shader)
    screen, renderer = with_screen(scene), renderer_for(scene, (SIZE, SIZE))
    for edit in (
        lambda: None,
        lambda: setattr(shader, "radius", 0.5),
        lambda: setattr(scene, "time", 0.8),
        lambda: mesh.append([(-2, -2, -1), (2, -2, -1), (0, 2, -1)], [(9, 10, 11)]),
        lambda: scene.add(dv.Instances(dv.geometry.box(), [(-1, 0, 1), (1, 1, 1)]), shader),
        lambda: scene.remove(obj),
    ):
        edit()
        assert_rays_see_what_is_drawn(renderer, screen, renderer_for)
    screen.visible = False
    renderer.render(dv.Camera())
    assert not renderer.engine.cache.tlas._micromaps


def slats():
    alphas = np.array([[(255, 255, 255, alpha) for alpha in (255, 0, 0, 0)]], np.uint8)
    return dv.Texture(alphas, filter="nearest", transform=(1000, 0, 0, 0, 1, 0))


ROOFS = {  # each with the share of the sky that it lets through
    "mask": (lambda: dv.shaders.PBR(color_map=slats(), alpha_mode="mask"), 0.75),
    "blended": (lambda: dv.shaders.PBR(color_map=slats(), opacity=0.6), 0.85),
    "glass": (lambda: dv.shaders.PBR(transmission=1, roughness=0), 0.96),  # Fresnel's 4% at an index of 1.5
    "computed": (lambda: dv.Shader(OWN % "return float4(1, 1, 1, v.share * v.share);", opacity=0.8), 0.8),
}


@pytest.mark.parametrize("name", ROOFS)
def test_a_roof_occludes_by_the_share_of_light_that_it_stops(name):
    scene, (shader, passed) = dv.Scene(), ROOFS[name]
    floor = scene.add(dv.geometry.plane(2), dv.shaders.Lambert())
    roof = scene.add(dv.geometry.plane(100), shader(), position=(0, 0, 1))
    roof.geometry["share"] = 0.5
    assert np.mean(dv.bake(scene, floor, "ao", size=8, samples=128)) == pytest.approx(passed, abs=0.015)


def test_shaders_that_discard_and_take_derivatives_are_baked_and_give_light():
    scene = dv.Scene()
    scene.environment = "black"
    floor = scene.add(dv.geometry.plane(2), dv.shaders.Lambert())
    slopes = """clip(s.position.x);
    return float4(ddx(s.position).x, ddy(s.position.y), fwidth(s.position.xy * 3).y, 1);"""
    baked = dv.bake(scene, floor, dv.Shader(OWN % slopes), (8, 4))
    assert not baked[:, :4].any() and np.allclose(baked[:, 4:], (2 / 8, -2 / 4, 3 * 2 / 4, 1), atol=1e-3)

    glow = """if (frac(s.position.x * 50) < 0.25) discard;
    return float4(abs(normalize(cross(ddx(s.position), ddy(s.position)))), 1);"""
    scene.add(dv.geometry.plane(100), dv.Shader(OWN % glow), position=(0, 0, 5))
    light = dv.bake(scene, floor, "lightmap", 8, samples=128, bounces=0)
    assert light.mean(axis=(0, 1)) == pytest.approx((0, 0, 0.75), abs=0.025)


REACTIVE = """import deltaview;
import deltaview.trace;
struct Inputs {}
struct Parameters { float edge; }
float4 shade(Inputs v, Parameters p, Shading s)
{
    bool isLit = diffuseLight(s, float3(0, 0, 1)).g > 1;
    if (isLit || s.position.y > p.edge || anyHit(leaving(s, float3(8, 0, 1))))
        discard;
    return 1;
}"""


@pytest.mark.usefixtures("damage_tracked_on_any_device")
def test_picks_and_shadows_follow_holes_that_rays_and_lights_decide(renderer_for):
    scene = dv.Scene()
    floor = scene.add(quad(z=-0.1), dv.shaders.Lambert())
    sheet = scene.add(quad(), dv.Shader(REACTIVE, edge=9))
    blocker = scene.add(quad((7, 8), z=1), dv.Shader(REACTIVE, edge=0))  # rays read its micromap
    lamp = dv.PointLight(intensity=0, range=0.6)
    scene.add(lamp, position=(0.5, 0.5, 0.3))
    scene.add(dv.DirectionalLight(intensity=1, shadows=True))
    renderer = renderer_for(scene, (32, 32))

    def check(*holes):
        """By the quarters of the picture, from the top left."""
        shown = [renderer.pick(x, y, 0).object for y in (8, 24) for x in (8, 24)]
        assert shown == [floor if quarter in holes else sheet for quarter in range(4)]
        assert not difference(renderer.render(FLAT), fresh_frame(renderer, FLAT)).any()

    renderer.render(FLAT)
    check(2)
    blocker.shaders[0].edge = 9
    check(0, 2)
    blocker.position = (1, -1, 0)
    check(3)
    lamp.intensity = 10
    check(1, 3)
