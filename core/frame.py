"""What a renderer hands back."""

import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, overload

import numpy as np

from deltaview.core import image_files
from deltaview.errors import InvalidTypeError
from deltaview.files import PathLike
from deltaview.geometry.arrays import Array


@dataclass(slots=True)
class Stats:
    """The work done since the frame before, counted where it was done. A name with no work counts 0."""

    uploaded: Counter[str] = field(default_factory=Counter)
    """Bytes by stream name, or as `index`, `adjacency`, `transform`, `parameters`, `texture`, `items`."""
    computed: Counter[str] = field(default_factory=Counter)
    """Rows derived on the GPU, by stream name; clusters, for `bounds`."""
    staged: int = 0
    """All bytes sent: the uploads, and the lists of rows and jobs that go with them."""
    draw_calls: int = 0
    pixels_drawn: int = 0
    """All of the frame's, or only those of the tiles that edits since the last frame could reach."""
    shadow_maps: int = 0
    """Lights whose maps were redrawn."""
    vulkan_calls: int = 0
    pipelines_built: int = 0
    allocations: int = 0
    """Buffers and images made."""
    times: dict[str, float] = field(default_factory=dict)
    """Milliseconds on the host: `update`, `submit` (which includes any recording) and `wait`."""
    gpu_times: dict[str, float] = field(default_factory=dict)
    """Milliseconds on the device by stage, while `renderer.timing` is on."""

    def add(self, other: "Stats") -> None:
        """Count the work of `other` too."""
        for name in (each.name for each in fields(self)):
            own, more = getattr(self, name), getattr(other, name)
            if isinstance(own, dict):
                for key, amount in more.items():
                    own[key] = own.get(key, 0) + amount
            else:
                setattr(self, name, own + more)


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """Its arrays never change, and stay valid while anyone holds them. NumPy arrays are read-only."""

    pixels: Array
    """(H, W, 4) uint8 sRGB with straight alpha, top row first."""
    aovs: dict[str, Array]
    stats: Stats

    def __repr__(self) -> str:
        return f"<Frame {self.pixels.shape[1]} × {self.pixels.shape[0]}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype, copy=copy)

    def save(self, path: PathLike) -> None:
        """As PNG, JPEG, WebP, or EXR with its AOVs. On failure, an existing file stays whole."""
        aovs = {name: np.asarray(values) for name, values in self.aovs.items()}
        image_files.write_picture(path, np.asarray(self), aovs)

    def _repr_png_(self) -> bytes:
        encoded = io.BytesIO()
        image_files.encode(encoded, ".png", np.asarray(self), {})
        return encoded.getvalue()


@dataclass(frozen=True, slots=True, eq=False)
class Frames:
    """What `render_many` drew. An index gives a `Frame`, and a slice `Frames`; both share its memory."""

    pixels: Array
    """(N, H, W, 4)."""
    aovs: dict[str, Array]
    """Each is (N, H, W) or (N, H, W, width)."""
    stats: Stats
    """Of the whole call."""

    def __repr__(self) -> str:
        count, height, width, _ = self.pixels.shape
        return f"<Frames: {count} of {width} × {height}>"

    def __len__(self) -> int:
        return len(self.pixels)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> "Frames": ...
    def __getitem__(self, index: int | slice) -> "Frame | Frames":
        try:
            chosen = range(len(self))[index]
        except TypeError:
            raise InvalidTypeError(
                f"frames take one number or a slice, not {index!r}; index their `pixels`"
            ) from None
        kind, index = (Frame, chosen) if isinstance(chosen, int) else (Frames, index)
        return kind(self.pixels[index], {name: aov[index] for name, aov in self.aovs.items()}, self.stats)

    def __iter__(self) -> Iterator[Frame]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype, copy=copy)


class PendingFrame:
    """A frame that the device may still be drawing."""

    def __init__(self, finished: Callable[[], bool], finish: Callable[[], Frame]) -> None:
        self._state: Frame | tuple[Callable[[], bool], Callable[[], Frame]] = finished, finish

    def done(self) -> bool:
        return isinstance(self._state, Frame) or self._state[0]()

    def result(self) -> Frame:
        """Waits for it."""
        if not isinstance(self._state, Frame):
            self._state = self._state[1]()
        return self._state
