"""Shadow maps, kept between frames. A light's is redrawn when it, or something that casts, has changed.

Each light has one cell of an atlas, fitted to the casters and never to the camera, which moves for free.
Where a few casters, such as a floor, dwarf the rest, a directional light has a second cell: a close-up of all
that lies in line with the rest. Its first cell then holds the vast ones alone.
"""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pyglm import glm

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.lighting import SHADOW_MAP
from deltaview.core.gpu.commands import Target
from deltaview.core.gpu.formats import DEPTH
from deltaview.core.passes.bounds import measure
from deltaview.core.passes.raster import Draw, HardwareRasterizer
from deltaview.core.passes.workspace import Workspace
from deltaview.core.scene.lights import AreaLight, DirectionalLight, PointLight, SpotLight
from deltaview.core.scene.view import View
from deltaview.core.update.lighting import Lamp, split
from deltaview.core.update.plan import BatchKey, Plan
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import to_indices
from deltaview.shaders.compiler import library_struct

_PARALLEL, _CONE, _CUBE = 1, 2, 3  # as in lights.slang
_LARGEST_ATLAS = 8192
_BORDER = 3
"""Texels round a face, for the filter."""
_CLOSE_UP_BORDER = 12
"""Twice that of shadows.slang, so that the blurred edge of a shadow is inside too."""
_VAST = 4
"""How many times smaller than the scene a close-up must be."""
_FINEST = 2**21
"""The most texels of a close-up across the whole scene. Past it, 32 bits let a floor shade itself."""
_WIDEST_CONE = 60
_SHAPING = ("position", "index", "rotation", "scale")
"""A stream that moves surfaces has one of these in its name."""
_SPREAD = np.array([0.8191725133961645, 0.6710436067037893, 0.5497004779019703])
"""Multiples of this fill the unit cube evenly."""


class _Sight(NamedTuple):
    """Where a light looks from, for one sample of the picture."""

    kind: int
    eye: tuple[float, ...]
    axes: tuple[tuple[float, ...], ...]
    """The last is the direction in which the light travels."""
    tangent: float


class _Extent(NamedTuple):
    """Where the casters are."""

    box: Array
    detail: Array | None = None
    """The box of those that are not vast, if it deserves a close-up."""
    vast: dict[Batch, list[int]] | None = None
    """The rows of the others."""

    @staticmethod
    def of(casters: list[Batch], boxes: Array) -> "_Extent":
        """From one box, or that of each row."""
        box, sizes = _around(boxes), (boxes[1] - boxes[0]).max(axis=0)
        if np.isnan(box).any():
            return _Extent(np.eye(2, 3))
        limit = np.ptp(box, axis=0).max() / _VAST
        if not (vast := sizes > limit).any():
            return _Extent(box)
        parts = dict(zip(casters, np.split(vast, np.cumsum([b.rows for b in casters])), strict=False))
        for batch, part in parts.items():
            part |= batch.key.pipeline.variant.program.displaces  # which can take it anywhere
        detail = _around(boxes[..., ~vast])
        if not np.ptp(detail, axis=0).max() < limit:
            return _Extent(box)
        return _Extent(
            box, detail, {b: np.flatnonzero(part).tolist() for b, part in parts.items() if part.any()}
        )


def _around(boxes: Array) -> Array:
    return np.array(
        [np.fmin.reduce(boxes[0], 1, initial=np.nan), np.fmax.reduce(boxes[1], 1, initial=np.nan)]
    )


def _casts(key: BatchKey) -> bool:
    program = key.pipeline.variant.program
    is_overlay = program.guide or program.style.primitive is not None
    return key.pipeline.primitive == "faces" and key.layer is None and not is_overlay


def _is_cut(batch: Batch) -> bool:
    """Whether its shader decides which of its points block light."""
    return batch.key.translucent or batch.key.pipeline.variant.masked


