"""One number from each row of a stream, for a shader that cannot get it from an ordinary input.

An input has four float32 numbers at most, which is too few for a tensor and too coarse for a time stamp.
These families of nodes fill the gap, and are absent wherever the stream itself will do. A member is
`part:stream`, where the part is the number of a component, or `NORM`.

`column`: that number, less the stream's origin if it has one.
`column origin`: the bits of that origin as two floats, which add up to it, and a 1.
`label`: the column, or else the stream. `whole label` is the same, but only for a stream of integers.
"""

from dataclasses import replace

import numpy as np

from deltaview.geometry.descriptor import (
    KERNELS,
    GeometryDescriptor,
    Need,
    Rule,
    registered_families,
    same_element,
)
from deltaview.geometry.stream import Domain, Stream

NORM = "norm"
_INPUT_WIDTH = 3  # as in builtin/color_map.slang
_CAGE = "@cage"  # as in surfaces/evaluation.py


def split(number: float) -> tuple[float, float]:
    """Two float32 numbers whose sum is `number` to 48 bits."""
    high = float(np.float32(number))
    return high, float(np.float32(number - high))


def _supplied(descriptor: GeometryDescriptor, name: str) -> Stream | None:
    """The stream or, for a surface, its cage's."""
    return descriptor.streams.get(name) or descriptor.streams.get(name + _CAGE)


def _relative(descriptor: GeometryDescriptor, name: str) -> Stream | Rule | None:
    """The node of the stream less its origin, if it has one. A surface evaluates that of its cage."""
    stream, rule = _supplied(descriptor, name), descriptor.rules.get(name)
    if stream is None or name in descriptor.streams:
        return stream if stream and stream.is_relative else None
    if not (stream.is_relative and isinstance(rule, Rule)):
        return None
    needs = tuple(n._replace(node=f"relative:{n.node}") if n.node == name + _CAGE else n for n in rule.needs)
    return None if needs == rule.needs else replace(rule, needs=needs)


def _column(descriptor: GeometryDescriptor, member: str) -> Rule | None:
    part, _, name = member.partition(":")
    stream = _supplied(descriptor, name)
    if part == NORM:
        if not (stream and stream.layout.width > _INPUT_WIDTH):
            return None
    elif _relative(descriptor, name):
        name = f"relative:{name}"
    elif int(part) < _INPUT_WIDTH:
        return None
    needs = Need("values", name, same_element), Need("component", f"component:{part}")
    return Rule(KERNELS / "column.slang", needs, 1, like=name, label="column")


def _component(descriptor: GeometryDescriptor, part: str) -> Stream:
    return Stream("parameters", np.array([-1 if part == NORM else int(part)], np.int32))


def _column_origin(descriptor: GeometryDescriptor, member: str) -> Stream | None:
    part, _, name = member.partition(":")
    stream, origin = _supplied(descriptor, name), 0.0
    if _column(descriptor, member) is None:
        return None
    if part != NORM and stream and stream.origin is not None and _relative(descriptor, name):
        origin = float(stream.origin.take(int(part), mode="clip"))
    words = [*np.array(split(origin), np.float32).view(np.int32), 1]
    return Stream("parameters", np.array([words], np.int32), Domain.CONSTANT)


def _label(descriptor: GeometryDescriptor, member: str) -> str:
    return f"column:{member}" if _column(descriptor, member) else member.partition(":")[2]


def _whole_label(descriptor: GeometryDescriptor, member: str) -> str | None:
    stream = _supplied(descriptor, member.partition(":")[2])
    return _label(descriptor, member) if stream and stream.layout.integer else None


registered_families |= {
    "relative": _relative,
    "column": _column,
    "component": _component,
    "column origin": _column_origin,
    "label": _label,
    "whole label": _whole_label,
}
