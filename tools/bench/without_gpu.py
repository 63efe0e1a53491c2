"""Big and an empty scene on lavapipe, beside VTK. Its targets are for a machine with no GPU."""

from collections.abc import Iterator

import deltaview as dv
from deltaview.tools.bench import Bench, Figures, Row, median_ms
from deltaview.tools.bench.peers.contest import Contest


def rows(bench: Bench) -> Iterator[Row]:
    for step, faster in (("orbit", 1.5), ("sculpt", 10)):
        yield from Contest.big(bench, step).rows(bench, "Big", ["vtk actors"], faster=faster)
    yield Row.compare("an empty scene whose background changes", bench.measure(empty, bench.size), under=8)


def empty(size: tuple[int, int]) -> Figures:
    scene, camera = dv.Scene(), dv.Camera()
    renderer = dv.Renderer(scene, size, samples=1)

    def draw(frame: int) -> None:
        scene.background = (frame % 100 / 100, 0.2, 0.3)
        renderer.render(camera)

    yield "an empty scene whose background changes", median_ms(draw)
