"""A scene's lights and environment as the frame's constants, and what they ask of every pipeline."""

import copy
import functools
import math
from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from pyglm import glm

from deltaview.core.scene.environment import Environment
from deltaview.core.scene.lights import MOST_LIGHTS, AreaLight, DirectionalLight, Light, PointLight, SpotLight
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.materials import Materials
from deltaview.core.update.plan import Plan, Redraw, TextureKey
from deltaview.core.update.textures import TextureUploads
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array
from deltaview.geometry.colors import linear_color
from deltaview.geometry.rows import NO_ROWS
from deltaview.geometry.source import ChangeLog, Source
from deltaview.shaders.compiler import library_struct
from deltaview.shaders.kinds import UNLINKED, Linked
from deltaview.shaders.shader import Shader, state_of
from deltaview.shaders.texture import Texture

_KINDS = {DirectionalLight: 1, SpotLight: 4, PointLight: 2, AreaLight: 8}
"""As in lights.slang. A subclass comes before its base."""
_ENVIRONMENTS = ("studio", "even", "panorama")  # as in environment.slang
_MIRRORED_WIDTH = 1024
"""Mirrors show a panorama no wider than this, since they cannot tell how much of it a pixel covers."""
_DARKNESS = Environment((0.0, 0.0, 0.0))


class Lamp(NamedTuple):
    """A light that is shown, as it was at the last update."""

    light: Light
    position: tuple[float, ...]
    axes: tuple[tuple[float, ...], ...]
    """Orthonormal and right-handed."""
    row: bytes
    """Its `Light` of lights.slang, but for the shader."""

    @staticmethod
    def of(light: Light, world: Array) -> "Lamp":
        x, _, z, position = (glm.dvec3(*column) for column in world[:3].T.tolist())
        z = glm.normalize(z) if glm.length(z) > 0 else glm.dvec3(0, 0, 1)
        across = (glm.cross(z, v) for v in (x, glm.dvec3(1, 0, 0), glm.dvec3(0, 1, 0)))
        y = glm.normalize(next(y for y in across if glm.length(y) > 0))
        axes = tuple(glm.cross(y, z)), tuple(y), tuple(z)
        row = library_struct("Light").pack(
            **split(position), **dict(zip("xyz", axes, strict=True)), **_fields(light)
        )
        return Lamp(copy.copy(light), tuple(position), axes, bytes(row))


class Setup(NamedTuple):
    """All of the lighting that recorded commands depend on."""

    constants: tuple[tuple[str, int], ...] = ()
    linked: Linked = UNLINKED
    panoramas: tuple[Texture, ...] = ()
    backdrop: bool = False


class Lights(Node):
    """An update that moves or hides other things costs it one look at where the lights are."""

    name = "lights"
    _SETTINGS = (
        "objects with lights",
        "light settings",
        "environment",
        "scene.environment",
        "scene.atmosphere",
        "scene.up",
        "scene.ground",
    )
    inputs = (*_SETTINGS, "transforms", "visibility", "shader variants", "render objects")
    outputs = ("parameters", "texels")

    def __init__(self, scene: Scene, log: ChangeLog, materials: Materials, textures: TextureUploads) -> None:
        self.setup = Setup()
        self.lamps: list[Lamp] = []
        self.casts = False
        """Whether any lamp has shadows."""
        self.ground: Lamp | None = None
        """One more, which lights nothing. The ground's shadow comes from its map."""
        self.materials = NO_ROWS
        """Of the light shaders and the atmosphere."""
        self._scene, self._log, self._materials, self._textures = scene, log, materials, textures
        self._lights: dict[Object, Light] = {}
        self._slots = NO_ROWS
        self._watched: set[Source] = set()
        self._lamps: dict[tuple[Object, bytes], Lamp] = {}
        self._constants = b""

    def update(self, changes: Changes, plan: Plan) -> Redraw | None:
        scene, before = self._scene, self.setup
        relinked = len(self.materials) > 0 and "shader variants" in changes
        if relinked or not changes.keys().isdisjoint(self._SETTINGS):
            self._take_settings(changes, plan)
        elif not self._lights:
            return None
        shown = list(compress(self._lights, scene.table.shown.take(self._slots)))
        if len(shown) > MOST_LIGHTS:
            raise LimitError(f"the scene shows {len(shown):,} lights, and {MOST_LIGHTS} are allowed")
        keys = [(obj, scene.transforms.world[obj.slot].tobytes()) for obj in shown]
        if keys == list(self._lamps) and not relinked and changes.keys().isdisjoint(self._SETTINGS):
            return None
        known, edited = self._lamps, changes.get("light settings", ())
        self._lamps = {
            (obj, place): (self._lights[obj] not in edited and known.get((obj, place)))
            or Lamp.of(self._lights[obj], scene.transforms.world[obj.slot])
            for obj, place in keys
        }
        self.lamps = list(self._lamps.values())
        materials = self._materials
        constants = packed(
            scene, self.lamps, self.setup, lambda shader: int(materials.word[materials.row_of(shader)])
        )
        self.casts = any(lamp.light.shadows for lamp in self.lamps)
        before_ground = self.ground
        self.ground = _ground_lamp(scene.up) if scene.ground and len(shown) < MOST_LIGHTS else None
        if constants != self._constants or self.ground != before_ground:
            plan.lighting = self._constants = constants
            if self.lamps:
                plan.uploaded["lights"] += len(constants)
        return Redraw(before != self.setup) if plan.lighting or before != self.setup else None

    @property
    def mapped(self) -> list[Lamp]:
        """The lamps in the order of their shadow maps."""
        return [*self.lamps, self.ground] if self.ground else self.lamps

    def close(self) -> None:
        self._log.unwatch(self._watched)

    def _take_settings(self, changes: Changes, plan: Plan) -> None:
        scene = self._scene
        if "objects with lights" in changes:
            self._lights = scene.fixtures.of_type(Light)
            self._slots = np.array([obj.slot for obj in self._lights], np.int32)
        sources: set[Source] = {*self._lights.values(), *filter(None, [scene.environment])}
        self._log.unwatch(self._watched - sources)
        self._log.watch(sources - self._watched)
        shaders = list(filter(None, [*(light.shader for light in self._lights.values()), scene.atmosphere]))
        held, self.materials = self.materials, self._materials.acquire_shared(shaders, plan)
        self._materials.release_shared(held, plan)
        self._watched, self.setup = sources, setup_of(scene, self._lights)
        self._textures.hold(self.name, map(key_of, self.setup.panoramas), plan)


