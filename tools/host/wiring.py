"""The protocol's graph as a `dv.RenderGraph`, and the feeding of its passes from the scene."""

from collections.abc import Mapping
from functools import partial
from time import perf_counter

import deltaview as dv
from deltaview.core.graph.declarations import as_sockets
from deltaview.core.graph.wiring import Port
from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.tools.host.documents import ProtocolError, require
from deltaview.tools.host.graphfile import NodeRecord, OutputId, ViewGraph
from deltaview.tools.host.linking import CheckedLinks
from deltaview.tools.host.manifest import PassEntry, canonical
from deltaview.tools.host.mirror import Mirror, Placement
from deltaview.tools.host.passes import FORMATS, GeometryPass, ProjectPass, SceneGeometry, Time
from deltaview.tools.host.request import RequestCamera
from deltaview.tools.host.standard import BuiltInRaster
from deltaview.tools.host.tables import SceneMaterial
from deltaview.tools.host.wire import SceneSocket

Actions = Mapping[str, ProjectPass]
"""By node id."""
_Drawn = list[tuple[GeometryPass, set[Placement] | None]]  # with the instances that each draws, if not all


class WiredGraph:
    """A graph, ready to run. It takes over what it can of the `earlier` passes, which are compiled."""

    def __init__(self, earlier: "WiredGraph | None") -> None:
        self.graph = dv.RenderGraph()
        self.actions: dict[str, ProjectPass] = {}
        self._earlier: Actions = earlier.actions if earlier else {}
        self._scene_inputs: dict[str, dict[str, tuple[NodeRecord, str]]] = {}
        self._outputs: dict[OutputId, Port] = {}
        self.assigned_by: object = earlier and earlier.assigned_by
        """All that the objects' shaders were last chosen by. A new parameter leaves it as it was."""

    def wire_built_in(self, node: NodeRecord, scene: NodeRecord) -> None:
        drawn = self.graph.add(self._action(node, BuiltInRaster), name=node.node_id)
        self._scene_inputs[node.node_id] = {"Geometry": (scene, SceneSocket.GEOMETRY)}
        self._show(drawn["Color"])

    def wire(
        self, graph: ViewGraph, entries: Mapping[str, PassEntry], classes: Mapping[str, type[ProjectPass]]
    ) -> None:
        links = CheckedLinks(graph, entries)
        for name, node in graph.nodes.items():
            if node.kind == "pass" and not node.muted:
                self._add_pass(node, classes[(node.pass_guid or "").lower()], graph, links)
            elif node.kind == "history-write":
                (source,) = links.sources[name].values()
                color = self._converted(self._output(source, graph, links), "color_texture")
                self.graph.add("history_write", name=name, key=f"history {node.history_key}", color=color)
            elif node.kind == "texture" and links.sources[name]:
                self._render_into(node, graph, links)
        self._show(self._output(links.shown, graph, links))

    def feed(self, mirror: Mirror, camera: RequestCamera) -> dict[str, float]:
        """Give each pass its scene inputs, and each object its shaders. Returns each pass's time, in ms."""
        times, drawn = {}, []
        for name, action in self.actions.items():
            started = perf_counter()
            inputs = {
                key: _value(*source, mirror, camera) for key, source in self._scene_inputs[name].items()
            }
            action.update(**inputs)
            times[name] = 1e3 * (perf_counter() - started)
            if isinstance(action, GeometryPass):
                given = [value for value in inputs.values() if isinstance(value, SceneGeometry)]
                whole = any(geometry.name is None for geometry in given)
                drawn.append(
                    (action, None if whole else {p for geometry in given for p in geometry.placements})
                )
        state = drawn, [action.uses_materials for action, _ in drawn]
        changed, self.assigned_by = state != self.assigned_by, None
        mirror.assign_materials(partial(_shaders, drawn), everything=changed)
        self.assigned_by = state
        return times

    def _action(self, node: NodeRecord, cls: type[ProjectPass]) -> ProjectPass:
        action = self._earlier.get(node.node_id)
        action = self.actions[node.node_id] = action if action and type(action) is cls else cls()
        given = node.arguments()
        try:
            action.set(
                **{name: given.get(name, parameter.default) for name, parameter in cls.parameters.items()}
            )
        except (InvalidTypeError, InvalidValueError) as error:
            raise ProtocolError(f"node {node.node_id!r}: {error}") from None
        return action

    def _add_pass(
        self, node: NodeRecord, cls: type[ProjectPass], graph: ViewGraph, links: CheckedLinks
    ) -> None:
        name, sockets = node.node_id, as_sockets(cls.inputs)
        added = self.graph.add(self._action(node, cls), name=name)
        self._scene_inputs[name] = {}
        for port in cls.input_ports():
            source = links.sources[name].get(port.socket.guid)
            if source and port.name in cls.scene_inputs:
                self._scene_inputs[name][port.name] = graph.nodes[source[0]], source[1]
            elif source:
                given = self._converted(self._output(source, graph, links), sockets[port.name].type)
                self.graph.connect(given, added[port.name])
        for port in cls.output_ports():
            output = added[port.name]
            is_depth = port.socket.name in cls.depth_outputs
            self._outputs[name, port.socket.guid] = (
                self._converted(output, "depth_texture") if is_depth else output
            )

    def _output(self, source: OutputId, graph: ViewGraph, links: CheckedLinks) -> Port:
        """History and texture nodes that nothing writes in this frame are added when they are first read."""
        node = graph.nodes[source[0]]
        source = (node.node_id, "") if node.kind == "texture" else source
        if source not in self._outputs and node.kind == "texture":
            self._outputs[source] = self._stored(node)
        elif source not in self._outputs:
            formats = links.formats_read_from(source)
            require(
                len(formats) < 2,
                f"history {node.history_key!r} is read as {' and as '.join(sorted(formats))}",
            )
            key, format = f"history {node.history_key}", _format(*formats)
            read = self.graph.add("history_read", name=node.node_id, key=key, format=format)
            self._outputs[source] = read["color"]
        return self._outputs[source]

    def _stored(self, node: NodeRecord) -> Port:
        key, format = f"texture {node.texture_key}", _format(node.format)
        read = self.graph.add("history_read", name=node.node_id, key=key, format=format, persistent=True)
        if not node.match_render_size:
            read.set(size_mode="fixed", width=node.width, height=node.height)
        return read["color"]

    def _render_into(self, node: NodeRecord, graph: ViewGraph, links: CheckedLinks) -> None:
        """The pass that feeds a texture node draws over what the texture held after the last frame."""
        output = self._output(next(iter(links.sources[node.node_id].values())), graph, links)
        if action := output.node.action:
            target = output.node[action.target_of(output.name)]
            if all(link.target != target for link in self.graph.links):
                self.graph.connect(
                    self._converted(self._stored(node), output.node.inputs[target.name].type), target
                )
        color = self._converted(output, "color_texture")
        self.graph.add("history_write", name=node.node_id, key=f"texture {node.texture_key}", color=color)
        self._outputs[node.node_id, ""] = output

    def _converted(self, output: Port, wanted: str) -> Port:
        """A `Texture2D` is an `fbo` or a `color_texture`, as each pass likes. Converting is free."""
        given = output.node.outputs[output.name].type
        if given == "fbo" and wanted != "fbo":
            return self.graph.add("fbo_split", fbo=output)[wanted.removesuffix("_texture")]
        if wanted == "fbo" and given != "fbo":
            return self.graph.add("fbo_join", color=output)["fbo"]
        return output

    def _show(self, output: Port) -> None:
        self.graph.add("pipeline_output", color=self._converted(output, "fbo"), color_content="display_srgb")
        self._earlier, plan = {}, self.graph.compile()
        format = getattr(plan.resources[plan.output.resource], "format", None)
        require(format == "rgba8", f"the selected output must be Rgba8, not {format}")


