"""What a project's passes are made of: any `dv.passes` class, with `ProjectPass` mixed in."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

import deltaview as dv
from deltaview.core.graph.base import Pass
from deltaview.core.graph.declarations import Parameter, Socket, as_sockets
from deltaview.core.passes.custom import ScenePass
from deltaview.errors import InvalidValueError
from deltaview.tools.host import manifest
from deltaview.tools.host.documents import is_guid
from deltaview.tools.host.mirror import Mirror, Placement
from deltaview.tools.host.request import RequestCamera
from deltaview.tools.host.shapes import NORMAL
from deltaview.tools.host.tables import SceneLights, SceneMaterial, SceneMaterials

FORMATS = {
    "R8": "r8",
    "Rg8": "rg8",
    "Rgba8": "rgba8",
    "Depth32Float": "depth32f",
    **{
        f"{channels}{bits}Float": f"{channels.lower()}{bits}f"
        for channels in ("R", "Rg", "Rgba")
        for bits in (16, 32)
    },
}
"""The engine's name for each of the protocol's formats that it has."""
_KINDS = {
    "fbo": "Texture2D",
    "color_texture": "Texture2D",
    "depth_texture": "DepthTarget",
    "buffer": "Buffer",
}


class Time(NamedTuple):
    frame: int
    subframe: float


@dataclass(frozen=True, slots=True)
class SceneGeometry:
    """What a `SceneGeometry` or `SceneObject` socket carries."""

    mirror: Mirror
    name: str | None = None
    """Of the one instance that an object node selects."""

    @property
    def placements(self) -> Sequence[Placement]:
        if self.name is None:
            return self.mirror.placements
        return [self.mirror.named[self.name]] if self.name in self.mirror.named else []

    @property
    def objects(self) -> list[dv.Object]:
        return [obj for placement in self.placements for obj in placement.objects]


class ExportedSocket(NamedTuple):
    """A socket of the manifest, and the pass's socket that it stands for."""

    socket: manifest.SocketEntry
    name: str


class ProjectPass(Pass, abstract=True):
    """Exported if it has a `guid`. A texture output with no format is `rgba8`."""

    guid: ClassVar[str]
    type_name: ClassVar[str]
    """By default, the name of the class."""
    scene_inputs: ClassVar[Mapping[str, str]] = {}
    """Socket name → resource kind, for what comes from the scene, camera and object nodes."""
    socket_guids: ClassVar[Mapping[str, str]] = {}
    """By the name of a socket or parameter. One that is not given follows from `guid` and that name."""
    element_types: ClassVar[Mapping[str, str]] = {}
    """By the name of a buffer's socket. Linked buffers must agree."""
    depth_outputs: ClassVar[Mapping[str, str]] = {}
    """The name of a further output → the `fbo` output whose depth it is."""

    def __init_subclass__(cls, abstract: bool = False) -> None:
        cls.outputs = {
            name: replace(socket, format="rgba8")
            if _KINDS.get(socket.type) == "Texture2D" and not socket.format and name not in cls.in_place
            else socket
            for name, socket in as_sockets(cls.outputs).items()
        }
        super().__init_subclass__(abstract=True)  # builds come and go, so none joins the engine's registry
        if "guid" in vars(cls):
            if not is_guid(cls.guid):
                raise InvalidValueError(f"{cls.__name__}.guid must be a GUID (8-4-4-4-12), not {cls.guid!r}")
            cls.type_name = vars(cls).get("type_name", cls.__name__)

    def update(self, *_: Any, **inputs: Any) -> None:
        """Called before each iteration, with a keyword for each of `scene_inputs`."""

    @classmethod
    def input_ports(cls) -> list[ExportedSocket]:
        scene = [cls._port(name, name, kind, None, "Read") for name, kind in cls.scene_inputs.items()]
        return scene + [
            cls._graph_port(name, socket, "Read") for name, socket in as_sockets(cls.inputs).items()
        ]

    @classmethod
    def output_ports(cls) -> list[ExportedSocket]:
        depths = [
            cls._port(name, fbo, "DepthTarget", "depth32f", "Write")
            for name, fbo in cls.depth_outputs.items()
        ]
        return [
            cls._graph_port(name, socket, "Write") for name, socket in as_sockets(cls.outputs).items()
        ] + depths

    @classmethod
    def derived_guid(cls, name: str) -> str:
        return cls.socket_guids.get(name) or str(uuid.uuid5(uuid.UUID(cls.guid), name))

    @classmethod
    def _graph_port(cls, name: str, socket: Socket, access: str) -> ExportedSocket:
        if socket.type not in _KINDS:
            raise InvalidValueError(f"{cls.__name__}: the protocol has no kind for {name!r}, a {socket.type}")
        return cls._port(name, name, _KINDS[socket.type], socket.format, access)

    @classmethod
    def _port(cls, label: str, name: str, kind: str, format: str | None, access: str) -> ExportedSocket:
        named = next((theirs for theirs, ours in FORMATS.items() if ours == format), None)
        return ExportedSocket(
            manifest.SocketEntry(
                cls.derived_guid(label), label, kind, named, cls.element_types.get(name), access
            ),
            name,
        )


