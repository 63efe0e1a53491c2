"""Points, lines and instances: geometries whose positions may have gaps."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry import checks
from deltaview.geometry.arrays import Array, ArrayLike, as_number, read_only
from deltaview.geometry.base import Geometry
from deltaview.geometry.descriptor import Deformer, GeometryDescriptor
from deltaview.geometry.editable import Editable
from deltaview.geometry.face_lists import checked_pairs
from deltaview.geometry.rewiring import Patch
from deltaview.geometry.rows import NO_ROWS, Rows
from deltaview.geometry.splices import Splice
from deltaview.geometry.stream import Domain
from deltaview.geometry.topology import Segments, Topology


class Points(Editable):
    """Round points, sized in pixels by the shader's `size` or a `size` stream.

    A point that is not finite is not drawn. Assigning `positions` may change their number.
    """

    __slots__ = ()
    _finite = False

    def __init__(self, positions: ArrayLike, **streams: ArrayLike) -> None:
        position = checks.position_stream(positions, False, self._domain)
        super().__init__(position, Topology(len(position.array)), streams)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._topology.vertex_count}>"

    def replace(self, positions: ArrayLike, **streams: ArrayLike) -> None:
        """Change the count. A stream left out must still fit; `name=None` drops it."""
        positions = checks.position_values(positions, finite=False)
        self._replace(positions, Topology(len(positions)), streams)

    def _resize(self, positions: Array) -> None:
        self.replace(positions)


class Lines(Editable):
    """(S, 2) `segments` between positions, or one polyline through them all; sized like `Points`.

    A segment with an end that is not finite is not drawn. A stream in `per_edge` has a row for each segment.
    """

    __slots__ = ("_tail",)
    _finite = False
    _topology: Segments

    def __init__(self, positions: ArrayLike, segments: ArrayLike = None, **streams: ArrayLike) -> None:
        position = checks.position_stream(positions, False, self._domain)
        super().__init__(position, _segments(segments, len(position.array)), streams)
        self._tail = len(position.array) - 1 if segments is None else None

    def __repr__(self) -> str:
        return f"<Lines: {len(self.segments)} segments>"

    @property
    def segments(self) -> Array:
        return read_only(self._topology.edges.array)

    @segments.setter
    def segments(self, segments: ArrayLike) -> None:
        self._replace(None, _segments(segments, self._topology.vertex_count), {})
        self._end_at(self._topology.vertex_count - 1 if segments is None else None)

    @property
    def tail(self) -> int | None:
        """The vertex from which `append` goes on with a polyline; -1 to start one; `None` if it is none."""
        return self._tail

    @tail.setter
    def tail(self, vertex: int | None) -> None:
        last = self._topology.vertex_count - 1
        self._end_at(None if vertex is None else int(as_number(vertex, "tail", -1, last)))

    def replace(self, positions: ArrayLike, segments: ArrayLike = None, **streams: ArrayLike) -> None:
        """Change counts and segments in one step. A stream left out must still fit; `name=None` drops it."""
        positions = checks.position_values(positions, finite=False)
        self._replace(positions, _segments(segments, len(positions)), streams)
        self._end_at(len(positions) - 1 if segments is None else None)

    def append(self, positions: ArrayLike, faces: ArrayLike = None, **streams: ArrayLike) -> Array:
        """The second argument may be called `segments`. Without it, a polyline takes in the new points."""
        if "segments" in streams and faces is not None:
            raise InvalidValueError("append was given its segments twice")
        segments = streams.pop("segments", faces)
        ids = super().append(positions, segments, **streams)
        if self._tail is not None and (segments is not None or len(ids)):
            self._end_at(int(ids[-1]) if segments is None else None)
        return ids

    def _with_elements(self, patch: Patch, elements: ArrayLike) -> Patch:
        vertices = patch.splices[Domain.VERTEX]
        if elements is None and self._tail is not None:
            chain = np.arange(vertices.before - 1, vertices.count)
            chain[0] = self._tail
            elements = np.stack([chain[:-1], chain[1:]], axis=1)[int(self._tail < 0) :]
        pairs = checked_pairs(() if elements is None else elements, vertices.count, "segments")
        edges = Splice.reallocating(len(self._topology.edges.array), NO_ROWS, len(pairs))
        return replace(patch, splices=patch.splices | {Domain.EDGE: edges}, pairs=pairs)

    def _remove(self, rows: Rows, vertices: Splice) -> None:
        table, tail = self._topology.edges, self._tail
        edges = Splice.reallocating(len(table.array), table.touching(rows))
        self._apply(Patch({Domain.VERTEX: vertices, Domain.EDGE: edges}), {})
        if tail is not None:
            self._end_at(-1 if tail in rows else int(vertices.renumbered(np.array([tail]))[0]))

    def _end_at(self, tail: int | None) -> None:
        self._record(partial(self._end_at, self._tail))
        self._tail = tail


class Instances(Points):
    """A copy of `geometry` at each position, edited like points.

    `rotation` is a quaternion (x, y, z, w) and `scale` one number or three. Any other stream, `color`
    too, has one value for each copy and takes the place of the geometry's stream of that name.
    """

    __slots__ = ("_geometry",)
    _domain = Domain.INSTANCE
    _widths = checks.INSTANCE_WIDTHS
    _defaults = checks.INSTANCE_DEFAULTS

    def __init__(self, geometry: Geometry, positions: ArrayLike, **streams: ArrayLike) -> None:
        if not isinstance(geometry, Geometry) or isinstance(geometry, Instances):
            raise InvalidTypeError(f"Instances copies a mesh, a surface, points or lines, not {geometry!r}")
        self._geometry = geometry
        super().__init__(positions, **streams)

    @property
    def geometry(self) -> Geometry:
        return self._geometry

    @property
    def primitive(self) -> str:
        return self._geometry.primitive

    @property
    def bounds(self) -> Array | None:
        """A box that holds every copy, with room for any rotation if there are rotations."""
        places, copy = super().bounds, self._geometry.bounds
        if places is None or copy is None:
            return None
        if "scale" in self or "rotation" in self:
            reach = np.abs(copy).max(axis=0)
            if "scale" in self:
                reach = reach * np.nan_to_num(np.abs(self._streams["scale"].array), posinf=0).max(axis=0)
            copy = np.outer([-1, 1], np.linalg.norm(reach) if "rotation" in self else reach)
        return read_only(places + copy)

    def place(self, copy: int, points: Array) -> Array:
        """Where one copy puts (N, 3) points of the geometry."""
        own = {name: stream.array[copy].astype(float) for name, stream in self._streams.items()}
        points = points * own.get("scale", 1)
        if (turn := own.get("rotation")) is not None and turn.any():
            points = points + 2 * np.cross(turn[:3], np.cross(turn[:3], points) + turn[3] * points) / (
                turn @ turn
            )
        placed: Array = points + own["position"]
        return placed

    def plain_kind(self) -> None:
        return None

    def descriptor(self, deformers: Sequence[Deformer] = (), tessellation: int = 0) -> GeometryDescriptor:
        copied = self._geometry.descriptor(deformers, tessellation)
        placing = ("position", "rotation", "scale")
        own = {f"instance_{name}" if name in placing else name: s for name, s in self._streams.items()}
        return replace(
            copied,
            streams={**copied.streams, **own, "instance_state": self._control_state()},
            sources=(*copied.sources, self),
            origin=own["instance_position"].origin,
            copy_origin=copied.origin,
            translucent=self._translucent if "color" in own else copied.translucent,
        )


def _segments(segments: ArrayLike, count: int) -> Segments:
    return Segments(np.arange(count - 1)[:, None] + [0, 1] if segments is None else segments, count)
