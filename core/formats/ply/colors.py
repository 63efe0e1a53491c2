"""The ways in which PLY files hold colour. Each function takes what it uses out of the columns."""

from typing import Any

import numpy as np

from deltaview.core.formats.common.colors import bit_fields, unit_colors
from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.ply.tables import Columns, take_columns
from deltaview.geometry.arrays import Array, as_indices
from deltaview.geometry.stream import per_face

SPELLINGS = (
    "red green blue alpha",
    "r g b a",
    "diffuse_red diffuse_green diffuse_blue diffuse_alpha",
    "scalar_red scalar_green scalar_blue scalar_alpha",
    "scalar_r scalar_g scalar_b scalar_a",
    "color_r color_g color_b color_a",
    "color_0 color_1 color_2 color_3",
    "rgb_0 rgb_1 rgb_2 rgb_3",
    "rgba_0 rgba_1 rgba_2 rgba_3",
    "cd1 cd2 cd3 alpha",
)
PACKED, HARMONICS = ("rgb", "rgba"), "f_dc_0 f_dc_1 f_dc_2"

_FIRST_HARMONIC = 0.28209479177387814
_SPLATS_IN_A_CHUNK = 256
_NOT_SPLATS = "its Gaussian splats are drawn as points of their base colour, and not as splats"


def take_colors(reading: Reading, columns: Columns, materials: Columns) -> Array | None:
    """The colour of each row: its own, or else that of its material."""
    harmonics = take_columns(columns, HARMONICS)
    if harmonics is not None:
        reading.warn(_NOT_SPLATS)
        return np.asarray((0.5 + _FIRST_HARMONIC * harmonics).clip(0, 1))
    for spelling in SPELLINGS:
        names, _, last = spelling.rpartition(" ")
        if (rgb := take_columns(columns, names)) is not None:
            alpha = take_columns(columns, last)
            return unit_colors(rgb, None if alpha is None else alpha[:, 0])
    for name in PACKED:
        if isinstance(column := columns.get(name), np.ndarray) and column.itemsize >= 4:
            del columns[name]
            return _unpacked(column, alpha=name == "rgba")
    index = columns.get("material_index")
    if (
        isinstance(index, np.ndarray)
        and materials
        and (palette := take_colors(reading, dict(materials), {})) is not None
    ):
        return palette[as_indices(index, len(palette), "material_index")]
    return None


def choose_colors(reading: Reading, by_vertex: Array, by_face: Array) -> dict[str, Any]:
    """The streams of a mesh that has both. Programs fill in the one that was never set with white or grey."""

    def rank(colors: Array) -> tuple[bool, bool, bool]:
        varied = bool((colors != colors[0]).any())
        return varied, varied or bool(np.ptp(colors[0, :3])), varied or bool(colors[0].min() < 1)

    if rank(by_face) > rank(by_vertex):
        return {"color": per_face(by_face)}
    if not rank(by_face)[0]:
        return {"color": by_vertex}
    reading.warn("its vertex colours are drawn; its face colours are the stream 'face_color'")
    return {"color": by_vertex, "face_color": per_face(by_face)}


def unpack_splats(reading: Reading, vertex: Columns, chunk: Columns) -> None:
    """Replace the columns of PlayCanvas's compressed splats, which are fractions of their chunk's range."""
    positions, colors = vertex.get("packed_position"), vertex.get("packed_color")
    if not (isinstance(positions, np.ndarray) and isinstance(colors, np.ndarray)):
        return
    reading.warn(_NOT_SPLATS)
    vertex.clear()
    fractions = np.hstack(
        [
            bit_fields(positions.astype(np.uint32), (21, 11, 0), (11, 10, 11)),
            bit_fields(colors.astype(np.uint32), (24, 16, 8), (8, 8, 8)),
        ]
    )
    rows = np.arange(len(fractions)) // _SPLATS_IN_A_CHUNK
    for name, values in zip("xyzrgb", fractions.T, strict=True):
        if (limits := take_columns(chunk, f"min_{name} max_{name}")) is not None:
            low, high = limits[as_indices(rows, len(limits), "the chunks of its splats")].T
            values = low + values * (high - low)
        elif name in "xyz":
            raise DamagedError(f"its compressed splats have no chunks with min_{name} and max_{name}")
        vertex[name] = values if name in "xyz" else values.clip(0, 1)


def _unpacked(column: Array, alpha: bool) -> Array:
    """PCL's 0xAARRGGBB, as an integer or as the float that has those bits."""
    is_number = column.dtype.kind != "f" or (column.itemsize == 8 and not (column % 1).any())
    words = column.astype(np.int64) if is_number else column.astype(np.float32).view(np.uint32)
    fields = bit_fields(words, (16, 8, 0, 24), (8, 8, 8, 8))
    return unit_colors(fields[:, :3], fields[:, 3] if alpha else None)
