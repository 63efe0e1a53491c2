import numpy as np
import pytest
from pictures import FLAT, difference, fresh_frame, quad

import deltaview as dv
from deltaview.shaders import PBR, ControlPoints, Isoparms, Outline, Unlit, Vectors, Wireframe


def test_the_reference_scenario(renderer_for):
    scene, torus, camera = dv.Scene(), dv.geometry.nurbs_torus(), dv.Camera()
    obj = scene.add(torus, shader := PBR(color="#c08040"))
    renderer = renderer_for(scene)
    renderer.render(camera)
    plain, vertices, controls = renderer.gpu_bytes, len(renderer.read(obj, "position")), len(torus.positions)

    torus.edit([9], position=torus.positions[9] * 1.4)
    before = renderer_for(other := dv.Scene()).read(other.add(dv.geometry.nurbs_torus()), "position")
    stats = renderer.render(camera).stats
    moved = np.count_nonzero((renderer.read(obj, "position") != before).any(axis=1))
    assert stats.uploaded == {"position": 12}
    assert set(stats.computed) == {"position", "normal", "bounds"}
    assert moved <= stats.computed["position"] < vertices / 4

    shader.bump_map = np.random.default_rng(0).random((8, 8))
    stats = renderer.render(camera).stats
    assert renderer.requirements(obj) == {"position", "normal", "uv", "tangent", "bitangent"}
    assert stats.computed.keys() - {"uv"} == {"tangent", "bitangent"}
    assert stats.uploaded.keys().isdisjoint({"position", "normal"})
    assert stats.uploaded["texture"] == 8 * 8 * 16

    renderer.options.control_points = True
    stats = renderer.render(camera).stats
    assert stats.computed == {"control_color": controls, "bounds": -(-controls // 64)}
    assert stats.uploaded.keys() == {"control_state", "parameters", "items"}

    obj.shaders.append(Isoparms())
    assert renderer.render(camera).stats.computed.keys() == {"bounds"}
    bump, isoparms, points = (item.buffers for item in renderer.render_items)
    assert renderer.requirements(obj) == {*bump, *points}
    assert set(bump) == {"position", "normal", "tangent", "bitangent", "uv"}
    assert set(points) == {"control_position", "control_color"}
    assert isoparms == {"position": bump["position"]}
    assert points["control_position"] != bump["position"]

    torus.selected = [3]
    stats = renderer.render(camera).stats
    assert (stats.uploaded, stats.computed) == ({"control_state": 4}, {"control_color": 1})

    renderer.options.control_points, shader.bump_map = False, None
    del obj.shaders[1]
    assert not renderer.render(camera).stats.computed
    assert (renderer.requirements(obj), renderer.gpu_bytes) == ({"position", "normal"}, plain)


def test_a_mesh_is_its_own_cage_and_shows_its_selection(renderer_for):
    scene = dv.Scene()
    obj = scene.add(quad((-0.5, 0.5), (-0.5, 0.5), control_color=(0, 1, 0)), Unlit(), ControlPoints(size=12))
    renderer = renderer_for(scene)
    surface, points = renderer.render_items
    assert surface.buffers["position"] == points.buffers["control_position"]
    obj.geometry.selected, obj.geometry.hovered = [0], 1
    pixels = renderer.render(FLAT).pixels
    expected = [(255, 153, 25.5), (178.5, 255, 178.5), (0, 255, 0)]
    assert np.abs(pixels[[48, 48, 16], [16, 48, 16], :3] - expected).max() < 1


def test_a_wireframe_has_no_diagonals_and_does_not_fight_its_surface(renderer_for):
    scene, camera = dv.Scene(), dv.Camera((0, -3, 1.5), up=(0, 0, 1))
    obj = scene.add(dv.geometry.plane(2, 2), Wireframe(color="red", size=2))
    renderer = renderer_for(scene, (96, 96))
    alone = (renderer.render(camera).pixels == (255, 0, 0, 255)).all(axis=-1)
    obj.shaders.append(Unlit())
    assert np.array_equal((renderer.render(camera).pixels == (255, 0, 0, 255)).all(axis=-1), alone)
    x, y, _ = camera.project((0.5, 0.5, 0), renderer.size).round().astype(int)
    assert alone.sum() > 300
    assert not alone[y, x]


def test_hidden_lines_can_be_dimmed(renderer_for):
    scene = dv.Scene(background="black")
    scene.add(quad((0, 1), z=1), Unlit(color="black"))
    line = scene.add(dv.Lines([(-1, 0, 0), (1, 0, 0)]), Unlit(size=4)).shaders[0]
    renderer = renderer_for(scene)
    assert renderer.render(FLAT).pixels[32, [9, 50], 0].tolist() == [255, 0]
    line.hidden_opacity = 0.5
    assert renderer.render(FLAT).pixels[32, [9, 50], 0].tolist() == [255, 188]


def test_vectors_point_along_their_stream(renderer_for):
    scene = dv.Scene(background="black")
    scene.add(dv.Points([(0, 0, 0)], normal=(0, 3, 0)), Vectors(color="white", length=20, size=2))
    rows, columns = np.nonzero(renderer_for(scene).render(FLAT).pixels[..., 0])
    assert (rows.min(), rows.max(), set(columns.tolist())) == (11, 32, {31, 32})


def test_a_renderers_own_overlays_leave_the_scene_and_its_picks_alone(renderer_for):
    scene, camera = dv.Scene(background="black"), dv.Camera((2, 2, 3))
    obj = scene.add(dv.geometry.box(), Unlit(), position=(0, 0.5, 0))
    renderer, other = renderer_for(scene), renderer_for(scene)
    plain = other.render(camera, ["object_id"])
    renderer.overlays[obj] = [Outline(color="red")]
    outlined = renderer.render(camera)
    band = difference(outlined, plain) > 0
    assert (outlined.pixels[band] == (255, 0, 0, 255)).all()
    assert (plain.aovs["object_id"][band] == 0).mean() > 0.8
    renderer.overlays.grid = renderer.overlays.axes = True
    guided = renderer.render(camera, ["object_id"])
    assert (difference(guided, outlined) > 0).sum() > 100
    assert np.array_equal(guided.aovs["object_id"], plain.aovs["object_id"])
    assert not difference(other.render(camera), plain).any()
    assert scene.objects == [obj]
    renderer.overlays.grid = renderer.overlays.axes = False
    renderer.overlays[obj] = []
    assert not difference(renderer.render(camera), plain).any()


@pytest.mark.parametrize(
    ("mode", "needs"),
    [("white", {"normal"}), ("normals", {"normal"}), ("wireframe", set()), ("shaded", {"color"})],
)
def test_modes_replace_requirements_across_the_scene(renderer_for, mode, needs):
    scene = dv.Scene()
    obj = scene.add(quad((-0.5, 0.5), color="red"), Unlit())
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    renderer.options.mode = mode
    assert renderer.requirements(obj) == {"position", *needs}
    assert not difference(renderer.render(FLAT), fresh_frame(renderer, FLAT)).any()


def test_the_grid_turns_with_the_scenes_up_axis(renderer_for):
    scene, camera = dv.Scene(), dv.Camera((1, 2, 4))
    early, late = renderer_for(scene), renderer_for(scene)
    early.overlays.grid = True
    level = early.render(camera)
    scene.up = "z"
    late.overlays.grid = True
    assert difference(early.render(camera), level).any()
    assert not difference(early.render(camera), late.render(camera)).any()
    assert not early.stale
