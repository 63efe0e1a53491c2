"""Workloads as scripts that any renderer's stage can play: a scene to build, then edits to repeat.

An edit maps a frame's number to an action. Making the action, with all its arrays, is not timed. Some
renderers keep the arrays of the parts that they are shown and write to them, so edits start from copies.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from math import isqrt, pi, tau

import numpy as np

from deltaview.tools.bench.peers import Stage
from deltaview.tools.bench.scenes import shapes
from deltaview.tools.bench.scenes.shapes import SMALL_SIDE, Array, Part

Action = Callable[[Stage], None]
Edit = Callable[[int], Action]

PATCH_SIDE = 32
CYCLE = 4
"""Edits that replace large arrays go round this many sets of them, so that frames follow without a pause."""


@dataclass(frozen=True, slots=True)
class Script:
    build: Action
    edits: Mapping[str, Edit]
    warm_up: Action
    """Shows a tiny scene of the same kind, so that `build` does not pay for compiling shaders."""


def orbit(frame: int) -> Action:
    eye = shapes.eye(frame)
    return lambda stage: stage.look_from(eye)


def _showing(parts: list[Part], edits: Mapping[str, Edit]) -> Script:
    tiny = shapes.field(1, seed=1)
    return Script(lambda stage: stage.show(parts), edits, lambda stage: stage.show(tiny))


def _cycled(edit: Edit) -> Edit:
    remembered = cache(edit)
    return lambda frame: remembered(frame % CYCLE)


def field(count: int) -> Script:
    parts = shapes.field(count)
    homes, cell = shapes.field_grid(count)
    rest = np.stack([part.positions for part in parts])

    def few(frame: int, stream: int) -> Array:
        return np.random.default_rng([frame, stream]).choice(count, max(1, count // 100), replace=False)

    def near(slots: Array | slice, frame: int, stream: int) -> Array:
        offsets = np.random.default_rng([frame, stream]).uniform(-0.4, 0.4, homes[slots].shape)
        return shapes.translations(homes[slots] + cell * offsets)

    def move(frame: int) -> Action:
        slots = few(frame, 1)
        matrices = near(slots, frame, 2)
        return lambda stage: stage.move(slots.tolist(), matrices)

    def move_each(frame: int) -> Action:
        slots = few(frame, 3)
        matrices = near(slots, frame, 4)
        return lambda stage: stage.move_each(slots.tolist(), matrices)

    def move_all(frame: int) -> Action:
        matrices = near(slice(None), frame, 5)
        return lambda stage: stage.move_all(matrices)

    def move_listed(frame: int) -> Action:
        matrices = near(slice(None), frame, 7)
        return lambda stage: stage.move(range(count), matrices)

    def churn(frame: int) -> Action:
        slots = few(frame, 6)
        new = shapes.small_tori(homes[slots], cell, seed=frame + 1)
        return lambda stage: stage.replace(slots.tolist(), new)

    def deform_all(frame: int) -> Action:
        positions = rest * np.array([1, 0.6 + 0.1 * frame, 1], np.float32)
        normals = shapes.grid_normals(positions.reshape(count, SMALL_SIDE, SMALL_SIDE, 3)).reshape(rest.shape)
        return lambda stage: stage.deform(positions, normals)

    edits = {"orbit": orbit, "move 1%": move, "move all": _cycled(move_all), "churn": churn}
    return _showing(
        parts,
        edits
        | {
            "move all, listed": _cycled(move_listed),
            "move each": move_each,
            "deform all": _cycled(deform_all),
        },
    )


def unrelated_field(count: int) -> Script:
    """Field with each torus's vertices in an order of its own, so that no two share a topology."""
    random = np.random.default_rng(0)

    def shuffled(part: Part) -> Part:
        order = random.permutation(len(part.positions))
        faces = np.argsort(order).astype(np.uint32)[part.faces]
        return replace(part, positions=part.positions[order], normals=part.normals[order], faces=faces)

    return _showing([shuffled(part) for part in shapes.field(count)], {})


