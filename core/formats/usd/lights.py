"""UsdLux, whose intensities are cd/m² of a light's surface, as lights and environments."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pxr import Sdf, UsdGeom, UsdLux

from deltaview.core.formats.common.materials import fraction, srgb
from deltaview.core.formats.common.reading import Reading
from deltaview.core.formats.usd.materials import asset_bytes
from deltaview.core.scene.environment import Environment
from deltaview.core.scene.lights import AreaLight, DirectionalLight, Light, PointLight, SpotLight
from deltaview.core.scene.panorama import radiance_of
from deltaview.errors import FileError, MissingExtraError
from deltaview.geometry.arrays import Array

DOMES = ("DomeLight", "DomeLight_1")

_NEUTRAL = {
    "inputs:diffuse": 1,
    "inputs:specular": 1,
    "inputs:shaping:focus": 0,
    "inputs:shaping:ies:file": Sdf.AssetPath(),
    "inputs:shadow:color": (0, 0, 0),
    "inputs:shadow:distance": -1,
    "collection:lightLink:includeRoot": True,
    "collection:shadowLink:includeRoot": True,
}
"""Controls that deltaview lacks, with the values at which they do nothing."""
_LINKS = ("light:filters", "collection:lightLink:excludes", "collection:shadowLink:excludes")
_FLAT = ("RectLight", "DiskLight")


class Emitter:
    """A prim with `LightAPI`, at one time."""

    def __init__(self, reading: Reading, prim: Any, time: float) -> None:
        self._reading, self._prim, self._time = reading, prim, time
        self._axes = np.array(UsdGeom.Imageable(prim).ComputeLocalToWorldTransform(time))[:3, :3]
        self._intensity = max(self._input("intensity", 1) * np.exp2(self._input("exposure", 0)), 0)
        self.color = np.maximum(self._input("color", (1, 1, 1)), 0)
        if self._input("enableColorTemperature", False):
            self.color = self.color * UsdLux.BlackbodyTemperatureAsRgb(self._input("colorTemperature", 6500))
        lacking = [name for name, neutral in _NEUTRAL.items() if self._get(name, neutral) != neutral]
        lacking += [name for name in _LINKS if (link := prim.GetRelationship(name)) and link.GetTargets()]
        for name in lacking:
            self._warn(f"is drawn without its {name}")

    def light(self) -> Light | None:
        """With the power of the prim. A disk is a square of its area."""
        kind, scales = self._prim.GetTypeName(), np.linalg.norm(self._axes, axis=1)
        color, shadows = srgb(self.color.tolist()), self._input("shadow:enable", True)
        normalized, radius = self._input("normalize", False), abs(self._input("radius", 0))
        if kind == "DistantLight":
            angle = min(abs(self._input("angle", 0)), 180)
            size = 1 if normalized or not angle else math.pi * math.sin(math.radians(angle / 2)) ** 2
            return DirectionalLight(color, self._intensity * size, angle=min(angle, 90), shadows=shadows)
        if kind in _FLAT:
            side = math.sqrt(math.pi) * radius
            width, height = np.abs([self._input("width", side), self._input("height", side)]) * scales[:2]
            area, radius = width * height, math.sqrt(width * height / math.pi)
        elif kind == "SphereLight":
            radius *= np.cbrt(scales.prod())
            area = 4 * math.pi * radius**2
        elif kind == "CylinderLight":
            radius *= scales[1:].mean()
            area = math.tau * radius * abs(self._input("length", 1)) * scales[0]
            self._warn("is drawn as a point")
        else:
            if kind != "PortalLight":  # which only guides a path tracer's samples
                self._warn("is not supported")
            return None
        if self.file.path:
            self._warn("is drawn without its texture")
        # A flat light shows all its area along its axis, and a convex one a quarter on average.
        candela = self._intensity * (1 if normalized else area) * (1 if kind in _FLAT else 0.25)
        outer = max(self._input("shaping:cone:angle", 180), 0)
        inner = outer * (1 - fraction(self._input("shaping:cone:softness", 0)))
        if kind in _FLAT and inner >= 90 and area:
            return AreaLight(color, candela / area, width=width, height=height, shadows=shadows)
        if outer <= 90 or kind in _FLAT:
            if kind in _FLAT:
                self._warn("is drawn as a spot")
            inner, outer = min(inner, 90), min(outer, 90)
            return SpotLight(color, candela, inner=inner, outer=outer, radius=radius, shadows=shadows)
        if outer < 180:
            self._warn("is drawn without its cone, which is wider than a hemisphere")
        return PointLight(color, candela, radius=radius, shadows=shadows)

    @property
    def file(self) -> Any:
        asset = self._input("texture:file", None)
        return asset if isinstance(asset, Sdf.AssetPath) else Sdf.AssetPath()

    def environment(self) -> Environment | None:
        """Of a dome, from its `file` and `color`; `None` if the image cannot be had. `aim` does the rest."""
        if not self.file.path:
            return Environment(srgb(self.color.tolist()))
        if (layout := self._input("texture:format", "latlong")) not in ("latlong", "automatic"):
            self._warn(f"is left out: the format {layout} is not supported")
        elif (data := asset_bytes(self._reading, self.file)) is None:
            self._warn(f"is left out: {self.file.path!r} is not a file on this machine")
        else:
            with TemporaryDirectory(prefix="deltaview-usd-") as folder:  # it may be in a package
                copy = Path(folder, "dome").with_suffix(Path(self.file.path.rstrip("]")).suffix)
                copy.write_bytes(data)
                try:
                    return Environment(radiance_of(copy) * self.color.astype(np.float32))
                except (FileError, MissingExtraError) as error:
                    self._warn(f"is left out: {str(error).replace(str(copy), self.file.path)}")
        return None

    def aim(self, environment: Environment, up: str) -> None:
        """A dome's pole is its Y, and the middle of its image is at Z, where an environment has it at -Z."""
        pole_axis, axes = self._get("poleAxis", "Y"), self._axes
        _, pole, middle = (
            _y_from_z(axes.T).T if (up if pole_axis == "scene" else pole_axis.lower()) == "z" else axes
        )
        pole, middle = _y_from_z(np.array([pole, middle])) if up == "z" else (pole, middle)
        if self.file.path and pole[1] < 0.999 * np.linalg.norm(pole):
            self._warn("is drawn upright")
        environment.intensity = self._intensity
        environment.rotation = 180 + math.degrees(math.atan2(middle[0], middle[2]))

    def _input(self, name: str, default: Any) -> Any:
        return self._get(f"inputs:{name}", default)

    def _get(self, name: str, default: Any) -> Any:
        attribute = self._prim.GetAttribute(name)
        value = attribute.Get(self._time) if attribute else None
        return default if value is None else value

    def _warn(self, message: str) -> None:
        self._reading.warn(f"the light {self._prim.GetPath()} {message}")


def _y_from_z(rows: Array) -> Array:
    """From axes with Z up to those with Y up."""
    turned: Array = rows[:, [0, 2, 1]] * (1, 1, -1)
    return turned
