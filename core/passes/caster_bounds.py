"""Where the shadow casters are, and which of them dwarf the rest. It costs the casters that change."""

import numpy as np

from deltaview.core.passes.damage_log import casts_shadows
from deltaview.core.passes.scene_box import BLOCK, SceneBounds, corners_of
from deltaview.core.passes.shadow_views import CasterExtent, longest_side, snapped
from deltaview.core.passes.workspace import Workspace
from deltaview.core.update.items import draw_order
from deltaview.geometry.arrays import Array

_LEAST_ZOOM = 4
"""A close-up is made only if it is this many times smaller than the box of all casters."""


class CasterBounds(SceneBounds):
    """A caster, such as a floor, is oversized if a side of its box is too long to fit a close-up map."""

    name = "caster bounds"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, lambda batch: casts_shadows(batch.key))

    def forget(self) -> None:
        super().forget()
        self._longest = 0.0  # of a close-up's sides
        # By block: which of its slots are oversized, and the box of the others.
        self._is_oversized, self._details = np.empty((0, BLOCK), bool), np.empty((0, 6))

    def extent(self, with_close_up: bool) -> CasterExtent:
        """As of the last measurement."""
        if self._box is None:
            return CasterExtent(np.eye(2, 3))
        detail = corners_of(self._details) if with_close_up and self._is_oversized.any() else None
        if detail is None or not longest_side(detail) < self._longest:
            return CasterExtent(snapped(self._box))
        return CasterExtent(snapped(self._box), snapped(detail), self._oversized_items())

    def _unite(self, blocks: Array) -> None:
        super()._unite(blocks)
        longest = 0.0 if self._box is None else longest_side(snapped(self._box)) / _LEAST_ZOOM
        if longest != self._longest or len(self._details) != len(self._blocks):
            self._longest, blocks = longest, np.arange(len(self._blocks))
            self._is_oversized = np.empty((len(blocks), BLOCK), bool)
            self._details = np.empty((len(blocks), 6))
        boxes = self._placed.reshape(-1, BLOCK, 6)[blocks]
        sides = boxes.T[:3] + boxes.T[3:]
        self._is_oversized[blocks] = is_oversized = (sides > longest).any(axis=0).T
        boxes[is_oversized] = np.nan
        self._details[blocks] = np.fmax.reduce(boxes, axis=1) if is_oversized.any() else self._blocks[blocks]

    def _oversized_items(self) -> Array:
        """The ascending heap words of oversized casters' items, and of those that `displace` can move."""
        batches, objects = self._workspace.cache.batches, self._workspace.cache.sync.objects
        words = [
            word
            for archetype, _, ids in objects.groups(np.flatnonzero(self._is_oversized))
            for place, item in enumerate(archetype.items)
            if casts_shadows(item.batch)
            for word in batches.by_key[item.batch].words_of(draw_order(ids, place))
        ]
        for batch in batches.ordered:
            if batch.key.pipeline.variant.program.displaces and casts_shadows(batch.key):
                words += range(batch.word, batch.word + batch.stride * batch.rows, batch.stride)
        return np.array(sorted(set(words)), np.uint32)
