import pickle

import numpy as np
import pytest
from calls import calls_of
from formats.samples import PLY_POSITIONS, USDA
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, UsdSkel, UsdUtils

import deltaview as dv

QUAD = """
    int[] faceVertexCounts = [4]
    int[] faceVertexIndices = [0, 1, 2, 3]
    point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    uniform token subdivisionScheme = "none"
"""
LOOK = """
def Material "Look" {
    token outputs:surface.connect = </Look/Surface.outputs:surface>
    def Shader "Surface" {
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor.connect = </Look/Image.outputs:rgb>
        float inputs:roughness.connect = </Look/Image.outputs:r>
        float inputs:metallic = 0.25
        token outputs:surface
    }
    def Shader "Image" {
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @maps/café wall.png@
        float4 inputs:scale = (0.2, 1, 1, 1)
        float2 inputs:st.connect = </Look/Placing.outputs:result>
        token inputs:wrapS = "mirror"
        float3 outputs:rgb
        float outputs:r
    }
    def Shader "Placing" {
        uniform token info:id = "UsdTransform2d"
        float2 inputs:in.connect = </Look/Reader.outputs:result>
        float2 inputs:scale = (2, 2)
        float2 outputs:result
    }
    def Shader "Reader" {
        uniform token info:id = "UsdPrimvarReader_float2"
        string inputs:varname = "map"
        float2 outputs:result
    }
}
"""
DRESSED = f"""{LOOK}
def Mesh "Wall" (apiSchemas = ["MaterialBindingAPI"]) {{ {QUAD}
    rel material:binding = </Look>
    texCoord2f[] primvars:map = [(0, 0), (1, 0.25)] (interpolation = "faceVarying")
    int[] primvars:map:indices = [0, 1, 1, 0]
}}
"""
RIG = f"""
def SkelRoot "Rig" {{
    def Skeleton "Bones" (apiSchemas = ["SkelBindingAPI"]) {{
        uniform token[] joints = ["hip", "hip/knee"]
        uniform matrix4d[] bindTransforms = [{Gf.Matrix4d(1)}, {Gf.Matrix4d().SetTranslate((0, 1, 0))}]
        uniform matrix4d[] restTransforms = [{Gf.Matrix4d(1)}, {Gf.Matrix4d().SetTranslate((0, 1, 0))}]
        rel skel:animationSource = </Rig/Kick>
    }}
    def SkelAnimation "Kick" {{
        uniform token[] joints = ["hip/knee"]
        float3[] translations = [(0, 1, 0)]
        half3[] scales = [(1, 1, 1)]
        quatf[] rotations.timeSamples = {{0: [(1, 0, 0, 0)], 24: [(0.7071068, 0, 0, 0.7071068)]}}
        uniform token[] blendShapes = ["bulge"]
        float[] blendShapeWeights.timeSamples = {{0: [0], 24: [1]}}
    }}
    def Mesh "Leg" (apiSchemas = ["SkelBindingAPI"]) {{ {QUAD}
        rel skel:skeleton = </Rig/Bones>
        uniform token[] skel:joints = ["hip/knee", "hip"]
        int[] primvars:skel:jointIndices = [1, 1, 0, 0] (interpolation = "vertex")
        float[] primvars:skel:jointWeights = [1, 1, 1, 1] (interpolation = "vertex")
        matrix4d primvars:skel:geomBindTransform = {Gf.Matrix4d().SetTranslate((0, 0, 2))}
        uniform token[] skel:blendShapes = ["bulge"]
        rel skel:blendShapeTargets = </Rig/Leg/Bulge>
        def BlendShape "Bulge" {{
            uniform vector3f[] offsets = [(0, 0, 1)]
            uniform int[] pointIndices = [0]
        }}
    }}
}}
"""


@pytest.fixture
def usd(load):
    return lambda text, **options: load("a.usda", f"#usda 1.0\n{text}", **options)


