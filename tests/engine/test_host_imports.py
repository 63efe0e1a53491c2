"""Large arrays that are assigned again and again are uploaded from where they lie."""

import multiprocessing
import weakref

import numpy as np
import pytest
from pictures import FLAT

import deltaview as dv
from deltaview.core.gpu import host_imports, staging

POINTS = 200_000


@pytest.fixture
def cloud(renderer_for, monkeypatch):
    """`step` assigns new positions, checks them on the device, and says whether they were staged."""

    class Cloud:
        scene, points, random = dv.Scene(), dv.Points(np.zeros((POINTS, 3))), np.random.default_rng(0)
        obj, staged = scene.add(points, dv.shaders.Unlit()), []
        renderer = renderer_for(scene, (8, 8))

        def assign(self):
            self.staged.clear()
            self.points.positions = given = self.random.random((POINTS, 3), np.float32) + 100
            return given

        def step(self):
            given = self.assign()
            assert np.array_equal(self.renderer.read(self.obj, "position"), given)
            return max(self.staged) >= given.nbytes

    take = staging.Staging.take
    monkeypatch.setattr(
        staging.Staging,
        "take",
        lambda self, size, *rest: Cloud.staged.append(size) or take(self, size, *rest),
    )
    return Cloud()


def test_only_the_first_upload_of_an_array_is_staged(cloud):
    assert [cloud.step() for _ in range(3)] == [True, False, False]
    held = cloud.points.positions  # so the next assignment must leave this memory alone
    before = held.copy()
    assert [cloud.step() for _ in range(2)] == [True, False]
    assert np.array_equal(held, before)


def test_an_edit_straight_after_a_submission_does_not_show_in_it(cloud):
    cloud.step()
    cloud.renderer.render(FLAT)
    for _ in range(3):
        cloud.assign()
        pending = cloud.renderer.submit(FLAT, ["object_id"])
        assert cloud.renderer.engine.cache.staging.imports._reading is None, "the copy is over"
        cloud.points.edit([POINTS - 1], position=(0.1, 0.1, 0))  # the only one in view
        assert not pending.result().aovs["object_id"].any()
    assert max(cloud.staged) < 12 * POINTS
    assert cloud.renderer.render(FLAT, ["object_id"]).aovs["object_id"].any()


def test_an_import_ends_with_its_array(cloud, monkeypatch):
    cloud.step()
    cloud.step()
    (seen,) = cloud.renderer.engine.cache.staging.imports._seen.values()
    array = weakref.ref(cloud.points.stream("position").array)
    assert seen.release.alive
    cloud.points.positions = np.zeros((3, 3))
    cloud.renderer.render(FLAT)
    assert array() is None and not seen.release.alive


def test_an_array_that_the_driver_refuses_is_staged_and_not_offered_again(cloud, monkeypatch):
    offers = []

    def refuse(device, array):
        offers.append(array.nbytes)
        device.check(-1000072003, "importing")  # VK_ERROR_INVALID_EXTERNAL_HANDLE

    monkeypatch.setattr(host_imports, "_ImportedBuffer", refuse)
    assert [cloud.step() for _ in range(3)] == [True] * 3 and offers == [12 * POINTS]


@pytest.mark.system
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_parent_and_child_keep_their_own_values_after_a_fork(cloud):
    cloud.step()
    given = cloud.assign()
    cloud.renderer.render(FLAT)
    context = multiprocessing.get_context("fork")
    overwritten = context.Event()

    def child():
        assert overwritten.wait(15) and np.array_equal(cloud.points.positions, given)

    process = context.Process(target=child)
    process.start()
    assert [cloud.step() for _ in range(3)] == [True, False, False]
    overwritten.set()
    process.join(15)
    assert process.exitcode == 0
