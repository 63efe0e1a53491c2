"""The kinds of map, and the settings of one bake."""

import inspect
import math
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from deltaview.core.scene.camera import as_size
from deltaview.core.scene.object import Object
from deltaview.errors import InvalidTypeError, InvalidValueError, suggestion
from deltaview.geometry.arrays import ArrayLike, as_array, as_choice, as_integer, as_number
from deltaview.shaders.parameters import table_of
from deltaview.shaders.shader import Shader, program_of, state_of

SLANG = Path(__file__).with_name("slang")
LONGEST_SIDE, MOST_SAMPLES, MOST_BOUNCES = 16384, 65536, 64


class MapKind(NamedTuple):
    shader: str
    channels: int
    samples: int = 1
    """How many each texel gets by default."""
    each: int = 1
    """Samples in one pass over the texels."""
    distance: float = 1.0
    """By default, as a share of the object's diagonal."""
    parameter: str | None = None
    """The parameter of a material that `Map.apply` puts it in."""
    is_light: bool = False
    takes: tuple[str, ...] = ()
    """The settings that mean something for it, besides those that all kinds have."""


KINDS = {
    "ao": MapKind("ao", 1, 256, 8, math.inf, "occlusion_map", takes=("distance",)),
    "lightmap": MapKind("position", 3, 256, parameter="light_map", is_light=True, takes=("bounces",)),
    "thickness": MapKind("thickness", 1, 64, 8, takes=("distance",)),
    "subsurface": MapKind("subsurface", 3, 256, 1, 0.02, "light_map", is_light=True, takes=("distance",)),
    "normal": MapKind("normal", 3, distance=0.1, parameter="normal_map", takes=("distance", "source")),
    "position": MapKind("position", 3),
}
SHADED = MapKind("", 4, is_light=True)
"""The kind of a map that a user's shader makes."""


def is_material(shader: Shader) -> bool:
    """Whether it draws a mesh's faces, unlike an overlay."""
    return state_of(shader).program.style.primitive in (None, "faces")


class KindShader(Shader):
    """Compiled once, like a built-in shader."""

    _file = None

    def __init__(self, name: str) -> None:
        self._start(table_of(program_of(SLANG / f"{name}.slang")), {})


@dataclass(slots=True)
class Job:
    """What to bake. Making one checks it."""

    kind: str | Shader
    size: ArrayLike = 1024
    _: KW_ONLY
    samples: int | None = None
    """Rays for each texel; for a shader, how often it runs, with a new `frame.sampleIndex` each time."""
    seed: int = 0
    distance: float | None = None
    """In the world: how far `ao` and `normal` look, the most `thickness`, or `subsurface`'s free path."""
    bounces: int | None = None
    """Of a `lightmap`'s light, before it arrives; 3 by default."""
    source: Object | None = None
    """The detailed object or group for `normal`; by default, all the others."""
    shadows: bool = False
    """For a lit shader: whether rays shadow its lights and its sky, in 64 `samples` by default."""
    uv: str | None = None
    """Bake in `"uv"` or `"uv1"` even where it overlaps or leaves the map."""
    padding: int | None = None
    """Texels further than this from a chart are zero; by default, each takes the nearest chart's value."""

    def __post_init__(self) -> None:
        if not isinstance(self.kind, Shader | str):
            raise InvalidTypeError(f"kind must be a name or a dv.Shader, not {self.kind!r}")
        if isinstance(self.kind, str) and self.kind not in KINDS:
            raise InvalidValueError(f"there is no kind of map {self.kind!r}; {suggestion(self.kind, KINDS)}")
        if isinstance(self.kind, Shader) and not is_material(self.kind):
            raise InvalidValueError(f"{self.kind!r} cannot be baked: it draws no faces")
        if as_choice(self.shadows, (False, True), "shadows") and isinstance(self.kind, str):
            raise InvalidValueError(f"shadows has no effect on {self.kind!r}; it is for a shader")
        for name in ("distance", "bounces", "source"):
            if getattr(self, name) is not None and name not in self.traits.takes:
                takers = ", ".join(kind for kind, traits in KINDS.items() if name in traits.takes)
                raise InvalidValueError(f"{name} has no effect on {self.kind!r}; it is for {takers}")
        self.size = as_size(self.size if as_array(self.size, "size").ndim else (self.size, self.size))
        if max(self.size) > LONGEST_SIDE:
            raise InvalidValueError(
                f"a map has at most {LONGEST_SIDE:,} texels a side, not {max(self.size):,}"
            )
        self.seed = as_integer(self.seed, "seed", 0, 2**32 - 1)
        self.samples = None if self.samples is None else as_integer(self.samples, "samples", 1, MOST_SAMPLES)
        self.bounces = None if self.bounces is None else as_integer(self.bounces, "bounces", 0, MOST_BOUNCES)
        self.padding = None if self.padding is None else as_integer(self.padding, "padding", 0, LONGEST_SIDE)
        self.uv = as_choice(self.uv, (None, "uv", "uv1"), "uv")
        if self.distance is not None and not as_number(self.distance, "distance", 0):
            raise InvalidValueError("distance must be above 0")

    @classmethod
    def of(cls, kind: str | Shader, size: ArrayLike, settings: dict[str, Any]) -> "Job":
        known = inspect.signature(cls).parameters
        for name in settings.keys() - known:
            raise InvalidTypeError(f"a bake has no setting {name!r}; {suggestion(name, known)}")
        return cls(kind, size, **settings)

    @property
    def traits(self) -> MapKind:
        return KINDS[self.kind] if isinstance(self.kind, str) else SHADED

    @property
    def follows_paths(self) -> bool:
        """Whether it needs the surfaces that its rays hit."""
        return self.kind in ("lightmap", "normal")

    @property
    def name(self) -> str:
        return self.kind if isinstance(self.kind, str) else state_of(self.kind).program.name
