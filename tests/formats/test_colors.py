"""The conventions by which scanners and CAD programs store colour in PLY, OBJ and STL."""

import struct

import numpy as np
import pytest
from formats.samples import FACETS, QUAD, image_bytes, text_ply
from numpy.testing import assert_allclose

import deltaview as dv

ORANGE = np.array([255, 102, 51]) / 255
HALVES = [(3, 0, 1, 2), (3, 0, 2, 3)]


def colors(scene):
    return scene.objects[0].geometry["color"]


def albedo(renderer_for, scene):
    """At the middle of each of the quad's halves."""
    frame = renderer_for(scene).render(dv.Camera.orthographic(), aovs=["albedo"])
    return frame.aovs["albedo"][[48, 16], [48, 16], :3]


@pytest.mark.parametrize(
    ("properties", "values", "alpha"),
    [
        ("uchar red green blue", (255, 102, 51), ()),
        ("uchar Red Green Blue", (255, 102, 51), ()),
        ("char r g b", (-1, 102, 51), ()),
        ("ushort red green blue", (255, 102, 51), ()),
        ("ushort red green blue", (65535, 26214, 13107), ()),
        ("int red green blue", (65535, 26214, 13107), ()),
        ("short diffuse_red diffuse_green diffuse_blue diffuse_alpha", (255, 102, 51, 51), (0.2,)),
        ("float scalar_R scalar_G scalar_B", (255, 102, 51), ()),
        ("float red green blue", (65535, 26214, 13107), ()),
        ("float red green blue, uchar alpha", (1, 0.4, 0.2, 51), (0.2,)),
        ("uchar red green blue, float alpha", (255, 102, 51, 0.2), (0.2,)),
        ("float red green blue alpha", (255, 102, 51, 1), (1,)),
        ("uchar red green blue alpha", (255, 102, 51, 0), ()),
        ("list/uchar/float color", (3, 255, 102, 51), ()),
        ("uint rgba", (0x33FF6633,), (0.2,)),
        ("float rgb", (0xFF6633,), ()),
        ("float rgb", struct.unpack("f", struct.pack("I", 0xFF6633)), ()),
    ],
)
def test_ply_types_and_ranges(load, properties, values, alpha):
    assert_allclose(
        colors(load("a.ply", text_ply(properties, [(0, 0, 0, *values)]))), [(*ORANGE, *alpha)], 1e-6
    )


@pytest.mark.parametrize(
    ("by_vertex", "by_face", "domain"),
    [
        ("red red red blue", "white white", "vertex"),
        ("grey " * 4, "red blue", "face"),
        ("grey " * 4, "red red", "face"),
        ("red " * 4, "grey grey", "vertex"),
    ],
)
def test_ply_shows_the_colours_that_say_more(load, by_vertex, by_face, domain):
    rgb = {"red": (255, 0, 0), "blue": (0, 0, 255), "white": (255,) * 3, "grey": (192,) * 3}
    vertices = [(*point, *rgb[name]) for point, name in zip(QUAD, by_vertex.split(), strict=True)]
    faces = [(*face, *rgb[name]) for face, name in zip(HALVES, by_face.split(), strict=True)]
    mesh = load("a.ply", text_ply("uchar r g b", vertices, "uchar r g b", faces)).objects[0].geometry
    assert (mesh.domain("color"), list(mesh["color"][0])) == (domain, [1, 0, 0])


def test_ply_keeps_face_colours_that_it_does_not_show(load):
    vertices, faces = (
        [(*p, n, 0, 0) for n, p in enumerate(QUAD)],
        [(*f, 0, 255 * n, 0) for n, f in enumerate(HALVES)],
    )
    with pytest.warns(dv.ContentWarning, match="'face_color'"):
        mesh = load("a.ply", text_ply("uchar r g b", vertices, "uchar r g b", faces)).objects[0].geometry
    assert (mesh.domain("color"), list(mesh["face_color"][1])) == ("vertex", [0, 1, 0])


