"""glTF's nodes as objects. A node with one primitive draws it; with more, it has a child for each."""

import math
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from deltaview.core.formats.common.back_to_back import separate_sides
from deltaview.core.formats.common.cameras import MountedCamera
from deltaview.core.formats.common.materials import srgb
from deltaview.core.formats.common.reading import POSED_BYTES, DamagedError
from deltaview.core.formats.common.repair import sound_streams
from deltaview.core.formats.common.streams import srgb_rows
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.asset import INSTANCING, LIGHTS, VARIANTS, VISIBILITY, Asset, extension, item
from deltaview.core.formats.gltf.materials import GltfMaterials
from deltaview.core.formats.gltf.meshes import Vertices, build_geometry, own_streams
from deltaview.core.formats.gltf.motion import build_clips, build_morph, build_skin
from deltaview.core.scene.lights import DirectionalLight, PointLight, SpotLight
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import suggestion
from deltaview.geometry.arrays import LARGEST
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances
from deltaview.geometry.deformers.morph import Morph

T = TypeVar("T")

_LIGHTS: dict[str, Any] = {"directional": DirectionalLight, "point": PointLight, "spot": SpotLight}
_OBJECT_BYTES = 4096


def build_scene(asset: Asset, choice: int | str | None, variant: str | None) -> Scene:
    builder, nodes = _GltfSceneBuilder(asset, _variant_number(asset.document, variant)), asset.document.nodes
    parents = _parents(nodes)
    order = _roots(asset.document, choice, parents)
    for index in order:
        order += nodes[index].children
    for index in order:
        builder.add_node(index, parents.get(index))
    for index in asset.reading.track(sorted(order)):
        builder.add_mesh(index)
        builder.add_camera(index)
        builder.add_light(index)
    builder.scene.animation.add(*build_clips(asset, builder.objects, builder.morphs))
    separate_sides(builder.scene)
    return builder.scene


class _GltfSceneBuilder:
    def __init__(self, asset: Asset, variant: int | None) -> None:
        self.scene = Scene()
        self.objects: dict[int, Object] = {}
        self.morphs: dict[int, list[Morph]] = {}
        self._asset, self._variant = asset, variant
        self._materials = GltfMaterials(asset)
        self._lights = (extension(asset.document, LIGHTS, schema.Lights) or schema.Lights([])).lights
        self._made: dict[Hashable, Any] = {}

    def add_node(self, index: int, parent: int | None) -> None:
        node, above = self._asset.document.nodes[index], None if parent is None else self.objects[parent]
        pose, visibility = _pose(node), extension(node, VISIBILITY, schema.Visibility)
        numbers = node.matrix or (*node.translation, *node.rotation, *node.scale)
        if not (placed := math.hypot(*numbers) < LARGEST):
            self._asset.reading.warn(f"node {node.name or index} is hidden: its transform is not finite")
        obj = self.scene.add(name=node.name, parent=above, **pose if placed else {})
        if not placed or (visibility and not visibility.visible):
            obj.visible = False
        self.objects[index] = obj

    def add_mesh(self, index: int) -> None:
        node, obj = self._asset.document.nodes[index], self.objects[index]
        if node.mesh is None:
            return
        mesh = item(self._asset.document.meshes, node.mesh, "mesh")
        self._asset.reading.claim(_OBJECT_BYTES * len(mesh.primitives), f"node {index}")
        obj.name = obj.name or mesh.name
        for number, primitive in enumerate(mesh.primitives):
            if "POSITION" not in primitive.attributes:
                continue
            material, uv_sets = self._materials[self._material_of(primitive)]
            shape = *primitive.attributes.items(), primitive.indices, primitive.mode, uv_sets
            geometry, vertices = self._once(shape, build_geometry, self._asset, primitive, uv_sets)
            part = obj
            if len(mesh.primitives) > 1:
                part = self.scene.add(name=obj.name and f"{obj.name}.{number}", parent=obj)
            part.shaders = [material.shader_for(geometry)]
            part.geometry = self._instanced(node, geometry)
            if primitive.targets:
                shared = self._once((node.mesh, number), build_morph, primitive, vertices)
                morph = shared.copied({})  # each node has its own weights
                morph.weights = node.weights or mesh.weights or morph.weights
                self.morphs.setdefault(index, []).append(morph)
                part.deformers.append(morph)
            if node.skin is not None and "JOINTS_0" in primitive.attributes:
                key = node.mesh, number, node.skin
                part.deformers.append(
                    self._once(key, build_skin, primitive, vertices, node.skin, self.objects)
                )
            posed = POSED_BYTES * vertices.held * len(part.deformers)
            self._asset.reading.claim(posed, f"posing node {index}")

    def add_camera(self, index: int) -> None:
        document = self._asset.document
        node = document.nodes[index]
        if node.camera is None:
            return
        source = item(document.cameras, node.camera, "camera")
        lens = source.perspective or source.orthographic
        if lens is None:
            raise DamagedError(f"camera {node.camera} is neither perspective nor orthographic")
        if isinstance(lens, schema.Perspective):
            extent = {"fov": math.degrees(lens.yfov), "aspect": lens.aspect_ratio or 0.0}
        else:
            extent = {"height": 2 * abs(lens.ymag), "aspect": abs(lens.xmag / (lens.ymag or 1))}
        name = node.name or source.name
        camera = MountedCamera(self.objects[index], near=lens.znear, far=lens.zfar, name=name, **extent)
        self.scene.cameras.append(camera)

    def add_light(self, index: int) -> None:
        document = self._asset.document
        if held := extension(document.nodes[index], LIGHTS, schema.NodeLight):
            source = item(self._lights, held.light, "light")
            settings: dict[str, Any] = {"color": srgb(source.color), "intensity": source.intensity}
            if source.type != "directional":
                settings["range"] = source.range
            if source.type == "spot":
                spot = source.spot or schema.Spot()
                cone = spot.inner_cone_angle, spot.outer_cone_angle
                # A right angle, rounded to 32 bits, is a little more than 90 degrees.
                settings["inner"], settings["outer"] = (min(math.degrees(angle), 90) for angle in cone)
            self.scene.add(_LIGHTS[source.type](**settings), name=source.name, parent=self.objects[index])

    def _material_of(self, primitive: schema.Primitive) -> int | None:
        listed = None if self._variant is None else extension(primitive, VARIANTS, schema.VariantMappings)
        mappings = listed.mappings if listed else ()
        return next(
            (each.material for each in mappings if self._variant in each.variants), primitive.material
        )

    def _once(self, key: Hashable, build: Callable[..., T], *arguments: object) -> T:
        """Nodes share a mesh's arrays, and so do primitives that differ only in their material."""
        if (build, key) not in self._made:
            self._made[build, key] = build(*arguments)
        made: T = self._made[build, key]
        return made

    def _instanced(self, node: schema.Node, geometry: Geometry) -> Geometry:
        instancing = extension(node, INSTANCING, schema.Instancing)
        if instancing is None or not (attributes := instancing.attributes):
            return geometry
        rows = Vertices(
            self._asset, len(self._asset.array(next(iter(attributes.values())), INSTANCING)), None
        )
        streams = own_streams(rows, {name: at for name, at in attributes.items() if name != "_COLOR_0"})
        if "_COLOR_0" in attributes:
            streams["color"] = srgb_rows(rows.read(attributes["_COLOR_0"], "_COLOR_0", (3, 4)))
        for name, width in (("TRANSLATION", 3), ("ROTATION", 4), ("SCALE", 3)):
            if name in attributes:
                streams[name.lower()] = rows.read(attributes[name], name, (width,))
        positions = streams.pop("translation", np.zeros((rows.count, 3)))
        return Instances(geometry, positions, **sound_streams(self._asset.reading.warn, streams))


