"""Image formats by the names that graphs use."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from deltaview.core.gpu.api import vk


class Format(NamedTuple):
    code: int
    dtype: str
    channels: int


FORMATS = {
    "r8": Format(vk.VK_FORMAT_R8_UNORM, "u1", 1),
    "rg8": Format(vk.VK_FORMAT_R8G8_UNORM, "u1", 2),
    "rgba8": Format(vk.VK_FORMAT_R8G8B8A8_UNORM, "u1", 4),
    "srgba8": Format(vk.VK_FORMAT_R8G8B8A8_SRGB, "u1", 4),
    "r16f": Format(vk.VK_FORMAT_R16_SFLOAT, "f2", 1),
    "rg16f": Format(vk.VK_FORMAT_R16G16_SFLOAT, "f2", 2),
    "rgba16f": Format(vk.VK_FORMAT_R16G16B16A16_SFLOAT, "f2", 4),
    "r32f": Format(vk.VK_FORMAT_R32_SFLOAT, "f4", 1),
    "rg32f": Format(vk.VK_FORMAT_R32G32_SFLOAT, "f4", 2),
    "rgba32f": Format(vk.VK_FORMAT_R32G32B32A32_SFLOAT, "f4", 4),
    "r32ui": Format(vk.VK_FORMAT_R32_UINT, "u4", 1),
    "rgba32ui": Format(vk.VK_FORMAT_R32G32B32A32_UINT, "u4", 4),
    "depth32f": Format(vk.VK_FORMAT_D32_SFLOAT, "f4", 1),
}
DEPTH = "depth32f"


def texel_bytes(format: str, size: Iterable[int]) -> int:
    """Of an image, tightly packed."""
    return math.prod(size) * FORMATS[format].channels * np.dtype(FORMATS[format].dtype).itemsize
