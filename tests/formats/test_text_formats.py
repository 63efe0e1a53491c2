"""OBJ, PLY and STL, and the number scanner under them."""

import numpy as np
import pytest
from formats.samples import FACETS, MTL, OBJ, PLY_POSITIONS, image_bytes, ply, stl
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import deltaview as dv
from deltaview.core.formats.common import text
from deltaview.core.formats.common.welding import welded

TENT = "v 0 0 0\nv 0 1 0\nv 1 0 1\nv -1 0 1\n"
SAVED_AS = {
    "clean": lambda data: data,
    "windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b" \r\n"),
    "classic mac": lambda data: data.replace(b"\n", b"\r"),
    "loose": lambda data: data.replace(b"\n", b"\n\n\t").rstrip(),
}


def faces(mesh):
    return [list(face) for face in mesh.faces]


def numbers(words):
    data = " ".join(words).encode()
    lines = text.TextBlock(data, 0, len(data))
    return lines.numbers(lines.table(np.ones(len(lines), bool), skip=0))


@settings(max_examples=150)
@given(
    st.lists(
        st.from_regex(
            r"[-+]?[0-9]{0,20}\.?[0-9]{0,9}([eE][-+]?[0-9]{1,2})?|[-+.e1]{1,5}|nan", fullmatch=True
        ).filter(bool),
        max_size=4,
    )
)
def test_numbers_are_read_as_python_reads_them(words):
    try:
        expected = [float(word) for word in words]
    except ValueError:
        with pytest.raises(dv.Error):
            numbers(words)
    else:
        assert_allclose(numbers(words), expected, rtol=3e-16)


def test_welding_agrees_with_sorting(monkeypatch):
    monkeypatch.setattr("deltaview.core.formats.common.welding._BLOCK", 999)
    points = np.random.default_rng(0).integers(-4, 5, (5000, 3)).astype(np.float32)
    rows, vertices = welded(points)
    assert_array_equal(rows, points[np.sort(np.unique(points, axis=0, return_index=True)[1])])
    assert_array_equal(rows[vertices], points)


@pytest.mark.parametrize("block", [16, 1 << 19])
@pytest.mark.parametrize("saved", SAVED_AS)
def test_obj(load, tmp_path, monkeypatch, saved, block):
    monkeypatch.setattr(text, "_BLOCK", block)
    (tmp_path / "the look.mtl").write_bytes(SAVED_AS[saved](MTL))
    scene = load("Maison é.OBJ", SAVED_AS[saved](OBJ))
    quad, gable = scene["roof"].children
    mesh = quad.geometry
    assert gable.geometry is mesh and (list(quad.faces), list(gable.faces)) == ([0], [1])
    assert faces(mesh) == [[0, 1, 2, 3], [3, 2, 4]]
    assert_array_equal(mesh.positions, PLY_POSITIONS)
    assert_array_equal(mesh["uv"][:3], [(0, 1), (1, 1), (1, 0)])
    assert_array_equal(mesh["color"][:3], np.eye(3))
    assert quad.shaders[0].color == (1, 0.5, 0, 0.5)
    texture = gable.shaders[0].color_map
    assert (texture.transform, texture.sampling.wrap_u) == ((2, 0, 0, 0, 2, -1), "clamp")
    assert_array_equal(scene["rail"].geometry.segments, [(0, 1), (1, 2)])


@pytest.mark.parametrize("name", [b"MAPS\\Caf\xc3\xa9 wall.PNG", b"D:\\art\\maps\\caf\xe9 wall.png"])
def test_texture_names_from_windows(load, tmp_path, name):
    (tmp_path / "the look.mtl").write_bytes(MTL.replace("maps/café wall.png".encode(), name))
    assert load("a.obj", OBJ)["roof.blue"].shaders[0].color_map.pixels.shape == (2, 2, 4)


def test_mtl_maps_are_packed_as_the_shader_reads_them(load, tmp_path):
    for name, color in {"grey": (51, 51, 51), "blue": (128, 128, 255)}.items():
        (tmp_path / f"{name}.png").write_bytes(image_bytes(color, (4, 4)))
    (tmp_path / "the look.mtl").write_bytes(
        MTL.replace(b"-s 2 2 1", b"") + b"map_d grey.png\nmap_Pr grey.png\nbump -bm 2 blue.png"
    )
    shader = load("a.obj", OBJ)["roof.blue"].shaders[0]
    assert_array_equal(shader.color_map.pixels[3, 3], (255, 0, 0, 51))
    assert shader.metallic_roughness_map.pixels[0, 0, 1] == 51
    assert (shader.normal_scale, shader.bump_map) == (2, None)


def test_smoothing_groups(load):
    def mesh(first, second):
        return load("a.obj", f"{TENT}{first}\nf 1 2 3\n{second}\nf 2 1 4").objects[0].geometry

    slopes = np.array([(1, 0, -1), (-1, 0, -1)]) / np.sqrt(2)
    assert "normal" not in mesh("s 1", "")
    assert_allclose(mesh("", "s off")["normal"], slopes, atol=1e-6)
    assert_allclose(mesh("s 1", "s 2")["normal"], slopes.repeat(3, axis=0), atol=1e-6)
    assert_allclose(mesh("s 1", "s 2\nf 1 3 4\ns 1")["normal"][0], (0, 0, -1), atol=1e-6)


