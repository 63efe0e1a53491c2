"""Users' passes and the built-in ones, on the device."""

import pickle
import re

import numpy as np
import pytest
from pictures import FLAT, difference, pipelines_of, quad

import deltaview as dv
from deltaview.core.gpu.hazards import Hazards
from deltaview.core.gpu.instance import validation_messages
from deltaview.errors import ShaderError

passes = dv.passes
BLACK, RED, BLUE = (0, 0, 0, 255), (255, 0, 0, 255), (0, 0, 255, 255)
CAMERA = dv.Camera(position=(0, 0, 4), fov=30)


def two_quads():
    """Red on the left at z = 0, and blue on the right at z = 1."""
    scene = dv.Scene(background=(0, 0, 0, 1))
    scene.add(quad(x=(-0.75, 0), y=(-0.5, 0.5)), dv.shaders.Unlit(color="red"), name="red")
    scene.add(quad(x=(0, 0.5), y=(-0.5, 0.5), z=1), dv.shaders.Unlit(color="blue"), name="blue")
    return scene


def drawn():
    graph = dv.RenderGraph()
    return graph, graph.add("ColorPass", input_res=graph.add("render_target_input"))


@pytest.fixture
def through(renderer_for):
    """A renderer of the graph that ends at a node."""

    def make(last, scene=None, size=(16, 16), samples=1, content="display_linear", **options):
        graph = last.graph
        if next(iter(last.outputs.values())).type != "fbo":
            last = graph.add("fbo_join", color=last)
        graph.add("pipeline_output", color=last, color_content=content)
        renderer = renderer_for(scene or two_quads(), size, samples, **options)
        renderer.graph = graph
        return renderer

    return make


def linear(renderer, camera=FLAT):
    return renderer.render(camera, ["linear"]).aovs["linear"]


def test_split_and_join_draw_nothing_and_allocate_only_the_target(through):
    graph = dv.RenderGraph()
    split = graph.add("fbo_split", fbo=graph.add("render_target_input"))
    renderer = through(
        graph.add("fbo_join", color=split["color"], depth=split["depth"]), dv.Scene(background="red")
    )
    frame = renderer.render(FLAT)
    assert (frame.pixels == RED).all()
    assert frame.stats.draw_calls == 0 and graph.compile().allocations == ()


class Distance(passes.FullScreenPass):
    inputs = {"depth": "depth_texture"}
    outputs = {"result": passes.Socket("color_texture", format="rgba32f")}
    offset = passes.Parameter(0.0)
    source = """
    import pass;
    float4 shade(Texel at) { return float4(pass.depth.distance(at) + pass.offset, 0, 0, 1); }
    """


@pytest.mark.parametrize(("rasterizer", "samples"), [("raster", 1), ("raster", 4), ("compute", 1)])
def test_a_users_pass_samples_a_split_depth(through, rasterizer, samples):
    graph, color = drawn()
    node = graph.add(Distance(), depth=graph.add("fbo_split", fbo=color)["depth"])
    renderer = through(node, samples=samples, rasterizer=rasterizer)
    assert linear(renderer, CAMERA)[8, [0, 5, 10], 0] == pytest.approx([np.inf, 4, 3], rel=1e-5)


def test_a_new_parameter_records_and_builds_nothing(through):
    graph, color = drawn()
    node = graph.add(Distance(), depth=graph.add("fbo_split", fbo=color)["depth"])
    renderer = through(node)
    replayed = [renderer.render(each, ["linear"]).stats.vulkan_calls for each in (dv.Camera(), CAMERA) * 2][
        -1
    ]
    before = renderer.submit(CAMERA, ["linear"])
    used = pipelines_of(renderer)
    node.set(offset=10)
    assert before.result().aovs["linear"][8, 5, 0] == pytest.approx(4)
    frame = renderer.render(CAMERA, ["linear"])
    assert frame.aovs["linear"][8, 5, 0] == pytest.approx(14)
    assert frame.stats.vulkan_calls <= replayed + 2
    assert pipelines_of(renderer) == used


class Wall(passes.RasterPass):
    """Green, everywhere, at z = 0.5."""

    source = """
    import pass;
    [shader("vertex")] float4 vertexMain(uint i: SV_VulkanVertexID) : SV_Position
    {
        return toClip(float3(float2(i & 1, i >> 1) * 8 - 2, 0.5) - frame.eye);
    }
    [shader("fragment")] float4 fragmentMain() : SV_Target { return float4(0, 1, 0, 1); }
    """


