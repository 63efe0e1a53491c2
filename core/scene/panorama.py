"""Equirectangular images of radiance: reading them, and blurring them as rough surfaces do."""

import os
import re
from pathlib import Path

import numpy as np

from deltaview.errors import FileError, InvalidValueError, MissingExtraError
from deltaview.geometry.arrays import Array, ArrayLike
from deltaview.geometry.colors import to_linear
from deltaview.shaders.texture import Texture

_BLURS, _ROWS = 6, 128  # as in environment.slang
_WIDEST = 4096
_MOST_TEXELS = 1 << 29
_BRIGHTEST = 1e12
_RADIANCE_HEADER = re.compile(rb"#\?.*?\n\r?\n([-+])Y (\d{1,9}) \+X (\d{1,9})\r?\n", re.DOTALL)


def radiance_of(source: ArrayLike) -> Array:
    """(H, W, 3) linear float32, no wider than a device needs. Infinities and NaN in it do no harm."""
    if isinstance(source, str | os.PathLike) and (read := _READERS.get(Path(source).suffix.lower())):
        try:
            source = read(Path(source))
        except (OSError, RuntimeError, ValueError, IndexError) as error:
            cause = "it ends early" if isinstance(error, IndexError) else error
            raise FileError(f"cannot read the environment {source}: {cause}") from error
    pixels = Texture(source).pixels[..., :3]
    if pixels.dtype == np.uint8:
        pixels = to_linear(np.arange(256, dtype=np.float32) / 255)[pixels]
    radiance = np.fmin(np.fmax(pixels, 0), _BRIGHTEST)
    height, width = radiance.shape[:2]
    if max(height, width) > _WIDEST:
        radiance = _resized(radiance, min(height, _WIDEST // 2), min(width, _WIDEST))
    return radiance


def blurred(radiance: Array) -> Array:
    """Stacked copies, each convolved with the GGX lobe of a rougher surface seen head-on.

    The lobe is the same all along a row, so each pair of rows is one product of Fourier transforms.
    """
    from scipy import fft

    polar = ((np.arange(_ROWS) + 0.5) * np.pi / _ROWS).astype(np.float32)
    sine, cosine = np.sin(polar), np.cos(polar)
    # Half a turn of azimuth is enough, since the lobe is symmetric.
    turn = np.cos(np.arange(_ROWS + 1, dtype=np.float32) * np.float32(np.pi / _ROWS))
    apart = turn[:, None, None] * np.outer(sine, sine) + np.outer(cosine, cosine)
    falling = np.maximum(apart, 0) * sine
    spectrum = fft.rfft(_resized(radiance, _ROWS, 2 * _ROWS).astype(float), axis=1).transpose(1, 0, 2)
    parts = np.ascontiguousarray(spectrum).view(float)
    copies = []
    for step in range(1, _BLURS + 1):
        squared = (step / _BLURS) ** 4
        lobe = falling / np.square((1 - apart) / 2 + (1 + apart) * (squared / 2))
        kernel = fft.dct(lobe, type=1, axis=0)
        product = (kernel @ parts / kernel[0].sum(axis=1)[:, None]).view(complex)
        copies.append(fft.irfft(product, axis=0).transpose(1, 0, 2))
    return np.concatenate(copies).clip(0)


def _resized(radiance: Array, rows: int, columns: int) -> Array:
    """Each new texel is the mean over its solid angle, so that a sun keeps its power."""
    bands = [-np.cos(np.linspace(0, np.pi, count + 1)) for count in (radiance.shape[0], rows)]
    slices = [np.linspace(0, 1, count + 1) for count in (radiance.shape[1], columns)]
    return _rebinned(_rebinned(radiance, *bands).swapaxes(0, 1), *slices).swapaxes(0, 1)


def _rebinned(values: Array, old: Array, new: Array) -> Array:
    """Along the first axis, from bins with the `old` edges to bins with the `new`."""
    from scipy import sparse

    edges = np.union1d(old, new)
    middles = (edges[1:] + edges[:-1]) / 2
    into, out_of = (np.searchsorted(bins[1:-1], middles) for bins in (new, old))
    weights = sparse.csr_array(((np.diff(edges) / np.diff(new)[into]).astype(np.float32), (into, out_of)))
    return np.reshape(weights @ values.reshape(len(values), -1), (-1, *values.shape[1:]))


def _read_exr(path: Path) -> Array:
    try:
        import OpenEXR
    except ImportError:
        raise MissingExtraError("reading EXR", "exr") from None
    path.stat()  # the library would print to stderr about a missing file
    with OpenEXR.File(str(path)) as file:
        channels = file.channels()
        name = next((name for name in ("RGB", "RGBA", "Y") if name in channels), None)
        if name is None:
            raise InvalidValueError(f"it has no R, G and B, only {', '.join(channels)}")
        return np.array(channels[name].pixels, np.float32)


def _read_hdr(path: Path) -> Array:
    """Radiance's RGBE, flat or run-length encoded."""
    data = path.read_bytes()
    header = _RADIANCE_HEADER.match(data)
    if not header or b"xyze" in header[0]:
        raise InvalidValueError("it is not a Radiance picture in RGB with rows from left to right")
    height, width, at = int(header[2]), int(header[3]), header.end()
    if not 0 < height * width <= min(_MOST_TEXELS, 16 * len(data)):
        raise InvalidValueError(f"it cannot hold {width} × {height} pixels")
    rgbe, marker = np.empty((height, width, 4), np.uint8), bytes((2, 2, width >> 8 & 255, width & 255))
    for row in rgbe:
        if data[at : at + 4] == marker:
            planes, at = _unpacked(data, at + 4, 4 * width)
            row[...] = np.frombuffer(planes, np.uint8).reshape(4, width).T
        else:
            row[...] = np.frombuffer(data, np.uint8, 4 * width, at).reshape(width, 4)
            at += 4 * width
    scales = np.ldexp(np.float32(1), np.arange(256) - 136) * (np.arange(256) > 0)
    radiance: Array = rgbe[..., :3] * scales[rgbe[..., 3:]]
    return radiance if header[1] == b"-" else radiance[::-1]


def _unpacked(data: bytes, at: int, size: int) -> tuple[bytearray, int]:
    """`size` bytes from runs and literals, and where they end."""
    result = bytearray()
    while len(result) < size:
        count = data[at]
        result += data[at + 1 : at + 2] * (count - 128) if count > 128 else data[at + 1 : at + 1 + count]
        at += 2 if count > 128 else 1 + count
    return result, at


_READERS = {".hdr": _read_hdr, ".pic": _read_hdr, ".exr": _read_exr}
