"""LAS and LAZ point clouds, through laspy."""

from typing import Any

import numpy as np

from deltaview.core.formats.common.colors import unit_colors
from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.common.streams import stream_name, stream_values
from deltaview.core.scene.scene import Scene
from deltaview.errors import MissingExtraError
from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Points
from deltaview.shaders.colormaps import ColorMap
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import Unlit

SUFFIXES = (".las", ".laz")

_CHANNELS = ("red", "green", "blue")
_SAMPLED = 100_000


def read(reading: Reading) -> Scene:
    points = _points(reading)
    columns = {name: np.asarray(points[name]) for name in points.point_format.dimension_names}
    streams: dict[str, Array] = {}
    if _CHANNELS[0] in columns and (rgb := np.stack([columns.pop(name) for name in _CHANNELS], axis=1)).any():
        streams["color"] = unit_colors(rgb)
    for name, values in columns.items():
        if name not in ("X", "Y", "Z") and values.any():  # every record has all fields, used or not
            streams[stream_name(name, streams)] = stream_values(values)
    cloud, scene = Points(np.stack([points.x, points.y, points.z], axis=1), **streams), Scene(up="z")
    scene.add(cloud, _shader(cloud), name=reading.path.stem)
    return scene


def _points(reading: Reading) -> Any:
    size = len(reading.contents())
    try:
        import laspy
    except ImportError:
        raise MissingExtraError(f"Reading {reading.path}", "las") from None
    try:
        with laspy.open(reading.path, read_evlrs=False) as file:
            header = file.header
            count, record = header.point_count, header.point_format.size
            if not header.are_points_compressed and header.offset_to_point_data + count * record > size:
                raise DamagedError(f"it is truncated: its {count:,} points do not fit in it")
            reading.claim(4 * count * record, f"its {count:,} points")
            return file.read_points(count)
    except DamagedError:
        raise
    except Exception as error:  # laspy and its decoders raise whatever their parsing happens to
        raise DamagedError(f"it is not valid LAS: {error}") from None


def _shader(cloud: Points) -> Shader:
    """Without colours, intensity or else class shows the ground. A few glints must not darken the rest."""
    name = next((name for name in ("color", "intensity", "classification") if name in cloud), "color")
    if name == "color":
        return Unlit()
    low, high = np.percentile(cloud[name][:: len(cloud[name]) // _SAMPLED + 1], (1, 99))
    if low == high:
        return Unlit()
    return ColorMap(name, ["#404040", "white"] if name == "intensity" else "viridis", (low, high), lit=False)
