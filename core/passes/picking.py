"""The pass behind picking: what each pixel shows, kept in a buffer on the device.

It draws by the stages that draw the frame, so that masks, clipping and deformers all hold. The first
pick after an edit redraws the damaged tiles; every pick then reads a few pixels.
"""

from collections.abc import Callable

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.gpu.resources import Buffer
from deltaview.core.passes.damage import DamagedTiles, can_track, tiles_for
from deltaview.core.passes.damage_log import Aspect, KeptImage
from deltaview.core.passes.drawing import DamageRegions, DrawChoices, Drawing, DrawSettings
from deltaview.core.passes.recording import Recording, Recordings
from deltaview.core.passes.results import identities
from deltaview.core.passes.workspace import Workspace
from deltaview.core.scene.view import View
from deltaview.geometry.arrays import Array

PIXEL = np.dtype([("object", "u4"), ("instance", "u4"), ("element", "u4"), ("order", "u4"), ("depth", "f4")])
_CORNER = np.dtype([("vertex", "i4"), ("relative", "f4", 3)])  # as in displaced_corners.slang


def is_pickable(batch: Batch) -> bool:
    return batch.key.pickable


def shows_through(batch: Batch) -> bool:
    """Whether it is handles that can be picked behind a surface, since `hidden_opacity` shows them there."""
    return (
        batch.key.pickable and batch.key.pipeline.variant.dimmed and batch.key.pipeline.primitive == "points"
    )


def displaced_corners(
    workspace: Workspace, view: View, batch: Batch, item: int, instance: int, elements: Array
) -> tuple[Array, Array]:
    """The vertex of each corner of some elements of the item at this word, and where `displace` puts it."""
    pipeline, lighting = batch.key.pipeline, workspace.cache.lighting
    width = {"points": 1, "edges": 2, "faces": 3}[pipeline.primitive]
    start, size = 4 * len(elements), _CORNER.itemsize * width * len(elements)
    start += -start % _CORNER.itemsize
    buffer = workspace.scratch.buffer("displaced corners", start + size, slack=2)
    workspace.constants.set_view(workspace.commands, view, time=workspace.scene.time)
    workspace.upload(buffer, elements.astype(np.uint32).tobytes())
    workspace.commands.barrier()
    workspace.commands.dispatch(
        pipeline.variant.program.stage("displaced_corners", "main"),
        width * len(elements),
        lighting.constants | batch.constants | {"IS_WIDE": width < 3},
        {**workspace.cache.textures.bindings(batch.key), **lighting.images},
        elements=buffer.address,
        corners=buffer.address + start,
        count=len(elements),
        width=width,
        item=item,
        instance=instance,
    )
    corners = workspace.read(buffer, [(start, size)]).view(_CORNER)
    return corners["vertex"], corners["relative"] + np.array(view.eye)


class PickPass:
    """It draws the batches that it `includes`."""

    def __init__(self, workspace: Workspace, name: str, includes: Callable[[Batch], bool]) -> None:
        self._workspace, self._includes = workspace, includes
        self._recordings = Recordings(workspace)
        self._tiles: DamagedTiles | None = None
        self._inputs: object = None
        self._time, self._choices = 0.0, DrawChoices()
        self._kept = KeptImage(name, workspace.damage, Aspect.COVERAGE)
        workspace.cache.graph.add(self._kept)

    def read(self, view: View, left: int, top: int, right: int, bottom: int) -> tuple[Array, int, int]:
        """The `PIXEL`s of the part of a rectangle that is in the frame, and that part's corner."""
        workspace, (width, height) = self._workspace, view.size
        buffer = workspace.scratch.buffer(self._kept.name, PIXEL.itemsize * width * height)
        self._update(view, buffer)
        left, right = (min(max(column, 0), width) for column in (left, right))
        rows = range(max(top, 0), min(bottom, height))
        regions = [(PIXEL.itemsize * (row * width + left), PIXEL.itemsize * (right - left)) for row in rows]
        return workspace.read(buffer, regions).view(PIXEL).reshape(len(rows), right - left), left, rows.start

    def _update(self, view: View, buffer: Buffer) -> None:
        workspace, options, time = self._workspace, self._workspace.options, self._workspace.scene.time
        inputs, boxes = (view, buffer, options.pixel_ratio, options.rasterizer), None
        if inputs == self._inputs and not (self._choices.is_animated and time != self._time):
            boxes = self._kept.outdated()
            if boxes is not None and not boxes:
                return
        self._inputs, recording = None, None
        workspace.constants.set_view(workspace.commands, view, time=time)
        if workspace.cache.batches.traces_alpha:
            workspace.cache.tlas.follow_view(workspace.commands)
        if boxes and can_track(view.size):
            self._tiles = tiles_for(workspace, view.size, self._tiles)
            region = self._tiles.mark(boxes, Aspect.COVERAGE)
            recording = self._recording(view, buffer, DamageRegions(region, region))
        if not (recording and recording.choices.agree(self._choices)):
            recording = self._recording(view, buffer, None)
        workspace.flush(recording.commands)
        self._kept.note_drawn()
        self._time, self._choices, self._inputs = time, recording.choices, inputs

    def _recording(self, view: View, buffer: Buffer, damage: DamageRegions | None) -> Recording[None]:
        def record(drawing: Drawing) -> None:
            writes = [{"target": buffer.address, "width": 4, "withDepth": 1}]
            drawing.channel(
                lambda batch: identities(batch, with_elements=True) if self._includes(batch) else None, writes
            )

        settings = DrawSettings(view.size, 1, (), self._workspace.options.rasterizer, "", damage=damage)
        return self._recordings.get(buffer, settings, record)