def _variant_number(document: schema.Document, name: str | None) -> int | None:
    if name is None:
        return None
    names = [
        each.name for each in (extension(document, VARIANTS, schema.Variants) or schema.Variants()).variants
    ]
    if name not in names:
        raise DamagedError(
            f"it has no material variant {name!r}; {suggestion(str(name), filter(None, names))}"
        )
    return names.index(name)


def _parents(nodes: list[schema.Node]) -> dict[int, int]:
    """The parent of each node that has one, once the nodes are known to form trees."""
    parents: dict[int, int] = {}
    for index, node in enumerate(nodes):
        for child in node.children:
            item(nodes, child, "node")
            if child in parents:
                raise DamagedError(f"node {child} is a child of both node {parents[child]} and node {index}")
            parents[child] = index
    reached = [index for index in range(len(nodes)) if index not in parents]
    for index in reached:
        reached += nodes[index].children
    if len(reached) < len(nodes):
        raise DamagedError(f"its nodes form a cycle, at or above node {min(parents.keys() - reached)}")
    return parents


def _roots(document: schema.Document, choice: int | str | None, parents: dict[int, int]) -> list[int]:
    if choice is None and not document.scenes:
        return [index for index in range(len(document.nodes)) if index not in parents]
    if isinstance(choice, str):
        names = [scene.name for scene in document.scenes]
        if choice not in names:
            raise DamagedError(f"it has no scene {choice!r}; {suggestion(choice, filter(None, names))}")
        choice = names.index(choice)
    if not (choice is None or (isinstance(choice, int) and choice >= 0)):
        raise DamagedError(f"scene must be a name or an index, not {choice!r}")
    roots = item(document.scenes, (document.scene or 0) if choice is None else choice, "scene").nodes
    for index in roots:
        item(document.nodes, index, "node")
        if index in parents:
            raise DamagedError(
                f"node {index} is both a root of the scene and a child of node {parents[index]}"
            )
    return list(dict.fromkeys(roots))


def _pose(node: schema.Node) -> dict[str, Any]:
    """As keywords of `Scene.add`. A rotation of length 0 is none."""
    if node.matrix:
        return {"transform": np.reshape(node.matrix, (4, 4)).T}
    return {
        "position": node.translation,
        "rotation": node.rotation if any(node.rotation[:3]) else None,
        "scale": None if node.scale == (1, 1, 1) else node.scale,
    }
