"""Time samples as keyframes, so that a loaded scene needs its stage no more."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pxr import UsdGeom

from deltaview.core.formats.common.arrays import StreamArray
from deltaview.core.formats.common.poses import decomposed
from deltaview.core.formats.common.reading import DamagedError
from deltaview.core.formats.usd.drawing import Drawable, original
from deltaview.core.formats.usd.lights import DOMES
from deltaview.core.formats.usd.snapshots import layout
from deltaview.core.formats.usd.sync import Blame, DrawnObject, PrimNode, StageSync
from deltaview.core.scene.animation.clips import Channel
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.diffs import changed_rows

_MOST_FRAMES = 4096
_ALMOST = 0.999
"""Velocities get a key at this share of the way to the next sample, where the points may jump."""
PLACING = ("xformOp", "visibility")
_UNDRAWN = ("extent", "velocities", "focusDistance", "fStop")


def varying(sync: StageSync, node: PrimNode) -> tuple[list[Any], list[Any]]:
    """The attributes with time samples that move a node, and those that change what it draws."""
    moving, drawing = list[Any](), list[Any]()
    for path in node.read:
        prim = sync.stage.GetPrimAtPath(path)
        own = path == original(node.prim)
        for attribute in prim.GetAuthoredAttributes() if prim else ():
            name = attribute.GetName()
            undrawn = name.startswith(_UNDRAWN) or (name.startswith("inputs:") and not own)
            if not undrawn and attribute.ValueMightBeTimeVarying():
                places = prim.GetTypeName().startswith("Skel") or (own and name.startswith(PLACING))
                (moving if places else drawing).append(attribute)
    return moving, drawing


def bake(sync: StageSync) -> list[Channel]:
    channels, done = list[Channel](), set[Geometry]()
    for node in sync.reading.track(list(sync.nodes.values())):
        try:
            with Blame(node):
                channels += list(_channels(sync, node, done))
        except DamagedError as fault:
            sync.reading.pass_over(fault, "it is not animated")
    return channels


def _channels(sync: StageSync, node: PrimNode, done: set[Geometry]) -> Iterator[Channel]:
    moving, drawing = varying(sync, node)
    if moving:
        yield from _movement(sync, node, _times(sync, moving))
    if node.kind in DOMES and (moving or drawing):
        sync.reading.warn(f"the light {node.path} is not animated")
    elif (node.camera or node.emits) and not node.drawn:
        for name in [each.GetName() for each in drawing if each.GetPrimPath() == original(node.prim)]:
            sync.reading.warn(f"the {name} of {node.path} is not animated")
    elif drawing and node.prim.IsA(UsdGeom.Boundable) and not _all_done(node, done):
        yield from _changes(sync, node, _times(sync, drawing), any(map(_has_velocities, drawing)), done)


def _has_velocities(attribute: Any) -> bool:
    velocities = attribute.GetName() in ("points", "positions") and attribute.GetPrim().GetAttribute(
        "velocities"
    )
    return bool(velocities and velocities.GetNumTimeSamples())


def _all_done(node: PrimNode, done: set[Geometry]) -> bool:
    return bool(node.drawn) and all(drawn.obj.geometry in done for drawn in node.drawn)


def _times(sync: StageSync, attributes: list[Any]) -> Array:
    """The samples' times and, for what does not move in straight lines between them, every frame."""
    samples = [attribute.GetTimeSamples() for attribute in attributes]
    stage = sync.stage
    times = np.unique(
        np.concatenate([found or (stage.GetStartTimeCode(), stage.GetEndTimeCode()) for found in samples])
    )
    names = [attribute.GetName() for attribute in attributes]
    curved = [
        name for name in names if name.startswith(("xformOp", "orientations")) and "translate" not in name
    ]
    if np.isfinite(times).all() and (curved or not all(samples)):
        frames = np.arange(np.ceil(times[0]), times[-1], np.ceil((times[-1] - times[0]) / _MOST_FRAMES) or 1)
        times = np.union1d(times, frames)
    return times


