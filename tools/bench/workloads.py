"""The main workloads, from the edit to pixels in a NumPy array, with Lambert shading and no MSAA."""

from collections.abc import Iterator

from deltaview.tools.bench import Bench, Row
from deltaview.tools.bench.peers.contest import Contest, same_scene

TARGETS = {
    "build": 6,
    "orbit": 30,
    "move 1%": 30,
    "move all, listed": 20,
    "move all": 25,
    "churn": 5,
    "deform": 6,
    "sculpt": 25,
}
"""Times faster than the best peer. With the raster pipeline alone, figures are shown but have no target."""
MERGED = "datoviz merged"


def rows(bench: Bench) -> Iterator[Row]:
    contests = {
        "Field": Contest.field(bench, "build", "orbit", "move 1%", "move all, listed", "move all", "churn"),
        "Big, deformed": Contest.big(bench, "deform"),
        "Big, sculpted": Contest.big(bench, "sculpt"),
    }
    raster_rows: list[Row] = []
    automatic_rows: list[Row] = []
    checks: list[Row] = []
    for name, contest in contests.items():
        raster, automatic = contest.measure(bench, "deltaview raster"), contest.measure(bench)
        peers = contest.measure_peers(bench)
        checks += same_scene(name, automatic, {"raster": raster, **peers})
        for step in contest.steps:
            rivals, note = dict(peers), ""
            # Merging by hand builds no objects, so its time is shown but is not the one to beat.
            if step == "build" and step in (merged := rivals.pop(MERGED, {})):
                note = f"{MERGED}: {merged[step]:,.0f}"
            raster_rows.append(Row.compare(step, raster, rivals, name=f"raster: {step}", note=note))
            automatic_rows.append(
                Row.compare(step, automatic, rivals, name=f"auto: {step}", faster=TARGETS[step], note=note)
            )
    yield from raster_rows + automatic_rows + checks
