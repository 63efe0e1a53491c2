"""What one update asks of the device, as plain data. Addresses are words of the heap."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.update.dependency_graph import Changes
from deltaview.core.update.requirements import PipelineKey
from deltaview.core.update.stream_graph import StreamNode
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import Edited, Rows
from deltaview.shaders.shader import Shader
from deltaview.shaders.texture import Region, Sampling, Texels

_FEW_GAPS = 64
"""With more gaps between them, arrays are uploaded as `ShortWrites` and not with a copy for each run."""
_MOST_SHORT_WORDS = 8 << 20
"""Of one `ShortWrites`, which must be staged in one piece."""


class TextureKey(NamedTuple):
    """One image on the device."""

    texels: Texels
    srgb: bool
    mipmaps: bool
    premultiplied: bool = False
    """Whether its colours are stored times their alpha, so that filtering gives clear texels no weight."""


SampledTexture = tuple[TextureKey, Sampling]


class BatchKey(NamedTuple):
    """Items with the same key are one draw call."""

    pipeline: PipelineKey
    textures: tuple[SampledTexture, ...] = ()
    """Those that are bound for the draw: its volume and, unless the device indexes them, its images."""
    translucent: bool = False
    layer: Shader | None = None
    """The shader that a pass draws the scene with; `None` for objects' own shaders."""
    pickable: bool = True


class Redraw(NamedTuple):
    """What a node reports whose changes are not told row by row."""

    rerecord: bool
    """Whether recorded commands no longer draw it rightly."""


class Move(NamedTuple):
    """Copies words within the heap. The ranges do not overlap."""

    source: int
    target: int
    words: int


class Renumbering(NamedTuple):
    """Adds `amount` to the first word of each of some `records`, after they have been moved."""

    word: int
    records: int
    stride: int
    amount: int


class Write(NamedTuple):
    """Uploads arrays, one after another."""

    word: int
    words: int
    arrays: Sequence[Array]


class ShortWrites(NamedTuple):
    """Uploads `arrays[i]`, of `sizes[i]` words, to `words[i]`. One kernel moves them all."""

    words: Array
    sizes: Array
    arrays: Sequence[Array]


class Scatter(NamedTuple):
    """Uploads row i of `values` to `word + stride * rows[i]`."""

    word: int
    rows: Array
    values: Array
    stride: int


class AdjacencySorts(NamedTuple):
    """Makes the `fans` of tables of `elements`. Each field has a number for each table."""

    fans: Array
    elements: Array
    vertices: Array
    places: Array


class Dispatch(NamedTuple):
    """Derives one node of many geometries: some rows of the first few, and all rows of the rest."""

    node: StreamNode
    geometries: Sequence[int] | Array
    rows: list[Rows]
    """For each of those first few."""
    jobs: Array
    """A `Job` of stages/derive.slang for each geometry: its first thread, 0 for its row list, the result's
    first word, and then the first word and the row count of each need."""
    threads: int


@dataclass(slots=True)
class ItemChanges:
    """For one batch, done in this order. Items are named by their places in draw order."""

    dropped: list[Array] = field(default_factory=list)
    put: list[tuple[Array, Array, Array]] = field(default_factory=list)
    """Ascending places, their records, and whether each is shown."""
    toggled: list[tuple[Array, Array]] = field(default_factory=list)
    """Places, and whether each is now shown."""


@dataclass(slots=True)
class Plan:
    """Done in this order, with a barrier after each kind of work and each level of dispatches."""

    before_transfer: list[Callable[[Any], None]] = field(default_factory=list)
    """Each records commands, which see the scene as it was."""
    moves: list[Move] = field(default_factory=list)
    renumberings: list[Renumbering] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    short_writes: list[ShortWrites] = field(default_factory=list)
    scatters: list[Scatter] = field(default_factory=list)
    sorts: list[AdjacencySorts] = field(default_factory=list)
    dispatches: list[Dispatch] = field(default_factory=list)
    textures: dict[TextureKey, list[Region] | None] = field(default_factory=dict)
    """The regions to upload; `None` for the whole image, which may be new or have another size."""
    dropped_textures: list[TextureKey] = field(default_factory=list)
    texture_slots: list[int] = field(default_factory=list)
    """The new rows of `TextureUploads`."""
    lighting: bytes | None = None
    """The new start of `Lighting` in the frame's constants."""
    after_transfer: list[Callable[[Any], None]] = field(default_factory=list)

    uploaded: defaultdict[str, int] = field(default_factory=partial(defaultdict, int))
    computed: defaultdict[str, int] = field(default_factory=partial(defaultdict, int))
    changes: Changes = field(default_factory=dict)
    """Why: every root and node of the dependency graph that this update reached."""

    def write(self, label: str, word: int, values: Array, rows: Edited | None = None) -> None:
        """Upload `values` to `rows` of the array at `word`, or to all of it."""
        if not (size := values.size):
            return
        self.uploaded[label] += 4 * size
        if rows is None:
            self.writes.append(Write(word, size, (values,)))
        elif isinstance(rows, range) or len(rows) == 1:
            self.writes.append(Write(word + int(rows[0]) * (size // len(rows)), size, (values,)))
        else:
            self.scatters.append(Scatter(word, as_words(rows), values, size // len(rows)))

    def write_at(self, label: str, words: Array, values: Array) -> None:
        """Upload each row of `values` to its own word."""
        if not len(words):
            return
        first, width = words.item(0), values.size // len(words)
        fills_a_run = words.item(-1) + width == first + values.size
        if fills_a_run and (len(words) <= 2 or (np.diff(words) == width).all()):
            self.write(label, first, values)
        else:
            self.uploaded[label] += 4 * values.size
            self.scatters.append(Scatter(0, words.astype(np.uint32, copy=False), values, 1))

    def write_each(self, label: str, words: Array, sizes: Array, arrays: list[Array]) -> None:
        """Upload `arrays[i]`, of `sizes[i]` words, to `words[i]`. Neighbours become one copy."""
        ends = words + sizes
        gaps = np.flatnonzero(words[1:] != ends[:-1]) + 1
        if len(gaps) > _FEW_GAPS and 0 < (total := int(sizes.sum())) <= _MOST_SHORT_WORDS:
            self.uploaded[label] += 4 * total
            self.short_writes.append(ShortWrites(words, sizes, arrays))
            return
        cuts = [0, *gaps.tolist(), len(arrays)]
        firsts, lasts = words.tolist(), ends.tolist()
        for start, stop in pairwise(cuts):
            if size := lasts[stop - 1] - firsts[start]:
                self.uploaded[label] += 4 * size
                self.writes.append(Write(firsts[start], size, arrays[start:stop]))


def as_words(rows: Array) -> Array:
    """A list of rows as the device reads it. NumPy's own indices have 64 bits."""
    return rows if rows.itemsize == 4 else rows.astype(np.int32)
