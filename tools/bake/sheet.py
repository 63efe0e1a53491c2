"""A map on the device: which texels an object covers, their sums, and the padding around its charts."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.gpu.commands import TILE, Target
from deltaview.core.gpu.formats import DEPTH
from deltaview.core.gpu.resources import Buffer
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import stage

if TYPE_CHECKING:
    from deltaview.core.engine import Engine

MOST_THREADS = 1 << 20
_STATISTICS_SIZE = (512, 512)  # whatever the map's, so that all maps of an object choose the same UV set
_AREA_STEPS = 4096  # as in stages/bake/coverage.slang
_TOLERATED_OVERLAP, _TOLERATED_COLLAPSE = 0.002, 0.05
_MOST_LAYERS = 64


class BakedItem(NamedTuple):
    """The one item that is baked, and the constants that tell uv_triangle.slang where its UVs are."""

    batch: Batch
    constants: dict[str, int]

    @property
    def word(self) -> int:
        """Where the item is in the heap."""
        return int(self.batch.drawn()[0, 0])


class UvStatistics(NamedTuple):
    """How a UV set lays out an object's triangles. stages/bake/coverage.slang explains the fields."""

    solid: int
    collapsed: int
    outside: int
    area: int
    inside: int
    overlapped: int

    @classmethod
    def of(cls, engine: "Engine", item: BakedItem) -> "UvStatistics":
        counters, marks = (
            _zeroed(engine, "counters", 24),
            _zeroed(engine, "owners", 4 * int(np.prod(_STATISTICS_SIZE))),
        )
        arguments = {
            "statistics": counters.address,
            "marks": marks.address,
            "item": item.word,
            "size": _STATISTICS_SIZE,
        }
        engine.commands.dispatch(
            stage("bake/coverage", "count"), item.batch.elements, item.constants, **arguments
        )
        counted = cls(*_words(engine, counters, 6))
        if counted.fault:
            return counted
        _draw(engine, BakedItem(item.batch, item.constants | {"COUNTS_OVERLAP": True}), None, **arguments)
        return cls(*_words(engine, counters, 6))

    @property
    def fault(self) -> str | None:
        """Why a map cannot be baked in this UV set, unless the user insists."""
        if self.outside:
            return "leaves the map"
        if self.collapsed > _TOLERATED_COLLAPSE * self.solid:
            return "gives many faces no area"
        overlaps = self.area > _AREA_STEPS or self.overlapped > _TOLERATED_OVERLAP * self.inside
        return "overlaps" if overlaps else None

    @property
    def is_stacked(self) -> bool:
        """Whether it covers the map so many times over that drawing it could hang the device."""
        return self.area > _MOST_LAYERS * _AREA_STEPS


class Sheet:
    """A map while it is baked. Its memory is the engine's scratch, so an engine has one at a time."""

    def __init__(self, engine: "Engine", item: BakedItem, size: tuple[int, int], with_paths: bool) -> None:
        self._engine, self._size, self._texels = engine, size, size[0] * size[1]
        scratch, module = engine.scratch, stage("bake/sheet_work", "list")
        self._sums, counter = _zeroed(engine, "sums", 16 * self._texels), _zeroed(engine, "counters", 4)
        owners, self._covered = (scratch.buffer(name, 4 * self._texels) for name in ("owners", "covered"))
        paths = scratch.buffer(
            "paths", with_paths * module.struct("layoutPath").size * min(self._texels, MOST_THREADS)
        )
        self._addresses = owners.address, self._covered.address, self._sums.address, paths.address
        _draw(engine, item, owners, item=item.word, size=size)
        tiles = -(-size[0] // TILE), -(-size[1] // TILE)
        engine.commands.dispatch(module, tiles, sheet=self.part(0, 0), target=counter.address)
        (self.count,) = _words(engine, counter, 1)
        """How many texels are covered."""

    def part(self, first: int, count: int) -> tuple[int, ...]:
        """`Sheet` of stages/bake/sheet.slang, for so many of the covered texels."""
        return (*self._addresses, *self._size, first, count)

    def pixels(self, channels: int, divisor: int, padding: int | None) -> Array:
        """The sums over `divisor`, or over their own fourth numbers if that is 0, with padding."""
        engine, (width, height) = self._engine, self._size
        result = engine.scratch.buffer("result", 4 * channels * self._texels)
        reach = width + height if padding is None else padding
        steps = [0, *(1 << bit for bit in reversed(range(min(reach, max(self._size)).bit_length()))), 1]
        pair = self._covered, result  # the list is no longer needed, and the last round must end in it
        for turn, step in enumerate(steps, len(steps) + 1):
            source, target = pair[1 - turn % 2].address, pair[turn % 2].address
            self._over_all("flood", source=source, target=target, step=step)
        self._over_all(
            "resolve",
            source=self._covered.address,
            target=result.address,
            channels=channels,
            divisor=divisor,
            padding=reach,
        )
        data = engine.read(result, [(0, 4 * channels * self._texels)])
        return data.view(np.float32).reshape(height, width, channels)

    def _over_all(self, entry: str, **arguments: Any) -> None:
        commands = self._engine.commands
        commands.barrier()
        commands.dispatch(stage("bake/sheet_work", entry), self._size, sheet=self.part(0, 0), **arguments)


def _draw(engine: "Engine", item: BakedItem, owners: Buffer | None, /, **arguments: Any) -> None:
    commands, size = engine.commands, arguments["size"]
    color, depth = engine.queue.image("r32ui", size), engine.queue.image(DEPTH, size)
    vertex, fragment = stage("bake/coverage", "vertexMain"), stage("bake/coverage", "fragmentMain")
    commands.barrier()
    with commands.rendering(size, [Target(color, (0, 0, 0, 0))], Target(depth, (0,), keep=False)):
        commands.use(vertex, fragment, item.constants, **arguments)
        commands.draw(6 * item.batch.elements)
    commands.barrier()
    if owners:
        commands.read_image(color, owners)
        commands.barrier()
    engine.queue.release(color, depth)


def _zeroed(engine: "Engine", name: str, size: int) -> Buffer:
    buffer, commands = engine.scratch.buffer(name, size), engine.commands
    commands.barrier()
    commands.fill(buffer, 0, size)
    commands.barrier()
    return buffer


def _words(engine: "Engine", buffer: Buffer, count: int) -> list[int]:
    words: list[int] = engine.read(buffer, [(0, 4 * count)]).view(np.uint32).tolist()
    return words
