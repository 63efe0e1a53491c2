"""Rays through alpha masks, against the rasteriser and a closed form."""

import numpy as np
import pytest
from bake.test_trace import SIZE, assert_rays_see_what_is_drawn, with_screen

import deltaview as dv

pytestmark = pytest.mark.system  # each variant is a pipeline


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


def test_a_roof_of_slats_occludes_by_the_share_that_they_cover():
    scene, slats = dv.Scene(), np.array([[(255, 255, 255, alpha) for alpha in (255, 0, 0, 0)]], np.uint8)
    floor = scene.add(dv.geometry.plane(2), dv.shaders.Lambert())
    texture = dv.Texture(slats, filter="nearest", transform=(1000, 0, 0, 0, 1, 0))
    roof = dv.shaders.PBR(color_map=texture, alpha_mode="mask")
    scene.add(dv.geometry.plane(100), roof, position=(0, 0, 1))
    assert np.mean(dv.bake(scene, floor, "ao", size=8, samples=128)) == pytest.approx(0.75, abs=0.02)
