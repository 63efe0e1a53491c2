"""Projects of passes: scaffolding, every kind of node, muting, AOVs, history and hot reload."""

import json
import shutil

import numpy as np
import pytest
from host.rig import instance, raster_graph, triangle

import deltaview as dv
from deltaview.tools.host import client, project, wire
from deltaview.tools.host.client import GraphBuilder, SceneData
from deltaview.tools.host.wire import NodeSocket, SceneSocket

PASSES = '''
from pathlib import Path

import numpy as np

from deltaview.core.passes.catalog import CpuPass, FullScreenPass, Parameter, Socket
from deltaview.tools.host.passes import GeometryPass, ProjectPass

from .constants import STEP


def guid(number):
    return f"00000000-0000-0000-0000-{number:012}"


class Add(ProjectPass, CpuPass):
    guid = guid(1)
    inputs = {"picture": "color_texture"}
    outputs = {"color": "color_texture"}
    amount = Parameter(STEP, 0, 255)
    trap = Parameter("")

    def process(self, picture):
        if Path(self.trap).is_file():
            raise RuntimeError("caught in the trap")
        return picture + (self.amount / 255, 0, 0, 0)


class StrictAdd(Add):
    guid = guid(8)
    inputs = {"picture": Socket("color_texture", format="rgba8")}


class Count(ProjectPass, FullScreenPass):
    """Adds one level to what its target held."""

    guid = guid(2)
    inputs = {}
    outputs = {"color": "color_texture"}
    overwrites = False
    source = """import pass;
        float4 shade(Texel at) { return pass.color[at.index] + float4(1.0 / 255, 0, 0, 0); }"""


class Describe(ProjectPass, CpuPass):
    """Writes what it gets from the scene into a buffer."""

    guid = guid(3)
    scene_inputs = {"camera": "Camera", "time": "Time", "lights": "LightTable", "materials": "MaterialTable"}
    outputs = {"numbers": Socket("buffer", bytes=16)}
    element_types = {"numbers": "float"}

    def update(self, camera, time, lights, materials):
        self.found = camera.position[1], time.frame, len(lights.all), len(materials.all)

    def process(self):
        return np.float32(self.found)


class Show(ProjectPass, CpuPass):
    guid = guid(4)
    inputs = {"numbers": "buffer"}
    outputs = {"color": "color_texture"}
    element_types = {"numbers": "float"}

    def process(self, numbers):
        return np.tile(numbers.view(np.float32) / 255, (64, 64, 1))


class ShowIntegers(Show):
    guid = guid(5)
    element_types = {"numbers": "int"}


class Outline(GeometryPass):
    guid = guid(6)
    scene_inputs = {"object": "SceneObject"}
    depth_outputs = {"Depth": "Color"}
    clear = (0, 0, 0, 1)
    source = """import deltaview; struct Inputs {}; struct Parameters {}
        float4 shade(Inputs v, Parameters p, Shading s) { return 1; }"""


class Depth(ProjectPass, CpuPass):
    guid = guid(7)
    inputs = {"depth": "depth_texture"}
    outputs = {"color": "color_texture"}

    def process(self, depth):
        return np.stack([depth] * 4, axis=-1)
'''


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    root = tmp_path_factory.mktemp("project") / "with space é"
    root.mkdir()
    (root / "passes.py").write_text(PASSES)
    (root / "constants.py").write_text("STEP = 10\n")
    project.export(root)
    return root


@pytest.fixture
def root(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "copy")


class Graph(GraphBuilder):
    """Links by the names of sockets, which it looks up in the manifest."""

    def __init__(self, root):
        super().__init__()
        self.manifest = root / project.MANIFEST
        self.entries = {entry["typeName"]: entry for entry in json.loads(self.manifest.read_text())["passes"]}

    def run(self, name, kind, parameters=None, muted=False, **inputs):
        entry = self.entries[kind]
        guids = {socket["name"]: socket["socketGuid"] for socket in entry["inputs"]}
        keys = {key: entry[key] for key in ("passGuid", "typeName", "outputs")}
        self.add(
            name,
            "pass",
            {guids[key]: source for key, source in inputs.items()},
            parameters=parameters,
            muted=muted,
            **keys,
        )
        outputs = [(name, socket["socketGuid"]) for socket in entry["outputs"]]
        return outputs if len(outputs) > 1 else outputs[0]

    def previous(self):
        self.add("previous", "history-read", historyKey="sum")
        return "previous", NodeSocket.HISTORY_READ

    def keep(self, source):
        self.add("keep", "history-write", {NodeSocket.HISTORY_WRITE: source}, historyKey="sum")
        return source

    def case(self, host, shown, scene=None, **request):
        return host.case(scene, self.finish(shown), manifestPath=str(self.manifest), **request)


