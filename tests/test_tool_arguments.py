"""Ordinary mistakes in calling the tools are a `dv.Error`."""

import pytest

import deltaview as dv
from deltaview.tools.bake import Baker, Job, bake_all

MISTAKES = """
    frame.save(None)
    dv.load(3)
    dv.Camera().frame(scene)
    dv.Camera.framing(scene, size=2)
    dv.shaders.ColorMap("heat", cmap=abs)
    dv.Shot(scene, aovs=1)
    dv.Shot(scene, graph="post.json")
    dv.Shot(scene).save(None)
    dv.movie(None).__enter__()
    inspector.save(None)
    inspector.why(obj, ["normal"])
    inspector.frame([1])
    inspector.report(1.5)
    inspector.serve("any")
    baked.save(None)
    baked.apply("sheet")
    next(bake_all(scene, obj, Job("ao", 4)))
    next(bake_all(scene, ["sheet"], Job("ao", 4)))
    next(bake_all(scene, [obj], "ao"))
    viewport.watch(None)
    viewport.watch("a.obj", scene)
    viewport.bind(None, "nothing", print)
    viewport.off(["frame"], print)
    viewport.history.record("nothing", None, None)
"""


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


@pytest.mark.parametrize("call", [line.strip() for line in MISTAKES.strip().splitlines()])
def test_a_mistake_is_a_clear_error(things, call):
    with pytest.raises(dv.Error):
        eval(call, things)
