"""What each kind of edit uploads and computes."""

import gc

import numpy as np
import pytest
from pictures import FLAT, area_weighted_normals, difference, fresh_frame, pipelines_of, quad

import deltaview as dv
from deltaview.shaders import PBR, Lambert, Unlit

CAMERA = dv.Camera((0.5, 0.4, 4))
TRIANGLE = np.array([(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0)], "f4"), np.array([(0, 1, 2)])


def grid(columns, rows, **streams):
    plane = dv.geometry.plane(2, (columns - 1, rows - 1))
    return dv.Mesh(plane.positions, plane.topology.triangles.array, **streams)


def scene_of(*arguments):
    scene = dv.Scene()
    return scene, scene.add(*arguments)


def test_a_squashed_sphere_equals_a_new_one_and_uploads_no_indices(renderer_for):
    sphere = dv.geometry.sphere()
    renderer = renderer_for(scene_of(sphere, Lambert())[0])
    before = renderer.render(CAMERA)
    sphere.positions = sphere.positions * (1, 0.5, 1)
    after = renderer.render(CAMERA)
    new = renderer_for(scene_of(dv.Mesh(sphere.positions, sphere.faces), Lambert())[0]).render(CAMERA)
    assert after.stats.uploaded == {"position": sphere.positions.nbytes}
    assert difference(after, before).any()
    assert not difference(after, new).any()


def test_a_travelling_wave_builds_nothing_after_its_first_frames(renderer_for):
    mesh = grid(512, 256, color=(1, 1, 1))
    renderer, flat = renderer_for(scene_of(mesh, Lambert())[0], (8, 8)), mesh.positions.copy()
    away = dv.Camera((0, 0, 4), (0, 0, 8))  # culled, since drawing it is not what is tested
    renderer.render(away)
    used = pipelines_of(renderer)
    for step in range(100):
        wave = np.sin(8 * flat[:, :1] - step)
        mesh.positions, mesh["color"] = flat + wave * (0, 0, 0.1), (wave + 1) * (0.5, 0.2, 0.1)
        stats = renderer.render(away).stats
        assert (pipelines_of(renderer), stats.allocations) == (used, 0)
        assert stats.uploaded == {"position": flat.nbytes, "color": flat.nbytes}


def test_normals_follow_positions_only_where_a_shader_needs_them(renderer_for):
    mesh = grid(20, 20)
    (lit, obj), (unlit, plain) = scene_of(mesh, Lambert()), scene_of(mesh, Unlit())
    lit, unlit = renderer_for(lit), renderer_for(unlit)
    computed = unlit.render(CAMERA).stats.computed
    mesh.positions = mesh.positions + np.outer(mesh.positions[:, 0] ** 2, (0, 0, 1))
    assert np.allclose(lit.read(obj, "normal"), area_weighted_normals(mesh.positions, mesh.faces), atol=1e-5)
    assert "normal" not in computed + unlit.render(CAMERA).stats.computed
    with pytest.raises(dv.Error, match="not built"):
        unlit.read(plain, "normal")


def test_a_moved_vertex_reaches_its_one_ring(renderer_for):
    mesh = grid(40, 40)
    scene, obj = scene_of(mesh, Lambert())
    renderer, ids = renderer_for(scene), [0, 820, 1599]
    renderer.render(CAMERA)
    mesh.edit(ids, position=mesh.positions[ids] + (0, 0, 0.3))
    stats = renderer.render(CAMERA).stats
    assert stats.uploaded == {"position": 36}
    assert stats.computed["normal"] == len(np.unique(mesh.faces[np.isin(mesh.faces, ids).any(axis=1)]))
    assert np.allclose(
        renderer.read(obj, "normal"), area_weighted_normals(mesh.positions, mesh.faces), atol=1e-5
    )


