"""Bulk edits to the tables of objects and of parameters, and options that are applied by archetype."""

import gc
import pickle
import weakref
from functools import partial

import networkx as nx
import numpy as np
import pytest
from calls import calls_of
from pictures import FLAT, difference, fresh_frame, limits_of, quad

import deltaview as dv
from deltaview.core.update.dependency_graph import Node
from deltaview.shaders import PBR, ColorMap, Lambert, Unlit
from deltaview.shaders.shader import program_of, state_of


def columns(count, shader=Unlit):
    """Upright strips that fill `FLAT` from left to right."""
    scene, edges = dv.Scene(background="black"), np.linspace(-1, 1, count + 1)
    return scene, [scene.add(quad(edges[i : i + 2]), shader()) for i in range(count)]


python_calls = partial(calls_of, kinds=("call",))


def test_set_parameters_draws_and_reads_back_what_a_loop_does(renderer_for):
    scene, objects = columns(8)
    renderer, colors = (
        renderer_for(scene, (8, 1)),
        np.random.default_rng(0).integers(0, 256, (8, 3), np.uint8),
    )
    renderer.size = (8, 8)
    renderer.render(FLAT)
    shaders = [obj.shaders[0] for obj in objects]
    dv.set_parameters(shaders, color=colors)
    frame = renderer.render(FLAT)
    assert np.array_equal(frame.pixels[4, :, :3], colors)
    assert frame.stats.uploaded == {"parameters": 8 * 16}
    assert np.allclose([shader.color[:3] for shader in shaders], colors / 255)

    dv.set_parameters(shaders[:2], color=["white", "red"], opacity=np.array([1, 0.5]), side=["both", "both"])
    assert renderer.render(FLAT).pixels[4, :2, :3].tolist() == [[255, 255, 255], [188, 0, 0]]
    dv.set_parameters([shaders[0], Lambert()], color=np.array([(1, 1, 1, 0.5), (0, 0, 0, 1)]))
    assert renderer.render(FLAT).pixels[4, 0, :3].tolist() == [188] * 3


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"color": np.ones((3, 3))}, "a row for each of the 2"),
        ({"color": np.ones((2, 2))}, "color"),
        ({"color": np.array([(0, 0, 0), (0, np.nan, 0)])}, "row 1"),
        ({"color": -np.ones((2, 3))}, "color"),
        ({"roughness": np.array([0, 2.0])}, "row 1 is 2"),
        ({"colour": np.ones((2, 3))}, "did you mean 'color'"),
        ({"side": ["front", "inside"]}, "inside"),
        ({"color": "red"}, "a row for each"),
    ],
)
def test_a_bad_array_changes_no_shader(arrays, cause):
    shaders = [PBR(color="teal"), PBR()]
    with pytest.raises(dv.Error, match=cause):
        dv.set_parameters(shaders, metallic=np.ones(2), emissive=["red", "red"], **arrays)
    assert [(s.metallic, s.emissive, s.side, s.color[0]) for s in shaders] == [
        (0, (0, 0, 0), "both", 0),
        (0, (0, 0, 0), "both", 1),
    ]


def test_a_list_that_is_set_again_may_have_changed_and_keeps_no_shader_alive():
    shaders, grays = [Unlit(), Unlit()], np.array([[0.25] * 3, [0.5] * 3])
    dv.set_parameters(shaders, color=grays)
    first, shaders[0] = shaders[0], Unlit()
    dv.set_parameters(shaders, color=grays / 2)
    shaders[1].color = (1, 1, 1, 0.5)
    dv.set_parameters(shaders, color=grays / 4)
    assert [shader.color[0] for shader in (first, *shaders)] == [0.25, 0.0625, 0.125]
    assert not state_of(shaders[1]).variant().translucent
    last = weakref.ref(shaders.pop())
    gc.collect()
    assert last() is None


