"""Recording a compiled graph's steps, and what a pass is given to do so."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from deltaview.core.gpu.commands import Commands, Target
from deltaview.core.gpu.resources import Buffer, Image
from deltaview.core.graph.plan import Attachment, CompiledGraph, Step
from deltaview.core.graph.resources import INTEGER_FORMATS, BufferSpec, Size
from deltaview.core.passes.drawing import Drawing
from deltaview.core.passes.scratch import Scratch
from deltaview.errors import GraphError

NOTHING = (0.0, 0.0, 0.0, 0.0)

Block = tuple[Buffer, Callable[[], bytearray]]
"""A small buffer, and what gives its content for each frame."""


class Resources:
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

    def begin(self, commands: Commands, step: Step) -> None:
        """Record what comes before a step's pass."""
        if step.barrier:
            commands.barrier()
        for transfer in step.transfers:
            target, source = transfer.target.resource, transfer.source
            if isinstance(self.graph.resources[target], BufferSpec):
                buffer, length = self.buffer(target)
                if source is None:
                    commands.fill(buffer, 0, length)
                else:
                    commands.copy(self.buffer(source)[0], buffer, [(0, 0, length)])
            elif source is None:
                commands.clear(self.image(target), transfer.target.clear or NOTHING)
            else:
                commands.blit(self.image(source), self.image(target))
        if step.transfers:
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


class Context:
    """What `Pass.record` gets. The graph places barriers around a pass; those inside it are its own."""

    step: Step

    def __init__(self, drawing: Drawing, graph: CompiledGraph) -> None:
        self.drawing, self.commands = drawing, drawing.commands
        self.resources = Resources(graph, drawing.scratch, drawing.settings.size)
        self.blocks: list[Block] = []

    def image(self, socket: str) -> Image:
        """The image of a texture, or the colour of an `fbo`."""
        attachment = self.step.bindings[socket].main
        assert attachment is not None
        return self.resources.image(attachment.resource)

    def target(self, attachment: Attachment, clear: tuple[float, ...] = NOTHING) -> Target:
        """An attachment to draw into, with what to clear it to if the graph does not say."""
        cleared = (attachment.clear or clear) if attachment.untouched else None
        return Target(self.resources.image(attachment.resource), cleared, attachment.needed)

    def targets(self, socket: str, clear: tuple[float, ...] | None = None) -> tuple[Target, Target | None]:
        """The colour and depth of an `fbo`, to draw the scene into; by default, over its background."""
        binding = self.step.bindings[socket]
        assert binding.color is not None
        color = self.target(binding.color, clear or self.drawing.settings.background)
        if color.image.format in INTEGER_FORMATS:
            raise GraphError(f"{self.step.name}, socket {socket!r}: the scene cannot be drawn into integers")
        return color, self.target(binding.depth) if binding.depth else None

    def scratch_target(self, format: str, size: tuple[int, ...]) -> Target:
        """A cleared image that holds nothing after this pass."""
        return Target(self.drawing.scratch.image("pass", format, size), NOTHING, keep=False)

    def samples(self, socket: str) -> int:
        asked = self.step.bindings[socket].samples or self.drawing.settings.samples
        return self.drawing.cache.queue.device.nearest_samples(asked)

    def block(self, content: Callable[[], bytearray]) -> int:
        """The address of this step's own buffer, which `content` fills before each frame."""
        buffer = self.drawing.scratch.buffer(f"block of node {self.step.node}", len(content()))
        self.blocks.append((buffer, content))
        return buffer.address

    def record(self, steps: Sequence[Step]) -> None:
        for self.step in steps:
            with naming(self.step):
                self.resources.begin(self.commands, self.step)
                self.step.action.record(self)


@contextmanager
def naming(step: Step) -> Iterator[None]:
    """Whatever is raised inside says which pass raised it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"in the pass {step.name!r}")
        raise
