"""Descriptions of the images and buffers that a render graph uses. No device is involved."""

from dataclasses import dataclass

Size = tuple[int, int]

COLOR_FORMATS = ("r8", "rg8", "rgba8", "r16f", "rg16f", "rgba16f", "r32f", "rg32f", "rgba32f", "r32ui")
INTEGER_FORMATS = ("r32ui",)
TARGET_FORMAT = "rgba16f"
DEPTH_FORMAT = "depth32f"
NOTHING = (0.0, 0.0, 0.0, 0.0)
"""The clear value of an empty image: transparent black or, in reverse Z, infinitely far."""


@dataclass(frozen=True, slots=True)
class ImageSpec:
    """A single-sampled image, of a fixed `size` or else `scale` times the frame's."""

    format: str
    scale: float = 1.0
    size: Size | None = None

    def extent(self, frame: Size) -> Size:
        return self.size or (max(1, round(frame[0] * self.scale)), max(1, round(frame[1] * self.scale)))


@dataclass(frozen=True, slots=True)
class BufferSpec:
    bytes: int
    bytes_per_pixel: int = 0

    def length(self, frame: Size) -> int:
        return self.bytes + self.bytes_per_pixel * frame[0] * frame[1]


@dataclass(frozen=True, slots=True)
class HistorySpec:
    """An image that outlives the frame. Passes only read it; it changes when a frame is committed."""

    key: str
    image: ImageSpec
    persistent: bool = False
    """Whether it also outlives a reset of the accumulation."""

    @property
    def format(self) -> str:
        return self.image.format

    def extent(self, frame: Size) -> Size:
        return self.image.extent(frame)


Spec = ImageSpec | BufferSpec | HistorySpec

RENDER_TARGET = (ImageSpec(TARGET_FORMAT), ImageSpec(DEPTH_FORMAT))
"""Linear premultiplied colour, and reverse-Z depth."""
