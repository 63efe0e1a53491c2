"""What `DeviceArray` needs of a CUDA device. core/gpu/cuda.py provides it; this layer knows no driver."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

SUMMARY_WORDS = 17
_NOT_FINITE, _NOT_WHOLE = 1, 2  # as in stages/convert.slang
_MINUS_INFINITY = 0xFF800000
_SIGNS = np.array([[-1.0], [1.0]])


class Gpu(Protocol):
    """One CUDA device. Its work runs in order, on a stream of deltaview's own."""

    ordinal: int
    uuid: bytes
    stream: int

    def allocate(self, size: int) -> int: ...
    def free(self, address: int) -> None: ...
    def copy(self, target: int, source: int, size: int) -> None: ...
    def clear(self, target: int, words: int) -> None: ...

    def upload(self, target: int, source: NDArray[Any]) -> None:
        """`source` is contiguous. Unless it is pinned, it has been read when this returns."""

    def download(self, target: NDArray[Any], source: int) -> None:
        """Waits until the contiguous `target` is filled."""

    def convert(self, rows: int, **arguments: Any) -> None:
        """Start stages/convert.slang."""

    def wake(self) -> None:
        """Queue a trifle. A GPU takes 0.1 ms to switch from Vulkan to CUDA, which the host can overlap."""

    def finish(self, every_stream: bool = False) -> None:
        """Wait for its own work or, with `every_stream`, for other libraries' too."""


connect: Callable[[int], Gpu | None] = lambda ordinal: None  # noqa: E731
"""The device with this ordinal, or `None` without the `cuda` extra. Importing deltaview sets it."""


class DeviceMemory:
    """`size` new bytes on a device; or else those at `address`, which `owner` keeps alive."""

    __slots__ = ("_is_own", "address", "gpu", "is_borrowed", "is_exported", "owner", "version")

    def __init__(self, gpu: Gpu, size: int = 0, address: int = 0, owner: object = None) -> None:
        self._is_own = False
        self.gpu, self.owner = gpu, owner
        self.version = 0
        """Rises with each write."""
        self.is_borrowed = owner is not None
        """Whether its owner may change it once the call that it was given to returns."""
        self.is_exported = False
        """Whether another library may be reading or writing it, on a stream of its own."""
        self.address = address if self.is_borrowed else gpu.allocate(size)
        self._is_own = not self.is_borrowed

    def __del__(self) -> None:
        if self._is_own:
            if self.is_exported:
                self.gpu.finish(every_stream=True)
            self.gpu.free(self.address)


class Summary(NamedTuple):
    """What checks, bounds and colour ranges need to know of an array whose last axis is a row's columns.

    Each range is the least and the greatest finite value, or (inf, -inf) if there is none.
    """

    columns: NDArray[np.float64]
    """(2, 4): the ranges of the first four columns."""
    box: NDArray[np.float64]
    """(2, 3): the same of the first three, over the rows in which all three are finite."""
    lengths: NDArray[np.float64]
    """(2,): the range of the lengths of those rows."""
    finite: bool
    whole: bool
    """Whether int32 holds every value exactly."""

    @staticmethod
    def of(words: NDArray[np.uint32]) -> "Summary":
        """From what stages/convert.slang writes."""
        *ordered, flags = words.tolist()
        bits = [
            word ^ 0x80000000 if word >> 31 else word ^ 0xFFFFFFFF if word else _MINUS_INFINITY
            for word in ordered
        ]
        ranges = np.array(bits, np.uint32).view(np.float32).reshape(2, -1) * _SIGNS
        return Summary(
            ranges[:, :4], ranges[:, 4:7], ranges[:, 7], not flags & _NOT_FINITE, not flags & _NOT_WHOLE
        )
