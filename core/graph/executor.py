"""The images and buffers of a compiled graph, and the barriers and copies that come between its passes."""

from collections.abc import Iterator
from contextlib import contextmanager

from deltaview.core.gpu.commands import Commands
from deltaview.core.gpu.resources import Buffer, Image
from deltaview.core.graph.base import Attachment, PassStep
from deltaview.core.graph.plan import CompiledGraph
from deltaview.core.graph.resources import NOTHING, BufferSpec, Size
from deltaview.core.graph.scratch import Scratch


class GraphResources:
    """The images and buffers of a plan at one frame size. They are made on first use, in scratch memory."""

    def __init__(self, graph: CompiledGraph, scratch: Scratch, size: Size) -> None:
        self.graph, self.scratch, self.size = graph, scratch, size

    def image(self, resource: int) -> Image:
        spec = self.graph.resources[resource]
        assert not isinstance(spec, BufferSpec)
        return self.scratch.image(f"graph {resource}", spec.format, spec.extent(self.size))

    def buffer(self, resource: int) -> tuple[Buffer, int]:
        """The buffer, and how many of its bytes are the resource's."""
        spec = self.graph.resources[resource]
        assert isinstance(spec, BufferSpec)
        length = spec.length(self.size)
        return self.scratch.buffer(f"graph {resource} of {length}", length), length

    def begin(self, commands: Commands, step: PassStep) -> None:
        """Record what comes before a step's pass."""
        if step.barrier:
            commands.barrier()
        for prefill in step.prefills:
            target, source = prefill.target.resource, prefill.source
            if isinstance(self.graph.resources[target], BufferSpec):
                buffer, length = self.buffer(target)
                if source is None:
                    commands.fill(buffer, 0, length)
                else:
                    commands.copy(self.buffer(source)[0], buffer, [(0, 0, length)])
            elif source is None:
                commands.clear(self.image(target), prefill.target.clear or NOTHING)
            else:
                commands.blit(self.image(source), self.image(target))
        if step.prefills:
            commands.barrier()

    def finished(
        self, commands: Commands, attachment: Attachment, blank: tuple[float, ...] = NOTHING
    ) -> Image:
        """An image that leaves the graph, cleared if no pass drew it."""
        image = self.image(attachment.resource)
        if attachment.untouched:
            commands.barrier()
            commands.clear(image, attachment.clear or blank)
        return image


@contextmanager
def naming(step: PassStep) -> Iterator[None]:
    """Whatever is raised inside says which pass raised it."""
    try:
        yield
    except Exception as error:
        error.add_note(note_for(step))
        raise


def note_for(step: PassStep) -> str:
    return f"in the pass {step.name!r}"
