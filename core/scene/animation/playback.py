"""Which clips play, and on what clock."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from deltaview.core.scene.animation.clips import Channel, Clip, Target
from deltaview.core.scene.animation.posing import Poser, fits, sets_linear_part
from deltaview.core.scene.object import Object
from deltaview.errors import InvalidTypeError, InvalidValueError, NotFoundError, suggestion
from deltaview.geometry.arrays import as_flag, as_number
from deltaview.geometry.base import Geometry

if TYPE_CHECKING:
    from deltaview.core.scene.scene import Scene


class Animation:
    """A scene's clips (`scene.animation`), or those of a scene that was added to it (`root.animation`).

    Clips are read at `scene.time * speed + offset`. Outside its keys a channel holds still, unless `loop`.
    """

    def __init__(self, animator: "Animator") -> None:
        self._animator = animator
        self._clips: dict[str, Clip] = {}
        self._playing: tuple[Clip, ...] = ()
        self._offset, self._speed, self._loop = 0.0, 1.0, False
        # A copy of a scene shares its clips, so channels and the keys of these three name the originals.
        self._stand_ins: dict[Target, Target] = {}  # what is driven in each original's place
        self._rest: dict[tuple[Target, str], Any] = {}  # each property's value before any clip set it
        self._rest_parts: dict[Target, tuple[float, ...]] = {}  # a quaternion and a scale, likewise
        self._targets: tuple[object, object, frozenset[Target]] = None, None, frozenset()
        """`_rest` and `_stand_ins` as `targets` last saw them, and its result."""

    def __repr__(self) -> str:
        return f"<Animation: {list(self._clips)}, playing {list(self.playing)}>"

    @property
    def clips(self) -> Mapping[str, Clip]:
        return MappingProxyType(self._clips)

    @property
    def playing(self) -> tuple[str, ...]:
        return tuple(clip.name for clip in self._playing)

    @property
    def start(self) -> float:
        """The time of the first key that is playing."""
        return min((clip.start for clip in self._playing), default=0.0)

    @property
    def end(self) -> float:
        """The time of the last key that is playing."""
        return max((clip.end for clip in self._playing), default=0.0)

    @property
    def offset(self) -> float:
        return self._offset

    @offset.setter
    def offset(self, seconds: float) -> None:
        self._offset = as_number(seconds, "offset")
        self._animator.timing_changed(self)

    @property
    def speed(self) -> float:
        return self._speed

    @speed.setter
    def speed(self, factor: float) -> None:
        self._speed = as_number(factor, "speed")
        self._animator.timing_changed(self)

    @property
    def loop(self) -> bool:
        """Whether the time from `start` to `end` repeats."""
        return self._loop

    @loop.setter
    def loop(self, loop: bool) -> None:
        self._loop = as_flag(loop, "loop")
        self._animator.timing_changed(self)

    def add(self, *clips: Clip) -> None:
        """Add clips. Each starts to play, unless one that is playing already drives any of its targets."""
        names = set(self._clips)
        for clip in clips:
            self._check(clip, names)
            names.add(clip.name)
        # Copies share these tables, so they are replaced and never changed.
        self._clips = dict(self._clips)
        self._rest, self._rest_parts = dict(self._rest), dict(self._rest_parts)
        driven = {(c.target, c.name) for clip in self._playing for c in clip.channels}
        for clip in clips:
            self._clips[clip.name] = clip
            self._note_rest(clip)
            wanted = {(channel.target, channel.name) for channel in clip.channels}
            if driven.isdisjoint(wanted):
                driven |= wanted
                self._playing += (clip,)
        self._animator.clips_changed(self)

    def play(self, *names: str) -> None:
        """Play just these clips; where two drive one property, the later wins. The rest goes back to rest."""
        chosen = tuple(map(self._clip, names))
        for target, channel in self.channels():
            _restore(target, channel.name, self._rest[channel.target, channel.name])
        self._playing = chosen
        self._animator.clips_changed(self)

    def remove(self, name: str) -> None:
        """Stop a clip and forget it."""
        clip = self._clip(name)
        self.play(*(other.name for other in self._playing if other is not clip))
        self._clips = {key: other for key, other in self._clips.items() if other is not clip}
        kept = {
            (channel.target, channel.name) for other in self._clips.values() for channel in other.channels
        }
        self._rest = {key: self._rest[key] for key in kept}
        self._rest_parts = {
            target: self._rest_parts[target] for target, _ in kept if target in self._rest_parts
        }

    def channels(self) -> Iterator[tuple[Target, Channel]]:
        """The channels that are playing, each with what it drives here."""
        for clip in self._playing:
            for channel in clip.channels:
                if (target := self.target_of(channel)) is not None:
                    yield target, channel

    def target_of(self, channel: Channel) -> Target | None:
        """What a channel of one of its clips drives in this scene; `None` for an object that was removed."""
        target = self._stand_ins.get(channel.target, channel.target)
        return None if isinstance(target, Object) and target._scene is not self._animator.scene else target

    def rest_value(self, channel: Channel) -> Any:
        """What a channel's property goes back to when no clip sets it."""
        return self._rest[channel.target, channel.name]

    def rest_parts(self, original: Target) -> tuple[float, ...]:
        """An object's rotation and scale where no channel sets them."""
        return self._rest_parts[original]

    def targets(self) -> frozenset[Target]:
        """What any of its clips would drive."""
        rest, stand_ins, targets = self._targets
        if rest is not self._rest or stand_ins is not self._stand_ins:
            targets = frozenset(self._stand_ins.get(original, original) for original, _ in self._rest)
            self._targets = self._rest, self._stand_ins, targets
        return targets

    def copied(self, animator: "Animator", copies: Mapping[Any, Any]) -> "Animation":
        twin = copy.copy(self)
        twin._animator = animator
        own = {original: self._stand_ins.get(original, original) for original, _ in self._rest}
        twin._stand_ins = {original: copies.get(target, target) for original, target in own.items()}
        return twin

    def _clip(self, name: str) -> Clip:
        if not isinstance(name, str) or name not in self._clips:
            raise NotFoundError(f"there is no clip {name!r}; {suggestion(str(name), self._clips)}")
        return self._clips[name]

    def _check(self, clip: Clip, names: set[str]) -> None:
        if not isinstance(clip, Clip):
            raise InvalidTypeError(f"expected a dv.Clip, not {clip!r}")
        if clip.name in names:
            raise InvalidValueError(f"there already is a clip called {clip.name!r}")
        for channel in clip.channels:
            if isinstance(channel.target, Object):
                self._animator.scene.member(channel.target, f"an object that {clip.name!r} animates")

    def _note_rest(self, clip: Clip) -> None:
        for channel in clip.channels:
            target, name = channel.target, channel.name
            if (target, name) not in self._rest:
                self._rest[target, name] = _current(target, name)
            if sets_linear_part(target, name) and target not in self._rest_parts:
                rotation, scale = clip.rest.get(target) or target._parts()
                self._rest_parts[target] = (*rotation, *scale)