def test_gaussian_splats_are_points_of_their_base_colour(load):
    row = (0, 0, 0, *((ORANGE - 0.5) * 2 * np.sqrt(np.pi)), 9)
    with pytest.warns(dv.ContentWarning, match="not as splats"):
        assert_allclose(
            colors(load("a.ply", text_ply("float f_dc_0 f_dc_1 f_dc_2 opacity", [row]))), [ORANGE], 1e-6
        )
    limits = "".join(f"property float {end}_{axis}\n" for end in ("min", "max") for axis in "xyz")
    packed = (
        f"ply\nformat ascii 1.0\nelement chunk 2\n{limits}element vertex 257\nproperty uint packed_position\n"
    )
    packed += (
        "property uint packed_color\nend_header\n0 0 0 1 1 1\n1 2 3 4 5 6\n"
        + f"{1023 << 11} {0xFF663300}\n" * 257
    )
    with pytest.warns(dv.ContentWarning, match="not as splats"):
        cloud = load("a.ply", packed).objects[0].geometry
    assert_allclose([*cloud.positions[255:], cloud["color"][0]], [(0, 1, 0), (1, 5, 3), ORANGE], 1e-6)


@pytest.mark.parametrize(("second", "expected"), [((6, *[0] * 6, 1), (0, 0, 1)), ((0, -1), (0, 1, 0))])
def test_ply_textures_take_the_place_of_vertex_colours(load, tmp_path, renderer_for, second, expected):
    for name, color in {"a0": (255, 0, 0), "b": (0, 0, 255)}.items():
        (tmp_path / f"{name}.png").write_bytes(image_bytes(color))
    faces = [(*HALVES[0], 6, *[0] * 6, 0), (*HALVES[1], *second)]
    comments = ["TextureFile <this>0.png", "TextureFile b.png"]
    text = text_ply(
        "uchar r g b",
        [(*p, 0, 255, 0) for p in QUAD],
        "list/uchar/float texcoord, int texnumber",
        faces,
        comments,
    )
    assert_allclose(albedo(renderer_for, load("a.ply", text)), [(1, 0, 0), expected], atol=1e-3)


def test_an_objs_texture_takes_the_place_of_vertex_colours(load, tmp_path, renderer_for):
    (tmp_path / "b.mtl").write_text("newmtl photo\nmap_Kd maps/café wall.png\nnewmtl bare\n", "utf-8")
    text = "mtllib b.mtl\nvt 0 0\n" + "".join(f"v {x} {y} 0 0 1 0\n" for x, y, _ in QUAD)
    text += "usemtl photo\nf 1/1 2/1 3/1\nusemtl bare\nf 1 3 4"
    assert_allclose(albedo(renderer_for, load("a.obj", text)), [(1, 0, 0), (0, 1, 0)], atol=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        "v 0 0 0 1 .4 .2\nv 1 0 0",
        "v 0 0 0 255 102 51 1\nv 1 0 0 255 255 255",
        "v 0 0 0 65535 26214 13107\nv 1 0 0 -1 -1 -1",
        "v 0 0 0\nvc 255 102 51\nv 1 0 0\nvc 255 255 255",
        "v 0 0 0\nv 1 0 0\n# The MRGB block follows\n#MRGB 00ff6633\r\n#MRGB ffffffff",
    ],
)
def test_obj_vertex_colours(load, text):
    found = colors(load("a.obj", text))
    assert_allclose(found[:, :3], [ORANGE, (1, 1, 1)], 1e-6)
    assert (found[:, 3:] == 1).all()


@pytest.mark.parametrize(
    ("header", "attributes", "expected"),
    [
        (b"VisCAM", (0x8000 | 31 << 10, 0), [(1, 0, 0), (1, 1, 1)]),
        (b"COLOR=\xff\x66\x33\xff", (31, 0x8000), [(1, 0, 0), ORANGE]),
        (b"STLB COLOR=\xff\x66\x33\xff", (0, 0), [ORANGE, ORANGE]),
        (b"COLOR=\x7f\x7f\x7f MATERIAL=", (0x8000 | 31, 0x8000 | 31 << 10), [(1, 0, 0), (0, 0, 1)]),
        (b"padded with spaces", (0x2020, 0x2020), None),
    ],
)
def test_stl_facet_colours(load, header, attributes, expected):
    facets = [bytes(12) + f.tobytes() + struct.pack("<H", a) for f, a in zip(FACETS, attributes, strict=True)]
    mesh = load("a.stl", header.ljust(80) + struct.pack("<I", 2) + b"".join(facets)).objects[0].geometry
    assert "color" not in mesh if expected is None else np.allclose(mesh["color"], expected)
