"""Writing frames as image files."""

import io
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from deltaview.errors import FileError, MissingExtraError
from deltaview.files import PathLike, as_path, replacing
from deltaview.geometry.arrays import Array
from deltaview.geometry.colors import to_linear

if TYPE_CHECKING:
    from PIL.Image import Image

EXR = ".exr"
_JPEG: dict[str, Any] = {"format": "JPEG", "quality": 95, "subsampling": 0}
_CODECS: dict[str, dict[str, Any]] = {
    ".png": {"format": "PNG", "compress_level": 3},
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": {"format": "WEBP", "lossless": True},
}
PICTURES = (*_CODECS, EXR)


def write_picture(path: PathLike, pixels: Array, aovs: Mapping[str, Array] | None = None) -> None:
    """Write (H, W, 4) sRGB bytes as PNG, JPEG, WebP or EXR, atomically. Only EXR holds `aovs`."""
    suffix = as_path(path).suffix.lower()
    if suffix not in PICTURES:
        raise FileError(f"cannot write {path}: its name must end in one of {', '.join(PICTURES)}")
    with replacing(path) as temporary:
        encoded = io.BytesIO()  # given a file, Pillow does not notice that a full disk cut a JPEG short
        encode(encoded, suffix, pixels, aovs or {})
        temporary.write_bytes(encoded.getbuffer())


def encode(file: IO[bytes], suffix: str, pixels: Array, aovs: Mapping[str, Array]) -> None:
    if suffix == EXR:
        library = openexr()
        header = {"compression": library.ZIP_COMPRESSION, "type": library.scanlineimage}
        library.File(header, _exr_channels(pixels, aovs)).write(file)
    else:
        from PIL import Image

        see_through = _CODECS[suffix] is not _JPEG and pixels[..., 3].min() < 255
        try:
            (Image.fromarray(pixels) if see_through else on_white(pixels)).save(file, **_CODECS[suffix])
        except ValueError as error:  # WebP has a small limit on size
            raise FileError(f"cannot write a {suffix} file: {error}") from error


def on_white(pixels: Array) -> "Image":
    """For the formats that have no alpha."""
    from PIL import Image

    image = Image.fromarray(pixels)
    if pixels[..., 3].min() < 255:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


def openexr() -> Any:
    try:
        import OpenEXR
    except ImportError:
        raise MissingExtraError("Writing EXR", "exr") from None
    return OpenEXR


def _exr_channels(pixels: Array, aovs: Mapping[str, Array]) -> dict[str, Array]:
    """R, G, B and A are linear and premultiplied, and `depth` is Z, as compositors expect."""
    layers = dict(aovs)
    color = layers.pop("linear") if "linear" in layers else to_linear(np.arange(256) / 255)[pixels[..., :3]]
    alpha = pixels[..., 3] / 255
    channels = {name: color[..., index] * alpha for index, name in enumerate("RGB")} | {"A": alpha}
    for name, values in layers.items():
        if values.ndim == 2:
            channels["Z" if name == "depth" else name] = values
        else:
            letters = "RGBA" if name in ("albedo", "color") else "XYZW"
            channels |= {f"{name}.{letters[i]}": values[..., i] for i in range(values.shape[2])}
    return {
        name: values.astype(np.uint32 if values.dtype.kind != "f" and values.min() >= 0 else np.float32, "C")
        for name, values in channels.items()
    }
