import inspect
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from everything import assert_same, everything, readings
from pictures import quad

import deltaview as dv
from deltaview.core.formats.dv.scenes import KINDS
from deltaview.core.scene.fixtures import Settable
from deltaview.geometry.deformers.step import BaseDeformer
from deltaview.properties import settable

VERSION_1 = Path(__file__).with_name("version_1.dv")
CONTENT = dv.Geometry, BaseDeformer, Settable, dv.Texture, dv.Volume, dv.Camera, dv.Clip, dv.Channel


def picture(scene, camera):
    with dv.Renderer(scene, (96, 96), 1) as renderer:
        frame = renderer.render(camera, ["object_id"])
        return np.dstack([frame.pixels, frame.aovs["object_id"]])


@pytest.fixture
def scenes(tmp_path):
    (folder := tmp_path / "sources").mkdir()
    scene = everything(folder)
    dv.save(scene, tmp_path / "a.dv")
    folder.rename(tmp_path / "away")
    loaded = dv.load(tmp_path / "a.dv")
    (tmp_path / "away").rename(folder)
    return scene, loaded


def test_everything_comes_back_and_goes_on_alike(scenes):
    assert_same(*scenes)
    for scene in scenes:
        scene.time = 1.7
        scene["late parent"].position = (0, 0.1, 0)
        scene["late parent"].children[0].animation.play("walk")
    assert_same(*scenes)


@pytest.mark.system  # it compiles a dozen shaders
def test_everything_draws_the_same_pixels(scenes):
    scene, loaded = scenes
    for cameras in zip(scene.cameras, loaded.cameras, strict=True):
        expected, drawn = map(picture, scenes, cameras)
        assert np.array_equal(drawn, expected) and len(np.unique(expected[..., 4])) > 10


def test_no_class_or_setting_can_be_forgotten(scenes):
    """If this fails, add the new thing to `everything`; the other tests then say whether it is stored."""
    found = assert_same(*scenes)
    public = [kind for name in dv.__all__ if inspect.isclass(kind := getattr(dv, name))]
    wanted = {kind for kind in public if issubclass(kind, CONTENT)} - {dv.Geometry}
    assert wanted <= {kind.of for kind in KINDS} and wanted <= set(map(type, found))
    for blank in (dv.Scene(), dv.Scene().add(), quad(), dv.shaders.ColorMap("x")):
        alike = [readings(thing) for thing in found if type(thing) is type(blank)]
        for name in set(settable(blank)) & readings(blank).keys() - {"up"}:
            assert any(repr(each[name]) != repr(getattr(blank, name)) for each in alike), (
                f"nothing sets {name}"
            )
    assert set(vars(dv.Camera().follow(dv.Scene().add()))) - set(inspect.signature(dv.Camera).parameters) == {
        *("_mount", "_pose", "_turns")
    }


def test_saving_again_gives_the_same_bytes(scenes, tmp_path):
    dv.save(scenes[1], tmp_path / "b.dv")
    dv.save(dv.load(tmp_path / "b.dv"), tmp_path / "c.dv")
    dv.save(scenes[1], tmp_path / "d.dv")
    assert (tmp_path / "b.dv").read_bytes() == (tmp_path / "d.dv").read_bytes()
    assert_same(scenes[1], dv.load(tmp_path / "c.dv"))


@pytest.mark.system
def test_a_file_of_version_1_opens_whole_in_a_new_process_and_reads_nothing_else(tmp_path):
    """The file and its picture are never written again."""
    code = f"""
import sys, numpy as np, deltaview as dv
from PIL import Image
opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
scene = dv.load("copy.dv")
assert not [name for name in opened if name.endswith(("bands.slang", "green.h", "DejaVuSans.ttf"))]
assert scene.time == 0.8 and scene["late parent"].children[0].animation.playing == ("hop", "blush")
drawn = dv.Renderer(scene, (192, 192), 1).render(scene.cameras[0]).pixels.astype(int)
stored = np.asarray(Image.open({str(VERSION_1.with_suffix(".png"))!r}).convert("RGBA"))
differs = np.abs(drawn - stored).max(axis=2) > 12
assert differs.mean() < 0.01, differs.mean()
"""
    shutil.copy(VERSION_1, tmp_path / "copy.dv")
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", code], cwd=tmp_path, check=True)


def test_deltaviews_own_kernels_are_not_stored(tmp_path):
    scene = dv.Scene()
    scene.add(dv.geometry.torus(), dv.shaders.PBR(bump_map=np.zeros((2, 2))))
    dv.save(scene, tmp_path / "bumpy.dv")
    assert json.loads(zipfile.Path(tmp_path / "bumpy.dv", "scene.json").read_bytes())["derived_streams"] == []


def test_shared_faces_and_pixels_are_stored_once(tmp_path):
    scene, grid, image = dv.Scene(), dv.geometry.plane(1, 20), dv.Texture(np.zeros((64, 64, 4), np.uint8))
    for _ in range(10):
        scene.add(
            dv.Mesh(grid.positions, grid.faces), dv.shaders.Unlit(color_map=dv.Texture(image, wrap="clamp"))
        )
    dv.save(scene, tmp_path / "a.dv")
    needed = 10 * (grid.positions.nbytes + 16 * 8) + grid.faces.nbytes + image.pixels.nbytes
    assert zipfile.ZipFile(tmp_path / "a.dv").getinfo("arrays.bin").file_size < needed + 100


def test_a_deep_hierarchy_and_a_lone_geometry(tmp_path):
    scene, parent = dv.Scene(up="z"), None
    for _ in range(3000):
        parent = scene.add(parent=parent, position=(1, 0, 0))
    dv.save(scene, tmp_path / "a.dv")
    loaded = dv.load(tmp_path / "a.dv")
    assert loaded[3000].world_transform[0, 3] == 3000 and loaded.up == "z" and loaded.add().id == 3001
    dv.save(quad(), tmp_path / "b.dv")
    assert np.array_equal(dv.load(tmp_path / "b.dv")["b"].geometry.positions, quad().positions)


def test_what_only_a_programs_code_could_bring_back_is_named_and_the_rest_is_saved(tmp_path):
    class Idle:
        def apply(self, descriptor):
            return descriptor

    scene, resized = dv.Scene(), quad()
    scene.add(quad(), name="own", deformers=[Idle()])
    scene.add(resized, name="resized", deformers=[dv.Morph(np.zeros((1, 4, 3)))])
    scene.animation.add(dv.Clip("flat", [dv.Channel(resized, "position", [0], [resized.positions])]))
    resized.replace(np.eye(3), [(0, 1, 2)])
    with pytest.warns(dv.ContentWarning, match="Idle of 'own'.*deformers of 'resized'.*the clip 'flat'"):
        dv.save(scene, tmp_path / "a.dv")
    assert [len(obj.geometry.positions) for obj in dv.load(tmp_path / "a.dv")] == [4, 3]


def test_sample_models_come_back(assets, tmp_path):
    for name in (
        "gltf/Fox/Fox.gltf",
        "gltf/BoxAnimated/BoxAnimated.glb",
        "gltf/OrientationTest/OrientationTest.glb",
    ):
        scene = dv.load(assets / name)
        scene.time = 0.4
        dv.save(scene, tmp_path / "a.dv")
        assert_same(scene, dv.load(tmp_path / "a.dv"))
