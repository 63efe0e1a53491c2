"""Play, pause and scrub."""

from time import process_time

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array, box_of

FRAME_SECONDS = 1 / 24
_POSES = sorted(range(32), key=lambda n: f"{n:05b}"[::-1])  # bit-reversed, so any first few are spread out
_FEWEST_POSES, _SECONDS_FOR_POSES = 4, 0.5


class Playback:
    """Moves `scene.time`. Until `playing` is set, a scene plays if it has clips, and over again."""

    def __init__(self, scene: Scene) -> None:
        self.playing: bool | None = None
        self.span: tuple[float, float] | None = None
        """The scene's times between which its clips have keys, as of the last `refresh`."""
        self.has_clips = False
        self._scene = scene
        self._endless = False
        self.refresh()

    @property
    def advancing(self) -> bool:
        return self.span is not None if self.playing is None else self.playing

    @property
    def fraction(self) -> float:
        """How far through the span the time is."""
        start, end = self.span or (0, 1)
        fraction = (self._scene.time - start) / (end - start)
        return fraction % 1 if self._endless else min(max(fraction, 0), 1)

    def refresh(self) -> None:
        """Costs the number of animations, so it is not for every frame."""
        span, animations = self._scene.animator.span(), self._scene.animator.animations.values()
        self.span = span if span and span[0] < span[1] else None
        self._endless = any(each.loop and each.playing and each.speed for each in animations)
        self.has_clips = any(each.clips for each in animations)

    def drives(self, obj: Object) -> bool:
        """Whether any clip would set something of the object's."""
        animations = self._scene.animator.animations
        return any(
            obj in animations[root].targets() for root in (None, *obj.ancestry()) if root in animations
        )

    def bounds(self) -> Array | None:
        """The box around the whole motion: of 32 poses, or of as many as there is time for."""
        scene = self._scene
        boxes, now, deadline = [scene.bounds()], scene.time, process_time() + _SECONDS_FOR_POSES
        if self.span:
            start, end = self.span
            try:
                for pose in _POSES:
                    scene.time = start + (end - start) * pose / (len(_POSES) - 1)
                    boxes.append(scene.bounds())
                    if len(boxes) > _FEWEST_POSES and process_time() > deadline:
                        break
            finally:
                scene.time = now
        return box_of(np.concatenate([np.empty((0, 3)), *(box for box in boxes if box is not None)]))

    def advance(self, seconds: float) -> None:
        time = self._scene.time + seconds
        if self.span and not self._endless:
            start, end = self.span
            time = start + (time - start) % (end - start)
        self._scene.time = time

    def step(self, frames: int) -> None:
        self.playing = False
        self.advance(frames * FRAME_SECONDS)

    def seek(self, fraction: float) -> None:
        start, end = self.span or (0, 0)
        self.playing, self._scene.time = False, start + min(max(fraction, 0), 1) * (end - start)
