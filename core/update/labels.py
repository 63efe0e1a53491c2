"""Text and colour bars as one atlas and one table. A changed label costs its own pixels and its row."""

from typing import NamedTuple

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.scene.text import LONGEST, PLACES, Text
from deltaview.core.update.color_bars import MARGIN, Bar
from deltaview.core.update.color_ranges import ColorRanges
from deltaview.core.update.dependency_graph import Changes, Node, dirty_rows
from deltaview.core.update.heap import Heap
from deltaview.core.update.lettering import Ink, Words, ink_on
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Move, Plan, Redraw, TextureKey
from deltaview.core.update.textures import TextureUploads
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array, grown
from deltaview.geometry.source import ChangeLog
from deltaview.shaders.compiler import library_struct
from deltaview.shaders.texture import Texels

_ON_SCREEN = 2**32 - 1  # as in labels.slang
_LEAST_ROWS = 16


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


class _AtlasTexels(Texels):
    """A root of its own: other images come before colour ranges, and this one after them."""

    __slots__ = ()
    kind = "label atlas"


class _Atlas:
    """Shelves of pictures, which are only ever added."""

    def __init__(self, side: int) -> None:
        self.texels = _AtlasTexels(np.zeros((side, side, 4), np.uint8))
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


class LabelTable(NamedTuple):
    """A `Label` of labels.slang in each row. A row that shows nothing has no size."""

    word: int
    rows: int
    atlas: TextureKey


