# ruff: noqa: N815 (the protocol names the parameters)
"""The passes that the host implements itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from deltaview.core.graph.declarations import Parameter, Socket
from deltaview.core.passes.filters import BlitPass
from deltaview.core.passes.progressive import AccumulatePass
from deltaview.tools.host import wire
from deltaview.tools.host.documents import require
from deltaview.tools.host.manifest import SCENE_KINDS
from deltaview.tools.host.passes import GeometryPass, ProjectPass
from deltaview.tools.host.tables import WHITE, SceneMaterial

SOURCES = Path(__file__).with_name("slang")
_MATERIAL_VIEW = 2


class BuiltInRaster(GeometryPass):
    """What draws a request that has no manifest: grey, under one light."""

    guid, type_name = wire.RASTER_PASS, wire.RASTER_TYPE
    source = SOURCES / "grey.slang"
    socket_guids = {socket.name.title(): socket.value for socket in wire.RasterSocket}
    clearColor = Parameter((0.035, 0.045, 0.06, 1.0))
    lightDirection = Parameter((0.35, -0.45, 0.82))
    ambient = Parameter(0.24, 0, 1)

    def set(self, /, **parameters: object) -> None:
        super().set(**parameters)
        require(sum(part**2 for part in self.lightDirection) >= 1e-12, "lightDirection has no length")

    @property
    def clear(self) -> tuple[float, ...]:  # type: ignore[override]
        return self.clearColor


class MinimalRaster(GeometryPass):
    """The default pass of a project. `ViewMode` is 0 for white, 1 for normals and 2 for materials."""

    guid, type_name = wire.RASTER_PASS, wire.RASTER_TYPE
    source = SOURCES / "minimal_raster.slang"
    scene_inputs = {socket.name.title(): kind for socket, kind in SCENE_KINDS.items()}
    socket_guids = BuiltInRaster.socket_guids | {
        "Exposure": "2a1df649-2b96-558f-ae30-9d9bf6858d43",
        "ViewMode": "85012a85-1525-54d6-a933-a22ed40fdb73",
    }
    Exposure = Parameter(1.0, 0, 8)
    ViewMode = Parameter(0, 0, 2)
    ClearColor = Parameter((0.035, 0.047, 0.059, 1.0))

    @property
    def clear(self) -> tuple[float, ...]:  # type: ignore[override]
        return self.ClearColor

    def material_values(self, material: SceneMaterial) -> Mapping[str, Any]:
        return material.values if self.ViewMode == _MATERIAL_VIEW else WHITE


class Accumulate(ProjectPass, AccumulatePass):
    """The mean of its input since the last reset. It makes each sample shift the view within a pixel."""

    guid, type_name = wire.ACCUMULATE_PASS, wire.ACCUMULATE_TYPE
    inputs = {"input_res": "fbo", "mean": Socket("color_texture", format="rgba32f")}  # type: ignore[dict-item]
    socket_guids = {
        "input_res": wire.FilterSocket.INPUT,
        "mean": wire.FilterSocket.MEAN,
        "output_res": wire.FilterSocket.OUTPUT,
    }


class ToRgba8(ProjectPass, BlitPass):
    """A copy in the format that a frame must have."""

    guid, type_name = wire.TO_RGBA8_PASS, wire.TO_RGBA8_TYPE
    socket_guids = Accumulate.socket_guids


PASSES: Mapping[str, type[ProjectPass]] = {cls.guid: cls for cls in (MinimalRaster, Accumulate, ToRgba8)}
