"""USD's materials, cameras and limits, and a live stage against a fresh one."""

import random

import numpy as np
import pytest
from calls import calls_of
from formats.samples import QUAD
from numpy.testing import assert_allclose
from PIL import Image
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

import deltaview as dv

SHEET = f"""point3f[] points = {QUAD}
    int[] faceVertexCounts = [3, 3]\nint[] faceVertexIndices = [0, 1, 2, 0, 2, 3]
    uniform token subdivisionScheme = "none"\n"""
BOUND = '(prepend apiSchemas = ["MaterialBindingAPI"])'
GREY = 0.2158605  # 128 in sRGB


def material(name, inputs, kind="UsdPreviewSurface", context="", image="", primvar="st"):
    return f"""def Material "{name}" {{
    token outputs:{context}surface.connect = </{name}/S.outputs:out>
    def Shader "S" {{ uniform token info:id = "{kind}"\n{inputs}\ntoken outputs:out\n}}
    def Shader "T" {{ uniform token info:id = "UsdUVTexture"\nasset inputs:file = @t.png@\n{image}
        token inputs:wrapS = "clamp"\ntoken inputs:wrapT = "clamp"\nfloat3 outputs:rgb\nfloat outputs:r\n}}
    def Shader "P" {{ uniform token info:id = "UsdPrimvarReader_float2"
        string inputs:varname = "{primvar}"\nfloat2 outputs:result\n}}\n}}\n"""


@pytest.fixture
def sheet(load, tmp_path):
    """Loads a sheet that is bound to /M, beside an image that is red on the left and blue on the right."""
    Image.fromarray(np.uint8([[(255, 0, 0), (0, 0, 255)]]).repeat(4, axis=1)).save(tmp_path / "t.png")

    def loaded(materials, rest=""):
        mesh = f'def Mesh "Sheet" {BOUND} {{ {SHEET}rel material:binding = </M>\n{rest}\n}}'
        return load("a.usda", f"#usda 1.0\n{materials}{mesh}")

    return loaded


@pytest.fixture
def albedo(renderer_for):
    def of_both_faces(scene):
        frame = renderer_for(scene).render(dv.Camera.orthographic(), aovs=["albedo"])
        return frame.aovs["albedo"][[48, 16], [48, 16], :3]

    return of_both_faces


@pytest.mark.parametrize(
    ("context", "inputs", "expected"),
    [
        (
            "mdl:",
            "color3f inputs:diffuse_color_constant = (0, 0.4317, 0)\n"
            "color3f inputs:diffuse_tint = (1, 0.5, 1)\n"
            "float inputs:reflection_roughness_constant = 0.25\nfloat inputs:opacity_constant = 0\n"
            "color3f inputs:emissive_color = (1, 1, 1)",
            {"color": (0, 128 / 255, 0, 1), "roughness": 0.25, "opacity": 1, "emissive": (0, 0, 0)},
        ),
        (
            "mtlx:",
            "color3f inputs:base_color = (1, 0, 0)\nfloat inputs:metalness = 1\nfloat inputs:coat = 0.5\n"
            "color3f inputs:opacity = (0.5, 0.5, 0.5)\nfloat inputs:emission = 1\n"
            "color3f inputs:emission_color = (0, 0, 1)",
            {"color": (1, 0, 0, 1), "metallic": 1, "clearcoat": 0.5, "opacity": 0.5, "emissive": (0, 0, 1)},
        ),
    ],
)
def test_other_surfaces_are_read_from_their_plain_inputs(sheet, context, inputs, expected):
    with pytest.warns(dv.ContentWarning, match="approximated"):
        obj = sheet(material("M", inputs, "Other", context), "color3f[] primvars:displayColor = [(1, 1, 0)]")[
            "Sheet"
        ]
    assert "color" not in obj.geometry
    for name, value in expected.items():
        assert_allclose(getattr(obj.shaders[0], name), value, atol=1e-4)


@pytest.mark.parametrize(
    ("inputs", "color"),
    [
        ("asset inputs:diffuse_texture = @t.png@", (0, 0, 1)),
        ("color3f inputs:base_color.connect = </M/T.outputs:rgb>", (0, 0, 1)),
        ("color3f inputs:base_color.connect = </M/P.outputs:result>", (0, 1, 0)),
    ],
)
def test_other_surfaces_show_their_image_or_else_the_display_colour(sheet, albedo, inputs, color):
    primvars = "color3f[] primvars:displayColor = [(0, 1, 0)]\ntexCoord2f[] primvars:st = [(0.75, 0.5)]"
    with pytest.warns(dv.ContentWarning, match="approximated|displayColor"):
        scene = sheet(material("M", inputs, "Other", "mdl:"), primvars)
    assert_allclose(albedo(scene), [color] * 2, atol=1e-3)


