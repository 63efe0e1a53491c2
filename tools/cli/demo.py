"""`deltaview demo`: the reference torus, to edit or as pictures of edits."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from pyglm import glm

import deltaview as dv
from deltaview.errors import MissingExtraError
from deltaview.geometry.arrays import Array
from deltaview.tools.viewport import Viewport
from deltaview.tools.viewport.canvases import has_display
from deltaview.tools.viewport.navigation import pan

_PULLED = 8  # a corner of the net, on the outside of the ring
_PEBBLES = 400


def command(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write pictures here, and open no window.")
    ] = None,
    browser: Annotated[bool, typer.Option("--browser", help="Edit it in a browser.")] = False,
) -> None:
    """Edit a NURBS torus in a window. With no display, write pictures and print what each frame rebuilt."""
    if browser or (out is None and _can_open_window()):
        _edit(canvas="browser" if browser else None)
    else:
        _write_pictures(out or Path("out/demo"))


def _can_open_window() -> bool:
    try:
        return has_display()
    except MissingExtraError as error:
        print(f"Writing pictures, since {error}.")
        return False


def _edit(canvas: str | None) -> None:
    scene, camera = _stage()
    torus = scene["torus"]
    torus.shaders[0].bump_map = _dents()
    torus.shaders.extend(_cage())
    pan(camera, np.array([-0.45, 0, 0.19]))  # clear of the panel
    viewport = Viewport(scene, camera, canvas)
    viewport.notify("Drag a control point")
    viewport.run()


def _write_pictures(folder: Path) -> None:
    scene, camera = _stage()
    with dv.Renderer(scene, size=(1280, 720)) as renderer:
        print(f"Rendering on {renderer.device}")
        for number, (name, story) in enumerate(_edits(scene, camera), 1):
            frame, path = renderer.render(camera), folder / f"{number}-{name}.png"
            frame.save(path)
            print(f"\n{story}: {path}")
            print(f"  bytes uploaded   {_listed(frame.stats.uploaded)}")
            print(f"  rows recomputed  {_listed(frame.stats.computed)}")


def _edits(scene: dv.Scene, camera: dv.Camera) -> Iterator[tuple[str, str]]:
    torus = scene["torus"]
    surface = torus.geometry
    assert surface is not None
    yield "first", "The first frame builds what the shaders need"
    camera.position = camera.position + np.array([0.5, 0.1, 0])
    yield "orbit", "The camera moves"
    surface.edit([_PULLED], position=surface.positions[_PULLED] + (0.55, 0.35, 0.3))
    yield "pull", "One control point is pulled"
    torus.shaders[0].bump_map = _dents()
    yield "bump", "A bump map needs UVs and tangents"
    torus.shaders.extend(_cage())
    yield "cage", "Control points, hull and isoparms are shown"
    surface.selected = [_PULLED]
    yield "select", "A control point is selected"
    scene["ball"].position = scene["ball"].position + np.array([0, 0.6, 0])
    yield "move", "An object moves"


def _listed(amounts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {amount:,}" for name, amount in amounts.items() if amount) or "none"


def _stage() -> tuple[dv.Scene, dv.Camera]:
    scene, random = dv.Scene(background="#1b1e26"), np.random.default_rng(5)
    copper = dv.shaders.PBR(color="#f5b083", metallic=0.9, roughness=0.3, bump_scale=0.6)
    scene.add(dv.geometry.nurbs_torus(levels=5), copper, name="torus", position=(0, 1.5, 0))
    scene.environment = dv.Environment(intensity=1.25)
    lamp = dv.SpotLight("#fff2e2", 170, inner=12, outer=33, radius=0.3, shadows=True)
    scene.add(lamp, transform=glm.inverse(glm.lookAt(glm.vec3(-3.5, 7.5, 4), glm.vec3(0), glm.vec3(0, 1, 0))))
    around = np.linspace(0, -2 * np.pi, 128, endpoint=False)
    floor = dv.Mesh(4.9 * np.column_stack([np.cos(around), 0 * around, np.sin(around)]), [np.arange(128)])
    scene.add(floor, dv.shaders.Lambert(color="#6b7488"), name="floor")
    ball = dv.geometry.sphere(0.42)
    scene.add(ball, dv.shaders.PBR(color="#2f9fb5", roughness=0.2), name="ball", position=(2.1, 0.42, 0.3))
    turn, out = np.arange(_PEBBLES) * np.pi * (3 - 5**0.5), np.sqrt(np.linspace(2.9**2, 4.6**2, _PEBBLES))
    sizes = random.uniform(0.04, 0.11, _PEBBLES)
    places = np.column_stack([out * np.cos(turn), sizes, out * np.sin(turn)])
    colors = np.array([(0.18, 0.62, 0.71), (0.91, 0.6, 0.38), (0.8, 0.82, 0.86)])[
        random.integers(3, size=_PEBBLES)
    ]
    pebbles = dv.Instances(dv.geometry.sphere(1, (12, 8)), places, scale=sizes, color=colors)
    scene.add(pebbles, dv.shaders.PBR(roughness=0.35), name="pebbles")
    return scene, dv.Camera(position=(2.6, 3.1, 6.2), target=(0, 1.45, 0), fov=36)


def _cage() -> list[dv.Shader]:
    return [dv.shaders.Isoparms(opacity=0.55), dv.shaders.Hull(opacity=0.6), dv.shaders.ControlPoints()]


def _dents(size: int = 512) -> Array:
    """Heights of hammered metal: the squared distance to the nearest of some points, on a torus."""
    from scipy.spatial import KDTree

    shape = np.array([1.0, 3.0])  # around the tube, and around the ring
    centres = np.random.default_rng(1).random((900, 2)) * shape
    texels = np.moveaxis(np.mgrid[:size, :size], 0, -1) / size * shape
    heights = np.square(KDTree(centres, boxsize=shape).query(texels)[0])
    return np.asarray(heights / heights.max(), np.float32)
