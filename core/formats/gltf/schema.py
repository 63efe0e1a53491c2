"""The JSON of glTF 2.0, with the specification's defaults and ranges. msgspec checks it as it decodes."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Index = Annotated[int, Meta(ge=0, lt=2**53)]
Vector2 = tuple[float, float]
Vector3 = tuple[float, float, float]
Vector4 = tuple[float, float, float, float]

POINTS, LINES, LINE_LOOP, LINE_STRIP, TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN = range(7)
COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
SHAPES = {"SCALAR": (1, 1), "VEC2": (1, 2), "VEC3": (1, 3), "VEC4": (1, 4)}
SHAPES |= {"MAT2": (2, 2), "MAT3": (3, 3), "MAT4": (4, 4)}
WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
ARRAY_BUFFER, INDEX_BUFFER = 34962, 34963
NEAREST, LINEAR = 9728, 9729


class Record(Struct, rename="camel", omit_defaults=True, kw_only=True, gc=False):
    name: str | None = None
    extensions: dict[str, dict[str, Any]] = {}


class About(Record):
    version: str
    min_version: str = "2.0"
    generator: str = ""


class Buffer(Record):
    byte_length: Index
    uri: str | None = None


class BufferView(Record):
    buffer: Index
    byte_length: Index
    byte_offset: Index = 0
    byte_stride: Annotated[int, Meta(ge=0, le=252)] = 0
    target: int | None = None


class Meshopt(Record):
    buffer: Index
    byte_length: Index
    byte_stride: Annotated[int, Meta(ge=1, le=256)]
    count: Index
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    byte_offset: Index = 0
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"] = "NONE"


class SparseValues(Record):
    buffer_view: Index
    byte_offset: Index = 0


class SparseIndices(Record):
    buffer_view: Index
    component_type: Literal[5121, 5123, 5125]
    byte_offset: Index = 0


class Sparse(Record):
    count: Index
    indices: SparseIndices
    values: SparseValues


class Accessor(Record):
    component_type: Literal[5120, 5121, 5122, 5123, 5125, 5126]
    count: Index
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    buffer_view: Index | None = None
    byte_offset: Index = 0
    normalized: bool = False
    sparse: Sparse | None = None
    min: Any = None
    max: Any = None


class Image(Record):
    uri: str | None = None
    buffer_view: Index | None = None
    mime_type: str | None = None


class Sampler(Record):
    mag_filter: int | None = None
    min_filter: int | None = None
    wrap_s: Literal[10497, 33071, 33648] = 10497
    wrap_t: Literal[10497, 33071, 33648] = 10497


class Texture(Record):
    sampler: Index | None = None
    source: Index | None = None


class TextureInfo(Record):
    index: Index
    tex_coord: Index = 0
    scale: float = 1.0
    strength: float = 1.0
    intensity: float = 1.0


class TextureTransform(Record):
    offset: Vector2 = (0.0, 0.0)
    rotation: float = 0.0
    scale: Vector2 = (1.0, 1.0)
    tex_coord: Index | None = None


class Material(Record):
    """Its factors and textures are read by the table in materials.py."""

    pbr_metallic_roughness: dict[str, Any] = {}
    normal_texture: Any = None
    occlusion_texture: Any = None
    emissive_texture: Any = None
    emissive_factor: Any = None
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = False


class SpecularGlossiness(Record):
    diffuse_factor: Vector4 = (1.0, 1.0, 1.0, 1.0)
    diffuse_texture: Any = None
    specular_factor: Vector3 = (1.0, 1.0, 1.0)
    glossiness_factor: float = 1.0
    specular_glossiness_texture: Any = None


class Variants(Record):
    variants: list[Record] = []


class VariantMapping(Record):
    material: Index
    variants: list[Index]


class VariantMappings(Record):
    mappings: list[VariantMapping] = []


class Visibility(Record):
    visible: bool = True


class Primitive(Record):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4
    targets: list[dict[str, Index]] = []


class Draco(Record):
    buffer_view: Index
    attributes: dict[str, Index]


class Mesh(Record):
    primitives: list[Primitive]
    weights: list[float] = []


class Instancing(Record):
    attributes: dict[str, Index]


class Node(Record):
    children: list[Index] = []
    matrix: Annotated[list[float], Meta(min_length=16, max_length=16)] | None = None
    translation: Vector3 = (0.0, 0.0, 0.0)
    rotation: Vector4 = (0.0, 0.0, 0.0, 1.0)
    scale: Vector3 = (1.0, 1.0, 1.0)
    mesh: Index | None = None
    skin: Index | None = None
    camera: Index | None = None
    weights: list[float] = []


class Perspective(Record):
    yfov: float
    znear: float
    zfar: float | None = None
    aspect_ratio: float | None = None


class Orthographic(Record):
    xmag: float
    ymag: float
    znear: float
    zfar: float


class Camera(Record):
    type: str = ""
    perspective: Perspective | None = None
    orthographic: Orthographic | None = None


class Spot(Record):
    inner_cone_angle: float = 0.0
    outer_cone_angle: float = 0.7853981633974483


class Light(Record):
    type: Literal["directional", "point", "spot"]
    color: Vector3 = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    range: float | None = None
    spot: Spot | None = None


class Lights(Record):
    lights: list[Light]


class NodeLight(Record):
    light: Index


class Skin(Record):
    joints: Annotated[list[Index], Meta(min_length=1)]
    inverse_bind_matrices: Index | None = None


class Target(Record):
    path: str
    node: Index | None = None


class Channel(Record):
    sampler: Index
    target: Target


class Keys(Record):
    input: Index
    output: Index
    interpolation: Literal["LINEAR", "STEP", "CUBICSPLINE"] = "LINEAR"


class Animation(Record):
    channels: list[Channel]
    samplers: list[Keys]


class Scene(Record):
    nodes: list[Index] = []


class Versioned(Struct):
    """As much as files of every version share."""

    asset: About


class Document(Record):
    asset: About
    extensions_used: list[str] = []
    extensions_required: list[str] = []
    scene: Index | None = None
    scenes: list[Scene] = []
    nodes: list[Node] = []
    meshes: list[Mesh] = []
    cameras: list[Camera] = []
    skins: list[Skin] = []
    animations: list[Animation] = []
    materials: list[Material] = []
    textures: list[Texture] = []
    samplers: list[Sampler] = []
    images: list[Image] = []
    accessors: list[Accessor] = []
    buffer_views: list[BufferView] = []
    buffers: list[Buffer] = []
