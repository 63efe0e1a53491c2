"""A scene's lights and environment as the frame's constants, and what they ask of every pipeline."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from pyglm import glm

from deltaview.core.scene.environment import Environment
from deltaview.core.scene.lights import MOST_LIGHTS as MOST_LIGHTS
from deltaview.core.scene.lights import AreaLight, DirectionalLight, Light, PointLight, SpotLight
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array
from deltaview.geometry.colors import linear_color
from deltaview.shaders.compiler import library_struct
from deltaview.shaders.kinds import UNLINKED, Linked
from deltaview.shaders.shader import Shader
from deltaview.shaders.texture import Texture

_KINDS = {
    DirectionalLight: 1,
    SpotLight: 4,
    PointLight: 2,
    AreaLight: 8,
}  # as in lights.slang; subclasses first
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


def shaders_of(scene: Scene, lights: dict[Object, Light]) -> list[Shader]:
    """Its light shaders and its atmosphere."""
    return [shader for shader in (*(light.shader for light in lights.values()), scene.atmosphere) if shader]


def setup_of(scene: Scene, lights: dict[Object, Light]) -> Setup:
    """Hidden lights count, so that showing one builds no pipeline, and hiding the last brings no rig."""
    environment = scene.environment or _DARKNESS
    rig = not lights and (environment is _DARKNESS or environment._kind == "studio")
    constants = {
        "LIGHT_KINDS": sum({_kind(light) for light in lights.values()}),
        "HAS_RIG": rig,
        "FOLLOWS_CAMERA": rig,
        "ENVIRONMENT": _ENVIRONMENTS.index(environment._kind),
    }
    texts = dict.fromkeys(light.shader._state.program.text for light in lights.values() if light.shader)
    linked = Linked(tuple(texts), scene.atmosphere._state.program.text if scene.atmosphere else None)
    return Setup(tuple(constants.items()), linked, environment._images, environment.background)


def packed(scene: Scene, lamps: list[Lamp], setup: Setup, word_of: Callable[[Shader], int]) -> bytes:
    """The start of `Lighting` in lights.slang, to the end of the last light."""
    environment = scene.environment or _DARKNESS
    cos, sin = math.cos(math.radians(environment.rotation)), math.sin(math.radians(environment.rotation))
    axes = [(cos, 0.0, -sin), (0.0, 1.0, 0.0), (sin, 0.0, cos)]
    if scene.up == "z" and not dict(setup.constants)["FOLLOWS_CAMERA"]:
        axes = [(x, -z, y) for x, y, z in axes]
    width = setup.panoramas[0].pixels.shape[1] if setup.panoramas else 1
    head = library_struct("Surroundings").pack(
        tint=[part * environment.intensity for part in environment._color],
        lightCount=len(lamps),
        atmosphere=word_of(scene.atmosphere) if scene.atmosphere else 0,
        mirrorLevel=max(math.log2(width / _MIRRORED_WIDTH), 0),
        **dict(zip("xyz", axes, strict=True)),
    )
    rows = [bytearray(lamp.row) for lamp in lamps]
    for row, lamp in zip(rows, lamps, strict=True):
        if shader := lamp.light.shader:
            number = setup.linked.lights.index(shader._state.program.text) + 1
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
