"""Render options."""

from typing import Any

from deltaview.core.scene.object import Object, Shaders, packed, unpacked
from deltaview.core.update.overlays import Overlays
from deltaview.errors import InvalidTypeError, suggestion
from deltaview.geometry.arrays import as_choice, as_number
from deltaview.geometry.source import Column

_CHOICES: dict[str, tuple[Any, ...]] = {
    "mode": ("shaded", "white", "normals", "wireframe"),
    "textures": (True, False),
    "control_points": (False, True),
    "tessellation": (0, *range(-8, 0), *range(1, 9)),
    "transparency": ("exact", "z-buffer"),
    "rasterizer": ("auto", "raster", "compute"),
    "tone_mapping": ("none", "neutral"),
    "show_damage": (False, True),
}
_RANGES = {"exposure": (-64.0, 64.0), "pixel_ratio": (0.1, 16.0)}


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
    show_damage: bool
    """Tints the pixels that a frame drew again."""
    exposure: float
    """In stops."""
    pixel_ratio: float
    """Multiplies the sizes of points, lines, text and colour bars, for dense screens."""

    columns: dict[str, Column]
    """Each changes with the option of its name."""
    overlays: Overlays | None

    def __init__(self, overlays: Overlays | None = None) -> None:
        self.__dict__.update({name: choices[0] for name, choices in _CHOICES.items()})
        columns = {name: Column(f"options.{name}") for name in (*_CHOICES, *_RANGES)}
        self.__dict__.update(exposure=0.0, pixel_ratio=1.0, columns=columns, overlays=overlays)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.columns:
            raise InvalidTypeError(f"there is no option {name!r}; {suggestion(name, self.columns)}")
        value = (
            as_number(value, name, *_RANGES[name])
            if name in _RANGES
            else as_choice(value, _CHOICES[name], name)
        )
        if value != self.__dict__[name]:
            self.__dict__[name] = value
            self.columns[name].changed()

    def __repr__(self) -> str:
        return f"Options({', '.join(f'{name}={getattr(self, name)!r}' for name in self.columns)})"

    def shaders_of(self, objects: list[Object], own: list[Shaders]) -> list[Shaders]:
        """Each object's `own` shaders, and then its overlays. It is the very same list if none has any."""
        if not (self.overlays and self.overlays.shaders):
            return own
        return [packed(unpacked(some) + self.overlays[obj]) for obj, some in zip(objects, own, strict=True)]
