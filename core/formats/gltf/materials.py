"""glTF's materials and textures as parameters of `PBR`."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from deltaview.core.formats.common.images import decoded
from deltaview.core.formats.common.materials import FileMaterial, UnsupportedError, fraction, srgb
from deltaview.core.formats.common.texels import TextureChannel, packed
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.asset import (
    BASISU,
    EXTENSIONS,
    IMAGE_FORMATS,
    LIGHTMAP,
    SPECULAR_GLOSSINESS,
    TRANSFORM,
    UNLIT,
    Asset,
    extension,
    item,
    typed,
)
from deltaview.shaders.texture import Texture

CORE, BASE = "", "pbrMetallicRoughness"
_KHR = "KHR_materials_"
_MIRROR_IOR = 1000.0
_WHITE, _BLACK = (1.0, 1.0, 1.0), (0.0, 0.0, 0.0)


class Factor(NamedTuple):
    section: str
    key: str
    default: float | tuple[float, ...]
    """Colours are tuples."""
    bounded: bool = True


class TextureSlot(NamedTuple):
    section: str
    key: str
    """Empty where the section itself is the reference."""
    amount: tuple[str, str] | None = None
    """The field of the texture's reference that weighs it, and the parameter that this becomes."""


FACTORS = {
    "color": Factor(BASE, "baseColorFactor", (*_WHITE, 1.0)),
    "metallic": Factor(BASE, "metallicFactor", 1.0),
    "roughness": Factor(BASE, "roughnessFactor", 1.0),
    "emissive": Factor(CORE, "emissiveFactor", _BLACK),
    "emissive_strength": Factor(_KHR + "emissive_strength", "emissiveStrength", 1.0, bounded=False),
    "clearcoat": Factor(_KHR + "clearcoat", "clearcoatFactor", 0.0),
    "clearcoat_roughness": Factor(_KHR + "clearcoat", "clearcoatRoughnessFactor", 0.0),
    "sheen_color": Factor(_KHR + "sheen", "sheenColorFactor", _BLACK),
    "sheen_roughness": Factor(_KHR + "sheen", "sheenRoughnessFactor", 0.0),
    "specular": Factor(_KHR + "specular", "specularFactor", 1.0),
    "specular_color": Factor(_KHR + "specular", "specularColorFactor", _WHITE),
    "ior": Factor(_KHR + "ior", "ior", 1.5, bounded=False),
    "transmission": Factor(_KHR + "transmission", "transmissionFactor", 0.0),
}
MAPS = {
    "color_map": TextureSlot(BASE, "baseColorTexture"),
    "metallic_roughness_map": TextureSlot(BASE, "metallicRoughnessTexture"),
    "normal_map": TextureSlot(CORE, "normalTexture", ("scale", "normal_scale")),
    "occlusion_map": TextureSlot(CORE, "occlusionTexture", ("strength", "occlusion_strength")),
    "emissive_map": TextureSlot(CORE, "emissiveTexture"),
    "light_map": TextureSlot(LIGHTMAP, "", ("intensity", "light_map_intensity")),
    "clearcoat_map": TextureSlot(_KHR + "clearcoat", "clearcoatTexture"),
    "clearcoat_roughness_map": TextureSlot(_KHR + "clearcoat", "clearcoatRoughnessTexture"),
    "clearcoat_normal_map": TextureSlot(
        _KHR + "clearcoat", "clearcoatNormalTexture", ("scale", "clearcoat_normal_scale")
    ),
    "sheen_color_map": TextureSlot(_KHR + "sheen", "sheenColorTexture"),
    "sheen_roughness_map": TextureSlot(_KHR + "sheen", "sheenRoughnessTexture"),
    "specular_map": TextureSlot(_KHR + "specular", "specularTexture"),
    "specular_color_map": TextureSlot(_KHR + "specular", "specularColorTexture"),
    "transmission_map": TextureSlot(_KHR + "transmission", "transmissionTexture"),
}


class GltfMaterial(NamedTuple):
    material: FileMaterial
    uv_sets: tuple[int, ...]
    """The `TEXCOORD` sets that must become `uv` and `uv1`."""


