"""The built-in derived streams."""

import functools
from dataclasses import replace

from deltaview.geometry.descriptor import (
    KERNELS,
    GeometryDescriptor,
    Need,
    Rule,
    derived_stream,
    nothing,
    registered,
    same_element,
    whole_faces,
)
from deltaview.geometry.index_buffer import CLUSTER, IndexBuffer
from deltaview.geometry.polygons import AREAS, POLYGONS, TRIANGULATED
from deltaview.geometry.rows import Rows, without_repeats
from deltaview.geometry.stream import Domain

_AROUND = {"faces": "row", "fans": "row", "position": "ring"}
_MAPPED = {**_AROUND, "uv": "ring", "normal": "row"}
_DRAWN = [
    *(need._replace(field=f"drawn.{need.field}", optional=True) for need in POLYGONS),
    Need("drawn.areas", AREAS, whole_faces, optional=True),
    *(Need(f"drawn.faces.{table}", node, whole_faces, optional=True) for table, node in TRIANGULATED.items()),
]


def _direction(name: str, needs: dict[str, str], *more: Need, domain: str | None = None) -> Rule:
    rule = derived_stream(name, KERNELS / f"{name}.slang", needs, width=3, domain=domain, relative=True)
    # The fans of a triangle's vertices are written with it, and reach as far.
    own = (need._replace(reach=nothing) if need.node == "index" else need for need in rule.needs)
    registered[name] = rule = replace(rule, needs=(*own, *more), undeclared=None)
    return rule


NORMAL = _direction("normal", _AROUND, Need("areas", AREAS, whole_faces, optional=True), domain="vertex")
TANGENT = _direction("tangent", _MAPPED, *_DRAWN)
BITANGENT = _direction("bitangent", {**_MAPPED, "tangent": "row"}, *_DRAWN)

UV1_AXES = {"tangent": "tangent1", "bitangent": "bitangent1"}
"""The same for a normal map in `uv1`, whose shader is fed these in their place."""
_ON_UV1 = {"uv": "uv1", **UV1_AXES}
registered |= {
    name: replace(rule, needs=tuple(n._replace(node=_ON_UV1.get(n.node, n.node)) for n in rule.needs))
    for name, rule in zip(UV1_AXES.values(), (TANGENT, BITANGENT), strict=True)
}

SIGNED_BITANGENT = Rule(
    KERNELS / "signed_bitangent.slang",
    (Need("normal", "normal", same_element), Need("tangent", "tangent", same_element)),
    width=3,
)
"""For a supplied tangent whose fourth number is the handedness, as in glTF."""

registered["control_color"] = Rule(
    KERNELS / "control_color.slang",
    (Need("state", "control_state", same_element), Need("tint", "control_tint", same_element, optional=True)),
    width=4,
    like="control_state",
)

FACE_ID = "face_id"
"""Each face's own number, for the AOV of that name. A surface's faces have those of its cage."""
registered[FACE_ID] = Rule(
    KERNELS / "row_number.slang",
    (Need("index", "index", nothing),),
    width=1,
    domain=Domain.FACE,
    integer=True,
)


@functools.cache
def cluster_bounds(elements: str | None, positions: str) -> Rule:
    """A box for each run of `CLUSTER` rows of the node `elements`, or of points if that is `None`."""

    def clusters(descriptor: GeometryDescriptor, rows: Rows, source: Domain, target: Domain) -> Rows:
        return without_repeats(rows // CLUSTER)

    def reach(descriptor: GeometryDescriptor, moved: Rows, source: Domain, target: Domain) -> Rows:
        if elements is not None:
            table = descriptor.stream("index" if elements == TRIANGULATED["index"] else elements)
            assert isinstance(table, IndexBuffer)
            moved = table.touching(moved)
        return clusters(descriptor, moved, source, target)

    needs = (
        Need("position", positions, reach),
        *([Need("elements", elements, clusters)] if elements else []),
    )
    return Rule(
        KERNELS / "bounds.slang", needs, 6, like=elements or positions, every=CLUSTER, lanes=4, label="bounds"
    )
