"""The inspector's answers, against what the renderer counts and what NumPy says."""

import gc
import weakref

import numpy as np
import pytest
from edits import Edits
from hypothesis import settings

import deltaview as dv
from deltaview.tools.inspector.findings import frame_for_page

INNER = 5 * 16 + 5


def told(chain):
    return [(step.kind, step.what) for step in chain.steps]


def test_why_leads_from_the_edit_to_the_normals_of_its_one_ring(scene, inspector, draw):
    sheet = scene["sheet"].geometry
    sheet.edit([INNER], position=(0, 0, 1))
    scene["left"].position = (1, 0, 0)
    draw()
    draw()
    ring = np.unique(sheet.faces[(sheet.faces == INNER).any(axis=1)])

    chain = inspector.why("sheet", "normal")

    assert (chain.frame, told(chain)) == (2, [("edit", "position"), ("dispatch", "normal")])
    assert [(step.rows, step.of_rows, step.bytes) for step in chain.steps] == [
        (1, 256, 12),
        (len(ring), 256, 0),
    ]
    assert "normal" in chain.gpu_times and "update" in chain.times
    assert f"{len(ring)} of 256 rows (sheet)" in str(chain)
    assert not inspector.why("sheet", "normal", frame=3).steps
    assert told(inspector.why("sheet", "index")) == [("change", "added"), ("upload", "index")]


def test_why_tells_like_objects_apart(scene, inspector, draw):
    sheet = scene["sheet"].geometry
    scene.add(dv.Mesh(sheet.positions, sheet.faces), dv.shaders.Lambert(), name="twin")
    draw()
    scene["twin"].geometry.positions = sheet.positions + 1
    draw()
    assert [inspector.why(name, "normal").frame for name in ("sheet", "twin")] == [1, 3]


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("removed", lambda obj, _: obj.scene.remove(obj)),
        ("hidden", lambda obj, _: setattr(obj, "visible", False)),
        ("shaders changed", lambda obj, _: obj.shaders.pop()),
        ("geometry or deformers replaced", lambda obj, _: setattr(obj, "geometry", dv.geometry.box())),
        ("topology changed", lambda obj, _: obj.geometry.replace(np.eye(3), [[0, 1, 2]])),
        ("kind or set of streams changed", lambda obj, _: obj.geometry.__setitem__("heat", np.zeros(256))),
        ("options.mode changed", lambda _, renderer: setattr(renderer.options, "mode", "white")),
    ],
)
def test_a_restructuring_is_given_its_cause(scene, inspector, draw, cause, change):
    change(scene["sheet"], inspector.renderer)
    draw()
    assert {what for kind, what in told(inspector.frames[-1]) if kind == "change"} == {cause}


def test_edits_to_parameters_and_textures_light_their_own_nodes(scene, inspector, draw):
    texture = dv.Texture(np.zeros((2, 2, 3), np.uint8))
    scene.add(dv.geometry.box(), dv.shaders.Lambert(color_map=texture), name="crate")
    draw()
    texture.edit(0, 0, np.ones((1, 1, 3), np.uint8))
    scene["left"].shaders[0].color = "red"
    draw()
    lit = {(node["kind"], node["label"]) for node in inspector.graph().nodes.values() if node["dirty"]}
    assert lit == {("shader", "unlit"), ("textures", "textures")}
    assert [step.objects for step in inspector.frames[-1].steps if step.node] == [
        ("left", "right"),
        ("crate",),
    ]


def test_a_skin_is_rebuilt_because_a_joint_moved(scene, inspector, draw):
    joint = scene.add(None, name="joint")
    scene["sheet"].deformers = [dv.Skin([joint], np.zeros((256, 1), int), np.ones((256, 1)), [np.eye(4)])]
    draw()
    joint.position = (0, 1, 0)
    stats = draw().stats

    chain = inspector.why("sheet", "position")

    assert [kind for kind, _ in told(chain)] == ["edit", "follow", "dispatch", "dispatch"]
    assert chain.uploaded == stats.uploaded == {"transform": 64}
    estimate = inspector.cost("sheet", [INNER])
    scene["sheet"].geometry.edit([INNER], position=(0, 0, 1))
    assert estimate.computed == draw().stats.computed


def test_the_first_edit_of_a_subdivision_is_its_own_cause(scene, inspector, draw):
    sheet = scene["sheet"].geometry
    surface = dv.Subdivision(dv.Mesh(sheet.positions, sheet.faces), levels=1)
    scene.add(surface, dv.shaders.Unlit(), name="smooth")
    draw()
    surface.edit([INNER], position=(0, 0, 1))
    draw()
    assert told(inspector.why("smooth", "position")) == [("edit", "position@cage"), ("dispatch", "position")]


