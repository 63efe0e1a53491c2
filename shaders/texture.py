"""Images that shaders sample, and volumes."""

import functools
import os
from typing import NamedTuple

import numpy as np

from deltaview.errors import FileError, InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import (
    Array,
    ArrayLike,
    as_array,
    as_choice,
    as_flag,
    as_floats,
    as_values,
    beside,
    mask_of,
    read_only,
)
from deltaview.geometry.checks import data_origin
from deltaview.geometry.colors import has_alpha, unit_range, white_of
from deltaview.geometry.device_array import DeviceArray
from deltaview.geometry.source import Source

_WRAPS = ("repeat", "clamp", "mirror")
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
_SAMPLED_VOXELS = 16  # along each axis
_BYTES, _WORDS, _OPAQUE = np.dtype(np.uint8), np.dtype("<u4"), np.array(255 << 24, np.uint32)

FORMATS = "texture formats"
SMALL_BYTES = 1 << 18
"""An RGB image of up to this size is kept as it is, and gets its alpha on its way to the device."""

Region = tuple[slice, ...]


class Sampling(NamedTuple):
    filter: str = "linear"
    wrap_u: str = "clamp"
    wrap_v: str = "clamp"
    mipmaps: bool = False


class Texels(Source):
    """Owns an (H, W, 4) uint8 or float32 image, or a (D, H, W, 1) float32 volume. Its edits are regions.

    A change of its size, type or origin, or of whether any alpha is below 1, is also logged as `FORMATS`.
    """

    __slots__ = ("origin", "stored", "translucent")
    kind = "texels"

    def __init__(self, stored: Array) -> None:
        self._logs = ()
        self.origin = 0.0
        """What has been taken off a volume's values, if they are far from zero for their spread."""
        self.stored = stored
        """`array` or, until something asks for that, a small image's (H, W, 3) bytes."""
        self.translucent = _has_alpha(stored)

    @property
    def array(self) -> Array:
        if self.stored.shape[-1] == 3:
            self.stored = with_four_channels(self.stored)
        return self.stored

    @property
    def is_volume(self) -> bool:
        return self.stored.ndim == 4

    def assign(self, stored: Array, origin: float = 0) -> None:
        before = self.stored.shape[:-1], self.stored.dtype, self.translucent, self.origin
        self.stored, self.translucent, self.origin = stored, _has_alpha(stored), origin
        if before != (stored.shape[:-1], stored.dtype, self.translucent, origin):
            self.changed_as(FORMATS)
        self.changed()

    def united(self, parts: list[Region]) -> Region:
        axes = zip(*parts, strict=True)
        return tuple(
            slice(min(span.start for span in axis), max(span.stop for span in axis)) for axis in axes
        )

    def edit(self, corner: tuple[int, ...], patch: Array) -> None:
        """Overwrite the texels from `corner`, which is in the array's axis order."""
        spans = list(zip(corner, patch.shape, self.array.shape, strict=False))
        if not all(isinstance(at, int | np.integer) and 0 <= at <= size - n for at, n, size in spans):
            raise InvalidValueError(
                f"a patch of shape {patch.shape[:-1]} at {corner} is not inside {self.array.shape[:-1]}"
            )
        if patch.dtype != self.array.dtype:
            raise InvalidValueError(f"the texture holds {self.array.dtype}, but the patch {patch.dtype}")
        region = tuple(slice(int(at), int(at) + n) for at, n, _ in spans)
        self.stored = beside(self.array, patch)
        self.stored[region] = patch
        if not self.translucent and _has_alpha(patch):
            self.translucent = True
            self.changed_as(FORMATS)
        self.changed(region)


class _Sampled:
    """Shaders copy how it is sampled when they are given it, so a later change would be lost."""

    sampling: Sampling
    texels: Texels

    def __setattr__(self, name: str, value: object) -> None:
        if not isinstance(getattr(type(self), name, None), property):
            kind = type(self).__name__
            raise InvalidTypeError(f"a {kind}'s {name!r} cannot be assigned; give the shader a new dv.{kind}")
        super().__setattr__(name, value)


