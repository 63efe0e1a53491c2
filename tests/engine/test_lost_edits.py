"""Orders of edits in which a cache could miss one."""

import numpy as np
import pytest
from pictures import FLAT, area_weighted_normals, difference, fresh_frame, quad

import deltaview as dv


def test_a_move_shows_after_objects_came_and_went_between_frames(renderer_for):
    scene = dv.Scene()
    obj = scene.add(quad((-1, 0)), dv.shaders.Unlit())
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    for passing in [scene.add() for _ in range(100)]:  # enough for a new table of transforms
        scene.remove(passing)
    obj.position = (1, 0, 0)
    assert renderer.stale
    assert not difference(renderer.render(FLAT), fresh_frame(renderer, FLAT)).any()


def test_a_drag_reaches_the_normals_that_a_hidden_object_keeps(renderer_for):
    scene, mesh = dv.Scene(), dv.geometry.torus()
    scene.add(mesh, dv.shaders.Unlit())
    renderer = renderer_for(scene)

    def drag():
        renderer.render(FLAT)
        mesh.edit([3], position=mesh.positions[3] + 0.2)
        renderer.render(FLAT)

    drag()
    lit = scene.add(mesh, dv.shaders.Lambert())
    renderer.render(FLAT)
    lit.visible = False
    drag()
    lit.visible = True
    expected = area_weighted_normals(mesh.positions, mesh.faces)
    assert renderer.read(lit, "normal") == pytest.approx(expected, abs=1e-4)


def test_updates_without_frames_do_not_pile_up(renderer_for):
    scene, mesh = dv.Scene(), quad()
    scene.add(mesh, dv.shaders.Unlit())
    renderer = renderer_for(scene)
    for x in np.linspace(-2, 0, 100):
        mesh.edit([0, 3], position=[(x, -1, 0), (x, 1, 0)])
        assert renderer.gpu_bytes
    frame = renderer.render(FLAT)
    fresh = fresh_frame(renderer, FLAT)
    assert frame.stats.allocations <= fresh.stats.allocations + 4  # staging, for the updates that may wait
    assert not difference(frame, fresh).any()


def test_a_kernel_that_reads_its_ring_follows_a_vertex_that_no_face_uses(renderer_for):
    kernel = """import deltaview;
    struct Sources { Stream<float3> position; }
    float3 derive(Sources s, Element e) { return s.position[e]; }"""
    dv.derived_stream("smoothed", kernel, {"position": "ring"}, width=3)
    scene, mesh = dv.Scene(), dv.Mesh(quad().positions, [(0, 1, 2)])
    obj, renderer = scene.add(mesh, dv.shaders.Unlit().feed(color="smoothed")), renderer_for(scene)
    renderer.render(FLAT)
    mesh.edit([3], position=(7, 8, 9))
    assert np.array_equal(renderer.read(obj, "smoothed"), mesh.positions)


@pytest.mark.parametrize("name", ["color", "tint"])
def test_alpha_shows_whatever_its_stream_is_called(renderer_for, name):
    scene, mesh = dv.Scene(background=(0, 0, 0, 0)), quad()
    mesh[name] = np.tile([1, 1, 1, 0.25], (4, 1))
    scene.add(mesh, dv.shaders.Unlit().feed(color=name))
    assert renderer_for(scene).render(FLAT).pixels[..., 3].max() == 64
