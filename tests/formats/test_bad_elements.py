"""One bad element does not cost the file, and faces that are there twice show the side that is seen."""

import gc
import json
import struct

import numpy as np
import pytest
from formats.samples import QUAD, TRIANGLE, Gltf, rich_gltf, text_ply
from numpy.testing import assert_allclose, assert_array_equal
from pictures import difference
from pxr import Sdf, Usd, UsdGeom, UsdShade

import deltaview as dv

SPELLINGS = "nan -NaN inf -Infinity 1e999 -1.#IND00 1.#QNAN0e+000 1.#INF 1.#J 1.$ -nan(ind) nan(0x8000) NaNQ"


def files(points, faces):
    """One mesh in each format, by suffix. The numbers of `points` may be words."""
    rows = [" ".join(map(str, point)) for point in points]
    obj = "".join(f"v {row} # a vertex\n" for row in rows)
    obj += "".join(f"f {' '.join(str(v + 1) for v in face)}\n" for face in faces)
    loops = ["".join(f"vertex {rows[v]}\n" for v in face) for face in faces]
    facets = "".join(f"facet normal 0 0 0\nouter loop\n{loop}endloop\n" for loop in loops)
    usd = f"""#usda 1.0
def Mesh "M" {{ uniform token subdivisionScheme = "none"
    point3f[] points = [{", ".join(f"({row.replace(' ', ', ')})" for row in rows)}]
    int[] faceVertexCounts = {[len(face) for face in faces]}
    int[] faceVertexIndices = {[int(v) for face in faces for v in face]}\n}}"""
    return {
        "obj": obj,
        "ply": text_ply("", points, "", [(len(face), *face) for face in faces]),
        "stl": f"solid a\n{facets}endsolid",
        "usda": usd,
    }


def drawn_corners(scene):
    (mesh,) = (obj.geometry for obj in scene if obj.geometry)
    assert_array_equal(mesh.bounds, [(-1, -1, 0), (1, 1, 0)])
    return mesh.positions[mesh.topology.corner_vertex]


@pytest.mark.parametrize(
    ("suffix", "word"), [("usda", "nan"), *((s, w) for s in ("obj", "ply", "stl") for w in SPELLINGS.split())]
)
def test_a_vertex_that_is_not_finite(load, suffix, word):
    text = files([*QUAD, (7, word, 7)], [(4, 0, 1), (0, 1, 2, 3)])[suffix]
    with pytest.warns(dv.ContentWarning, match="not finite are left out: 1 of 2"):
        assert_array_equal(drawn_corners(load(f"a.{suffix}", text)), QUAD)


@pytest.mark.parametrize("suffix", ["obj", "ply", "stl", "usda"])
def test_a_face_of_two_vertices(load, suffix):
    with pytest.warns(dv.ContentWarning, match="too few vertices|fewer than 3 vertices"):
        assert_array_equal(
            drawn_corners(load(f"a.{suffix}", files(QUAD, [(0, 1), (0, 1, 2, 3)])[suffix])), QUAD
        )


def test_a_binary_stl_with_nan(load):
    facets = [
        bytes(12) + np.float32(corners).tobytes() + b"\0\x80" for corners in ([(np.nan,) * 3] * 3, QUAD[:3])
    ]
    with pytest.warns(dv.ContentWarning, match="1 of 2"):
        assert_array_equal(
            drawn_corners(load("a.stl", bytes(80) + struct.pack("<I", 2) + b"".join(facets))), QUAD[:3]
        )


def test_normals_uvs_and_materials_that_are_not_finite(load, tmp_path):
    (tmp_path / "b.mtl").write_text("newmtl m\nKd 1 0 0 # in finance\nNs -1.#IND00\nd nan")
    text = "mtllib b.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 0 1\n"
    text += "vn -nan(ind) 0 0\nvn 1 0 0\nvt inf 0\nf 1/1/1 2/1/2 3/1/2"
    with pytest.warns(dv.ContentWarning, match="is replaced where it is not finite"):
        (obj,) = load("a.obj", text)
    assert_array_equal(obj.geometry["normal"], [(0, -1, 0), (1, 0, 0), (1, 0, 0)])
    assert not obj.geometry["uv"].any() and obj.shaders[0].color == (1, 0, 0, 1)


