"""The Slang library, the built-in shaders, compiling, and reflecting requirements. No Vulkan."""

import functools
from typing import TYPE_CHECKING

from deltaview.shaders.colormaps import ColorMap
from deltaview.shaders.media import Fog, RayMarch
from deltaview.shaders.overlays import (
    ControlPoints,
    GroundGrid,
    Hull,
    Isoparms,
    Outline,
    SelectedFaces,
    Vectors,
    Wireframe,
)
from deltaview.shaders.shader import Shader, from_source
from deltaview.shaders.surfaces import PBR, FaceNormals, GridLines, Lambert, Matcap, Noise, Normals, Unlit
from deltaview.shaders.texture import Texture, Volume

__all__ = [
    "PBR",
    "ColorMap",
    "ControlPoints",
    "FaceNormals",
    "Fog",
    "GridLines",
    "GroundGrid",
    "Hull",
    "Isoparms",
    "Lambert",
    "Matcap",
    "Noise",
    "Normals",
    "Outline",
    "RayMarch",
    "SelectedFaces",
    "Shader",
    "Texture",
    "Unlit",
    "Vectors",
    "Volume",
    "Wireframe",
]

if not TYPE_CHECKING:  # so that a checker still finds misspelt names
    __getattr__ = functools.cache(functools.partial(from_source, __all__))
