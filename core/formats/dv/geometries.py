"""The kinds of record for geometries and deformers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.formats.dv import slang
from deltaview.core.formats.dv.attributes import assign, constructed, names_of, parameters_of
from deltaview.core.formats.dv.values import Decoder, Encoder, Fields, Kind
from deltaview.core.scene.object import Object
from deltaview.geometry import (
    Arrows,
    Cells,
    Geometry,
    Instances,
    Lines,
    Mesh,
    Morph,
    Nurbs,
    Points,
    Skin,
    Subdivision,
)
from deltaview.geometry.arrays import Array
from deltaview.geometry.face_lists import Polygons
from deltaview.geometry.faces import Faces
from deltaview.geometry.stream import Domain, PerElement
from deltaview.shaders.description import describe_displacement
from deltaview.shaders.displacement import Displacement

_PASSING = ("hovered",)
_OF_THE_CAGE = (
    "positions",
    "faces",
    "selected",
    "selected_edges",
    "selected_faces",
    "smooth_angle",
    *_PASSING,
)


class RemovedJoint(NamedTuple):
    """A skin goes on following the last pose of a joint that has been removed."""

    name: str | None
    transform: Array


def _geometry(
    kind: type[Geometry], but: tuple[str, ...] = _PASSING, **getters: Callable[[Any], object]
) -> Kind:
    """`getters` give the arguments that cannot be read under their own names."""
    has_streams, arguments = kind is not Subdivision, parameters_of(kind)

    def fields(geometry: Geometry, encoder: Encoder) -> Fields:
        found = {
            n: getters[n](geometry) if n in getters else getattr(geometry, n) for n in names_of(kind, but)
        }
        found = {name: value for name, value in found.items() if name in arguments or not _is_unset(value)}
        streams = [(n, geometry.domain(n), geometry[n]) for n in geometry if n != "position" and has_streams]
        return found | {"streams": streams} if streams else found

    def make(fields: Fields, decoder: Decoder) -> Geometry:
        streams = [
            (n, PerElement(values, Domain[per.upper()])) for n, per, values in fields.pop("streams", ())
        ]
        geometry: Geometry = constructed(kind, fields)
        for name, stream in streams:
            if stream.domain is not Domain.EDGE:
                geometry[name] = stream
        if "edit_state" in fields:  # it needs the normals, and sets the order of the edges
            assign(geometry, {"edit_state": fields.pop("edit_state")})
        for name, stream in streams:
            if stream.domain is Domain.EDGE:
                geometry[name] = stream
        assign(geometry, fields)
        return geometry

    return Kind(kind.__name__, kind, fields, make)


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, np.ndarray) and not value.size)


def _faces(topology: Faces, encoder: Encoder) -> Fields:
    """A record of their own, since many meshes may have the same."""
    faces = topology.faces
    return (
        {"sizes": faces.sizes, "vertices": faces.vertices}
        if isinstance(faces, Polygons)
        else {"vertices": faces}
    )


def _polygons(fields: Fields, decoder: Decoder) -> Any:
    return Polygons(**fields) if "sizes" in fields else fields["vertices"]


def _skin(skin: Skin, encoder: Encoder) -> Fields:
    transforms = encoder.scene.transforms
    transforms.resolve()
    joints = [
        joint if joint in encoder.members else RemovedJoint(joint.name, transforms.world[joint.slot])
        for joint in skin.joints
    ]
    return {name: joints if name == "joints" else getattr(skin, name) for name in names_of(Skin)}


def _removed_joint(fields: Fields, decoder: Decoder) -> Object:
    decoder.temporary.append(decoder.scene.add(name=fields["name"], transform=fields["transform"]))
    return decoder.temporary[-1]


def _morph(morph: Morph, encoder: Encoder) -> Fields:
    offsets = morph.offsets
    return {"targets": offsets.pop("position"), "weights": morph.weights, "leader": morph.leader, **offsets}


def _displacement(displacement: Displacement, encoder: Encoder) -> Fields:
    source, values = describe_displacement(displacement)
    encoder.wanted_streams |= dict.fromkeys(sorted(displacement.requirements))
    return {"source": source, "parameters": values}


def made_plainly(kind: type) -> Callable[[Fields, Decoder], Any]:
    return lambda fields, decoder: assign(constructed(kind, fields), fields)


KINDS = [
    _geometry(Mesh, faces=lambda mesh: mesh.topology),
    _geometry(Cells),
    _geometry(Points),
    _geometry(Lines),
    _geometry(Instances),
    _geometry(Arrows, vector=lambda arrows: arrows["vector"], scale=lambda arrows: arrows.scale_factor),
    _geometry(Subdivision, _OF_THE_CAGE),
    _geometry(
        Nurbs,
        ("positions", *_PASSING),
        points=lambda nurbs: nurbs.positions.reshape(*nurbs.shape, 3),
        knots=lambda nurbs: nurbs.knots if len(nurbs.shape) == 2 else nurbs.knots[0],
    ),
    Kind("Faces", Faces, _faces, _polygons),
    Kind(
        "Polygons",
        Polygons,
        lambda listed, _: {"sizes": listed.sizes, "vertices": listed.vertices},
        _polygons,
    ),
    Kind("Skin", Skin, _skin, made_plainly(Skin)),
    Kind("RemovedJoint", RemovedJoint, lambda joint, _: joint._asdict(), _removed_joint),
    Kind("Morph", Morph, _morph, made_plainly(Morph)),
    Kind(
        "Displacement",
        Displacement,
        _displacement,
        lambda fields, _: Displacement(slang.source_of(fields["source"]), **fields["parameters"]),
    ),
]
