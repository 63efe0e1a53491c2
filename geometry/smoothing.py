"""Normals that are not smoothed across edges sharper than an angle."""

import math
from dataclasses import replace

import numpy as np

from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import FACES, FANS, KERNELS, GeometryDescriptor, Need, Rule, one_ring
from deltaview.geometry.polygons import AREAS, POLYGONS
from deltaview.geometry.stream import Domain, Stream

ANGLE = "smooth angle"
"""The node that holds the angle's cosine."""
_ROUNDING = 1e-6

CREASED_BY_ANGLE = Rule(
    KERNELS / "angle_normal.slang",
    (
        *FACES,
        FANS,
        *(need._replace(optional=True) for need in POLYGONS),
        Need("position", "position", one_ring),
        Need("areas", AREAS, one_ring, optional=True),
        Need("cosine", ANGLE),
    ),
    width=3,
    domain=Domain.CORNER,
)


def cosine_of(degrees: float) -> Array:
    """A little less, so that an edge of exactly this angle is smooth."""
    return np.array([math.cos(math.radians(degrees)) - _ROUNDING], np.float32)


def angle_table(degrees: float) -> Stream:
    return Stream("parameters", cosine_of(degrees))


def with_smooth_angle(descriptor: GeometryDescriptor, angle: Stream) -> GeometryDescriptor:
    """`descriptor` with normals derived for each corner, unless it has supplied ones."""
    rules = descriptor.rules
    if "normal" not in descriptor.streams and "normal" not in rules:
        rules = {**rules, "normal": CREASED_BY_ANGLE}
    return replace(descriptor, streams={**descriptor.streams, ANGLE: angle}, rules=rules)
