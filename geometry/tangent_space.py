"""Supplied normals, tangents and bitangents: they hold until the positions under them move.

Rows that no longer hold are derived, and hard edges stay hard. Which rows those are depends on the
history of edits, so it is kept here, on the geometry, and every renderer agrees.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import (
    FACES,
    KERNELS,
    GeometryDescriptor,
    Need,
    Rule,
    one_ring,
    same_element,
)
from deltaview.geometry.duplicates import first_equal
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.polygons import AREAS, whole_faces
from deltaview.geometry.rows import Edited, Rows, distinct, merged
from deltaview.geometry.rules import BITANGENT, NORMAL, SIGNED_BITANGENT, TANGENT
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.topology import Faces

FRAME = ("normal", "tangent", "bitangent")
SEAM_TABLES = ("weld", "welded_index", "welded_fans")


class Seams:
    """Vertices that were split for the sake of another stream: same position, same supplied normal."""

    def __init__(self, topology: Faces, positions: Array, normals: Array) -> None:
        self._topology, self._supplied = topology, np.hstack([positions, normals])

    @cached_property
    def weld(self) -> IndexBuffer:
        """For each vertex, the first of those that it is smoothed with."""
        rows = self._supplied + 0.0  # adding turns -0 into 0
        return IndexBuffer(first_equal(rows).astype(np.int32)[:, None], len(rows), "adjacency")

    @cached_property
    def triangles(self) -> IndexBuffer:
        welded = self.weld.array[:, 0].take(self._topology.triangles.array)
        return IndexBuffer(welded, self._topology.vertex_count)

    def table(self, name: str) -> Stream:
        return {"weld": self.weld, "welded_index": self.triangles}.get(name) or self.triangles.fans


def _across_seams(descriptor: GeometryDescriptor, moved: Rows, source: Domain, target: Domain) -> Rows:
    triangles, welded, weld = (descriptor.stream(name) for name in ("index", "welded_index", "weld"))
    assert isinstance(triangles, IndexBuffer) and isinstance(weld, IndexBuffer)
    return weld.touching(distinct(welded.array.take(triangles.touching(moved), axis=0)))


def _faces_across_seams(descriptor: GeometryDescriptor, faces: Rows, source: Domain, target: Domain) -> Rows:
    weld = descriptor.stream("weld")
    assert isinstance(weld, IndexBuffer)
    return weld.touching(distinct(weld.array.take(whole_faces(descriptor, faces, source, target))))


_WELDED = (
    Need("position", "position", _across_seams),
    Need("areas", AREAS, _faces_across_seams, optional=True),
    Need("fans", "welded_fans"),
    Need("weld", "weld"),
)
_WELDED_NORMAL = replace(NORMAL, needs=(*FACES, *_WELDED))
_CREASED_NORMAL = replace(
    NORMAL, needs=(*NORMAL.needs, Need("given", "given_normal", one_ring)), domain=Domain.CORNER
)


def rederived(name: str, supplied: Stream) -> Rule:
    """The rule for `name` once the `supplied` stream, now the node `given_<name>`, holds no more."""
    if name == "normal":
        return _WELDED_NORMAL if supplied.layout.domain is Domain.VERTEX else _CREASED_NORMAL
    return TANGENT if name == "tangent" else BITANGENT


class Frames:
    """Which rows of a mesh's supplied frame streams have gone stale."""

    def __init__(self) -> None:
        self._stale: dict[str, Stream | None] = {}  # a mask over the supplied rows; `None` is all
        self._seams: Seams | None = None

    def seams(self, topology: Faces, streams: Mapping[str, Stream]) -> Seams:
        """The seams as they were when the normals last held."""
        if self._seams is None:
            self._seams = Seams(topology, streams["position"].array, streams["normal"].array)
        return self._seams

    def moving(
        self, topology: Faces, streams: Mapping[str, Stream], moved: Edited | None, renewed: Collection[str]
    ) -> bool:
        """Note that positions are about to change. Returns whether the mesh's recipe changes."""
        restructured = False
        for name in FRAME:
            supplied = streams.get(name)
            if supplied is None or name in renewed or self._stale.get(name, supplied) is None:
                continue
            welded = name == "normal" and supplied.layout.domain is Domain.VERTEX
            seams = self.seams(topology, streams) if welded else None
            restructured |= moved is None or name not in self._stale
            if moved is None:
                self._stale[name] = None
                continue
            ring = topology.ring(merged([moved]))
            if seams is not None:
                ring = seams.weld.touching(distinct(seams.weld.array.take(ring)))
            rows = topology.convert(ring, Domain.VERTEX, supplied.layout.domain)
            assert rows is not None
            self._mark(name, supplied, rows, stale=True)
        return restructured

    def renewed(self, name: str, supplied: Stream | None, rows: Edited | None) -> bool:
        """Note that rows of `name`, or all, were given anew. Returns whether the recipe changes."""
        if rows is None or supplied is None or name not in self._stale:
            restructured = name in self._stale or (name == "normal" and self._seams is not None)
            self._stale.pop(name, None)
            self._seams = None if name == "normal" else self._seams
            return restructured
        was_all = self._stale[name] is None
        self._mark(name, supplied, merged([rows]), stale=False)
        return was_all

    def _mark(self, name: str, supplied: Stream, rows: Rows, stale: bool) -> None:
        mask = self._stale.get(name)
        if mask is None:
            others = np.full(len(supplied.array), not stale, np.int32)
            mask = self._stale[name] = Stream(f"stale_{name}", others, supplied.layout.domain)
        rows = rows[mask.array.take(rows) != stale]
        if len(rows):
            mask.edit(rows, np.array(stale))

    def apply(self, streams: dict[str, Stream], rules: dict[str, Rule | str]) -> None:
        """Put rules in the place of the supplied streams that are stale, in part or whole."""
        for name, mask in self._stale.items():
            if name != "normal" and "uv" not in streams:
                continue  # nothing to derive it from
            streams[f"given_{name}"] = supplied = streams.pop(name)
            rules[name] = rederived(name, supplied)
            if mask is not None:
                streams[f"stale_{name}"] = mask
                rules[f"derived_{name}"] = rules[name]
                needs = tuple(Need(k, f"{k}_{name}", same_element) for k in ("given", "derived", "stale"))
                rules[name] = Rule(KERNELS / "held.slang", needs, width=3)
        tangent = streams.get("tangent")
        if tangent is not None and tangent.layout.width == 4 and "given_bitangent" not in streams:
            rules["bitangent"] = SIGNED_BITANGENT
