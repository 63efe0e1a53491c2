"""A scene with one of everything, and a comparison of two scenes that knows nothing of the `.dv` format.

When a class or a setting is added to deltaview, give it a value here that is not its default.
"""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

import deltaview as dv
from deltaview.core.scene import fonts

SLOPE = """import deltaview;
struct Sources { Stream<float> stored_steepness; }
float derive(Sources s, Element e) { return 0.5 * s.stored_steepness[e]; }"""
STEEPNESS = """import deltaview;
struct Sources { Stream<float3> position; }
float derive(Sources s, Element e) { return abs(s.position[e].x) * 4; }"""
BANDS = """import deltaview;
import shared_tint;  // a file of the user's, to import
struct Inputs { float level; }
struct Parameters { [Default(1)] float gain; int2 steps; float2x2 turn; }
float4 shade(Inputs v, Parameters p, Shading s)
{ return float4(tint(v.level * p.gain + p.turn[0][1]), 1); }"""
TINT = '#include "parts/green.h"\npublic float3 tint(float t) { return float3(t, GREEN, 1 - t); }'
WOBBLE = """import deltaview;
struct Inputs { float3 position; float time; }
struct Parameters { float reach; }
float3 displace(Inputs v, Parameters p) { return float3(p.reach * sin(9 * v.position.y + v.time), 0, 0); }"""


def walker():
    """A skinned, morphed sheet with three clips."""
    scene, sheet = dv.Scene(), dv.geometry.plane(0.8, 2)
    sheet["color"] = np.linspace((1, 0, 0), (0, 1, 0), 9)
    hip = scene.add(name="hip")
    knee = scene.add(name="knee", parent=hip, position=(0, 0.2, 0), scale=(1, -1, 1))
    skin = dv.Skin([hip, knee], [(0, 1)] * 9, np.linspace((3, 0), (1, 2), 9))
    morph = dv.Morph([sheet.positions * (0.3, 0, 0)], [0.2], normal=np.full((1, 9, 3), 0.1))
    scene.add(sheet, dv.shaders.Unlit(), name="body", deformers=[morph, skin])
    scene.add(
        dv.geometry.plane(0.3, 2), dv.shaders.Unlit(color="teal"), deformers=[morph], position=(0, 0, 0.1)
    )
    bend = dv.Channel(knee, "rotation", [0, 2], [(0, 0, 0, 1), (0, 0, 0.5, 0.8)])
    swell = dv.Channel(morph, "weights", [0, 2], [[[0], [0], [1]], [[1], [1], [0]]], "cubic")
    blush = dv.Channel(sheet, "color", [0, 2], [sheet["color"], sheet["color"][::-1]])
    hop = dv.Channel(knee, "rotation", [0, 1], [(0, 0, 0, 1), (0, 0, -1, 1)], "step")
    rest = {knee: ((0, 0, 0, 1), (1, -1, 1))}
    scene.animation.add(
        dv.Clip("walk", [bend, swell], rest), dv.Clip("blush", [blush]), dv.Clip("hop", [hop])
    )
    return scene


