"""Edits whose result must be that of making the geometry anew."""

import copy

import numpy as np
import pytest
from pictures import FLAT, quad

import deltaview as dv

MAP = np.array([500000.1, 5000000.1, 2000])


def test_an_edit_reads_all_its_values_before_it_writes_any():
    mesh = quad(previous=np.zeros((4, 3)))
    mesh.edit(slice(None), position=np.ones((4, 3)), previous=mesh.positions)
    assert np.array_equal(mesh["previous"], quad().positions)


def test_an_edit_to_map_coordinates_keeps_its_precision(renderer_for):
    scene, mesh, cloud = dv.Scene(), quad(last_position=np.ones((4, 3))), dv.Points(np.full((200, 3), np.nan))
    part = scene.add(mesh, dv.shaders.Unlit().feed(color="last_position"))
    scan = scene.add(cloud, dv.shaders.Unlit())
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    far = mesh.positions + MAP
    mesh.edit(slice(None), position=far)
    cloud.edit(slice(5, 9), position=far)
    assert np.abs(renderer.read(part, "position") - far).max() < 1e-5
    assert np.abs(renderer.read(scan, "position")[5:9] - far).max() < 1e-5
    assert (renderer.read(part, "last_position") == 1).all()


@pytest.mark.parametrize("value", [0.5, 2.0**40, np.inf])
def test_a_stream_of_integers_takes_any_number(value):
    mesh = quad(label=np.arange(4))
    mesh.edit([0], label=value)
    assert mesh["label"].tolist() == [value, 1, 2, 3]


def test_a_copy_is_edited_by_itself():
    mesh = quad()
    copy.copy(mesh).edit([0], position=(5, 5, 5))
    assert np.array_equal(mesh.positions, quad().positions)


@pytest.mark.parametrize("gap", [np.nan, np.inf, -np.inf])
def test_gaps_do_not_reach_the_bounds(gap):
    places = [(0, 0, 0), (1, 1, 1), (gap, 0, 0), (3e38, 3e38, 3e38)]
    assert dv.Points(places).bounds.tolist() == [[0, 0, 0], [1, 1, 1]]
    assert dv.Instances(quad(), places, scale=[1, gap, 1, 1]).bounds.tolist() == [[-1, -1, 0], [2, 2, 1]]


def test_an_object_without_shaders_has_none_in_a_copy_of_its_scene():
    model, scene = dv.Scene(), dv.Scene()
    model.add(quad(), name="proxy").shaders = []
    scene.add(model)
    assert not scene["proxy"].shaders


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda scene: quad()[[0, 1]], "name is a string"),
        (lambda scene: quad().edit(slice(0.5, 2), position=(0, 0, 0)), "ids cannot be slice"),
        (lambda scene: scene[[1]], r"no object \[1\]"),
        (lambda scene: scene.bounds(scene.add()), "must be a list"),
        (lambda scene: scene.bounds([dv.Scene().add(quad())]), "not in this scene"),
        (lambda scene: scene.set_transforms(scene.add(), np.eye(4)), "must be a list"),
        (lambda scene: dv.Camera.framing(quad()), r"frames a dv\.Scene"),
        (lambda scene: dv.derived_stream("height", "{}", "position"), "a list of needs"),
        (lambda scene: setattr(dv.Texture(np.zeros((1, 1))), "transform", (2, 0, 0, 0, 2, 0)), "'transform'"),
        (lambda scene: setattr(dv.Texture(np.zeros((1, 1))), "filter", "nearest"), "'filter' cannot be"),
    ],
)
def test_likely_slips_are_errors_of_ours(mistake, cause):
    with pytest.raises(dv.Error, match=cause):
        mistake(dv.Scene())
