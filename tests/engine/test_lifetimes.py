"""Closing, failing devices, caches and processes."""

import gc
import inspect
import os
import subprocess
import sys

import numpy as np
import pytest
from memory import resident_bytes
from pictures import FLAT, difference, quad

import deltaview as dv
from deltaview.shaders import Unlit, disk_cache

DRAW = """
import deltaview as dv
scene = dv.Scene(background="red")
try:
    print(dv.Renderer(scene, (4, 4), 1).render(dv.Camera()).pixels[0, 0].tolist())
except dv.Error as error:
    print(error)
"""


def run(program, **environment):
    inherited = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    result = subprocess.run(
        [sys.executable, "-c", program], env=inherited | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def scene():
    scene = dv.Scene()
    scene.add(quad((0, 1)), Unlit(color="red"))
    return scene


def test_renderers_come_and_go_without_leaking(scene):
    sizes, objects = [], []
    for number in range(200):
        with dv.Renderer(scene, (512, 512), 1) as renderer:
            frame = renderer.render(FLAT)
        sizes.append(resident_bytes())
        if number % 100 == 99:
            gc.collect()
            objects.append(len(gc.get_objects()))
    renderer.close()
    assert objects[1] - objects[0] < 50, "less than one for each renderer"
    assert min(sizes[180:]) - min(sizes[80:100]) < 8 * 2**20  # the least, since allocators wander
    assert frame.pixels[9, 400].tolist() == [255, 0, 0, 255]
    assert frame._repr_png_().startswith(b"\x89PNG")
    for use in (lambda: renderer.render(FLAT), lambda: renderer.pick(0, 0), lambda: renderer.render_items):
        with pytest.raises(dv.Error, match="closed"):
            use()


def test_without_a_driver_the_error_says_what_to_install():
    assert "mesa-vulkan-drivers" in run(DRAW, VK_DRIVER_FILES="/none.json", VK_ICD_FILENAMES="/none.json")
    assert "matches none of the devices (0: " in run(DRAW, DELTAVIEW_DEVICE="abacus")


@pytest.mark.system
@pytest.mark.system
def test_a_thread_can_begin_to_render_after_the_main_thread_has_ended():
    program = """import threading
import deltaview as dv
from deltaview.threads import in_parallel
def work():
    threading.main_thread().join()
    with dv.Renderer(dv.Scene(), (4, 2)) as renderer:
        print(renderer.render(dv.Camera()).pixels.shape, *in_parallel(abs, (-1, -2)))
threading.Thread(target=work).start()"""
    assert run(program) == "(2, 4, 4) 1 2\n"


@pytest.mark.system
def test_a_mesh_that_outlives_the_modules_goes_quietly():
    program = """import os, sys
import deltaview as dv
# Python empties the modules that are still held, last imported first, and so ours before this is dropped.
os.kept = dv.Mesh([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]]), list(sys.modules.values())
os.dup2(1, 2)"""
    assert run(program) == ""


def test_processes_share_a_cache_and_survive_its_damage(tmp_path):
    environment = os.environ | {"DELTAVIEW_CACHE": str(tmp_path)}
    racing = [
        subprocess.Popen([sys.executable, "-c", DRAW], env=environment, stdout=subprocess.PIPE) for _ in "ab"
    ]
    assert [process.communicate()[0].strip() for process in racing] == [b"[255, 0, 0, 255]"] * 2
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent.name for path in files} == {"library", "spirv", "pipelines"}
    for path in files:
        path.write_bytes(path.read_bytes()[:-9])
    assert run(DRAW, DELTAVIEW_CACHE=str(tmp_path)) == "[255, 0, 0, 255]\n"


def test_an_unwritable_cache_only_costs_time(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DELTAVIEW_CACHE", str(tmp_path / "file" / "cache"))
    disk_cache.write("spirv/name", b"code")
    assert disk_cache.read("spirv/name") is None


def test_too_much_is_refused_with_both_sizes_and_the_renderer_goes_on(scene, renderer_for, monkeypatch):
    renderer = renderer_for(scene)
    before = renderer.render(FLAT)
    monkeypatch.setattr(renderer.engine.device, "largest_buffer", 4_000_000)
    huge = scene.add(dv.Points(np.zeros((400_000, 3))), Unlit())
    with pytest.raises(dv.Error, match=r"4,9\d\d,\d+ was asked for, but .* allows 4,000,000"):
        renderer.render(FLAT)
    scene.remove(huge)
    wide = scene.add(dv.geometry.plane(), Unlit(color_map=np.zeros((1, 70_000), np.uint8)))
    with pytest.raises(dv.Error, match="70,000 was asked for"):
        renderer.render(FLAT)
    scene.remove(wide)
    assert not difference(renderer.render(FLAT), before).any()


class Failing:
    """Stands in for the Vulkan library, with one call that fails."""

    def __init__(self, library, name, result):
        self.library = library
        setattr(self, name, lambda *arguments: result)

    def __getattr__(self, name):
        return getattr(self.library, name)


@pytest.mark.parametrize(
    ("call", "result", "cause"), [("vkAllocateMemory", -2, "ran out"), ("vkQueueSubmit", -4, "lost")]
)
def test_after_a_device_failure_a_new_renderer_draws_the_same_scene(
    scene, renderer_for, monkeypatch, call, result, cause
):
    from deltaview.core.gpu import device

    monkeypatch.setattr(device, "_devices", {})  # so that only a device of this test's is lost
    renderer = renderer_for(scene)
    before = renderer.render(FLAT)
    with monkeypatch.context() as patch:
        patch.setattr(device, "lib", Failing(device.lib, call, result))
        scene.add(dv.Points(np.full((400_000, 3), np.nan)), Unlit())
        with pytest.raises(dv.Error, match=cause):
            renderer.render(FLAT)
    scene.remove(scene.objects[1])
    assert not difference(renderer_for(scene).render(FLAT), before).any()


@pytest.mark.system
def test_ctrl_c_anywhere_in_a_frame_loses_nothing(scene, renderer_for):
    mesh = scene.objects[0].geometry
    renderer, reference = renderer_for(scene, (16, 16)), renderer_for(scene, (16, 16))
    renderer.render(FLAT)
    interrupted = True
    for countdown in range(0, 10_000, 3):
        if not interrupted:
            break
        mesh.edit([0, 3], position=[(-countdown % 7 / -7, y, 0) for y in (-1, 1)])
        extra = scene.add(quad((-1, -0.5), z=countdown % 2), Unlit(color="blue"))
        calls, interrupted = iter(range(countdown)), False

        def interrupt(frame, event, argument, calls=calls):
            name = frame.f_code.co_filename  # finalizers and the collector's callbacks cannot raise
            finalizer = name.endswith(("weakref.py", "_vulkan.py")) or "hypothesis" in name
            if (
                event == "call"
                and not (finalizer or frame.f_code.co_flags & inspect.CO_GENERATOR)
                and next(calls, None) is None
            ):
                sys.setprofile(None)
                raise KeyboardInterrupt

        sys.setprofile(interrupt)
        try:
            renderer.render(FLAT)
        except KeyboardInterrupt:
            interrupted = True
        finally:
            sys.setprofile(None)
        assert not difference(renderer.render(FLAT), reference.render(FLAT)).any(), countdown
        scene.remove(extra)
    assert 50 < countdown < 9000
