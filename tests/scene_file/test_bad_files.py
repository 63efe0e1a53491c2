import json
import random
import warnings
import zipfile

import numpy as np
import pytest
from everything import SLOPE, walker
from pictures import quad

import deltaview as dv
from deltaview.geometry.descriptor import registered

SHADE = (
    "struct Inputs {}; struct Parameters {};\nfloat4 shade(Inputs v, Parameters p, Shading s) { return 1; }"
)


@pytest.fixture
def path(tmp_path):
    scene = walker()
    scene.add(quad(), dv.shaders.Unlit(color_map=np.eye(2)))
    scene.add(quad(), dv.Shader(f"import deltaview;\n{SHADE}"))
    scene.add(dv.Text("a"))
    dv.save(scene, tmp_path / "a.dv")
    return tmp_path / "a.dv"


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        document, arrays = json.loads(archive.read("scene.json")), archive.read("arrays.bin")
    change(document)
    with zipfile.ZipFile(other := path.with_name("changed.dv"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("scene.json", json.dumps(document))
        archive.writestr("arrays.bin", arrays)
    return other


def record(document, kind):
    return next(each for each in document["records"] if each["type"] == kind)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=2), "version 2 .* up to 1"),
        (lambda d: d.update(format="other"), "not a deltaview scene"),
        (lambda d: d.pop("objects"), "damaged.*objects"),
        (lambda d: record(d, "Mesh").update(type="os.system"), "unknown type 'os.system'"),
        (lambda d: record(d, "Mesh").update(_streams=1), "has no '_streams'"),
        (lambda d: record(d, "Shader").update(built_in="functools"), "no built-in shader"),
        (lambda d: record(d, "Mesh").update(positions={"array": ["object", [1], 0]}), "'object'"),
        (
            lambda d: record(d, "Mesh").update(positions={"array": ["float32", [10**12, 3], 0]}),
            "past the end",
        ),
        (
            lambda d: record(d, "Mesh").update(faces={"record": d["records"].index(record(d, "Mesh"))}),
            "itself",
        ),
        (lambda d: d["objects"][0].update(children=[{"object": 1}]), "descendant of itself"),
        (lambda d: record(d, "Texture").update(image="other.png"), "another file"),
        (lambda d: record(d, "Image").update(pixels="other.png"), "another file"),
        (
            lambda d: record(d, "Shader").update(parameters={"map": [["color_map", "other.png"]]}),
            "another file",
        ),
        (lambda d: record(d, "Environment").update(source="other.png"), "another file"),
        (lambda d: d["scene"].update(environment="other.png"), "another file"),
        (lambda d: record(d, "Text").update(font="other.ttf"), "another file"),
        (lambda d: record(d, "Shader").update(source="other.slang"), "not Slang source"),
        (lambda d: record(d, "Slang").update(text="other.slang"), "not Slang source"),
        (lambda d: record(d, "Slang").update(imports={"map": [["../other", ""]]}), "not Slang source"),
        *(
            (
                lambda d, line=line: record(d, "Slang").update(text=f"import deltaview;\n{line}\n{SHADE}"),
                "another file",
            )
            for line in [
                "import other;",
                'import "../other.slang";',
                '# /**/ include "other.slang"',
                '#inc\\\nlude "other.slang"',
                '#define NAME "other.slang"\n#include NAME',
                '#define deltaview "other.slang"\nimport deltaview;',
                "#define JOIN(a, b) a##b\nJOIN(im, port) other;",
            ]
        ),
    ],
)
def test_a_bad_document_is_refused_with_its_cause(path, change, message):
    with pytest.raises(dv.Error, match=rf"cannot read .*changed\.dv: .*{message}"):
        dv.load(rewritten(path, change))


def test_a_cut_or_flipped_file_is_refused_or_unharmed(path):
    whole, chance = path.read_bytes(), random.Random(0)
    for length in (0, 1, 40, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(dv.Error, match=r"a\.dv"):
            dv.load(path)
    for at in [*chance.sample(range(len(whole)), 60), *range(len(whole) - 150, len(whole))]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        try:
            loaded = dv.load(path)
        except dv.Error:
            continue
        dv.save(loaded, path)  # the byte was a date or the like
        assert path.read_bytes() == whole


def test_any_value_in_any_place_gives_a_scene_or_a_clear_error(path):
    chance = random.Random(1)
    junk = [
        None,
        -1,
        1e30,
        "x",
        [],
        {},
        [[0]],
        True,
        {"record": 0},
        {"object": 1},
        {"array": ["uint8", [3], 0]},
    ]

    def spoil(document):
        places, holders = [], [document]
        for holder in holders:
            for name in holder if isinstance(holder, dict) else range(len(holder)):
                places.append((holder, name))
                holders += [holder[name]] * isinstance(holder[name], dict | list)
        holder, name = chance.choice(places)
        holder[name] = chance.choice(junk)

    refused = 0
    for _ in range(300):
        try:
            with warnings.catch_warnings(action="ignore", category=dv.ContentWarning):
                dv.load(rewritten(path, spoil)).time = 1
        except dv.Error:
            refused += 1
    assert refused > 200


def test_a_small_file_cannot_ask_for_much_memory(path, monkeypatch):
    monkeypatch.setattr("deltaview.core.formats.common.reading.FREE_BYTES", 0)
    with pytest.raises(dv.Error, match="far beyond the file's own size"):
        dv.load(rewritten(path, lambda document: document.update(padding=" " * 10**7)))


def test_a_file_replaces_no_derived_stream(path):
    stream, before = {"name": "normal", "needs": ["steepness"]}, registered["normal"]

    def add(document):
        document["derived_streams"].append(stream | {"kernel": {"record": len(document["records"])}})
        document["records"].append({"type": "Slang", "text": SLOPE, "imports": {"map": []}})

    with pytest.warns(dv.ContentWarning, match="'normal' is already defined"):
        dv.load(rewritten(path, add))
    assert registered["normal"] is before


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(dv.Error, match="No space left"):
        dv.save(dv.Scene(), path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
