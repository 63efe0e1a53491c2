"""How long pipelines live."""

import itertools

import pytest
from pictures import FLAT, quad

import deltaview as dv
from deltaview.core.gpu import device, pipelines, queue
from deltaview.shaders import Unlit


@pytest.fixture
def own_device(monkeypatch):
    monkeypatch.setattr(device, "_devices", {})
    monkeypatch.setattr(pipelines, "_SPARE", 12)
    monkeypatch.setattr(queue, "_RECENT_PIPELINES", 12)
    return device.Device.shared()


def shaders():
    """Each needs a pipeline of its own."""
    for side, bias, mode in itertools.product(("both", "front", "back"), (0, 1), ("opaque", "mask")):
        yield Unlit(side=side, depth_bias=bias, alpha_mode=mode)


def draw(shader):
    scene = dv.Scene()
    scene.add(quad(), shader)
    with dv.Renderer(scene, (4, 4), 1) as renderer:
        return renderer.render(FLAT).stats.pipelines_built


def test_only_the_last_pipelines_outlive_their_renderers(own_device):
    assert all(draw(shader) for shader in shaders())
    assert own_device.pipelines.built > 12 == len(own_device.pipelines)
    assert draw([*shaders()][-1]) == 0


def test_a_renderer_keeps_what_it_draws_with_and_what_it_used_lately(own_device, renderer_for):
    scene = dv.Scene()
    obj = scene.add(quad(), Unlit())
    renderer = renderer_for(scene, (4, 4))
    for shader in shaders():
        obj.shaders = [shader]
        frame = renderer.render(FLAT)
    assert len(own_device.pipelines) < own_device.pipelines.built
    for shader in [*shaders()][:6]:  # other renderers come and go
        draw(shader)
    renderer.size = (5, 5)
    assert renderer.render(FLAT).stats.pipelines_built == 0 < frame.stats.pipelines_built
