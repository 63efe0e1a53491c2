"""A geometry as plain arrays at one time, and turning the difference between two of them into edits."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray
from deltaview.core.formats.common.normals import shade_flat
from deltaview.core.formats.common.reading import Reading
from deltaview.geometry.arrays import Array, as_indices
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Lines, Points
from deltaview.geometry.diffs import update_stream
from deltaview.geometry.face_lists import Polygons
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import Domain, PerElement
from deltaview.geometry.surfaces.subdivision import Subdivision

_LEVEL_LIMITS = (100_000, 10_000, 1_000)
"""A cage gets a level for each of these face counts that it does not exceed."""
_MOST_BYTES = 256 << 20
"""At the peak of building one cage's stencils. A grid at any of those limits takes less."""
_KEPT_SHARE = 0.75
"""Of that peak, what stays in use on the host and the device."""


@dataclass(frozen=True, slots=True, eq=False)
class GprimSnapshot:
    shape: GeometryArrays
    subdivision: dict[str, Any] = field(default_factory=dict)
    """The keywords of `Subdivision`, if it is one."""
    kept: Array | None = None
    """The prim's faces that it has, if some could not be drawn."""

    @property
    def streams(self) -> dict[str, StreamArray]:
        return {"position": StreamArray(self.shape.positions, Domain.VERTEX), **self.shape.streams}

    def placed(self, matrix: Array) -> Self:
        return replace(self, shape=self.shape.placed(matrix[None]))

    def like(self, other: "GprimSnapshot") -> bool:
        """Whether the two differ in nothing but their streams."""
        a, b = self.shape, other.shape
        tables = (a.sizes, b.sizes), (a.corners, b.corners), (a.segments, b.segments)
        return (
            (len(a.positions), self.subdivision) == (len(b.positions), other.subdivision)
            and ("normal" in a.streams) == ("normal" in b.streams)
            and all(np.array_equal(*pair) for pair in tables)
        )

    def build(self, reading: Reading, name: str) -> Geometry:
        shape, streams = self.shape, {name: _wrapped(values) for name, values in self.shape.streams.items()}
        if len(shape.segments):
            return Lines(shape.positions, shape.segments, **streams)
        if not len(shape.sizes):
            return Points(shape.positions, **streams)
        mesh = Mesh(shape.positions, Polygons(shape.sizes, shape.corners), **streams)
        if self.subdivision:
            return _subdivided(reading, name, mesh, self.subdivision)
        if "normal" not in mesh:
            shade_flat(mesh)
        return mesh


def _subdivided(reading: Reading, name: str, cage: Mesh, rules: dict[str, Any]) -> Subdivision:
    """With as many levels as memory allows: a face's stencils grow with the square of its corners."""
    from deltaview.geometry.surfaces.refinement import SCHEMES, refined_size
    from deltaview.geometry.surfaces.tessellation import PEAK_BYTES_PER_WEIGHT

    faces, pairs = (
        cage.topology,
        as_indices(list(rules["creases"]), len(cage.positions), "creaseIndices").reshape(-1, 2),
    )
    if len(pairs) and not (on_edges := cage.find_edges(pairs) >= 0).all():
        reading.warn(f"{name} is drawn without its creases that are not edges")
        rules = rules | {"creases": dict(compress(rules["creases"].items(), on_edges))}
    tables = 1 + sum(cage.domain(stream) == "corner" for stream in cage)  # each such stream has stencils too
    levels = usual = sum(faces.face_count <= most for most in _LEVEL_LIMITS)
    while levels:
        size = PEAK_BYTES_PER_WEIGHT * refined_size(faces, SCHEMES[rules["scheme"]], levels)[1]
        if size <= _MOST_BYTES and reading.spare(size * tables * _KEPT_SHARE):
            break
        levels -= 1
    if levels < usual:
        reading.warn(f"{name} is subdivided {levels} times, since {usual} would take too much memory")
    return Subdivision(cage, levels, **rules)


def update(geometry: Geometry, old: Mapping[str, StreamArray], new: Mapping[str, StreamArray]) -> None:
    """Edit the rows of `geometry`, whose streams are `old`, that differ in `new`."""
    for name in old.keys() - new.keys():
        del geometry[name]
    for name, values in new.items():
        update_stream(geometry, name, *values)


def layout(values: StreamArray) -> tuple[object, ...]:
    return values.domain, values.array.shape, values.array.dtype.kind


def _wrapped(values: StreamArray) -> Array | PerElement:
    return PerElement(*values) if values.domain in (Domain.CORNER, Domain.FACE) else values.array
