"""A scene's materials, textures and lights as passes get them. Each lasts from export to export."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

import deltaview as dv
from deltaview.tools.host import events, metadata
from deltaview.tools.host.documents import ProtocolError, blank
from deltaview.tools.host.matching import predecessors
from deltaview.tools.host.scenefile import SceneFile

_DEFAULT = metadata.MaterialRecord("__feather_default_material", base_color=(0.8, 0.8, 0.8, 1))
_FALLBACK = metadata.MaterialRecord("fallback", base_color=(1, 0, 1, 1), roughness=1)
_LIGHT_KINDS = {"SUN": 0, "POINT": 1, "SPOT": 2, "AREA": 3}
_UNKNOWN_LIGHT = 4
_PLAIN_VALUES = (
    *("metallic", "roughness", "ior", "diffuse_roughness", "transmission_weight", "sheen_weight"),
    *("sheen_color", "clearcoat_weight", "clearcoat_roughness", "emission_color"),
)


@dataclass(eq=False, slots=True)
class SceneMaterial:
    """`values` has the protocol's keys in snake case, and `base_color_texture`: a `dv.Texture` or `None`."""

    id: str
    name: str
    values: dict[str, Any]


@dataclass(eq=False, slots=True)
class _SceneTexture:
    id: str
    content: tuple[bytes, int]
    size: tuple[int, int]
    texture: dv.Texture = field(init=False)


class SceneMaterials:
    def __init__(self) -> None:
        self.all: list[SceneMaterial] = []
        """The file's, and then the default material."""
        self.diagnostics: list[events.Value] = []
        self._images: list[_SceneTexture] = []
        self._made_from: object = None

    @property
    def textures(self) -> dict[str, dv.Texture]:
        return {image.id: image.texture for image in self._images}

    def update(self, file: SceneFile) -> None:
        scene = file.metadata
        images = [(texture.texture_id, texture.width) for texture in scene.textures]
        source = scene.schema_version, scene.materials, images, file.textures
        if source == self._made_from:
            return
        self._made_from = None
        self._update_images(file)
        textures, new, self.diagnostics = self.textures, [], []
        for given in file.metadata.materials:
            if reason := _unsupported(given, file.metadata.schema_version, textures):
                self.diagnostics.append(events.fallback(given, reason))
            new.append(
                SceneMaterial(
                    given.material_id, given.name or "", _values(_FALLBACK if reason else given, textures)
                )
            )
        new.append(SceneMaterial(_DEFAULT.material_id, "", _values(_DEFAULT, textures)))
        found = predecessors(
            new,
            self.all,
            lambda m: (m.id, *m.values.values()),
            lambda m: (*m.values.values(),),
            lambda m: m.id,
            lambda m: 0,
        )
        for place, index in enumerate(found):
            if index is not None:
                kept, material = self.all[index], new[place]
                kept.id, kept.name, kept.values = material.id, material.name, material.values
                new[place] = kept
        self.all, self._made_from = new, source

    def _update_images(self, file: SceneFile) -> None:
        given = file.metadata.textures
        new = [
            _SceneTexture(texture.texture_id, (digest, texture.width), (texture.width, texture.height))
            for texture, digest in zip(given, file.textures, strict=True)
        ]
        found = predecessors(
            new, self._images, lambda i: i.content, lambda i: (i.size, i.id), lambda i: i.size
        )
        for image, texture, index in zip(new, given, found, strict=True):
            pixels = file.array(texture.pixels)
            if index is None:
                image.texture = dv.Texture(pixels, mipmaps=False)
                continue
            image.texture = self._images[index].texture
            if image.content != self._images[index].content:
                _repaint(image.texture, pixels)
        self._images = new


def _unsupported(material: metadata.MaterialRecord, version: int, textures: Container[str]) -> str:
    """Why a material is drawn in magenta; empty if it is not."""
    status = material.graph_status or ("supported" if version == 1 else "")
    if status.lower() != "supported":
        return material.diagnostic or f"material {material.material_id!r} has the graphStatus {status!r}"
    texture = material.base_color_texture_id
    if not blank(texture) and texture not in textures:
        return f"RESOURCE_BINDING_ERROR: the scene has no texture {texture!r}"
    if material.material_expression is not None:
        return "MATERIAL_EXPRESSION_UNSUPPORTED: this host does not evaluate material expressions"
    return ""


def check_materials(scene: metadata.Metadata) -> None:
    textures = {texture.texture_id for texture in scene.textures}
    for material in scene.materials:
        for name in ("metallic", "roughness", "alpha"):
            value = material.opacity if name == "alpha" else getattr(material, name)
            if not (0 <= value <= 1 or _unsupported(material, scene.schema_version, textures)):
                raise ProtocolError(f"{name} of material {material.material_id!r} is {value}, outside [0, 1]")


def _values(material: metadata.MaterialRecord, textures: dict[str, dv.Texture]) -> dict[str, Any]:
    return {name: getattr(material, name) for name in _PLAIN_VALUES} | {
        "base_color": material.color,
        "alpha": material.opacity,
        "base_color_texture": textures.get(material.base_color_texture_id or ""),
    }


WHITE = _values(replace(_DEFAULT, roughness=1), {})
"""What the white view gives every surface."""


def _repaint(texture: dv.Texture, pixels: NDArray[np.uint8]) -> None:
    """Upload the rectangle around what differs."""
    differs = (texture.pixels.view(np.uint32) != pixels.view(np.uint32))[..., 0]
    rows, columns = np.flatnonzero(differs.any(axis=1)), np.flatnonzero(differs.any(axis=0))
    if len(rows):
        texture.edit(columns[0], rows[0], pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])


class SceneLights:
    """`texture` has a row of four texels for each light; docs/host.md lists their contents."""

    def __init__(self) -> None:
        self.all: tuple[metadata.LightRecord, ...] = ()
        self.texture = dv.Texture(np.zeros((1, 4, 4), np.float32), filter="nearest", mipmaps=False)

    def update(self, lights: tuple[metadata.LightRecord, ...]) -> None:
        if lights and lights != self.all:
            self.texture.pixels = np.array([_row(light) for light in lights], np.float32)
        self.all = lights


def _row(light: metadata.LightRecord) -> list[tuple[float, ...]]:
    matrix = light.matrix_world
    direction = np.array(light.direction or [-value for value in matrix[2:11:4]])
    length = np.linalg.norm(direction)
    return [
        (*(light.position or matrix[3:12:4]), _LIGHT_KINDS.get(light.type or "", _UNKNOWN_LIGHT)),
        (*(direction / length if length > 1e-8 else (0, 0, -1)), light.energy),
        (*light.color, light.radius),
        (light.spot_size, light.spot_blend, light.area_size, light.area_size_y),
    ]
