"""What a labelled data set needs: ids for each pixel, calibration, and cameras that ride on objects."""

import copy

import numpy as np
import pytest
from pictures import FLAT, quad

import deltaview as dv


@pytest.mark.parametrize("rasterizer", ["raster", pytest.param("compute", marks=pytest.mark.system)])
def test_ids_of_faces_and_instances(renderer_for, rasterizer):
    scene, flat = dv.Scene(), dv.shaders.Unlit()
    corners = [(x, y, 0) for y in (0, 0.5) for x in (0, 0.25, 0.5)]
    strip = dv.Mesh(corners, [(0, 1, 4, 3), (1, 2, 5), (1, 5, 4)])
    scene.add(strip, flat, position=(-1, 0.5, 0))
    scene.add(dv.Instances(strip, [(0, 0.5, 0), (0.5, 0.5, 0)]), flat)
    scene.add(dv.Subdivision(dv.Mesh(corners, [(0, 1, 4, 3), (1, 2, 5, 4)]), 2), flat, position=(-1, -0.5, 0))
    scene.add(dv.Points([(0.5, -0.5, 0)]), dv.shaders.Unlit(size=8))
    renderer = renderer_for(scene, rasterizer=rasterizer)
    aovs = renderer.render(FLAT, ["instance_id", "face_id"]).aovs
    assert aovs["instance_id"].dtype == aovs["face_id"].dtype == np.int32
    expected = {
        (4, 8): (-1, 0),
        (14, 14): (-1, 1),
        (9, 2): (-1, 2),
        (36, 8): (0, 0),
        (62, 14): (1, 1),
        (5, 40): (-1, 0),
        (11, 40): (-1, 1),
        (48, 48): (-1, -1),  # a point
        (24, 24): (-1, -1),  # nothing
    }
    assert {at: (aovs["instance_id"].T[at], aovs["face_id"].T[at]) for at in expected} == expected
    strip.faces = [(1, 2, 5, 4), (0, 1, 4, 3)]
    assert renderer.render(FLAT, ["face_id"]).aovs["face_id"][8, [4, 12]].tolist() == [1, 0]


def test_object_ids_map_to_the_roots_of_loaded_scenes(renderer_for):
    loaded, scene = dv.Scene(), dv.Scene()
    loaded.add(quad((0, 0.5), (-1, 1)), dv.shaders.Unlit(), parent=loaded.add())
    shelf = scene.add(quad((-1, -0.5)), dv.shaders.Unlit())
    left, right = scene.add(loaded, position=(-0.5, 0, 0), parent=shelf), scene.add(loaded)
    ids = renderer_for(scene, (4, 4)).render(FLAT, ["object_id"]).aovs["object_id"][0]
    assert scene.root_ids()[ids].tolist() == [shelf.id, shelf.id, right.id, 0]
    assert scene.root_ids([left, shelf])[ids].tolist() == [shelf.id, left.id, 0, 0]
    with pytest.raises(dv.Error, match="a root"):
        scene.root_ids(loaded)


def test_calibration_projects_as_the_camera_does():
    points, size = np.random.default_rng(0).uniform(-1, 1, (9, 3)), (320, 200)
    given = [[300, 2, 150], [0, 280, 90], [0, 0, 1]]
    plain = dv.Camera((1, 2, 5), (0.2, 0, 0), fov=60)
    pinhole = dv.Camera.pinhole(given, plain.world_to_camera, size)
    focal = 100 / np.tan(np.radians(30))
    np.testing.assert_allclose(plain.K(size), [[focal, 0, 159.5], [0, focal, 99.5], [0, 0, 1]], atol=1e-9)
    np.testing.assert_allclose(pinhole.K(size), given, atol=1e-9)
    for camera in (plain, pinhole):
        seen = np.c_[points, np.ones(9)] @ (camera.K(size) @ camera.world_to_camera[:3]).T
        np.testing.assert_allclose(np.c_[seen[:, :2] / seen[:, 2:], seen[:, 2]], camera.project(points, size))
    with pytest.raises(dv.Error, match="orthographic"):
        FLAT.K(size)


def test_a_camera_follows_an_object():
    scene = dv.Scene()
    arm = scene.add(position=(10, 0, 0), scale=0.01)
    hand = scene.add(quad(), parent=arm)
    rigid = dv.Camera((0, 1, 2), (0, 1, 0)).follow(hand, relative=True)
    chasing = dv.Camera((10, 1, 2), (10, 0, 0)).follow(hand, turn=False)
    np.testing.assert_allclose([rigid.position, chasing.position], [(10, 1, 2)] * 2)
    arm.rotate((0, 1, 0), 90)
    arm.position = (20, 0, 0)
    np.testing.assert_allclose([rigid.position, rigid.target], [(22, 1, 0), (20, 1, 0)], atol=1e-12)
    np.testing.assert_allclose([chasing.position, chasing.target], [(20, 1, 2), (20, 0, 0)])

    chasing.position = (20, 5, 5)  # as the viewport's navigation does
    frozen = copy.copy(chasing).follow(None)
    arm.scale, arm.position = 0, (21, 0, 0)
    np.testing.assert_allclose(rigid.position, (23, 1, 0), atol=1e-12)
    np.testing.assert_allclose([chasing.position, frozen.position], [(21, 5, 5), (20, 5, 5)])
    scene.remove(arm)
    np.testing.assert_allclose(rigid.position, (23, 1, 0), atol=1e-12)
    with pytest.raises(dv.Error, match="follows a dv"):
        rigid.follow("hand")
