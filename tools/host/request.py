"""The request file: what to render, through which camera, and where to put the frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import deltaview as dv
from deltaview.errors import InvalidValueError
from deltaview.tools.host import documents
from deltaview.tools.host.documents import JsonObject, Matrix, NonBlank, Vector3, require

MAX_FRAME_BYTES = 256 << 20
_SMALLEST_PIVOT = 1e-8
_OPENGL_TO_VULKAN = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0.5, 0.5], [0, 0, 0, 1]])
_VULKAN_TO_OPENGL = np.linalg.inv(_OPENGL_TO_VULKAN)

Side = Annotated[int, Meta(ge=1, le=32768)]
Matrix4 = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class RequestCamera:
    """What a pass gets from a `Camera` socket."""

    view_projection: Matrix4  # world to Vulkan's clip space
    inverse: Matrix4  # of the matrix as the request gave it
    position: NDArray[np.float64]

    def for_engine(self) -> dv.Camera:
        return dv.Camera.from_matrices(np.eye(4), _VULKAN_TO_OPENGL @ self.view_projection)

    def y_up(self) -> "RequestCamera":
        return RequestCamera(self.view_projection, self.inverse[[0, 2, 1, 3]], self.position[[0, 2, 1]])


class Request(JsonObject, kw_only=True, frozen=True):
    schema_version: Literal[1]
    request_id: Annotated[int, Meta(ge=0)] = 0
    generation_id: str
    view_id: NonBlank
    width: Side
    height: Side
    matrix_layout: Literal["row-major"] = "row-major"
    clip_space: Literal["blender-opengl", "vulkan"] = "blender-opengl"
    view_projection: Matrix
    scene_path: NonBlank
    graph_path: NonBlank
    output_path: NonBlank
    manifest_path: str | None = None
    camera_position: Vector3 | None = None
    purpose: Literal["INTERACTIVE", "FINAL", ""] | None = None

    def __post_init__(self) -> None:
        documents.require_generation(self.generation_id)
        require(self.request_id < 2**64, "requestId does not fit in 64 bits")
        require(
            4 * self.width * self.height <= MAX_FRAME_BYTES,
            f"a frame of {self.width} x {self.height} pixels is over the limit of {MAX_FRAME_BYTES:,} bytes",
        )

    def camera(self) -> RequestCamera:
        matrix = np.reshape(self.view_projection, (4, 4))
        if not _invertible(self.view_projection):
            raise InvalidValueError("viewProjection is singular")
        inverse = np.linalg.inv(matrix)
        if self.camera_position is not None:
            eye = np.array(self.camera_position)
        else:
            near = inverse[:, 3] - inverse[:, 2]
            eye = near[:3] / near[3] if near[3] else np.zeros(3)
        return RequestCamera(
            matrix if self.clip_space == "vulkan" else _OPENGL_TO_VULKAN @ matrix, inverse, eye
        )


def read_request(path: Path) -> Request:
    return documents.decode(documents.read_json(path), Request, path)


def _invertible(matrix: tuple[float, ...]) -> bool:
    """The protocol's test: elimination with partial pivoting meets no tiny pivot."""
    rows = [list(matrix[start : start + 4]) for start in range(0, 16, 4)]
    for column in range(4):
        rows.sort(key=lambda row: abs(row[column]))
        pivot = rows.pop()
        if abs(pivot[column]) <= _SMALLEST_PIVOT:
            return False
        rows = [
            [a - b * row[column] / pivot[column] for a, b in zip(row, pivot, strict=True)] for row in rows
        ]
    return True
