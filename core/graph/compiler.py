"""The compiler's second half: orders the passes, gives their values storage, and places barriers.

A pass draws over its input's own image whenever nothing else still needs that content. Only when something
does is the image copied first. It runs when the graph changes, never for a frame.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from deltaview.core.graph.base import Attachment, PassStep, Prefill, SocketBinding
from deltaview.core.graph.dataflow import Dataflow, PassUse, ResourceVersion
from deltaview.core.graph.plan import CompiledGraph
from deltaview.core.graph.resources import RENDER_TARGET, HistorySpec, ImageSpec, Spec
from deltaview.core.graph.wiring import RenderNode, Wiring

_Accessed = set[int | RenderNode]
"""Resources by index, and nodes, each of which stands for the data that its pass keeps."""


def compile_graph(graph: Wiring) -> CompiledGraph:
    """Raises `GraphError`, as a `NodeError` wherever one node is at fault."""
    flow = Dataflow(graph)
    kept = [flow.output, *(value for _, value in flow.history_writes.values())]
    storage = _Storage(Counter(kept + [value for use in flow.uses for value in use.sampled + use.loaded]))
    barriers = _BarrierPlanner()
    steps = [_step(use, storage, barriers) for use in _ordered(flow.uses)]
    output = storage.attach(flow.output)
    history_writes = []
    for key, (_, value) in flow.history_writes.items():
        assert isinstance(value.spec, ImageSpec)
        history = flow.history_reads.get(key, HistorySpec(key, value.spec))
        history_writes.append((storage.attach(value), history))
    return CompiledGraph(
        tuple(storage.specs), tuple(steps), output, flow.color_content, tuple(history_writes)
    )


def _ordered(uses: list[PassUse]) -> list[PassUse]:
    """Writers before readers and, where there is a choice, readers before whoever draws over the value."""
    import networkx as nx

    by_node = {use.node: use for use in uses}
    order: nx.DiGraph[PassUse] = nx.DiGraph()
    order.add_nodes_from(uses)
    readers: dict[ResourceVersion, list[PassUse]] = {}
    for use in uses:
        earlier = [value.writer for value in use.sampled + use.loaded]
        earlier += [payload.producer for payload in use.reads.values()]
        order.add_edges_from((by_node[node], use) for node in earlier if node is not None)
        for value in use.sampled:
            readers.setdefault(value, []).append(use)
    for use in uses:
        if rivals := [reader for value in use.loaded if value.writer for reader in readers.get(value, ())]:
            later = nx.descendants(order, use) | {use}
            order.add_edges_from((reader, use) for reader in rivals if reader not in later)
    return list(nx.lexicographical_topological_sort(order, key=lambda use: use.node.index))


class _Storage:
    """Which resource holds each value. A resource is free again once its value has had its last use."""

    def __init__(self, uses_left: Counter[ResourceVersion]) -> None:
        self.specs: list[Spec] = list(RENDER_TARGET)
        self.uses_left = uses_left
        self.homes: dict[ResourceVersion, int] = {}
        self._busy: set[int] = set()

    def attach(self, value: ResourceVersion) -> Attachment:
        """Where to read a value. Each use of a blank one gets an untouched resource of its own."""
        if value.blank:
            return self.take(value)
        resource = self.history(value.history) if value.history else self.homes[value]
        return Attachment(resource, clear=value.clear, filter=value.filter)

    def take(self, value: ResourceVersion) -> Attachment:
        """An untouched resource fit for `value`."""
        free = (
            index for index, spec in enumerate(self.specs) if spec == value.spec and index not in self._busy
        )
        resource = next(free, len(self.specs))
        if resource == len(self.specs):
            self.specs.append(value.spec)
        self._busy.add(resource)
        return Attachment(resource, untouched=True, clear=value.clear, filter=value.filter)

    def history(self, spec: HistorySpec) -> int:
        if spec not in self.specs:
            self.specs.append(spec)
        return self.specs.index(spec)

    def finish(self, use: PassUse) -> None:
        self.uses_left.subtract(use.sampled + use.loaded)
        self.homes = {value: resource for value, resource in self.homes.items() if self.uses_left[value]}
        self._busy = set(self.homes.values())


class _BarrierPlanner:
    """What has been read and written since the last barrier."""

    def __init__(self) -> None:
        self._read: _Accessed = set()
        self._written: _Accessed = set()

    def barrier(self) -> None:
        self._read, self._written = set(), set()

    def access(self, reads: _Accessed, writes: _Accessed) -> bool:
        """Note accesses, and say whether a barrier must come before them."""
        conflict = bool((reads | writes) & self._written or writes & self._read)
        if conflict:
            self.barrier()
        self._read |= reads
        self._written |= writes
        return conflict


def _step(use: PassUse, storage: _Storage, barriers: _BarrierPlanner) -> PassStep:
    bindings: dict[str, SocketBinding] = {}
    prefills: list[Prefill] = []
    reads: _Accessed = set()
    writes: _Accessed = {use.node}

    def filled(attachment: Attachment, source: int | None = None) -> Attachment:
        prefills.append(Prefill(attachment, source))
        return replace(attachment, untouched=False)

    def drawn_over(value: ResourceVersion) -> Attachment:
        if use.action.overwrites or (value.blank and use.action.clears):
            return storage.take(value)
        if value.blank:
            return filled(storage.take(value))
        held = storage.attach(value)
        if value.writer and storage.uses_left[value] == 1:
            return held
        return filled(storage.take(value), held.resource)

    for name, payload in use.reads.items():
        parts = {part: storage.attach(value) for part, value in payload.parts.items()}
        parts = {part: filled(held) if held.untouched else held for part, held in parts.items()}
        bindings[name] = _binding(parts, payload.parts, payload.producer)
        reads.update(held.resource for held in parts.values())
        if payload.producer:
            reads.add(payload.producer)
    for write in use.writes:
        parts = {}
        for part, value in write.after.items():
            parts[part] = replace(drawn_over(write.before[part]), needed=storage.uses_left[value] > 0)
            storage.homes[value] = parts[part].resource
        bindings |= dict.fromkeys(write.sockets, _binding(parts, write.after, None))
        writes |= {held.resource for held in parts.values()}
    storage.finish(use)

    if prefills:
        sources: _Accessed = {prefill.source for prefill in prefills if prefill.source is not None}
        barrier = barriers.access(sources, {prefill.target.resource for prefill in prefills})
        barriers.barrier()  # the executor always records one after the prefills
        barriers.access(reads, writes)
    else:
        barrier = barriers.access(reads, writes)
    name = use.node.name or f"{use.node.title} {use.node.index}"
    return PassStep(use.node.index, name, use.action, bindings, barrier, tuple(prefills))


def _binding(
    parts: Mapping[str, Attachment], values: Mapping[str, ResourceVersion], producer: RenderNode | None
) -> SocketBinding:
    samples = next((value.samples for value in values.values()), None)
    return SocketBinding(**parts, samples=samples, producer=producer.action if producer else None)
