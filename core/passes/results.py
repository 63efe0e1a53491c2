"""What a frame brings back, and where in its readback buffer: pixels, and AOVs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.gpu.commands import Images, Indirect
from deltaview.core.gpu.resources import Image
from deltaview.core.graph.glue import INPUT
from deltaview.core.passes import screen_space
from deltaview.core.passes.drawing import Drawing
from deltaview.core.passes.raster import Draw
from deltaview.core.passes.tiles import ROWS, Size, strip_of
from deltaview.errors import NotFoundError
from deltaview.geometry.arrays import Array
from deltaview.geometry.rules import FACE_ID
from deltaview.geometry.stream import Domain, Layout
from deltaview.shaders.compiler import stage
from deltaview.shaders.program import ROLES
from deltaview.shaders.texture import Sampling

_ALIGNMENT = 256  # bytes, which DLPack asks for
_CONTENTS = ("scene_linear", "display_linear", "display_srgb", "floats")  # as in output.slang
_IDENTITY, _ALBEDO, _STREAM = 1, 2, 3  # channels, as in surface.slang
_ROLES = {name: role for name, role in ROLES.items() if role != ROLES["color"]}  # colours stay as typed
_NOT_STREAMS = ("depth", "object_id", "instance_id", "albedo", "linear")
_NO_ID = 0xFFFFFFFF  # -1


class ResultSlice(NamedTuple):
    word: int
    dtype: type
    shape: tuple[int, ...]

    def of(self, memory: Array) -> Array:
        """Its part of these bytes."""
        size = math.prod(self.shape) * np.dtype(self.dtype).itemsize
        return memory[4 * self.word : 4 * self.word + size].view(self.dtype).reshape(self.shape)


class ResultLayout(NamedTuple):
    """Where all of a frame's results are."""

    words: int = 0
    pixels: ResultSlice | None = None
    aovs: Mapping[str, ResultSlice] = {}

    def planes(self) -> Iterator[tuple[int, int]]:
        """For one view: the first word of each result, and how many it has in a pixel."""
        for part in filter(None, (self.pixels, *self.aovs.values())):
            yield part.word, math.prod(part.shape[2:]) * np.dtype(part.dtype).itemsize // 4


def streams_among(aovs: Sequence[str]) -> list[str]:
    return [name for name in aovs if name not in _NOT_STREAMS]


def identities(batch: Batch, with_elements: bool) -> Draw:
    """For `Drawing.channel`: object id, instance, element, and the item's place on its object."""
    indexed = batch.key.pipeline.indexed and not with_elements
    return Draw.of(batch, 1, CHANNEL=_IDENTITY, INDEXED=indexed)


class ResultWriter:
    """Records the writing of each result in turn. Given `views`, each has a first axis that long."""

    def __init__(self, drawing: Drawing, views: int | None = None) -> None:
        self.words = 0
        self._leading = () if views is None else (views,)
        self.aovs: dict[str, ResultSlice] = {}
        self._drawing = drawing
        if drawing.settings.damage:
            drawing.region = drawing.settings.damage.changed

    def pixels(self, color: Image, content: str, tone_mapping: str) -> ResultSlice:
        part = self._part(np.uint8, 4)
        self._output(color, content, part, tone_mapping == "neutral")
        return part

    def add_aovs(self, names: Sequence[str], color: Image, demanded: tuple[str, ...]) -> None:
        drawing, writes = self._drawing, []
        for name in names:
            if name == "linear":
                self.aovs[name] = self._part(np.float32, 4)
                self._output(color, "floats", self.aovs[name])
            elif name == "depth":
                writes.append(self._aov(name, np.float32, 1) | {"width": 0, "withDepth": 1})
            elif name == "object_id":
                writes.append(self._aov(name, np.uint32, 1))
            elif name == "instance_id":
                writes.append(self._aov(name, np.int32, 1) | {"first": 1, "empty": _NO_ID})
            elif name == "albedo":
                drawing.channel(
                    lambda batch: Draw.of(batch, 1, CHANNEL=_ALBEDO), [self._aov(name, np.float32, 3)]
                )
            else:
                self._stream(name, demanded.index(name))
        if writes:
            drawing.channel(lambda batch: identities(batch, with_elements=False), writes)

    def _stream(self, name: str, index: int) -> None:
        layouts = [each for batch in self._drawing.batches() if (each := batch.key.pipeline.demanded[index])]
        is_id = name == FACE_ID
        if not (layouts or is_id) and name not in _ROLES and self._drawing.batches():
            raise NotFoundError(
                f"there is no AOV {name!r}: it is none of {_NOT_STREAMS}, and nothing shown has that stream"
            )
        width = 3 if name in _ROLES else min(4, max((layout.width for layout in layouts), default=1))
        integer = all(layout.integer for layout in layouts) if layouts else is_id

        def specialised(batch: Batch) -> Draw:
            pipeline = batch.key.pipeline
            layout = pipeline.demanded[index] or Layout(Domain.TABLE, 0)
            return Draw.of(
                batch,
                1,
                CHANNEL=_STREAM,
                streamLayout=layout.code,
                STREAM_IS_INTEGER=integer,
                STREAM_ABSENT=_NO_ID * is_id,
                STREAM_WORD=pipeline.words - len(pipeline.demanded) + index,
                STREAM_ROLE=_ROLES.get(name, 0),
                INDEXED=pipeline.indexed and layout.domain not in (Domain.CORNER, Domain.FACE, Domain.CELL),
            )

        write = self._aov(name, np.int32 if integer else np.float32, width) | {
            "empty": _NO_ID * (is_id and integer)
        }
        self._drawing.channel(specialised, [write])

    def _aov(self, name: str, dtype: type, width: int) -> dict[str, int]:
        self.aovs[name] = self._part(dtype, width)
        return {"firstWord": self.aovs[name].word, "width": width}

    def _part(self, dtype: type, width: int) -> ResultSlice:
        columns, rows = self._drawing.settings.size
        part = ResultSlice(self.words, dtype, (*self._leading, rows, columns, *[width] * (width > 1)))
        self.words += -(-math.prod(part.shape) * np.dtype(dtype).itemsize // _ALIGNMENT) * _ALIGNMENT // 4
        return part

    def _output(self, color: Image, content: str, part: ResultSlice, tone_mapped: bool = False) -> None:
        commands, region = self._drawing.commands, self._drawing.region
        strip = strip_of(commands)
        constants = {
            "CONTENT": _CONTENTS.index(content),
            "STRETCHED": color.size != self._drawing.settings.stacked_size,
        }
        cache, scratch = self._drawing.cache, self._drawing.scratch
        labels = None if content == "floats" else screen_space.labels(commands, cache, scratch, region)
        constants["IS_CLEARED"] = color is self._drawing.cleared
        constants["HAS_LABELS"] = labels is not None
        commands.barrier()
        images: Images = {INPUT: (color, Sampling()), INPUT + 1: labels or cache.textures.blank}
        entry = "main"
        threads: int | Size | Indirect = region.threads(ROWS, (strip, 1))
        is_plain = constants["IS_CLEARED"] and labels is None and content != "floats"
        if commands.device.is_discrete:  # every write must reach the mirror too
            entry = "mirroredMain"
        elif is_plain and commands.device.is_cpu and not (region.tiles or self._leading):
            entry, threads = "fillMain", -(-4 * math.prod(region.size) // _ALIGNMENT)
        commands.dispatch(
            stage("output", entry),
            threads,
            constants | {"STRIP": strip},
            images,
            tiles=region.argument,
            firstWord=part.word,
            toneMapped=tone_mapped,
        )
        commands.mark("output")