def test_a_list_that_is_set_again_follows_a_reloaded_source(tmp_path):
    source = """import deltaview;
    struct Inputs {}
    struct Parameters { %s float gain; }
    float4 shade(Inputs v, Parameters p, Shading s) { return p.gain; }"""
    (path := tmp_path / "gain.slang").write_text(source % "")
    shaders = [dv.Shader(path), dv.Shader(path)]
    dv.set_parameters(shaders, gain=np.array([1.0, 2.0]))
    shaders[0]._reload(program_of(source % "float other;"))
    dv.set_parameters(shaders, gain=np.array([3.0, 4.0]))
    assert [shader.gain for shader in shaders] == [3, 4]


def test_a_new_shader_inherits_nothing_from_the_one_whose_row_it_takes():
    for _ in range(5):
        assert {(shader.color, shader.opacity) for shader in [Lambert() for _ in range(100)]} == {
            ((1,) * 4, 1)
        }
        assert len([Lambert(color="red", opacity=0.5) for _ in range(300)]) == 300


def test_another_scenes_shaders_leave_a_renderer_alone(renderer_for):
    renderer, foreign = renderer_for(columns(1)[0]), Unlit()
    renderer.render(FLAT)
    foreign.color, foreign.side = "red", "front"
    assert not renderer.stale


