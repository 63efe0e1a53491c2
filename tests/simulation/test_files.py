"""Simulation files and other libraries' grids."""

import meshio
import numpy as np
import pytest
from grids import SPLITS, grid

import deltaview as dv

POSITIONS, CUBES = grid(2)
HEAT = POSITIONS @ (1.0, 2, 4)


def mixed():
    wedges = CUBES[4:, SPLITS["wedges"]].reshape(-1, 6)
    blocks = [("hexahedron", CUBES[:4]), ("quad", CUBES[:1, :4]), ("wedge", wedges)]
    part = [np.arange(4.0), np.array([-1.0]), np.arange(4.0, 12)]
    return meshio.Mesh(POSITIONS, blocks, {"von Mises": HEAT}, {"part": part})


@pytest.mark.parametrize("suffix", [".vtu", ".vtk", ".msh", ".xdmf"])
def test_files_become_cells_in_their_own_numbering(tmp_path, suffix, capsys):
    source, path = mixed(), tmp_path / f"part{suffix}"
    source.point_data = {"heat": HEAT}
    source.cell_data = {"gmsh:physical": [part.astype(int) for part in source.cell_data["part"]]}
    source.write(path, file_format="gmsh22" if suffix == ".msh" else None)
    capsys.readouterr()
    volume, tag = dv.load(path).objects
    cells = volume.geometry
    assert volume.name == "part" and not tag.visible and tag.geometry["gmsh_physical"] == [-1]
    assert (cells.positions == POSITIONS).all() and (cells["heat"] == HEAT).all()
    assert (cells["gmsh_physical"] == np.arange(12)).all() and list(cells.cells[3]) == list(CUBES[3])
    assert len(cells.boundary().faces) == 28 and capsys.readouterr() == ("", "")
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(dv.Error, match=f"cannot read .*part{suffix}"):
        dv.load(path)


def test_a_time_series_is_a_clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # meshio writes the arrays' file there
    with meshio.xdmf.TimeSeriesWriter("run.xdmf") as writer:
        writer.write_points_cells(POSITIONS, [("hexahedron", CUBES)])
        for time in (0.0, 0.5, 2.0):
            writer.write_data(time, {"heat": time * HEAT}, {"part": [np.arange(8)]})
    scene = dv.load("run.xdmf")
    scene.time = 0.7
    assert (scene["run"].geometry["heat"] == 0.5 * HEAT).all()


def test_meshios_meshes_can_be_added_and_what_is_simplified_is_named():
    assert (dv.Scene().add(mixed()).geometry["von_Mises"] == HEAT).all()
    plan = dv.Scene().add(meshio.Mesh(POSITIONS[:, :2], [("triangle", CUBES[:, :3])])).geometry
    assert isinstance(plan, dv.Mesh) and not plan.positions[:, 2].any()
    with pytest.warns(dv.ContentWarning, match="corners alone"):
        quadratic = dv.Scene().add(meshio.Mesh(POSITIONS, [("tetra10", [[0, 2, 6, 18, *range(7, 13)]])]))
    assert quadratic.geometry.cells.tolist() == [[0, 2, 6, 18]]


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".glb"])
def test_a_surface_format_gets_the_boundary(tmp_path, suffix):
    with pytest.warns(dv.ContentWarning, match="inside of Cells"):
        dv.save(dv.Cells(POSITIONS, CUBES), tmp_path / f"a{suffix}")
    assert (dv.load(tmp_path / f"a{suffix}").bounds() == [[-1] * 3, [1] * 3]).all()


@pytest.mark.system
def test_pyvistas_grids_keep_their_interior():
    import pyvista

    image = pyvista.ImageData(dimensions=(4, 5, 6))
    image["heat"], image["part"] = image.points[:, 0] ** 2, np.arange(image.n_cells)
    for source in (image, image.cast_to_structured_grid(), image.triangulate(), image.clip((1, 1, 1))):
        cells = dv.Scene().add(source).geometry
        assert np.allclose(cells["heat"], source["heat"]) and (cells["part"] == source["part"]).all()
        surface = cells.boundary()
        area = pyvista.PolyData.from_regular_faces(
            surface.positions, surface.triangulated().triangles.array
        ).area
        assert area == pytest.approx(source.extract_surface(algorithm=None).area, rel=1e-5)
