"""What one view carries from frame to frame: its progress, and the images of its history nodes."""

from typing import TYPE_CHECKING

from deltaview.core.graph.resources import HistorySpec
from deltaview.core.graph.schedule import Progress, Schedule, Scheduler
from deltaview.errors import InvalidValueError

if TYPE_CHECKING:
    from deltaview.core.gpu.commands import Commands
    from deltaview.core.gpu.queue import Queue
    from deltaview.core.gpu.resources import Image
    from deltaview.core.graph.executor import GraphResources

_OPAQUE_BLACK = (0.0, 0.0, 0.0, 1.0)


class History:
    """A renderer has one. To keep several views going on one renderer, give each its own, in turn.

    An iteration writes drafts, which take the place of the kept images only when all of it has succeeded.
    """

    def __init__(self) -> None:
        self.inputs: object = None
        """If this is set, accumulation starts again when it or the schedule changes, and for nothing else."""
        self._scheduler = Scheduler()
        self._requests = 0
        """How many requests have had their last iteration."""
        self._queue: Queue | None = None
        self._kept: dict[HistorySpec, Image] = {}
        self._drafts: dict[HistorySpec, Image] = {}
        self._drafted: set[HistorySpec] = set()

    @property
    def progress(self) -> Progress | None:
        """As of the last iteration that is known to have succeeded."""
        return self._scheduler.progress

    def reset(self) -> None:
        """Start accumulating again with the next frame. Persistent history stays."""
        self._scheduler.reset()

    def clear(self) -> None:
        """Reset, and free every image, persistent or not."""
        self.reset()
        self._drafted = set()
        self._release({*self._kept, *self._drafts})

    def plan(self, queue: "Queue", schedule: Schedule, inputs: object) -> Progress:
        """The next iteration. It belongs to a new request unless the last one left work to do."""
        if self._queue is not queue and self._queue is not None:
            raise InvalidValueError("this History belongs to another renderer")
        self._queue = queue
        if self.inputs is not None:
            return self._scheduler.plan(schedule, self.inputs)
        return self._scheduler.plan(schedule, inputs, self._requests)

    def load(self, commands: "Commands", resources: "GraphResources", reset: bool, first: bool) -> None:
        """Fill the graph's history resources, for the `first` sample of an iteration or a later one."""
        if first:
            self._drafted = set()
        commands.barrier()
        for resource, spec in resources.graph.history_reads.items():
            image = resources.image(resource)
            source = self._kept.get(spec) if spec.persistent or not reset else None
            source = self._drafts[spec] if spec in self._drafted else source
            if source is not None and source.size == image.size:
                commands.blit(source, image)
            else:
                commands.clear(image, _OPAQUE_BLACK)

    def draft(self, commands: "Commands", resources: "GraphResources") -> None:
        """Record the copying of what the graph has written."""
        assert self._queue is not None
        for attachment, spec in resources.graph.history_writes:
            size = spec.extent(resources.size)
            if spec in self._drafts and self._drafts[spec].size != size:
                self._queue.release(self._drafts.pop(spec))
            if spec not in self._drafts:
                self._drafts[spec] = self._queue.image(spec.format, size)
            written = resources.finished(commands, attachment)
            commands.barrier()
            commands.blit(written, self._drafts[spec])
            self._drafted.add(spec)

    def commit(self, progress: Progress) -> None:
        self._scheduler.commit()
        self._requests += not progress.needs_more_work
        if progress.reset and self._kept:
            self._release({spec for spec in self._kept if not spec.persistent} - self._drafted)
        while self._drafted:
            spec = self._drafted.pop()
            old, self._kept[spec] = self._kept.get(spec), self._drafts.pop(spec)
            if old is not None:
                self._drafts[spec] = old

    def _release(self, specs: set[HistorySpec]) -> None:
        for spec in specs:
            assert self._queue is not None
            self._queue.release(self._kept.pop(spec, None), self._drafts.pop(spec, None))