def test_a_topology_edit_is_the_cause_of_its_uploads(scene, inspector, draw):
    for face in (3, 40):
        scene["sheet"].geometry.remove_faces([face])
        stats = draw().stats
    assert told(inspector.why("sheet", "normal"))[0] == ("change", "topology edited")
    assert inspector.frames[-1].uploaded == stats.uploaded


def test_ranges_shadows_and_pixels_are_in_the_frame(scene, inspector, draw):
    sheet = scene["sheet"]
    sheet.geometry["heat"] = np.arange(256.0)
    sheet.shaders = [dv.shaders.ColorMap("heat")]
    scene.add(dv.DirectionalLight(shadows=True))
    draw()
    sheet.geometry.edit([INNER], heat=999)
    draw()
    assert ("measure", "colour range") in told(inspector.frames[-1])
    dirty = dict(inspector.update_graph().nodes(data="dirty"))
    assert dirty["colour ranges"] and not dirty["shadow maps"] and not dirty["transforms"]

    sheet.position = (0, 0.1, 0)
    stats, chain = draw().stats, inspector.frames[-1]
    assert (chain.shadow_maps, chain.pixels_drawn) == (1, stats.pixels_drawn)
    assert frame_for_page(chain)["captions"]["shadow maps"] == "of 1 light"
    assert inspector.update_graph().nodes["shadow maps"]["dirty"]
    assert inspector.renderer.engine.cache.graph.digraph().edges == inspector.update_graph().edges


def test_a_report_on_some_objects_has_only_their_work(scene, inspector, draw):
    scene["sheet"].shaders[0].color = "blue"
    scene["left"].position = (1, 0, 0)
    draw()
    assert "Frame 2: 64 B uploaded" in inspector.report(["left"])
    assert "Frame 2: 0 B uploaded" in inspector.report(["right"])


def test_the_pages_cost_of_replacing_a_stream_is_the_planners(inspector):
    cards = {node["key"]: node for node in inspector.state()["groups"][0]["nodes"]}
    (position,) = (node for node in cards.values() if node["label"] == "position")
    shown = {(cards[key]["label"], cards[key]["rows"]) for key in position["derives"]}
    assert shown == {
        (step.what, step.rows) for step in inspector.cost("sheet").steps if step.kind == "dispatch"
    }


def test_users_are_the_items_that_read_a_buffer_or_what_comes_of_it(scene, inspector):
    lambert, wireframe = scene["sheet"].shaders
    assert inspector.users("sheet", "normal") == [(scene["sheet"], lambert, ("normal",))]
    assert [user.shader for user in inspector.users("sheet", "position")] == [lambert, wireframe]
    assert [user.shader for user in inspector.users("sheet", "fans")] == [lambert]
    assert [user.object.name for user in inspector.users("left", "position")] == ["left", "right"]
    assert inspector.requirements("sheet") == (
        {lambert: {"position", "normal"}, wireframe: {"position"}},
        {"position", "normal"},
    )


def test_bytes_are_those_of_the_arrays_with_shared_ones_counted_once(inspector):
    held = inspector.gpu_bytes
    assert (held["position"], held["normal"]) == ((256 + 3) * 12, 256 * 12)


@pytest.mark.parametrize("ids", [[INNER], slice(3, 40), np.arange(256) % 4 > 0, None], ids=type)
@pytest.mark.parametrize("supplied_normals", [False, True])
def test_an_edit_costs_what_was_foretold(scene, inspector, draw, ids, supplied_normals):
    sheet = scene["sheet"].geometry
    if supplied_normals:  # the first edit then changes the graph itself
        sheet["normal"] = np.tile((0.0, 0.0, 1.0), (256, 1))
        draw()
    estimate = inspector.cost("sheet", ids)
    assert not inspector.renderer.stale

    if ids is None:
        sheet.positions = sheet.positions + 1
    else:
        sheet.edit(ids, position=sheet.positions[ids] + 1)
    stats = draw().stats

    assert (estimate.uploaded, estimate.computed) == (+stats.uploaded, +stats.computed)
    assert stats.computed["normal"]


def test_the_cost_of_a_cage_includes_the_surface_that_shares_it(scene, inspector, draw):
    cage = scene["sheet"].geometry
    scene.add(dv.Subdivision(cage, levels=1), dv.shaders.Lambert())
    draw()
    estimate = inspector.cost("sheet", [INNER])
    cage.edit([INNER], position=(0, 0, 1))
    assert estimate.computed == draw().stats.computed
    assert estimate.computed["position"]


