"""One version of a shader's source: what it needs, what it takes, and its code for each stage."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deltaview.errors import ShaderError
from deltaview.shaders import kinds, spirv
from deltaview.shaders.compiler import Module, SlangSource, library_struct, stage, stage_source
from deltaview.shaders.compiler_pool import HAS_SPARE_CORES
from deltaview.shaders.reflection import Attributes, Field, Struct

MOST_INPUTS = 20

_PROBE = """import deltaview;
import glue;
StructuredBuffer<UserInputs> inputs;
StructuredBuffer<UserParameters> parameters;
StructuredBuffer<Shading> shading;
[shader("fragment")] float4 main() : SV_Target { return userShade(inputs[0], parameters[0], shading[0]); }
"""
_GLUE = """import deltaview;
import user;
typealias UserInputs = Inputs;
typealias UserParameters = Parameters;
float4 userShade(Inputs v, UserParameters p, Shading s) {{ return shade(v, p, s); }}
float3 userAlbedo(Inputs v, UserParameters p, Shading s) {{ return {albedo}(v, p, s).rgb; }}
float3 userDisplace(Inputs v, UserParameters p, Placing s) {{ return {displace}; }}
"""
ROLES = {"position": 1, "control_position": 1, "normal": 2, "tangent": 3, "bitangent": 3, "color": 4}
"""What happens to an input or stream with this name on its way to `shade`, as in stages/surface.slang."""
ROLES["control_color"] = ROLES["color"]
_INTEGERS = {"int32": "int", "uint32": "uint"}
_FETCHABLE = {"float32", *_INTEGERS, "Texture", "Volume"}
"""The types that `fetch` of frame.slang can put together from words."""
_AT_SPOTS = ("bake/shade", "micromaps")
"""The stages that include stages/spot.slang, which calls `shade` from a kernel."""
_QUAD_EMULATION = {
    "discard": "emulatedDiscard()",
    "clip": "emulatedClip",
    **{
        name + suffix: f"emulated{name.title()}"
        for name in ("ddx", "ddy", "fwidth")
        for suffix in ("", "_fine", "_coarse")
    },
}
"""What deltaview/quad.slang has in place of all that only a fragment stage can do."""


class Input(NamedTuple):
    name: str
    when: tuple[str, ...]
    """It is needed only while one of these parameters is set; always, if there are none."""
    optional: bool
    nearest: bool
    """Whether a fragment fetches it from its nearest vertex, for which it must know its triangle."""


class DrawStyle(NamedTuple):
    """What a shader draws. `None` is whatever the geometry is made of."""

    primitive: str | None
    elements: str | None
    positions: str


class Program:
    """Immutable, and shared by every shader with this source. Raises `ShaderError` if it is not valid."""

    def __init__(self, text: SlangSource) -> None:
        self.text = text
        code = re.sub(r"//.*|/\*(?s:.*?)\*/", "", text.source)
        self.kind = kinds.kind_of(code)
        self.displaces = bool(re.search(r"\bfloat3\s+displace\s*\(", code))
        self.has_albedo = bool(re.search(r"\bfloat3\s+albedo\s*\(", code))
        glue = kinds.GLUE.get(self.kind) or _GLUE.format(
            albedo="albedo" if self.has_albedo else "shade",
            displace="displace(v, p, s)" if self.displaces else "0",
        )
        self._modules = {"user": text, "glue": SlangSource(glue)}
        self._stages: dict[tuple[str, str, str, bool, kinds.Linked, bool], Module] = {}
        stage("layouts")  # it compiles beside the probe
        probe = reflected = Module(SlangSource(_PROBE), "main", self._modules).start()
        if not probe.ready:  # reflection alone is quick, and lets the checks below name what is wrong
            reflected = Module(SlangSource(_PROBE), "main", self._modules, has_code=False)
        self._reflect(reflected.struct("inputs"), reflected.struct("parameters"))
        draws_faces = self.kind == "surface" and self.style.primitive in (None, "faces")
        if HAS_SPARE_CORES and reflected is not probe and draws_faces:
            for entry in ("colorMain", "vertexMain"):  # most likely its first frame's, and slow to compile
                self.stage("draw", entry)

        self.files = [*([text.path] if text.path else []), *probe.files]
        self.opaque = spirv.alpha_is_one(probe.code)
        self.traces = probe.traces
        self.reads_shadows = b"shadowMap" in probe.code
        sources = (code, *(SlangSource.of(path).source for path in probe.files))
        self.reads_time = any(re.search(r"\btime\b", source) for source in sources)
        """Whether it may. The library passes the time on, and never uses it."""
        self.discards, self._takes_derivatives = spirv.fragment_features(probe.code)
        self.computable = not (self.discards or self._takes_derivatives)

    def _reflect(self, inputs: Struct, parameters: Struct) -> None:
        style = library_struct("Style")
        self._inputs = list(inputs.fields.values())
        self.inputs = tuple(map(self._input, self._inputs))
        self.style = _draw_style(inputs.attributes)
        self.guide = "Guide" in inputs.attributes
        self.alpha_is_product = "AlphaProduct" in inputs.attributes
        self.side = str(inputs.attributes.get("Side", ("both",))[0])
        own = {n: replace(f, offset=f.offset + style.size) for n, f in parameters.fields.items()}
        self.parameters = {**style.fields, **own}
        """By name, with offsets into the block: a `Style`, then the shader's `Parameters`."""
        self._types = {field.type for field in own.values()}
        self.textures = [name for name, field in own.items() if field.type in ("Texture", "Volume")]
        self.switches = {name for item in self.inputs for name in item.when}
        self.specialized = {name: f.constant for name, f in own.items() if "Specialized" in f.attributes}
        """The numbers that are compiled in while these parameters have their defaults."""
        self.plain_colors = {
            name
            for name, field in own.items()
            if field.codes == "ffff" and field.attributes.keys() - {"Default", "Alpha"} == {"Color"}
        } - self.switches
        """The RGBA parameters that bear on the pipeline by their alpha at most."""
        self.alpha_inputs = [i for i, field in enumerate(self._inputs) if "Alpha" in field.attributes]
        self.alpha_declared = any("Alpha" in field.attributes for field in (*self._inputs, *own.values()))
        self._check()

        self.block = np.zeros((style.size + parameters.size) // 4, np.int32)
        declared = {"size": inputs.attributes.get("Size"), "depth_bias": inputs.attributes.get("DepthBias")}
        self.defaults = {name: field.default for name, field in self.parameters.items()}
        self.defaults |= {name: value for name, value in declared.items() if value and name not in own}
        for name, field in style.fields.items():
            field.packing.pack_into(
                self.block.data, field.offset, *(declared.get(name) or field.default or [0])
            )

    @property
    def name(self) -> str:
        return self.text.path.stem if self.text.path else "Shader"

    def stage(
        self,
        name: str,
        entry: str,
        primitive: str = "faces",
        multisampled: bool = False,
        linked: kinds.Linked = kinds.UNLINKED,
        fetches_texels: bool = False,
    ) -> Module:
        """An entry point of `slang/stages/<name>.slang`, built around this shader. It may not be ready."""
        key = name, entry, primitive, multisampled, linked, fetches_texels
        if key not in self._stages:
            draws = "".join(f"#define DRAWS_{word}\n" for word in primitive.upper().split())
            main = f"{self._macros()}{draws}{stage_source(name, multisampled, fetches_texels)}"
            others = linked.modules()
            main += "import linked;\n" * bool(others)
            macros = None
            if name in _AT_SPOTS:
                macros = {"TAKES_DERIVATIVES": str(int(self._takes_derivatives))}
                macros |= {} if self.computable else _QUAD_EMULATION
            modules = self._modules | others
            self._stages[key] = Module(SlangSource(main), entry, modules, macros=macros).start()
        return self._stages[key]

    def _macros(self) -> str:
        """The lists that stages/surface.slang expands."""
        floats, integers, nearest, slopes = [], [], [], []
        for i, field in enumerate(self._inputs):
            width = len(field.codes)
            default = ", ".join(map(repr, (*(field.default or (0.0,) * width), 0.0, 0.0, 0.0)[:4]))
            common = f"{i}, {field.name}, {'xyzw'[:width]}, float4({default})"
            if field.type in _INTEGERS:
                integers.append(f"X({common}, {_INTEGERS[field.type]}{width if width > 1 else ''})")
            else:
                floats.append(f"X({common}, input{i}Role)")
                nearest += floats[-1:] if "Nearest" in field.attributes else []
            slopes += [f"X({field.name}, {axis}, {of})" for axis, of in _slopes(field)]
        names = {field.name for field in self._inputs if field.codes == "ff"}
        lists = {
            "FLOAT_INPUTS": floats,
            "INTEGER_INPUTS": integers,
            "NEAREST_INPUTS": nearest,
            "SLOPE_INPUTS": slopes,
            "UV_INPUTS": [f"X({name})" for name in ("uv", "uv1") if name in names],
            "TEXTURES": [f"X({name})" for name in self.textures],
            "SPECIALIZED": [f"X({name}, {self.parameters[name].literal})" for name in self.specialized],
        }
        load = "fetch" if self._types and self._types <= _FETCHABLE else "load"
        macros = [
            *(f"{name}(X) {' '.join(items)}" for name, items in lists.items()),
            f"LOAD_PARAMETERS {load}",
        ]
        return "".join(f"#define {macro}\n" for macro in macros)

    def _input(self, field: Field) -> Input:
        when = tuple(str(field.attributes.get("When", ("",))[0]).replace(",", " ").split())
        return Input(field.name, when, "Default" in field.attributes, "Nearest" in field.attributes)

    def _check(self) -> None:
        problems = [
            f"the input {field.name!r} must be a float, int or uint, or a vector of them"
            for field in self._inputs
            if field.type not in ("float32", *_INTEGERS)
        ]
        problems += [
            f"the parameter {name!r} must be made of 32-bit numbers, or be a Texture or a Volume"
            for name, field in self.parameters.items()
            if not set(field.codes) <= set("fiI")
        ]
        problems += [
            f"[When] names {n!r}, which is not a parameter" for n in self.switches - set(self.parameters)
        ]
        floats = {field.name: field.codes for field in self._inputs if field.type == "float32"}
        problems += [
            f"{field.name!r} is the slope of {of!r}, so both must be float inputs of one type"
            for field in self._inputs
            for _, of in _slopes(field)
            if floats.get(of) != field.codes
        ]
        if self.kind in ("light", "atmosphere") and self.textures:
            problems.append(f"{kinds.described(self.kind)} cannot have a Texture or a Volume")
        if len(self.inputs) > MOST_INPUTS:
            problems.append(f"it has {len(self.inputs)} inputs, and {MOST_INPUTS} are allowed")
        if self.side not in ("both", "front", "back"):
            problems.append('[Side] takes "both", "front" or "back"')
        if problems:
            raise ShaderError(f"{self.text.path or 'the shader source'}: {'; '.join(problems)}")


def _slopes(field: Field) -> list[tuple[str, str]]:
    """The axis and the other input, if this one is a `[Ddx]` or a `[Ddy]`."""
    return [
        (axis, field.attributes[f"D{axis}"][0]) for axis in ("dx", "dy") if f"D{axis}" in field.attributes
    ]


def _draw_style(attributes: Attributes) -> DrawStyle:
    if "DrawEdges" in attributes:
        return DrawStyle("edges", *attributes["DrawEdges"])
    if "DrawPoints" in attributes:
        return DrawStyle("points", None, *attributes["DrawPoints"])
    if "DrawVectors" in attributes:
        return DrawStyle("vectors", None, "position")
    return (
        DrawStyle("faces", "index", "position")
        if "DrawFaces" in attributes
        else DrawStyle(None, None, "position")
    )