def counting(host, root, **parameters):
    graph = Graph(root)
    return graph.case(host, graph.keep(graph.run("add", "Add", parameters, picture=graph.previous())))


def colour(host, case):
    host.render(case)
    return case.pixels[0, 0].tolist()


def test_scaffold_renders_as_it_is(host, standard, tmp_path):
    project.scaffold(tmp_path / "new")
    plain = host.case(None, raster_graph(ViewMode=2), manifestPath=standard)
    host.render(plain)
    expected = plain.pixels.astype(float)
    case = host.case(
        None,
        json.loads((tmp_path / "new/graph.json").read_text()),
        manifestPath=str(tmp_path / "new" / project.MANIFEST),
    )
    result = host.render(case)
    assert (result["passType"], result["passCount"], result["passReloaded"]) == ("Vignette", 2, True)
    assert [timing["nodeGuid"] for timing in result["passTimings"]] == ["Material", "Vignette"]
    offsets = (np.mgrid[:64, :64] + 0.5) / 64 - 0.5
    expected[..., :3] *= 1 - 1.2 * (offsets**2).sum(axis=0)[..., None]
    assert np.abs(case.pixels - expected).max() < 1
    with pytest.raises(dv.Error, match="in use"):
        project.scaffold(tmp_path / "new")


def test_history_accumulates_for_each_view_until_a_reset(host, exported):
    first, second = counting(host, exported), counting(host, exported, amount=3)
    assert [colour(host, case) for case in (first, second, first, second)] == [
        [red, 0, 0, 255] for red in (10, 3, 20, 6)
    ]
    first.request["cameraPosition"] = [1, 2, 3]
    assert colour(host, first)[0] == 10
    second.graph |= {
        "executionMode": "OFFLINE",
        "targetSamples": 10,
        "samplesPerIteration": 2,
        "previewEverySamples": 99,
    }
    assert colour(host, second)[0] == 15


def test_failed_pass_commits_nothing(host, exported, tmp_path):
    trap = tmp_path / "trap"
    case = counting(host, exported, trap=str(trap))
    assert colour(host, case)[0] == 10
    trap.touch()
    case.write_request()
    failure = host.failure()
    line = PASSES[: PASSES.index("raise Runtime")].count("\n") + 1
    assert failure["message"] == f"{exported / 'passes.py'}:{line}: RuntimeError: caught in the trap"
    assert (failure["errorCode"], failure["nodeGuid"], case.pixels[0, 0, 0]) == (
        "SHADER_RUNTIME_ERROR",
        "add",
        10,
    )
    trap.unlink()
    assert (host.after_failures()["iteration"], case.pixels[0, 0, 0]) == (2, 20)


def test_muting(host, exported):
    graph = Graph(exported)
    muted = graph.run(
        "muted", "Add", muted=True, picture=graph.run("add", "Add", {"amount": 4}, picture=graph.previous())
    )
    case = graph.case(host, muted)
    assert (host.render(case)["passCount"], case.pixels[0, 0, 0]) == (1, 4)
    case.node("add")["muted"] = True
    result = host.render(case)
    assert (result["passType"], result["dispatchPath"]) == ("bypass", "None")
    assert (case.pixels == (0, 0, 0, 255)).all()


@pytest.mark.parametrize(
    ("label", "reported", "red"),
    [
        (" ", "Combined", 1),
        ("COMBINED", "Combined", 1),
        (" Extra · color ", "Extra · color", 2),
        ("color", "color", 1),
        ("none", "Combined", 1),
    ],
)
def test_aov(host, exported, label, reported, red):
    graph = Graph(exported)
    blank = graph.previous()
    shown = graph.run(
        "main", "Add", [{"name": "amount", "value": 9}, {"name": "amount", "defaultValue": 1}], picture=blank
    )
    graph.run("side", "Add", {"amount": 2}, picture=blank)
    case = graph.case(host, shown)
    case.node("side")["displayName"], case.graph["output"]["aov"] = "Extra", label
    assert (host.render(case)["aov"], case.pixels[0, 0, 0]) == (reported, red)


