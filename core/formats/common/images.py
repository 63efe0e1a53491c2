"""Decoding the images of a file, side by side, once their headers are known to be reasonable."""

import io
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, TypeVar

from deltaview.core.formats.common.reading import Bytes, Reading
from deltaview.shaders.texture import Texture
from deltaview.threads import in_parallel

if TYPE_CHECKING:
    from PIL.Image import Image

K = TypeVar("K", bound=Hashable)

_CODECS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "DDS", "TGA", "AVIF")
"""None of them runs another program."""


def decoded(reading: Reading, encoded: Mapping[K, Bytes | memoryview]) -> dict[K, Texture | str]:
    """A texture for each image, or why it cannot be decoded."""
    headers = {key: _opened(data) for key, data in encoded.items()}
    for key, image in headers.items():
        if not isinstance(image, str):
            reading.claim(4 * image.width * image.height, f"image {key} ({image.width} × {image.height})")
    return dict(zip(reading.track(headers), in_parallel(_texture, headers.values()), strict=True))


def _opened(data: Bytes | memoryview) -> "Image | str":
    from PIL import Image

    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None  # `claim` decides; scans do have 16K maps
    try:
        return Image.open(io.BytesIO(data), formats=_CODECS)
    except Exception:  # Pillow's plug-ins raise whatever their parsing happens to
        return f"it is damaged, or none of {', '.join(_CODECS)}"
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def _texture(image: "Image | str") -> Texture | str:
    try:
        return image if isinstance(image, str) else Texture(image)
    except Exception as error:
        return str(error)
