"""Carrying out a plan's uploads and dispatches. Vulkan calls follow the kinds of work, not the objects.

All but large arrays go through one staging buffer. Long runs of words are copied into place. Scattered rows,
and short runs where there are many, are moved by a kernel, since a copy costs a GPU a microsecond a region.
Last comes a work area of jobs and row lists, which is copied into the heap for the kernels to read.
"""

from typing import NamedTuple

import numpy as np

from deltaview.core.cache.adjacency import sort_steps
from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.host_imports import is_worth_importing
from deltaview.core.gpu.resources import Buffer
from deltaview.core.gpu.staging import PIECE, Staging, concatenate_into
from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import Dispatch, Plan, Write
from deltaview.core.update.stream_graph import StreamNode
from deltaview.geometry.arrays import Array
from deltaview.shaders.compiler import Module, stage

_SHORT_WORDS = 16384
_FEW_RUNS = 8
_LONG_LIST = 4096
_SCATTER = -1
"""The scatter kernel's `level`. The steps of sorts count down from it, and derived streams up from 0."""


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

    def place(self, kernels: list[_Kernel], heap: Heap) -> list[Write]:
        """Take the long lists out of `kernels`, and return the writes of those that are new."""
        before, self._kept, writes = self._kept, {}, []
        for kernel in kernels:
            for job, column, rows in kernel.lists:
                if rows.size >= _LONG_LIST:
                    kept = self._kept.get(id(rows)) or before.pop(id(rows), None)
                    if kept is None:
                        kept = rows, heap.allocate(rows.size)
                        writes.append(Write(kept[1], rows.size, (rows,)))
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
        self._plan, self._sent_first = plan, list[Write]()
        if 4 * sum([write.words for write in writes]) > PIECE:
            self._sent_first, writes = writes, []
        elif large := [write for write in writes if is_worth_importing(write.arrays)]:
            self._sent_first, writes = large, [w for w in writes if not is_worth_importing(w.arrays)]
        self._arrays = [array for write in writes for array in write.arrays]
        self._runs: list[list[int]] = []
        """Each is a word of staging, a word of the heap and a count."""
        self._words, end = 0, -1
        for word, size, _ in writes:
            if word == end:
                self._runs[-1][2] += size
            else:
                self._runs.append([self._words, word, size])
            self._words, end = self._words + size, word + size
        short = [run for run in self._runs if run[2] < _SHORT_WORDS] if len(self._runs) > _FEW_RUNS else []
        if short:
            self._runs = [run for run in self._runs if run[2] >= _SHORT_WORDS]
        self._kernels = [self._scatter_kernel(short)] if short or plan.scatters or plan.short_writes else []
        for step, (jobs, threads) in enumerate(sort_steps(plan.sorts), 1) if plan.sorts else ():
            self._kernels.append(_Kernel(_SCATTER - step, "adjacency", stage("fans"), {}, jobs, threads, []))
        self._kernels += deriving
        self._job_words = self._add_work_area(heap)

    def record(self, commands: Commands, staging: Staging, heap: Buffer) -> int:
        """Returns the bytes that it sends."""
        self._move(commands, heap)
        if self._sent_first:
            staging.send(commands, heap, [(4 * word, arrays) for word, _, arrays in self._sent_first])
        if self._words:
            buffer, memory = staging.take(4 * self._words, self._arrays)
            staged = concatenate_into(memory, self._arrays)
            assert staged == 4 * self._words, "every number of an upload must have 32 bits"
            commands.copy(buffer, heap, np.array(self._runs, np.uint64) * 4)
            commands.mark("upload")
        level = None
        for kernel, word in zip(self._kernels, self._job_words, strict=True):
            if kernel.level != level:
                commands.barrier()
                level = kernel.level
            count, words = kernel.jobs.shape
            arguments = {"jobs": word, "jobCount": count, "jobWords": words, "threadCount": kernel.threads}
            if level == _SCATTER:
                arguments["staging"] = buffer.address
            if kernel.node:
                commands.declare("derivation", reads=kernel.node.needs, writes=(kernel.node,))
            commands.dispatch(kernel.module, kernel.threads * kernel.lanes, kernel.constants, **arguments)
            commands.mark(kernel.label)
        return 4 * (self._words + sum([write.words for write in self._sent_first]))

    def _move(self, commands: Commands, heap: Buffer) -> None:
        if self._plan.moves:
            commands.copy(heap, heap, np.array(self._plan.moves, np.uint64) * 4)
            commands.barrier()
        for run in self._plan.renumberings:
            commands.declare("renumbering", writes=(run,))
            commands.dispatch(
                stage("renumber"),
                run.records,
                records=run.word,
                count=run.records,
                stride=run.stride,
                amount=run.amount,
            )
        if self._plan.renumberings:
            commands.barrier()

    def _scatter_kernel(self, runs: list[list[int]]) -> _Kernel:
        """See `Job` in stages/scatter.slang."""
        jobs: list[int] = []
        lists, threads = [], 0
        for source, word, size in runs:
            jobs += threads, 0, word, source, 1, 1
            threads += size
        for word, rows, values, stride in self._plan.scatters:
            lists.append((len(jobs) // 6, 1, rows))
            jobs += threads, 0, word, self._words, values.size // len(rows), stride
            self._arrays.append(values)
            threads, self._words = threads + values.size, self._words + values.size
        table = np.array(jobs, np.uint32).reshape(-1, 6)
        for words, sizes, arrays in self._plan.short_writes:
            ends, more = sizes.cumsum(), np.ones((len(words), 6), np.uint32)
            starts, total = ends - sizes, int(ends[-1])
            more[:, :4] = np.stack([threads + starts, 0 * starts, words, self._words + starts], axis=1)
            table = np.concatenate([table, more])
            self._arrays += arrays
            threads, self._words = threads + total, self._words + total
        return _Kernel(_SCATTER, "scatter", stage("scatter"), {}, table, threads, lists)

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
    """See `Job` in stages/derive.slang."""
    node, _, row_lists, jobs, threads = dispatch
    assert node.rule is not None
    if threads:
        plan.computed[node.label] += threads
    lists = [(i, 1, rows) for i, rows in enumerate(row_lists)]
    return _Kernel(node.level, node.label, *node.kernel, jobs, threads, lists, node.rule.lanes, node)
