"""Carrying out a plan's uploads and dispatches. Vulkan calls follow the kinds of work, not the objects.

Everything goes through one staging buffer. Long runs of words are copied into place. Scattered rows, and
short runs where there are many, are moved by a kernel, since a copy costs a GPU a microsecond a region.
Last comes a work area of jobs and row lists, which is copied into the heap for the kernels to read.
"""

import functools
from typing import NamedTuple

import numpy as np

from deltaview.core.cache.adjacency import sort_adjacency
from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.resources import Buffer
from deltaview.core.gpu.staging import Staging, concatenate_into
from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import Dispatch, Plan, Scatter
from deltaview.core.update.stream_graph import ABSENT, StreamNode
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import Module, stage
from deltaview.shaders.kernel import kernel_constants, kernel_module

_SHORT_WORDS = 16384
_FEW_RUNS = 8
_LONG_LIST = 4096


class _Kernel(NamedTuple):
    """`jobs` has a row for each, which starts with its first thread and its row list, if it has one."""

    level: int
    label: str
    module: Module
    constants: dict[str, int]
    jobs: Array
    threads: int
    lists: list[tuple[int, int, Array]]
    """A job, a column, and an array whose address goes there."""
    lanes: int = 1
    node: StreamNode | None = None
    """The stream that it derives."""