@dataclass(slots=True, eq=False)
class _PoseGroup:
    """Animations that one `Poser` sets together. It is `None` until it is built, or built again."""

    animations: list[Animation]
    poser: Poser | None = None


class Animator:
    """All the animations of one scene, each under the root that it came with (`None` for the scene's own)."""

    def __init__(self, scene: "Scene") -> None:
        self.scene = scene
        self.animations: dict[Object | None, Animation] = {None: Animation(self)}
        self._groups: list[_PoseGroup] = []
        self._group_of: dict[Animation, _PoseGroup] = {}
        self._ungrouped = list(self.animations.values())

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_groups": [], "_group_of": {}, "_ungrouped": list(self.animations.values())}

    def targets(self) -> set[Target]:
        """The objects, morphs and geometries that any clip would drive."""
        return set[Target]().union(*(animation.targets() for animation in self.animations.values()))

    def span(self) -> tuple[float, float] | None:
        """The scene's times of the first and last keys that play; `None` if nothing does."""
        moving = [each for each in self.animations.values() if each.playing and each.speed]
        times = [(time - each.offset) / each.speed for each in moving for time in (each.start, each.end)]
        return (min(times), max(times)) if times else None

    def pose(self, time: float) -> None:
        if self._ungrouped:
            self._add_group(self._ungrouped)
        while unbuilt := [group for group in self._groups if group.poser is None]:
            self._build(unbuilt[0])
        for poser in filter(None, [group.poser for group in self._groups]):
            poser.pose(time)

    def timing_changed(self, animation: Animation) -> None:
        if (group := self._group_of.get(animation)) and group.poser:
            group.poser.retime()
        self._pose_one(animation)

    def clips_changed(self, animation: Animation) -> None:
        if group := self._group_of.get(animation):
            group.poser = None
        self._pose_one(animation)

    def removed(self, obj: Object) -> None:
        if animation := self.animations.pop(obj, None):
            group = self._group_of.pop(animation, None)
            (group.animations if group else self._ungrouped).remove(animation)
            if group:
                group.poser = None
        for group in self._groups:
            if group.poser and obj in group.poser.targets:
                group.poser = None

    def adopt(self, other: "Animator", copies: Mapping[Any, Any]) -> None:
        """Take over the animations of a scene that has been copied into this one."""
        for root, original in list(other.animations.items()):
            if original.clips:
                self.animations[copies[root]] = animation = original.copied(self, copies)
                self._ungrouped.append(animation)
                if self.scene.time != other.scene.time:
                    self._pose_one(animation)

    def _add_group(self, animations: list[Animation]) -> None:
        """Each group is at most a quarter of the one before, so a new one seldom merges with a large one."""
        group, self._ungrouped = _PoseGroup(animations), []
        while self._groups and len(self._groups[-1].animations) < 4 * len(group.animations):
            group.animations[:0] = self._groups.pop().animations
        self._groups.append(group)
        self._group_of |= dict.fromkeys(group.animations, group)

    def _build(self, group: _PoseGroup) -> None:
        """All that drives one object must be posed together, so if groups share any, all become one."""
        group.poser = poser = Poser(group.animations[:], self.scene.transforms)
        if any(
            other is not group and other.poser and not other.poser.targets.isdisjoint(poser.targets)
            for other in self._groups
        ):
            self._groups = []
            self._add_group(list(self.animations.values()))

    def _pose_one(self, animation: Animation) -> None:
        """Costs what that animation drives, so that setting up a crowd takes linear time."""
        Poser([animation], self.scene.transforms).pose(self.scene.time)


def _current(target: Target, name: str) -> Any:
    if isinstance(target, Geometry):
        return target[name].copy()
    if sets_linear_part(target, name):
        return target.transform[:3, :3]
    return copy.copy(getattr(target, name))


def _restore(target: Target, name: str, value: Any) -> None:
    if isinstance(target, Geometry):
        if fits(target, name, value):  # or else the geometry has been given other rows since
            target[name] = value
    elif sets_linear_part(target, name):
        matrix = target.transform.copy()
        matrix[:3, :3] = value
        target.transform = matrix
    else:
        setattr(target, name, value)
