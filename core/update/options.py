"""Render options, and the shaders that they add to objects or put in place of objects' own."""

import functools
from typing import Any

from deltaview.core.scene.object import Object
from deltaview.core.update.overlays import Overlays
from deltaview.errors import InvalidTypeError, suggestion
from deltaview.geometry.arrays import as_choice, as_number
from deltaview.geometry.source import Source
from deltaview.shaders.overlays import ControlPoints, Wireframe
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import Lambert, Normals

_CHOICES: dict[str, tuple[Any, ...]] = {
    "mode": ("shaded", "white", "normals", "wireframe"),
    "textures": (True, False),
    "control_points": (False, True),
    "tessellation": (0, *range(-8, 0), *range(1, 9)),
    "transparency": ("exact", "z-buffer"),
    "rasterizer": ("auto", "raster", "compute"),
    "tone_mapping": ("none", "neutral"),
}
_RANGES = {"exposure": (-64.0, 64.0), "pixel_ratio": (0.1, 16.0)}
RESTRUCTURING = ("mode", "textures", "control_points", "tessellation")


class Options:
    """`renderer.options`. Each is checked when it is set, and dirties only what it reaches."""

    mode: str
    """`"shaded"`, or `"white"`, `"normals"` or `"wireframe"` in place of the shaders that draw faces."""
    textures: bool
    """Without them, shaders draw as if none were set, and need no UVs or tangents."""
    control_points: bool
    """Adds `ControlPoints` to every geometry with faces or edges that lacks it."""
    tessellation: int
    """Levels of refinement added to every surface's own."""
    transparency: str
    """`"exact"` sorts fragments in each pixel; `"z-buffer"` blends objects in the order of their ids."""
    rasterizer: str
    """`"auto"` chooses by device and batch; `"raster"` and `"compute"` force a path where it can be used."""
    tone_mapping: str
    """`"none"`, under which unlit colours come out as typed, or Khronos PBR `"neutral"`."""
    exposure: float
    """In stops."""
    pixel_ratio: float
    """Multiplies the sizes of points, lines, text and colour bars, for dense screens."""

    structure: Source
    """Changes with the options that affect requirements."""
    version: int
    overlays: Overlays | None

    def __init__(self, overlays: Overlays | None = None) -> None:
        self.__dict__.update({name: choices[0] for name, choices in _CHOICES.items()})
        self.__dict__.update(exposure=0.0, pixel_ratio=1.0, structure=Source(), version=0, overlays=overlays)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _RANGES:
            self.__dict__[name] = as_number(value, name, *_RANGES[name])
            return
        if name not in _CHOICES:
            raise InvalidTypeError(f"there is no option {name!r}; {suggestion(name, [*_CHOICES, *_RANGES])}")
        value = as_choice(value, _CHOICES[name], name)
        if value != self.__dict__[name]:
            self.__dict__.update({name: value, "version": self.version + 1})
            if name in RESTRUCTURING:
                self.structure.changed()

    def __repr__(self) -> str:
        return f"Options({', '.join(f'{name}={getattr(self, name)!r}' for name in [*_CHOICES, *_RANGES])})"

    def shaders_of(self, obj: Object) -> tuple[Shader, ...]:
        shaders = obj._shaders
        if self.overlays and self.overlays.shaders:
            shaders += self.overlays[obj]
        if self.overlays and self.overlays.on_faces and obj._shaders and obj._geometry is not None:
            shaders += self.overlays.on_faces * (obj._geometry.primitive == "faces")
        if (self.mode == "shaded" and not self.control_points) or obj._geometry is None or not obj._shaders:
            return shaders
        primitive = obj._geometry.primitive
        if self.mode != "shaded" and primitive == "faces":
            overlays = tuple(shader for shader in shaders if shader._state.program.style.primitive)
            if len(overlays) < len(shaders):
                shaders = (_stock(self.mode), *overlays)
        if (
            self.control_points
            and primitive != "points"
            and not any(type(s) is ControlPoints for s in shaders)
        ):
            shaders += (_stock("control_points"),)
        return shaders


@functools.cache
def _stock(name: str) -> Shader:
    if name == "white":
        return _White()
    if name == "wireframe":
        return Wireframe(color="#d8dce4")
    return Normals() if name == "normals" else ControlPoints()


class _White(Lambert):
    """Without the `color` stream."""

    def __init__(self) -> None:
        super().__init__(color=(0.9, 0.9, 0.9))
        self.feed(color="no color")
