"""One save: what the scene shows, the files that are written together, and what they cannot hold."""

import functools
import io
import warnings
from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import IO, Self

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray
from deltaview.core.formats.common.axes import up_note
from deltaview.core.formats.common.color_maps import mapped_colors, stand_in
from deltaview.core.formats.common.losses import lost_settings
from deltaview.core.formats.common.normals import angle_normals, flat_normals
from deltaview.core.scene.lights import Light
from deltaview.core.scene.object import Object
from deltaview.core.scene.object_set import with_descendants
from deltaview.core.scene.scene import Scene
from deltaview.errors import ContentWarning
from deltaview.files import replacing
from deltaview.geometry.arrays import Array
from deltaview.geometry.arrows import Arrows
from deltaview.geometry.base import Geometry
from deltaview.geometry.cells import Cells
from deltaview.geometry.checks import WIDTHS
from deltaview.geometry.clouds import Instances, Lines, Points
from deltaview.geometry.colors import to_srgb
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import Domain
from deltaview.geometry.surfaces.nurbs import Nurbs
from deltaview.geometry.surfaces.subdivision import Subdivision
from deltaview.shaders.colormaps import ColorMap
from deltaview.shaders.shader import Shader, state_of
from deltaview.shaders.surfaces import PBR, Lambert, Unlit
from deltaview.shaders.texture import Texture

Feeds = dict[str, str | ColorMap]
"""The inputs of a shader that come from a stream of another name or, for `color`, through a colour map."""

_PLAIN = (Mesh, Lines, Arrows, Instances, Points)
"""The geometries that are no more than their streams and topology. A subclass comes before its base."""
_DOMAINS = (Domain.VERTEX, Domain.CORNER, Domain.FACE, Domain.INSTANCE)
_OF_GEOMETRY = ("positions", "faces", "segments", "smooth_angle", "edit_state", "tail")
"""What `arrays` holds. It brings the normals up to date that `edit_state` calls stale."""
_OF_OBJECT = {"name", "parent", "visible", "geometry", "faces", "shaders", "deformers"}
_OF_OBJECT |= {"transform", "position", "rotation", "scale"}


