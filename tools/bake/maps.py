"""A baked map, and putting it in a file or on its object."""

import copy
from dataclasses import dataclass

import numpy as np

from deltaview.core.image_files import EXR, write_picture
from deltaview.core.scene.object import Object
from deltaview.errors import InvalidTypeError
from deltaview.files import PathLike, as_path
from deltaview.geometry.arrays import Array
from deltaview.geometry.colors import to_srgb
from deltaview.geometry.rules import UV1_AXES
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import Unlit
from deltaview.shaders.texture import Texture
from deltaview.tools.bake.kinds import MapKind, is_material


@dataclass(frozen=True, slots=True, eq=False)
class Map:
    pixels: Array
    """(H, W, C) float32, linear, top row first."""
    uv: str
    """The UV set that it was baked in."""
    kind: MapKind
    span: Array | None
    """For lengths and positions: the values that become black and white in 8 bits."""
    texels: int
    """How many were shaded. The others are padding."""

    def save(self, path: PathLike) -> None:
        """EXR holds the values themselves. PNG holds light as sRGB, and the other kinds as data."""
        is_exr = as_path(path).suffix.lower() == EXR
        write_picture(path, self.eight_bits(), {"linear": _three(self.pixels)} if is_exr else {})

    def eight_bits(self) -> Array:
        """(H, W, 4) uint8."""
        values = self.pixels[..., :3]
        if self.span is not None:
            least, greatest = self.span
            values = (values - least) / np.where(greatest > least, greatest - least, 1)
        rgba = np.ones((*values.shape[:2], 4), np.float32)
        rgba[..., :3] = to_srgb(values.clip(0, 1)) if self.kind.is_light else values
        if self.pixels.shape[2] == 4:
            rgba[..., 3] = self.pixels[..., 3]
        return np.asarray(np.rint(rgba.clip(0, 1) * 255), np.uint8)

    def apply(self, obj: Object) -> None:
        """Show it on `obj`: as a map of its material if that has a place for it, and else in place of that.

        Other objects may share the material, so this one gets a copy.
        """
        if not isinstance(obj, Object):
            raise InvalidTypeError(f"a map is applied to an object that scene.add returned, not {obj!r}")
        overlays = [shader for shader in obj.shaders if not is_material(shader)]
        materials = [shader for shader in obj.shaders if is_material(shader)]
        parameter = self.kind.parameter
        if parameter and any(hasattr(shader, parameter) for shader in materials):
            materials = [
                self._on(obj, shader, parameter) if hasattr(shader, parameter) else shader
                for shader in materials
            ]
        else:
            materials = [Unlit(color_map=self._texture(self.eight_bits()))]
        obj.shaders = [*materials, *overlays]

    def _on(self, obj: Object, material: Shader, parameter: str) -> Shader:
        material = copy.copy(material)
        if self.kind.is_light:  # scaled to fit in 8 bits, should it be saved
            material.light_map_intensity = peak = max(float(self.pixels.max()), 1.0)
            material.light_map = self._texture(self.pixels / peak)
        elif parameter == "normal_map":
            material.normal_map, material.normal_scale = self._texture(self.eight_bits()), 1.0
            follow_uv_set(material, obj, self.uv)
        else:
            material.occlusion_map, material.occlusion_strength = self._texture(self.eight_bits()), 1.0
        return material

    def _texture(self, image: Array) -> Texture:
        return Texture(image, wrap="clamp", uv=self.uv)


def follow_uv_set(shader: Shader, obj: Object, uv: str) -> None:
    """Feed `shader` the tangents of a normal map in `uv`. As in glTF, supplied ones come first."""
    derived = uv == "uv1" and "tangent" not in (obj.geometry or ())
    shader.feed(**{name: other if derived else name for name, other in UV1_AXES.items()})


def _three(pixels: Array) -> Array:
    return np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3))
