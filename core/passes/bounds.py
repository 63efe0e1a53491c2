"""Measuring what is drawn, as it is posed on the device."""

from collections.abc import Callable, Iterable

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.passes.raster import ARITY, table_of
from deltaview.core.passes.tiles import clear
from deltaview.core.passes.workspace import Workspace
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import stage


def measure(
    workspace: Workspace, among: Iterable[Batch], exact: bool = False, each: bool = False
) -> Callable[[], Array]:
    """Gather the measuring of one box for these batches, or one for `each` of their rows.

    Returns what waits for the (2, 3, N) boxes in the world, which are NaN if empty. Unless `exact`, they are
    around the clusters' boxes.
    """
    batches = [batch for batch in among if batch.key.pipeline.primitive in ARITY and not batch.guide]
    if not batches:
        return lambda: np.full((2, 3, 1), np.nan)
    # Boxes are relative to a point that is near enough to all of them to keep their precision.
    high, low = workspace.cache.sync.records.translation(batches[0].first_slot)
    boxes, first = sum(batch.rows for batch in batches) if each else 1, 0
    box, commands = workspace.scratch.buffer("extent", 24 * boxes, slack=1.5), workspace.commands
    commands.barrier()
    clear(commands, box, 24 * boxes)
    commands.barrier()
    for batch in batches:
        commands.dispatch(
            stage("extent"),
            batch.clusters,
            batch.constants | {"EXACT": exact},
            box=box.address + 4 * first,
            boxes=boxes,
            high=high,
            low=low,
            batch=table_of(batch),
            arity=ARITY[batch.key.pipeline.primitive],
        )
        first += batch.rows * each
    results, memory = workspace.feedback.take(24 * boxes)
    commands.barrier()
    commands.copy(box, results, [(0, 0, results.size)])
    ticket = workspace.queue.upcoming

    def wait() -> Array:
        workspace.queue.wait(workspace.flush() if workspace.queue.upcoming == ticket else ticket)
        ordered = memory.view(np.uint32).reshape(2, 3, boxes)
        numbers = np.where(ordered >> 31, ordered & 0x7FFFFFFF, ~ordered).view(np.float32)  # zero gives NaN
        numbers[0] *= -1
        found: Array = numbers + (high.astype(float) + low)[:, None]
        return found

    return wait
