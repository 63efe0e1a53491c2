"""A clipped grid of tetrahedra in VTK, on all the machine's cores."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints, vtkSMPTools
from vtkmodules.vtkCommonDataModel import VTK_TETRA, vtkCellArray, vtkPlane, vtkUnstructuredGrid
from vtkmodules.vtkFiltersCore import vtk3DLinearGridPlaneCutter
from vtkmodules.vtkFiltersGeneral import vtkTableBasedClipDataSet
from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from deltaview.tools.bench.peers.stage import Look
from deltaview.tools.bench.peers.vtk import ActorStage
from deltaview.tools.bench.scenes.shapes import Array, Vector


class GridStage(ActorStage):
    """With `cutter`, the GPU clips the boundary and a filter slices; otherwise a filter clips the cells."""

    def __init__(self, size: tuple[int, int], normal: Vector, cutter: bool) -> None:
        super().__init__(size, Look.PLAIN)
        vtkSMPTools.SetBackend("STDThread")
        self._grid, self._plane, self._normal, self._cutter = (
            vtkUnstructuredGrid(),
            vtkPlane(),
            normal,
            cutter,
        )
        self._plane.SetNormal(*normal)

    def show_grid(self, positions: Array, cells: Array, values: Array) -> None:
        points, tetrahedra = vtkPoints(), vtkCellArray()
        points.SetData(numpy_to_vtk(positions, deep=True))
        tetrahedra.SetData(4, numpy_to_vtk(cells.astype(np.int32).ravel(), deep=True))
        self._grid.SetPoints(points)
        self._grid.SetCells(VTK_TETRA, tetrahedra)
        self.set_values(values)
        boundary = vtkGeometryFilter()
        cut = vtk3DLinearGridPlaneCutter() if self._cutter else vtkTableBasedClipDataSet()
        cut.SetInputData(self._grid)
        if self._cutter:
            cut.SetPlane(self._plane)
            boundary.SetInputData(self._grid)
        else:
            cut.SetClipFunction(self._plane)
            boundary.SetInputConnection(cut.GetOutputPort())
        for source in (boundary, cut) if self._cutter else (boundary,):
            mapper, actor = vtkPolyDataMapper(), vtkActor()
            mapper.SetInputConnection(source.GetOutputPort())
            mapper.SetScalarRange(-1, 1)
            mapper.InterpolateScalarsBeforeMappingOn()
            if self._cutter and source is boundary:
                mapper.AddClippingPlane(self._plane)
            actor.SetMapper(mapper)
            self.renderer.AddActor(actor)

    def set_values(self, values: Array) -> None:
        scalars = numpy_to_vtk(values)
        scalars.SetName("heat")  # the cutter drops an array that has none
        self._grid.GetPointData().SetScalars(scalars)

    def move_plane(self, offset: float) -> None:
        self._plane.SetOrigin(*(-offset * np.array(self._normal) / np.dot(self._normal, self._normal)))