def test_recolouring_five_of_a_million_vertices_uploads_those(renderer_for):
    mesh = dv.Mesh(np.random.default_rng(0).random((10**6, 3), "f4"), [(0, 1, 999_999)], color=(1, 1, 1))
    scene, obj = scene_of(mesh, Lambert())
    renderer, ids = renderer_for(scene), [0, 7, 500_000, 765_432, -1]
    renderer.render(CAMERA)
    mesh.edit(ids, color="red")
    stats = renderer.render(CAMERA).stats
    assert (stats.uploaded, stats.computed) == ({"color": 60}, {})
    assert stats.staged < 300
    assert np.array_equal(renderer.read(obj, "color"), mesh["color"])


def test_one_object_costs_the_same_in_scenes_of_any_size(renderer_for, monkeypatch):
    monkeypatch.setattr("deltaview.core.kept_frame._BREAK_EVEN", np.inf)  # or a GPU's timing would choose

    def work(count):
        scene, shader = dv.Scene(), Lambert()
        for _ in range(count):
            scene.add(dv.Mesh(*TRIANGLE), shader, position=(9, 9, 0))
        renderer = renderer_for(scene)
        renderer.render(CAMERA)
        obj = scene.add(dv.Mesh(*TRIANGLE), shader)
        frames = [renderer.render(CAMERA).stats]
        obj.geometry.edit([0], position=(0, 0, 1))
        frames.append(renderer.render(CAMERA).stats)
        scene.remove(obj)
        frames += renderer.render(CAMERA).stats, renderer.render(CAMERA).stats
        return [(stats.uploaded, stats.computed, stats.draw_calls, stats.vulkan_calls) for stats in frames]

    assert work(100) == work(10_000)


def test_adding_in_a_loop_does_nothing_on_the_device_and_shares_topology(renderer_for):
    scene, sphere = dv.Scene(), dv.geometry.sphere(0.1, 4)
    renderer, triangles = renderer_for(scene), sphere.topology.triangles.array
    renderer.render(CAMERA)
    plans = []
    renderer.engine.observers.append(plans.append)
    for _ in range(1000):
        scene.add(dv.Mesh(sphere.positions, triangles), Lambert(), position=(9, 9, 0))
    assert not plans
    stats = renderer.render(CAMERA).stats
    assert (stats.uploaded["index"], stats.uploaded["position"]) == (
        triangles.nbytes,
        1000 * sphere.positions.nbytes,
    )
    assert (len(plans[0].dispatches), stats.draw_calls) == (2, 1)


def test_hidden_things_wait(renderer_for):
    texture = dv.Texture(np.zeros((4, 4, 3), np.uint8))
    scene = dv.Scene()
    group = scene.add()
    obj = scene.add(dv.geometry.sphere(1, 8), Lambert(color_map=texture), parent=group)
    renderer = renderer_for(scene)
    renderer.render(CAMERA)
    group.visible = False
    assert (renderer.render(CAMERA).pixels == renderer.render(CAMERA).pixels[0, 0]).all()
    obj.geometry.edit([3], position=(0, 2, 0))
    obj.shaders[0].color, obj.position = "red", (0.2, 0, 0)
    texture.edit(0, 0, np.full((2, 2, 3), 255, np.uint8))
    scene.add(dv.geometry.box(), parent=group)
    stats = renderer.render(CAMERA).stats
    assert (stats.uploaded, stats.computed) == ({}, {})
    scene.remove(group.children[1])
    group.visible = True
    frame = renderer.render(CAMERA)
    assert [frame.stats.uploaded[name] for name in ("position", "parameters", "texture", "index")] == [
        12,
        16,
        16,
        0,
    ]
    assert not difference(frame, fresh_frame(renderer, CAMERA)).any()


def test_parameters_textures_and_transforms_upload_just_themselves(renderer_for):
    shader = Lambert(color_map=np.zeros((64, 64, 3), np.uint8))
    scene, obj = scene_of(dv.geometry.sphere(1, 8), shader)
    scene.add(obj.geometry, shader, parent=obj, position=(1, 0, 0))
    renderer = renderer_for(scene)
    renderer.render(CAMERA)
    shader.color = "teal"
    assert renderer.render(CAMERA).stats.uploaded == {"parameters": 16}
    shader.color_map.edit(5, 9, np.full((2, 3, 3), 255, np.uint8))
    assert renderer.render(CAMERA).stats.uploaded == {"texture": 24}
    obj.position = (0, 0.5, 0)
    assert renderer.render(CAMERA).stats.uploaded == {"transform": 128}
    still = renderer.render(CAMERA).stats
    assert (still.uploaded, still.computed, still.staged) == ({}, {}, 0)
    assert still.vulkan_calls < 10


