import math
import socket
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from formats.samples import TRIANGLE, Gltf, data_uri, image_bytes, rich_gltf
from numpy.testing import assert_allclose, assert_array_equal
from pictures import difference

import deltaview as dv

SQUARE = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)]
MAGENTA = (1, 0, 1, 1)
DATA = Path(__file__).with_name("data")


@pytest.fixture
def first(load):
    return lambda g: load("a.glb", g.glb()).objects[0]


def test_text_and_binary_containers_agree(load):
    g = rich_gltf()
    for scene in load("a.glb", g.glb()), load("A.GLTF", "\ufeff" + g.text().replace(", ", ",\r\n")):
        assert_array_equal(scene.objects[0].geometry.positions, TRIANGLE)
        assert_allclose(scene.objects[0].geometry["color"], [(1, 0, 0, 1)] * 3, atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "elements"),
    [
        (1, [(0, 1), (2, 3)]),
        (2, [(0, 1), (1, 2), (2, 3), (3, 0)]),
        (3, [(0, 1), (1, 2), (2, 3)]),
        (4, [(0, 1, 2)]),
        (5, [(0, 1, 2), (1, 3, 2)]),
        (6, [(1, 2, 0), (2, 3, 0)]),
    ],
)
def test_primitive_modes(first, mode, elements):
    g = Gltf()
    g.node(SQUARE, mode=mode)
    obj = first(g)
    assert_array_equal(obj.geometry.segments if mode < 4 else obj.geometry.faces, elements)
    assert isinstance(obj.shaders[0], dv.shaders.Unlit if mode < 4 else dv.shaders.PBR)


def test_indexed_points_and_shared_vertex_lists_keep_only_what_they_use(load):
    g = Gltf()
    g.node(SQUARE, mode=0, indices=g.accessor([3, 1], np.uint8))
    g.node(SQUARE, indices=g.accessor([3, 2, 1], np.uint32))
    points, mesh = (obj.geometry for obj in load("a.glb", g.glb()))
    assert_array_equal(points.positions, [SQUARE[3], SQUARE[1]])
    assert_array_equal(mesh.positions[mesh.faces], [SQUARE[:0:-1]])
    assert_array_equal(mesh["normal"], [(0, 0, 1)])  # no normals means flat faces


def test_interleaved_quantised_sparse_and_padded_accessors(first):
    g = Gltf(extensionsRequired=["KHR_mesh_quantization"])
    rows = b"".join(struct.pack("<3hxx3bx", *map(int, 100 * point), 0, -128, 127) for point in TRIANGLE)
    view = g.view(rows, byteStride=12)
    vectors = {"bufferView": view, "count": 3.0, "type": "VEC3"}
    sparse = {"count": 1, "indices": {"bufferView": g.view(b"\2"), "componentType": 5121}}
    sparse["values"] = {"bufferView": g.view(struct.pack("<f", 7))}
    matrices = {"bufferView": g.view(b"\1\2..\3\4.." * 3), "componentType": 5121, "count": 3, "type": "MAT2"}
    g.node(
        attributes={
            "POSITION": g.put("accessors", {**vectors, "componentType": 5122}),
            "NORMAL": g.put(
                "accessors", {**vectors, "componentType": 5120, "byteOffset": 8, "normalized": True}
            ),
            "_HEAT": g.put(
                "accessors", {"componentType": 5126, "count": 3, "type": "SCALAR", "sparse": sparse}
            ),
            "_STRAIN": g.put("accessors", matrices),
        }
    )
    mesh = first(g).geometry
    assert_array_equal(mesh.positions, 100 * TRIANGLE)
    assert_array_equal(mesh["normal"], [(0, -1, 1)] * 3)
    assert_array_equal(mesh["heat"], [0, 0, 7])
    assert_array_equal(mesh["strain"], [(1, 2, 3, 4)] * 3)


