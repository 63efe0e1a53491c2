"""What a scene's methods need of the layers above it. Those layers fill these in as they are imported."""

from collections.abc import Callable
from typing import Any

from deltaview.geometry.arrays import Array

convert: Callable[[Any], tuple[Any, tuple[Any, ...]]]
"""A mesh of another library as a geometry or a scene, with its shaders."""
posed_bounds: Callable[[Any, set[Any]], Array | None]
"""The box around deformed objects of a scene. Only a device knows where deformers put things."""
free_share: Callable[[Any, tuple[float, float], float], tuple[float, float]]
"""What colour bars and axes leave free of the width and the height of a picture, at a pixel ratio."""
