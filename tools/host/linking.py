"""Checking a graph's links against a manifest's sockets, and following them past muted passes."""

from collections.abc import Mapping

from deltaview.core.graph.culling import past_muted
from deltaview.tools.host import wire
from deltaview.tools.host.documents import ProtocolError, require
from deltaview.tools.host.graphfile import NodeRecord, OutputId, ViewGraph
from deltaview.tools.host.manifest import (
    FORMATS,
    SCENE_KINDS,
    TEXTURE_KINDS,
    PassEntry,
    SocketEntry,
    canonical,
)
from deltaview.tools.host.wire import NodeSocket, RasterSocket, SceneSocket

_FIXED_OUTPUTS: dict[str, Mapping[str, str]] = {
    "scene": {str(guid): kind for guid, kind in SCENE_KINDS.items()},
    "camera": {NodeSocket.CAMERA: "Camera"},
    "object": {NodeSocket.OBJECT: "SceneObject"},
    "history-read": {NodeSocket.HISTORY_READ: "Texture2D"},
}


class CheckedLinks:
    """What feeds each input of each node, once every link has been checked. No source is a muted pass."""

    def __init__(self, graph: ViewGraph, passes: Mapping[str, PassEntry]) -> None:
        self._graph = graph
        self.entries = {node.node_id: _entry(node, passes) for node in graph.passes}
        self.sources: dict[str, dict[str, OutputId]] = {}
        for name, node in graph.nodes.items():
            linked = {link.to_socket.lower(): link.source for link in graph.inputs[name]}
            if node.kind == "pass":
                self._check_pass(name, linked)
            else:
                for source in linked.values():
                    given = self.socket(source)
                    require(given.kind in TEXTURE_KINDS, f"node {name!r} takes a texture, not {given}")
            self.sources[name] = {
                socket: past_muted(source, self._forwarded) for socket, source in linked.items()
            }
        shown = self.socket(graph.shown)
        require(shown.kind in TEXTURE_KINDS, f"the AOV {graph.aov!r} is not a texture, but {shown}")
        self.shown = past_muted(graph.shown, self._forwarded)

    def socket(self, source: OutputId) -> SocketEntry:
        name, guid = source
        node = self._graph.nodes[name]
        if node.kind == "texture":  # whose GUIDs are not known
            return SocketEntry(
                NodeSocket.OUTPUT, resource_kind="Texture2D", format=canonical(node.format, FORMATS)
            )
        if guid in _FIXED_OUTPUTS.get(node.kind, ()):
            return SocketEntry(guid, resource_kind=_FIXED_OUTPUTS[node.kind][guid])
        for socket in self.entries[name].outputs if node.kind == "pass" else ():
            if socket.guid == guid:
                return socket
        raise ProtocolError(f"node {name!r} has no socket {guid}")

    def formats_read_from(self, source: OutputId) -> set[str]:
        """Those that the inputs which an output feeds declare."""
        return {
            socket.known_format
            for name, entry in self.entries.items()
            for socket in entry.inputs
            if socket.known_format and self.sources[name][socket.guid] == source
        }

    def _check_pass(self, name: str, linked: Mapping[str, OutputId]) -> None:
        inputs = {socket.guid: socket for socket in self.entries[name].inputs}
        for guid, source in linked.items():
            require(guid in inputs, f"node {name!r} has no socket {guid}")
            given, wanted = self.socket(source), inputs[guid]
            require(
                wanted.accepts(given),
                f"input {wanted.name or guid} of node {name!r} takes {wanted}, not {given}",
            )
        for guid, socket in inputs.items():
            require(guid in linked, f"input {socket.name or guid} of node {name!r} is not linked")
        for socket in self.entries[name].outputs:
            require(
                socket.kind in (*TEXTURE_KINDS, "Buffer"),
                f"output {socket.name or socket.guid} of node {name!r} must be a texture or a buffer",
            )

    def _forwarded(self, source: OutputId) -> OutputId | None:
        """The protocol matches sockets by its own kinds and element types, which the engine lacks."""
        name = source[0]
        if name not in self.entries or not self._graph.nodes[name].muted:
            return None
        output = self.socket(source)
        fitting = [socket for socket in self.entries[name].inputs if socket.accepts(output)]
        require(
            len(fitting) == 1,
            f"muted node {name!r} needs one input that fits {output}; it has {len(fitting)}",
        )
        return self.sources[name][fitting[0].guid]


def built_in_pass(graph: ViewGraph) -> NodeRecord:
    """The one pass of a graph that is rendered without a manifest."""
    node = graph.passes[0]
    scene = graph.scene.node_id
    linked = {link.to_socket.lower(): link.source for link in graph.inputs[node.node_id]}
    require(
        len(graph.passes) == 1
        and not node.muted
        and (node.pass_guid or "").lower() == wire.RASTER_PASS
        and all(
            linked.get(RasterSocket[name]) == (scene, SceneSocket[name])
            for name in ("GEOMETRY", "MATERIALS", "CAMERA")
        )
        and graph.output.source == (node.node_id, RasterSocket.COLOR)
        and graph.output.to_socket.lower() == NodeSocket.OUTPUT,
        "without a manifest, the graph must have exactly one pass: an unmuted MinimalRaster, with Geometry, "
        "Materials and Camera linked from the scene and Color linked to the output",
    )
    return node


def _entry(node: NodeRecord, passes: Mapping[str, PassEntry]) -> PassEntry:
    entry = passes.get((node.pass_guid or "").lower())
    if entry is None:
        raise ProtocolError(
            f"pass {node.type_name} ({node.pass_guid}) of node {node.node_id!r} is not in the manifest"
        )
    require(
        entry.type_name == node.type_name,
        f"node {node.node_id!r} has the typeName {node.type_name}, but the manifest has {entry.type_name}",
    )
    return entry
