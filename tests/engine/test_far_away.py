"""What holds near zero holds at map coordinates, and after long moves."""

import numpy as np
import pytest
from pictures import FLAT, difference, fresh_frame, quad

import deltaview as dv

MAP = np.array([500000.3, 5000000.3, 2000])
HEIGHT = """import deltaview;
struct Sources { Stream<float3> position; }
float3 derive(Sources s, Element e) { return s.position[e].z; }
"""


@pytest.mark.parametrize("normal", [(0, 1, 0), (0.6, 0.7, 0.1)])
@pytest.mark.parametrize("placed", [True, False], ids=["placed there", "given there"])
def test_a_clipping_plane_cuts_where_it_is(renderer_for, placed, normal):
    scene, near = dv.Scene((0, 0, 0, 0)), quad()
    mesh = near if placed else dv.Mesh(near.positions + MAP, near.faces)
    scene.add(mesh, dv.shaders.Unlit(), position=MAP * placed).clip = (*normal, -MAP @ normal)
    frame = renderer_for(scene).render(dv.Camera.orthographic(np.add(MAP, (0, 0, 4)), MAP))
    assert frame.pixels[..., 3].mean() / 255 == pytest.approx(0.5, abs=0.002)


@pytest.mark.parametrize("copied", [False, True])
def test_a_kernel_of_ones_own_reads_positions_as_they_were_given(renderer_for, copied):
    dv.derived_stream("elevation", HEIGHT, {"position": "row"}, width=3)
    scene, mesh = dv.Scene(), quad()
    geometry = dv.Instances(mesh, [MAP]) if copied else mesh
    obj, renderer = scene.add(geometry, dv.shaders.Unlit().feed(color="elevation")), renderer_for(scene)
    for shift in (0, MAP, -MAP):
        mesh.positions = mesh.positions + shift
        assert renderer.read(obj, "elevation")[:, 0] == pytest.approx(mesh.positions[:, 2])
        mesh.edit([1], position=mesh.positions[1] + 0.5)
        assert renderer.read(obj, "elevation")[:, 0] == pytest.approx(mesh.positions[:, 2])


def test_an_orthographic_pick_finds_what_left_the_last_frames_depth_range(renderer_for):
    scene = dv.Scene()
    obj, renderer = scene.add(quad(), dv.shaders.Unlit()), renderer_for(scene)
    renderer.render(FLAT)
    obj.position = (0, 0, -100)
    assert renderer.pick(32, 32).position[2] == pytest.approx(-100)


def test_one_geometry_goes_far_while_other_objects_move(renderer_for):
    scene = dv.Scene()
    objects = [scene.add(quad((x, x + 0.2)), dv.shaders.Unlit()) for x in np.linspace(-1, 0.8, 6)]
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    objects[1].geometry.positions, objects[1].position = objects[1].geometry.positions + MAP, -MAP
    objects[3].position = objects[5].position = (0, 0.5, 0)
    assert not difference(renderer.render(FLAT), fresh_frame(renderer, FLAT)).any()


def test_a_plane_that_follows_its_object_far_away_stays_exact(renderer_for):
    scene = dv.Scene()
    obj, renderer = scene.add(quad(), dv.shaders.Unlit()), renderer_for(scene)
    obj.clip = (0.6, 0.8, 0, 0.1)
    near = renderer.render(FLAT)
    obj.position, obj.clip = MAP, (0.6, 0.8, 0, 0.1 - np.dot((0.6, 0.8, 0), MAP))
    camera = dv.Camera.orthographic(np.add(MAP, FLAT.position), MAP, height=2)
    assert (difference(renderer.render(camera), near) > 0).sum() <= 2
