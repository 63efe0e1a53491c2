"""The meshes of trimesh and PyVista go in as they are."""

import numpy as np
import pytest
import trimesh
from formats.samples import TRIANGLE
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import deltaview as dv


@pytest.fixture
def pyvista():
    import pyvista

    return pyvista


def test_trimesh_goes_in_as_it_is():
    source, scene = trimesh.creation.box(), dv.Scene()
    source.visual.face_colors = (255, 0, 0, 255)
    source.vertex_attributes["heat"] = np.arange(8.0)
    mesh = scene.add(source).geometry
    assert_array_equal(mesh.positions[mesh.faces], source.triangles)
    assert (mesh.domain("color"), list(mesh["color"][0]), mesh["heat"][7]) == ("face", [1, 0, 0, 1], 7)
    source.visual = trimesh.visual.TextureVisuals(np.full((8, 2), 0.25), image=Image.new("RGB", (2, 3)))
    obj = scene.add(source)
    assert (obj.shaders[0].color_map.pixels.shape, list(obj.geometry["uv"][0])) == ((3, 2, 4), [0.25, 0.75])
    assert isinstance(scene.add(trimesh.PointCloud(TRIANGLE)).geometry, dv.Points)
    assert len(scene.add(trimesh.Scene([source, trimesh.creation.box()])).children) == 2
    with pytest.raises(TypeError, match="not str"):
        scene.add("a.obj")


@pytest.mark.system
def test_pyvista_goes_in_as_it_is(pyvista):
    source, scene = pyvista.Plane(i_resolution=2, j_resolution=1), dv.Scene()
    source.point_data["von Mises"], source.cell_data["part"] = np.arange(6.0), [4, 5]
    mesh = scene.add(source).geometry
    assert set(mesh) == {"position", "normal", "uv", "von_Mises", "part"} and mesh.domain("part") == "face"
    assert_array_equal(mesh.faces, source.regular_faces)
    assert len(scene.add(pyvista.ImageData(dimensions=(3, 3, 3))).geometry.boundary().faces) == 24
    cut = scene.add(
        pyvista.ImageData(dimensions=(9, 9, 9)).clip((1, 0.7, 0.4), origin=(4.1, 4.2, 4.05))
    ).geometry.boundary()
    a, b, c = cut.positions[cut.topology.triangles.array.T] - cut.positions.mean(axis=0)
    assert (np.cross(a, b) * c).sum(axis=1).min() > -1e-4  # it is convex, so every face looks outward
    assert len(scene.add(pyvista.Line(resolution=3)).geometry.segments) == 3
    assert isinstance(scene.add(pyvista.PolyData(TRIANGLE)).geometry, dv.Points)


@pytest.mark.system
def test_the_output_of_pyvistas_filters(pyvista, renderer_for):
    image = pyvista.ImageData(dimensions=(9, 9, 9))
    image["s"] = np.linalg.norm(image.points - 4, axis=1)
    image["v"] = np.cross(image.points - 4, (0, 0, 1))
    hexes, scene = image.cast_to_unstructured_grid(), dv.Scene()
    ball = hexes.contour([3], "s")
    flow = image.streamlines("v", source_center=(5, 4, 4), source_radius=1, n_points=3, max_length=9)
    for data in (
        *(ball, ball.strip(), ball.decimate(0.5).sample(image), ball.compute_normals(), image.slice()),
        *(
            hexes.extract_all_edges(),
            ball.slice(),
            hexes.cell_centers().sample(image),
            flow,
            flow.tube(radius=0.1),
        ),
        *(
            ball.cast_to_pointset(),
            hexes.compute_derivative("v").slice(),
            ball.glyph(scale=False, orient=False),
        ),
    ):
        geometry = scene.add(data, dv.shaders.ColorMap("s")).geometry
        assert_allclose(geometry.bounds.T.ravel(), data.bounds, atol=1e-5)
        assert geometry["s"].max() == pytest.approx(data["s"].max())
    assert len(np.unique(renderer_for(scene).render(dv.Camera.framing(scene)).pixels)) > 50
    assert scene.add(hexes.contour([99], "s")).geometry.bounds is None


@pytest.mark.system
def test_each_kind_of_cell_keeps_its_data(pyvista):
    data = pyvista.PolyData(
        np.eye(3).repeat(2, axis=0), verts=[1, 5], lines=[3, 0, 1, 2, 2, 2, 3], faces=[3, 0, 2, 4]
    )
    data.cell_data["force"] = [10.0, 20, 30, 40]
    faces, lines, points = (child.geometry for child in dv.Scene().add(data).children)
    assert (list(faces["force"]), list(lines["force"])) == ([40], [20, 20, 30])
    assert (list(points["force"]), points.positions.tolist()) == ([10], [[0, 0, 1]])
    path = pyvista.PolyData(TRIANGLE)
    path.lines = [3, 0, 1, 2]
    assert isinstance(dv.Scene().add(path).geometry, dv.Lines)


@pytest.mark.system
@pytest.mark.parametrize("up", "yz")
def test_a_multiblock_is_a_tree_of_objects(pyvista, up):
    inner = pyvista.MultiBlock({"ball": pyvista.Sphere(center=(0, 5, 0)), "missed": pyvista.PolyData()})
    blocks, scene = (
        pyvista.MultiBlock({"wall": pyvista.Plane(), "parts": inner, "none": None}),
        dv.Scene(up=up),
    )
    root = scene.add(blocks)
    assert [obj.name for obj in root.subtree()[1:]] == ["wall", "parts", "ball"]
    assert_allclose(scene.bounds([scene["ball"]]).mean(axis=0), (0, 5, 0), atol=1e-6)


def test_a_vertex_that_is_not_finite_costs_its_faces():
    source = trimesh.Trimesh([*TRIANGLE, (np.nan, 0, 0)], [(0, 1, 3), (0, 1, 2)], process=False)
    with pytest.warns(dv.ContentWarning, match="not finite are left out: 1 of 2"):
        assert dv.Scene().add(source).geometry.faces.tolist() == [[0, 1, 2]]


def test_the_normals_of_back_to_back_faces_do_not_cancel():
    ball = trimesh.creation.icosphere(1)
    doubled = trimesh.Trimesh(ball.vertices, [*ball.faces, *ball.faces[:, ::-1]], process=False)
    outside, inside = dv.Scene().add(doubled).geometry["normal"].reshape(2, -1, 3, 3)
    assert_allclose([outside, -inside[:, ::-1]], [ball.triangles] * 2, atol=1e-6)
