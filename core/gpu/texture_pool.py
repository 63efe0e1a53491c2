"""Images for textures. Small ones of one size and format are layers of a few array images.

That makes many cheap: one call copies a run of layers, and one for each level makes their mip maps.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from deltaview.core.gpu.formats import texel_bytes
from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Image, Layer

_ARRAY_BYTES = 16 << 20
_MOST_LAYERS = 256  # what every device allows


class TextureKind(NamedTuple):
    format: str
    size: tuple[int, ...]
    levels: int = 1

    @property
    def bytes(self) -> int:
        """Of one, with its mip levels."""
        sizes = ([max(1, side >> level) for side in self.size] for level in range(self.levels))
        return sum(texel_bytes(self.format, size) for size in sizes)


@dataclass(slots=True)
class _Arrays:
    """Those of one kind."""

    bytes_each: int
    taken: int = 0
    free: dict[Image, list[int]] = field(default_factory=dict)
    """The unused layers, in descending order, of the arrays that have any."""


class TexturePool:
    """A layer that is given back can be written at once by later commands. An empty array is released."""

    def __init__(self, queue: Queue) -> None:
        self.bytes = 0
        """Of the layers that are taken."""
        self._queue = queue
        self._kinds: dict[TextureKind, _Arrays] = {}
        self._images: set[Image] = set()

    def take(self, kind: TextureKind, count: int) -> list[Layer]:
        arrays = self._kinds.get(kind) or self._kinds.setdefault(kind, _Arrays(kind.bytes))
        layers: list[Layer] = []
        while missing := count - len(layers):
            if not arrays.free:
                self._add_array(kind, arrays, missing)
            image, free = next(iter(arrays.free.items()))
            layers += [image.layer(free.pop()) for _ in range(min(missing, len(free)))]
            if not free:
                del arrays.free[image]
        arrays.taken += count
        self.bytes += count * arrays.bytes_each
        return layers

    def give_back(self, layer: Layer) -> None:
        image = layer.image
        kind = TextureKind(image.format, image.size, image.levels)
        arrays = self._kinds[kind]
        arrays.taken, self.bytes = arrays.taken - 1, self.bytes - arrays.bytes_each
        free = arrays.free.setdefault(image, [])
        free.append(layer.index)
        free.sort(reverse=True)
        if len(free) == image.layers:
            del arrays.free[image]
            self._images.remove(image)
            self._queue.release(image)
        if not arrays.taken:
            del self._kinds[kind]

    def clear(self) -> None:
        self._queue.release(*self._images)
        self._kinds, self._images, self.bytes = {}, set(), 0

    def _add_array(self, kind: TextureKind, arrays: _Arrays, missing: int) -> None:
        """Textures that come one at a time find room for half as many again as there are."""
        most = min(_MOST_LAYERS, _ARRAY_BYTES // arrays.bytes_each) if len(kind.size) == 2 else 1
        layers = max(1, min(most, max(missing, arrays.taken // 2)))
        image = self._queue.image(
            kind.format, kind.size, levels=kind.levels, target=False, layers=layers if layers > 1 else 0
        )
        self._images.add(image)
        arrays.free[image] = list(range(layers - 1, -1, -1))
