"""Exact translucency: 350,000 triangles beside VTK's depth peeling, and piles of faint points."""

from collections.abc import Iterator, Sequence
from math import pi

import numpy as np

import deltaview as dv
from deltaview.tools.bench import Bench, Figures, Row, median_ms
from deltaview.tools.bench.peers import Look
from deltaview.tools.bench.peers.contest import Contest
from deltaview.tools.bench.scenes import Part, scripts, shapes

TRIANGLES = 350_000
PILES = {"10,000 points in a few pixels": (10_000, 200, 3), "100,000 points, 20 units away": (100_000, 20, 5)}
"""How many fill a unit cube, its distance, and the target."""


def rows(bench: Bench) -> Iterator[Row]:
    triangles = bench.scaled(TRIANGLES, 5000)
    contest = Contest(scripts.shells, triangles, ["orbit"], Look.TRANSLUCENT)
    yield from contest.rows(bench, "shells", ["vtk actors"], faster=2)
    yield Row(
        "shells: mean depth complexity", depth_complexity(shapes.shells(triangles)), unit="layers", over=8
    )
    for name, (count, distance, target) in PILES.items():
        yield Row.compare(
            "orbit", bench.measure(pile, bench.scaled(count, 200), distance), name=name, under=target
        )


def pile(count: int, distance: float) -> Figures:
    scene = dv.Scene()
    scene.add(dv.Points(np.random.default_rng(0).random((count, 3)) - 0.5), dv.shaders.PBR(opacity=0.05))
    renderer = dv.Renderer(scene, (640, 480))
    yield (
        "orbit",
        median_ms(renderer.render, lambda frame: dv.Camera(np.multiply(shapes.eye(frame), distance / 4))),
    )


def depth_complexity(parts: Sequence[Part]) -> float:
    """Seen along the z axis: the area of all triangles over that of the ring which they cover."""
    corners = np.concatenate([part.positions[part.faces] for part in parts])
    areas = np.abs(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2]) / 2
    reach = np.hypot(corners[..., 0], corners[..., 1])
    return float(areas.sum() / (pi * (reach.max() ** 2 - reach.min() ** 2)))