def test_materials_samplers_and_texture_transforms(first):
    g = Gltf(samplers=[{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728, "minFilter": 9729}])
    placing = {"offset": [0.25, 0.5], "rotation": math.pi / 2, "scale": [2, 3], "texCoord": 3}
    color = {"index": g.texture(sampler=0), "extensions": {"KHR_texture_transform": placing}}
    base = {"baseColorFactor": [0.2140411, 0, 1, 0.5], "roughnessFactor": 0.25, "baseColorTexture": color}
    normal = {"index": g.texture(), "texCoord": 2, "scale": 0.5}
    g["materials"] = [{"pbrMetallicRoughness": base, "normalTexture": normal, "alphaMode": "MASK"}]
    g.node(attributes={f"TEXCOORD_{n}": g.accessor([(n, n)] * 3) for n in range(4)}, material=0)
    obj = first(g)
    (shader,) = obj.shaders
    assert shader.color == pytest.approx((0.5, 0, 1, 0.5))
    assert (shader.metallic, shader.roughness, shader.normal_scale) == (1, 0.25, 0.5)
    assert (shader.alpha_mode, shader.alpha_cutoff, shader.side) == ("mask", 0.5, "front")
    assert shader.color_map.sampling == ("nearest", "clamp", "mirror", False)
    assert shader.color_map.transform == pytest.approx((0, 3, 0.25, -2, 0, 0.5))
    assert (obj.geometry[shader.normal_map.uv][0, 0], obj.geometry[shader.color_map.uv][0, 0]) == (2, 3)


def test_material_extensions(load):
    g = Gltf()
    webp = g.put("images", {"bufferView": g.view(image_bytes((0, 255, 0), codec="WEBP"))})
    green = {"index": g.texture(extensions={"EXT_texture_webp": {"source": webp}})}
    layers = {
        "emissive_strength": {"emissiveStrength": 4},
        "clearcoat": {"clearcoatFactor": 0.5, "clearcoatNormalTexture": {**green, "scale": 2}},
        "sheen": {"sheenColorFactor": [1, 0, 0], "sheenRoughnessFactor": 0.25},
        "specular": {"specularFactor": 0.75},
        "ior": {"ior": 1.25},
        "transmission": {"transmissionFactor": 1},
    }
    for extensions in layers, {"unlit": {}}:
        material = {"extensions": {f"KHR_materials_{name}": layer for name, layer in extensions.items()}}
        g.node(attributes={"TEXCOORD_0": g.accessor(TRIANGLE[:, :2])}, material=g.put("materials", material))
    pbr, unlit = (obj.shaders[0] for obj in load("a.glb", g.glb()))
    assert (pbr.emissive_strength, pbr.clearcoat, pbr.clearcoat_normal_scale) == (4, 0.5, 2)
    assert (pbr.sheen_roughness, pbr.specular, pbr.ior, pbr.transmission) == (0.25, 0.75, 1.25, 1)
    assert pbr.sheen_color == pytest.approx((1, 0, 0))
    assert_array_equal(pbr.clearcoat_normal_map.pixels[0, 0], (0, 255, 0, 255))
    assert isinstance(unlit, dv.shaders.Unlit)


def test_lights_hang_from_their_nodes(load):
    spot = {"type": "spot", "intensity": 5, "range": 9, "spot": {"innerConeAngle": math.pi / 6}}
    g = Gltf(extensions={"KHR_lights_punctual": {"lights": [spot, {"type": "directional"}]}})
    g["nodes"] = [
        {"translation": [n, 2, 3], "extensions": {"KHR_lights_punctual": {"light": n}}} for n in (0, 1)
    ]
    scene = load("a.glb", g.glb())
    (cone, sun) = [obj for obj in scene if obj.fixture]
    assert_array_equal(sun.world_transform[:3, 3], (1, 2, 3))
    assert (cone.fixture.intensity, cone.fixture.range) == (5, 9)
    assert (cone.fixture.inner, cone.fixture.outer) == pytest.approx((30, 45))
    assert isinstance(sun.fixture, dv.DirectionalLight)