def big(vertices: int) -> Script:
    part = shapes.big(vertices)
    side = isqrt(len(part.positions))
    rest, outward = part.positions.copy(), part.normals.copy()

    def deform(frame: int) -> Action:
        wave = np.sin(6 * np.linspace(0, tau, side, endpoint=False) + tau * frame / CYCLE)
        grid = shapes.torus_grid(side, side, 1.0, 0.4 + 0.04 * wave[:, None])
        positions, normals = grid.reshape(1, -1, 3), shapes.grid_normals(grid).reshape(1, -1, 3)
        return lambda stage: stage.deform(positions, normals)

    def sculpt(frame: int) -> Action:
        # The patch starts on the outline, where a picture shows it. Its margin gives it the right normals.
        width = min(PATCH_SIDE, side // 2)
        steps = np.arange(-1, width + 1)
        rows, columns = (steps + 37 * frame) % side, (steps - width // 2 + 11 * frame) % side
        ids = rows[:, None] * side + columns
        swell = np.sin(pi * np.clip(steps / (width - 1), 0, 1), dtype=np.float32) ** 2
        grid = rest[ids] + outward[ids] * (0.08 * swell[:, None] * swell)[..., None]
        positions, normals = (array[1:-1, 1:-1].reshape(-1, 3) for array in (grid, shapes.grid_normals(grid)))
        inner = ids[1:-1, 1:-1].ravel()
        return lambda stage: stage.sculpt(inner, positions, normals)

    return _showing([part], {"orbit": orbit, "deform": _cycled(deform), "sculpt": sculpt})


def shells(triangles: int) -> Script:
    return _showing(shapes.shells(triangles), {"orbit": orbit})


def slabs(count: int) -> Script:
    """A few coarse tori whose triangles each cover thousands of pixels."""
    parts = [replace(shapes.torus(6, 4, 0.3 + n / count), color=shapes.hue(n / count)) for n in range(count)]
    return _showing(parts, {"orbit": orbit})


def remeshing(vertices: int) -> Script:
    """One mesh whose counts and faces are new in every frame, so that no topology is seen twice."""
    side = max(isqrt(vertices), 24)

    def remesh(frame: int) -> Action:
        part = shapes.torus(side + frame % 16, side - frame // 16, minor=0.3 + 0.02 * (frame % CYCLE))
        return lambda stage: stage.remesh(part)

    return _showing([shapes.torus(side - 1, side)], {"remesh": remesh})


def textured(count: int, texels: int = 128) -> Script:
    """Field's tori, each with a chequered image of its own."""
    parts = shapes.field(count)
    row, column = np.indices((texels, texels)) * 4 // texels
    shade = np.where((row + column) % 2, 255, 160)[..., None]
    images = [np.dstack([shade * part.color, np.full_like(shade, 255)]).astype(np.uint8) for part in parts]
    uv = (np.indices((SMALL_SIDE, SMALL_SIDE)).reshape(2, -1).T / SMALL_SIDE).astype(np.float32, order="C")
    return Script(
        lambda stage: stage.show_textured(parts, uv, images),
        {"orbit": orbit},
        lambda stage: stage.show_textured(parts[:1], uv, [255 - images[0]]),
    )


def cloud(count: int) -> Script:
    """Points on a torus; an edit replaces the next 1% of them, as a spinning sensor would."""
    rows = max(100, isqrt(count) // 100 * 100)
    points = shapes.torus_grid(rows, count // rows, 1.0, 0.4).reshape(-1, 3)
    if spare := count - len(points):
        points = np.concatenate([points, points[-spare:]])
    sector = count // 100

    def sweep(frame: int) -> Action:
        start = frame % 100 * sector
        positions = points[start : start + sector] * np.float32(1.15 - 0.05 * (frame // 100))
        return lambda stage: stage.edit_points(start, positions)

    color = shapes.hue(0.5)
    return Script(
        lambda stage: stage.show_points(points, color),
        {"sweep": sweep},
        lambda stage: stage.show_points(points[:8], color),
    )


def swarm(count: int) -> Script:
    """Copies of one mesh of 18 triangles on Field's grid."""
    homes, cell = shapes.field_grid(count)
    part = shapes.torus(3, 3, 0.4 * cell, 0.3 * cell)

    def move(frame: int) -> Action:
        origins = homes.copy()
        origins[:, 1] += 0.1 * np.sin(4 * homes[:, 0] + tau * frame / CYCLE)
        return lambda stage: stage.move_instances(origins)

    return Script(
        lambda stage: stage.show_instances(part, homes),
        {"orbit": orbit, "move all": _cycled(move)},
        lambda stage: stage.show_instances(part, homes[:2]),
    )


def chain(depth: int) -> Script:
    """A Field in which each torus is the child of the one before; an edit moves the root."""
    homes, cell = shapes.field_grid(depth)
    parts = shapes.small_tori(np.diff(homes, axis=0, prepend=0), cell, seed=0)

    def move_root(frame: int) -> Action:
        matrices = shapes.translations(homes[:1] + np.array([0.05 * np.cos(frame), 0.05 * np.sin(frame), 0]))
        return lambda stage: stage.move_each([0], matrices)

    return Script(
        lambda stage: stage.show_chain(parts),
        {"move root": move_root},
        lambda stage: stage.show_chain(parts[:2]),
    )
