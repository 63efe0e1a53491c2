"""`render_many`: each view equals `render`'s, for a number of Vulkan calls that does not follow the views."""

import numpy as np
import pytest
from pictures import pipelines_of, quad

import deltaview as dv
from deltaview.core import multiview

SIZE = (40, 28)
AOVS = ("depth", "object_id", "instance_id", "face_id")


def ring(count):
    angles = np.linspace(0, 5, count)
    return [dv.Camera((4 * np.sin(a), 1 + 0.2 * a, 4 * np.cos(a))) for a in angles]


def every_kind():
    pose = dv.Camera((1, 2, 3)).world_to_camera
    frustum = [[2, 0, 0.2, 0], [0, 2.5, 0, 0], [0, 0, -1.02, -0.2], [0, 0, -1, 0]]
    return [
        *ring(2),
        dv.Camera((0.2, -0.6, 0.3), (3, -0.7, 0), fov=100),  # the floor crosses its near plane
        dv.Camera.orthographic((3, 2, 1), height=4),
        dv.Camera.pinhole([[35, 1, 17], [0, 30, 15], [0, 0, 1]], pose, SIZE),
        dv.Camera.from_matrices(np.diag([1, -1, -1, 1]) @ pose, frustum),
        dv.Camera((0, 0, 4), (0, 0, 9)),  # sees nothing
    ]


def plain():
    scene = dv.Scene()
    scene.add(dv.geometry.torus(segments=(12, 6)), dv.shaders.Lambert(color="orange"))
    scene.add(quad((-9, 9), (-9, 9)), dv.shaders.Lambert(), position=(0, -1, 0)).rotate((1, 0, 0), -90)
    return scene


def busy():
    scene = plain()
    places = [(-1.5, 0, 0), (1.5, 0.5, 0), (0, 1.2, 1)]
    scene.add(dv.Instances(dv.geometry.box(), places, scale=0.5), dv.shaders.Lambert())
    scene.add(dv.Points(np.add(places, 0.6)), dv.shaders.Unlit(color="red", size=4))
    scene.add(dv.Lines(places), dv.shaders.Unlit(color="lime", size=2))
    scene.add(quad(z=1.4), dv.shaders.Unlit(color=(0, 0, 1, 0.4)))
    scene.add(dv.geometry.box(), dv.shaders.Lambert(), position=(0, 0, -1.5)).clip = (1, 1, 0, 0)
    scene.add(dv.DirectionalLight(shadows=True), position=(1, 3, 1)).look_at((0, 0, 0))
    return scene


@pytest.fixture(autouse=True)
def groups_as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(multiview, "_MOST_CPU_SAMPLES", 1 << 20)


def assert_like_render(renderer, cameras, aovs=()):
    frames = renderer.render_many(cameras, aovs)
    assert frames.pixels.shape == (len(cameras), *renderer.size[::-1], 4) and len(frames) == len(cameras)
    for camera, frame in zip(cameras, frames, strict=True):
        alone = renderer.render(camera, aovs)
        # The pipeline's own resolve, which one view can use, rounds differently.
        assert np.abs(frame.pixels.astype(int) - alone.pixels).max() <= (renderer.samples > 1)
        for name in aovs:
            assert frame.aovs[name].dtype == alone.aovs[name].dtype
            np.testing.assert_allclose(frame.aovs[name], alone.aovs[name], rtol=1e-5, atol=1e-6, err_msg=name)
    return frames


@pytest.mark.parametrize(
    ("rasterizer", "samples"), [pytest.param("raster", 4, marks=pytest.mark.system), ("compute", 1)]
)
def test_each_view_equals_renders(renderer_for, rasterizer, samples):
    renderer = renderer_for(busy(), SIZE, samples, rasterizer=rasterizer)
    frames = assert_like_render(renderer, every_kind(), AOVS if samples == 1 else ())
    assert frames.stats.shadow_maps == 1 and frames.stats.draw_calls < 6 * len(frames)
    assert len({frame.pixels.tobytes() for frame in frames}) == len(frames)


