"""Writing GLB: the hierarchy, shared meshes, instances, materials and their images, lights and cameras."""

from typing import Any

import msgspec
import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray
from deltaview.core.formats.common.normals import vertex_normals
from deltaview.core.formats.common.welding import welded
from deltaview.core.formats.common.writing import Writing, plain
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.asset import BINARY, CHUNK, HEADER, INSTANCING, JSON, MAGIC
from deltaview.core.formats.gltf.builder import DocumentBuilder, appended
from deltaview.core.formats.gltf.fixture_writer import add_light, described_camera
from deltaview.core.formats.gltf.material_writer import add_material
from deltaview.core.scene.object import Object
from deltaview.errors import FileError
from deltaview.geometry.arrays import Array, box_of
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances, Lines
from deltaview.geometry.colors import to_linear
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.rows import runs
from deltaview.geometry.stream import Domain

_Y_FROM_Z = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_SEMANTICS = {
    "normal": "NORMAL",
    "tangent": "TANGENT",
    "color": "COLOR_0",
    "uv": "TEXCOORD_0",
    "uv1": "TEXCOORD_1",
}
_VERTICES, _INDICES = 34962, 34963


def write_glb(writing: Writing) -> None:
    writer, scene = _GlbWriter(writing), writing.scene
    shown = [obj for obj in scene if obj.shown]
    numbers = {obj: number for number, obj in enumerate(shown)}
    document = writer.builder.document
    upright = _Y_FROM_Z if scene.up == "z" else np.eye(4)
    for obj in shown:
        matrix = upright @ obj.transform if obj.parent is None else obj.transform
        children = [numbers[child] for child in obj.children if child.shown]
        document.nodes.append(schema.Node(name=obj.name, matrix=_columns(matrix), children=children))
    for obj, geometry in writing.drawn.items():
        writer.attach(document.nodes[numbers[obj]], obj, geometry)
    for obj, light in writing.lights.items():
        add_light(writer.builder, writing, document.nodes[numbers[obj]], light)
    roots = [numbers[obj] for obj in shown if obj.parent is None]
    for camera in scene.cameras:
        if found := described_camera(writing, camera):
            node = schema.Node(name=camera.name, matrix=_columns(upright @ found[1]))
            node.camera = appended(document.cameras, found[0])
            roots.append(appended(document.nodes, node))
    document.scene, document.scenes = 0, [schema.Scene(nodes=roots)]
    size = writer.builder.size
    document.buffers = [schema.Buffer(size)] if size else []
    text = msgspec.json.encode(document)
    text += b" " * (-len(text) % 4)
    total = HEADER.size + CHUNK.size + len(text) + (size and CHUNK.size + size)
    if total >= 2**32:
        raise FileError(f"cannot write {writing.path}: it needs {total:,} bytes, and a GLB holds 4 GiB")
    with writing.create(writing.path.name) as file:
        file.writelines([HEADER.pack(MAGIC, 2, total), CHUNK.pack(len(text), JSON), text])
        file.writelines([CHUNK.pack(size, BINARY), *writer.builder.pieces] if size else [])


