"""XYZ, LAS and LAZ."""

import sys

import laspy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import deltaview as dv

POINTS = [(500000.25, 4000000.5, 3), (500001, 4000002, -6.5)]
PLAIN = "500000.25 4000000.5 3\n500001 4000002 -6.5\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n").replace(" ", "\t"),
        "A survey of 2 points\n\nX, Y, Z\n" + PLAIN.replace(" ", ", "),
        "# x y z\n" + PLAIN.replace(" ", ";").replace(".", ","),
        PLAIN.replace(".", ","),
        "Y X Z\nm m m\n4000000.5 500000.25 3\n4000002 500001 -6.5",
        '"500000.25","4000000.5","3"\n"500001","4000002","-6.5"',
        "1\n" + PLAIN.replace("\n", "\n1\n", 1),
        "z,x,y\n3,500000.25,4000000.5\n-6.5,500001,4000002",
    ],
)
def test_xyz_as_people_save_it(load, text):
    scene = load("a.xyz", text)
    assert (scene.up, list(scene["a"].geometry)) == ("z", ["position"])
    assert_array_equal(scene["a"].geometry.positions, POINTS)


@pytest.mark.parametrize(
    ("header", "columns", "expected"),
    [
        ("", "0 .6 -.8", {"normal": (0, 0.6, -0.8)}),
        ("", "1 .4 .2", {"color": (1, 0.4, 0.2)}),
        ("1\n", "-1535 255 102 51", {"intensity": -1535, "color": (1, 0.4, 0.2)}),
        ("", "255 102 51 0 .6 .8", {"color": (1, 0.4, 0.2), "normal": (0, 0.6, 0.8)}),
        ("", "7.5 -2", {"column4": 7.5, "column5": -2}),
        ("//X,Y,Z,R,G,B,Scalar field\n1\n", "255 102 51 9", {"color": (1, 0.4, 0.2), "Scalar_field": 9}),
    ],
)
def test_xyz_columns(load, header, columns, expected):
    cloud = load("a.pts", f"{header}1 2 3 {columns}")["a"].geometry
    assert set(cloud) == {"position", *expected}
    for name, value in expected.items():
        assert_allclose(cloud[name][0], value, 1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3\n4 5\n", "line 2: it has 2 numbers"),
        ("1\nwater\nO 0 0 0\n", "no line that starts with x"),
        ("1,2,3\n4,,6", "line 2"),
        ("x,y,z\nn/a,2,3\n4,5,6", "line 2: 'n/a,2,3' does not start"),
    ],
)
def test_xyz_refusals(load, text, cause):
    with pytest.raises(dv.Error, match=cause):
        load("a.xyz", text)


def survey(path, point_format, **fields):
    data = laspy.create(point_format=point_format)
    data.header.offsets, data.header.scales = np.array(POINTS[0]), np.full(3, 0.01)
    data.xyz = POINTS
    for name, values in fields.items():
        data[name] = np.array(values)
    data.write(path)
    return path


@pytest.mark.parametrize(("name", "white"), [("a.las", 65535), ("a.laz", 255)])
def test_las(tmp_path, name, white):
    scene = dv.load(
        survey(tmp_path / name, 7, red=[white, 0], blue=[white // 5, white], classification=[2, 6])
    )
    cloud = scene["a"].geometry
    assert (scene.up, set(cloud), list(cloud["classification"])) == (
        "z",
        {"position", "color", "classification"},
        [2, 6],
    )
    assert_allclose(cloud.positions, POINTS, rtol=0, atol=1e-6)
    assert_allclose(cloud["color"], [(1, 0, 0.2), (0, 0, 1)], 1e-6)


def test_las_without_colours_shows_intensity(tmp_path):
    assert dv.load(survey(tmp_path / "a.las", 3, intensity=[10, 900]))["a"].shaders[0].stream == "intensity"


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_las_refusals(load, tmp_path, monkeypatch, name):
    data = survey(tmp_path / name, 0).read_bytes()
    for damaged in data[:-30], data[:100], data[:107] + b"\xff\xff\xff\x7f" + data[111:]:
        with pytest.raises(dv.Error, match=r"truncated|not valid LAS|far beyond"):
            load(name, damaged)
    monkeypatch.setitem(sys.modules, "laspy", None)
    with pytest.raises(dv.Error, match="'las' extra"):
        load(name, data)