def check_alone(cls: type[ProjectPass]) -> None:
    """Compile a pass with blank inputs, so that a build that cannot run is refused as it loads."""
    cls.input_ports(), cls.output_ports()
    graph = dv.RenderGraph()
    node = graph.add(cls())
    for name, socket in as_sockets(cls.inputs).items():
        described = {"bytes": 4} if socket.type == "buffer" else {"format": socket.format or ""}
        graph.connect(graph.add("resource", resource_type=socket.type, **described), node[name])
    sink = graph.add(_Sink(), dynamic_inputs=as_sockets(cls.outputs))
    for name in cls.outputs:
        graph.connect(node[name], sink[name])
    graph.add("pipeline_output", color=sink)
    graph.compile().prepare()


class _Sink(ProjectPass):
    """Keeps the compiler from culling what is linked to it."""

    outputs = {"result": "fbo"}


def _shaders(drawn: _Drawn, placement: Placement, material: SceneMaterial) -> list[dv.Shader]:
    return [action.shader_for(material) for action, only in drawn if only is None or placement in only]


def _format(name: str | None = None) -> str:
    return FORMATS.get(canonical(name, tuple(FORMATS)) or "", "rgba8")


def _value(node: NodeRecord, socket: str, mirror: Mirror, camera: RequestCamera) -> object:
    if node.kind == "object":
        return SceneGeometry(mirror, node.object_name)
    if node.kind == "camera":
        return camera if node.up_axis == "Z" else camera.y_up()
    values: dict[str, object] = {
        SceneSocket.GEOMETRY: SceneGeometry(mirror),
        SceneSocket.MATERIALS: mirror.materials,
        SceneSocket.TEXTURES: mirror.materials.textures,
        SceneSocket.CAMERA: camera,
        SceneSocket.LIGHTS: mirror.lights,
        SceneSocket.TIME: Time(mirror.frame, mirror.subframe),
    }
    return values[socket]
