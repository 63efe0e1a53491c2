"""The descriptor that evaluates a cage's streams on its surface."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace

from deltaview.geometry.descriptor import (
    KERNELS,
    GeometryDescriptor,
    Need,
    Reach,
    Rule,
    everything,
    nothing,
    registered,
    same_element,
)
from deltaview.geometry.faces import Faces
from deltaview.geometry.rows import NO_ROWS, Rows
from deltaview.geometry.rules import FACE_ID
from deltaview.geometry.stream import Domain, Layout, Stream
from deltaview.geometry.surfaces.refined import Refined, RefinedSpline, StencilTable
from deltaview.geometry.surfaces.refined_cage import FaceVarying, RefinedCage
from deltaview.geometry.tangent_space import FRAME

CAGE = "@cage"
"""Ends the name of each node of the cage's own descriptor."""
Channels = Callable[[Refined, str], FaceVarying]
"""Builds the tables for the name of a per-corner stream."""


class SurfaceTables:
    """Finds a surface's tables, the cage's among them. Those of a face-varying stream are built on demand."""

    def __init__(self, refined: Refined, cage: GeometryDescriptor, face_varying: Channels) -> None:
        self.refined, self.cage, self._face_varying = refined, cage, face_varying
        self._by_stream: dict[str, FaceVarying] = {}

    def __call__(self, name: str) -> Stream | None:
        table, _, stream = name.partition("@")
        if name in self.refined.tables:
            return self.refined.tables[name]
        if name.endswith(CAGE):
            return self.cage.tables(table)
        if name in ("control_state", "control_edge"):
            return self.cage.tables(name) or self.cage.tables("edge")
        if stream.startswith("corner:"):
            stream = stream.removeprefix("corner:")
            if stream not in self._by_stream:
                self._by_stream[stream] = self._face_varying(self.refined, stream)
            return self._by_stream[stream].tables[table]
        return self.refined.topology.table(name)


def surface_descriptor(
    refined: Refined, cage: GeometryDescriptor, supplied: Mapping[str, Stream], face_varying: Channels
) -> GeometryDescriptor:
    """Evaluate the `supplied` streams of `cage`, which may have been deformed since, on the surface."""
    streams: dict[str, Stream] = {}
    rules: dict[str, Rule | str] = {"control_position": f"position{CAGE}", FACE_ID: "parents@"}

    def adopted(name: str) -> str:
        found = cage.streams.get(name) or cage.rules.get(name) or registered.get(name)
        if isinstance(found, str):
            return adopted(found)
        if isinstance(found, Stream):
            streams[name + CAGE] = found
        elif found is not None:
            needs = tuple(n._replace(node=adopted(n.node), reach=_on_cage(n.reach)) for n in found.needs)
            sized = next((n.node for n in needs if n.node in streams or n.node in rules), None)
            label = found.label or name
            rules[name + CAGE] = replace(
                found,
                needs=needs,
                like=adopted(found.like) if found.like else sized,  # the descriptor's own domains are refined
                label="control_position" if label == "position" else label,
            )
        return name + CAGE

    for name, stream in supplied.items():
        if name == "control_tint":
            streams[name] = stream
            continue
        domain = stream.layout.domain
        if domain is Domain.EDGE:
            streams[f"control_{name}"] = stream  # for the hull; only a curve has it on what is refined too
        if domain is not Domain.TABLE and (
            domain is not Domain.EDGE or refined.topology.primitive == "edges"
        ):
            rules |= _refining(name, adopted(name), stream.layout)
    if isinstance(refined, RefinedSpline):
        is_curve = refined.topology.primitive == "edges"
        exact = ("tangent",) if is_curve else ("normal",) if "uv" in supplied else FRAME
        rules |= {name: _EXACT[name] for name in exact}
    tables, kind = SurfaceTables(refined, cage, face_varying), (type(refined).__name__, cage.topology.kind)
    return replace(
        cage,
        topology=refined.topology,
        streams=streams,
        rules=rules,
        tables=tables,
        kind=kind,
    )


@functools.cache
def _stencil_needs(control: str, owner: str = "") -> tuple[Need, ...]:
    """The needs that fill the fields `Stencils stencils` and `control`."""
    entries = f"stencils@{owner}"

    def support(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows | None:
        table, tables = descriptor.stream(entries), descriptor.tables
        assert isinstance(table, StencilTable) and isinstance(tables, SurfaceTables)
        if owner and table.is_edited:
            return NO_ROWS  # editing a corner may move a seam, so the stencils around it are written again
        if not owner and isinstance(tables.refined, RefinedCage):
            assert isinstance(tables.cage.topology, Faces)
            return tables.refined.support(tables.cage.topology, rows)
        return table.support(rows)

    return (
        Need("stencils.spans", f"spans@{owner}", same_element),
        Need("stencils.entries", entries, nothing),
        Need("control", control, support),
    )


_EXACT = {
    name: Rule(
        KERNELS / f"spline_{name}.slang",
        (*_stencil_needs(f"position{CAGE}"), Need("slopes", "slopes@")),
        3,
        like="spans@",
    )
    for name in FRAME
}


@functools.lru_cache(maxsize=1024)
def _refining(name: str, control: str, layout: Layout) -> dict[str, Rule]:
    def rule(kernel: str, *needs: Need) -> Rule:
        return Rule(
            KERNELS / kernel, needs, layout.width, like=needs[0].node, label=name, integer=layout.integer
        )

    if layout.domain is Domain.VERTEX:
        return {name: rule("refine.slang", *_stencil_needs(control))}
    if layout.domain in (Domain.FACE, Domain.EDGE):  # a curve's parents are segments
        parents = "parents@" if layout.domain is Domain.FACE else "segments@"
        return {
            name: rule(
                "gather.slang", Need("rows", parents, same_element), Need("values", control, _children)
            )
        }
    owner = f"corner:{name}"

    def users(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows | None:
        table = descriptor.stream(f"stencils@{owner}")
        assert isinstance(table, StencilTable)
        return NO_ROWS if table.is_edited else None  # an edit writes the corners with their values

    return {
        f"{name}@islands": rule("refine.slang", *_stencil_needs(control, owner)),
        name: rule(
            "gather.slang",
            Need("rows", f"rows@{owner}", same_element),
            Need("values", f"{name}@islands", users),
        ),
    }


def _children(descriptor: GeometryDescriptor, faces: Rows, source: Domain, target: Domain) -> Rows:
    assert isinstance(descriptor.tables, SurfaceTables)
    return descriptor.tables.refined.children(faces)


@functools.cache
def _on_cage(reach: Reach) -> Reach:
    def on_cage(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows | None:
        assert isinstance(descriptor.tables, SurfaceTables)
        return reach(descriptor.tables.cage, rows, source, target)

    return reach if reach in (everything, nothing, same_element) else on_cage