def test_set_visible_follows_the_hierarchy(renderer_for):
    scene, objects = columns(4)
    objects[1].parent, objects[2].parent = objects[0], objects[1]
    renderer = renderer_for(scene, (4, 4))
    for chosen, mask, shown in [
        ([1, 3], [False, True], [1, 0, 0, 1]),
        ([2, 0], False, [0, 0, 0, 1]),
        ([0, 1, 3], np.array([1, 1, 0]), [1, 1, 0, 0]),
        ([], True, [1, 1, 0, 0]),
    ]:
        scene.set_visible([objects[i] for i in chosen], mask)
        assert [obj.shown for obj in objects] == shown
        assert (renderer.render(FLAT).pixels[2, :, 0] // 255).tolist() == shown
    with pytest.raises(dv.Error, match=r"shape \(4,\)"):
        scene.set_visible(objects, [True])
    assert [obj.visible for obj in pickle.loads(pickle.dumps(scene))] == [True, True, False, False]


@pytest.mark.parametrize("edit", ["mode", "set_visible", "set_parameters", "aov"])
def test_bulk_edits_and_options_cost_no_python_for_each_object(renderer_for, edit):
    def calls(count):
        scene, objects = columns(count, Lambert)
        renderer, shaders = renderer_for(scene, (8, 8)), [obj.shaders[0] for obj in objects]
        half, colors = scene.object_set(objects[::2]), np.ones((count, 3))
        passes = renderer.engine.cache.sync.passes
        renderer.render(FLAT)
        edits = {
            "mode": lambda: setattr(renderer.options, "mode", "normals"),
            "set_visible": lambda: scene.set_visible(half, False),
            "set_parameters": lambda: dv.set_parameters(shaders, color=colors),
            "aov": lambda: renderer.engine.update(passes._replace(streams=("normal",))),
        }
        return python_calls(lambda: (edits[edit](), renderer.engine.update()))

    calls(100)  # builds what is built once
    assert calls(1000) < calls(100) + 50


def test_restyling_a_shader_that_many_objects_share_costs_no_python_for_each(renderer_for):
    def calls(count):
        shaders = Unlit(color="red"), Unlit(color="lime")
        scene, strip = dv.Scene(background="black"), quad((-1, -1 + 2 / count), uv=np.zeros((4, 2)))
        objects = [
            scene.add(strip, shaders[2 * i // count], position=((2 * i + 1) / count, 0, 0))
            for i in range(count)
        ]
        renderer, made = renderer_for(scene, (4, 4)), 0
        renderer.render(FLAT)
        scene.set_visible(objects[: count // 4], False)
        for name, value, seen in [
            ("opacity", 0.5, [188, 0, 0]),
            ("color_map", np.full((2, 2, 3), 128, np.uint8), [92, 0, 0]),
            ("opacity", 1, [128, 0, 0]),
            ("color_map", np.full((4, 4, 3), 64, np.uint8), [64, 0, 0]),
        ]:
            setattr(shaders[0], name, value)
            made += python_calls(renderer.engine.update)
            assert np.allclose(
                renderer.render(FLAT).pixels[2, :3, :3], [[0, 0, 0], seen, [0, 255, 0]], atol=1
            )
        scene.set_visible(objects, True)
        assert np.allclose(renderer.render(FLAT).pixels[2, 0, :3], [64, 0, 0], atol=1)
        return made

    calls(200)  # builds what is built once
    assert calls(2000) < calls(200) + 600


def test_an_item_put_between_others_is_drawn_in_its_place(renderer_for):
    """All are in one plane, so the order of their items decides every pixel."""
    scene = dv.Scene()
    objects = [
        scene.add(quad((-1, 1 - i / 150)), Unlit(color=(i % 7 / 7, i % 5 / 5, 0.0))) for i in range(300)
    ]
    late = objects[5::60]
    scene.set_visible(late, False)
    renderer = renderer_for(scene, (300, 4))
    camera = dv.Camera((0, 0, 4), height=2 / 75)
    renderer.render(camera)
    scene.set_visible(late, True)
    objects[100].geometry.replace(*(lambda p: (p.positions, p.faces))(dv.geometry.plane(0.2, 20)))
    frame = renderer.render(camera)
    assert frame.stats.uploaded["items"] < 300 * 84 / 3
    assert not difference(frame, fresh_frame(renderer, camera)).any()


@pytest.mark.parametrize("kind", ["subdivision", "nurbs", "instances"])
def test_a_colour_map_on_a_surface_takes_its_range_from_the_cage(renderer_for, kind):
    cage, points = dv.geometry.box(), np.random.default_rng(0).random((5, 4, 3))
    cage["heat"] = 6 * cage.positions[:, 1] + 1
    geometry = {
        "subdivision": dv.Subdivision(cage),
        "nurbs": dv.Nurbs(points, heat=np.linspace(-2, 4, 20).reshape(5, 4)),
        "instances": dv.Instances(dv.Subdivision(cage), points[0]),
    }[kind]
    scene, shader = dv.Scene(), ColorMap("heat")
    scene.add(geometry, shader)
    renderer = renderer_for(scene, (8, 8))
    renderer.render(FLAT)
    low, high = limits_of(renderer, shader)
    assert -2 <= low < 0 < 2 < high <= 4


def test_one_colour_map_has_its_own_range_in_each_scene(renderer_for):
    shader, renderers = ColorMap("heat"), []
    for top in (1, 100):
        scene = dv.Scene()
        scene.add(quad(heat=[0.0, top, top, 0]), shader)
        renderers.append(renderer_for(scene))
    frames = [renderer.render(FLAT) for renderer in renderers]
    assert [limits_of(renderer, shader) for renderer in renderers] == [(0, 1), (0, 100)]
    assert difference(*frames).max() <= 1 and not any(renderer.stale for renderer in renderers)


def test_the_heap_shrinks_by_itself(renderer_for):
    scene, cloud = dv.Scene(), dv.Points(np.zeros((1, 3)))
    scene.add(cloud, Unlit())
    scene.add(quad(), Unlit(color="red"))
    renderer, away = renderer_for(scene, (8, 8)), dv.Camera(target=(0, 0, 9))
    before, small = renderer.render(FLAT), renderer.engine.cache.buffer.size
    cloud.replace(np.zeros((2_000_000, 3), np.float32))
    renderer.render(away)
    assert renderer.engine.cache.buffer.size > 24_000_000
    cloud.replace(np.zeros((1, 3)))
    frames = [renderer.render(FLAT) for _ in range(12)]
    assert renderer.engine.cache.buffer.size == small
    assert not any(difference(frame, before).any() for frame in frames)


def test_the_graph_that_is_shown_is_the_one_that_runs(renderer_for):
    class Moves(Node):
        name, inputs, seen = "moves", ("object records",), []

        def update(self, changes, plan):
            self.seen.append(list(changes["object records"]))

    scene, objects = columns(3)
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    renderer.engine.cache.graph.add(Moves())
    objects[0].shaders[0].color = "red"
    renderer.render(FLAT)
    objects[1].position = (0, 1, 0)
    renderer.render(FLAT)
    assert Moves.seen == [[objects[1].slot]]
    graph = renderer.dependency_graph()
    assert nx.is_directed_acyclic_graph(graph)
    assert {"moves", "TLAS", "accumulation", "pixels"} <= nx.descendants(graph, "transforms")
    assert "requirements" not in nx.descendants(graph, "transforms")


@pytest.mark.parametrize(
    ("inner", "outer", "top"), [("y", "z", (0, 0, 1)), ("z", "y", (0, 1, 0)), ("y", "y", (0, 1, 0))]
)
def test_an_added_scene_stands_upright(inner, outer, top):
    model, scene = dv.Scene(up=inner), dv.Scene(up=outer)
    model.add(name="top", position=np.eye(3)["xyz".index(inner)])
    scene.add(model, position=(5, 0, 0))
    assert scene["top"].world_transform[:3, 3] == pytest.approx(np.add(top, (5, 0, 0)))


def test_only_an_object_that_never_had_a_shader_gets_the_default_with_a_geometry():
    scene = dv.Scene()
    group, emptied = scene.add(), scene.add(quad())
    emptied.shaders.clear()
    emptied.geometry = None
    group.shaders = []
    copy = dv.Scene().add(scene).children[1]
    for obj in (group, emptied, copy):
        obj.geometry = quad()
    assert [type(shader) for shader in group.shaders] == [PBR]
    assert emptied.shaders == copy.shaders == []


def test_a_mesh_with_its_own_shader_is_five_objects_for_the_garbage_collector(renderer_for):
    """Each one more is walked by every full collection. Nor may a renderer make any, even for a moment."""
    scene, faces = dv.Scene(), np.array([[0, 1, 2]])
    renderer = renderer_for(scene)

    def add(count):
        for _ in range(count):
            scene.add(dv.Mesh(np.eye(3, dtype=np.float32), faces), Lambert(color=(1.0, 0.5, 0.0)))
        renderer.render(FLAT)

    add(1000)
    gc.collect()
    before, collections = len(gc.get_objects()), gc.get_stats()[0]["collections"]
    add(2000)
    made = (gc.get_stats()[0]["collections"] - collections) * gc.get_threshold()[0]
    gc.collect()
    assert len(gc.get_objects()) - before < 5.5 * 2000 and made < 6.5 * 2000


def test_thousands_of_children_move_while_a_few_between_them_stay(renderer_for):
    scene, mesh, shader = dv.Scene(background="black"), quad(), Unlit()
    root, still = scene.add(), scene.add()
    places = np.random.default_rng(0).uniform(-1, 1, (5000, 3)) * (1, 1, 0)
    objects = [
        scene.add(mesh, shader, position=place, scale=0.01, parent=root if i % 10 else still)
        for i, place in enumerate(places)
    ]
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    objects[11].visible, root.position = False, (0.25, 0, 0)
    renderer.render(FLAT)
    objects[11].visible = True
    places[np.arange(len(places)) % 10 > 0, 0] += 0.25
    assert np.allclose([obj.world_transform[:3, 3] for obj in objects], places)
    assert np.array_equal(renderer.render(FLAT).pixels, fresh_frame(renderer, FLAT).pixels)
