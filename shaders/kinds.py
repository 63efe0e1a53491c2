"""The kinds of shader, told apart by the function that they define, and the linking of a scene's own."""

import re
from typing import NamedTuple

from deltaview.shaders.compiler import SlangSource

_FUNCTIONS = {"surface": "shade", "light": "illuminate", "atmosphere": "atmosphere", "volume": "medium"}
PLACES = {
    "surface": "on an object",
    "light": "in a light's shader=",
    "atmosphere": "in scene.atmosphere",
    "volume": "on a whole mesh without instances, such as dv.geometry.box()",
}

# Every kind is reflected and checked as a surface shader without inputs.
_GLUE = """import deltaview;
import user;
[DrawFaces] struct UserInputs {{}}
typealias UserParameters = Parameters;
float4 userShade(UserInputs v, UserParameters p, Shading s) {{ return {result}; }}
float3 userAlbedo(UserInputs v, UserParameters p, Shading s) {{ return 0; }}
float3 userDisplace(UserInputs v, UserParameters p, Placing s) {{ return 0; }}
"""
GLUE = {
    "light": _GLUE.format(
        result="float4(illuminate(p, Emission(s.position, s.relative, s.view, s.time)), 1)"
    ),
    "atmosphere": _GLUE.format(result="float4(atmosphere(s.view, p, s), 1)"),
    "volume": _GLUE.format(result="medium(p, Voxel(s.relative, s.position, s.view, s.time))")
    + "float4 userMedium(UserParameters p, Voxel v) { return medium(p, v); }\n",
}

# A module for each, since all their parameters are called `Parameters`.
_WRAPPER = "import deltaview;\nimport {name};\nfloat3 {name}Call(uint block, {takes}) {{ return {call}; }}\n"
_PARAMETERS = "load<Parameters>(block + sizeof(Style) / 4)"
_LINKED = """import deltaview;
{imports}
struct SceneShaders : ILinked
{{
    static float3 illuminate(uint shader, uint block, Emission e) {{ {lights} return 1; }}
    static float3 atmosphere(uint block, float3 color, Shading s) {{ return {atmosphere}; }}
}}
export struct Linked : ILinked = SceneShaders;
"""


def kind_of(code: str) -> str:
    """`code` has no comments. With none of the functions it is a surface shader, which then lacks `shade`."""
    found = (kind for kind, name in _FUNCTIONS.items() if re.search(rf"\b(float[34])\s+{name}\s*\(", code))
    return next(found, "surface")


def described(kind: str) -> str:
    """For messages."""
    return f"{'an' if kind[0] == 'a' else 'a'} {kind} shader (which defines `{_FUNCTIONS[kind]}`)"


class Linked(NamedTuple):
    """The sources of a scene's light shaders and atmosphere, which are compiled into all that is shaded."""

    lights: tuple[SlangSource, ...] = ()
    atmosphere: SlangSource | None = None
    traced: bool = False
    """Whether rays find what hides the sky and the lights."""

    def modules(self) -> dict[str, SlangSource]:
        """None at all, or among them `linked`, for a stage to import."""
        lights = {f"light{number}": text for number, text in enumerate(self.lights, 1)}
        modules = lights | ({"air": self.atmosphere} if self.atmosphere else {})
        wrappers = {f"{name}_wrapper": _wrapper(name) for name in modules}
        linked = _LINKED.format(
            imports="".join(f"import {name};\n" for name in wrappers),
            lights=" ".join(
                f"if (shader == {n}) return {name}Call(block, e);" for n, name in enumerate(lights, 1)
            ),
            atmosphere="airCall(block, color, s)" if self.atmosphere else "color",
        )
        linked += "import passes.traced;\n" * self.traced
        return modules | wrappers | {"linked": SlangSource(linked)} if modules or self.traced else {}


def _wrapper(name: str) -> SlangSource:
    takes, call = "Emission e", f"illuminate({_PARAMETERS}, e)"
    if name == "air":
        takes, call = "float3 color, Shading s", f"atmosphere(color, {_PARAMETERS}, s)"
    return SlangSource(_WRAPPER.format(name=name, takes=takes, call=call))


UNLINKED = Linked()