class Texture(_Sampled):
    """An image for a shader's `Texture` parameter. Arrays, paths and PIL images become one by themselves.

    `image` is (H, W) or (H, W, 1 to 4), top row first, or another `Texture`, whose pixels are then shared.
    8-bit colour is sRGB; floats are linear. `wrap` is `"repeat"`, `"clamp"` or `"mirror"`, or a pair for
    u and v; `filter` is `"linear"` or `"nearest"`. `uv` names the stream that it is sampled by, `"uv"` or
    `"uv1"`, and `transform` is a (2, 3) matrix applied to (u, v, 1).
    """

    uv: str
    transform: tuple[float, ...]

    def __init__(
        self,
        image: ArrayLike,
        *,
        wrap: str | tuple[str, str] = "repeat",
        filter: str = "linear",
        mipmaps: bool = True,
        uv: str = "uv",
        transform: ArrayLike = _IDENTITY,
    ) -> None:
        is_usual = type(wrap) is type(filter) is str and type(mipmaps) is bool
        sampling = (_usual_sampling if is_usual else _sampling)(wrap, filter, mipmaps)
        if transform is not _IDENTITY:
            transform = as_floats(as_array(transform, "a texture's transform"), 6, "a texture's transform")
        store = super(_Sampled, self).__setattr__  # `vars` would make a dict for each
        store("sampling", sampling)
        store("uv", as_choice(uv, ("uv", "uv1"), "uv"))
        store("transform", transform)
        store("texels", image.texels if isinstance(image, Texture) else Texels(_stored(image)))

    @property
    def pixels(self) -> Array:
        """(H, W, 4), read-only. Assigning replaces the image, and may change its size."""
        return read_only(self.texels.array)

    @pixels.setter
    def pixels(self, image: ArrayLike) -> None:
        self.texels.assign(_stored(image))

    def edit(self, x: int, y: int, patch: ArrayLike) -> None:
        """Overwrite the rectangle whose top left pixel is column `x` of row `y`. Only that is uploaded."""
        self.texels.edit((y, x), _rgba(patch))


