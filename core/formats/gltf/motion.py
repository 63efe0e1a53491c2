"""glTF's morph targets, skins and animations."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.common.repair import finite_rows
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.asset import Asset, item
from deltaview.core.formats.gltf.meshes import Vertices
from deltaview.core.scene.animation.clips import Channel, Clip
from deltaview.core.scene.object import Object
from deltaview.geometry.arrays import LARGEST, Array, is_finite
from deltaview.geometry.deformers.morph import Morph
from deltaview.geometry.deformers.skin import Skin

INTERPOLATIONS: dict[str, Any] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}
PATHS = {"translation": ("position", 3), "rotation": ("rotation", 4), "scale": ("scale", 3)}
_MORPHED = ("POSITION", "NORMAL", "TANGENT")


def build_morph(primitive: schema.Primitive, vertices: Vertices) -> Morph:
    """Normals and tangents that a target does not mention stay as they are, so their offsets are zero."""
    targets, reading = primitive.targets, vertices.asset.reading
    named = {semantic for target in targets for semantic in target}
    for semantic in sorted(named.difference(_MORPHED)):
        reading.warn(f"morph targets of {semantic} are not applied")
    offsets = {}
    for semantic in _MORPHED:
        if semantic == "POSITION" or {"NORMAL", semantic} <= primitive.attributes.keys():
            reading.claim(12 * len(targets) * vertices.held, "morph targets")
            rows = offsets[semantic.lower()] = np.zeros((len(targets), vertices.held, 3), np.float32)
            for number, target in enumerate(targets):
                if semantic in target:
                    what = f"a morph target's {semantic}"
                    rows[number] = _finite(reading, vertices.read(target[semantic], what, (3,)), what)
    return Morph(offsets.pop("position"), **offsets)


def build_skin(
    primitive: schema.Primitive, vertices: Vertices, index: int, objects: Mapping[int, Object]
) -> Skin:
    asset, attributes = vertices.asset, primitive.attributes
    skin = item(asset.document.skins, index, "skin")
    if strays := [joint for joint in skin.joints if joint not in objects]:
        raise DamagedError(f"skin {index} has node {strays[0]} as a joint, which is not in the scene")
    sets = [n for n in range(len(attributes)) if {f"JOINTS_{n}", f"WEIGHTS_{n}"} <= attributes.keys()]
    if not sets:
        raise DamagedError(f"a mesh with skin {index} has JOINTS_0 but no WEIGHTS_0")
    indices, weights = (
        np.hstack([vertices.read(attributes[f"{name}_{n}"], f"{name}_{n}", (4,)) for n in sets])
        for name in ("JOINTS", "WEIGHTS")
    )
    weights = np.maximum(_finite(asset.reading, weights, "a skin's weight"), 0)
    binds = np.broadcast_to(np.eye(4), (len(skin.joints), 4, 4))
    if skin.inverse_bind_matrices is not None:
        columns = asset.array(skin.inverse_bind_matrices, "inverse bind matrices", (16,))
        binds = columns[: len(skin.joints)].reshape(-1, 4, 4).swapaxes(1, 2)
        if not (sound := finite_rows(binds)).all():
            asset.reading.warn(f"skin {index} is drawn without its inverse bind matrices that are not finite")
            binds = np.where(sound[:, None, None], binds, np.eye(4))
    return Skin([objects[joint] for joint in skin.joints], indices, weights, binds)


def build_clips(asset: Asset, objects: Mapping[int, Object], morphs: Mapping[int, list[Morph]]) -> list[Clip]:
    nodes, clips = asset.document.nodes, dict[str, Clip]()
    for number, animation in enumerate(asset.document.animations):
        name = animation.name or f"animation {number}"
        while name in clips:
            name += f" ({number})"
        channels, rest = list[Channel](), {}
        for channel in animation.channels:
            node, path = channel.target.node, channel.target.path
            if node is None or path not in (*PATHS, "weights"):
                asset.reading.warn(f"animation {name!r} has a {path!r} channel, which is not played")
            elif item(nodes, node, "node") and node in objects:
                keys = item(animation.samplers, channel.sampler, "animation sampler")
                channels += _channels(asset, keys, path, objects[node], morphs.get(node, []))
                if not nodes[node].matrix:
                    rest[objects[node]] = nodes[node].rotation, nodes[node].scale
        if channels:
            clips[name] = Clip(name, channels, rest)
    return list(clips.values())


def _channels(
    asset: Asset, keys: schema.Keys, path: str, obj: Object, morphs: list[Morph]
) -> Iterator[Channel]:
    times = asset.array(keys.input, "key times", (1,))[:, 0]
    rows = (len(times), 3) if keys.interpolation == "CUBICSPLINE" else (len(times),)
    for target in morphs if path == "weights" else [obj]:
        name, width = (path, len(target.weights)) if isinstance(target, Morph) else PATHS[path]
        values = asset.array(keys.output, path, (1 if path == "weights" else width,))
        if values.size != np.prod(rows) * width:
            raise DamagedError(
                f"accessor {keys.output} does not have a {path} for each of {len(times):,} keys"
            )
        asset.reading.claim(32 * values.size, "an animation")
        values = values.reshape(*rows, width)
        if not (sound := finite_rows(times) & finite_rows(values)).all():
            asset.reading.warn(f"keys of {path} that are not finite are left out")
        if sound.any() or not len(times):
            yield Channel(target, name, times[sound], values[sound], INTERPOLATIONS[keys.interpolation])


def _finite(reading: Reading, rows: Array, what: str) -> Array:
    if is_finite(rows) or (sound := np.abs(rows) < LARGEST).all():
        return rows
    reading.warn(f"{what} is taken as 0 where it is not finite")
    return np.where(sound, rows, 0)
