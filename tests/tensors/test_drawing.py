"""What is drawn from CUDA arrays equals what is drawn from NumPy's, and frames can stay on the GPU."""

import gc
import sys

import numpy as np
import pytest
from pictures import FLAT, area_weighted_normals, difference, quad

import deltaview as dv
from deltaview.core.gpu import cuda

from .test_inputs import grid, rng


def story(to):
    """Builds a scene and edits it, with each array passed through `to`. Yields the scene after each step."""
    positions, faces = grid()
    scene, mesh, random = dv.Scene(), dv.Mesh(to(positions), faces), rng(0)
    scene.add(mesh, dv.shaders.Lambert())
    texture = dv.Texture(to(random.integers(0, 255, (32, 32, 3), "u1")))
    panel = quad((-1, 0), (-1, 0), 0.5, uv=[(0, 0), (1, 0), (1, 1), (0, 1)])
    scene.add(panel, dv.shaders.Unlit(color_map=texture))
    copies = dv.Instances(quad(), to(random.random((200, 3))), scale=to(random.random(200) / 30))
    scene.add(copies, dv.shaders.Lambert())
    yield scene
    mesh.positions = to(positions + np.sin(5 * positions[:, :1]) * (0, 0, 0.2))
    copies["color"] = to(random.integers(0, 255, (200, 3), "u1"))
    texture.edit(3, 5, to(random.integers(0, 255, (20, 17), "u1")))
    yield scene
    ids = random.integers(0, len(positions), 100)
    mesh.edit(ids, position=to(positions[ids] + (0, 0, 0.1)))
    mesh.edit(slice(0, 5), position=positions[:5] * 1.1)
    copies.edit(np.arange(100), position=to(np.full(3, np.nan)))
    texture.edit(0, 0, np.zeros((4, 4, 3), "u1"))
    yield scene
    dv.set_positions([mesh, copies], to(np.r_[positions * 0.7, -random.random((200, 3))]))
    texture.pixels = to(random.random((9, 40, 3)))
    yield scene
    mesh.edit([7], position=to([[0, 0, 0.4]]))
    copies.positions = random.random((200, 3))
    yield scene


def test_edits_draw_as_the_hosts_do_in_any_renderer(library, renderer_for, monkeypatch):
    renderers = None
    for on_host, on_device in zip(story(np.array), story(library.to), strict=True):
        renderers = renderers or [renderer_for(scene) for scene in (on_host, on_device, on_device, on_device)]
        expected = renderers[0].render(FLAT, ["depth"])
        with library.on_device_only():
            frames = [renderer.render(FLAT, ["depth"]) for renderer in renderers[1:3]]
        with monkeypatch.context() as patch:
            patch.setattr(library.gpu, "uuid", b"another GPU")
            frames.append(renderers[3].render(FLAT, ["depth"]))
        for frame in frames:
            assert np.abs(frame.pixels.astype(int) - expected.pixels).max() <= 1
            np.testing.assert_array_equal(frame.aovs["depth"], expected.aovs["depth"])
    assert renderers[1].pick(40, 50).vertex == renderers[0].pick(40, 50).vertex


def test_edits_fetch_nothing(library):
    with library.on_device_only():
        for scene in story(library.to):
            assert scene.objects[0].geometry.bounds[1, 0] > 0.6


@pytest.mark.parametrize("measure", [{"component": 1}, {"magnitude": True}])
def test_colouring_by_range(library, renderer_for, measure):
    positions, faces = grid()
    scene, mesh = dv.Scene(), dv.Mesh(positions, faces, flow=positions)
    scene.add(mesh, dv.shaders.ColorMap("flow", **measure))
    renderer, flow = renderer_for(scene), rng(0).normal(size=positions.shape).astype("f4")
    flow[5] = np.nan
    with library.on_device_only():
        mesh["flow"] = library.to(flow)
        automatic = renderer.render(FLAT)
    shown = flow[:, 1] if "component" in measure else np.linalg.norm(flow, axis=1)
    scene.objects[0].shaders[0].range = np.nanmin(shown), np.nanmax(shown)
    assert difference(automatic, renderer.render(FLAT)).max() <= 1


