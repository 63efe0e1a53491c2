"""Morphs, skins and clips as glTF's targets, skins and animations."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deltaview.core.formats.common.arrays import StreamArray, polygons, renewed_normals, vertex_welds
from deltaview.core.formats.common.normals import unit_rows
from deltaview.core.formats.common.writing import Writing
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.builder import DocumentBuilder, appended
from deltaview.core.formats.gltf.mesh_writer import VertexTable, add_points
from deltaview.core.formats.gltf.motion import INTERPOLATIONS, PATHS
from deltaview.core.scene.animation.clips import Channel, Target
from deltaview.core.scene.animation.playback import Animation
from deltaview.core.scene.object import Object
from deltaview.geometry.arrays import Array
from deltaview.geometry.clouds import Instances
from deltaview.geometry.deformers.morph import Morph
from deltaview.geometry.deformers.skin import Skin
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import Domain

_PATHS = {name: path for path, (name, _) in PATHS.items()} | {"weights": "weights"}
_INTERPOLATIONS: dict[str, Any] = {ours: theirs for theirs, ours in INTERPOLATIONS.items()}

Track = tuple[Animation, Channel]
Tracks = dict[str, dict[tuple[Target, str], Track]]
"""By the name of the clip, then by what is driven."""


def kept_deformers(writing: Writing, obj: Object) -> tuple[Morph | None, Skin | None]:
    """glTF applies one morph and then one skin, to vertices that are in the file."""
    morph: Morph | None = None
    skin: Skin | None = None
    copied = obj.geometry.geometry if isinstance(obj.geometry, Instances) else None
    deformed = copied or obj.geometry
    same_vertices = bool(obj.deformers and deformed and writing.keeps_vertices(deformed))
    for deformer in obj.deformers:
        fits = not skin and same_vertices
        if fits and type(deformer) is Morph and not morph:
            morph = deformer
            writing.keep(morph, ("weights", "leader"))
        elif fits and type(deformer) is Skin and not copied and all(j in obj.scene for j in deformer.joints):
            skin = deformer
            writing.keep(skin, ("inverse_binds",))
        else:
            writing.leave_out(f"the {type(deformer).__name__} of {obj.label}")
    return morph, skin


def tracks_of(writing: Writing) -> Tracks:
    """Those that play come first, as they will in a reader. Copies of a model play their clips as one."""
    tracks: Tracks = {}
    for animation in writing.scene.animator.animations.values():
        if animation.clips:
            writing.keep(animation, ())
        for name in dict.fromkeys([*animation.playing, *animation.clips]):
            for channel in animation.clips[name].channels:
                target = animation.target_of(channel)
                if isinstance(target, Object | Morph) and channel.name in _PATHS:
                    tracks.setdefault(name, {})[target, channel.name] = animation, channel
                elif target is not None and target not in writing.deleted:
                    writing.leave_out(f"the animation of {channel.name!r} of {type(target).__name__}")
    return tracks


def add_targets(builder: DocumentBuilder, table: VertexTable, morph: Morph) -> list[dict[str, int]]:
    offsets, targets = morph.offsets, []
    for number, moved in enumerate(offsets["position"]):
        target = {"POSITION": add_points(builder, moved[table.vertices])}
        turned = {name: StreamArray(rows[number], Domain.VERTEX) for name, rows in offsets.items()}
        if "NORMAL" in table.attributes and "normal" not in offsets and isinstance(table.geometry, Mesh):
            turned["normal"] = _normal_offsets(table, table.geometry, moved)
        for name in ("normal", "tangent"):
            if name in turned and name.upper() in table.attributes:
                target[name.upper()] = builder.accessor(
                    table.rows(turned[name]).astype("<f4"), schema.ARRAY_BUFFER
                )
        targets.append(target)
    return targets


def add_influences(builder: DocumentBuilder, table: VertexTable, skin: Skin) -> dict[str, int]:
    """A vertex may name a joint only once, and must have weight. One that has none gets an extra joint."""
    joints, weights = skin.indices[table.vertices].copy(), skin.weights[table.vertices].copy()
    for later in range(1, joints.shape[1]):
        for earlier in range(later):
            repeated = (joints[:, earlier] == joints[:, later]) & (weights[:, earlier] > 0)
            weights[repeated, earlier] += weights[repeated, later]
            weights[repeated, later] = 0
    joints[weights == 0] = 0
    loose = ~weights.any(axis=1)
    joints[loose, 0], weights[loose, 0] = len(skin.joints), 1
    weights = (weights / weights.sum(axis=1, keepdims=True, dtype=float)).astype("<f4")
    padding, attributes = ((0, 0), (0, -joints.shape[1] % 4)), {}
    for name, rows in (("JOINTS", joints.astype("<u2")), ("WEIGHTS", weights)):
        for number, four in enumerate(np.hsplit(np.pad(rows, padding), -(-joints.shape[1] // 4))):
            attributes[f"{name}_{number}"] = builder.accessor(four, schema.ARRAY_BUFFER)
    return attributes


def add_skin(
    builder: DocumentBuilder, skin: Skin, obj: Object, origin: Array | None, nodes: Mapping[Object, int]
) -> int:
    """Vertices without weights stay with `obj`, which is then the last joint."""
    document, joints, binds = builder.document, list(skin.joints), np.array(skin.inverse_binds)
    if not skin.weights.any(axis=1).all():
        joints, binds = [*joints, obj], np.concatenate([binds, [np.eye(4)]])
    binds[:, :3, 3] += binds[:, :3, :3] @ (np.zeros(3) if origin is None else origin)
    binds[:, 3] = 0, 0, 0, 1
    numbers: dict[int, None] = {}
    for joint in joints:
        number = nodes[joint]
        if number in numbers:  # a skin may list a node only once
            document.nodes[number].children.append(number := appended(document.nodes, schema.Node()))
        numbers[number] = None
    columns = binds.swapaxes(1, 2).reshape(-1, 16).astype("<f4")
    matrices = builder.once(columns.tobytes(), lambda: builder.accessor(columns, None))
    return builder.once(
        (*numbers, matrices), lambda: appended(document.skins, schema.Skin(list(numbers), matrices))
    )


def add_animations(
    builder: DocumentBuilder, writing: Writing, tracks: Tracks, nodes: Mapping[Target, Sequence[int]]
) -> None:
    """`nodes` has those that each object or morph became."""
    for name, driven in tracks.items():
        animation = schema.Animation([], [], name=name)
        start = min(0.0, *(channel.curve.times[0] for _, channel in driven.values()))
        if start < 0:
            writing.leave_out(f"the times before 0 of the clip {name!r}, which starts later")
        for (target, _), (_, channel) in driven.items():
            for node in nodes.get(target, ()):
                keys = builder.once((channel, start), functools.partial(_keys, builder, channel, start))
                aim = schema.Target(_PATHS[channel.name], node)
                animation.channels.append(schema.Channel(appended(animation.samplers, keys), aim))
        if animation.channels:
            builder.document.animations.append(animation)


def _keys(builder: DocumentBuilder, channel: Channel, start: float) -> schema.Keys:
    curve = channel.curve
    values, interpolation = curve.values.copy(), curve.interpolation
    if interpolation == "cubic" and len(values) == 1:  # which needs two keys
        values, interpolation = values[:, 1], "step"
    if curve.rotation:
        turns = values[:, 1] if interpolation == "cubic" else values
        turns[:] = unit_rows(turns, (0, 0, 0, 1))
    # Times must rise, so a repeated one moves on to the next float. Floats from 0 up sort as their bits do.
    bits, steps = np.abs(curve.times - start).astype("<f4").view("<i4"), np.arange(len(values), dtype="<i4")
    times = (np.maximum.accumulate(bits - steps) + steps).view("<f4")[:, None]
    bounds = {"min": times[0].tolist(), "max": times[-1].tolist()}
    rows = values.reshape(-1, 1 if channel.name == "weights" else values.shape[-1]).astype("<f4")
    timeline = builder.once(("times", times.tobytes()), lambda: builder.accessor(times, None, **bounds))
    return schema.Keys(timeline, builder.accessor(rows, None), _INTERPOLATIONS[interpolation])


def _normal_offsets(table: VertexTable, mesh: Mesh, moved: Array) -> StreamArray:
    """deltaview derives normals from the morphed shape, where glTF needs them for each target."""
    given, arrays = table.arrays.streams["normal"], table.arrays
    morphed = Mesh(arrays.positions + moved, polygons(arrays.sizes, arrays.corners))
    welds = vertex_welds(mesh)
    return StreamArray(
        renewed_normals(morphed, given, welds) - renewed_normals(mesh, given, welds), given.domain
    )
