"""Rules derive one stream from others; a descriptor says where each of a geometry's streams comes from."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from deltaview.errors import FileError, InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import Array, as_choice, as_flag
from deltaview.geometry.faces import SPANS, Faces
from deltaview.geometry.rows import NO_ROWS, Rows
from deltaview.geometry.source import Column, Source
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.topology import Topology

KERNELS = Path(__file__).with_name("kernels")

Reach = Callable[["GeometryDescriptor", Rows, Domain, Domain], Rows | None]
"""Maps dirty rows of a need, in the first domain, to rows of the result, in the second; `None` is all."""


def everything(descriptor: "GeometryDescriptor", rows: Rows, source: Domain, target: Domain) -> None:
    """The reach of a need any row of which may be read for any row of the result."""


def nothing(descriptor: "GeometryDescriptor", rows: Rows, source: Domain, target: Domain) -> Rows:
    """The reach of a table that changes only together with another need, whose reach covers it."""
    return NO_ROWS


def whole_faces(descriptor: "GeometryDescriptor", rows: Rows, source: Domain, target: Domain) -> Rows | None:
    """The reach of a need that is read all over a face. The rows of a table are triangles."""
    topology = descriptor.topology
    if not isinstance(topology, Faces) or target > Domain.FACE:
        return None
    return topology.across_faces(rows, source, target)


def around_vertices(
    descriptor: "GeometryDescriptor", rows: Rows, source: Domain, target: Domain
) -> Rows | None:
    """The reach of `fans`, if they are read only at the element's own vertices."""
    return same_element(descriptor, _refanned(descriptor, rows), Domain.VERTEX, target)


def _around_ring(descriptor: "GeometryDescriptor", rows: Rows, source: Domain, target: Domain) -> Rows | None:
    return one_ring(descriptor, _refanned(descriptor, rows), Domain.VERTEX, target)


def _ring_of_faces(
    descriptor: "GeometryDescriptor", rows: Rows, source: Domain, target: Domain
) -> Rows | None:
    vertices = whole_faces(descriptor, rows, source, Domain.VERTEX)
    return None if vertices is None else one_ring(descriptor, vertices, Domain.VERTEX, target)


def _refanned(descriptor: "GeometryDescriptor", rows: Rows) -> Rows:
    topology = descriptor.topology
    assert isinstance(topology, Faces)
    return topology.triangles.adjacency.vertices_at(rows, topology.vertex_count)


def same_element(descriptor: "GeometryDescriptor", rows: Rows, source: Domain, target: Domain) -> Rows | None:
    """The reach of a need that is read only at the element being derived."""
    return descriptor.topology.convert(rows, source, target)


def one_ring(descriptor: "GeometryDescriptor", rows: Rows, source: Domain, target: Domain) -> Rows | None:
    """The reach of a need that is read on the faces around the element being derived."""
    topology = descriptor.topology
    vertices = topology.convert(rows, source, Domain.VERTEX)
    if vertices is None or not isinstance(topology, Faces):
        return None
    # A mesh's polygons may be triangulated again as they move. A surface's are not.
    ring = topology.ring if descriptor.tables(SPANS) else topology.triangles.ring
    return topology.convert(ring(vertices), Domain.VERTEX, target)


class Need(NamedTuple):
    """Feeds the `field` of a kernel's `Sources` from a `node`. An optional one may be absent."""

    field: str
    node: str
    reach: Reach = everything
    optional: bool = False


FACES = (
    Need("faces.index", "index", whole_faces),
    Need("faces.triangle_corner", "triangle_corner", nothing, optional=True),
    Need("faces.corner", "corner", nothing, optional=True),
)
"""The needs that fill a field `Faces faces`. An edit writes all triangles of each face that it changes."""
FANS = Need("fans", "fans", around_vertices)


