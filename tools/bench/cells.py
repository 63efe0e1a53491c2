"""A volume mesh of 5,000,000 tetrahedra, coloured by point data and cut by a plane, beside VTK.

VTK runs twice: with the clip filter that PyVista and ParaView use, and with its fastest way to the same
picture, which clips the boundary on the GPU and slices with the cutter for linear grids.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.tools.bench import Bench, Figures, Row, median_ms, once_ms
from deltaview.tools.bench.scenes.shapes import FOV

TETRAHEDRA = 5_000_000

_EYE, _NORMAL = (2.0, 1.6, 3.1), (-0.4, -0.3, -0.87)
_CUBE = [(0, a, b, 7) for a, b in itertools.pairwise((1, 3, 2, 6, 4, 5, 1))]
_BUILD, _DRAG, _STEP = "build, and the first frame", "drag a plane", "a new time step"


def rows(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(TETRAHEDRA, 1000)
    ours = bench.measure(_with_deltaview, count, bench.size)
    peers = bench.measure_peers(
        {"vtk clip": _with_vtk_clip, "vtk cutter": _with_vtk_cutter}, count, bench.size
    )
    yield Row.compare(_DRAG, ours, peers, faster=20, under=5)
    yield Row.compare(_STEP, ours, peers)
    yield Row.compare(_BUILD, ours, peers)


def _block(count: int) -> tuple[Array, Array, list[Array]]:
    """A cube of at least `count` tetrahedra: its positions, its cells and two time steps."""
    n = math.ceil((count / len(_CUBE)) ** (1 / 3))
    positions = (np.mgrid[: n + 1, : n + 1, : n + 1].reshape(3, -1).T * 2 / n - 1).astype(np.float32)
    strides = np.array([(n + 1) ** 2, n + 1, 1])
    corners = (np.mgrid[:2, :2, :2].reshape(3, -1).T @ strides)[np.array(_CUBE)]
    cells = (np.mgrid[:n, :n, :n].reshape(3, -1).T @ strides)[:, None, None] + corners
    return positions, cells.reshape(-1, 4), [np.sin(k * positions).prod(axis=1) for k in (3, 4)]


def _offset(frame: int) -> float:
    return 0.3 * math.sin(0.1 * frame + 0.1)


def _with_deltaview(count: int, size: tuple[int, int]) -> Figures:
    import deltaview as dv

    positions, cells, steps = _block(count)
    scene, camera = dv.Scene(), dv.Camera(_EYE, fov=FOV)
    obj = scene.add(
        dv.Cells(positions[:4], [range(4)], heat=steps[0][:4]), dv.shaders.ColorMap("heat", range=(-1, 1))
    )
    with dv.Renderer(scene, size, samples=1) as renderer:

        def drag(frame: int) -> None:
            obj.clip = (*_NORMAL, _offset(frame))
            renderer.render(camera)

        def build() -> None:
            obj.geometry = dv.Cells(positions, cells, heat=steps[0])
            drag(0)

        def step(frame: int) -> None:
            assert obj.geometry is not None
            obj.geometry["heat"] = steps[frame % 2]
            renderer.render(camera)

        drag(0)  # which compiles the shaders
        yield _BUILD, once_ms(build)
        yield _DRAG, median_ms(drag)
        yield _STEP, median_ms(step)


def _with_vtk_clip(count: int, size: tuple[int, int]) -> Figures:
    return _with_vtk(count, size, cutter=False)


def _with_vtk_cutter(count: int, size: tuple[int, int]) -> Figures:
    return _with_vtk(count, size, cutter=True)


def _with_vtk(count: int, size: tuple[int, int], cutter: bool) -> Figures:
    from deltaview.tools.bench.peers.vtk_grids import GridStage

    positions, cells, steps = _block(count)
    stage = GridStage(size, _NORMAL, cutter)
    stage.look_from(_EYE)

    def drag(frame: int) -> None:
        stage.move_plane(_offset(frame))
        stage.draw()

    def build() -> None:
        stage.show_grid(positions, cells, steps[0])
        drag(0)

    def step(frame: int) -> None:
        stage.set_values(steps[frame % 2])
        stage.draw()

    stage.draw()
    yield _BUILD, once_ms(build)
    yield _DRAG, median_ms(drag)
    yield _STEP, median_ms(step)
    stage.close()
