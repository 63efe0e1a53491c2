"""What deformers share: putting a step between a descriptor's positions and whatever follows from them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from deltaview.errors import InvalidValueError, LimitError
from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Instances
from deltaview.geometry.descriptor import GeometryDescriptor, Rule, registered
from deltaview.geometry.faces import Faces
from deltaview.geometry.followers import VertexData
from deltaview.geometry.polygons import MOST_CORNERS
from deltaview.geometry.rules import NORMAL
from deltaview.geometry.smoothing import ANGLE
from deltaview.geometry.stream import Domain, Stream
from deltaview.geometry.tangent_space import FRAME, rederived

SceneObject = Any
"""A `dv.Object`, which this layer cannot import."""

_MOVED = ("position", *FRAME)


class BaseDeformer(ABC):
    """A step of `obj.deformers`. The hooks are for those that read something of the object's scene."""

    @abstractmethod
    def apply(self, descriptor: GeometryDescriptor) -> GeometryDescriptor:
        """`descriptor` with this step added. Raises if it does not fit the geometry."""

    def bound_to(self, obj: SceneObject) -> Self:
        """It, or a twin if it cannot serve `obj` as well as the objects that it already serves."""
        return self

    def copied(self, copies: Mapping[Any, Any]) -> Self:
        """What takes its place in a copy of its scene, given the copy of each object."""
        return self

    @property
    def joints(self) -> tuple[SceneObject, ...]:
        """The objects that it follows."""
        return ()

    @property
    def slots(self) -> Array:
        """The transforms that it reads on the GPU."""
        return np.empty(0, np.int32)


def following(data: VertexData, obj: SceneObject) -> VertexData:
    """`data`, made to follow the vertices of the object's geometry; a twin if it follows another's."""
    geometry = obj.geometry.geometry if isinstance(obj.geometry, Instances) else obj.geometry
    if geometry is not None and not geometry.has_follower(data):
        data = data.twin() if data.is_bound else data
        data.is_bound = True
        geometry.add_follower(data)
    return data


class DeformerStage:
    """A descriptor on its way through one deformer. Nodes from before step k are called `name@k`."""

    def __init__(self, descriptor: GeometryDescriptor) -> None:
        if isinstance(faces := descriptor.topology, Faces) and faces.largest > MOST_CORNERS:
            raise LimitError(f"a face to deform has {faces.largest:,} corners; {MOST_CORNERS:,} are allowed")
        self._before = descriptor
        self._streams, self._rules = dict(descriptor.streams), dict(descriptor.rules)
        self._suffix = f"@{sum(name.startswith('position@') for name in (*self._streams, *self._rules))}"

    def require_vertices(self, count: int, what: str) -> None:
        if count != self._before.topology.vertex_count:
            raise InvalidValueError(
                f"{what} has {count} vertices, but the geometry has {self._before.topology.vertex_count}"
            )

    def add(self, name: str, node: Stream | Rule) -> str:
        """Add a node of this step's own, and return its name."""
        name += self._suffix
        if isinstance(node, Stream):
            self._streams[name] = node
        else:
            self._rules[name] = node
        return name

    def before(self, name: str) -> str:
        """The node that holds the stream `name` as it is before this step."""
        found = self._before.streams.get(name) or self._before.rules.get(name) or registered.get(name)
        if isinstance(found, str):
            return self.before(found)
        if isinstance(found, Rule):
            earlier = self._earlier(found, name)
            if name in _MOVED or earlier.needs != found.needs:
                return self.add(name, earlier)
        return self.add(name, found) if isinstance(found, Stream) and name in _MOVED else name

    def vertex_normal(self) -> str:
        """The node of a normal for each vertex before this step, whatever the supplied ones are for."""
        supplied = self._holding("normal") or self._before.streams.get("given_normal")
        by_angle = ANGLE in self._streams and not self._holding("normal")
        if not by_angle and (supplied is None or supplied.layout.domain is Domain.VERTEX):
            return self.before("normal")
        return self.add("vertex_normal", self._earlier(NORMAL, "normal"))

    def carriable(self) -> list[str]:
        """The supplied normals, tangents and bitangents that have held so far, and are per vertex."""
        return [n for n in FRAME if (s := self._holding(n)) and s.layout.domain is Domain.VERTEX]

    def finish(self, rules: Mapping[str, Rule]) -> GeometryDescriptor:
        """Put `rules` in place. Supplied normals and tangents that they do not carry along are derived."""
        for name in FRAME if self._before.topology.primitive == "faces" else ():
            if name not in rules and (name == "normal" or "uv" in self._streams):
                self._derive(name)
        for name, rule in rules.items():
            self._streams.pop(name, None)
            self._rules[name] = rule
        return replace(self._before, streams=self._streams, rules=self._rules)

    def _earlier(self, rule: Rule, name: str) -> Rule:
        needs = tuple(need._replace(node=self.before(need.node)) for need in rule.needs)
        return replace(rule, needs=needs, like=rule.like and self.before(rule.like), label=rule.label or name)

    def _derive(self, name: str) -> None:
        if supplied := self._holding(name):
            self._streams.pop(name, None)
            self._streams[f"given_{name}"] = supplied
            if name == "tangent":
                self._rules.pop("bitangent", None)  # its handedness goes with it
        if f"given_{name}" in self._streams:  # even the rows of it that had held
            self._rules[name] = rederived(name, self._streams)

    def _holding(self, name: str) -> Stream | None:
        streams = self._before.streams
        return None if f"given_{name}" in streams else streams.get(name) or streams.get(f"{name}@0")
