"""Shading networks as parameters of `PBR`: UsdPreviewSurface exactly, and other surfaces roughly."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Ar, Sdf, UsdShade

from deltaview.core.formats.common.images import decoded, seems_srgb
from deltaview.core.formats.common.materials import FileMaterial, UnsupportedError, fraction, srgb
from deltaview.core.formats.common.reading import Bytes, Reading
from deltaview.core.formats.common.texels import TextureChannel, bordered, packed, tiled
from deltaview.core.formats.usd import surfaces
from deltaview.core.formats.usd.gprims import PrimvarBindings
from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import Array, as_floats
from deltaview.geometry.colors import to_linear, to_srgb
from deltaview.shaders.texture import Texture

Images = dict[str, tuple[Texture | str | None, bool]]
"""By path: what `decoded` gave, or `None` for a missing file; and whether the image seems to be sRGB."""

_SCALARS = {
    "metallic": ("metallic", 0.0, "metallic_roughness_map", 2),
    "roughness": ("roughness", 0.5, "metallic_roughness_map", 1),
    "occlusion": ("occlusion_strength", 1.0, "occlusion_map", 0),
    "opacity": ("opacity", 1.0, "color_map", 3),
    "clearcoat": ("clearcoat", 0.0, "clearcoat_map", 0),
    "clearcoatRoughness": ("clearcoat_roughness", 0.01, "clearcoat_roughness_map", 1),
}
"""Each input's parameter, its default, and the map and channel that a texture on it goes to."""
_COLORS = {"diffuseColor": ("color", 0.18), "emissiveColor": ("emissive", 0.0)}
_WRAPS = {"mirror": "mirror", "clamp": "clamp", "black": "clamp"}
_FLIP = np.array([[1, 0, 0], [0, -1, 1], [0, 0, 1]])


