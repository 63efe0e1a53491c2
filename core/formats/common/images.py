"""Decoding the images of a file, side by side, once their headers are known to be reasonable."""

import io
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from deltaview.core.formats.common.reading import Bytes, Reading
from deltaview.errors import MissingExtraError
from deltaview.shaders.texture import Texture
from deltaview.threads import in_parallel

if TYPE_CHECKING:
    from PIL.Image import Image

K = TypeVar("K", bound=Hashable)

_CODECS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "DDS", "TGA", "AVIF")
"""None of them runs another program."""
_KTX2 = b"\xabKTX 20\xbb"


def decoded(reading: Reading, encoded: Mapping[K, Bytes | memoryview]) -> dict[K, Texture | str]:
    """A texture for each image, or why it cannot be decoded."""
    headers = {key: _opened_ktx2(reading, d) if d[:8] == _KTX2 else _opened(d) for key, d in encoded.items()}
    for key, image in headers.items():
        if not isinstance(image, str):
            reading.claim(4 * image.width * image.height, f"image {key} ({image.width} × {image.height})")
    return dict(zip(reading.track(headers), in_parallel(_texture, headers.values()), strict=True))


def seems_srgb(data: Bytes | memoryview) -> bool:
    """By its metadata or, failing that, because it has 8 bits in three or four channels."""
    image = _opened(data)
    if isinstance(image, str) or "srgb" in image.info:
        return True
    if "gamma" in image.info:
        return bool(image.info["gamma"] < 0.75)
    return image.mode in ("RGB", "RGBA", "P", "PA", "CMYK", "YCbCr")


def _opened(data: Bytes | memoryview) -> "Image | str":
    from PIL import Image

    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None  # `claim` decides; scans do have 16K maps
    try:
        return Image.open(io.BytesIO(data), formats=_CODECS)
    except Exception:  # Pillow's plug-ins raise whatever their parsing happens to
        return f"it is damaged, or none of {', '.join(_CODECS)}, KTX2"
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def _opened_ktx2(reading: Reading, data: Bytes | memoryview) -> Any:
    try:
        import opengl_basisu
    except ImportError:
        raise MissingExtraError(f"{reading.path} has KTX2 textures, and", "gltf") from None
    try:
        return opengl_basisu.open(bytes(data))
    except ValueError as error:
        return str(error)


def _texture(image: Any) -> Texture | str:
    try:
        if hasattr(image, "transcode"):
            return Texture(image.transcode("rgba8").data)
        return image if isinstance(image, str) else Texture(image)
    except Exception as error:
        return str(error)
