"""`deltaview render`: a file to a picture, numbered pictures or a movie."""

import math
import re
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import deltaview as dv
from deltaview.core.scene.camera import as_size
from deltaview.core.warm_up import warming_up
from deltaview.errors import InvalidValueError, suggestion
from deltaview.geometry.arrays import as_number
from deltaview.geometry.colors import as_color
from deltaview.tools.cli import _options, _staging
from deltaview.tools.cli.graph import PassFiles
from deltaview.tools.sequences import Shot
from deltaview.tools.sequences.movies import MOVIES
from deltaview.tools.sequences.outputs import check_output

_TURN_SECONDS = 4


def command(
    file: Annotated[Path, typer.Argument(help="glTF, GLB, OBJ, PLY, STL or USD.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="PNG, JPEG, EXR, MP4 or GIF; #### is the frame.")
    ],
    size: Annotated[str, typer.Option(metavar="WxH")] = "1280x720",
    time: Annotated[float, typer.Option(help="Pose the scene at this second; frame 0 is then there.")] = 0.0,
    frames: Annotated[
        str | None, typer.Option(metavar="A:B", help="From A up to but not B; A:B:STEP; all.")
    ] = None,
    fps: float = 24.0,
    turntable: Annotated[
        int, typer.Option(min=0, metavar="FRAMES", help="Go round in this many frames.")
    ] = 0,
    clip: _staging.Clip = None,
    camera: Annotated[str | None, typer.Option(help="A camera of the file, by name or index.")] = None,
    direction: Annotated[
        str | None, typer.Option("--from", metavar="X,Y,Z", help="Look from this side.")
    ] = None,
    background: Annotated[str | None, typer.Option(help="A colour, or transparent.")] = None,
    orthographic: Annotated[bool, typer.Option("--orthographic", help="Frame without perspective.")] = False,
    environment: Annotated[
        str | None, typer.Option(help="The light from afar: studio, a colour, or a panorama's file.")
    ] = None,
    exposure: Annotated[float, typer.Option(help="In stops.")] = 0.0,
    tone_mapping: Annotated[str, typer.Option(help="none or neutral.")] = "none",
    pixel_ratio: Annotated[
        float | None, typer.Option(help="Scales text, points and lines; by default, with the picture.")
    ] = None,
    overlay: _staging.Overlays = None,
    subdivide: _staging.Levels = None,
    aov: Annotated[
        list[str] | None, typer.Option(help="For EXR, repeatable: depth, normal, object_id...")
    ] = None,
    samples: Annotated[int, typer.Option(help="Samples a pixel.")] = 4,
    refine: Annotated[int, typer.Option(help="Accumulate this many iterations, for soft shadows.")] = 1,
    graph: _staging.GraphFile = None,
    passes: PassFiles = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the frames of an interrupted run.")] = False,
    scheduler: _options.Scheduler = None,
    workers: _options.Workers = 0,
) -> None:
    """Render a file to a picture, numbered pictures or a movie."""
    aovs, overlays = _staging.listed(aov), _staging.overlay_shaders(overlay)
    pixels = as_size(_options.numbers(size, "--size", "1280x720", count=2, separator=_options.BY))
    fps, time = as_number(fps, "--fps", 0.01, 1000), as_number(time, "--time")
    check_output(output, aovs)
    render_graph = _staging.load_graph(graph, passes)
    with nullcontext() if scheduler or workers else warming_up("PIL.PngImagePlugin"):
        scene = dv.load(file)
    if scene.bounds() is None and not scene.animator.targets():
        raise InvalidValueError(f"{file} has nothing to draw")
    if background is not None:
        scene.background = (
            (0.0, 0.0, 0.0, 0.0) if background == "transparent" else as_color(background, "--background")
        )
    _staging.prepare(scene, clip, subdivide, overlays)
    span = scene.animator.span()
    if frames is None and not turntable and output.suffix.lower() in MOVIES:
        frames, turntable = ("all", 0) if span and span[1] > 0 else (None, math.ceil(_TURN_SECONDS * fps))
    shot = Shot(
        scene,
        None if camera is None else _camera(scene, camera),
        size=pixels,
        frames=range(turntable or 1) if frames is None else _frames(frames, span, time, fps),
        fps=fps,
        time=time,
        still=frames is None,
        turntable=turntable,
        direction=direction and _options.numbers(direction, "--from", "1,0.5,2", count=3, separator=","),
        samples=samples,
        refine=refine,
        aovs=aovs,
        graph=render_graph,
        orthographic=orthographic,
        pixel_ratio=pixel_ratio,
        exposure=exposure,
        tone_mapping=tone_mapping,
        environment=environment,
    )
    first, *others = shot.save(output, resume=resume, scheduler=scheduler, workers=workers)
    print(f"Wrote {first} to {others[-1].name}" if others else f"Wrote {first}")


def _frames(text: str, span: tuple[float, float] | None, time: float, fps: float) -> range:
    """As in a Python slice, an end that is left out is the animation's own."""
    found = re.fullmatch(
        r"(\d{0,12}):(\d{0,12})(?::([1-9]\d{0,11}))?", ":" if text == "all" else text.replace(" ", "")
    )
    if not found:
        raise InvalidValueError(f"--frames must look like 0:48, 0:48:2 or all, not {text!r}")
    if not (found[2] or span):
        raise InvalidValueError("the file has no animation, so --frames needs an end, as in 0:48")
    first, last = (max(round((seconds - time) * fps), 0) for seconds in span or (0, 0))
    return range(int(found[1] or first), int(found[2] or last + 1), int(found[3] or 1))


def _camera(scene: dv.Scene, choice: str) -> dv.Camera:
    cameras = {str(index): camera for index, camera in enumerate(scene.cameras)}
    cameras |= {camera.name: camera for camera in reversed(scene.cameras) if camera.name}
    if choice not in cameras:
        raise InvalidValueError(f"the file has no camera {choice!r}; {suggestion(choice, cameras)}")
    return cameras[choice]