def test_a_map_brings_its_streams_and_takes_them_away(renderer_for):
    scene, obj = scene_of(dv.geometry.plane(), PBR())
    renderer = renderer_for(scene)
    plain = renderer.gpu_bytes
    assert renderer.requirements(obj) == obj.shaders[0].requirements == {"position", "normal"}
    obj.shaders[0].normal_map = np.full((2, 2, 3), (128, 128, 255), np.uint8)
    assert renderer.requirements(obj) == {"position", "normal", "uv", "tangent", "bitangent"}
    assert np.allclose(renderer.read(obj, "tangent"), (1, 0, 0))
    assert np.allclose(renderer.read(obj, "bitangent"), (0, 1, 0))
    renderer.options.textures = False
    assert (renderer.requirements(obj), renderer.gpu_bytes) == ({"position", "normal"}, plain)


def test_objects_share_buffers_and_two_renderers_each_see_every_edit(renderer_for):
    scene, first = scene_of(quad(), Lambert())
    scene.add(first.geometry, Unlit(), position=(9, 0, 0))
    one, other = renderer_for(scene), renderer_for(scene)
    lit, unlit = one.render_items
    assert lit.buffers["position"] == unlit.buffers["position"]
    assert (set(lit.buffers), set(unlit.buffers)) == ({"position", "normal"}, {"position"})
    other.render(FLAT)
    for step in range(200):  # more than an inbox keeps apart
        first.geometry.edit([step % 2], position=(0, -step / 200, 0))
        one.engine.update()
    assert np.array_equal(other.read(first, "position"), first.geometry.positions)
    one.close()
    first.geometry.edit([2], position=(1, 0, 0))
    assert other.render(FLAT).stats.uploaded["position"] == 24 + 12


def test_supplied_normals_hold_until_their_positions_move(renderer_for):
    mesh = grid(9, 9, normal=(1, 0, 0))
    scene, obj = scene_of(mesh, Lambert())
    renderer = renderer_for(scene)
    mesh.edit([40], position=(0, 0, 0.2))
    ring = np.isin(np.arange(81), mesh.faces[(mesh.faces == 40).any(axis=1)])
    derived = area_weighted_normals(mesh.positions, mesh.faces)
    assert np.allclose(renderer.read(obj, "normal"), np.where(ring[:, None], derived, (1, 0, 0)), atol=1e-5)
    mesh.edit([40, 0], position=mesh.positions[[40, 0]], normal=(0, 1, 0))
    assert np.array_equal(renderer.read(obj, "normal")[[40, 0, 1]], [(0, 1, 0), (0, 1, 0), (1, 0, 0)])
    mesh.positions = mesh.positions
    assert np.allclose(renderer.read(obj, "normal"), derived, atol=1e-5)


def test_hard_edges_stay_hard_and_seams_stay_smooth(renderer_for):
    scene, box = scene_of(dv.geometry.box(), Lambert())
    roof = [(-1, 0, 0), (0, 0, 1), (0, 1, 1), (0, 0, 1), (1, 0, 0), (0, 1, 1)]
    seamed = scene.add(dv.Mesh(roof, [(0, 1, 2), (3, 4, 5)], normal=(0, 0, 1)), Lambert())
    box.geometry.positions, seamed.geometry.positions = box.geometry.positions * (1, 2, 3), np.array(roof) * 2
    renderer = renderer_for(scene)
    assert np.allclose(renderer.read(box, "normal"), box.geometry["normal"].repeat(4, axis=0), atol=1e-6)
    assert np.allclose(renderer.read(seamed, "normal")[[1, 2, 3, 5]], (0, 0, 1), atol=1e-6)