def test_nodes_scenes_and_cameras(load):
    g = Gltf(scene=1, scenes=[{"name": "empty"}, {"nodes": [1]}])
    g.node(node={"name": "leaf", "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1], "camera": 0})
    turn = [0, math.sqrt(0.5), 0, math.sqrt(0.5)]
    g.put("nodes", {"children": [0], "translation": [0, 5, 0], "rotation": turn, "scale": [2, 2, 2]})
    g["cameras"] = [{"type": "orthographic", "orthographic": {"xmag": 6, "ymag": 3, "znear": 0, "zfar": 9}}]
    scene = load("a.glb", g.glb())
    assert_allclose(scene["leaf"].world_transform[:3, 3], (0, 5, -2), atol=1e-12)
    (camera,) = scene.cameras
    assert (camera.name, camera.height, camera.far) == ("leaf", 6, 9)
    assert_allclose(camera.view((1, 1)).forward, (-1, 0, 0), atol=1e-12)
    assert camera.project((-1, 5, -8), (10, 10))[0] == pytest.approx(
        9.5
    )  # the file's right edge is not cropped
    scene["leaf"].position = (0, 1, 0)
    assert_allclose(camera.position, (0, 7, 0), atol=1e-12)
    assert load("a.glb", g.glb(), scene="empty").objects == []
    with pytest.raises(dv.Error, match="did you mean 'empty'"):
        load("a.glb", g.glb(), scene="emty")


def test_gpu_instancing(first):
    g = Gltf()
    rows = {
        "TRANSLATION": g.accessor(SQUARE),
        "SCALE": g.accessor([(1, 2, 3)] * 4),
        "_ID": g.accessor(range(4)),
    }
    g.node(node={"extensions": {"EXT_mesh_gpu_instancing": {"attributes": rows}}})
    copies = first(g).geometry
    assert_array_equal(copies.positions, SQUARE)
    assert_array_equal(copies["id"], range(4))
    assert_array_equal(copies.geometry.positions, TRIANGLE)


def test_skins_morphs_and_clips(load):
    g = rich_gltf()
    weights = {
        "input": g.accessor([0, 1]),
        "output": g.accessor([0, 0, 0, 0, 1, 0]),
        "interpolation": "CUBICSPLINE",
    }
    g.put(
        "animations",
        {"samplers": [weights], "channels": [{"sampler": 0, "target": {"node": 0, "path": "weights"}}]},
    )
    scene = load("a.glb", g.glb())
    morph, skin = scene.objects[0].deformers
    scene.time = 0.25
    assert_allclose(morph.weights, [3 * 0.25**2 - 2 * 0.25**3])
    assert_allclose(skin.joints[0].position, (0.5, 0, 0))
    assert_allclose(scene.cameras[0].position, (0.5, 0, 3))


def test_draco(load, monkeypatch):
    import DracoPy

    points, faces = np.array(SQUARE, np.float32), np.array([(0, 1, 2), (1, 3, 2)], np.uint32)
    data = DracoPy.encode(points, faces, tex_coord=points[:, :2].astype(float), preserve_order=True)
    ids = {len(a["data"][0]): a["unique_id"] for a in DracoPy.decode(data).attributes}
    g = Gltf(extensionsRequired=["KHR_draco_mesh_compression"])
    compressed = {"bufferView": g.view(data), "attributes": {"POSITION": ids[3], "TEXCOORD_0": ids[2]}}
    attributes = {
        name: g.put("accessors", {"componentType": 5126, "count": 4, "type": kind})
        for name, kind in (("POSITION", "VEC3"), ("TEXCOORD_0", "VEC2"))
    }
    g.node(attributes=attributes, extensions={"KHR_draco_mesh_compression": compressed})
    mesh = load("a.glb", g.glb()).objects[0].geometry
    assert_allclose(mesh.positions[mesh.faces], points[faces], atol=1e-3)
    assert_allclose(mesh["uv"], mesh.positions[:, :2], atol=1e-3)
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    with pytest.raises(dv.Error, match=r"a\.glb.*pip install '\.\[draco\]'"):
        load("a.glb", g.glb())


def textured(**image):
    g = Gltf(images=[image], textures=[{"source": 0}])
    g["materials"] = [{"name": "wall", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
    g.node(attributes={"TEXCOORD_0": g.accessor(TRIANGLE[:, :2])}, material=0)
    return g


@pytest.mark.parametrize(
    "uri",
    [
        "maps/caf%C3%A9%20wall.png",
        "maps/café wall.png",
        "MAPS\\cafe\u0301 wall.PNG",
        "C:\\x\\maps\\café wall.png",
    ],
)
def test_image_names(first, uri):
    assert_array_equal(first(textured(uri=uri)).shaders[0].color_map.pixels[0, 0], (255, 0, 0, 255))


@pytest.mark.parametrize("uri", ["gone.png", "http://localhost/a.png", "maps"])
def test_a_missing_image_leaves_the_geometry_and_uses_no_network(first, monkeypatch, uri):
    monkeypatch.delattr(socket, "socket")
    with pytest.warns(dv.ContentWarning, match=f"'wall' is drawn without its texture '{uri}'"):
        assert first(textured(uri=uri)).shaders[0].color == pytest.approx((1, 1, 1, 1))


def test_a_material_that_cannot_be_honoured_is_magenta(first):
    with pytest.warns(
        dv.ContentWarning, match="'wall' is drawn in magenta: its texture 'the look.mtl' cannot be"
    ):
        assert first(textured(uri="the look.mtl")).shaders[0].color == MAGENTA


def huge_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    return image_bytes()[:12] + header + struct.pack(">I", zlib.crc32(header)) + image_bytes()[33:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda g: g.update(extensionsRequired=["KHR_materials_volume"]),
            "requires KHR_materials_volume.*export",
        ),
        (lambda g: g.update(asset={"version": "1.0"}, nodes={}), "needs glTF 1.0"),
        (lambda g: g["nodes"][2].update(children=[1]), "cycle"),
        (lambda g: g["nodes"][0].update(children=[2]), "child of both"),
        (lambda g: g["nodes"][0].update(mesh=4), "mesh 4, but has only 1"),
        (lambda g: g["accessors"][0].update(count=10**12), "past the end"),
        (lambda g: g["accessors"][0].update(count=10**12, bufferView=None), "far beyond"),
        (lambda g: g["accessors"][1].update(count=2), "NORMAL has 2 rows"),
        (lambda g: g["images"][0].update(bufferView=g.view(huge_png())), "60000 × 60000.*far beyond"),
        (lambda g: g.update(buffers=[{"byteLength": 4, "uri": "https://localhost/a.bin"}]), "not a file"),
    ],
)
def test_refusals_name_the_file_and_the_cause(load, damage, cause):
    g = rich_gltf()
    damage(g)
    with pytest.raises(dv.Error, match=rf"broken\.gltf: .*{cause}"):
        load("broken.gltf", g.text())


def test_a_spot_may_open_to_a_right_angle_in_32_bits(load):
    spot = {"type": "spot", "name": "lamp", "spot": {"outerConeAngle": float(np.float32(math.pi / 2))}}
    g = Gltf(extensions={"KHR_lights_punctual": {"lights": [spot]}})
    g.node(node={"extensions": {"KHR_lights_punctual": {"light": 0}}})
    assert load("a.glb", g.glb())["lamp"].fixture.outer == 90


def test_an_unlit_material_ignores_its_fallback(first):
    g = Gltf()
    fallback = {"normalTexture": {"index": g.texture(b"no image"), "texCoord": 1}}
    base = {"pbrMetallicRoughness": {"baseColorFactor": [0, 1, 0, 1]}}
    g["materials"] = [{**fallback, **base, "extensions": {"KHR_materials_unlit": {}}}]
    g.node(material=0)
    assert_allclose(first(g).shaders[0].color, (0, 1, 0, 1))


def test_optional_draco_needs_no_extra(first, monkeypatch):
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    g = Gltf()
    compressed = {"bufferView": g.view(b"DRACO"), "attributes": {"POSITION": 0}}
    g.node(extensions={"KHR_draco_mesh_compression": compressed})
    assert_array_equal(first(g).geometry.positions, TRIANGLE)


def test_quantised_uvs_need_not_be_normalised(first):
    g = Gltf()
    g.node(attributes={"TEXCOORD_0": g.accessor(300 * TRIANGLE[:, :2], np.uint16)})
    uv = first(g).geometry["uv"]
    assert (uv.dtype, uv.max()) == (np.float32, 300)


def test_lines_without_normals_show_colour_plus_emission(first):
    material = {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0.5, 1]}, "emissiveFactor": [1, 0, 0.5]}
    g = Gltf(materials=[material])
    g.node(mode=3, material=0)
    assert_allclose(first(g).shaders[0].color, (1, 0, 1, 1), atol=1e-6)


