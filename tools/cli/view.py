"""`deltaview view`: a file, live."""

from pathlib import Path
from typing import Annotated, Any

import typer

import deltaview as dv
from deltaview.geometry.arrays import as_choice
from deltaview.tools.cli import _staging
from deltaview.tools.cli.graph import PassFiles
from deltaview.tools.viewport import Viewport
from deltaview.tools.viewport.canvases import module_of
from deltaview.tools.viewport.opening import on_file


def command(
    file: Annotated[Path, typer.Argument(help="A .dv scene, glTF, GLB, OBJ, PLY, STL or USD.")],
    browser: Annotated[
        bool, typer.Option("--browser", help="Serve a page even if there is a display.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Serve the page on this port.")] = 0,
    up: Annotated[str | None, typer.Option(metavar="y|z", help="By default, the file's own.")] = None,
    clip: _staging.Clip = None,
    shader: Annotated[Path | None, typer.Option(help="Draw everything with this Slang file.")] = None,
    overlay: _staging.Overlays = None,
    subdivide: _staging.Levels = None,
    graph: _staging.GraphFile = None,
    passes: PassFiles = None,
) -> None:
    """View a file, and reload it when it changes. With no display, print an address for a browser."""
    overlays, own = _staging.overlay_shaders(overlay), shader and dv.Shader(shader)
    render_graph = _staging.load_graph(graph, passes)

    def load(path: Path) -> dv.Scene:
        scene = dv.load(path)
        if up is not None:
            scene.up = as_choice(up.lower(), ("y", "z"), "--up")
        _staging.prepare(scene, clip, subdivide)
        for obj in scene:
            if own and obj.geometry is not None:
                obj.shaders = [own]
        return scene

    def make(scene: dv.Scene) -> Viewport:
        title = f"{file.name} - deltaview"
        canvas: Any = module_of("browser").opened((1100, 700), title, port) if browser or port else None
        return Viewport(scene, canvas=canvas, title=title)

    viewport = on_file(file, load, make)
    viewport.renderer.overlays.on_faces = overlays
    if render_graph:
        viewport.renderer.graph = render_graph
    viewport.run()
