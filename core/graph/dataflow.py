"""The compiler's first half: which passes run, and which values each of them reads and writes.

A value, or `ResourceVersion`, is the content of one image or buffer between two passes. Splits, joins and
muted passes only hand values on, so they leave no trace. Values get their storage later, in compiler.py.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from deltaview.core.graph.base import Clear, Pass
from deltaview.core.graph.culling import live_nodes, past_muted
from deltaview.core.graph.declarations import Socket
from deltaview.core.graph.resources import (
    DEPTH_FORMAT,
    INTEGER_FORMATS,
    RENDER_TARGET,
    TARGET_FORMAT,
    BufferSpec,
    HistorySpec,
    ImageSpec,
)
from deltaview.core.graph.wiring import NodeError, Port, RenderNode, Wiring
from deltaview.errors import GraphError

_PARTS = {"color_texture": ("color",), "depth_texture": ("depth",), "buffer": ("buffer",)}


@dataclass(frozen=True, slots=True, eq=False)
class ResourceVersion:
    spec: ImageSpec | BufferSpec
    writer: RenderNode | None = None
    history: HistorySpec | None = None
    clear: Clear | None = None
    filter: str = "linear"
    samples: int | None = None

    @property
    def blank(self) -> bool:
        """Nothing has been drawn: it is a description only, and needs no storage until a pass uses it."""
        return self.writer is None and self.history is None


@dataclass(frozen=True, slots=True)
class LinkPayload:
    """What a link carries: values by part (`color`, `depth`, `buffer`), or the pass with the data."""

    parts: Mapping[str, ResourceVersion] = field(default_factory=dict)
    producer: RenderNode | None = None


@dataclass(frozen=True, slots=True)
class ResourceWrite:
    sockets: tuple[str, ...]
    """The output, and its in-place input if that is linked."""
    before: Mapping[str, ResourceVersion]
    after: Mapping[str, ResourceVersion]


@dataclass(frozen=True, slots=True, eq=False)
class PassUse:
    """One pass that runs."""

    node: RenderNode
    action: Pass
    reads: Mapping[str, LinkPayload]
    writes: tuple[ResourceWrite, ...]

    @property
    def sampled(self) -> list[ResourceVersion]:
        return [value for payload in self.reads.values() for value in payload.parts.values()]

    @property
    def loaded(self) -> list[ResourceVersion]:
        """The values that it draws over and needs the content of."""
        if self.action.overwrites:
            return []
        return [value for write in self.writes for value in write.before.values()]


class Dataflow:
    """Checks a graph, culls what no output needs, and follows values through the rest."""

    def __init__(self, graph: Wiring) -> None:
        for error in graph.wiring_errors():
            raise error
        self.uses: list[PassUse] = []
        self.history_reads: dict[str, HistorySpec] = {}
        self.history_writes: dict[str, tuple[RenderNode, ResourceVersion]] = {}
        self._sources = {link.target: link.source for link in graph.links}
        self._payloads: dict[Port, LinkPayload] = {}
        self._named: dict[tuple[str, str], tuple[RenderNode, LinkPayload]] = {}

        order = _sorted_nodes(graph)
        output = _only_output(graph)
        roots = [output, *(node for node in graph.nodes if node.kind == "history_write")]
        live = live_nodes(roots, self._feeders)
        for node in order:
            if node in live:
                for name, payload in self._evaluate(node).items():
                    self._payloads[Port(node, name)] = payload
        self.output = self._input(output, "color", ("color",)).parts["color"]
        self.color_content: str = output.values["color_content"]
        if _is_integer(self.output.spec):
            raise NodeError(output, "color", "an integer image cannot be shown; convert it in a pass")
        for key, (node, value) in self.history_writes.items():
            read = self.history_reads.get(key)
            if read and _is_integer(read.image) != _is_integer(value.spec):
                raise NodeError(node, "color", f"history {key!r} cannot be integer on one side only")

    def _feeders(self, node: RenderNode) -> Iterator[RenderNode]:
        for name, socket in node.inputs.items():
            if source := self._source(Port(node, name)):
                yield source.node
            elif not socket.optional:
                raise NodeError(node, name, f"needs a link from a {socket.type} output")

    def _source(self, target: Port) -> Port | None:
        """The output that feeds an input, past any muted passes."""
        source = self._sources.get(target)
        return source and past_muted(source, self._forwarded)

    def _forwarded(self, output: Port) -> Port | None:
        node, action = output.node, output.node.action
        if action is None or not node.muted:
            return None
        wanted = node.outputs[output.name]
        linked = [
            name
            for name, socket in node.inputs.items()
            if Port(node, name) in self._sources
            and socket.type == wanted.type
            and len({socket.format, wanted.format} - {None}) < 2
        ]
        # A target that the pass would have overwritten is only storage, so it counts when nothing else does.
        targets = {action.target_of(name) for name in node.outputs} if action.overwrites else set()
        candidates = [name for name in linked if name not in targets] or linked
        if len(candidates) != 1:
            found = ", ".join(candidates) or "none"
            raise NodeError(
                node, output.name, f"a muted pass needs one linked {wanted.type} input; it has {found}"
            )
        return self._sources[Port(node, candidates[0])]

    def _input(self, node: RenderNode, name: str, parts: tuple[str, ...] = ()) -> LinkPayload:
        """What arrives at an input, which must have `parts`. An input with no link is empty."""
        source = self._source(Port(node, name))
        if source is None:
            return LinkPayload()
        payload = self._payloads[source]
        for part in _PARTS.get(node.inputs[name].type, parts):
            if part not in payload.parts and source.node.kind == "fbo_split":
                raise NodeError(source.node, source.name, f"the FBO that it splits has no {part} attachment")
            if part not in payload.parts:
                raise NodeError(
                    node, name, f"needs a {part} attachment, which the FBO of {source.node} lacks"
                )
        color, wanted = payload.parts.get("color"), node.inputs[name].format
        if color and wanted and (given := _image(color).format) != wanted:
            raise NodeError(node, name, f"takes {wanted}, but {source.name!r} of {source.node} is {given}")
        return payload

    def _evaluate(self, node: RenderNode) -> Mapping[str, LinkPayload]:
        """The payload of each output."""
        if node.action is not None:
            return self._run(node, node.action)
        match node.kind:
            case "render_target_input" | "external_rt":
                color, depth = map(ResourceVersion, RENDER_TARGET)
                return dict.fromkeys(node.outputs, LinkPayload({"color": color, "depth": depth}))
            case "resource":
                return dict.fromkeys(node.outputs, self._shared(node) if node.name else _resource(node))
            case "fbo_split":
                return {part: _only(self._input(node, "fbo"), (part,)) for part in node.outputs}
            case "fbo_join":
                return {"fbo": self._join(node)}
            case "history_read":
                return {"color": self._read_history(node)}
            case "history_write":
                if (key := node.values["key"]) in self.history_writes:
                    raise NodeError(
                        node, "color", f"{self.history_writes[key][0]} writes history {key!r} too"
                    )
                self.history_writes[key] = node, self._input(node, "color").parts["color"]
        return {}

    def _shared(self, node: RenderNode) -> LinkPayload:
        """Resources of one name and type are one resource."""
        key = node.name, node.values["resource_type"]
        first, payload = self._named.setdefault(key, (node, _resource(node)))
        if unlike := [name for name, value in node.values.items() if value != first.values[name]]:
            reason = f"{first} has this name too, but another {' and '.join(unlike)}; rename one of them"
            raise NodeError(node, None, reason)
        return payload

    def _join(self, node: RenderNode) -> LinkPayload:
        color = self._input(node, "color").parts["color"]
        fitting = replace(_image(color), format=DEPTH_FORMAT)
        depth = self._input(node, "depth").parts.get("depth", ResourceVersion(fitting))
        if depth.spec != fitting:
            raise NodeError(node, "depth", "its size differs from the colour's")
        return LinkPayload({"color": color, "depth": depth})

    def _read_history(self, node: RenderNode) -> LinkPayload:
        values = node.values
        history = HistorySpec(values["key"], _sized(values["format"], node), values["persistent"])
        if self.history_reads.setdefault(history.key, history) != history:
            raise NodeError(node, "color", f"another node reads history {history.key!r} with other settings")
        color = ResourceVersion(history.image, history=history, filter=values["filter"])
        return LinkPayload({"color": color})

    def _run(self, node: RenderNode, action: Pass) -> dict[str, LinkPayload]:
        def parts(socket: Socket) -> tuple[str, ...]:
            return action.attachments if socket.type == "fbo" else _PARTS.get(socket.type, ())

        linked = {name: socket for name, socket in node.inputs.items() if self._source(Port(node, name))}
        arrived = {name: self._input(node, name, parts(socket)) for name, socket in linked.items()}
        outputs, writes, drawn_over = {}, [], set()
        for name, socket in node.outputs.items():
            target = action.target_of(name)
            if not parts(socket):
                outputs[name] = LinkPayload(producer=node)
                continue
            base = arrived[target] if target in arrived else _fresh(node, name, parts(socket))
            before = _only(base, parts(socket)).parts
            after = {part: replace(value, writer=node, history=None) for part, value in before.items()}
            outputs[name] = LinkPayload({**base.parts, **after})
            writes.append(ResourceWrite((name, target) if target in arrived else (name,), before, after))
            drawn_over.add(target)
        reads = {
            name: _only(arrived[name], parts(linked[name])) for name in arrived if name not in drawn_over
        }
        self.uses.append(PassUse(node, action, reads, tuple(writes)))
        return outputs


def _sorted_nodes(graph: Wiring) -> list[RenderNode]:
    import networkx as nx

    wiring: nx.DiGraph[RenderNode] = nx.DiGraph()
    wiring.add_nodes_from(graph.nodes)
    wiring.add_edges_from(
        (link.source.node, link.target.node, {"input": link.target.name}) for link in graph.links
    )
    try:
        return list(nx.lexicographical_topological_sort(wiring, key=lambda node: node.index))
    except nx.NetworkXUnfeasible:
        cycle = [edge[:2] for edge in nx.find_cycle(wiring)]
    path = " → ".join(str(source) for source, _ in [*cycle, cycle[0]])
    reason = f"closes a cycle, {path}; use history nodes to read an earlier frame"
    raise NodeError(cycle[-1][1], wiring.edges[cycle[-1]]["input"], reason)


def _only_output(graph: Wiring) -> RenderNode:
    outputs = [node for node in graph.nodes if node.kind == "pipeline_output"]
    if not outputs:
        raise GraphError("the graph has no pipeline_output node, so nothing becomes the frame")
    if len(outputs) > 1:
        raise NodeError(outputs[1], "color", f"a graph has one view, and {outputs[0]} is its output already")
    return outputs[0]


def _resource(node: RenderNode) -> LinkPayload:
    values = node.values
    kind, named = values["resource_type"], values["format"]
    if kind == "buffer":
        return LinkPayload({"buffer": _buffer(node, "buffer", values["bytes"], values["bytes_per_pixel"])})
    parts = {}
    if kind == "color_texture" or (kind == "fbo" and values["has_color"]):
        if named == DEPTH_FORMAT:
            raise NodeError(node, next(iter(node.outputs)), f"colour cannot be {DEPTH_FORMAT}")
        default = TARGET_FORMAT if kind == "fbo" else "rgba8"
        spec = _sized({"": default, "render_target": TARGET_FORMAT}.get(named, named), node)
        clear = (
            tuple(values[f"clear_color_{channel}"] for channel in "rgba") if values["clear_color"] else None
        )
        parts["color"] = ResourceVersion(
            spec, clear=clear, filter=values["filter"], samples=values["samples"]
        )
    if kind == "depth_texture" or (kind == "fbo" and values["has_depth"]):
        clear = (1 - values["clear_depth_value"],) if values["clear_depth"] else None  # files put far at 1
        parts["depth"] = ResourceVersion(_sized(DEPTH_FORMAT, node), clear=clear, samples=values["samples"])
    return LinkPayload(parts)


def _fresh(node: RenderNode, output: str, parts: tuple[str, ...]) -> LinkPayload:
    """What an output with no target starts from."""
    socket = node.outputs[output]
    if socket.type == "buffer":
        return LinkPayload({"buffer": _buffer(node, output, socket.bytes, socket.bytes_per_pixel)})
    formats = {"color": socket.format or TARGET_FORMAT, "depth": DEPTH_FORMAT}
    return LinkPayload({part: ResourceVersion(ImageSpec(formats[part], socket.scale)) for part in parts})


def _buffer(node: RenderNode, socket: str, fixed: int, per_pixel: int) -> ResourceVersion:
    if not fixed + per_pixel or fixed % 4 or per_pixel % 4:
        raise NodeError(node, socket, "a buffer needs bytes or bytes_per_pixel, in multiples of 4")
    return ResourceVersion(BufferSpec(fixed, per_pixel))


def _sized(image_format: str, node: RenderNode) -> ImageSpec:
    values = node.values
    if values["size_mode"] != "fixed":
        return ImageSpec(image_format, values["scale"])
    if not (values["width"] and values["height"]):
        raise NodeError(node, None, "a fixed size needs a width and a height above 0")
    return ImageSpec(image_format, size=(values["width"], values["height"]))


def _only(payload: LinkPayload, parts: tuple[str, ...]) -> LinkPayload:
    return replace(payload, parts={part: value for part, value in payload.parts.items() if part in parts})


def _image(value: ResourceVersion) -> ImageSpec:
    assert isinstance(value.spec, ImageSpec)
    return value.spec


def _is_integer(spec: ImageSpec | BufferSpec) -> bool:
    return isinstance(spec, ImageSpec) and spec.format in INTEGER_FORMATS