class ShadowMaps:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._drawn: Mapping[int, object] = {}
        """What each light's cells show, and where they are."""
        self._cache_state: object = None
        self._casters: list[Batch] | None = None
        self._slots = np.empty(0, bool)
        self._shaded = False
        """Whether parameters, textures or the time may change what casts."""
        self._extent = _Extent(np.eye(2, 3))

    def update(self, resolution: int | None, time: float, sample: int) -> int:
        """Gather the drawing of outdated maps, and count them. With no `resolution` there are none."""
        cache = self._workspace.cache
        lamps = {index: lamp for index, lamp in enumerate(cache.sync.scenery.lamps) if lamp.light.shadows}
        if not (lamps and resolution):
            self._resize(None)
            self._casters = None
            return 0
        suns = [index for index, lamp in lamps.items() if isinstance(lamp.light, DirectionalLight)]
        if self._casters is None or (cache.sync, self._shaded and time, bool(suns)) != self._cache_state:
            self._survey(time, bool(suns))
        cells = [*lamps, *(suns if self._extent.vast else ())]
        columns = math.ceil(math.sqrt(len(cells)))
        side = min(resolution, _LARGEST_ATLAS // columns)
        self._resize((columns * side, -(-len(cells) // columns) * side))
        corners: dict[int, list[tuple[int, int]]] = {index: [] for index in lamps}
        for cell, index in enumerate(cells):
            corners[index].append((cell % columns * side, cell // columns * side))
        wanted = {index: (_sight(lamp, sample), corners[index], side) for index, lamp in lamps.items()}
        outdated = [index for index in wanted if wanted[index] != self._drawn.get(index)]
        for index in outdated:
            self._draw(index, *wanted[index], time)
        self._drawn = wanted
        return len(outdated)

    def observe(self, plan: Plan) -> None:
        """Costs what the plan holds, and nothing while no map is up to date."""
        if self._casters is not None and self._is_reached_by(plan):
            self._casters = None

    def _is_reached_by(self, plan: Plan) -> bool:
        if any(map(_casts, plan.items)):
            self._slots = np.empty(0, bool)
            return True
        names = (plan.uploaded.keys() | plan.computed.keys()) - {"transform", "lights", "labels", "items"}
        if any(self._shaded or part in name for name in names for part in _SHAPING):
            return True
        moved = next((rows for resident, rows in plan.edits if resident.stream.label == "transform"), None)
        return "transform" in plan.uploaded and (
            moved is None or bool(self._slots.take(to_indices(moved), mode="clip").any())
        )

    def _resize(self, size: tuple[int, int] | None) -> None:
        cache = self._workspace.cache
        if size != (cache.shadow_map.size if cache.shadow_map else None):
            old, cache.shadow_map = (
                cache.shadow_map,
                self._workspace.queue.image(DEPTH, size) if size else None,
            )
            self._workspace.queue.release(old)
            self._drawn = {}

    def _survey(self, time: float, has_sun: bool) -> None:
        self._drawn = {}
        self._casters = casters = [
            batch for batch in self._workspace.cache.batches.ordered if _casts(batch.key)
        ]
        self._shaded = any(
            _is_cut(batch) or batch.key.pipeline.variant.program.displaces for batch in casters
        )
        self._cache_state = self._workspace.cache.sync, self._shaded and time, has_sun
        self._extent = _Extent.of(casters, measure(self._workspace, casters, each=has_sun))
        self._slots = np.zeros(
            len(self._workspace.scene.transforms.parent) + 1, bool
        )  # the last is for later slots
        for batch in casters:
            self._slots[batch.drawn()[1]] = True

    def _draw(
        self,
        index: int,
        sight: _Sight,
        corners: list[tuple[int, int]],
        side: int,
        time: float,
    ) -> None:
        cache, commands, (left, top) = self._workspace.cache, self._workspace.commands, corners[0]
        assert cache.shadow_map is not None
        if sight.kind == _CUBE:
            side //= 3
            corners = [(left + face // 2 * side, top + face % 2 * side) for face in range(6)]
        fields, views = _projection(sight, self._extent, side)
        row = library_struct("Shadow").pack(
            kind=sight.kind, side=side, left=left, top=top, closeUp=corners[-1], **fields
        )
        first = (
            library_struct("Frame").fields["lighting"].offset
            + library_struct("Lighting").fields["shadows"].offset
        )
        commands.barrier()
        commands.update(self._workspace.queue.constants, row, first + index * len(row))

        draws = [
            Draw.of(b, 1, SIDE=0, IS_BLENDED=b.key.translucent, HAS_SHADOWS=False)
            for b in self._casters or ()
        ]
        raster = HardwareRasterizer(cache, self._workspace.scratch, draws)
        images = {SHADOW_MAP: cache.textures.blank}
        for at, view in zip(corners, views, strict=True):
            only = self._extent.vast if sight.kind == _PARALLEL and at == corners[0] else None
            self._workspace.constants.set_view(commands, view, time=time)
            raster.reset(commands)
            commands.barrier()
            raster.cull(commands)
            commands.barrier()
            for batch, rows in (only or {}).items():
                raster.keep(commands, batch, rows)
            commands.barrier()
            with commands.rendering(
                cache.shadow_map.size, (), Target(cache.shadow_map, (0.0,)), 1, (*at, side, side)
            ):
                commands.viewport((side, side), (*at, side, side), at)
                for draw in draws:
                    cut = _is_cut(draw.batch) or not draw.batch.key.pipeline.variant.program.computable
                    if not only or draw.batch in only:
                        raster.draw(commands, draw, "shadowMain" if cut else None, images)
        commands.mark("shadows")


def _sight(lamp: Lamp, sample: int) -> _Sight:
    """Sample 0 looks from the middle of the light, and later ones from all over it."""
    light, eye = lamp.light, glm.dvec3(*lamp.position)
    x, y, z = (glm.dvec3(*axis) for axis in lamp.axes)
    u, v, w = (0.5 + sample * _SPREAD) % 1
    around = x * math.cos(2 * math.pi * v) + y * math.sin(2 * math.pi * v)
    kind, tangent = _CUBE, 1.0
    if isinstance(light, DirectionalLight):
        kind, eye = _PARALLEL, glm.dvec3()
        if sample:
            z = glm.normalize(z + around * (math.sqrt(u) * math.tan(math.radians(light.angle) / 2)))
            x = glm.normalize(glm.cross(y, z))
            y = glm.cross(z, x)
    elif isinstance(light, AreaLight):
        eye += x * ((u - 0.5) * light.width) + y * ((v - 0.5) * light.height)
    elif isinstance(light, PointLight) and sample:
        eye += (z * (2 * w - 1) + around * (2 * math.sqrt(w - w * w))) * light.radius
    if isinstance(light, SpotLight) and light.outer <= _WIDEST_CONE:
        kind, tangent = _CONE, math.tan(math.radians(max(light.outer, 0.1) + 5 * (light.radius > 0)))
    return _Sight(kind, tuple(eye), (tuple(x), tuple(y), tuple(-z)), tangent)


def _projection(sight: _Sight, extent: _Extent, side: int) -> tuple[dict[str, Any], list[View]]:
    """The fields of `Shadow` in lights.slang that place the map, and a view for each face or close-up."""
    eye, axes, inside = np.array(sight.eye), np.array(sight.axes), 1 - 2 * _BORDER / side
    corners, near, close_up = np.array(list(itertools.product(*extent.box.T))), 0.0, {}
    if sight.kind == _PARALLEL:
        eye = extent.box.mean(axis=0)
        reach = np.abs((corners - eye) @ axes.T).max(axis=0)
        scale = np.array([inside, inside, 0.25]) / (reach[:2].max() + reach * [0, 0, 1]).clip(1e-20)
        rows = axes * scale[:, None]
        windows = [(1.0, np.zeros(2))]
        if extent.detail is not None:
            half = (np.abs(rows[:2]) @ np.ptp(extent.detail, axis=0)).max() / 2
            zoom = (1 - 2 * _CLOSE_UP_BORDER / side) / max(half, side / _FINEST)
            middle = rows[:2] @ (extent.detail.mean(axis=0) - eye)
            close_up = {"zoom": zoom, "middle": middle}
            windows.append((zoom, middle))
        faces = [
            [(*by * rows[0], -by * x), (*by * rows[1], -by * y), (*-rows[2], 0.5), (0, 0, 0, 1)]
            for by, (x, y) in windows
        ]
    else:
        near = 1e-5 * max(np.linalg.norm(corners - eye, axis=1).max(), 1e-20)
        narrowed = np.array([[inside / sight.tangent]] * 2 + [[1]])
        rows = axes * narrowed if sight.kind == _CONE else axes
        turned = [
            np.roll(axes, -1 - k, axis=0) * narrowed * [[1], [1], [s]] for k in range(3) for s in (1, -1)
        ]
        faces = [
            [(*x, 0), (*y, 0), (0, 0, 0, near), (*z, 0)]
            for x, y, z in ([rows] if sight.kind == _CONE else turned)
        ]
    views = []
    for face in faces:
        right, down = (glm.normalize(glm.dvec3(*row[:3])) for row in face[:2])
        forward = glm.dvec3(*(axes[2] if sight.kind == _PARALLEL else face[3][:3]))
        matrix = glm.transpose(glm.dmat4(*(float(number) for row in face for number in row)))
        views.append(
            View(glm.dvec3(*eye), right, -down, forward, matrix, sight.kind == _PARALLEL, (side, side))
        )
    return {**split(eye), **dict(zip("xyz", rows, strict=True)), "near": near, **close_up}, views
