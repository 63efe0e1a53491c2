"""A save keeps what its format can hold, names all the rest, and is a valid file."""

import json
import os
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
import trimesh
from formats.samples import rich_gltf
from formats.scenes import CASES, FAR, POINTS, made, sheet
from numpy.testing import assert_allclose
from pictures import difference

import deltaview as dv

SUFFIXES = (".glb", ".obj", ".ply", ".stl")


def saved(what, path):
    """What the warning says was left out."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        dv.save(what, path)
    assert all(warning.category is dv.ContentWarning for warning in caught)
    return "".join(str(warning.message).partition("saved without ")[2] for warning in caught)


@pytest.mark.parametrize("name", CASES)
def test_whatever_is_not_held_is_named(tmp_path, name):
    for suffix in SUFFIXES:
        lost = saved(made(name), tmp_path / f"a{suffix}")
        assert bool(lost) != (suffix in CASES[name][1]), f"{suffix}: {lost}"


@pytest.mark.system
@pytest.mark.parametrize("name", [name for name, (_, suffixes) in CASES.items() if suffixes])
def test_what_is_held_looks_the_same(tmp_path, renderer_for, name):
    scene, camera = made(name), dv.Camera((1, 1.3, 3))
    before = renderer_for(scene).render(camera, aovs=["albedo"])
    for suffix in CASES[name][1]:
        dv.save(scene, tmp_path / f"a{suffix}")
        back = dv.load(tmp_path / f"a{suffix}")
        if back.up != scene.up:
            continue
        after = renderer_for(back).render(camera, aovs=["albedo"])
        assert_allclose(after.aovs["albedo"], before.aovs["albedo"], atol=0.02, err_msg=suffix)
        assert suffix == ".stl" or difference(before, after).max() <= 4, suffix


def test_a_feature_that_no_writer_knows_is_named(tmp_path, monkeypatch):
    class Furry(dv.Mesh):
        def __init__(self, *arrays, fur=0.0):
            super().__init__(*arrays)
            self.fur = fur

    class Rainy(dv.Scene):
        rain = property(lambda self: 3, lambda self, value: None)

    class Smoke(dv.Geometry):
        pass

    scene, mesh = Rainy(), sheet()
    scene.add(Furry(mesh.positions, mesh.faces, fur=2))
    scene.add(Smoke(mesh.positions, mesh.topology, {}))
    scene.add(mesh, dv.shaders.PBR(depth_bias=2))
    for suffix in SUFFIXES:
        lost = set(saved(scene, tmp_path / f"a{suffix}").split("; "))
        assert lost == {
            "Rainy.rain",
            "all that Furry has beyond Mesh",
            "Furry.fur",
            "Smoke",
            "PBR.depth_bias",
        }


@pytest.mark.parametrize("name", ["a rig", "a rig with Z up"])
def test_skins_morphs_and_clips_come_back(tmp_path, renderer_for, name):
    scene = made(name)
    scene.time = 0.7
    dv.save(scene, tmp_path / "a.glb")
    back = dv.load(tmp_path / "a.glb")
    assert (list(back.animation.clips), back.animation.playing) == (["kick", "stoop"], ("kick",))
    renderers = {each: renderer_for(each) for each in (scene, back)}
    for clips, time in [(["kick"], 0.2), (["kick"], 0.6), (["stoop"], 0), ([], 0)]:
        corners = []
        for each, renderer in renderers.items():
            each.animation.play(*clips)
            each.time, body = time, each["body"]
            world = (
                renderer.read(body, "position") @ body.world_transform[:3, :3].T + body.world_transform[:3, 3]
            )
            corners.append(world[body.geometry.topology.triangles.array])
        ours = corners[0] if scene.up == "y" else corners[0][..., [0, 2, 1]] * (1, 1, -1)
        assert_allclose(corners[1], ours, atol=1e-5)


def test_a_crowd_shares_its_arrays_and_keeps_its_cameras_moving(load, tmp_path):
    model, crowd = load("a.glb", rich_gltf().glb()), dv.Scene()
    for _ in range(3):
        crowd.add(model)
    dv.save(crowd, tmp_path / "crowd.glb")
    assert len({obj.geometry for obj in dv.load(tmp_path / "crowd.glb") if obj.geometry}) == 1
    dv.save(model, tmp_path / "b.glb")
    back = dv.load(tmp_path / "b.glb")
    back.time = 0.5
    assert_allclose(back.cameras[0].position, (1, 0, 3), atol=1e-6)


@pytest.mark.parametrize(("places", "copied"), [(FAR, 0), (0, FAR)])
def test_far_instances_stay_where_they_are(tmp_path, places, copied):
    scene = dv.Scene()
    scene.add(dv.Instances(dv.Mesh(sheet().positions + copied, sheet().faces), POINTS + places))
    dv.save(scene, tmp_path / "a.glb")
    assert_allclose(dv.load(tmp_path / "a.glb").bounds(), scene.bounds(), rtol=0, atol=1e-6)


def test_a_stream_that_is_named_like_a_colour_survives(tmp_path):
    assert "'red_'" in saved(made("a stream called red"), tmp_path / "a.ply")
    assert list(dv.load(tmp_path / "a.ply")["a"].geometry["red_"]) == list(range(9))


def test_stl(tmp_path):
    scene, box = dv.Scene(), dv.geometry.box()
    scene.add(dv.Mesh(box.positions, box.faces), dv.shaders.PBR(color="blue"), scale=(-2, 1, 1))
    dv.save(scene, tmp_path / "a.stl")
    theirs, ours = trimesh.load_mesh(tmp_path / "a.stl"), dv.load(tmp_path / "a.stl")
    assert theirs.is_watertight and theirs.volume == pytest.approx(2)
    written = np.frombuffer((tmp_path / "a.stl").read_bytes()[84:], "(3,)<f4, (9,)<f4, <u2")
    assert_allclose(written["f0"], theirs.face_normals, atol=1e-6)
    assert (set(written["f2"]), ours.up, list(ours["a"].geometry["color"][0])) == ({0x801F}, "y", [0, 0, 1])


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
@pytest.mark.parametrize("up", "yz")
def test_the_up_axis_comes_back(tmp_path, suffix, up):
    scene = dv.Scene(up=up)
    scene.add(sheet())
    dv.save(scene, tmp_path / f"a{suffix}")
    assert dv.load(tmp_path / f"a{suffix}").up == up


@pytest.mark.system
def test_khronoss_validator_finds_no_error(load, tmp_path):
    """`npm install --prefix FOLDER gltf-validator`, and set NODE_PATH to its `node_modules`."""
    lit = made("subsets")
    lit.add(dv.SpotLight((2.0, 1, 0), inner=30, outer=30), transform=np.diag([0, 1, 2, 1]))
    lit.cameras += [dv.Camera(), dv.Camera(height=2, near=-1)]
    scenes = {name: made(name) for name in CASES} | {"lit": lit, "empty": dv.Scene()}
    scenes["rich"] = load("rich.glb", rich_gltf().glb())
    samples = Path(__file__).parents[3] / "shared" / "assets"
    scenes |= {
        path.name: dv.load(path)
        for path in samples.glob("*/Rigged*/*.[gu]??*")
        if "screenshot" not in path.name
    }
    paths = [tmp_path / "out" / f"{name}.glb" for name in scenes]
    for scene, path in zip(scenes.values(), paths, strict=True):
        saved(scene, path)
    paths.append(tmp_path / "rich.glb")  # by hand and without bounds, which shows that errors are seen
    command = ["node", Path(__file__).with_name("validate.cjs"), *paths]
    errors = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, env=os.environ).stdout)
    assert errors.pop() and not {
        path.stem: found for path, found in zip(paths, errors, strict=False) if found
    }


@pytest.mark.parametrize("suffix", SUFFIXES[:3])
def test_a_colour_map_becomes_colours_with_one_range_for_all(tmp_path, suffix):
    scene, shader = dv.Scene(), dv.shaders.ColorMap("heat", ["black", "red"], lit=False)
    scene.add(sheet(heat=np.full(9, 10.0)), shader)
    scene.add(sheet(heat=np.linspace(0, 40, 9)), shader, position=(3, 0, 0))
    assert "ColorMap of 'heat', which becomes" in saved(scene, tmp_path / f"a{suffix}")
    colors = np.vstack([obj.geometry["color"][:, :3] for obj in dv.load(tmp_path / f"a{suffix}")])
    assert_allclose(colors, np.outer([*[0.25] * 9, *np.linspace(0, 1, 9)], (1, 0, 0)), atol=0.01)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cells_are_saved_as_their_boundary(tmp_path, suffix):
    corners = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, -2)]
    assert "the inside of Cells" in saved(
        dv.Cells(corners, [(0, 1, 2, 3), (0, 2, 1, 4)]), tmp_path / f"a{suffix}"
    )
    theirs = trimesh.load_scene(tmp_path / f"a{suffix}").to_mesh()
    assert (len(theirs.faces), theirs.volume) == (6, pytest.approx(0.5))
