"""One save: what the scene shows, the files that are written together, and what they cannot hold."""

import io
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import IO, NamedTuple, Self

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray, instance_matrices
from deltaview.core.scene.lights import Light
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import ContentWarning
from deltaview.files import replacing
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances, Lines
from deltaview.geometry.colors import to_srgb
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import Domain, per_face
from deltaview.geometry.surfaces.nurbs import Nurbs
from deltaview.geometry.surfaces.subdivision import Subdivision
from deltaview.geometry.topology import Faces
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import PBR, Lambert, Unlit
from deltaview.shaders.texture import Texture


class WorldMesh(NamedTuple):
    """A shape in world space, and the objects that draw it: one, or several that each draw some faces."""

    shape: GeometryArrays
    objects: list[Object]


class Writing:
    """A context at whose end all its files take their places, the main one last."""

    def __init__(self, what: Scene | Geometry, path: Path) -> None:
        self.path = path
        self.scene = what if isinstance(what, Scene) else Scene()
        self.styled = isinstance(what, Scene)
        """Whether the shaders are the user's."""
        if not isinstance(what, Scene):
            self.scene.add(what, name=path.stem)
        self.drawn = {obj: obj.geometry for obj in self.scene if obj.shown and obj.geometry is not None}
        self._left_out: dict[str, None] = {}
        self._exits = ExitStack()
        if any(obj.deformers for obj in self.drawn):
            self.leave_out("deformers")
        for surface in [geometry for geometry in self.drawn.values() if isinstance(geometry, Nurbs)]:
            for name in sorted(set(surface) - {"position", "color", "uv"}):
                self.leave_out(f"the stream {name!r} of a Nurbs")
        if self.scene.animation.clips:
            self.leave_out("animation")
        fixtures = {obj: fixture for obj, fixture in self.scene.fixtures.placed.items() if obj.shown}
        self.lights = {obj: fixture for obj, fixture in fixtures.items() if isinstance(fixture, Light)}
        if len(self.lights) < len(fixtures):
            self.leave_out("text")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._exits.__exit__(kind, error, trace)
        if self._left_out and not error:
            message = f"{self.path} is saved without {'; '.join(self._left_out)}"
            warnings.warn(message, ContentWarning, stacklevel=3)

    def create(self, name: str) -> IO[bytes]:
        """Open the main file or, after it, one beside it."""
        return self._exits.enter_context(replacing(self.path.with_name(name))).open("wb")

    def leave_out(self, what: str) -> None:
        self._left_out[what] = None

    def shader(self, obj: Object) -> Shader | None:
        """The one that gives an object its colour, if files can describe it."""
        found = next((shader for shader in obj.shaders if isinstance(shader, PBR | Lambert | Unlit)), None)
        if found is None:
            self.leave_out(f"the shader of {obj.label}")
        return found

    def parts(self) -> Iterator[WorldMesh]:
        """For the formats that have no hierarchy, instances, cameras or lights."""
        for name, present in (("cameras", self.scene.cameras), ("lights", self.lights)):
            if present:
                self.leave_out(name)
        groups: dict[object, list[Object]] = {}
        for obj, geometry in self.drawn.items():
            key = obj if obj.faces is None else (geometry, obj.world_transform.tobytes())
            groups.setdefault(key, []).append(obj)
        for objects in groups.values():
            geometry, world = self.drawn[objects[0]], objects[0].world_transform
            shape = (
                self._copies(geometry)
                if isinstance(geometry, Instances)
                else GeometryArrays.of(plain(geometry))
            )
            yield WorldMesh(shape.placed(world[None]), objects)

    def _copies(self, instances: Instances) -> GeometryArrays:
        one, matrices = GeometryArrays.of(plain(instances.geometry)), instance_matrices(instances)
        drawn = np.isfinite(matrices).all(axis=(1, 2))
        shape = one.placed(matrices[drawn])
        for name in set(instances) - {"position", "rotation", "scale"}:
            shape.streams[name] = StreamArray(
                instances[name][drawn].repeat(len(one.positions), axis=0), Domain.VERTEX
            )
        return shape


def plain(geometry: Geometry) -> Geometry:
    """What files can hold of a surface: a subdivision's cage, or the tessellation of a NURBS."""
    if isinstance(geometry, Subdivision):
        return geometry.cage
    return _tessellated(geometry) if isinstance(geometry, Nurbs) else geometry


def png(texture: Texture, color: bool) -> bytes:
    """The image in 8 bits; floats that are a `color` are linear, and become sRGB."""
    from PIL import Image

    pixels = texture.pixels
    if pixels.dtype != np.uint8:
        pixels = np.dstack([to_srgb(pixels[..., :3]), pixels[..., 3]]) if color else pixels
        pixels = np.rint(np.nan_to_num(pixels).clip(0, 1) * 255).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels if texture.texels.translucent else pixels[..., :3]).save(
        file, "PNG", compress_level=3
    )
    return file.getvalue()


def _tessellated(surface: Nurbs) -> Geometry:
    from deltaview.core.renderer import Renderer  # whose frames are saved by this package

    scene, topology = Scene(), surface.descriptor().topology
    is_curve, names = not isinstance(topology, Faces), ["color"] if "color" in surface else []
    obj = scene.add(surface, Unlit() if is_curve else Lambert(color_map=[[1.0]]))
    with Renderer(scene, size=(1, 1), samples=1) as renderer:
        positions = renderer.read(obj, "position")
        streams = {
            name: renderer.read(obj, name) for name in (names if is_curve else [*names, "normal", "uv"])
        }
    if not isinstance(topology, Faces):
        return Lines(positions, surface.descriptor().stream("edge").array, **streams)
    by_face = {
        name: per_face(rows)
        for name, rows in streams.items()
        if name in surface and surface.domain(name) == "face"
    }
    return Mesh(positions, topology.faces, **streams | by_face)
