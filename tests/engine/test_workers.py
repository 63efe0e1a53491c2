"""Renderers in other processes and threads, and renderers that nobody closes."""

import gc
import multiprocessing
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from pictures import FLAT, quad

import deltaview as dv
from deltaview.core.gpu.device import Device

NVIDIA = 0x10DE
forks = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")  # the driver has threads


def shifted(scene, x):
    scene["part"].position = (x, 0, 0)
    with dv.Renderer(scene, (16, 16), samples=1) as renderer:
        return renderer.render(FLAT).pixels.copy()


def one_part():
    scene = dv.Scene()
    scene.add(quad((-0.5, 0.5)), dv.shaders.Unlit(color="red"), name="part")
    return scene


def many_layers():
    """At 64 × 64, more fragments than the first pool holds, so that a frame is redone."""
    scene = dv.Scene("black")
    for layer in range(20):
        scene.add(quad(z=layer / 100), dv.shaders.Unlit(opacity=0.5))
    return scene


def test_a_frame_that_can_no_longer_be_redone_says_so(renderer_for):
    renderer = renderer_for(many_layers())
    pending = renderer.submit(FLAT)
    renderer.engine.half_done = True  # as Ctrl-C leaves it
    renderer.scene.objects[0].visible = False
    later = renderer.submit(FLAT)
    with pytest.raises(dv.Error, match="interrupted"):
        pending.result()
    assert (later.result().pixels == 255).all()


def test_a_pending_frame_outlives_its_renderer():
    renderer = dv.Renderer(many_layers(), (64, 64), samples=1)
    pending, engine = renderer.submit(FLAT), weakref.ref(renderer.engine)
    del renderer
    gc.collect()
    assert (pending.result().pixels == 255).all()
    assert engine() is None or engine().closed


def test_threads_draw_their_own_scenes_at_once():
    places = np.linspace(-1, 1, 12)
    with ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(lambda x: shifted(one_part(), x), places))
    assert np.array_equal(frames, [shifted(one_part(), x) for x in places])
    assert gc.isenabled()


def drawn_by_parent_and_workers(method):
    scene = one_part()
    with dv.Renderer(scene, (16, 16), samples=1) as renderer:
        before = renderer.render(FLAT).pixels
        with multiprocessing.get_context(method).Pool(2) as pool:
            frames = pool.starmap_async(shifted, [(scene, -0.5), (scene, 0.5)]).get(30)
        return [before, renderer.render(FLAT).pixels, *frames]


@pytest.mark.system
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_draw_a_scene_that_their_parent_is_drawing(monkeypatch, request, method):
    """The parent is a new process, since one in which another test has used CUDA cannot be forked."""
    monkeypatch.syspath_prepend(request.config.rootpath)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as parent:
        drawn = parent.submit(drawn_by_parent_and_workers, method)
        if method == "fork" and Device.shared().adapter.properties.vendorID == NVIDIA:
            with pytest.raises(dv.Error, match=r"forked.*spawn"):  # their driver makes no device there
                drawn.result(90)
            return
        assert np.array_equal(drawn.result(90), [shifted(one_part(), x) for x in (0, 0, -0.5, 0.5)])


@forks
@pytest.mark.system
def test_a_renderer_refuses_to_draw_in_a_forked_process(renderer_for):
    renderer = renderer_for(one_part())
    pending = renderer.submit(FLAT)

    def child():
        for use in (lambda: renderer.render(FLAT), pending.result):
            with pytest.raises(dv.Error, match="forked"):
                use()
        renderer.close()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(15)
    process.kill()
    assert process.exitcode == 0
    assert np.array_equal(pending.result().pixels, renderer.render(FLAT).pixels)
