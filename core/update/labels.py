"""Text and colour bars as one atlas and one table. A changed label costs its own pixels and its row."""

from typing import NamedTuple

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.scene.text import LONGEST, PLACES, Text
from deltaview.core.update.lettering import Bar, Ink, Words
from deltaview.core.update.plan import TextureKey
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array
from deltaview.geometry.stream import Stream
from deltaview.shaders.compiler import library_struct
from deltaview.shaders.texture import Texels

_ON_SCREEN = 2**32 - 1  # as in labels.slang
MARGIN = 12
"""Pixels between the picture's edge and what is placed there by name."""


class Label(NamedTuple):
    content: Words | Bar
    slot: int
    anchor: tuple[float, ...]
    align: tuple[float, ...]
    offset: tuple[float, ...]

    @staticmethod
    def of(obj: Object, text: Text, ink: Ink) -> "Label":
        screen, offset = text.screen, text.offset
        anchor = PLACES[screen] if isinstance(screen, str) else screen
        align = (PLACES[text.align] if isinstance(text.align, str) else text.align) or anchor or (0.5, 0.5)
        if anchor and isinstance(screen, str):
            offset = tuple(moved + MARGIN * (1 - 2 * at) for moved, at in zip(offset, anchor, strict=True))
        justify = "left" if align[0] < 0.25 else "right" if align[0] > 0.75 else "center"
        words = Words(text.text, text.size, text.color or ink, text.font, justify)
        return Label(words, _ON_SCREEN if anchor else obj.slot, anchor or (0, 0), align, offset)

    def scaled(self, ratio: float) -> "Label":
        content = self.content._replace(size=max(self.content.size * ratio, 1))
        return self._replace(content=content, offset=tuple(ratio * pixels for pixels in self.offset))


class _Atlas:
    """Shelves of pictures, which are only ever added."""

    def __init__(self, side: int) -> None:
        self.texels = Texels(np.zeros((side, side, 4), np.uint8))
        self.places: dict[Words | Bar, tuple[int, int, int, int]] = {}
        self._x = self._top = self._bottom = 0

    def add(self, content: Words | Bar, picture: Array) -> bool:
        """Whether there was room."""
        (height, width), side = picture.shape[:2], len(self.texels.array)
        if self._x + width > side:
            self._x, self._top = 0, self._bottom
        if width > side or self._top + height > side:
            return False
        self.texels.edit((self._top, self._x), picture)
        self.places[content] = self._x, self._top, width, height
        self._x, self._bottom = self._x + width, max(self._bottom, self._top + height)
        return True

    def picture(self, content: Words | Bar) -> Array:
        if content not in self.places:
            return content.picture()
        x, y, width, height = self.places[content]
        return self.texels.array[y : y + height, x : x + width]


class Labels:
    def __init__(self) -> None:
        self.table: Stream | None = None
        """A `Label` of labels.slang in each row; `None` while there are none."""
        self._atlas = _Atlas(1)
        self._rows: list[tuple[Label, tuple[int, int, int, int]]] = []

    @property
    def picture(self) -> TextureKey:
        return TextureKey(self._atlas.texels, srgb=False, mipmaps=False)

    def show(self, texts: list[Label], bars: list[Bar], ratio: float) -> None:
        """Bars stand side by side, from the right edge inwards. `ratio` multiplies every size."""
        if ratio != 1:
            texts = [label.scaled(ratio) for label in texts]
            bars = [bar._replace(size=max(bar.size * ratio, 1)) for bar in bars]
        contents = [*bars, *(label.content for label in texts)]
        for content in contents:
            if content not in self._atlas.places and not self._atlas.add(content, content.picture()):
                self._repack(contents)
        labels, right = [], MARGIN * ratio
        for bar in bars:
            labels.append(Label(bar, _ON_SCREEN, PLACES["right"], PLACES["right"], (-right, 0)))
            right += self._atlas.places[bar][2] + MARGIN * ratio
        rows = [(label, self._atlas.places[label.content]) for label in (*labels, *texts)]
        if self.table is None or len(rows) != len(self._rows):
            self.table = Stream("labels", np.array([_packed(*row) for row in rows])) if rows else None
        else:
            for number, (row, old) in enumerate(zip(rows, self._rows, strict=True)):
                if row != old:
                    self.table.edit(range(number, number + 1), _packed(*row))
        self._rows = rows

    def _repack(self, contents: list[Words | Bar]) -> None:
        """Into an atlas with as much room again, leaving out what is no longer shown."""
        pictures = {content: self._atlas.picture(content) for content in contents}
        area = sum(picture.size // 4 for picture in pictures.values())
        side = min(max(512, 1 << int((2 * area) ** 0.5).bit_length()), LONGEST)
        while side <= LONGEST:
            atlas = _Atlas(side)
            if all(atlas.add(*item) for item in sorted(pictures.items(), key=lambda item: -len(item[1]))):
                self._atlas = atlas
                return
            side *= 2
        raise LimitError(
            f"the scene's text covers {area:,} pixels, which do not fit in {LONGEST} × {LONGEST}"
        )


def _packed(label: Label, place: tuple[int, ...]) -> Array:
    corner = np.subtract(label.offset, np.multiply(label.align, place[2:]))
    row = library_struct("Label").pack(
        object=label.slot, anchor=label.anchor, offset=corner, texel=place[:2], size=place[2:]
    )
    return np.frombuffer(row, np.int32)
