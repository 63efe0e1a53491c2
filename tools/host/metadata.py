"""The JSON half of a scene file, with every rule that needs no payload."""

from math import prod
from typing import Annotated, Any, Literal

from msgspec import Meta

from deltaview.tools.host.documents import (
    Count,
    Float,
    JsonObject,
    Matrix,
    NonBlank,
    ProtocolError,
    Vector3,
    Vector4,
    require,
    require_generation,
    require_unique,
)

Unit = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[int, Meta(ge=1, le=2**31 - 1)]
_COMPONENT_BYTES = {"float32": 4, "uint32": 4, "uint8": 1}


class ArrayRecord(JsonObject, frozen=True):
    """Where an array lies in the payload."""

    offset: Annotated[int, Meta(ge=0)] = 0
    byte_length: Count = 0
    component_type: str = ""
    shape: tuple[int, ...] = ()

    def expect(self, name: str, component_type: str, shape: tuple[int, ...]) -> None:
        size = prod(shape) * _COMPONENT_BYTES[component_type]
        if self.shape != shape or self.byte_length != size or self.component_type != component_type:
            raise ProtocolError(
                f"{name} must be {component_type} {list(shape)} with byteLength {size}, not "
                f"{self.component_type} {list(self.shape)} with byteLength {self.byte_length}"
            )


class Attributes(JsonObject, frozen=True):
    positions: ArrayRecord
    loop_vertex_indices: ArrayRecord
    corner_normals: ArrayRecord
    triangle_loop_indices: ArrayRecord
    corner_uvs: ArrayRecord | None = None
    triangle_material_indices: ArrayRecord | None = None


class MeshRecord(JsonObject, frozen=True):
    mesh_id: NonBlank
    attributes: Attributes
    name: str | None = None
    vertex_count: Count = 0
    corner_count: Count = 0
    triangle_count: Count = 0
    material_slots: tuple[str | None, ...] | None = None

    def __post_init__(self) -> None:
        arrays, corners, triangles = self.attributes, self.corner_count, self.triangle_count
        arrays.positions.expect("positions", "float32", (self.vertex_count, 3))
        arrays.loop_vertex_indices.expect("loopVertexIndices", "uint32", (corners,))
        arrays.corner_normals.expect("cornerNormals", "float32", (corners, 3))
        arrays.triangle_loop_indices.expect("triangleLoopIndices", "uint32", (triangles, 3))
        if arrays.corner_uvs is not None:
            arrays.corner_uvs.expect("cornerUvs", "float32", (corners, 2))
        if arrays.triangle_material_indices is not None:
            arrays.triangle_material_indices.expect("triangleMaterialIndices", "uint32", (triangles,))


class InstanceRecord(JsonObject, frozen=True):
    mesh_id: str
    matrix_world: Matrix
    instance_id: str | None = None
    name: str | None = None


class MaterialRecord(JsonObject, frozen=True):
    material_id: NonBlank
    name: str | None = None
    base_color: tuple[Float, ...] | None = None
    diffuse_color: tuple[Float, ...] | None = None
    metallic: Float = 0  # these three are checked later, and only if the material is supported
    roughness: Float = 0.5
    alpha: Float | None = None
    ior: Annotated[float, Meta(ge=1, le=1000)] = 1.5
    diffuse_roughness: Unit = 0
    transmission_weight: Unit = 0
    sheen_weight: Unit = 0
    sheen_color: Vector4 = (1, 1, 1, 1)
    clearcoat_weight: Unit = 0
    clearcoat_roughness: Unit = 0.03
    emission_color: Vector4 = (0, 0, 0, 1)
    emission_strength: Float = 0
    base_color_texture_id: str | None = None
    graph_status: str | None = None
    diagnostic: str | None = None
    diagnostic_node_guid: str | None = None
    node_tree: str | None = None
    material_expression: Any = None

    def __post_init__(self) -> None:
        require(len(self.color) == 4, "a material needs a baseColor or a diffuseColor of 4 numbers")

    @property
    def color(self) -> tuple[float, ...]:
        return self.base_color if self.base_color and len(self.base_color) == 4 else self.diffuse_color or ()

    @property
    def opacity(self) -> float:
        return self.color[3] if self.alpha is None else self.alpha


class TextureRecord(JsonObject, frozen=True):
    texture_id: NonBlank
    width: Positive
    height: Positive
    pixels: ArrayRecord
    name: str | None = None
    channels: Literal[0, 4] = 0
    component_type: Literal["uint8", ""] | None = None
    format: str | None = None
    content_hash: str | None = None

    def __post_init__(self) -> None:
        self.pixels.expect("pixels", "uint8", (self.height, self.width, 4))

    def check_version_2(self) -> None:
        digest = self.content_hash or ""
        where = f"texture {self.texture_id!r} in a version 2 scene needs"
        require(self.channels == 4, f"{where} channels 4")
        require(self.component_type == "uint8", f"{where} componentType uint8")
        require(self.format == "rgba8-unorm", f"{where} format rgba8-unorm")
        require(
            len(digest) == 64 and not digest.strip("0123456789abcdef"),
            f"{where} a contentHash of 64 lowercase hex digits",
        )


class LightRecord(JsonObject, frozen=True):
    matrix_world: Matrix
    color: Vector3
    name: str | None = None
    type: str | None = None
    position: Vector3 | None = None
    direction: Vector3 | None = None
    energy: Float = 0
    radius: Float = 0
    spot_size: Float = 0
    spot_blend: Float = 0
    area_size: Float = 0
    area_size_y: Float = 0


class Metadata(JsonObject, frozen=True):
    schema_version: int
    generation_id: str
    matrix_layout: Literal["row-major"]
    frame: int = 0
    subframe: Annotated[float, Meta(ge=0, lt=1)] = 0
    meshes: tuple[MeshRecord, ...] = ()
    instances: tuple[InstanceRecord, ...] = ()
    materials: tuple[MaterialRecord, ...] = ()
    textures: tuple[TextureRecord, ...] = ()
    lights: tuple[LightRecord, ...] = ()

    def __post_init__(self) -> None:
        require_generation(self.generation_id)
        mesh_ids = [mesh.mesh_id for mesh in self.meshes]
        require_unique(mesh_ids, "meshId")
        require_unique([material.material_id for material in self.materials], "materialId")
        require_unique([texture.texture_id for texture in self.textures], "textureId")
        if unknown := {instance.mesh_id for instance in self.instances}.difference(mesh_ids):
            raise ProtocolError(f"an instance has the unknown meshId {min(unknown)!r}")
        for texture in self.textures if self.schema_version == 2 else ():
            texture.check_version_2()
