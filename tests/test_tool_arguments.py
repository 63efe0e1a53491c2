"""Ordinary mistakes in calling the tools are a `dv.Error` that names the cause."""

import pytest

import deltaview as dv
from deltaview.tools.bake import Baker, Job, bake_all

MISTAKES = {
    "frame.save(None)": "path of a file",
    "dv.load(3)": "path of a file",
    "dv.Camera().frame(scene)": "box must",
    "dv.Camera.framing(scene, size=2)": "size must",
    'dv.shaders.ColorMap("heat", cmap=abs)': "function as cmap",
    "dv.Shot(scene, aovs=1)": "aovs must",
    'dv.Shot(scene, graph="post.json")': "graph must",
    "dv.Shot(scene).save(None)": "path of a file",
    "dv.movie(None).__enter__()": "path of a file",
    "inspector.save(None)": "path of a file",
    'inspector.why(obj, ["normal"])': "the stream",
    "inspector.frame([1])": "no frame",
    "inspector.report(1.5)": "expected an object",
    'inspector.serve("any")': "port must",
    "baked.save(None)": "path of a file",
    'baked.apply("sheet")': "applied to an object",
    'next(bake_all(scene, obj, Job("ao", 4)))': "must be a list",
    'next(bake_all(scene, ["sheet"], Job("ao", 4)))': "one of the objects",
    'next(bake_all(scene, [obj], "ao"))': "job must",
    "viewport.watch(None)": "path of a file",
    'viewport.watch("a.obj", scene)': "load must",
    'viewport.bind(None, "nothing", print)': "a key must",
    'viewport.off(["frame"], print)': "not a handler",
    'viewport.history.record("nothing", None, None)': "undo must",
}
"""Each with words of its error."""


@pytest.fixture(scope="module")
def things():
    scene = dv.Scene()
    obj = scene.add(dv.geometry.plane(), name="sheet")
    with (
        dv.Viewport(scene, canvas="offscreen", size=(16, 16), refine=False) as viewport,
        dv.Inspector(viewport.renderer) as inspector,
        Baker(scene) as baker,
    ):
        frame, baked = viewport.snapshot(), baker.bake(obj, "position", 4)
        yield dict(locals(), dv=dv, Job=Job, bake_all=bake_all)


@pytest.mark.parametrize("call", MISTAKES)
def test_a_mistake_is_a_clear_error(things, call):
    with pytest.raises(dv.Error, match=MISTAKES[call]):
        eval(call, things)