def test_texture_node_persists_over_resets(host, exported):
    graph = Graph(exported)
    size = {"matchRenderSize": False, "width": 2, "height": 2}
    graph.add(
        "canvas",
        "texture",
        {"in": graph.run("count", "Count")},
        textureKey="canvas",
        source="COMPUTE",
        **size,
    )
    case = graph.case(host, ("canvas", "out"))
    case.graph["executionMode"] = "ON_DEMAND"
    for number in (1, 2, 3):
        case.request["requestId"] = number
        assert colour(host, case) == [number, 0, 0, 255]


def described(root, axis, show):
    graph = Graph(root)
    graph.add("camera", "camera", upAxis=axis)
    inputs = {name: ("scene", SceneSocket[name.upper()]) for name in ("time", "lights", "materials")}
    numbers = graph.run("describe", "Describe", camera=("camera", NodeSocket.CAMERA), **inputs)
    return graph, graph.run("show", show, numbers=numbers)


@pytest.mark.parametrize(("axis", "height"), [("Y", 30), ("Z", 20)])
def test_camera_node_scene_inputs_and_buffers(host, exported, axis, height):
    graph, shown = described(exported, axis, "Show")
    assert colour(host, graph.case(host, shown, SceneData(frame=7), cameraPosition=[10, 20, 30])) == [
        height,
        7,
        0,
        1,
    ]


def test_types_of_links_and_output_are_checked(host, exported):
    graph, shown = described(exported, "Z", "ShowIntegers")
    graph.case(host, shown).write()
    assert "takes Buffer int, not Buffer float" in host.failure()["message"]
    graph, _ = described(exported, "Z", "Show")
    graph.case(host, ("describe", graph.entries["Describe"]["outputs"][0]["socketGuid"])).write()
    assert "takes a texture" in host.failure()["message"]
    graph = Graph(exported)
    mean = graph.run(
        "mean", wire.ACCUMULATE_TYPE, input_res=graph.add_raster("raster"), mean=graph.previous()
    )
    graph.case(host, mean).write()
    assert "must be Rgba8" in host.failure()["message"]


def test_object_node_and_depth_output(host, exported):
    left, right = np.eye(4), np.eye(4)
    left[0, 3], right[0, 3], right[2, 3] = -1, 1, 0.25
    scene = SceneData(
        {"mesh": triangle()},
        instances=[instance("mesh", left, "a"), instance("mesh", right, "b"), instance("mesh", left, "b")],
    )
    graph = Graph(exported)
    graph.add("object", "object", objectName="b")
    _, depth = graph.run("outline", "Outline", object=("object", NodeSocket.OBJECT))
    case = graph.case(host, graph.run("depth", "Depth", depth=depth), scene)
    for name, expected in (("b", [0, 64]), ("a", [128, 0]), ("nobody", [0, 0])):
        case.node("object")["objectName"] = name
        host.render(case)
        assert case.pixels[20, [1, 62], 0].tolist() == expected


def test_accumulation_smooths_edges(host, exported):
    graph = Graph(exported)
    drawn = graph.add_raster("raster", ViewMode=1, ClearColor=[0, 0, 0, 0])
    mean = graph.keep(graph.run("mean", wire.ACCUMULATE_TYPE, input_res=drawn, mean=graph.previous()))
    case = graph.case(host, graph.run("bytes", wire.TO_RGBA8_TYPE, input_res=mean))
    case.graph |= {"executionMode": "OFFLINE", "targetSamples": 16, "samplesPerIteration": 4}
    host.render(case)
    alpha = case.pixels[..., 3]
    assert len(np.unique(alpha)) > 10
    assert alpha.sum() / 255 == pytest.approx(0.5 * 1.5 * 1.4 * 32**2, rel=0.005)


def test_hot_reload(host, root):
    case = counting(host, root)
    first = host.render(case)
    (root / "constants.py").write_text("STEP = 25\n")
    case.write_request()
    assert (host.results()[0]["passReloaded"], case.pixels[0, 0, 0]) == (False, 20), "not exported yet"
    exported = project.export(root)
    (result,) = host.results()
    assert result["buildId"] == exported["buildId"] != first["buildId"]
    assert (result["passReloaded"], result["resetCount"], case.pixels[0, 0, 0]) == (True, 2, 25)
    host.recover()