def _movement(sync: StageSync, node: PrimNode, times: Array) -> Iterator[Channel]:
    if node.skeleton and node.drawn:
        times = np.union1d(times, node.skeleton.turns(node.prim, times))
    seconds = times / sync.stage.GetTimeCodesPerSecond()
    for (target, name), values in sync.poses(node, times.tolist()).items():
        keys = np.array(values)
        if (keys != keys[0]).any():
            sync.reading.claim(8 * keys.nbytes, "an animation")
            parts = {name: keys}
            if name == "transform":
                parts = dict(
                    zip(
                        ("position", "rotation", "scale"),
                        decomposed(keys, sync.reading, node.path),
                        strict=True,
                    )
                )
                if (keys[:, :3, :3] == keys[0, :3, :3]).all():
                    parts = {"position": parts["position"]}
            yield from (Channel(target, part, seconds, rows) for part, rows in parts.items())


def _changes(
    sync: StageSync, node: PrimNode, times: Array, has_velocities: bool, done: set[Geometry]
) -> Iterator[Channel]:
    reader, samples, start = sync.reader, [], sync.reader.time
    step = 2 if has_velocities and np.isfinite(times).all() else 1
    if step == 2:
        times = np.sort(np.append(times, times[:-1] + _ALMOST * np.diff(times)))
    for time in times.tolist():
        reader.restart(time)
        try:
            with Blame(node):
                samples.append(reader.drawables(node.prim, set()))
        except DamagedError as fault:
            sync.reading.pass_over(fault, "it is left out at some times")
            samples.append([])
        sizes = (
            values.array.nbytes for drawable in samples[-1] for values in (drawable.copies or {}).values()
        )
        sync.reading.claim(sum(sizes), "an animation")
    reader.restart(start)
    seconds = times / sync.stage.GetTimeCodesPerSecond()
    if all(_alike([drawn.drawable for drawn in node.drawn], sample) for sample in samples):
        yield from _streams(node.drawn, samples, seconds, done)
        return
    # Counts or topology change, as in a fluid: each sample is an object that is visible in its turn.
    node.drawn = sync.draw(node.obj, [], node.drawn)
    for at in range(0, len(times), step):
        holder = sync.scene.add(name=f"{node.obj.name} at {times[at]:g}", parent=node.obj)
        drawn, own = sync.draw(holder, samples[at], [], shared=False), samples[at : at + step]
        if len(own) > 1 and _alike(*own):
            yield from _streams(drawn, own, seconds[at : at + step], done)
        turns = np.arange(max(at - step, 0), min(at + step + 1, len(times)), step)
        yield Channel(holder, "visible", seconds[turns], turns == at)


def _streams(
    objects: list[DrawnObject], samples: list[list[Drawable]], seconds: Array, done: set[Geometry]
) -> Iterator[Channel]:
    for number, drawn in enumerate(objects):
        series = [sample[number] for sample in samples]
        yield from _keys(drawn.built.geometry, [d.snapshot.streams for d in series], seconds, done)
        if drawn.obj.geometry is not None:
            yield from _keys(drawn.obj.geometry, [d.copies or {} for d in series], seconds, done)


def _alike(first: list[Drawable], second: list[Drawable]) -> bool:
    def layouts(drawable: Drawable) -> list[object]:
        streams = [*drawable.snapshot.streams.items(), *(drawable.copies or {}).items()]
        return [(name, layout(values)) for name, values in streams]

    def gaps(drawable: Drawable) -> Array:
        return np.isnan(drawable.copies["position"].array[:, 0]) if drawable.copies else np.empty(0)

    return len(first) == len(second) and all(
        a.snapshot.like(b.snapshot)
        and layouts(a) == layouts(b)
        and a.draws(b.faces)
        and np.array_equal(gaps(a), gaps(b))
        for a, b in zip(first, second, strict=True)
    )


def _keys(
    geometry: Geometry, series: Sequence[Mapping[str, StreamArray]], seconds: Array, done: set[Geometry]
) -> Iterator[Channel]:
    if geometry not in done:
        done.add(geometry)
        for name, first in series[0].items():
            keys = [streams[name].array for streams in series]
            if any(len(changed_rows(first.array, key)) for key in keys):
                yield Channel(geometry, name, seconds, np.array(keys))
