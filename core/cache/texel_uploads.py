"""Recording the upload of texels, in pieces, and the mip levels above them.

Vulkan calls follow the number of runs of layers, not of textures. An edit redoes its part of each level.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.resources import Image, Layer
from deltaview.core.gpu.staging import PIECE, Staging, concatenate_into
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import stage
from deltaview.shaders.texture import SMALL_BYTES, with_four_channels

_ALIGNMENT = 16  # of the largest texel


class TexelUpload(NamedTuple):
    """Arrays of one shape, for the same place in consecutive layers of an image. RGB bytes get an alpha."""

    image: Image
    first_layer: int
    arrays: list[Array]
    premultiplies: bool
    corner: tuple[int, ...] = (0, 0, 0)
    """As x, y and z."""

    @property
    def layers(self) -> range:
        return range(self.first_layer, self.first_layer + len(self.arrays))

    @property
    def extent(self) -> tuple[int, ...]:
        return (*self.arrays[0].shape[-2::-1], 1)[:3]

    @property
    def bytes_each(self) -> int:
        array = self.arrays[0]
        return array.nbytes // 3 * 4 if array.shape[-1] == 3 else array.nbytes

    @property
    def staged_bytes(self) -> int:
        return -(-len(self.arrays) * self.bytes_each // _ALIGNMENT) * _ALIGNMENT


def whole_uploads(layers: Sequence[Layer], arrays: Sequence[Array], premultiplies: bool) -> list[TexelUpload]:
    """Fill each layer with its array."""
    uploads: list[TexelUpload] = []
    image, following = None, 0
    for layer, array in zip(layers, arrays, strict=True):
        if layer.image is image and layer.index == following:
            uploads[-1].arrays.append(array)
        else:
            uploads.append(TexelUpload(layer.image, layer.index, [array], premultiplies))
        image, following = layer.image, layer.index + 1
    return uploads


def record_uploads(uploads: Sequence[TexelUpload], commands: Commands, staging: Staging) -> int:
    """They happen in order. Returns the bytes that go through staging."""
    parts: list[TexelUpload] = []
    complete: list[TexelUpload] = []
    size = total = 0
    for upload in uploads:
        for part in _parts(upload):
            if parts and size + part.staged_bytes > PIECE:
                _copy(parts, size, commands, staging)
                _make_mip_maps(complete, commands)
                parts, complete, size = [], [], 0
            parts.append(part)
            size, total = size + part.staged_bytes, total + part.staged_bytes
        complete.append(upload)
    _copy(parts, size, commands, staging)
    _make_mip_maps(complete, commands)
    return total


def _parts(upload: TexelUpload) -> Iterator[TexelUpload]:
    """Each fits one piece, if it can. An image is cut between rows, and a volume between slices."""
    arrays = upload.arrays
    if count := PIECE // upload.bytes_each:
        for first in range(0, len(arrays), count):
            yield upload._replace(
                first_layer=upload.first_layer + first, arrays=arrays[first : first + count]
            )
        return
    count, axis = max(1, PIECE // (upload.bytes_each // len(arrays[0]))), arrays[0].ndim - 2
    for layer, array in zip(upload.layers, arrays, strict=True):
        for first in range(0, len(array), count):
            corner = tuple(at + first * (i == axis) for i, at in enumerate(upload.corner))
            yield upload._replace(first_layer=layer, arrays=[array[first : first + count]], corner=corner)


def _copy(parts: list[TexelUpload], size: int, commands: Commands, staging: Staging) -> None:
    arrays = [array for part in parts for array in part.arrays]
    buffer, memory = staging.take_piece(commands, size, arrays)
    offsets = [*accumulate((part.staged_bytes for part in parts[:-1]), initial=0)]
    for part, at in zip(parts, offsets, strict=True):
        concatenate_into(memory[at:], _staged(part.arrays))
        if part.premultiplies:
            format, count = part.image.format, len(part.arrays) * math.prod(part.extent)
            constants = {"IS_FLOAT": format == "rgba32f", "IS_SRGB": format == "srgba8"}
            commands.dispatch(stage("premultiply"), count, constants, texels=buffer.address + at, count=count)
    commands.barrier()
    written: set[tuple[Image, int]] = set()
    for part, at in zip(parts, offsets, strict=True):
        if (part.image, part.first_layer) in written:  # edits may overlap
            commands.barrier()
            written.clear()
        written.add((part.image, part.first_layer))
        commands.write_image(buffer, at, part.image, part.corner, part.extent, part.layers)


def _staged(images: list[Array]) -> Iterable[Array]:
    """RGB gets its alpha, for as many images at a time as stay in the processor's cache."""
    if images[0].shape[-1] != 3:
        return images
    step = max(1, SMALL_BYTES // images[0].nbytes)
    return (with_four_channels(np.concatenate(images[at : at + step])) for at in range(0, len(images), step))


def _make_mip_maps(uploads: list[TexelUpload], commands: Commands) -> None:
    areas: dict[tuple[Image, range], list[range]] = {}  # along x and y, around all that a run was sent
    for upload in uploads:
        if upload.image.levels > 1:
            own = [
                range(at, at + size) for at, size in zip(upload.corner[:2], upload.extent[:2], strict=True)
            ]
            known = areas.setdefault((upload.image, upload.layers), own)
            known[:] = [
                range(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(known, own, strict=True)
            ]
    for level in range(1, max((image.levels for image, _ in areas), default=0)):
        commands.barrier()
        for (image, layers), area in areas.items():
            if level < image.levels:
                sides = [max(1, side >> (level - 1)) for side in image.size]
                source, area[:] = zip(*map(_halved, area, sides), strict=True)
                commands.downsample(image, level, layers, source, area)


def _halved(changed: range, side: int) -> tuple[range, range]:
    """Along one axis of a level: the texels to read, and those of the next level to make from them."""
    if side % 2:  # texels do not pair up
        return range(side), range(max(1, side // 2))
    made = range(changed.start // 2, -(-changed.stop // 2))
    return range(2 * made.start, 2 * made.stop), made
