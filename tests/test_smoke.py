"""A short run through what differs between systems: the compiler, the driver, files and processes.

.ci/run also runs this under Wine.
"""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from host.rig import COMMAND, IDENTITY, instance, raster_graph, triangle
from PIL import Image

import deltaview as dv
from deltaview.tools.host.client import SceneData
from deltaview.tools.host.connection import Connection

pytestmark = pytest.mark.system


def test_the_command_renders_a_model_with_an_empty_cache(tmp_path):
    (folder := tmp_path / "modèles 温度").mkdir()
    scene = dv.Scene()
    scene.add(dv.geometry.sphere(), dv.shaders.Unlit(color="#ff8000"))
    dv.save(scene, folder / "ball.glb")
    command = [sys.executable, "-P", "-m", "deltaview", "render", folder / "ball.glb", "--size", "64x64"]
    folders = dict.fromkeys(("DELTAVIEW_CACHE", "TMPDIR"), str(folder))
    subprocess.run([*command, "-o", folder / "ball.png"], env=os.environ | folders, check=True)
    with Image.open(folder / "ball.png") as picture:
        assert picture.getpixel((32, 32))[:3] == (255, 128, 0) != picture.getpixel((0, 0))[:3]
    assert not list(folder.glob("deltaview-*"))


def test_an_edit_uploads_one_vertex_and_gives_a_fresh_renderers_picture(renderer_for):
    mesh, scene, camera = dv.geometry.sphere(), dv.Scene(), dv.Camera(position=(0, 1, 4))
    scene.add(mesh, dv.shaders.Lambert())
    scene.add(dv.Text("∇·u", screen="top-left"))
    renderer = renderer_for(scene)
    before, nearest = renderer.render(camera), [mesh.positions[:, 2].argmax()]
    mesh.edit(nearest, position=1.5 * mesh.positions[nearest])
    after = renderer.render(camera)
    assert after.stats.uploaded["position"] == 12 and (after.pixels != before.pixels).any()
    assert np.array_equal(after.pixels, renderer_for(scene).render(camera).pixels)


def test_the_host_and_its_client_replace_files_that_the_other_has_open():
    host = Connection(COMMAND)

    def drawn(level):
        host.send_graph(raster_graph(clearColor=[level / 255] * 4))
        host.request(width=64, height=64, clipSpace="vulkan", viewProjection=IDENTITY)
        while not host.completed:
            assert host.receive(120) and not host.error, host.error
        return host.frame().pixels[0, 0, 0]

    try:
        host.send_scene(SceneData({"mesh": triangle()}, instances=[instance("mesh")]))
        assert drawn(10) == 10
        for level, name in ((20, "request.json"), (30, "frame")):
            threading.Timer(0.3, (host.folder / name).open("rb").close).start()
            assert drawn(level) == level
    finally:
        host.close()
    assert not host.folder.exists()
