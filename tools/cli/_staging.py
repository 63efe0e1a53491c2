"""Options that change a loaded scene before it is shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import deltaview as dv
from deltaview.core.formats.common.arrays import GeometryArrays
from deltaview.core.formats.common.welding import welded
from deltaview.errors import InvalidValueError, suggestion
from deltaview.geometry.arrays import Array
from deltaview.geometry.stream import Domain, PerElement
from deltaview.geometry.surfaces.subdivision import Subdivision
from deltaview.geometry.surfaces.surface import Surface
from deltaview.tools.pass_files import define_passes

OVERLAYS: dict[str, Callable[[], dv.Shader]] = {
    "wireframe": dv.shaders.Wireframe,
    "control-points": dv.shaders.ControlPoints,
    "hull": dv.shaders.Hull,
    "isoparms": dv.shaders.Isoparms,
    "outline": dv.shaders.Outline,
    "normals": dv.shaders.Vectors,
    "tangents": partial(dv.shaders.Vectors, "tangent"),
}

Overlays = Annotated[list[str] | None, typer.Option("--overlay", help=f"Repeatable: {', '.join(OVERLAYS)}.")]
Clip = Annotated[str | None, typer.Option(help="Play this animation of the file.")]
GraphFile = Annotated[Path | None, typer.Option(help="A render graph file.")]
Levels = Annotated[
    int | None, typer.Option("--subdivide", min=0, help="Subdivide each mesh this many times.")
]


def listed(values: Iterable[str] | None) -> list[str]:
    """The names of an option that may be repeated, or hold several between commas."""
    return list(
        dict.fromkeys(name.strip() for value in values or () for name in value.split(",") if name.strip())
    )


def overlay_shaders(names: Iterable[str] | None) -> list[dv.Shader]:
    chosen = [name.lower().replace("_", "-") for name in listed(names)]
    for name in chosen:
        if name not in OVERLAYS:
            raise InvalidValueError(f"there is no overlay {name!r}; {suggestion(name, OVERLAYS)}")
    return [OVERLAYS[name]() for name in chosen]


def load_graph(file: Path | None, passes: Iterable[Path] | None) -> dv.RenderGraph | None:
    define_passes(passes)
    return None if file is None else dv.RenderGraph.load(file)


def prepare(
    scene: dv.Scene, clip: str | None, levels: int | None, overlays: Iterable[dv.Shader] = ()
) -> None:
    if clip is not None:
        scene.animation.play(clip)
    if levels is not None:
        subdivide(scene, levels)
    _add_overlays(scene, overlays)


def _add_overlays(scene: dv.Scene, shaders: Iterable[dv.Shader]) -> None:
    """They go on meshes and surfaces: those that have UVs, for an overlay of tangents."""
    for shader, obj in product(shaders, scene):
        drawn = obj.geometry.geometry if isinstance(obj.geometry, dv.Instances) else obj.geometry
        if (
            drawn is not None
            and drawn.topology.primitive == "faces"
            and ("uv" in drawn or "tangent" not in shader.requirements)
        ):
            obj.shaders.append(shader)


def subdivide(scene: dv.Scene, levels: int) -> None:
    """Loop for triangles and Catmull-Clark for the rest. Surfaces just get that many levels."""
    surfaces: dict[dv.Geometry, Subdivision] = {}
    animated, deformers = scene.animator.targets(), defaultdict[object, list[object]](list)
    for obj in scene:
        deformers[obj.geometry] += obj.deformers
    for obj in scene:
        mesh = obj.geometry
        if isinstance(mesh, Surface):
            mesh.levels = levels
        elif isinstance(mesh, dv.Mesh) and levels:
            if mesh not in surfaces:
                scheme = "loop" if mesh.topology.kind == "triangles" else "catmull-clark"
                cage = mesh if mesh in animated else _joined(mesh, deformers[mesh])
                surfaces[mesh] = Subdivision(cage, levels, scheme=scheme)
            obj.geometry = surfaces[mesh]


def _joined(mesh: dv.Mesh, deformers: list[object]) -> dv.Mesh:
    """Weld the seams of a file, where a subdivision would tear, unless deformers can part them."""
    shape, (positions, vertices) = GeometryArrays.of(mesh), welded(mesh.positions)
    if len(positions) == len(vertices):
        return mesh
    if deformers:  # they index vertices, so all stay, and faces use the first of those that move alike
        positions = mesh.positions
        for deformer in deformers:
            vertices = welded(np.column_stack([vertices, *_influences(deformer)]))[1]
        vertices = np.unique(vertices, return_index=True)[1][vertices]
    streams = {
        name: PerElement(shape.per_corner(name), Domain.CORNER)
        if values.domain is Domain.VERTEX
        else PerElement(*values)
        for name, values in shape.streams.items()
    }
    return dv.Mesh(positions, dv.Polygons(shape.sizes, vertices[shape.corners]), **streams)


def _influences(deformer: object) -> list[Array]:
    """Arrays with a row for each vertex, which say how a file's skin or morph moves it."""
    if isinstance(deformer, dv.Skin):
        return [deformer.indices, deformer.weights]
    assert isinstance(deformer, dv.Morph)
    return list(deformer.offsets["position"])
