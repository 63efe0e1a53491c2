import os
import subprocess

import pytest

import deltaview as dv


@pytest.fixture
def viewport_for(caplog):
    """Makes small offscreen viewports that have drawn once. An error that a test does not clear fails it."""
    made = []

    def make(scene, camera=None, **options):
        options = {"canvas": "offscreen", "size": (160, 120), "samples": 1, "refine": False} | options
        made.append(dv.Viewport(scene, camera, **options))
        made[-1].hud = "off"
        made[-1].update()
        return made[-1]

    yield make
    for viewport in made:
        viewport.close()
    assert not caplog.get_records("call")


@pytest.fixture(scope="module")
def display():
    """The environment of a program that is to open its windows on a new Xvfb."""
    arguments = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as xvfb:
        environment = {name: value for name, value in os.environ.items() if name != "WAYLAND_DISPLAY"}
        yield environment | {"DISPLAY": f":{xvfb.stdout.readline().strip()}"}
        xvfb.terminate()
