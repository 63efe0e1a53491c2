"""Where the shadow casters are, and which of them dwarf the rest. It costs the casters that change."""

import numpy as np

from deltaview.core.passes.damage_log import casts_shadows
from deltaview.core.passes.scene_box import BLOCK, SceneBox, corners_of
from deltaview.core.passes.shadow_views import CasterExtent, longest_side, snapped
from deltaview.core.passes.workspace import Workspace
from deltaview.core.update.items import draw_order
from deltaview.geometry.arrays import Array

_VAST = 4
"""How many times smaller than the scene a close-up must be."""


class CasterBoxes(SceneBox):
    """A caster is vast if any side of its box is too long for a close-up."""

    name = "caster bounds"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, lambda batch: casts_shadows(batch.key))

    def forget(self) -> None:
        super().forget()
        self._longest = 0.0  # of a close-up's sides
        # By block: which of its slots are vast, and the box of the others.
        self._is_vast, self._details = np.empty((0, BLOCK), bool), np.empty((0, 6))

    def extent(self, with_close_up: bool) -> CasterExtent:
        """As of the last measurement."""
        if self._box is None:
            return CasterExtent(np.eye(2, 3))
        detail = corners_of(self._details) if with_close_up and self._is_vast.any() else None
        if detail is None or not longest_side(detail) < self._longest:
            return CasterExtent(snapped(self._box))
        return CasterExtent(snapped(self._box), snapped(detail), self._vast_items())

    def _unite(self, blocks: Array) -> None:
        super()._unite(blocks)
        longest = 0.0 if self._box is None else longest_side(snapped(self._box)) / _VAST
        if longest != self._longest or len(self._details) != len(self._blocks):
            self._longest, blocks = longest, np.arange(len(self._blocks))
            self._is_vast, self._details = np.empty((len(blocks), BLOCK), bool), np.empty((len(blocks), 6))
        boxes = self._placed.reshape(-1, BLOCK, 6)[blocks]
        sides = boxes.T[:3] + boxes.T[3:]
        self._is_vast[blocks] = is_vast = (sides > longest).any(axis=0).T
        boxes[is_vast] = np.nan
        self._details[blocks] = np.fmax.reduce(boxes, axis=1) if is_vast.any() else self._blocks[blocks]

    def _vast_items(self) -> Array:
        """The ascending words of their items, and of those that `displace` could take anywhere."""
        batches, objects = self._workspace.cache.batches, self._workspace.cache.sync.objects
        words = [
            word
            for archetype, _, ids in objects.groups(np.flatnonzero(self._is_vast))
            for place, item in enumerate(archetype.items)
            if casts_shadows(item.batch)
            for word in batches.by_key[item.batch].words_of(draw_order(ids, place))
        ]
        for batch in batches.ordered:
            if batch.key.pipeline.variant.program.displaces and casts_shadows(batch.key):
                words += range(batch.word, batch.word + batch.stride * batch.rows, batch.stride)
        return np.array(sorted(set(words)), np.uint32)
