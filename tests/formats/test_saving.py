"""Saved files load back equal, here and in trimesh; and other libraries' meshes go in as they are."""

import json

import numpy as np
import pytest
import trimesh
from formats.samples import PLY_POSITIONS, TRIANGLE
from numpy.testing import assert_allclose, assert_array_equal
from pictures import difference
from PIL import Image

import deltaview as dv

SUFFIXES = [".obj", ".ply", ".glb"]
random = np.random.default_rng(0).random


@pytest.fixture
def again(tmp_path):
    def saved_and_loaded(what, suffix):
        dv.save(what, tmp_path / f"é a{suffix}")
        return dv.load(tmp_path / f"é a{suffix}")

    return saved_and_loaded


def drawn(scene):
    return [obj for obj in scene if obj.geometry is not None]


def volume(path):
    return trimesh.load_scene(path).to_mesh().volume


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_edited_mesh(again, suffix):
    mesh = dv.Mesh(random((5, 3)), [(0, 1, 2), (3, 2, 4)], uv=random((5, 2)), color=random((5, 4)))
    mesh.edit([1], position=(1 / 3, 1e-20, 3e5))
    back = again(mesh, suffix).objects[0].geometry
    assert_array_equal(back.positions, mesh.positions)
    assert_array_equal(back.faces, mesh.faces)
    for name in "uv", "color":
        assert_allclose(back[name], mesh[name], atol=2e-7)


def test_ply_holds_every_stream(again):
    streams = {"T": random(5), "label": np.arange(5), "flow": random((5, 7)), "normal": random((5, 3))}
    streams |= {"stress": dv.per_face(random(2)), "color": dv.per_face([(255, 0, 3), (1, 2, 3)])}
    streams |= {"uv": dv.per_corner(random((7, 2))), "wear": dv.per_corner(random(7))}
    mesh = dv.Mesh(PLY_POSITIONS, [(0, 1, 2, 3), (3, 2, 4)], **streams)
    back = again(mesh, ".ply").objects[0].geometry
    assert set(back) == set(mesh) and [list(face) for face in back.faces] == [[0, 1, 2, 3], [3, 2, 4]]
    for name in mesh:
        assert (back.domain(name), back[name].dtype) == (mesh.domain(name), mesh[name].dtype)
        assert_allclose(back[name], mesh[name], atol=1e-7)


def test_what_a_format_cannot_hold_is_named(again):
    mesh = dv.Mesh(TRIANGLE, [(0, 1, 2)], T=random(3), flow=random((3, 7)))
    with pytest.warns(dv.ContentWarning, match="without the stream 'T'; the stream 'flow'"):
        again(mesh, ".obj")
    with pytest.warns(dv.ContentWarning, match="without the stream 'flow'"):
        assert_array_equal(again(mesh, ".glb").objects[0].geometry["T"], mesh["T"])
    scene = dv.Scene()
    for thing in (dv.geometry.box(), dv.PointLight(), dv.Text("Step 1")):
        scene.add(thing)
    scene.cameras.append(dv.Camera())
    with pytest.warns(dv.ContentWarning, match="without text; cameras; lights"):
        again(scene, ".obj")
    scene.add(dv.AreaLight())
    scene.add(dv.SpotLight(shadows=True))
    scene.cameras.append(dv.Camera.pinhole(np.eye(3), np.eye(4), (2, 2)))
    with pytest.warns(
        dv.ContentWarning, match="without text; area lights; SpotLight.shadows; cameras that are made"
    ):
        assert len(again(scene, ".glb").cameras) == 1


