"""A retained-mode Vulkan viewport for Python in which a frame costs only what changed."""

from importlib import import_module
from typing import TYPE_CHECKING

from deltaview import geometry, shaders
from deltaview.core.formats import load, save
from deltaview.core.formats.usd import attach
from deltaview.core.frame import Frame, Frames
from deltaview.core.gpu import cuda as _cuda
from deltaview.core.graph.history import History
from deltaview.core.graph.model import RenderGraph
from deltaview.core.graph.schedule import Schedule
from deltaview.core.passes import catalog as passes
from deltaview.core.renderer import Renderer
from deltaview.core.scene.animation.clips import Channel, Clip
from deltaview.core.scene.axes import Axes
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.environment import Environment
from deltaview.core.scene.lights import AreaLight, DirectionalLight, PointLight, SpotLight
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.scene.text import Text
from deltaview.errors import ContentWarning, Error
from deltaview.geometry import (
    Arrows,
    Cells,
    Geometry,
    Instances,
    Lines,
    Mesh,
    Morph,
    Nurbs,
    Points,
    Polygons,
    Skin,
    Subdivision,
    derived_stream,
    per_cell,
    per_corner,
    per_edge,
    per_face,
    set_positions,
)
from deltaview.geometry import device_memory as _device_memory
from deltaview.shaders import Shader, Texture, Volume
from deltaview.shaders.bulk import set_parameters
from deltaview.shaders.displacement import Displacement
from deltaview.tools.sequences import Shot, movie

if TYPE_CHECKING:
    from deltaview.tools.bake import bake
    from deltaview.tools.inspector import Inspector
    from deltaview.tools.viewport import Viewport, show

_device_memory.connect = _cuda.connect  # geometry holds CUDA arrays, but lies below the driver

__all__ = [
    "AreaLight",
    "Arrows",
    "Axes",
    "Camera",
    "Cells",
    "Channel",
    "Clip",
    "ContentWarning",
    "DirectionalLight",
    "Displacement",
    "Environment",
    "Error",
    "Frame",
    "Frames",
    "Geometry",
    "History",
    "Inspector",
    "Instances",
    "Lines",
    "Mesh",
    "Morph",
    "Nurbs",
    "Object",
    "PointLight",
    "Points",
    "Polygons",
    "RenderGraph",
    "Renderer",
    "Scene",
    "Schedule",
    "Shader",
    "Shot",
    "Skin",
    "SpotLight",
    "Subdivision",
    "Text",
    "Texture",
    "Viewport",
    "Volume",
    "attach",
    "bake",
    "derived_stream",
    "geometry",
    "load",
    "movie",
    "passes",
    "per_cell",
    "per_corner",
    "per_edge",
    "per_face",
    "save",
    "set_parameters",
    "set_positions",
    "shaders",
    "show",
]


def __getattr__(name: str) -> object:
    """Tools are imported by the programs that use them."""
    tool = {"Viewport": "viewport", "show": "viewport", "bake": "bake", "Inspector": "inspector"}.get(name)
    if tool is None:
        raise AttributeError(f"module 'deltaview' has no attribute {name!r}")
    return getattr(import_module(f"deltaview.tools.{tool}"), name)