def test_a_join_of_two_fbos_draws_with_the_colour_of_one_and_the_depth_of_the_other(through):
    graph, color = drawn()
    white = {f"clear_color_{channel}": 1 for channel in "rgb"}
    paper = graph.add("resource", format="rgba8", clear_color=True, **white)
    views = [graph.add("fbo_split", fbo=fbo) for fbo in (paper, color)]
    joined = graph.add("fbo_join", color=views[0]["color"], depth=views[1]["depth"])
    pixels = through(graph.add(Wall(), input_res=joined)).render(CAMERA).pixels
    assert pixels[8, [0, 5, 10], :3].tolist() == [[0, 255, 0], [0, 255, 0], [255, 255, 255]]


@pytest.mark.parametrize("samples", [1, 4])
def test_the_scene_is_drawn_over_an_earlier_pass_and_behind_it(through, samples):
    graph = dv.RenderGraph()
    wall = graph.add(Wall(), input_res=graph.add("render_target_input"))
    pixels = through(graph.add("ColorPass", input_res=wall), samples=samples).render(CAMERA).pixels
    assert pixels[8, [0, 5, 10], :3].tolist() == [[0, 255, 0], [0, 255, 0], [0, 0, 255]]


class CountRed(passes.ComputePass):
    inputs = {"picture": "fbo"}
    outputs = {"count": passes.Socket("buffer", bytes=8)}
    source = """
    import pass;
    void compute(Texel at)
    {
        pass.count.add(pass.picture[at].r > 0.5 ? 1 : 0, 1);
        pass.count.store(1 << 28, 7u);
    }
    """


class Report(passes.CpuPass):
    inputs = {"picture": "fbo", "count": "buffer"}
    outputs = {"result": passes.Socket("fbo", format="rgba8")}

    def process(self, picture, count):
        self.seen = count.tolist()
        return picture[:, ::-1]


def test_a_buffer_goes_from_compute_to_numpy_and_a_picture_back(through):
    graph, color = drawn()
    report = graph.add(Report(), name="report", picture=color, count=graph.add(CountRed(), picture=color))
    renderer = through(graph.add("BlitPass", input_res=report))
    for _ in range(2):
        frame = renderer.render(FLAT)
        assert report.action.seen == [256 - 48, 48]
        assert frame.pixels[8, [0, 5, 10]].tolist() == [list(BLACK), list(BLUE), list(RED)]
    assert "report" in frame.stats.times


class ShowCount(passes.FullScreenPass):
    inputs = {"count": "buffer"}
    source = (
        "import pass; float4 shade(Texel at) { return float4(pass.count.load<uint>(1) / 255.0, 0, 0, 1); }"
    )


def test_the_barrier_check_sees_a_buffer_between_two_passes(through, monkeypatch):
    """Only the check is kept from hearing of the barriers, so the device never runs a race."""
    monkeypatch.setattr("deltaview.core.gpu.queue.validating", lambda: True)
    monkeypatch.setattr(Hazards, "barrier", lambda hazards: None)
    graph, color = drawn()
    shown = graph.add(ShowCount(), count=graph.add(CountRed(), picture=color))
    assert through(shown, content="display_srgb").render(FLAT).pixels[0, 0, 0] == 48
    reported = [re.sub(r":\d+", "", message) for message in validation_messages]
    validation_messages.clear()
    assert any("custom.py writes a buffer, and then custom.py reads a buffer" in each for each in reported)


@pytest.mark.parametrize("returned", [None, np.zeros((2, 2, 4)), {"other": np.zeros((16, 16, 4))}, "text"])
def test_a_cpu_pass_that_returns_the_wrong_thing_is_named(through, returned):
    class Wrong(passes.CpuPass):
        outputs = {"result": "fbo"}

        def process(self):
            return returned

    with pytest.raises(dv.Error, match=r"(?s)Wrong.*result|result.*Wrong"):
        through(dv.RenderGraph().add(Wrong())).render(FLAT)