@pytest.mark.parametrize("accessor", range(len(rich_gltf()["accessors"])))
def test_a_nan_anywhere_in_a_gltf(load, accessor):
    g = rich_gltf()
    source = g["accessors"][accessor]
    source["max"] = [np.nan]  # which Python's exporters write as it is
    if source["componentType"] != 5126:
        assert load("a.glb", g.glb()).objects[0].geometry.topology.face_count == 1
        return
    at = g["bufferViews"][source["bufferView"]]["byteOffset"]
    g.binary = g.binary[:at] + struct.pack("<f", np.nan) + g.binary[at + 4 :]
    with pytest.warns(dv.ContentWarning, match="not finite"):
        scene = load("a.glb", g.glb())
    scene.time = 0.5
    assert len(scene.objects[0].deformers) == 2


def test_a_gltf_node_that_cannot_be_placed(load):
    g = Gltf()
    g.node(node={"translation": [0, np.inf, 0]})
    g.node()
    assert "Infinity" in json.dumps(g)
    with pytest.warns(dv.ContentWarning, match="node 0 is hidden"):
        assert_array_equal(load("a.gltf", g.text()).bounds()[1], TRIANGLE.max(axis=0))


def test_usd_prims_that_cannot_be_drawn(load, request):
    def open_files():
        return {layer.identifier for layer in Sdf.Layer.GetLoadedLayers() if not layer.anonymous}

    gc.collect()  # the stages of other tests
    gc.disable()  # a collection would hide a reference cycle
    request.addfinalizer(gc.enable)
    held_by_others = open_files()
    text = f"""#usda 1.0
def Mesh "Hollow" {{ int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]
    double3 xformOp:translate = (0, 0, 5)\nuniform token[] xformOpOrder = ["xformOp:translate"]
    def Cube "Sound" {{}}\n}}
def Mesh "Cage" {{ point3f[] points = {[*QUAD, (0, 3, 0)]}
    int[] faceVertexCounts = [2, 3, 3, 3]\nint[] faceVertexIndices = [0, 4, 0, 1, 2, 0, 2, 3, 3, 2, 4]
    int[] holeIndices = [1]
    int[] creaseIndices = [2, 0, 4]\nint[] creaseLengths = [3]\nfloat[] creaseSharpnesses = [2]
    float[] primvars:age = [5, 6, 7, 8] (interpolation = "uniform")
    def GeomSubset "Roof" {{ uniform token familyName = "materialBind"\nint[] indices = [0, 3]\n}}\n}}"""
    with pytest.warns(dv.ContentWarning) as caught:
        scene = load("a.usda", text)
    for warning, cause in zip(
        caught, ["/Hollow: it has faces, but no points", "fewer than 3", "creases"], strict=True
    ):
        assert cause in str(warning.message)
    assert open_files() <= held_by_others, "or later loads need a process"
    assert scene["Sound"].shown and scene["Sound"].world_transform[2, 3] == 5
    roof = scene["Roof"]
    assert (list(roof.geometry["age"][roof.faces]), dict(roof.geometry.creases)) == ([8], {(2, 0): 2})
    assert [list(obj.geometry["age"][obj.faces]) for obj in scene["Cage"].children] == [[7], [8]]


