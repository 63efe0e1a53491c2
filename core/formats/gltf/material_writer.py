"""Shaders as glTF materials, by the same tables that read them."""

import math
from typing import Any

import numpy as np

from deltaview.core.formats.common.writing import Writing, png
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.asset import TRANSFORM, UNLIT, typed
from deltaview.core.formats.gltf.builder import DocumentBuilder, appended
from deltaview.core.formats.gltf.materials import BASE, CORE, FACTORS, MAPS
from deltaview.geometry.colors import to_linear
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import Unlit
from deltaview.shaders.texture import Texture

_WRAPS: dict[str, Any] = {name: code for code, name in schema.WRAPS.items()}
_TRILINEAR = 9987


def add_material(builder: DocumentBuilder, writing: Writing, shader: Shader, translucent_stream: bool) -> int:
    sections: dict[str, dict[str, Any]] = {CORE: {}, BASE: {"metallicFactor": 0.0}}
    # The defaults of the other parameters are glTF's.
    values = {name: getattr(shader, name, None) for name in ("color", "roughness")} | shader._state.values
    for parameter, (section, key, default, _) in FACTORS.items():
        value = values.get(parameter)
        if isinstance(value, tuple):
            value = (
                *to_linear(np.array(value[:3])).tolist(),
                *(alpha * shader.opacity for alpha in value[3:]),
            )
        if value is not None and (section == BASE or np.abs(np.subtract(value, default)).max() > 1e-6):
            sections.setdefault(section, {})[key] = value
    for parameter, (section, key, amount) in MAPS.items():
        if texture := values.get(parameter):
            info = _reference(
                builder,
                writing,
                texture,
                color=parameter.endswith(("color_map", "emissive_map", "light_map")),
            )
            info |= {amount[0]: getattr(shader, amount[1])} if amount else {}
            sections.setdefault(section, {}).update({key: info} if key else info)
    if values.get("bump_map"):
        writing.leave_out("the bump_map")
    if isinstance(shader, Unlit):
        sections[UNLIT] = {}
    mode, core, base = shader.alpha_mode, sections.pop(CORE), sections.pop(BASE)
    if mode == "auto":
        holes = shader.color_map is not None and shader.color_map.texels.translucent
        mode = "blend" if base["baseColorFactor"][3] < 1 or holes or translucent_stream else "opaque"
    if mode == "mask":
        core["alphaCutoff"] = shader.alpha_cutoff
    core |= {BASE: base, "alphaMode": mode.upper(), "doubleSided": shader.side != "front"}
    core["extensions"] = {builder.using(name): section for name, section in sections.items()}
    return appended(builder.document.materials, typed(core, schema.Material, "a material"))


def _reference(builder: DocumentBuilder, writing: Writing, texture: Texture, color: bool) -> dict[str, Any]:
    document, sampling = builder.document, texture.sampling
    nearest = schema.NEAREST if sampling.filter == "nearest" else schema.LINEAR
    sampler = schema.Sampler(
        nearest, _TRILINEAR if sampling.mipmaps else nearest, _WRAPS[sampling.wrap_u], _WRAPS[sampling.wrap_v]
    )
    source = builder.once(
        (texture.texels, color and texture.pixels.dtype != np.uint8),
        lambda: appended(document.images, schema.Image(None, builder.view(png(texture, color)), "image/png")),
    )
    pair = schema.Texture(builder.once(sampling, lambda: appended(document.samplers, sampler)), source)
    info: dict[str, Any] = {"index": appended(document.textures, pair), "texCoord": int(texture.uv == "uv1")}
    if texture.transform != (1, 0, 0, 0, 1, 0):
        a, b, u, c, d, v = texture.transform
        angle = math.atan2(-c, a)
        cos, sin = math.cos(angle), math.sin(angle)
        if abs(b * cos - d * sin) > 1e-6:
            writing.leave_out("the shear of a texture's transform")
        placing = {"offset": (u, v), "rotation": angle, "scale": (math.hypot(a, c), b * sin + d * cos)}
        info["extensions"] = {builder.using(TRANSFORM): placing}
    return info
