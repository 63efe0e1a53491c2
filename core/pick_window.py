"""A rectangle of the pick buffer, and which vertices and edges that nothing draws would show in it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.scene.view import View
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import runs

Box = tuple[int, int, int, int]
"""The first column and row, and the last."""
Corners = Callable[[Array], tuple[Array, Array]]
"""For some pixels of one object: pairs of a pixel's index and a vertex of the face or edge that it shows."""

_AROUND = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
_CHUNK = 1 << 18  # points at once


class PickWindow(NamedTuple):
    view: View
    box: Box
    pixels: Array
    """Those of the box and of a margin of one, as far as the frame has them."""
    left: int
    top: int

    @property
    def inside(self) -> Array:
        """The pixels of the box itself."""
        left, top, right, bottom = np.subtract(self.box, (self.left, self.top, self.left - 1, self.top - 1))
        return self.pixels[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]

    def showing(self, obj: Object, pairs: Array, ends: Array, corners: Corners) -> Array:
        """Whether any of each edge shows in the box. A vertex is an edge with no length.

        `pairs` are the (N, 2) vertices, and `ends` their (N, 2, 3) places in the world.
        """
        if not self.view.orthographic:
            ends = self._ahead(ends)
        projected = self.view.project(ends.reshape(-1, 3)).reshape(-1, 2, 3)
        enters, leaves = self._spans(projected[:, 0], projected[:, 1])
        shows = (enters <= leaves) & (self.view.orthographic | (projected[..., 2].min(axis=1) > 0))
        edges = np.flatnonzero(shows)
        lengths = np.linalg.norm(np.diff(projected[edges, :, :2], axis=1)[:, 0], axis=1)
        counts = (lengths * (leaves - enters)[edges]).astype(np.int64) + 1  # a point for each pixel
        edge, shows = edges.repeat(counts), np.zeros(len(ends), bool)
        along = (
            enters[edge] + (runs(0 * counts, counts) + 0.5) / counts.repeat(counts) * (leaves - enters)[edge]
        )
        if not self.view.orthographic:
            first, second = projected[edge, :, 2].T
            along = along * first / (along * first + (1 - along) * second)
        for start in range(0, len(edge), _CHUNK):
            some, share = edge[start : start + _CHUNK], along[start : start + _CHUNK, None]
            points = ends[some, 0] + share * (ends[some, 1] - ends[some, 0])
            shows[some[self._are_seen(obj, pairs[some], points, corners)]] = True
        return np.asarray(shows)

    def _ahead(self, ends: Array) -> Array:
        """The same edges, with those that reach behind the eye cut off just before it."""
        depths = (ends - np.array(self.view.eye)) @ np.array(self.view.forward)
        edge, end = np.nonzero((depths <= 0) & (depths[:, ::-1] > 0))
        behind, ahead = depths[edge, end, None], depths[edge, 1 - end, None]
        cut = ends.copy()
        cut[edge, end] += (ends[edge, 1 - end] - ends[edge, end]) * (1e-4 * ahead - behind) / (ahead - behind)
        return cut

    def _spans(self, first: Array, second: Array) -> tuple[Array, Array]:
        """How far along them the segments between these pixels enter the box, and leave it."""
        start, run = first[:, :2], second[:, :2] - first[:, :2]
        run = np.where(run == 0, 1e-30, run)
        low, high = (np.array(self.box[:2]) - 0.5 - start) / run, (np.array(self.box[2:]) + 0.5 - start) / run
        return np.minimum(low, high).max(axis=1, initial=0), np.maximum(low, high).min(axis=1, initial=1)

    def _are_seen(self, obj: Object, pairs: Array, points: Array, corners: Corners) -> Array:
        """A point is, if one of the four pixels around it shows nothing nearer, or a face that it is on."""
        view, (rows, columns) = self.view, self.pixels.shape
        projected = view.project(points)
        depth, first = projected[:, 2:], np.floor(projected[:, None, :2]).astype(np.int64)
        around = (first + _AROUND - (self.left, self.top)).clip(0, (columns - 1, rows - 1))
        pixels = self.pixels[around[..., 1], around[..., 0]]
        pixel_size = view.pixel_scale * (1 if view.orthographic else depth)
        is_clear = (pixels["depth"] >= depth - pixel_size).any(axis=1)

        point, neighbour = np.nonzero((pixels["object"] == obj.id) & ~is_clear[:, None])
        index, vertices = corners(pixels[point, neighbour])
        has_ends = np.zeros((2, len(point)), bool)
        for end in range(2):
            has_ends[end, index[vertices == pairs[point[index], end]]] = True
        is_clear[point[has_ends.all(axis=0)]] = True

        for plane in obj.section[0]:
            is_clear &= points @ plane[:3] + plane[3] >= -1e-3 * np.ravel(pixel_size) * np.linalg.norm(
                plane[:3]
            )
        return np.asarray(is_clear)