@functools.cache
def _ground_lamp(up: str) -> Lamp:
    """It shines upwards, and so sees the undersides."""
    world = np.eye(4)
    world[:3, 2] = -np.eye(3)["xyz".index(up)]
    return Lamp.of(DirectionalLight(intensity=0, angle=0, shadows=True), world)


def key_of(panorama: Texture) -> TextureKey:
    return TextureKey(panorama.texels, srgb=False, mipmaps=panorama.sampling.mipmaps)


def setup_of(scene: Scene, lights: dict[Object, Light]) -> Setup:
    """Hidden lights count, so showing one builds no pipeline, and hiding the last turns no soft boxes on."""
    environment = scene.environment or _DARKNESS
    rig = not lights and (environment is _DARKNESS or environment.sky.kind == "studio")
    constants = {
        "LIGHT_KINDS": sum({_kind(light) for light in lights.values()}),
        "HAS_RIG": rig,
        "FOLLOWS_CAMERA": rig,
        "ENVIRONMENT": _ENVIRONMENTS.index(environment.sky.kind),
    }
    texts = dict.fromkeys(state_of(light.shader).program.text for light in lights.values() if light.shader)
    linked = Linked(tuple(texts), state_of(scene.atmosphere).program.text if scene.atmosphere else None)
    return Setup(tuple(constants.items()), linked, environment.sky.images, environment.background)


def packed(scene: Scene, lamps: list[Lamp], setup: Setup, word_of: Callable[[Shader], int]) -> bytes:
    """The start of `Lighting` in lights.slang, to the end of the last light."""
    environment = scene.environment or _DARKNESS
    cos, sin = math.cos(math.radians(environment.rotation)), math.sin(math.radians(environment.rotation))
    axes = [(cos, 0.0, -sin), (0.0, 1.0, 0.0), (sin, 0.0, cos)]
    if scene.up == "z" and not dict(setup.constants)["FOLLOWS_CAMERA"]:
        axes = [(x, -z, y) for x, y, z in axes]
    width = setup.panoramas[0].pixels.shape[1] if setup.panoramas else 1
    head = library_struct("Surroundings").pack(
        tint=[part * environment.intensity for part in environment.sky.color],
        lightCount=len(lamps),
        atmosphere=word_of(scene.atmosphere) if scene.atmosphere else 0,
        mirrorLevel=max(math.log2(width / _MIRRORED_WIDTH), 0),
        **dict(zip("xyz", axes, strict=True)),
    )
    rows = [bytearray(lamp.row) for lamp in lamps]
    for row, lamp in zip(rows, lamps, strict=True):
        if shader := lamp.light.shader:
            number = setup.linked.lights.index(state_of(shader).program.text) + 1
            library_struct("Light").write(row, shader=number, block=word_of(shader))
    return b"".join([head.ljust(library_struct("Lighting").fields["lights"].offset, b"\0"), *rows])


def split(position: Any) -> dict[str, Array]:
    """A float64 position as the fields `high` and `low`."""
    high = np.array(position, np.float32)
    return {"high": high, "low": np.array(position) - high}


def _kind(light: Light) -> int:
    return next(bit for kind, bit in _KINDS.items() if isinstance(light, kind))


def _fields(light: Light) -> dict[str, Any]:
    color = [min(part * light.intensity, 1e30) for part in linear_color(light.color)[:3]]
    fields: dict[str, Any] = {"kind": _kind(light), "color": color, "casts": light.shadows}
    if isinstance(light, DirectionalLight):
        fields["radius"] = math.radians(light.angle) / 2
    if isinstance(light, PointLight):
        fields |= {"radius": light.radius, "inverseRange": min(1 / (light.range or math.inf), 1e30)}
    if isinstance(light, SpotLight):
        inner, outer = (math.cos(math.radians(angle)) for angle in (light.inner, light.outer))
        scale = 1 / max(inner - outer, 1e-3 * (1 - outer), 1e-7)
        fields["cone"] = scale, -outer * scale
    if isinstance(light, AreaLight):
        fields["halfSize"] = light.width / 2, light.height / 2
    return fields