class UsdMaterial:
    """A USD material, or with `None` the material of a gprim that has none."""

    def __init__(self, reading: Reading, source: Any, time: float, images: Images) -> None:
        self.bindings = PrimvarBindings(None, None) if source else PrimvarBindings()
        self.sources = set()
        """The paths of the prims that it was read from, or would be if they existed."""
        self._reading, self._time, self._images = reading, time, images
        self._black: dict[Texture, list[bool]] = {}
        """Whether u and v have the wrap `black`."""
        self._is_srgb: dict[Texture, bool] = {}
        with FileMaterial(reading, str(source.GetPath()) if source else "") as self.surface:
            if source:
                self.sources.add(source.GetPath())
                try:
                    self._fill(source)
                except (InvalidValueError, InvalidTypeError) as error:
                    raise UnsupportedError(str(error)) from error

    @property
    def structure(self) -> tuple[object, ...]:
        """What its gprims depend on. Whether it is opaque decides how back-to-back faces are drawn."""
        return self.bindings, self.sources, self.surface.parameters.get("opacity", 1) == 1

    def _fill(self, source: Any) -> None:
        outputs = [found for each in source.GetSurfaceOutputs() for found in self._producers(each)]
        shaders = [UsdShade.Shader(output.GetPrim()) for output in outputs]
        if previews := [shader for shader in shaders if _kind(shader) == "UsdPreviewSurface"]:
            self._preview_surface(min(previews, key=lambda shader: shader.GetShaderId().startswith("ND_")))
        elif any(map(self._other_surface, shaders)):
            self._reading.warn(
                "materials without a UsdPreviewSurface are approximated from their plain inputs"
            )
        else:
            self.bindings = PrimvarBindings()
            self.surface.warn(
                "is drawn in the displayColor: it has no UsdPreviewSurface, and no plain colour"
            )

    def _other_surface(self, shader: Any) -> bool:
        """Read an MDL or MaterialX surface, and say whether its colour was found."""

        def plain(names: Iterable[str], count: int = 1) -> Array | None:
            for name in names:
                value, switch = self._value(shader, name), surfaces.SWITCHES.get(name)
                numbers = np.ravel(value)
                if (
                    numbers.dtype.kind in "fiub"
                    and numbers.size
                    and (not switch or self._value(shader, switch))
                ):
                    return np.resize(numbers, count).astype(float)
            return None

        parameters = self.surface.parameters
        for parameter, names in surfaces.FRACTIONS.items():
            if (value := plain(names)) is not None:
                parameters[parameter] = fraction(value[0])
        if (ior := plain(surfaces.IOR)) is not None:
            parameters["ior"] = max(ior[0], 1.0)
        if "glass" in str(shader.GetSourceAsset("mdl")).lower():
            parameters |= {"transmission": 1.0, "roughness": parameters.get("roughness", 0.0)}
        glow, weight = plain(surfaces.EMISSION, 3), plain(surfaces.EMISSION_WEIGHTS)
        if weight is not None:
            parameters["emissive"] = srgb(
                (min(weight[0], 1) * (np.ones(3) if glow is None else glow)).tolist()
            )
        color, texture = plain(surfaces.COLOR, 3), self._color_image(shader)
        if texture:
            color, parameters["color_map"] = np.ones(3), texture
            self.bindings = self.bindings._replace(textured=True)
        if color is None:
            return "transmission" in parameters and parameters["transmission"] > 0
        tints = [tint for name in surfaces.COLOR_WEIGHTS if (tint := plain([name], 3)) is not None]
        parameters["color"] = srgb(np.prod([color, *tints], axis=0).tolist())
        return True

    def _color_image(self, shader: Any) -> Texture | None:
        """An image that is an input of the surface, or the `file` of the node that feeds its colour."""
        files = [self._value(shader, name) for name in surfaces.COLOR_FILE]
        files += [
            self._value(node, "file") for name in surfaces.COLOR if (node := self._upstream(shader, name)[0])
        ]
        for asset in files:
            if isinstance(asset, Sdf.AssetPath) and asset.path:
                image = self._image(asset)[0]
                image = self.surface.usable(None if isinstance(image, str) else image, repr(asset.path))
                return image and packed([*(TextureChannel(image, n) for n in range(3)), None])
        return None

    def _preview_surface(self, surface: Any) -> None:
        parameters, maps = self.surface.parameters, dict[str, list[TextureChannel | None]]()
        for name, (parameter, default) in _COLORS.items():
            node, output = self._upstream(surface, name)
            color = (1.0,) * 3 if node else self._numbers(surface, name, (default,) * 3)
            if node and _kind(node) != "UsdUVTexture" and name == "diffuseColor":
                self.bindings = self.bindings._replace(color=self._primvar(node))
            elif node and (texture := self._texture(node)):
                color = self._numbers(node, "scale", (1.0,) * 4)[:3]
                if any(self._numbers(node, "bias", (0.0,) * 4)[:3]):
                    self.surface.warn(f"is drawn without the bias of its {name}")
                channels = range(3) if len(output) > 1 else ["rgba".find(output)] * 3
                maps[f"{parameter}_map"] = self._color_channels(texture, channels)
            elif node:
                color = self._numbers(node, "fallback", (default,) * 4)[:3]
            parameters[parameter] = srgb(color)
        for name, (parameter, default, slot, place) in _SCALARS.items():
            node, output = self._upstream(surface, name)
            value = default if node else fraction(self._numbers(surface, name, (default,))[0])
            if node and _kind(node) != "UsdUVTexture" and name == "opacity":
                self.bindings = self.bindings._replace(opacity=self._primvar(node))
            elif node and (texture := self._texture(node)):
                maps.setdefault(slot, [None] * 4)[place], value = (
                    self._channel(node, texture, "rgba".find(output[0])),
                    1.0,
                )
            parameters[parameter] = value
        if (node := self._upstream(surface, "normal")[0]) and (texture := self._texture(node)):
            signs = np.sign(
                self._numbers(node, "scale", (1.0,) * 4)
            ).tolist()  # its size only unpacks the normal
            maps["normal_map"] = [
                *(TextureChannel(texture, n, signs[n], float(signs[n] < 0)) for n in range(3)),
                None,
            ]
        parameters |= {slot: self._packed(slot, channels) for slot, channels in maps.items()}
        ior = parameters["ior"] = max(self._numbers(surface, "ior", (1.5,))[0], 1.0)
        if parameters["clearcoat"]:
            parameters["clearcoat_normal_map"] = parameters.get("normal_map")
        if threshold := self._numbers(surface, "opacityThreshold", (0.0,))[0]:
            parameters |= {"alpha_mode": "mask", "alpha_cutoff": fraction(threshold)}
        if self._upstream(surface, "displacement")[0] or self._numbers(surface, "displacement", (0.0,))[0]:
            self.surface.warn("is drawn without its displacement")
        if self._numbers(surface, "useSpecularWorkflow", (0,))[0]:
            self._specular_workflow(surface, max(((ior - 1) / (ior + 1)) ** 2, 0.01))

    def _packed(self, slot: str, channels: list[TextureChannel | None]) -> Texture:
        """Where the wrap is `black`, a channel reads zero, to which its bias is added. That is no normal."""
        texture, axes = packed(channels), self._black[next(filter(None, channels)).texture]
        outside = [channel.bias if channel else 1.0 for channel in channels]
        return bordered(texture, axes, outside) if any(axes) and slot != "normal_map" else texture

    def _specular_workflow(self, surface: Any, reflectance: float) -> None:
        """`specularColor` is the reflectance head on, where `specular_color` multiplies that of the `ior`."""
        node = self._upstream(surface, "specularColor")[0]
        texture = self._texture(node) if node else None
        color = (
            self._numbers(node, "scale", (1.0,) * 4)
            if node
            else self._numbers(surface, "specularColor", (0.0,) * 3)
        )
        self.surface.parameters |= {
            "metallic": 0.0,
            "specular_color": srgb([channel / reflectance for channel in color[:3]]),
            "specular_color_map": texture and packed(self._color_channels(texture, range(3))),
        }

    def _producer(self, shader: Any, name: str) -> Any:
        socket = shader.GetInput(name)
        return next(iter(self._producers(socket)), None) if socket else None

    def _producers(self, socket: Any) -> Any:
        """Every prim that its connections lead to is a source, even one that gives no value yet."""
        stage, paths = socket.GetPrim().GetStage(), [socket.GetAttr().GetPath()]
        for path in paths:
            self.sources.add(path.GetPrimPath())
            if attribute := stage.GetAttributeAtPath(path):
                paths += [each for each in attribute.GetConnections() if each not in paths]
        return socket.GetValueProducingAttributes()

    def _upstream(self, shader: Any, name: str) -> tuple[Any, str]:
        """The shader and output that feed an input, if it is connected to one."""
        attribute = self._producer(shader, name)
        if attribute and UsdShade.Output.IsOutput(attribute):
            return UsdShade.Shader(attribute.GetPrim()), attribute.GetBaseName()
        return None, ""

    def _value(self, shader: Any, name: str) -> Any:
        attribute = self._producer(shader, name)
        if attribute and attribute.ValueMightBeTimeVarying():
            self.surface.warn("is not animated")
        return attribute.Get(self._time) if attribute else None

    def _numbers(self, shader: Any, name: str, default: tuple[float, ...]) -> tuple[float, ...]:
        value = self._value(shader, name)
        return default if value is None else as_floats(value, len(default), name)

    def _primvar(self, node: Any) -> str:
        if not _kind(node).startswith("UsdPrimvarReader"):
            raise UnsupportedError(f"{node.GetPath().name} is a {_kind(node)}, which is not supported there")
        return str(self._value(node, "varname"))

    def _channel(self, node: Any, texture: Texture, number: int) -> TextureChannel:
        scale, bias = self._numbers(node, "scale", (1.0,) * 4), self._numbers(node, "bias", (0.0,) * 4)
        decode = to_linear if number < 3 and self._is_srgb[texture] else None
        return TextureChannel(texture, number, scale[number], bias[number], decode)

    def _color_channels(self, texture: Texture, numbers: Iterable[int]) -> list[TextureChannel | None]:
        """Shaders decode every 8-bit colour map, so one that is already linear is encoded for them."""
        linear = [
            texture.pixels.dtype == np.uint8 and (n == 3 or not self._is_srgb[texture]) for n in range(4)
        ]
        return [*(TextureChannel(texture, n, transfer=to_srgb if linear[n] else None) for n in numbers), None]

    def _texture(self, node: Any) -> Texture | None:
        if _kind(node) != "UsdUVTexture":
            raise UnsupportedError(f"{node.GetPath().name} is a {_kind(node)}, which is not supported there")
        asset = self._value(node, "file")
        asset = asset if isinstance(asset, Sdf.AssetPath) else Sdf.AssetPath("")
        udim = UsdShade.UdimUtils.IsUdimIdentifier(asset.path)
        found, is_srgb = self._atlas(node, asset) if udim else self._image(asset)
        image = self.surface.usable(found, repr(asset.path))
        matrix, socket = np.eye(3), (node, "st")
        source = self._upstream(*socket)[0]
        if source and _kind(source) == "UsdTransform2d":
            angle = math.radians(self._numbers(source, "rotation", (0.0,))[0])
            turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
            matrix[:2] = np.c_[
                turn * self._numbers(source, "scale", (1.0, 1.0)),
                self._numbers(source, "translation", (0.0, 0.0)),
            ]
            socket = source, "in"
            source = self._upstream(*socket)[0]
        names = [self._primvar(source)] if source else []
        if not source:  # every point has the input's own value
            matrix = matrix @ np.c_[np.zeros((3, 2)), (*self._numbers(*socket, (0.0, 0.0)), 1)]
        uvs = tuple(dict.fromkeys([*self.bindings.uvs, *names]))
        self.bindings = self.bindings._replace(uvs=uvs, textured=self.bindings.textured or image is not None)
        if len(self.bindings.uvs) > 2:
            raise UnsupportedError("its textures use more than 2 UV sets")
        if image is None:
            return None
        wraps = ["clamp" if udim else str(self._value(node, axis)) for axis in ("wrapS", "wrapT")]
        wrap_u, wrap_v = (_WRAPS.get(wrap, "repeat") for wrap in wraps)
        uv = "uv1" if names and uvs.index(names[0]) else "uv"
        transform = np.reshape(image.transform, (2, 3)) @ _FLIP @ matrix @ _FLIP
        texture = Texture(image, wrap=(wrap_u, wrap_v), uv=uv, transform=transform)
        self._black[texture] = [wrap == "black" for wrap in wraps]
        self._is_srgb[texture] = {"raw": False, "srgb": True}.get(
            str(self._value(node, "sourceColorSpace")).lower(), is_srgb
        )
        return texture

    def _image(self, asset: Any) -> tuple[Texture | str | None, bool]:
        key = asset.resolvedPath or asset.path
        if key not in self._images:
            data = asset_bytes(self._reading, asset)
            self._images[key] = (
                (None, True) if data is None else (decoded(self._reading, {key: data})[key], seems_srgb(data))
            )
        return self._images[key]

    def _atlas(self, node: Any, asset: Any) -> tuple[Texture | str | None, bool]:
        """UDIM tiles side by side. They are numbered from 1001, ten to a row."""
        layer = next(spec.layer for spec in self._producer(node, "file").GetPropertyStack(self._time))
        key, reading = layer.ComputeAbsolutePath(asset.path), self._reading
        if key not in self._images:
            found = UsdShade.UdimUtils.ResolveUdimTilePaths(asset.path, layer)
            files = {int(tile): asset_bytes(reading, Sdf.AssetPath(path, path)) for path, tile in found}
            images = decoded(reading, {tile: data for tile, data in files.items() if data is not None})
            usable = {n: self.surface.usable(image, f"tile {n}") for n, image in images.items()}
            tiles = {divmod(n - 1001, 10): image for n, image in usable.items() if image}
            is_srgb = any(data is not None and seems_srgb(data) for data in files.values())
            self._images[key] = tiled(reading, tiles, repr(asset.path)) if tiles else None, is_srgb
        return self._images[key]


def asset_bytes(reading: Reading, asset: Any) -> Bytes | None:
    """What a local file, or a member of a package, holds."""
    key = asset.resolvedPath or asset.path
    if Ar.IsPackageRelativePath(key):
        member = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(key))
        return member.GetBuffer() if member else None
    path = Path(key) if asset.resolvedPath else reading.beside(key)
    return reading.contents(path) if path and path.is_file() else None


def _kind(shader: Any) -> str:
    """Its id. MaterialX has its own definitions of USD's nodes, such as `ND_UsdUVTexture_23`."""
    return re.sub(r"^ND_(Usd[A-Za-z2]+).*", r"\1", str(shader.GetShaderId()))
