import os
import signal

import av
import numpy as np
import OpenEXR
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence
from pxr import Usd, UsdGeom

import deltaview as dv
from deltaview.core.formats.common.cameras import MountedCamera
from deltaview.tools.cli import _staging
from deltaview.tools.sequences import outputs, rendering

SIZE = (48, 32)
CAMERA = dv.Camera.orthographic(height=2)


def sliding():
    """A red square, 8 pixels wide, that moves 4 pixels a frame at 4 frames a second."""
    scene = dv.Scene(background="black")
    square = scene.add(dv.geometry.plane(0.5), dv.shaders.Unlit(color="red"))
    scene.animation.add(dv.Clip("slide", [dv.Channel(square, "position", [0, 2], [(-1, 0, 0), (1, 0, 0)])]))
    return scene


def shot(count=4, **settings):
    return dv.Shot(sliding(), CAMERA, **{"size": SIZE, "frames": range(count), "fps": 4, **settings})


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def centre(picture):
    return np.flatnonzero(picture[len(picture) // 2, :, 0] > 128).mean() + 0.5


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("name", "first"), [("a.png", "a_0002.png"), ("#1 a##.JPG", "#1 a02.JPG"), ("a%03d.png", "a002.png")]
)
def test_numbered_pictures(tmp_path, name, first):
    files = shot(frames=range(2, 7, 2)).save(tmp_path / name)
    assert names(tmp_path) == [file.name for file in files] and files[0].name == first
    assert [centre(pixels(file)) for file in files] == [16, 24, 32]


def test_exr_holds_linear_colour_and_aovs(tmp_path):
    still = shot(1, aovs=["depth", "normal", "object_id"])
    still.scene.objects[0].shaders[0].color = (0.5, 0.5, 0.5)
    still.save(tmp_path / "a.exr")
    with OpenEXR.File(str(tmp_path / "a.exr"), separate_channels=True) as file:
        found = {name: channel.pixels[16, [8, 40]].tolist() for name, channel in file.channels().items()}
    assert found["R"] == pytest.approx([0.214, 0], abs=1e-3) and found["object_id"] == [1, 0]
    assert found["Z"] == pytest.approx([4, np.inf]) and found["normal.Z"][0] == pytest.approx(1)


def test_movies(tmp_path):
    shot(size=(49, 32)).save(tmp_path / "a.mp4")
    with av.open(tmp_path / "a.mp4") as movie:
        assert movie.streams.video[0].average_rate == 4
        assert movie.streams.video[0].codec_context.color_trc == 13, "sRGB, by H.273"
        frames = [frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)]
    assert_allclose([centre(frame) for frame in frames], [8.5, 12.5, 16.5, 20.5], atol=1)
    assert_allclose(frames[0][16, 8], (255, 0, 0), atol=12)
    shot(3, fps=3).save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert [frame.info["duration"] for frame in ImageSequence.Iterator(gif)] == [330, 340, 330]
    assert names(tmp_path) == ["a.gif", "a.mp4"]


def test_a_turntable_keeps_the_scene_in_view(tmp_path):
    scene = dv.Scene(background="black", up="z")
    scene.add(dv.geometry.box((6, 1, 1)), dv.shaders.Unlit(color="red"), position=(5, 5, 5))
    turning = dv.Shot(scene, size=SIZE, frames=range(4), turntable=4, direction=(1, 0, 0))
    red = [pixels(file)[..., 0] > 0 for file in turning.save(tmp_path / "a.png")]
    assert not any(mask[:, [0, -1]].any() or mask[[0, -1]].any() for mask in red)
    assert red[1].any(axis=0).sum() > 2 * red[0].any(axis=0).sum() > 0
    assert_array_equal(red[0], red[2])


