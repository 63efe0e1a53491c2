"""Supplied normals, tangents and bitangents: they hold until the positions under them move.

Rows that no longer hold are derived, and hard edges stay hard. Which rows those are depends on the
history of edits, so it is kept here, on the geometry, and every renderer agrees.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from deltaview.geometry import triangulation
from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import (
    FACES,
    KERNELS,
    GeometryDescriptor,
    Need,
    Reach,
    Rule,
    around_vertices,
    nothing,
    one_ring,
    same_element,
    whole_faces,
)
from deltaview.geometry.duplicates import first_equal
from deltaview.geometry.faces import Faces
from deltaview.geometry.index_buffer import IndexBuffer
from deltaview.geometry.polygons import AREAS
from deltaview.geometry.rewiring import Patch
from deltaview.geometry.rows import Edited, Rows, distinct, merged, offsets_of, to_indices, union
from deltaview.geometry.rules import BITANGENT, NORMAL, SIGNED_BITANGENT, TANGENT
from deltaview.geometry.smoothing import ANGLE, CREASED_BY_ANGLE
from deltaview.geometry.stream import Domain, Stream

FRAME = ("normal", "tangent", "bitangent")

Save = Callable[[str, Edited], None]
"""Records rows of a named stream for undo, before they change."""


class Weld(IndexBuffer):
    """For each vertex, the group that it is smoothed with. Its adjacency lists each group's vertices."""

    __slots__ = ()

    def blank(self, count: int) -> Array:
        """A new vertex has a group to itself."""
        self.recount(self.vertex_count + count)
        return np.arange(self.vertex_count - count, self.vertex_count, dtype=np.int32)[:, None]

    def partners(self, vertices: Rows) -> Rows:
        """`vertices`, and all that share a group with them."""
        return self.touching(distinct(self.array.take(vertices, axis=0)))


class Seams:
    """Vertices that were split for the sake of another stream: same position, same supplied normal."""

    def __init__(self, positions: Array, normals: Array) -> None:
        self._supplied = np.hstack([positions, normals])

    @cached_property
    def weld(self) -> Weld:
        rows = self._supplied + 0.0  # adding turns -0 into 0
        del self._supplied
        return _weld(first_equal(rows))

    def table(self, name: str) -> Stream | None:
        return self.weld if name == "weld" else self.weld.adjacency if name == "weld members" else None


def _weld(groups: Array) -> Weld:
    return Weld(groups.astype(np.int32)[:, None], len(groups), "adjacency", Domain.VERTEX)


def _weld_of(descriptor: GeometryDescriptor) -> Weld:
    weld = descriptor.stream("weld")
    assert isinstance(weld, Weld)
    return weld


