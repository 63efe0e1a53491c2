"""Writing GLB: the hierarchy as nodes, what each node holds, and the container."""

from collections import defaultdict
from typing import Any

import msgspec
import numpy as np

from deltaview.core.formats.common.cameras import MountedCamera
from deltaview.core.formats.common.writing import Writing
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.asset import BINARY, CHUNK, HEADER, INSTANCING, JSON, MAGIC
from deltaview.core.formats.gltf.builder import DocumentBuilder, appended
from deltaview.core.formats.gltf.fixture_writer import add_light, described_camera
from deltaview.core.formats.gltf.material_writer import add_material
from deltaview.core.formats.gltf.mesh_writer import VertexTable, add_instances, add_vertices
from deltaview.core.formats.gltf.motion_writer import (
    add_animations,
    add_influences,
    add_skin,
    add_targets,
    kept_deformers,
    tracks_of,
)
from deltaview.core.scene import rotations
from deltaview.core.scene.animation.clips import Target
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.object import Object
from deltaview.errors import FileError
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances
from deltaview.geometry.deformers.morph import Morph
from deltaview.geometry.deformers.skin import Skin
from deltaview.shaders.shader import Shader

_Y_FROM_Z = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_MODES: dict[int, Any] = {1: schema.POINTS, 2: schema.LINES, 3: schema.TRIANGLES}


def write_glb(writing: Writing) -> None:
    builder = _GlbWriter(writing).builder
    size = builder.size
    builder.document.buffers = [schema.Buffer(size)] if size else []
    text = msgspec.json.encode(builder.document)
    text += b" " * (-len(text) % 4)
    total = HEADER.size + CHUNK.size + len(text) + (size and CHUNK.size + size)
    if total >= 2**32:
        raise FileError(f"cannot write {writing.path}: it needs {total:,} bytes, and a GLB holds 4 GiB")
    with writing.create(writing.path.name) as file:
        file.writelines([HEADER.pack(MAGIC, 2, total), CHUNK.pack(len(text), JSON), text])
        file.writelines([CHUNK.pack(size, BINARY), *builder.pieces] if size else [])


