"""Dragging what deformers and instances place."""

import numpy as np
import pytest
from gestures import click, drag, handle, key, pixel_of, sheet
from pictures import quad
from pyglm import glm

import deltaview as dv

pytestmark = pytest.mark.system  # each compiles several shaders

WARP = """import deltaview;
struct Inputs { float3 position; }
struct Parameters {}
float3 displace(Inputs v, Parameters p) { return 0.3 * sin(2 * v.position.yxz) + 0.2 * v.position; }"""


def skinned():
    """A sheet that its second joint turns and stretches."""
    scene, obj = sheet()
    root = scene.add(None)
    joint = scene.add(None, parent=root)
    obj.deformers = [dv.Skin([root, joint], np.ones((25, 1), int), np.ones((25, 1)))]
    joint.transform = glm.scale(glm.rotate(1.0, glm.vec3(0, 0, 1)), glm.vec3(1.3, 0.8, 1))
    return scene, obj, lambda rest: (joint.world_transform @ [*rest, 1])[:3]


def warped():
    scene, obj = sheet()
    obj.deformers = [dv.Displacement(WARP)]
    return scene, obj, lambda rest: 1.2 * rest + 0.3 * np.sin(2 * rest[[1, 0, 2]])


@pytest.mark.parametrize("make", [skinned, warped])
def test_a_posed_control_point_follows_the_cursor(viewport_for, make):
    scene, obj, posed = make()
    viewport, mesh = viewport_for(scene, dv.Camera()), obj.geometry
    before = mesh.positions.copy()
    start = pixel_of(viewport, posed(before[13])).round()
    drag(viewport, start, end := start + np.array([14, -9]))
    after = mesh.positions.copy()
    assert np.abs(pixel_of(viewport, posed(after[13])) - end).max() < 0.02
    assert np.flatnonzero((after != before).any(axis=1)).tolist() == [13]
    viewport.frame_selection()
    assert viewport.camera.target == pytest.approx(posed(after[13]), abs=1e-4)

    obj.deformers = []
    key(viewport, "z", "Control")
    assert np.array_equal(mesh.positions, before)
    key(viewport, "Z", "Control", "Shift")
    assert np.array_equal(mesh.positions, after)


def test_dragging_a_skinned_mesh_moves_it_by_its_joints(viewport_for):
    scene, obj, posed = skinned()
    viewport = viewport_for(scene, dv.Camera())
    viewport.selection = obj
    start = handle(viewport, "plane", "z")
    before = pixel_of(viewport, posed((0, 0, 0)))
    drag(viewport, start, start + np.array([20, 10]))
    assert pixel_of(viewport, posed((0, 0, 0))) - before == pytest.approx((20, 10), abs=0.02)
    key(viewport, "z", "Control")
    assert not posed((0, 0, 0)).any()


def test_one_copy_is_selected_and_dragged(viewport_for):
    scene, places = dv.Scene(background="black"), np.array([(-1.0, 0, 0), (0, 0, 0), (1, 0, 0)])
    copies = dv.Instances(quad((-0.2, 0.2), (-0.2, 0.2)), places)
    obj = scene.add(copies, dv.shaders.Unlit(color="blue"))
    viewport = viewport_for(scene, dv.Camera())
    at = pixel_of(viewport, places).round().astype(int)
    click(viewport, at[2])
    assert viewport.selection[obj].tolist() == [2]
    drag(viewport, start := handle(viewport, "plane", "z"), start + np.array([10, 30]))
    moved = pixel_of(viewport, copies.positions) - pixel_of(viewport, places)
    assert moved == pytest.approx(np.array([(0, 0), (0, 0), (10, 30)]), abs=0.02)
    key(viewport, "z", "Control")
    key(viewport, "Escape")
    assert np.array_equal(copies.positions, places)

    drag(viewport, at[0] - 20, at[2] + 20, "Control")
    drag(viewport, start := handle(viewport, "axis", "y"), start - (0, 20))
    assert obj.position[1] > 0.3 and np.array_equal(copies.positions, places)
