"""Edits to a tenth of a Field of 100,000, and a render option, under default settings."""

from collections.abc import Callable, Iterator

import numpy as np

import deltaview as dv
from deltaview.tools.bench import Bench, Figures, Row, median_ms
from deltaview.tools.bench.scenes import FRONT, shapes

OBJECTS = 100_000
TARGETS = {
    "orbit": None,
    "recolour a tenth, in a loop": 30,
    "recolour a tenth, in one call": 2.5,
    "hide or show a tenth, in a loop": 12,
    "hide or show a tenth, in one call": 2.5,
    "switch the mode": 10,
}


def rows(bench: Bench) -> Iterator[Row]:
    ours = bench.measure(_editing, bench.scaled(OBJECTS, 100), bench.size)
    for name, target in TARGETS.items():
        yield Row.compare(name, ours, under=target)


def _editing(count: int, size: tuple[int, int]) -> Figures:
    scene, camera, random = dv.Scene(), dv.Camera(position=FRONT), np.random.default_rng(0)
    objects = [
        scene.add(dv.Mesh(part.positions, part.faces), dv.shaders.PBR(color=part.color), position=part.origin)
        for part in shapes.field(count)
    ]
    tenth = objects[::10]
    shaders, colors = [obj.shaders[0] for obj in tenth], random.random((2, len(tenth), 3))
    tuples = [list(map(tuple, each)) for each in colors.tolist()]

    def recolour_each(frame: int) -> None:
        for shader, color in zip(shaders, tuples[frame % 2], strict=True):
            shader.color = color

    def toggle_each(frame: int) -> None:
        visible = not tenth[0].visible
        for obj in tenth:
            obj.visible = visible

    with dv.Renderer(scene, size=size) as renderer:
        edits: tuple[Callable[[int], object], ...] = (
            lambda frame: setattr(camera, "position", shapes.eye(frame)),
            recolour_each,
            lambda frame: dv.set_parameters(shaders, color=colors[frame % 2]),
            toggle_each,
            lambda frame: scene.set_visible(tenth, not tenth[0].visible),
            lambda frame: setattr(renderer.options, "mode", ("normals", "shaded")[frame % 2]),
        )
        for name, edit in zip(TARGETS, edits, strict=True):
            scene.set_visible(tenth, True)
            for frame in range(2):  # both states have their pipelines built
                edit(frame)
                renderer.render(camera)
            yield name, median_ms(lambda frame, edit=edit: (edit(frame), renderer.render(camera)), least=6)
            camera.position = FRONT
