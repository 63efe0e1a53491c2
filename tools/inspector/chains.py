"""Chains of steps, and the words for them. The page and the terminal show the same sentences."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rich.filesize import decimal

from deltaview.core.introspection.inventory import printable
from deltaview.core.introspection.recorder import FrameRecord
from deltaview.core.introspection.steps import MOST_NAMED, Step

_UPDATE_STAGES = ("upload", "scatter", "texture")


class ObjectFilter(NamedTuple):
    """Some objects: their titles by id, and by the numbers of their geometries."""

    objects: Mapping[int, str]
    geometries: Mapping[int, str]
    ancestors: Mapping[int, str]
    """Of the objects, which move with them."""


@dataclass(frozen=True, slots=True)
class Chain:
    """Edits, and the uploads and dispatches that follow from them, in that order. Printing it tells them."""

    title: str
    steps: tuple[Step, ...]
    frame: int | None = None
    """Frames count from 1, since the inspector was opened."""
    times: Mapping[str, float] = field(default_factory=dict)
    """The whole frame's milliseconds on the host, as in `frame.stats`."""
    gpu_times: Mapping[str, float] = field(default_factory=dict)
    """The whole frame's milliseconds on the device, by stream, stage and pass."""
    draw_calls: int = 0
    pixels_drawn: int = 0
    shadow_maps: int = 0
    """These three are the whole frame's too."""
    reached: frozenset[str] = frozenset()
    """The nodes of the renderer's dependency graph that the frame's edits reached."""

    @staticmethod
    def of(record: FrameRecord) -> "Chain":
        stats, number = record.stats, record.number
        counts = stats.draw_calls, stats.pixels_drawn, stats.shadow_maps
        return Chain(
            f"Frame {number}", record.steps, number, record.times, stats.gpu_times, *counts, record.reached
        )

    def among(self, chosen: ObjectFilter) -> "Chain":
        """The work on these objects, and the moves of others that caused some of it."""
        parts = {
            step: step.among(chosen.geometries if step.per_geometry else chosen.objects)
            for step in self.steps
            if not step.is_move
        }
        moves = (step for step in self.steps if step.kind == "inherit")
        ancestors = chosen.ancestors if any(step.among(chosen.objects) for step in moves) else {}
        movers = {**_followed(filter(None, parts.values())), **ancestors, **chosen.objects}
        steps = (step.among(movers) if step.is_move else parts[step] for step in self.steps)
        return replace(self, steps=tuple(filter(None, steps)))

    def leading_to(self, node: str) -> "Chain":
        """The steps of one node of the inspector's graph, and all that caused them."""
        own = [step for step in self.steps if step.node == node]
        nodes = {node}.union(*(step.upstream for step in own))
        movers = _followed(step for step in self.steps if step.node in nodes)
        group = node.partition("/")[0]

        def part(step: Step) -> Step | None:
            if step.node in nodes or (step.kind == "change" and step.node.partition("/")[0] == group):
                return step
            return step.among(movers) if movers and step.is_move else None

        return replace(self, steps=tuple(filter(None, map(part, self.steps))) if own else ())

    @property
    def work(self) -> str:
        return f"{size(self.uploaded.total())} uploaded, {counted(self.computed.total(), 'row')} derived"

    @property
    def drawn(self) -> str:
        shadows = [f"the shadows of {counted(self.shadow_maps, 'light')}"] * bool(self.shadow_maps)
        return ", ".join(
            [counted(self.pixels_drawn, "pixel"), *shadows, counted(self.draw_calls, "draw call")]
        )

    @property
    def uploaded(self) -> Counter[str]:
        """Bytes, under the names that `frame.stats` has for them."""
        return _summed((step.label, step.bytes) for step in self.steps)

    @property
    def computed(self) -> Counter[str]:
        """Rows, likewise."""
        return _summed((step.label, step.rows) for step in self.steps if step.kind == "dispatch")

    def __repr__(self) -> str:
        lines = [f"{printable(self.title)}: {self.work}"]
        width = max((len(printable(step.what)) for step in self.steps), default=0)
        for step in self.steps:
            whose = f" ({listed(step.objects, len(step.parts))})" if step.objects else ""
            told = f"{step.kind:<9} {printable(step.what):<{width}}  {amount(step)}{whose}"
            lines.append(f"  {told}")
        if self.frame is not None:
            lines.append(f"  drawn     {self.drawn}")
        for where, times in (("CPU", self.times), ("GPU", self.gpu_times)):
            if times:
                stages = ", ".join(f"{printable(name)} {ms:.3f}" for name, ms in times.items())
                lines.append(f"  {where} ms    {stages}")
        return "\n".join(lines)

    def as_data(self) -> dict[str, Any]:
        return {
            "number": self.frame,
            "steps": [step_data(step) for step in self.steps],
            "uploaded": self.uploaded,
            "computed": self.computed,
            "draw_calls": self.draw_calls,
            "pixels_drawn": self.pixels_drawn,
            "shadow_maps": self.shadow_maps,
            "reached": sorted(self.reached),
            "times": self.times,
            "gpu_times": self.gpu_times,
        }

    def for_page(self) -> dict[str, Any]:
        """With all that the page says of it. A host that times the device waits for it inside `submit`."""
        gpu, update = sum(self.gpu_times.values()), self.times.get("update", 0)
        updates = [name for name in self.gpu_times if name in _UPDATE_STAGES or name in self.computed]
        nodes = dict.fromkeys(step.node for step in self.steps if step.node)
        return self.as_data() | {
            "work": self.work if self.steps else "nothing was uploaded or derived",
            "drawn": self.drawn,
            "why": {node: [step_data(step) for step in self.leading_to(node).steps] for node in nodes},
            "cpu": update + max(self.times.get("submit", 0) - gpu, 0),
            "gpu": gpu,
            "update_stages": updates,
            "updating": update + sum(self.gpu_times[name] for name in updates) if self.steps else 0,
        }


def step_data(step: Step) -> dict[str, Any]:
    data = {
        name: getattr(step, name) for name in ("kind", "what", "node", "label", "rows", "of_rows", "bytes")
    }
    count = len(step.parts)
    data |= {"count": count, "amount": amount(step), "objects": listed(step.objects, count)}
    return data | ({"names": listed(step.objects, count, MOST_NAMED)} if len(step.objects) > 4 else {})


def amount(step: Step) -> str:
    """How much a step did."""
    if step.kind == "follow":
        return "objects that it lists moved"
    if step.kind == "measure":
        return "fitted to the values again"
    parts = []
    if step.rows < step.of_rows:
        parts.append(f"{step.rows:,} of {counted(step.of_rows, 'row')}")
    elif step.of_rows:
        parts.append(counted(step.rows, "row"))
    elif step.rows or step.kind == "change":
        parts.append(counted(len(step.parts), "object"))
    if step.bytes:
        parts.append(size(step.bytes))
    return ", ".join(parts) or "changed"


def _followed(steps: Iterable[Step]) -> dict[int, str]:
    return {key: title for step in steps for titles in step.follows.values() for key, title in titles.items()}


def size(count: int) -> str:
    return f"{count} B" if count < 1000 else decimal(count)


def counted(count: int, thing: str, things: str = "") -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {things or thing + 's'}"


def listed(names: Sequence[str], count: int, most: int = 3) -> str:
    """The first few of `count` names."""
    shown = names[:most]
    return ", ".join(shown) + (f" and {count - len(shown):,} more" if count > len(shown) > 0 else "")


def _summed(amounts: Iterable[tuple[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for name, count in amounts:
        total[name] += count
    return +total