def everything(folder):
    """It fills the square from -2 to 2. `folder` gets the files of its shader."""
    random, scene = np.random.default_rng(1), dv.Scene("#102030")
    places = iter([(x, y, 0) for y in (1.5, 0.5, -0.5, -1.5) for x in (-1.5, -0.5, 0.5, 1.5)])
    unlit = dv.shaders.Unlit(color="gold", size=3)

    def add(*arguments, **keywords):
        return scene.add(*arguments, position=next(places), **keywords)

    scene.remove(scene.add())  # leaves a gap among the ids
    image = dv.Texture(
        random.integers(0, 255, (4, 4, 3), np.uint8), wrap=("mirror", "clamp"), filter="nearest"
    )
    shifted = dv.Texture(image, mipmaps=False, uv="uv1", transform=(2, 0, 0.1, 0, 2, 0))
    ball = dv.geometry.sphere(0.4, segments=(8, 6))
    ball["normal"] = ball.positions / 0.4 + (0.2, 0, 0)
    ball.edit([20], position=(0, 0, 0.7))  # some of the supplied normals no longer hold
    add(
        ball,
        dv.shaders.PBR(color_map=image, emissive_map=shifted, emissive="#202020", side="front"),
        name="bäll\ud800",
    )
    cut = add(ball, dv.shaders.Lambert(), faces=slice(0, None, 2), scale=(1, -1, 1))
    cut.clip, cut.cap, cut.pickable = [(1, 0, 0, 0.6), (0, 1, 0, -1.3)], True, False

    corners = [(-0.4, -0.4, 0), (0.4, -0.4, 0), (0.4, 0.4, 0), (0, -0.1, 0), (-0.4, 0.4, 0), (0, -0.5, 0.1)]
    mixed = dv.Mesh(corners, [(0, 1, 2, 3, 4), (0, 5, 1)], smooth_angle=20, part=dv.per_face([3, 7]))
    mixed["color"] = dv.per_corner(random.random((8, 3)))
    mixed["crease"] = dv.per_edge(range(7))  # its edges now keep their rows, and so lose their order
    mixed.append([(0.5, 0, 0)], [(1, 6, 2)], color=(1, 1, 1))
    mixed.remove_faces([1])
    mixed["edge_color"] = dv.per_edge(random.random((len(mixed.edges), 4)))
    mixed.selected, mixed.selected_edges, mixed.selected_faces = [1], [6], [1]
    add(mixed, dv.shaders.Unlit(), dv.shaders.Wireframe(size=2))

    box = dv.geometry.box(0.7)
    creases, sharp = {tuple(box.edges[0].tolist()): np.inf}, {6: 1.5}
    smooth = dv.Subdivision(
        box, 1, creases=creases, corners=sharp, keep_corners=False, face_varying={"uv": "all"}
    )
    add(smooth, dv.shaders.Lambert(), rotation=(0.3, 0.4, 0, 1))
    add(box, dv.shaders.Lambert()).visible = False
    add(dv.geometry.nurbs_torus(0.3, 0.1, levels=1), dv.shaders.Lambert())
    add(dv.Nurbs(random.random((5, 3)) - 0.5, 2, periodic=True, levels=2, heat=range(5)), unlit)

    far = random.random((20, 3)) - 0.5 + 5e6
    far[3] = np.nan
    cloud = dv.Points(far, stamp=1.7e9 + np.arange(20.0))
    mapped = dv.shaders.ColorMap(
        "stamp", lambda t: np.outer(t, (1, 0.5, 0)), label="Time", label_size=6, size=3
    )
    scene.add(cloud, mapped, position=np.subtract(next(places), 5e6))
    scene.add(cloud, dv.shaders.ColorMap("position", ["red", "blue"], (0, 1))).visible = False
    corners = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0.5, 0.5, -1)]) - 0.5
    cells = dv.Cells(
        corners, [(0, 1, 2, 3), (0, 1, 4, 2, 5)], smooth_angle=10, part=dv.per_cell([3, 8]), t=corners + 1
    )
    parts = dv.shaders.ColorMap(
        "part", categories={3: "a", 8: "b"}, label="Part", label_side="left", label_size=6
    )
    banded = dv.shaders.ColorMap("t", scale="log", component=1, bands=4, isolines=True, format=".1f")
    for x, shader in enumerate((parts, banded, dv.shaders.ColorMap("t", magnitude=True))):
        scene.add(cells, shader, position=(x, 0, 1)).clip = (0, 0, -1, 1)
    scene.add(
        dv.Axes(("a", "b", "c"), bounds=[(0, 0, 0), (1, 1, 1)], grid=False, size=6, color="red", format="g")
    )
    line = dv.Lines(random.random((5, 3)) - 0.5)
    line.remove([1])
    add(line, unlit)
    add(
        dv.Instances(box, [(0, 0, 0), (0.3, 0.3, 0)], scale=[0.3, 0.2], rotation=random.random((2, 4))), unlit
    )
    add(dv.Arrows([(0, 0, 0)], [(1, 1, 0)], scale=0.3), unlit)

    (folder / "parts").mkdir()
    (folder / "parts" / "green.h").write_text("#define GREEN 0.2")
    (folder / "shared_tint.slang").write_text(TINT)
    (folder / "bands.slang").write_text(BANDS)
    dv.derived_stream("stored_steepness", STEEPNESS, {"position": "row"}, relative=True)
    dv.derived_stream("stored_slope", SLOPE, ["stored_steepness"], domain="vertex")
    own = dv.Shader(folder / "bands.slang", gain=0.9, steps=(2, 3), turn=[[1, 0.1], [0, 1]]).feed(
        level="stored_slope"
    )
    add(dv.geometry.plane(0.8, 4), own, deformers=[dv.Displacement(WOBBLE, reach=0.1)])
    add(
        dv.geometry.box(0.7),
        dv.shaders.RayMarch(dv.Volume(random.random((2, 2, 2)), filter="nearest"), "magma", (0, 1)),
    )
    scene.add(
        box, dv.shaders.Unlit().only_with(unlit), dv.shaders.Vectors("tangent"), scale=0
    ).visible = False
    scene.add(box).shaders = []

    original = walker()
    first, second = add(original), add(original)
    second.animation.play("hop", "blush")
    second.animation.offset, second.animation.speed, second.animation.loop = 0.3, 2, True
    scene.animation.add(dv.Clip("blink", [dv.Channel(cut, "visible", [0, 5], [True, False])]))
    scene.time = 0.8
    scene.remove(next(obj for obj in first.subtree() if obj.name == "knee"))  # a joint, and a clip's target
    late = scene.add(name="late parent")
    second.parent, first.parent = late, late

    scene.add(dv.DirectionalLight("#ffeedd", 1, angle=5), rotation=(0.2, 0.1, 0, 1))
    for light in (
        dv.PointLight("red", 2, 9, radius=0.1),
        dv.SpotLight(intensity=3, inner=5),
        dv.AreaLight(intensity=1, width=2),
    ):
        scene.add(light, position=(0, 0, 2))
    scene.add(
        dv.Text(
            "Note", screen=(0.5, 0.5), align="left", offset=(1, 2), size=9, color="white", font=fonts.DEFAULT
        )
    )
    scene.environment = dv.Environment(random.random((4, 8, 3)), intensity=0.5, rotation=30)
    scene.ground, scene.oriented = "shadow", False
    scene.atmosphere = dv.shaders.Fog(density=0.01)
    scene.cameras += [
        dv.Camera((0, 0, 5), height=4, near=1, far=9, name="front").follow(late, turn=False),
        dv.Camera.pinhole(
            [(90, 0, 40), (0, 80, 50), (0, 0, 1)],
            np.diag([1, -1, -1, 1]) + 5 * np.eye(4, k=1) * (0, 0, 0, 1),
            (96, 96),
        ),
        dv.Camera.from_matrices(np.eye(4), np.diag([0.5, 0.4, -0.2, 1])),
    ]
    return scene