def test_materialxs_preview_surface_is_exact(sheet):
    text = material("M", "float inputs:metallic = 0.75", "ND_UsdPreviewSurface_surfaceshader", "mtlx:")
    assert sheet(text)["Sheet"].shaders[0].metallic == 0.75


@pytest.mark.parametrize(("st", "color"), [("", (1, 0, 0)), ("float2 inputs:st = (0.9, 0)", (0, 0, 1))])
def test_an_unconnected_st_has_its_own_value(sheet, albedo, st, color):
    scene = sheet(material("M", "color3f inputs:diffuseColor.connect = </M/T.outputs:rgb>", image=st))
    assert_allclose(albedo(scene), [color] * 2, atol=1e-3)


def test_each_subset_reads_its_own_primvars(sheet, albedo):
    def mapped(name, primvar):
        st = f"float2 inputs:st.connect = </{name}/P.outputs:result>"
        return material(
            name, f"color3f inputs:diffuseColor.connect = </{name}/T.outputs:rgb>", image=st, primvar=primvar
        )

    rest = f"""texCoord2f[] primvars:left = [(0.1, 0)]\ntexCoord2f[] primvars:right = [(0.9, 0)]
    def GeomSubset "Top" {BOUND} {{ uniform token familyName = "materialBind"
        int[] indices = [1]\nrel material:binding = </N>\n}}"""
    assert_allclose(
        albedo(sheet(mapped("M", "left") + mapped("N", "right"), rest)), [(1, 0, 0), (0, 0, 1)], atol=1e-3
    )
    first, second = sheet(mapped("M", "left") + material("N", ""), rest)["Sheet"].children
    assert first.geometry is second.geometry
    with pytest.warns(dv.ContentWarning, match="no primvar gone"):
        assert_allclose(albedo(sheet(mapped("M", "gone"))), [(1, 0, 0)] * 2, atol=1e-3)


@pytest.mark.parametrize(
    ("space", "mode", "value"),
    [("raw", "RGB", 128 / 255), ("sRGB", "L", GREY), ("auto", "RGB", GREY), ("auto", "L", 128 / 255)],
)
def test_source_colour_spaces(sheet, albedo, tmp_path, space, mode, value):
    Image.new("L", (2, 2), 128).convert(mode).save(tmp_path / "t.png")
    inputs = "color3f inputs:diffuseColor.connect = </M/T.outputs:rgb>\n"
    inputs += "float inputs:roughness.connect = </M/T.outputs:r>"
    scene = sheet(material("M", inputs, image=f'token inputs:sourceColorSpace = "{space}"'))
    assert_allclose(albedo(scene), value, atol=4e-3)
    assert scene["Sheet"].shaders[0].metallic_roughness_map.pixels[0, 0, 1] == round(255 * value)


@pytest.mark.parametrize("projection", ["perspective", "orthographic"])
def test_aperture_offsets_agree_with_usd(load, tmp_path, projection):
    (camera,) = load(
        "a.usda",
        f"""#usda 1.0\ndef Camera "C" {{ token projection = "{projection}"
        float horizontalAperture = 40\nfloat verticalAperture = 20
        float horizontalApertureOffset = 5\nfloat verticalApertureOffset = -3\n}}""",
    ).cameras
    stage = Usd.Stage.Open(str(tmp_path / "a.usda"))
    matrix = UsdGeom.Camera.Get(stage, "/C").GetCamera().frustum.ComputeProjectionMatrix()
    x, y, _ = matrix.Transform(Gf.Vec3d(0.3, 0.2, -5))
    assert_allclose(
        camera.project((0.3, 0.2, -5), (200, 100))[:2] + 0.5, (100 + 100 * x, 50 - 50 * y), atol=1e-3
    )
    assert_allclose(
        camera.project((0.3, 0.2, -5), (200, 200))[:2] + 0.5, (100 + 100 * x, 100 - 50 * y), atol=1e-3
    )