class GeometryPass(ProjectPass, ScenePass, abstract=True):
    """Draws its geometry input with the shader in `source`, once for each material.

    The shader's parameters are filled by name: from the pass's parameters, from each material's values, and
    with `camera`, `lights`, `light_count`, `frame` and `subframe` where the pass has those inputs.
    """

    inputs = {}
    outputs = {"Color": "fbo"}
    in_place = {}
    scene_inputs = {"Geometry": "SceneGeometry"}

    def __init__(self, **parameters: object) -> None:
        super().__init__(**parameters)
        self._template = dv.Shader(self.source)
        self._declared = set(dir(self._template))
        self._by_material: dict[SceneMaterial | None, dv.Shader] = {}
        self._filled: WeakKeyDictionary[dv.Shader, dict[str, Any]] = WeakKeyDictionary()
        self._shared: dict[str, Any] = {}
        self._filled_for: object = None
        self._camera = dv.Texture(np.zeros((3, 4, 4), np.float32), filter="nearest", mipmaps=False)
        self.uses_materials = False

    @property
    def shader(self) -> dv.Shader:
        return self._template

    @property
    def shaders(self) -> tuple[dv.Shader, ...]:
        """None for every object: each has its own, from `shader_for`."""
        return ()

    def material_values(self, material: SceneMaterial) -> Mapping[str, Any]:
        return material.values

    def shader_for(self, material: SceneMaterial) -> dv.Shader:
        key = material if self.uses_materials else None
        if key not in self._by_material:
            shader = self._by_material[key] = dv.Shader(self.source, alpha_mode="opaque").only_with(
                self._template
            )
            if "normal" in shader.requirements:
                shader.feed(normal=NORMAL)
            self._fill(shader, key)
        return self._by_material[key]

    def update(self, *_: Any, **inputs: Any) -> None:
        shared, materials = {name: getattr(self, name) for name in self.parameters}, None
        for given in inputs.values():
            match given:
                case RequestCamera() if "camera" in self._declared:
                    rows = np.array(
                        [given.view_projection, given.inverse, [(*given.position, 1)] * 4], np.float32
                    )
                    if not np.array_equal(rows, self._camera.pixels):
                        self._camera.edit(0, 0, rows)
                    shared["camera"] = self._camera
                case SceneLights():
                    shared |= {"lights": given.texture, "light_count": len(given.all)}
                case Time():
                    shared |= given._asdict()
                case SceneMaterials() if not self._declared.isdisjoint(given.all[-1].values):
                    materials = given.all
        self.uses_materials = materials is not None
        if shared != self._shared or materials is not self._filled_for:
            self._shared, self._filled_for = shared, materials
            alive = {None, *(materials or ())}
            self._by_material = {key: shader for key, shader in self._by_material.items() if key in alive}
            for material, shader in self._by_material.items():
                self._fill(shader, material)

    def _fill(self, shader: dv.Shader, material: SceneMaterial | None) -> None:
        values = {**(self.material_values(material) if material else {}), **self._shared}
        before = self._filled.get(shader, {})
        if values != before:
            for name in self._declared.intersection(values):
                if name not in before or before[name] != values[name]:
                    setattr(shader, name, values[name])
            self._filled[shader] = values


# The short names, by which projects import what their scene inputs carry.
Camera, Geometry, Lights = RequestCamera, SceneGeometry, SceneLights
Material, Materials = SceneMaterial, SceneMaterials

__all__ = [
    "Camera",
    "Geometry",
    "GeometryPass",
    "Lights",
    "Material",
    "Materials",
    "Parameter",
    "ProjectPass",
    "Time",
]
