"""Meshes of trimesh and PyVista as deltaview's. Neither library is imported."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from deltaview.core.formats.common.materials import srgb
from deltaview.core.formats.common.shapes import polylines
from deltaview.core.formats.common.streams import flipped, stream_name, stream_values
from deltaview.core.scene.scene import Scene
from deltaview.errors import ContentWarning, InvalidTypeError
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Lines, Points
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import per_face
from deltaview.geometry.topology import Polygons
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import PBR

_TRIMESH_MAPS = {
    "color_map": "baseColorTexture",
    "metallic_roughness_map": "metallicRoughnessTexture",
    "normal_map": "normalTexture",
    "occlusion_map": "occlusionTexture",
    "emissive_map": "emissiveTexture",
}


def converted(foreign: Any) -> tuple[Geometry | Scene, tuple[Shader, ...]]:
    """A copy of `foreign`, and the shader for its material if it has one."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(foreign).__mro__}
    if ("trimesh", "Trimesh") in kinds:
        return _trimesh(foreign)
    if ("trimesh", "PointCloud") in kinds:
        return Points(foreign.vertices, color=foreign.colors if len(foreign.colors) else None), ()
    if ("trimesh", "Scene") in kinds:
        return _trimesh_scene(foreign), ()
    if ("pyvista", "DataSet") in kinds:
        return _pyvista(foreign if ("pyvista", "PolyData") in kinds else _skin_of(foreign)), ()
    raise InvalidTypeError(
        f"expected a geometry, such as dv.Mesh, or a mesh of trimesh or PyVista, not {type(foreign).__name__}"
    )


def _trimesh(mesh: Any) -> tuple[Geometry, tuple[Shader, ...]]:
    visual, streams = mesh.visual, _numeric(mesh.vertex_attributes, {})
    streams |= {name: per_face(values) for name, values in _numeric(mesh.face_attributes, streams).items()}
    shaders: tuple[Shader, ...] = ()
    if visual.kind in ("vertex", "face"):
        streams["color"] = visual.vertex_colors if visual.kind == "vertex" else per_face(visual.face_colors)
    elif visual.kind == "texture":
        streams["uv"] = None if visual.uv is None else flipped(visual.uv[:, :2])
        shaders = (_trimesh_material(visual.material, mapped=visual.uv is not None),)
    if "vertex_normals" in mesh._cache:  # given or asked for, and not merely computable
        streams["normal"] = mesh.vertex_normals
    return Mesh(mesh.vertices, mesh.faces, **streams), shaders


def _trimesh_material(material: Any, mapped: bool) -> Shader:
    if not hasattr(material, "baseColorFactor"):
        image = getattr(material, "image", None) if mapped else None
        return PBR(color=material.main_color) if image is None else PBR(color_map=image)
    factors = {"metallic": material.metallicFactor, "roughness": material.roughnessFactor}
    if material.baseColorFactor is not None:
        factors["color"] = srgb((material.baseColorFactor / 255).tolist())
    if material.emissiveFactor is not None:
        factors["emissive"] = srgb(material.emissiveFactor.tolist())
    maps = {name: getattr(material, key) for name, key in _TRIMESH_MAPS.items() if mapped}
    given = {name: 1.0 if value is None else value for name, value in factors.items()}
    return PBR(**given, **maps, alpha_mode=(material.alphaMode or "auto").lower())


def _trimesh_scene(source: Any) -> Scene:
    scene, parts = Scene(), {name: converted(geometry) for name, geometry in source.geometry.items()}
    for node in source.graph.nodes_geometry:
        matrix, name = source.graph[node]
        scene.add(parts[name][0], *parts[name][1], name=str(node), transform=matrix)
    return scene


def _skin_of(grid: Any) -> Any:
    return grid.extract_surface(pass_pointid=False, pass_cellid=False, algorithm=None)


def _pyvista(data: Any) -> Geometry:
    if data.GetNumberOfStrips():
        data = data.triangulate()
    streams = _vtk_streams(data.point_data, data.GetPointData(), {})
    polygons, lines = data.GetPolys(), data.GetLines()
    if polygons.GetNumberOfCells():
        if lines.GetNumberOfCells():
            warnings.warn(
                "the lines of a PyVista mesh that has faces are left out", ContentWarning, stacklevel=4
            )
        first = data.n_cells - polygons.GetNumberOfCells()  # vertices and lines come before polygons
        cells = _vtk_streams(data.cell_data, data.GetCellData(), streams)
        streams = {name: per_face(values[first:]) for name, values in cells.items()} | streams
        offsets, vertices = _cells(polygons)
        return Mesh(data.points, Polygons(np.diff(offsets), vertices), **streams)
    if lines.GetNumberOfCells():
        offsets, vertices = _cells(lines)
        return Lines(data.points, polylines(np.diff(offsets), vertices), **streams)
    return Points(data.points, **streams)


def _cells(cells: Any) -> tuple[Any, Any]:
    return np.asarray(memoryview(cells.GetOffsetsArray())), np.asarray(
        memoryview(cells.GetConnectivityArray())
    )


def _vtk_streams(arrays: Any, roles: Any, taken: Mapping[str, Any]) -> dict[str, Any]:
    rest, streams = dict(arrays.items()), {}
    for name, array in (("normal", roles.GetNormals()), ("uv", roles.GetTCoords())):
        if array is not None and array.GetName() in rest:
            values = rest.pop(array.GetName())
            streams[name] = flipped(values[:, :2]) if name == "uv" else values
    for name, values in list(rest.items()):
        named = name.lower() in ("rgb", "rgba", "color", "colors")
        if (
            (named or values.dtype == np.uint8)
            and values.shape[1:] in ((3,), (4,))
            and "color" not in streams
        ):
            streams["color"] = rest.pop(name)
    return streams | _numeric(rest, taken)


def _numeric(arrays: Mapping[str, Any], taken: Mapping[str, Any]) -> dict[str, Any]:
    streams: dict[str, Any] = {}
    for name, values in arrays.items():
        if (array := np.asarray(values)).dtype.kind in "fiub" and array.ndim in (1, 2):
            streams[stream_name(str(name), {**taken, **streams})] = stream_values(array)
    return streams