def material_on_a_ball(g, material):
    ball = dv.geometry.sphere()
    attributes = {"NORMAL": g.accessor(ball.positions), "TEXCOORD_0": g.accessor(ball.positions[:, :2])}
    indices = g.accessor(ball.topology.triangles.array.ravel(), np.uint32)
    g.node(ball.positions, attributes, indices=indices, material=g.put("materials", material))
    return g


@pytest.mark.parametrize("metallic", [0, 1])
def test_specular_glossiness_looks_like_its_equal_in_metal_and_roughness(load, renderer_for, metallic):
    gold = [1, 0.6, 0.1]
    g, plain = Gltf(extensionsRequired=["KHR_materials_pbrSpecularGlossiness"]), Gltf()
    glossy = {"diffuseFactor": [*gold, 1], "specularFactor": [0.04] * 3, "glossinessFactor": 0.6}
    if metallic:
        texture = {"index": g.texture(image_bytes((255, 203, 89, 204)))}
        glossy = {
            "diffuseFactor": [0, 0, 0, 1],
            "specularGlossinessTexture": texture,
            "glossinessFactor": 0.75,
        }
    material_on_a_ball(g, {"extensions": {"KHR_materials_pbrSpecularGlossiness": glossy}})
    base = {"baseColorFactor": [*gold, 1], "metallicFactor": metallic, "roughnessFactor": 0.4}
    material_on_a_ball(plain, {"pbrMetallicRoughness": base})
    frames = [renderer_for(load("a.glb", each.glb())).render(dv.Camera()) for each in (g, plain)]
    assert difference(*frames).max() <= 2