def test_mixed_corners_continued_lines_and_comments(load):
    source = f"# C:\\models\\\n{TENT}vt 0.5\nvn 0 1 0\nf 1//1 \\\n 2//1 3//1 # lit\nf 2/1 1/1/ 4"
    mesh = load("a.obj", source).objects[0].geometry
    assert faces(mesh) == [[0, 1, 2], [1, 0, 3]]
    assert_allclose(mesh["normal"][2:4], [(0, 1, 0), (-(0.5**0.5), 0, -(0.5**0.5))], atol=1e-6)
    assert_array_equal(mesh["uv"][3], (0.5, 1))


def test_groups_that_share_vertices_stay_one_mesh(load):
    joined = load("a.obj", f"{TENT}g left\nf 1 2 3\ng right\nf 2 1 4")
    assert joined["left"].geometry is joined["right"].geometry
    apart = load("a.obj", f"{TENT}g left\nf 1 2 3\n{TENT}g right\nf -3 -4 -1")
    assert_array_equal(apart["right"].geometry.positions, [(0, 0, 0), (0, 1, 0), (-1, 0, 1)])


def test_points(load):
    assert len(load("a.obj", TENT).objects[0].geometry.positions) == 4
    assert_array_equal(load("a.obj", TENT + "p 4 -3").objects[0].geometry.positions, [(-1, 0, 1), (0, 1, 0)])


def test_missing_libraries_and_materials(load):
    with pytest.warns(dv.ContentWarning, match="'gone.mtl' is not a file"):
        assert load("a.obj", OBJ.replace(b"the look", b"gone"))["roof.blue"].shaders[0].color == (1, 1, 1, 1)
    with pytest.warns(dv.ContentWarning, match="'teal' is drawn in magenta: no material library defines it"):
        assert load("a.obj", OBJ.replace(b"blue", b"teal"))["roof.teal"].shaders[0].color == (1, 0, 1, 1)


@pytest.mark.parametrize("corners", [((0, 1, 2, 3), (3, 2, 4)), ((0, 1, 2), (3, 2, 4))])
@pytest.mark.parametrize(
    ("form", "saved"),
    [("binary_little_endian", "clean"), ("binary_big_endian", "clean"), *(("ascii", s) for s in SAVED_AS)],
)
def test_ply(load, form, saved, corners):
    mesh = load("a.PLY", SAVED_AS[saved](ply(form, corners))).objects[0].geometry
    assert_array_equal(mesh.positions, PLY_POSITIONS)
    assert faces(mesh) == [list(face) for face in corners]
    assert_array_equal(mesh["level"], -np.arange(5))
    assert (mesh.domain("color"), mesh.domain("stress"), list(mesh["stress"])) == ("face", "face", [0, 0.5])
    assert_allclose(mesh["color"], [(1, 0, 0), (1, 0.2, 0)])


def test_ply_clouds_strips_and_far_coordinates(load):
    head = "ply\nformat ascii 1.0\nelement vertex 4\n" + "".join(
        f"property float {n}\n" for n in ("x", "y", "z", "index")
    )
    rows = "end_header\n500000.01 5000000.02 1 7\n500001 5000000 1 8\n500000 5000001 1 9\n{} 5000001 1 9\n"
    cloud = load("a.ply", head + rows.format("nan")).objects[0].geometry
    assert isinstance(cloud, dv.Points) and list(cloud["index_"]) == [7, 8, 9, 9]
    assert_array_equal(cloud.positions[0], (500000.01, 5000000.02, 1))
    strips = (
        head
        + "element tristrips 1\nproperty list int int vertex_indices\n"
        + rows.format(500001)
        + "8 0 1 2 3 -1 0 2 1"
    )
    assert faces(load("a.ply", strips).objects[0].geometry) == [[0, 1, 2], [1, 3, 2], [0, 2, 1]]


@pytest.mark.parametrize(
    "data", [stl(False), stl(True).upper(), *(saved(stl(True)) for saved in SAVED_AS.values())], ids=range(6)
)
def test_stl_is_welded_and_flat(load, data):
    scene = load("a.STL", data)
    mesh = scene.objects[0].geometry
    assert (len(mesh.positions), scene.up, mesh.domain("normal")) == (4, "z", "face")
    assert_array_equal(mesh.positions[mesh.faces], FACETS)
    assert_array_equal(mesh["normal"], [(0, 0, 1), (0, 1, 0)])


def test_each_solid_is_an_object(load):
    scene = load("a.stl", stl(True) + stl(True).replace(b"bracket", b"bolt"))
    assert [(obj.name, len(obj.geometry.faces)) for obj in scene] == [("bracket", 2), ("bolt", 2)]


