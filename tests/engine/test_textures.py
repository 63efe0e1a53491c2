"""Textures on the device: shared arrays, uploads in pieces, mip levels, and memory that comes back."""

import numpy as np
import pytest
from pictures import FLAT, difference, fresh_frame, quad

import deltaview as dv
from deltaview.core.cache import texel_uploads
from deltaview.core.gpu import staging
from deltaview.shaders import PBR, Unlit

UV = [(0, 1), (1, 1), (1, 0), (0, 0)]


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8)


def add_tile(scene, index, side, image, shader=Unlit, **options):
    """Tiles fill `FLAT`'s view row by row, `side` to a row."""
    row, column = divmod(index, side)
    x, y = (
        (-1 + 2 * column / side, -1 + 2 * (column + 1) / side),
        (1 - 2 * (row + 1) / side, 1 - 2 * row / side),
    )
    return scene.add(quad(x, y, uv=UV), shader(color_map=image, **options))


def mosaic(images, side):
    return np.vstack([np.hstack(images[first : first + side]) for first in range(0, len(images), side)])


def assert_shows(renderer, expected):
    frame = renderer.render(FLAT)
    np.testing.assert_allclose(frame.pixels[..., :3], expected, atol=1)
    return frame


@pytest.fixture
def small_pieces(monkeypatch):
    """Returns the sizes of the staging buffers that are asked for."""
    sizes, take = [], staging.Staging.take
    for module in (staging, texel_uploads):
        monkeypatch.setattr(module, "PIECE", 8192)
    monkeypatch.setattr(staging.Staging, "take", lambda self, size: sizes.append(size) or take(self, size))
    return sizes


def test_textures_that_share_an_array_keep_their_own_texels(renderer_for):
    scene, images = dv.Scene(), [noise(i, 4, 4) for i in range(16)]
    tiles = [add_tile(scene, i, 4, image) for i, image in enumerate(images)]
    renderer = renderer_for(scene, (16, 16), tone_mapping="none")
    assert_shows(renderer, mosaic(images, 4))
    for i in (3, 4, 9):
        scene.remove(tiles[i])
        images[i] = noise(100 + i, 4, 4)
        add_tile(scene, i, 4, images[i])
    tiles[5].shaders[0].color_map.edit(1, 2, images[0][:2, :2])
    images[5][2:4, 1:3] = images[0][:2, :2]
    tiles[6].shaders[0].color_map.pixels = images[6].repeat(2, axis=0).repeat(2, axis=1)
    assert_shows(renderer, mosaic(images, 4))


def test_large_textures_are_staged_in_pieces(renderer_for, small_pieces):
    scene, images = dv.Scene(), [noise(i, 50, 50) for i in range(3)]
    images.append(noise(3, 100, 100)[::2, ::2])
    for i, image in enumerate([*images[:3], images[3].repeat(2, axis=0).repeat(2, axis=1)]):
        add_tile(scene, i, 2, image)
    assert_shows(renderer_for(scene, (100, 100), tone_mapping="none"), mosaic(images, 2))
    assert sum(small_pieces) > 60_000 and max(small_pieces) <= 8192


@pytest.mark.parametrize("shape", [(64, 64), (40, 52), (33, 64)])
def test_an_edit_reaches_every_mip_level(renderer_for, shape):
    scene = dv.Scene()
    texture = add_tile(scene, 0, 1, noise(0, *shape)).shaders[0].color_map
    renderers = [renderer_for(scene, (side, side)) for side in (32, 8, 2)]
    for renderer in renderers:
        renderer.render(FLAT)
    texture.edit(5, 3, np.full((9, 14, 3), 255, np.uint8))
    texture.edit(11, 7, noise(1, 6, 7))
    for renderer in renderers:
        assert not difference(renderer.render(FLAT), fresh_frame(renderer, FLAT)).any()


def test_an_aov_after_a_compute_pass_still_samples_the_shader_s_texture(renderer_for):
    scene = dv.Scene()
    add_tile(scene, 0, 1, np.uint8([[(255, 0, 0)]]), PBR)
    assert renderer_for(scene, (8, 8)).render(FLAT, ["albedo"]).aovs["albedo"][4, 4].tolist() == [1, 0, 0]
