"""A real host process, and the files of the protocol's conformance case for tests to alter."""

import sys
from copy import deepcopy
from itertools import count

import numpy as np

from deltaview.tools.host import client, wire
from deltaview.tools.host.client import GraphBuilder, MeshData, SceneData
from deltaview.tools.host.connection import HostProcess

COMMAND = [sys.executable, "-m", "deltaview", "host"]
GENERATION = "3f2504e0-4f89-41d3-9a0c-0305e82c3301"
OTHER_GENERATION = "3f2504e0-4f89-41d3-9a0c-0305e82c3302"
IDENTITY = np.eye(4).ravel().tolist()
_serial = count()


def triangle(**fields):
    corners = np.array([(-0.75, -0.65, 0.5), (0.75, -0.65, 0.5), (0, 0.75, 0.5)])
    return MeshData(corners, np.arange(3), np.tile([0, 0, 1], (3, 1)), np.array([[0, 1, 2]]), **fields)


def instance(mesh, matrix=IDENTITY, name="object"):
    return {"meshId": mesh, "name": name, "matrixWorld": np.ravel(matrix).tolist()}


def material(name, **keys):
    return {"materialId": name, "baseColor": [1, 1, 1, 1], "graphStatus": "supported", **keys}


def raster_graph(**parameters):
    graph = GraphBuilder()
    return graph.finish(graph.add_raster("raster", **parameters))


class Case:
    """The documents of one request. Each case is a view of its own, so that it starts from a reset."""

    def __init__(self, folder, scene=None, graph=None, **request):
        self.folder, self.names = folder, {"generationId": GENERATION, "viewId": f"view {next(_serial)}"}
        self.set_scene(scene or SceneData({"mesh": triangle()}, instances=[instance("mesh")]))
        self.graph = deepcopy(graph or raster_graph()) | self.names
        self.request = self.names | {
            "schemaVersion": 1,
            "requestId": 42,
            "width": 64,
            "height": 64,
            "clipSpace": "vulkan",
            "viewProjection": list(IDENTITY),
            "scenePath": "scene.featherscene",
            "graphPath": "graph.json",
            "outputPath": "out/frame",
            **request,
        }

    def set_scene(self, scene):
        metadata, self.payload = scene.encode(GENERATION)
        self.scene = deepcopy(metadata)

    def node(self, name):
        return next(node for node in self.graph["nodes"] if node["nodeId"] == name)

    def write_inputs(self):
        client.write_scene(self.folder / "scene.featherscene", self.scene, self.payload)
        client.write_json(self.folder / "graph.json", self.graph)

    def write_request(self):
        client.write_json(self.folder / "request.json", self.request)
        return self.folder / "request.json"

    def write(self):
        self.write_inputs()
        return self.write_request()

    @property
    def output(self):
        return self.folder / "out" / "frame"

    @property
    def pixels(self):
        return client.read_frame(self.output).pixels


class Host(HostProcess):
    def __init__(self, folder):
        super().__init__(COMMAND, folder / "request.json", "--poll-ms", "10")
        self.folder = folder
        assert self.next() == ("ready", {"requestPath": str(folder / "request.json")})

    def case(self, *arguments, **request):
        return Case(self.folder, *arguments, **request)

    def next(self):
        """Anything but an event, such as a message of the validation layer, fails the test."""
        event, value = self.events.get(timeout=120)
        assert event not in ("text", "exit"), value
        return event, value

    def outcome(self):
        """The next result or failure, past the diagnostics of materials."""
        while True:
            event, value = self.next()
            if event != "diagnostic" or value["context"]["stage"] == "host":
                return value | {"event": event}

    def results(self):
        found = []
        while not found or found[-1]["needsMoreWork"]:
            found.append(self.outcome())
            assert found[-1]["event"] != "diagnostic", found[-1]["message"]
        return found

    def render(self, case):
        case.write()
        return self.results()[-1]

    def failure(self):
        found = self.outcome()
        assert found["event"] == "diagnostic", "the request was accepted"
        return found

    def after_failures(self):
        """The next result, past the retries of a request that failed."""
        while (outcome := self.outcome())["event"] == "diagnostic":
            pass
        return outcome

    def recover(self):
        """End the retries of a failed request with a good one."""
        case = self.case()
        case.write()
        while self.outcome().get("viewId") != case.names["viewId"]:
            pass


def link(source, source_socket, target, target_socket):
    return {"fromNode": source, "fromSocket": source_socket, "toNode": target, "toSocket": target_socket}


COLOR = wire.RasterSocket.COLOR