@dataclass(frozen=True, slots=True)
class Rule:
    """A Slang kernel, which defines `Sources` and `derive(Sources, Element)`, and what it depends on.

    The result has `width` numbers a row. With `like`, the node of one of its needs, it has that node's
    domain and rows (and its width, if `width` is 0), or one row for `every` so many of them. Otherwise it
    is in `domain`, by default the finest among its needs. `label` is its name in `frame.stats`, by
    default the node's.
    """

    kernel: str | Path
    needs: tuple[Need, ...]
    width: int
    domain: Domain | None = None
    like: str | None = None
    every: int = 1
    lanes: int = 1
    """Neighbouring threads that derive each row together. They must all return it."""
    label: str | None = None
    integer: bool = False
    undeclared: str | None = None
    """The reach of any `Faces` or `Fans` in `Sources` that `needs` omits. With `None` they are absent."""


@dataclass(slots=True, eq=False)
class GeometryDescriptor:
    """A snapshot of a geometry's structure, good until one of `sources` changes.

    A node's name is looked up in `streams`, `rules` (where a string is another name for the same
    buffer), `tables` and the registered rules, in that order. Descriptors with equal keys share one dirty
    graph, so which `tables` exist must follow from `kind` and the topology's kind.
    """

    topology: Topology
    streams: Mapping[str, Stream]
    rules: Mapping[str, Rule | str]
    tables: Callable[[str], Stream | None]
    sources: tuple[Source, ...]
    origin: Array | None = None
    """Where zero of the positions on the GPU lies, if not at zero."""
    translucent: bool = False
    """Whether the `color` stream has an alpha below 1."""
    kind: Hashable = None
    copy_origin: Array | None = None
    """For instances, whose `origin` is that of their places: the origin of the geometry that they copy."""

    def key(self) -> Hashable:
        key: tuple[Hashable, ...] = (
            self.kind,
            self.topology.kind,
            self.origin is None,
            self.copy_origin is None,
        )
        for name, stream in self.streams.items():
            key += name, stream.layout, stream.origin is None or stream.label
        return (*key, *self.rules.items()) if self.rules else key

    @property
    def position_origin(self) -> Array | None:
        """That of the node `position`, whether or not instances copy it."""
        return self.copy_origin if "instance_position" in self.streams else self.origin

    def find(self, name: str) -> Stream | Rule | str | None:
        if name == _ABSOLUTE:
            return "position" if self.position_origin is None else _plus_origin("position", "position", False)
        if stream := self.streams.get(name):
            integer = stream.layout.integer
            return _plus_origin(f"relative:{name}", name, integer) if stream.is_relative else stream
        family, _, member = name.partition(":")
        if member and family in registered_families:
            return registered_families[family](self, member)
        return self.rules.get(name) or self._table(name) or registered.get(name)

    def stream(self, name: str) -> Stream:
        """The source called `name`, which must exist."""
        found = self.streams.get(name) or self.tables(name) or self.find(name)
        if isinstance(found, str):
            return self.stream(found)
        assert isinstance(found, Stream), name
        return found

    def _table(self, name: str) -> Stream | None:
        return registered_tables[name](self) if name in registered_tables else self.tables(name)


class Deformer(Protocol):
    """A step between a geometry's streams and what is drawn. `obj.deformers` is a chain of them."""

    def apply(self, descriptor: GeometryDescriptor) -> GeometryDescriptor: ...


registered: dict[str, Rule | str] = {
    "control_position": "position",  # where cage and surface coincide they share a buffer
    "control_edge": "edge",
    "control_edge_color": "edge_color",
    "control_edge_state": "edge_state",
}
"""How any geometry derives the streams that it was not given."""

registered_tables: dict[str, Callable[[GeometryDescriptor], Stream | None]] = {}
"""Tables that take more than a topology to build."""

_ABSOLUTE = "absolute position"


def _plus_origin(relative: str, name: str, integer: bool) -> Rule:
    needs = Need("relative", relative, same_element), Need("origin", f"origin:{name}")
    return Rule(KERNELS / "absolute.slang", needs, 0, like=relative, integer=integer)


def _origin(descriptor: GeometryDescriptor, name: str) -> Stream:
    if name == "position":
        return Stream("parameters", np.array([descriptor.position_origin], np.float32))
    stream = descriptor.streams[name]
    return Stream("parameters", np.array([stream.origin], np.int32 if stream.layout.integer else np.float32))


