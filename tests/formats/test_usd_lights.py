"""UsdLux against closed forms: white matte under an illuminance E shows E / π."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from pxr import Sdf, Usd, UsdGeom, UsdLux, UsdUtils

import deltaview as dv

ABOVE = """
    double3 xformOp:translate = (0, 0, 2)
    float3 xformOp:scale = (2, 2, 2)
    uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
"""
NORMALIZED = "bool inputs:normalize = 1"


@pytest.fixture
def usd(load):
    return lambda text: load("a.usda", f"#usda 1.0\n{text}")


def seen(scene, camera):
    with dv.Renderer(scene, size=(3, 3), samples=1) as renderer:
        return renderer.render(camera, aovs=["linear"]).aovs["linear"][1, 1, :3]


def floor_shows(scene, x=0.0):
    scene.environment = None
    scene.add(dv.geometry.plane(20), dv.shaders.Lambert(color="white"))
    return seen(scene, dv.Camera.orthographic((x, 0, 0.5), (x, 0, 0), height=0.01))


@pytest.mark.parametrize(
    ("kind", "inputs", "shown"),
    [  # in each case, the share of the sky that the light fills, weighted by cosine
        ("DistantLight", "float inputs:angle = 20", math.sin(math.radians(10)) ** 2),
        ("DistantLight", NORMALIZED, 1 / math.pi),
        ("SphereLight", "float inputs:radius = 0.25", (0.5 / 2) ** 2),
        ("SphereLight", f"float inputs:radius = 0.25\n{NORMALIZED}", (0.5 / 2) ** 2 / math.pi),
        ("DiskLight", "float inputs:radius = 0.25", 0.25 / (0.25 + 4)),
        ("RectLight", "", 4 / math.pi * math.atan(5**-0.5) / 5**0.5),
        ("RectLight", NORMALIZED, 1 / math.pi * math.atan(5**-0.5) / 5**0.5),
    ],
)
def test_lights_have_usds_brightness(usd, kind, inputs, shown):
    scene = usd(f"""def Xform "Rig" {{ {ABOVE}\ndef {kind} "Lamp" {{ {inputs}
        float inputs:intensity = 3\nfloat inputs:exposure = -1\ncolor3f inputs:color = (1, 0.5, 0)\n}}\n}}""")
    assert_allclose(floor_shows(scene), 1.5 * shown * np.array([1, 0.5, 0]), rtol=0.01)


def test_a_cone_and_shadows(usd):
    text = f"""def SphereLight "Spot" (apiSchemas = ["ShapingAPI"]) {{ {ABOVE}
        float inputs:radius = 0.1\nfloat inputs:shaping:cone:angle = 30\n}}"""
    edge = 2 * math.tan(math.radians(30))
    assert_allclose(
        floor_shows(usd(text), 0.98 * edge), 0.04 * 2 / (4 + (0.98 * edge) ** 2) ** 1.5, rtol=0.01
    )
    assert not floor_shows(usd(text), 1.02 * edge).any()
    shaded = usd(text)
    shaded.add(dv.geometry.plane(), position=(0, 0, 1))
    assert not floor_shows(shaded).any()


@pytest.mark.parametrize(
    ("kind", "up", "turns", "middle", "quarter"),
    [
        ("DomeLight", "Y", (0, 0, 0), (0, 0, 1), (1, 0, 0)),
        ("DomeLight", "Y", (0, 90, 0), (1, 0, 0), (0, 0, -1)),
        ("DomeLight", "Z", (90, 0, 90), (1, 0, 0), (0, 1, 0)),
        ("DomeLight_1", "Z", (0, 0, 0), (0, -1, 0), (1, 0, 0)),
    ],
)
def test_a_dome_lies_as_openexr_says(usd, tmp_path, kind, up, turns, middle, quarter):
    """The middle of its image is at the dome's +Z, and a quarter of the way across is at its +X."""
    sky = np.zeros((16, 32, 3), np.uint8)
    sky[:, 13:19, 0] = sky[:, 5:11, 1] = 255
    Image.fromarray(sky).save(tmp_path / "sky.png")
    usd(f"""(upAxis = "{up}")\ndef {kind} "Sky" {{ asset inputs:texture:file = @sky.png@
        float inputs:intensity = 2\ncolor3f inputs:color = (1, 0.25, 1)
        float3 xformOp:rotateXYZ = {turns}\nuniform token[] xformOpOrder = ["xformOp:rotateXYZ"]\n}}""")
    if kind == "DomeLight_1":
        UsdUtils.CreateNewUsdzPackage(str(tmp_path / "a.usda"), str(tmp_path / "a.usdz"))
    scene = dv.load(tmp_path / ("a.usdz" if kind == "DomeLight_1" else "a.usda"))
    scene.environment.background = True
    assert_allclose(seen(scene, dv.Camera((0, 0, 0), middle, fov=1)), (2, 0, 0), atol=0.02)
    assert_allclose(seen(scene, dv.Camera((0, 0, 0), quarter, fov=1)), (0, 0.5, 0), atol=0.02)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('def CylinderLight "A" {}', "/A is drawn as a point"),
        ('def Mesh "A" (apiSchemas = ["MeshLightAPI"]) {}', "/A is not supported"),
        ('def RectLight "A" { float inputs:specular = 0\n}', "without its inputs:specular"),
        ('def RectLight "A" { rel collection:lightLink:excludes = </B>\n}', "lightLink:excludes"),
        (
            'def RectLight "A" { float inputs:width.timeSamples = {0: 1, 1: 2}\n}',
            "width of /A is not animated",
        ),
        ('def Camera "A" { float focalLength.timeSamples = {0: 1, 1: 2}\n}', "focalLength of /A is not anim"),
        ('def DomeLight "A" { asset inputs:texture:file = @gone.hdr@\n}', "'gone.hdr' is not a file"),
        ('def DomeLight "A" { asset inputs:texture:file = @the look.mtl@\n}', "the image the look.mtl"),
        ('def DomeLight "A" {}\ndef DomeLight "B" {}', "only the first"),
        ("\n".join(f'def SphereLight "A{n}" {{}}' for n in range(257)), "first 256 lights"),
    ],
    ids=range(10),
)
def test_what_cannot_be_drawn_is_named(usd, text, warning):
    with pytest.warns(dv.ContentWarning, match=warning):
        usd(text)


def test_a_live_scene_follows_its_lights():
    stage = Usd.Stage.CreateInMemory()
    scene, rig = dv.attach(stage), UsdGeom.Xform.Define(stage, "/Rig")
    panel, dome = UsdLux.RectLight.Define(stage, "/Rig/Panel"), UsdLux.DomeLight.Define(stage, "/Rig/Sky")

    def light():
        (lamp,) = scene["Panel"].children
        return lamp.fixture

    rig.AddScaleOp().Set((3, 1, 1))
    for time in (0, 24):
        panel.GetIntensityAttr().Set(time, time)
    dome.GetIntensityAttr().Set(5)
    scene.time = 0.5
    assert (light().width, light().intensity, scene.environment.intensity) == (3, 12, 5)
    rig.MakeInvisible()
    assert scene.environment.intensity == 1
    rig.MakeVisible()
    assert scene.environment.intensity == 5
    stage.RemovePrim(Sdf.Path("/Rig"))
    assert (scene.objects, scene.environment.intensity, scene.problems) == ([], 1, {})
