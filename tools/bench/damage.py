"""Edits to Heavy, which should cost the pixels that they reach, and Heavy hidden behind a wall."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import deltaview as dv
from deltaview.tools.bench import Bench, Figures, Row, median_ms
from deltaview.tools.bench.scenes import BIG_VERTICES, FOV, FRONT, eye, shapes
from deltaview.tools.bench.scenes.scripts import PATCH_SIDE

MESHES, COLUMNS, SPACING, SCALE = 50, 10, 0.5, 0.12
EDITED = 23
TARGETS = {
    "orbit": None,
    "nothing": 0.1,
    "sculpt 1,024 vertices": 0.7,
    "recolour one mesh": 0.7,
    "pick after a move": None,
    "move one mesh, under a sun with shadows": 1.5,
    "orbit behind a wall": 1.0,
}


def rows(bench: Bench) -> Iterator[Row]:
    ours = bench.measure(heavy, bench.scaled(BIG_VERTICES, 2500), bench.size)
    for name, target in TARGETS.items():
        share = ours.get(f"{name} drawn")
        yield Row.compare(
            name, ours, under=target, note="" if share is None else f"{share:.1%} of the pixels"
        )


def heavy(vertices: int, size: tuple[int, int]) -> Figures:
    """Fifty different Bigs in ten columns, with default settings."""
    part, scene = shapes.big(vertices), dv.Scene()
    side = round(len(part.positions) ** 0.5)
    cells = np.stack([np.arange(MESHES) % COLUMNS, np.arange(MESHES) // COLUMNS, np.zeros(MESHES)], axis=1)
    homes = (cells - cells.mean(axis=0)) * SPACING
    meshes = [dv.Mesh(part.positions * np.float32(1 + n / 1000), part.faces) for n in range(MESHES)]
    shaders = [dv.shaders.PBR(color=shapes.hue(n / MESHES)) for n in range(MESHES)]
    objects = [
        scene.add(mesh, shader, position=home, scale=SCALE)
        for mesh, shader, home in zip(meshes, shaders, homes, strict=True)
    ]
    renderer, camera = dv.Renderer(scene, size), dv.Camera(FRONT, fov=FOV)
    drawn = [0]

    def draw(view: dv.Camera = camera) -> None:
        drawn.append(renderer.render(view).stats.pixels_drawn)

    def timed(name: str, milliseconds: float) -> Figures:
        yield name, milliseconds
        yield f"{name} drawn", drawn[-1] / (size[0] * size[1])

    def orbiting(frame: int) -> dv.Camera:
        return dv.Camera(eye(frame), fov=FOV)

    def patch(frame: int) -> tuple[np.ndarray, np.ndarray]:
        steps = np.arange(PATCH_SIDE)
        ids = ((steps[:, None] + 37 * frame) % side * side + (steps + 11 * frame) % side).ravel()
        return ids, meshes[EDITED].positions[ids] + np.float32(0.01) * part.normals[ids]

    def sculpt(edit: tuple[np.ndarray, np.ndarray]) -> None:
        meshes[EDITED].edit(edit[0], position=edit[1])
        draw()

    def recolour(frame: int) -> None:
        shaders[EDITED].color = shapes.hue(frame / 7)
        draw()

    def move(frame: int, then: Callable[[], object] = draw) -> None:
        objects[EDITED].position = homes[EDITED] + (0.05 * np.cos(frame), 0.05 * np.sin(frame), 0)
        then()

    yield from timed("orbit", median_ms(draw, orbiting))
    yield from timed("nothing", median_ms(lambda frame: draw()))
    yield from timed("sculpt 1,024 vertices", median_ms(sculpt, patch))
    yield from timed("recolour one mesh", median_ms(recolour))
    yield "pick after a move", median_ms(partial(move, then=partial(renderer.pick, size[0] / 2, size[1] / 2)))
    sun = scene.add(dv.DirectionalLight(shadows=True), position=(1, 2, 3))
    sun.look_at((0, 0, 0))
    yield from timed("move one mesh, under a sun with shadows", median_ms(move))
    scene.remove(sun)
    scene.add(dv.geometry.plane(20), dv.shaders.PBR(), position=(0, 0, 1))
    yield from timed("orbit behind a wall", median_ms(draw, orbiting))