def ball(segments=8):
    """A torus that is turned off the axes, with one vertex at each position, as triangles."""
    u, v = np.mgrid[:segments, :segments].reshape(2, -1)
    around, tube = (2 * np.pi * angle / segments for angle in (u, v))
    out = 0.9 + 0.4 * np.cos(tube)
    points = np.stack([out * np.cos(around), out * np.sin(around), 0.4 * np.sin(tube)], axis=1)
    a, b, c, d = (
        (u + i) % segments * segments + (v + j) % segments for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    turn = np.array([(0.8, 0.36, -0.48), (0, 0.8, 0.6), (0.6, -0.48, 0.64)])
    return (points @ turn).round(6), np.concatenate([np.stack([a, b, c], 1), np.stack([a, c, d], 1)])


def obj_text(points, *parts):
    text = "mtllib the look.mtl\n" + "".join("v {} {} {}\n".format(*point) for point in points)
    return text + "".join(
        f"{head}\n" + "".join("f {} {} {}\n".format(*f + 1) for f in faces) for head, faces in parts
    )


def other_diagonals(faces):
    """The reverse of `ball`'s quads, each split along its other diagonal."""
    (a, b, c), (_, _, d) = (half.T for half in np.split(faces, 2))
    return np.concatenate([np.stack([d, c, b], 1), np.stack([d, b, a], 1)])


@pytest.mark.parametrize(
    "kind", ["materials", "smooth", "groups", "objects", "some", "diagonals", "ply", "stl", "glb"]
)
def test_back_to_back_faces_look_like_the_outside_alone(load, tmp_path, renderer_for, kind):
    (tmp_path / "the look.mtl").write_text("newmtl paint\nKd 1 0 0\nnewmtl lining\nKd 0 0 1")
    (points, outside), smooth = ball(12), "s 1\n" * (kind in ("smooth", "groups", "diagonals"))
    inside = outside[: 100 if kind == "some" else None, ::-1]
    if kind == "diagonals":
        inside = other_diagonals(outside)

    def loaded(inside):
        if kind == "ply":
            faces = [(3, *f, 255, 0, 0) for f in outside] + [(3, *f, 0, 0, 255) for f in inside]
            return load("a.ply", text_ply("", points, "uchar r g b", faces))
        if kind == "stl":
            sides = [(f, 0xFC00) for f in outside] + [(f, 0x801F) for f in inside]
            facets = [
                bytes(12) + np.float32(points[f]).tobytes() + struct.pack("<H", rgb) for f, rgb in sides
            ]
            return load("a.stl", bytes(80) + struct.pack("<I", len(facets)) + b"".join(facets))
        if kind == "glb":
            g = Gltf()
            for faces, color in [(outside, [1, 0, 0, 1]), (inside, [0, 0, 1, 1])][: 1 + bool(len(inside))]:
                material = {"doubleSided": True, "pbrMetallicRoughness": {"baseColorFactor": color}}
                g.node(points[faces].reshape(-1, 3), material=g.put("materials", material))
            return load("a.glb", g.glb())
        parts = [(f"{smooth}usemtl paint", outside), ("usemtl lining", inside)]
        if kind == "objects":
            return load(
                "a.obj", obj_text([*points, *points], parts[0], ("o b\nusemtl lining", inside + len(points)))
            )
        stray = [("s 2", np.array([(0, 0, 1)]))] * (kind == "groups")
        return load("a.obj", obj_text(points, *parts, *stray))

    doubled, single = (renderer_for(loaded(faces)).render(dv.Camera()) for faces in (inside, inside[:0]))
    assert difference(doubled, single).max() <= 2


def test_the_lining_shows_from_behind_and_single_faces_stay_two_sided(load, renderer_for):
    faces = [(3, 0, 1, 2, 255, 0, 0), (3, 2, 1, 0, 0, 0, 255), (3, 0, 2, 3, 0, 255, 0)]
    renderer = renderer_for(load("a.ply", text_ply("", QUAD, "uchar r g b", faces)))
    front, back = (
        renderer.render(dv.Camera.orthographic((0, 0, z)), aovs=["albedo"]).aovs["albedo"] for z in (4, -4)
    )
    assert_allclose(front[[48, 16], [48, 16], :3], [(1, 0, 0), (0, 1, 0)], atol=1e-3)
    assert_allclose(back[[48, 16], [16, 48], :3], [(0, 0, 1), (0, 1, 0)], atol=1e-3)


@pytest.mark.parametrize("kind", ["triangles", "mixed", "far"])
def test_a_few_doubled_faces_are_found_among_many(tmp_path, kind):
    (points, faces), chosen = ball(260), [7, 70_001, 135_000]
    apart = np.arange(3)[::-1] + len(points)  # the last pair shares no vertex, and has -0 for 0
    points[faces[chosen[-1], 0], 0] = 0
    points = np.vstack([points, np.where(points == 0, -0.0, points)[faces[chosen[-1]]]])
    repeat = faces[9]  # which faces the same way, so it is no pair
    more = [repeat, *faces[chosen[:2], ::-1], apart, *[(0, 1, 262, 261)] * (kind == "mixed")]
    polygons = dv.Polygons([3] * len(faces) + list(map(len, more)), np.concatenate([faces.ravel(), *more]))
    dv.save(dv.Mesh(points + 1e7 * (kind == "far"), polygons, color=(1.0, 0, 0)), tmp_path / "a.ply")
    pairs = dv.load(tmp_path / "a.ply")["a.doubled"]
    assert pairs.shaders[0].side == "front"
    assert_array_equal(pairs.faces, [*chosen, *len(faces) + np.arange(1, 4)])


def doubled_in(tmp_path, points, faces):
    dv.save(dv.Mesh(points, faces, color=(1.0, 0, 0)), tmp_path / "a.ply")
    objects = dv.load(tmp_path / "a.ply").objects
    return [obj.faces.tolist() for obj in objects if obj.shaders[0].side == "front"]


def test_sides_that_are_divided_in_different_ways_are_pairs_but_solids_are_not(tmp_path):
    hexagon = [(np.cos(turn), np.sin(turn), 0) for turn in np.arange(6) * np.pi / 3]
    tetrahedron = [(0, 0, 5), (1, 0, 5), (0, 1, 5), (0, 0, 6)]
    bent = [(0, 0, 2), (1, 0, 2), (1, 1, 2.1), (0, 1, 2)]
    pairs = [(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5), (5, 3, 1), (2, 1, 3), (4, 3, 5), (0, 5, 1)]
    pairs += [(10, 11, 12, 13), (13, 12, 11), (13, 11, 10)]
    solid = [(6, 8, 7), (6, 7, 9), (7, 8, 9), (8, 6, 9)]
    assert doubled_in(tmp_path, [*hexagon, *tetrahedron, *bent], [*solid, *pairs]) == [[*range(4, 15)]]


def test_a_large_model_whose_sides_have_no_face_in_common_is_searched(tmp_path):
    points, faces = ball(80)
    quads = np.r_[:400, 6400:6800]
    inside = other_diagonals(faces)[quads]
    assert doubled_in(tmp_path, points, np.vstack([faces, inside])) == [[*quads, *range(12_800, 13_600)]]


def doubled_stage(points, outside, inside, scheme, instanced):
    """Red outside and blue inside, as subsets of one mesh."""
    stage = Usd.Stage.CreateInMemory()
    mesh, faces = UsdGeom.Mesh.Define(stage, "/Root/Ball"), np.vstack([outside, inside])
    mesh.CreatePointsAttr(points)
    mesh.CreateFaceVertexCountsAttr([3] * len(faces))
    mesh.CreateFaceVertexIndicesAttr(faces.ravel().tolist())
    mesh.CreateSubdivisionSchemeAttr(scheme)
    rows = np.split(np.arange(len(faces)), [len(outside)])
    for name, color, own in zip(("paint", "lining"), ((1, 0, 0), (0, 0, 1)), rows, strict=True):
        material, surface = (
            UsdShade.Material.Define(stage, f"/{name}"),
            UsdShade.Shader.Define(stage, f"/{name}/s"),
        )
        surface.CreateIdAttr("UsdPreviewSurface")
        surface.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(color)
        material.CreateSurfaceOutput().ConnectToSource(surface.ConnectableAPI(), "surface")
        subset = UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()).CreateMaterialBindSubset(
            name, own.tolist()
        )
        UsdShade.MaterialBindingAPI.Apply(subset.GetPrim()).Bind(material)
    if instanced:
        instancer = UsdGeom.PointInstancer.Define(stage, "/Root")
        instancer.CreatePrototypesRel().SetTargets(["/Root/Ball"])
        instancer.CreatePositionsAttr([(-0.8, 0, 0), (0.8, 0, -1)])
        instancer.CreateProtoIndicesAttr([0, 0])
    return stage