class Writing:
    """A context at whose end all its files take their places, the main one last."""

    def __init__(self, what: Scene | Geometry, path: Path, deleted: Collection[Object]) -> None:
        self.path = path
        self.scene = what if isinstance(what, Scene) else Scene()
        self.deleted = with_descendants(deleted, self.scene)
        """Hidden objects that count as removed: they are no loss."""
        self.styled = isinstance(what, Scene)
        """Whether the shaders are the user's."""
        if not isinstance(what, Scene):
            self.scene.add(what, name=path.stem)
        self._left_out: dict[str, None] = {}
        self._exits = ExitStack()
        self._plain: dict[Geometry, Geometry | None] = {}
        self._mapped: dict[ColorMap, dict[Geometry, Array]] = {}
        self._stand_in = functools.cache(stand_in)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._exits.__exit__(kind, error, trace)
        if self._left_out and not error:
            message = f"{self.path} is saved without {'; '.join(self._left_out)}"
            warnings.warn(message, ContentWarning, stacklevel=4)

    def create(self, name: str) -> IO[bytes]:
        """Open the main file or, after it, one beside it."""
        return self._exits.enter_context(replacing(self.path.with_name(name))).open("wb")

    def leave_out(self, what: str) -> None:
        self._left_out[what] = None

    def keep(self, thing: object, settings: Container[str]) -> None:
        """Say which settings of `thing` are written. Any other that is in use is named as left out."""
        for name in lost_settings(thing, settings):
            self.leave_out(f"{type(thing).__name__}.{name}")

    @property
    def up_note(self) -> str:
        """For the comment of a format that has no up axis; empty if the scene's is only a guess."""
        return up_note(self.scene) if self.styled and getattr(self.scene, "oriented", True) else ""

    def contents(self) -> tuple[dict[Object, Geometry], dict[Object, Light]]:
        """The geometries and lights that are shown. All else that the scene has is named as left out."""
        self.keep(self.scene, ("up", "time", "next_id"))
        geometries, lights = {}, {}
        hidden = (o for o in self.scene if not o.shown and (o.geometry is not None or o.fixture is not None))
        if not self.deleted.issuperset(hidden):
            self.leave_out("hidden objects")
        for obj in [obj for obj in self.scene if obj.shown]:
            self.keep(obj, _OF_OBJECT)
            if obj.geometry is not None and obj.shaders and self.plain(obj.geometry) is not None:
                geometries[obj] = obj.geometry
            elif isinstance(obj.fixture, Light):
                lights[obj] = obj.fixture
            elif obj.fixture is not None:
                self.leave_out(type(obj.fixture).__name__.lower())
        self._map_colors(geometries)
        return geometries, lights

    def plain(self, geometry: Geometry) -> Geometry | None:
        """The mesh, lines or points that stand for a geometry, or for each copy of instances."""
        if geometry not in self._plain:
            self._plain[geometry] = self._simplified(geometry)
        return self._plain[geometry]

    def keeps_vertices(self, geometry: Geometry) -> bool:
        """Whether its `arrays` have its own vertices, by which its deformers go."""
        split = isinstance(geometry, Lines) and "edge" in map(geometry.domain, geometry)
        return not (split or isinstance(geometry, Nurbs | Cells))

    def appearance(self, obj: Object) -> tuple[Shader | None, Feeds]:
        """The shader that gives an object its colour, if files can describe it, and what feeds its inputs."""
        found = _surface_shader(obj)
        for shader in obj.shaders:
            if shader is not found:
                self.leave_out(f"the shader {type(shader).__name__} of {obj.label}")
        if isinstance(found, ColorMap):
            self.leave_out(f"the ColorMap of {found.stream!r}, which becomes plain colours")
            return self._stand_in(found), {"color": found}
        streams = state_of(found).streams if found else {}
        return found, {name: source for name, source in streams.items() if source != name}

    def arrays(self, geometry: Geometry, feeds: Feeds) -> GeometryArrays:
        """Those of a plain geometry or of instances, as a shader with these `feeds` reads them."""
        arrays, streams = GeometryArrays.of(geometry), {}
        if isinstance(color_map := feeds.get("color"), ColorMap):
            feeds = {}
            if (colors := self._mapped[color_map].get(geometry)) is not None:
                arrays.streams["color"] = StreamArray(
                    colors, Domain[geometry.domain(color_map.stream).upper()]
                )
        if isinstance(geometry, Lines) and not self.keeps_vertices(geometry):
            arrays = arrays.with_own_ends()
        elif isinstance(geometry, Mesh) and geometry.smooth_angle is not None and "normal" not in geometry:
            normals = StreamArray(flat_normals(geometry), Domain.FACE)
            if geometry.smooth_angle and len(arrays.sizes):
                normals = StreamArray(angle_normals(geometry, geometry.smooth_angle), Domain.CORNER)
            arrays = replace(
                arrays, streams=arrays.streams | {"normal": normals}, flat=not geometry.smooth_angle
            )
        for name, values in arrays.streams.items():
            if values.domain in _DOMAINS:
                streams[name + "_" * (feeds.get(name, name) != name)] = values
            else:
                self.leave_out(f"the stream {name!r}")
        for name, source in feeds.items():
            if (fed := arrays.streams.get(str(source))) and fed.domain in _DOMAINS:
                if fed.array.shape[1:] in [(width,) for width in WIDTHS.get(name, ())]:
                    streams[name] = fed
                else:
                    self.leave_out(f"the feed of {name!r} from {source!r}")
        if "color" in streams:
            streams["color"] = StreamArray(
                self.unit(streams["color"].array, "colours"), streams["color"].domain
            )
        return replace(arrays, streams=streams)

    def unit(self, values: Array, what: str) -> Array:
        """`values`, within the range from 0 to 1 that files have for them."""
        if values.min(initial=0) >= 0 and values.max(initial=0) <= 1:
            return values
        if not (values.min() > -1e-5 and values.max() < 1 + 1e-5):
            self.leave_out(f"{what} outside 0 to 1")
        return np.nan_to_num(values, nan=1).clip(0, 1)

    def png(self, texture: Texture, color: bool, gain: float = 1.0) -> bytes:
        """The image in 8 bits. Floats are multiplied by `gain` and, if they are a `color`, become sRGB."""
        from PIL import Image

        pixels = texture.pixels
        if pixels.dtype != np.uint8:
            pixels = self.unit(pixels * np.array([gain, gain, gain, 1], np.float32), "texels")
            pixels = np.dstack([to_srgb(pixels[..., :3]), pixels[..., 3]]) if color else pixels
            pixels = np.rint(pixels * 255).astype(np.uint8)
        file = io.BytesIO()
        image = Image.fromarray(pixels if texture.texels.translucent else pixels[..., :3])
        image.save(file, "PNG", compress_level=3)
        return file.getvalue()

    def _map_colors(self, geometries: Mapping[Object, Geometry]) -> None:
        """The cells inside a volume mesh count for a range, though only its boundary is saved."""
        users: dict[ColorMap, dict[Geometry, None]] = defaultdict(dict)
        for obj, geometry in geometries.items():
            if isinstance(shader := _surface_shader(obj), ColorMap):
                users[shader] |= dict.fromkeys([geometry, self.plain(geometry) or geometry])
        self._mapped = {shader: mapped_colors(shader, drawn) for shader, drawn in users.items()}

    def _simplified(self, geometry: Geometry) -> Geometry | None:
        kind = type(geometry).__name__
        if isinstance(geometry, Nurbs):
            from deltaview.core.formats.common.tessellation import tessellated  # which imports SciPy

            self.leave_out("the control points of a Nurbs, which is tessellated")
            return tessellated(geometry)
        if isinstance(geometry, Cells):
            self.keep(geometry, _OF_GEOMETRY)
            self.leave_out(f"the inside of {kind}")
            return geometry.boundary()
        if isinstance(geometry, Subdivision):
            self.keep(geometry, (*_OF_GEOMETRY, "levels"))
            if geometry.levels:
                self.leave_out(f"{kind}.levels")
            return self.plain(geometry.cage)
        base = next((base for base in _PLAIN if isinstance(geometry, base)), None)
        if base is not type(geometry):
            self.leave_out(f"all that {kind} has beyond {base.__name__}" if base else kind)
        if base:
            self.keep(geometry, _OF_GEOMETRY)
        return self.plain(geometry.geometry) if isinstance(geometry, Instances) else base and geometry


def _surface_shader(obj: Object) -> Shader | None:
    return next(
        (shader for shader in obj.shaders if isinstance(shader, PBR | Lambert | Unlit | ColorMap)), None
    )
