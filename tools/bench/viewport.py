"""The live viewport: what it costs while idle, and what it adds to a frame.

The canvas has rendercanvas's real loop but no screen, so this runs without a display. The empty canvas has
the default 30 ticks a second, and an idle viewport takes 12.
"""

import operator
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import deltaview as dv
from deltaview.core.frame import Stats
from deltaview.tools.bench import Bench, Figures, Row, once_ms, scenes

FRAMES = 200
SETTLING_SECONDS = 3.5
CASES = {
    "status": "adds to a frame, orbiting",
    "keys": "adds to a frame, orbiting with the keys listed",
}
TREE_OBJECTS = 100_000


def rows(bench: Bench) -> Iterator[Row]:
    count, seconds = bench.scaled(scenes.FIELD_OBJECTS), 10 * max(bench.scale, 0.3)
    ours, empty = bench.measure(_idle, count, bench.size, seconds), bench.measure(_empty, seconds)
    yield Row("idle: frames drawn", ours.get("frames"), unit="frames", under=0)
    yield Row("idle: CPU time", ours.get("cpu"), {"empty canvas": empty.get("cpu")}, unit="ms/s", faster=1)
    added = bench.measure(_added, count, bench.size, bench.scaled(FRAMES, 40))
    for detail, name in CASES.items():
        yield Row.compare(detail, added, name=name, under=1)
    large = bench.measure(_large, bench.scaled(TREE_OBJECTS), bench.size)
    yield Row.compare("scroll", large, name="panel: scroll the tree", under=8)
    yield Row.compare("search", large, name="panel: a keystroke in the search", under=100)
    for verb in ("save", "load"):
        yield Row.compare(verb, large, name=f"{verb} a .dv file of these objects")


def _empty(seconds: float) -> Figures:
    canvas, loop = _looping_canvas((64, 64))
    yield "cpu", _watch(loop, lambda: True, lambda: 0, seconds)[0]
    canvas.close()


def _idle(count: int, size: tuple[int, int], seconds: float) -> Figures:
    canvas, loop = _looping_canvas(size)
    viewport, draws = dv.Viewport(_field(count), dv.Camera(scenes.FRONT), canvas, samples=1), list[object]()
    canvas.add_event_handler(draws.append, "before_draw")
    frames = viewport._session.frames
    cpu, drawn = _watch(
        loop, lambda: frames.count > 0 and not frames.improving, lambda: len(draws) + frames.count, seconds
    )
    yield from (("cpu", cpu), ("frames", drawn))


def _watch(
    loop: Any, settled: Callable[[], bool], count: Callable[[], int], seconds: float
) -> tuple[float, int]:
    """The process's milliseconds of CPU time a second, and the rise of `count`, once it has come to rest."""
    from rendercanvas.utils.asyncs import sleep

    readings: list[tuple[float, int]] = []

    async def read() -> None:
        while not settled():
            await sleep(0.1)
        for pause in (SETTLING_SECONDS, seconds):
            await sleep(pause)
            readings.append((time.process_time(), count()))
        loop.stop()

    loop.add_task(read)
    loop.run()
    (start, before), (end, after) = readings
    return 1000 * (end - start) / seconds, after - before


def _added(count: int, size: tuple[int, int], frames: int) -> Figures:
    """From a mouse event to the canvas, less a bare render and present; waits for the device left out."""
    from rendercanvas.offscreen import OffscreenRenderCanvas

    scene, camera = _field(count), dv.Camera(scenes.FRONT)
    viewport = dv.Viewport(scene, camera, "offscreen", size=size, samples=1, refine=False)
    renderer, canvas, drawn = dv.Renderer(scene, size, 1), OffscreenRenderCanvas(size=size), [Stats()]
    context = canvas.get_bitmap_context()

    def draw() -> None:
        frame = renderer.render(camera)
        drawn[0] = frame.stats
        context.set_bitmap(frame.pixels)

    canvas.request_draw(draw)
    viewport.update()
    viewport.widget.submit_event({"event_type": "pointer_down", "x": size[0] - 30, "y": 0, "button": 1})
    for detail in CASES:
        viewport.hud, ours, bare = detail, [], []
        for frame in range(frames):
            viewport.widget.submit_event(
                {"event_type": "pointer_move", "x": size[0] - 21 + frame % 20, "y": 0, "buttons": (1,)}
            )
            ours.append(once_ms(viewport.update) - viewport.stats.times["wait"])
            bare.append(once_ms(canvas.draw) - drawn[0].times["wait"])
        yield detail, median(map(operator.sub, ours, bare))


def _large(count: int, size: tuple[int, int]) -> Figures:
    """From an event on the panel to the canvas, in a scene of so many named objects."""
    scene, box, shader = dv.Scene(), dv.geometry.box(), dv.shaders.Lambert()
    for number in range(count):
        scene.add(box, shader, name=f"part {number}", position=(2 * (number % 300), 2 * (number // 300), 0))
    with dv.Viewport(scene, canvas="offscreen", size=size, samples=1, refine=False) as viewport:
        viewport.panel = True
        viewport.update()

        def answer_to(kind: str, **fields: object) -> float:
            viewport.widget.submit_event({"event_type": kind, **fields})
            return once_ms(viewport.update)

        yield "scroll", median(answer_to("wheel", x=150, y=200, dx=0, dy=100) for _ in range(40))
        for kind in ("pointer_down", "pointer_up"):
            answer_to(kind, x=150, y=117, button=1)
        assert viewport._session.panel.typing, "the search field has moved"
        yield "search", median(answer_to("char", data=letter) for letter in "part 12")
    with TemporaryDirectory() as folder:
        path = Path(folder, "scene.dv")
        yield "save", once_ms(lambda: dv.save(scene, path))
        yield "load", once_ms(lambda: dv.load(path))


def _field(count: int) -> dv.Scene:
    scene = dv.Scene()
    for part in scenes.field(count):
        scene.add(
            dv.Mesh(part.positions, part.faces), dv.shaders.Lambert(color=part.color), position=part.origin
        )
    return scene


def _looping_canvas(size: tuple[int, int]) -> tuple[Any, Any]:
    from rendercanvas.asyncio import loop
    from rendercanvas.offscreen import OffscreenRenderCanvas

    OffscreenRenderCanvas.select_loop(loop)
    return OffscreenRenderCanvas(size=size), loop
