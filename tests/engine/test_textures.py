"""Textures on the device: shared arrays, uploads in pieces, mip levels, and memory that comes back."""

import gc
import weakref

import numpy as np
import pytest
from pictures import FLAT, difference, fresh_frame, quad
from PIL import Image

import deltaview as dv
from deltaview.core.cache import texel_uploads, transfer
from deltaview.core.gpu import staging
from deltaview.core.gpu.resources import Buffer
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
    for module in (staging, texel_uploads, transfer):
        monkeypatch.setattr(module, "PIECE", 8192)
    monkeypatch.setattr(
        staging.Staging, "take", lambda self, n, *rest: sizes.append(n) or take(self, n, *rest)
    )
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


def test_small_rgb_images_are_copied_and_show_before_and_after_the_host_reads_them(renderer_for):
    scene, images = dv.Scene(), [noise(seed, 16, 16) for seed in range(4)]
    given = [images[0].copy(), np.asfortranarray(images[1]), images[2][::-1].copy()[::-1], images[3].copy()]
    textures = [add_tile(scene, i, 2, image).shaders[0].color_map for i, image in enumerate(given)]
    given[0][:] = 0
    assert np.array_equal(textures[1].pixels, np.dstack([images[1], np.full((16, 16), 255)]))
    renderer = renderer_for(scene, (32, 32), samples=1)
    assert assert_shows(renderer, mosaic(images, 2)).stats.uploaded["texture"] == 4 * 16 * 16 * 4
    images[1], images[2][3:5, 1:4] = noise(4, 16, 16), noise(5, 2, 3)
    textures[1].pixels = images[1]
    textures[2].edit(1, 3, images[2][3:5, 1:4])
    assert assert_shows(renderer, mosaic(images, 2)).stats.uploaded["texture"] == (16 * 16 + 6) * 4


def test_a_texture_goes_with_its_shader_and_no_later_one_inherits_it():
    shaders = [Unlit(color_map=noise(seed, 2, 2)) for seed in range(200)]
    textures = [weakref.ref(shader.color_map) for shader in shaders]
    with pytest.raises(dv.Error):
        Unlit(color_map=shaders[0].color_map, color="no colour")
    del shaders
    gc.collect()
    assert not any(texture() for texture in textures)
    assert all(shader.color_map is None for shader in [Unlit() for _ in range(500)])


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