def test_a_scene_pass_brings_its_own_requirements(through):
    class Heat(passes.ScenePass):
        gain = passes.Parameter(1.0)
        source = """
        import deltaview;
        struct Inputs { float heat; }
        struct Parameters { float gain; }
        float4 shade(Inputs v, Parameters p, Shading s) { return float4(v.heat * p.gain, 0, 0, 1); }
        """

    scene = dv.Scene()
    scene.add(quad(heat=np.full(4, 0.25)), dv.shaders.Unlit())
    graph = dv.RenderGraph()
    node = graph.add(Heat(), input_res=graph.add("render_target_input"))
    renderer = through(node, scene)
    assert renderer.render(FLAT).stats.uploaded["heat"] == 16
    node.set(gain=2)
    assert linear(renderer)[8, 8, 0] == 0.5
    cold = scene.add(quad(), dv.shaders.Unlit(), name="cold")
    with pytest.raises(dv.Error, match=r"cold.*'heat'"):
        renderer.render(FLAT)
    renderer.graph = passes.default_graph()
    cold.shaders[0].color = "blue"
    assert tuple(renderer.render(FLAT).pixels[8, 8]) == BLUE


def test_a_pass_can_ask_for_a_stream_to_be_built(through):
    class NeedsNormals(passes.BlitPass):
        requirements = frozenset({"normal"})

    graph, color = drawn()
    renderer = through(graph.add(NeedsNormals(), input_res=color))
    renderer.render(FLAT)
    assert renderer.read(renderer.scene["red"], "normal") == pytest.approx(np.tile((0, 0, 1), (4, 1)))


def test_slang_errors_name_the_pass_and_need_no_device():
    class Broken(passes.FullScreenPass):
        source = "import pass; float4 shade(Texel at) { return pass.inptu_res[at]; }"

    graph, color = drawn()
    graph.add("pipeline_output", color=graph.add(Broken(), name="mine", input_res=color))
    with pytest.raises(ShaderError, match=r"(?s)mine.*inptu_res"):
        graph.compile().prepare()


@pytest.mark.parametrize("rasterizer", ["raster", "compute"])
def test_depth_normal_and_id_passes_agree_with_the_aovs(through, rasterizer):
    scene = two_quads()
    scene.add(dv.geometry.sphere(0.4), dv.shaders.Unlit(), position=(-0.5, 0.5, 0.3))
    for name, aov in (("DepthPass", "depth"), ("NormalPass", "normal"), ("IdPass", "object_id")):
        graph = dv.RenderGraph()
        node = graph.add(name, input_res=graph.add("resource", format="rgba32f", samples=4))
        aovs = through(node, scene, (32, 32), rasterizer=rasterizer).render(CAMERA, ["linear", aov]).aovs
        picture, covered = aovs["linear"], aovs["linear"][..., 3] > 0
        decoded = {
            "depth": picture[..., 0],
            "normal": (2 * picture[..., :3] - 1) * covered[..., None],
            "object_id": np.round(255 * picture[..., :3]) @ (1, 256, 65536),
        }
        assert decoded[aov] == pytest.approx(aovs[aov], abs=2e-3 if aov == "normal" else 1e-4)


def test_depth_survives_a_trip_through_colour(through):
    graph = dv.RenderGraph()
    stored = graph.add("DepthToColorPass", input_res=graph.add("DepthOnlyPass"), normalize=False)
    again = graph.add("ColorToDepthPass", input_res=stored)
    node = graph.add("DepthToColorPass", input_res=again, linear=True, normalize=False)
    assert linear(through(node), CAMERA)[8, [0, 5, 10], 0] == pytest.approx([np.inf, 4, 3], rel=1e-5)


@pytest.mark.parametrize(("is_linear", "greys"), [(False, [0, 0.05, 0.95]), (True, [1, 0.95, 0.05])])
def test_split_depth_is_a_grey_picture_at_any_distance(through, is_linear, greys):
    graph, color = drawn()
    depth = graph.add("fbo_split", fbo=color)["depth"]
    renderer = through(graph.add("DepthToColorPass", input_res=depth, linear=is_linear))
    for camera in (CAMERA, dv.Camera(position=(0, 0, 40), fov=3)):
        assert linear(renderer, camera)[8, [0, 5, 9], 0] == pytest.approx(greys, abs=1e-3)


