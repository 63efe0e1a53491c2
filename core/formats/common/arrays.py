"""Geometries as plain arrays, which readers repair and writers transform."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from deltaview.core.formats.common.normals import flat_normals, smoothed, vertex_normals
from deltaview.core.formats.common.welding import welded
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances, Lines
from deltaview.geometry.face_lists import Polygons
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import Domain, per_edge
from deltaview.geometry.tangent_space import FRAME


class StreamArray(NamedTuple):
    array: Array
    domain: Domain


@dataclass(frozen=True, slots=True, eq=False)
class GeometryArrays:
    """Faces are `sizes` and `corners`, lines are (S, 2) `segments`, and points have neither."""

    positions: Array
    streams: dict[str, StreamArray]
    sizes: Array = field(default_factory=lambda: np.empty(0, np.int32))
    corners: Array = field(default_factory=lambda: np.empty(0, np.int32))
    segments: Array = field(default_factory=lambda: np.empty((0, 2), np.int32))
    flat: bool = False
    """Whether `normal` says no more than that each face is flat."""

    @classmethod
    def of(cls, geometry: Geometry) -> "GeometryArrays":
        """Supplied normals are brought up to date with edits; tangents that edits outdated are left out."""
        streams = {
            name: StreamArray(geometry[name], Domain[geometry.domain(name).upper()]) for name in geometry
        }
        positions = streams.pop("position").array
        if isinstance(geometry, Lines):
            return cls(positions, streams, segments=geometry.segments)
        if not isinstance(geometry, Mesh):
            return cls(positions, streams)
        descriptor, faces = geometry.descriptor(), geometry.topology
        for name in _outdated(geometry):
            given = streams.pop(name)
            if name == "normal":
                stale = descriptor.streams.get("stale_normal")
                kept: Any = np.False_ if stale is None else stale.array[:, None] == 0
                if stale is not None and given.domain is Domain.CORNER and faces.corner_rows is not None:
                    kept = kept[faces.corner_rows]
                streams[name] = StreamArray(
                    np.where(kept, given.array, renewed_normals(geometry, given, vertex_welds(geometry))),
                    given.domain,
                )
        normal = streams.get("normal")
        flat = bool(normal and normal.domain is Domain.FACE and _are_flat(geometry, normal.array))
        return cls(positions, streams, np.diff(faces.face_start), faces.corner_vertex, flat=flat)

    def per_corner(self, name: str) -> Array:
        array, domain = self.streams[name]
        if domain is Domain.VERTEX:
            return array[self.corners]
        return array.repeat(self.sizes, axis=0) if domain is Domain.FACE else array

    def placed(self, matrices: Array) -> Self:
        """A copy for each of (N, 4, 4) `matrices`. Mirrored ones still wind outwards."""
        if len(matrices) == 1 and (matrices == np.eye(4)).all():
            return self
        if len(matrices) == 1 and (matrices[0, :3, :3] == np.eye(3)).all():
            return replace(self, positions=self.positions + matrices[0, :3, 3])
        linear, count = matrices[:, :3, :3], len(matrices)
        mirrored = np.linalg.det(linear) < 0
        order = np.where(mirrored[:, None], self._backwards(), np.arange(len(self.corners)))
        streams = {}
        for name, (array, domain) in self.streams.items():
            copies = np.broadcast_to(array, (count, *array.shape))
            if name in FRAME:
                turned = array[:, :3] @ (
                    np.linalg.pinv(linear) if name == "normal" else linear.swapaxes(1, 2)
                )
                turned /= np.maximum(np.linalg.norm(turned, axis=2, keepdims=True), 1e-300)
                signs = copies[..., 3:] * np.where(mirrored, -1, 1)[:, None, None]
                copies = np.concatenate([turned, signs], axis=2, dtype=np.float32)
            if domain is Domain.CORNER:
                copies = copies[np.arange(count)[:, None], order]
            streams[name] = StreamArray(copies.reshape(-1, *array.shape[1:]), domain)
        first = np.arange(count)[:, None] * len(self.positions)
        return replace(
            self,
            positions=(self.positions @ linear.swapaxes(1, 2) + matrices[:, None, :3, 3]).reshape(-1, 3),
            streams=streams,
            sizes=np.tile(self.sizes, count),
            corners=(self.corners[order] + first).ravel(),
            segments=(self.segments.ravel() + first).reshape(-1, 2),
        )

    def reversed(self) -> Self:
        """With each face wound the other way."""
        order = self._backwards()
        streams = {
            n: StreamArray(a[order] if d is Domain.CORNER else a, d) for n, (a, d) in self.streams.items()
        }
        return replace(self, streams=streams, corners=self.corners[order])

    def _backwards(self) -> Array:
        first_plus_last: Array = 2 * np.cumsum(self.sizes) - self.sizes - 1
        return first_plus_last.repeat(self.sizes) - np.arange(len(self.corners))

    def with_own_ends(self) -> Self:
        """Lines whose segments share no vertex, so that their streams per edge can be per vertex."""
        ends = self.segments.ravel()
        streams = {
            name: StreamArray(
                array.repeat(2, axis=0) if domain is Domain.EDGE else array[ends], Domain.VERTEX
            )
            for name, (array, domain) in self.streams.items()
        }
        segments = np.arange(len(ends)).reshape(-1, 2)
        return replace(self, positions=self.positions[ends], streams=streams, segments=segments)

    def subset(self, faces: Array) -> Self:
        chosen = np.isin(np.arange(len(self.sizes)), faces)
        rows = {Domain.FACE: chosen, Domain.CORNER: chosen.repeat(self.sizes)}
        streams = {n: StreamArray(a[rows.get(d, slice(None))], d) for n, (a, d) in self.streams.items()}
        return replace(
            self, streams=streams, sizes=self.sizes[chosen], corners=self.corners[rows[Domain.CORNER]]
        )


def merged(shapes: Sequence[GeometryArrays]) -> GeometryArrays:
    """One shape, with the streams that all have alike. Where some lack `color`, they are white."""
    if len(shapes) < 2:
        return shapes[0] if shapes else GeometryArrays(np.empty((0, 3), np.float32), {})
    if any("color" in shape.streams for shape in shapes):
        shapes = [replace(shape, streams={**shape.streams, "color": _rgba(shape)}) for shape in shapes]
    streams = {}
    for name, (array, domain) in shapes[0].streams.items():
        found = [shape.streams.get(name) for shape in shapes]
        alike = [values for values in found if values and values.array.shape[1:] == array.shape[1:]]
        if len(alike) == len(shapes) and all(values.domain is domain for values in alike):
            streams[name] = StreamArray(np.concatenate([values.array for values in alike]), domain)
        elif len(alike) == len(shapes):
            streams[name] = StreamArray(
                np.concatenate([shape.per_corner(name) for shape in shapes]), Domain.CORNER
            )
    firsts = np.cumsum([0, *(len(shape.positions) for shape in shapes[:-1])])
    return GeometryArrays(
        np.concatenate([shape.positions for shape in shapes]),
        streams,
        np.concatenate([shape.sizes for shape in shapes]),
        np.concatenate([shape.corners + first for shape, first in zip(shapes, firsts, strict=True)]),
        np.concatenate([shape.segments + first for shape, first in zip(shapes, firsts, strict=True)]),
    )


def polygons(sizes: Array, vertices: Array) -> Array | Polygons:
    """Faces as `Mesh` takes them fastest."""
    regular = len(sizes) and sizes.min() == sizes.max() >= 3
    return vertices.reshape(len(sizes), -1) if regular else Polygons(sizes, vertices)


def polylines(lengths: Array, vertices: Array) -> Array:
    """The (S, 2) segments of runs of `vertices`, which have these `lengths`."""
    starts = np.delete(np.arange(len(vertices)), np.cumsum(lengths) - 1)
    return np.stack([vertices[starts], vertices[starts + 1]], axis=1)


def lines_with(
    positions: Array, segments: Array, streams: dict[str, Any], by_segment: dict[str, Array]
) -> Lines:
    return Lines(positions, segments, **streams | {name: per_edge(rows) for name, rows in by_segment.items()})


def instance_matrices(instances: Instances) -> Array:
    from scipy.spatial.transform import Rotation

    count = len(instances.positions)
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, 3] = instances.positions
    if "rotation" in instances and count:
        turns = np.nan_to_num(instances["rotation"])
        matrices[:, :3, :3] = Rotation.from_quat(
            np.where(turns.any(axis=1, keepdims=True), turns, (0, 0, 0, 1))
        ).as_matrix()
    if "scale" in instances and count:
        matrices[:, :3, :3] *= instances["scale"].reshape(count, 1, -1)
    return matrices


def _outdated(mesh: Mesh) -> list[str]:
    holding = mesh.descriptor().streams
    return [name for name in FRAME if name in mesh and name not in holding]


def vertex_welds(mesh: Mesh) -> Array | None:
    """For each vertex, the first with its position and its supplied normal, where normals are per vertex."""
    supplied = "normal" in mesh and mesh.domain("normal") == "vertex"
    return mesh.descriptor().stream("weld").array[:, 0] if supplied else None


def renewed_normals(mesh: Mesh, given: StreamArray, welds: Array | None) -> Array:
    """Normals for the mesh's present positions, with the hard edges of the `given` ones."""
    if given.domain is Domain.FACE:
        return flat_normals(mesh).astype(np.float32)
    if given.domain is Domain.VERTEX:
        return vertex_normals(mesh, welds).astype(np.float32)
    keys = welded(given.array)[1].astype(np.int64) * len(mesh.positions) + mesh.topology.corner_vertex
    return smoothed(mesh, keys).astype(np.float32)


def _are_flat(mesh: Mesh, normals: Array) -> bool:
    return np.allclose(normals, flat_normals(mesh), atol=1e-5)


def _rgba(shape: GeometryArrays) -> StreamArray:
    array, domain = shape.streams.get("color") or (np.ones_like(shape.positions, np.float32), Domain.VERTEX)
    return StreamArray(np.pad(array, ((0, 0), (0, 4 - array.shape[1])), constant_values=1), domain)
