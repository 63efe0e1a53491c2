"""Edits of topology that should cost what they touch: on Big, a cloud of points and a cage"""

import pickle
import sys
from collections.abc import Callable, Iterator
from math import isqrt
from statistics import median
from typing import TYPE_CHECKING

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.tools.bench import Bench, Figures, Row, median_ms, once_ms
from deltaview.tools.bench.peers.stage import POINT_PIXELS
from deltaview.tools.bench.scenes import FOV, FRONT, eye, shapes

if TYPE_CHECKING:
    import deltaview as dv

POINTS, APPENDED = 10_000_000, 10_000
RANDOM_EDITS = 10_000
CAGE_QUADS, CAGE_LEVELS = 10_000, 3

Size = tuple[int, int]


def rows(bench: Bench) -> Iterator[Row]:
    ours = bench.measure(big, bench.scaled(shapes.BIG_VERTICES, 2500), bench.size)
    yield Row.compare("orbit", ours, name="Big: orbit")
    yield Row.compare("first", ours, name="Big: the first edit of its faces")
    yield Row.compare("remove", ours, name="Big: remove ten faces", under=1.2)
    yield Row.compare("move", ours, name="Big: the same, then a frame that moves a vertex", under=2)

    count, appended = bench.scaled(POINTS, 10_000), bench.scaled(APPENDED, 10)
    ours = bench.measure(cloud, count, appended, bench.size)
    yield Row.compare("orbit", ours, name=f"{count:,} points: orbit")
    yield Row.compare("append", ours, name=f"{count:,} points: append {appended:,}", under=1.2)

    side = isqrt(bench.scaled(CAGE_QUADS, 900))
    ours, name = bench.measure(cage, side, bench.size), f"a cage of {side**2:,} quads at level {CAGE_LEVELS}"
    yield Row.compare("orbit", ours, name=f"{name}: orbit")
    yield Row.compare("first", ours, name=f"{name}: the first edit")
    for edit in ("remove a face", "extrude a face", "crease an edge"):
        yield Row.compare(edit, ours, name=f"{name}: {edit}", under=10)

    count = bench.scaled(RANDOM_EDITS, 250)
    ours, name = (
        bench.measure(session, count, bench.size),
        f"{count:,} random local edits, last fifth ÷ second",
    )
    measures = {"time": "time", "tables": "host arrays", "objects": "Python objects", "device": "GPU memory"}
    for key, what in measures.items():
        yield Row.quotient(f"{name}: {what}", ours.get(f"{key} 5"), ours.get(f"{key} 2"), under=1.2)


class _View:
    """One geometry, shaded as in the other suites, without MSAA."""

    def __init__(self, geometry: "dv.Geometry", size: Size) -> None:
        import deltaview as dv

        scene = dv.Scene(background=(0, 0, 0, 1))
        is_cloud = isinstance(geometry, dv.Points)
        scene.add(geometry, dv.shaders.Unlit(size=POINT_PIXELS) if is_cloud else dv.shaders.Lambert())
        self.camera = dv.Camera(position=FRONT, target=(0, 0, 0), fov=FOV)
        self.renderer = dv.Renderer(scene, size=size, samples=1)

    def after(self, *edits: Callable[[int], object]) -> Callable[[int], object]:
        """A step that draws a frame after each edit."""

        def step(frame: int) -> None:
            for edit in edits:
                edit(frame)
                _ = self.renderer.render(self.camera).pixels

        return step

    def orbit_ms(self) -> float:
        time = median_ms(self.after(lambda frame: setattr(self.camera, "position", eye(frame))))
        self.camera.position = FRONT
        _ = self.renderer.render(self.camera).pixels
        return time


def big(vertices: int, size: Size) -> Figures:
    import deltaview as dv

    part, random = shapes.big(vertices), np.random.default_rng(0)
    mesh = dv.Mesh(part.positions, part.faces)
    view = _View(mesh, size)

    def remove(frame: int) -> None:
        mesh.remove_faces(random.integers(len(mesh.faces) - 10) + np.arange(10))

    def move(frame: int) -> None:
        vertex = random.integers(len(part.positions), size=1)
        mesh.edit(vertex, position=1.01 * part.positions[vertex])

    with view.renderer:
        yield "orbit", view.orbit_ms()
        yield "first", once_ms(lambda: view.after(remove)(0))
        yield "remove", median_ms(view.after(remove))
        yield "move", median_ms(view.after(remove, move))


def cloud(count: int, appended: int, size: Size) -> Figures:
    import deltaview as dv

    side = isqrt(count)
    positions = shapes.torus_grid(side, -(-count // side), 1.0, 0.4).reshape(-1, 3)[:count]
    points, random = dv.Points(positions), np.random.default_rng(0)
    view = _View(points, size)

    def scan(frame: int) -> Array:
        """As many points again as some run of the cloud has, near that run."""
        start = random.integers(count - appended)
        return positions[start : start + appended] * np.float32(1.01)

    with view.renderer:
        yield "orbit", view.orbit_ms()
        yield "append", median_ms(view.after(points.append), scan)


def cage(side: int, size: Size) -> Figures:
    import deltaview as dv

    torus, random = dv.geometry.torus(segments=side), np.random.default_rng(0)
    surface = dv.Subdivision(dv.Mesh(torus.positions, torus.faces), CAGE_LEVELS)
    view = _View(surface, size)

    def remove(frame: int) -> None:
        surface.remove_faces([random.integers(len(surface.faces))])

    def extrude(frame: int) -> None:
        face = random.integers(len(surface.faces))
        old = surface.faces[face].copy()
        new = len(surface.positions) + np.arange(4)
        surface.append(
            1.02 * surface.positions[old], np.stack([old, np.roll(old, -1), np.roll(new, -1), new], 1)
        )
        surface.edit_faces([face], [new])

    def crease(frame: int) -> None:
        edge = surface.edges[random.integers(len(surface.edges))]
        surface.creases = {**surface.creases, tuple(edge.tolist()): 2}

    with view.renderer:
        yield "orbit", view.orbit_ms()
        yield "first", once_ms(lambda: view.after(remove)(0))
        for name, edit in (
            ("remove a face", remove),
            ("extrude a face", extrude),
            ("crease an edge", crease),
        ):
            yield name, median_ms(view.after(edit), most=50)


def session(count: int, size: Size) -> Figures:
    """A modeller's work on 40,000 quads with UVs. A round is five edits, and a frame follows every tenth."""
    import deltaview as dv

    mesh, random = dv.geometry.torus(segments=200), np.random.default_rng(0)
    mesh.selected_edges = [0]
    view = _View(mesh, size)

    def split_and_heal() -> None:
        face = int(random.integers(len(mesh.faces)))
        old = mesh.faces[face].tolist()
        (middle,) = mesh.append([mesh.positions[old[:2]].mean(axis=0)])
        mesh.edit_faces(face, [old[0], middle, *old[1:]])
        mesh.edit(old[:1], position=mesh.positions[old[:1]] + random.normal(0, 1e-3, 3))
        mesh.remove([middle])
        mesh.append(None, [old])

    def work(frame: int) -> None:
        for _ in range(10):
            split_and_heal()

    with view.renderer:
        step = view.after(work)
        for fifth in range(1, 6):
            yield f"time {fifth}", median(once_ms(lambda: step(0)) for _ in range(count // 250)) / 50
            yield f"tables {fifth}", len(pickle.dumps(mesh)) / 2**20
            yield f"objects {fifth}", sys.getallocatedblocks()
            yield f"device {fifth}", view.renderer.gpu_bytes / 2**20