@pytest.mark.parametrize(
    ("corners", "copies", "levels"), [(64, 1, {3}), (3000, 1, {0}), (500, 40, {0, 1, 2, 3})]
)
def test_subdivision_stays_within_the_memory_limit(load, recwarn, corners, copies, levels):
    """A face of n corners has n² 4^(levels - 1) weights, which take 25 bytes each through the first frame."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    disc = f"""class Mesh "Disc" {{ int[] faceVertexCounts = [{corners}]
        int[] faceVertexIndices = {list(range(corners))}
        point3f[] points = [{", ".join(f"({np.cos(a):.4f}, {np.sin(a):.4f}, 0)" for a in angles)}]\n}}\n"""
    text = (
        "#usda 1.0\n"
        + disc
        + "".join(f'def Mesh "C{n}" (references = </Disc>) {{}}\n' for n in range(copies))
    )
    found = [obj.geometry.levels for obj in load("a.usda", text)]
    assert set(found) == levels and bool(recwarn) == (levels != {3})
    assert sum(25 * corners**2 * 4 ** (n - 1) for n in found if n) < (512 << 20) + 1000 * len(text)


def stage_of_sheets(count, sheet=SHEET):
    inputs = "color3f inputs:diffuseColor = (1, 0, 0)\nfloat inputs:opacity = 1"
    meshes = (f'def Mesh "S{n}" {BOUND} {{ {sheet}rel material:binding = </M>\n}}\n' for n in range(count))
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().ImportFromString(f"#usda 1.0\n{material('M', inputs)}{''.join(meshes)}")
    return stage


def test_a_live_materials_value_costs_the_same_however_many_gprims_share_it():
    def cost(count):
        stage = stage_of_sheets(count, SHEET + 'token visibility = "invisible"\n')
        scene, color = dv.attach(stage), stage.GetAttributeAtPath("/M/S.inputs:diffuseColor")
        calls = calls_of(color.Set, (0, 1, 0))
        assert_allclose([obj.shaders[0].color for obj in scene], [(0, 1, 0, 1)] * count)
        return calls

    cost(1)  # for what is cached
    assert cost(20) == cost(2)


@pytest.mark.filterwarnings("ignore::deltaview.ContentWarning")
@pytest.mark.parametrize("second", ["0, 2, 3]", "2, 1, 0]"], ids=["plain", "back to back"])
def test_a_live_material_equals_a_fresh_one(second):
    stage = stage_of_sheets(1, SHEET.replace("0, 2, 3]", second))
    live, surface = dv.attach(stage), UsdShade.Shader.Get(stage, "/M/S")

    def looks(scene):
        shaders = [obj.shaders[0] for obj in scene]
        return [(each.color, each.opacity, each.side, each.alpha_mode, each.ior) for each in shaders]

    for name, value in [
        ("diffuseColor", (0, 1, 0)),
        ("ior", float("nan")),
        ("ior", 2),
        ("opacity", 0.5),
        ("diffuseColor", (0, 0, 1)),
        ("opacityThreshold", 0.3),
        ("opacityThreshold", 0),
    ]:
        (surface.GetInput(name) or surface.CreateInput(name, Sdf.ValueTypeNames.Float)).Set(value)
        fresh = dv.attach(stage)
        fresh.detach()
        assert looks(live) == looks(fresh), name


def test_a_live_material_follows_its_connections_as_they_change():
    stage, kind = stage_of_sheets(1, SHEET), Sdf.ValueTypeNames.Color3f
    live, color = dv.attach(stage), UsdShade.Shader.Get(stage, "/M/S").GetInput("diffuseColor")
    graph = UsdShade.NodeGraph.Define(stage, "/Graph")
    first, second = (graph.CreateInput(name, kind) for name in ("first", "second"))
    output = UsdShade.NodeGraph.Define(stage, "/Between").CreateOutput("color", kind)
    second.Set((0, 0, 1))
    output.ConnectToSource(first)
    color.ConnectToSource(output)

    def shows(expected):
        assert_allclose([obj.shaders[0].color[:3] for obj in live if obj.geometry], [expected], atol=1e-6)

    first.Set((0, 1, 0))  # which had no value
    shows((0, 1, 0))
    output.ConnectToSource(second)
    shows((0, 0, 1))
    color.ClearSources()
    stage.RemovePrim("/Graph")  # which it reads no more
    color.Set((1, 1, 0))
    shows((1, 1, 0))


@pytest.mark.parametrize("seed", range(6))
def test_a_live_stage_equals_a_fresh_one_as_prims_come_and_go(seed):
    stage, choice = Usd.Stage.CreateInMemory(), random.Random(seed).choice
    live = dv.attach(stage)
    for source, copy in ("/src", "/copy"), ("/inner", "/src/nested"), ("/src", "/again"):
        UsdGeom.Xform.Define(stage, source)
        stage.DefinePrim(copy, "Xform").GetReferences().AddInternalReference(source)
        stage.GetPrimAtPath(copy).SetInstanceable(True)
    UsdGeom.Xform.Define(stage, "/draft").CreatePurposeAttr("proxy")

    def shown(scene):
        return sorted([each.name for each in obj.ancestry()] for obj in scene if obj.geometry)

    for _ in range(15):
        path = choice(["/src", "/src/group", "/inner", "/draft"]) + choice(["/a", "/b"])
        if not (prim := stage.GetPrimAtPath(path)):
            UsdGeom.Cube.Define(stage, path).CreatePurposeAttr("render")
        elif choice([True, False]):
            stage.RemovePrim(path)
        else:
            prim.SetActive(not prim.IsActive())
        fresh = dv.attach(stage)
        fresh.detach()
        assert shown(live) == shown(fresh)
