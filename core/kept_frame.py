"""The last frame's results, which the next frame starts from if only some of the scene has changed.

Nothing else is kept: every pass draws the damaged tiles afresh. Results are written over the last frame's if
nobody holds that any more. Otherwise they go to another buffer, which first gets the tiles that it missed.
"""

from typing import NamedTuple

import numpy as np

from deltaview.core.engine import Engine
from deltaview.core.gpu.queue import Ticket
from deltaview.core.gpu.resources import Buffer
from deltaview.core.graph.plan import CompiledGraph
from deltaview.core.passes.damage import CatchUp, DamagedTiles, can_track, tiles_for
from deltaview.core.passes.damage_log import Aspect, KeptImage
from deltaview.core.passes.drawing import DamageRegions, DrawChoices
from deltaview.core.passes.results import ResultLayout
from deltaview.core.passes.tiles import TILE, Size
from deltaview.geometry.arrays import Array

_BREAK_EVEN = 1e-3
"""Seconds of a whole frame on a GPU. Below it, finding the damage takes the host longer than it saves."""
_TINT = np.array([255, 0, 255, 255], np.uint8)


class _Kept(NamedTuple):
    inputs: object
    """All that it shows beside the scene and its time."""
    time: float
    shadows: int
    choices: DrawChoices
    layout: ResultLayout
    buffer: Buffer
    ticket: Ticket


class KeptFrame:
    """For each frame: `begin`; unless that finds no change, `damage`, `take`, `mark` and `keep`."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._output = engine, engine.outputs["numpy"]
        self._node = KeptImage("last frame", engine.damage, Aspect.COLOR)
        engine.cache.graph.add(self._node)
        self._kept: _Kept | None = None
        self._previous: _Kept | None = None  # while the next frame is being started
        self._inputs: object = None
        self._time = 0.0
        self._boxes: range | None = None
        self._changed: DamagedTiles | None = None
        self._drawn: DamagedTiles | None = None  # more than those that change, if a pass reads around a pixel
        self._slow_frames = 0
        self._epoch = 0  # counts whole frames
        self._held: tuple[int, ...] | None = None  # the epoch and the stamp of what the new buffer holds

    def begin(self, inputs: object) -> tuple[ResultLayout, Array, Ticket] | None:
        """Returns the last frame's results if they still hold."""
        kept, engine = self._kept, self._engine
        self._inputs, self._time, self._boxes = inputs, engine.scene.time, None
        usable = kept and kept.inputs == inputs and kept.buffer in self._output.contents
        if kept and usable and not (kept.choices.is_animated and kept.time != engine.scene.time):
            self._boxes = self._node.outdated()
            if self._boxes is not None and not self._boxes:
                return kept.layout, self._output.lend(kept.buffer), kept.ticket
        self._previous, self._kept = kept, None
        return None

    def damage(self, graph: CompiledGraph, size: Size) -> DamageRegions | None:
        """Once the shadow maps are up to date: the tiles to record for, unless everything is to be drawn."""
        engine, previous = self._engine, self._previous
        if not (self._boxes and previous) or graph.reach is None or not can_track(size):
            return None
        if graph.traces or engine.cache.batches.traces or previous.shadows != engine.shadows.epoch:
            return None
        if engine.cache.sync.lights.ground and self._node.damaged & Aspect.SHADOW:
            return None  # the ground's shadow is blurred far beyond the reach of a light's
        self._changed = tiles_for(engine, size, self._changed)
        self._drawn = tiles_for(engine, size, self._drawn) if graph.reach else self._drawn
        return DamageRegions(
            (self._drawn if graph.reach and self._drawn else self._changed).region, self._changed.region
        )

    def matches(self, choices: DrawChoices, layout: ResultLayout) -> bool:
        """Whether a recording would give undamaged pixels the very values that they have."""
        previous = self._previous
        return previous is not None and previous.layout == layout and previous.choices.agree(choices)

    def take(self, size: int) -> tuple[Buffer, Array]:
        """The buffer for the results."""
        contents = dict(self._output.contents) if self._boxes else {}
        buffer, memory = self._output.take(size)
        self._held = contents.get(buffer)
        return buffer, memory

    def mark(self, reach: int, buffer: Buffer) -> DamageRegions:
        """Once the view is set: gather the finding of the tiles, and the copying of others into `buffer`."""
        engine, changed, previous = self._engine, self._changed, self._previous
        assert changed and previous and self._boxes
        shadows, catch_up = (
            engine.shadows.damage_of(self._boxes),
            CatchUp(tuple(previous.layout.planes()), previous.buffer.address),
        )
        if buffer is not previous.buffer and self._held and self._held[0] == self._epoch:
            catch_up = catch_up._replace(held=self._held[1])
        elif buffer is not previous.buffer:
            engine.commands.copy(previous.buffer, buffer, [(0, 0, buffer.size)])
        drawn = region = changed.mark(self._boxes, Aspect.COLOR, reach, shadows, catch_up)
        if reach and self._drawn:
            drawn = self._drawn.mark(self._boxes, Aspect.COLOR, 2 * reach + TILE, shadows)
        return DamageRegions(drawn, region)

    def keep(
        self, choices: DrawChoices, layout: ResultLayout, buffer: Buffer, ticket: Ticket, whole: bool
    ) -> None:
        """The frame has been submitted."""
        engine = self._engine
        self._epoch += whole
        self._output.contents[buffer] = self._epoch, self._changed.stamp if self._changed else 0
        self._node.note_drawn()
        state = self._inputs, self._time, engine.shadows.epoch
        self._kept, self._previous = _Kept(*state, choices, layout, buffer, ticket), None

    def time_whole(self, seconds: float, waited: bool) -> None:
        """A whole frame was seen finished so long after its submission, by a host that `waited` or not."""
        if seconds < _BREAK_EVEN:
            self._slow_frames = 0
        elif waited:
            self._slow_frames += 1 if seconds < 4 * _BREAK_EVEN else 2  # one alone may be noise
        self._engine.damage.pays = self._engine.device.is_cpu or self._slow_frames > 1

    def forget(self) -> None:
        """The frame is to be drawn again, or has failed."""
        self._kept = None

    def mask(self) -> Array:
        """Waits, and says which pixels the last `mark` reached."""
        assert self._changed is not None
        return self._changed.mask()


def tinted(pixels: Array, mask: Array | bool) -> Array:
    """A copy, half way to magenta under `mask`."""
    return np.where(np.asarray(mask)[..., None], pixels // 2 + _TINT // 2 + 1, pixels)
