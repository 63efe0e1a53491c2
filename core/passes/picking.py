"""The pass behind picking: what each pixel shows, kept in a buffer on the device.

It draws by the stages that draw the frame, so that masks, clipping and deformers all hold. It runs for the
first pick after a change; every pick then reads a few of its pixels.
"""

import numpy as np

from deltaview.core.passes.drawing import Drawing, DrawSettings
from deltaview.core.passes.recording import Recordings
from deltaview.core.passes.results import identities
from deltaview.core.passes.workspace import Workspace
from deltaview.core.scene.view import View
from deltaview.geometry.arrays import Array

PIXEL = np.dtype([("object", "u4"), ("instance", "u4"), ("element", "u4"), ("order", "u4"), ("depth", "f4")])


class PickPass:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._recordings = Recordings(workspace)
        self._drawn: object = None

    def read(self, view: View, left: int, top: int, right: int, bottom: int) -> tuple[Array, int, int]:
        """The `PIXEL`s of the part of a rectangle that is in the frame, and that part's corner."""
        workspace, (width, height) = self._workspace, view.size
        buffer = workspace.scratch.buffer("identities", PIXEL.itemsize * width * height)
        state = workspace.cache.revision, view, buffer, workspace.scene.time, workspace.options.pixel_ratio
        if state != self._drawn:
            writes = [{"target": buffer.address, "width": 4, "withDepth": 1}]

            def record(drawing: Drawing) -> None:
                drawing.channel(lambda batch: identities(batch, with_elements=True), writes)

            settings = DrawSettings(view.size, 1, (), workspace.options.rasterizer, "")
            recording = self._recordings.get(buffer, settings, record)
            workspace.constants.set_view(workspace.commands, view, time=workspace.scene.time)
            workspace.flush(recording.commands)
            self._drawn = state
        left, right = (min(max(column, 0), width) for column in (left, right))
        rows = range(max(top, 0), min(bottom, height))
        regions = [(PIXEL.itemsize * (row * width + left), PIXEL.itemsize * (right - left)) for row in rows]
        return workspace.read(buffer, regions).view(PIXEL).reshape(len(rows), right - left), left, rows.start