@pytest.mark.parametrize(("cutoff", "seen"), [(1, True), (1.1, False)])
def test_a_cutoff_above_one_hides_everything(load, renderer_for, cutoff, seen):
    scene = load("a.glb", material_on_a_ball(Gltf(), {"alphaMode": "MASK", "alphaCutoff": cutoff}).glb())
    assert renderer_for(scene).render(dv.Camera(), aovs=["object_id"]).aovs["object_id"].any() == seen


def test_node_visibility(load):
    g = Gltf(extensionsRequired=["KHR_node_visibility"])
    g.put("nodes", {"children": [g.node()], "extensions": {"KHR_node_visibility": {"visible": False}}})
    g.node(node={"extensions": {"KHR_node_visibility": {}}})
    assert [obj.shown for obj in load("a.glb", g.glb()) if obj.geometry] == [True, False]


def test_material_variants(load):
    g = Gltf(extensions={"KHR_materials_variants": {"variants": [{"name": "day"}, {"name": "night"}]}})
    g["materials"] = [{"pbrMetallicRoughness": {"roughnessFactor": n / 2}} for n in range(2)]
    g.node(
        material=0, extensions={"KHR_materials_variants": {"mappings": [{"material": 1, "variants": [1]}]}}
    )
    scenes = [load("a.glb", g.glb(), variant=name) for name in (None, "day", "night")]
    assert [scene.objects[0].shaders[0].roughness for scene in scenes] == [0, 0, 0.5]
    with pytest.raises(dv.Error, match="no material variant 'nite'; did you mean 'night'"):
        load("a.glb", g.glb(), variant="nite")


def test_meshopt(load, monkeypatch):
    data = (DATA / "box-meshopt.glb").read_bytes()
    (obj,) = (obj for obj in load("a.glb", data) if obj.geometry)
    corners = (obj.geometry.positions @ obj.world_transform[:3, :3].T + obj.world_transform[:3, 3])[
        obj.geometry.faces
    ]
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(1, abs=1e-3)
    assert_allclose((obj.geometry["normal"][obj.geometry.faces] * corners).sum(axis=2), 0.5, atol=0.02)
    body = data.index(b"BIN\0") + 4
    with pytest.raises(dv.Error, match="not valid meshopt data"):
        load("a.glb", data[:body] + bytes(len(data) - body))
    monkeypatch.setitem(sys.modules, "meshopt", None)
    with pytest.raises(dv.Error, match="'gltf' extra"):
        load("a.glb", data)


@pytest.mark.parametrize("codec", ["etc1s", "uastc"])
def test_ktx2(first, monkeypatch, codec):
    data = (DATA / f"quarters-{codec}.ktx2").read_bytes()
    g = textured(uri=data_uri(data))
    g["textures"] = [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]
    quarters = [[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (255, 255, 255, 128)]]
    assert_allclose(first(g).shaders[0].color_map.pixels[1::4, 1::4], quarters, atol=8)
    g["images"][0]["uri"] = data_uri(data[:90])
    with pytest.warns(dv.ContentWarning, match="cannot be decoded"):
        first(g)
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    with pytest.raises(dv.Error, match="'gltf' extra"):
        first(g)
    g["textures"][0]["source"] = g.put("images", {"uri": data_uri(image_bytes())})
    assert first(g).shaders[0].color_map.pixels.shape == (2, 2, 4)


def test_posed_copies_count_towards_the_memory_limit(load):
    g = Gltf()
    zeros = g.put("accessors", {"componentType": 5126, "count": 300_000, "type": "VEC3"})
    g["meshes"] = [
        {"primitives": [{"attributes": {"POSITION": zeros}, "mode": 0, "targets": [{"POSITION": zeros}]}]}
    ]
    g["nodes"] = [{"mesh": 0}] * 100
    with pytest.raises(dv.Error, match=r"posing node .* far beyond"):
        load("a.glb", g.glb())
