"""Putting patches on a frame's pixels, and lifting them off again. It costs the pixels that they cover."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from deltaview.geometry.arrays import Array


class Patch(NamedTuple):
    """A rectangle that is copied, or scattered pixels that are blended."""

    place: tuple[Any, Any]
    """Rows and columns: two slices, or two arrays."""
    words: Array
    """Premultiplied RGBA, a word for each pixel."""
    transparency: Array | None = None
    """(N, 1): 255 less each pixel's alpha. `None` if all are opaque."""

    @staticmethod
    def of(pixels: Array, left: int, top: int) -> "Patch":
        """From (H, W, 4) premultiplied pixels."""
        words = as_words(pixels)
        if words.min() >= 255 << 24:
            return Patch((slice(top, top + words.shape[0]), slice(left, left + words.shape[1])), words)
        covered = np.flatnonzero(words != 0)
        rows, columns = np.divmod(covered, words.shape[1])
        kept = words.take(covered)
        return Patch((rows + top, columns + left), kept, (255 - (kept >> 24)).astype(np.uint16)[:, None])


class Compositor:
    def __init__(self) -> None:
        self._words: Array = np.empty((0, 0), np.uint32)
        self._covered: list[tuple[tuple[Any, Any], Array]] = []

    def paint(self, pixels: Array, patches: Iterable[Patch]) -> Array:
        """In place, unless they are read-only. If they were painted last, that is lifted off first."""
        if np.may_share_memory(pixels, self._words):
            self._lift(self._words)
        self._covered = []
        for place, words, transparency in patches:
            pixels = pixels if pixels.flags.writeable else pixels.copy()
            self._words = as_words(pixels)
            under = self._words[place].copy()
            self._covered.append((place, under))
            if transparency is not None:
                behind = under.view(np.uint8).reshape(-1, 4) * transparency // 255
                words = words + as_words(behind.astype(np.uint8))
            self._words[place] = words
        return pixels

    def unpainted(self, pixels: Array) -> Array:
        """A copy, without what was painted on them."""
        copy = pixels.copy()
        if np.may_share_memory(pixels, self._words):
            self._lift(as_words(copy))
        return copy

    def _lift(self, words: Array) -> None:
        for place, under in reversed(self._covered):
            words[place] = under


def as_words(pixels: Array) -> Array:
    return pixels.view(np.uint32)[..., 0]
