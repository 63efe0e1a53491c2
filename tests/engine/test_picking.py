import numpy as np
import pytest
from pictures import FLAT, quad

import deltaview as dv
from deltaview.shaders import ControlPoints, Hull, Isoparms, Lambert, Unlit, Wireframe


def pick_at(renderer, camera, point, offset=(0, 0), **options):
    x, y, _ = camera.project(point, renderer.size).round()
    return renderer.pick(x + offset[0], y + offset[1], **options)


def test_thousands_of_meshes_orbit_hide_move_and_pick_without_geometry_uploads(renderer_for):
    scene, random = dv.Scene(), np.random.default_rng(0)
    for i in range(5000):
        mesh = quad((0, 0.01 + 0.005 * random.random()), (0, 0.015))
        scene.add(mesh, Lambert(color=random.random(3)), position=(i % 100 / 50 - 1, i // 100 / 50 - 1, 0))
    renderer, objects, camera = renderer_for(scene, (128, 128)), scene.objects, dv.Camera((0.1, 0, 3))
    renderer.render(dv.Camera())
    objects[7].visible = False
    objects[4321].transform = [(20, 0, 0, 0), (0, 20, 0, 0.5), (0, 0, 1, 0), (0, 0, 0, 1)]
    stats = renderer.render(camera).stats
    assert set(stats.uploaded) == {"transform", "items"}
    assert (stats.draw_calls, stats.computed) == (1, {})
    assert pick_at(renderer, camera, (0.1, 0.6, 0)).object is objects[4321]


@pytest.mark.parametrize("rasterizer", ["raster", "compute"])
def test_a_hit_is_in_the_users_numbering_and_follows_edits(renderer_for, rasterizer):
    scene = dv.Scene()
    obj = scene.add(dv.geometry.plane(2, 4), Unlit())
    renderer = renderer_for(scene, rasterizer=rasterizer)
    with pytest.raises(dv.Error, match="render a frame"):
        renderer.pick(0, 0)
    renderer.render(FLAT)
    hit = renderer.pick(21, 46)
    assert (hit.object, hit.instance, hit.face, hit.edge, hit.vertex) == (obj, None, 9, (16, 17), 16)
    assert np.allclose(hit.position, (21.5 / 32 - 1, 1 - 46.5 / 32, 0), atol=1e-5)
    renderer.engine.take_stats()
    renderer.pick(40, 40)
    assert renderer.engine.take_stats().vulkan_calls < 10  # one copy, and nothing drawn
    obj.position = (1, 0, 0)
    assert renderer.pick(21, 46) is None
    assert renderer.pick(53, 46).face == 9
    assert renderer.pick(-5, 900) is None


def test_a_translucent_quad_in_front_is_picked(renderer_for):
    scene = dv.Scene()
    front = scene.add(quad(z=1), Unlit(opacity=0.2))
    scene.add(quad(), Unlit())
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    assert renderer.pick(30, 30).object is front


def test_points_and_lines_are_picked_within_the_radius_unless_far_behind(renderer_for):
    scene, camera = dv.Scene(), dv.Camera()
    points = scene.add(dv.Points([(1, 1, 0), (0, 0.5, 0)]), Unlit(size=2))
    lines = scene.add(dv.Lines([(-1, -1, 0), (0, -1, 0), (1, -1, 0)]), Unlit(size=1))
    renderer = renderer_for(scene)
    renderer.render(camera)
    hit = pick_at(renderer, camera, (0, 0.5, 0), (3, 0))
    assert (hit.object, hit.vertex, hit.position.tolist()) == (points, 1, [0, 0.5, 0])
    assert pick_at(renderer, camera, (0, 0.5, 0), (3, 0), radius=1) is None
    hit = pick_at(renderer, camera, (0.8, -1, 0), (0, 2))
    assert (hit.object, hit.edge, hit.vertex, hit.face) == (lines, 1, 2, None)
    wall = scene.add(quad((0.03, 1), z=3), Unlit())
    assert pick_at(renderer, camera, (0, 0.5, 0), (3, 0)).object is wall


def test_instances_and_boxes(renderer_for):
    scene = dv.Scene()
    places = [(-0.6, 0.6, 0), (0, 0.6, 0), (0.6, 0.6, 0)]
    copies = scene.add(dv.Instances(dv.geometry.box(0.2), places, scale=1.5, rotation=(0, 0, 1, 1)), Unlit())
    cage = scene.add(dv.geometry.plane(1, 2), Unlit(), ControlPoints(size=3), position=(0, -0.4, 0))
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    hit = pick_at(renderer, FLAT, (0.7, 0.7, 0))
    assert (hit.instance, hit.face, hit.vertex) == (2, 5, 5)
    found = renderer.pick_box(63, 50, 26, 0)
    assert {obj: rows.tolist() for obj, rows in found.items()} == {copies: [1, 2], cage: [1, 2, 4, 5]}


def test_a_surface_is_picked_in_its_cages_numbering(renderer_for):
    scene, cage = dv.Scene(), dv.geometry.plane(1.6, 4)
    obj = scene.add(dv.Subdivision(cage), Unlit())
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    assert (renderer.pick(28, 28).face, renderer.pick(28, 28).vertex) == (5, 12)
    for overlay in (Wireframe(), Isoparms(), Hull()):
        obj.shaders[1:] = [overlay]
        hit = pick_at(renderer, FLAT, (0.1, 0.01, 0), radius=2)
        assert (hit.shader, hit.edge, hit.vertex) == (overlay, (12, 13), 12)
    obj.shaders[1:] = [ControlPoints()]
    obj.deformers = [dv.Morph([np.tile((0.1, 0, 0), (25, 1))], weights=[1])]
    hit = pick_at(renderer, FLAT, (0.5, 0.4, 0))
    assert (hit.vertex, hit.face) == (8, None)
    assert np.allclose(hit.position, (0.5, 0.4, 0), atol=1e-6)


@pytest.mark.parametrize("rasterizer", ["raster", "compute"])
def test_picks_pass_through_what_is_not_pickable(renderer_for, rasterizer):
    scene = dv.Scene()
    back, front = (scene.add(quad(), dv.shaders.Unlit(), position=(0, 0, z)) for z in (0, 0.5))
    renderer = renderer_for(scene, rasterizer=rasterizer)
    renderer.render(FLAT)
    for pickable, expected in ((True, front), (False, back), (True, front)):
        front.pickable = pickable
        assert renderer.pick(30, 30).object is expected and list(renderer.pick_box(20, 20, 40, 40)) == [
            expected
        ]
        assert renderer.render(FLAT, ["object_id"]).aovs["object_id"][30, 30] == front.id


def test_handles_that_show_through_a_surface_are_picked_there(renderer_for):
    scene, handles = dv.Scene(), dv.shaders.ControlPoints()
    wall = scene.add(quad(), dv.shaders.Unlit(), position=(0, 0, 0.9))
    hidden = scene.add(quad((-0.5, 0.5), (-0.5, 0.5)), dv.shaders.Unlit(), handles, position=(0, 0, -0.9))
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    x, y, _ = FLAT.project(hidden.geometry.positions[2], renderer.size)
    assert renderer.pick(x, y).object is wall
    handles.hidden_opacity = 0.3
    hit = renderer.pick(x + 2, y)
    assert (hit.object, hit.vertex) == (hidden, 2) and renderer.pick(32, 32).object is wall
    assert renderer.pick_box(x - 3, y - 3, x + 3, y + 3)[hidden].tolist() == [2]


@pytest.mark.parametrize("camera", [FLAT, dv.Camera((0, 0, 3))])
def test_a_box_leaves_out_hidden_and_clipped_parts_of_faces_that_show(renderer_for, camera):
    scene, sheet = dv.Scene(), dv.geometry.plane(1.6, 2)
    obj, renderer = scene.add(sheet, Unlit()), renderer_for(scene)
    cover = scene.add(quad((-0.1, 1), (-0.1, 0.1), z=0.1), Unlit())
    renderer.render(camera)
    hidden_edge = sheet.find_edges([(4, 5)])

    def found(kind):
        return renderer.pick_box(0, 0, 63, 63, kind=kind)[obj].tolist()

    assert found("vertex") == [0, 1, 2, 3, 6, 7, 8] and found("face") == [0, 1, 2, 3]
    assert found("edge") == np.setdiff1d(range(12), hidden_edge).tolist()
    cover.visible, obj.clip = False, (1, 0, 0, 0.4)
    assert found("vertex") == [1, 2, 4, 5, 7, 8] and len(found("edge")) == 10
    obj.clip = None
    sheet.edit([4], position=(0, 0, -30))  # the foot of a steep pit
    assert found("vertex") == [*range(9)] and len(found("edge")) == 12


@pytest.mark.parametrize("overlays", [[], [Isoparms(size=4)]])
def test_a_box_leaves_out_the_hidden_parts_of_a_cage(renderer_for, overlays):
    scene, cage = dv.Scene(), dv.geometry.plane(1.6, 4)
    cage.edit([6], position=cage.positions[6] - (0, 0, 0.5))  # beneath its own surface
    obj, renderer = scene.add(dv.Subdivision(cage), Unlit(), *overlays), renderer_for(scene)
    scene.add(quad((0.3, 1), (-0.1, 0.1), z=0.5), Unlit())
    renderer.render(FLAT)
    assert renderer.pick_box(0, 0, 63, 63, kind="vertex")[obj].tolist() == [*range(13), *range(15, 25)]
    edges = np.setdiff1d(range(40), cage.find_edges([(13, 14)]))
    assert renderer.pick_box(0, 0, 63, 63, kind="edge")[obj].tolist() == edges.tolist()


SLID = """import deltaview;
struct Inputs {}
struct Parameters {}
float3 displace(Inputs v, Parameters p, Placing s) { return float3(0.5, 0, s.local.y); }
float4 shade(Inputs v, Parameters p, Shading s) { return 1; }"""


@pytest.mark.system
def test_picks_find_vertices_where_a_shader_displaces_them(renderer_for):
    scene, sheet, shader = dv.Scene(), dv.geometry.plane(0.8, 2), dv.Shader(SLID)
    obj, renderer = scene.add(sheet, shader), renderer_for(scene)
    scene.add(quad((0.8, 1), (-1, 1), z=0.2), Unlit())  # the top row rises through it
    renderer.render(FLAT)
    assert renderer.pick_box(0, 0, 63, 63, kind="vertex")[obj].tolist() == [0, 1, 2, 3, 4, 6, 7]
    assert renderer.pick_box(40, 0, 52, 63, kind="vertex")[obj].tolist() == [1, 4, 7]
    assert pick_at(renderer, FLAT, (0.2, 0.05, 0)).vertex == 3
    obj.geometry = dv.Lines([(-1, 0, 0), (-0.5, 0, 0), (0, 0, 0)])
    assert pick_at(renderer, FLAT, (-0.4, 0, 0)).vertex == 0
    obj.geometry = dv.Instances(dv.Points([(0, 0.3, 0)]), [(-1, 0, 0), (-0.5, 0, 0)])
    assert pick_at(renderer, FLAT, (0, 0.3, 0)).position == pytest.approx((0, 0.3, 0.3), abs=1e-5)


def test_a_box_finds_an_edge_that_reaches_behind_the_eye(renderer_for):
    scene = dv.Scene()
    strip, renderer = scene.add(quad((-0.5, 0.5), (-9, 9)), Unlit()), renderer_for(scene)
    renderer.render(dv.Camera((0, 0, 1), (0, 3, 0), up=(0, 0, 1)))
    (edge,) = renderer.pick_box(0, 40, 31, 63, kind="edge")[strip]
    assert (strip.geometry.positions[strip.geometry.edges[edge], 0] == -0.5).all()


@pytest.mark.parametrize("rasterizer", ["raster", "compute"])
@pytest.mark.parametrize("camera", [FLAT, dv.Camera((0.1, 0.2, 3), (0.1, 0.2, 0))])
def test_depths_are_not_lifted_as_overlays_lines_and_points_are(renderer_for, camera, rasterizer):
    scene = dv.Scene()
    scene.add(dv.geometry.plane(1, 2), Unlit(depth_bias=5), Wireframe(size=3, depth_bias=6), ControlPoints())
    scene.add(dv.Points([(0.8, 0.8, 0)]), Unlit(size=9))
    renderer = renderer_for(scene, rasterizer=rasterizer)
    depth = renderer.render(camera, ["depth"]).aovs["depth"]
    assert np.isfinite(depth).sum() > 600
    assert depth[np.isfinite(depth)] == pytest.approx(camera.position[2], abs=1e-4)
    hit = pick_at(renderer, camera, (0.25, 0, 0), radius=1)
    assert isinstance(hit.shader, Wireframe) and hit.position[2] == pytest.approx(0, abs=1e-4)