class _GlbWriter:
    def __init__(self, writing: Writing) -> None:
        self.builder = DocumentBuilder()
        self._writing, self._document = writing, self.builder.document
        self._spaces: dict[Object, int] = {}
        """The node that has each object's world transform."""
        self._driven: dict[Target, list[int]] = defaultdict(list)
        """The nodes on which the channels of an object or a morph act."""
        self._document.scene, self._document.scenes = 0, [schema.Scene()]
        geometries, lights = writing.contents()
        deformers = {obj: kept_deformers(writing, obj) for obj in geometries}
        tracks = tracks_of(writing)
        self._tracks = {key: track for driven in tracks.values() for key, track in driven.items()}
        joints = {joint for _, skin in deformers.values() if skin for joint in skin.joints}
        # Keys cannot be turned as a root's transform can, and the joints of a skin need a common root.
        self._upright, self._root = _Y_FROM_Z if writing.scene.up == "z" else np.eye(4), None
        if joints or (tracks and writing.scene.up == "z"):
            self._root, self._upright = self._add_node(None, None, self._upright)[1], np.eye(4)
        self._add_hierarchy({above for joint in joints for above in joint.ancestry()})
        for obj, geometry in geometries.items():
            self._add_mesh(obj, geometry, *deformers[obj])
        for obj, light in lights.items():
            add_light(self.builder, writing, self._document.nodes[self._spaces[obj]], light)
        for camera in writing.scene.cameras:
            self._add_camera(camera)
        add_animations(self.builder, writing, tracks, self._driven)

    def _add_hierarchy(self, needed: set[Object]) -> None:
        """Nodes for what is shown, and for the hidden objects that are `needed`."""
        for top in [obj for obj in self._writing.scene if obj.parent is None]:
            for obj in [obj for obj in top.subtree() if obj.shown or obj in needed]:
                matrix, parts = obj.transform.copy(), None
                if track := self._tracks.get((obj, "position")):
                    matrix[:3, 3] = track[0].rest_value(track[1])
                if track := self._tracks.get((obj, "rotation")) or self._tracks.get((obj, "scale")):
                    rest = track[0].rest_parts(track[1].target)
                    parts = rotations.as_rotation(rest[:4]), rest[4:]
                if obj.parent is None:
                    node, self._spaces[obj] = self._add_node(
                        obj.name, self._root, self._upright @ matrix, parts
                    )
                else:
                    node, self._spaces[obj] = self._add_node(
                        obj.name, self._spaces[obj.parent], matrix, parts
                    )
                self._driven[obj].append(node)

    def _add_node(
        self, name: str | None, parent: int | None, matrix: Array, parts: rotations.Parts | None = None
    ) -> tuple[int, int]:
        """The node that is added under `parent`, and the one that has all of `matrix`.

        These differ for a shear, which no one node may have. By its SVD, it is a node and a turned child.
        """
        linear, rest = matrix[:3, :3], None
        if parts is None:
            parts = rotations.decomposed(linear)
            if (np.abs(rotations.composed(*parts) - linear) > 1e-6 * np.abs(parts[1])).any():
                left, scale, right = np.linalg.svd(linear)
                sign, rest = np.sign(np.linalg.det(right)), np.eye(4)
                parts, rest[:3, :3] = rotations.decomposed(sign * left * scale), sign * right
        placing: dict[str, Any] = {
            "translation": matrix[:3, 3].tolist(),
            "rotation": parts[0],
            "scale": parts[1],
        }
        node, blank = schema.Node(name=name), schema.Node()
        for field, numbers in placing.items():
            if tuple(numbers) != getattr(blank, field):
                setattr(node, field, tuple(map(float, numbers)))
        number = appended(self._document.nodes, node)
        (self._document.scenes[0].nodes if parent is None else self._document.nodes[parent].children).append(
            number
        )
        return number, number if rest is None else self._add_node(name, number, rest)[1]

    def _add_mesh(self, obj: Object, geometry: Geometry, morph: Morph | None, skin: Skin | None) -> None:
        builder, writing = self.builder, self._writing
        (shader, feeds), plain = writing.appearance(obj), writing.plain(geometry)
        assert plain is not None
        table = builder.once((plain, *feeds.items()), lambda: add_vertices(builder, writing, plain, feeds))
        if not len(table.subset(obj.faces)):
            return  # glTF has no empty accessors
        origin, copies = None if skin else table.origin, None
        if isinstance(geometry, Instances):
            copies, origin = builder.once(
                (geometry, table), lambda: add_instances(builder, writing, geometry, feeds, table.origin)
            )
            if not copies:
                return
        number = self._spaces[obj]
        if origin is not None:  # 32 bits cannot hold the coordinates, so a node does
            number = self._add_node(obj.name, number, np.vstack([np.c_[np.eye(3), origin], (0, 0, 0, 1)]))[1]
        node = self._document.nodes[number]
        material = self._material(shader, geometry, table) if shader else None
        node.mesh = self._mesh(table, obj.faces, material, morph, skin)
        if copies:
            node.extensions[builder.using(INSTANCING)] = {"attributes": copies}
        if skin:
            node.skin = add_skin(builder, skin, obj, table.origin, self._spaces)
        if morph:
            track = self._tracks.get((morph, "weights"))
            node.weights = (track[0].rest_value(track[1]) if track else morph.weights).tolist()
            self._driven[morph].append(number)

    def _mesh(
        self,
        table: VertexTable,
        faces: Array | None,
        material: int | None,
        morph: Morph | None,
        skin: Skin | None,
    ) -> int:
        """Copies of a deformer share their arrays, and so their accessors."""
        builder, subset, mode = (
            self.builder,
            None if faces is None else faces.tobytes(),
            table.elements.shape[1],
        )
        targets, influences = (
            morph and morph.offsets["position"].ctypes.data,
            skin and skin.indices.ctypes.data,
        )
        primitive = schema.Primitive(dict(table.attributes), None, material, _MODES[mode])
        if mode > 1:
            primitive.indices = builder.once(
                (table, subset),
                lambda: builder.accessor(
                    table.subset(faces).reshape(-1, 1).astype("<u4"), schema.INDEX_BUFFER
                ),
            )
        if morph:
            primitive.targets = builder.once((table, targets), lambda: add_targets(builder, table, morph))
        if skin:
            primitive.attributes |= builder.once(
                (table, influences), lambda: add_influences(builder, table, skin)
            )
        key = table, subset, material, targets, influences
        return builder.once(key, lambda: appended(self._document.meshes, schema.Mesh([primitive])))

    def _material(self, shader: Shader, geometry: Geometry, table: VertexTable) -> int:
        colors = table.arrays.streams.get("color")
        alphas = (
            geometry["color"]
            if isinstance(geometry, Instances) and "color" in geometry
            else colors and colors.array
        )
        translucent = self.builder.once(
            ("translucent", geometry, table), lambda: alphas is not None and bool((alphas[:, 3:] < 1).any())
        )
        uv_sets = sum(semantic.startswith("TEXCOORD") for semantic in table.attributes)
        return self.builder.once(
            (shader, translucent, uv_sets),
            lambda: add_material(self.builder, self._writing, shader, translucent, uv_sets),
        )

    def _add_camera(self, camera: Camera) -> None:
        """One that came from a file stays on its object, which clips may move."""
        if found := described_camera(self._writing, camera):
            parent: int | None
            mount = camera.mount if isinstance(camera, MountedCamera) else None
            if mount in self._spaces and np.linalg.det(world := mount.world_transform):
                parent, pose = self._spaces[mount], np.linalg.solve(world, found[1])
            else:
                parent, pose = self._root, self._upright @ found[1]
                if camera.follows_scene and camera.height is None:
                    self._writing.leave_out("the link from a camera to the object that it follows")
            node = self._document.nodes[self._add_node(camera.name, parent, pose)[1]]
            node.camera = appended(self._document.cameras, found[0])
