"""A `ColorMap` as plain colours, which every format can hold."""

from collections.abc import Collection

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.shaders.colormaps import ColorMap
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import Lambert, Unlit


def stand_in(color_map: ColorMap) -> Shader:
    """What draws the mapped colours as `color_map` does."""
    return (Lambert if color_map.lit else Unlit)(opacity=color_map.opacity, side=color_map.side)


def mapped_colors(color_map: ColorMap, geometries: Collection[Geometry]) -> dict[Geometry, Array]:
    """For those that have its stream. They are mapped together, since an automatic range spans them all."""
    streams = {each: each[color_map.stream] for each in geometries if color_map.stream in each}
    colors: dict[Geometry, Array] = {}
    for shape in {values.shape[1:] for values in streams.values()}:
        alike = {
            each: values for each, values in streams.items() if values.shape[1:] == shape and len(values)
        }
        if alike:
            mapped = color_map.colors(np.concatenate(list(alike.values()))).astype(np.float32)
            mapped = mapped if (mapped[:, 3] < 1).any() else mapped[:, :3]
            colors |= zip(alike, np.split(mapped, np.cumsum([*map(len, alike.values())])), strict=False)
    return colors