def test_tiles_leave_no_seam(tmp_path, monkeypatch):
    monkeypatch.setattr(rendering, "_APRON", 4)
    scene = dv.Scene()
    scene.add(dv.geometry.torus(segments=(12, 8)), dv.shaders.PBR(color="teal"), dv.shaders.ControlPoints())
    whole, tiled = (
        pixels(dv.Shot(scene, size=(90, 70), tile=tile).save(tmp_path / f"{tile}.png")[0]).astype(int)
        for tile in (None, 32)
    )
    assert whole.std() > 10 and (np.abs(whole - tiled) > 2).mean() < 0.002


def test_each_refined_picture_converges_by_itself(tmp_path):
    settings = {"samples": 1, "refine": 16, "time": 1 / 32}  # its edges lie half way across pixels
    last = shot(2, **settings).save(tmp_path / "a.png")[-1]
    (alone,) = shot(frames=range(1, 2), **settings).save(tmp_path / "b.png")
    assert last.read_bytes() == alone.read_bytes()
    assert_allclose(pixels(last)[16, [8, 12, 16], 0], [188, 255, 188], atol=25)


def test_a_picture_wider_than_the_device_allows(tmp_path):
    (file,) = shot(1, size=(40_000, 32), samples=1).save(tmp_path / "a.png")
    assert centre(pixels(file)) == 20_000 - 16


@pytest.mark.parametrize("name", ["a.png", "a.gif"])
def test_an_interrupted_run_resumes(tmp_path, monkeypatch, name):
    expected = [file.read_bytes() for file in shot().save(tmp_path / "clean" / name)]
    stale = [file.read_bytes() for file in shot(time=1).save(tmp_path / name)]
    store, stored = outputs.Output.store, []

    def interrupted(output, frame, data):
        stored.append(frame)
        if stored == [0, 1, 2]:
            raise KeyboardInterrupt
        store(output, frame, data)

    monkeypatch.setattr(outputs.Output, "store", interrupted)
    with pytest.raises(KeyboardInterrupt):
        shot().save(tmp_path / name)
    assert max(tmp_path.glob("a*")).read_bytes() == stale[-1]
    with pytest.raises(dv.Error, match=r"size was \(48, 32\), but is now \(8, 8\)"):
        shot(size=(8, 8)).save(tmp_path / name, resume=True)
    assert [file.read_bytes() for file in shot().save(tmp_path / name, resume=True)] == expected
    assert stored == [0, 1, 2, 2, 3] and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda other: other.scene.animation.play(), "clips"),
        (lambda other: _staging.prepare(other.scene, None, 1), "geometries"),
        (lambda other: _staging.prepare(other.scene, None, None, [dv.shaders.Wireframe()]), "shaders"),
        (lambda other: setattr(other, "graph", dv.passes.progressive_graph()), "graph"),
    ],
)
def test_a_run_with_other_options_is_not_resumed(tmp_path, change, cause):
    outputs.ResumeLog(tmp_path / "journal", shot()._settings()).begin()
    assert outputs.ResumeLog(tmp_path / "journal", shot()._settings()).resume([]) == []
    change(other := shot())
    with pytest.raises(dv.Error, match=f"cannot resume.*{cause}"):
        outputs.ResumeLog(tmp_path / "journal", other._settings()).resume([])


def test_a_run_with_normals_is_not_resumed_with_tangents():
    shots = {name: shot() for name in ("normals", "tangents")}
    for name, each in shots.items():
        _staging.prepare(each.scene, None, None, _staging.overlay_shaders([name]))
    assert shots["normals"]._settings() != shots["tangents"]._settings()


def test_a_turntable_keeps_the_lens_of_a_files_camera():
    scene, points = sliding(), [(0.5, 0.2, 0), (-0.3, 0.1, 0.4)]
    camera = MountedCamera(scene.add(position=(0, 0, 3)), aspect=3, shift=(0.2, 0.1))
    turntable, seen = dv.Shot(scene, camera, size=SIZE, turntable=2), camera.project(points, SIZE)
    assert_allclose(turntable.pose(0).project(points, SIZE), seen)
    assert_allclose(turntable.pose(1).project(np.multiply(points, (-1, 1, -1)), SIZE), seen)


