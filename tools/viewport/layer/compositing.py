"""Putting patches on a copy of a frame's pixels. Over the same frame again, it costs only what they cover."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from deltaview.geometry.arrays import Array, copy_into


class Sprite(NamedTuple):
    """A rectangle that is copied, or scattered pixels that are blended."""

    place: tuple[Any, Any]
    """Rows and columns: two slices, or two arrays."""
    words: Array
    """Premultiplied RGBA, a word for each pixel."""
    transparency: Array | None = None
    """(N, 1): 255 less each pixel's alpha. `None` if all are opaque."""

    @staticmethod
    def of(pixels: Array, left: int, top: int) -> "Sprite":
        """From (H, W, 4) premultiplied pixels."""
        words = as_words(pixels)
        if words.min() >= 255 << 24:
            return Sprite((slice(top, top + words.shape[0]), slice(left, left + words.shape[1])), words)
        covered = np.flatnonzero(words != 0)
        rows, columns = np.divmod(covered, words.shape[1])
        kept = words.take(covered)
        return Sprite((rows + top, columns + left), kept, (255 - (kept >> 24)).astype(np.uint16)[:, None])


class Compositor:
    def __init__(self) -> None:
        self._frame: Array | None = None
        self._picture: Array = np.empty((0, 0, 4), np.uint8)
        self._painted: Sequence[Sprite] = ()

    def paint(self, pixels: Array, patches: Sequence[Sprite]) -> Array:
        """The result is good until the next call."""
        if not patches:
            self._frame = None
            return pixels
        if pixels.shape != self._picture.shape:
            self._picture = np.empty_like(pixels)
        words = as_words(self._picture)
        if pixels is self._frame:
            for patch in self._painted:
                words[patch.place] = as_words(pixels)[patch.place]
        else:
            copy_into(self._picture, pixels)
        self._frame, self._painted = pixels, patches
        for place, color, transparency in patches:
            if transparency is not None:
                behind = words[place].view(np.uint8).reshape(-1, 4) * transparency // 255
                color = color + as_words(behind.astype(np.uint8))
            words[place] = color
        return self._picture


def as_words(pixels: Array) -> Array:
    return pixels.view(np.uint32)[..., 0]