@pytest.mark.parametrize(
    ("scheme", "instanced", "doubled"),
    [("none", True, 128), ("none", True, 50), ("catmullClark", False, 128), ("loop", True, 128)],
)
def test_back_to_back_faces_of_instances_and_cages(load, renderer_for, scheme, instanced, doubled):
    points, outside = ball(8)
    inside = outside[:doubled, ::-1] + len(points)
    stages = (
        doubled_stage([*points, *points], outside, faces, scheme, instanced) for faces in (inside, inside[:0])
    )
    both, single = (
        renderer_for(load("a.usda", stage.GetRootLayer().ExportToString())).render(dv.Camera())
        for stage in stages
    )
    assert (single.pixels[..., 0] > 150).mean() > 0.05
    assert difference(both, single).max() <= 2


def test_a_cage_whose_sides_share_vertices_is_sharp_at_every_edge(load, renderer_for):
    """Four faces meet at each, as USD has it. Their normals must not cancel."""
    points, outside = ball(8)
    stages = (
        doubled_stage(points, outside, outside[:, ::-1], "catmullClark", False),
        doubled_stage(points, outside, outside[:0], "none", False),
    )
    cage, flat = (
        renderer_for(load("a.usda", stage.GetRootLayer().ExportToString())).render(dv.Camera())
        for stage in stages
    )
    assert (difference(cage, flat) > 2).mean() < 0.002


