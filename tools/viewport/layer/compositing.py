"""Putting sprites on a frame's pixels, at the cost of what they cover. A read-only frame is copied first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from deltaview.geometry.arrays import Array, copy_into, read_only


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
        self._copy: Array = np.empty((0, 0, 4), np.uint8)
        self._picture = self._copy
        """What was painted on: the frame itself, or the copy."""
        self._covered: list[tuple[tuple[Any, Any], Array]] = []
        """The place of each sprite, and the words that were there."""

    def paint(self, pixels: Array, sprites: Sequence[Sprite]) -> Array:
        """The result is good until the next call."""
        if pixels is self._frame:
            self._lift(self._picture)
        elif pixels.flags.writeable:
            self._picture = pixels
        elif not sprites:
            self._frame, self._picture = None, self._copy
            return pixels
        else:
            if pixels.shape != self._copy.shape:
                self._copy = np.empty_like(pixels)
            copy_into(self._copy, pixels)
            self._picture = self._copy
        self._frame, self._covered, words = pixels, [], as_words(self._picture)
        for place, color, transparency in sprites:
            self._covered.append((place, under := words[place].copy()))
            if transparency is not None:
                behind = under.view(np.uint8).reshape(-1, 4) * transparency // 255
                color = color + as_words(behind.astype(np.uint8))
            words[place] = color
        return self._picture

    def unpainted(self, pixels: Array) -> Array:
        """A frame's pixels as they were rendered, and as they will stay."""
        if not pixels.flags.writeable:
            return pixels
        clean = pixels.copy()
        if pixels is self._frame:
            self._lift(clean)
        return read_only(clean)

    def _lift(self, picture: Array) -> None:
        for place, under in reversed(self._covered):
            as_words(picture)[place] = under


def as_words(pixels: Array) -> Array:
    return pixels.view(np.uint32)[..., 0]
