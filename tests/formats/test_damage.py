"""Whatever is done to a file, it gives a sound scene or a `dv.Error` that names it."""

import json
import os
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from formats.samples import MTL, OBJ, QUAD, USDA, ply, rich_gltf, stl, text_ply
from hypothesis import given, settings
from hypothesis import strategies as st

import deltaview as dv

pytestmark = pytest.mark.filterwarnings("ignore::deltaview.ContentWarning")
seeded = settings(
    max_examples=int(os.environ.get("DELTAVIEW_EXAMPLES", "60")),
)

FILES = {
    "a.glb": rich_gltf().glb(),
    "a.obj": OBJ,
    "the look.mtl": MTL,
    "text.ply": ply("ascii"),
    "mixed.ply": ply("binary_big_endian"),
    "uniform.ply": ply("binary_little_endian", [(0, 1, 2), (3, 2, 4)]),
    "text.stl": stl(True),
    "binary.stl": stl(False),
    "a.usda": USDA,
    "a.xyz": b"X,Y,Z,R,G,B\n0,0,0,255,0,0\n1,2.5,3,0,255,0\n",
    "painted.ply": text_ply(
        "float rgb",
        [(*point, 255) for point in QUAD],
        "uchar r g b, list/uchar/float texcoord, int texnumber",
        [(3, 0, 1, 2, 9, 9, 9, 6, *range(6), 0), (3, 2, 1, 0, 1, 2, 3, 0, 1)],
        ["TextureFile maps/café wall.png"],
    ).encode(),
    "meshopt.glb": (Path(__file__).with_name("data") / "box-meshopt.glb").read_bytes(),
}
WORDS = [
    b"",
    b"0",
    b"1",
    b"2",
    b"-1",
    b"7",
    b"4294967296",
    b"9" * 30,
    b"1e39",
    b"1e999",
    b"nan",
    b"0.5",
    b"\n",
    b"list",
    b"\xff\xff\xff\x7f",
]
VALUES = [
    None,
    -1,
    0,
    1,
    2,
    5,
    5121,
    10**12,
    0.5,
    1e300,
    "",
    "nan",
    "VEC4",
    "weights",
    True,
    [],
    [0],
    [0, 0, 0],
    [0, 0, 0, 0],
    {},
]


def loaded_or_refused(load, name, data):
    """The scene, once it is seen to be sound, or `None`."""
    try:
        scene = load(name, data)
    except dv.Error as error:
        assert name in str(error)
        return None
    scene.time = 0.5
    for obj in scene:
        assert np.isfinite(obj.world_transform).all()
        if isinstance(mesh := obj.geometry, dv.Mesh):
            corners = [vertex for face in mesh.faces for vertex in face]
            assert np.isfinite(mesh.positions).all() and set(corners) <= set(range(len(mesh.positions)))
            assert obj.faces is None or set(obj.faces) <= set(range(len(mesh.faces)))
            rows = {"vertex": len(mesh.positions), "face": len(mesh.faces), "corner": len(corners)}
            assert all(len(mesh[stream]) == rows[mesh.domain(stream)] for stream in mesh)
    return scene


def contents(scene):
    geometries = [obj.geometry for obj in scene if obj.geometry is not None]
    faces = [list(map(list, getattr(geometry, "faces", ()))) for geometry in geometries]
    return faces, [{stream: geometry[stream].tolist() for stream in geometry} for geometry in geometries]


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith((".glb", ".ply", ".stl"))])
def test_a_file_that_states_its_length_is_never_cut_short_silently(load, name):
    data = FILES[name]
    with warnings.catch_warnings(record=True) as usual:
        warnings.simplefilter("always")
        whole = contents(load(name, data))
    for length in np.linspace(0, len(data) - 1, 40, dtype=int):
        with warnings.catch_warnings(record=True) as given:
            warnings.simplefilter("always")
            scene = loaded_or_refused(load, name, data[:length])
        assert scene is None or len(given) > len(usual) or contents(scene) == whole, length


@pytest.mark.parametrize("name", FILES)
@seeded
@given(st.randoms(use_true_random=True))
def test_damaged_bytes(load, tmp_path, name, random):
    data = FILES[name]
    for _ in range(random.randint(1, 2)):
        at = random.randrange(len(data) + 1)
        start, stop = random.choice([word.span() for word in re.finditer(rb"[-\d.]+|[a-z]+|^", data)])
        replaced = data[:start] + random.choice(WORDS) + data[stop:]
        flipped = data[:at] + random.randbytes(1) + data[at + 1 :]
        data = random.choice(
            [data[:at], replaced, replaced, flipped, data[:at] + data[at + random.randint(1, 30) :]]
        )
    if name.endswith(".mtl"):  # a bad material costs no geometry
        (tmp_path / name).write_bytes(data)
        assert loaded_or_refused(load, "a.obj", OBJ).bounds() is not None
    else:
        loaded_or_refused(load, name, data)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@settings(seeded, max_examples=5 * seeded.max_examples)
@given(st.randoms(use_true_random=True))
def test_inconsistent_gltf(load, random):
    document = json.loads(rich_gltf().text())
    owner, key = random.choice(list(places(document)))
    if random.random() < 0.2:
        del owner[key]
    else:
        owner[key] = random.choice(VALUES)
    loaded_or_refused(load, "a.gltf", json.dumps(document))
