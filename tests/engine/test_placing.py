"""Rotations, scales, arrows and solids of revolution, against closed forms."""

import numpy as np
import pytest
from pyglm import glm
from scipy.spatial.transform import Rotation

import deltaview as dv

TURN = Rotation.from_rotvec((0.3, -1.1, 0.7))


@pytest.mark.parametrize("rotation", [TURN, 3 * TURN.as_quat(), glm.quat(*TURN.as_quat(scalar_first=True))])
@pytest.mark.parametrize("scale", [2, (1, -2, 3), (1, 0, 0)])
def test_the_parts_of_a_transform_are_set_apart(rotation, scale):
    scene = dv.Scene()
    obj = scene.add(position=(1, 2, 3), rotation=rotation, scale=scale, parent=scene.add(scale=2))
    obj.scale = scale
    assert np.allclose(obj.world_transform[:3], 2 * np.c_[TURN.as_matrix() * scale, (1, 2, 3)], atol=1e-6)
    obj.scale = 1
    obj.rotate((0, 0, 5), 90)
    expected = Rotation.from_euler("z", 90, degrees=True) * TURN
    assert np.allclose(obj.transform[:3, :3], expected.as_matrix(), atol=1e-6)
    obj.transform = np.diag([2, 3, 4, 1])
    assert (obj.rotation.tolist(), obj.scale.tolist()) == ([0, 0, 0, 1], [2, 3, 4])


@pytest.mark.parametrize("way", [(3, -1, 2), (0, 4, 0), (0, 0, -2), (1e-3, -1, 0)])
@pytest.mark.parametrize("up", ["y", "z"])
def test_an_object_looks_at_a_point_in_the_world(way, up):
    scene = dv.Scene(up=up)
    obj = scene.add(position=(1, 0, 2), parent=scene.add(rotation=TURN, position=(0, 5, 0)))
    obj.look_at(obj.world_transform[:3, 3] + way)
    right, _, back = obj.world_transform[:3, :3].T
    assert np.allclose(-back, way / np.linalg.norm(way))
    assert abs(right["xyz".index(up)]) < 2e-3


def test_bad_parts_change_nothing():
    scene = dv.Scene()
    obj = scene.add()
    for cause, call in {
        "rotation": lambda: scene.add(rotation=(0, 90, 0)),
        "not zero": lambda: scene.add(rotation=(0, 0, 0, 0)),
        "scale": lambda: scene.add(scale=(1, 2)),
        "axis": lambda: obj.rotate((0, 0, 0), 1),
        "target": lambda: obj.look_at((0, 0, 0)),
    }.items():
        with pytest.raises(dv.Error, match=cause):
            call()
    assert scene.objects == [obj]
    assert (obj.transform == np.eye(4)).all()


@pytest.mark.parametrize(("solid", "share"), [(dv.geometry.cylinder, 1), (dv.geometry.cone, 1 / 3)])
def test_solids_are_closed_and_face_outwards(solid, share):
    mesh = solid(2, 3, segments=16)
    a, b, c = mesh.positions[mesh.topology.triangles.array.T]
    assert np.isclose((np.cross(a, b) * c).sum() / 6, share * 3 * 8 * 2**2 * np.sin(np.pi / 8))
    corners = np.concatenate(mesh.faces)
    assert len(mesh.positions) - len(corners) // 2 + len(mesh.faces) == 2
    assert ((mesh["normal"] * mesh.positions[corners]).sum(axis=1) > 0).all()
    assert np.allclose(np.linalg.norm(mesh["normal"], axis=1), 1)


def test_arrows_are_scaled_and_keep_their_vectors():
    arrows = dv.Arrows([(1, 0, 0)], [(0, 4, 0)], scale=0.25)
    assert np.allclose(arrows.place(0, np.array([(0, 0, 1.0)])), [(1, 1, 0)], atol=1e-6)
    assert arrows["vector"].tolist() == [[0, 4, 0]]


def test_arrows_follow_their_vectors(renderer_for):
    def tips():
        return np.array([arrows.place(i, np.array([(0, 0, 1.0)]))[0] for i in range(len(arrows.positions))])

    starts, vectors = np.eye(4, 3), np.array([(1, 2, 3), (0, 0, -2), (0, 0, 0), (np.nan, 1, 0)])
    scene = dv.Scene()
    scene.add(arrows := dv.Arrows(starts, vectors), dv.shaders.Unlit())
    assert np.allclose(tips(), starts + np.array([*vectors[:3], (0, 0, 0)]), atol=1e-6)
    renderer = renderer_for(scene)
    renderer.render(dv.Camera())
    arrows.edit([3], vector=(0, -1, 0))
    assert renderer.render(dv.Camera()).stats.uploaded == {"rotation": 16, "scale": 4}
    assert renderer.pick(*dv.Camera().project((0, -0.75, 0), renderer.size)[:2]).instance == 3
    arrows.replace(starts[:2], vector=(1, 0, 0))
    assert np.allclose(tips(), starts[:2] + np.array([1, 0, 0]), atol=1e-6)


def test_names_are_found_through_additions_renames_and_removals():
    scene = dv.Scene()
    first, second = scene.add(name="a"), scene.add(name="b")
    assert scene["b"] is second
    third = scene.add(name="b", parent=second)
    first.name = "b"
    assert scene["b"] is first and "a" not in scene
    scene.remove(first)
    first.name = "c"
    assert scene["b"] is second and "c" not in scene
    second.name = None
    assert scene["b"] is third
    scene.remove(second)
    assert "b" not in scene


def test_a_copy_of_a_scene_keeps_the_axis_that_was_mirrored():
    model = dv.Scene()
    model.add(scale=(1, -1, 1))
    (copy,) = dv.Scene().add(model).children
    assert copy.scale.tolist() == [1, -1, 1]
    copy.scale = 1
    assert np.array_equal(copy.transform, np.eye(4))
