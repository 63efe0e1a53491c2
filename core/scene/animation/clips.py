"""Keyframes as users and loaders give them."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from deltaview.core.scene.animation.curves import INTERPOLATIONS, Curve, Interpolation
from deltaview.core.scene.object import Object
from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_choice, as_floats, require_finite
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Lines, Points
from deltaview.geometry.deformers.morph import Morph

Target: TypeAlias = Object | Morph | Geometry

_OBJECT_SHAPES = {"position": (3,), "rotation": (4,), "scale": (3,), "visible": ()}


class Channel:
    """Keyframes for one property of a `target`: `values` has a row for each of `times`, in seconds.

    An object has `"position"`, `"rotation"` (a quaternion x, y, z, w), `"scale"` and `"visible"`; a
    `Morph` has `"weights"`; and a geometry has its streams. `interpolation` is `"step"`, `"linear"` or
    `"cubic"`, for which each row is an (in-tangent, value, out-tangent), as in glTF.
    """

    __slots__ = ("curve", "name", "shape", "target")

    def __init__(
        self,
        target: Target,
        name: str,
        times: ArrayLike,
        values: ArrayLike,
        interpolation: Interpolation = "linear",
    ) -> None:
        self.target, self.name, self.shape = target, name, _shape(target, name)
        as_choice(interpolation, INTERPOLATIONS, "interpolation")
        seconds, what = _times(times), f"the keys of {name!r}"
        keys = as_array(values, what)
        rows = (len(seconds), 3) if interpolation == "cubic" else (len(seconds),)
        if keys.shape != (*rows, *self.shape):
            raise InvalidValueError(f"{what} must have shape {(*rows, *self.shape)}, not {keys.shape}")
        stream = target[name] if isinstance(target, Geometry) else None
        if stream is None or (name == "position" and not isinstance(target, Points | Lines)):
            require_finite(keys, what)  # elsewhere, NaN marks a gap or a missing value
        is_discrete = name == "visible" if stream is None else stream.dtype.kind != "f"
        if is_discrete:
            keys, interpolation = keys[:, 1] if interpolation == "cubic" else keys, "step"
        number = np.float32 if stream is not None and keys.dtype == np.float32 else np.float64
        is_rotation = name == "rotation" and self.shape[-1] == 4
        self.curve = Curve(seconds, keys.astype(number), interpolation, rotation=is_rotation)


class Clip:
    """Channels that play together.

    Where it turns an object but does not scale it, or the reverse, the other part is taken from the
    object's transform. A matrix does not say which axis is mirrored, so `rest` may give an object's
    (rotation, scale) exactly.
    """

    __slots__ = ("channels", "end", "name", "rest", "start")

    def __init__(
        self,
        name: str,
        channels: Iterable[Channel],
        rest: Mapping[Object, tuple[ArrayLike, ArrayLike]] | None = None,
    ) -> None:
        self.name, self.channels = name, tuple(channels) if isinstance(channels, Iterable) else (channels,)
        if not isinstance(name, str) or not all(isinstance(channel, Channel) for channel in self.channels):
            raise InvalidTypeError("a Clip takes a name and a list of dv.Channel")
        self.start = min((float(channel.curve.times[0]) for channel in self.channels), default=0.0)
        self.end = max((float(channel.curve.times[-1]) for channel in self.channels), default=0.0)
        if not (rest is None or (isinstance(rest, Mapping) and all(isinstance(o, Object) for o in rest))):
            raise InvalidTypeError(f"rest maps objects to their rotation and scale, and cannot be {rest!r}")
        self.rest = {
            obj: (as_floats(rotation, 4, "a rest rotation"), as_floats(scale, 3, "a rest scale"))
            for obj, (rotation, scale) in (rest or {}).items()
        }

    def __repr__(self) -> str:
        return f"<Clip {self.name!r}: {len(self.channels)} channels, {self.start:g} to {self.end:g} s>"


def _shape(target: Any, name: str) -> tuple[int, ...]:
    if isinstance(target, Object):
        return _OBJECT_SHAPES[as_choice(name, tuple(_OBJECT_SHAPES), "an object's animated property")]
    if isinstance(target, Morph):
        as_choice(name, ("weights",), "a Morph's animated property")
        return target.weights.shape
    if isinstance(target, Geometry):
        return target[name].shape
    raise InvalidTypeError(f"a channel animates an object, a Morph or a geometry, not {target!r}")


def _times(times: ArrayLike) -> Array:
    seconds = as_array(times, "times").astype(np.float64)
    if seconds.ndim != 1 or not len(seconds):
        raise InvalidValueError(f"times must be a list of one or more numbers, not of shape {seconds.shape}")
    require_finite(seconds, "times")
    if len(falls := np.flatnonzero(np.diff(seconds) < 0)):
        raise InvalidValueError(
            f"times must not decrease, but key {falls[0] + 1} is at {seconds[falls[0] + 1]:g}"
        )
    return seconds
