"""Simulation meshes, through meshio: VTK's `.vtu` and `.vtk`, Gmsh's and Ansys's `.msh`, and XDMF."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from typing import Any

import numpy as np

from deltaview.core.formats.common.axes import unoriented_scene
from deltaview.core.formats.common.grids import meshio_parts
from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.scene.animation.clips import Channel, Clip
from deltaview.core.scene.scene import Scene
from deltaview.errors import MissingExtraError

SUFFIXES = (".vtu", ".vtk", ".msh", ".xdmf", ".xmf")

_HEAD = 4096


def read(reading: Reading) -> Scene:
    try:
        import meshio
    except ImportError:
        raise MissingExtraError(f"Reading {reading.path}", "simulation") from None
    with _reporting(reading):
        steps = _steps(meshio, reading)
    first, *later = (meshio_parts(reading.warn, mesh) for mesh in steps.values())
    box = next(iter(first.values())).geometry.bounds
    scene = unoriented_scene("y" if box is None or box[0, 2] == box[1, 2] else "z")  # a plan is seen face on
    channels = []
    for index, (name, (geometry, is_tag)) in enumerate(first.items()):
        scene.add(geometry, name=name if index else reading.path.stem).visible = not is_tag
        for stream in geometry if later else ():
            keys = [
                parts[name].geometry[stream] for parts in (first, *later) if stream in parts[name].geometry
            ]
            if len(keys) == len(steps) and any(not np.array_equal(key, keys[0]) for key in keys):
                channels.append(Channel(geometry, stream, list(steps), keys, "step"))
    if channels:
        scene.animation.add(Clip("time steps", channels))
    return scene


def _steps(meshio: Any, reading: Reading) -> dict[float, Any]:
    """Its meshes by time. `meshio.read` would print an error and end the process, so it is not used."""
    contents, suffix, path = reading.contents(), reading.path.suffix.lower(), str(reading.path)
    if suffix == ".msh":
        return {0: (meshio.ansys if contents[:_HEAD].lstrip().startswith(b"(") else meshio.gmsh).read(path)}
    if suffix in (".vtu", ".vtk"):
        return {0: getattr(meshio, suffix[1:]).read(path)}
    if contents.find(b'CollectionType="Temporal"') < 0:
        return {0: meshio.xdmf.read(path)}
    with meshio.xdmf.TimeSeriesReader(path) as series:
        points, cells = series.read_points_cells()
        data = map(series.read_data, range(series.num_steps))
        return {time: meshio.Mesh(points, cells, by_point, by_cell) for time, by_point, by_cell in data}


@contextmanager
def _reporting(reading: Reading) -> Iterator[None]:
    """meshio prints what it skips, and meets a damaged file with whatever its parsers raise."""
    try:
        with redirect_stderr(io.StringIO()) as printed:
            yield
    except DamagedError:
        raise
    except Exception as error:
        raise DamagedError(f"meshio cannot read it: {str(error) or type(error).__name__}") from error
    for message in printed.getvalue().split("Warning:")[1:]:
        reading.warn(" ".join(message.split()))