REFUSALS = [
    ("a.obj", TENT + "v 1,5 2.5 3", "line 5: '1,5' is not a number; write decimals with a point"),
    ("a.obj", TENT + "v 1 2", "line 5: a vertex has too few"),
    ("a.obj", TENT + "f 1 2 3.5", "line 5: '3.5' is not a corner"),
    ("a.obj", TENT + "f 1 2 /3", "line 5: '/3' is not a corner"),
    ("a.obj", TENT + "f 1 2 5", "vertex 5, but there are 4"),
    ("a.obj", TENT + "f 1 2 0", "vertex 0"),
    ("a.obj", TENT + "f 1 2 -5", "vertex -5"),
    ("a.obj", TENT.encode("utf-16"), "UTF-16"),
    ("a.obj", "<html>", "no vertices"),
    ("a.obj", "", "empty"),
    ("a.ply", ply("ascii")[:-6], "truncated"),
    ("a.ply", ply("ascii") + b"1 2 3", "more data"),
    (
        "a.ply",
        ply("binary_big_endian").replace(b"vertex 5", b"vertex 999999999999"),
        "999,999,999,999 vertex",
    ),
    ("a.ply", ply("ascii", [(0, 1, 5)]), "index 5"),
    ("a.stl", stl(False)[:-1], "truncated"),
    ("a.stl", stl(True)[:-20], "truncated"),
    ("a.fbx", "x", r"must end in one of \.dv, \.glb"),
]


@pytest.mark.parametrize(("name", "data", "cause"), REFUSALS, ids=range(len(REFUSALS)))
def test_refusals_name_the_file_and_the_cause(load, name, data, cause):
    with pytest.raises(dv.Error, match=f"{name}: .*{cause}"):
        load(name, data)


def test_a_long_load_shows_progress_only_on_a_terminal(load, monkeypatch, capsys):
    monkeypatch.setattr("deltaview.core.formats.common.reading._PATIENCE", -1)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    load("quiet.obj", TENT)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    load("[loud].obj", TENT)
    shown = capsys.readouterr().err
    assert "Loading [loud].obj" in shown and "quiet" not in shown


def test_mtl_channels_ranges_and_xyz_colours(load, tmp_path):
    (tmp_path / "mixed.png").write_bytes(image_bytes((10, 100, 200)))
    maps = "map_Ke -mm 0.2 0.5 mixed.png\nmap_Pr -imfchan b mixed.png\nbump -imfchan g -mm 0 3 mixed.png"
    (tmp_path / "b.mtl").write_text(f"newmtl m\nKd xyz 0.4124 0.2126 0.0193\n{maps}")
    (shader,) = load("a.obj", f"mtllib b.mtl\n{TENT}vt 0 0\nusemtl m\nf 1/1 2/1 3/1").objects[0].shaders
    assert_allclose(shader.color, (1, 0, 0, 1), atol=2e-3)
    assert_array_equal(shader.emissive_map.pixels[0, 0], (56, 101, 151, 255))
    assert shader.metallic_roughness_map.pixels[0, 0, 1] == 200
    assert (shader.bump_map.pixels[0, 0, 0], shader.bump_scale) == (100, 3)


def test_ply_edges_keep_their_colours(load):
    text = "ply\nformat ascii 1.0\nelement vertex 3\n" + "".join(f"property float {n}\n" for n in "xyz")
    text += "element edge 2\nproperty int vertex1\nproperty int vertex2\n"
    text += "".join(f"property uchar {n}\n" for n in ("red", "green", "blue"))
    text += "end_header\n0 0 0\n1 0 0\n2 0 0\n0 1 255 0 0\n1 2 0 0 255\n"
    lines = load("a.ply", text).objects[0].geometry
    assert_array_equal(lines.positions[lines.segments, 0], [(0, 1), (1, 2)])
    assert_array_equal(lines["color"], [(1, 0, 0), (0, 0, 1)])
    assert lines.domain("color") == "edge"


def test_face_outlines_are_faces(load):
    assert faces(load("a.obj", f"{TENT}fo 1 2 3\nf 2 1 4").objects[0].geometry) == [[0, 1, 2], [1, 0, 3]]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("surf 0 1 0 1 1 2 3 4", "free-form"),
        ("bzp 1 2 3 4", "free-form"),
        ("call b.obj", "'call'"),
        ("usemap marble", "'usemap'"),
    ],
)
def test_obj_statements_that_are_left_out_are_named(load, statement, cause):
    with pytest.warns(dv.ContentWarning, match=cause):
        assert faces(load("a.obj", f"{TENT}{statement}\nf 1 2 3").objects[0].geometry) == [[0, 1, 2]]


def test_ply_materials_colour_what_names_them(load):
    text = "ply\nformat ascii 1.0\nelement vertex 2\n" + "".join(f"property float {n}\n" for n in "xyz")
    text += "property material_index int32\nelement material 2\n"
    text += "".join(f"property diffuse_{n} uint8\n" for n in ("red", "green", "blue"))
    text += "end_header\n0 0 0 1\n1 0 0 0\n255 0 0\n0 0 255\n"
    assert_array_equal(load("a.ply", text).objects[0].geometry["color"][:, :3], [(0, 0, 1), (1, 0, 0)])
