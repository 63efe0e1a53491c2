"""What one update asks of the device, as plain data. Addresses are words of the heap."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from deltaview.core.update.requirements import PipelineKey
from deltaview.core.update.stream_graph import StreamNode
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import Edited, Rows
from deltaview.geometry.source import Source
from deltaview.shaders.texture import Sampling, Texels

if TYPE_CHECKING:
    from deltaview.core.scene.object import Object
    from deltaview.core.update.allocations import Allocation
    from deltaview.core.update.gpu_geometry import GpuGeometry


class TextureKey(NamedTuple):
    """One image on the device."""

    texels: Texels
    srgb: bool
    mipmaps: bool


class BatchKey(NamedTuple):
    """Items with the same key are one draw call."""

    pipeline: PipelineKey
    pictures: tuple[tuple[TextureKey, Sampling], ...] = ()
    translucent: bool = False
    layer: Source | None = None
    """The state of the shader that a pass draws the scene with; `None` for objects' own shaders."""


class Scatter(NamedTuple):
    word: int
    rows: Array
    values: Array


class AdjacencySort(NamedTuple):
    """Makes the `fans` of a table of `elements`."""

    fans: int
    elements: int
    vertices: int
    places: int


@dataclass(slots=True)
class Dispatch:
    """Derives one node of many shapes: all rows of those in `whole`, and some of those in `partial`."""

    node: StreamNode
    whole: list["GpuGeometry"] = field(default_factory=list)
    partial: list[tuple["GpuGeometry", Rows]] = field(default_factory=list)


@dataclass(slots=True)
class Plan:
    """Done in this order, with a barrier after each kind of work and each level of dispatches."""

    writes: list[tuple[int, Array]] = field(default_factory=list)
    sorts: list[AdjacencySort] = field(default_factory=list)
    scatters: list[Scatter] = field(default_factory=list)
    dispatches: list[Dispatch] = field(default_factory=list)
    items: dict[BatchKey, dict[int, tuple[int, ...] | None]] = field(default_factory=dict)
    """For each batch, by the item's place in draw order: its new record, or `None` to drop it."""
    pictures: dict[TextureKey, None] = field(default_factory=dict)
    """Those to create or bring up to date."""
    dropped_pictures: list[TextureKey] = field(default_factory=list)
    lighting: bytes | None = None
    """The new start of `Lighting` in the frame's constants."""
    uploaded: defaultdict[str, int] = field(default_factory=partial(defaultdict, int))
    computed: defaultdict[str, int] = field(default_factory=partial(defaultdict, int))

    edits: list[tuple["Allocation", Edited | None]] = field(default_factory=list)
    """Why: the streams that were edited, and the objects that were added, removed or restructured."""
    restructured: list["Object"] = field(default_factory=list)

    def write(self, label: str, word: int, values: Array, rows: Edited | None = None) -> None:
        """Upload `values` to `rows` of the array at `word`, or to all of it."""
        if not (size := values.nbytes):
            return
        self.uploaded[label] += size
        if rows is None:
            self.writes.append((word, values))
        elif isinstance(rows, range) or len(rows) == 1:
            self.writes.append((word + int(rows[0]) * (values.size // len(rows)), values))
        else:
            self.scatters.append(Scatter(word, rows, values))
