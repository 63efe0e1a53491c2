"""10,000 quads, each with its own 64 × 64 texture, under default settings."""

from collections.abc import Iterator
from statistics import median

import numpy as np

from deltaview.tools.bench import Bench, Figures, Row, median_ms, once_ms
from deltaview.tools.bench.scenes import shapes

QUADS, TEXELS = 10_000, 64
_BUILDS = 3
_CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], np.float32)
_UV = np.array([(0, 1), (1, 1), (1, 0), (0, 0)], np.float32)
_FACES = np.array([(0, 1, 2), (0, 2, 3)], np.int32)


def rows(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(QUADS, 9)
    figures = bench.measure(_quads, count, bench.size)
    for key, target in (("build", 600), ("orbit", 1), ("add one more", 1.5)):
        yield Row.compare(key, figures, name=f"{count:,} textured quads: {key}", under=target)


def _quads(count: int, size: tuple[int, int]) -> Figures:
    import deltaview as dv

    origins, cell = shapes.field_grid(count)
    corners = _CORNERS * np.float32(0.45 * cell)
    images = np.random.default_rng(0).integers(0, 256, (count, TEXELS, TEXELS, 3), np.uint8)
    cameras = [dv.Camera(position=shapes.eye(frame), fov=shapes.FOV) for frame in range(64)]

    def add(renderer: dv.Renderer, numbers: range) -> None:
        for i in numbers:
            quad, shader = dv.Mesh(corners, _FACES, uv=_UV), dv.shaders.PBR(color_map=images[i % count])
            renderer.scene.add(quad, shader, position=origins[i % count])
        renderer.render(cameras[0])

    def build(quads: int) -> tuple[dv.Renderer, float]:
        renderer = dv.Renderer(dv.Scene(), size)
        renderer.render(cameras[0])
        return renderer, once_ms(lambda: add(renderer, range(quads)))

    times = []
    for _ in range(1 + _BUILDS):  # the first also compiles
        renderer, time = build(count)
        times.append(time)
        if len(times) <= _BUILDS:
            renderer.close()
    yield "build", median(times[1:])
    yield "orbit", median_ms(lambda frame: renderer.render(cameras[frame % len(cameras)]))
    yield "add one more", median_ms(lambda frame: add(renderer, range(frame, frame + 1)))
    renderer.close()
