"""An edit to one object costs the same in a scene ten times as large."""

import numpy as np
import pytest
from calls import calls_of

import deltaview as dv
from deltaview.shaders import ColorMap, Lambert, Wireframe

CAMERA = dv.Camera((0, 0, 4))
STRIP = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)], "f4") / 10, [(0, 1, 2), (1, 3, 2)]
TEXELS = np.zeros((2, 2, 3), np.uint8)


def strip():
    return dv.Mesh(*STRIP, heat=np.arange(4.0), uv=STRIP[0][:, :2])


def toggle(thing, name, *values):
    setattr(thing, name, values[getattr(thing, name) == values[0]])


def churn(obj, renderer):
    added = obj.scene.add(strip(), Lambert())
    renderer.render(CAMERA)
    obj.scene.remove(added)


def register(obj, renderer):
    kernel = """import deltaview;
    struct Sources { Stream<float> heat; }
    float derive(Sources s, Element e) { return 1; }"""
    dv.derived_stream("never_used", kernel, ["heat"])


def append_and_remove(obj, renderer):
    obj.geometry.append([(0.2, 0, 0)], [(1, 4, 3)])
    renderer.render(CAMERA)
    obj.geometry.remove([4])


EDITS = {
    "position": lambda obj, _: setattr(obj, "position", obj.position + 0.01),
    "rotation": lambda obj, _: obj.rotate((0, 0, 1), 5),
    "visible": lambda obj, _: toggle(obj, "visible", False, True),
    "set_visible": lambda obj, _: obj.scene.set_visible([obj], [not obj.visible]),
    "parent": lambda obj, _: toggle(obj, "parent", obj.scene["group"], None),
    "vertex": lambda obj, _: obj.geometry.edit([0], position=obj.geometry.positions[0] - 0.01),
    "positions": lambda obj, _: setattr(obj.geometry, "positions", obj.geometry.positions * 1.01),
    "mapped values": lambda obj, _: obj.geometry.edit([1], heat=6 - obj.geometry["heat"][1]),
    "new stream": lambda obj, _: (
        obj.geometry.__setitem__("color", np.ones((4, 3)))
        if "color" not in obj.geometry
        else obj.geometry.__delitem__("color")
    ),
    "topology": append_and_remove,
    "replace": lambda obj, _: obj.geometry.replace(*STRIP),
    "geometry": lambda obj, _: setattr(obj, "geometry", strip()),
    "selection": lambda obj, _: setattr(obj.geometry, "selected", [len(obj.geometry.selected)]),
    "colour": lambda obj, _: toggle(obj.shaders[0], "color", (1, 0, 0, 1), (0, 1, 0, 1)),
    "set_parameters": lambda obj, _: dv.set_parameters(obj.shaders[:1], color=np.ones((1, 3))),
    "opacity": lambda obj, _: toggle(obj.shaders[0], "opacity", 0.5, 1),
    "texture": lambda obj, _: setattr(
        obj.shaders[0], "color_map", None if obj.shaders[0].color_map else TEXELS
    ),
    "shaders": lambda obj, _: obj.shaders.pop() if len(obj.shaders) > 2 else obj.shaders.append(Wireframe()),
    "overlay": lambda obj, r: r.overlays.__setitem__(obj, [] if r.overlays[obj] else [Wireframe()]),
    "subset": lambda obj, _: setattr(obj, "faces", [0] if obj.faces is None else None),
    "clip": lambda obj, _: toggle(obj, "clip", (1, 0, 0, 0), (0, 1, 0, 0)),
    "deformers": lambda obj, _: setattr(
        obj, "deformers", [] if obj.deformers else [dv.Morph(np.zeros((1, 4, 3)))]
    ),
    "text": lambda obj, _: toggle(obj.children[0].fixture, "text", "a", "b"),
    "add and remove": churn,
    "unused derived stream": register,
}


def scene_of(count):
    """Each object has a label and a shared colour map. Every other one is in a second batch too."""
    scene, shared = dv.Scene(), ColorMap("heat", label="heat")
    scene.add(name="group")
    for number in range(count):
        more = [Wireframe()] * (number % 2)
        obj = scene.add(strip(), Lambert(), shared, *more, position=(9, 9, 0), name=f"n{number}")
        scene.add(dv.Text("a", size=4), parent=obj)
    scene["n10"].position = (0, 0, 0)
    return scene


@pytest.fixture(scope="module")
def renderers():
    with (
        dv.Renderer(scene_of(100), (32, 32), samples=1) as small,
        dv.Renderer(scene_of(1000), (32, 32), samples=1) as large,
    ):
        small.options.rasterizer = large.options.rasterizer = "raster"  # which the size would choose
        yield small, large


def cost(renderer, edit):
    """Of an edit and of the next, which may undo it. Each is the lesser of two, once all has been built:
    what earlier edits retired is released some frames later.
    """
    obj, work = renderer.scene["n10"], []
    for _ in range(6):
        renderer.render(CAMERA)
        edit(obj, renderer)
        calls = calls_of(renderer.engine.update)
        stats = renderer.render(CAMERA).stats
        work.append((calls, stats.vulkan_calls, stats.staged))
    return min(work[2::2]), min(work[3::2])


@pytest.mark.parametrize("name", EDITS)
def test_python_calls_vulkan_calls_and_bytes_do_not_follow_the_scene(renderers, name, monkeypatch):
    monkeypatch.setattr("deltaview.core.kept_frame._BREAK_EVEN", 0)  # or a GPU's timing would choose the work
    small, large = (cost(renderer, EDITS[name]) for renderer in renderers)
    assert large == small
