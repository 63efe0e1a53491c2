"""Shaders as glTF materials, by the same tables that read them."""

import math
from typing import Any

import numpy as np

from deltaview.core.formats.common.writing import Writing
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.asset import TRANSFORM, UNLIT, typed
from deltaview.core.formats.gltf.builder import DocumentBuilder, appended
from deltaview.core.formats.gltf.materials import BASE, CORE, FACTORS, MAPS
from deltaview.geometry.colors import to_linear
from deltaview.shaders.description import describe
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import PBR, Lambert, Unlit
from deltaview.shaders.texture import Texture

_WRAPS: dict[str, Any] = {name: code for code, name in schema.WRAPS.items()}
_TRILINEAR = 9987
_KEPT = {*FACTORS, *MAPS, *(slot.amount[1] for slot in MAPS.values() if slot.amount)}
_KEPT |= {"opacity", "alpha_mode", "alpha_cutoff"}
_STRENGTHS = {"emissive_map": "emissive_strength", "light_map": "light_map_intensity"}


def add_material(
    builder: DocumentBuilder, writing: Writing, shader: Shader, translucent_stream: bool, uv_sets: int
) -> int:
    """For primitives that have so many UV sets."""
    sections: dict[str, dict[str, Any]] = {CORE: {}, BASE: {}}
    values = _values(writing, shader)
    for parameter, (section, key, amount) in MAPS.items():
        texture = values.get(parameter)
        if texture and int(texture.uv == "uv1") >= uv_sets:
            writing.leave_out(f"the {parameter} where there are no UVs")
        elif texture:
            peak = 1.0
            if parameter in _STRENGTHS and texture.pixels.dtype != np.uint8:  # 8 bits go up to 1
                peak = float(
                    texture.pixels[..., :3].max(initial=1, where=np.isfinite(texture.pixels[..., :3]))
                )
                values[_STRENGTHS[parameter]] = values.get(_STRENGTHS[parameter], 1.0) * peak
            is_color = parameter.endswith(("color_map", "emissive_map", "light_map"))
            info = _reference(builder, writing, texture, is_color, 1 / peak)
            info |= {amount[0]: values.get(amount[1], 1.0)} if amount else {}
            sections.setdefault(section, {}).update({key: info} if key else info)
    for parameter, (section, key, default, _) in FACTORS.items():
        value = values.get(parameter)
        if value is not None and (section == BASE or np.abs(np.subtract(value, default)).max() > 1e-6):
            sections.setdefault(section, {})[key] = np.asarray(value).tolist()
    if isinstance(shader, Unlit):
        sections[UNLIT] = {}
    mode, core, base = shader.alpha_mode, sections.pop(CORE), sections.pop(BASE)
    if mode == "auto":
        holes = "baseColorTexture" in base and shader.color_map.texels.translucent
        mode = "blend" if base["baseColorFactor"][3] < 1 or holes or translucent_stream else "opaque"
    if mode == "mask":
        core["alphaCutoff"] = shader.alpha_cutoff
    core |= {BASE: base, "alphaMode": mode.upper(), "doubleSided": shader.side != "front"}
    core["extensions"] = {builder.using(name): section for name, section in sections.items()}
    return appended(builder.document.materials, typed(core, schema.Material, "a material"))


def _values(writing: Writing, shader: Shader) -> dict[str, Any]:
    """What is set, with colours in linear light and within glTF's ranges. Other defaults are glTF's own."""
    writing.keep(shader, _KEPT if shader.side == "back" else _KEPT | {"side"})
    values: dict[str, Any] = {"color": shader.color, "metallic": 0.0}
    values |= {"specular": 0.0} if isinstance(shader, Lambert) else {}
    values |= {"roughness": shader.roughness} if isinstance(shader, PBR) else {}
    values |= describe(shader).values
    for name in [name for name in FACTORS if isinstance(values.get(name), tuple)]:
        values[name] = np.array([*to_linear(np.array(values[name][:3])), *values[name][3:]])
    values["color"][3] *= shader.opacity
    peak = max(np.max(values.get("emissive", 0)), 1.0)
    values["emissive"] = values.get("emissive", np.zeros(3)) / peak
    values["emissive_strength"] = max(values.get("emissive_strength", 1.0), 0) * peak
    if 0 < values.get("ior", 1) < 1:
        writing.leave_out("an ior below 1")
        values["ior"] = 1.0
    bounded = [name for name in ("color", "sheen_color") if name in values]
    return values | {name: writing.unit(values[name], "colours") for name in bounded}


def _reference(
    builder: DocumentBuilder, writing: Writing, texture: Texture, color: bool, gain: float
) -> dict[str, Any]:
    writing.keep(texture, ("pixels", "uv", "transform", "wrap", "filter", "mipmaps"))
    document, sampling = builder.document, texture.sampling
    nearest = schema.NEAREST if sampling.filter == "nearest" else schema.LINEAR
    sampler = schema.Sampler(
        nearest, _TRILINEAR if sampling.mipmaps else nearest, _WRAPS[sampling.wrap_u], _WRAPS[sampling.wrap_v]
    )
    source = builder.once(
        (texture.texels, color and texture.pixels.dtype != np.uint8, gain),
        lambda: appended(
            document.images, schema.Image(None, builder.view(writing.png(texture, color, gain)), "image/png")
        ),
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
