"""Rendering a shot's frames on one device. Posing, drawing and encoding overlap."""

import io
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from deltaview.core.frame import PendingFrame
from deltaview.core.graph.schedule import Schedule
from deltaview.core.image_files import EXR, encode
from deltaview.core.passes.catalog import progressive_graph
from deltaview.core.renderer import Renderer
from deltaview.errors import LimitError
from deltaview.geometry.arrays import Array
from deltaview.threads import THREADS

if TYPE_CHECKING:
    from deltaview.tools.sequences.shot import Shot

T = TypeVar("T")

_LARGEST_WHOLE = 8192 * 4608
"""In pixels. Beyond it, tiles save more memory than they cost time."""
_TILE = 2048
_APRON = 64
"""Pixels drawn around each tile and thrown away, for passes that look at their neighbours."""
_IN_FLIGHT = 2
_ENCODING_BYTES = 1 << 29


class Picture(NamedTuple):
    pixels: Array
    aovs: dict[str, Array]


class ShotRenderer:
    """Keeps one renderer, so that a frame costs only what changed since the last."""

    def __init__(self, shot: "Shot") -> None:
        self._shot = shot
        self._tile = shot.tile or (_TILE if shot.size[0] * shot.size[1] > _LARGEST_WHOLE else None)
        self._renderer: Renderer | None = None

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None

    def encoded(self, frames: Iterable[int], suffix: str) -> Generator[tuple[int, bytes], None, None]:
        """Each frame as the bytes of a file, in order."""
        shot = self._shot
        aovs = list(dict.fromkeys([*shot.aovs, "linear"] if suffix == EXR else shot.aovs))
        waiting = min(THREADS, _ENCODING_BYTES // (shot.size[0] * shot.size[1] * (4 + 12 * len(aovs))))
        with ThreadPoolExecutor(THREADS) as pool:
            jobs = (
                (n, pool.submit(_file_of, picture, suffix))
                for n, picture in self._pictures(list(frames), aovs)
            )
            for frame, job in _ahead(jobs, waiting):
                yield frame, job.result()

    def _pictures(self, frames: list[int], aovs: list[str]) -> Iterator[tuple[int, Picture]]:
        done = 0
        try:
            for picture in self._tiled(frames, aovs) if self._tile else self._whole(frames, aovs):
                yield frames[done], picture
                done += 1
        except LimitError:
            if self._tile or max(self._shot.size) <= _TILE:
                raise
            self.close()
            self._tile = _TILE
            yield from self._pictures(frames[done:], aovs)

    def _whole(self, frames: list[int], aovs: list[str]) -> Iterator[Picture]:
        return self._drawn(map(self._shot.pose, frames), self._shot.size, aovs)

    def _tiled(self, frames: list[int], aovs: list[str]) -> Iterator[Picture]:
        assert self._tile is not None
        shot, step = self._shot, self._tile
        (width, height), drawn = shot.size, [min(step + 2 * _APRON, side) for side in shot.size]
        corners = list(product(range(0, width, step), range(0, height, step)))
        # Aprons stay inside the picture, so that its edges are those of a picture drawn whole.
        starts = np.clip(np.array(corners) - _APRON, 0, np.subtract(shot.size, drawn)).tolist()
        for frame in frames:
            view, layers = shot.pose(frame).view(shot.size, shot.scene.bounds), dict[str, Array]()
            tiles = self._drawn((view.cropped(x, y, *drawn) for x, y in starts), (drawn[0], drawn[1]), aovs)
            for (x, y), (left, top), tile in zip(corners, starts, tiles, strict=True):
                for name, array in {"": tile.pixels, **tile.aovs}.items():
                    if name not in layers:
                        layers[name] = np.empty((height, width, *array.shape[2:]), array.dtype)
                    layers[name][y : y + step, x : x + step] = array[y - top :, x - left :][:step, :step]
            yield Picture(layers.pop(""), layers)

    def _drawn(self, cameras: Iterable[Any], size: tuple[int, int], aovs: list[str]) -> Iterator[Picture]:
        for pending in _ahead((self._submitted(camera, size, aovs) for camera in cameras), _IN_FLIGHT - 1):
            frame = pending.result()
            yield Picture(frame.pixels, frame.aovs)

    def _submitted(self, camera: Any, size: tuple[int, int], aovs: list[str]) -> PendingFrame:
        """History starts anew for each picture, so that none depends on which was drawn before it."""
        shot = self._shot
        if self._renderer is None:
            graph = shot.graph or (progressive_graph() if shot.refine > 1 else None)
            self._renderer = Renderer(shot.scene, size, shot.samples, graph)
            shot.set_options(self._renderer.options)
            self._renderer.schedule = Schedule("offline", shot.refine, preview_every=shot.refine)
        for _ in range(shot.refine - 1):
            self._renderer.iterate(camera, aovs)
        return self._renderer.submit(camera, aovs)


def _ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """`items`, each handed on only once `count` more have been started."""
    started: deque[T] = deque()
    for item in items:
        started.append(item)
        if len(started) > count:
            yield started.popleft()
    yield from started


def _file_of(picture: Picture, suffix: str) -> bytes:
    file = io.BytesIO()
    encode(file, suffix, *picture)
    return file.getvalue()