class GltfMaterials:
    def __init__(self, asset: Asset) -> None:
        self._asset = asset
        self._materials: dict[int | None, GltfMaterial] = {}

    def __getitem__(self, index: int | None) -> GltfMaterial:
        if index not in self._materials:
            sources = self._asset.document.materials
            source = schema.Material() if index is None else item(sources, index, "material")
            self._materials[index] = self._read(source, repr(source.name) if source.name else str(index))
        return self._materials[index]

    def _read(self, source: schema.Material, name: str) -> GltfMaterial:
        sections, uv_sets = _sections(source), (0, 1)
        with FileMaterial(self._asset.reading, name) as material:
            material.unlit = UNLIT in source.extensions
            for unknown in sorted(source.extensions.keys() - EXTENSIONS):
                material.warn(f"is drawn without {unknown}, which is not supported")
            parameters = material.parameters
            parameters |= _factors(sections)
            parameters["side"] = "both" if source.double_sided else "front"
            parameters["alpha_mode"] = source.alpha_mode.lower()
            if source.alpha_mode == "MASK":
                parameters["alpha_cutoff"] = fraction(source.alpha_cutoff)
                parameters["opacity"] = float(source.alpha_cutoff <= 1)  # no alpha reaches a higher one
            references = dict(_references(sections))
            uv_sets = _uv_sets(references)
            for parameter, info in references.items():
                parameters[parameter] = self._texture(material, info, uv_sets)
                if amount := MAPS[parameter].amount:
                    weight = getattr(info, amount[0])
                    parameters[amount[1]] = fraction(weight) if amount[0] == "strength" else weight
            if SPECULAR_GLOSSINESS in sections:
                _roughness_from_alpha(parameters)
        return GltfMaterial(material, uv_sets)

    def _texture(
        self, material: FileMaterial, info: schema.TextureInfo, uv_sets: tuple[int, ...]
    ) -> Texture | None:
        document = self._asset.document
        index = self._image_index(info)
        if index is None:
            raise UnsupportedError(f"texture {info.index} has no image in a supported format")
        image = material.usable(self._images.get(self._label(index)), self._label(index))
        chosen = document.textures[info.index].sampler
        sampler = schema.Sampler() if chosen is None else item(document.samplers, chosen, "sampler")
        placing = extension(info, TRANSFORM, schema.TextureTransform) or schema.TextureTransform()
        if not math.isfinite(placing.rotation):
            raise UnsupportedError(f"texture {info.index} is rotated by {placing.rotation}")
        (x, y), cos, sin = placing.scale, math.cos(placing.rotation), math.sin(placing.rotation)
        return image and Texture(
            image,
            wrap=(schema.WRAPS[sampler.wrap_s], schema.WRAPS[sampler.wrap_t]),
            filter="nearest" if sampler.mag_filter == schema.NEAREST else "linear",
            mipmaps=sampler.min_filter not in (schema.NEAREST, schema.LINEAR),
            uv=("uv", "uv1")[uv_sets.index(_uv_set(info))],
            transform=(x * cos, y * sin, placing.offset[0], -x * sin, y * cos, placing.offset[1]),
        )

    def _image_index(self, info: schema.TextureInfo) -> int | None:
        texture = item(self._asset.document.textures, info.index, "texture")
        # A fallback for KTX2 needs no extra, and has lost less.
        formats = [name for name in IMAGE_FORMATS if name != BASISU or texture.source is None]
        return next(
            filter(None, (extension(texture, name, schema.Texture) for name in formats)), texture
        ).source

    def _label(self, index: int) -> str:
        uri = item(self._asset.document.images, index, "image").uri
        return repr(uri) if uri and uri[:5].lower() != "data:" else f"#{index}"

    @cached_property
    def _images(self) -> dict[str, Texture | str]:
        asset, encoded = self._asset, {}
        infos = [info for source in asset.document.materials for _, info in _references(_sections(source))]
        for index in dict.fromkeys(map(self._image_index, infos)):
            if index is not None:
                image = item(asset.document.images, index, "image")
                view = image.buffer_view
                data = asset.resource(image.uri or "") if view is None else asset.view(view)
                if data is not None:
                    encoded[self._label(index)] = data
        return decoded(asset.reading, encoded)


def _sections(source: schema.Material) -> dict[str, dict[str, Any]]:
    if UNLIT in source.extensions:  # the rest is a fallback for viewers without the extension
        base = source.pbr_metallic_roughness
        return {BASE: {key: value for key, value in base.items() if key.startswith("baseColor")}}
    core = msgspec.to_builtins(source)
    sections = {**source.extensions, CORE: core, BASE: source.pbr_metallic_roughness}
    if glossy := extension(source, SPECULAR_GLOSSINESS, schema.SpecularGlossiness):
        # A dielectric of so high an index reflects all light, so its specular colour is its reflectance.
        sections[_KHR + "ior"] = {"ior": _MIRROR_IOR}
        sections[_KHR + "specular"] = {
            "specularColorFactor": glossy.specular_factor,
            "specularColorTexture": glossy.specular_glossiness_texture,
        }
        sections[BASE] = {
            "baseColorFactor": glossy.diffuse_factor,
            "baseColorTexture": glossy.diffuse_texture,
            "metallicFactor": 0.0,
            "roughnessFactor": 1 - glossy.glossiness_factor,
        }
    return sections


def _roughness_from_alpha(parameters: dict[str, Any]) -> None:
    """The alpha of a specular-glossiness texture multiplies the glossiness."""
    if (texture := parameters.get("specular_color_map")) and texture.texels.translucent:
        roughness = TextureChannel(texture, 3, scale=parameters["roughness"] - 1, bias=1.0)
        parameters |= {"roughness": 1.0, "metallic_roughness_map": packed([None, roughness, None, None])}


def _factors(sections: dict[str, dict[str, Any]]) -> Iterator[tuple[str, Any]]:
    for parameter, (section, key, default, bounded) in FACTORS.items():
        if section in sections:
            value = sections[section].get(key, default)
            if isinstance(default, tuple):
                kind: Any = schema.Vector3 if len(default) == 3 else schema.Vector4
                yield parameter, srgb(typed(value, kind, key))
            else:
                number = typed(value, float, key)
                yield parameter, fraction(number) if bounded else number


def _references(sections: dict[str, dict[str, Any]]) -> Iterator[tuple[str, schema.TextureInfo]]:
    for parameter, (section, key, _) in MAPS.items():
        if (reference := sections.get(section, {}).get(key) if key else sections.get(section)) is not None:
            yield parameter, typed(reference, schema.TextureInfo, key or section)


def _uv_set(info: schema.TextureInfo) -> int:
    placing = extension(info, TRANSFORM, schema.TextureTransform)
    return info.tex_coord if placing is None or placing.tex_coord is None else placing.tex_coord


def _uv_sets(references: dict[str, schema.TextureInfo]) -> tuple[int, int]:
    """The normal map's set comes first, because tangents are derived from `uv`."""
    used = {_uv_set(info) for info in references.values()}
    if len(used) > 2:
        raise UnsupportedError(f"its textures use {len(used)} UV sets, but a shader can read 2")
    leading = [_uv_set(references["normal_map"])] if "normal_map" in references else []
    first, second, *_ = dict.fromkeys([*leading, *(() if used <= {0, 1} else sorted(used)), 0, 1])
    return first, second