@pytest.mark.parametrize("mode", ["auto", "blend", "mask"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_clear_texels_lend_no_colour(renderer_for, mode, dtype):
    """A yellow cut-out on yellow is invisible, magnified or minified, although its clear texels are black."""
    texels = np.zeros((32, 32, 4), dtype)
    texels[(np.indices((32, 32)) // 3).sum(axis=0) % 2 == 1] = np.multiply(
        (1, 1, 0, 1), 255 if dtype is np.uint8 else 1
    )
    scene = dv.Scene(background="yellow")
    add_tile(scene, 0, 1, texels, alpha_mode=mode)
    for side in (7, 75):
        assert_shows(renderer_for(scene, (side, side)), np.broadcast_to((255, 255, 0), (side, side, 3)))


def test_a_translucent_texture_blends_its_own_colour_and_an_opaque_shader_keeps_it(renderer_for):
    scene, texture = dv.Scene(background="black"), dv.Texture(np.uint8([[(200, 100, 50, 255)]]))
    shader = add_tile(scene, 0, 1, texture).shaders[0]
    renderer = renderer_for(scene, (2, 2))
    assert_shows(renderer, np.broadcast_to((200, 100, 50), (2, 2, 3)))
    for alpha in (128, 20, 0):
        texture.edit(0, 0, np.uint8([[(200, 100, 50, alpha)]]))
        linear = ((np.array((200, 100, 50)) / 255 + 0.055) / 1.055) ** 2.4 * alpha / 255
        srgb = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        assert_shows(renderer, np.broadcast_to(np.rint(255 * srgb), (2, 2, 3)))
    shader.alpha_mode = "opaque"
    assert_shows(renderer, np.broadcast_to((200, 100, 50), (2, 2, 3)))


@pytest.mark.parametrize("rasterizer", ["raster", "compute"])
def test_textures_split_batches_only_where_the_device_cannot_index_them(renderer_for, rasterizer):
    scene, images = dv.Scene(), [noise(i, 2, 2) for i in range(144)]
    tiles = [add_tile(scene, i, 12, image) for i, image in enumerate(images[:9])]
    renderer = renderer_for(scene, (24, 24), rasterizer=rasterizer)
    few = renderer.render(FLAT).stats.draw_calls
    tiles += [add_tile(scene, i, 12, images[i]) for i in range(9, 144)]  # more than the first table holds
    many = assert_shows(renderer, mosaic(images, 12)).stats.draw_calls
    assert many == few if renderer.engine.device.indexes_textures else many > 130
    for i in range(6):  # frames are in flight while slots are freed and taken again
        images[i] = noise(200 + i, 2, 2)
        tiles[i].shaders[0].color_map = images[i]
        pending = renderer.submit(FLAT)
    np.testing.assert_allclose(pending.result().pixels[..., :3], mosaic(images, 12), atol=1)
    for textures in (False, True):
        renderer.options.textures = textures
        assert_shows(renderer, mosaic(images, 12) if textures else np.full((24, 24, 3), 255))


def test_many_small_textures_take_few_vulkan_calls(renderer_for):
    def calls(count):
        scene = dv.Scene()
        for i in range(count):
            add_tile(scene, i, 10, noise(i, 16, 16))
        renderer = renderer_for(scene, (8, 8))
        renderer.engine.update()
        return renderer.engine.commands.calls, renderer.engine.queue.allocations

    assert calls(100) == calls(10)


def test_the_memory_of_removed_textures_and_of_their_upload_goes_back(renderer_for):
    def held():
        resources = renderer.engine.queue._owned
        return sum(each.size if isinstance(each, Buffer) else getattr(each, "bytes", 0) for each in resources)

    scene = dv.Scene()
    add_tile(scene, 0, 1, noise(0, 4, 4))
    renderer = renderer_for(scene, (8, 8))
    renderer.render(FLAT)
    before, live, slabs = held(), renderer.gpu_bytes, renderer.engine.queue._slabs._slabs
    tiles = [add_tile(scene, 0, 1, np.zeros((256 + i, 256, 3), np.uint8)) for i in range(40)]
    renderer.render(FLAT)
    assert held() > before + 10e6 and max(map(len, slabs.values())) > 2
    for tile in tiles:
        scene.remove(tile)
    for step in range(2):
        scene.time = step
        renderer.render(FLAT)
    assert renderer.gpu_bytes == live and held() < before + 2e6 and max(map(len, slabs.values())) == 1


def test_large_geometry_is_staged_in_pieces(renderer_for, small_pieces):
    scene, positions = dv.Scene(), np.random.default_rng(0).random((5000, 3), np.float32)
    clouds = [scene.add(dv.Points(positions[:count]), Unlit()) for count in (10, 5000, 701)]
    renderer = renderer_for(scene, (8, 8))
    for cloud in clouds:
        np.testing.assert_array_equal(renderer.read(cloud, "position"), cloud.geometry.positions)
    assert sum(small_pieces) > 60_000 and max(small_pieces) <= 8192


def test_an_rgb_png_s_colour_key_is_clear(tmp_path):
    image = Image.fromarray(np.array([[(9, 8, 7), (1, 2, 3)]], np.uint8))
    image.save(tmp_path / "keyed.png", transparency=(1, 2, 3))
    assert dv.Texture(tmp_path / "keyed.png").pixels.tolist() == [[[9, 8, 7, 255], [1, 2, 3, 0]]]
    assert dv.Texture(image).pixels.tolist() == [[[9, 8, 7, 255], [1, 2, 3, 255]]]
