"""The kinds of record for clips, and for cameras."""

from deltaview.core.formats.dv.attributes import constructed, read_off
from deltaview.core.formats.dv.geometries import made_plainly
from deltaview.core.formats.dv.values import Decoder, Encoder, Fields, Kind, UnstorableError
from deltaview.core.scene.animation.clips import Channel, Clip
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.camera_state import CameraState
from deltaview.core.scene.object import Object
from deltaview.geometry.base import Geometry


def _channel(channel: Channel, encoder: Encoder) -> Fields:
    target, name, curve = channel.target, channel.name, channel.curve
    if isinstance(target, Geometry) and (name not in target or target[name].shape != channel.shape):
        raise UnstorableError(f"the keys for {name!r} that no longer fit the geometry")
    keys = {"times": curve.times, "values": curve.values, "interpolation": curve.interpolation}
    return {"target": target, "name": name, **keys}


def _clip(clip: Clip, encoder: Encoder) -> Fields:
    return read_off(clip, Clip) | {"channels": encoder.storable(clip.channels, f"the clip {clip.name!r}")}


def _camera(camera: Camera, encoder: Encoder) -> Fields:
    state = CameraState.of(camera)
    if state.follows not in encoder.members:
        state = state._replace(follows=None)
    return read_off(camera, Camera) | state._asdict()


def _made_camera(fields: Fields, decoder: Decoder) -> Camera:
    camera: Camera = constructed(Camera, fields)
    CameraState(**fields).restore(camera)
    return camera


KINDS = [
    Kind("Channel", Channel, _channel, made_plainly(Channel)),
    Kind("Clip", Clip, _clip, made_plainly(Clip)),
    Kind("Camera", Camera, _camera, _made_camera),
    # Clips also name objects that have been removed, and those of which this scene has copies.
    Kind(
        "OutsideObject",
        Object,
        lambda obj, _: {"name": obj.name},
        lambda f, d: d.elsewhere.add(name=f["name"]),
    ),
]
