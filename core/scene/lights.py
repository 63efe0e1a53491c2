"""Lights, in glTF's units. Each shines along the -Z axis of its object, whose scale has no effect on it.

White in a frame is 1 cd/m², so a white matte surface that faces π lux is white.
"""

from deltaview.core.scene.fixtures import Fixture, Setting, as_shader
from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import as_flag, as_number
from deltaview.geometry.colors import Color, as_color
from deltaview.shaders.shader import Shader

MOST_LIGHTS = 256  # that can be shown at once, as in lights.slang


def _as_length(value: object, name: str) -> float:
    if (length := as_number(value, name, 0)) == 0:
        raise InvalidValueError(f"{name} must be above 0")
    return length


def _as_range(value: object, name: str) -> float | None:
    return None if value is None else _as_length(value, name)


class Light(Fixture):
    """`color` is sRGB. With `shadows`, faces block it. `shader` is a light shader, which multiplies it."""

    kind = "light settings"

    color = Setting(as_color)
    intensity = Setting(as_number, 0)
    shadows = Setting(as_flag)
    shader = Setting(as_shader, "light")


class DirectionalLight(Light):
    """A distant source of `intensity` lux, which is `angle` degrees across."""

    angle = Setting(as_number, 0, 90)

    def __init__(
        self,
        color: Color = "white",
        intensity: float = 2.0,
        *,
        angle: float = 2.0,
        shadows: bool = False,
        shader: Shader | None = None,
    ) -> None:
        super().__init__(color=color, intensity=intensity, angle=angle, shadows=shadows, shader=shader)


class PointLight(Light):
    """A ball of `radius` that gives `intensity` candela, and fades to nothing at `range` if that is set."""

    range = Setting(_as_range)
    radius = Setting(as_number, 0)

    def __init__(
        self,
        color: Color = "white",
        intensity: float = 20.0,
        range: float | None = None,
        *,
        radius: float = 0.0,
        shadows: bool = False,
        shader: Shader | None = None,
    ) -> None:
        super().__init__(
            color=color, intensity=intensity, range=range, radius=radius, shadows=shadows, shader=shader
        )


class SpotLight(PointLight):
    """A point light that is whole within `inner` degrees of its axis, and gone at `outer`."""

    inner = Setting(as_number, 0, 90)
    outer = Setting(as_number, 0, 90)

    def __init__(
        self,
        color: Color = "white",
        intensity: float = 20.0,
        range: float | None = None,
        *,
        inner: float = 0.0,
        outer: float = 45.0,
        radius: float = 0.0,
        shadows: bool = False,
        shader: Shader | None = None,
    ) -> None:
        super().__init__(color, intensity, range, radius=radius, shadows=shadows, shader=shader)
        self.inner, self.outer = inner, outer


class AreaLight(Light):
    """A rectangle, `width` along X and `height` along Y, whose -Z side has `intensity` cd/m²."""

    width = Setting(_as_length)
    height = Setting(_as_length)

    def __init__(
        self,
        color: Color = "white",
        intensity: float = 20.0,
        *,
        width: float = 1.0,
        height: float = 1.0,
        shadows: bool = False,
        shader: Shader | None = None,
    ) -> None:
        super().__init__(
            color=color, intensity=intensity, width=width, height=height, shadows=shadows, shader=shader
        )