class _GlbWriter:
    def __init__(self, writing: Writing) -> None:
        self.builder = DocumentBuilder()
        self._writing = writing

    def attach(self, node: schema.Node, obj: Object, geometry: Geometry) -> None:
        builder, document = self.builder, self.builder.document
        copies = geometry if isinstance(geometry, Instances) else None
        geometry = copies.geometry if copies else geometry
        attributes, elements, faces, origin = builder.once(
            geometry, lambda: self._vertices(plain(geometry), copies is None)
        )
        subset = None if obj.faces is None else obj.faces.tobytes()
        if obj.faces is not None and faces is not None:
            elements = elements[runs(faces.searchsorted(obj.faces), faces.searchsorted(obj.faces, "right"))]
        if not len(elements) or (copies and not len(copies.positions)):
            return  # glTF has no empty accessors
        material = self._material(obj)
        mode: Any = {1: schema.POINTS, 2: schema.LINES, 3: schema.TRIANGLES}[elements.shape[1]]
        indices = None
        if mode != schema.POINTS:
            indices = builder.once(
                (geometry, subset), lambda: builder.accessor(elements.reshape(-1, 1).astype("<u4"), _INDICES)
            )
        mesh = schema.Mesh([schema.Primitive(attributes, indices, material, mode)])
        if origin is not None:  # 32 bits cannot hold the coordinates, so a node does
            holder = schema.Node(name=node.name, translation=tuple(origin.tolist()))
            node.children.append(appended(document.nodes, holder))
            node = holder
        node.mesh = builder.once((geometry, subset, material), lambda: appended(document.meshes, mesh))
        if copies:
            node.extensions = {builder.using(INSTANCING): {"attributes": self._instances(copies)}}

    def _material(self, obj: Object) -> int | None:
        shader, translucent = self._writing.shader(obj), self._writing.drawn[obj].descriptor().translucent
        if shader is None:
            return None
        return self.builder.once(
            (shader, translucent), lambda: add_material(self.builder, self._writing, shader, translucent)
        )

    def _vertices(
        self, geometry: Geometry, may_shift: bool
    ) -> tuple[dict[str, int], Array, Array | None, Array | None]:
        """The attributes; the points, segments or triangles; each triangle's face; and the origin."""
        shape, faces = GeometryArrays.of(geometry), None
        streams, positions = dict(shape.streams), shape.positions
        elements = shape.segments if isinstance(geometry, Lines) else np.arange(len(positions))[:, None]
        if isinstance(geometry, Mesh):
            topology = geometry.triangulated()
            elements = topology.triangles.array
            faces = topology.face_of(np.arange(len(elements)))
            if shape.flat and topology.kind == "triangles":  # which is what no normals means
                del streams["normal"]
            elif "normal" not in streams:
                streams["normal"] = StreamArray(vertex_normals(geometry), Domain.VERTEX)
            if len(elements) and any(domain is not Domain.VERTEX for _, domain in streams.values()):
                positions, streams, corner_vertex = _split_at_seams(shape, streams)
                cut = topology.triangle_corners
                elements = corner_vertex.reshape(-1, 3) if cut is None else corner_vertex[cut.array]
        if not len(elements):
            return {}, elements, faces, None
        origin = geometry.descriptor().origin if may_shift else None
        points = (positions if origin is None else positions - origin).astype("<f4")
        box = box_of(points)
        least, most = np.zeros((2, 3)).tolist() if box is None else box.tolist()
        attributes = {"POSITION": self.builder.accessor(points, _VERTICES, min=least, max=most)}
        for name, (array, _) in streams.items():
            if name == "color":
                array = np.hstack([to_linear(array[:, :3]), array[:, 3:]])
            elif name == "normal":
                lengths = np.linalg.norm(array, axis=1, keepdims=True)
                array = np.where(lengths > 0, array / np.maximum(lengths, 1e-30), (0, 0, 1))
            elif name == "tangent" and array.shape[1] == 3:
                array = np.pad(array, ((0, 0), (0, 1)), constant_values=1)
            attributes |= self._attribute(_SEMANTICS.get(name), name, array, _VERTICES)
        return attributes, elements, faces, origin

    def _instances(self, copies: Instances) -> dict[str, int]:
        attributes, drawn = dict[str, int](), np.isfinite(copies.positions).all(axis=1)
        for name in copies:
            array = copies[name][drawn]
            if name == "scale":
                array = np.broadcast_to(array.reshape(len(array), -1), (len(array), 3))
            semantic = {"position": "TRANSLATION", "rotation": "ROTATION", "scale": "SCALE"}.get(name)
            if name == "color":
                semantic, array = "_COLOR_0", np.hstack([to_linear(array[:, :3]), array[:, 3:]])
            attributes |= self._attribute(semantic, name, array, None)
        return attributes

    def _attribute(self, semantic: str | None, name: str, array: Array, target: int | None) -> dict[str, int]:
        rows = (array[:, None] if array.ndim == 1 else array).astype("<f4")
        if rows.shape[1] > 4 or (array.dtype.kind != "f" and (rows.ravel() != array.ravel()).any()):
            self._writing.leave_out(f"the stream {name!r}, which four floats cannot hold")
            return {}
        return {semantic or f"_{name.upper()}": self.builder.accessor(rows, target, name=name)}


def _split_at_seams(
    shape: GeometryArrays, streams: dict[str, StreamArray]
) -> tuple[Array, dict[str, StreamArray], Array]:
    """Positions and streams with a vertex for each distinct corner, and each corner's new vertex."""
    seamed = {
        name: shape.per_corner(name) for name, (_, domain) in streams.items() if domain is not Domain.VERTEX
    }
    _, corner_vertex = welded(np.column_stack([shape.corners, *seamed.values()]).astype(float))
    first = np.unique(corner_vertex, return_index=True)[1]
    old = shape.corners[first]
    split = {
        name: seamed[name][first] if name in seamed else array[old] for name, (array, _) in streams.items()
    }
    return (
        shape.positions[old],
        {name: StreamArray(a, Domain.VERTEX) for name, a in split.items()},
        corner_vertex,
    )


def _columns(matrix: Array) -> list[float] | None:
    return None if (matrix == np.eye(4)).all() else [float(number) for number in matrix.T.flat]
