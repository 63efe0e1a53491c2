"""An animation as plain data, for storing one and bringing it back without posing anything."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from deltaview.core.scene.animation.clips import Clip, Target
from deltaview.core.scene.animation.playback import Animation, Animator
from deltaview.core.scene.animation.posing import sets_linear_part
from deltaview.core.scene.object import Object
from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import as_floats, as_number


class AnimationState(NamedTuple):
    """The keys of its mappings are the targets that the clips' channels name."""

    clips: Sequence[Clip]
    playing: Sequence[str]
    offset: float
    speed: float
    loop: bool
    stand_ins: Mapping[Target, Target]
    """In a copy of a scene, which shares the original's clips: what is driven in each target's place."""
    rest: Mapping[tuple[Target, str], Any]
    """What each property goes back to when no clip sets it."""
    rest_parts: Mapping[Target, tuple[float, ...]]
    """An object's rotation and scale, where no channel sets them."""

    @staticmethod
    def of(animation: Animation) -> "AnimationState":
        timing = animation.offset, animation.speed, animation.loop
        tables = animation._stand_ins, animation._rest, animation._rest_parts
        return AnimationState(list(animation.clips.values()), animation.playing, *timing, *tables)

    def restore(self, animator: Animator, root: Object | None) -> None:
        """Make it the animation of `root`, or the scene's own."""
        for channel in (channel for clip in self.clips for channel in clip.channels):
            target, name = channel.target, channel.name
            lacks_parts = sets_linear_part(target, name) and target not in self.rest_parts
            if (target, name) not in self.rest or lacks_parts:
                raise InvalidValueError(f"an animation has no rest value for the {name} of {target!r}")
            if type(self.stand_ins.get(target, target)) is not type(target):
                raise InvalidValueError(f"{self.stand_ins[target]!r} cannot be driven in place of {target!r}")
        if root not in animator.animations:
            animator.animations[root] = Animation(animator)
            animator._ungrouped.append(animator.animations[root])
        animation = animator.animations[root]
        animation._clips = {clip.name: clip for clip in self.clips}
        animation._playing = tuple(map(animation._clip, self.playing))
        animation._offset, animation._speed = as_number(self.offset, "offset"), as_number(self.speed, "speed")
        animation._loop = bool(self.loop)
        animation._stand_ins, animation._rest = dict(self.stand_ins), dict(self.rest)
        animation._rest_parts = {
            t: as_floats(parts, 7, "a rest pose") for t, parts in self.rest_parts.items()
        }
        if group := animator._group_of.get(animation):
            group.poser = None
