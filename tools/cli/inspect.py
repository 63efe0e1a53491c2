"""`deltaview inspect`: what a file needs of the GPU, and what its frames cost."""

from pathlib import Path
from typing import Annotated

import typer

import deltaview as dv
from deltaview.core.introspection.dry_run import rewrite
from deltaview.errors import InvalidValueError
from deltaview.tools.cli import _staging
from deltaview.tools.cli.graph import PassFiles
from deltaview.tools.inspector.inspector import Inspector, check_suffix

_SIZE, _FPS, _ANIMATED_FRAMES = (1280, 720), 24, 24


def command(
    file: Annotated[Path, typer.Argument(help="glTF, GLB, OBJ, PLY, STL or USD.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="HTML, JSON, DOT or GraphML.")] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Open a viewport, and a page that follows it.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Serve the live page on this port.")] = 0,
    only: Annotated[
        list[str] | None, typer.Option("--object", help="Repeatable: only this one, by name or #id.")
    ] = None,
    frames: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="Draw this many. By default 1, or 24 of an animation."),
    ] = None,
    edit: Annotated[
        str | None, typer.Option(metavar="OBJECT", help="Then edit one vertex of this object, twice.")
    ] = None,
    frame: Annotated[
        int | None, typer.Option(help="Explain this frame, from 1. By default the last.")
    ] = None,
    clip: _staging.Clip = None,
    overlay: _staging.Overlays = None,
    subdivide: _staging.Levels = None,
    graph: _staging.GraphFile = None,
    passes: PassFiles = None,
) -> None:
    """Show a file's requirements, render items and buffers, and why each frame did what it did."""
    if live and (output or only or frames or edit or frame):
        raise InvalidValueError("--live takes none of --output, --object, --frames, --edit and --frame")
    if output:
        check_suffix(output)
    overlays = _staging.overlay_shaders(overlay)
    render_graph = _staging.load_graph(graph, passes)
    scene = dv.load(file)
    _staging.prepare(scene, clip, subdivide, overlays)
    if live:
        _follow(scene, render_graph, file.name, port)
        return

    chosen = [obj for name in only for obj in _drawn(scene, name)] if only else None
    edited = None if edit is None else _drawn(scene, edit)[0].geometry
    span = scene.animator.span()
    frames = frames or (_ANIMATED_FRAMES if span else 1)
    with dv.Renderer(scene, _SIZE, graph=render_graph) as renderer:
        inspector = Inspector(renderer, frames=4 * frames + 8, title=file.name)
        camera = dv.Camera.framing(scene, size=_SIZE)
        for number in range(frames):
            scene.time = (span[0] if span else 0) + number / _FPS
            renderer.render(camera)
        if edited is not None:
            for _ in range(2):  # the first edit of a drag may build tables that the others find ready
                rewrite(edited, "position", [len(edited.positions) // 2])
                renderer.render(camera)
    if output:
        inspector.save(output, chosen, frame)
    print(f"Wrote {output}" if output else inspector.report(chosen, frame))


def _follow(scene: dv.Scene, graph: dv.RenderGraph | None, title: str, port: int) -> None:
    from deltaview.tools.viewport import Viewport

    with Viewport(scene, title=f"{title} - deltaview") as viewport:
        if graph:
            viewport.renderer.graph = graph
        inspector = viewport.inspect(port)
        inspector.title = title
        viewport.run()


def _drawn(scene: dv.Scene, name: str) -> list[dv.Object]:
    """The object, or for a group, those under it."""
    root = scene[int(name[1:]) if name[:1] == "#" and name[1:].isdecimal() else name]
    found = [obj for obj in scene if obj.geometry is not None and root in obj.ancestry()]
    if not found:
        raise InvalidValueError(f"{root.label} has no geometry, and nor has anything under it")
    return found