class RowLists:
    """The long row lists of the last dispatches. Every frame of a drag has the very same, and sends none."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[Array, int]] = {}  # by identity, with its first word

    @property
    def words(self) -> int:
        return sum(rows.size for rows, _ in self._kept.values())

    def place(self, kernels: list[_Kernel], heap: Heap) -> list[tuple[int, Array]]:
        """Take the long lists out of `kernels`, and return the writes of those that are new."""
        before, self._kept, writes = self._kept, {}, []
        for kernel in kernels:
            for job, column, rows in kernel.lists:
                if rows.size >= _LONG_LIST:
                    kept = self._kept.get(id(rows)) or before.pop(id(rows), None)
                    if kept is None:
                        kept = rows, heap.allocate(rows.size)
                        writes.append((kept[1], rows))
                    self._kept[id(rows)], kernel.jobs[job, column] = kept, kept[1]
            kernel.lists[:] = [entry for entry in kernel.lists if entry[2].size < _LONG_LIST]
        for rows, word in before.values():
            heap.free(word, rows.size)
        return writes


class Transfer:
    """Made before the heap's buffer is sized, since its work area is in the heap too."""

    def __init__(self, plan: Plan, heap: Heap, row_lists: RowLists) -> None:
        deriving = [_derive_kernel(dispatch, plan) for dispatch in plan.dispatches]
        writes = plan.writes + row_lists.place(deriving, heap) if deriving else plan.writes
        self._sorts = plan.sorts
        self._arrays = [array for _, array in writes]
        self._runs: list[list[int]] = []
        """Each is a word of staging, a word of the heap and a count."""
        self._words, end = 0, -1
        for word, array in writes:
            size = array.size
            if word == end:
                self._runs[-1][2] += size
            else:
                self._runs.append([self._words, word, size])
            self._words, end = self._words + size, word + size
        short = [run for run in self._runs if run[2] < _SHORT_WORDS] if len(self._runs) > _FEW_RUNS else []
        if short:
            self._runs = [run for run in self._runs if run[2] >= _SHORT_WORDS]
        self._kernels = [self._scatter_kernel(short, plan.scatters)] if short or plan.scatters else []
        self._kernels += deriving
        self._job_words = self._add_work_area(heap)

    def record(self, commands: Commands, staging: Staging, heap: Buffer) -> int:
        """Returns the bytes that go through staging."""
        if self._words:
            buffer, memory = staging.take(4 * self._words, self._arrays)
            concatenate_into(memory, self._arrays)
            commands.copy(buffer, heap, np.array(self._runs, np.uint64) * 4)
            commands.mark("upload")
        if self._sorts:
            sort_adjacency(commands, heap, self._sorts)
        level = None
        for kernel, word in zip(self._kernels, self._job_words, strict=True):
            if kernel.level != level:
                commands.barrier()
                level = kernel.level
            count, words = kernel.jobs.shape
            arguments = {"jobs": word, "jobCount": count, "jobWords": words, "threadCount": kernel.threads}
            if level < 0:
                arguments["staging"] = buffer.address
            if kernel.node:
                commands.declare("derivation", reads=kernel.node.needs, writes=(kernel.node,))
            commands.dispatch(kernel.module, kernel.threads * kernel.lanes, kernel.constants, **arguments)
            commands.mark(kernel.label)
        return 4 * self._words

    def _scatter_kernel(self, runs: list[list[int]], scatters: list[Scatter]) -> _Kernel:
        """See `Job` in stages/scatter.slang."""
        jobs: list[int] = []
        lists, threads = [], 0
        for source, word, size in runs:
            jobs += threads, 0, word, source, 1
            threads += size
        for word, rows, values in scatters:
            lists.append((len(jobs) // 5, 1, rows))
            jobs += threads, 0, word, self._words, values.size // len(rows)
            self._arrays.append(values)
            threads, self._words = threads + values.size, self._words + values.size
        return _Kernel(
            -1, "scatter", stage("scatter"), {}, np.array(jobs, np.uint32).reshape(-1, 5), threads, lists
        )

    def _add_work_area(self, heap: Heap) -> list[int]:
        """Returns where each kernel's jobs are."""
        arrays = [
            array for kernel in self._kernels for array in (*[a for _, _, a in kernel.lists], kernel.jobs)
        ]
        if not arrays:
            return []
        words = sum([array.size for array in arrays])
        rounded = 1 << (words - 1).bit_length()  # so that the next frame's can take its place
        at = heap.allocate(rounded)
        heap.free(at, rounded)
        self._runs.append([self._words, at, words])
        self._arrays += arrays
        self._words += words
        job_words = []
        for kernel in self._kernels:
            for job, column, array in kernel.lists:
                kernel.jobs[job, column] = at
                at += array.size
            job_words.append(at)
            at += kernel.jobs.size
        return job_words


def _derive_kernel(dispatch: Dispatch, plan: Plan) -> _Kernel:
    """See `Job` in stages/derive.slang. Jobs are columns of the shapes' cells."""
    node, partial = dispatch.node, dispatch.partial
    shapes = [shape for shape, _ in partial] + dispatch.whole
    width = 2 * len(shapes[0].signature.nodes) + 2
    cells = b"".join([shape.cells for shape in shapes])
    if len(cells) != 4 * width * len(shapes):
        for shape in shapes:
            shape.pad()
        cells = b"".join([shape.cells for shape in shapes])
    module, constants, columns = _recipe_for_jobs(node)
    jobs = np.frombuffer(cells, np.uint32).reshape(-1, width).take(columns, axis=1)
    for i, (_, rows) in enumerate(partial):
        jobs[i, 0] = len(rows)
    if len(jobs) == 1:
        threads, jobs[0, 0] = jobs.item(0), 0
    else:
        ends = jobs[:, 0].cumsum()
        threads, jobs[:, 0] = int(ends[-1]), ends - jobs[:, 0]
    if threads:
        plan.computed[node.label] += threads
    lists = [(i, 1, rows.astype(np.int32, copy=False)) for i, (_, rows) in enumerate(partial)]
    lanes = node.rule.lanes if node.rule else 1
    return _Kernel(node.level, node.label, module, constants, jobs, threads, lists, lanes, node)


@functools.lru_cache(maxsize=1024)
def _recipe_for_jobs(node: StreamNode) -> tuple[Module, dict[str, int], Array]:
    assert node.rule is not None
    needs = [need.cell if need else ABSENT for need in node.needs]
    columns = [node.cell + 1, ABSENT, node.cell, *(cell + part for cell in needs for part in (0, 1))]
    constants = kernel_constants(
        node.rule, node.layout, [need.layout if need else None for need in node.needs]
    )
    return kernel_module(node.rule), constants, np.array(columns)
