"""Textures on the device. An edit uploads its rectangle; the mip levels are then redone on the GPU."""

import numpy as np

from deltaview.core.gpu.commands import Commands, Images
from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Image
from deltaview.core.gpu.rings import Staging
from deltaview.core.update.plan import BatchKey, Plan, TextureKey
from deltaview.geometry.arrays import Array, copy_into
from deltaview.shaders.state import TEXTURE_SLOTS
from deltaview.shaders.texture import Region, Sampling

_VOLUME_BINDING = TEXTURE_SLOTS + 1
_ALIGNMENT = 16


class Textures:
    def __init__(self, queue: Queue) -> None:
        self.version = 0
        """Rises when an image is made, so that commands which bind the old one are recorded again."""
        self.blank = queue.blanks[0]
        """Bound wherever a shader declares an image that it will not read."""
        self._queue = queue
        self._images: dict[TextureKey, tuple[Image, int]] = {}

    @property
    def bytes(self) -> int:
        return sum(image.bytes for image, _ in self._images.values())

    def clear(self) -> None:
        self._queue.release(*(image for image, _ in self._images.values()))
        self._images.clear()

    def image(self, picture: TextureKey) -> Image:
        return self._images[picture][0]

    def bindings(self, key: BatchKey) -> Images:
        if not key.pipeline.variant.program.textures:
            return {}
        bound: dict[int, tuple[Image, Sampling]] = {}
        for slot, (picture, sampling) in enumerate(key.pictures, 1):
            image = self.image(picture)
            bound[slot if len(image.size) == 2 else _VOLUME_BINDING] = image, sampling
        return bound

    def apply(self, plan: Plan, commands: Commands, staging: Staging) -> int:
        """Returns the bytes that go through staging."""
        for picture in plan.dropped_pictures:
            if picture in self._images and picture not in plan.pictures:
                self._queue.release(self._images.pop(picture)[0])
        patches = [patch for picture in plan.pictures for patch in self._patches(picture)]
        if not patches:
            return 0
        total = sum(-(-texels.nbytes // _ALIGNMENT) * _ALIGNMENT for _, _, texels in patches)
        (buffer, memory), at = staging.take(total), 0
        written: set[Image] = set()
        for image, region, texels in patches:
            copy_into(memory[at : at + texels.nbytes].view(texels.dtype).reshape(texels.shape), texels)
            if image in written:  # edits may overlap
                commands.barrier()
            written.add(image)
            corner = (*(span.start for span in reversed(region)), 0)[:3]
            commands.write_image(buffer, at, image, corner, (*texels.shape[-2::-1], 1)[:3])
            plan.uploaded["texture"] += texels.nbytes
            at += -(-texels.nbytes // _ALIGNMENT) * _ALIGNMENT
        for level in range(1, max(image.levels for image in written)):
            commands.barrier()
            for image in written:
                if level < image.levels:
                    commands.blit(image, image, (level - 1, level), smooth=True)
        commands.mark("texture")
        return total

    def _patches(self, picture: TextureKey) -> list[tuple[Image, Region, Array]]:
        texels = picture.texels
        array, size = texels.array, texels.array.shape[-2::-1]
        format = "r32f" if len(size) == 3 else "rgba32f"
        if array.dtype == np.uint8:
            format = "srgba8" if picture.srgb else "rgba8"
        image, version = self._images.get(picture, (None, None))
        if image is None or (image.size, image.format) != (size, format):
            levels = max(size).bit_length() if picture.mipmaps else 1
            self._queue.release(image)
            self._images.pop(picture, None)
            image, version = self._queue.image(format, size, levels=levels, target=False), None
            self.version += 1
        self._images[picture] = image, texels.version
        return [(image, region, array[region]) for region in texels.edited_since(version)]
