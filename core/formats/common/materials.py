"""A file's material, and the shader that it becomes on each kind of geometry."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deltaview.core.formats.common.reading import Reading
from deltaview.errors import Error, InvalidTypeError, InvalidValueError
from deltaview.geometry.base import Geometry
from deltaview.geometry.colors import to_linear, to_srgb
from deltaview.geometry.faces import Faces
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import PBR, Unlit
from deltaview.shaders.texture import Texture

NO_COLOR = "no color"
"""No file's stream has this name, so an input that is fed from it has its default."""
_UNLIT = ("color", "color_map", "opacity", "alpha_mode", "alpha_cutoff", "side")


class UnsupportedError(Error):
    """Why a material cannot be honoured."""


class FileMaterial:
    """The parameters of `PBR`, which a format fills in inside a `with` block.

    An `UnsupportedError` in the block leaves the material magenta, with a warning.
    """

    def __init__(self, reading: Reading, name: str) -> None:
        self.parameters: dict[str, Any] = {}
        self.unlit = False
        self.map_replaces_colors = False
        """Scans hold their colours twice, in a texture and at the vertices; the product would be too dark."""
        self._reading, self._name = reading, name
        self._shaders: dict[tuple[bool, frozenset[str], bool], Shader] = {}

    def __enter__(self) -> "FileMaterial":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, UnsupportedError):
            self._give_up(error)
        return isinstance(error, UnsupportedError)

    def warn(self, message: str) -> None:
        self._reading.warn(f"material {self._name} {message}")

    def usable(self, image: Texture | str | None, name: str) -> Texture | None:
        """`image` as `decoded` gave it, or `None` for one that was not found."""
        if isinstance(image, str):
            raise UnsupportedError(f"its texture {name} cannot be decoded: {image}")
        if image is None:
            self.warn(f"is drawn without its texture {name}, which is not a file on this machine")
        return image

    def shader_for(self, geometry: Geometry) -> Shader:
        """Points and lines without normals are unlit, and a texture is left out where it has no UVs."""
        unlit = self.unlit or not (isinstance(geometry.topology, Faces) or "normal" in geometry)
        maps = {name: value.uv for name, value in self.parameters.items() if isinstance(value, Texture)}
        unmapped = frozenset(name for name, uv in maps.items() if uv not in geometry or "uv" not in geometry)
        uncolored = self.map_replaces_colors and "color" in geometry and "color_map" in maps.keys() - unmapped
        if (unlit, unmapped, uncolored) not in self._shaders:
            if unmapped and isinstance(geometry.topology, Faces):
                self.warn(f"is drawn without its {', '.join(sorted(unmapped))} where there are no UVs")
            try:
                shader = (Unlit if unlit else PBR)(**self._settings(unlit, unmapped))
            except (InvalidValueError, InvalidTypeError) as error:
                self._give_up(error)
                return self.shader_for(geometry)
            self._shaders[unlit, unmapped, uncolored] = shader.feed(color=NO_COLOR) if uncolored else shader
        return self._shaders[unlit, unmapped, uncolored]

    def retune(self, other: "FileMaterial") -> bool:
        """Give its shaders the values of `other`, if that has the same parameters and suits the same UVs."""
        own, new = ({n: getattr(v, "uv", None) for n, v in m.parameters.items()} for m in (self, other))
        if own != new:
            return False
        self.parameters = other.parameters
        for (unlit, unmapped, _), shader in self._shaders.items():
            for name, value in self._settings(unlit, unmapped).items():
                setattr(shader, name, value)
        return True

    def _settings(self, unlit: bool, unmapped: frozenset[str]) -> dict[str, Any]:
        given = self.parameters
        settings = {n: v for n, v in given.items() if n not in unmapped and (n in _UNLIT or not unlit)}
        if unlit and any(given.get("emissive", ())) and not isinstance(given.get("emissive_map"), Texture):
            settings["color"] = self._glowing()
        return settings

    def _glowing(self) -> tuple[float, ...]:
        """The colour and the emission together, for where nothing is lit."""
        color, glow = self.parameters["color"], self.parameters["emissive"]
        emitted = to_linear(np.array(glow)) * self.parameters.get("emissive_strength", 1.0)
        return srgb([*(to_linear(np.array(color[:3])) + emitted), *color[3:]])

    def _give_up(self, reason: Exception) -> None:
        self.warn(f"is drawn in magenta: {reason}")
        self.parameters = {"color": "magenta"}


def srgb(linear: Sequence[float]) -> tuple[float, ...]:
    """A file's linear colour as shaders take it. Alpha stays as it is."""
    return (*to_srgb(np.maximum(linear[:3], 0.0)).tolist(), *map(fraction, linear[3:]))


def fraction(value: float) -> float:
    return min(max(float(value), 0.0), 1.0)