def test_a_derived_stream_of_ones_own_is_redone_by_row(renderer_for):
    kernel = """import deltaview;
    struct Sources { Stream<float3> normal; Stream<float> load; }
    float derive(Sources s, Element e) { return s.load[e] * s.normal[e].z; }"""
    shader = dv.Shader("""import deltaview;
    struct Inputs { float pressure; }
    struct Parameters {}
    float4 shade(Inputs v, Parameters p, Shading s) { return float4(v.pressure, 0, 0, 1); }""")
    mesh = grid(9, 9, load=np.arange(81.0))
    scene, obj = scene_of(mesh, shader)
    obj.name = "plate"
    renderer = renderer_for(scene)
    with pytest.raises(dv.Error, match=r"Shader.*'plate'.*'pressure'"):
        renderer.render(CAMERA)
    dv.derived_stream("pressure", kernel, {"normal": "row", "load": "row"})
    renderer.render(CAMERA)
    mesh.edit([40], position=(0, 0, 0.2))
    assert renderer.render(CAMERA).stats.computed["pressure"] == 7
    expected = mesh["load"] * area_weighted_normals(mesh.positions, mesh.faces)[:, 2]
    assert np.allclose(renderer.read(obj, "pressure"), expected, atol=1e-4)
    graph = renderer.dependency_graph()
    labels = {(graph.nodes[a]["label"], graph.nodes[b]["label"]) for a, b in graph.edges}
    assert {("position", "normal"), ("normal", "pressure"), ("load", "pressure")} <= labels


def test_a_failed_update_keeps_its_changes_pending(renderer_for):
    scene, obj = scene_of(quad(), Unlit())
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    obj.geometry.edit([0], position=(0, 0, 0))
    obj.shaders[0].color_map = np.zeros((2, 2, 3), np.uint8)
    with pytest.raises(dv.Error, match="'uv'"):
        renderer.render(FLAT)
    obj.shaders[0].color_map = None
    frame = renderer.render(FLAT)
    assert frame.stats.uploaded["position"] == 12
    assert not difference(frame, fresh_frame(renderer, FLAT)).any()


def test_nothing_waits_for_the_cycle_collector(renderer_for):
    scene, _ = scene_of(quad((5, 6)), Lambert())
    renderer, sphere = renderer_for(scene), dv.geometry.sphere(1, 40)
    renderer.render(CAMERA)
    baseline = renderer.gpu_bytes, len(renderer.dependency_graph())
    gc.collect()
    gc.disable()
    try:
        tops = []
        for _ in range(100):
            obj = scene.add(dv.Mesh(sphere.positions, sphere.topology.triangles.array), Lambert())
            renderer.render(CAMERA)
            assert renderer.pick(32, 32).object is obj
            scene.remove(obj)
            tops.append(renderer.engine.cache.sync.heap.top)
        assert (renderer.gpu_bytes, len(renderer.dependency_graph())) == baseline
        assert max(tops[50:]) <= max(tops[:50])
        del obj
        assert sum(type(thing) is dv.Mesh and len(thing.positions) == 1562 for thing in gc.get_objects()) == 1
    finally:
        gc.enable()


def test_a_long_drag_sends_its_row_lists_once(renderer_for):
    mesh = grid(300, 300)
    scene, obj = scene_of(mesh, Lambert())
    renderer, away, ids = renderer_for(scene), dv.Camera((0, 0, 4), (0, 0, 8)), np.arange(0, 90_000, 97)
    staged = []
    for height in (0, 0.1, 0.2):
        mesh.edit(ids, position=mesh.positions[ids] + (0, 0, height))
        staged.append(renderer.render(away).stats.staged)
    assert staged[1] - staged[2] == 4 * len(np.unique(mesh.faces[np.isin(mesh.faces, ids).any(axis=1)]))
    assert np.allclose(
        renderer.read(obj, "normal"), area_weighted_normals(mesh.positions, mesh.faces), atol=1e-4
    )
