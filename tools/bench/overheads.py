"""What a frame, a partial edit and a new process cost apart from drawing. These hold on any device."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import deltaview as dv
from deltaview.tools.bench import Bench, Figures, Row, median_ms
from deltaview.tools.bench.scenes import BIG_VERTICES, FRONT, shapes

SIZE = (160, 90)
FEW, MANY = 100, 100_000
CHANGES = ("nothing", "one transform", "one mesh")
SHARES = (0.00001, 0.001, 0.01, 0.05)
UPLOAD_SLACK = 4096

FIRST_FRAME = """
import deltaview as dv
scene = dv.Scene()
scene.add(dv.geometry.torus())
with dv.Renderer(scene, size=(320, 180)) as renderer:
    renderer.render(dv.Camera(position=(0, 0, 4))).pixels
"""


def rows(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(MANY, 10 * FEW)
    few, many = bench.measure(_submitting, FEW), bench.measure(_submitting, count)
    for change in CHANGES:
        name = f"{change} changed"
        yield Row(f"{name}: submit, {FEW} objects", few.get(change), under=0.3)
        yield Row(f"{name}: submit, {count:,} objects", many.get(change), under=0.3)
        yield Row.quotient(f"{name}: time, many ÷ few", many.get(change), few.get(change), under=1.5)
        calls = f"{change} calls"
        yield Row(
            f"{name}: Vulkan calls, {count:,} objects",
            many.get(calls),
            unit="",
            under=1.5 * few.get(calls, 0),
        )

    edits = bench.measure(_editing, bench.scaled(BIG_VERTICES, 10_000))
    yield Row("partial edit: upload ÷ (2 × its bytes + 4 KiB), worst", edits.get("upload"), unit="×", under=1)
    for share in SHARES:
        name = f"partial edit: {100 * share:g}% of rows, scattered ÷ all"
        yield Row.quotient(name, edits.get(f"{share}"), edits.get("all"), under=1)

    yield Row.compare("new process to first frame", bench.measure(_starting), under=1500)


def _submitting(count: int) -> Figures:
    """The time of the edit and `submit`. Each object is one triangle, so that a software device keeps up."""
    origins, cell = shapes.field_grid(count)
    triangle = cell * np.eye(3, dtype=np.float32)
    scene = dv.Scene()
    meshes = [dv.Mesh(triangle, [[0, 1, 2]]) for _ in origins]
    objects = [
        scene.add(mesh, dv.shaders.Lambert(color=shapes.hue(n / count)), position=origins[n])
        for n, mesh in enumerate(meshes)
    ]
    camera = dv.Camera(position=FRONT)

    def move(frame: int) -> None:
        objects[frame % count].position = (0, 0, frame * 1e-3)

    def reshape(frame: int) -> None:
        meshes[frame % count].positions = triangle + frame * 1e-4

    with dv.Renderer(scene, size=SIZE, samples=1) as renderer:
        pending = renderer.submit(camera)

        def finish(frame: int) -> int:
            pending.result()
            return frame

        def submit(edit: Callable[[int], None], frame: int) -> None:
            nonlocal pending
            edit(frame)
            pending = renderer.submit(camera)

        for change, edit in zip(CHANGES, (lambda frame: None, move, reshape), strict=True):
            yield change, median_ms(partial(submit, edit), finish, least=15)
            yield f"{change} calls", pending.result().stats.vulkan_calls


def _editing(vertices: int) -> Figures:
    """Big's positions, edited behind the camera so that drawing it does not hide the cost of the update."""
    part = shapes.big(vertices)
    count = len(part.positions)
    mesh = dv.Mesh(part.positions, part.faces)
    scene = dv.Scene()
    scene.add(mesh, dv.shaders.Lambert())
    camera = dv.Camera(position=FRONT, target=(0, 0, 100))
    random = np.random.default_rng(0)

    with dv.Renderer(scene, size=SIZE, samples=1) as renderer:

        def edit(change: tuple[Any, Any]) -> int:
            ids, positions = change
            if ids is None:
                mesh.positions = positions
            else:
                mesh.edit(ids, position=positions)
            return sum(renderer.render(camera).stats.uploaded.values())

        def moved(ids: Any) -> tuple[Any, Any]:
            rows = part.positions if ids is None else part.positions[ids]
            return ids, rows + np.float32(random.uniform(0, 1e-3))

        def scattered(rows: int, frame: int = 0) -> tuple[Any, Any]:
            return moved(random.choice(count, rows, replace=False))

        renderer.render(camera)
        counts = {share: max(2, round(share * count)) for share in SHARES}
        changes = [scattered(rows) for rows in counts.values()]
        changes += [moved(np.arange(rows)) for rows in counts.values()]
        changes += [moved(np.linspace(0, count - 1, rows, dtype=int)) for rows in counts.values()]
        yield "upload", max(edit(change) / (2 * change[1].nbytes + UPLOAD_SLACK) for change in changes)
        yield "all", median_ms(edit, lambda frame: moved(None))
        for share, rows in counts.items():
            yield f"{share}", median_ms(edit, partial(scattered, rows))


def _starting() -> Figures:
    """The first process, which is not timed, fills the shader cache."""
    command = [sys.executable, "-P", "-c", FIRST_FRAME]
    yield "new process to first frame", median_ms(lambda frame: subprocess.run(command, check=True))
