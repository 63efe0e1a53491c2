"""Measuring what is drawn, as it is posed on the device."""

from collections.abc import Callable, Iterable

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.gpu.resources import Buffer
from deltaview.core.passes.raster import ARITY, table_of
from deltaview.core.passes.tiles import clear
from deltaview.core.passes.workspace import Workspace
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import stage


def is_measured(batch: Batch) -> bool:
    return batch.key.pipeline.primitive in ARITY and not batch.guide


def measure(workspace: Workspace, among: Iterable[Batch], each: bool = False) -> Callable[[], Array]:
    """Gather the measuring of one box around these batches' clusters, or one for `each` of their rows.

    Returns what waits for the (2, 3, N) boxes in the world, which are NaN if empty.
    """
    batches = list(filter(is_measured, among))
    if not batches:
        return lambda: np.full((2, 3, 1), np.nan)
    # Boxes are relative to a point that is near enough to all of them to keep their precision.
    high, low = workspace.cache.sync.records.translation(batches[0].first_slot)
    boxes, first = sum(batch.rows for batch in batches) if each else 1, 0
    box, commands = _empty_boxes(workspace, boxes), workspace.commands
    for batch in batches:
        commands.dispatch(
            stage("extent"),
            batch.clusters,
            batch.constants,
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
        numbers = _numbers(memory).reshape(2, 3, boxes)
        numbers[0] *= -1
        found: Array = numbers + (high.astype(float) + low)[:, None]
        return found

    return wait


def measure_items(
    workspace: Workspace, items: list[tuple[Batch, Array, Array]], boxes: int, exact: bool
) -> Array:
    """(`boxes`, 6) boxes about their objects' zeros: the greatest of -x, -y, -z, x, y and z, or NaN.

    Each of `items` has places in a batch's draw order, and the box that each belongs to. The host waits.
    """
    tables, threads = [], []  # of `Job` in stages/extent.slang
    for batch, orders, indices in items:
        words, clusters = batch.clusters_of(orders)
        tables.append(np.column_stack([clusters.cumsum() - clusters, words, indices]).astype(np.uint32))
        threads.append(int(clusters.sum()))
    jobs = workspace.scratch.buffer("extent jobs", sum(table.nbytes for table in tables), slack=1.5)
    workspace.upload(jobs, np.concatenate(tables).tobytes())
    box, address = _empty_boxes(workspace, boxes), jobs.address
    for (batch, _, _), table, count in zip(items, tables, threads, strict=True):
        workspace.commands.dispatch(
            stage("extent", "listed"),
            count,
            batch.constants | {"EXACT": exact},
            box=box.address,
            boxes=boxes,
            jobs=address,
            jobCount=len(table),
            arity=ARITY[batch.key.pipeline.primitive],
        )
        address += table.nbytes
    return _numbers(workspace.read(box, [(0, 24 * boxes)])).reshape(6, boxes).T


def _empty_boxes(workspace: Workspace, boxes: int) -> Buffer:
    box, commands = workspace.scratch.buffer("extent", 24 * boxes, slack=1.5), workspace.commands
    commands.barrier()
    clear(commands, box, 24 * boxes)
    commands.barrier()
    return box


def _numbers(memory: Array) -> Array:
    """From the bytes that `grow` of stages/boxes.slang leaves. What it has not touched gives NaN."""
    ordered = memory.view(np.uint32)
    return np.where(ordered >> 31, ordered & 0x7FFFFFFF, ~ordered).view(np.float32)
