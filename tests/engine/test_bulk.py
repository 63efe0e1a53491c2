"""`set_positions` and `set_parameters` do what a loop of assignments does."""

import numpy as np
import pytest
from pictures import FLAT, difference, fresh_frame, limits_of, quad

import deltaview as dv

MAP = np.array([500000.1, 5000000.1, 2000])


def test_geometries_of_any_kind_and_size_take_their_rows(renderer_for):
    geometries = [quad(), dv.Points(np.zeros((0, 3))), dv.Subdivision(quad()), dv.Points(np.eye(3)), quad()]
    scene = dv.Scene()
    objects = [scene.add(geometry, dv.shaders.Unlit()) for geometry in geometries]
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    held, moved = geometries[0].positions, [geometry.positions / 2.0 + 0.1 for geometry in geometries]
    moved[3][1], moved[4] = np.nan, moved[4] + MAP
    dv.set_positions(geometries, np.concatenate(moved))
    for geometry, expected in zip(geometries, moved, strict=True):
        assert np.allclose(geometry.positions, expected, rtol=0, atol=1e-6, equal_nan=True)
    assert np.array_equal(held, quad().positions)
    assert np.allclose(geometries[0].bounds, [moved[0].min(axis=0), moved[0].max(axis=0)])
    frame = renderer.render(FLAT)
    assert frame.stats.uploaded["position"] == 12 * 15 and "index" not in frame.stats.uploaded
    assert not difference(frame, fresh_frame(renderer, FLAT)).any()
    assert np.allclose(renderer.read(objects[0], "position"), moved[0])


def test_a_joint_assignment_is_one_write_and_mixes_with_other_edits(renderer_for):
    scene, meshes = dv.Scene(), [quad() for _ in range(5)]
    objects = [scene.add(mesh, dv.shaders.Lambert()) for mesh in meshes]
    renderer, plans, random = renderer_for(scene), [], np.random.default_rng(0)
    renderer.render(FLAT)
    renderer.engine.observers.append(plans.append)
    for then in (
        lambda: None,
        lambda: None,
        lambda: meshes[1].edit([0], position=(0, 0, 1)),
        lambda: dv.set_positions(meshes[:2], random.random((2, 4, 3))),
        lambda: scene.remove(objects.pop()),
    ):
        given = random.random((5, 4, 3), np.float32)
        dv.set_positions(meshes, given)
        given[:] = 0
        then()
        assert renderer.stale
        assert renderer.render(FLAT).stats.computed["normal"] == 4 * len(objects)
        for obj in objects:
            assert np.array_equal(renderer.read(obj, "position"), obj.geometry.positions)
    assert [len(plan.writes) for plan in plans[:2]] == [1, 1]


def test_meshes_that_lie_apart_on_the_device_are_uploaded_by_one_job_table(renderer_for):
    random, scene, plans = np.random.default_rng(0), dv.Scene(), []
    clouds = [dv.Points(np.zeros((count, 3))) for count in random.integers(0, 5, 200)]
    objects = [scene.add(cloud, dv.shaders.Unlit()) for cloud in clouds]
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    renderer.engine.observers.append(plans.append)
    moved = [clouds[i] for i in random.permutation(200)[:150]]
    given = random.random((sum(len(cloud.positions) for cloud in moved), 3), np.float32)
    dv.set_positions(moved, given)
    assert renderer.render(FLAT).stats.uploaded["position"] == given.nbytes
    assert (len(plans[0].writes), len(plans[0].short_writes)) == (0, 1)
    for obj in objects[::5]:
        assert np.array_equal(renderer.read(obj, "position"), obj.geometry.positions)


def test_each_renderer_and_colour_range_hears_of_its_own(renderer_for):
    meshes, scenes, shader = [quad(), quad()], [dv.Scene(), dv.Scene()], dv.shaders.ColorMap("position")
    scenes[0].add(meshes[0], dv.shaders.Unlit())
    scenes[1].add(meshes[1], dv.shaders.Unlit())
    renderers = [renderer_for(scene) for scene in scenes]
    for some in (meshes, meshes[:1]):
        for renderer in renderers:
            renderer.render(FLAT)
        dv.set_positions(some, np.stack([mesh.positions for mesh in some]) / 2)
        for renderer in renderers:
            assert not difference(renderer.render(FLAT), fresh_frame(renderer, FLAT)).any()
        scenes[0].objects[0].shaders = [shader]
    assert limits_of(renderers[0], shader) == (-0.25, 0.25)


def test_a_stack_has_one_layer_for_each():
    meshes, stack = [quad(), quad()], np.arange(24).reshape(2, 4, 3)
    dv.set_positions(meshes, stack)
    assert np.array_equal([mesh.positions for mesh in meshes], stack)


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        (np.ones((7, 3)), "7 rows, but the geometries have 8"),
        (np.ones((4, 2, 3)), r"not \(4, 2, 3\)"),
        (np.where(np.arange(24).reshape(8, 3) == 20, np.inf, 1), "geometry 1 must be finite, but row 2"),
    ],
)
def test_an_error_changes_none(positions, cause):
    meshes = [quad(), quad()]
    with pytest.raises(dv.Error, match=cause):
        dv.set_positions(meshes, positions)
    assert np.array_equal(meshes[0].positions, quad().positions)


@pytest.mark.parametrize("dtype", [str, object])
def test_set_parameters_takes_an_array_of_colours_by_name(dtype):
    shaders = [dv.shaders.Unlit(), dv.shaders.Unlit()]
    dv.set_parameters(shaders, color=np.array(["red", "#00f"], dtype)[[1, 0]])
    assert [shader.color for shader in shaders] == [(0, 0, 1, 1), (1, 0, 0, 1)]


def test_set_parameters_refuses_colours_with_no_numbers():
    with pytest.raises(dv.Error, match="color needs 4 numbers a row, not 0"):
        dv.set_parameters([dv.shaders.Unlit()], color=np.empty((1, 0)))


def test_objects_are_not_geometries():
    with pytest.raises(TypeError, match="list of geometries"):
        dv.set_positions([dv.Scene().add(quad())], np.ones((4, 3)))


def test_a_piece_of_staging_may_end_inside_one_items_record(renderer_for, monkeypatch):
    scene = dv.Scene()
    scene.add(quad(), dv.shaders.Unlit(color="red"))
    for module in ("gpu.staging", "cache.transfer"):
        monkeypatch.setattr(f"deltaview.core.{module}.PIECE", 20)
    assert (renderer_for(scene, (4, 4)).render(FLAT).pixels == (255, 0, 0, 255)).all()