registered_families: dict[str, Callable[[GeometryDescriptor, str], Stream | Rule | str | None]] = {
    "relative": lambda descriptor, name: descriptor.streams.get(name),
    "origin": _origin,
}
"""Nodes that are named `family:member`, and how to find a member.

Data with an origin are uploaded as `relative:name`. The node `name` is derived, by adding `origin:name`.
"""

_REACHES: dict[str, Reach] = {"all": everything, "row": same_element, "ring": one_ring}
_FACES_REACHES: dict[str, Reach] = {"all": everything, "row": whole_faces, "ring": _ring_of_faces}
_FANS_REACHES: dict[str, Reach] = {"all": everything, "row": around_vertices, "ring": _around_ring}


def faces_needs(field: str, reach: str) -> tuple[Need, ...]:
    """The needs that fill a field of the type `Faces`."""
    index, *others = (need._replace(field=need.field.replace("faces", field, 1)) for need in FACES)
    return index._replace(reach=_FACES_REACHES[reach]), *others


def fans_needs(field: str, reach: str) -> tuple[Need, ...]:
    return (Need(field, "fans", _FANS_REACHES[reach]),)


def derived_stream(
    name: str,
    kernel: str | os.PathLike[str],
    needs: Iterable[str] | Mapping[str, str],
    *,
    width: int = 1,
    domain: str | None = None,
    relative: bool = False,
) -> Rule:
    """Register how the stream `name` is derived on the GPU, for every geometry that lacks it.

    `kernel` is Slang source or its path. `needs` names the streams among the fields of its `Sources`; its
    `Faces` and `Fans` are filled anyway. As a mapping it also gives how far an edit to each reaches: `"row"`
    (the same element), `"ring"` (the neighbours too) or `"all"` (the default). The result has `width`
    numbers for each `"vertex"`, `"corner"` or `"face"`; by default, for the finest domain among its needs.
    A kernel that takes only differences of positions is `relative`, and stays exact far from zero.
    """
    if not isinstance(name, str) or isinstance(needs, str) or not isinstance(needs, Iterable):
        raise InvalidTypeError(f"a derived stream has a name and a list of needs, not {name!r} and {needs!r}")
    reaches = dict(needs) if isinstance(needs, Mapping) else dict.fromkeys(map(str, needs), "all")
    resolved: list[Need] = []
    for need, reach in reaches.items():
        if not (isinstance(need, str) and need.isidentifier()):
            raise InvalidValueError(f"{name!r} needs {need!r}, which cannot be a field of a Slang struct")
        how = as_choice(reach, tuple(_REACHES), f"the reach of {need!r}")
        node = _ABSOLUTE if need == "position" and not as_flag(relative, "relative") else need
        connectivity = {"faces": faces_needs, "fans": fans_needs}.get(need)
        resolved += connectivity(need, how) if connectivity else [Need(need, node, _REACHES[how])]
    chosen = as_choice(domain, (None, "vertex", "corner", "face"), "domain")
    registered[name] = rule = Rule(
        slang_source(kernel),
        tuple(resolved),
        as_choice(width, (1, 2, 3, 4), "width"),
        chosen and Domain[chosen.upper()],
        undeclared="ring" if reaches and "all" not in reaches.values() else "all",
    )
    shape = {"width": rule.width, "domain": chosen, "relative": bool(relative)}
    definitions[name] = {"name": name, "kernel": rule.kernel, "needs": reaches, **shape}
    REGISTRY.changed()
    return rule


REGISTRY = Column("derived-stream rules")
"""Changes when a rule is registered."""
definitions: dict[str, dict[str, Any]] = {}
"""The arguments of each `derived_stream`, by name, for the scene file."""


def slang_source(source: str | os.PathLike[str]) -> str | Path:
    """Slang text as it is, or the absolute path of an existing file. Text has a brace; a path has none."""
    if isinstance(source, str) and "{" in source:
        return source
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):  # noqa: PTH113
        raise FileError(f"{source!r} is neither Slang source nor a file")
    return Path(source).absolute()