def stage_of(text):
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().ImportFromString(text if text.startswith("#usda") else f"#usda 1.0\n{text}")
    return stage


def held(scene, obj):
    """The positions that the GPU draws."""
    with dv.Renderer(scene, size=(8, 8), samples=1) as renderer:
        renderer.render(dv.Camera())
        return renderer.read(obj, "position")


@pytest.mark.parametrize(
    "data", [USDA, b"\xef\xbb\xbf" + USDA.replace(b"\n", b"\r\n")], ids=["clean", "windows"]
)
def test_a_stage(load, data):
    scene = pickle.loads(pickle.dumps(load("É a.USDA", data)))
    roof, crowd = scene["Roof"].geometry, scene["Crowd"].geometry
    assert (scene.up, dict(roof.creases), roof.domain("color")) == ("z", {(2, 3): 3}, "face")
    assert_array_equal(roof.positions, PLY_POSITIONS)
    assert_allclose(roof["color"], [(1, 0, 0), (0, 0.5, 1)], atol=1e-6)
    assert_array_equal(crowd.positions, [(0, 0, 1), (0, 0, 2)])
    scene.time = 0.25
    assert_allclose(scene["Roof"].world_transform[:3, 3], (0.5, 0, 0))


def test_primvars_and_handedness(usd):
    primvars = {
        "constant": [1],
        "uniform": [2],
        "varying": [1, 2, 3, 4],
        "vertex": [5, 6, 7, 8],
        "faceVarying": [1, 2, 3, 4],
    }
    lines = "\n".join(
        f'float[] primvars:{kind} = {values} (interpolation = "{kind}")' for kind, values in primvars.items()
    )
    mesh = usd(f'def Mesh "M" {{ {QUAD}\nuniform token orientation = "leftHanded"\n{lines}\n}}')["M"].geometry
    assert [mesh.domain(kind) for kind in primvars] == ["vertex", "face", "vertex", "vertex", "corner"]
    assert (list(mesh["constant"]), list(mesh["faceVarying"] - 1)) == ([1] * 4, list(mesh.faces[0]))
    assert_array_equal(mesh["normal"], [(0, 0, -1)])


@pytest.mark.parametrize(
    ("kind", "volume"),
    {
        "Cube": 8,
        "Sphere": 4 * np.pi / 3,
        "Cylinder": 2 * np.pi,
        "Cone": 2 * np.pi / 3,
        "Capsule": 5 * np.pi / 12,
        "Plane": 0,
    }.items(),
)
def test_simple_prims(usd, kind, volume):
    text = f'def {kind} "S" {{\nuniform token axis = "X"\n}}'
    mesh, stage = usd(text)["S"].geometry, stage_of(text)
    a, b, c = mesh.positions[mesh.topology.triangles.array.T]
    assert np.einsum("ij,ij", a, np.cross(b, c)) / 6 == pytest.approx(volume, rel=0.01)
    extent = UsdGeom.Boundable.ComputeExtentFromPlugins(UsdGeom.Boundable(stage.GetPrimAtPath("/S")), 0)
    assert_allclose(mesh.bounds, extent, atol=1e-6)


