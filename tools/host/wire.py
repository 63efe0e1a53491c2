"""What both ends of the RenderHost protocol agree on: binary headers, well-known GUIDs, and file access.

The Blender add-on ships this file, so it imports only the standard library.
"""

import sys
import time
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from struct import Struct
from typing import TypeVar

T = TypeVar("T")

SCENE_MAGIC = b"FTHSCN01"
SCENE_HEADER = Struct("<8sIIQ")  # magic, version, metadata bytes, payload bytes

FRAME_MAGIC = b"FTHRFRM1"
FRAME_HEADER = Struct("<8sHHHHIIIIQ")


def frame_header(width: int, height: int, frame_id: int) -> bytes:
    """The header of a frame whose pixels are RGBA8, top row first."""
    version, rgba8, top_left, stride = 1, 1, 2, 4 * width
    fields = version, FRAME_HEADER.size, rgba8, top_left, width, height, stride, stride * height, frame_id
    return FRAME_HEADER.pack(FRAME_MAGIC, *fields)


class SceneSocket(StrEnum):
    GEOMETRY = "b5db545a-ec06-557c-8b3e-2bc38c8193ef"
    MATERIALS = "f4fe7a75-0c26-56d1-af67-01ac7638fe16"
    TEXTURES = "67190a80-e48b-5bf3-a467-fe84e657e7e6"
    CAMERA = "6078325d-ed5e-5aa7-a103-1b3292605c40"
    LIGHTS = "d62b1dd6-d641-5ee4-be1e-111d44773721"
    TIME = "427e79d1-aa2f-56de-880c-20102c03acb9"


class NodeSocket(StrEnum):
    """The one socket of each other kind of node."""

    OUTPUT = "082faef8-760d-5062-9766-2d627d8c42f8"
    HISTORY_READ = "b85a7129-ad17-5d67-b06b-60e15ce071d0"
    HISTORY_WRITE = "8d513f8b-7212-557b-bcec-2f88ed212c21"
    CAMERA = "e3b7c491-6a25-4d83-9f16-5c2b8e4a7d39"
    OBJECT = "7d4f8a26-3c91-4e57-b8a3-6f2d5c1e9b47"


RASTER_PASS = "01c671a1-9b4e-5cab-b7e1-c101348af596"
RASTER_TYPE = "Feather.Generated.MinimalRasterPass"


class RasterSocket(StrEnum):
    """MinimalRaster's sockets. An input has the name of the scene socket that feeds it."""

    GEOMETRY = "6d6eb2d5-bb7a-55a4-a85a-c58e36715c53"
    MATERIALS = "a6eed590-b632-5f91-a69d-09b6eb4bb5ac"
    TEXTURES = "f0a3d759-8290-4a99-84e2-cd40a5f0c6c6"
    CAMERA = "cc78191c-ac9a-57b6-bcac-91cce5e298f5"
    LIGHTS = "58c14650-59bb-4445-8477-6cf363a0375d"
    TIME = "45b04c81-4895-4302-901c-cf4ba27f0eef"
    COLOR = "bd711ea6-36f9-56cd-863a-cfec58727a46"


# deltaview's own passes, which together average the samples of a progressive render.
ACCUMULATE_PASS, ACCUMULATE_TYPE = "6f0c1d52-7a43-4be9-9d15-3c8e52a7b901", "Deltaview.Accumulate"
TO_RGBA8_PASS, TO_RGBA8_TYPE = "6f0c1d52-7a43-4be9-9d15-3c8e52a7b902", "Deltaview.ToRgba8"


class FilterSocket(StrEnum):
    INPUT = "6f0c1d52-7a43-4be9-9d15-3c8e52a7b903"
    MEAN = "6f0c1d52-7a43-4be9-9d15-3c8e52a7b904"  # Accumulate's last output, through history
    OUTPUT = "6f0c1d52-7a43-4be9-9d15-3c8e52a7b905"


# Set by a client that holds the host's stdin open. A watching host ends with that pipe, even after a crash.
TETHER_VARIABLE = "DELTAVIEW_HOST_TETHERED"

# Windows refuses to replace a file that the other end is reading, or to open one that it is replacing.
_SHARING_SECONDS = 10.0 if sys.platform == "win32" else 0.0


def when_free(access: Callable[[], T]) -> T:
    """Call `access` again until the other end has let go of the file."""
    deadline = time.monotonic() + _SHARING_SECONDS
    while True:
        try:
            return access()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.001)


def replace(temporary: Path, path: Path) -> None:
    when_free(lambda: temporary.replace(path))