_NOT_CONTENT = {
    "Scene": {
        "files",
        "table",
        "transforms",
        "fixtures",
        "names",
        "clock",
        "animator",
        "settings",
        "has_traits",
        "next_id",
    },
    "Object": {"slot", "scene", "label"},
    "Geometry": {"topology", "revision", "hovered"},
    "Skin": {"slots"},
    "Texels": {"version", "structure"},
    "Curve": {"terms"},
}


def readings(thing):
    """Every public attribute that is no method; for a geometry its streams too."""
    left_out = {name for kind in type(thing).__mro__ for name in _NOT_CONTENT.get(kind.__name__, ())}
    names = [name for name in dir(thing) if not name.startswith("_") and name not in left_out]
    found = {name: getattr(thing, name, None) for name in names}
    if isinstance(thing, dv.Geometry):
        found["streams"] = {name: (thing.domain(name), thing[name]) for name in sorted(thing)}
    return {name: value for name, value in found.items() if not inspect.isroutine(value) or name == "cmap"}


def assert_same(first, second):
    """Compares all that can be reached through public names, and that the same things are shared."""
    twins, waiting = {}, [("scene", first, second)]
    while waiting:
        where, a, b = waiting.pop()
        if where.endswith(".font") and a:
            assert Path(a).read_bytes() == Path(b).read_bytes(), where
        elif where.endswith(".cmap") and callable(a):
            continue  # it comes back as the list of its colours, and `palette` is compared
        elif where.endswith((".rotation", ".scale")) and isinstance(
            a, np.ndarray
        ):  # worked out from `transform`
            np.testing.assert_allclose(a, b * np.sign(a @ b) if len(a) == 4 else b, atol=1e-12, err_msg=where)
        elif isinstance(a, np.ndarray):
            np.testing.assert_array_equal(a, b, where, strict=True)
        elif isinstance(a, Mapping):
            assert len(a) == len(b), where
            waiting += [
                (f"{where}[{k!r}]", x, y)
                for k, pair in zip(a, zip(a.items(), b.items(), strict=True), strict=True)
                for x, y in zip(*pair, strict=True)
            ]
        elif isinstance(a, Sequence) and not isinstance(a, str):
            assert len(a) == len(b), where
            waiting += [(f"{where}[{i}]", x, y) for i, (x, y) in enumerate(zip(a, b, strict=True))]
        elif not type(a).__module__.startswith("deltaview"):
            assert a == b, f"{where}: {a!r} came back as {b!r}"
        elif isinstance(a, dv.Object) and a not in first:
            assert a.name == b.name and b not in second, where
        elif id(a) in twins:
            assert twins[id(a)][1] is b, f"{where} is no longer shared"
        else:
            assert type(a) is type(b), where
            twins[id(a)], others = (a, b), readings(b)
            waiting += [(f"{where}.{name}", value, others[name]) for name, value in readings(a).items()]
    assert len({id(b) for _, b in twins.values()}) == len(twins), "things that were apart are now shared"
    return [a for a, _ in twins.values()]