@pytest.mark.parametrize(
    ("basis", "wrap", "middle", "rows"),
    [
        ("bezier", "nonperiodic", (6, (1.5, 0.75, 0)), 13),
        ("bspline", "nonperiodic", (2, (1.5, 23 / 24, 0)), 5),
        ("bspline", "periodic", (10, (1.5, 1 / 24, 0)), 16),
        ("bspline", "pinned", (12, (3, 0, 0)), 13),
        ("catmullRom", "pinned", (6, (1.5, 1.125, 0)), 13),
    ],
)
def test_cubic_curves_follow_their_basis_and_keep_their_colours(usd, basis, wrap, middle, rows):
    arch = [(0, 0, 0), (1, 1, 0), (2, 1, 0), (3, 0, 0)]
    lines = usd(f"""def BasisCurves "C" {{
        uniform token basis = "{basis}"
        uniform token wrap = "{wrap}"
        int[] curveVertexCounts = [4, 4]
        point3f[] points = {arch + [(x, y, 5) for x, y, _ in arch]}
        color3f[] primvars:displayColor = [(1, 0, 0), (0, 0, 1)] (interpolation = "uniform")
    }}""")["C"].geometry
    assert len(lines.segments) == 2 * (rows - (wrap != "periodic"))
    assert_allclose(lines.positions[middle[0]], middle[1], atol=1e-6)
    assert_allclose(lines.positions[rows:], lines.positions[:rows] + np.array([0, 0, 5]), atol=1e-6)
    assert_allclose(lines["color"], np.repeat([(1, 0, 0), (0, 0, 1)], rows, axis=0), atol=1e-6)


def test_instances_purposes_and_visibility(usd):
    text = """
class "Asset" {
    def Cube "Draft" { uniform token purpose = "proxy"; }
    def Sphere "Final" { uniform token purpose = "render"; }
}
def "A" (instanceable = true\nreferences = </Asset>) {}
def Xform "B" (instanceable = true\nreferences = </Asset>) {\ntoken visibility = "invisible"\n}
"""
    scene = usd(text)
    (a,), (b,) = scene["A"].children, scene["B"].children
    assert (a.name, a.shown, b.shown) == ("Final", True, False) and a.geometry is b.geometry
    assert [child.name for child in usd(text, purposes=["proxy"])["A"].children] == ["Draft"]


def test_a_point_instancer_places_copies_where_usd_does(usd):
    text = f"""def PointInstancer "P" {{
    rel prototypes = [</P/Tilted>]
    int[] protoIndices = [0, 0, 0]
    int64[] invisibleIds = [2]
    point3f[] positions = [(1, 2, 3), (4, 5, 6), (0, 0, 0)]
    float3[] scales = [(1, 2, 3), (-1, 1, 1), (1, 1, 1)]
    quath[] orientations = [(0.5, 0.5, 0.5, 0.5), (1, 0, 0, 0), (1, 0, 0, 0)]
    float[] primvars:age = [7, 8, 9] (interpolation = "vertex")
    def Mesh "Tilted" {{ {QUAD}
        float xformOp:rotateZ = 30
        uniform token[] xformOpOrder = ["xformOp:rotateZ"]
    }}\n}}"""
    copies, stage = usd(text)["P"].geometry, stage_of(text)
    expected = [
        m.Transform((1, 1, 0))
        for m in UsdGeom.PointInstancer.Get(stage, "/P").ComputeInstanceTransformsAtTime(0, 0)
    ]
    turns = [Gf.Quatd(float(q[3]), *map(float, q[:3])) for q in copies["rotation"]]
    corners = [
        turn.Transform(Gf.Vec3d(*map(float, copies.geometry.positions[2] * s)))
        for turn, s in zip(turns, copies["scale"], strict=True)
    ]
    assert_allclose((copies.positions + corners)[:2], expected, atol=1e-5)
    assert np.isnan(copies.positions[2]).all() and list(copies["age"]) == [7, 8, 9]


def test_time_samples(usd):
    scene = usd("""(timeCodesPerSecond = 10)
def Points "Dust" {
    point3f[] points.timeSamples = {0: [(0, 0, 0)], 10: [(4, 0, 0)]}
    float xformOp:rotateZ.timeSamples = {0: 0, 10: 360}
    uniform token[] xformOpOrder = ["xformOp:rotateZ"]
    token visibility.timeSamples = {0: "inherited", 5: "invisible"}
}
def Points "Spray" {
    point3f[] points.timeSamples = {0: [(0, 0, 0)], 2: [(1, 0, 0), (2, 0, 0)], 9: []}
}""")
    scene.time = 0.25
    assert_allclose(scene["Dust"].geometry.positions, [(1, 0, 0)])
    assert_allclose(scene["Dust"].transform[:2, 0], (0, 1), atol=1e-6)
    assert [len(obj.geometry.positions) for obj in scene["Spray"].children if obj.visible] == [2]
    scene.time = 0.5
    assert not scene["Dust"].visible


