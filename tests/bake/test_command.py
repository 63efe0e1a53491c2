"""`deltaview bake`, and bakes that are interrupted or spread over processes."""

import numpy as np
import OpenEXR
import pytest
from PIL import Image

import deltaview as dv
from deltaview.core.gpu.queue import Queue
from deltaview.tools.bake import Baker, Job, bake_all
from deltaview.tools.bake.shading import Shading
from deltaview.tools.cli.bake import command


@pytest.fixture
def model(tmp_path):
    scene, box = dv.Scene(), dv.geometry.box()
    scene.add(dv.geometry.plane(3), name="../floor")
    scene.add(dv.Mesh(box.positions, box.faces), name="block", position=(0, 0, 0.6))
    dv.save(scene, tmp_path / "model.glb")
    return tmp_path / "model.glb"


def test_each_object_gets_a_picture_and_the_model_carries_them(model, tmp_path):
    command(model, tmp_path / "ao.png", size="16", samples=8, model=tmp_path / "baked.glb")
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["ao-block.png", "ao-floor.png"]
    baked = dv.load(tmp_path / "baked.glb")
    floor = np.asarray(Image.open(tmp_path / "ao-floor.png"))[..., 0]
    assert floor[8, 8] < 30 and floor[0, 0] > 200
    assert (baked["../floor"].shaders[0].occlusion_map.pixels[..., 0] == floor).all()
    assert "uv" in baked["block"].geometry and baked["block"].shaders[0].occlusion_map is not None


def test_exr_holds_the_values_and_new_uvs_that_are_not_saved_are_a_warning(model, tmp_path):
    with pytest.warns(dv.ContentWarning, match="--model"):
        command(model, tmp_path / "p.exr", "position", "16x8", ["block"])
    with OpenEXR.File(str(tmp_path / "p.exr")) as file:
        pixels = file.channels()["RGBA"].pixels
    assert pixels.shape == (8, 16, 4)
    assert np.abs(pixels[..., :3] - (0, 0, 0.6)).max(axis=2) == pytest.approx(0.5, abs=1e-5)


@pytest.mark.system
def test_a_lightmap_above_white_survives_a_glb(tmp_path):
    scene = dv.Scene()
    scene.environment = "black"
    floor = scene.add(dv.geometry.plane(), dv.shaders.Lambert())
    lamp = scene.add(dv.PointLight(), position=(0, 0, 1))
    with Baker(scene) as baker:
        baked = baker.bake(floor, "lightmap", 4, samples=1)
    baked.apply(floor)
    scene.remove(lamp)
    with pytest.warns(dv.ContentWarning, match=r"without Scene\.environment$"):
        dv.save(scene, tmp_path / "lit.glb")
    (shader,) = (obj.shaders[0] for obj in dv.load(tmp_path / "lit.glb") if obj.geometry is not None)
    light = ((shader.light_map.pixels[..., :3] / 255 + 0.055) / 1.055) ** 2.4 * shader.light_map_intensity
    assert baked.pixels.max() > 5 and light == pytest.approx(baked.pixels, rel=0.01)


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("ao.tif", {}, "must end in one of .png, .exr, .glb"),
        ("model.glb", {}, "it is the input"),
        ("ao.png", {"size": "big"}, "--size must look like"),
        ("ao.png", {"names": ["blok"]}, "did you mean 'block'"),
        ("ao.png", {"kind": "normal"}, "needs --source"),
        ("ao.png", {"workers": 0.5}, "workers must be a whole number"),
        ("ao.png", {"workers": 1, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
    ],
)
def test_bad_options_are_refused_before_any_work(model, output, options, message):
    before = model.read_bytes()
    with pytest.raises(dv.Error, match=message):
        command(model, model.with_name(output), **options)
    assert list(model.parent.iterdir()) == [model] and model.read_bytes() == before


def test_ctrl_c_leaves_old_files_and_a_working_baker(model, tmp_path, monkeypatch):
    (tmp_path / "ao.png").write_bytes(b"old")
    scene = dv.load(model)

    def interrupted(*arguments, **constants):
        raise KeyboardInterrupt

    with Baker(scene) as baker:
        expected = baker.bake(scene["../floor"], "ao", 8, samples=8).pixels
        with monkeypatch.context() as patch:
            patch.setattr(Shading, "shade", interrupted)
            with pytest.raises(KeyboardInterrupt):
                command(model, tmp_path / "ao.png", size="8", names=["../floor"], model=tmp_path / "new.glb")
            with pytest.raises(KeyboardInterrupt):
                baker.bake(scene["../floor"], "ao", 8)
        assert (baker.bake(scene["../floor"], "ao", 8, samples=8).pixels == expected).all()
    assert len(list(tmp_path.iterdir())) == 2 and (tmp_path / "ao.png").read_bytes() == b"old"


def test_how_work_is_cut_up_does_not_show(model, monkeypatch):
    scene, submitted, submit = dv.load(model), [], Queue.submit
    monkeypatch.setattr(Queue, "submit", lambda *arguments: submitted.append(1) or submit(*arguments))
    whole, few = dv.bake(scene, scene["../floor"], "ao", 16, samples=16), len(submitted)
    monkeypatch.setattr("deltaview.tools.bake.shading._FIRST_THREADS", 37)
    monkeypatch.setattr("deltaview.tools.bake.shading._SUBMISSION_SECONDS", 0)
    assert (dv.bake(scene, scene["../floor"], "ao", 16, samples=16) == whole).all()
    assert len(submitted) - 2 * few > 10


@pytest.mark.system
def test_workers_give_the_same_maps(model):
    scene, job = dv.load(model), Job("ao", 16, samples=16, seed=3)
    objects = [scene["../floor"], scene["block"]]
    spread = dict(bake_all(scene, objects, job, workers=2))
    for obj, baked in bake_all(scene, objects, job):
        assert (spread[obj].pixels == baked.pixels).all() and spread[obj].uv == baked.uv