def _across_seams(reach: Reach) -> Reach:
    def across(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows | None:
        vertices = reach(descriptor, rows, source, target)
        return None if vertices is None else _weld_of(descriptor).partners(vertices)

    return across


def _members(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows:
    weld = _weld_of(descriptor)
    return weld.touching(weld.adjacency.vertices_at(rows, weld.vertex_count))


_WELDED_NORMAL = replace(
    NORMAL,
    needs=(
        *FACES,
        Need("fans", "fans", _across_seams(around_vertices)),
        Need("position", "position", _across_seams(one_ring)),
        Need("areas", AREAS, _across_seams(whole_faces), optional=True),
        Need("weld", "weld", nothing),
        Need("members", "weld members", _members),
    ),
)
_CREASED_NORMAL = replace(
    NORMAL, needs=(*NORMAL.needs, Need("given", "given_normal", one_ring)), domain=Domain.CORNER
)


def rederived(name: str, streams: Mapping[str, Stream]) -> Rule:
    """The rule for `name` once the supplied stream, now `given_<name>` among `streams`, holds no more."""
    if name != "normal":
        return TANGENT if name == "tangent" else BITANGENT
    if ANGLE in streams:
        return CREASED_BY_ANGLE
    return _WELDED_NORMAL if streams["given_normal"].layout.domain is Domain.VERTEX else _CREASED_NORMAL


class TangentSpace:
    """Which rows of a mesh's supplied normals, tangents and bitangents have gone stale.

    The methods that take note of an edit return whether the mesh's descriptor changes.
    """

    def __init__(self) -> None:
        self.stale: dict[str, Stream | None] = {}
        """A mask over the supplied rows; `None` is all."""
        self._seams: Seams | None = None

    def copy(self) -> "TangentSpace":
        """It shares the masks, so it differs only by what happens to whole streams."""
        twin = TangentSpace()
        twin.stale, twin._seams = dict(self.stale), self._seams
        return twin

    def streams(self) -> dict[str, Stream]:
        """Its own streams that are numbered by the mesh's rows."""
        masks = {f"stale_{name}": mask for name, mask in self.stale.items() if mask}
        return masks | {"weld": self._seams.weld} if self._seams else masks

    def weld_by(self, groups: Array) -> None:
        self._seams = Seams(groups[:0], groups[:0])
        self._seams.weld = _weld(groups)

    def seams(self, streams: Mapping[str, Stream]) -> Seams:
        """The seams as they were when the normals last held."""
        if self._seams is None:
            self._seams = Seams(streams["position"].array, streams["normal"].array)
        return self._seams

    def moving(
        self,
        topology: Faces,
        streams: Mapping[str, Stream],
        moved: Edited | None,
        renewed: Collection[str],
        save: Save,
    ) -> bool:
        """Positions are about to change, together with the streams `renewed`."""
        restructured = False
        for name, supplied in self._holding(streams, but=renewed):
            seams = self._seams_of(name, streams)
            if moved is None:
                self.stale[name], restructured = None, True
                continue
            ring = topology.ring(merged([moved]))
            rows = topology.convert(
                seams.weld.partners(ring) if seams else ring, Domain.VERTEX, supplied.layout.domain
            )
            if rows is not None:
                restructured |= self._mark(name, supplied, rows, True, save)
        return restructured

    def written(
        self, topology: Faces, streams: Mapping[str, Stream], patch: Patch, given: Collection[str], save: Save
    ) -> bool:
        """Vertices and faces were written. The streams that were not `given` go stale there."""
        written, restructured = (
            {domain: to_indices(each.rows) for domain, each in patch.splices.items()},
            False,
        )
        normal = streams.get("normal")
        if normal and "normal" not in given and normal.layout.domain in (Domain.CORNER, Domain.FACE):
            _fill_flat(normal, written[normal.layout.domain], patch, streams["position"].array)
        for name, supplied in self._holding(streams, but=given):
            rows = written.get(supplied.layout.domain, patch.vertices[:0])
            if supplied.layout.domain is Domain.VERTEX:
                rows, seams = union(rows, patch.vertices), self._seams_of(name, streams)
                rows = seams.weld.partners(rows) if seams else rows
            restructured |= self._mark(name, supplied, rows, True, save)
        for name in FRAME:
            if name in given:
                restructured |= self.renewed(name, streams[name], written[streams[name].layout.domain], save)
        return restructured

    def renewed(self, name: str, supplied: Stream | None, rows: Edited | None, save: Save) -> bool:
        """Rows of `name`, or all, were given anew."""
        if rows is None or supplied is None:
            restructured = name in self.stale or (name == "normal" and self._seams is not None)
            self.stale.pop(name, None)
            self._seams = None if name == "normal" else self._seams
            return restructured
        return name in self.stale and self._mark(name, supplied, merged([rows]), False, save)

    def _holding(self, streams: Mapping[str, Stream], but: Collection[str]) -> list[tuple[str, Stream]]:
        """The supplied streams of which some rows may still hold."""
        names = (name for name in FRAME if name in streams and name not in but)
        return [(name, streams[name]) for name in names if self.stale.get(name, True) is not None]

    def _seams_of(self, name: str, streams: Mapping[str, Stream]) -> Seams | None:
        return (
            self.seams(streams) if name == "normal" and streams[name].layout.domain is Domain.VERTEX else None
        )

    def _mark(self, name: str, supplied: Stream, rows: Rows, stale: bool, save: Save) -> bool:
        mask = self.stale.get(name)
        is_new = mask is None and len(rows) > 0
        if is_new:
            others = np.full(len(supplied.array), not stale, np.int32)
            mask = self.stale[name] = Stream(f"stale_{name}", others, supplied.layout.domain)
        if mask and len(rows := rows[mask.array.take(rows) != stale]):
            save(f"stale_{name}", rows)
            mask.edit(rows, np.array(stale))
        return is_new

    def apply(self, streams: dict[str, Stream], rules: dict[str, Rule | str]) -> None:
        """Put rules in the place of the supplied streams that are stale, in part or whole."""
        for name, mask in self.stale.items():
            if name not in streams or (name != "normal" and "uv" not in streams):
                continue  # nothing to derive it from
            streams[f"given_{name}"] = streams.pop(name)
            rules[name] = rederived(name, streams)
            if mask is not None:
                streams[f"stale_{name}"] = mask
                rules[f"derived_{name}"] = rules[name]
                needs = tuple(Need(k, f"{k}_{name}", same_element) for k in ("given", "derived", "stale"))
                rules[name] = Rule(KERNELS / "held.slang", needs, width=3)
        tangent = streams.get("tangent")
        if tangent is not None and tangent.layout.width == 4 and "given_bitangent" not in streams:
            rules["bitangent"] = SIGNED_BITANGENT


def _fill_flat(normal: Stream, rows: Array, patch: Patch, positions: Array) -> None:
    """Give new rows their face's normal. With zeros, which are all equal, they would be smoothed as one."""
    blank = ~normal.take(rows).any(axis=1)
    if blank.any():
        flat = triangulation.face_normals(positions, patch.vertices, offsets_of(patch.sizes))
        flat = flat.repeat(patch.sizes, axis=0) if normal.layout.domain is Domain.CORNER else flat
        normal.edit(rows[blank], flat[blank])
