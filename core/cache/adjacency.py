"""Sorting the places of tables by their vertices, on the device. See stages/fans.slang."""

from collections.abc import Iterator

import numpy as np

from deltaview.core.update.plan import AdjacencySorts
from deltaview.geometry.arrays import Array

_BLOCK, _RUN = 64, 8


def sort_steps(sorts: list[AdjacencySorts]) -> Iterator[tuple[Array, int]]:
    """For each step: a `Job` for each table, and the threads of them all."""
    fans, elements, vertices, places = map(np.concatenate, zip(*sorts, strict=True))
    blocks, runs = -(-vertices // _BLOCK), -(-places // _RUN)
    jobs = np.stack([0 * fans, 0 * fans, fans, elements, vertices, places], axis=1).astype(np.uint32)
    for step, threads in enumerate((vertices, runs, blocks, blocks, runs, vertices)):
        ends = threads.cumsum()
        jobs[1:, 0], jobs[:, 1] = ends[:-1], step
        yield jobs.copy(), int(ends[-1])
