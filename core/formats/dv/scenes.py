"""A whole scene to a document and back: its objects, settings, animations and derived streams."""

import warnings
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.dv import archive, geometries, motion, shading, slang
from deltaview.core.formats.dv.attributes import assign
from deltaview.core.formats.dv.values import Decoder, Encoder, Fields
from deltaview.core.scene.animation.state import AnimationState
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.fixtures import Fixture
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import ContentWarning, Error
from deltaview.geometry.base import Geometry
from deltaview.geometry.descriptor import KERNELS, definitions, derived_stream, registered
from deltaview.geometry.stream import Domain
from deltaview.geometry.subsets import owner_of_faces
from deltaview.properties import settable
from deltaview.shaders.compiler import SlangSource

KINDS = [*geometries.KINDS, *shading.KINDS, *motion.KINDS]
SCENE_VARIABLES = ("cameras", "oriented")
"""What a scene has beside its settable properties."""
_OF_THE_TRANSFORM = ("transform", "position", "rotation", "scale")
_STORED_BUILT_INS = ("8e31c5b1f54da0c6", "49d50741c2ab870d", "3cfa7ca707efd459")
"""Digests of the kernels of `normal`, `tangent` and `bitangent`, which some files of version 1 hold too."""
_MALFORMED = (
    Error,
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def write(scene: Scene, path: Path, omitted: set[Object]) -> None:
    deque(writing_steps(scene, path, omitted, copies=False), maxlen=0)


def writing_steps(scene: Scene, path: Path, omitted: set[Object], copies: bool) -> Iterator[None]:
    """It pauses after each object. Unless it `copies` arrays, nothing may be edited in the pauses."""
    members = dict.fromkeys(obj for obj in scene if obj not in omitted)
    encoder, blank = Encoder(KINDS, scene, members, archive.ArrayWriter(copies)), Scene().add()
    defaults = {name: getattr(blank, name) for name in settable(Object) if name not in _OF_THE_TRANSFORM}
    transforms = np.array([obj.transform for obj in members]).reshape(-1, 4, 4)
    objects = []
    for obj, is_ambiguous in zip(members, (np.linalg.det(transforms[:, :3, :3]) <= 0).tolist(), strict=True):
        objects.append(_object(obj, is_ambiguous, defaults, encoder))
        yield
    animations = [
        {"root": root, **AnimationState.of(animation)._asdict()}
        for root, animation in scene.animator.animations.items()
        if root is None or root in members
    ]
    document = {
        "objects": objects,
        "transforms": encoder.value(transforms),
        "scene": encoder.fields(
            {name: getattr(scene, name) for name in (*settable(Scene), *SCENE_VARIABLES)}
        ),
        "animations": [encoder.fields(each) for each in animations],
        "derived_streams": [encoder.fields(each) for each in _derived_streams(encoder)],
        "records": encoder.records,
    }
    archive.write(path, document, encoder.arrays)
    if encoder.left_out:
        warnings.warn(f"{path} is saved without {'; '.join(encoder.left_out)}", ContentWarning, stacklevel=6)


def read(reading: Reading) -> Scene:
    try:
        document, arrays = archive.read(reading)
        decoder = Decoder(KINDS, document["records"], arrays)
        _read_scene(document, decoder)
        _register([decoder.fields(each) for each in document["derived_streams"]], reading)
    except DamagedError:
        raise
    except _MALFORMED as error:
        cause = error if isinstance(error, Error) else f"it is damaged ({type(error).__name__}: {error})"
        raise DamagedError(cause) from error
    return decoder.scene


def _object(obj: Object, is_ambiguous: bool, defaults: Fields, encoder: Encoder) -> Fields:
    """Only what differs from a new group's."""
    fields: Fields = {"id": obj.id}
    for name, default in defaults.items():
        value = getattr(obj, name)
        if name in ("shaders", "deformers"):
            value = encoder.storable(value[:], obj.label) or default
        if value is not default and (isinstance(value, np.ndarray) or value != default):
            fields[name] = value
    if (fixture := obj.fixture) is not None and encoder.storable([fixture], obj.label):
        fields["fixture"] = fixture
    if obj.faces is not None:  # it passes over those that its geometry has lost
        owner = owner_of_faces(obj.geometry)
        count = None if owner is None else owner.topology.count(Domain.FACE)
        fields["faces"] = None if count is None else obj.faces[obj.faces < count]
    if "deformers" in fields and obj.geometry is not None:
        try:
            obj.geometry.descriptor(fields["deformers"])
        except Error:
            del fields["deformers"]
            encoder.left_out[f"the deformers of {obj.label}, which no longer fit its geometry"] = None
    if is_ambiguous:  # a matrix cannot tell which axis was mirrored or flattened
        fields |= {"rotation": obj.rotation, "scale": obj.scale}
    ids = [child.id for child in obj.children if child in encoder.members]
    if ids and (ids != sorted(ids) or ids[0] < obj.id):
        fields["children"] = [encoder.scene[each] for each in ids]
    return encoder.fields(fields)


def _read_scene(document: dict[str, Any], decoder: Decoder) -> None:
    scene, entries = decoder.scene, document["objects"]
    objects = [_added(entry, decoder) for entry in entries]
    next_id = document["scene"].pop("next_id")
    scene.next_id = max(next_id, scene.next_id)
    for obj, entry in zip(objects, entries, strict=True):
        for child in decoder.value(entry.pop("children", [])):
            child.parent = obj
        if entry:
            assign(obj, decoder.fields(entry))
    scene.set_transforms(objects, decoder.value(document["transforms"]))
    assign(scene, decoder.fields(document["scene"]), also=SCENE_VARIABLES)
    scene.cameras = [_as_camera(camera) for camera in scene.cameras]
    for fields in map(decoder.fields, document["animations"]):  # after the time, so that nothing is posed
        root = fields.pop("root")
        AnimationState(**fields).restore(scene.animator, root and scene.member(root, "an animation's root"))
    for obj in decoder.temporary:
        scene.remove(obj)


def _added(entry: Fields, decoder: Decoder) -> Object:
    """An object with what `Scene.add` takes, which leaves `entry`. The rest may name later objects."""
    scene, number, parent = decoder.scene, entry.pop("id"), entry.pop("parent", None)
    thing = decoder.value(entry.pop("fixture", None) or entry.pop("geometry", None))
    if not isinstance(thing, Geometry | Fixture | None):
        raise DamagedError(f"object {number} has {type(thing).__name__} for a geometry")
    shaders = decoder.value(entry.pop("shaders", []))
    if number != scene.next_id:
        scene.next_id = number
    parent = (
        decoder.value(parent) if parent and parent["object"] < number else None
    )  # or it lists its children
    obj = scene.add(thing, *shaders, name=entry.pop("name", None), parent=parent)
    if not shaders or "geometry" in entry:
        entry["shaders"] = shaders  # having none is not the default
    return obj


def _as_camera(camera: object) -> Camera:
    if not isinstance(camera, Camera):
        raise DamagedError(f"it has {type(camera).__name__} for a camera")
    return camera


def _derived_streams(encoder: Encoder) -> Iterator[Fields]:
    """Those of `dv.derived_stream` that the scene could read, directly or through one another.

    deltaview's own are left out, since each release brings its own kernels for them.
    """
    names = [name for name in encoder.wanted_streams if name in definitions]
    for name in names:
        kernel = SlangSource.of(definitions[name]["kernel"])
        if not (kernel.path and kernel.path.parent == KERNELS):
            yield definitions[name] | {"kernel": kernel}
        names += [need for need in definitions[name]["needs"] if need in definitions and need not in names]


def _comparable(definition: Fields) -> Fields:
    return definition | {"kernel": slang.packed(SlangSource.of(definition["kernel"]))}


def _register(streams: list[Fields], reading: Reading) -> None:
    """They hold for the whole process, so a file never replaces one."""
    streams = [fields | {"kernel": slang.source_of(fields["kernel"])} for fields in streams]
    for fields in streams:
        name = fields["name"]
        if xxh3_64_hexdigest(SlangSource.of(fields["kernel"]).source.encode()) in _STORED_BUILT_INS:
            continue
        if name not in registered:
            derived_stream(**fields)
        elif name not in definitions or _comparable(definitions[name]) != _comparable(fields):
            reading.warn(f"the derived stream {name!r} is already defined in another way, which is kept")