@pytest.mark.parametrize("suffix", ["dv", "glb", "obj"])
def test_a_subset_of_instances_follows_edits_and_is_saved(tmp_path, renderer_for, suffix):
    (points, faces), places, scenes = ball(8), [(-0.8, 0, 0), (0.8, 0, -1)], [dv.Scene(), dv.Scene()]
    mesh = dv.Mesh(points, faces)
    scenes[0].add(dv.Instances(mesh, places), faces=slice(64, None))
    scenes[1].add(dv.Instances(dv.Mesh(points, faces[64:]), places))
    renderer, camera = renderer_for(scenes[0]), dv.Camera((0, 0, 6))
    renderer.render(camera)
    mesh.remove_faces([0, 1, 2])  # the last faces take their numbers
    dv.save(scenes[0], tmp_path / f"a.{suffix}")
    renderers = renderer, renderer_for(dv.load(tmp_path / f"a.{suffix}")), renderer_for(scenes[1])
    *found, expected = (each.render(camera, aovs=["object_id"]).aovs["object_id"] > 0 for each in renderers)
    assert expected.any()
    assert_array_equal(found, [expected] * 2)


@pytest.mark.parametrize("doubled", [128, 50])
def test_a_live_stage_keeps_its_sides_apart_through_edits(renderer_for, doubled):
    points, outside = ball(8)
    inside = outside[:doubled, ::-1]
    stages = [doubled_stage(points, outside, faces, "none", False) for faces in (inside, inside[:0])]
    renderers = [renderer_for(dv.attach(stage)) for stage in stages]
    edits = [
        lambda mesh: None,
        lambda mesh: mesh.GetPointsAttr().Set(points * (1, 0.8, 1)),
        lambda mesh: mesh.GetPrim().GetAttributeAtPath("/paint/s.inputs:diffuseColor").Set((0, 1, 0)),
        lambda mesh: mesh.GetPointsAttr().Set(np.vstack([points, (0, 0, 0)])),
    ]
    counts = set()
    for edit in edits:
        for stage in stages:
            edit(UsdGeom.Mesh.Get(stage, "/Root/Ball"))
        assert difference(*(renderer.render(dv.Camera((0, 0, 5))) for renderer in renderers)).max() <= 2
        counts.add(len(renderers[0].scene.objects))
    assert len(counts) == 1
