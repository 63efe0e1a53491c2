"""Rays from shaders against NumPy, and what keeping the BVH costs."""

import numpy as np
import pytest
from edits import Edits
from grids import grid
from hypothesis import settings
from hypothesis.stateful import rule

import deltaview as dv
from deltaview.geometry.ordering import Order

SIZE = 24
CAMERA = dv.Camera(position=(0, 0, 6), target=(0, 0, 0), fov=40)
PROBE = """import deltaview;
import deltaview.trace;
struct Inputs {}
struct Parameters {}
// Follows the view ray beyond the surface.
float4 shade(Inputs v, Parameters p, Shading s)
{
    Ray ray = Ray(float3(0), -s.view);
    ray.ignored = s.object_id;
    Hit hit = closestHit(ray);
    bool consistent = anyHit(ray) == hit.found && (!hit.found || dot(hit.face_normal, s.view) > 0);
    float depth = hit.found ? hit.distance * dot(-s.view, frame.forward) : 0;
    return float4(depth, hit.object_id, consistent ? 1 + int(hit.front) : 0, 1);
}"""
OPEN_SKY = """import deltaview;
import deltaview.trace;
struct Inputs {}
struct Parameters {}
float4 shade(Inputs v, Parameters p, Shading s) { return float4(occlusion(s, s.face_normal, 4).xxx, 1); }"""
WAVY = """import deltaview;
struct Inputs {}
struct Parameters { float height; }
float3 displace(Inputs v, Parameters p, Placing s)
{
    return float3(0, 0, p.height * sin(2 * s.position.x + s.time));
}
float4 shade(Inputs v, Parameters p, Shading s) { return 1; }"""


def with_screen(scene, offset=(0, 0, 0)):
    """A pane in front of the camera that shows what rays through it hit."""
    corners = [(-1, -1, 5), (1, -1, 5), (1, 1, 5), (-1, 1, 5)]
    return scene.add(dv.Mesh(corners, [(0, 1, 2, 3)]), dv.Shader(PROBE), position=offset)


def assert_rays_see_what_is_drawn(renderer, screen, renderer_for, camera=CAMERA):
    traced = renderer.render(camera, aovs=["linear"]).aovs["linear"]
    screen.visible = False
    drawn = renderer_for(renderer.scene, (SIZE, SIZE)).render(camera, aovs=["depth", "object_id"]).aovs
    screen.visible = True
    same = traced[..., 1] == drawn["object_id"]
    hit = same & (drawn["object_id"] > 0)
    assert same.mean() > 0.99 and hit.sum() > 10 and traced[..., 2].all()
    assert np.isclose(traced[..., 0][hit], drawn["depth"][hit], rtol=3e-3).mean() > 0.98
    return traced


