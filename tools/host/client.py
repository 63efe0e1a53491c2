"""The producer's end of the protocol: writing scenes and graphs, and reading frames.

The Blender add-on ships this file, so it imports only the standard library, NumPy and `wire`.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import wire

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class MeshData:
    """One mesh in the protocol's terms. Arrays are converted to its types when they are written."""

    positions: NDArray[Any]  # (vertices, 3)
    corner_vertices: NDArray[Any]  # (corners,)
    normals: NDArray[Any]  # (corners, 3)
    triangles: NDArray[Any]  # (triangles, 3) corners
    uvs: NDArray[Any] | None = None  # (corners, 2)
    slots: NDArray[Any] | None = None  # (triangles,) indices into `materials`
    materials: tuple[str | None, ...] = ()


@dataclass(frozen=True, eq=False)
class TextureData:
    pixels: NDArray[np.uint8]  # (height, width, 4), bottom row first

    @cached_property
    def content_hash(self) -> str:
        return hashlib.sha256(self.pixels.tobytes()).hexdigest()


@dataclass
class SceneData:
    """Meshes and textures by id; instances, materials and lights as the protocol's JSON objects."""

    meshes: dict[str, MeshData] = field(default_factory=dict)
    textures: dict[str, TextureData] = field(default_factory=dict)
    instances: list[Json] = field(default_factory=list)
    materials: list[Json] = field(default_factory=list)
    lights: list[Json] = field(default_factory=list)
    frame: int = 0
    subframe: float = 0.0

    def encode(self, generation: str) -> tuple[Json, list[memoryview]]:
        """The metadata of a version 2 scene file, and the pieces of its payload."""
        payload = _Payload()
        return {
            "schemaVersion": 2,
            "generationId": generation,
            "matrixLayout": "row-major",
            "frame": self.frame,
            "subframe": self.subframe,
            "meshes": [payload.mesh(name, mesh) for name, mesh in self.meshes.items()],
            "textures": [payload.texture(name, texture) for name, texture in self.textures.items()],
            "instances": self.instances,
            "materials": self.materials,
            "lights": self.lights,
        }, payload.pieces


class _Payload:
    def __init__(self) -> None:
        self.pieces: list[memoryview] = []
        self._size = 0

    def array(self, values: NDArray[Any] | None, component: str) -> Json | None:
        if values is None:
            return None
        data = np.ascontiguousarray(values, component)
        offset, self._size = self._size, self._size + data.nbytes
        self.pieces.append(data.data)
        return {"offset": offset, "byteLength": data.nbytes, "componentType": component, "shape": data.shape}

    def mesh(self, name: str, mesh: MeshData) -> Json:
        attributes = {
            "positions": self.array(mesh.positions, "float32"),
            "loopVertexIndices": self.array(mesh.corner_vertices, "uint32"),
            "cornerNormals": self.array(mesh.normals, "float32"),
            "triangleLoopIndices": self.array(mesh.triangles, "uint32"),
            "cornerUvs": self.array(mesh.uvs, "float32"),
            "triangleMaterialIndices": self.array(mesh.slots, "uint32"),
        }
        return {
            "meshId": name,
            "vertexCount": len(mesh.positions),
            "cornerCount": len(mesh.corner_vertices),
            "triangleCount": len(mesh.triangles),
            "materialSlots": mesh.materials,
            "attributes": {key: array for key, array in attributes.items() if array},
        }

    def texture(self, name: str, texture: TextureData) -> Json:
        return {
            "textureId": name,
            "width": texture.pixels.shape[1],
            "height": texture.pixels.shape[0],
            "channels": 4,
            "componentType": "uint8",
            "format": "rgba8-unorm",
            "origin": "bottom-left",
            "contentHash": texture.content_hash,
            "pixels": self.array(texture.pixels, "uint8"),
        }


def publish(path: Path, pieces: Iterable[bytes | memoryview]) -> None:
    """Write a file by renaming, so that the host never sees a part of it."""
    temporary = path.with_name(f".{path.name}.tmp")
    with temporary.open("wb", buffering=1 << 20) as file:
        file.writelines(pieces)
    wire.replace(temporary, path)


def write_json(path: Path, document: Json) -> None:
    publish(path, [json.dumps(document).encode()])


def write_scene(path: Path, metadata: Json, payload: Sequence[memoryview]) -> None:
    text = json.dumps(metadata, separators=(",", ":")).encode()
    size = sum(piece.nbytes for piece in payload)
    header = wire.SCENE_HEADER.pack(wire.SCENE_MAGIC, metadata["schemaVersion"], len(text), size)
    publish(path, [header, text, *payload])


class GraphBuilder:
    """The nodes and links of a graph file. Add each node after those that feed it."""

    def __init__(self) -> None:
        self._nodes: list[Json] = []
        self._links: list[Json] = []
        self.add("scene", "scene")

    def add(self, name: str, kind: str, inputs: Mapping[str, tuple[str, str]] = {}, **keys: Any) -> None:
        """`inputs` maps each of the node's sockets to the node and socket that feed it."""
        self._nodes.append({"nodeId": name, "kind": kind, "name": name, **keys})
        self._links += [
            {"fromNode": origin, "fromSocket": source, "toNode": name, "toSocket": socket}
            for socket, (origin, source) in inputs.items()
        ]

    def add_raster(self, name: str, **parameters: Any) -> tuple[str, str]:
        """Add a MinimalRaster pass whose colour is also the AOV called `name`; returns that output."""
        inputs = {wire.RasterSocket[socket.name].value: ("scene", socket) for socket in wire.SceneSocket}
        color = {"socketGuid": wire.RasterSocket.COLOR, "name": name, "resourceKind": "Texture2D"}
        keys = {"passGuid": wire.RASTER_PASS, "typeName": wire.RASTER_TYPE, "outputs": [color]}
        self.add(name, "pass", inputs, parameters=parameters, **keys)
        return name, wire.RasterSocket.COLOR

    def finish(self, shown: tuple[str, str]) -> Json:
        """The graph, less its `generationId` and `viewId`."""
        self.add("output", "output", {wire.NodeSocket.OUTPUT: shown})
        return {
            "schemaVersion": 1,
            "graphId": "graph",
            "executionMode": "REALTIME",
            "sampleCount": 1,
            "nodes": self._nodes,
            "links": self._links,
            "topologicalOrder": [node["nodeId"] for node in self._nodes],
            "output": {"nodeId": "output", "socketGuid": wire.NodeSocket.OUTPUT},
        }


class FrameData(NamedTuple):
    request_id: int
    pixels: NDArray[np.uint8]  # (height, width, 4), top row first


def read_frame(path: Path) -> FrameData:
    data = wire.when_free(path.read_bytes)
    *_, width, height, _, _, request_id = wire.FRAME_HEADER.unpack_from(data)
    pixels = np.frombuffer(data, np.uint8, offset=wire.FRAME_HEADER.size)
    return FrameData(request_id, pixels.reshape(height, width, 4))