def test_many_cameras_are_worked_out_together_as_each_is_alone(renderer_for):
    scene = plain()
    torus, flat = scene.objects[0], scene.add()
    cameras = [*every_kind(), *ring(6), dv.Camera((0, 4, 0)), dv.Camera((1, 1, 3), near=2.5, far=3.5)]
    cameras += [dv.Camera((1, 2, 3)).follow(torus), dv.Camera().follow(torus, relative=True, turn=False)]
    cameras += [dv.Camera().follow(flat), dv.Camera((2, 1, 2)).follow(dv.Scene().add(), relative=True)]
    renderer = renderer_for(scene, SIZE)
    for some in (cameras, cameras[:-1]):
        torus.rotate((1, 2, 3), 40)
        torus.position, torus.scale, flat.scale = torus.position + 0.2, (1, 2, 0.5), 0
        assert_like_render(renderer, some, ["depth"])
    cameras[8].near, cameras[8].far = 2, 1
    with pytest.raises(dv.Error, match="0 < near < far"):
        renderer.render_many(cameras)


def test_cameras_stay_where_their_object_was_removed(renderer_for):
    scene = plain()
    arm = scene.add()
    hand, renderer = scene.add(parent=arm), renderer_for(scene, SIZE)
    cameras = [dv.Camera().follow(hand) for _ in range(16)]
    arm.position = (1, 0, 0)
    before = renderer.render_many(cameras).pixels
    scene.remove(arm)
    np.testing.assert_array_equal(renderer.render_many(cameras).pixels, before)
    assert {tuple(camera.position) for camera in cameras} == {(1, 0, 4)}


@pytest.mark.system
def test_volumes_and_an_environment(renderer_for):
    scene = dv.Scene()
    scene.environment = dv.Environment(np.random.default_rng(0).random((8, 16, 3)), background=True)
    scene.add(dv.geometry.box(), dv.shaders.RayMarch(values=np.random.default_rng(1).random((4, 4, 4))))
    assert_like_render(renderer_for(scene, SIZE), ring(3))


@pytest.mark.parametrize("labelled", [False, True])
def test_the_hosts_work_does_not_follow_the_number_of_views(renderer_for, labelled):
    scene = plain()
    if labelled:  # which is drawn in groups of one view
        scene.add(dv.Text("ab"))
    renderer, calls = renderer_for(scene, (8, 8)), []
    for count in (3, 100):
        for step in range(3):
            scene.objects[0].position = (0.1 * step, 0, 0)
            used, stats = pipelines_of(renderer), renderer.render_many(ring(count), ["depth"]).stats
        assert stats.allocations == 0 and pipelines_of(renderer) == used and stats.uploaded["transform"]
        calls.append(stats.vulkan_calls)
    assert calls[0] == calls[1]
    assert_like_render(renderer, ring(4), ["depth"])


def test_a_batch_that_does_not_fit_is_split(renderer_for, monkeypatch):
    renderer, cameras = renderer_for(plain(), SIZE), ring(11)
    whole = renderer.render_many(cameras, ["depth"])
    monkeypatch.setattr(multiview, "_MOST_WORKING_BYTES", 3 * 40 * 28 * multiview._SAMPLE_BYTES)
    monkeypatch.setattr(multiview, "_MOST_CPU_SAMPLES", 3 * 40 * 28)
    for result_bytes in (1 << 30, 5 * 40 * 28 * 20):
        monkeypatch.setattr(multiview, "_MOST_RESULT_BYTES", result_bytes)
        split = renderer.render_many(cameras, ["depth"])
        assert split.stats.draw_calls > whole.stats.draw_calls
        np.testing.assert_array_equal(split.pixels, whole.pixels)
        np.testing.assert_array_equal(split.aovs["depth"], whole.aovs["depth"])


def test_translucent_fragments_of_all_views_come_to_fit(renderer_for):
    scene = dv.Scene()
    for z in np.linspace(-0.5, 0.5, 30):
        scene.add(quad((-3, 3), (-3, 3), z), dv.shaders.Unlit(color=(0.5 + z, 0.2, 0.5 - z, 0.1)))
    assert_like_render(renderer_for(scene, SIZE), ring(9))