def test_frames_stay_on_the_gpu_while_they_are_held(library, renderer_for, tmp_path):
    scene, aovs = dv.Scene(), ["depth", "object_id", "normal"]
    panel = scene.add(quad((-0.5, 0.5), (-0.5, 0.5)), dv.shaders.Lambert(opacity=0.5))
    renderer, held = renderer_for(scene, (30, 20)), []
    for step in range(12):
        panel.position = (step / 12, 0, 0)
        with library.on_device_only(0):
            frame = (
                renderer.submit(FLAT, aovs, "cuda").result()
                if step % 2
                else renderer.render(FLAT, aovs, "cuda")
            )
        held.append((frame, renderer.render(FLAT, aovs)))
    renderer.close()
    gc.collect()
    for frame, expected in held:
        assert frame.pixels.__dlpack_device__() == (2, 0)
        np.testing.assert_array_equal(library.back(frame.pixels), expected.pixels, strict=True)
        for name in aovs:
            np.testing.assert_array_equal(library.back(frame.aovs[name]), expected.aovs[name], strict=True)
    frame.save(tmp_path / "a.png")
    np.testing.assert_array_equal(dv.Texture(tmp_path / "a.png").pixels, expected.pixels)
    np.testing.assert_array_equal(dv.Texture(frame.pixels[::2]).pixels, np.asarray(frame)[::2])
    np.testing.assert_array_equal(np.from_dlpack(frame.pixels, device="cpu"), expected.pixels)


@pytest.mark.parametrize("split", [False, True])
def test_many_views_stay_on_the_gpu(library, renderer_for, monkeypatch, split):
    scene, cameras = dv.Scene(), [dv.Camera((x, 0, 4)) for x in range(5)]
    scene.add(quad(), dv.shaders.Lambert())
    renderer = renderer_for(scene, (32, 16))
    expected = renderer.render_many(cameras, ["depth"])
    if split:
        monkeypatch.setattr("deltaview.core.multiview._MOST_RESULT_BYTES", 2 * 32 * 16 * 20)
    with library.on_device_only(0):
        frames = renderer.render_many(cameras, ["depth"], output="cuda")
        third = frames[3].aovs["depth"]
    np.testing.assert_array_equal(library.back(frames.pixels), expected.pixels)
    np.testing.assert_array_equal(library.back(third), expected.aovs["depth"][3])


def test_without_cuda_the_errors_say_so(renderer_for, monkeypatch):
    class Foreign:
        """Like CuPy's arrays."""

        def __dlpack_device__(self):
            return 2, 7

        def __array__(self, dtype=None, copy=None):
            raise TypeError("implicit conversion to a NumPy array is not allowed")

    renderer = renderer_for(dv.Scene())
    with pytest.raises(dv.Error, match="output must be one of 'numpy', 'writable', 'cuda'"):
        renderer.render(FLAT, output="torch")
    with monkeypatch.context() as patch:
        patch.setattr(cuda, "find", lambda uuid: None)
        with pytest.raises(dv.Error, match=r'output="cuda" is not possible.*NVIDIA GPU'):
            renderer.render_many([FLAT], output="cuda")
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    for call in (lambda: renderer.submit(FLAT, output="cuda"), lambda: dv.Points(Foreign())):
        with pytest.raises(dv.Error, match="needs the 'cuda' extra"):
            call()
    assert renderer.render(FLAT).pixels.shape == (64, 64, 4)


def test_a_simulations_repeated_assignments_derive_what_is_needed_at_the_time(renderer_for):
    positions, faces = grid(8)
    scene, mesh = dv.Scene(), dv.Mesh(positions, faces)
    obj = scene.add(mesh, dv.shaders.Unlit())
    renderer = renderer_for(scene)
    for step in range(8):
        if step == 4:
            obj.shaders = [dv.shaders.Lambert()]
        mesh.positions = positions + rng(step).random(positions.shape) / 9
        assert renderer.render(FLAT).stats.computed["normal"] == 64 * (step >= 4)
        if step >= 4:
            expected = area_weighted_normals(mesh.positions, faces)
            np.testing.assert_allclose(renderer.read(obj, "normal"), expected, atol=1e-5)
