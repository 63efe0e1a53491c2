"""What the compiler makes of a graph: plain data, which the executor records and the inspector shows."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from deltaview.core.graph.base import Attachment, PassStep
from deltaview.core.graph.resources import RENDER_TARGET, HistorySpec, ImageSpec, Spec
from deltaview.shaders.shader import Shader


@dataclass(frozen=True, eq=False)
class CompiledGraph:
    resources: tuple[Spec, ...]
    """The render target's colour and depth, then whatever else is needed once transient images are reused."""
    steps: tuple[PassStep, ...]
    output: Attachment
    """The colour that becomes the frame. It is untouched if no pass drew it."""
    color_content: str
    history_writes: tuple[tuple[Attachment, HistorySpec], ...] = ()
    """What is kept once the whole frame has succeeded."""
    _traces: dict[int, bool] = field(default_factory=dict, init=False, repr=False)
    """By the passes' count of reloads, since an edited file may begin or cease to cast rays."""

    @cached_property
    def history_reads(self) -> dict[int, HistorySpec]:
        """The resources that start the frame as copies of history."""
        return {index: spec for index, spec in enumerate(self.resources) if isinstance(spec, HistorySpec)}

    @cached_property
    def segments(self) -> tuple[range, ...]:
        """The runs of steps on the device. Between each two is one step on the host."""
        cuts = [-1, *(index for index, step in enumerate(self.steps) if step.action.on_host), len(self.steps)]
        return tuple(range(before + 1, after) for before, after in pairwise(cuts))

    @property
    def traces(self) -> bool:
        reloads = sum([step.action.reloads for step in self.steps])
        if reloads not in self._traces:
            self._traces[reloads] = any(step.action.traces(step, self.resources) for step in self.steps)
        return self._traces[reloads]

    @cached_property
    def jitters(self) -> bool:
        return any(step.action.jitters for step in self.steps)

    @cached_property
    def is_stateless(self) -> bool:
        """Whether the same scene always gives the same frame: it has no history or CPU pass."""
        return not (self.history_reads or self.history_writes or self.jitters or len(self.segments) > 1)

    @cached_property
    def reach(self) -> int | None:
        """How many pixels away a change in the drawn scene can show; `None` if anywhere."""
        reaches = [step.action.reach for step in self.steps]
        full_size = all(isinstance(r, ImageSpec) and r.scale == 1 and not r.size for r in self.resources)
        return sum(filter(None, reaches)) if full_size and None not in reaches else None

    @property
    def allocations(self) -> tuple[Spec, ...]:
        """The resources beyond the render target."""
        return self.resources[len(RENDER_TARGET) :]

    @property
    def requirements(self) -> frozenset[str]:
        return frozenset().union(*(step.action.requirements for step in self.steps))

    @property
    def shaders(self) -> tuple[Shader, ...]:
        return tuple({shader: None for step in self.steps for shader in step.action.shaders})

    @property
    def revision(self) -> int:
        """Rises when a parameter or the code of a pass changes."""
        return sum([step.action.version + step.action.reloads for step in self.steps])

    @property
    def recorded_revision(self) -> int:
        """Rises when code or a parameter changes that is part of the recorded commands."""
        actions = [step.action for step in self.steps]
        return sum([action.reloads + (0 if action.live_parameters else action.version) for action in actions])

    def poll(self) -> None:
        """Take up edits to the passes' Slang files."""
        for step in self.steps:
            step.action.poll()

    def prepare(self) -> None:
        """Compile the Slang of every pass, with no device. Raises `ShaderError`."""
        for step in self.steps:
            step.action.prepare(step, self.resources)