class Volume(_Sampled):
    """A (D, H, W) array of numbers for a shader's `Volume` parameter. Arrays become one by themselves.

    It is held as float32. Values that are far from zero for their spread, such as time stamps, are kept as
    float64, and the GPU holds them relative to an origin.
    """

    _far: Array | None

    def __init__(self, values: ArrayLike, *, filter: str = "linear") -> None:
        sampling = Sampling(as_choice(filter, ("linear", "nearest"), "filter"))
        vars(self).update(sampling=sampling, texels=Texels(np.zeros((1, 1, 1, 1), np.float32)))
        self.values = values

    @property
    def values(self) -> Array:
        return read_only(self.texels.array[..., 0] if self._far is None else self._far)

    @values.setter
    def values(self, values: ArrayLike) -> None:
        voxels = _voxels(values)
        origin = self._origin_for(voxels)
        vars(self)["_far"] = np.array(voxels, float, order="C") if origin else None
        self.texels.assign(_relative(voxels, origin), origin)

    def edit(self, x: int, y: int, z: int, patch: ArrayLike) -> None:
        """Overwrite the block that starts at `values[z, y, x]`.

        Only that is uploaded, unless it takes the values so far that they need another origin.
        """
        voxels, origin = _voxels(patch), self.texels.origin
        self.texels.edit((z, y, x), _relative(voxels, origin))
        block = tuple(slice(at, at + size) for at, size in zip((z, y, x), voxels.shape, strict=True))
        if self._far is not None:
            self._far[block] = voxels
        if (origin or self._origin_for(voxels)) and self._origin_for(self._sample(voxels)) != origin:
            whole = np.array(self.values, float)
            whole[block] = voxels
            if self._origin_for(whole) != origin:
                self.values = whole

    def _origin_for(self, voxels: Array) -> float:
        """Its present origin, if that serves."""
        if voxels.itemsize < 4 or voxels.dtype == np.float32:
            return 0
        current = np.array([self.texels.origin]) if self.texels.origin else None
        origin = data_origin("a volume", voxels.reshape(-1), current)
        return 0 if origin is None else float(origin[0])

    def _sample(self, patch: Array) -> Array:
        """Some values from all over it, and from a patch."""
        parts = (
            each[tuple(slice(None, None, size // _SAMPLED_VOXELS + 1) for size in each.shape)]
            for each in (self.values, patch)
        )
        return np.concatenate([np.array(part, float).ravel() for part in parts])


def _sampling(wrap: str | tuple[str, str], filter: str, mipmaps: bool) -> Sampling:
    wrap_u, wrap_v = wrap if isinstance(wrap, tuple | list) and len(wrap) == 2 else (wrap, wrap)
    return Sampling(
        as_choice(filter, ("linear", "nearest"), "filter"),
        as_choice(wrap_u, _WRAPS, "wrap"),
        as_choice(wrap_v, _WRAPS, "wrap"),
        as_flag(mipmaps, "mipmaps"),
    )


_usual_sampling = functools.cache(_sampling)


def _has_alpha(array: Array) -> bool:
    return array.shape[-1] == 4 and has_alpha(array)


def _voxels(values: ArrayLike) -> Array:
    array = as_values(values, "a volume")
    if array.ndim != 3 or not array.size:
        raise InvalidValueError(f"a volume must have shape (D, H, W), not {array.shape}")
    return array


def _relative(voxels: Array, origin: float) -> Array:
    return (np.asarray(voxels, float) - origin if origin else voxels).astype(np.float32, "C")[..., None]


def with_four_channels(array: Array) -> Array:
    """Contiguous RGB bytes as opaque RGBA."""
    rgba, last = np.empty((*array.shape[:2], 4), np.uint8), array.size // 3 - 1
    # Each texel but the last is read with the byte after it as one word, whose top byte is then set.
    np.bitwise_or(np.ndarray(last, _WORDS, array, 0, 3), _OPAQUE, np.ndarray(last, _WORDS, rgba))
    rgba[-1, -1] = array.item(-3), array.item(-2), array.item(-1), 255
    return rgba


def _stored(image: ArrayLike) -> Array:
    is_rgb = type(image) is np.ndarray and image.dtype is _BYTES and image.shape[2:] == (3,)
    return image.copy() if is_rgb and 0 < image.size <= SMALL_BYTES else _rgba(image)


def _rgba(image: ArrayLike) -> Array:
    if type(image) is not np.ndarray or image.dtype is not _BYTES:
        if isinstance(image, str | os.PathLike) or hasattr(image, "getbands"):
            image = _decoded(image)
        gaps = mask_of(image)
        if gaps is not None and np.asarray(image).dtype.kind != "f":  # with no NaN, integers are made clear
            rgba = _rgba(np.asarray(image))
            rgba[gaps if gaps.ndim == 2 else gaps.any(axis=-1)] = 0
            return rgba
        image = as_values(image, "an image")
    array: Array = image[..., None] if image.ndim == 2 else image
    if array.ndim != 3 or array.shape[2] > 4 or not array.size:
        raise InvalidValueError(f"an image must have shape (H, W) or (H, W, 1 to 4), not {array.shape}")
    if isinstance(array, DeviceArray):
        kind = np.float32 if array.dtype.kind == "f" else np.uint8
        return array.converted(kind, white_of(array), as_rgba=True)
    dtype, channels = np.float32 if array.dtype.kind == "f" else np.uint8, array.shape[2]
    if dtype is np.uint8 and array.dtype != _BYTES:
        array = np.rint(unit_range(array).clip(0, 1) * 255).astype(np.uint8)
    if channels == 4:
        return array.astype(dtype, "C")
    if channels == 3 and dtype is np.uint8 and array.flags.c_contiguous:
        return with_four_channels(array)
    rgba = np.empty((*array.shape[:2], 4), dtype)
    for channel in range(3):  # several times faster than one strided copy of three
        rgba[..., channel] = array[..., channel if channels == 3 else 0]
    rgba[..., 3] = array[..., 1] if channels == 2 else 255 if dtype is np.uint8 else 1
    return rgba


def _decoded(image: ArrayLike) -> Array:
    from PIL import Image

    if isinstance(image, Image.Image):
        is_plain = image.mode in ("RGB", "RGBA") and "transparency" not in image.info
        return np.asarray(
            image if is_plain or image.mode.startswith(("I;16", "F")) else image.convert("RGBA")
        )
    try:
        with Image.open(image) as opened:
            return _decoded(opened)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise FileError(f"cannot read the image {os.fspath(image)}: {error}") from error
