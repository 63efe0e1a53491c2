"""Setting everything that a list of animations drives.

Building a `Poser` visits each channel. A pose then costs a fixed number of NumPy calls for all transforms
together, and one assignment for each morph and animated stream.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np

from deltaview.core.scene.animation.curves import Curve, Sampler
from deltaview.core.scene.object import Object
from deltaview.core.scene.transforms import Transforms
from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.rows import distinct

if TYPE_CHECKING:
    from deltaview.core.scene.animation.playback import Animation


class Track(NamedTuple):
    """A channel as one animation plays it."""

    target: Any
    name: str
    curve: Curve
    clock: int


class Poser:
    """Good until the animations' clips change, or an object that they drive is removed."""

    def __init__(self, animations: Sequence["Animation"], transforms: Transforms) -> None:
        self._transforms = transforms
        self._animations = animations
        self._timing: Array | None = None
        tracks: dict[tuple[Any, str], Track] = {}
        rests: dict[Object, tuple[float, ...]] = {}
        for clock, animation in enumerate(animations):
            for target, channel in animation.channels():
                tracks[target, channel.name] = Track(target, channel.name, channel.curve, clock)
                if sets_linear_part(target, channel.name):
                    rests[target] = animation.rest_parts(channel.target)
        self.targets = {target for target, _ in tracks}

        groups: dict[tuple[str, Hashable], list[Track]] = defaultdict(list)
        self._streams: dict[Track, float | None] = {}  # with the time at which each was last set
        for track in tracks.values():
            if isinstance(track.target, Geometry):
                self._streams[track] = None
            else:
                groups[track.name, track.curve.layout].append(track)

        # Grouped as the samplers are, so that each fills one run of columns.
        turned = [t.target for (name, _), group in groups.items() if name == "rotation" for t in group]
        column = {obj: i for i, obj in enumerate(dict.fromkeys([*turned, *rests]))}
        self._slots = np.array([obj.slot for obj in column], np.int32)
        parts = np.array([rests[obj] for obj in column], np.float32).reshape(-1, 7).T.copy()
        self._rotations, self._scales = parts[:4], parts[4:]

        self._samplers: list[tuple[str, Sampler, Any]] = []
        for (name, _), group in groups.items():
            targets: Any = [track.target for track in group]
            if name == "position":
                targets = np.array([obj.slot for obj in targets], np.int32)
            elif name == "rotation":
                targets = slice(column[targets[0]], column[targets[-1]] + 1)
            elif name == "scale":
                targets = np.array([column[obj] for obj in targets])
            sampler = Sampler([track.curve for track in group], np.array([track.clock for track in group]))
            self._samplers.append((name, sampler, targets))
        moved = [obj.slot for obj, name in tracks if name == "position" and isinstance(obj, Object)]
        self._moved = distinct(np.concatenate([self._slots, moved])).astype(np.int32)

    def retime(self) -> None:
        """Note that an animation's offset, speed or looping changed."""
        self._timing = None
        self._streams = dict.fromkeys(self._streams)

    def pose(self, time: float) -> None:
        clocks = self._clocks(time)
        self._set_streams(clocks)  # first, since only they can fail: the geometry may have been resized
        for name, sampler, targets in self._samplers:
            values = sampler.sample(clocks)
            if name == "position":
                self._transforms.set_translations(targets, values)
            elif name in ("rotation", "scale"):
                (self._rotations if name == "rotation" else self._scales)[:, targets] = values
            elif name == "weights":
                for morph, weights in zip(targets, values.T, strict=True):
                    morph.weights = weights
            else:
                for obj, visible in zip(targets, values.astype(bool).tolist(), strict=True):
                    if obj.visible != visible:
                        obj.visible = visible
        if len(self._moved):
            self._transforms.set_linear_parts(self._slots, linear_parts(self._rotations, self._scales))
            self._transforms.moved_many(self._moved)

    def _clocks(self, time: float) -> Array:
        if self._timing is None:
            rows = [(a.offset, a.speed, a.start, (a.end - a.start) * a.loop) for a in self._animations]
            self._timing = np.array(rows).reshape(-1, 4).T
        offset, speed, start, period = self._timing
        clocks: Array = time * speed + offset
        looping = period > 0
        clocks[looping] = start[looping] + (clocks - start)[looping] % period[looping]
        return clocks

    def _set_streams(self, clocks: Array) -> None:
        for track, last in self._streams.items():
            times = track.curve.times
            now = min(max(clocks[track.clock], times[0]), times[-1])
            if track.curve.interpolation == "step":
                now = times[np.searchsorted(times, now, side="right") - 1]
            if now != last:
                target, name, values = track.target, track.name, track.curve.at(now)
                if not fits(target, name, values):
                    raise InvalidValueError(
                        f"a clip sets {len(values)} rows of {name!r}, which {target!r} no longer has; "
                        "stop the clip with animation.play() or animation.remove()"
                    )
                target[name] = values if target[name].dtype.kind == "f" else values.astype(target[name].dtype)
                self._streams[track] = now


def sets_linear_part(target: object, name: str) -> TypeGuard[Object]:
    """Whether this is an object's rotation or scale. They share a matrix, so setting one needs both."""
    return isinstance(target, Object) and name in ("rotation", "scale")


def fits(geometry: Geometry, name: str, values: Array) -> bool:
    """Whether the geometry still has a stream with a row for each of these values."""
    return name in geometry and len(geometry[name]) == len(values)


def linear_parts(rotations: Array, scales: Array) -> Array:
    """(3, 3, N) matrices from (4, N) unit quaternions and (3, N) scales."""
    x, y, z, w = rotations
    x2, y2, z2 = 2 * rotations[:3]
    xx, yy, zz = x * x2, y * y2, z * z2
    xy, xz, yz = x * y2, x * z2, y * z2
    wx, wy, wz = w * x2, w * y2, w * z2
    matrices = np.array(
        [[1 - yy - zz, xy - wz, xz + wy], [xy + wz, 1 - xx - zz, yz - wx], [xz - wy, yz + wx, 1 - xx - yy]]
    )
    matrices *= scales
    return matrices
