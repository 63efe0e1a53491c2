"""Measuring what is drawn, as it is posed on the device."""

from collections.abc import Callable

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.passes.raster import ARITY
from deltaview.core.passes.tiles import clear
from deltaview.core.passes.workspace import Workspace
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import stage

_LEAST_BYTES = 4096
"""Results are rounded up, so that one buffer serves most edits."""


def is_measured(batch: Batch) -> bool:
    return batch.key.pipeline.primitive in ARITY and not batch.guide


def measure_items(
    workspace: Workspace, items: list[tuple[Batch, Array, Array]], boxes: int, exact: bool
) -> Callable[[], Array]:
    """Gather the measuring of `items`: each a batch, places in its draw order, and the box that each joins.

    Returns what waits for the (`boxes`, 6) boxes about their objects' origins: the greatest of -x, -y, -z, x,
    y and z, or NaN.
    """
    tables, threads = [], []  # of `Job` in stages/extent.slang
    for batch, orders, indices in items:
        words, clusters = batch.clusters_of(orders)
        tables.append(np.column_stack([clusters.cumsum() - clusters, words, indices]).astype(np.uint32))
        threads.append(int(clusters.sum()))
    jobs = workspace.scratch.buffer("extent jobs", sum(table.nbytes for table in tables), slack=1.5)
    workspace.upload(jobs, np.concatenate(tables).tobytes())
    box, address = workspace.scratch.buffer("extent", 24 * boxes, slack=1.5), jobs.address
    commands = workspace.commands
    clear(commands, box, 24 * boxes)
    commands.barrier()
    for (batch, _, _), table, count in zip(items, tables, threads, strict=True):
        commands.dispatch(
            stage("extent"),
            count,
            batch.constants | {"EXACT": exact},
            box=box.address,
            boxes=boxes,
            jobs=address,
            jobCount=len(table),
            arity=ARITY[batch.key.pipeline.primitive],
        )
        address += table.nbytes
    results, memory = workspace.feedback.take(max(1 << (24 * boxes).bit_length(), _LEAST_BYTES))
    commands.barrier()
    commands.copy(box, results, [(0, 0, 24 * boxes)])
    ticket = workspace.queue.upcoming

    def wait() -> Array:
        workspace.queue.wait(workspace.flush() if workspace.queue.upcoming == ticket else ticket)
        # `grow` of boxes.slang stores floats as integers of the same order. A word left at 0 becomes NaN.
        ordered = memory[: 24 * boxes].view(np.uint32)
        return np.where(ordered >> 31, ordered & 0x7FFFFFFF, ~ordered).view(np.float32).reshape(6, boxes).T

    return wait