def test_a_renderer_follows_a_passs_file_and_what_that_imports(through, tmp_path):
    class Painted(passes.FullScreenPass):
        source = tmp_path / "painted.slang"

    def paint(name, text):
        (tmp_path / name).write_text(text)
        assert renderer.stale or "broken" in text
        return tuple(renderer.render(FLAT).pixels[0, 0])

    Painted.source.write_text("import pass; float4 shade(Texel at) { return float4(1, 0, 0, 1); }")
    (tmp_path / "ink.slang").write_text("float4 ink() { return float4(0, 0, 1, 1); }")
    graph, color = drawn()
    renderer = through(graph.add(Painted(), input_res=color))
    assert tuple(renderer.render(FLAT).pixels[0, 0]) == RED

    assert paint("painted.slang", "import pass; import ink; float4 shade(Texel at) { return ink(); }") == BLUE
    with pytest.warns(dv.ContentWarning, match="last good version"):
        assert paint("ink.slang", "broken") == BLUE
    assert "ink.slang" in renderer.shader_errors[0]
    assert paint("ink.slang", "float4 ink() { return float4(0, 0, 0, 1.0); }") == BLACK
    assert not renderer.shader_errors


def test_grayscale_and_muting(through):
    graph, color = drawn()
    node = graph.add("GrayscalePass", input_res=color)
    renderer = through(node)
    assert linear(renderer)[8, [5, 10], :3] == pytest.approx(np.repeat([[0.2126], [0.0722]], 3, 1), abs=1e-3)
    node.muted = True
    assert tuple(renderer.render(FLAT).pixels[8, 5]) == RED


def test_a_resolved_and_tone_mapped_graph_equals_the_default_frame(through, renderer_for):
    graph = dv.RenderGraph()
    color = graph.add("ColorPass", input_res=graph.add("resource", samples=4))
    resolved = graph.add("ResolvePass", input_res=color)
    node = graph.add(
        "TonemapPass", input_res=resolved, output_res_target=graph.add("render_target_input"), exposure=2
    )
    default = renderer_for(two_quads(), (16, 16), 4, tone_mapping="neutral", exposure=1)
    assert difference(through(node).render(CAMERA), default.render(CAMERA)).max() <= 1


def test_a_scaled_fbo_is_stretched_over_the_frame(through):
    graph = dv.RenderGraph()
    color = graph.add("ColorPass", input_res=graph.add("resource", scale=0.5, filter="nearest"))
    node = graph.add("BlitPass", input_res=color)
    plain = through(drawn()[1], size=(8, 8)).render(CAMERA).pixels
    assert (through(node).render(CAMERA).pixels == plain.repeat(2, 0).repeat(2, 1)).all()


def test_bloom_spreads_the_light_above_its_threshold(through):
    class Spot(passes.CpuPass):
        outputs = {"result": "fbo"}

        def process(self):
            picture = np.full((64, 64, 4), (0.5, 0.5, 0.5, 1))
            picture[30:34, 30:34, :3] = 9
            return picture

    graph = dv.RenderGraph()
    node = graph.add("BloomPass", input_res=graph.add(Spot()), intensity=0.5, mip_levels=3)
    added = linear(through(node, size=(64, 64)))[..., 0] - Spot().process()[..., 0]
    assert added.sum() == pytest.approx(0.5 * 16 * (9 - 1), rel=0.1)
    assert added[32, 35] > added[32, 40] > added[0, 0] == 0


def test_a_pass_that_traces_rays_gets_the_bvh(through):
    class Rays(passes.FullScreenPass):
        inputs = {}
        source = """
        import pass;
        import deltaview.trace;
        float4 shade(Texel at)
        {
            return float4(closestHit(Ray(float3(0), unproject(at.index + 0.5, 1))).object_id, 0, 0, 1);
        }
        """

    aovs = through(dv.RenderGraph().add(Rays())).render(CAMERA, ["linear", "object_id"]).aovs
    assert (aovs["linear"][..., 0] == aovs["object_id"]).all()
    assert len(np.unique(aovs["object_id"])) == 3


def test_a_graph_that_has_run_can_be_pickled(through, renderer_for):
    graph, color = drawn()
    frame = through(graph.add("GrayscalePass", input_res=color, strength=0.5)).render(FLAT)
    renderer = renderer_for(two_quads(), (16, 16))
    renderer.graph = pickle.loads(pickle.dumps(graph))
    assert difference(renderer.render(FLAT), frame).max() == 0


def test_a_class_beside_the_built_in_passes_is_one_of_them():
    made = type("SepiaPass", (dv.passes.BlitPass,), {"__module__": dv.passes.BlitPass.__module__})
    type("StrangePass", (dv.passes.BlitPass,), {"__module__": __name__})
    assert dv.passes.SepiaPass is made and not hasattr(dv.passes, "StrangePass")