@pytest.mark.system
def test_graphs_with_other_passes(renderer_for):
    class Inverted(dv.passes.CpuPass):
        inputs, outputs = {"input_res": "fbo"}, {"output_res": "fbo"}

        def process(self, input_res):
            return input_res * (-1, -1, -1, 1) + (1, 1, 1, 0)

    renderer = renderer_for(plain(), SIZE)
    for extra in (dv.passes.GrayscalePass(), Inverted()):
        graph = dv.RenderGraph()
        drawn = graph.add(dv.passes.ColorPass(), input_res=graph.add("render_target_input"))
        graph.add("pipeline_output", color=graph.add(extra, input_res=drawn))
        renderer.graph = graph
        assert_like_render(renderer, ring(3), ["depth"])


@pytest.mark.system
def test_each_view_of_an_offline_schedule_is_refined(renderer_for):
    renderer = renderer_for(plain(), SIZE)
    renderer.graph, renderer.schedule = dv.passes.progressive_graph(), dv.Schedule("offline", 3)
    assert_like_render(renderer, ring(2), ["depth"])


@pytest.mark.system
@pytest.mark.parametrize(
    "code",
    [
        """float3 displace(Inputs v, Parameters p, Placing s) { return float3(s.view.x, 0, 0); }
        float4 shade(Inputs v, Parameters p, Shading s) { return 1; }""",
        """float4 shade(Inputs v, Parameters p, Shading s) { if (s.relative.x > 0) discard; return 1; }""",
    ],
    ids=["displaced", "cut"],
)
def test_rays_meet_what_depends_on_the_view_as_each_camera_sees_it(renderer_for, code):
    header = "import deltaview; import deltaview.trace; struct Inputs {}; struct Parameters {};"
    looks_up = """float4 shade(Inputs v, Parameters p, Shading s)
        { return float4(anyHit(leaving(s, float3(0, 0, 1), 9)), 0, 0, 1); }"""
    scene = dv.Scene()
    scene.add(quad((-3, 3), (-3, 3)), dv.Shader(header + looks_up))
    scene.add(quad(z=1), dv.Shader(header + code))
    assert_like_render(renderer_for(scene, SIZE), [dv.Camera((x, 2, 3)) for x in (-3, 3)])


def test_edits_to_the_scene_and_to_cameras_show(renderer_for):
    scene = plain()
    torus, renderer = scene.objects[0], renderer_for(scene, SIZE)
    cameras = [*ring(2), dv.Camera().follow(torus), dv.Camera.orthographic()]
    before = renderer.render_many(cameras)
    kept = before.pixels.copy()
    torus.position, cameras[0].fov = (0.5, 0, -30), 80
    assert_like_render(renderer, cameras)
    renderer.size = (20, 20)
    assert_like_render(renderer, cameras)
    renderer.close()
    np.testing.assert_array_equal(before.pixels, kept)


def test_frames_are_indexed_like_an_array(renderer_for):
    frames = renderer_for(plain(), SIZE).render_many(iter(ring(4)), "depth")
    assert isinstance(frames[-1], dv.Frame) and np.shares_memory(np.asarray(frames[-1]), frames.pixels[3])
    assert frames[1:3].aovs["depth"].shape == (2, 28, 40) and np.asarray(frames).shape == (4, 28, 40, 4)
    assert np.array(frames[0], float).max() == 255
    with pytest.raises(IndexError):
        frames[4]
    for index in ([0, 2], np.array([0, 2]), slice(0.5, None)):
        with pytest.raises(dv.Error, match="one number or a slice"):
            frames[index]


@pytest.mark.parametrize(
    ("cameras", "aovs", "message"),
    [
        ([], (), "at least one"),
        (dv.Camera(), (), "list of dv.Camera"),
        ([dv.Camera(), None], (), "list of dv.Camera"),
        ([dv.Camera()], ["heat"], "no AOV 'heat'"),
    ],
)
def test_bad_input(renderer_for, cameras, aovs, message):
    renderer = renderer_for(plain(), SIZE)
    with pytest.raises(dv.Error, match=message):
        renderer.render_many(cameras, aovs)
    assert_like_render(renderer, ring(2))
