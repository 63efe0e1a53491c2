import copy
import pickle
import sys

import numpy as np
import pytest
from pictures import FLAT, quad

import deltaview as dv

HEAT = """import deltaview;

struct Inputs { float heat; [When("shift")] int label; [Default(0.25)] float2 spare; }
struct Parameters { float3 cold; float3 hot; int shift; float2x2 turn; }

float4 shade(Inputs v, Parameters p, Shading s)
{
    float3 color = lerp(p.cold, p.hot, v.heat);
    return float4(color + float3(v.label >> p.shift, mul(p.turn, v.spare * float2(4, 0))), 1);
}
"""


def test_requirements_and_parameters_come_from_the_source(renderer_for):
    shader = dv.Shader(HEAT, cold=(0, 0, 0), hot="#0080ff")
    scene = dv.Scene()
    scene.add(quad(heat=1, label=np.full(4, 2**30), warmth=0.0), shader)
    renderer = renderer_for(scene)
    assert shader.requirements == {"position", "heat"}
    assert renderer.render(FLAT).pixels[9, 9].tolist() == [0, 128, 255, 255]
    shader.shift, shader.turn = 30, [(0, 9), (1, 9)]
    assert shader.feed(heat="warmth").requirements == {"position", "warmth", "label"}
    assert renderer.render(FLAT).pixels[9, 9].tolist() == [255, 0, 255, 255]
    for twin in (copy.copy(shader), pickle.loads(pickle.dumps(shader))):
        assert (twin.shift, twin.requirements) == (30, shader.requirements)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_edited_file_is_recompiled_and_a_broken_one_keeps_drawing(renderer_for, tmp_path, encoding):
    name = "my 'é' shader.slang" if sys.platform == "win32" else 'my "é" shader.slang'
    path, palette = tmp_path / name, tmp_path / "palette.slang"
    source = "import deltaview; import palette;\r\nstruct Inputs {}\r\nstruct Parameters { float red; }\r\n"
    source += "float4 shade(Inputs v, Parameters p, Shading s) { return float4(p.red, GREEN, 0, 1); }"
    path.write_text(source, encoding, newline="")
    palette.write_text("static const float GREEN = 0;")
    scene = dv.Scene()
    shader = scene.add(quad(), dv.Shader(path, red=1)).shaders[0]
    renderer = renderer_for(scene)
    assert renderer.render(FLAT).pixels[9, 9].tolist() == [255, 0, 0, 255]

    path.write_text(source.replace("GREEN", "GRENE * 1"), encoding, newline="")
    with pytest.warns(dv.ContentWarning, match="shader.slang:4"):
        assert renderer.render(FLAT).pixels[9, 9].tolist() == [255, 0, 0, 255]
    assert str(path) in shader.error
    assert renderer.shader_errors == [shader.error]
    with pytest.raises(dv.Error, match=r"shader\.slang:4"):
        dv.Shader(path)

    path.write_text(source.replace("0, 1)", "1, 1)"), encoding, newline="")
    assert renderer.stale
    assert renderer.render(FLAT).pixels[9, 9].tolist() == [255, 0, 255, 255]
    palette.write_text("static const float GREEN = 1.0;")
    assert renderer.render(FLAT).pixels[9, 9].tolist() == [255, 255, 255, 255]
    assert shader.error is None


def test_a_vertex_hook_moves_what_is_drawn_and_is_never_culled(renderer_for):
    scene = dv.Scene(background="black")
    shader = dv.Shader("""import deltaview;
    struct Inputs {}
    struct Parameters {}
    float3 displace(Inputs v, Parameters p, Placing s) { return float3(-s.time, 0, 0); }
    float4 shade(Inputs v, Parameters p, Shading s) { return 1; }""")
    scene.add(quad((50, 51)), shader)
    scene.time = 50
    assert renderer_for(scene).render(FLAT).pixels[9, [9, 50], 0].tolist() == [0, 255]


@pytest.mark.parametrize(
    ("inputs", "parameters", "cause"),
    [
        ("float4x4 m;", "", "'m'"),
        ('[When("nothing")] float x;', "", "'nothing'"),
        ("", "Sampler2D image;", "'image' must be"),
    ],
)
def test_what_the_contract_does_not_allow_is_named(inputs, parameters, cause):
    with pytest.raises(dv.Error, match=cause):
        dv.Shader(f"""import deltaview; struct Inputs {{ {inputs} }}; struct Parameters {{ {parameters} }}
        float4 shade(Inputs v, Parameters p, Shading s) {{ return 1; }}""")


def test_one_file_adds_a_built_in_shader(renderer_for, tmp_path, monkeypatch):
    monkeypatch.setattr("deltaview.shaders.shader.BUILTIN", tmp_path)
    (tmp_path / "heat_map.slang").write_text(HEAT)
    shader = pickle.loads(pickle.dumps(dv.shaders.HeatMap(hot="red")))
    assert type(shader) is dv.shaders.HeatMap
    scene = dv.Scene()
    scene.add(quad(heat=1.0), shader)
    assert renderer_for(scene).render(FLAT).pixels[32, 32].tolist() == [255, 0, 0, 255]
    with pytest.raises(AttributeError, match="did you mean 'Lambert'"):
        dv.shaders.Lamber()
