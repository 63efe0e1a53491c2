"""Meshes of trimesh, PyVista and meshio as deltaview's."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from deltaview.core.formats.common.arrays import lines_with, polygons, polylines
from deltaview.core.formats.common.axes import unoriented_scene
from deltaview.core.formats.common.back_to_back import separate_normals, separate_sides
from deltaview.core.formats.common.grids import VTK_POLYHEDRA, meshio_parts, vtk_cells, vtk_corner_counts
from deltaview.core.formats.common.materials import srgb
from deltaview.core.formats.common.repair import sound_mesh, sound_streams
from deltaview.core.formats.common.streams import flipped, numeric_streams
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import ContentWarning, InvalidTypeError
from deltaview.geometry.arrays import Array
from deltaview.geometry.base import Geometry
from deltaview.geometry.cells import Cells
from deltaview.geometry.clouds import Lines, Points
from deltaview.geometry.stream import per_cell, per_face
from deltaview.shaders.shader import Shader
from deltaview.shaders.surfaces import PBR

_TRIMESH_MAPS = {
    "color_map": "baseColorTexture",
    "metallic_roughness_map": "metallicRoughnessTexture",
    "normal_map": "normalTexture",
    "occlusion_map": "occlusionTexture",
    "emissive_map": "emissiveTexture",
}
_EMPTY_CELL = 0  # the VTK type of one that is blanked
_PYVISTA_GROUPS = {("pyvista", "MultiBlock"), ("pyvista", "PartitionedDataSet")}


def converted(foreign: Any) -> tuple[Geometry | Scene, tuple[Shader, ...]]:
    """A copy of `foreign`, and the shader for its material if it has one."""
    kinds = _kinds(foreign)
    if ("trimesh", "Trimesh") in kinds:
        return _trimesh(foreign)
    if ("trimesh", "PointCloud") in kinds:
        return Points(foreign.vertices, color=foreign.colors if len(foreign.colors) else None), ()
    if ("trimesh", "Path") in kinds:
        return _trimesh_path(foreign), ()
    if ("trimesh", "Scene") in kinds:
        return _trimesh_scene(foreign), ()
    if ("pyvista", "DataSet") in kinds:
        return _pyvista(foreign), ()
    if ("meshio", "Mesh") in kinds:
        parts = meshio_parts(_warn, foreign)
        return _together({name: part.geometry for name, part in parts.items() if not part.is_tag}), ()
    if kinds & _PYVISTA_GROUPS:
        scene = unoriented_scene()
        _add_blocks(scene, foreign, None)
        return scene, ()
    raise InvalidTypeError(
        f"expected a geometry, or a mesh of trimesh, PyVista or meshio, not {type(foreign).__name__}"
    )


def _kinds(foreign: Any) -> set[tuple[str, str]]:
    """The library and name of its class, and of each base class."""
    return {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(foreign).__mro__}


def _warn(message: str) -> None:
    warnings.warn(message, ContentWarning, stacklevel=2)


def _trimesh(mesh: Any) -> tuple[Geometry, tuple[Shader, ...]]:
    visual, streams = mesh.visual, numeric_streams(_warn, mesh.vertex_attributes)
    streams |= {
        name: per_face(values)
        for name, values in numeric_streams(_warn, mesh.face_attributes, streams).items()
    }
    shaders: tuple[Shader, ...] = ()
    if visual.kind in ("vertex", "face"):
        streams["color"] = visual.vertex_colors if visual.kind == "vertex" else per_face(visual.face_colors)
    elif visual.kind == "texture":
        streams["uv"] = None if visual.uv is None else flipped(visual.uv[:, :2])
        shaders = (_trimesh_material(visual.material, mapped=visual.uv is not None),)
    if "vertex_normals" in vars(mesh)["_cache"]:  # trimesh has no public way to tell given from computable
        streams["normal"] = mesh.vertex_normals
    made = sound_mesh(_warn, np.asarray(mesh.vertices), np.asarray(mesh.faces), streams)
    separate_normals(made)
    return made, shaders


def _trimesh_path(path: Any) -> Geometry:
    """Its lines, arcs and splines as polylines. One in the plane lies at z = 0."""
    runs = [entity.discrete(path.vertices) for entity in path.entities]
    points = np.concatenate([np.empty((0, path.vertices.shape[-1])), *runs])
    lengths = np.array([len(run) for run in runs], int)
    colors = None if path.colors is None else path.colors.repeat(lengths, axis=0)
    segments = polylines(lengths[lengths > 0], np.arange(len(points)))
    return Lines(np.pad(points, ((0, 0), (0, 3 - points.shape[1]))), segments, color=colors)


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
    scene = unoriented_scene()
    parts = {name: converted(geometry) for name, geometry in source.geometry.items()}
    for node in source.graph.nodes_geometry:
        matrix, name = source.graph[node]
        scene.add(parts[name][0], *parts[name][1], name=str(node), transform=matrix)
    separate_sides(scene)
    return scene


def _add_blocks(scene: Scene, blocks: Any, parent: Object | None) -> None:
    """An object for each block that has points. A filter leaves the blocks that it misses empty."""
    names = blocks.keys() if hasattr(blocks, "keys") else [None] * len(blocks)
    for name, block in zip(names, blocks, strict=True):
        if _kinds(block) & _PYVISTA_GROUPS:
            _add_blocks(scene, block, scene.add(name=name, parent=parent))
        elif block is not None and block.n_points:
            scene.add(_pyvista(block), name=name, parent=parent)


def _pyvista(data: Any) -> Geometry | Scene:
    kinds, parts = _kinds(data), dict[str, Geometry]()
    if ("pyvista", "PointSet") in kinds:
        data = data.cast_to_polydata()
    elif ("pyvista", "PolyData") not in kinds:
        grid = data if ("pyvista", "UnstructuredGrid") in kinds else data.cast_to_unstructured_grid()
        types = np.asarray(grid.celltypes)
        solid = vtk_corner_counts(types) > 0
        if np.isin(types, VTK_POLYHEDRA).any():
            _warn("only the surface of a grid with polyhedra is kept")
        elif solid.any():
            parts["cells"] = _volume(grid, types, solid)
            if not (others := ~solid & (types != _EMPTY_CELL)).any():
                return parts["cells"]
            data = grid.extract_cells(others, pass_cell_ids=False, pass_point_ids=False)
        data = data.extract_surface(pass_pointid=False, pass_cellid=False, algorithm=None)
    data = data.triangulate(pass_verts=True, pass_lines=True) if data.GetNumberOfStrips() else data
    return _together(parts | _poly_data(data))


def _volume(grid: Any, types: Array, solid: Array) -> Cells:
    streams = numeric_streams(_warn, grid.point_data)
    by_cell = {
        name: per_cell(values[solid])
        for name, values in numeric_streams(_warn, grid.cell_data, streams).items()
    }
    return Cells(
        np.asarray(grid.points), vtk_cells(_warn, types, *_cells(grid.GetCells())), **streams, **by_cell
    )


def _together(parts: dict[str, Geometry]) -> Geometry | Scene:
    """The geometry or, if there is more than one of cells, faces, lines and points, a scene of them."""
    if len(parts) == 1:
        return parts.popitem()[1]
    scene = unoriented_scene()
    for name, geometry in parts.items():
        scene.add(geometry, name=name)
    return scene


def _poly_data(data: Any) -> dict[str, Geometry]:
    positions, streams = np.asarray(data.points), _vtk_streams(data.point_data, data.GetPointData(), {})
    cell_data = _vtk_streams(data.cell_data, data.GetCellData(), streams)
    cell_data = {name: values for name, values in cell_data.items() if name not in streams}
    # Cell data has the rows of vertex cells first, then those of lines, then those of polygons.
    first_line, first_face = data.GetNumberOfVerts(), data.GetNumberOfVerts() + data.GetNumberOfLines()
    (vertex_counts, vertices), (lengths, on_lines), (sizes, corners) = map(
        _cells, (data.GetVerts(), data.GetLines(), data.GetPolys())
    )
    parts: dict[str, Geometry] = {}
    if len(sizes):
        by_face = {name: per_face(values[first_face:]) for name, values in cell_data.items()}
        parts["faces"] = sound_mesh(_warn, positions, polygons(sizes, corners), by_face | streams)
    if len(lengths):
        cells = np.arange(first_line, first_face).repeat(np.maximum(lengths - 1, 0))
        by_segment = {name: values[cells] for name, values in cell_data.items()}
        segments = polylines(lengths[lengths > 0], on_lines)
        parts["lines"] = lines_with(positions, segments, sound_streams(_warn, streams), by_segment)
    # `PolyData(points)` makes a cell of every point, and these stay when lines or faces are assigned.
    alone = np.isin(vertices, np.concatenate([on_lines, corners]), invert=True)
    if alone.any() or not parts:
        kept = vertices[alone] if len(vertices) else np.arange(len(positions))
        cells = np.arange(first_line).repeat(vertex_counts)[alone]
        own = {name: values[cells] for name, values in cell_data.items() if len(vertices)}
        own |= {name: values[kept] for name, values in streams.items()}
        parts["points"] = Points(positions[kept], **sound_streams(_warn, own))
    return parts


def _cells(cells: Any) -> tuple[Array, Array]:
    """The size of each cell, and all their points. VTK's offsets may be implicit, with no buffer."""
    from vtkmodules.util.numpy_support import vtk_to_numpy  # PyVista has imported it

    offsets, points = (
        vtk_to_numpy(array) for array in (cells.GetOffsetsArray(), cells.GetConnectivityArray())
    )
    return np.diff(offsets).astype(np.intp), points


def _vtk_streams(arrays: Any, roles: Any, taken: Mapping[str, Any]) -> dict[str, Any]:
    rest, streams = {name: np.asarray(values) for name, values in arrays.items()}, {}
    for name, array in (("normal", roles.GetNormals()), ("uv", roles.GetTCoords())):
        if array is not None and array.GetName() in rest and array.GetNumberOfComponents() > 1:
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
    return streams | numeric_streams(_warn, rest, taken)
