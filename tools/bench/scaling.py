"""How the time and memory of Field and Big follow their size and variety."""

import gc
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace

from deltaview.tools.bench import Bench, Figures, Row
from deltaview.tools.bench.peers import Look
from deltaview.tools.bench.peers.contest import Contest
from deltaview.tools.bench.scenes import FRONT, Part, scripts, shapes

GROWTH = 10
MOST_COST = 12
OBJECT_BYTES = 1000
HELD_ONCE = 1.25
"""As a multiple of its arrays: a second copy of the positions alone would make it 1.33."""


def rows(bench: Bench) -> Iterator[Row]:
    field, big = Contest.field(bench, "build", "orbit", "move all"), Contest.big(bench, "build", "deform")
    times, memory = {}, {}
    for name, contest, parts in (("Field", field, shapes.field), ("Big", big, _big)):
        larger = replace(contest, count=GROWTH * contest.count)
        times[name], more_times = contest.measure(bench), larger.measure(bench)
        memory[name], more_memory = (bench.measure(_memory, parts, c.count) for c in (contest, larger))
        small, large = times[name] | memory[name], more_times | more_memory
        for key in (*contest.steps, "host memory", "device memory"):
            yield Row.quotient(f"{GROWTH} × {name}: {key}", large.get(key), small.get(key), under=MOST_COST)

    unrelated = Contest(scripts.unrelated_field, field.count, ["build"]).measure(bench)
    yield Row.quotient(
        "Field, no shared topology: build", unrelated.get("build"), times["Field"].get("build"), under=2
    )
    yield Row(
        "Field: host memory of an object", memory["Field"].get("overhead"), unit="bytes", under=OBJECT_BYTES
    )
    held, arrays = memory["Big"].get("host memory"), memory["Big"].get("arrays")
    yield Row.quotient("Big: host memory over its arrays", held, arrays, under=HELD_ONCE)


def _big(vertices: int) -> list[Part]:
    return [shapes.big(vertices)]


def _memory(make_parts: Callable[[int], list[Part]], count: int) -> Figures:
    """In MB. Host memory is what Python and NumPy hold, without a software driver's device memory."""
    from deltaview.tools.bench.peers.ours import AutomaticStage

    parts = make_parts(count)
    stage = AutomaticStage((64, 64), Look.PLAIN)
    stage.look_from(FRONT)
    stage.show(shapes.field(1, seed=1))
    stage.warm_up()  # or the compute rasteriser's modules would count as the objects' memory
    tracemalloc.start()
    stage.show(parts)
    stage.draw()
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    arrays = sum(part.positions.nbytes for part in parts) + parts[0].faces.nbytes  # All have the same faces.
    yield "host memory", held / 1e6
    yield "arrays", arrays / 1e6
    yield "overhead", (held - arrays) / len(parts)
    yield "device memory", stage.renderer.gpu_bytes / 1e6