def test_workers_are_not_sent_a_live_stage_that_would_stand_still(tmp_path):
    stage = Usd.Stage.CreateInMemory()
    size = UsdGeom.Cube.Define(stage, "/Box").CreateSizeAttr()
    size.Set(1, 0), size.Set(2, 24)
    with pytest.raises(dv.Error, match="live stage"):
        dv.Shot(dv.attach(stage), frames=range(2)).save(tmp_path / "a.png", workers=1)


def test_still_is_a_flag():
    with pytest.raises(dv.Error, match="still must be"):
        shot(still="no")


def test_a_changed_model_is_not_resumed(tmp_path):
    dv.save(dv.geometry.box(), model := tmp_path / "model.ply")
    settings = dv.Shot(dv.load(model), dv.Camera())._settings()
    outputs.ResumeLog(tmp_path / "journal", settings).begin()
    dv.save(dv.geometry.cone(), model)
    with pytest.raises(dv.Error, match=r"cannot resume.*model\.ply"):
        outputs.ResumeLog(tmp_path / "journal", dv.Shot(dv.load(model), dv.Camera())._settings()).resume([])


def test_a_movie_from_a_loop_is_whole_or_absent(tmp_path):
    frames = [dv.Frame(np.full((4, 6, 4), (25 * i, 0, 0, 255), np.uint8), {}, None) for i in range(10)]
    with dv.movie(path := tmp_path / "loop.gif") as add:
        for frame in frames:
            add(frame)
        with pytest.raises(dv.Error, match="one size"):
            add(dv.Frame(frames[0].pixels[:2], {}, None))
    with pytest.raises(dv.Error, match="no frames"), dv.movie(path):
        pass
    with Image.open(path) as gif:
        gif.seek(9)
        assert (gif.n_frames, gif.convert("RGB").getpixel((0, 0))) == (10, (225, 0, 0))


def test_the_command(tmp_path, command_line):
    dv.save(dv.geometry.box(), tmp_path / "box.glb")
    shared = tmp_path / "box.glb", "--size", "48x32", "--background", "transparent", "--from", "0,0,1"
    assert not command_line("render", *shared, "-o", tmp_path / "box.png")
    assert not command_line(
        "render", *shared, "-o", tmp_path / "ball.png", "--subdivide", 2, "--overlay", "wireframe"
    )
    with Image.open(tmp_path / "box.png") as box, Image.open(tmp_path / "ball.png") as ball:
        assert box.size == SIZE and box.getpixel((0, 0))[3] == 0
        assert 0 < np.asarray(ball)[..., 3].sum() < 0.7 * np.asarray(box)[..., 3].sum()


def test_all_frames_are_those_of_added_scenes_on_their_own_clocks(tmp_path, command_line):
    scene = dv.Scene()
    scene.add(sliding()).animation.speed = 2
    dv.save(scene, tmp_path / "crowd.dv")
    options = "--size", "16x16", "--fps", 2, "--frames", "all"
    assert not command_line("render", tmp_path / "crowd.dv", *options, "-o", tmp_path / "a#.png")
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["a0.png", "a1.png", "a2.png"]


def test_a_mesh_that_an_added_scenes_clip_sets_stays_animated_when_subdivided():
    box, inner, scene = dv.geometry.box(), dv.Scene(), dv.Scene()
    split = dv.Mesh(box.positions[box.faces.ravel()], np.arange(24).reshape(6, 4))
    inner.add(split, name="box")
    keys = [split.positions, 2 * split.positions]
    inner.animation.add(dv.Clip("grow", [dv.Channel(split, "position", [0, 1], keys)]))
    scene.add(inner)
    _staging.subdivide(scene, 1)
    before, scene.time = scene.bounds(), 1
    assert_allclose(scene.bounds(), 2 * before)


