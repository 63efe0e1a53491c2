"""What a renderer hands back."""

import io
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from deltaview.core.formats.common import pictures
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


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """Its arrays are its own: they stay valid for as long as anyone holds them."""

    pixels: Array
    """(H, W, 4) uint8 sRGB with straight alpha, top row first."""
    aovs: dict[str, Array]
    stats: Stats

    def __repr__(self) -> str:
        return f"<Frame {self.pixels.shape[1]} × {self.pixels.shape[0]}>"

    def save(self, path: PathLike) -> None:
        """As PNG, JPEG, WebP, or EXR with its AOVs. On failure, an existing file stays whole."""
        pictures.write_picture(path, self.pixels, self.aovs)

    def _repr_png_(self) -> bytes:
        encoded = io.BytesIO()
        pictures.encode(encoded, ".png", self.pixels, {})
        return encoded.getvalue()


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