def soup(seed, count):
    random = np.random.default_rng(seed)
    corners = random.uniform(-1.5, 1.5, (count, 1, 3)) + random.normal(0, 2 / count**0.5, (count, 3, 3))
    return dv.Mesh(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


@pytest.mark.parametrize("count", [1, 4, 5, 17, 64, 1025])
def test_rays_find_the_nearest_triangle(renderer_for, count):
    scene = dv.Scene()
    scene.add(soup(3, count), dv.shaders.Unlit())
    assert_rays_see_what_is_drawn(renderer_for(scene, (SIZE, SIZE)), with_screen(scene), renderer_for)


@pytest.mark.parametrize("count", [8, 9])  # which lay the heap out differently
def test_a_tree_stays_whole_when_new_faces_outgrow_its_memory(renderer_for, count):
    scene, mesh, more = dv.Scene(), soup(3, count), soup(4, 5)
    scene.add(mesh, dv.shaders.Unlit())
    screen, renderer = with_screen(scene), renderer_for(scene, (SIZE, SIZE))
    renderer.render(CAMERA)
    mesh.append(more.positions, more.faces + 3 * count)
    assert_rays_see_what_is_drawn(renderer, screen, renderer_for)


def test_rays_follow_every_kind_of_geometry_and_edit(renderer_for):
    scene, unlit = dv.Scene(), dv.shaders.Unlit()
    screen, renderer = with_screen(scene), renderer_for(scene, (SIZE, SIZE))
    torus, places = dv.geometry.torus(), np.random.default_rng(0).uniform(-2, 2, (90, 3))
    copies = dv.Instances(dv.geometry.box(), places, scale=np.full(90, 0.3))
    ring = scene.add(torus, unlit)
    edits = [
        lambda: setattr(ring, "transform", np.diag([-1.5, 1, 0.5, 1])[[0, 2, 1, 3]]),
        lambda: torus.edit(slice(0, 40), position=torus.positions[:40] * 1.4),
        lambda: setattr(torus, "positions", torus.positions[:, ::-1]),
        lambda: setattr(ring, "clip", (1, 0, 0, 0.2)),
        lambda: scene.add(copies, unlit),
        lambda: setattr(copies, "positions", np.where(places > 1.9, np.nan, places)[::-1]),
        lambda: scene.add(dv.Subdivision(dv.geometry.box()), unlit, position=(1, 1, 2)),
        lambda: scene.add(soup(1, 60), unlit, faces=np.arange(60)[::-3]),
        lambda: scene.remove(ring),
        lambda: scene.add(dv.geometry.box(), unlit, transform=np.diag([2, 2, 0, 1])),
    ]
    for edit in edits:
        renderer.render(CAMERA)
        edit()
        assert_rays_see_what_is_drawn(renderer, screen, renderer_for)


def test_rays_hit_caps_and_sections_but_not_cavities_or_open_meshes(renderer_for):
    scene, unlit = dv.Scene(), dv.shaders.Unlit()
    screen, renderer = with_screen(scene), renderer_for(scene, (SIZE, SIZE))
    obj = scene.add(dv.geometry.torus(1.2, 0.6), unlit, scale=(-1, 1, 1.5))
    obj.clip, obj.cap = (0.2, 0.1, -1, 0.1), True
    traced = assert_rays_see_what_is_drawn(renderer, screen, renderer_for)
    assert (traced[..., 2][traced[..., 1] > 0] == 2).all(), "nothing is seen from behind"
    obj.clip = [(0.2, 0.1, -1, 0.1), (-1, 0, -1, 0.3)]
    assert_rays_see_what_is_drawn(renderer, screen, renderer_for)
    obj.geometry = dv.Mesh([(1, -1, -1), (1, 1, -1), (1, 1, 1), (1, -1, 1)], [(0, 1, 2, 3)])
    obj.scale, obj.position = 2, (-0.5, 0, 0)
    assert_rays_see_what_is_drawn(renderer, screen, renderer_for)
    obj.geometry, obj.scale = dv.Cells(*grid(3, "mixed")), 1
    assert_rays_see_what_is_drawn(renderer, screen, renderer_for)


def test_a_cap_does_not_occlude_itself(renderer_for):
    scene = dv.Scene()
    obj = scene.add(dv.geometry.box(2), dv.Shader(OPEN_SKY), position=(1000, 0, 0))
    obj.clip, obj.cap = (0.3, 0.1, -1, -299.9), True
    frame = renderer_for(scene, (SIZE, SIZE)).render(dv.Camera((1000, 0, 2), (1000, 0, 0)))
    assert frame.pixels.min() == 255


def test_rays_see_a_shaders_displacement(renderer_for):
    scene, wavy = dv.Scene(), dv.Shader(WAVY, height=0.4)
    screen, renderer = with_screen(scene), renderer_for(scene, (SIZE, SIZE))
    sheet = dv.geometry.plane(2, 12)
    obj = scene.add(sheet, wavy, position=(-1, 0, 0), scale=(1, -1, 2))
    edits = [
        lambda: scene.add(dv.geometry.plane(1.5, 1), wavy, position=(1, 1, 0)),
        lambda: setattr(scene, "time", 2),
        lambda: setattr(wavy, "height", -0.8),
        lambda: sheet.remove_faces(range(50)),
        lambda: setattr(obj, "position", (-0.5, -0.5, 0)),
    ]
    for edit in edits:
        renderer.render(CAMERA)
        edit()
        assert_rays_see_what_is_drawn(renderer, screen, renderer_for)
    before, twin = renderer.gpu_bytes, scene.add(sheet, wavy)
    assert renderer.gpu_bytes > before
    scene.remove(twin)
    assert renderer.gpu_bytes == before


@pytest.mark.system
def test_rays_see_each_instance_displaced_and_cut_where_it_is(renderer_for):
    scene, places = dv.Scene(), np.random.default_rng(0).uniform(-1.5, 1.5, (9, 3))
    screen, renderer = with_screen(scene), renderer_for(scene, (SIZE, SIZE))
    obj = scene.add(dv.Instances(dv.geometry.box(0.8), places), dv.Shader(WAVY, height=0.4))
    assert_rays_see_what_is_drawn(renderer, screen, renderer_for)
    obj.shaders, obj.clip, obj.cap = [dv.shaders.Unlit()], (0, 0.2, -1, 0), True
    assert_rays_see_what_is_drawn(renderer, screen, renderer_for)


def test_rays_are_exact_at_map_coordinates(renderer_for):
    scene, far = dv.Scene(), np.array([500000.3, 5000000.7, 2000])
    ball = dv.geometry.sphere()
    scene.add(dv.Mesh(ball.positions + far, ball.faces), dv.shaders.Unlit())
    camera = dv.Camera(position=far + np.array([0, 0, 6]), target=far, fov=40)
    screen = with_screen(scene, far)
    traced = assert_rays_see_what_is_drawn(renderer_for(scene, (SIZE, SIZE)), screen, renderer_for, camera)
    assert traced[SIZE // 2, SIZE // 2, 2] == 2  # its front


def test_the_bvh_exists_only_while_a_shader_traces(renderer_for):
    scene = dv.Scene()
    scene.add(dv.geometry.torus(), dv.shaders.Unlit())
    renderer = renderer_for(scene, (SIZE, SIZE))
    assert not any("bvh" in name for name in renderer.render(CAMERA).stats.computed)
    before, screen = renderer.gpu_bytes, with_screen(scene)
    assert {"bvh", "top_bvh"} <= set(renderer.render(CAMERA).stats.computed)
    assert any("bvh" in label for _, label in renderer.dependency_graph().nodes(data="label"))
    scene.remove(screen)
    assert renderer.gpu_bytes == before
    assert not any("bvh" in label for _, label in renderer.dependency_graph().nodes(data="label"))


def test_edits_refit_only_what_they_reach(renderer_for):
    scene, mesh = dv.Scene(), soup(0, 4096)
    obj, renderer = scene.add(mesh, dv.shaders.Unlit()), renderer_for(scene, (8, 8))
    with_screen(scene)
    renderer.render(CAMERA)
    assert not renderer.render(dv.Camera(position=(0.1, 0, 6))).stats.computed
    obj.position = (0.1, 0, 0)
    stats = renderer.render(CAMERA).stats
    assert set(stats.computed) == {"top_bvh"} and set(stats.uploaded) == {"transform"}
    mesh.edit([7], position=(0, 0, 0))
    assert 0 < renderer.render(CAMERA).stats.computed["bvh"] < 16
    mesh.positions = mesh.positions * 2
    stats = renderer.render(CAMERA).stats
    assert stats.computed["bvh"] > 1024 and set(stats.uploaded) == {"position"}


def test_meshes_share_an_order_only_if_it_suits_them(renderer_for):
    scene, first = dv.Scene(), soup(0, 4096)
    scene.add(first, dv.shaders.Unlit())
    with_screen(scene)
    renderer = renderer_for(scene, (8, 8))
    renderer.render(CAMERA)
    scene.add(dv.Mesh(first.positions * 2 + 1, first.faces.astype(int)), dv.shaders.Unlit())
    assert "bvh_order" not in renderer.render(CAMERA).stats.uploaded
    scene.add(soup(1, 4096), dv.shaders.Unlit())
    assert renderer.render(CAMERA).stats.uploaded["bvh_order"] == 4 * 4096


@pytest.mark.parametrize("count", [0, 1, 7, 100, 1000])
def test_points_on_a_line_are_ordered_in_runs_of_four(count):
    ranks = np.random.default_rng(0).permutation(count)
    points = np.outer(ranks - count / 2, [0.1, 1, 0])
    order = Order(count, lambda rows: points[rows])
    assert (ranks[order.array] // 4 == np.arange(count) // 4).all()
    assert (order.array[order.places.array] == np.arange(count)).all()


def test_a_vast_floor_does_not_occlude_itself(renderer_for):
    scene, turned = dv.Scene(), np.eye(4)
    turned[1:3, 1:3] = [[0.6, 0.8], [-0.8, 0.6]]
    scene.add(dv.geometry.plane(2e4), dv.Shader(OPEN_SKY), transform=turned)
    assert renderer_for(scene, (SIZE, SIZE)).render(CAMERA).pixels.min() == 255


class TracedEdits(Edits):
    """Any edits, seen through a floor that shows what is above it."""

    paint_texture = flip_option = compare_rasterizers = None

    def __init__(self):
        super().__init__()
        self.floor = self.scene.add(dv.geometry.plane(6), dv.Shader(OPEN_SKY), position=(0, 0, -1))

    def drawn(self):
        return [obj for obj in super().drawn() if obj is not self.floor]

    @rule()
    def start_or_stop_tracing(self):
        self.floor.visible = not self.floor.visible


TestTracedEdits = pytest.mark.system(TracedEdits.TestCase)
TestTracedEdits.settings = settings(max_examples=2, stateful_step_count=30)
