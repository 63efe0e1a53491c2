# mypy: disable-error-code="misc"
"""The render engine: final renders, and the viewport's rendered mode."""

import weakref
from contextlib import suppress
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..host.client import Json
from ..host.connection import Connection
from . import graphs, settings
from .export import Exporter

_FRAME_WAIT = 0.03  # seconds that a redraw waits for its own frame, so that overlays do not run ahead of it
_TICK = 0.02

_connections: weakref.WeakSet[Connection] = weakref.WeakSet()
_final: list[Connection] = []  # kept between the frames of an animation, so that its scene cache stays warm


def _connect() -> Connection:
    connection = Connection(settings.host_command(), bpy.app.tempdir or None)
    _connections.add(connection)
    return connection


def stop_hosts() -> None:
    _final.clear()
    for connection in _connections:
        connection.close()


class RenderEngine(bpy.types.RenderEngine):
    bl_idname = settings.ENGINE
    bl_label = "deltaview"
    bl_use_eevee_viewport = True
    bl_use_shading_nodes_custom = False

    _view: "_RenderedView | None" = None

    def render(self, depsgraph: Any) -> None:
        try:
            failure = self._render(depsgraph)
        except (OSError, ValueError) as error:
            failure = str(error)
        if failure:
            self.error_set(failure)
            self.report({"ERROR"}, failure)
        scene = depsgraph.scene
        more_frames = self.is_animation and scene.frame_current + scene.frame_step <= scene.frame_end
        if _final and (failure or self.test_break() or not more_frames):
            _final.pop().close()

    def view_update(self, context: Any, depsgraph: Any) -> None:
        self._view = self._view or _RenderedView(self)
        self._view.update(context, depsgraph)

    def view_draw(self, context: Any, depsgraph: Any) -> None:
        if self._view:
            self._view.draw(self, context, depsgraph.scene)

    def _render(self, depsgraph: Any) -> str:
        scene, camera = depsgraph.scene, self.camera_override.evaluated_get(depsgraph)
        if camera.type != "CAMERA" or camera.data.type not in ("PERSP", "ORTHO"):
            return "deltaview needs a perspective or orthographic camera"
        output = scene.render
        width, height = (
            n * output.resolution_percentage // 100 for n in (output.resolution_x, output.resolution_y)
        )
        projection = camera.calc_matrix_camera(
            depsgraph, x=width, y=height, scale_x=output.pixel_aspect_x, scale_y=output.pixel_aspect_y
        )
        placement = camera.matrix_world.normalized()
        if not _final:
            _final.append(_connect())
        host, exporter = _final[0], Exporter()
        host.send_scene(exporter.export(depsgraph))
        host.send_graph(graphs.describe(scene, final=True))
        host.request(**_view(projection @ placement.inverted(), placement, width, height), purpose="FINAL")
        corner = (output.border_min_x * width, output.border_min_y * height) if output.use_border else (0, 0)
        left, bottom = map(int, corner)
        while not (host.completed or host.error or self.test_break()):
            if host.receive(timeout=0.1) and host.answered:
                self._deliver(_floats(host)[bottom:, left:])
                self.update_progress(host.result["accumulatedSamples"] / host.result["targetSamples"])
        for warning in _warnings(host, exporter):
            self.report({"WARNING"}, warning)
        return host.error

    def _deliver(self, pixels: NDArray[np.float32]) -> None:
        result = self.begin_result(0, 0, pixels.shape[1], pixels.shape[0])  # which it crops to the border
        shown = pixels[: result.resolution_y, : result.resolution_x]
        result.layers[0].passes["Combined"].rect.foreach_set(shown.ravel())
        self.end_result(result)


class _RenderedView:
    """One 3D view in rendered mode, with a host of its own. Dropping it stops the host."""

    def __init__(self, engine: RenderEngine) -> None:
        self._exporter = Exporter()
        self._host: Connection | None = None
        self._failure = ""
        self._requested: Json = {}
        self._texture: Any = None
        self._engine = weakref.ref(engine)
        view = weakref.ref(self)
        bpy.app.timers.register(lambda: (alive := view()) and alive.tick())

    def update(self, context: Any, depsgraph: Any) -> None:
        self._exporter.forget_changed(depsgraph)
        try:
            if self._host is None or not self._host.running:
                self._host, self._requested = _connect(), {}
            changed = self._host.send_scene(self._exporter.export(depsgraph, context.space_data))
            if self._host.send_graph(graphs.describe(depsgraph.scene, final=False)) or changed:
                self._requested = {}
            self._failure = ""
        except (OSError, ValueError) as error:
            self._failure = str(error)

    def draw(self, engine: RenderEngine, context: Any, scene: Any) -> None:
        import gpu  # these two need a window
        from gpu_extras.presets import draw_texture_2d

        host, region, camera = self._host, context.region, context.region_data
        if host and not self._failure:
            view = _view(
                camera.perspective_matrix, camera.view_matrix.inverted(), region.width, region.height
            )
            changed, self._requested = view != self._requested, view
            if changed:
                host.request(**view)
            if host.receive(timeout=_FRAME_WAIT if changed else 0):
                pixels = _floats(host)
                data = gpu.types.Buffer("FLOAT", pixels.size, pixels.ravel())
                self._texture = gpu.types.GPUTexture(pixels.shape[1::-1], format="RGBA16F", data=data)
        engine.update_stats("", self._status())
        if self._texture:
            gpu.state.blend_set("ALPHA_PREMULT")
            engine.bind_display_space_shader(scene)
            draw_texture_2d(self._texture, (0, 0), region.width, region.height)
            engine.unbind_display_space_shader()
            gpu.state.blend_set("NONE")

    def _status(self) -> str:
        if self._failure or self._host is None:
            return self._failure
        result = self._host.result
        if self._host.error or not result:
            return self._host.error or "Starting the host"
        if warnings := _warnings(self._host, self._exporter):
            return warnings[0]
        return (
            f"Sample {result['accumulatedSamples']}, {result['totalMilliseconds']:.1f} ms, "
            f"{result['uploadedBytes']:,} bytes uploaded"
        )

    def tick(self) -> float | None:
        """Asks for a redraw when the host has news, which may come at any time: a project can be reloaded."""
        with suppress(ReferenceError):  # Blender has freed the engine
            if engine := self._engine():
                if self._host and self._host.has_news and not self._failure:
                    engine.tag_redraw()
                return _TICK
        return None


def _view(view_projection: Any, placement: Any, width: int, height: int) -> Json:
    return {
        "width": width,
        "height": height,
        "viewProjection": [value for row in view_projection for value in row],
        "cameraPosition": list(placement.translation),
        "manifestPath": settings.manifest_path(),
    }


def _floats(host: Connection) -> NDArray[np.float32]:
    """The newest frame as Blender wants it: linear, with premultiplied alpha, bottom row first."""
    return host.frame().pixels[::-1] * np.float32(1 / 255)


def _warnings(host: Connection, exporter: Exporter) -> list[str]:
    diagnostics = host.result.get("diagnostics", ())
    return [
        *(f"{each['context']['materialName']}: {each['message']}" for each in diagnostics),
        *exporter.warnings,
    ]
