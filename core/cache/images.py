"""Textures on the device. The cost of an update follows the texels that are new or edited."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from deltaview.core.cache.texel_uploads import TexelUpload, record_uploads, whole_uploads
from deltaview.core.gpu.commands import Commands, Images
from deltaview.core.gpu.layouts import PUSHED_TEXTURES, TEXTURES
from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Layer
from deltaview.core.gpu.staging import Staging
from deltaview.core.gpu.texture_pool import TextureKind, TexturePool
from deltaview.core.update.plan import BatchKey, Plan, TextureKey
from deltaview.core.update.textures import TextureUploads
from deltaview.shaders.texture import Region, Sampling

_VOLUME_BINDING = TEXTURES + PUSHED_TEXTURES


class Textures:
    def __init__(self, queue: Queue) -> None:
        self.version = 0
        """Rises when an image that commands bind is replaced, so that they are recorded again."""
        self.blank = queue.blanks[0]
        """Bound wherever a shader declares an image that it will not read."""
        self._queue, self._pool = queue, TexturePool(queue)
        self._capacity = 0  # of the table that was last written
        self._layers: dict[TextureKey, Layer] = {}
        self._bound: set[TextureKey] = set()  # those that recorded commands may name

    @property
    def bytes(self) -> int:
        return self._pool.bytes

    def clear(self) -> None:
        self._pool.clear()
        self._layers.clear()
        self._bound.clear()
        self.version += 1

    def image(self, key: TextureKey) -> Layer:
        """For a command to bind."""
        self._bound.add(key)
        return self._layers[key]

    def bindings(self, key: BatchKey) -> Images:
        bound: dict[int, tuple[Layer, Sampling]] = {}
        for binding, (texture, sampling) in enumerate(key.textures, TEXTURES):
            layer = self.image(texture)
            bound[_VOLUME_BINDING if texture.texels.is_volume else binding] = layer, sampling
        return bound

    def apply(self, plan: Plan, slots: TextureUploads, commands: Commands, staging: Staging) -> int:
        """Returns the bytes that go through staging."""
        for key in plan.dropped_textures:
            if key in self._layers and key not in plan.textures:
                self._drop(key)
        if not (plan.textures or plan.texture_slots):
            return 0
        moved: list[int] = []  # the slots of textures that get another image
        uploads: list[TexelUpload] = []
        new: defaultdict[tuple[object, ...], list[TextureKey]] = defaultdict(list)
        for key, regions in plan.textures.items():
            array, layer = key.texels.stored, self._layers.get(key)
            if layer and _holds(layer, _kind_of(key)):
                uploads += _edits(key, layer, regions)
            else:
                if layer:
                    moved += [slot for slot in slots.slots_of(key.texels) if slots.keys[slot] == key]
                    self._drop(key)
                new[array.shape, array.dtype, key[1:]].append(key)
        for alike in new.values():
            uploads += self._create(alike)
        if any(slots.samplings[slot] for slot in moved):
            # No frame may be running that samples an element while it is written.
            self._queue.wait(self._queue.submit_so_far(commands))
        self._fill_table(slots, plan.texture_slots + moved)
        if not uploads:
            return 0
        plan.uploaded["texture"] += sum(len(upload.arrays) * upload.bytes_each for upload in uploads)
        staged = record_uploads(uploads, commands, staging)
        commands.mark("texture")
        return staged

    def _create(self, alike: list[TextureKey]) -> list[TexelUpload]:
        layers = self._pool.take(_kind_of(alike[0]), len(alike))
        self._layers.update(zip(alike, layers, strict=True))
        return whole_uploads(layers, [key.texels.stored for key in alike], alike[0].premultiplied)

    def _fill_table(self, slots: TextureUploads, changed: Sequence[int]) -> None:
        queue, keys, samplings = self._queue, slots.keys, slots.samplings
        if not (written := sorted({slot for slot in changed if samplings[slot]})):
            return
        table = queue.texture_table(written[-1])
        if table.capacity != self._capacity:
            self._capacity, self.version = table.capacity, self.version + 1
            written = [slot for slot, sampling in enumerate(samplings) if sampling]
        samplers = [queue.device.sampler(samplings[slot]) for slot in written]
        table.write(
            [slot - 1 for slot in written], samplers, [self._layers[keys[slot]].view for slot in written]
        )
        queue.calls += 1

    def _drop(self, key: TextureKey) -> None:
        self._pool.give_back(self._layers.pop(key))
        self.version += key in self._bound
        self._bound.discard(key)


def _edits(key: TextureKey, layer: Layer, regions: list[Region] | None) -> list[TexelUpload]:
    if regions is None:
        return whole_uploads([layer], [key.texels.stored], key.premultiplied)
    array = key.texels.array
    corners = [(*(span.start for span in reversed(region)), 0)[:3] for region in regions]
    return [
        TexelUpload(layer.image, layer.index, [array[region]], key.premultiplied, corner)
        for region, corner in zip(regions, corners, strict=True)
    ]


def _kind_of(key: TextureKey) -> TextureKind:
    array = key.texels.stored
    size = array.shape[-2::-1]
    format = "r32f" if len(size) == 3 else "rgba32f"
    if array.dtype == np.uint8:
        format = "srgba8" if key.srgb else "rgba8"
    return TextureKind(format, size, max(size).bit_length() if key.mipmaps else 1)


def _holds(layer: Layer, kind: TextureKind) -> bool:
    return (layer.image.format, layer.image.size) == (kind.format, kind.size)
