"""When a view needs another iteration, which iterations are shown, and when accumulation starts again."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from deltaview.errors import InvalidTypeError, InvalidValueError, suggestion

Mode = Literal["realtime", "on_demand", "progressive", "offline"]

_PLASTIC = 1.324717957244746
"""The base of the R2 low-discrepancy sequence, any first part of which covers the unit square evenly."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """How a view refines its picture.

    | Mode | Iterations for one request | A new request with the same inputs |
    |---|---|---|
    | `realtime` | one | goes on from the history |
    | `on_demand` | one | starts again |
    | `progressive` | until `target_samples`; without end if that is 0 | goes on |
    | `offline` | until `target_samples` | starts again |
    """

    mode: Mode = "realtime"
    target_samples: int = 0
    samples_per_iteration: int = 1
    preview_every: int = 1
    """In samples. The first and the last iteration are always shown."""

    def __post_init__(self) -> None:
        if str(self.mode) not in get_args(Mode):
            raise InvalidValueError(
                f"there is no mode {self.mode!r}; {suggestion(str(self.mode), get_args(Mode))}"
            )
        for name, least in (("target_samples", 0), ("samples_per_iteration", 1), ("preview_every", 1)):
            value = getattr(self, name)
            if not isinstance(value, Integral):
                raise InvalidTypeError(f"{name} must be an integer, not {value!r}")
            if value < least:
                raise InvalidValueError(f"{name} must be at least {least}, not {value}")


@dataclass(frozen=True, slots=True)
class Progress:
    """Where a view stands after one iteration."""

    schedule: Schedule
    iteration: int
    """From 1, since the last reset."""
    resets: int
    """How often accumulation has started, the first time included."""

    @property
    def reset(self) -> bool:
        """Whether this iteration began with empty history."""
        return self.iteration == 1

    @property
    def samples(self) -> int:
        """Accumulated so far. The last iteration may overshoot the target."""
        return self.iteration * self.schedule.samples_per_iteration

    @property
    def needs_more_work(self) -> bool:
        mode, target = self.schedule.mode, self.schedule.target_samples
        if mode == "progressive" and target == 0:
            return True
        return mode in ("progressive", "offline") and self.samples < target

    @property
    def published(self) -> bool:
        """Whether this iteration is to be shown."""
        before, interval = self.samples - self.schedule.samples_per_iteration, self.schedule.preview_every
        return self.reset or not self.needs_more_work or self.samples // interval > before // interval


class Scheduler:
    """One view's progress. An iteration is planned, run, and committed only if it succeeded."""

    def __init__(self) -> None:
        self.progress: Progress | None = None
        self._inputs: object = None
        self._planned: tuple[Progress, object] | None = None

    def plan(self, schedule: Schedule, inputs: object, request: object = None) -> Progress:
        """The next iteration. It is a reset if `inputs` or the schedule differ from those last committed.

        In the modes that start again for each request, so is one for another `request`.
        """
        inputs = inputs, request if schedule.mode in ("on_demand", "offline") else None
        last = self.progress
        if last is not None and (last.schedule, self._inputs) == (schedule, inputs):
            progress = Progress(schedule, last.iteration + 1, last.resets)
        else:
            progress = Progress(schedule, 1, last.resets + 1 if last else 1)
        self._planned = progress, inputs
        return progress

    def commit(self) -> None:
        """The iteration that was planned last has succeeded."""
        assert self._planned is not None
        self.progress, self._inputs = self._planned

    def reset(self) -> None:
        """Make the next iteration start again, whatever its inputs, even if one is still in flight."""
        self._inputs = None
        if self._planned:
            self._planned = self._planned[0], None


def jitter(sample: int, samples_in_pixel: int) -> tuple[float, float]:
    """The view's shift for a sample, in pixels: within one multisample's share, and none for the first."""
    side = samples_in_pixel**-0.5
    return ((0.5 + sample / _PLASTIC) % 1 - 0.5) * side, ((0.5 + sample / _PLASTIC**2) % 1 - 0.5) * side
