"""Sorting the places of large tables by their vertices, on the device. See stages/fans.slang."""

from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.resources import Buffer
from deltaview.core.update.plan import AdjacencySort
from deltaview.shaders.compiler import stage

_BLOCK = 64


def sort_adjacency(commands: Commands, heap: Buffer, sorts: list[AdjacencySort]) -> None:
    steps = []
    for sort in sorts:
        blocks = -(-sort.vertices // _BLOCK)
        commands.fill(heap, 4 * sort.fans, 4 * (2 * sort.vertices + 2 * blocks))
        steps.append((sort.places, blocks, blocks, sort.places, sort.vertices))
    for step, counts in enumerate(zip(*steps, strict=True)):
        commands.barrier()
        for sort, threads in zip(sorts, counts, strict=True):
            tables = {"fans": sort.fans, "elements": sort.elements, "vertices": sort.vertices}
            commands.declare("adjacency", writes=(sort,))
            commands.dispatch(stage("fans"), threads, step=step, threads=threads, **tables)
    commands.mark("adjacency")