@pytest.mark.parametrize("is_live", [False, True])
def test_points_follow_their_velocities_between_samples(usd, is_live, capfd):
    text = """(timeCodesPerSecond = 10)
def Points "Dust" {
    point3f[] points.timeSamples = {0: [(0, 0, 0)], 10: [(4, 0, 0)]}
    vector3f[] velocities.timeSamples = {0: [(0, 2, 0)], 10: [(0, 8, 0)]}
}
def Points "Spray" {
    point3f[] points.timeSamples = {0: [(0, 0, 0)], 10: [(1, 0, 0), (2, 0, 0)]}
    vector3f[] velocities.timeSamples = {0: [(0, 0, 6)], 10: [(0, 0, 0), (0, 0, 0)]}
}
def Points "Miscounted" {
    point3f[] points.timeSamples = {0: [(0, 0, 0)], 10: [(4, 0, 0)]}
    vector3f[] velocities.timeSamples = {0: [(0, 2, 0), (0, 2, 0)], 10: []}
}
def Points "Damaged" {
    point3f[] points.timeSamples = {0: [(0, 0, 0)], 10: [(4, 0, 0)]}
    vector3f[] velocities.timeSamples = {0: [(nan, nan, nan)], 10: []}
}
def PointInstancer "Flock" {
    rel prototypes = </Flock/Bird>
    int[] protoIndices = [0]
    point3f[] positions.timeSamples = {0: [(0, 0, 0)], 10: [(4, 0, 0)]}
    vector3f[] velocities.timeSamples = {0: [(0, -2, 0)], 10: [(0, 0, 0)]}
    def Cube "Bird" {}
}"""
    scene = dv.attach(stage_of(text)) if is_live else usd(text)

    def shown(name):
        [obj] = [o for o in (scene[name], *scene[name].children) if o.visible and o.geometry is not None]
        return obj.geometry.positions

    scene.time = 0.5
    halfway = {"Dust": (0, 1, 0), "Spray": (0, 0, 3), "Flock": (0, -1, 0)}
    halfway |= dict.fromkeys(["Miscounted", "Damaged"], (2, 0, 0))
    for name, position in halfway.items():
        assert_allclose(shown(name), [position], atol=1e-5, err_msg=name)
    for scene.time in (1, 2):
        assert_allclose(shown("Dust"), [(4, 0, 0)])
        assert len(shown("Spray")) == 2
    assert not capfd.readouterr().err


def test_a_live_stage_reaches_a_sample_at_its_own_frame():
    scene = dv.attach(
        stage_of("""(timeCodesPerSecond = 25)
def Cube "Box" { token visibility.timeSamples = {0: "inherited", 29: "invisible"}
}""")
    )
    scene.time = 29 / 25
    assert not scene["Box"].visible


def test_skinning_agrees_with_usd(usd):
    scene, stage = usd(RIG), stage_of(RIG)
    scene.time = 0.5
    UsdSkel.BakeSkinning(stage.Traverse(), Gf.Interval(0, 24))
    leg = UsdGeom.Mesh.Get(stage, "/Rig/Leg")
    for seconds in 0, 1:
        scene.time = seconds
        assert_allclose(held(scene, scene["Leg"]), leg.GetPointsAttr().Get(24 * seconds), atol=1e-5)


