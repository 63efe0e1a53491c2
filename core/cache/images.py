"""Textures on the device. The cost of an update follows the texels that are new or edited."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from deltaview.core.cache.texel_uploads import TexelUpload, record_uploads, whole_uploads
from deltaview.core.gpu.commands import Commands, Images
from deltaview.core.gpu.layouts import PUSHED_TEXTURES, TEXTURES
from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Layer
from deltaview.core.gpu.staging import Staging
from deltaview.core.gpu.texture_pool import TextureKind, TexturePool
from deltaview.core.update.plan import BatchKey, Plan, SampledTexture, TextureKey
from deltaview.shaders.texture import Region, Sampling

_VOLUME_BINDING = TEXTURES + PUSHED_TEXTURES


@dataclass(slots=True)
class _GpuTexture:
    layer: Layer
    is_bound: bool = False
    """Whether recorded commands may name it."""
    slots: tuple[int, ...] = ()
    """Of the texture table: one for each way in which it is sampled."""


class Textures:
    def __init__(self, queue: Queue) -> None:
        self.version = 0
        """Rises when an image that commands bind is replaced, so that they are recorded again."""
        self.blank = queue.blanks[0]
        """Bound wherever a shader declares an image that it will not read."""
        self._queue, self._pool = queue, TexturePool(queue)
        self._slots: dict[int, SampledTexture] = {}
        self._capacity = 0  # of the table that was last written
        self._textures: dict[TextureKey, _GpuTexture] = {}

    @property
    def bytes(self) -> int:
        return self._pool.bytes

    def clear(self) -> None:
        self._pool.clear()
        self._textures.clear()
        self._slots.clear()
        self.version += 1

    def image(self, key: TextureKey) -> Layer:
        """For a command to bind."""
        texture = self._textures[key]
        texture.is_bound = True
        return texture.layer

    def bindings(self, key: BatchKey) -> Images:
        bound: dict[int, tuple[Layer, Sampling]] = {}
        for binding, (texture, sampling) in enumerate(key.textures, TEXTURES):
            layer = self.image(texture)
            bound[_VOLUME_BINDING if texture.texels.is_volume else binding] = layer, sampling
        return bound

    def apply(self, plan: Plan, commands: Commands, staging: Staging) -> int:
        """Returns the bytes that go through staging."""
        for key in plan.dropped_textures:
            if key in self._textures and key not in plan.textures:
                self._drop(key)
        if not (plan.textures or plan.texture_slots):
            return 0
        moved: list[int] = []  # the slots of textures that get another image
        uploads: list[TexelUpload] = []
        new: defaultdict[tuple[object, ...], list[TextureKey]] = defaultdict(list)
        for key, regions in plan.textures.items():
            array, texture = key.texels.array, self._textures.get(key)
            if texture and _holds(texture.layer, _kind_of(key)):
                uploads += _edits(key, texture.layer, regions)
            else:
                if texture:
                    moved += texture.slots
                    self._drop(key)
                new[array.shape, array.dtype, key[1:]].append(key)
        for alike in new.values():
            uploads += self._create(alike)
        if plan.texture_slots or moved:
            self._fill_table(plan.texture_slots, moved, commands)
        if not uploads:
            return 0
        plan.uploaded["texture"] += sum(len(upload.arrays) * upload.arrays[0].nbytes for upload in uploads)
        staged = record_uploads(uploads, commands, staging)
        commands.mark("texture")
        return staged

    def _create(self, alike: list[TextureKey]) -> list[TexelUpload]:
        layers = self._pool.take(_kind_of(alike[0]), len(alike))
        for key, layer in zip(alike, layers, strict=True):
            self._textures[key] = _GpuTexture(layer)
        return whole_uploads(layers, [key.texels.array for key in alike], alike[0].premultiplied)

    def _fill_table(
        self, changed: dict[int, SampledTexture | None], moved: list[int], commands: Commands
    ) -> None:
        queue, slots, textures = self._queue, self._slots, self._textures
        for slot, sampled in changed.items():
            if (old := slots.pop(slot, None)) and (texture := textures.get(old[0])):
                texture.slots = tuple(each for each in texture.slots if each != slot)
            if sampled:
                slots[slot] = sampled
        if moved:  # no frame may be running that samples an element while it is written
            queue.wait(queue.submit_so_far(commands))
        written = [slot for slot in {*changed, *moved} if slot in slots]
        for slot in written:
            textures[slots[slot][0]].slots += (slot,)
        table = queue.texture_table(max(written, default=0))
        if table.capacity != self._capacity:
            self._capacity, written, self.version = table.capacity, [*slots], self.version + 1
        elements = {}
        for slot in written:
            key, sampling = slots[slot]
            elements[slot - 1] = queue.device.sampler(sampling), textures[key].layer.view
        if elements:
            table.write(elements)
            queue.calls += 1

    def _drop(self, key: TextureKey) -> None:
        texture = self._textures.pop(key)
        self._pool.give_back(texture.layer)
        self.version += texture.is_bound


def _edits(key: TextureKey, layer: Layer, regions: list[Region] | None) -> list[TexelUpload]:
    array = key.texels.array
    if regions is None:
        return whole_uploads([layer], [array], key.premultiplied)
    corners = [(*(span.start for span in reversed(region)), 0)[:3] for region in regions]
    return [
        TexelUpload(layer.image, layer.index, [array[region]], key.premultiplied, corner)
        for region, corner in zip(regions, corners, strict=True)
    ]


def _kind_of(key: TextureKey) -> TextureKind:
    array = key.texels.array
    size = array.shape[-2::-1]
    format = "r32f" if len(size) == 3 else "rgba32f"
    if array.dtype == np.uint8:
        format = "srgba8" if key.srgb else "rgba8"
    return TextureKind(format, size, max(size).bit_length() if key.mipmaps else 1)


def _holds(layer: Layer, kind: TextureKind) -> bool:
    return (layer.image.format, layer.image.size) == (kind.format, kind.size)
