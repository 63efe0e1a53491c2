"""What real exporters write beside the specifications gives the same scene as a clean file."""

import struct

import numpy as np
import pytest
import trimesh
from formats.samples import TRIANGLE, text_ply
from numpy.testing import assert_allclose, assert_array_equal

import deltaview as dv

POINTS = [(0.5, 0, 0), (1, 0, 0), (0, 15, 0)]
OBJ = "v 0.5 0 0\nv 1 0 0\nv 0 1.5e+01 0\nvt 0 0\n{}f 1/1 2/1 3/1\n"
STL = "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0.5 0 0\nvertex 1 0 0\nvertex 0 1.5e+01 0\nendloop\n"
USD = """#usda 1.0
def Mesh "a" {{ uniform token subdivisionScheme = "none"
    point3f[] points = [(0.5, 0, 0), (1, 0, 0), (0, 15, 0)]
    int[] faceVertexCounts = [3]
    int[] faceVertexIndices = [0, 1, 2]
    {}
}}"""


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.obj", OBJ.format("").replace(".", ",")),
        ("a.obj", OBJ.format("vn 0 0 0\n").replace("/1", "/1/1")),
        ("a.stl", STL.replace(".", ",") + "endsolid"),
        ("a.stl", STL + "end solid a"),
        ("a.stl", bytes(84) + struct.pack("<12fH", 0, 0, 0, *np.ravel(POINTS), 0)),
        ("a.usda", USD.format("normal3f[] normals = [(0, 0, 0), (0, 0, 0), (0, 0, 0)]")),
    ],
    ids=["commas", "zero normals", "commas in STL", "end solid", "a count of 0", "zero normals in USD"],
)
def test_a_triangle(load, name, data):
    mesh = load(name, data)["a"].geometry
    assert_array_equal(mesh.positions[mesh.faces], [POINTS])
    assert_array_equal(mesh["normal"], [(0, 0, 1)])


@pytest.mark.parametrize(
    ("used", "library"),
    [
        ("mtllib a.mtl\nusemtl m\n", "newmtl m\nKd 1,0 0,2 0,0"),
        ("mtllib a.mtl\nusemtl m\n", "newmtl m\nKd 255 51 0"),
        ("mtllib a.mtl\nusemtl M #2 # a remark\n", "newmtl m #1\nnewmtl m #2 # another\nKd 1 0.2 0"),
        ("usemtl m\n", "newmtl m\nKd 1 0.2 0"),
    ],
    ids=["commas", "bytes", "case and comments", "no mtllib"],
)
def test_an_orange_material(load, tmp_path, used, library):
    (tmp_path / "a.mtl").write_text(library)
    assert_allclose(load("a.obj", OBJ.format(used))["a"].shaders[0].color, (1, 0.2, 0, 1))


def test_a_maps_options_may_follow_its_name(load, tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl m\nmap_Kd -clamp on maps/café wall.png -s 2 3 1", "utf-8")
    texture = load("a.obj", OBJ.format("mtllib a.mtl\nusemtl m\n"))["a"].shaders[0].color_map
    assert (texture.sampling.wrap_u, texture.transform[0], texture.transform[4]) == ("clamp", 2, 3)


@pytest.mark.parametrize("names", ["color_r color_g color_b", "RGB_0 RGB_1 RGB_2", "Cd1 Cd2 Cd3"])
def test_more_names_for_colours(load, names):
    mesh = load("a.ply", text_ply("", TRIANGLE, f"float {names}", [(3, 0, 1, 2, 1, 0.2, 0)]))["a"].geometry
    assert_allclose(mesh["color"], [(1, 0.2, 0)])


def test_colours_for_each_corner_of_a_face(load):
    text = text_ply("", TRIANGLE, "float color", [(3, 0, 1, 2, 9, *np.eye(3).ravel())])
    mesh = load("a.ply", text.replace("float color", "list uchar float color"))["a"].geometry
    assert mesh.domain("color") == "corner"
    assert_array_equal(mesh["color"], np.eye(3))


def test_a_constant_colour_with_too_many_values_is_the_first(load):
    colors = "color3f[] primvars:displayColor = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]"
    assert_allclose(load("a.usda", USD.format(colors))["a"].geometry["color"], [(1, 0, 0)] * 3, atol=1e-6)


def test_a_subset_that_names_a_lost_face_keeps_the_mesh(load):
    subset = 'def GeomSubset "s" {\n uniform token familyName = "materialBind"\n int[] indices = [0, 5]\n}'
    with pytest.warns(dv.ContentWarning, match="the subset /a/s names faces that its mesh does not have"):
        assert load("a.usda", USD.format(subset))["a"].faces.tolist() == [0]


def test_paths_in_a_scene_of_trimesh_are_lines():
    box, scene = trimesh.creation.box(), dv.Scene()
    scene.add(trimesh.Scene([box, box.section((0, 0, 1), (0, 0, 0))]))
    (lines,) = [obj.geometry for obj in scene if isinstance(obj.geometry, dv.Lines)]
    assert np.linalg.norm(np.diff(lines.positions[lines.segments], axis=1), axis=2).sum() == pytest.approx(4)
