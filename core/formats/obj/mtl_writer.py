"""Shaders as an MTL library, with its images beside it."""

from collections.abc import Iterator, Mapping

import numpy as np

from deltaview.core.formats.common.flattening import image_beside
from deltaview.core.formats.common.writing import Writing
from deltaview.geometry.colors import to_linear, to_srgb
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import PBR

_NUMBERS = {"roughness": "Pr", "metallic": "Pm", "clearcoat": "Pc", "clearcoat_roughness": "Pcr"}
_MAPS = {
    "color_map": ("map_Kd",),
    "emissive_map": ("map_Ke",),
    "normal_map": ("map_Bump -bm {s.normal_scale}", "norm"),
    "bump_map": ("map_Bump -imfchan r -bm {s.bump_scale}",),
    "metallic_roughness_map": (
        "map_Pr -imfchan g -mm 0 {s.roughness}",
        "map_Pm -imfchan b -mm 0 {s.metallic}",
    ),
}
"""The statements for each map. `norm` has no strength, and many programs read normals only as a bump."""
_OTHERS = ("color", "opacity", "emissive", "emissive_strength", "normal_scale", "bump_scale")


def write_library(writing: Writing, library: str, names: Mapping[Shader | None, str]) -> None:
    with writing.create(library) as file:
        images: dict[object, str] = {}
        for shader, name in names.items():
            lines = [*_numbers(writing, shader), *_maps(writing, shader, images)] if shader else []
            file.write("\n".join([f"newmtl {name}", *lines, "\n"]).encode())


def _numbers(writing: Writing, shader: Shader) -> Iterator[str]:
    red, green, blue, alpha = shader.color
    translucent = alpha * shader.opacity < 1 or bool(shader.color_map and shader.color_map.texels.translucent)
    as_a_reader_will = shader.alpha_mode == ("blend" if translucent else "opaque")
    matte = not isinstance(shader, PBR) or (shader.specular, shader.roughness) == (0, 1)
    writing.keep(
        shader, {*_NUMBERS, *_MAPS, *_OTHERS, *["alpha_mode"] * as_a_reader_will, *["specular"] * matte}
    )
    yield from (f"Kd {red} {green} {blue}", f"d {alpha * shader.opacity}")
    if matte:
        yield from ("Ks 0 0 0", "illum 1")
    if not isinstance(shader, PBR):
        return
    numbers = {name: keyword for name, keyword in _NUMBERS.items() if not (matte and name == "roughness")}
    yield from (f"{keyword} {getattr(shader, name)}" for name, keyword in numbers.items())
    yield f"Ns {min(2 / max(shader.roughness, 0.1) ** 4 - 2, 1000):g}"
    glow = to_srgb(to_linear(np.array(shader.emissive)) * max(shader.emissive_strength, 0))
    yield "Ke {:.9g} {:.9g} {:.9g}".format(*glow)


def _maps(writing: Writing, shader: Shader, images: dict[object, str]) -> Iterator[str]:
    for name, statements in _MAPS.items():
        if not (texture := getattr(shader, name, None)) or (
            name == "emissive_map" and not any(shader.emissive)
        ):
            continue
        x, skew, u, other_skew, y, v = texture.transform
        if texture.uv != "uv" or skew or other_skew:
            writing.leave_out(f"the {name}, which is turned or reads uv1")
            continue
        if name == "normal_map" and shader.bump_map:
            writing.keep(shader, {*dir(shader)} - {"normal_scale"})
            statements = statements[1:]
        options = "" if (x, y, u, v) == (1, 1, 0, 0) else f"-s {x} {y} 1 -o {u} {1 - y - v} 0 "
        options += "-clamp on " if texture.sampling.wrap_u == "clamp" else ""
        file = image_beside(writing, texture, name, images, wraps=("repeat", "clamp"))
        yield from (f"{statement.format(s=shader)} {options}{file}" for statement in statements)
