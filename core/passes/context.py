"""What a renderer gives a pass to record with."""

from collections.abc import Callable, Sequence

from deltaview.core.gpu.commands import Target
from deltaview.core.gpu.resources import Buffer, Image
from deltaview.core.graph.base import Attachment, PassStep
from deltaview.core.graph.executor import GraphResources, naming
from deltaview.core.graph.plan import CompiledGraph
from deltaview.core.graph.resources import INTEGER_FORMATS, NOTHING
from deltaview.core.passes.drawing import Drawing
from deltaview.errors import GraphError

Block = tuple[Buffer, Callable[[], bytearray]]
"""A small buffer, and what gives its content for each frame."""


class PassContext:
    """The graph places the barriers around a pass. Those inside it are the pass's own to record."""

    step: PassStep
    """The one that is being recorded."""

    def __init__(self, drawing: Drawing, graph: CompiledGraph) -> None:
        self.drawing, self.commands = drawing, drawing.commands
        self.resources = GraphResources(graph, drawing.scratch, drawing.settings.stacked_size)
        self.blocks: list[Block] = []

    def record(self, steps: Sequence[PassStep]) -> None:
        for step in steps:
            self.step, self.drawing.cleared = step, None
            with naming(step):
                self.resources.begin(self.commands, step)
                step.action.record(self)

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
        return self.commands.device.nearest_samples(asked)

    def block(self, content: Callable[[], bytearray]) -> int:
        """The address of this step's own buffer, which `content` fills before each frame."""
        buffer = self.drawing.scratch.buffer(f"block of node {self.step.node}", len(content()))
        self.blocks.append((buffer, content))
        return buffer.address
