"""The geometries and shaders that draw an `Axes` around one box."""

import itertools
from typing import Any

import numpy as np

from deltaview.core.scene.axes import Axes
from deltaview.core.update.lettering import Ink, Words, coverage, is_light
from deltaview.core.update.ticks import round_numbers, texts_of
from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Lines
from deltaview.geometry.mesh import Mesh
from deltaview.shaders.shader import BuiltIn
from deltaview.shaders.texture import Texture

_WALL, _TICK, _TEXT = range(3)  # as in builtin/guides/axes.slang
_TEXTS = 8
_EVERY_STRIDE = 840
"""A multiple of 1 to 8. The shader needs only the remainders of a tick's number by those."""
_NUMBERS, _GAP = 0.9, 0.35  # in heights of a title
_GRID_OPACITIES = 0.22, 0.06
"""Of dark ink and of light. They are blended in linear light, and look alike."""
_CORNERS = np.array([(0.0, 0), (0, 1), (1, 1), (1, 0)])


class _AxesShader(BuiltIn):
    __slots__ = ()
    source_name = "guides/axes"


class TickedBox:
    """`ratio` is the pixel ratio."""

    def __init__(self, axes: Axes, box: Array, ink: Ink, ratio: float) -> None:
        self._axes, self._ink, self._size = axes, axes.color or ink, max(axes.size * ratio, 1)
        self._centre, self._reach = box.mean(axis=0), (box[1] - box[0]) / 2
        self._numbers = [
            round_numbers(low, high, _TEXTS - 2) if low < high else [] for low, high in box.T.tolist()
        ]
        self._places = [
            (np.array(n) - self._centre[a]) / (self._reach[a] or 1) for a, n in enumerate(self._numbers)
        ]

    def lines(self) -> tuple[Lines, BuiltIn]:
        """All six walls with their grids, and the ticks."""
        segments: list[tuple[Any, ...]] = []  # two ends, the part, and the opacity
        faint = _GRID_OPACITIES[is_light(self._ink)]
        for (wall, across, along), side in itertools.product(itertools.permutations(np.eye(3)), (-1, 1)):
            if self._reach @ along and (side < 0 or self._reach @ wall):
                grid = self._places[across.argmax()] if self._axes.grid else ()
                for place, opacity in [(-1, 1), (1, 1), *((place, faint) for place in grid)]:
                    middle, facing = side * wall + place * across, side * bool(self._reach @ wall)
                    segments.append((middle - along, middle + along, (_WALL, wall.argmax(), facing), opacity))
        for axis, places in enumerate(self._places):
            segments += [(place * np.eye(3)[axis],) * 2 + ((_TICK, axis, 0), 1) for place in places]
        first, second, parts, opacities = (np.array(column) for column in zip(*segments, strict=True))
        places = np.stack([first, second], axis=1).reshape(-1, 3)
        lines = Lines(
            self._centre + places * self._reach,
            np.arange(len(places)).reshape(-1, 2),
            place=places,
            part=parts.repeat(2, axis=0),
            detail=np.outer(opacities.repeat(2), (1.0, 0)),
        )
        return lines, self._shader(size=self._axes.size / 14, depth_bias=-2)

    def texts(self) -> tuple[Mesh, BuiltIn]:
        """A quad for each title and number, which the shader moves into place."""
        table, pictures, parts = np.zeros((3, _TEXTS, 4)), [], []
        for axis, numbers in enumerate(self._numbers):
            words = [Words(self._axes.labels[axis], self._size, self._ink)] if numbers else []
            words += [
                Words(text, self._size * _NUMBERS, self._ink) for text in texts_of(numbers, self._axes.format)
            ]
            multiples = np.rint(np.divide(numbers, np.ptp(numbers[:2] or [0]) or 1)) % _EVERY_STRIDE
            for number, (each, place, multiple) in enumerate(
                zip(words, [0, *self._places[axis]], [0, *multiples], strict=False)
            ):
                pictures.append(coverage(each))
                table[axis, number] = place, *pictures[-1].shape[::-1], multiple
                parts.append((_TEXT, axis, number))
        sizes = np.array([picture.shape[::-1] for picture in pictures])
        tops = sizes[:, 1].cumsum() - sizes[:, 1]
        atlas = np.zeros((sizes[:, 1].sum(), sizes[:, 0].max(), 4), np.uint8)
        for picture, top in zip(pictures, tops, strict=True):
            atlas[top : top + len(picture), : picture.shape[1], 3] = picture
        count = len(_CORNERS) * len(pictures)
        mesh = Mesh(
            np.tile(self._centre, (count, 1)),
            (np.arange(0, count, 4)[:, None] + (0, 1, 2, 0, 2, 3)).reshape(-1, 3),
            place=np.zeros((count, 3)),
            part=np.repeat(parts, 4, axis=0),
            detail=np.tile(_CORNERS, (len(pictures), 1)),
            uv=((_CORNERS * sizes[:, None] + np.outer(tops, (0, 1))[:, None]) / atlas.shape[1::-1]).reshape(
                -1, 2
            ),
        )
        texture = Texture(atlas, wrap="clamp", filter="nearest", mipmaps=False)
        return mesh, self._shader(texts=table, atlas=texture, depth_bias=4 * self._size)

    def _shader(self, **parameters: Any) -> BuiltIn:
        return _AxesShader(color=self._ink, reach=self._reach, gap=_GAP * self._size, **parameters)