def test_no_question_evaluates_anything(scene, inspector, draw, tmp_path):
    scene["sheet"].geometry.edit([INNER], position=(0, 0, 1))
    scene.add(dv.Points(np.eye(3)))
    engine, plans = inspector.renderer.engine, []
    engine.observers.append(plans.append)
    calls = engine.queue.calls

    answers = [inspector.render_items, inspector.gpu_bytes, inspector.report(), inspector.state()]
    answers += [inspector.why("sheet", "normal"), inspector.users("sheet", "normal"), inspector.cost("sheet")]
    inspector.save(tmp_path / "page.html")

    assert all(answers) and not plans and engine.queue.calls == calls
    assert draw().stats.uploaded["position"] == 12 + 36


def test_once_closed_it_costs_the_renderer_nothing(scene, renderer_for):
    renderer = renderer_for(scene, (16, 16))

    def calls():
        return [renderer.render(dv.Camera()).stats.vulkan_calls for _ in range(6)][-1]

    before = calls()
    with dv.Inspector(renderer) as inspector:
        calls()
        assert renderer.timing
    assert calls() == before and not renderer.timing
    assert len(inspector.frames) == 6 and inspector.users("left", "position")
    recorder = weakref.ref(inspector._recorder)
    del inspector
    gc.collect()
    assert recorder() is None


def test_frames_with_nothing_to_update_do_not_push_out_an_edit(scene, renderer_for):
    renderer = renderer_for(scene, (16, 16))
    inspector = dv.Inspector(renderer, frames=8)
    for _ in range(12):
        renderer.render(dv.Camera())
    assert [chain.frame for chain in inspector.frames] == [1, 11, 12]


def test_it_follows_a_renderer_that_starts_afresh(scene, inspector, draw):
    inspector.renderer.engine.cache.start_afresh()
    scene.remove(scene["left"])
    stats = draw().stats
    assert inspector.frames[-1].uploaded == stats.uploaded
    assert inspector.render_items == inspector.renderer.render_items


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda inspector: inspector.why("sheet", "normals"), "did you mean 'normal'"),
        (lambda inspector: inspector.why("shet", "normal"), "did you mean 'sheet'"),
        (lambda inspector: inspector.users(inspector.renderer.scene.add(None), "uv"), "has no geometry"),
        (lambda inspector: inspector.users(dv.Scene().add(dv.geometry.box()), "uv"), "has drawn it"),
        (lambda inspector: inspector.frame(7), "no frame 7"),
        (lambda inspector: inspector.cost("sheet", [256]), "256"),
        (lambda inspector: inspector.cost("sheet", [0], "heat"), "no stream 'heat'"),
        (lambda inspector: inspector.save("graph.png"), r"\.graphml"),
        (lambda inspector: dv.Inspector(inspector.renderer.scene), "dv.Renderer"),
    ],
)
def test_a_bad_question_names_its_cause(inspector, ask, message):
    with pytest.raises(dv.Error, match=message):
        ask(inspector)


class InspectedEdits(Edits):
    """After any edits, the inspector agrees with the renderer's own counts and items."""

    def __init__(self):
        super().__init__()
        self.renderers[1].options.rasterizer = "auto"
        self.inspectors = {renderer: dv.Inspector(renderer, timing=False) for renderer in self.renderers}

    def check(self, renderer):
        stats, inspector = renderer.render(self.camera).stats, self.inspectors[renderer]
        chain, graph = inspector.frames[-1], inspector.graph()
        assert (chain.uploaded, chain.computed) == (+stats.uploaded, +stats.computed)
        assert inspector.render_items == renderer.render_items
        assert inspector.gpu_bytes.total() == renderer.gpu_bytes
        assert all("kind" in node for node in graph.nodes.values())
        assert not {"position", "normal", "color"} & {step.label for step in chain.steps if not step.node}


TestInspectedEdits = pytest.mark.system(InspectedEdits.TestCase)
TestInspectedEdits.settings = settings(max_examples=5, stateful_step_count=30)


def test_why_tells_of_the_adjacency_that_the_device_sorts(scene, inspector, draw):
    scene.add(dv.geometry.plane(segments=120), dv.shaders.Lambert(), name="large")
    draw()
    step = inspector.why("large", "fans").steps[-1]
    assert (step.kind, step.label, step.rows) == ("dispatch", "adjacency", 121**2)
