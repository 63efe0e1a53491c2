"""Whatever is passed to a public call or assigned to a public property is taken, or raises `dv.Error`."""

import inspect
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import deltaview as dv
from deltaview.geometry.descriptor import registered

JUNK = [None, "a", -1, np.nan, np.zeros(3), np.zeros((2, 5)), [], ["a"], {"a": 1}, object()]
TRIANGLE, KERNEL = [(0, 0, 0), (1, 0, 0), (0, 1, 0)], "float derive() {}"
CONSTRUCTORS = {
    dv.Scene: (),
    dv.Camera: (),
    dv.Camera.orthographic: (),
    dv.Mesh: (TRIANGLE, [(0, 1, 2)]),
    dv.Points: (TRIANGLE,),
    dv.Lines: (TRIANGLE,),
    dv.Arrows: (TRIANGLE, TRIANGLE),
    dv.Instances: (dv.geometry.box(), TRIANGLE),
    dv.Cells: ([*TRIANGLE, (0, 0, 1)], [(0, 1, 2, 3)]),
    dv.Subdivision: (dv.geometry.box(),),
    dv.Nurbs: (TRIANGLE, 2),
    dv.Morph: ([TRIANGLE],),
    dv.Axes: (),
    dv.Text: ("a",),
    dv.Texture: (np.zeros((2, 2, 3)),),
    dv.Volume: (np.zeros((2, 2, 2)),),
    dv.Environment: (),
    dv.DirectionalLight: (),
    dv.PointLight: (),
    dv.SpotLight: (),
    dv.AreaLight: (),
    dv.Clip: ("a", []),
    dv.Schedule: ("offline", 4),
    dv.RenderGraph: (),
    dv.shaders.PBR: (),
    dv.shaders.ColorMap: ("position",),
    dv.geometry.box: (),
    dv.geometry.sphere: (),
    dv.geometry.plane: (),
}


def world():
    scene, mesh = dv.Scene(), dv.geometry.box()
    obj = scene.add(mesh, dv.shaders.Lambert(), name="box")
    return SimpleNamespace(scene=scene, mesh=mesh, obj=obj, shader=obj.shaders[0], camera=dv.Camera())


CALLS = {
    "add": lambda w: (w.scene.add, dv.geometry.box()),
    "remove": lambda w: (w.scene.remove, w.obj),
    "item": lambda w: (w.scene.__getitem__, "box"),
    "set_visible": lambda w: (w.scene.set_visible, [w.obj], [True]),
    "set_transforms": lambda w: (w.scene.set_transforms, [w.obj], [np.eye(4)]),
    "set_parameters": lambda w: (dv.set_parameters, [w.shader]),
    "set_positions": lambda w: (dv.set_positions, [w.mesh], [w.mesh.positions]),
    "rotate": lambda w: (w.obj.rotate, (0, 0, 1), 5),
    "look_at": lambda w: (w.obj.look_at, (1, 0, 0)),
    "edit": lambda w: (w.mesh.edit, [0]),
    "stream": lambda w: (w.mesh.__setitem__, "heat", np.zeros(8)),
    "replace": lambda w: (w.mesh.replace, TRIANGLE, [(0, 1, 2)]),
    "append": lambda w: (w.mesh.append, TRIANGLE, [(8, 9, 10)]),
    "remove vertices": lambda w: (w.mesh.remove, [0]),
    "remove_faces": lambda w: (w.mesh.remove_faces, [0]),
    "framing": lambda w: (dv.Camera.framing, w.scene),
    "frame": lambda w: (w.camera.frame, [(0, 0, 0), (1, 1, 1)]),
    "follow": lambda w: (w.camera.follow, w.obj),
    "ray": lambda w: (w.camera.ray, 1, 1, (8, 8)),
    "project": lambda w: (w.camera.project, TRIANGLE, (8, 8)),
    "pinhole": lambda w: (dv.Camera.pinhole, np.eye(3), np.eye(4), (8, 8)),
    "channel": lambda w: (dv.Channel, w.obj, "position", [0, 1], TRIANGLE[:2]),
    "skin": lambda w: (dv.Skin, [w.obj], np.zeros((8, 1), int), np.ones((8, 1))),
    "play": lambda w: (w.scene.animation.play,),
    "graph item": lambda w: (dv.RenderGraph().__getitem__, "scene"),
    "graph file": lambda w: (dv.RenderGraph.load, "missing.json"),
    "load": lambda w: (dv.load, "missing.glb"),
    "save": lambda w: (dv.save, w.scene, "saved.glb"),
    "derived_stream": lambda w: (dv.derived_stream, "junk", KERNEL, ["position"]),
}
RENDERER_CALLS = {
    "render": lambda w: (w.renderer.render, w.camera),
    "read": lambda w: (w.renderer.read, w.obj, "position"),
    "requirements": lambda w: (w.renderer.requirements, w.obj),
    "pick": lambda w: (w.renderer.pick, 1, 1),
    "pick_box": lambda w: (w.renderer.pick_box, 0, 0, 4, 4),
    "overlays": lambda w: (w.renderer.overlays.__setitem__, w.obj, []),
}


def escaped(function, *arguments, **keywords):
    """What the call raised, if that is no `dv.Error`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dv.ContentWarning)
            function(*arguments, **keywords)
    except dv.Error:
        pass
    except Exception as error:
        return [
            f"{getattr(function, '__name__', function)}{arguments!r:.150} {keywords!r:.80}: {error!r:.120}"
        ]
    return []


def with_each_argument_wrong(make):
    function, *arguments = make()
    named = [
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]
    faults = []
    for junk in JUNK:
        for place in range(len(arguments)):
            function, *arguments = make()
            faults += escaped(function, *arguments[:place], junk, *arguments[place + 1 :])
        for name in named[len(arguments) :]:
            faults += escaped(*make(), **{name: junk})
    return faults


def with_each_property_wrong(thing):
    settable = inspect.getmembers(type(thing), lambda member: getattr(member, "fset", None))
    names = [name for name, _ in settable if not name.startswith("_")]
    return [fault for name in names for junk in JUNK for fault in escaped(setattr, thing, name, junk)]


@pytest.fixture(autouse=True)
def _leaving_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for name in ("junk", "a"):  # derived streams that would not compile
        registered.pop(name, None)


@pytest.mark.parametrize("kind", CONSTRUCTORS, ids=lambda kind: kind.__qualname__)
def test_constructors_and_properties(kind):
    faults = with_each_argument_wrong(lambda: (kind, *CONSTRUCTORS[kind]))
    faults += with_each_property_wrong(kind(*CONSTRUCTORS[kind]))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", CALLS)
def test_calls(name):
    faults = with_each_argument_wrong(lambda: CALLS[name](world()))
    assert not faults, "\n".join(faults)


def test_a_renderer_and_what_it_draws_survive_all_of_it():
    w = world()
    with dv.Renderer(w.scene, (8, 8), samples=1) as w.renderer:
        w.renderer.render(w.camera)
        faults = [
            f for call in RENDERER_CALLS.values() for f in with_each_argument_wrong(lambda c=call: c(w))
        ]
        for thing in (w.obj, w.scene.animation, w.renderer.overlays, w.renderer.options, w.renderer):
            faults += with_each_property_wrong(thing)
        assert not faults, "\n".join(faults)
        assert w.renderer.render(w.camera).pixels.ndim == 3