@pytest.mark.parametrize("up", "yz")
def test_a_glb_keeps_lights_and_cameras(again, renderer_for, tmp_path, up):
    scene = dv.Scene(up=up)
    scene.add(dv.geometry.sphere(), dv.shaders.PBR(roughness=1))
    arm = scene.add(position=(0.5, 0, 0), scale=2)
    scene.add(dv.DirectionalLight("orange", 1), position=(1, 1, 1)).look_at((0, 0, 0))
    scene.add(dv.PointLight("teal", 9, range=5), position=(-1, 0, 1), parent=arm)
    scene.add(dv.SpotLight("red", inner=5, outer=10), position=(0, 0, 4))
    scene.add(dv.PointLight()).visible = False
    scene.cameras += [
        dv.Camera((1, 2, 3), (0, 0.2, 0), fov=30, name="wide"),
        dv.Camera((1, 0, 4), near=3.2, far=3.6),
        dv.Camera((1, 0, 4), height=3),
        dv.Camera((0, 0, 0.1), height=3, near=-0.8, far=2),
    ]
    with pytest.warns(dv.ContentWarning, match="without hidden objects$"):
        loaded = again(scene, ".glb")
    assert loaded.cameras[0].name == "wide"
    scene.environment = loaded.environment = None
    before, after = renderer_for(scene), renderer_for(loaded)
    for ours, theirs in zip(scene.cameras, loaded.cameras, strict=True):
        frame = before.render(ours)
        assert frame.pixels[..., 0].max() > 100 and difference(frame, after.render(theirs)).max() <= 1
    data = (tmp_path / "é a.glb").read_bytes()
    document = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    assert document["extensionsUsed"] == ["KHR_lights_punctual"]
    assert ["spot" in light for light in document["extensions"]["KHR_lights_punctual"]["lights"]] == [0, 0, 1]
    assert document["cameras"][0]["perspective"].keys() == {"yfov", "znear"}
    assert [camera["type"] for camera in document["cameras"]] == ["perspective"] * 2 + ["orthographic"] * 2


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("wrap", [np.asarray, dv.per_corner, dv.per_face])
def test_normals_follow_edits(again, suffix, wrap):
    mesh = dv.Mesh(TRIANGLE, [(0, 1, 2)], normal=wrap([(0, 0, 1)] * (1 if wrap is dv.per_face else 3)))
    mesh.edit([2], position=(0, 0, 1))
    assert_allclose(again(mesh, suffix).objects[0].geometry["normal"][0], (0, -1, 0), atol=1e-6)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_points_lines_far_coordinates_and_nothing(again, suffix):
    far = TRIANGLE + np.array([500_000.125, 5_000_000.25, 0])
    (cloud,) = drawn(again(dv.Points(far), suffix))
    assert isinstance(cloud.geometry, dv.Points)
    assert_allclose(cloud.geometry.positions + cloud.world_transform[:3, 3], far, rtol=0, atol=1e-6)
    assert_array_equal(again(dv.Lines(TRIANGLE), suffix).objects[0].geometry.segments, [(0, 1), (1, 2)])
    if suffix != ".obj":  # where no vertices means that it is not an OBJ file
        assert again(dv.Scene(), suffix).bounds() is None


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_hierarchies_mirrors_and_instances_keep_their_volume(tmp_path, suffix):
    scene, box = dv.Scene(), dv.geometry.box()
    group = scene.add(transform=np.diag([-2, 1, 1, 1]))
    scene.add(box, parent=group, position=(3, 0, 0))
    (hidden := scene.add(box, position=(9, 9, 9))).visible = False
    with pytest.warns(dv.ContentWarning, match="without hidden objects$"):
        dv.save(scene, tmp_path / f"a{suffix}")
    scene.remove(hidden)
    assert volume(tmp_path / f"a{suffix}") == pytest.approx(2)
    scene.add(dv.Instances(box, [(0, 4, 0), (0, 8, 0)], scale=[1, 3]))
    dv.save(scene, tmp_path / f"a{suffix}")
    back = dv.load(tmp_path / f"a{suffix}")
    assert_allclose(back.bounds()[:, 0], (-7, 1.5))


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_materials_textures_and_subsets(again, suffix):
    scene, box, image = dv.Scene(), dv.geometry.box(), (255 * random((4, 4, 3))).astype(np.uint8)
    texture = dv.Texture(image, wrap="clamp", transform=(2, 0, 0.25, 0, 3, 0.5))
    scene.add(box, dv.shaders.PBR(color=(0.2, 0.4, 0.6), opacity=0.5, roughness=0.25), faces=[0, 1])
    scene.add(box, dv.shaders.Lambert(color_map=texture), faces=slice(2, None))
    tinted, mapped = (obj.shaders[0] for obj in drawn(again(scene, suffix)))
    assert (*tinted.color, tinted.roughness, tinted.metallic) == pytest.approx((0.2, 0.4, 0.6, 0.5, 0.25, 0))
    assert_array_equal(mapped.color_map.pixels, texture.pixels)
    assert (mapped.color_map.transform, mapped.color_map.sampling) == (texture.transform, texture.sampling)


def test_surfaces(again, tmp_path):
    cage = dv.geometry.box()
    with pytest.warns(dv.ContentWarning, match=r"without Subdivision\.creases; Subdivision\.levels$"):
        back = again(dv.Subdivision(cage, creases={tuple(cage.faces[0][:2]): 2}), ".obj")
    assert_array_equal(back.objects[0].geometry.faces, cage.faces)
    with pytest.warns(dv.ContentWarning, match="control points of a Nurbs"):
        dv.save(dv.geometry.nurbs_torus(1, 0.4), tmp_path / "ring.ply")
    ring = dv.load(tmp_path / "ring.ply").objects[0].geometry
    spine = ring.positions * (1, 1, 0) / np.linalg.norm(ring.positions[:, :2], axis=1, keepdims=True)
    assert_allclose(ring["normal"], (ring.positions - spine) / 0.4, atol=1e-5)
    assert volume(tmp_path / "ring.ply") == pytest.approx(2 * np.pi**2 * 0.4**2, rel=0.01)


def test_a_failed_save_leaves_the_old_files(tmp_path, monkeypatch):
    scene = dv.Scene()
    scene.add(dv.geometry.box(), dv.shaders.PBR(color_map=random((2, 2, 3))))
    (tmp_path / "a.obj").write_text("old")

    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Image.Image, "save", full)
    with pytest.raises(dv.Error, match="No space left"):
        dv.save(scene, tmp_path / "a.obj")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.obj", "old")]


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".stl"])
@pytest.mark.parametrize(("made_in", "added_to"), ["yz", "zy", "zz"])
def test_a_model_stands_in_any_scene(again, suffix, made_in, added_to):
    source, scene = dv.Scene(up=made_in), dv.Scene(up=added_to)
    source.add(dv.Mesh([(0, 0, 0), (1, 0, 0), 3 * np.eye(3)["xyz".index(made_in)]], [(0, 1, 2)]))
    scene.add(again(source, suffix))
    assert_allclose(scene.bounds(), [(0, 0, 0), (1, 3, 0) if added_to == "y" else (1, 0, 3)], atol=1e-6)


def test_a_file_with_no_up_axis_keeps_its_coordinates(again, load):
    for up, model in ("z", again(dv.Points([(1, 2, 3)]), ".ply")), ("y", load("a.xyz", "1 2 3")):
        scene = dv.Scene(up=up)
        scene.add(model)
        assert_array_equal(scene.bounds()[0], (1, 2, 3))