def force_export(root, constants):
    """A manifest with the right buildId for sources that `export` would refuse."""
    (root / "constants.py").write_text(constants)
    manifest = json.loads((root / project.MANIFEST).read_text())
    sources = {name: (root / name).read_bytes() for name in manifest["sources"]}
    client.write_json(root / project.MANIFEST, manifest | {"buildId": project.build_id(manifest, sources)})


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda root: force_export(root, "STEP = ("), "constants.py:1"),
        (lambda root: force_export(root, "raise SystemExit"), "constants.py:1: SystemExit"),
        (lambda root: client.publish(root / project.MANIFEST, [b"{"]), "truncated"),
        (
            lambda root: client.write_json(
                root / project.MANIFEST,
                json.loads((root / project.MANIFEST).read_text()) | {"buildId": "sha256:" + "0" * 64},
            ),
            "does not match its sources",
        ),
    ],
)
def test_last_good_build_outlives_a_bad_one(host, root, damage, words):
    case = counting(host, root)
    good = host.render(case)["buildId"]
    damage(root)
    assert words in host.failure()["message"]
    assert case.pixels[0, 0, 0] == 10
    case.write_request()
    result = host.after_failures()
    assert (result["buildId"], case.pixels[0, 0, 0]) == (good, 20) and words in result["buildError"]
    case.request["purpose"] = "FINAL"
    case.write_request()
    host.failure()
    assert case.pixels[0, 0, 0] == 20
    host.recover()


def test_export_refuses_a_broken_shader_and_keeps_the_manifest(root):
    before = (root / project.MANIFEST).read_bytes()
    (root / "bad.slang").write_text("import pass;\nfloat4 shade(Texel at) { return nothing; }\n")
    with (root / "passes.py").open("a") as file:
        file.write(
            'class Bad(Count):\n    guid = guid(9)\n    source = Path(__file__).with_name("bad.slang")\n'
        )
    with pytest.raises(dv.Error, match="does not compile") as caught:
        project.export(root)
    assert f"{root / 'bad.slang'}:2" in str(caught.value)
    assert (root / project.MANIFEST).read_bytes() == before


def test_dotnet_manifest_with_only_the_default_pass(host, standard):
    sockets = [
        {"socketGuid": wire.RasterSocket[name].upper()} for name in ("GEOMETRY", "MATERIALS", "CAMERA")
    ]
    entry = {
        "passGuid": wire.RASTER_PASS,
        "typeName": "Mine.Raster",
        "inputs": sockets,
        "outputs": [{"socketGuid": wire.RasterSocket.COLOR}],
    }
    manifest = {
        "schemaVersion": 1,
        "buildId": "sha256:" + "a" * 64,
        "assemblyPath": "bin/Mine.dll",
        "passes": [entry],
    }
    client.write_json(host.folder / "dotnet.json", manifest)
    case = host.case(None, raster_graph(ViewMode=1), manifestPath="dotnet.json")
    case.node("raster")["typeName"] = "Mine.Raster"
    case.graph["links"] = [case.graph["links"][index] for index in (0, 1, 3, 6)]
    result = host.render(case)
    assert (result["buildId"], result["passType"]) == (manifest["buildId"], "Mine.Raster")
    assert np.abs(case.pixels[32, 32] - (127.5, 127.5, 255, 255)).max() < 1


def test_formats_are_checked(host, exported):
    graph = Graph(exported)
    graph.case(
        host,
        graph.run("mean", wire.ACCUMULATE_TYPE, input_res=graph.previous(), mean=graph.add_raster("raster")),
    ).write()
    assert "takes Texture2D Rgba32Float, not Texture2D Rgba8" in host.failure()["message"]
    graph = Graph(exported)
    previous = graph.previous()
    graph.keep(graph.run("mean", wire.ACCUMULATE_TYPE, input_res=previous, mean=previous))
    graph.case(host, graph.run("strict", "StrictAdd", picture=previous)).write()
    assert "is read as Rgba32Float and as Rgba8" in host.failure()["message"]