def test_preview_surfaces_in_a_folder_and_in_a_package(usd, tmp_path):
    loose = usd(DRESSED)
    UsdUtils.CreateNewUsdzPackage(str(tmp_path / "a.usda"), str(tmp_path / "a.usdz"))
    (tmp_path / "maps" / "café wall.png").unlink()
    for scene in loose, dv.load(tmp_path / "a.usdz"):
        (shader,) = scene["Wall"].shaders
        assert_array_equal(scene["Wall"].geometry["uv"], [(0, 1), (1, 0.75), (1, 0.75), (0, 1)])
        assert (shader.metallic, shader.metallic_roughness_map.pixels[0, 0, 1]) == (0.25, 51)
        assert (shader.color_map.transform, shader.color_map.sampling.wrap_u) == (
            (2, 0, 0, 0, 2, -1),
            "mirror",
        )
    with pytest.warns(dv.ContentWarning, match="/Look is drawn without its texture"):
        usd(DRESSED)
    with pytest.warns(dv.ContentWarning, match="/Look is drawn in magenta: Image is a Other"):
        assert usd(DRESSED.replace("UsdUVTexture", "Other"))["Wall"].shaders[0].color == (1, 0, 1, 1)


def test_the_specular_workflow(usd):
    inputs = "int inputs:useSpecularWorkflow = 1\ncolor3f inputs:specularColor = (0.04, 0, 0)"
    (shader,) = usd(DRESSED.replace("float inputs:metallic = 0.25", inputs))["Wall"].shaders
    assert shader.specular_color == pytest.approx((1, 0, 0))


def test_a_file_is_read_from_disk_while_an_older_version_is_open(usd, tmp_path):
    usd('def Cube "Old" {}')
    stage = Usd.Stage.Open(str(tmp_path / "a.usda"))
    assert usd('def Cube "New" {}')["New"].geometry is not None
    assert stage.GetPrimAtPath("/Old")


def test_bad_stages(usd, capfd, monkeypatch):
    with pytest.raises(dv.Error, match=r"a\.usda: /M: .*index 9"):
        usd(f'def Mesh "M" {{ {QUAD.replace("2, 3]", "2, 9]")} }}')
    with pytest.warns(dv.ContentWarning, match="gone.usda"):
        usd('def "A" (references = @gone.usda@) {}')
    copy = 'def "C{}" (instanceable = true\nreferences = </L{}>) {{}}\n'
    levels = [f'class "L{n + 1}" {{\n{"".join(copy.format(i, n) for i in range(10))}}}\n' for n in range(9)]
    with pytest.raises(dv.Error, match=r"prims would take .* far beyond"):
        usd('class "L0" {\ndef Cube "C" {}\n}\n' + "".join(levels) + copy.format(0, 9))
    assert capfd.readouterr().err == ""
    monkeypatch.setattr("deltaview.core.formats.usd.find_spec", lambda name: None)
    with pytest.raises(dv.Error, match=r"pip install '\.\[usd\]'"):
        usd("")


