"""The pass manifest: which passes a project has, their typed sockets, and the id of its build."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from deltaview.tools.host import wire
from deltaview.tools.host.documents import Guid, JsonObject, NonBlank, require, require_unique

TEXTURE_KINDS = ("Texture1D", "Texture2D", "Texture3D", "DepthTarget")
SCENE_KINDS = {
    wire.SceneSocket.GEOMETRY: "SceneGeometry",
    wire.SceneSocket.MATERIALS: "MaterialTable",
    wire.SceneSocket.TEXTURES: "TextureTable",
    wire.SceneSocket.CAMERA: "Camera",
    wire.SceneSocket.LIGHTS: "LightTable",
    wire.SceneSocket.TIME: "Time",
}
KINDS = (*SCENE_KINDS.values(), "SceneObject", "Buffer", *TEXTURE_KINDS)
UNKNOWN = "Unknown"
FORMATS = (
    *("R8", "Rg8", "Rgba8", "Bgra8", "R16Float", "Rg16Float", "Rgba16Float"),
    *("R32Float", "Rg32Float", "Rgba32Float", "Depth24Stencil8", "Depth32Float"),
)
MARKER = Path(".feather/project.json")

_IMPLIED_KINDS: dict[str, str] = {
    wire.RasterSocket.GEOMETRY: "SceneGeometry",
    wire.RasterSocket.MATERIALS: "MaterialTable",
    wire.RasterSocket.CAMERA: "Camera",
    wire.RasterSocket.COLOR: "Texture2D",
}


def canonical(name: str | None, names: tuple[str, ...]) -> str | None:
    """The member of `names` that equals `name` but for case."""
    return next((known for known in names if known.lower() == (name or "").lower()), None)


class SocketEntry(JsonObject, frozen=True, omit_defaults=True):
    socket_guid: Guid
    name: str | None = None
    resource_kind: str | None = None
    format: str | None = None
    element_type: str | None = None
    access: str | None = None

    def __post_init__(self) -> None:
        require(self.kind, f"resourceKind must be one of {', '.join(KINDS)}")
        require(
            canonical(self.format or UNKNOWN, (UNKNOWN, *FORMATS)), f"the format {self.format!r} is unknown"
        )
        if self.kind == "Buffer":
            require(not self.known_format, "a buffer cannot have a format")
        else:
            require(not self.known_element, "only a buffer can have an elementType")

    @property
    def guid(self) -> str:
        return self.socket_guid.lower()

    @property
    def kind(self) -> str:
        return canonical(self.resource_kind or _IMPLIED_KINDS.get(self.guid), KINDS) or ""

    @property
    def known_format(self) -> str | None:
        return canonical(self.format, FORMATS)

    @property
    def known_element(self) -> str | None:
        element = (self.element_type or UNKNOWN).lower()
        return None if element == UNKNOWN.lower() else element

    def accepts(self, other: "SocketEntry") -> bool:
        pairs = (self.known_format, other.known_format), (self.known_element, other.known_element)
        return self.kind == other.kind and all(not a or not b or a == b for a, b in pairs)

    def __str__(self) -> str:
        return " ".join(filter(None, (self.kind, self.known_format, self.known_element)))


class PassEntry(JsonObject, frozen=True):
    pass_guid: Guid
    type_name: NonBlank
    inputs: tuple[SocketEntry, ...]
    outputs: tuple[SocketEntry, ...]
    assembly_path: str | None = None

    def __post_init__(self) -> None:
        for sockets in (self.inputs, self.outputs):
            require_unique([socket.guid for socket in sockets], "socketGuid")


class Trainer(JsonObject, frozen=True):
    trainer_guid: Guid
    type_name: NonBlank


class Manifest(JsonObject, frozen=True):
    schema_version: Literal[1]
    build_id: Annotated[str, Meta(pattern=r"\Asha256:[0-9a-f]{64}\Z")]
    assembly_path: NonBlank
    passes: Annotated[tuple[PassEntry, ...], Meta(min_length=1)]
    project_root: str | None = None
    trainers: tuple[Trainer, ...] | None = None
    sources: tuple[NonBlank, ...] = ()  # of a Python project, relative to its root

    def __post_init__(self) -> None:
        require_unique([entry.pass_guid.lower() for entry in self.passes], "passGuid")
        require_unique([entry.trainer_guid.lower() for entry in self.trainers or ()], "trainerGuid")

    @property
    def is_python(self) -> bool:
        return self.assembly_path.endswith(".py")

    def root(self, path: Path) -> Path:
        """The project's folder, for this manifest lying at `path`."""
        folder = path.parent
        if self.project_root:
            return folder / self.project_root
        marked = next((above for above in path.parents if (above / MARKER).is_file()), None)
        return marked or (folder.parent if folder.name == "Generated" else folder)


def build_id(manifest: Mapping[str, Any], sources: Mapping[str, bytes]) -> str:
    """Covers the manifest's content, however it is laid out, and each source's path and text."""
    digest = hashlib.sha256(json.dumps({**manifest, "buildId": ""}, sort_keys=True).encode())
    for name, text in sorted(sources.items()):
        digest.update(b"\0%s\0%s" % (name.encode(), hashlib.sha256(text.replace(b"\r\n", b"\n")).digest()))
    return f"sha256:{digest.hexdigest()}"
