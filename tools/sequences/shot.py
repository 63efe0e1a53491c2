"""A shot: all that decides what each frame of a sequence looks like."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pyglm import glm
from xxhash import xxh3_64_hexdigest

from deltaview.core.graph.model import RenderGraph
from deltaview.core.renderer import as_aovs
from deltaview.core.scene.camera import Camera, as_size
from deltaview.core.scene.environment import Environment
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.update.framing import free_region, free_share
from deltaview.core.update.options import Options
from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.files import PathLike, as_path, stamp_of
from deltaview.geometry.arrays import ArrayLike, as_flag, as_integer, as_number
from deltaview.geometry.rows import distinct
from deltaview.shaders.shader import state_of
from deltaview.tools.sequences.outputs import check_output, open_output
from deltaview.tools.sequences.rendering import ShotRenderer

MOST_FRAMES = 1_000_000
MOST_PIXELS, LONGEST_SIDE = 2**30, 65_500

_OPTIONS = ("pixel_ratio", "exposure", "tone_mapping")
_FRAMED_POSES = 16
_SCREEN_PIXELS, _LARGEST_RATIO = 1280 * 720, 16


@dataclass(slots=True)
class Shot:
    """Frame n shows `scene` at `time + n / fps` seconds, or always at `time` if it is `still`.

    With a `turntable`, the camera goes once round its target in that many frames. With no `camera`, one is
    chosen that keeps the scene in view throughout; `direction` points from the scene to it. A picture that
    is too large for the device is drawn in tiles, and `tile` sets their size in pixels. `refine` is how many
    iterations of the `graph` each picture gets; above 1, the graph is by default the progressive one.

    `orthographic` is for the camera that is chosen. `pixel_ratio`, `exposure` and `tone_mapping` are the
    render options; by default, text, bars, points and lines grow with a picture beyond 1280 × 720. An
    `environment`, or its source, takes the place of the scene's while the shot is saved.
    """

    scene: Scene
    camera: Camera | None = None
    _: KW_ONLY
    size: tuple[int, int] = (1280, 720)
    frames: range = range(1)
    fps: float = 24.0
    time: float = 0.0
    still: bool = False
    turntable: int = 0
    direction: ArrayLike = None
    samples: int = 4
    refine: int = 1
    aovs: Sequence[str] = ()
    graph: RenderGraph | None = None
    tile: int | None = None
    orthographic: bool = False
    pixel_ratio: float | None = None
    exposure: float = 0.0
    tone_mapping: str = "none"
    environment: ArrayLike = None

    def __post_init__(self) -> None:
        if not (isinstance(self.scene, Scene) and isinstance(self.camera, Camera | None)):
            raise InvalidTypeError("a Shot takes a dv.Scene and, if you like, a dv.Camera")
        if not isinstance(self.graph, RenderGraph | None):
            raise InvalidTypeError(f"graph must be a dv.RenderGraph, not {self.graph!r}")
        width, height = self.size = as_size(self.size)
        if width * height > MOST_PIXELS or max(width, height) > LONGEST_SIDE:
            raise InvalidValueError(
                f"{width} × {height} is too large: a picture has at most {LONGEST_SIDE:,} pixels a side "
                f"and {MOST_PIXELS:,} in all"
            )
        frames = self.frames
        is_rising = isinstance(frames, range) and frames and frames[0] >= 0 and frames.step > 0
        if not is_rising or frames[MOST_FRAMES:]:
            raise InvalidValueError(
                f"frames must be 1 to {MOST_FRAMES:,} rising numbers from 0 up, not {frames!r}"
            )
        self.fps, self.time = as_number(self.fps, "fps", 0.01, 1000), as_number(self.time, "time")
        self.turntable = int(as_number(self.turntable, "turntable", 0))
        self.refine = int(as_number(self.refine, "refine", 1, 1e6))
        self.tile = None if self.tile is None else int(as_number(self.tile, "tile", 16))
        self.aovs, self.still = as_aovs(self.aovs), as_flag(self.still, "still")
        if self.pixel_ratio is None:
            self.pixel_ratio = min(max(math.sqrt(width * height / _SCREEN_PIXELS), 1), _LARGEST_RATIO)
        self.set_options(Options())  # which checks them
        self.environment = Environment.of(self.environment)
        self.camera = self.camera or self._framing()

    def set_options(self, options: Options) -> None:
        for name in _OPTIONS:
            setattr(options, name, getattr(self, name))

    def save(
        self, path: PathLike, *, resume: bool = False, scheduler: str | None = None, workers: int = 0
    ) -> list[Path]:
        """Render to PNG, JPEG or EXR, numbered if there are several frames, or to MP4 or GIF.

        `#`s in the name stand for the frame's number. `resume` keeps the frames that an interrupted run
        finished. Frames are spread over the Dask cluster at the address `scheduler`, or over `workers` local
        processes. Returns the files.
        """
        target, before = as_path(path), self.scene.time
        check_output(target, self.aovs)
        if as_integer(workers, "workers", 0, 1024) and scheduler:
            raise InvalidValueError("give a scheduler or a number of workers, not both")
        moves = len(self.frames) > 1 and not self.still
        if (scheduler or workers) and moves and getattr(self.scene, "follows_time_samples", False):
            raise InvalidValueError(
                "workers get a copy of the scene, which a live stage cannot animate: "
                "export the stage, and render what dv.load makes of it"
            )
        with ExitStack() as exits:
            exits.callback(setattr, self.scene, "time", before)
            if self.environment:
                exits.callback(setattr, self.scene, "environment", self.scene.environment)
                self.scene.environment = self.environment
            output = exits.enter_context(open_output(target, self.frames, self.fps, self._settings(), resume))
            if not output.missing:
                return output.paths
            if scheduler or workers:
                from deltaview.tools.sequences.cluster import on_cluster

                start, task = partial(ShotRenderer, self), partial(ShotRenderer.encoded, suffix=output.suffix)
                pixels = math.prod(self.size)
                encoded = on_cluster(start, task, output.missing, pixels, scheduler, int(workers))
            else:
                encoded = exits.enter_context(closing(ShotRenderer(self))).encoded(
                    output.missing, output.suffix
                )
            results: Iterator[tuple[int, bytes]] = exits.enter_context(closing(encoded))
            if len(self.frames) > 1:  # a bar takes longer to import than one picture takes to draw
                from deltaview.core.formats.common.progress import progress_bar

                bar = exits.enter_context(progress_bar(f"Rendering {target.name}", len(self.frames)))
                kept = len(self.frames) - len(output.missing)
                results = iter(bar.track(results, len(self.frames), kept, bar.task_ids[0]))
            for frame, data in results:
                output.store(frame, data)
        return output.paths

    def pose(self, frame: int) -> Camera:
        """Set the scene's time for a frame, and return its camera."""
        assert self.camera is not None
        self.scene.time = self.time + (0 if self.still else frame / self.fps)
        return self._turned(self.camera, frame / self.turntable) if self.turntable else self.camera

    def _turned(self, camera: Camera, turns: float) -> Camera:
        axis = glm.dvec3(0, 1, 0) if self.scene.up == "y" else glm.dvec3(0, 0, 1)
        turn = np.array(glm.mat3_cast(glm.angleAxis(-math.tau * (turns % 1), axis)))
        turned = copy.copy(camera).follow(None)
        position, target, up = turned.position, turned.target, turned.up
        turned.position, turned.up = target + turn @ (position - target), turn @ up
        return turned

    def _framing(self) -> Camera:
        scene, aspect, before = self.scene, self.size[0] / self.size[1], self.scene.time
        room = scene, self.size, self.pixel_ratio or 1
        # A turntable goes round the middle of the picture.
        region = (free_share(*room), (0, 0)) if self.turntable else free_region(*room)
        camera = self.camera = Camera.framing(
            scene, [], direction=self.direction, orthographic=self.orthographic
        )
        boxes, moves = [], not self.still
        for place in distinct(np.linspace(0, len(self.frames) - 1, _FRAMED_POSES if moves else 1).round()):
            self.pose(self.frames[int(place)])
            boxes.append(scene.bounds())
        scene.time = before
        found = [box for box in boxes if box is not None]
        box = np.array([np.min(found, axis=(0, 1)), np.max(found, axis=(0, 1))]) if found else None
        trials = [self._turned(camera, step / 32) for step in range(32 if self.turntable else 1)]
        for trial in trials:
            trial.frame(box, aspect, *region)
        distance = max(np.linalg.norm(trial.position - trial.target) for trial in trials)
        camera, back = trials[0], trials[0].position - trials[0].target
        camera.position = camera.target + back * (distance / np.linalg.norm(back))
        camera.height = max(trial.height or 0 for trial in trials) or None
        return camera

    def _settings(self) -> dict[str, Any]:
        """What must be the same for frames of two runs to belong together."""
        names = "size", "frames", "fps", "time", "still", "turntable", "samples", "refine", "aovs", *_OPTIONS
        self.pose(self.frames[0])
        seen = {
            "camera": self.camera,
            "background": self.scene.background,
            "environment": (e := self.scene.environment)
            and (e, xxh3_64_hexdigest(np.asarray(e.source).tobytes())),
            "objects": len(self.scene.objects),
            "clips": sorted({each.playing for each in self.scene.animator.animations.values()}),
            "the digest of the geometries and shaders": _digest([*map(_outline, self.scene)]),
            "the digest of the graph": self.graph and _digest(self.graph.to_document()),
            "the files' times and sizes": {f.name: (stamp_of(f) or ())[:2] for f in self.scene.files},
        }
        return {name: repr(value) for name, value in ({n: getattr(self, n) for n in names} | seen).items()}


def _outline(obj: Object) -> tuple[object, ...]:
    """What `--subdivide` and `--overlay` change of an object."""
    programs = [(state.program.name, state.streams) for state in map(state_of, obj.shaders)]
    return type(obj.geometry).__name__, getattr(obj.geometry, "levels", None), *programs


def _digest(value: object) -> str:
    return xxh3_64_hexdigest(repr(value).encode())