class Labels(Node):
    """Rows are drawn in order: the bars, and then the texts, oldest first. A hidden text keeps its row."""

    name = "labels"
    inputs = (
        "objects with texts",
        "texts",
        "visibility",
        "colour ranges",
        "scene.background",
        "options.pixel_ratio",
    )
    outputs = (_AtlasTexels.kind,)

    def __init__(
        self,
        scene: Scene,
        options: Options,
        log: ChangeLog,
        heap: Heap,
        textures: TextureUploads,
        ranges: ColorRanges,
    ) -> None:
        self.table: LabelTable | None = None
        """`None` while there are no labels."""
        self.follows = np.zeros(0, bool)
        """By slot, whether an object has a text."""
        self.edited: list[int] = []
        """The rows that look different since the last update that reported any."""
        self._scene, self._options, self._log, self._heap = scene, options, log, heap
        self._textures, self._ranges = textures, ranges
        self._atlas = _Atlas(1)
        self._style: tuple[Ink, float] = ((), 0)
        self._bars: list[Bar] = []
        self._shown: list[Label | None] = []  # by row
        self._texts: dict[int, tuple[Object, Text, int]] = {}  # by slot, with its row
        self._slots: dict[Text, set[int]] = {}
        self._emptied: list[int] = []  # rows that the device still has a label in

    def update(self, changes: Changes, plan: Plan) -> Redraw | None:
        style = ink_on(self._scene.background), self._options.pixel_ratio
        slots = self._follow(dirty_rows(changes, "objects with texts"))
        if self._texts:
            toggled = dirty_rows(changes, "visibility")
            toggled = toggled[toggled < len(self.follows)]
            slots.update(toggled[self.follows.take(toggled)].tolist())
        for text in changes.get("texts", ()):
            slots.update(self._slots.get(text, ()))
        bars = (
            self._ranges.bars(style[0]) if "colour ranges" in changes or style != self._style else self._bars
        )
        if not (self._texts or bars or self.table):
            return None

        before = self.table
        if (
            style != self._style
            or len(bars) != len(self._bars)
            or len(self._shown) > 2 * (len(self._texts) + len(bars)) + _LEAST_ROWS
        ):
            ordered = sorted(self._texts.items(), key=lambda entry: entry[1][0].id)
            self._texts = {
                slot: (obj, text, row) for row, (slot, (obj, text, _)) in enumerate(ordered, len(bars))
            }
            self._shown, self._bars, slots = [None] * (len(bars) + len(ordered)), [], set(self._texts)
            self._emptied = list(range(before.rows if before else 0))
        self._style, rows, self._emptied = style, self._emptied, []
        for obj, text, row in (self._texts[slot] for slot in slots if slot in self._texts):
            label = Label.of(obj, text, style[0]).scaled(style[1]) if obj.shown else None
            if label != self._shown[row]:
                self._shown[row] = label
                rows.append(row)
        if bars != self._bars:
            self._bars, self._shown[: len(bars)] = bars, self._bar_labels(bars)
            rows += range(len(bars))
        self.edited = sorted(set(rows))
        self._upload(self.edited, plan)
        return Redraw(before != self.table) if rows or before != self.table else None

    def rows_of(self, slots: Array) -> list[int]:
        """Of the texts that these objects have."""
        slots = slots[slots < len(self.follows)]
        return [self._texts[slot][2] for slot in slots[self.follows.take(slots)].tolist()]

    def close(self) -> None:
        self._log.unwatch(self._slots)

    def _follow(self, slots: Array) -> set[int]:
        """Take note of texts that came or went. Returns the slots of those that came."""
        scene, came = self._scene, []
        if len(slots) and len(self.follows) < len(scene.table):
            self.follows = grown(self.follows, len(scene.table))
        for slot in slots.tolist():
            if slot in self._texts:
                _, text, row = self._texts.pop(slot)
                self._shown[row], self.follows[slot] = None, False
                self._emptied.append(row)
                self._slots[text].remove(slot)
                if not self._slots[text]:
                    del self._slots[text]
                    self._log.unwatch([text])
            if isinstance(fixture := scene.fixtures.placed.get(obj := scene.table.handles[slot]), Text):
                came.append((obj, fixture))
        for obj, text in sorted(came, key=lambda entry: entry[0].id):
            self._texts[obj.slot], self.follows[obj.slot] = (obj, text, len(self._shown)), True
            self._shown.append(None)
            self._slots.setdefault(text, set()).add(obj.slot)
            self._log.watch([text])
        return {obj.slot for obj, _ in came}

    def _bar_labels(self, bars: list[Bar]) -> list[Label | None]:
        """Side by side, from each edge inwards."""
        ratio, labels = self._style[1], list[Label | None]()
        taken = dict.fromkeys(PLACES, MARGIN * ratio)
        for bar in (bar._replace(size=max(bar.size * ratio, 1)) for bar in bars):
            place = PLACES[bar.side]
            labels.append(
                Label(bar, _ON_SCREEN, place, place, tuple(taken[bar.side] * (1 - 2 * at) for at in place))
            )
            taken[bar.side] += self._atlas.picture(bar).shape[bar.upright] + MARGIN * ratio
        return labels

    def _upload(self, rows: list[int], plan: Plan) -> None:
        shown, width = self._shown, library_struct("Label").size // 4
        word, room = self.table[:2] if self.table else (0, 0)
        if not (self._texts or self._bars):
            self._heap.free(word, room * width)
            self._textures.hold(self.name, (), plan)
            self.table, self._shown, self._atlas = None, [], _Atlas(1)
            return
        for label in filter(None, (shown[row] for row in rows if row < len(shown))):
            content = label.content
            if content not in self._atlas.places and not self._atlas.add(content, content.picture()):
                self._repack([label.content for label in filter(None, shown)])
                rows = list(range(max(room, len(shown))))
                break
        if len(shown) > room:
            larger = max(2 * len(shown), _LEAST_ROWS)
            old, word = word, self._heap.allocate(larger * width)
            plan.moves += [Move(old, word, room * width)] if room else []
            self._heap.free(old, room * width)
            rows, room = sorted({*rows, *range(room, larger)}), larger
        rows = [row for row in rows if row < room]
        records = np.zeros((len(rows), width), np.int32)
        for record, row in zip(records, rows, strict=True):
            if row < len(shown) and (drawn := shown[row]):
                record[:] = _packed(drawn, self._atlas.places[drawn.content])
        plan.write_at("labels", word + width * np.array(rows, int), records)
        self.table = LabelTable(word, room, TextureKey(self._atlas.texels, srgb=False, mipmaps=False))
        self._textures.hold(self.name, [self.table.atlas], plan)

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
