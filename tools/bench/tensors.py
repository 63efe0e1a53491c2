"""CUDA tensors in and out, and many cameras in one call, with Lambert shading and no MSAA."""

from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from math import isqrt, tau
from typing import Any

import numpy as np

from deltaview.tools.bench import Bench, Figures, Row, median_ms
from deltaview.tools.bench.peers import Look
from deltaview.tools.bench.scenes import BIG_VERTICES, FRONT, shapes

STATED = "nvdiffrast (stated)"
NVDIFFRAST_MS = {"deform": 2.48, "cuda": 4.66}
"""Version 0.4 on an H100, at full scale. It is not on PyPI, so it is not run."""
CAMERAS, SIDE, TORUS_SIDE = 256, 128, 100
AOVS = ("depth", "object_id")
SHAPES = 8


def rows(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(CAMERAS, 4)
    ours = bench.measure(_cameras, count)
    views = f"{count} cameras of {SIDE}²"
    if "cuda" in ours:
        ours |= bench.measure(_deforming, bench.scaled(BIG_VERTICES, 100), bench.size)
        for key, name, faster in (
            ("deform", "deform Big, CUDA to CUDA", 2.2),
            ("cuda", f"{views}, to CUDA", 2.5),
        ):
            stated = {STATED: NVDIFFRAST_MS[key]} if bench.scale == 1 else {}
            yield Row(name, ours.get(key), stated, faster=faster)
    peers = bench.measure_peers({"vtk": _cameras_with_vtk}, count)
    note = "" if "cuda" in ours else "the rows for tensors need PyTorch, and CUDA on this device"
    yield Row.compare("numpy", ours, peers, name=f"{views}, to NumPy", faster=15, note=note)
    yield Row(f"{views}, to NumPy, each on a moving object", ours.get("following"))


def _eyes(count: int) -> list[tuple[float, float, float]]:
    angles = np.linspace(0, tau, count, endpoint=False)
    return [(shapes.DISTANCE * np.sin(angle), 0.0, shapes.DISTANCE * np.cos(angle)) for angle in angles]


def _cameras(count: int) -> Figures:
    """The torus turns in each step, so that no view is as it was."""
    import deltaview as dv
    from deltaview.tools.bench.peers.ours import AutomaticStage

    stage = AutomaticStage((SIDE, SIDE), Look.PLAIN)
    stage.show([shapes.torus(TORUS_SIDE, TORUS_SIDE)])
    cameras = [dv.Camera(eye, fov=shapes.FOV) for eye in _eyes(count)]

    def stepping(output: str, take: Callable[[Any], object]) -> Callable[[int], object]:
        def step(frame: int) -> object:
            stage.objects[0].rotate((1, 0, 0), 1)
            frames = stage.renderer.render_many(cameras, AOVS, output)
            return [take(array) for array in (frames.pixels, *frames.aovs.values())]

        return step

    yield "numpy", median_ms(stepping("numpy", np.asarray))
    if find_spec("torch") and _has_cuda_output(stage.renderer, stage.camera):
        yield "cuda", median_ms(stepping("cuda", import_module("torch").from_dlpack))
    for camera in cameras:
        camera.follow(stage.objects[0])
    yield "following", median_ms(stepping("numpy", np.asarray))
    stage.close()


def _has_cuda_output(renderer: Any, camera: Any) -> bool:
    import deltaview as dv

    try:
        renderer.render(camera, output="cuda")
    except dv.Error:
        return False
    return True


def _cameras_with_vtk(count: int) -> Figures:
    """Colour only."""
    from deltaview.tools.bench.peers.vtk import ActorStage

    stage, eyes = ActorStage((SIDE, SIDE), Look.PLAIN), _eyes(count)
    stage.show([shapes.torus(TORUS_SIDE, TORUS_SIDE)])
    pixels = np.empty((count, SIDE, SIDE, 4), np.uint8)

    def step(frame: int) -> None:
        for view, eye in zip(pixels, eyes, strict=True):
            stage.look_from(eye)
            view[...] = stage.draw()

    yield "numpy", median_ms(step)
    stage.close()


def _deforming(vertices: int, size: tuple[int, int]) -> Figures:
    from deltaview.tools.bench.peers.ours import AutomaticStage

    torch, part = import_module("torch"), shapes.big(vertices)
    stage, side = AutomaticStage(size, Look.PLAIN), isqrt(len(part.positions))
    stage.look_from(FRONT)
    stage.show([part])
    around = np.linspace(0, tau, side, endpoint=False)[:, None]
    waves = (0.4 + 0.04 * np.sin(6 * around + tau * step / SHAPES) for step in range(SHAPES))
    tensors = [torch.from_numpy(shapes.torus_grid(side, side, 1.0, w).reshape(-1, 3)).cuda() for w in waves]

    def step(frame: int) -> object:
        stage.objects[0].geometry.positions = tensors[frame % SHAPES]
        return torch.from_dlpack(stage.renderer.render(stage.camera, output="cuda").pixels)

    yield "deform", median_ms(step)
    stage.close()
