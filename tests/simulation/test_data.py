"""Simulation data on their way in: masks, large offsets and gaps; and sizes in world units."""

import numpy as np
import pytest
from pictures import FLAT, quad

import deltaview as dv

HOLED = np.ma.masked_equal([1, 2, -9999, 3], -9999)


def test_masked_values_are_nan_wherever_an_array_goes_in():
    mesh = quad(t=HOLED, u=np.zeros(4), color=np.ma.masked_equal(np.full((4, 3), 255, np.uint8), 255))
    mesh.edit(slice(None), u=HOLED)
    channel = dv.Channel(mesh, "t", [0, 1], [np.ones(4), HOLED])
    volume = dv.Volume(HOLED.reshape(1, 2, 2))
    for values in (mesh["t"], mesh["u"], channel.curve.values[1], volume.values.ravel()):
        np.testing.assert_array_equal(values, [1, 2, np.nan, 3])
    assert np.isnan(mesh["color"]).all()
    mesh.edit(HOLED < 2, u=7)
    np.testing.assert_array_equal(mesh["u"], [7, 2, np.nan, 3])
    image = np.ma.masked_equal(np.array([[9, 200]], np.uint8), 9)
    assert dv.Texture(image).pixels.tolist() == [[[0, 0, 0, 0], [200, 200, 200, 255]]]
    with pytest.raises(dv.Error, match="row 2"):
        mesh.positions = np.ma.stack([HOLED] * 3, axis=1)


def test_a_bad_key_is_named_in_a_short_message():
    mesh = dv.geometry.plane(1, 40)
    keys = np.stack([mesh.positions] * 2)
    keys[1, 77, 2] = np.nan
    with pytest.raises(dv.Error, match=r"row 1 has nan at \[77, 2\]$"):
        dv.Channel(mesh, "position", [0, 1], keys)


@pytest.mark.parametrize("values", [1.7e9 + np.array([0, 0.25, 0.5, 1]), 1_700_000_000 + np.arange(4)])
def test_data_far_from_zero_keep_their_digits_and_shaders_get_them_whole(renderer_for, values):
    mesh, gaps = quad(t=np.arange(4).astype(values.dtype)), quad(t=np.full(4, np.nan))
    mesh["t"] = values
    gaps.edit([0, 1], t=values[:2])
    assert (mesh["t"] == values).all() and (gaps["t"][:2] == values[:2]).all()
    scene = dv.Scene()
    scene.add(mesh)
    renderer = renderer_for(scene)
    assert renderer.render(FLAT, aovs=["t"]).aovs["t"] == pytest.approx(1.7e9, rel=1e-6)
    mesh["t"] = values + 1
    assert dict(renderer.render(FLAT, aovs=["t"]).stats.uploaded) == {"t": 16}
    mesh["t"] = values - values[0]
    assert mesh["t"].itemsize == 4 and renderer.render(FLAT, aovs=["t"]).aovs["t"].max() <= 3


@pytest.mark.parametrize("rasterizer", ["raster", "compute"])
def test_points_and_lines_can_be_sized_in_world_units(renderer_for, rasterizer):
    scene, shader = dv.Scene(background="black"), dv.shaders.Unlit(world_size=0.5)
    obj = scene.add(dv.Points([(0, 0, 0)], size=[2.0]), shader)
    renderer = renderer_for(scene, (128, 128), rasterizer=rasterizer, pixel_ratio=3)
    for distance in (2, 4):
        camera = dv.Camera((0, 0, distance), fov=90)
        area = renderer.render(camera).pixels[..., 0].sum() / 255
        assert area == pytest.approx(np.pi * (32 / distance) ** 2, rel=0.06)
    obj.geometry = dv.Lines([(-1.5, 0, 2), (12, 0, -12)])
    frame = renderer.render(camera)
    for point in ((-1.5, 0, 2), (5.25, 0, -5)):
        column, _, depth = camera.project(point, renderer.size)
        assert frame.pixels[:, int(column), 0].sum() / 255 == pytest.approx(32 / depth, abs=1.1)