def test_binary_layers_are_read_apart(usd, tmp_path, monkeypatch):
    stage_of(USDA.decode()).Export(str(tmp_path / "b.usdc"))
    text = '(subLayers = [@b.usdc@])\ndef "A" (references = @gone.usda@) {}'
    with pytest.warns(dv.ContentWarning, match="gone.usda"):
        scene = usd(text)
    assert_array_equal(scene["Roof"].geometry.positions, PLY_POSITIONS)
    assert tmp_path / "b.usdc" in scene.files
    (tmp_path / "sitecustomize.py").write_text("import os; os.kill(os.getpid(), 9)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(dv.Error, match=r"a\.usda: it is probably damaged"):
        usd(text)


def test_one_changed_attribute_uploads_one_stream():
    stage = stage_of(USDA.decode())
    scene, roof, camera = dv.attach(stage), UsdGeom.Mesh.Get(stage, "/World/Roof"), dv.Camera()
    with dv.Renderer(scene, size=(16, 16), samples=1) as renderer:
        renderer.render(camera)
        roof.GetDisplayColorAttr().Set([(1, 0, 0), (0, 1, 0)])
        assert renderer.render(camera).stats.uploaded == {"color": 12}
        roof.GetPointsAttr().Set([*PLY_POSITIONS[:4], (0, 2, 0)])
        assert list(renderer.render(camera).stats.uploaded.values()) == [12]
        stage.GetPrimAtPath("/World/Crowd").GetAttribute("positions").Set([(0, 0, 1), (1, 0, 0)])
        frame = renderer.render(camera)
        assert list(frame.stats.uploaded.values()) == [12]
    with dv.Renderer(dv.attach(stage), size=(16, 16), samples=1) as fresh:
        assert_array_equal(frame.pixels, fresh.render(camera).pixels)


def test_a_live_scene_follows_structure_and_time():
    stage = stage_of(USDA.decode())
    scene = dv.attach(stage)
    roof = scene.object_at("/World/Roof")
    mesh = UsdGeom.Mesh.Define(stage, "/World/New")
    mesh.CreateFaceVertexCountsAttr([3])
    assert list(scene.problems) == ["/World/New"]
    mesh.CreateFaceVertexIndicesAttr([0, 1, 2])
    mesh.CreatePointsAttr(PLY_POSITIONS)
    assert not scene.problems and len(scene["New"].geometry.faces) == 1
    UsdGeom.PrimvarsAPI(stage.GetPrimAtPath("/World")).CreatePrimvar(
        "displayColor", Sdf.ValueTypeNames.Color3fArray
    ).Set([(0, 1, 0)])
    assert_allclose(scene["New"].geometry["color"][0], (0, 1, 0), atol=1e-6)
    UsdGeom.Sphere.Get(stage, "/World/Crowd/Ball").GetRadiusAttr().Set(2)
    assert scene["Crowd"].geometry.geometry.bounds[1, 2] == 2
    mesh.MakeInvisible()
    scene.time = 0.5
    assert not scene["New"].visible and scene["World"].position[0] == 1
    stage.RemovePrim("/World/New")
    assert "New" not in scene and scene["Roof"] is roof
    assert pickle.loads(pickle.dumps(scene))["World"].position[0] == 1
    scene.detach()
    stage.RemovePrim("/World/Roof")
    assert "Roof" in scene


def test_a_live_scene_follows_materials_prototypes_and_joints(usd, tmp_path):
    usd(
        DRESSED
        + RIG
        + 'class "Asset" {\ndef Cube "Box" {}\n}\ndef "A" (instanceable = true\nreferences = </Asset>) {}'
    )
    stage = Usd.Stage.Open(str(tmp_path / "a.usda"))
    scene = dv.attach(stage)
    wall = scene["Wall"].geometry
    stage.GetAttributeAtPath("/Look/Surface.inputs:metallic").Set(1)
    assert scene["Wall"].shaders[0].metallic == 1 and scene["Wall"].geometry is wall
    stage.GetAttributeAtPath("/Asset/Box.size").Set(6)
    assert scene["Box"].geometry.bounds[1, 0] == 3
    stage.GetAttributeAtPath("/Rig/Kick.translations").Set([(0, 5, 0)])
    scene.time = 0.5
    assert (scene["knee"].position[1], scene["Leg"].deformers[0].weights[0]) == (5, 0.5)
    stage.GetPrimAtPath("/Rig/Bones").SetActive(False)
    stage.GetPrimAtPath("/Rig/Bones").SetActive(True)
    assert scene["knee"] in scene["Leg"].deformers[1].joints


@pytest.mark.filterwarnings("ignore::deltaview.errors.ContentWarning")  # the materials are empty
def test_a_live_edit_costs_the_same_on_a_stage_ten_times_as_large():
    def costs(count):
        stage = Usd.Stage.CreateInMemory()
        for number in range(count):
            cube = UsdGeom.Cube.Define(stage, f"/World/c{number}")
            look = UsdShade.Material.Define(stage, f"/World/m{number}")
            UsdShade.MaterialBindingAPI.Apply(cube.GetPrim()).Bind(look)
        scene = dv.attach(stage)
        edits = (
            lambda: cube.GetSizeAttr().Set(3),
            lambda: cube.AddTranslateOp().Set((1, 0, 0)),
            lambda: UsdGeom.Cube.Define(stage, "/World/New"),
            lambda: stage.RemovePrim("/World/c1"),
        )
        calls = [calls_of(edit) for edit in edits]
        assert "New" in scene
        return calls

    costs(3)  # for what is cached
    assert_allclose(costs(100), costs(10), atol=30)


def test_in_betweens_agree_with_usd(usd):
    between = "uniform vector3f[] inbetweens:early = [(2, 0, 0)] (weight = 0.25)\n"
    text = RIG.replace("uniform int[] pointIndices", f"{between}uniform int[] pointIndices")
    text = text.replace("{0: [0], 24: [1]}", "{0: [-0.5], 24: [1.5]}")
    scene, stage = usd(text), stage_of(text)
    query = UsdSkel.BlendShapeQuery(UsdSkel.BindingAPI(stage.GetPrimAtPath("/Rig/Leg")))
    offsets = np.array([own[0] if len(own) else (0, 0, 0) for own in query.ComputeSubShapePointOffsets()])
    for seconds in 0, 0.3, 0.375, 0.6, 1:
        scene.time = seconds
        shares, _, targets = query.ComputeSubShapeWeights([2 * seconds - 0.5])
        moved = scene["Leg"].deformers[0].weights @ [(0, 0, 1), (2, 0, 0)]
        assert_allclose(moved, np.array(shares) @ offsets[list(targets)], atol=1e-5)


def test_skins_inherit_their_joint_order_and_need_a_root(usd):
    order = 'uniform token[] skel:joints = ["hip/knee", "hip"]'
    text = RIG.replace(order, "").replace('"Rig" {', f'"Rig" (apiSchemas = ["SkelBindingAPI"]) {{\n{order}')
    assert [joint.name for joint in usd(text)["Leg"].deformers[1].joints] == ["knee", "hip"]
    assert not usd(RIG.replace("SkelRoot", "Xform"))["Leg"].deformers


def test_the_wrap_black_is_black_outside_the_unit_square(usd):
    texture = usd(DRESSED.replace('"mirror"', '"black"'))["Wall"].shaders[0].color_map
    row, (scale, _, offset, *_) = texture.pixels[0], texture.transform
    texels = [
        row[int(np.clip((scale * u + offset) * len(row), 0, len(row) - 1))] for u in (-3, 0.01, 0.49, 0.51)
    ]
    assert_array_equal(texels, [(0, 0, 0, 255), (255, 0, 0, 255), (255, 0, 0, 255), (0, 0, 0, 255)])
    assert texture.sampling[1:3] == ("clamp", "repeat")


def test_a_purpose_overrides_the_inherited_one(usd):
    text = """def Cube "Draft" {
    uniform token purpose = "proxy"
    def Cube "Part" {}
    def Cube "Final" { uniform token purpose = "render"; }
}"""
    assert [obj.name for obj in usd(text) if obj.geometry] == ["Final"]


def test_points_take_one_uniform_value(usd):
    text = """def Points "Dust" {
    point3f[] points = [(0, 0, 0), (1, 0, 0)]
    float[] primvars:age = [7] (interpolation = "uniform")
    float[] primvars:mass = [1, 2] (interpolation = "faceVarying")
}"""
    dust = usd(text)["Dust"].geometry
    assert (list(dust["age"]), list(dust["mass"])) == ([7, 7], [1, 2])


def test_udim_tiles_lie_where_their_numbers_say(usd, tmp_path):
    """Tile 1001 + u + 10 v fills the unit square at (u, v). `Placing` doubles the quad's coordinates."""
    colors = {1002: (255, 0, 0), 1003: (0, 255, 0), 1012: (0, 0, 255)}
    for number, color in colors.items():
        tile = np.full((8 + number % 2 * 8, 8, 3), color, np.uint8)
        tile[: len(tile) // 2] //= 5
        Image.fromarray(tile).save(tmp_path / "maps" / f"skin.{number}.png")
    look = LOOK.replace("café wall", "skin.<UDIM>").replace("(0.2, 1, 1, 1)", "(1, 1, 1, 1)")
    scene = usd(f"""{look}\ndef Mesh "Wall" (apiSchemas = ["MaterialBindingAPI"]) {{ {QUAD}
        rel material:binding = </Look>
        texCoord2f[] primvars:map = [(0.5, 0), (1.5, 0), (1.5, 1), (0.5, 1)] (interpolation = "vertex")
    }}""")
    assert len(scene.files) == 4
    scene["Wall"].shaders = [dv.shaders.Unlit(color_map=scene["Wall"].shaders[0].color_map)]
    with dv.Renderer(scene, size=(64, 64), samples=1) as renderer:
        pixels = renderer.render(dv.Camera.orthographic((0.5, 0.5, 1), (0.5, 0.5, 0), height=1)).pixels
    for number, color in colors.items():
        v, u = divmod(number - 1002, 10)
        assert_allclose(
            pixels[[56 - 32 * v, 40 - 32 * v], 16 + 32 * u, :3], np.divide(color, [[1], [5]]), atol=2
        )


def test_subdivision_rules(usd):
    sheet = dv.geometry.plane(3, 3)

    def cage(rules):
        return usd(f"""def Mesh "Cage" {{ int[] faceVertexCounts = {[4] * 9}
            int[] faceVertexIndices = {sheet.faces.ravel().tolist()}
            point3f[] points = {list(map(tuple, sheet.positions.tolist()))}\n{rules}\n}}""")["Cage"]

    open_border = 'token interpolateBoundary = "none"'
    assert cage(open_border).faces.tolist() == [4]
    top = "int[] creaseIndices = [0, 1, 2, 3]\nint[] creaseLengths = [4]\nfloat[] creaseSharpnesses = [10]"
    assert cage(f"{open_border}\n{top}").faces.tolist() == [1, 4]
    assert cage('token triangleSubdivisionRule = "smooth"').faces is None  # it has nothing to act on


@pytest.mark.parametrize(("rule", "straight"), [("boundaries", True), ("all", True), ("cornersPlus1", False)])
def test_the_face_varying_rule_decides_whether_a_seam_bends(usd, renderer_for, rule, straight):
    """The values rise to 1 at one vertex of the border, and are 0 elsewhere."""
    sheet = dv.geometry.plane(2, 2)
    peak = (sheet.faces.ravel() == 1).astype(int).tolist()
    scene = usd(f"""def Mesh "Cage" {{ int[] faceVertexCounts = {[4] * 4}
        int[] faceVertexIndices = {sheet.faces.ravel().tolist()}
        point3f[] points = {list(map(tuple, sheet.positions.tolist()))}
        token faceVaryingLinearInterpolation = "{rule}"
        float[] primvars:heat = {peak} (interpolation = "faceVarying")
        float[] primvars:tent = [0, 0, 0, 0, 1, 0, 0, 0, 0] (interpolation = "varying")\n}}""")
    cage, renderer = scene["Cage"], renderer_for(scene)
    cage.shaders = [dv.shaders.ColorMap(name, range=(0, 1)) for name in ("heat", "tent")]
    highest = renderer.read(cage, "heat").max()
    assert highest == pytest.approx(1 if straight else 2 / 3, abs=0.01)  # a cubic B-spline's peak
    tent = renderer.read(cage, "tent")
    assert (tent.max(), tent.mean()) == pytest.approx((1, 1 / 4)), "a varying primvar is bilinear"


def test_widths_are_reported(usd):
    with pytest.warns(dv.ContentWarning, match="not by their widths"):
        usd('def Points "Dots" { point3f[] points = [(0, 0, 0)]\nfloat[] widths = [2]\n}')
