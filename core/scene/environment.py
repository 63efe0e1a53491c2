"""`Environment`: the light that comes from far away in every direction."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deltaview.core.scene import panorama
from deltaview.core.scene.fixtures import Settable, Setting
from deltaview.geometry.arrays import ArrayLike, as_array, as_flag, as_number
from deltaview.geometry.colors import as_color, linear_color, to_srgb
from deltaview.shaders.texture import Texture


class Sky(NamedTuple):
    kind: str
    """`"studio"`, `"even"` or `"panorama"`."""
    color: tuple[float, ...]
    """Linear."""
    images: tuple[Texture, ...]
    """A panorama's radiance, and the same blurred."""


class Environment(Settable):
    """`source` is `"studio"`, a colour, or an equirectangular image: an array, or a file such as HDR or EXR.

    Floats are linear and 8-bit values sRGB. The image's top row is the scene's `up`, and its middle is -Z
    (+Y where Z is up) until `rotation` turns it by so many degrees about that axis. With `background`, it
    is drawn in place of the scene's. An image is blurred here, once; changing a setting costs nothing.
    """

    kind = "environment"

    intensity = Setting(as_number, 0)
    rotation = Setting(as_number)
    background = Setting(as_flag)

    def __init__(
        self,
        source: ArrayLike = "studio",
        *,
        intensity: float = 1.0,
        rotation: float = 0.0,
        background: bool = False,
    ) -> None:
        super().__init__(intensity=intensity, rotation=rotation, background=background)
        self._color: tuple[float, ...] = (1.0, 1.0, 1.0)
        self._images: tuple[Texture, ...] = ()
        if isinstance(source, str) and source == "studio":
            self._kind = "studio"
        elif _is_color(source):
            self._kind, self._color = "even", linear_color(as_color(source, "an environment"))[:3]
        else:
            radiance, wrap = panorama.radiance_of(source), ("repeat", "clamp")
            blurred = panorama.blurred(radiance).astype(np.float32)
            self._kind = "panorama"
            self._images = Texture(radiance, wrap=wrap), Texture(blurred, wrap=wrap, mipmaps=False)

    @property
    def sky(self) -> Sky:
        """What its source has been turned into."""
        return Sky(self._kind, self._color, self._images)

    @property
    def source(self) -> ArrayLike:
        """`"studio"`, an sRGB colour, or the (H, W, 3) linear radiance of its image."""
        if self._images:
            return self._images[0].pixels[..., :3]
        return "studio" if self._kind == "studio" else tuple(to_srgb(np.array(self._color)).tolist())

    @staticmethod
    def of(value: ArrayLike) -> "Environment | None":
        return value if value is None or isinstance(value, Environment) else Environment(value)


def _is_color(source: ArrayLike) -> bool:
    if isinstance(source, str):
        return not Path(source).suffix[1:2].isalpha()
    return not isinstance(source, os.PathLike) and as_array(source, "an environment").ndim < 2