def test_a_deformed_mesh_is_subdivided_without_tearing_at_its_seams():
    """Two boxes lie in one place until a morph parts them. Split into faces, they must look the same."""
    box, pictures = dv.geometry.box(), []
    positions, faces = np.vstack([box.positions] * 2), np.vstack([box.faces, box.faces + 8])
    offsets = np.repeat([(-0.7, 0, 0), (0.7, 0, 0)], 8, axis=0)
    for rows, corners in ((np.arange(16), faces), (faces.ravel(), np.arange(48).reshape(12, 4))):
        scene = dv.Scene()
        skin = dv.Skin([scene.add()], np.zeros((len(rows), 1), int), np.ones((len(rows), 1)))
        mesh = dv.Mesh(positions[rows], corners)
        obj = scene.add(mesh, deformers=[dv.Morph([offsets[rows]], [1]), skin])
        if pictures:
            _staging.subdivide(scene, 2)
        else:
            obj.geometry = dv.Subdivision(mesh, 2)
        with dv.Renderer(scene, SIZE) as renderer:
            pictures.append(renderer.render(CAMERA).pixels.astype(int))
    assert_allclose(*pictures, atol=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--size big", "must look like 1280x720"),
        ("--size 100000x100000", "too large"),
        ("--frames 5:2", "frames must be"),
        ("--frames all", "no animation"),
        ("--fps 0", "--fps must be"),
        ("--overlay wirefame", "did you mean 'wireframe'"),
        ("--camera front", "no camera 'front'"),
        ("--clip Walk", "no clip 'Walk'"),
        ("--aov depth", "only .exr"),
        ("--subdivide 20", "level"),
        ("--graph gone.json", "gone.json"),
        ("--workers 2 --scheduler tcp://127.0.0.1:1", "not both"),
    ],
)
def test_a_bad_option_is_one_message_and_writes_nothing(tmp_path, command_line, options, cause):
    dv.save(dv.geometry.box(), tmp_path / "box.obj")
    assert cause in command_line("render", tmp_path / "box.obj", "-o", tmp_path / "a.png", *options.split())
    assert names(tmp_path) == ["box.obj"]


@pytest.mark.system
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_that_loses_a_worker_gives_the_local_pictures(tmp_path, monkeypatch):
    from distributed import Client

    from deltaview.tools.sequences.cluster import _local_cluster

    expected = [file.read_bytes() for file in shot(64, fps=32).save(tmp_path / "local.png")]
    with _local_cluster(2) as cluster, Client(cluster) as client:
        victims, store = list(client.run(os.getpid).values())[:1], outputs.Output.store

        def killing(output, frame, data):
            while victims:
                os.kill(victims.pop(), signal.SIGKILL)
            store(output, frame, data)

        monkeypatch.setattr(outputs.Output, "store", killing)
        files = shot(64, fps=32).save(tmp_path / "spread.png", scheduler=cluster.scheduler_address)
    assert [file.read_bytes() for file in files] == expected and not victims


@pytest.mark.parametrize("framing", ["shot", "camera", "viewport"])
def test_default_cameras_keep_the_scene_clear_of_colour_bars(framing):
    scene, size = dv.Scene(background="black"), (480, 260)
    for label in ("Pressure / kPa", "T"):
        slab = dv.geometry.plane((8, 1), 1)
        slab["value"] = 1e3 * slab.positions[:, 0]
        scene.add(slab, dv.shaders.ColorMap("value", label=label))
    if framing == "viewport":
        with dv.Viewport(scene, canvas="offscreen", size=size, refine=False) as viewport:
            viewport.update()
            camera = viewport.camera
    else:
        camera = (
            dv.Shot(scene, size=size).camera if framing == "shot" else dv.Camera.framing(scene, size=size)
        )
    with dv.Renderer(scene, size, samples=1) as renderer:
        frame = renderer.render(camera, aovs=["object_id"])
    model = frame.aovs["object_id"] > 0
    bars = np.flatnonzero((frame.pixels[..., :3].any(axis=2) & ~model).any(axis=0))
    assert 0 < bars[0] - np.flatnonzero(model.any(axis=0))[-1] < 25
